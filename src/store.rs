//! Verdicts on disk, under the git directory.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::digest::sha256;
use crate::disk::{read_if_present, write_atomically};
use crate::error::hinted;
use crate::git::{Git, Tree};
use crate::policy::PolicyDigest;
use crate::verdict::Verdict;

/// The oldest verdicts beyond this many are dropped, a tenth at a time.
const KEPT: usize = 1000;

pub struct Store {
    /// Shared by all worktrees, so a verdict earned in one opens a merge in another.
    pub folder: PathBuf,
    latest: PathBuf,
}

impl Store {
    pub fn of(git: &Git) -> Self {
        Self {
            folder: git.common_dir.join("landgate"),
            latest: git.git_dir.join("landgate/latest.json"),
        }
    }

    /// Keep a verdict as this worktree's latest and, unless it is partial, under its trees.
    pub fn save(&self, verdict: &Verdict) -> Result<()> {
        let Some(change) = &verdict.change else { return Ok(()) };
        if !verdict.partial {
            let path = self.path(&change.base_tree, &change.candidate, &change.policy);
            write_atomically(&path, &serde_json::to_vec(verdict)?)?;
            // A store that cannot be trimmed is still a good store.
            let _ = trim(&self.folder.join("verdicts"), KEPT);
        }
        self.save_latest(verdict)
    }

    /// Keep a verdict for `show` and `approve` alone.
    pub fn save_latest(&self, verdict: &Verdict) -> Result<()> {
        write_atomically(&self.latest, &serde_json::to_vec(verdict)?)
    }

    /// The whole verdict that was last given for exactly these trees and this policy.
    pub fn find(
        &self,
        base: &Tree,
        candidate: &Tree,
        policy: &PolicyDigest,
    ) -> Result<Option<Verdict>> {
        let verdict = read(&self.path(base, candidate, policy))?;
        Ok(verdict.filter(|verdict| {
            let change = verdict.change.as_ref();
            change.is_some_and(|it| {
                (&it.base_tree, &it.candidate, &it.policy) == (base, candidate, policy)
            })
        }))
    }

    /// The verdict of the last check in this worktree.
    pub fn latest(&self) -> Result<Option<Verdict>> {
        read(&self.latest)
    }

    fn path(&self, base: &Tree, candidate: &Tree, policy: &PolicyDigest) -> PathBuf {
        self.folder
            .join("verdicts")
            .join(sha256(format!("{base} {candidate} {}", policy.0)) + ".json")
    }
}

fn trim(folder: &Path, kept: usize) -> std::io::Result<()> {
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().collect();
    if files.len() <= kept + kept / 10 {
        return Ok(());
    }
    files.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    files[..files.len() - kept].iter().try_for_each(|file| fs::remove_file(file.path()))
}

/// The verdict in a file, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Verdict>> {
    let Some(bytes) = read_if_present(path)? else { return Ok(None) };
    serde_json::from_slice(&bytes).map(Some).map_err(|error| {
        hinted(
            format!("{} is not a whole verdict: {error}", path.display()),
            "Run `landgate check` again.",
        )
    })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_oldest_verdicts_are_dropped() {
        let folder = tempfile::tempdir().unwrap();
        for age in 0..12 {
            let file = fs::File::create(folder.path().join(age.to_string())).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(age)).unwrap();
        }
        trim(folder.path(), 10).unwrap();
        let left = |age: u64| folder.path().join(age.to_string()).exists();
        assert!((0..10).all(left) && !(10..12).any(left));
    }
}
