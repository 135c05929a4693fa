//! Scratch copies of the candidate. They persist between checks, so that builds stay warm, and
//! live outside the user's tree, so that no tool finds its way back by looking in parent folders.

mod cache;
mod sync;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::git::{Commit, Entry, FileKind, Git, Tree};
use crate::process::Reaper;
pub use sync::remove;

/// What stands at a path in place of the candidate's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Absent,
    Stored(Entry),
    Text(String),
    /// A copy of a file that git ignores and the tests need, such as a generated module.
    CopyOf(PathBuf),
}

/// How a scratch copy differs from the candidate.
pub type Overlay = BTreeMap<String, Content>;

/// The files of a tree, sorted by path.
pub struct Listing(Vec<Entry>);

impl Listing {
    pub fn of(git: &Git, tree: &Tree) -> Result<Self> {
        let mut entries = git.list(tree, &[])?;
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self(entries))
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0
            .binary_search_by(|entry| entry.path.as_str().cmp(path))
            .ok()
            .map(|index| &self.0[index])
    }

    /// The entries in `folder` and below it. The top of the repository is `""`.
    pub fn under(&self, folder: &str) -> &[Entry] {
        let prefix = join(folder, "");
        let rest = &self.0[self.0.partition_point(|entry| entry.path < prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&prefix))]
    }
}

/// `name` within `folder`, both from the top of the repository.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A path's folder and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub struct Sandbox {
    pub listing: Listing,
    git: Git,
    head: Commit,
    folder: PathBuf,
    temp: PathBuf,
    // Dropped in this order: the next check gets the folder only when this one's processes are gone.
    _reaper: Reaper,
    _lock: File,
}

impl Sandbox {
    pub fn open(git: &Git, candidate: &Tree, head: &Commit) -> Result<Self> {
        let (folder, lock) = cache::claim(&git.common_dir)?;
        let temp = tempfile::Builder::new()
            .prefix("lg")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let reaper = Reaper::start(temp.path())?;
        Ok(Self {
            listing: Listing::of(git, candidate)?,
            git: git.clone(),
            head: head.clone(),
            folder,
            temp: temp.keep().canonicalize()?,
            _reaper: reaper,
            _lock: lock,
        })
    }

    /// A folder that lasts as long as this check.
    pub fn temp(&self) -> &Path {
        &self.temp
    }

    /// A folder for builds and hints that later checks of this repository find again.
    pub fn cache(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join(name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(folder)
    }

    /// The top of the copy called `name`.
    pub fn top(&self, name: &str) -> PathBuf {
        // Some tests and tools read the name of the top folder.
        self.folder.join(name).join(self.git.root.file_name().unwrap_or("repo".as_ref()))
    }

    /// Make the copy called `name` equal to the candidate with `overlay` on it, and give its top.
    /// Files that are already right keep their times. Folders named in `kept` are left as they are,
    /// except that a `__pycache__` goes when a file beside it changes.
    pub fn lay(&self, name: &str, overlay: &Overlay, kept: &[&str]) -> Result<PathBuf> {
        let folder = self.cache(name)?;
        let root = self.top(name);
        let mut wanted = sync::Wanted::default();
        let mut modules = Vec::new();
        for entry in
            self.listing.under("").iter().filter(|entry| !overlay.contains_key(&entry.path))
        {
            if entry.kind == FileKind::Submodule {
                self.submodule(entry, &mut modules)?;
            } else {
                wanted.stored(&self.git, entry);
            }
        }
        for (path, content) in overlay {
            match content {
                Content::Absent => {}
                Content::Stored(entry) if entry.kind == FileKind::Submodule => {
                    self.submodule(entry, &mut modules)?;
                }
                Content::Stored(entry) => wanted.stored(&self.git, entry),
                Content::Text(text) => wanted.text(path, text, self.listing.get(path)),
                Content::CopyOf(file) => wanted.copy(path, file),
            }
        }
        for (git, entries) in &modules {
            entries.iter().for_each(|entry| wanted.stored(git, entry));
        }
        let laid = sync::sync(&root, &folder.join(".laid"), &wanted, kept)
            .and_then(|()| self.stand_in_for_git(&root));
        laid.with_context(|| format!("cannot make the scratch copy in {}", root.display()))?;
        Ok(root)
    }

    /// Add the files of a submodule, if the user has it checked out.
    fn submodule(&self, entry: &Entry, modules: &mut Vec<(Git, Vec<Entry>)>) -> Result<()> {
        let folder = self.git.root.join(&entry.path);
        if !folder.join(".git").exists() {
            return Ok(());
        }
        let Some(git) = Git::discover(&folder)? else { return Ok(()) };
        let listed =
            git.tree_of(&Commit(entry.blob.0.clone())).and_then(|tree| git.list(&tree, &[]));
        let listed =
            listed.with_context(|| format!("run `git submodule update` for {}", entry.path))?;
        let placed =
            listed.into_iter().map(|inner| Entry { path: join(&entry.path, &inner.path), ..inner });
        let (nested, files): (Vec<_>, Vec<_>) =
            placed.partition(|inner| inner.kind == FileKind::Submodule);
        modules.push((git, files));
        nested.iter().try_for_each(|inner| self.submodule(inner, modules))
    }

    /// Tests that run git get a repository of their own, which borrows the user's objects.
    fn stand_in_for_git(&self, root: &Path) -> Result<()> {
        let git_dir = root.join(".git");
        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::create_dir_all(git_dir.join("refs"))?;
        fs::write(git_dir.join("HEAD"), format!("{}\n", self.head))?;
        let objects = self.git.common_dir.join("objects");
        fs::write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        if self.head.0.len() == 64 {
            let config =
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
            fs::write(git_dir.join("config"), config)?;
        }
        Ok(())
    }
}
