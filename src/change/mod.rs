//! What is judged: the base, the candidate, and the files that differ between them.

mod claim;
mod role;
pub mod target;

use anyhow::Result;

use crate::error::hinted;
use crate::git::{Commit, Entry, Git, Merge, Message, Tree};
use crate::policy::Policy;
pub use claim::Claim;
pub use role::Role;
pub use target::Target;

/// What the user asked to have judged.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub base: Option<String>,
    /// Without one, the working tree.
    pub head: Option<String>,
    pub claim: Option<Claim>,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub target: Target,
    /// The target's tip.
    pub base: Commit,
    pub base_tree: Tree,
    /// The newest commit of the change. Uncommitted work lies on top of it.
    pub head: Commit,
    /// The branch that `head` was named by, if any.
    pub branch: Option<String>,
    /// Where `head` left the target.
    pub merge_base: Commit,
    /// The tree that merging gives.
    pub candidate: Tree,
    pub claim: Option<Claim>,
    /// The unlanded commits, newest first.
    pub commits: Vec<Message>,
    pub uncommitted: Vec<String>,
    pub files: Vec<ChangedFile>,
    /// The base's policy.
    pub policy: Policy,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// The path in the candidate or, for a deleted file, in the base.
    pub path: String,
    pub role: Role,
    /// Whether the base's version already held rules or started the gate.
    pub was_policy: bool,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    pub fn resolve(git: &Git, request: &Request) -> Result<Self> {
        if git.shallow {
            return Err(hinted(
                "this clone is shallow, so the history that the checks read is missing",
                "Run `git fetch --unshallow`. In GitHub Actions set `fetch-depth: 0`; in GitLab, `GIT_DEPTH: 0`.",
            ));
        }
        let target = Target::find(git, request.base.as_deref())?;
        let base = target.tip.clone();
        let revision = request.head.as_deref().unwrap_or("HEAD");
        let head = git.commit(revision)?.ok_or_else(|| {
            hinted(
                format!("`{revision}` names no commit"),
                "Commit or fetch the change, or correct --head.",
            )
        })?;
        let merge_base = git.merge_base(&base, &head)?.ok_or_else(|| {
            hinted(
                format!("the change shares no history with {}", target.name),
                "Name the right target with --base.",
            )
        })?;
        let uncommitted =
            if request.head.is_none() && !git.bare { git.uncommitted()? } else { Vec::new() };
        let tip = if uncommitted.is_empty() { head.clone() } else { git.snapshot(&head)? };
        let candidate =
            if merge_base == base { git.tree_of(&tip)? } else { candidate(git, &target, &tip)? };
        let base_tree = git.tree_of(&base)?;
        if candidate == base_tree {
            return Err(hinted(
                format!(
                    "there is no change to judge: merging into {} would alter nothing",
                    target.name
                ),
                "Make the change on a branch, or name what it should land on with --base.",
            ));
        }
        let policy = Policy::load(git, &base_tree)?;
        let commits = git.messages(&base, &head)?;
        Ok(Self {
            branch: branch_named(git, revision)?,
            // A flag can add a claim but never take away what the commits say.
            claim: Claim::of(&commits).max(request.claim),
            files: role::assign(git, &policy, &candidate, git.diff(&base_tree, &candidate)?)?,
            target,
            base,
            base_tree,
            head,
            merge_base,
            candidate,
            commits,
            uncommitted,
            policy,
        })
    }

    /// Every path that the change touches, both ends of a rename included.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| {
            let old =
                file.old.as_ref().map(|old| old.path.as_str()).filter(|&old| old != file.path);
            old.into_iter().chain([file.path.as_str()])
        })
    }
}

fn candidate(git: &Git, target: &Target, tip: &Commit) -> Result<Tree> {
    match git.merge(&target.tip, tip)? {
        Merge::Clean(tree) => Ok(tree),
        Merge::Conflict(paths) => Err(hinted(
            format!("the change conflicts with {} in {}", target.name, paths.join(", ")),
            format!("Merge or rebase onto {}, resolve the conflict, and check again.", target.name),
        )),
    }
}

fn branch_named(git: &Git, revision: &str) -> Result<Option<String>> {
    let named = git.full_name(revision)?.as_deref().and_then(target::branch_of).map(str::to_owned);
    Ok(named.or_else(|| target::ci_source_branch().filter(|_| revision == "HEAD")))
}
