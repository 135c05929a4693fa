//! What is judged: the base, the candidate, and the files that differ between them.

mod claim;
mod imported;
mod role;
pub mod target;

use anyhow::Result;

use crate::error::hinted;
use crate::git::{Commit, Entry, Git, Merge, Message, Status, Tree};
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
        let revision = request.head.as_deref().unwrap_or("HEAD");
        if git.shallow {
            return Err(hinted(
                "this clone is shallow, so the history that the checks read is missing",
                "Run `git fetch --unshallow`. In GitHub Actions set `fetch-depth: 0`; in GitLab, `GIT_DEPTH: 0`.",
            ));
        }
        // In a large repository the status takes longer than all the rest.
        let (landed, work) = std::thread::scope(|scope| {
            let work = scope.spawn(|| uncommitted_work(git, request));
            (History::read(git, request, revision), work.join())
        });
        let History { target, base_tree, head, branch, merge_base, commits } = landed?;
        let (uncommitted, work) = work.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let base = target.tip.clone();
        let candidate = match (work, merge_base == base) {
            (Some(tree), true) => tree,
            (Some(tree), false) => candidate(git, &target, &git.commit_of_work(&tree, &head)?)?,
            (None, true) => git.tree_of(&head)?,
            (None, false) => candidate(git, &target, &head)?,
        };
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
        Ok(Self {
            branch,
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

/// What the commits alone tell of a change.
struct History {
    target: Target,
    base_tree: Tree,
    head: Commit,
    branch: Option<String>,
    merge_base: Commit,
    commits: Vec<Message>,
}

impl History {
    fn read(git: &Git, request: &Request, revision: &str) -> Result<Self> {
        let target = Target::find(git, request.base.as_deref())?;
        let head = git.commit(revision)?.ok_or_else(|| {
            hinted(
                format!("`{revision}` names no commit"),
                "Commit or fetch the change, or correct --head.",
            )
        })?;
        let merge_base = git.merge_base(&target.tip, &head)?.ok_or_else(|| {
            hinted(
                format!("the change shares no history with {}", target.name),
                "Name the right target with --base.",
            )
        })?;
        Ok(Self {
            base_tree: git.tree_of(&target.tip)?,
            branch: branch_named(git, revision)?,
            commits: git.messages(&target.tip, &head)?,
            target,
            head,
            merge_base,
        })
    }
}

/// The paths that are not committed and, if there are any, the working tree.
fn uncommitted_work(git: &Git, request: &Request) -> Result<(Vec<String>, Option<Tree>)> {
    let status =
        if request.head.is_none() && !git.bare { git.status()? } else { Status::default() };
    let tree = (!status.paths.is_empty()).then(|| git.working_tree(&status)).transpose()?;
    Ok((status.paths, tree))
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
