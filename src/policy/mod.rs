//! `landgate.toml`. It is always read from the base, so the judged change cannot write its rules.

pub mod conformance;
pub mod enforcement;
pub mod engine;
pub mod forge;
mod globs;
pub mod planning;
pub mod trust;

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::sha256;
use crate::error::hinted;
use crate::git::{Git, Tree};
use crate::verdict::CheckName;
pub use globs::Globs;

pub const FILE: &str = "landgate.toml";
const MAX_BYTES: usize = 1 << 20;

/// The rules of a repository.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Demand a receipt for every source change, no surviving mutant, a review and a requirement.
    pub strict: bool,
    /// Checks lowered to a warning, for gradual adoption.
    pub checks: BTreeMap<CheckName, Enforcement>,
    pub paths: engine::Paths,
    pub limits: engine::Limits,
    pub pytest: engine::Pytest,
    pub cargo: engine::Cargo,
    pub go: engine::Go,
    /// Test commands for runners that landgate does not drive itself.
    #[serde(rename = "runner")]
    pub runners: Vec<engine::CommandRunner>,
    pub protect: enforcement::Protect,
    pub approvals: enforcement::Approvals,
    pub forge: forge::Forge,
    pub strength: Option<planning::Strength>,
    pub coordination: Option<planning::Coordination>,
    pub requirements: planning::Requirements,
    pub conformance: Option<conformance::Conformance>,
    pub trust: trust::Trust,
    #[serde(skip)]
    pub digest: PolicyDigest,
    /// Whether the tree has a policy file. Without one the defaults apply and no hook gates it.
    #[serde(skip)]
    pub adopted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Enforcement {
    Block,
    Warn,
}

/// The SHA-256 of the policy file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct PolicyDigest(pub String);

impl Default for PolicyDigest {
    fn default() -> Self {
        Self(sha256(""))
    }
}

impl Policy {
    pub fn load(git: &Git, tree: &Tree) -> Result<Self> {
        git.read(tree, FILE)?.map_or_else(|| Ok(Self::default()), |bytes| Self::parse(&bytes))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let invalid = |cause: String| {
            hinted(
                format!("{FILE} is not valid: {}", cause.trim_end()),
                format!(
                    "Correct {FILE} on the target branch, where policy is read. `landgate doctor` tests it."
                ),
            )
        };
        if bytes.len() > MAX_BYTES {
            return Err(invalid("it is larger than 1 MiB".to_owned()));
        }
        let policy: Self = toml::from_slice(bytes).map_err(|error| invalid(error.to_string()))?;
        Ok(Self { digest: PolicyDigest(sha256(bytes)), adopted: true, ..policy })
    }

    pub fn only_warns(&self, check: CheckName) -> bool {
        self.checks.get(&check) == Some(&Enforcement::Warn)
    }

    /// Whether `path` holds rules, so that changing it needs a person's approval.
    pub fn guards(&self, path: &str) -> bool {
        path == FILE
            || self.paths.policy.matches(path)
            || enforcement::guards(self, path)
            || conformance::guards(self, path)
            || trust::guards(self, path)
    }
}
