//! Readers of the users' planning files.

pub mod markdown;
pub mod text;

use anyhow::Result;

use crate::change::Change;
use crate::git::Git;

/// The flags that `check` takes for these checks.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {}

/// What was read for one change.
#[derive(Default)]
pub struct Facts {}

impl Facts {
    pub fn gather(_git: &Git, _change: &Change, _options: &Options) -> Result<Self> {
        Ok(Self {})
    }

    /// Tell the engine what these checks need of it.
    pub fn ask(&self, _needs: &mut crate::engine::Needs) {}

    /// Changes to these checks' own settings, for the `policy` check.
    pub fn policy_problems(&self) -> Vec<crate::verdict::Problem> {
        Vec::new()
    }
}
