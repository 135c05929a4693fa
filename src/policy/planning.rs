//! Settings for requirements, findings, the backlog and coordination.
//!
//! `[strength]` and `[coordination]` can also stand in `.planning/config.json`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Globs;

/// What counts as a serious finding, and where the planning files are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Strength {
    /// This many MEDIUM findings on one surface make a HIGH.
    pub medium_cluster_threshold: NonZeroUsize,
    /// A correctness row that has been open for more days blocks.
    pub security_age_limit_days: u32,
    /// Findings of these categories block at any severity. An empty list means the defaults.
    pub security_categories: Vec<String>,
    pub requirements_path: RepoPath,
    pub findings_store: RepoPath,
    pub backlog_path: RepoPath,
    /// Only `landgate query` uses it.
    pub receipt_store: RepoPath,
    /// Only `landgate query` uses it.
    pub coverage_store: RepoPath,
}

pub const SECURITY_CATEGORIES: [&str; 6] =
    ["security", "auth", "crypto", "injection", "secrets", "deserialization"];

impl Default for Strength {
    fn default() -> Self {
        Self {
            medium_cluster_threshold: const { NonZeroUsize::new(3).unwrap() },
            security_age_limit_days: 7,
            security_categories: SECURITY_CATEGORIES.map(str::to_owned).into(),
            requirements_path: RepoPath::planning("REQUIREMENTS.md"),
            findings_store: RepoPath::planning("strength/findings.json"),
            backlog_path: RepoPath::planning("BACKLOG.md"),
            receipt_store: RepoPath::planning("strength/receipts.json"),
            coverage_store: RepoPath::planning("strength/coverage-baseline.json"),
        }
    }
}

/// Files that two changes must not edit side by side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Coordination {
    /// Path patterns, matched in any letter case. A list here replaces the defaults.
    pub hot_seams: Vec<String>,
    /// Only `landgate query` uses it.
    pub migration_store: RepoPath,
}

const HOT_SEAMS: [&str; 26] = [
    "**/*.lock",
    "**/*.lockfile",
    "**/bun.lockb",
    "**/go.sum",
    "**/npm-shrinkwrap.json",
    "**/package-lock.json",
    "**/packages.lock.json",
    "**/pnpm-lock.yaml",
    "**/alembic/versions/**",
    "**/db/migrate/**",
    "**/db/migration/**",
    "**/migrations/**",
    "src/installer-migrations/**",
    "**/*.prisma",
    "**/*.schema.json",
    "**/schema.graphql",
    "**/schema.rb",
    "**/schema.sql",
    "**/*.codegen.*",
    "**/di-registry.*",
    "**/generated/**",
    "ferrox-core/bin/shared/*.manifest.json",
    ".planning/coord/**",
    ".planning/halting-log.jsonl",
    ".planning/human-sla-park.json",
    ".planning/rescope-state.json",
];

impl Default for Coordination {
    fn default() -> Self {
        Self {
            hot_seams: HOT_SEAMS.map(str::to_owned).into(),
            migration_store: RepoPath::planning("coord/migration-seq.json"),
        }
    }
}

/// Where requirements are listed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Requirements {
    /// Markdown files of checkboxes, besides `strength.requirements_path`.
    pub files: Globs,
}

/// A path from the top of the repository that stays inside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RepoPath(String);

impl RepoPath {
    fn planning(name: &str) -> Self {
        Self(format!(".planning/{name}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let parts: Vec<&str> =
            path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        if path.trim().starts_with(['/', '\\']) || parts.is_empty() || parts.contains(&"..") {
            return Err(format!("`{path}` is not the path of a file inside the repository"));
        }
        Ok(Self(parts.join("/")))
    }
}
