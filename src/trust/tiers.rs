//! The tiers file. It is only ever read: a person's edit is the one way to move a tier.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::error::hinted;
use crate::git::{Git, Tree};
use crate::policy::trust::TIERS_FILE;

const KEYS: [&str; 3] = ["schema_version", "thresholds", "current_tiers"];
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tiers {
    /// From the lowest threshold to the highest; equal ones keep the file's order.
    pub ladder: Vec<Tier>,
    /// The place on the ladder of each class that holds a tier.
    pub held: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tier {
    pub name: String,
    pub threshold: f64,
}

/// The error for a target branch without the file.
pub fn missing(target: &str) -> anyhow::Error {
    hinted(
        format!("{target} has no {TIERS_FILE}"),
        format!(
            "Write one with `landgate init --trust` and land it on {target}, where it is read."
        ),
    )
}

impl Tiers {
    pub fn load(git: &Git, tree: &Tree) -> Result<Option<Self>> {
        git.read(tree, TIERS_FILE)?.map(|bytes| Self::parse(&bytes)).transpose()
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let top = document(bytes)?;
        let version = top.get("schema_version");
        if let Some(version) = version.filter(|version| version.as_u64() != Some(1)) {
            let cause = format!("schema_version is {version}, and only the integer 1 is known");
            return Err(invalid("schema_version_unsupported", &cause));
        }
        if let Some(key) = top.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(invalid("unknown_key", &format!("`{key}` is none of {}", KEYS.join(", "))));
        }
        if version.is_none() {
            return Err(invalid("schema_version_missing", "it needs the line `schema_version: 1`"));
        }
        let mut tiers = Self::default();
        for (name, value) in mapping(&top, "thresholds")? {
            let threshold =
                value.as_f64().filter(|it| (0.0..=1.0).contains(it)).ok_or_else(|| {
                    let cause =
                        format!("the threshold of {name} is {value}, not a number from 0 to 1");
                    invalid("threshold_out_of_range", &cause)
                })?;
            tiers.ladder.push(Tier { name, threshold });
        }
        if tiers.ladder.is_empty() {
            return Err(invalid("thresholds_missing", "`thresholds` declares no tier"));
        }
        tiers.ladder.sort_by(|a, b| a.threshold.total_cmp(&b.threshold));
        for (class, tier) in mapping(&top, "current_tiers")? {
            let name = tier.as_str().map_or_else(|| tier.to_string(), str::to_owned);
            let rank = tiers.rank(&name).map_err(|_| {
                let cause = format!("{class} holds `{name}`, which `thresholds` does not declare");
                invalid("unknown_tier", &cause)
            })?;
            tiers.held.insert(class, rank);
        }
        Ok(tiers)
    }

    /// The place of a tier on the ladder.
    pub fn rank(&self, name: &str) -> Result<usize> {
        self.ladder.iter().position(|tier| tier.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.ladder.iter().map(|tier| tier.name.as_str()).collect();
            hinted(
                format!("{TIERS_FILE} declares no tier `{name}`"),
                format!("Name one of {}, or declare it there.", names.join(", ")),
            )
        })
    }

    pub fn current(&self, class: &str) -> Option<&Tier> {
        self.ladder.get(*self.held.get(class)?)
    }

    /// The places of the tiers above the one that `class` holds.
    pub fn above(&self, class: &str) -> std::ops::Range<usize> {
        self.held.get(class).map_or(0, |rank| rank + 1)..self.ladder.len()
    }
}

fn document(bytes: &[u8]) -> Result<Map<String, Value>> {
    if bytes.len() > MAX_BYTES {
        return Err(invalid("too_large", "it is larger than 1 MiB"));
    }
    match serde_saphyr::from_slice(bytes) {
        Ok(Value::Object(top)) => Ok(top),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(invalid("not_a_mapping", "it must hold keys with values")),
        Err(error) => {
            let error = error.without_snippet();
            let twice = matches!(error, serde_saphyr::Error::DuplicateMappingKey { .. });
            // The library's advice after the comma is for programmers.
            let cause = error.to_string();
            let cause = cause.replace(", set DuplicateKeyPolicy in Options if acceptable", "");
            Err(invalid(if twice { "duplicate_key" } else { "not_yaml" }, &cause))
        }
    }
}

fn mapping(top: &Map<String, Value>, key: &str) -> Result<Map<String, Value>> {
    match top.get(key) {
        None | Some(Value::Null) => Ok(Map::new()),
        Some(Value::Object(entries)) => Ok(entries.clone()),
        Some(_) => Err(invalid("not_a_mapping", &format!("`{key}` must hold names with values"))),
    }
}

fn invalid(code: &str, cause: &str) -> anyhow::Error {
    hinted(
        format!("{TIERS_FILE} is not valid ({code}): {cause}"),
        format!("Correct {TIERS_FILE} on the target branch, where it is read."),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "schema_version: 1\nthresholds: {silver: 0.8, bronze: 0.7}\ncurrent_tiers:\n  docs: silver\n";

    #[test]
    fn tiers_are_ranked_by_threshold_however_the_file_was_saved() {
        for text in [GOOD.to_owned(), format!("\u{feff}---\n{GOOD}\n").replace('\n', "\r\n")] {
            let tiers = Tiers::parse(text.as_bytes()).unwrap();
            assert_eq!(tiers.rank("bronze").unwrap(), 0);
            assert_eq!(tiers.current("docs").unwrap().name, "silver");
            assert_eq!(tiers.current("deps"), None);
            assert_eq!((tiers.above("docs"), tiers.above("deps")), (2..2, 0..2));
        }
    }

    #[test]
    fn each_fault_has_its_own_message() {
        for (old, new, code) in [
            ("current_tiers", "per_class", "unknown_key"),
            ("schema_version: 1\n", "", "schema_version_missing"),
            (GOOD, "", "schema_version_missing"),
            (": 1\n", ": 2\nlater: 1\n", "schema_version_unsupported"),
            (": 1\n", ": \"1\"\n", "schema_version_unsupported"),
            (": 1\n", ": 1.0\n", "schema_version_unsupported"),
            (": 1\n", ": true\n", "schema_version_unsupported"),
            (": 1\n", ": 1\nschema_version: 1\n", "duplicate_key"),
            ("bronze", "silver", "duplicate_key"),
            ("docs: silver", "docs: bronze\n  docs: silver", "duplicate_key"),
            ("0.8", "1.01", "threshold_out_of_range"),
            ("0.8", "-0.1", "threshold_out_of_range"),
            ("0.8", "80%", "threshold_out_of_range"),
            ("docs: silver", "docs: gold", "unknown_tier"),
            ("{silver: 0.8, bronze: 0.7}", "{}", "thresholds_missing"),
            ("{silver: 0.8, bronze: 0.7}", "[silver]", "not_a_mapping"),
            ("0.7}", "0.7", "not_yaml"),
        ] {
            let error = Tiers::parse(GOOD.replace(old, new).as_bytes()).unwrap_err().to_string();
            assert!(error.contains(&format!("({code})")), "{new}: {error}");
            assert!(!error.contains("Options"), "{error}");
        }
        assert!(Tiers::parse(GOOD.replace("0.8", ".nan").as_bytes()).is_err());
        assert!(Tiers::parse(format!("{GOOD}---\n{GOOD}").as_bytes()).is_err());
        assert!(Tiers::parse("[".repeat(100_000).as_bytes()).is_err());
    }
}
