//! The ledger: a git ref whose commits each hold one batch, or join two histories.
//!
//! No commit can take anything away, so a history is whole exactly when it contains the tip that
//! was seen last. Each clone keeps that tip outside `refs/landgate/`, where no fetch overwrites it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, Result};

use super::record::Batch;
use crate::digest::short_id;
use crate::error::hinted;
use crate::git::ledger::Link;
use crate::git::{Commit, Git};
use crate::store::Store;

pub const REF: &str = "refs/landgate/trust";
const SEEN: &str = "refs/landgate-seen/trust";
const FILE: &str = "batch.json";
/// A push that fails while the remote stands still is retried only in case its ref was locked.
const IDLE_RETRIES: u32 = 4;
const MAX_PUSHES: u32 = 500;

type Entries = Vec<(Commit, Batch)>;

/// Why a ledger does not verify.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: String,
    pub hint: String,
}

impl From<Fault> for anyhow::Error {
    fn from(fault: Fault) -> Self {
        hinted(format!("the ledger does not verify: {}", fault.cause), fault.hint)
    }
}

#[derive(Debug, Default)]
pub struct Ledger {
    pub tip: Option<Commit>,
    /// The batches that could be read, oldest first, each with its commit.
    pub entries: Entries,
    pub fault: Option<Fault>,
    seen: Option<Commit>,
}

impl Ledger {
    /// Read and verify the ledger, and remember its tip if it is whole.
    pub fn read(git: &Git) -> Result<Self> {
        let ledger = Self::load(git)?;
        if let (None, Some(tip)) = (&ledger.fault, &ledger.tip)
            && ledger.seen != ledger.tip
            && let Ok(_lock) = lock(git)
        {
            // A writer may have got further meanwhile, and a read-only clone can still be read.
            let _ = git.advance(SEEN, ledger.seen.as_ref(), tip);
        }
        Ok(ledger)
    }

    fn load(git: &Git) -> Result<Self> {
        // A writer moves the two refs in the other order, so `seen` is never ahead.
        let seen = git.commit(SEEN)?;
        let tip = git.commit(REF)?;
        let links = tip.as_ref().map(|tip| git.chain(tip, None)).transpose()?.unwrap_or_default();
        let (entries, unreadable) = entries(git, &links)?;
        let commits: HashSet<&Commit> = links.iter().map(|link| &link.commit).collect();
        let restore = match &seen {
            Some(seen) => format!("Restore the last whole history: `git update-ref {REF} {seen}`."),
            None => format!("Fetch {REF} from a clone in which `landgate trust verify` passes."),
        };
        let fault = if links.iter().flat_map(|link| &link.parents).any(|it| !commits.contains(it)) {
            Some(Fault {
                cause: "this clone has only the newest part of its history".to_owned(),
                hint: format!("Run `git fetch --unshallow origin {REF}`."),
            })
        } else if let Some(seen) = seen.as_ref().filter(|seen| !commits.contains(seen)) {
            Some(Fault { cause: loss(git, seen, tip.as_ref())?, hint: restore })
        } else {
            unreadable.map(|cause| Fault { cause, hint: restore })
        };
        Ok(Self { tip, entries, fault, seen })
    }

    pub fn batches(&self) -> impl Iterator<Item = &Batch> {
        self.entries.iter().map(|(_, batch)| batch)
    }
}

/// The batches of `links`, and the fault of the first commit that has no readable one.
fn entries(git: &Git, links: &[Link]) -> Result<(Entries, Option<String>)> {
    let files = git.read_all(links.iter().map(|link| format!("{}:{FILE}", link.tree)))?;
    let (mut entries, mut fault) = (Vec::new(), None);
    for (link, file) in links.iter().zip(files) {
        let batch = match file {
            Some(bytes) => Batch::parse(&bytes),
            None if link.parents.len() > 1 => continue,
            None => Err(format!("it has no {FILE}")),
        };
        match batch {
            Ok(batch) => entries.push((link.commit.clone(), batch)),
            Err(cause) => {
                fault.get_or_insert(format!(
                    "its commit {} is not valid: {cause}",
                    link.commit.short()
                ));
            }
        }
    }
    Ok((entries, fault))
}

/// What happened to a history that no longer contains `old`.
fn loss(git: &Git, old: &Commit, new: Option<&Commit>) -> Result<String> {
    let how = match new {
        None => "deleted",
        Some(new) if git.is_ancestor(new, old)? => "shortened",
        Some(_) => "rewritten",
    };
    Ok(format!("its history was {how}, and no longer holds the commit {}", old.short()))
}

/// What is wrong with moving a ledger from `old` to `new`.
fn fault_of_update(
    git: &Git,
    old: Option<&Commit>,
    new: Option<&Commit>,
) -> Result<Option<String>> {
    match (old, new) {
        (None, None) => Ok(None),
        (Some(old), None) => loss(git, old, new).map(Some),
        (Some(old), Some(tip)) if !git.is_ancestor(old, tip)? => loss(git, old, new).map(Some),
        (_, Some(tip)) => Ok(entries(git, &git.chain(tip, old)?)?.1),
    }
}

/// Why a server must refuse this update of a ref. `None` for a sound one, and for any other ref.
pub fn guard_update(
    git: &Git,
    ref_name: &str,
    old: Option<&Commit>,
    new: Option<&Commit>,
) -> Result<Option<String>> {
    if ref_name != REF {
        return Ok(None);
    }
    Ok(fault_of_update(git, old, new)?.map(|cause| {
        format!("the trust ledger may only grow, but {cause}. Share it with `landgate trust push`.")
    }))
}

