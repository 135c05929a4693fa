//! The repositories as they would be part of the way through a line: the real ones, with the
//! effects of the earlier commands laid over them. No ref, index or file is ever changed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use crate::git::refs::Credit;
use crate::git::{Commit, Git, Merge};
use crate::hook::landing::Gate;

/// More commits to come than this are unknown.
const MAX_PLANS: usize = 64;

#[derive(Clone, Default, PartialEq)]
pub struct World {
    /// By the repository's shared git directory.
    pub overlays: BTreeMap<PathBuf, Rc<Overlay>>,
    /// Working trees that the line makes.
    pub made: Vec<(PathBuf, Made)>,
}

#[derive(Clone, PartialEq)]
pub enum Made {
    /// A repository that has nothing to do with a gated one.
    Fresh,
    /// A linked worktree of the repository at this path.
    Worktree(PathBuf),
    /// Another clone of it.
    Clone(PathBuf),
}

#[derive(Clone, Default, PartialEq)]
pub struct Overlay {
    /// By full name. `None` is a deleted ref.
    pub refs: BTreeMap<String, Option<Tip>>,
    pub annotated: BTreeSet<String>,
    pub settings: Vec<(String, String)>,
    /// Remotes and their branches that the line fetches, and that may therefore be other than they seem.
    pub fetched: BTreeSet<(String, String)>,
    pub checkouts: BTreeMap<PathBuf, Checkout>,
}

/// One working tree.
#[derive(Clone, PartialEq)]
pub struct Checkout {
    pub head: Head,
    pub previous: Option<Head>,
    /// Whether the index on disk no longer stands for this one.
    pub has_moved: bool,
    /// Whether the index or the files were changed in a way that is not modelled.
    pub is_muddled: bool,
    /// Each `git add` so far, as its folder and arguments.
    pub adds: Vec<(PathBuf, Vec<String>)>,
    /// Another commit's work that waits in the index: where it is from, and what committing gives.
    pub staged: Option<(Tip, Tip)>,
}

#[derive(Clone, PartialEq)]
pub enum Head {
    /// A full ref name.
    On(String),
    Detached(Tip),
}

/// What a ref would hold.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Tip {
    Known(Commit),
    /// A commit that the line would make, by its place in [`Repo::plans`].
    Planned(usize),
    /// Whatever a protected branch holds on the remote.
    Landed,
    Unknown,
}

#[derive(Clone, PartialEq)]
pub enum Plan {
    /// With no message, a fast-forward where that is possible. A rebase gives the same tree.
    Merge {
        ours: Tip,
        theirs: Tip,
        message: Option<String>,
    },
    Picks {
        onto: Tip,
        commits: Vec<Commit>,
    },
    /// The index on disk of the working tree at `root`, after `adds`.
    Commit {
        root: PathBuf,
        parents: Vec<Tip>,
        adds: Vec<(PathBuf, Vec<String>)>,
        message: String,
    },
}

/// A real repository, with what has been read from it.
pub struct Repo {
    pub gate: Gate,
    settings: OnceCell<Vec<(String, String)>>,
    tags: OnceCell<Vec<(String, Commit, bool)>>,
    /// Shared by the worktrees of one repository, as its refs are.
    plans: Rc<RefCell<Vec<Plan>>>,
    made: RefCell<HashMap<usize, Option<Commit>>>,
}

impl Checkout {
    pub fn at(head: Head) -> Self {
        Self {
            head,
            previous: None,
            has_moved: false,
            is_muddled: false,
            adds: Vec::new(),
            staged: None,
        }
    }
}

impl Repo {
    pub fn new(gate: Gate, sibling: Option<&Self>) -> Self {
        let plans = sibling.map(|it| Rc::clone(&it.plans)).unwrap_or_default();
        Self {
            gate,
            settings: OnceCell::new(),
            tags: OnceCell::new(),
            plans,
            made: RefCell::default(),
        }
    }

    pub fn settings(&self) -> Result<&[(String, String)]> {
        cached(&self.settings, || self.gate.git.settings())
    }

    pub fn tags(&self) -> Result<&[(String, Commit, bool)]> {
        cached(&self.tags, || self.gate.git.tags())
    }

    pub fn plan(&self, plan: Plan) -> Tip {
        let mut plans = self.plans.borrow_mut();
        let at = plans.iter().position(|other| *other == plan).unwrap_or(plans.len());
        if at >= MAX_PLANS {
            return Tip::Unknown;
        } else if at == plans.len() {
            plans.push(plan);
        }
        Tip::Planned(at)
    }

