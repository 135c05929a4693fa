//! The rule that all three hooks share: which refs are protected, and what moving one takes.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use crate::change::{Claim, Target};
use crate::error::hinted;
use crate::git::{Commit, Git, Tree};
use crate::policy::enforcement::Protect;
use crate::policy::{self, Policy, PolicyDigest};
use crate::store::Store;
use crate::verdict::{Decision, Verdict};

/// A repository as the hooks see it.
pub struct Gate {
    pub git: Git,
    /// Local and remote-tracking branches.
    pub refs: BTreeMap<String, Commit>,
    pub default: Option<DefaultBranch>,
    /// `None` when the default branch has no policy.
    pub protect: Option<Protect>,
    /// The remotes whose protected branches hold landed work. Anybody's fork has a `main`.
    pub remotes: Vec<String>,
    /// The policy file of the default branch.
    policy: Option<Vec<u8>>,
}

pub struct DefaultBranch {
    /// Such as `main`.
    pub name: String,
    /// The remote's tip, if it is known, since a local branch can hold work that has not landed.
    pub tip: Commit,
}

/// A ref that is about to move. A missing side is a creation or a deletion.
#[derive(Clone, Debug)]
pub struct Update {
    pub name: String,
    pub old: Option<Commit>,
    pub new: Option<Commit>,
}

/// A step that needs a verdict.
pub struct Proposal {
    pub base: Commit,
    pub base_tree: Tree,
    pub head: Commit,
    pub tree: Tree,
    pub policy: PolicyDigest,
    pub claim: Option<Claim>,
}

/// What the store holds for a proposal.
pub enum Standing {
    Open,
    Missing,
    Closed(Box<Verdict>),
}

