//! Findings, as the store and reviewers write them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::diff::Key;
use super::grade::{SecurityCategories, Severity};
use super::text::{Unreadable, decode, fold, json};
use crate::digest::short_id;
use crate::prose::excerpt;

pub const HINT: &str = r#"Write {"open": [{"id": "F-1", "category": "performance", "severity": "medium", "surface": "cart", "title": "…"}]}. The severities are critical, high, medium and low."#;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub category: String,
    pub severity: Severity,
    /// What it is about. MEDIUM findings add up by surface.
    pub surface: String,
    pub title: String,
    /// Marked as a security matter by a CWE, a tag or its scanner, whatever its category.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub security: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How it was dealt with. Only a review can say so: everything in the store is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<String>,
    /// Who raised it, if the store says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
    /// Its line in the file that it was read from.
    #[serde(skip)]
    pub written_at: Option<usize>,
}

/// The same finding with the same grade. A regraded one counts as one that left and one that came.
pub const KEYS: [Key<Finding>; 2] = [
    |it| Some(format!("{}\n{}\n{}", it.grade(), fold(&it.id), it.title)),
    |it| Some(format!("{}\n{}", it.grade(), it.name())),
];

impl Finding {
    /// What a test calls it. An id such as `7` or `bug` would be named by any test, so a finding
    /// with no better one is given a name made from its content.
    pub fn name(&self) -> String {
        if self.id.contains(char::is_alphabetic) && self.id.contains(char::is_numeric) {
            return self.id.clone();
        }
        let hash =
            short_id([&self.id, &self.category, &self.surface, &self.title].map(|it| fold(it)));
        let number = u64::from_str_radix(&hash, 16).unwrap_or_default();
        format!("F-{:08}", number % 100_000_000)
    }

    pub fn grade(&self) -> String {
        format!("{} {} {}\n{}", self.severity, self.security, fold(&self.category), self.surface())
    }

    /// The surface as it is compared.
    pub fn surface(&self) -> String {
        self.surface.trim().to_lowercase()
    }

    pub fn is_security(&self, categories: &SecurityCategories) -> bool {
        self.security || categories.include(&self.category)
    }

    /// Its name, grade and title, for a message.
    pub fn describe(&self) -> String {
        let grade = format!("{} {}", self.severity, excerpt(&self.category));
        let surface = Some(&self.surface).filter(|it| !it.is_empty());
        let title = Some(&self.title).filter(|it| !it.is_empty());
        format!(
            "{} ({}{}{})",
            excerpt(&self.name()),
            grade.trim_start_matches("UNGRADED").trim(),
            surface.map(|it| format!(" on {}", excerpt(it))).unwrap_or_default(),
            title.map(|it| format!(": {it}")).unwrap_or_default(),
        )
    }

    fn read(entry: &Value, categories: &SecurityCategories) -> Result<Self, String> {
        let Value::Object(entry) = entry else {
            return Err(format!("`{}` is not a finding", excerpt(&entry.to_string())));
        };
        let all = |names: &[&str]| -> Vec<String> {
            let values = names.iter().flat_map(|name| fields(entry, name));
            values.flat_map(scalars).filter(|it| !it.is_empty()).collect()
        };
        let first = |names: &[&str]| all(names).into_iter().next();
        let mut words = all(&["severity", "sev"]);
        if words.is_empty() {
            words.extend(first(&["level", "priority"]));
        }
        let mut severity = Severity::Ungraded;
        let mut security = all(&["security"]).iter().any(|it| it == "true")
            || !all(&["cwe", "cve"]).is_empty()
            || all(&["tags", "labels", "type", "kind"]).iter().any(|tag| categories.include(tag));
        for word in words {
            match Severity::parse(&word) {
                Some(given) => severity = severity.max(given),
                None if categories.include(&word) => security = true,
                None => return Err(format!("`{}` is not a severity", excerpt(&word))),
            }
        }
        let category =
            Some(all(&["category", "categories"]).join(", ")).filter(|it| !it.is_empty());
        let path = first(&["path", "file"]);
        let closed = |it: &String| ["resolved", "fixed", "closed"].contains(&fold(it).as_str());
        Ok(Self {
            id: first(&["id"]).unwrap_or_default(),
            category: category.or_else(|| first(&["lens", "type", "kind"])).unwrap_or_default(),
            severity,
            surface: first(&["surface"]).or_else(|| path.clone()).unwrap_or_default(),
            title: excerpt(
                &first(&["title", "summary", "message", "description", "text"]).unwrap_or_default(),
            ),
            security,
            path,
            line: first(&["line"]).and_then(|line| line.parse().ok()),
            resolution: (first(&["resolution"]).filter(|it| says_something(it)))
                .or_else(|| first(&["status"]).filter(closed))
                .map(|it| excerpt(&it)),
            judge: first(&["judge"]),
            written_at: None,
        })
    }
}

