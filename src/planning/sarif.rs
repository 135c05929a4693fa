//! Findings from a scanner's SARIF 2.1 log.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::findings::Finding;
use super::grade::{SecurityCategories, Severity};
use super::text::{Unreadable, fold};
use crate::prose::excerpt;

/// Scanners that report nothing but security matters, some of them with no tag to say so.
const SECURITY_SCANNERS: [&str; 9] =
    ["bandit", "brakeman", "gitleaks", "gosec", "grype", "osv", "trivy", "trufflehog", "zizmor"];

/// A result that reports something wrong.
#[derive(Clone, Debug)]
pub struct Scanned {
    pub finding: Finding,
    /// Whether a comment in the source, such as `# nosec`, silences it. The author may have
    /// written that comment, so the caller decides.
    pub silenced_in_source: bool,
    pub end_line: Option<usize>,
}

pub fn is_sarif(file: &Value) -> bool {
    file.get("runs").is_some()
}

/// A scan that failed or left its results out is refused: it is not a clean one.
pub fn parse(log: &Value, categories: &SecurityCategories) -> Result<Vec<Scanned>, Unreadable> {
    if !text(&log["version"]).starts_with("2.1") {
        return Err(Unreadable::new(format!("its SARIF version is {}, not 2.1", log["version"])));
    }
    if list(&log["runs"]).is_empty() {
        return Err(Unreadable::new("it holds no run, so nothing was scanned"));
    }
    let mut found = Vec::new();
    for run in list(&log["runs"]) {
        let tool = excerpt(text(&run["tool"]["driver"]["name"]));
        if list(&run["invocations"]).iter().any(|it| it["executionSuccessful"] == false) {
            return Err(Unreadable::new(format!("it says that the run of {tool} failed")));
        }
        let elsewhere = !list(&run["externalPropertyFileReferences"]["results"]).is_empty();
        let Some(results) = run["results"].as_array().filter(|_| !elsewhere) else {
            return Err(Unreadable::new(format!("it lacks the results of the run of {tool}")));
        };
        let run = Run::new(run, categories);
        for result in results.iter().filter(|result| is_open(result)) {
            found.push(run.read(result)?);
        }
    }
    Ok(found)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

fn is_open(result: &Value) -> bool {
    !matches!(text(&result["kind"]), "pass" | "notApplicable" | "informational")
        && result["baselineState"] != "absent"
        && !is_suppressed(result, "external")
}

fn is_suppressed(result: &Value, kind: &str) -> bool {
    let suppressions = list(&result["suppressions"]);
    suppressions.iter().any(|it| it["kind"] == kind)
        && suppressions.iter().all(|it| matches!(text(&it["status"]), "" | "accepted"))
}

struct Run<'a> {
    json: &'a Value,
    rules: HashMap<&'a str, &'a Value>,
    categories: &'a SecurityCategories,
}

impl<'a> Run<'a> {
    fn new(json: &'a Value, categories: &'a SecurityCategories) -> Self {
        let components = list(&json["tool"]["extensions"]).iter().chain([&json["tool"]["driver"]]);
        let rules = components.flat_map(|it| list(&it["rules"])).map(|it| (text(&it["id"]), it));
        Self { json, rules: rules.collect(), categories }
    }

