//! The part that each file plays.

use anyhow::Result;
use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ChangedFile;
use crate::git::{Delta, Entry, Git};
use crate::policy::Policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Source,
    Test,
    /// Runner settings, shared set-up, snapshots and fixtures.
    Harness,
    Policy,
    Other,
}

/// Where hooks and workflows are declared. Such a file is policy when it starts the gate.
const HOOK_PLACES: [&str; 14] = [
    ".claude/settings",
    ".codex/",
    ".cursor/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/",
    ".github/copilot/",
    ".github/workflows/",
    ".github/actions/",
    ".gitlab-ci.yml",
    ".gitlab/",
    ".githooks/",
    ".husky/",
    ".pre-commit-config.yaml",
    "lefthook.yml",
];

pub(super) fn assign(git: &Git, policy: &Policy, deltas: Vec<Delta>) -> Result<Vec<ChangedFile>> {
    let mut files = Vec::new();
    for Delta { old, new } in deltas {
        let (mut old_role, mut new_role) = (None, None);
        for (entry, role) in [(&old, &mut old_role), (&new, &mut new_role)] {
            *role = entry.as_ref().map(|entry| role_of(git, policy, entry)).transpose()?;
        }
        let same_path = old.as_ref().map(|old| &old.path) == new.as_ref().map(|new| &new.path);
        let mut push = |role, old: Option<Entry>, new: Option<Entry>| {
            if let (Some(role), Some(path)) =
                (role, new.as_ref().or(old.as_ref()).map(|entry| entry.path.clone()))
            {
                files.push(ChangedFile { path, role, old, new });
            }
        };
        if same_path || old_role == new_role {
            push(old_role.filter(|&role| role == Role::Policy).or(new_role), old, new);
        } else {
            // A move between roles, such as a test file put among the docs, is a loss and a gain.
            push(old_role, old, None);
            push(new_role, None, new);
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn role_of(git: &Git, policy: &Policy, entry: &Entry) -> Result<Role> {
    if HOOK_PLACES.iter().any(|place| entry.path.starts_with(place)) {
        let content = git.read_all([&entry.blob])?.pop().flatten().unwrap_or_default();
        if content.contains_str("landgate") {
            return Ok(Role::Policy);
        }
    }
    Ok(Role::of(policy, &entry.path))
}

impl Role {
    /// The role that a path has by its name.
    pub fn of(policy: &Policy, path: &str) -> Self {
        if policy.guards(path) { Self::Policy } else { Self::Other }
    }
}