impl Gate {
    /// A clone, where landed means pushed.
    pub fn client(git: Git) -> Result<Self> {
        let (target, refs) = std::thread::scope(|scope| {
            let target = scope.spawn(|| Target::default_branch(&git));
            let refs = git.refs(&["refs/heads", "refs/remotes"]);
            (target.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), refs)
        });
        let (target, refs) = (target?, refs?);
        let mut remotes = vec!["origin".to_owned(), "upstream".to_owned()];
        let default = target.map(|target| {
            let is_remote = refs.contains_key(&format!("refs/remotes/{}", target.name));
            if let Some((remote, name)) = target.name.split_once('/').filter(|_| is_remote) {
                remotes.retain(|other| other != remote);
                remotes.insert(0, remote.to_owned());
                return DefaultBranch { name: name.to_owned(), tip: target.tip };
            }
            let tracking = |remote| refs.get(&format!("refs/remotes/{remote}/{}", target.name));
            let tip = remotes.iter().find_map(tracking).unwrap_or(&target.tip).clone();
            DefaultBranch { name: target.name, tip }
        });
        Self::new(git, refs, default, remotes)
    }

    /// The repository that is pushed to. Anyone can push a `refs/remotes/`, so none is believed.
    pub fn server(git: Git) -> Result<Self> {
        let refs = git.refs(&["refs/heads"])?;
        let head = git.query(&["symbolic-ref", "--quiet", "HEAD"])?;
        let usual = ["refs/heads/main", "refs/heads/master", "refs/heads/trunk"];
        let default = head.as_deref().into_iter().chain(usual).find_map(|full| {
            Some(DefaultBranch { name: short(full).to_owned(), tip: refs.get(full)?.clone() })
        });
        Self::new(git, refs, default, Vec::new())
    }

    fn new(
        git: Git,
        refs: BTreeMap<String, Commit>,
        default: Option<DefaultBranch>,
        remotes: Vec<String>,
    ) -> Result<Self> {
        let policy = default.as_ref().map(|it| policy_file(&git, &it.tip)).transpose()?.flatten();
        Ok(Self { protect: policy.as_deref().map(protection), git, refs, default, remotes, policy })
    }

    pub fn is_gated(&self) -> bool {
        self.protect.is_some()
    }

    /// Whether the default branch's policy protects a full ref name.
    pub fn protects(&self, name: &str) -> bool {
        self.protect.as_ref().is_some_and(|protect| protect.covers(name) || self.is_default(name))
    }

    /// The same, but a branch that has adopted the gate ahead of the default one protects itself.
    pub fn protects_at(&self, name: &str, old: Option<&Commit>) -> Result<bool> {
        let (None, Some(old)) = (&self.protect, old) else { return Ok(self.protects(name)) };
        // Other names are not looked up, or a push of many branches would start git for each.
        if !Protect::default().covers(name) && !self.is_default(name) {
            return Ok(false);
        }
        let own = policy_file(&self.git, old)?;
        Ok(own.is_some_and(|bytes| protection(&bytes).covers(name) || self.is_default(name)))
    }

    /// The updates of a push that have to be judged, with tags peeled. New refs come last, since one
    /// may point at what the same push lands. Git is asked twice, however many tags there are.
    pub fn sift(&self, updates: Vec<Update>) -> Result<Vec<Update>> {
        let (mut moved, mut created) = (Vec::new(), Vec::new());
        for update in updates {
            if self.protects_at(&update.name, update.old.as_ref())? {
                match (&update.old, &update.new) {
                    (None, Some(id)) => created.push((update.name, id.clone())),
                    _ => moved.push(update),
                }
            }
        }
        if created.is_empty() {
            return Ok(moved);
        }
        let peeled = self.git.peel(created.iter().map(|(_, id)| id))?;
        let unlanded =
            self.git.beyond(&peeled.iter().flatten().collect::<Vec<_>>(), &self.landed(), None)?;
        for ((name, _), commit) in created.into_iter().zip(peeled) {
            let commit = commit.ok_or_else(|| {
                hinted(
                    format!("{} is protected, and points at no commit", short(&name)),
                    "Tag a commit that has landed.",
                )
            })?;
            moved.extend(unlanded.contains(&commit).then_some(Update {
                name,
                old: None,
                new: Some(commit),
            }));
        }
        Ok(moved)
    }

    /// The commit whose list of signers counts. A branch can be cut from before a key was revoked,
    /// so its own `base` is believed only while the default branch has no policy.
    pub fn trusted_at<'a>(&'a self, base: &'a Commit) -> &'a Commit {
        self.default.as_ref().filter(|_| self.is_gated()).map_or(base, |default| &default.tip)
    }

    fn is_default(&self, name: &str) -> bool {
        self.default.as_ref().is_some_and(|it| name.strip_prefix("refs/heads/") == Some(&it.name))
    }

    /// The branch that a ref of a believed remote mirrors, as a full name.
    pub fn mirrored(&self, name: &str) -> Option<String> {
        let (remote, branch) = name.strip_prefix("refs/remotes/")?.split_once('/')?;
        self.remotes.iter().any(|it| it == remote).then(|| format!("refs/heads/{branch}"))
    }

    /// The tips whose history has landed: of the remote's protected branches or, without a remote,
    /// of the local ones.
    pub fn landed(&self) -> Vec<Commit> {
        let tips = |counts: &dyn Fn(&str) -> bool| -> Vec<Commit> {
            self.refs.iter().filter(|(name, _)| counts(name)).map(|(_, tip)| tip.clone()).collect()
        };
        let remote = tips(&|name| self.mirrored(name).is_some_and(|it| self.protects(&it)));
        if remote.is_empty() { tips(&|name| self.protects(name)) } else { remote }
    }

    /// The tips that a clone may bring an existing protected branch up to without a verdict: its
    /// own on a believed remote, and the default branch's.
    pub fn settled(&self, name: &str) -> Vec<Commit> {
        let own = |remote| self.refs.get(&format!("refs/remotes/{remote}/{}", short(name)));
        let default = self.default.iter().map(|it| &it.tip);
        self.remotes.iter().filter_map(own).chain(default).cloned().collect()
    }

    /// The step that an update of a protected ref must have a verdict for, if any. History that
    /// `accepted` holds needs none. An update that no verdict can open is an error.
    pub fn demand(&self, update: &Update, accepted: &[Commit]) -> Result<Option<Proposal>> {
        let name = short(&update.name);
        let never = |what: &str| {
            hinted(
                format!("{name} is protected, so it cannot be {what}"),
                "Land a new commit on top of it instead. If this is intended, stop and ask a person.",
            )
        };
        let Some(new) = &update.new else { return Err(never("deleted")) };
        if let Some(old) = &update.old {
            if old == new {
                return Ok(None);
            } else if update.name.starts_with("refs/tags/") {
                return Err(never("moved"));
            } else if !self.git.is_ancestor(old, new)? {
                return Err(hinted(
                    format!("{name} is protected, and this would drop commits that it holds"),
                    format!("Fetch {name}, merge it or rebase onto it, and run `landgate check`."),
                ));
            }
        }
        if !accepted.is_empty() && self.git.reaches(accepted, new)? {
            return Ok(None);
        }
        let base = match (&update.old, &self.default) {
            (Some(old), _) => Some(old.clone()),
            (None, Some(default)) => self.git.merge_base(&default.tip, new)?,
            (None, None) => None,
        };
        self.propose(&base.ok_or_else(|| never("started from unrelated history"))?, new)
    }

    /// The step from `base` to `head`, or `None` if it alters no file.
    pub fn propose(&self, base: &Commit, head: &Commit) -> Result<Option<Proposal>> {
        let (base_tree, tree) = self.git.trees_of(base, head)?;
        if base_tree == tree {
            return Ok(None);
        }
        let policy = match (&self.policy, &self.default) {
            (Some(bytes), Some(default)) if default.tip == *base => Policy::parse(bytes)?,
            _ => Policy::load(&self.git, &base_tree)?,
        };
        let claim = Claim::of(&self.git.messages(base, head)?);
        Ok(Some(Proposal {
            base: base.clone(),
            base_tree,
            head: head.clone(),
            tree,
            policy: policy.digest,
            claim,
        }))
    }

    /// A name for `commit` that `check` accepts: `liked` if that branch holds it, else any branch's.
    pub fn name_of(&self, commit: &Commit, liked: &str) -> String {
        let holders =
            || self.refs.iter().filter(|(name, tip)| *tip == commit && !name.ends_with("/HEAD"));
        let found = holders().find(|(name, _)| *name == liked).or_else(|| holders().next());
        found.map_or(commit.short(), |(name, _)| short(name)).to_owned()
    }
}

