//! The checks: pure functions from evidence and policy to problems.

pub mod backlog;
pub mod conformance;
pub mod coordination;
pub mod findings;
pub mod mutation;
pub mod policy;
pub mod red_green;
pub mod requirements;
pub mod tamper;
pub mod tests;
pub mod tier;

use crate::change::Change;
use crate::evidence::{Evidence, Fault};
use crate::verdict::{CheckName, Problem};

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

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
