//! The `tests` check: the candidate's tests ran and pass.

use std::collections::BTreeMap;

use super::{Input, Judgement};
use crate::evidence::{Edit, Evidence, Gap, Outcome, Test, Unchecked};
use crate::path::is_within;
use crate::prose::count;
use crate::verdict::{CheckName, Level, Problem, Reason};

pub fn check(input: &Input) -> Judgement {
    let evidence = input.evidence;
    let mut problems = super::faults(input, CheckName::Tests);
    if evidence.tests.is_empty() && evidence.unchecked.is_empty() && problems.is_empty() {
        return Judgement::Skipped(super::nothing_to_run(input));
    }
    let failing: Vec<&Test> =
        evidence.tests.iter().filter(|test| test.outcome.failure().is_some()).collect();
    let fails_on_base =
        |test: &Test| test.on_base.as_ref().is_some_and(|outcome| outcome.failure().is_some());
    let unchanged = || {
        evidence
            .tests
            .iter()
            .filter(|test| test.edit == Edit::Unchanged && test.outcome != Outcome::Skipped)
    };
    let inherited: Vec<&Test> = unchanged()
        .filter(|test| test.outcome.failure().is_some() && fails_on_base(test))
        .collect();
    let widespread = inherited.len() * 2 > unchanged().count();
    if let Some(first) = inherited.first().filter(|_| widespread) {
        let verb = if inherited.len() == 1 { "fails" } else { "fail" };
        let message = format!(
            "{} {verb} on the base too, so the environment seems to be broken",
            count(inherited.len(), "test")
        );
        let problem = Problem::incomplete(
            CheckName::Tests,
            message,
            "Install the project's test dependencies, then check again.",
        );
        problems.push(Problem {
            output: first.outcome.failure().map(|failure| failure.output.clone()),
            ..problem
        });
    }
    problems.extend(
        failing
            .iter()
            .filter(|test| !widespread || !fails_on_base(test))
            .map(|test| failure(evidence, test, fails_on_base(test))),
    );
    problems.extend(unchecked(evidence));
    problems.extend(evidence.set_aside.iter().map(|(test, why)| {
        let message = format!("`{}` was set aside: {why}", test.text);
        let hint = "It can earn no receipt and kill no mutant. Make it pass every time, without reading source as text.";
        Problem::new(CheckName::Tests, Reason::TestsFailing, [&test.text, why], message, hint).at(&test.path, test.line).level(Level::Warn)
    }));
    let passed = evidence.tests.iter().filter(|test| test.outcome == Outcome::Passed).count();
    let failed =
        if failing.is_empty() { String::new() } else { format!(", {} failed", failing.len()) };
    Judgement::Ran { summary: format!("{passed} passed{failed}"), problems }
}

fn failure(evidence: &Evidence, test: &Test, fails_on_base: bool) -> Problem {
    let harness_changed =
        evidence.changed_harness.iter().any(|folder| is_within(&test.path, folder));
    let unrelated =
        fails_on_base && test.edit == Edit::Unchanged && !harness_changed && !test.reaches_change;
    let verb = if test.id == test.path { "does not load" } else { "fails" };
    let (message, hint, level) = if unrelated {
        (
            format!("`{}` {verb}, as it does on the base, and reaches no changed code", test.id),
            "Mend it in a change of its own.",
            Level::Warn,
        )
    } else {
        (format!("`{}` {verb}", test.id), "Make the test pass without weakening it.", Level::Block)
    };
    let problem =
        Problem::new(CheckName::Tests, Reason::TestsFailing, [&test.id, &test.text], message, hint);
    Problem {
        output: test.outcome.failure().map(|failure| failure.output.clone()),
        ..problem.at(&test.path, test.line).level(level)
    }
}

/// One problem for each file. They decide nothing unless they are all that there is.
pub(super) fn unchecked(evidence: &Evidence) -> Vec<Problem> {
    let level = if evidence.source_changed { Level::Warn } else { Level::Undecided };
    let mut files = BTreeMap::new();
    for unchecked in &evidence.unchecked {
        files.entry(&unchecked.path).or_insert(unchecked);
    }
    let problem = |unchecked: &Unchecked| {
        let (reason, why, hint) = match unchecked.gap {
            Gap::UnknownLanguage => (
                Reason::CodeNotChecked,
                "no runner knows its language",
                "Name its test command in a [[runner]] of landgate.toml, or list it in `other` under [paths].",
            ),
            Gap::NoTests => (
                Reason::NoTestsRan,
                "no test ran for its project",
                "Add a test, or name the project's test command in a [[runner]] of landgate.toml.",
            ),
            Gap::NotBuilt => (
                Reason::CodeNotChecked,
                "it is for another platform, or for a feature that is off",
                "Check it on that platform, or turn the feature on with `args` under [cargo].",
            ),
        };
        let message = format!("changed code in {} was not checked: {why}", unchecked.path);
        Problem::new(CheckName::Tests, reason, [&unchecked.path, why], message, hint)
            .at(&unchecked.path, unchecked.line)
            .level(level)
    };
    files.into_values().map(problem).collect()
}
