//! The checks: pure functions from evidence and policy to problems.

pub mod backlog;
pub mod conformance;
pub mod coordination;
pub mod findings;
pub mod mutation;
pub mod policy;
pub mod red_green;
pub mod requirements;
#[cfg(test)]
mod spec;
pub mod tamper;
pub mod tests;
pub mod tier;

use crate::change::Change;
use crate::evidence::{Evidence, Fault};
use crate::verdict::{CheckName, Level, Problem};

/// What every check may look at.
pub struct Input<'a> {
    pub change: &'a Change,
    pub evidence: &'a Evidence,
    /// From `--strict` or from policy.
    pub strict: bool,
    /// The checks that are run.
    pub checks: &'a [CheckName],
    /// The ids of the problems that a person has approved.
    pub approved: &'a [String],
    /// Whether the evidence holds only one shard's mutants.
    pub sharded: bool,
}

pub enum Judgement {
    /// The check does not apply, for this reason.
    Skipped(String),
    Ran {
        summary: String,
        problems: Vec<Problem>,
    },
}

impl From<Problem> for Judgement {
    /// A check that one problem kept from running.
    fn from(problem: Problem) -> Self {
        Self::Ran { summary: "could not run".to_owned(), problems: vec![problem] }
    }
}

/// The honest way out, for the end of a hint.
pub const ASK_A_PERSON: &str = "If this is intended, stop and ask a person to approve it.";

/// What kept `check` from finishing. A fault that stops several checks is told in full only once.
fn faults(input: &Input, check: CheckName) -> Vec<Problem> {
    let faults = input.evidence.faults.iter().filter(|fault| fault.checks.contains(&check));
    let problem =
        |fault: &Fault| match input.checks.iter().find(|other| fault.checks.contains(other)) {
            Some(first) if *first != check => Problem::incomplete(
                check,
                format!("it cannot finish until `{first}` can"),
                &fault.hint,
            ),
            _ => {
                let (message, output) = fault
                    .message
                    .split_once('\n')
                    .map_or((&*fault.message, None), |(first, rest)| (first, Some(rest)));
                Problem {
                    output: output.map(str::to_owned),
                    ..Problem::incomplete(check, message.trim_end_matches(':'), &fault.hint)
                }
            }
        };
    faults.map(problem).collect()
}

fn nothing_to_run(input: &Input) -> String {
    let affected = input.change.files.iter().any(|file| file.role.affects_tests());
    if affected { "no test suite covers the changed files" } else { "no code or test changed" }
        .to_owned()
}

/// A problem that a receipt would clear is undecided if the runs that give receipts broke off.
fn for_want_of_a_receipt(problem: Problem, evidence: &Evidence) -> Problem {
    match evidence.faults.iter().find(|fault| fault.checks.contains(&CheckName::RedGreen)) {
        Some(fault) if problem.level == Level::Block => {
            let cause = fault.message.lines().next().unwrap_or_default().trim_end_matches(':');
            let message = format!("{}, but the tests did not finish: {cause}", problem.message);
            let Problem { check, path, line, .. } = problem;
            Problem { path, line, ..Problem::incomplete(check, message, &fault.hint) }
        }
        _ => problem,
    }
}
