//! The one place that builds git commands.
//!
//! The git program is used, not a library, because it alone honours quarantine, reftable and
//! SHA-256 repositories alike.

pub mod history;
mod ids;
mod index;
pub mod ledger;
mod listing;
mod names;
mod objects;
pub mod refs;
mod worktree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use bstr::ByteSlice;

use crate::error::hinted;
use crate::process;
pub use ids::{Blob, Commit, Tree};
pub use index::Index;
pub use listing::Listing;
pub use names::{name_of, path_of};
pub use objects::{Delta, Entry, FileKind, Merge, Message};
pub use worktree::Status;

/// Git sets these for its hooks. They speak of one repository, wherever a command runs.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
];

/// A repository.
#[derive(Clone, Debug)]
pub struct Git {
    /// The top of the working tree or, in a bare repository, the git directory.
    pub root: PathBuf,
    /// The git directory of this working tree.
    pub git_dir: PathBuf,
    /// The git directory that all linked worktrees share.
    pub common_dir: PathBuf,
    pub bare: bool,
    pub shallow: bool,
    is_submodule: bool,
}

impl Git {
    /// The repository around the current folder.
    pub fn current() -> Result<Self> {
        Self::discover(Path::new("."))?.ok_or_else(|| {
            hinted(
                "this folder is not in a git repository",
                "Run landgate inside the repository to judge.",
            )
        })
    }

    /// The repository around `folder`, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        Self::open(folder, false)
    }

    /// The submodule at `path`, if this checkout or the main one has it.
    pub fn submodule(&self, path: &str) -> Result<Option<Self>> {
        let checkouts = std::iter::once(self.root.as_path()).chain(self.main_checkout());
        let mut folders = checkouts.map(|top| top.join(path_of(path)));
        folders.find(|it| it.join(".git").exists()).map_or(Ok(None), |it| Self::open(&it, true))
    }

    /// The top of the working tree that the linked ones belong to.
    pub fn main_checkout(&self) -> Option<&Path> {
        self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"))
    }

    fn open(folder: &Path, is_submodule: bool) -> Result<Option<Self>> {
        let mut command = base_command(folder, is_submodule);
        command.env("LC_ALL", "C").args([
            "rev-parse",
            "--is-bare-repository",
            "--is-shallow-repository",
        ]);
        command.args([
            "--path-format=absolute",
            "--git-dir",
            "--git-common-dir",
            "--show-toplevel",
        ]);
        let output = process::capture(&mut command, b"")?;
        // Without a working tree the last option fails, after the others have answered.
        let lines: Vec<&[u8]> = output.stdout.lines().collect();
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        match lines[..] {
            [bare, shallow, git_dir, common_dir, ref top @ ..] => Ok(Some(Self {
                root: path(top.first().unwrap_or(&git_dir)),
                git_dir: path(git_dir),
                common_dir: path(common_dir),
                bare: bare == b"true" || top.is_empty(),
                shallow: shallow == b"true",
                is_submodule,
            })),
            _ if output.stderr.contains_str("not a git repository") => Ok(None),
            _ => Err(hinted(
                format!("git cannot open the repository: {}", output.stderr.trim().as_bstr()),
                "Make `git status` work here, with git 2.38 or later.",
            )),
        }
    }

    /// A git command in this repository, for callers that need its status or a custom environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = base_command(&self.root, self.is_submodule);
        // They may be relative to the folder in which landgate was started.
        for (name, path) in [("GIT_DIR", &self.git_dir), ("GIT_WORK_TREE", &self.root)] {
            if !self.is_submodule && std::env::var_os(name).is_some() {
                command.env(name, path);
            }
        }
        command.args(args);
        command
    }

    /// The output of a git command that has to succeed.
    pub fn bytes(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        process::stdout(&mut self.command(args), input)
    }

    /// The output of a git command that has to succeed, as text without its last line end.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(text(&self.bytes(args, b"")?))
    }

    /// The output of a git command that answers "no" by failing.
    pub fn query(&self, args: &[&str]) -> Result<Option<String>> {
        let output = process::capture(&mut self.command(args), b"")?;
        Ok(output.status.success().then(|| text(&output.stdout)))
    }
}

fn base_command(folder: &Path, is_submodule: bool) -> Command {
    let mut command = Command::new("git");
    for name in REPOSITORY_VARIABLES.iter().filter(|_| is_submodule) {
        command.env_remove(name);
    }
    // A replace ref could make one commit stand for another, and `status` must not rewrite the index.
    command.arg("-C").arg(folder).env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_OPTIONAL_LOCKS", "0");
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

/// The fields of `-z` output.
fn fields(bytes: &[u8]) -> impl Iterator<Item = String> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty()).map(name_of)
}
