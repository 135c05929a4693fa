//! Readers of rules and manifests.

use anyhow::Result;

use crate::change::Change;
use crate::git::Git;

/// The flags that `check` takes for these checks.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {}

impl Options {
    /// Whether the flags leave a part of the check out.
    pub fn is_partial(&self) -> bool {
        false
    }
}

/// What was read for one change.
#[derive(Default)]
pub struct Facts {}

impl Facts {
    pub fn gather(_git: &Git, _change: &Change, _options: &Options) -> Result<Self> {
        Ok(Self {})
    }

    /// Tell the engine what these checks need of it.
    pub fn ask(&self, _needs: &mut crate::engine::Needs) {}
}
