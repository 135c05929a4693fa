//! The phrases that formats share, so that each says the same of one verdict.

use super::Report;
pub use crate::prose::{clip, count};
use crate::verdict::{
    CheckReport, Decision, Level, Mutant, MutantStatus, Problem, Reason, Red, Subject, Verdict,
};

/// Past this a line is cut, because minified code and logs can put a megabyte on one.
const LINE_CHARS: usize = 240;

/// The first lines of a text, and a count of the rest.
pub fn head(text: &str, limit: usize) -> Vec<String> {
    let lines: Vec<&str> = text.lines().collect();
    let shown = if lines.len() <= limit.saturating_add(1) { lines.len() } else { limit };
    let mut kept = clipped(&lines[..shown], limit);
    if shown < lines.len() {
        kept.push(format!("… {} more lines", lines.len() - shown));
    }
    kept
}

/// The two ends of what a run printed: compilers put the cause first, and test runners last.
pub fn ends(text: &str, limit: usize) -> Vec<String> {
    let lines: Vec<&str> = text.trim_start_matches(['\r', '\n']).trim_end().lines().collect();
    if lines.len() <= limit.saturating_add(1) {
        return clipped(&lines, limit);
    }
    let (first, last) = (&lines[..limit / 3], &lines[lines.len() - (limit - limit / 3)..]);
    let gap = vec![format!("… {} more lines", lines.len() - limit)];
    [clipped(first, limit), gap, clipped(last, limit)].concat()
}

fn clipped(lines: &[&str], limit: usize) -> Vec<String> {
    let chars = if limit == usize::MAX { usize::MAX } else { LINE_CHARS };
    lines.iter().map(|line| clip(line, chars)).collect()
}

/// The first few names, and a count of the rest.
pub fn some_of(names: &[String], limit: usize) -> String {
    match names.split_at_checked(limit) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// The pieces of a sentence, each with whether it stood between backticks.
pub fn quoted(text: &str) -> Vec<(&str, bool)> {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).collect()
}

pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{}.{} s", ms / 1000, ms % 1000 / 100),
        _ => format!("{} min {} s", ms / 60_000, ms % 60_000 / 1000),
    }
}

/// The decision in a word or two.
pub fn decision(verdict: &Verdict) -> &'static str {
    match verdict.decision {
        Decision::Block => "Blocked",
        Decision::Undecided => "Undecided",
        Decision::Pass if verdict.partial => "Passed in part",
        Decision::Pass => "Passed",
    }
}

/// The problems by level: "2 blocking problems, 1 warning".
pub fn tally(verdict: &Verdict) -> String {
    let levels = [
        (Level::Block, "blocking problem"),
        (Level::Undecided, "undecided problem"),
        (Level::Warn, "warning"),
        (Level::Approved, "approved problem"),
    ];
    let parts = levels.into_iter().filter_map(|(level, noun)| {
        let found = verdict.problems.iter().filter(|problem| problem.level == level).count();
        (found > 0).then(|| count(found, noun))
    });
    let parts: Vec<String> = parts.collect();
    if parts.is_empty() { "no problems".to_owned() } else { parts.join(", ") }
}

/// "Blocked: 2 blocking problems, 1 warning".
pub fn headline(verdict: &Verdict) -> String {
    format!("{}: {}", decision(verdict), tally(verdict))
}

/// The name of the judged side.
pub fn head_name(change: &Subject) -> &str {
    change.branch.as_deref().unwrap_or(change.head.short())
}

/// "3 files, claimed as a fix, strict".
pub fn scope(verdict: &Verdict, change: &Subject) -> String {
    let claim = change.claim.map(|claim| format!(", claimed as a {claim}")).unwrap_or_default();
    let strict = if verdict.strict { ", strict" } else { "" };
    format!("{}{claim}{strict}", count(change.files.len(), "file"))
}

/// What a reader must know to read the decision rightly.
pub fn caveats(verdict: &Verdict, names: usize) -> Vec<String> {
    let Some(change) = &verdict.change else { return Vec::new() };
    let mutation = &verdict.mutation;
    let pending = mutation.mutants.iter().filter(|it| it.status == MutantStatus::Pending).count();
    let uncommitted = &change.uncommitted;
    let caveats = [
        (!uncommitted.is_empty()).then(|| {
            let files = count(uncommitted.len(), "uncommitted file");
            format!("Judged with {files}: {}.", some_of(uncommitted, names))
        }),
        mutation.sampled_from.map(|all| {
            format!("Mutation was sampled: {} of {all} mutants.", mutation.mutants.len())
        }),
        (pending > 0).then(|| format!("Not judged in this run: {}.", count(pending, "mutant"))),
        verdict.partial.then(|| "Only a part of the gate ran, so this opens no merge.".to_owned()),
    ];
    caveats.into_iter().flatten().collect()
}

