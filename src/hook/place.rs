//! Finding a repository without starting git, for calls that need no more than its folders.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::host::Host;
use crate::policy;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Place {
    /// The working tree around `folder`.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|root| {
            let marker = root.join(".git");
            let git_dir = if marker.metadata().ok()?.is_dir() {
                marker
            } else {
                root.join(fs::read_to_string(marker).ok()?.strip_prefix("gitdir:")?.trim())
            };
            Some(Self { root: root.to_owned(), git_dir })
        })
    }

    fn common_dir(&self) -> PathBuf {
        let link = fs::read_to_string(self.git_dir.join("commondir")).unwrap_or_default();
        self.git_dir.join(link.trim())
    }

    /// Leave a mark from which `doctor` can tell that the host really starts its hook.
    pub fn record_firing(&self, host: Host) {
        let path = fired(&self.common_dir(), host);
        // The mark is no part of any decision, so a read-only repository does without it.
        if fs::write(&path, "").is_err() && self.root.join(policy::FILE).exists() {
            let _ = crate::disk::write_atomically(&path, b"");
        }
    }
}

/// The file whose time says when a host last started its hook.
pub fn fired(common_dir: &Path, host: Host) -> PathBuf {
    common_dir.join("landgate/fired").join(host.to_string())
}

/// An absolute path with links followed as far as it exists, and `..` removed from the rest.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let mut resolved = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => {}
            part => resolved.push(part),
        }
        if resolved.is_symlink() {
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}
