//! The folders beside the repository, for projects that reach them by `../`.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::remove;
use crate::git::{Entry, FileKind, Git};
use crate::path::split;

const MANIFESTS: [&str; 10] = [
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package.json",
    "tsconfig.json",
    "pnpm-workspace.yaml",
    "pyproject.toml",
    "pytest.ini",
    "setup.cfg",
    "tox.ini",
];

/// Whether a file of this kind can name a place outside the repository.
pub(super) fn may_point_out(entry: &Entry) -> bool {
    entry.kind == FileKind::Symlink || entry.is_file() && MANIFESTS.contains(&split(&entry.path).1)
}

/// How many folders above the repository's top the `content` of `path` reaches.
pub(super) fn levels_above(path: &str, content: &[u8]) -> usize {
    let words = content.split_str("\n").flat_map(|line| line.split(|it| b"\"' \t=:".contains(it)));
    let climbs = words.map(|word| {
        word.split_str("/").filter(|part| part != b".").take_while(|part| part == b"..").count()
    });
    climbs.max().unwrap_or(0).saturating_sub(path.matches('/').count())
}

/// The way from a copy's folder down to its top, and the user's folder that each step starts in.
pub(super) struct Surroundings {
    steps: Vec<(OsString, Option<PathBuf>)>,
}

impl Surroundings {
    pub fn of(git: &Git, levels: usize) -> Self {
        let named = git.root.ancestors().filter_map(|it| Some((it.file_name()?, it.parent()?)));
        let mut steps: Vec<_> = named
            .take(levels.max(1))
            .map(|(name, parent)| (name.to_owned(), (levels > 0).then(|| parent.to_owned())))
            .collect();
        if steps.is_empty() {
            steps.push(("repo".into(), None));
        }
        // Some tests and tools read the name of the top folder. Worktrees share it, and so their builds.
        if let Some(name) = git.main_checkout().and_then(Path::file_name).filter(|_| levels == 0) {
            name.clone_into(&mut steps[0].0);
        }
        steps.reverse();
        Self { steps }
    }

    pub fn top(&self, folder: &Path) -> PathBuf {
        self.steps.iter().fold(folder.to_owned(), |path, (name, _)| path.join(name))
    }

    /// Leave nothing on the way to the top but `spared` and links to the user's neighbouring folders.
    pub fn lay(&self, folder: &Path, spared: &str) -> io::Result<()> {
        let mut here = folder.to_owned();
        for (next, real) in &self.steps {
            // Files and hidden folders are settings, which tools would pick up from a parent.
            let mut neighbours: HashSet<PathBuf> = (real.iter().flat_map(fs::read_dir).flatten())
                .filter_map(|found| Some(found.ok()?.path()))
                .filter(|path| {
                    path.file_name().is_some_and(|name| name != next && !is_hidden(name))
                })
                .filter(|path| path.is_dir() && !folder.starts_with(path))
                .collect();
            for found in fs::read_dir(&here)? {
                let found = found?;
                let right = if found.file_name() == *next {
                    found.file_type()?.is_dir()
                } else if found.file_name() == spared {
                    found.file_type()?.is_file()
                } else {
                    fs::read_link(found.path()).is_ok_and(|target| neighbours.remove(&target))
                };
                if !right {
                    remove(&found.path())?;
                }
            }
            for target in &neighbours {
                std::os::unix::fs::symlink(target, here.join(target.file_name().unwrap_or(next)))?;
            }
            here.push(next);
            fs::create_dir_all(&here)?;
        }
        Ok(())
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_leave_the_repository_count() {
        for (path, content, levels) in [
            ("Cargo.toml", "a = { path = \"../a\" }", 1),
            ("crates/b/Cargo.toml", "a = { path = \"../a\" }", 0),
            ("crates/b/Cargo.toml", "a.path = '../../../../a'", 2),
            ("go.mod", "replace a => ./../a\r\n", 1),
            ("web/package.json", "{\"a\": \"file:../../a\", \"b\": \"wait...\"}", 1),
        ] {
            assert_eq!(levels_above(path, content.as_bytes()), levels, "{content}");
        }
    }
}
