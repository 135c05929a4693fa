//! One repository as one command finds it: its refs, settings and revisions.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::state::State;
use super::world::{Checkout, Head, Made, Overlay, Repo, Tip};
use super::{Session, cost, for_a_person, is_known};
use crate::git::Git;
use crate::hook::landing::{Gate, short};
use crate::hook::place::Place;

pub struct View {
    pub repo: Rc<Repo>,
    pub overlay: Overlay,
    pub checkout: Checkout,
    key: PathBuf,
    /// The top of the working tree, which the line may only be about to make.
    pub root: PathBuf,
    pub folder: PathBuf,
    /// Settings for this command alone.
    pub settings: Vec<(String, String)>,
    /// In a clone that does not exist yet, of which nothing is known but its origin.
    pub is_foreign: bool,
    pub is_lost: bool,
    pub in_script: bool,
    /// Whether the call starts elsewhere, so that advice needs a `cd`.
    pub is_elsewhere: bool,
    /// The files of this working tree that the line has written.
    pub written: Vec<PathBuf>,
    /// Whether any file may have changed since the line began.
    pub is_touched: bool,
}

impl Session {
    /// The repository around the current folder, if there is one.
    pub fn view(&mut self, state: &State) -> Result<Option<View>> {
        self.need_git()?;
        self.spend(cost::GIT)?;
        let folder = &state.shell.folder;
        let made = state.world.made.iter().rev().find(|(path, _)| folder.starts_with(path));
        let (real, is_foreign) = match made {
            Some((_, Made::Fresh)) => return Ok(None),
            Some((_, Made::Worktree(real))) => (real, false),
            Some((_, Made::Clone(real))) => (real, true),
            None => (folder, false),
        };
        let Some(repo) = self.repo(real)? else { return Ok(None) };
        let git = &repo.gate.git;
        let root = made.map_or(&git.root, |(path, _)| path).clone();
        let key = if is_foreign { &root } else { &git.common_dir }.clone();
        let overlay =
            state.world.overlays.get(&key).map(|it| Overlay::clone(it)).unwrap_or_default();
        let checkout = match (overlay.checkouts.get(&root), &repo.gate.default) {
            (Some(checkout), _) => checkout.clone(),
            (None, Some(default)) if is_foreign => {
                Checkout::at(Head::On(format!("refs/heads/{}", default.name)))
            }
            (None, _) => Checkout::at(real_head(git)?),
        };
        let is_inside =
            |path: &&PathBuf| path.starts_with(&root) && !path.starts_with(&git.common_dir);
        let written: Vec<PathBuf> = self.written.keys().filter(is_inside).cloned().collect();
        Ok(Some(View {
            is_touched: self.touched || !written.is_empty(),
            is_elsewhere: !self.start.starts_with(&git.root),
            is_lost: state.shell.is_lost,
            in_script: self.in_script,
            folder: folder.clone(),
            settings: Vec::new(),
            repo: Rc::clone(&repo),
            overlay,
            checkout,
            key,
            root,
            is_foreign,
            written,
        }))
    }

    pub fn repo(&mut self, folder: &Path) -> Result<Option<Rc<Repo>>> {
        let existing = folder.ancestors().find(|it| it.is_dir()).unwrap_or(folder);
        let folder = Place::around(existing).filter(|it| existing.starts_with(&it.git_dir)).map_or(
            existing.to_owned(),
            |it| {
                // Inside `.git/worktrees/NAME` git finds that worktree, and anywhere else the first.
                if existing.join("commondir").exists() { existing.to_owned() } else { it.root }
            },
        );
        if let Some(known) = self.repos.get(&folder) {
            return Ok(known.clone());
        }
        let repo = match Git::discover(&folder)? {
            None => None,
            Some(git) => {
                let sibling = self
                    .repos
                    .values()
                    .flatten()
                    .find(|it| it.gate.git.common_dir == git.common_dir);
                Some(Rc::new(Repo::new(Gate::client(git)?, sibling.map(Rc::as_ref))))
            }
        };
        self.repos.insert(folder, repo.clone());
        Ok(repo)
    }