    /// A tip that holds the work of all of `tips`.
    pub fn union(&self, tips: impl IntoIterator<Item = Tip>) -> Option<Tip> {
        tips.into_iter()
            .reduce(|ours, theirs| self.plan(Plan::Merge { ours, theirs, message: None }))
    }

    pub fn plan_of(&self, tip: &Tip) -> Option<Plan> {
        let Tip::Planned(at) = tip else { return None };
        self.plans.borrow().get(*at).cloned()
    }

    /// Whether all the work in `tip` is already in `old` or in the history of `accepted`.
    pub fn brings_nothing(
        &self,
        tip: &Tip,
        old: Option<&Tip>,
        accepted: &[Commit],
    ) -> Result<bool> {
        let (mut open, mut seen) = (vec![tip.clone()], HashSet::new());
        while let Some(tip) = open.pop() {
            if tip == Tip::Unknown {
                return Ok(false);
            } else if Some(&tip) == old || !seen.insert(tip.clone()) {
                continue;
            }
            match (self.plan_of(&tip), tip) {
                (Some(Plan::Merge { ours, theirs, .. }), _) => open.extend([ours, theirs]),
                (Some(Plan::Picks { onto, commits }), _) => {
                    open.extend(commits.into_iter().map(Tip::Known).chain([onto]));
                }
                (None, Tip::Known(commit)) if self.gate.git.reaches(accepted, &commit)? => {}
                (None, Tip::Landed) => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// A commit with the tree and the claims that `tip` would have, if that can be worked out. It
    /// is made only now, because most planned commits never come near a protected ref.
    pub fn commit(&self, tip: &Tip) -> Result<Option<Commit>> {
        let (at, plan) = match (tip, self.plan_of(tip)) {
            (Tip::Known(commit), _) => return Ok(Some(commit.clone())),
            (Tip::Planned(at), Some(plan)) => (*at, plan),
            _ => return Ok(None),
        };
        if let Some(made) = self.made.borrow().get(&at) {
            return Ok(made.clone());
        }
        let made = self.make(&plan)?;
        self.made.borrow_mut().insert(at, made.clone());
        Ok(made)
    }

    fn make(&self, plan: &Plan) -> Result<Option<Commit>> {
        let git = &self.gate.git;
        match plan {
            Plan::Merge { ours, theirs, message } => {
                let (Some(ours), Some(theirs)) = (self.commit(ours)?, self.commit(theirs)?) else {
                    return Ok(None);
                };
                let tree = match git.merge_base(&ours, &theirs)? {
                    None => return Ok(None),
                    Some(base) if base == theirs => return Ok(Some(ours)),
                    Some(base) if base == ours && message.is_none() => return Ok(Some(theirs)),
                    Some(base) if base == ours => format!("{theirs}^{{tree}}"),
                    Some(_) => match git.merge(&ours, &theirs)? {
                        Merge::Clean(tree) => tree.0,
                        Merge::Conflict(_) => return Ok(None),
                    },
                };
                let message = message.as_deref().unwrap_or("Merge");
                git.commit_tree(&tree, &[&ours, &theirs], message, Credit::Nobody).map(Some)
            }
            Plan::Picks { onto, commits } => {
                let Some(mut tip) = self.commit(onto)? else { return Ok(None) };
                for commit in commits {
                    let Some(tree) = git.pick(commit, &tip)? else { return Ok(None) };
                    let Some(original) =
                        git.messages(&Commit(format!("{commit}^")), commit)?.into_iter().next()
                    else {
                        return Ok(None);
                    };
                    tip = git.commit_tree(
                        tree.as_str(),
                        &[&tip],
                        &original.text,
                        Credit::AuthorOf(&original),
                    )?;
                }
                Ok(Some(tip))
            }
            Plan::Commit { root, parents, adds, message } => {
                let Some(git) = Git::discover(root)? else { return Ok(None) };
                let parents = parents
                    .iter()
                    .map(|tip| self.commit(tip))
                    .collect::<Result<Option<Vec<_>>>>()?;
                let (Some(parents), Some(tree)) = (parents, git.staged_tree(adds)?) else {
                    return Ok(None);
                };
                git.commit_tree(
                    tree.as_str(),
                    &parents.iter().collect::<Vec<_>>(),
                    message,
                    Credit::UserUnsigned,
                )
                .map(Some)
            }
        }
    }
}

fn cached<T>(cell: &OnceCell<Vec<T>>, read: impl FnOnce() -> Result<Vec<T>>) -> Result<&[T]> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let read = read()?;
    Ok(cell.get_or_init(|| read))
}
