//! The `requirements` check.

use super::{Input, Judgement};

pub fn check(_input: &Input, _facts: &crate::planning::Facts) -> Judgement {
    Judgement::Skipped("not built yet".to_owned())
}

/// The requirements that the change had to prove, each with the receipts that do.
pub fn traces(
    _input: &Input,
    _facts: &crate::planning::Facts,
) -> Vec<crate::verdict::RequirementTrace> {
    Vec::new()
}
