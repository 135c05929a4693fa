//! Markdown for a pull request's comment or a job's summary.

use std::fmt::Write;

use anyhow::Result;

use super::{Report, diff, words};
use crate::escape::{markdown, markdown_block, markdown_code};
use crate::verdict::{CheckStatus, Decision, Problem, Verdict};

/// GitHub refuses a comment of more than 65,536 characters. Each list gets a share of that.
const FAILURE_BYTES: usize = 36_000;
const LIST_BYTES: usize = 6_000;
const MUTANTS: usize = 5;

pub fn render(report: &Report) -> Result<String> {
    let verdict = report.verdict;
    let mut out = String::new();
    summary(&mut out, verdict)?;
    let (failures, others): (Vec<&Problem>, Vec<&Problem>) =
        report.problems().into_iter().partition(|it| it.level.decision() != Decision::Pass);
    let sections = failures.iter().map(|it| section(report, it)).collect::<Result<Vec<_>>>()?;
    out.push_str(&within(FAILURE_BYTES, &sections));
    if failures.iter().any(|problem| problem.can_be_approved()) {
        writeln!(
            out,
            "If a block is intended, a person with write access can accept it: comment \
             `/landgate approve ID REASON`, then run the check again.\n"
        )?;
    }
    for same in others.chunk_by(|a, b| a.level == b.level) {
        let lines: Vec<String> = same.iter().map(|problem| line(problem)).collect();
        // An approval is something that the next reviewer should see without a click.
        let approved = same.iter().any(|problem| problem.approval.is_some());
        fold(&mut out, if approved { "approved problem" } else { "warning" }, approved, &lines)?;
    }
    let receipts = verdict.receipts.iter().map(|receipt| {
        format!("- {} {} on the base\n", code(&receipt.test), words::red(receipt.red))
    });
    fold(&mut out, "receipt", false, &receipts.collect::<Vec<_>>())?;
    let requirements = verdict.requirements.iter().map(|it| {
        let tests: Vec<String> = it.tests.iter().map(|test| code(test)).collect();
        let proof =
            if tests.is_empty() { "**unproved**".into() } else { words::some_of(&tests, 3) };
        format!("- {} {}: {proof}\n", code(&it.id), prose(&it.text, 300))
    });
    fold(&mut out, "requirement", false, &requirements.collect::<Vec<_>>())?;
    let time = words::duration(verdict.timings.total_ms);
    writeln!(out, "<sub>landgate {}, {time}</sub>", markdown(&verdict.gate_version))?;
    Ok(out)
}

fn summary(out: &mut String, verdict: &Verdict) -> Result<()> {
    let sign = match verdict.decision {
        Decision::Block => "❌",
        Decision::Pass if !verdict.partial => "✅",
        Decision::Pass | Decision::Undecided => "⚠️",
    };
    writeln!(out, "## {sign} landgate · {}\n", words::headline(verdict))?;
    let Some(change) = &verdict.change else { return Ok(()) };
    let (head, target) = (code(words::head_name(change)), code(&change.target));
    writeln!(out, "{head} into {target}: {}.\n", words::scope(verdict, change))?;
    writeln!(out, "| Check | Status | Summary |\n|---|---|---|")?;
    for check in &verdict.checks {
        let status = match check.status {
            CheckStatus::Block => "❌ **block**",
            CheckStatus::Undecided => "⚠️ **undecided**",
            CheckStatus::Pass => "pass",
            CheckStatus::Skipped => "skipped",
        };
        let summary = markdown(&words::clip(words::check_summary(check), 200));
        writeln!(out, "| {} | {status} | {summary} |", check.name)?;
    }
    writeln!(out)?;
    for caveat in words::caveats(verdict, 5) {
        writeln!(out, "> {}\n", markdown(&words::clip(&caveat, 500)))?;
    }
    Ok(())
}

fn section(report: &Report, problem: &Problem) -> Result<String> {
    let mut out = format!("### {}: {}\n\n", problem.level, prose(&problem.message, 600));
    let place = words::problem_place(problem).map(|place| code(&place) + " · ").unwrap_or_default();
    writeln!(out, "{place}{} · id {}\n", problem.reason, code(&problem.id))?;
    let mutants = report.mutants_of(problem);
    let diffs = mutants.iter().take(MUTANTS).map(|mutant| {
        let fate = words::clip(&words::fate(mutant), 200);
        let diff = report.sources.edit(mutant).diff(4).join("\n");
        format!("@@ line {}, {}: {fate} @@\n{diff}", mutant.line, mutant.status)
    });
    let mut diffs: Vec<String> = diffs.collect();
    diffs.extend(
        (mutants.len() > MUTANTS).then(|| format!("@@ and {} more @@", mutants.len() - MUTANTS)),
    );
    diffs.extend(problem.expectation.as_ref().map(|expectation| {
        format!(
            "@@ expectation: - old, + new @@\n{}",
            diff::expectation(expectation, 24).join("\n")
        )
    }));
    if !diffs.is_empty() {
        writeln!(out, "{}", markdown_block("diff", &diffs.join("\n")))?;
    }
    if let Some(output) = problem.output.as_ref().filter(|output| !output.trim().is_empty()) {
        let block = markdown_block("text", &words::ends(output, 30).join("\n"));
        writeln!(out, "<details><summary>Output</summary>\n\n{block}\n</details>\n")?;
    }
    writeln!(out, "**Next:** {}\n", prose(&problem.hint, 600))?;
    Ok(out)
}

fn line(problem: &Problem) -> String {
    let place = words::problem_place(problem).map(|place| code(&place) + " ").unwrap_or_default();
    let approval = words::approval(problem).map(|it| format!(". {}", prose(&it, 300)));
    let (message, id) = (prose(&problem.message, 300), code(&problem.id));
    format!("- {place}{message} (id {id}){}\n", approval.unwrap_or_default())
}

fn fold(out: &mut String, noun: &str, open: bool, lines: &[String]) -> Result<()> {
    if !lines.is_empty() {
        let (title, list) = (words::count(lines.len(), noun), within(LIST_BYTES, lines));
        let open = if open { " open" } else { "" };
        writeln!(out, "<details{open}><summary>{title}</summary>\n\n{list}\n</details>\n")?;
    }
    Ok(())
}

/// As many whole pieces as fit, and a count of the rest.
fn within(bytes: usize, pieces: &[String]) -> String {
    let mut out = String::new();
    for (shown, piece) in pieces.iter().enumerate() {
        if out.len() + piece.len() > bytes {
            let rest = pieces.len() - shown;
            return format!("{out}\n…and {rest} more, which the HTML and JSON reports list.\n\n");
        }
        out.push_str(piece);
    }
    out
}

fn code(text: &str) -> String {
    markdown_code(&words::clip(text, 200))
}

/// A sentence whose quoted names are shown as code.
fn prose(text: &str, chars: usize) -> String {
    let piece = |(text, quoted)| if quoted { markdown_code(text) } else { markdown(text) };
    words::quoted(&words::clip(text, chars)).into_iter().map(piece).collect()
}
