//! The part that each file plays.

use anyhow::Result;
use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ChangedFile, imported};
use crate::git::{Delta, Entry, Git, Tree};
use crate::lang::{self, Part, is_test_folder};
use crate::path::{extension, split};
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

pub(super) fn assign(
    git: &Git,
    policy: &Policy,
    candidate: &Tree,
    deltas: Vec<Delta>,
) -> Result<Vec<ChangedFile>> {
    let entries = deltas.iter().flat_map(|delta| delta.old.iter().chain(&delta.new));
    let hidden =
        imported::hidden_source(git, policy, candidate, entries.map(|entry| entry.path.as_str()))?;
    let role_of = |entry: &Entry| {
        if HOOK_PLACES.iter().any(|place| entry.path.starts_with(place))
            && holds(git, entry, "landgate")?
        {
            return anyhow::Ok(Role::Policy);
        }
        Ok(if hidden.contains(&entry.path) { Role::Source } else { Role::of(policy, &entry.path) })
    };
    let mut files = Vec::new();
    for Delta { old, new } in deltas {
        let (old_role, new_role) =
            (old.as_ref().map(role_of).transpose()?, new.as_ref().map(role_of).transpose()?);
        let same_path = old.as_ref().map(|old| &old.path) == new.as_ref().map(|new| &new.path);
        let mut push = |role, old: Option<Entry>, new: Option<Entry>| {
            if let (Some(role), Some(path)) =
                (role, new.as_ref().or(old.as_ref()).map(|entry| entry.path.clone()))
            {
                files.push(ChangedFile {
                    path,
                    role,
                    was_policy: old.is_some() && old_role == Some(Role::Policy),
                    old,
                    new,
                });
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
    // An edited doctest in a page must not hide what a change of source broke.
    if files.iter().any(|file| file.role == Role::Source && extension(&file.path) == "py") {
        for file in files.iter_mut().filter(|file| file.role == Role::Other) {
            if let Some(old) =
                file.old.as_ref().filter(|old| matches!(extension(&old.path), "rst" | "txt" | "md"))
                && holds(git, old, ">>> ")?
            {
                file.role = Role::Test;
            }
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn holds(git: &Git, entry: &Entry, text: &str) -> Result<bool> {
    Ok(git
        .read_all([&entry.blob])?
        .pop()
        .flatten()
        .is_some_and(|content| content.contains_str(text)))
}

/// Folders of things that the product is not made from.
pub(super) fn is_aside(folder: &str) -> bool {
    const ASIDE: [&str; 15] = [
        "docs",
        "doc",
        "examples",
        "example",
        "_examples",
        "samples",
        "demo",
        "scripts",
        "script",
        "benches",
        "bench",
        "benchmarks",
        "benchmark",
        "fuzz",
        "changelog.d",
    ];
    ASIDE.contains(&folder) || folder.starts_with('.') || folder.ends_with(".egg-info")
}

/// Files that no program under test reads.
fn is_inert(path: &str) -> bool {
    const EXTENSIONS: [&str; 17] = [
        "md", "mdx", "rst", "adoc", "png", "jpg", "jpeg", "gif", "svg", "ico", "pdf", "webp",
        "pyi", "cff", "nix", "typed", "in",
    ];
    const NAMES: [&str; 20] = [
        "readme",
        "license",
        "licence",
        "copying",
        "notice",
        "authors",
        "contributors",
        "changelog",
        "changes",
        "history",
        "news",
        "codeowners",
        "pkg-info",
        "dockerfile",
        "docker-compose",
        "makefile",
        "justfile",
        "mkdocs",
        "codecov",
        "renovate",
    ];
    let (folder, name) = split(path);
    let name = name.to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let known = NAMES.iter().any(|it| {
        stem.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
    });
    let known = known && matches!(extension, "" | "txt" | "yml" | "yaml" | "json");
    name.starts_with('.')
        || known
        || EXTENSIONS.contains(&extension)
        || folder.is_empty() && matches!(extension, "txt" | "sh")
}

impl Role {
    /// The role that a path has by its name. What is not known to be anything else is source.
    pub fn of(policy: &Policy, path: &str) -> Self {
        if let Some(role) = Self::by_policy(policy, path) {
            return role;
        }
        let (folder, name) = split(path);
        let part = lang::of(policy, path).and_then(|language| language.part(path));
        // A `scripts` or `examples` folder inside the source is part of it.
        let outside_source = folder
            .split('/')
            .take_while(|part| !matches!(*part, "src" | "lib" | "app" | "internal" | "pkg"));
        let aside =
            outside_source.take_while(|part| !is_test_folder(part)).find(|part| is_aside(part));
        match (part, aside) {
            (Some(Part::Test), _) => Self::Test,
            (Some(Part::Harness), Some(aside))
                if !aside.starts_with('.') && name != "conftest.py" =>
            {
                Self::Other
            }
            (Some(Part::Harness), _) => Self::Harness,
            (_, Some(_)) => Self::Other,
            _ if name.starts_with("README") => Self::Other,
            _ if folder.split('/').any(is_test_folder) || extension(name) == "snap" => {
                Self::Harness
            }
            (None, _) if is_inert(path) => Self::Other,
            _ => Self::Source,
        }
    }

    pub fn affects_tests(self) -> bool {
        matches!(self, Self::Source | Self::Test | Self::Harness)
    }

    pub(super) fn by_policy(policy: &Policy, path: &str) -> Option<Self> {
        let paths = &policy.paths;
        let named = [
            (&paths.source, Self::Source),
            (&paths.test, Self::Test),
            (&paths.harness, Self::Harness),
            (&paths.other, Self::Other),
        ];
        let role = named.into_iter().find(|(globs, _)| globs.matches(path)).map(|(_, role)| role);
        policy.guards(path).then_some(Self::Policy).or(role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roles_follow_names_and_folders() {
        for (role, paths) in [
            (
                Role::Source,
                "shop/cart.py src/lib.rs src/scripts/run.py shop/rates.json native/fast.c shop/history.json5",
            ),
            (Role::Test, "tests/test_cart.py shop/cart_test.py tests/cli.rs docs/test_guide.py"),
            (
                Role::Harness,
                "conftest.py docs/conftest.py tests/helpers.py tests/data/a.md Cargo.toml .cargo/config.toml src/a.snap",
            ),
            (Role::Policy, "landgate.toml"),
            (
                Role::Other,
                "README.md LICENSE-MIT docs/conf.py docs/requirements.txt examples/a.rs .github/x.yml tests/README.md",
            ),
        ] {
            for path in paths.split(' ') {
                assert_eq!(Role::of(&Policy::default(), path), role, "{path}");
            }
        }
    }
}
