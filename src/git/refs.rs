//! Refs, settings, and commits that lie on no ref.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Commit, Git, Message, Tree, fields, text};
use crate::process;
use crate::process::ask_briefly;

/// Whom a new commit is credited to.
#[derive(Clone, Copy)]
pub enum Credit<'a> {
    /// Git's user, signed if that is how they commit.
    User,
    /// Git's user, for a commit that only stands in for one to come.
    UserUnsigned,
    AuthorOf(&'a Message),
    Nobody,
}

impl Git {
    /// The refs below `prefixes`, by full name. Tags are not peeled.
    pub fn refs(&self, prefixes: &[&str]) -> Result<BTreeMap<String, Commit>> {
        let args = [&["for-each-ref", "--format=%(objectname) %(refname)"], prefixes].concat();
        Ok(by_name(&self.text(&args)?))
    }

    /// Each tag's full name, what it points at, and whether it is annotated, in order of name.
    pub fn tags(&self) -> Result<Vec<(String, Commit, bool)>> {
        let format = "--format=%(refname) %(objectname) %(*objectname)";
        let listing = self.text(&["for-each-ref", format, "refs/tags"])?;
        let parse = |line: &str| {
            let words: Vec<&str> = line.split_whitespace().collect();
            Some((
                (*words.first()?).to_owned(),
                Commit((*words.last()?).to_owned()),
                words.len() > 2,
            ))
        };
        Ok(listing.lines().filter_map(parse).collect())
    }

    /// The full name of the ref that `revision` names, if it names one.
    pub fn full_name(&self, revision: &str) -> Result<Option<String>> {
        let args =
            ["rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", revision];
        Ok(self.query(&args)?.filter(|name| name.starts_with("refs/")))
    }

    /// Every setting, the one that wins last. Sections and names are in lower case.
    pub fn settings(&self) -> Result<Vec<(String, String)>> {
        let pair = |entry: String| match entry.split_once('\n') {
            Some((key, value)) => (key.to_owned(), value.to_owned()),
            None => (entry, "true".to_owned()),
        };
        Ok(fields(&self.bytes(&["config", "--list", "-z"], b"")?).map(pair).collect())
    }

    /// The folder in which git looks for hooks.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        // Not made absolute by git, which would also resolve links and fail on a missing folder.
        Ok(self.root.join(self.text(&["rev-parse", "--git-path", "hooks"])?))
    }

    /// The top folders of all working trees that exist.
    pub fn worktrees(&self) -> Result<Vec<PathBuf>> {
        let listing = self.bytes(&["worktree", "list", "--porcelain", "-z"], b"")?;
        let paths =
            fields(&listing).filter_map(|it| it.strip_prefix("worktree ").map(PathBuf::from));
        Ok(paths.filter(|path| path.join(".git").exists()).collect())
    }

    /// The commits in the history of `commits` that no tip in `tips` has, up to `limit`.
    pub fn beyond(
        &self,
        commits: &[&Commit],
        tips: &[Commit],
        limit: Option<usize>,
    ) -> Result<Vec<Commit>> {
        let mut lines: Vec<String> = commits.iter().map(ToString::to_string).collect();
        lines.extend(tips.iter().map(|tip| format!("^{tip}")));
        let mut command = self.command(&["rev-list", "--stdin"]);
        command.args(limit.map(|limit| format!("--max-count={limit}")));
        let listing = process::stdout(&mut command, (lines.join("\n") + "\n").as_bytes())?;
        Ok(text(&listing).lines().map(|id| Commit(id.to_owned())).collect())
    }

    /// Whether the history of any of `tips` holds `commit`.
    pub fn reaches(&self, tips: &[Commit], commit: &Commit) -> Result<bool> {
        Ok(tips.contains(commit) || self.beyond(&[commit], tips, Some(1))?.is_empty())
    }

    /// The trees of two commits, from one git process.
    pub fn trees_of(&self, a: &Commit, b: &Commit) -> Result<(Tree, Tree)> {
        let ids = self.text(&["rev-parse", &format!("{a}^{{tree}}"), &format!("{b}^{{tree}}")])?;
        let (a, b) = ids.split_once('\n').context("cannot read the output of git rev-parse")?;
        Ok((Tree(a.to_owned()), Tree(b.to_owned())))
    }

    /// The commit that each object is or tags, if any.
    pub fn peel<'a>(&self, ids: impl Iterator<Item = &'a Commit>) -> Result<Vec<Option<Commit>>> {
        let names: Vec<String> = ids.map(|id| format!("{id}^{{commit}}")).collect();
        let listing = self.bytes(
            &["cat-file", "--batch-check=%(objectname)"],
            (names.join("\n") + "\n").as_bytes(),
        )?;
        Ok(text(&listing)
            .lines()
            .map(|line| (!line.contains(' ')).then(|| Commit(line.to_owned())))
            .collect())
    }

    /// The size of each named object, or `None` for a missing one.
    pub fn sizes(&self, names: &[String]) -> Result<Vec<Option<usize>>> {
        let args = ["cat-file", "--batch-check=%(objectsize)", "-z"];
        let listing = self.bytes(&args, names.join("\0").as_bytes())?;
        Ok(text(&listing).lines().map(|line| line.parse().ok()).collect())
    }

    /// A commit on no ref. `tree` is any name of a tree.
    pub fn commit_tree(
        &self,
        tree: &str,
        parents: &[&Commit],
        message: &str,
        credit: Credit,
    ) -> Result<Commit> {
        let mut command = self.command(&["commit-tree", tree]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let mut name = |role: &str, name: &str, email: &str| {
            command.env(format!("GIT_{role}_NAME"), name).env(format!("GIT_{role}_EMAIL"), email);
        };
        match credit {
            Credit::AuthorOf(original) => {
                name("AUTHOR", &original.author_name, &original.author_email);
                name("COMMITTER", "landgate", "landgate@invalid");
            }
            Credit::Nobody => {
                name("AUTHOR", "landgate", "landgate@invalid");
                name("COMMITTER", "landgate", "landgate@invalid");
            }
            Credit::User => {
                let signs = self.query(&["config", "--type=bool", "commit.gpgsign"])?;
                command.args((signs.as_deref() == Some("true")).then_some("-S"));
            }
            Credit::UserUnsigned => {}
        }
        let message = format!("{}\n", message.trim_end());
        process::stdout(&mut command, message.as_bytes()).map(|id| Commit(text(&id)))
    }

    /// The tree that applying one commit to `onto` gives, or `None` for a conflict, a merge commit,
    /// or a git older than 2.40.
    pub fn pick(&self, commit: &Commit, onto: &Commit) -> Result<Option<Tree>> {
        let base = format!("--merge-base={commit}^");
        let args =
            ["merge-tree", "--write-tree", "--no-messages", &base, onto.as_str(), commit.as_str()];
        Ok(self.query(&args)?.map(Tree))
    }

    /// What a remote says that some refs hold now, or `None` if it does not answer promptly.
    pub fn remote_refs(&self, remote: &str, names: &[&str]) -> Option<BTreeMap<String, Commit>> {
        let mut command = self.command(&["ls-remote", "--", remote]);
        ask_briefly(command.args(names)).map(|listing| by_name(&listing))
    }
}

fn by_name(listing: &str) -> BTreeMap<String, Commit> {
    let pairs = listing.lines().filter_map(|line| line.split_once([' ', '\t']));
    pairs.map(|(id, name)| (name.to_owned(), Commit(id.to_owned()))).collect()
}
