//! Reading commits, trees and files. Only plumbing is used, so no attribute or setting in the
//! judged change can hide anything.

use std::fmt::Display;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::names::{bytes_of, list_of};
use super::{Blob, Commit, Git, Tree, fields, path_of};
use crate::error::hinted;
use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Regular,
    Executable,
    Symlink,
    Submodule,
}

/// A file in a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub kind: FileKind,
    /// For a submodule, its commit.
    pub blob: Blob,
}

impl Entry {
    fn parse(mode: &str, id: &str, path: String) -> Option<Self> {
        let kind = match mode {
            "000000" => return None,
            "100755" => FileKind::Executable,
            "120000" => FileKind::Symlink,
            "160000" => FileKind::Submodule,
            _ => FileKind::Regular,
        };
        Some(Self { path, kind, blob: Blob(id.to_owned()) })
    }

    /// The blob id of a file that one side of a change may lack, or nothing.
    pub fn id_of(side: Option<&Self>) -> &str {
        side.map_or("", |entry| entry.blob.as_str())
    }

    /// Whether it has content of its own, unlike a link or a submodule.
    pub fn is_file(&self) -> bool {
        matches!(self.kind, FileKind::Regular | FileKind::Executable)
    }
}

/// A file that differs between two trees. At least one side is present; a rename has two paths.
#[derive(Clone, Debug)]
pub struct Delta {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

pub enum Merge {
    Clean(Tree),
    /// The paths in conflict.
    Conflict(Vec<String>),
}

/// A commit's author and words.
#[derive(Clone, Debug)]
pub struct Message {
    pub commit: Commit,
    pub author_name: String,
    pub author_email: String,
    pub text: String,
}

impl Git {
    /// The commit that `revision` names, with tags peeled.
    pub fn commit(&self, revision: &str) -> Result<Option<Commit>> {
        Ok(self.resolve(&format!("{revision}^{{commit}}"))?.map(Commit))
    }

    pub fn tree_of(&self, commit: &Commit) -> Result<Tree> {
        let tree = self.resolve(&format!("{commit}^{{tree}}"))?;
        tree.map(Tree)
            .with_context(|| format!("the commit {commit} is missing from this repository"))
    }

    fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.query(&["rev-parse", "--verify", "--quiet", "--end-of-options", name])
    }

    pub fn merge_base(&self, a: &Commit, b: &Commit) -> Result<Option<Commit>> {
        Ok(self.query(&["merge-base", a.as_str(), b.as_str()])?.map(Commit))
    }

    pub fn is_ancestor(&self, ancestor: &Commit, of: &Commit) -> Result<bool> {
        Ok(self.query(&["merge-base", "--is-ancestor", ancestor.as_str(), of.as_str()])?.is_some())
    }