    pub fn refuse_if_gated(&mut self, state: &State, what: &str) -> Result<()> {
        self.view(state)?.map_or(Ok(()), |view| view.refuse_if_gated(what))
    }
}

impl View {
    /// Carry this command's effects on to the next.
    pub fn store(mut self, state: &mut State) {
        self.overlay.checkouts.insert(self.root, self.checkout);
        state.world.overlays.insert(self.key, Rc::new(self.overlay));
    }

    pub fn gate(&self) -> &Gate {
        &self.repo.gate
    }

    pub fn git(&self) -> &Git {
        &self.repo.gate.git
    }

    /// Whether the index on disk, and any merge in progress there, is this working tree's now.
    pub fn is_as_on_disk(&self) -> bool {
        !self.checkout.has_moved && self.root == self.git().root
    }

    pub fn refuse_if_gated(&self, what: &str) -> Result<()> {
        let is_unsure = self.in_script && self.is_lost;
        if self.gate().is_gated() && !is_unsure { Err(for_a_person(what)) } else { Ok(()) }
    }

    pub fn all_settings(&self) -> Result<impl Iterator<Item = &(String, String)>> {
        Ok(self.repo.settings()?.iter().chain(&self.overlay.settings).chain(&self.settings))
    }

    pub fn values(&self, key: &str) -> Result<Vec<String>> {
        let fitting = self.all_settings()?.filter(|(name, _)| name.eq_ignore_ascii_case(key));
        Ok(fitting.map(|(_, value)| value.clone()).collect())
    }

    pub fn setting(&self, key: &str) -> Result<Option<String>> {
        Ok(self.values(key)?.pop().filter(|value| !value.is_empty()))
    }

    pub fn is_on(&self, key: &str) -> Result<bool> {
        Ok(self
            .setting(key)?
            .is_some_and(|it| matches!(it.to_lowercase().as_str(), "true" | "yes" | "on" | "1")))
    }

    /// What a ref holds, by its full name.
    pub fn tip(&self, name: &str) -> Result<Option<Tip>> {
        if let Some(tip) = self.overlay.refs.get(name) {
            return Ok(tip.clone());
        } else if self.is_foreign && name.starts_with("refs/heads/") {
            return self.tip(&format!("refs/remotes/origin/{}", short(name)));
        } else if name.starts_with("refs/tags/") {
            let tags = self.repo.tags()?;
            let at = tags.binary_search_by(|(tag, ..)| tag.as_str().cmp(name)).ok();
            return Ok(at.map(|at| Tip::Known(tags[at].1.clone())));
        }
        Ok(self.gate().refs.get(name).cloned().map(Tip::Known))
    }

