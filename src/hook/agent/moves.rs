//! Judging what a command would do to a protected ref, or would publish.

use anyhow::Result;

use super::view::View;
use super::world::{Head, Plan, Tip};
use super::{UNKNOWN, for_a_person, is_known, shown};
use crate::error::hinted;
use crate::git::Commit;
use crate::hook::landing::{Proposal, Update, command_line, quoted, short};
use crate::policy::enforcement::wildcard;

impl View {
    /// Whether a full ref name is protected or, if it is known only in part, could be.
    pub fn may_protect(&self, name: &str, old: Option<&Tip>) -> Result<bool> {
        let gate = self.gate();
        let Some((start, _)) = name.split_once(UNKNOWN) else {
            let old = if let Some(Tip::Known(commit)) = old { Some(commit) } else { None };
            return gate.protects_at(name, old);
        };
        let Some(protect) = gate.protect.as_ref().filter(|_| !self.in_script) else {
            return Ok(false);
        };
        let branches = protect.branches.iter().chain(gate.default.iter().map(|it| &it.name));
        let tags = protect.tags.iter().map(|it| format!("refs/tags/{}", short(it)));
        let pattern = name.replace(UNKNOWN, "*");
        Ok(branches.map(|it| format!("refs/heads/{}", short(it))).chain(tags).any(|listed| {
            match listed.split_once(['*', '?']) {
                Some((fixed, _)) => fixed.starts_with(start) || start.starts_with(fixed),
                None => wildcard(&pattern, &listed),
            }
        }))
    }

    /// Move a local ref to `result`, which takes in the work of `source`.
    pub fn take_in(&mut self, name: &str, source: &Tip, result: Tip) -> Result<()> {
        let old = self.tip(name)?;
        let mirrored = self.gate().mirrored(name);
        let stands_for = mirrored.as_deref().unwrap_or(name);
        // A tag matters once it is pushed, and so does anything in a clone that is not there yet.
        if !self.is_foreign
            && !name.starts_with("refs/tags/")
            && self.may_protect(stands_for, old.as_ref())?
        {
            let mut accepted = self.accepted(stands_for, old.is_some());
            accepted.extend(self.gate().refs.get(name).cloned());
            if !self.repo.brings_nothing(source, old.as_ref(), &accepted)? {
                if mirrored.is_some() {
                    return Err(for_a_person(format!(
                        "{} records what has landed, and only a fetch moves it",
                        short(name)
                    )));
                }
                self.require("moving", (name, name), old.as_ref(), Some(&result), &[])?;
            }
        }
        self.overlay.refs.insert(name.to_owned(), Some(result));
        Ok(())
    }

    pub fn set_ref(&mut self, name: &str, tip: Tip) -> Result<()> {
        self.take_in(name, &tip.clone(), tip)
    }

    /// The same for whatever is checked out.
    pub fn advance(&mut self, source: &Tip, result: Tip) -> Result<()> {
        self.checkout.has_moved |= result == Tip::Unknown || result != self.head()?;
        self.overlay.refs.insert("ORIG_HEAD".to_owned(), Some(self.head()?));
        match self.checkout.head.clone() {
            Head::On(name) => self.take_in(&name, source, result),
            Head::Detached(_) => {
                self.checkout.head = Head::Detached(result);
                Ok(())
            }
        }
    }

    pub fn delete_ref(&mut self, name: &str) -> Result<()> {
        let gate = self.gate();
        let default = gate.default.as_ref().map(|it| it.name.as_str()).unwrap_or_default();
        // The policy is read from there. A local copy of the remote's branch can be had again.
        let holders = gate.remotes.iter().map(|remote| format!("refs/remotes/{remote}/{default}"));
        let holder =
            holders.chain([format!("refs/heads/{default}")]).find(|it| gate.refs.contains_key(it));
        if holder.as_deref() == Some(name) && !self.is_foreign {
            self.refuse_if_gated(&format!(
                "deleting {}, where the policy is read, would switch the gate off",
                short(name)
            ))?;
        }
        self.overlay.refs.insert(name.to_owned(), None);
        Ok(())
    }