/// Held by one writer of a clone at a time. The system frees it when a writer dies.
fn lock(git: &Git) -> Result<File> {
    let folder = Store::of(git).folder;
    let path = folder.join("trust.lock");
    let file = fs::create_dir_all(folder).and_then(|()| File::create(&path));
    file.and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", path.display()))
}

/// A whole ledger that nobody else in this clone is writing.
pub struct Writer<'a> {
    git: &'a Git,
    pub ledger: Ledger,
    _lock: File,
}

/// A remote's ledger, just fetched.
struct Theirs {
    tip: Option<Commit>,
    /// The ref that remembers the remote's tip, and where that was.
    seen_ref: String,
    seen: Option<Commit>,
    /// How the remote lost history that it had.
    loss: Option<String>,
}

impl<'a> Writer<'a> {
    pub fn open(git: &'a Git) -> Result<Self> {
        let lock = lock(git)?;
        Ok(Self { git, ledger: Self::whole(git)?, _lock: lock })
    }

    fn whole(git: &Git) -> Result<Ledger> {
        let mut ledger = Ledger::load(git)?;
        ledger.fault.take().map_or(Ok(ledger), |fault| Err(fault.into()))
    }

    /// Add a batch in one step: after a crash it is there in full or not at all.
    pub fn append(&mut self, batch: Batch) -> Result<Commit> {
        let parents: Vec<&Commit> = self.ledger.tip.iter().collect();
        let message = format!("Record results for {}", batch.task_class);
        let content = serde_json::to_vec(&batch)?;
        let commit = self.git.write_link(&parents, Some((FILE, &content)), &message)?;
        self.advance(&commit)?;
        self.ledger.entries.push((commit.clone(), batch));
        Ok(commit)
    }

    fn advance(&mut self, tip: &Commit) -> Result<()> {
        for (name, at) in [(REF, &mut self.ledger.tip), (SEEN, &mut self.ledger.seen)] {
            self.git.advance(name, at.as_ref(), tip).map_err(|error| {
                hinted(
                    format!("cannot move {name}: {error:#}"),
                    "Run the command again; no case is counted twice.",
                )
            })?;
            *at = Some(tip.clone());
        }
        Ok(())
    }

    /// Take in a remote's batches. If the remote has lost history, nothing is taken and that is said.
    pub fn fetch(&mut self, remote: &str) -> Result<Option<String>> {
        let theirs = self.theirs(remote)?;
        if let (None, Some(tip)) = (&theirs.loss, &theirs.tip) {
            self.settle(&theirs, tip, &self.join(tip)?)?;
        }
        Ok(theirs.loss)
    }

    /// Give a remote this clone's batches, and take in its own. That restores any history that
    /// the remote had lost, which is said.
    pub fn push(&mut self, remote: &str) -> Result<Option<String>> {
        let (mut idle, mut last, mut said) = (0, None, String::new());
        for _ in 0..MAX_PUSHES {
            let theirs = self.theirs(remote)?;
            let joined = theirs.tip.as_ref().map(|tip| self.join(tip)).transpose()?;
            let Some(joined) = joined.or_else(|| self.ledger.tip.clone()) else { return Ok(None) };
            let refusal = match &theirs.tip {
                Some(tip) if *tip == joined => None,
                _ => self.git.push_tip(remote, REF, &joined)?,
            };
            let Some(refusal) = refusal else {
                self.settle(&theirs, &joined, &joined)?;
                return Ok(theirs.loss);
            };
            idle = if last.as_ref() == Some(&theirs.tip) { idle + 1 } else { 0 };
            (last, said) = (Some(theirs.tip), refusal);
            if idle == IDLE_RETRIES {
                break;
            }
            std::thread::sleep(Duration::from_millis(50) * idle);
        }
        Err(hinted(
            format!("{remote} refuses the ledger: {said}"),
            "The cases are safe in this clone. Remove the cause and run `landgate trust push`.",
        ))
    }

    fn theirs(&self, remote: &str) -> Result<Theirs> {
        let git = self.git;
        let seen_ref = format!("refs/landgate-seen/remotes/{}", short_id([remote]));
        let seen = git.commit(&seen_ref)?;
        let tip = git.fetch_tip(remote, REF)?;
        let new = tip.as_ref().map(|tip| git.chain(tip, self.ledger.tip.as_ref())).transpose()?;
        if let Some(cause) = entries(git, &new.unwrap_or_default())?.1 {
            return Err(hinted(
                format!("the ledger of {remote} does not verify: {cause}"),
                format!(
                    "Upgrade landgate, or have an administrator reset {REF} there to that commit's parent."
                ),
            ));
        }
        let loss = match (&seen, &tip) {
            (Some(seen), Some(tip)) if git.is_ancestor(seen, tip)? => None,
            (Some(seen), _) => Some(loss(git, seen, tip.as_ref())?),
            (None, _) => None,
        };
        Ok(Theirs { tip, seen_ref, seen, loss })
    }

    /// A commit that contains both `theirs` and this clone's tip.
    fn join(&self, theirs: &Commit) -> Result<Commit> {
        match &self.ledger.tip {
            Some(ours) if self.git.is_ancestor(theirs, ours)? => Ok(ours.clone()),
            Some(ours) if !self.git.is_ancestor(ours, theirs)? => {
                self.git.write_link(&[theirs, ours], None, "Join two clones' results")
            }
            _ => Ok(theirs.clone()),
        }
    }

    fn settle(&mut self, theirs: &Theirs, their_tip: &Commit, tip: &Commit) -> Result<()> {
        let moved = self.ledger.tip.as_ref() != Some(tip);
        self.advance(tip)?;
        self.git.advance(&theirs.seen_ref, theirs.seen.as_ref(), their_tip)?;
        if moved {
            self.ledger = Self::whole(self.git)?;
        }
        Ok(())
    }
}
