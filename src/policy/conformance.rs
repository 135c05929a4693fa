//! Settings for rule conformance.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::planning::RepoPath;
use crate::path::is_within;

/// Switches the `conformance` check on. Paths are from the top of the repository.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conformance {
    /// The folder of rule files.
    #[serde(default = "default_rules", deserialize_with = "path")]
    pub rules: String,
    /// The folder of decision records, if it is none of the usual ones.
    #[serde(default, deserialize_with = "some_path")]
    pub adrs: Option<String>,
    /// The file that lists the gaps that are tolerated for now.
    #[serde(default = "default_exceptions", deserialize_with = "path")]
    pub exceptions: String,
    #[serde(default)]
    pub phases: BTreeMap<String, Phase>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    /// The Markdown file with the phase's "Rule conformance" table.
    #[serde(deserialize_with = "path")]
    pub manifest: String,
    /// The fewest CRITICAL and HIGH rules that must be mapped to the phase.
    pub floor: usize,
}

fn default_rules() -> String {
    "docs/rules".to_owned()
}

fn default_exceptions() -> String {
    "docs/rule-exceptions.toml".to_owned()
}

/// A path as git spells it. Any other spelling would leave the rules unguarded.
fn path<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    RepoPath::deserialize(from).map(|path| path.as_str().to_owned())
}

fn some_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    path(from).map(Some)
}

impl Conformance {
    pub fn is_manifest(&self, path: &str) -> bool {
        self.phases.values().any(|phase| phase.manifest == path)
    }

    /// Whether `path` is among the rules. Manifests and exceptions are not, wherever they are kept:
    /// the check judges their edits.
    pub fn is_among_rules(&self, path: &str) -> bool {
        is_within(path, &self.rules) && path != self.exceptions && !self.is_manifest(path)
    }
}

pub(super) fn guards(policy: &super::Policy, path: &str) -> bool {
    policy.conformance.as_ref().is_some_and(|settings| settings.is_among_rules(path))
}
