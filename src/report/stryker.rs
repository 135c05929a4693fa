//! The mutation-testing-report-schema, which Stryker's viewer and dashboard read.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::sources::Position;
use super::{Report, find, words};
use crate::error::hinted;
use crate::escape;
use crate::path::extension;
use crate::verdict::{Decision, Mutant, MutantStatus};

/// The viewer knows only mutants, and would paint a change green that is blocked for another
/// reason. So such problems are listed in a file of this name, each as a survivor.
const PROBLEMS: &str = "landgate-problems.txt";

pub fn render(report: &Report) -> Result<String> {
    let verdict = report.verdict;
    let mut by_path: BTreeMap<&str, BTreeMap<&str, &Mutant>> = BTreeMap::new();
    for mutant in find::mutants(verdict) {
        by_path.entry(&mutant.path).or_default().entry(&mutant.id).or_insert(mutant);
    }
    let mut files = serde_json::Map::new();
    for (path, mutants) in by_path {
        let unreadable = || {
            hinted(
                format!(
                    "the stryker format holds the source, and the judged {path} is not at hand"
                ),
                "Render it in the repository where the check ran.",
            )
        };
        let file = report.sources.file(path).ok_or_else(unreadable)?;
        let mut mutants: Vec<&Mutant> = mutants.into_values().collect();
        mutants.sort_by_key(|mutant| mutant.start_byte);
        let mutants = mutants.into_iter().map(|it| Some(entry(it, file.span(it)?)));
        let mutants = mutants.collect::<Option<Value>>().ok_or_else(unreadable)?;
        let entry =
            json!({ "language": language(path), "source": file.text(), "mutants": mutants });
        files.insert(path.to_owned(), entry);
    }
    files.extend(problems(report).map(|file| (PROBLEMS.to_owned(), file)));
    // Under these thresholds a single survivor makes the score red.
    let (high, low) = if verdict.decision == Decision::Pass { (80, 60) } else { (100, 100) };
    escape::json(&json!({
        "schemaVersion": "2",
        "thresholds": { "high": high, "low": low },
        "framework": { "name": "landgate", "version": verdict.gate_version },
        "config": { "decision": verdict.decision, "reasons": verdict.reasons },
        "files": files,
        "testFiles": killers(report),
    }))
}

fn entry(mutant: &Mutant, (start, end): (Position, Position)) -> Value {
    json!({
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.replacement,
        "location": { "start": start, "end": end },
        "status": match mutant.status {
            MutantStatus::Killed => "Killed",
            MutantStatus::Survived => "Survived",
            MutantStatus::Uncovered => "NoCoverage",
            MutantStatus::Unviable => "CompileError",
            MutantStatus::Pending => "Pending",
        },
        "statusReason": format!("{}: {}", mutant.status, words::fate(mutant)),
        "killedBy": killer(mutant).as_slice(),
    })
}

fn killer(mutant: &Mutant) -> Option<&str> {
    mutant.killed_by.as_deref().filter(|_| mutant.status == MutantStatus::Killed)
}

/// The tests that `killedBy` refers to, by file.
fn killers(report: &Report) -> Value {
    let tests: std::collections::BTreeSet<&str> =
        find::mutants(report.verdict).filter_map(killer).collect();
    let mut files: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for test in tests {
        let (file, name) = test.split_once("::").unwrap_or(("", test));
        files.entry(file).or_default().push(json!({ "id": test, "name": name }));
    }
    files.into_iter().map(|(file, tests)| (file, json!({ "tests": tests }))).collect()
}

fn problems(report: &Report) -> Option<Value> {
    let (mut lines, mut mutants) = (Vec::new(), Vec::new());
    for problem in report.problems() {
        let undetected =
            |it: &&Mutant| matches!(it.status, MutantStatus::Survived | MutantStatus::Uncovered);
        let shown = report.mutants_of(problem).iter().any(undetected);
        if shown || problem.level.decision() == Decision::Pass {
            continue;
        }
        let text = format!("{}: {}", problem.level, problem.message.replace(['\r', '\n'], " "));
        let at = |column| Position { line: lines.len() + 1, column };
        mutants.push(json!({
            "id": problem.id,
            "mutatorName": problem.reason,
            "location": { "start": at(1), "end": at(text.encode_utf16().count() + 1) },
            "status": "Survived",
            "statusReason": problem.hint,
        }));
        lines.push(text);
    }
    (!lines.is_empty())
        .then(|| json!({ "language": "text", "source": lines.join("\n"), "mutants": mutants }))
}

fn language(path: &str) -> &str {
    match extension(path) {
        "" => "text",
        "py" => "python",
        "rs" => "rust",
        "js" | "jsx" | "mjs" | "cjs" => "javascript",
        "ts" | "tsx" | "mts" | "cts" => "typescript",
        other => other,
    }
}
