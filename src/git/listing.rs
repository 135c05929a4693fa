//! The files of a tree, to look up by path.

use anyhow::Result;

use super::{Entry, Git, Tree};
use crate::path::join;

/// Sorted by path.
pub struct Listing(Vec<Entry>);

impl From<Vec<Entry>> for Listing {
    fn from(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Self(entries)
    }
}

impl Listing {
    pub fn of(git: &Git, tree: &Tree) -> Result<Self> {
        git.list(tree, &[]).map(Self::from)
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| &self.0[at])
    }

    /// The entries in `folder` and below it. The top of the repository is `""`.
    pub fn under(&self, folder: &str) -> &[Entry] {
        let prefix = join(folder, "");
        let rest = &self.0[self.0.partition_point(|entry| entry.path < prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&prefix))]
    }
}
