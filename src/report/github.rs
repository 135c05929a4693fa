//! GitHub Actions workflow commands, which become annotations on the diff.

use std::fmt::Write;

use anyhow::Result;

use super::{Report, words};
use crate::terminal::plain;
use crate::verdict::{Decision, Level};

/// GitHub shows this many annotations of each kind from one step, and drops the rest.
const SHOWN: usize = 10;

pub fn render(report: &Report) -> Result<String> {
    let verdict = report.verdict;
    let problems = report.problems();
    let closing = if verdict.decision == Decision::Pass { "notice" } else { "error" };
    let mut out = String::new();
    let mut left_out = 0;
    for kind in ["error", "warning", "notice"] {
        let own: Vec<_> = problems.iter().filter(|it| kind_of(it.level) == kind).collect();
        let room = SHOWN - usize::from(kind == closing);
        left_out += own.len().saturating_sub(room);
        for problem in own.into_iter().take(room) {
            write!(out, "::{kind} ")?;
            if let Some(path) = &problem.path {
                write!(out, "file={},line={},", property(path), problem.line.unwrap_or(1).max(1))?;
            }
            let title = property(&format!("landgate {}: {}", problem.level, problem.reason));
            writeln!(out, "title={title}::{}", data(&words::explanation(report, problem)))?;
        }
    }
    let mut lines = vec![words::headline(verdict)];
    lines.extend(words::caveats(verdict, 5));
    lines.extend((left_out > 0).then(|| format!("Not annotated: {left_out}. See the summary.")));
    writeln!(out, "::{closing} title=landgate::{}", data(&lines.join("\n")))?;
    Ok(out)
}

fn kind_of(level: Level) -> &'static str {
    match level {
        Level::Block | Level::Undecided => "error",
        Level::Warn => "warning",
        Level::Approved => "notice",
    }
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
