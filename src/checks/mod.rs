//! The checks: pure functions from evidence and policy to problems.

pub mod backlog;
pub mod conformance;
pub mod coordination;
pub mod findings;
pub mod policy;
pub mod requirements;
pub mod tier;

use crate::change::Change;
use crate::evidence::Evidence;
use crate::verdict::Problem;

/// What every check may look at.
pub struct Input<'a> {
    pub change: &'a Change,
    pub evidence: &'a Evidence,
    /// From `--strict` or from policy.
    pub strict: bool,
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