fn fields<'a>(object: &'a Map<String, Value>, name: &'a str) -> impl Iterator<Item = &'a Value> {
    object.iter().filter(move |(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, it)| it)
}

fn scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.trim().to_owned()],
        Value::Array(values) => values.iter().flat_map(scalars).collect(),
        Value::Object(object) => object.values().flat_map(scalars).collect(),
        other => vec![other.to_string()],
    }
}

fn says_something(resolution: &str) -> bool {
    let empty = ["", "none", "no", "false", "null", "n a", "tbd", "todo", "open", "pending"];
    let folded = fold(resolution);
    !empty.contains(&folded.as_str())
        && !folded.starts_with("unresolved")
        && !folded.starts_with("not yet")
}

fn is_finding(object: &Map<String, Value>) -> bool {
    ["severity", "sev", "category"].iter().any(|name| fields(object, name).any(Value::is_string))
}

/// The objects within a value, itself included, in the order in which they are written.
fn objects<'a>(value: &'a Value, found: &mut Vec<&'a Value>) {
    match value {
        Value::Array(values) => values.iter().for_each(|it| objects(it, found)),
        Value::Object(object) => {
            found.push(value);
            object.values().for_each(|it| objects(it, found));
        }
        _ => {}
    }
}

/// The line on which each object of a JSON text opens.
fn opening_lines(text: &str) -> Vec<usize> {
    let (mut lines, mut line, mut quoted, mut escaped) = (Vec::new(), 1, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'\n' => line += 1,
            b'{' if !quoted => lines.push(line),
            _ => {}
        }
    }
    lines
}

/// The findings in an array, under `open` or `findings`, or in one object that is a finding.
/// `None` when the text is blank or `{}`. Findings anywhere else are refused, never passed over.
pub fn parse(
    bytes: &[u8],
    categories: &SecurityCategories,
) -> Result<Option<Vec<Finding>>, Unreadable> {
    let Some(file) = json(bytes)?.filter(|it| *it != Value::Object(Map::new())) else {
        return Ok(None);
    };
    let mut all = Vec::new();
    objects(&file, &mut all);
    let openings = opening_lines(&decode(bytes)?);
    if openings.len() != all.len() {
        return Err(Unreadable::new("a key stands twice in one object, and hides the first value"));
    }
    let lines: HashMap<*const Value, usize> =
        all.into_iter().map(std::ptr::from_ref).zip(openings).collect();
    let line = |value: &Value| lines.get(&std::ptr::from_ref(value)).copied();
    let refuse = |value: &Value, cause: String| Unreadable { line: line(value), cause };
    let read = |entry: &Value| {
        let finding = Finding::read(entry, categories).map_err(|cause| refuse(entry, cause))?;
        Ok(Finding { written_at: line(entry), ..finding })
    };
    let entries = entries(&file).map_err(|(value, cause)| refuse(value, cause))?;
    entries.into_iter().map(read).collect::<Result<_, _>>().map(Some)
}

