//! Committed reports of scanners and coverage tools.
//!
//! The author can write one by hand, so it is worth no more than any other file. But a report
//! that names a thing in order to fault it must not pass as evidence for that thing.

use serde_json::Value;

pub struct Report {
    /// As a rule's `requires` names it.
    pub kind: &'static str,
    /// Each thing that it lists, and whether all is well with it.
    subjects: Vec<(String, bool)>,
}

impl Report {
    /// Reports are known by their content, whatever their names.
    pub fn recognise(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let (kind, subjects) = if text.starts_with(['{', '[']) {
            from_json(&serde_json::from_str(text).ok()?)?
        } else if text.starts_with("TN:") || text.starts_with("SF:") {
            ("coverage", text.split("SF:").skip(1).filter_map(lcov_file).collect())
        } else if text.starts_with('<') && text.contains("<coverage") {
            ("coverage", cobertura(text))
        } else {
            return None;
        };
        Some(Self { kind, subjects })
    }

    /// What the report says against `subject` or, with none, against anything.
    pub fn fault(&self, subject: Option<&str>) -> Option<String> {
        let is_it = |name: &str| {
            subject.is_none_or(|it| {
                name.strip_suffix(it).is_some_and(|lead| lead.is_empty() || lead.ends_with('/'))
            })
        };
        let found: Vec<&(String, bool)> =
            self.subjects.iter().filter(|(name, _)| is_it(name)).collect();
        let Some(first) = found.first() else {
            return Some(format!(
                "is a report that does not list {}",
                subject.unwrap_or("anything")
            ));
        };
        if self.kind == "coverage" {
            let ran = found.iter().any(|(_, ran)| *ran);
            return (!ran).then(|| format!("is a report in which no line of {} ran", first.0));
        }
        let faulted = found.iter().find(|(_, well)| !well)?;
        Some(format!("is a report with a finding for {}", faulted.0))
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn subject(name: &Value, well: bool) -> Option<(String, bool)> {
    Some((name.as_str()?.replace('\\', "/"), well))
}

fn from_json(json: &Value) -> Option<(&'static str, Vec<(String, bool)>)> {
    let mut subjects = Vec::new();
    if json["runs"][0]["tool"].is_object() {
        for run in items(&json["runs"]) {
            let tools =
                [&run["tool"]["driver"]].into_iter().chain(items(&run["tool"]["extensions"]));
            subjects.extend(
                tools.flat_map(|it| items(&it["rules"])).filter_map(|it| subject(&it["id"], true)),
            );
            for result in items(&run["results"]) {
                let indexed = result["ruleIndex"].as_u64().and_then(|index| {
                    run["tool"]["driver"]["rules"][usize::try_from(index).ok()?].get("id")
                });
                let id = result.get("ruleId").or(result["rule"].get("id")).or(indexed);
                // A result with no level is a warning, unless it reports a pass.
                let mild = ["note", "none"].iter().any(|it| result["level"] == *it)
                    || result["kind"] == "pass";
                subjects.extend(id.and_then(|id| subject(id, mild)));
            }
        }
        Some(("sarif", subjects))
    } else if json[0]["filePath"].is_string() {
        let clean = |file: &Value| items(&file["messages"]).all(|message| message["severity"] != 2);
        Some((
            "eslint",
            items(json).filter_map(|file| subject(&file["filePath"], clean(file))).collect(),
        ))
    } else if json["bomFormat"] == "CycloneDX" {
        let mut open: Vec<&Value> = items(&json["components"]).collect();
        while let Some(part) = open.pop() {
            let named = part["name"].as_str().zip(part["version"].as_str());
            subjects.extend(named.map(|(name, version)| (format!("{name}@{version}"), true)));
            subjects.extend(subject(&part["purl"], true));
            open.extend(items(&part["components"]));
        }
        Some(("sbom", subjects))
    } else {
        None
    }
}

fn lcov_file(record: &str) -> Option<(String, bool)> {
    let mut counts = record.lines().filter_map(|line| line.strip_prefix("DA:")?.split(',').nth(1));
    Some((record.lines().next()?.replace('\\', "/"), counts.any(|count| count != "0")))
}

fn cobertura(text: &str) -> Vec<(String, bool)> {
    use quick_xml::events::Event;
    let (mut reader, mut files) = (quick_xml::Reader::from_str(text), Vec::<(String, bool)>::new());
    loop {
        let tag = match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => tag,
            Ok(Event::Eof) | Err(_) => return files,
            Ok(_) => continue,
        };
        let value = |key: &str| Some(tag.try_get_attribute(key).ok()??.value.into_owned());
        files.extend(value("filename").map(|name| (name, false)));
        if let (Some(hits), Some((_, ran))) = (value("hits"), files.last_mut()) {
            *ran |= hits != "0";
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_evidence_only_for_what_it_lists_as_well() {
        let sarif = r#"{"runs": [{"tool": {"driver": {"rules": [{"id": "good"}, {"id": "bad"}]}},
            "results": [{"ruleIndex": 1}, {"ruleId": "good", "level": "note"}]}]}"#;
        let eslint = r#"[{"filePath": "/ci/good", "messages": [{"severity": 1}]}, {"filePath": "bad", "messages": [{"severity": 2}]}]"#;
        let lcov =
            "TN:\nSF:src/good\nDA:1,0\nDA:2,3\nend_of_record\nSF:bad\nDA:1,0\nend_of_record\n";
        let xml = r#"<coverage><class filename="good"><line hits="2"/></class><class filename="bad"><line hits="0"/></class></coverage>"#;
        for text in [sarif, eslint, lcov, xml] {
            let report = Report::recognise(text).unwrap();
            assert_eq!(report.fault(Some("good")), None, "{text}");
            assert!(!report.fault(Some("bad")).unwrap().contains("not list"), "{text}");
            assert!(report.fault(Some("ood")).unwrap().contains("not list"), "{text}");
            assert_eq!(report.fault(None).is_none(), report.kind == "coverage");
        }
        let bom = Report::recognise(
            r#"{"bomFormat": "CycloneDX", "components": [{"name": "a", "version": "1"}]}"#,
        )
        .unwrap();
        assert!(bom.fault(Some("a@1")).is_none() && bom.fault(Some("a")).is_some());
        assert!(Report::recognise(r#"{"name": "app"}"#).is_none());
    }
}
