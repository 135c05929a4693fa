//! The `mutation` check: the tests notice when the changed code is broken.

use std::collections::{BTreeMap, HashSet};

use super::{ASK_A_PERSON, Input, Judgement, policy};
use crate::prose::count;
use crate::verdict::{CheckName, Level, Mutant, MutantStatus, Problem, Reason};

pub fn check(input: &Input) -> Judgement {
    let evidence = input.evidence;
    let mut problems = super::faults(input, CheckName::Mutation);
    if !input.checks.contains(&CheckName::Tests) {
        problems.extend(
            super::tests::unchecked(evidence)
                .into_iter()
                .map(|it| Problem { check: CheckName::Mutation, ..it }),
        );
    }
    if !evidence.source_changed && problems.is_empty() {
        return Judgement::Skipped("no source changed".to_owned());
    }
    let approved = evidence
        .added_ignores
        .iter()
        .filter(|ignore| input.approved.contains(&policy::added_ignore(ignore).id));
    let exempt: HashSet<&String> = approved.flat_map(|ignore| &ignore.mutants).collect();
    let viable: Vec<&Mutant> = evidence
        .mutants
        .iter()
        .filter(|it| it.status != MutantStatus::Unviable && !exempt.contains(&it.id))
        .collect();
    let pending = viable.iter().filter(|mutant| mutant.status == MutantStatus::Pending).count();
    let killed = viable.iter().filter(|mutant| mutant.status == MutantStatus::Killed).count();
    if input.sharded {
        return Judgement::Ran {
            summary: format!(
                "{killed} of this shard's {} killed",
                count(viable.len() - pending, "mutant")
            ),
            problems,
        };
    }
    if pending > 0 && problems.is_empty() {
        let message = format!(
            "{} could not be judged, because tests that reach them fail",
            count(pending, "mutant")
        );
        problems.push(Problem::incomplete(
            CheckName::Mutation,
            message,
            "Make the tests pass, then check again.",
        ));
    }
    let mut functions: BTreeMap<(&str, Option<&str>), Vec<&Mutant>> = BTreeMap::new();
    for &mutant in &viable {
        functions.entry((&mutant.path, mutant.function.as_deref())).or_default().push(mutant);
    }
    functions
        .retain(|_, mutants| mutants.iter().all(|mutant| mutant.status != MutantStatus::Pending));
    problems.extend(functions.values().filter_map(|mutants| function(mutants, input.strict)));
    let summary = if viable.is_empty() {
        "the change has nothing to mutate".to_owned()
    } else {
        format!("{killed} of {} killed", count(viable.len(), "mutant"))
    };
    Judgement::Ran { summary, problems }
}

/// Whether so many of a function's mutants live that its tests cannot be said to check it.
fn too_many(alive: usize, total: usize) -> bool {
    alive == total || alive > 1 && alive * 5 > total
}

fn function(mutants: &[&Mutant], strict: bool) -> Option<Problem> {
    let mut alive: Vec<&Mutant> =
        mutants.iter().copied().filter(|mutant| mutant.status != MutantStatus::Killed).collect();
    alive.sort_by_key(|mutant| !mutant.restores_base);
    let first = alive.first()?;
    let place = first
        .function
        .as_ref()
        .map_or_else(|| format!("the top level of {}", first.path), |name| format!("`{name}`"));
    let (message, advice) = if first.restores_base && first.status == MutantStatus::Survived {
        (
            format!("no test sees an edit in {place}: undoing it passes too"),
            "Add a test that tells the new code from the old.",
        )
    } else if alive.len() == mutants.len()
        && alive.iter().all(|mutant| mutant.status == MutantStatus::Uncovered)
    {
        (
            format!("no test runs the changed code in {place}"),
            "Add a test that runs it and checks the result.",
        )
    } else {
        let verb = if alive.len() == 1 { "goes" } else { "go" };
        (
            format!(
                "{} of {} in {place} {verb} unnoticed",
                alive.len(),
                count(mutants.len(), "break")
            ),
            "Add assertions that fail on these edits.",
        )
    };
    let blocks = strict || first.restores_base || too_many(alive.len(), mutants.len());
    let hint = if blocks {
        format!("{advice} {}", ASK_A_PERSON.replace("this is intended", "they change nothing"))
    } else {
        advice.to_owned()
    };
    let ids: Vec<String> = alive.iter().map(|mutant| mutant.id.clone()).collect();
    let problem = Problem::new(CheckName::Mutation, Reason::MutationSurvived, &ids, message, hint)
        .at(&first.path, first.line);
    Some(Problem { mutants: ids, ..problem.level(if blocks { Level::Block } else { Level::Warn }) })
}