    /// What merging `head` into `base` gives. No ref, index or file is touched.
    pub fn merge(&self, base: &Commit, head: &Commit) -> Result<Merge> {
        let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let output =
            process::capture(self.command(&args).args([base.as_str(), head.as_str()]), b"")?;
        let mut fields = fields(&output.stdout);
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(Merge::Clean(Tree(tree))),
            (Some(1), Some(_)) => Ok(Merge::Conflict(fields.collect())),
            _ => Err(hinted(
                format!("git cannot merge {head} into {base}: {}", output.stderr.trim().as_bstr()),
                "Check that both have their history, and that git is 2.38 or later.",
            )),
        }
    }

    /// The commits of `head` that `base` lacks, newest first.
    pub fn messages(&self, base: &Commit, head: &Commit) -> Result<Vec<Message>> {
        let range = format!("{base}..{head}");
        let format = "--format=%x00%H%n%an%n%ae%n%B";
        let log = self.bytes(&["rev-list", "--no-commit-header", format, &range, "--"], b"")?;
        let parse = |record: String| {
            let mut lines = record.splitn(4, '\n').map(str::to_owned);
            let mut next = || lines.next().unwrap_or_default();
            Message {
                commit: Commit(next()),
                author_name: next(),
                author_email: next(),
                text: next(),
            }
        };
        Ok(fields(&log).map(parse).collect())
    }

    /// The files that differ between two trees, with renames paired.
    pub fn diff(&self, old: &Tree, new: &Tree) -> Result<Vec<Delta>> {
        let args = ["diff-tree", "-r", "-z", "-M", "--raw", "--ignore-submodules=none"];
        let raw = process::stdout(self.command(&args).args([old.as_str(), new.as_str()]), b"")?;
        let mut fields = fields(&raw);
        let mut deltas = Vec::new();
        while let Some(header) = fields.next() {
            let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            let (&[old_mode, new_mode, old_id, new_id, status], Some(old_path)) =
                (&words[..], fields.next())
            else {
                bail!("cannot read the line `{header}` from git diff-tree");
            };
            let renamed = if status.starts_with('R') { fields.next() } else { None };
            let new = Entry::parse(new_mode, new_id, renamed.unwrap_or_else(|| old_path.clone()));
            deltas.push(Delta { old: Entry::parse(old_mode, old_id, old_path), new });
        }
        Ok(deltas)
    }

    /// The files of a tree at or below `paths`, sorted by path; with no paths, all of them.
    pub fn list(&self, tree: &Tree, paths: &[&str]) -> Result<Vec<Entry>> {
        let args =
            ["--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree", tree.as_str(), "--"];
        let raw =
            process::stdout(self.command(&args).args(paths.iter().map(|it| path_of(it))), b"")?;
        let parse = |line: String| {
            let (header, path) = line.split_once('\t')?;
            let mut words = header.split(' ');
            Entry::parse(words.next()?, words.nth(1)?, path.to_owned())
        };
        fields(&raw)
            .map(|line| parse(line).context("cannot read the output of git ls-tree"))
            .collect()
    }

    /// The files of a tree in which any of `words` stands as a whole word.
    pub fn files_with_words<'w>(
        &self,
        tree: &Tree,
        words: impl Iterator<Item = &'w str>,
    ) -> Result<Vec<String>> {
        let args = ["grep", "--no-color", "--full-name", "-lzaFw", "-f", "-", tree.as_str(), "--"];
        let words = words.collect::<Vec<_>>().join("\n");
        let found = process::capture(&mut self.command(&args), words.as_bytes())?.stdout;
        Ok(fields(&found).filter_map(|name| Some(name.split_once(':')?.1.to_owned())).collect())
    }

    /// The content of one file in a tree, if it is there.
    pub fn read(&self, tree: &Tree, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.read_all([format!("{tree}:{path}")])?.pop().flatten())
    }

    /// The contents of many files, each named by a blob id or as `TREE:PATH`, from one git process.
    pub fn read_all<N: Display>(
        &self,
        names: impl IntoIterator<Item = N>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let raw = self.bytes(&["cat-file", "--batch", "--buffer", "-z"], &list_of(&names))?;
        let mut rest = &raw[..];
        let read = |name: &String| {
            next_object(&mut rest, name).context("cannot read the output of git cat-file")
        };
        names.iter().map(read).map(|object| object.map(Object::into_file)).collect()
    }
}

enum Object {
    File(Vec<u8>),
    MissingOrNotAFile,
}

impl Object {
    fn into_file(self) -> Option<Vec<u8>> {
        match self {
            Self::File(content) => Some(content),
            Self::MissingOrNotAFile => None,
        }
    }
}

fn next_object(rest: &mut &[u8], name: &str) -> Option<Object> {
    if let Some(after) = rest.strip_prefix(&bytes_of(&format!("{name} missing\n"))[..]) {
        *rest = after;
        return Some(Object::MissingOrNotAFile);
    }
    let (header, body) = rest.split_once_str("\n")?;
    let mut words = header.to_str().ok()?.split(' ').skip(1);
    let kind = words.next()?;
    let Some(size) = words.next() else {
        // Newer git answers a submodule's path with `ID submodule` and no body.
        *rest = body;
        return Some(Object::MissingOrNotAFile);
    };
    let (content, after) = body.split_at_checked(size.parse().ok()?)?;
    *rest = after.get(1..)?;
    Some(if kind == "blob" { Object::File(content.to_vec()) } else { Object::MissingOrNotAFile })
}
