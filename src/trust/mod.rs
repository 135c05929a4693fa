//! Trust tiers: evidence recommends, people promote.

pub mod bound;
pub mod cases;
pub mod ledger;
pub mod promotion;
pub mod recommendation;
pub mod record;
pub mod reverts;
pub mod status;
pub mod tiers;

use anyhow::Result;

use crate::change::Change;
use crate::git::{Git, Message};
use crate::policy::trust::TIERS_FILE;
pub use ledger::guard_update;
use tiers::Tiers;

/// What was read for one change.
#[derive(Default)]
pub struct Facts {
    /// The base's tiers, if its policy demands one.
    pub tiers: Option<Result<Tiers>>,
    /// Why the change's own tiers file would not load.
    pub spoiled: Option<anyhow::Error>,
    /// The commits that did the work. An approval or a merge from the target makes nobody an author.
    pub authored: Vec<Message>,
}

impl Facts {
    pub fn gather(git: &Git, change: &Change) -> Result<Self> {
        let policy = &change.policy.trust;
        let edited = change.paths().any(|path| path == TIERS_FILE);
        let spoiled = edited.then(|| Tiers::load(git, &change.candidate).err()).flatten();
        if policy.require_tier.is_none() {
            return Ok(Self { spoiled, ..Self::default() });
        }
        let mut authored = Vec::new();
        if policy.classes.iter().any(|class| class.authors.is_some()) {
            let altering = git.altering_commits(&change.base, &change.head)?;
            authored
                .extend(change.commits.iter().filter(|it| altering.contains(&it.commit)).cloned());
        }
        let tiers = Tiers::load(git, &change.base_tree)
            .and_then(|tiers| tiers.ok_or_else(|| tiers::missing(&change.target.name)));
        Ok(Self { tiers: Some(tiers), spoiled, authored })
    }
}
