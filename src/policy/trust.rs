//! Settings for trust tiers.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;

/// The file that says which tier each class holds.
pub const TIERS_FILE: &str = "docs/trust-tiers.yaml";

/// How evidence is weighed, and what a tier is needed for.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {
    /// A change whose class holds less than this tier needs a person's approval.
    pub require_tier: Option<String>,
    /// The passed cases that each tier needs. The defaults are 10, and 25 from silver up.
    pub min_cases: BTreeMap<String, usize>,
    /// How many of the newest cases are searched for a decline. The default is 50.
    pub recent_cases: Option<NonZeroUsize>,
    /// How changes are sorted into task classes.
    #[serde(rename = "class")]
    pub classes: Vec<Class>,
}

/// A task class. A change is in it when every list that is given has a match.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Class {
    pub name: String,
    /// Patterns for changed files.
    pub paths: Option<Globs>,
    /// Patterns for the branch's name.
    pub branches: Option<Globs>,
    /// Names or addresses of commit authors, in any letter case. `*` stands for any text.
    pub authors: Option<Vec<String>>,
}

pub(super) fn guards(_policy: &super::Policy, path: &str) -> bool {
    path == TIERS_FILE
}
