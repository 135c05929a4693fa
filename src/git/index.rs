//! Private indexes, for the git commands that work on nothing else.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::names::list_of;
use super::{Entry, FileKind, Git, Tree, fields, text};
use crate::process;

/// No hook, monitor or shared file of the user's is to learn of a private index.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "index.skipHash=true",
];

pub struct Index<'a> {
    git: &'a Git,
    folder: TempDir,
}

impl<'a> Index<'a> {
    fn empty(git: &'a Git) -> Result<Self> {
        Ok(Self { git, folder: tempfile::tempdir().context("cannot make a temporary folder")? })
    }

    /// A copy of the user's index, which inside a commit hook is not the usual file.
    pub(super) fn of_the_user(git: &'a Git) -> Result<Self> {
        let index = Self::empty(git)?;
        let named = std::env::var_os("GIT_INDEX_FILE");
        let real = named.map_or_else(|| git.git_dir.join("index"), |file| git.root.join(file));
        if let Ok(written) = fs::metadata(&real).and_then(|metadata| metadata.modified()) {
            // It keeps its time, by which git spots a file edited in the instant that it was indexed.
            fs::copy(&real, index.file()).context("cannot copy the git index")?;
            fs::File::options().write(true).open(index.file())?.set_modified(written)?;
        }
        Ok(index)
    }

    pub fn holding<'e>(git: &'a Git, entries: impl Iterator<Item = &'e Entry>) -> Result<Self> {
        let index = Self::empty(git)?;
        let line = |entry: &Entry| {
            let mode = if entry.kind == FileKind::Executable { "100755" } else { "100644" };
            format!("{mode} {}\t{}", entry.blob, entry.path)
        };
        index.run(&["update-index", "-z", "--index-info"], &list_of(entries.map(line)))?;
        Ok(index)
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub(super) fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        process::stdout(&mut command(self.git, &self.file(), args), input)
    }

    pub(super) fn tree(&self) -> Result<Tree> {
        Ok(Tree(text(&self.run(&["write-tree"], b"")?)))
    }

    /// Those of `paths` that a checkout rewrites, by the `.gitattributes` in this index, each with
    /// the attributes that say how. Git LFS is left out, because its filter would download.
    pub fn converted<'p>(
        &self,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<HashMap<String, String>> {
        let attributes = ["eol", "ident", "working-tree-encoding", "filter", "text"];
        let args = [&["check-attr", "--cached", "-z", "--stdin"], &attributes[..]].concat();
        let said = self.run(&args, &list_of(paths))?;
        // An attribute's value may be empty.
        let said: Vec<&[u8]> = said.split(|&byte| byte == 0).collect();
        let converted = said.chunks_exact(3 * attributes.len()).filter_map(|answer| {
            let values = [2, 5, 8, 11, 14].map(|field| answer[field]);
            let [eol, others @ .., _] = values;
            let is_set = |value: &&[u8]| !matches!(*value, b"unspecified" | b"unset");
            let wanted = (eol == b"crlf" || others.iter().any(is_set)) && others[2] != b"lfs";
            wanted.then(|| Some((fields(answer[0]).next()?, text(&values.join(&b' ')))))?
        });
        Ok(converted.collect())
    }

    /// Write `paths` into `folder` as a checkout would.
    pub fn check_out<'p>(&self, paths: impl Iterator<Item = &'p str>, folder: &Path) -> Result<()> {
        let args = ["checkout-index", "-z", "--stdin"];
        let mut command = command(self.git, &self.file(), &args);
        command.env("GIT_DIR", &self.git.git_dir).env("GIT_WORK_TREE", folder);
        process::stdout(&mut command, &list_of(paths)).map(drop)
    }
}

impl Git {
    /// The tree that the index would hold after each `git add`, given as its folder and arguments,
    /// or `None` if one fails. The real index is not touched.
    pub fn staged_tree(&self, adds: &[(PathBuf, Vec<String>)]) -> Result<Option<Tree>> {
        let index = Index::of_the_user(self)?;
        for (folder, args) in adds {
            let mut add = command(self, &index.file(), &["-C"]);
            if !process::capture(add.arg(folder).arg("add").args(args), b"")?.status.success() {
                return Ok(None);
            }
        }
        Ok(index.tree().ok())
    }

    /// Write an index of `tree` to `file`.
    pub fn write_index(&self, tree: &Tree, file: &Path) -> Result<()> {
        // Other readers of an index insist on its checksum.
        let settings = ["-c", "index.skipHash=false", "-c", "core.sparseCheckout=false"];
        let args = [&settings[..], &["read-tree", tree.as_str()]].concat();
        process::stdout(&mut command(self, file, &args), b"").map(drop)
    }
}

fn command(git: &Git, index: &Path, args: &[&str]) -> Command {
    let mut command = git.command(&SETTINGS.map(|setting| ["-c", setting]).concat());
    command.args(args).env("GIT_INDEX_FILE", index);
    command
}
