//! Source that passes for a script, a test or a setting by its name, and is given away by an import.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use super::role::{Role, is_aside};
use crate::git::{Git, Tree};
use crate::lang::outline::words;
use crate::lang::{self, Part, is_test_folder};
use crate::path::{extension, join, split};
use crate::policy::Policy;

/// A code file that is not source by its name.
struct Suspect<'a> {
    path: &'a str,
    role: Role,
    /// The word by which it would be imported.
    module: &'a str,
}

/// Those of `paths` that source imports, and the scripts among them that a test imports.
pub fn hidden_source<'a>(
    git: &Git,
    policy: &Policy,
    candidate: &Tree,
    paths: impl Iterator<Item = &'a str>,
) -> Result<HashSet<String>> {
    let mut suspects = Vec::new();
    for suspect in
        paths.collect::<BTreeSet<_>>().into_iter().filter_map(|path| Suspect::of(policy, path))
    {
        // Outside a package it is the build script, whatever else is called `setup`.
        let (folder, name) = split(suspect.path);
        if name != "setup.py" || git.read(candidate, &join(folder, "__init__.py"))?.is_some() {
            suspects.push(suspect);
        }
    }
    if suspects.is_empty() {
        return Ok(HashSet::new());
    }
    let found = git.files_with_words(candidate, suspects.iter().map(|suspect| suspect.module))?;
    let counts = |user: Role, suspect: &Suspect| {
        user == Role::Source || user.affects_tests() && suspect.role == Role::Other
    };
    let users = found.iter().map(|path| (path, Role::of(policy, path)));
    let users: Vec<_> =
        users.filter(|(_, role)| suspects.iter().any(|suspect| counts(*role, suspect))).collect();
    let texts = git.read_all(users.iter().map(|(path, _)| format!("{candidate}:{path}")))?;
    let mut hidden = HashSet::new();
    for ((_, role), bytes) in users.iter().zip(texts) {
        let text = bytes.as_deref().unwrap_or_default().to_str_lossy();
        let imported = suspects
            .iter()
            .filter(|suspect| counts(*role, suspect) && suspect.is_imported_by(&text));
        hidden.extend(imported.map(|suspect| suspect.path.to_owned()));
    }
    Ok(hidden)
}

impl<'a> Suspect<'a> {
    fn of(policy: &Policy, path: &'a str) -> Option<Self> {
        let part = lang::of(policy, path)?
            .part(path)
            .filter(|_| Role::by_policy(policy, path).is_none())?;
        let (role, (folder, name), extension) =
            (Role::of(policy, path), split(path), extension(path));
        let can_be_imported = match (role, part) {
            (Role::Harness, Part::Code) if extension == "go" => true,
            (Role::Other, Part::Code) => true,
            (Role::Test, Part::Test) => extension != "go",
            (Role::Harness, _) => {
                extension == "py"
                    || extension.trim_matches(['c', 'm', 'x']) == "js"
                    || extension.trim_matches(['c', 'm', 'x']) == "ts"
            }
            _ => false,
        };
        let stem = name.strip_suffix(extension)?.strip_suffix('.')?;
        let by_its_folder = matches!(stem, "__init__" | "index" | "mod") || extension == "go";
        let module = if by_its_folder { split(folder).1 } else { stem };
        (can_be_imported && !module.is_empty()).then_some(Self { path, role, module })
    }

    fn is_imported_by(&self, text: &str) -> bool {
        let folders = || split(self.path).0.split('/');
        // Many modules share a name, so the folder has to be named as well.
        let aside = folders().find(|folder| is_aside(folder)).filter(|_| self.role == Role::Other);
        if !text.contains(self.module) || aside.is_some_and(|folder| !text.contains(folder)) {
            return false;
        }
        let tests = folders().find(|folder| is_test_folder(folder));
        let imports = |line: &str| {
            let said: Vec<&str> = words(line).collect();
            let is_statement = said.first().is_some_and(|first| {
                ["import", "from", "export", "path", "include"].contains(first)
            });
            let is_import = is_statement
                || line.contains("require(")
                || extension(self.path) == "go" && is_import_spec(line);
            is_import && words(self.module).chain(tests).all(|word| said.contains(&word))
        };
        if extension(self.path) != "rs" {
            return text.lines().filter(|line| line.contains(self.module)).any(imports);
        }
        // Each item comes with its attributes, which may keep it for the tests.
        let items = text.split_inclusive([';', '}']).filter(|item| item.contains(self.module));
        items.filter(|item| !words(item).any(|word| word == "test")).any(|item| {
            tests.is_none() && item.ends_with(&format!("mod {};", self.module))
                || item.lines().any(imports)
        })
    }
}

/// Whether a line of Go is a quoted path, with at most a name before it.
fn is_import_spec(line: &str) -> bool {
    line.split_once('"').is_some_and(|(name, _)| {
        name.trim().chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
            && name.trim() != "return"
    })
}
