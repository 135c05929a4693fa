//! The working tree as a commit, made without touching the user's files, index or refs.

use std::fs;

use anyhow::{Context, Result};

use super::{Commit, Git, fields, text};
use crate::error::hinted;
use crate::process;

impl Git {
    /// The paths that differ from `HEAD`, untracked ones included.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ];
        let mut paths = Vec::new();
        for line in fields(&self.bytes(&args, b"")?) {
            let (state, path) =
                line.split_at_checked(3).context("cannot read the output of git status")?;
            if state.contains('U') || state == "AA " || state == "DD " {
                return Err(hinted(
                    format!("{path} has an unresolved conflict"),
                    "Resolve it and `git add` the file, or abort the merge or rebase.",
                ));
            }
            paths.push(path.to_owned());
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Those of `paths` that git ignores.
    pub fn ignored(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = self.command(&["check-ignore", "-z", "--stdin"]);
        Ok(fields(&process::capture(&mut command, paths.join("\0").as_bytes())?.stdout).collect())
    }

    /// A commit on no ref that holds the working tree, with `head` as its parent.
    pub fn snapshot(&self, head: &Commit) -> Result<Commit> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let index = folder.path().join("index");
        let real = self.git_dir.join("index");
        if let Ok(written) = fs::metadata(&real).and_then(|metadata| metadata.modified()) {
            // The copy's stat cache spares git from reading unchanged files. It keeps its time,
            // by which git spots a file edited in the same instant that it was indexed.
            fs::copy(&real, &index).context("cannot copy the git index")?;
            fs::File::options().write(true).open(&index)?.set_modified(written)?;
        }
        let run = |args: &[&str]| {
            let mut command =
                self.command(&["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]);
            command.args(args).env("GIT_INDEX_FILE", &index);
            for role in ["AUTHOR", "COMMITTER"] {
                command
                    .env(format!("GIT_{role}_NAME"), "landgate")
                    .env(format!("GIT_{role}_EMAIL"), "landgate@invalid");
            }
            process::stdout(&mut command, b"").map(|output| text(&output))
        };
        run(&["add", "--all"])?;
        let tree = run(&["write-tree"])?;
        let mut args =
            vec!["commit-tree", "--no-gpg-sign", "-m", "Working tree", "-p", head.as_str(), &tree];
        // A merge that is resolved but not yet committed already holds its other side.
        let merging = self
            .git_dir
            .join("MERGE_HEAD")
            .exists()
            .then(|| self.commit("MERGE_HEAD"))
            .transpose()?
            .flatten();
        args.extend(merging.iter().flat_map(|other| ["-p", other.as_str()]));
        run(&args).map(Commit)
    }
}