    /// Move or delete a ref of a remote.
    pub fn send(
        &mut self,
        remote: &str,
        name: &str,
        new: Option<Tip>,
        is_forced: bool,
    ) -> Result<()> {
        let tracking = |remote: &str| format!("refs/remotes/{remote}/{}", short(name));
        let is_branch = name.starts_with("refs/heads/");
        let mut old = None;
        // A remote that has never been fetched is taken to be like the usual one.
        for remote in [remote]
            .into_iter()
            .chain(self.gate().remotes.iter().map(String::as_str))
            .filter(|_| is_branch)
        {
            old = old.or(self.tip(&tracking(remote))?);
        }
        if self.may_protect(name, old.as_ref())?
            && !self.is_harmless(name, old.as_ref(), new.as_ref(), is_forced)?
        {
            // Without force, landed work has been let through already.
            let accepted = if is_forced { self.accepted(name, old.is_some()) } else { Vec::new() };
            self.require(
                "pushing to",
                (name, &tracking(remote)),
                old.as_ref(),
                new.as_ref(),
                &accepted,
            )?;
        }
        if is_branch {
            self.overlay.refs.insert(tracking(remote), new);
        }
        Ok(())
    }

    /// Whether a push holds only landed work and, if git accepts it at all, drops none.
    fn is_harmless(
        &self,
        name: &str,
        old: Option<&Tip>,
        new: Option<&Tip>,
        is_forced: bool,
    ) -> Result<bool> {
        let Some(new) = new.filter(|_| !is_forced || old.is_none()) else { return Ok(false) };
        if is_forced && !is_known(name) {
            return Ok(false);
        }
        let mut accepted = self.accepted(name, old.is_some());
        for (name, tip) in self.overlay.refs.iter().filter(|_| old.is_none()) {
            // What this line has already pushed will have landed too.
            if let (Some(tip), Some(branch)) = (tip, self.gate().mirrored(name))
                && self.gate().protects(&branch)
            {
                if tip == new {
                    return Ok(true);
                }
                accepted.extend(self.repo.commit(tip)?);
            }
        }
        self.repo.brings_nothing(new, old, &accepted)
    }

    fn accepted(&self, name: &str, exists: bool) -> Vec<Commit> {
        if exists { self.gate().settled(name) } else { self.gate().landed() }
    }

    /// Demand the verdict for moving `name`. `base` is the ref by which its old value is known here.
    pub fn require(
        &self,
        verb: &str,
        (name, base): (&str, &str),
        old: Option<&Tip>,
        new: Option<&Tip>,
        accepted: &[Commit],
    ) -> Result<()> {
        let action = format!("{verb} {}", shown(short(name)));
        let real = |tip: Option<&Tip>| tip.map(|tip| self.repo.commit(tip)).transpose();
        let (old_commit, new_commit) = (real(old)?, real(new)?);
        if self.is_lost || !is_known(name) || old_commit == Some(None) || new_commit == Some(None) {
            return self.unforeseeable(&action, is_known(name));
        }
        let update =
            Update { name: name.to_owned(), old: old_commit.flatten(), new: new_commit.flatten() };
        let Some(proposal) = self.gate().demand(&update, accepted)? else {
            return Ok(());
        };
        let head = self.describe(new.unwrap_or(&Tip::Unknown), &proposal)?;
        self.open(&action, &proposal, base, Some(&head))
    }

