//! Trust tiers: evidence recommends, people promote.

use anyhow::Result;

use crate::change::Change;
use crate::git::Git;

/// What was read for one change.
#[derive(Default)]
pub struct Facts {}

impl Facts {
    pub fn gather(_git: &Git, _change: &Change) -> Result<Self> {
        Ok(Self {})
    }
}