    /// The full names of the local branches and tags.
    pub fn local_refs(&self) -> Result<Vec<String>> {
        let real = self.gate().refs.keys().chain(self.repo.tags()?.iter().map(|(name, ..)| name));
        let mut names: Vec<String> = real.chain(self.overlay.refs.keys()).cloned().collect();
        names.retain(|name| !name.starts_with("refs/remotes/") && name.starts_with("refs/"));
        names.retain(|name| self.overlay.refs.get(name) != Some(&None));
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub fn tip_of(&self, head: &Head) -> Result<Tip> {
        match head {
            Head::On(name) => Ok(self.tip(name)?.unwrap_or(Tip::Unknown)),
            Head::Detached(tip) => Ok(tip.clone()),
        }
    }

    pub fn head(&self) -> Result<Tip> {
        self.tip_of(&self.checkout.head)
    }

    /// The short name of the branch that is checked out.
    pub fn branch(&self) -> Option<&str> {
        let Head::On(name) = &self.checkout.head else { return None };
        Some(short(name))
    }

    /// What `-` stands for.
    pub fn previous(&self) -> Result<Head> {
        Ok(match (&self.checkout.previous, self.git().full_name("@{-1}")?) {
            (Some(head), _) => head.clone(),
            (None, Some(name)) => Head::On(name),
            (None, None) => {
                Head::Detached(self.git().commit("@{-1}")?.map_or(Tip::Unknown, Tip::Known))
            }
        })
    }

    /// The remote that a branch follows, and the branch there.
    pub fn upstream(&self, branch: &str) -> Result<Option<(String, String)>> {
        if self.is_foreign {
            return Ok(Some(("origin".to_owned(), branch.to_owned())));
        }
        let merge = self.setting(&format!("branch.{branch}.merge"))?;
        Ok(self
            .setting(&format!("branch.{branch}.remote"))?
            .zip(merge.map(|it| short(&it).to_owned())))
    }

    pub fn set_upstream(&mut self, branch: &str, remote: &str, theirs: &str) {
        self.overlay.settings.push((format!("branch.{branch}.remote"), remote.to_owned()));
        self.overlay
            .settings
            .push((format!("branch.{branch}.merge"), format!("refs/heads/{theirs}")));
    }

    /// What a remote's branch holds, as far as this clone knows.
    pub fn remote_tip(&self, remote: &str, branch: &str) -> Result<Tip> {
        if remote == "." {
            return self.resolve(branch);
        }
        let name = format!("refs/remotes/{remote}/{}", short(branch));
        let has_landed = self.gate().mirrored(&name).is_some_and(|it| self.gate().protects(&it));
        Ok(self.tip(&name)?.unwrap_or(if has_landed { Tip::Landed } else { Tip::Unknown }))
    }

    /// What a revision would name.
    pub fn resolve(&self, revision: &str) -> Result<Tip> {
        let cut = [revision.find(['~', '^']), revision.find("@{")].into_iter().flatten().min();
        let (name, mut suffix) = revision.split_at(cut.unwrap_or(revision.len()));
        let is_head = matches!(name, "" | "@" | "HEAD");
        let after = |marks: &[&str]| marks.iter().find_map(|mark| suffix.strip_prefix(mark));
        let start = if revision == "-" {
            Some(self.tip_of(&self.previous()?)?)
        } else if let Some(rest) = after(&["@{-1}"]) {
            suffix = rest;
            Some(self.tip_of(&self.previous()?)?)
        } else if let Some(rest) = after(&["@{u}", "@{upstream}", "@{push}"]) {
            suffix = rest;
            let branch = if is_head { self.branch().unwrap_or_default() } else { name };
            let upstream = self
                .upstream(branch)?
                .filter(|(remote, theirs)| remote != "." || !theirs.contains('@'));
            Some(
                upstream.map_or(Ok(Tip::Unknown), |(remote, theirs)| {
                    self.remote_tip(&remote, &theirs)
                })?,
            )
        } else if is_head && !suffix.starts_with('@') {
            Some(self.head()?)
        } else {
            let places = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"];
            let changed =
                places.iter().find_map(|place| self.overlay.refs.get(&format!("{place}{name}")));
            changed.map(|tip| tip.clone().unwrap_or(Tip::Unknown))
        };
        let real = match start {
            Some(tip) if matches!(suffix, "" | "^{commit}" | "^{}" | "^0") => return Ok(tip),
            Some(tip) => self.repo.commit(&tip)?.map(|commit| format!("{commit}{suffix}")),
            // The reflog, and whatever another clone calls things, cannot be foreseen.
            None if self.is_foreign || (is_head && self.checkout.has_moved) => None,
            None => Some(revision.to_owned()),
        };
        if let Some(real) = real.filter(|it| is_known(it))
            && let Some(commit) = self.git().commit(&real)?
        {
            return Ok(Tip::Known(commit));
        }
        match short(name).split_once('/').filter(|_| suffix.is_empty()) {
            Some((remote, branch)) if remote != "." => self.remote_tip(remote, branch),
            _ => Ok(Tip::Unknown),
        }
    }
}

fn real_head(git: &Git) -> Result<Head> {
    let file = std::fs::read_to_string(git.git_dir.join("HEAD")).unwrap_or_default();
    // With reftable storage the file is only a placeholder.
    let named = match file.trim().strip_prefix("ref: ").filter(|it| !it.ends_with("/.invalid")) {
        Some(name) => Some(name.to_owned()),
        None => git.query(&["symbolic-ref", "--quiet", "HEAD"])?,
    };
    match named {
        Some(name) => Ok(Head::On(name)),
        None => Ok(Head::Detached(git.commit("HEAD")?.map_or(Tip::Unknown, Tip::Known))),
    }
}