impl Proposal {
    pub fn standing(&self, git: &Git) -> Result<Standing> {
        let covers =
            |verdict: &Verdict| verdict.change.as_ref().is_some_and(|it| it.claim >= self.claim);
        Ok(match Store::of(git).find(&self.base_tree, &self.tree, &self.policy)? {
            Some(verdict) if !verdict.opens_merge() => Standing::Closed(Box::new(verdict)),
            Some(verdict) if covers(&verdict) => Standing::Open,
            _ => Standing::Missing,
        })
    }

    /// The arguments of the check that would open it. Without `head`, the working tree is checked.
    pub fn check_args(&self, base: &str, head: Option<&str>) -> Vec<String> {
        let mut args = vec!["check", "--base", base];
        args.extend(head.into_iter().flat_map(|head| ["--head", head]));
        let claim = self.claim.map(|claim| claim.to_string());
        args.extend(claim.iter().flat_map(|claim| ["--claim", claim]));
        args.into_iter().map(str::to_owned).collect()
    }
}

impl Standing {
    /// Why `action`, such as "moving main", is refused, with `command` as the way through.
    pub fn require(&self, action: &str, command: &str) -> Result<()> {
        let verdict = match self {
            Self::Open => return Ok(()),
            Self::Closed(verdict) => verdict,
            Self::Missing => {
                return Err(hinted(
                    format!(
                        "{action} needs a passing verdict, and none is stored for this base, tree and claim"
                    ),
                    format!("Run `{command}`, and try again once it passes."),
                ));
            }
        };
        let reasons: Vec<String> = verdict.reasons.iter().map(ToString::to_string).collect();
        let state = if verdict.decision == Decision::Block { "blocks" } else { "is undecided" };
        Err(hinted(
            format!(
                "{action} needs a passing verdict, and the stored one {state} ({})",
                reasons.join(", ")
            ),
            format!("Mend what `{command}` reports, and run it again."),
        ))
    }
}

/// A landgate command as a person would type it.
pub fn command_line(args: &[String]) -> String {
    let words = args.iter().map(|word| quoted(word));
    std::iter::once("landgate".to_owned()).chain(words).collect::<Vec<_>>().join(" ")
}

/// One word for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// A ref's name without its kind.
pub fn short(full: &str) -> &str {
    let kinds = ["refs/heads/", "refs/tags/", "refs/remotes/"];
    kinds.iter().find_map(|kind| full.strip_prefix(kind)).unwrap_or(full)
}

/// An object id from a git hook's input, where zeros stand for none.
pub fn present(id: &str) -> Option<Commit> {
    id.contains(|digit| digit != '0').then(|| Commit(id.to_owned()))
}

fn policy_file(git: &Git, commit: &Commit) -> Result<Option<Vec<u8>>> {
    Ok(git.read_all([format!("{commit}:{}", policy::FILE)])?.pop().flatten())
}

/// Only `[protect]` is read, so that a slip elsewhere in the policy does not stop work on other
/// branches, its own repair included. It still stops every protected update.
fn protection(policy: &[u8]) -> Protect {
    #[derive(Deserialize)]
    struct Part {
        protect: Protect,
    }
    toml::from_slice(policy).map(|part: Part| part.protect).unwrap_or_default()
}
