//! SARIF 2.1.0, for code scanning and editors.

use anyhow::Result;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::{Report, words};
use crate::escape;
use crate::verdict::{Decision, Level, Mutant, Problem, Reason};

/// GitHub rejects a run with more.
const MAX_RESULTS: usize = 25_000;
const MAX_RELATED: usize = 100;

pub fn render(report: &Report) -> Result<String> {
    let verdict = report.verdict;
    let rules = Reason::iter().map(|reason| {
        let meaning = json!({ "text": words::meaning(reason) });
        json!({ "id": reason, "shortDescription": meaning, "fullDescription": meaning, "help": meaning })
    });
    let notes = words::caveats(verdict, 20)
        .into_iter()
        .map(|caveat| json!({ "level": "note", "message": message(&caveat) }));
    let results = report.problems().into_iter().take(MAX_RESULTS).map(|it| result(report, it));
    escape::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "landgate",
                "semanticVersion": verdict.gate_version,
                "rules": rules.collect::<Value>(),
            } },
            "invocations": [{
                "executionSuccessful": verdict.decision != Decision::Undecided,
                "toolExecutionNotifications": notes.collect::<Value>(),
            }],
            "columnKind": "utf16CodeUnits",
            "results": results.collect::<Value>(),
            "properties": { "decision": verdict.decision, "partial": verdict.partial },
        }],
    }))
}

fn result(report: &Report, problem: &Problem) -> Value {
    let (path, line) = words::anchor(report.verdict, problem);
    let mutants = report.mutants_of(problem).into_iter().take(MAX_RELATED).zip(1..);
    let mut result = json!({
        "ruleId": problem.reason,
        "level": match problem.level {
            Level::Block | Level::Undecided => "error",
            Level::Warn => "warning",
            Level::Approved => "note",
        },
        "message": message(&words::explanation(report, problem)),
        "locations": [{ "physicalLocation": location(path, &json!({ "startLine": line })) }],
        "relatedLocations": mutants.map(|(it, id)| related(report, it, id)).collect::<Value>(),
        "partialFingerprints": { "landgate/v1": problem.id },
    });
    if let Some(approval) = words::approval(problem) {
        result["suppressions"] =
            json!([{ "kind": "external", "status": "accepted", "justification": approval }]);
    }
    result
}

fn related(report: &Report, mutant: &Mutant, id: usize) -> Value {
    let region = match report.sources.file(&mutant.path).and_then(|file| file.span(mutant)) {
        Some((start, end)) => json!({
            "startLine": start.line, "startColumn": start.column,
            "endLine": end.line, "endColumn": end.column,
        }),
        None => json!({ "startLine": mutant.line.max(1) }),
    };
    let text = format!("{}: replaced by {}", mutant.status, words::clip(&mutant.replacement, 200));
    json!({ "id": id, "physicalLocation": location(&mutant.path, &region), "message": message(&text) })
}

fn location(path: &str, region: &Value) -> Value {
    json!({
        "artifactLocation": { "uri": escape::uri(path), "uriBaseId": "%SRCROOT%" },
        "region": region,
    })
}

/// SARIF reads `[text](target)` as a link and `{0}` as a placeholder, even in plain text.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}") })
}
