//! Scored cases, and the files that they are read from.

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::hinted;
use crate::verdict::{Decision, Subject, Verdict};

pub const MAX_BYTES: usize = 256 << 20;
const MILD_SEVERITIES: [&str; 4] = ["warn", "info", "harden", "nit"];
const SHAPE: &str = r#"Nothing was recorded. Each line is one object, such as {"case_id": "a", "score": 0.9, "passed": true}."#;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub case_id: String,
    pub score: f64,
    pub passed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failure_modes: Vec<FailureMode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailureMode {
    pub code: String,
    pub severity: String,
}

impl FailureMode {
    /// A severity that is not known to be mild blocks.
    pub fn blocks(&self) -> bool {
        !MILD_SEVERITIES.iter().any(|mild| mild.eq_ignore_ascii_case(self.severity.trim()))
    }
}

impl Case {
    /// What is wrong with it, if anything.
    pub fn fault(&self) -> Option<String> {
        if self.case_id.trim().is_empty() {
            Some("case_id is empty".to_owned())
        } else if !(0.0..=1.0).contains(&self.score) {
            Some(format!("the score {} is not from 0 to 1", self.score))
        } else {
            None
        }
    }
}

/// The content of a file given to `trust record`.
#[derive(Debug)]
pub enum Results {
    Cases(Vec<Case>),
    Verdict(Box<Verdict>),
}

/// A line of a benchmark's output, which may hold fields of its own.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Line {
    case_id: Value,
    score: f64,
    passed: bool,
    failure_modes: Option<Vec<FailureMode>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Read JSON Lines or one verdict. `name` is the file's, for errors.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Results> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let keys: Map<String, Value> = values.next().and_then(Result::ok).unwrap_or_default();
    if keys.contains_key("decision") && !keys.contains_key("case_id") {
        return serde_json::from_slice(bytes).map(Results::Verdict).map_err(|error| {
            hinted(
                format!("{name} is not one whole verdict: {error}"),
                "Nothing was recorded. Give the output of `landgate check --format json`.",
            )
        });
    }
    let lines = bytes.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let read = |(line, number): (&[u8], usize)| {
        case_in(line).map_err(|cause| hinted(format!("{name}, line {number}: {cause}"), SHAPE))
    };
    let cases: Vec<Case> = lines.map(read).collect::<Result<_>>()?;
    if cases.is_empty() {
        return Err(hinted(format!("{name} holds no case"), SHAPE));
    }
    Ok(Results::Cases(cases))
}

fn case_in(line: &[u8]) -> Result<Case, String> {
    let text = line.to_str().map_err(|_| "it is not UTF-8 text")?;
    let line: Line = serde_json::from_str(text)
        .map_err(|error| error.to_string().replace(" at line 1 column ", " at column "))?;
    // Ignoring a misspelling of the one optional field would drop a blocking failure unseen.
    let near_miss = |key: &&String| {
        let letters = key.to_lowercase().replace(['_', '-', ' '], "");
        letters == "failuremodes" || letters == "failuremode"
    };
    if let Some(key) = line.others.keys().find(near_miss) {
        return Err(format!("`{key}` should be spelled `failure_modes`"));
    }
    let case = Case {
        case_id: match line.case_id {
            Value::String(id) => id.trim().to_owned(),
            Value::Number(id) if !id.is_f64() => id.to_string(),
            _ => return Err("case_id is neither text nor a whole number".to_owned()),
        },
        score: line.score,
        passed: line.passed,
        failure_modes: line.failure_modes.unwrap_or_default(),
    };
    case.fault().map_or(Ok(case), Err)
}

/// The case that a verdict makes, and what it judged. Its id is the branch's name unless one is given.
pub fn of_verdict<'a>(verdict: &'a Verdict, id: Option<&str>) -> Result<(Case, &'a Subject)> {
    let subject = verdict.change.as_ref().filter(|_| !verdict.partial).ok_or_else(|| {
        hinted(
            "the verdict is partial, so it says neither that the change passed nor that it failed",
            "Record the verdict of a whole `landgate check`.",
        )
    })?;
    let id = id.or(subject.branch.as_deref()).map(str::trim).filter(|id| !id.is_empty());
    let id = id.ok_or_else(|| {
        hinted(
            "the verdict names no branch, so a rerun could not be told from a new case",
            "Name the case with --case-id, the same way on every run.",
        )
    })?;
    let passed = verdict.decision == Decision::Pass;
    // The gate stopped these faults, so they lower the bound and do not bar promotion for good.
    let mode = |code: String| FailureMode { code, severity: "warn".to_owned() };
    let failure_modes = verdict.reasons.iter().map(ToString::to_string).map(mode).collect();
    Ok((Case { case_id: id.to_owned(), score: f64::from(passed), passed, failure_modes }, subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = r#"{"case_id": "a", "score": 0.5, "passed": true}"#;

    fn cases(text: &str) -> Result<Vec<Case>> {
        match parse("run.jsonl", text.as_bytes())? {
            Results::Cases(cases) => Ok(cases),
            Results::Verdict(_) => panic!("not a verdict"),
        }
    }

    #[test]
    fn files_are_read_as_people_save_them() {
        let other =
            r#"{"model": {}, "case_id": 7, "score": 1, "passed": false, "failure_modes": null}"#;
        let read = cases(&format!("\u{feff}{GOOD}\r\n\r\n  {other}")).unwrap();
        assert_eq!(read.iter().map(|case| &case.case_id).collect::<Vec<_>>(), ["a", "7"]);
    }

    #[test]
    fn a_bad_line_is_named_with_its_cause() {
        for (old, new, cause) in [
            ("0.5", "1.5", "the score 1.5 is not from 0 to 1"),
            ("0.5", "-0.1", "not from 0 to 1"),
            ("0.5", "NaN", "expected value at column 27"),
            ("0.5", "\"0.5\"", "expected f64"),
            ("true", "1", "expected a boolean"),
            ("\"a\"", "\" \"", "case_id is empty"),
            ("\"a\"", "null", "neither text"),
            (", \"passed\": true", "", "missing field `passed`"),
            ("}", ", \"score\": 1}", "duplicate field `score`"),
            ("}", ", \"failureModes\": []}", "should be spelled"),
            ("}", ", \"failure_modes\": [{\"code\": \"x\"}]}", "missing field `severity`"),
            ("}", "", "EOF"),
            (GOOD, "[\"a\", 1, true]", "expected an object"),
        ] {
            let error = cases(&format!("{GOOD}\n\n{}\n", GOOD.replace(old, new))).unwrap_err();
            let error = error.to_string();
            assert!(error.starts_with("run.jsonl, line 3: ") && error.contains(cause), "{error}");
        }
        assert_eq!(cases("\n").unwrap_err().to_string(), "run.jsonl holds no case");
    }

    #[test]
    fn an_unknown_severity_blocks() {
        let blocks = |it: &str| FailureMode { code: "x".into(), severity: it.into() }.blocks();
        assert_eq!(
            ["block", "fatal", "", "warn", "INFO"].map(blocks),
            [true, true, true, false, false]
        );
    }

    #[test]
    fn a_damaged_line_gives_a_valid_case_or_an_error() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut bytes = GOOD.as_bytes().to_vec();
            let place = random.usize(..bytes.len());
            bytes[place] = random.u8(..);
            if let Ok(Results::Cases(cases)) = parse("run.jsonl", &bytes) {
                assert!(cases.len() == 1 && (0.0..=1.0).contains(&cases[0].score));
            }
        }
    }
}