    /// Demand that what is in the working tree has landed or has a verdict.
    pub fn ship_working_tree(&self, action: &str) -> Result<()> {
        let (gate, git) = (self.gate(), self.git());
        let Some(default) = gate.default.as_ref().filter(|_| gate.is_gated() && !git.bare) else {
            return Ok(());
        };
        let is_clean = self.root != git.root || git.uncommitted()?.is_empty();
        let mut is_edited = self.checkout.is_muddled || self.checkout.staged.is_some();
        for path in &self.written {
            // Build output comes and goes on the way to a package. A removed folder needs its slash.
            let forms = [String::new(), "/".to_owned()]
                .map(|end| path.to_string_lossy().into_owned() + &end);
            is_edited |= !is_known(&forms[0])
                || git.query(&["check-ignore", "--", &forms[0], &forms[1]])?.is_none();
        }
        let head = self.head()?;
        let committed = matches!(self.repo.plan_of(&head), Some(Plan::Commit { .. }));
        if self.is_lost || is_edited || (!is_clean && self.checkout.has_moved && !committed) {
            return self.unforeseeable(action, true);
        } else if is_clean && self.is_harmless("", None, Some(&head), false)? {
            return Ok(());
        }
        let Some(mut commit) = self.repo.commit(&head)? else {
            return self.unforeseeable(action, true);
        };
        if !is_clean {
            commit = git.snapshot(&commit)?;
        }
        let base = git.merge_base(&default.tip, &commit)?.unwrap_or_else(|| default.tip.clone());
        let Some(proposal) = gate.propose(&base, &commit)? else { return Ok(()) };
        let named = self.checkout.has_moved.then(|| self.describe(&head, &proposal)).transpose()?;
        self.open(
            action,
            &proposal,
            &format!("refs/remotes/origin/{}", default.name),
            named.as_deref().filter(|_| is_clean),
        )
    }

    fn open(
        &self,
        action: &str,
        proposal: &Proposal,
        base: &str,
        head: Option<&str>,
    ) -> Result<()> {
        let mut command =
            command_line(&proposal.check_args(&self.gate().name_of(&proposal.base, base), head));
        if self.is_elsewhere {
            command = format!("cd {} && {command}", quoted(&self.git().root.to_string_lossy()));
        }
        proposal.standing(self.git())?.require(action, &command)?;
        self.confirm_fetched(|_| true)
    }

    /// A verdict is no good if a fetch in the same line is about to change what it was for.
    pub fn confirm_fetched(&self, matters: impl Fn(&str) -> bool) -> Result<()> {
        let fetched = || self.overlay.fetched.iter().filter(|(_, branch)| matters(branch));
        let remotes: std::collections::BTreeSet<&String> =
            fetched().map(|(remote, _)| remote).collect();
        for remote in remotes {
            let branches = fetched().filter(|(from, _)| from == remote);
            let names: Vec<String> =
                branches.map(|(_, branch)| format!("refs/heads/{branch}")).collect();
            let asked: Vec<&str> = names.iter().map(String::as_str).collect();
            // If it does not answer, the fetch will not work either.
            for (name, tip) in self.git().remote_refs(remote, &asked).unwrap_or_default() {
                let tracking = format!("refs/remotes/{remote}/{}", short(&name));
                if names.contains(&name) && self.gate().refs.get(&tracking) != Some(&tip) {
                    return Err(hinted(
                        format!(
                            "{} has moved since it was last fetched, so what this would bring in has no verdict",
                            short(&tracking)
                        ),
                        format!(
                            "Run `git fetch {}` and `landgate check`, and try again.",
                            quoted(remote)
                        ),
                    ));
                }
            }
        }
        Ok(())
    }

    /// What to give `check` as its head.
    fn describe(&self, tip: &Tip, proposal: &Proposal) -> Result<String> {
        if let Some(Plan::Merge { ours, theirs, .. }) = self.repo.plan_of(tip) {
            for (base, other) in [(&ours, &theirs), (&theirs, &ours)] {
                if self.repo.commit(base)?.as_ref() == Some(&proposal.base) {
                    return self.describe(other, proposal);
                }
            }
        }
        let commit = self.repo.commit(tip)?.unwrap_or_else(|| proposal.head.clone());
        Ok(self
            .gate()
            .name_of(&commit, &format!("refs/heads/{}", self.branch().unwrap_or_default())))
    }

    pub fn unforeseeable(&self, action: &str, is_ref_known: bool) -> Result<()> {
        if self.in_script && (self.is_lost || !is_ref_known) {
            return Ok(());
        } else if self.is_lost || !is_ref_known {
            return Err(hinted(
                format!(
                    "{action} may need a passing verdict, but the command does not show which folder or ref it means"
                ),
                "Write the folder and the ref out, without variables or substitutions.",
            ));
        }
        Err(hinted(
            format!(
                "{action} needs a passing verdict, and the tree that it would give cannot be worked out beforehand"
            ),
            "Do the earlier steps in a call of their own, on a branch that holds the target and has no conflict with it. \
             Run `landgate check` there, and then land or publish that branch.",
        ))
    }
}
