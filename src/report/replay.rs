//! What the gate would have said of changes that have landed.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::text::{DIM, colour, one_line};
use super::words;
use crate::escape;
use crate::git::Commit;
use crate::verdict::{Decision, Level, Problem, Reason, Verdict};

const SCHEMA_VERSION: u32 = 1;

/// A commit of the target, as the change that it brought.
pub struct Landed {
    pub commit: Commit,
    pub subject: String,
    /// Its first parent.
    pub base: Commit,
    /// The tip of the branch that it merged, or else the commit itself.
    pub head: Commit,
}

/// One landed change, judged.
#[derive(Serialize)]
pub struct Row {
    commit: Commit,
    subject: String,
    base: Commit,
    head: Commit,
    decision: Decision,
    reasons: Vec<Reason>,
    problems: Vec<Problem>,
    total_ms: u64,
}

impl Row {
    pub fn new(landed: &Landed, verdict: Verdict, total_ms: u64) -> Self {
        Self {
            commit: landed.commit.clone(),
            subject: landed.subject.clone(),
            base: landed.base.clone(),
            head: landed.head.clone(),
            decision: verdict.decision,
            reasons: verdict.reasons,
            problems: verdict.problems,
            total_ms,
        }
    }

    /// The decision, with the first of the problems behind it.
    pub fn text(&self) -> Result<String> {
        let (decision, style, time) =
            (self.decision, colour(self.decision), words::duration(self.total_ms));
        let (commit, subject) = (self.commit.short(), one_line(&words::clip(&self.subject, 72)));
        let mut out =
            format!("{style}{decision:<9}{style:#} {commit} {subject} {DIM}({time}){DIM:#}\n");
        let failing: Vec<_> =
            self.problems.iter().filter(|it| it.level <= Level::Undecided).collect();
        for problem in failing.iter().take(3) {
            writeln!(out, "{:10}{}: {}", "", problem.reason, one_line(&problem.message))?;
        }
        if failing.len() > 3 {
            writeln!(out, "{:10}and {} more", "", failing.len() - 3)?;
        }
        Ok(out)
    }
}

#[derive(Serialize)]
struct Summary {
    changes: usize,
    pass: usize,
    block: usize,
    undecided: usize,
    /// How many changes had each reason.
    reasons: BTreeMap<String, usize>,
    median_ms: u64,
    max_ms: u64,
}

impl Summary {
    fn of(rows: &[Row]) -> Self {
        let with = |decision| rows.iter().filter(|row| row.decision == decision).count();
        let mut reasons = BTreeMap::new();
        for reason in rows.iter().flat_map(|row| &row.reasons) {
            *reasons.entry(reason.to_string()).or_default() += 1;
        }
        let mut times: Vec<u64> = rows.iter().map(|row| row.total_ms).collect();
        times.sort_unstable();
        Self {
            changes: rows.len(),
            pass: with(Decision::Pass),
            block: with(Decision::Block),
            undecided: with(Decision::Undecided),
            reasons,
            median_ms: times.get(times.len() / 2).copied().unwrap_or(0),
            max_ms: times.last().copied().unwrap_or(0),
        }
    }
}

/// The lines that follow the rows.
pub fn closing(rows: &[Row]) -> Result<String> {
    let Summary { changes, pass, block, undecided, reasons, median_ms, max_ms } = Summary::of(rows);
    let changes = words::count(changes, "change");
    let mut out = format!("\n{changes}: {pass} pass, {block} block, {undecided} undecided\n");
    for (reason, found) in reasons {
        writeln!(out, "  {reason}: {}", words::count(found, "change"))?;
    }
    let (median, longest) = (words::duration(median_ms), words::duration(max_ms));
    writeln!(out, "Time to verdict: median {median}, longest {longest}")?;
    if let Some(row) = rows.iter().find(|row| row.decision != Decision::Pass) {
        let (base, head) = (row.base.short(), row.head.short());
        writeln!(
            out,
            "{DIM}To see one in full: `landgate check --base {base} --head {head}`{DIM:#}"
        )?;
    }
    Ok(out)
}

pub fn json(target: &str, rows: &[Row]) -> Result<String> {
    escape::json(&serde_json::json!({
        "schema_version": SCHEMA_VERSION,
        "target": target,
        "summary": Summary::of(rows),
        "changes": rows,
    }))
}
