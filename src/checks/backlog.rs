//! The `backlog` check.

use super::{Input, Judgement};

pub fn check(_input: &Input, _facts: &crate::planning::Facts) -> Judgement {
    Judgement::Skipped("not built yet".to_owned())
}
