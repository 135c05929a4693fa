//! Settings for approvals given in a pull request.

use schemars::JsonSchema;
use serde::Deserialize;

/// Approvals given as `/landgate approve ID REASON` in a pull request.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forge {
    /// Whether such comments count. Turn it off to accept only signed approvals.
    pub approvals: bool,
    /// Whether an author with write access may approve their own change, as a sole maintainer
    /// must. An agent that holds their token can then do so too.
    pub self_approval: bool,
}

impl Default for Forge {
    fn default() -> Self {
        Self { approvals: true, self_approval: false }
    }
}
