//! Approvals made with `landgate approve`.

use crate::verdict::{Approval, Problem};

/// The approvals that count for this change, each with the id of the problem that it covers.
pub fn find(
    _git: &crate::git::Git,
    _change: &crate::change::Change,
    _problems: &[Problem],
) -> anyhow::Result<Vec<(String, Approval)>> {
    Ok(Vec::new())
}