fn entries(file: &Value) -> Result<Vec<&Value>, (&Value, String)> {
    let no_list = || (file, "it has no list of findings".to_owned());
    let object = match file {
        Value::Array(entries) => return Ok(entries.iter().collect()),
        Value::Object(object) => object,
        _ => return Err(no_list()),
    };
    let mut entries: Option<Vec<&Value>> = None;
    for (key, value) in object {
        match (fold(key).as_str(), value) {
            ("open" | "findings", Value::Array(list)) => {
                entries.get_or_insert_default().extend(list);
            }
            ("open" | "findings", _) => return Err((file, format!("`{key}` is not a list"))),
            ("closed" | "resolved" | "fixed", _) => {}
            _ => {
                let mut inside = Vec::new();
                objects(value, &mut inside);
                if let Some(stray) = inside.iter().find(|it| it.as_object().is_some_and(is_finding))
                {
                    let cause =
                        format!("findings stand under `{key}`, not under `open` or `findings`");
                    return Err((stray, cause));
                }
            }
        }
    }
    entries.or_else(|| is_finding(object).then(|| vec![file])).ok_or_else(no_list)
}

/// Refuse a finding that cannot be judged because it has no severity.
pub fn graded(
    findings: Vec<Finding>,
    categories: &SecurityCategories,
) -> Result<Vec<Finding>, Unreadable> {
    match findings
        .iter()
        .find(|it| it.severity == Severity::Ungraded && !it.is_security(categories))
    {
        Some(it) => {
            Err(Unreadable { line: it.written_at, cause: "a finding has no severity".to_owned() })
        }
        None => Ok(findings),
    }
}

/// The open findings of a store.
pub fn parse_store(
    bytes: &[u8],
    categories: &SecurityCategories,
) -> Result<Vec<Finding>, Unreadable> {
    let findings = graded(parse(bytes, categories)?.unwrap_or_default(), categories)?;
    Ok(findings.into_iter().map(|it| Finding { resolution: None, ..it }).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::planning::Strength;

    fn store(text: &str) -> Result<Vec<Finding>, Unreadable> {
        parse_store(text.as_bytes(), &SecurityCategories::of(&Strength::default()))
    }

    #[test]
    fn a_finding_is_read_in_each_shape_of_file() {
        let entry = r#"{"Category": "perf", "SEVERITY": " Blocker ", "status": "fixed"}"#;
        for shape in
            ["@", "[@]", r#"{"open": [@], "closed": [@]}"#, "\u{feff}{\"Findings\":\r\n[@]}"]
        {
            let found = store(&shape.replace('@', entry)).unwrap();
            let found: Vec<_> = found.iter().map(|it| (it.severity, &it.resolution)).collect();
            assert_eq!(found, [(Severity::Critical, &None)], "{shape}");
        }
        for empty in ["", "{}", "[]", r#"{"open": [], "counts": {"severity": {"high": 0}}}"#] {
            assert_eq!(store(empty), Ok(Vec::new()), "{empty}");
        }
    }

    #[test]
    fn what_cannot_be_judged_is_refused_with_its_line() {
        for (text, line) in [
            (
                "{\"open\": [\n{\"title\": \"{\\\"\", \"severity\": \"low\"},\n{\"severity\": \"meh\"}]}",
                3,
            ),
            ("{\"open\": [],\n\"later\": [{\"severity\": \"high\"}]}", 2),
            ("[\n{\"category\": \"perf\"}]", 2),
            ("{\"open\": [\n{", 2),
            ("{\"open\": null}", 1),
            ("{\"error\": \"no quota\"}", 1),
        ] {
            assert_eq!(store(text).unwrap_err().line, Some(line), "{text}");
        }
        assert!(store(r#"{"open": [{"severity": "high"}], "open": []}"#).is_err());
        assert!(store("[null]").is_err());
    }

    #[test]
    fn a_recorded_finding_reads_back_as_itself() {
        let text = r#"[{"id": 7, "severity": "nit", "cwe": 79, "file": "a.py", "line": 3, "message": "m"}]"#;
        let found = store(text).unwrap();
        assert!(found[0].security && found[0].name().starts_with("F-"));
        assert_eq!(store(&serde_json::to_string(&found).unwrap()).unwrap(), found);
    }
}
