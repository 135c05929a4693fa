//! The clone in which violations are committed and judged.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::Plant;
use crate::git::{Commit, FileKind, Git, Tree};
use crate::policy::{self, Policy};
use crate::process;
use crate::terminal::Progress;
use crate::verdict::{CheckName, Verdict};

const BRANCH: &str = "refs/landgate-drill/plant";

pub struct Scratch {
    pub git: Git,
    /// The target's tip, with a policy file if it had none.
    base: Commit,
    pub tree: Tree,
    pub policy: Policy,
    /// The user's checkout, where the gate finds `.venv` and `node_modules`. It is only read.
    checkout: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub fn of(user: &Git, tip: &Commit) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut clone =
            user.command(&["clone", "--quiet", "--bare", "--shared", "--template=", "--"]);
        process::stdout(clone.arg(&user.common_dir).arg(folder.path()), b"")?;
        let git = Git::discover(folder.path())?.filter(|git| git.common_dir != user.common_dir);
        let git = git.context("cannot open the scratch clone; unset GIT_DIR and try again")?;
        if user.root.join(".gitmodules").exists() {
            let objects = "git rev-parse --path-format=absolute --git-path objects";
            let folders =
                user.bytes(&["submodule", "foreach", "--quiet", "--recursive", objects], b"")?;
            let alternates = git.common_dir.join("objects/info/alternates");
            fs::File::options().append(true).open(alternates)?.write_all(&folders)?;
        }
        let mut base = tip.clone();
        if git.read(&git.tree_of(tip)?, policy::FILE)?.is_none() {
            base = commit(
                &git,
                tip,
                "Adopt landgate",
                &[(policy::FILE.to_owned(), Some(String::new()))],
            )?;
        }
        let tree = git.tree_of(&base)?;
        let policy = Policy::load(&git, &tree)?;
        Ok(Self { git, base, tree, policy, checkout: user.root.clone(), _folder: folder })
    }

    /// A file of the base; empty if there is none.
    pub fn read(&self, path: &str) -> Result<String> {
        Ok(self.git.read(&self.tree, path)?.unwrap_or_default().to_str_lossy().into_owned())
    }

    /// Commit a plant and judge it with the real command, as a hook or CI would.
    pub fn judge(&self, plant: &Plant, only: &[CheckName]) -> Result<Verdict> {
        let progress = Progress::start();
        progress.step(&format!("{}: {}", plant.check, plant.what));
        let head = commit(&self.git, &self.base, &plant.message, &plant.files)?;
        let only: Vec<String> = only.iter().map(ToString::to_string).collect();
        let mut command = Command::new(env::current_exe()?);
        command.args(["check", "--format", "json", "--only", &only.join(",")]);
        command.args(["--base", self.base.as_str(), "--head", head.as_str()]);
        command.current_dir(&self.checkout);
        command.env("GIT_DIR", &self.git.git_dir).env("GIT_WORK_TREE", &self.checkout);
        // A plant is no part of any pull request, so the forge is not asked for approvals.
        command.env_remove("GITHUB_REF").env_remove("CI_MERGE_REQUEST_IID");
        let output = process::capture(&mut command, b"")?;
        serde_json::from_slice(&output.stdout).with_context(|| {
            format!("`landgate check` gave no verdict: {}", output.stderr.trim().as_bstr())
        })
    }
}

fn commit(
    git: &Git,
    parent: &Commit,
    message: &str,
    files: &[(String, Option<String>)],
) -> Result<Commit> {
    let mut stream = Vec::new();
    writeln!(stream, "commit {BRANCH}\ncommitter landgate <landgate@invalid> now")?;
    writeln!(stream, "data {}\n{message}\nfrom {parent}", message.len())?;
    let paths: Vec<&str> = files.iter().map(|(path, _)| path.as_str()).collect();
    let old = git.list(&git.tree_of(parent)?, &paths)?;
    for (path, content) in files {
        let runs = old.iter().any(|it| it.path == *path && it.kind == FileKind::Executable);
        let mode = if runs { "100755" } else { "100644" };
        let path = path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        match content {
            Some(text) => {
                writeln!(stream, "M {mode} inline \"{path}\"\ndata {}\n{text}", text.len())?;
            }
            None => writeln!(stream, "D \"{path}\"")?,
        }
    }
    git.bytes(&["fast-import", "--quiet", "--force", "--date-format=now"], &stream)?;
    git.commit(BRANCH)?.context("git made no commit in the scratch clone")
}
