//! The `conformance` check.

use super::{Input, Judgement};

pub fn check(_input: &Input, _facts: &crate::conformance::Facts) -> Judgement {
    Judgement::Skipped("not built yet".to_owned())
}