    fn rule(&self, result: &Value) -> &'a Value {
        let tool = &self.json["tool"];
        let extension = number(&result["rule"]["toolComponent"]["index"]);
        let component = extension.map_or(&tool["driver"], |index| &tool["extensions"][index]);
        let index = number(&result["ruleIndex"]).or(number(&result["rule"]["index"]));
        let id = result["ruleId"].as_str().unwrap_or(text(&result["rule"]["id"]));
        // An id may go on past its rule's, as `CA1000/1` does.
        let by_id =
            || self.rules.get(id).or_else(|| self.rules.get(id.rsplit_once('/')?.0)).copied();
        index.and_then(|index| component["rules"].get(index)).or_else(by_id).unwrap_or(&Value::Null)
    }

    fn read(&self, result: &Value) -> Result<Scanned, Unreadable> {
        if !result.is_object() {
            return Err(Unreadable::new(format!(
                "`{}` is not a result",
                excerpt(&result.to_string())
            )));
        }
        let rule = self.rule(result);
        let ids = [&result["ruleId"], &result["rule"]["id"], &rule["id"]];
        let id = ids.into_iter().find_map(Value::as_str).unwrap_or_default();
        let place = &result["locations"][0]["physicalLocation"];
        let artifact = &place["artifactLocation"];
        let listed = number(&artifact["index"]).map(|it| &self.json["artifacts"][it]["location"]);
        let path = artifact["uri"].as_str().or_else(|| listed?["uri"].as_str()).map(path_of);
        let score =
            [result, rule].into_iter().find_map(|it| it["properties"].get("security-severity"));
        let finding = Finding {
            category: excerpt(id),
            severity: match score.and_then(scored) {
                Some(severity) => severity,
                None => self.level(result, rule, id)?,
            },
            surface: path.clone().unwrap_or_default(),
            title: excerpt(&message(result, rule)),
            security: score.is_some() || self.is_security(result, rule),
            line: number(&place["region"]["startLine"]),
            path,
            ..Finding::default()
        };
        Ok(Scanned {
            silenced_in_source: is_suppressed(result, "inSource"),
            end_line: number(&place["region"]["endLine"]).or(finding.line),
            finding,
        })
    }

    fn level(&self, result: &Value, rule: &Value, id: &str) -> Result<Severity, Unreadable> {
        let invocation = number(&result["provenance"]["invocationIndex"]).unwrap_or(0);
        let overrides = list(&self.json["invocations"][invocation]["ruleConfigurationOverrides"]);
        let configured = overrides.iter().find(|it| it["descriptor"]["id"] == id);
        let level = (result["level"].as_str())
            .or(matches!(text(&result["kind"]), "open" | "review").then_some("none"))
            .or_else(|| configured?["configuration"]["level"].as_str())
            .or(rule["defaultConfiguration"]["level"].as_str())
            .unwrap_or("warning");
        (if level == "none" { Some(Severity::Low) } else { Severity::parse(level) })
            .ok_or_else(|| Unreadable::new(format!("`{}` is not a level", excerpt(level))))
    }

    fn is_security(&self, result: &Value, rule: &Value) -> bool {
        let properties = [&result["properties"], &rule["properties"]];
        let mut tags =
            properties.iter().flat_map(|it| list(&it["tags"]).iter().chain([&it["category"]]));
        let related = list(&rule["relationships"]).iter().map(|it| &it["target"]);
        let mut taxa = list(&result["taxa"]).iter().chain(related).flat_map(|taxon| {
            let taxonomy = number(&taxon["toolComponent"]["index"]);
            let listed = taxonomy.map(|index| &self.json["taxonomies"][index]["name"]);
            [&taxon["id"], &taxon["toolComponent"]["name"]].into_iter().chain(listed)
        });
        // Ruff names the linter that a rule comes from, such as `flake8-bandit`, as its `kind`.
        let makers = [&self.json["tool"]["driver"]["name"], &rule["properties"]["kind"]];
        let is_scanner =
            |name| fold(text(name)).split(' ').any(|it| SECURITY_SCANNERS.contains(&it));
        tags.any(|tag| *tag == "security" || self.categories.include(text(tag)))
            || taxa.any(|name| self.categories.include(text(name)))
            || properties.iter().any(|it| !it["cwe"].is_null())
            || makers.into_iter().any(is_scanner)
    }
}

/// A CVSS score, in the bands that code scanning uses. Some scanners write a word instead.
fn scored(score: &Value) -> Option<Severity> {
    match score.as_f64().or_else(|| text(score).parse().ok()) {
        Some(9.0..) => Some(Severity::Critical),
        Some(7.0..) => Some(Severity::High),
        Some(4.0..) => Some(Severity::Medium),
        Some(_) => Some(Severity::Low),
        None => Severity::parse(text(score)),
    }
}

