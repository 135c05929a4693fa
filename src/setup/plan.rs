//! The edits that `init` will make. All are worked out first, so that an error changes nothing.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Addition, Starter};
use crate::disk::write_atomically;
use crate::hook::place::resolve;
use crate::policy::{self, Policy};

const POLICY: &str = r#"# The rules of landgate. They are read from the target branch, so an edit here counts once it has
# landed. Every setting is optional, and the gate is on as long as this file exists.

# Demand a receipt for every source change, no surviving mutant, a review and a requirement.
# strict = true

# Lower a check to a warning while the team gets used to it.
# [checks]
# mutation = "warn"

# The refs that move only with a passing verdict, besides the default branch.
# [protect]
# branches = ["main", "master", "release/*"]
# tags = ["*"]
"#;

pub struct Plan {
    root: PathBuf,
    edits: Vec<Edit>,
    /// What the user should do next.
    pub notes: Vec<String>,
}

enum Edit {
    Write { path: PathBuf, content: String, executable: bool },
    Remove(PathBuf),
    Rename { from: PathBuf, to: PathBuf },
}

impl Plan {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), edits: Vec::new(), notes: Vec::new() }
    }

    /// A file as it will be once the edits so far are made.
    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        let planned = self.edits.iter().rev().find_map(|edit| match edit {
            Edit::Write { path: written, content, .. } if written == path => {
                Some(Some(content.clone()))
            }
            Edit::Remove(gone) | Edit::Rename { from: gone, .. } if gone == path => Some(None),
            _ => None,
        });
        match planned.map_or_else(|| fs::read_to_string(path).map(Some), Ok) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub fn write(&mut self, path: PathBuf, content: String, executable: bool) -> Result<()> {
        if self.read(&path)?.as_ref() != Some(&content) || (executable && !is_executable(&path)) {
            self.edits
                .retain(|edit| !matches!(edit, Edit::Write { path: other, .. } if *other == path));
            self.edits.push(Edit::Write { path, content, executable });
        }
        Ok(())
    }

    pub fn remove(&mut self, path: PathBuf) {
        self.edits.push(Edit::Remove(path));
    }

    pub fn rename(&mut self, from: PathBuf, to: PathBuf) {
        self.edits.push(Edit::Rename { from, to });
    }

    pub fn add_policy(&mut self) -> Result<()> {
        let files = vec![Starter { path: policy::FILE.to_owned(), content: POLICY.to_owned() }];
        self.add(Addition { files, ..Addition::default() })
    }

    /// Add what is not there yet. The notes come only with a change.
    pub fn add(&mut self, addition: Addition) -> Result<()> {
        let mut changed = addition.files.is_empty() && addition.appended.is_empty();
        for Starter { path, content } in addition.files {
            let path = self.root.join(path);
            if !path.exists() && self.read(&path)?.is_none() {
                self.write(path, content, false)?;
                changed = true;
            }
        }
        for Starter { path, content } in addition.appended {
            let is_policy = path == policy::FILE;
            let path = self.root.join(path);
            let old = self.read(&path)?.unwrap_or_default();
            if old.replace("\r\n", "\n").contains(content.trim())
                || (is_policy && has_tables(&old, &content))
            {
                continue;
            }
            let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
            let new = format!("{old}{}", with_line_ends_of(&old, &format!("{gap}{content}")));
            if is_policy {
                Policy::parse(new.as_bytes())?;
            }
            self.write(path, new, false)?;
            changed = true;
        }
        self.notes.extend(addition.notes.into_iter().filter(|_| changed));
        Ok(())
    }

    /// One line for each edit.
    pub fn describe(&self) -> Vec<String> {
        let shown =
            |path: &Path| path.strip_prefix(&self.root).unwrap_or(path).display().to_string();
        let line = |edit: &Edit| match edit {
            Edit::Write { path, .. } if path.exists() => format!("update {}", shown(path)),
            Edit::Write { path, .. } => format!("create {}", shown(path)),
            Edit::Remove(path) => format!("remove {}", shown(path)),
            Edit::Rename { from, to } => format!("rename {} to {}", shown(from), shown(to)),
        };
        self.edits.iter().map(line).collect()
    }

    pub fn apply(&self) -> Result<()> {
        for edit in &self.edits {
            match edit {
                Edit::Write { path, content, executable } => {
                    // Through a link, so that settings kept among someone's dotfiles stay linked.
                    write_atomically(&resolve(path), content.as_bytes())?;
                    if *executable && !is_executable(path) {
                        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).with_context(
                            || format!("cannot make {} executable", path.display()),
                        )?;
                    }
                }
                Edit::Remove(path) => {
                    fs::remove_file(path)
                        .with_context(|| format!("cannot remove {}", path.display()))?;
                }
                Edit::Rename { from, to } => {
                    fs::rename(from, to)
                        .with_context(|| format!("cannot rename {}", from.display()))?;
                }
            }
        }
        Ok(())
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o100 != 0)
}

/// `text` with the line ends that `model` uses.
pub fn with_line_ends_of(model: &str, text: &str) -> String {
    if model.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() }
}

/// Whether the user already has every table that `addition` sets, however they have edited it since.
fn has_tables(policy: &str, addition: &str) -> bool {
    match (policy.parse::<toml::Table>(), addition.parse::<toml::Table>()) {
        (Ok(have), Ok(want)) => !want.is_empty() && want.keys().all(|key| have.contains_key(key)),
        _ => false,
    }
}
