//! Verbs that name, create or switch to refs.

use anyhow::Result;

use super::Ending;
use crate::hook::agent::options::Options;
use crate::hook::agent::state::State;
use crate::hook::agent::view::View;
use crate::hook::agent::world::{Checkout, Head, Made, Tip};
use crate::hook::agent::{Session, is_known};
use crate::hook::landing::short;

fn full(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl View {
    pub(super) fn switch(&mut self, verb: &str, args: &[String]) -> Result<Ending> {
        let creating = "b B c C create force-create orphan";
        let options =
            Options::abbreviated(args, &format!("{creating} conflict pathspec-from-file"));
        let first = options.operand(0).filter(|_| options.separator != Some(0) || verb == "switch");
        let tracked =
            first.filter(|_| options.has("t track")).and_then(|it| short(it).split_once('/'));
        if let Some(name) = options.value(creating).or(tracked.map(|(_, name)| name)) {
            let exists = self.tip(&full(name))?.is_some();
            if exists && !options.has("B C force-create") {
                // It fails, unless the name is one that the model only seems to know.
                self.enter(Head::On(full(name)))?;
                return Ok(Ending::Either);
            }
            self.create(name, first, !options.has("no-track"))?;
            self.enter(Head::On(full(name)))?;
            return Ok(Ending::Likely);
        }
        let names_paths = options.operands.len() > usize::from(first.is_some())
            || options.has("p patch pathspec-from-file");
        if verb == "checkout" && names_paths {
            let source = first.map(|it| self.resolve(it)).transpose()?;
            // A first operand that is no revision is one of the paths.
            let source = source.filter(|it| {
                *it != Tip::Unknown || first.is_some_and(|it| !self.folder.join(it).exists())
            });
            self.stage_from(source);
            return Ok(Ending::Likely);
        }
        let detaches = options.has("d detach");
        let Some(name) = first.or(detaches.then_some("HEAD")) else { return Ok(Ending::Likely) };
        let (head, ending) = match self.destination(name)? {
            Some(head) if detaches => (Head::Detached(self.tip_of(&head)?), Ending::Likely),
            Some(head) => (head, Ending::Likely),
            None if verb == "checkout"
                && (self.folder.join(name).exists() || name.contains('*')) =>
            {
                self.checkout.is_muddled = true;
                return Ok(Ending::Likely);
            }
            // It may be fetched or made by then.
            None => (Head::On(full(name)), Ending::Either),
        };
        self.enter(head)?;
        Ok(ending)
    }

    /// Where checking `name` out leads. A remote's branch of that name becomes a local one.
    pub(super) fn destination(&mut self, name: &str) -> Result<Option<Head>> {
        if name == "-" || name == "@{-1}" {
            return self.previous().map(Some);
        } else if name == "HEAD" || name == "@" {
            return Ok(Some(self.checkout.head.clone()));
        } else if self.tip(&full(name))?.is_some() {
            return Ok(Some(Head::On(full(name))));
        }
        let tip = self.resolve(name)?;
        if tip != Tip::Unknown {
            return Ok(Some(Head::Detached(tip)));
        }
        let holders = self.gate().refs.keys().chain(self.overlay.refs.keys());
        let mut remotes = holders.filter_map(|it| {
            it.strip_prefix("refs/remotes/")?.strip_suffix(name)?.strip_suffix('/')
        });
        let is_fetched =
            !self.overlay.fetched.is_empty() && self.remote_tip("origin", name)? == Tip::Landed;
        let Some(remote) = remotes
            .find(|it| !it.contains('/'))
            .or(is_fetched.then_some("origin"))
            .map(str::to_owned)
        else {
            return Ok(None);
        };
        // Not judged: the branch is only what the remote already has.
        self.overlay.refs.insert(full(name), Some(self.remote_tip(&remote, name)?));
        self.set_upstream(name, &remote, name);
        Ok(Some(Head::On(full(name))))
    }

    pub(super) fn enter(&mut self, head: Head) -> Result<()> {
        self.checkout.has_moved |= self.tip_of(&head)? != self.head()?;
        self.checkout.previous = Some(std::mem::replace(&mut self.checkout.head, head));
        Ok(())
    }

    pub(super) fn create(&mut self, name: &str, start: Option<&str>, tracks: bool) -> Result<()> {
        let (tip, was_current) = (self.resolve_or_head(start)?, self.branch() == Some(name));
        self.checkout.has_moved |= was_current && tip != self.head()?;
        self.set_ref(&full(name), tip)?;
        if let Some(start) = start.filter(|_| tracks) {
            self.follow_remote(name, start)?;
        }
        Ok(())
    }

    fn follow_remote(&mut self, branch: &str, upstream: &str) -> Result<()> {
        if let Some((remote, theirs)) = short(upstream).split_once('/')
            && self.tip(&format!("refs/remotes/{remote}/{theirs}"))?.is_some()
        {
            self.set_upstream(branch, remote, theirs);
        }
        Ok(())
    }

    pub(super) fn branch_command(&mut self, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, "u set-upstream-to format sort");
        let (current, words) = (self.branch().unwrap_or_default().to_owned(), options.words());
        if options.has("d D delete") {
            let kind = if options.has("r remotes") { "refs/remotes" } else { "refs/heads" };
            return words.iter().try_for_each(|name| self.delete_ref(&format!("{kind}/{name}")));
        } else if let Some(upstream) = options.value("u set-upstream-to") {
            let branch = options.operand(0).unwrap_or(&current);
            self.set_upstream(branch, ".", upstream);
            return self.follow_remote(branch, upstream);
        } else if options.has("unset-upstream edit-description") {
            return Ok(());
        }
        match (options.has("m M move c C copy"), &words[..]) {
            (true, [.., to]) => {
                let from = if let [from, _] = words[..] { from } else { &current };
                self.set_ref(&full(to), self.tip(&full(from))?.unwrap_or(Tip::Unknown))?;
                if options.has("m M move") && from != *to {
                    // A protected name still holds the policy after `git branch -m master main`.
                    if self.gate().protects(&full(to)) {
                        self.overlay.refs.insert(full(from), None);
                    } else {
                        self.delete_ref(&full(from))?;
                    }
                    if from == current {
                        self.checkout.head = Head::On(full(to));
                    }
                }
                Ok(())
            }
            (false, [name, start @ ..])
                if options.has("f force") || self.tip(&full(name))?.is_none() =>
            {
                self.create(name, start.first().copied(), !options.has("no-track"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn tag(&mut self, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, "m message F file u local-user cleanup trailer");
        if options.has("d delete") {
            return options
                .operands
                .iter()
                .try_for_each(|name| self.delete_ref(&format!("refs/tags/{name}")));
        }
        let Some(name) = options.operand(0).filter(|_| !options.has("v verify n")) else {
            return Ok(());
        };
        let name = format!("refs/tags/{name}");
        if options.has("f force") || !is_known(&name) || self.tip(&name)?.is_none() {
            if options.has("a annotate s sign u local-user m message F file") {
                self.overlay.annotated.insert(name.clone());
            }
            self.set_ref(&name, self.resolve_or_head(options.operand(1))?)?;
        }
        Ok(())
    }

    pub(super) fn update_ref(&mut self, args: &[String], input: &str) -> Result<()> {
        let options = Options::abbreviated(args, "m");
        let mut orders: Vec<Vec<&str>> = vec![
            [&[if options.has("d") { "delete" } else { "update" }], &options.words()[..]].concat(),
        ];
        if options.has("stdin") {
            orders = input.lines().map(|line| line.split(' ').collect()).collect();
        }
        for order in orders {
            match order[..] {
                ["delete", name, ..] => self.delete_ref(name)?,
                ["update" | "create", "HEAD", new, ..] if options.has("no-deref") => {
                    self.checkout.head = Head::Detached(self.resolve(new)?);
                }
                ["update" | "create", "HEAD", new, ..] => {
                    let tip = self.resolve(new)?;
                    self.advance(&tip.clone(), tip)?;
                }
                ["update" | "create" | "symref-update" | "symref-create", name, new, ..] => {
                    self.guard_default(name)?;
                    let name = if is_known(name) || name.starts_with("refs/") {
                        name.to_owned()
                    } else {
                        full(name)
                    };
                    self.set_ref(&name, self.resolve(new)?)?;
                }
                [unknown, ..] if !is_known(unknown) => {
                    self.set_ref(&full(unknown), Tip::Unknown)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn symbolic_ref(&mut self, args: &[String]) -> Result<()> {
        match Options::abbreviated(args, "m").words()[..] {
            ["HEAD", name] => {
                // The index stays as it was, so the next commit takes the old branch's files along.
                self.stage_from(Some(self.head()?));
                self.enter(Head::On(name.to_owned()))
            }
            [name, target] => {
                let is_usual =
                    self.gate().mirrored(target).is_some_and(|it| self.gate().protects(&it));
                if !is_usual {
                    self.guard_default(name)?;
                }
                // An alias of a protected branch moves that branch under another name.
                if name.starts_with("refs/heads/") && self.gate().protects(target) {
                    self.refuse_if_gated(&format!(
                        "another name for {} would get round the gate",
                        short(target)
                    ))?;
                }
                self.set_ref(name, self.resolve(target)?)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn guard_default(&self, name: &str) -> Result<()> {
        if name.starts_with("refs/remotes/") && name.ends_with("/HEAD") {
            self.refuse_if_gated(
                "naming another default branch would change where the policy is read",
            )?;
        }
        Ok(())
    }
}

impl Session {
    pub(super) fn worktree(
        &mut self,
        args: &[String],
        view: &mut View,
        state: &mut State,
    ) -> Result<Ending> {
        let options = Options::abbreviated(args, "b B reason");
        let ["add", typed, ref start @ ..] = options.words()[..] else { return Ok(Ending::Likely) };
        let (folder, start) = (state.path(typed), start.first().copied());
        let own_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let head = if let Some(name) = options.value("b B") {
            view.create(name, start, true)?;
            Head::On(full(name))
        } else if options.has("d detach") {
            Head::Detached(view.resolve_or_head(start)?)
        } else if let Some(head) = view.destination(start.unwrap_or(&own_name))? {
            head
        } else {
            if start.is_none() {
                view.create(&own_name, None, false)?;
            }
            Head::On(full(start.unwrap_or(&own_name)))
        };
        view.overlay.checkouts.insert(folder.clone(), Checkout::at(head));
        self.made.push(folder.clone());
        state.world.made.push((folder, Made::Worktree(view.git().root.clone())));
        Ok(Ending::Likely)
    }
}