fn message(result: &Value, rule: &Value) -> String {
    let message = &result["message"];
    let forms = [message, &rule["messageStrings"][text(&message["id"])], &rule["shortDescription"]];
    let form = forms.into_iter().find_map(|it| it["text"].as_str()).unwrap_or_default();
    let arguments = list(&message["arguments"]).iter().take(10).enumerate();
    arguments.fold(excerpt(form), |form, (index, value)| {
        excerpt(&form.replace(&format!("{{{index}}}"), text(value)))
    })
}

fn path_of(uri: &str) -> String {
    let path = uri.trim_start_matches("file://").trim_start_matches("./");
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::policy::planning::Strength;

    fn scan(run: &Value) -> Result<Vec<Scanned>, Unreadable> {
        let log = json!({"version": "2.1.0", "runs": [run]});
        parse(&log, &SecurityCategories::of(&Strength::default()))
    }

    #[test]
    fn a_result_takes_its_grade_from_itself_or_from_its_rule() {
        let rules = json!([
            {"id": "plain"},
            {"id": "loud", "defaultConfiguration": {"level": "error"}},
            {"id": "tagged", "properties": {"tags": ["external/cwe/cwe-079"]}},
            {"id": "related", "relationships": [{"target": {"id": "22", "toolComponent": {"name": "CWE"}}}]},
        ]);
        let extensions =
            json!([{"rules": [{"id": "scored", "properties": {"security-severity": "9.1"}}]}]);
        let results = json!([
            {"ruleId": "plain"},
            {"ruleIndex": 1},
            {"ruleId": "loud/2", "level": "note"},
            {"ruleId": "tagged", "level": "none"},
            {"ruleId": "related"},
            {"rule": {"index": 0, "toolComponent": {"index": 0}}},
            {"ruleId": "loud", "suppressions": [{"kind": "external", "status": "rejected"}]},
            {"ruleId": "loud", "suppressions": [{"kind": "external"}]},
            {"ruleId": "loud", "kind": "pass"},
            {"ruleId": "loud", "baselineState": "absent"},
        ]);
        let run = json!({"tool": {"driver": {"rules": rules}, "extensions": extensions}, "results": results});
        let found = scan(&run).unwrap();
        let found: Vec<_> =
            found.iter().map(|it| (it.finding.severity, it.finding.security)).collect();
        let expected = [
            (Severity::Medium, false),
            (Severity::High, false),
            (Severity::Low, false),
            (Severity::Low, true),
            (Severity::Medium, true),
            (Severity::Critical, true),
            (Severity::High, false),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_place_and_a_message_are_followed_through_their_references() {
        let rule = json!({"id": "r", "messageStrings": {"m": {"text": "{0} is unused"}}});
        let place = json!({"artifactLocation": {"index": 0}, "region": {"startLine": 4}});
        let run = json!({
            "tool": {"driver": {"rules": [rule]}},
            "artifacts": [{"location": {"uri": "src/caf%C3%A9%20100%.py"}}],
            "results": [{"ruleId": "r", "message": {"id": "m", "arguments": ["x"]},
                         "locations": [{"physicalLocation": place}]}],
        });
        let found = scan(&run).unwrap().remove(0).finding;
        assert_eq!((&*found.surface, found.line), ("src/café 100%.py", Some(4)));
        assert_eq!(found.title, "x is unused");
    }

    #[test]
    fn only_a_finished_scan_can_be_clean() {
        assert!(scan(&json!({"results": []})).unwrap().is_empty());
        for run in [
            json!({}),
            json!({"results": [null]}),
            json!({"results": [], "invocations": [{"executionSuccessful": false}]}),
            json!({"results": [], "externalPropertyFileReferences": {"results": [{}]}}),
        ] {
            assert!(scan(&run).is_err(), "{run}");
        }
    }
}
