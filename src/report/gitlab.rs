//! GitLab's Code Quality report.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Report, words};
use crate::escape;
use crate::verdict::{Level, Problem};

pub fn render(report: &Report) -> Result<String> {
    let issue = |problem: &Problem| {
        let (path, line) = words::anchor(report.verdict, problem);
        let next = words::approval(problem).unwrap_or_else(|| problem.hint.clone());
        json!({
            "description": format!("{}. {next} [{}]", problem.message.trim_end_matches('.'), problem.id),
            "check_name": problem.reason,
            "fingerprint": problem.id,
            "severity": match problem.level {
                Level::Block => "blocker",
                Level::Undecided => "critical",
                Level::Warn => "minor",
                Level::Approved => "info",
            },
            "location": { "path": path, "lines": { "begin": line } },
        })
    };
    escape::json(&report.problems().into_iter().map(issue).collect::<Value>())
}