/// What a check saw, or why it did not run.
pub fn check_summary(check: &CheckReport) -> &str {
    check.summary.as_deref().or(check.why.as_deref()).unwrap_or("did not run")
}

/// "src/cart.py:41".
pub fn place(path: Option<&str>, line: Option<usize>) -> Option<String> {
    path.map(|path| line.map_or_else(|| path.to_owned(), |line| format!("{path}:{line}")))
}

pub fn problem_place(problem: &Problem) -> Option<String> {
    place(problem.path.as_deref(), problem.line)
}

/// A place for the formats that drop a problem without one.
pub fn anchor<'a>(verdict: &'a Verdict, problem: &'a Problem) -> (&'a str, usize) {
    let first = || Some(verdict.change.as_ref()?.files.first()?.path.as_str());
    let path = problem.path.as_deref().or_else(first).unwrap_or(crate::policy::FILE);
    (path, problem.line.unwrap_or(1).max(1))
}

/// "Approved by NAME (signed): REASON".
pub fn approval(problem: &Problem) -> Option<String> {
    let approval = problem.approval.as_ref()?;
    Some(format!("Approved by {} ({}): {}", approval.by, approval.route, approval.reason))
}

/// What became of a mutant, after its status.
pub fn fate(mutant: &Mutant) -> String {
    let fate = match (mutant.status, &mutant.killed_by) {
        (MutantStatus::Killed, Some(test)) => format!("by {test}"),
        (MutantStatus::Killed, None) => "by the tests".to_owned(),
        (MutantStatus::Survived, _) if mutant.restores_base => {
            "the tests pass with your edit undone".to_owned()
        }
        (MutantStatus::Survived, _) => "the tests pass with this edit".to_owned(),
        (MutantStatus::Uncovered, _) => "no test runs this code".to_owned(),
        (MutantStatus::Unviable, _) => "it does not build".to_owned(),
        (MutantStatus::Pending, _) => "it was not judged".to_owned(),
    };
    match &mutant.killed_by {
        Some(test) if mutant.status != MutantStatus::Killed => {
            format!("{fate}; on the base, {test} killed it")
        }
        _ => fate,
    }
}

/// How a receipt failed on the base.
pub fn red(red: Red) -> &'static str {
    match red {
        Red::Assertion => "failed an assertion",
        Red::Error => "raised an error",
        Red::MissingSymbol => "lacked a name",
    }
}

/// A problem as plain text, for the formats that have one field for it.
pub fn explanation(report: &Report, problem: &Problem) -> String {
    let mut parts = vec![clip(&problem.message, 2000)];
    let mutants = report.mutants_of(problem);
    for mutant in mutants.iter().take(3) {
        let diff = report.sources.edit(mutant).diff(4).join("\n");
        parts.push(format!("Line {}, {}: {}\n{diff}", mutant.line, mutant.status, fate(mutant)));
    }
    parts.extend((mutants.len() > 3).then(|| format!("And {} more.", mutants.len() - 3)));
    parts
        .extend(problem.expectation.as_ref().map(|it| super::diff::expectation(it, 12).join("\n")));
    parts.push(approval(problem).unwrap_or_else(|| format!("Next: {}", problem.hint)));
    parts.push(format!("Id: {}", problem.id));
    parts.join("\n\n")
}

/// What a reason code means.
pub fn meaning(reason: Reason) -> &'static str {
    match reason {
        Reason::CheckIncomplete => "A check could not finish",
        Reason::TestsFailing => "A test fails with the change",
        Reason::NoTestsRan => "No test ran",
        Reason::CodeNotChecked => "Changed code was not judged by any test runner",
        Reason::ReceiptsNotValid => "No test fails without the change and passes with it",
        Reason::TestsWeakened => "The change makes the tests easier to pass",
        Reason::MutationSurvived => "The tests do not notice when changed code is broken",
        Reason::PolicyChanged => "The change edits the rules that judge it",
        Reason::CoverageNotLanded => "A requirement is not proved by a test",
        Reason::SecurityOpen => "A security finding is open",
        Reason::CriticalHighOpen => "A critical or high finding is open",
        Reason::SelfJudged => "The author graded their own work",
        Reason::ReviewMissing => "This tree has no independent review",
        Reason::BurndownNotOk => "The backlog grew or is overdue",
        Reason::OwnershipNotOk => "The change goes outside its declared paths",
        Reason::HotSeamNotSerialized => "The change collides with work that has landed",
        Reason::ConformanceGap => "A rule is not accounted for, or a floor is not met",
    }
}
