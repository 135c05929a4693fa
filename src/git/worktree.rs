//! The working tree as a commit, made without touching the user's files, index or refs.

use anyhow::{Context, Result};

use super::names::list_of;
use super::refs::Credit;
use super::{Commit, Git, Index, Tree, fields};
use crate::error::hinted;
use crate::process;

/// How the working tree differs from `HEAD`.
#[derive(Default)]
pub struct Status {
    /// Every path that differs, untracked ones included.
    pub paths: Vec<String>,
    /// Those that the index has yet to take up.
    written: Vec<String>,
    deleted: Vec<String>,
}

impl Git {
    pub fn status(&self) -> Result<Status> {
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ];
        let mut status = Status::default();
        for line in fields(&self.bytes(&args, b"")?) {
            let (state, path) =
                line.split_at_checked(3).context("cannot read the output of git status")?;
            if state.contains('U') || state == "AA " || state == "DD " {
                return Err(hinted(
                    format!("{path} has an unresolved conflict"),
                    "Resolve it and `git add` the file, or abort the merge or rebase.",
                ));
            }
            // A repository that merely lies here, such as an agent's worktree, is no part of this one.
            if path.ends_with('/') {
                continue;
            }
            match state.as_bytes()[1] {
                b' ' => {}
                b'D' => status.deleted.push(path.to_owned()),
                _ => status.written.push(path.to_owned()),
            }
            status.paths.push(path.to_owned());
        }
        status.paths.sort();
        status.paths.dedup();
        Ok(status)
    }

    /// The paths that differ from `HEAD`, untracked ones included.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        Ok(self.status()?.paths)
    }

    /// Those of `paths` that git ignores.
    pub fn ignored(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = self.command(&["check-ignore", "-z", "--stdin"]);
        Ok(fields(&process::capture(&mut command, &list_of(paths))?.stdout).collect())
    }

    /// The working tree as a tree. Only the paths in `status` are read.
    pub fn working_tree(&self, status: &Status) -> Result<Tree> {
        let index = Index::of_the_user(self)?;
        for (how, paths) in [("--force-remove", &status.deleted), ("--remove", &status.written)] {
            if !paths.is_empty() {
                let args = ["update-index", "--add", "--replace", how, "-z", "--stdin"];
                index.run(&args, &list_of(paths))?;
            }
        }
        index.tree()
    }

    /// A commit on no ref that holds the working tree, with `head` as its parent.
    pub fn snapshot(&self, head: &Commit) -> Result<Commit> {
        self.commit_of_work(&self.working_tree(&self.status()?)?, head)
    }

    /// The commit that `tree` would be on top of `head`. It is on no ref.
    pub fn commit_of_work(&self, tree: &Tree, head: &Commit) -> Result<Commit> {
        // A merge that is resolved but not yet committed already holds its other side.
        let merging = self.git_dir.join("MERGE_HEAD").exists();
        let other = if merging { self.commit("MERGE_HEAD")? } else { None };
        let parents: Vec<&Commit> = [head].into_iter().chain(&other).collect();
        self.commit_tree(tree.as_str(), &parents, "Working tree", Credit::Nobody)
    }
}
