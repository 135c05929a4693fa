//! The `backlog` check: work does not reach "landed" by being put off.

use super::findings::{REVIEW, left_open, pays_down};
use super::{ASK_A_PERSON, Input, Judgement, for_want_of_a_receipt};
use crate::evidence::Evidence;
use crate::planning::Facts;
use crate::planning::backlog::{Class, Row};
use crate::planning::text::fold;
use crate::policy::planning::Strength;
use crate::prose::excerpt;
use crate::verdict::{CheckName, Level, Problem, Reason};

const CHECK: CheckName = CheckName::Backlog;

pub fn grew(opened: usize, resolved: usize) -> bool {
    opened > resolved
}

/// Whether a row of this class and age is past the limit.
pub fn too_old(class: Class, age_days: Option<u64>, strength: &Strength) -> bool {
    class != Class::Ordinary
        && age_days.is_some_and(|age| age > strength.security_age_limit_days.into())
}

pub fn check(input: &Input, facts: &Facts) -> Judgement {
    if let Some(problem) = facts.unsettled(CHECK) {
        return problem.into();
    }
    let backlog = &facts.backlog;
    let (diff, path) = (&backlog.diff, &backlog.file.path);
    if !backlog.file.exists() {
        return Judgement::Skipped(format!("git has no {path}"));
    }
    let mut problems = backlog.problems.clone();
    let (opened, resolved) = (diff.added.len(), diff.removed.len());
    if grew(opened, resolved) {
        let rows: Vec<String> = diff.added.iter().map(Row::describe).collect();
        let message = format!(
            "the backlog grew: {opened} opened and {resolved} resolved; new: {}",
            excerpt(&rows.join(", "))
        );
        let hint =
            format!("Do the work now, or resolve as many rows as the change opens. {ASK_A_PERSON}");
        let problem = Problem::new(CHECK, Reason::BurndownNotOk, rows, message, hint);
        problems.push(problem.at(path, diff.added[0].line));
    }
    if backlog.file.new.is_none() && resolved > 0 {
        let message = format!("{path} was deleted with its open rows ({resolved})");
        let hint = format!("Put it back. {ASK_A_PERSON}");
        let problem =
            Problem::new(CHECK, Reason::BurndownNotOk, backlog.file.blobs(), message, hint);
        problems.push(problem.at(path, None));
    }
    let pays_down = pays_down(input.evidence, facts);
    for (old, new) in &diff.kept {
        let inherited = pays_down && new.class <= old.class;
        let open = still_open(new, old.written_age.max(new.written_age), facts);
        problems.extend(open.map(|problem| if inherited { left_open(problem) } else { problem }));
        if new.class < old.class && !facts.reviews.read_this_tree() {
            let hint = format!("The author does not grade rows. Undo the edit, or {REVIEW}.");
            problems.push(problem(old, "was graded down with no review", hint).at(path, new.line));
        }
    }
    problems.extend(diff.added.iter().filter_map(|row| still_open(row, row.written_age, facts)));
    if !shows_work(input.evidence, facts) {
        for row in diff.removed.iter().filter(|row| row.class != Class::Ordinary) {
            let hint = format!(
                "Close it together with its fix and a test that fails without the fix, or {REVIEW}."
            );
            let level = if row.class == Class::Correctness { Level::Warn } else { Level::Block };
            let problem = problem(row, "was closed with no receipt and no review", hint);
            problems
                .push(for_want_of_a_receipt(problem.level(level).at(path, None), input.evidence));
        }
    }
    let summary = format!("{opened} opened, {resolved} resolved, {} open", diff.present().count());
    Judgement::Ran { summary, problems }
}

/// Whether the change resolves a row that blocked on the base, with something to show for it.
pub(super) fn fixes_a_blocker(evidence: &Evidence, facts: &Facts) -> bool {
    let blocked = |row: &Row| {
        row.class > Class::Correctness
            || facts.backlog.resolved_overdue.contains(&row.line)
            || too_old(row.class, row.written_age, &facts.settings.strength)
    };
    facts.backlog.diff.removed.iter().any(blocked) && shows_work(evidence, facts)
}

fn shows_work(evidence: &Evidence, facts: &Facts) -> bool {
    evidence.tests.iter().any(|test| test.receipt().is_some()) || facts.reviews.read_this_tree()
}

fn still_open(row: &Row, written_age: Option<u64>, facts: &Facts) -> Option<Problem> {
    let strength = &facts.settings.strength;
    let limit = strength.security_age_limit_days;
    let what = match row.class {
        Class::Security | Class::Critical => "is open, and may not wait in a backlog".to_owned(),
        Class::Correctness if facts.backlog.overdue.contains(&row.line) => {
            format!("has been open for more than {limit} days, by git's history")
        }
        Class::Correctness if too_old(row.class, written_age, strength) => {
            format!("has been open for more than {limit} days, by its written age")
        }
        Class::Correctness | Class::Ordinary => return None,
    };
    let hint = "Fix it, with a test that fails without the fix, and close the row.";
    Some(problem(row, &what, hint.to_owned()).at(&facts.backlog.file.path, row.line))
}

fn problem(row: &Row, what: &str, hint: String) -> Problem {
    let reason = match row.class {
        Class::Security => Reason::SecurityOpen,
        Class::Critical => Reason::CriticalHighOpen,
        Class::Correctness | Class::Ordinary => Reason::BurndownNotOk,
    };
    let message = format!("the {} row {} {what}", row.class, row.describe());
    let content = [what, row.id.as_deref().unwrap_or_default(), &fold(&row.text)];
    Problem::new(CHECK, reason, content, message, hint)
}
