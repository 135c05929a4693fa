//! Verbs that make commits or move the current branch.

use anyhow::Result;

use crate::git::Commit;
use crate::hook::agent::options::{Options, is_among};
use crate::hook::agent::view::View;
use crate::hook::agent::world::{Head, Plan, Tip};
use crate::hook::agent::{UNKNOWN, is_known};

/// Files in the git directory that say that the next commit concludes another commit's arrival.
pub const PENDING: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "SQUASH_MSG"];
const MAX_PICKS: usize = 100;

impl View {
    pub(super) fn reset(&mut self, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, "pathspec-from-file");
        let first = options.operand(0).filter(|_| options.separator != Some(0));
        let (tip, before) = (self.resolve_or_head(first)?, self.head()?);
        let is_path = tip == Tip::Unknown
            && first.is_some_and(|it| is_known(it) && !options.has("hard soft merge keep mixed"));
        if is_path
            || options.operands.len() > usize::from(first.is_some())
            || options.has("p patch")
        {
            self.stage_from((!is_path).then_some(tip));
            return Ok(());
        }
        if first.is_some() && tip != before {
            self.advance(&tip.clone(), tip)?;
        }
        let keeps_files = !options.has("hard merge keep");
        // What the branch held stays in the files, ready to be committed again.
        self.checkout.is_muddled |= keeps_files || !self.git().uncommitted()?.is_empty();
        self.checkout.has_moved |= !options.has("soft");
        self.checkout.staged = self.checkout.staged.take().filter(|_| keeps_files);
        Ok(())
    }

    pub(super) fn merge(&mut self, args: &[String], input: &str) -> Result<()> {
        let options = Options::abbreviated(
            args,
            "m message F file s strategy X strategy-option into-name cleanup",
        );
        if options.has("abort quit") {
            (self.checkout.staged, self.checkout.has_moved) = (None, true);
            return Ok(());
        } else if options.has("continue") {
            return self.commit(&[], input);
        }
        let mut sources =
            options.operands.iter().map(|it| self.resolve(it)).collect::<Result<Vec<_>>>()?;
        if sources.is_empty() {
            sources.push(self.resolve("@{u}")?);
        }
        self.merge_in(&sources, &options, message(&options, input))
    }

    pub(super) fn merge_in(
        &mut self,
        sources: &[Tip],
        options: &Options,
        message: Option<String>,
    ) -> Result<()> {
        let Some(source) = self.repo.union(sources.iter().cloned()) else { return Ok(()) };
        let ours = self.head()?;
        let is_usual = options.values("s strategy").iter().all(|it| is_among(it, "ort recursive"));
        let result = if is_usual {
            self.repo.plan(Plan::Merge { ours: ours.clone(), theirs: source.clone(), message })
        } else {
            Tip::Unknown
        };
        // `--no-commit` does not stop a fast-forward.
        let waits = options.has("squash")
            || (options.has("no-commit")
                && (options.has("no-ff") || !self.is_behind(&ours, &source)?));
        if waits && !options.has("no-squash") {
            self.checkout.staged = Some((source, result));
            return Ok(());
        }
        self.advance(&source, result)
    }

    /// Whether merging may be a fast-forward.
    fn is_behind(&self, ours: &Tip, theirs: &Tip) -> Result<bool> {
        match (self.repo.commit(ours)?, self.repo.commit(theirs)?) {
            (Some(ours), Some(theirs)) => self.git().is_ancestor(&ours, &theirs),
            _ => Ok(true),
        }
    }

    pub(super) fn rebase(&mut self, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(
            args,
            "onto s strategy X strategy-option x exec C empty whitespace",
        );
        if options.has("abort quit continue skip edit-todo show-current-patch") {
            return self.resume_rebase(&options);
        }
        let is_root = options.has("root");
        let upstream =
            self.resolve(options.operand(0).filter(|_| !is_root).unwrap_or(if is_root {
                "HEAD"
            } else {
                "@{u}"
            }))?;
        let onto = options.value("onto").map_or(Ok(upstream), |it| self.resolve(it))?;
        if let Some(name) = options.operand(usize::from(!is_root)) {
            let head =
                self.destination(name)?.unwrap_or_else(|| Head::On(format!("refs/heads/{name}")));
            self.enter(head)?;
        }
        let keeps_all = !options.has("i interactive onto root x exec s strategy");
        let plan = Plan::Merge { ours: self.head()?, theirs: onto.clone(), message: None };
        let result = if keeps_all { self.repo.plan(plan) } else { Tip::Unknown };
        self.advance(&onto, result)
    }

    fn resume_rebase(&mut self, options: &Options) -> Result<()> {
        let read = |name: &str| {
            let mut files = ["rebase-merge", "rebase-apply"]
                .iter()
                .map(|it| self.git().git_dir.join(it).join(name));
            files.find_map(|path| std::fs::read_to_string(path).ok()).map(|it| it.trim().to_owned())
        };
        let Some((name, onto)) =
            read("head-name").zip(read("onto")).filter(|_| self.is_as_on_disk())
        else {
            return Ok(());
        };
        if name.starts_with("refs/") && options.has("abort continue skip") {
            self.checkout.head = Head::On(name);
            self.checkout.has_moved = true;
            if !options.has("abort") {
                self.advance(&Tip::Known(Commit(onto)), Tip::Unknown)?;
            }
        }
        Ok(())
    }

    pub(super) fn cherry_pick(&mut self, args: &[String]) -> Result<()> {
        let options =
            Options::abbreviated(args, "m mainline strategy X strategy-option cleanup empty");
        if options.has("abort quit") {
            (self.checkout.staged, self.checkout.has_moved) = (None, true);
            return Ok(());
        } else if options.has("continue skip") {
            let todo = std::fs::read_to_string(self.git().git_dir.join("sequencer/todo"))
                .unwrap_or_default();
            if options.has("continue") {
                self.commit(&[], "")?;
            }
            // The first line is the pick that stopped.
            let rest: Vec<String> = todo
                .lines()
                .skip(1)
                .filter_map(|it| it.split(' ').nth(1))
                .map(str::to_owned)
                .collect();
            return if rest.is_empty() { Ok(()) } else { self.cherry_pick(&rest) };
        }
        let onto =
            self.checkout.staged.clone().map_or_else(|| self.head(), |(_, result)| Ok(result))?;
        let commits = self.picked(&options.operands)?.filter(|_| !options.has("stdin"));
        let source =
            commits.map_or(Tip::Unknown, |commits| self.repo.plan(Plan::Picks { onto, commits }));
        let result = if options.has("m mainline strategy") { Tip::Unknown } else { source.clone() };
        if options.has("n no-commit") {
            self.checkout.staged = Some((source, result));
            return Ok(());
        }
        self.advance(&source, result)
    }

    /// The commits that revisions and ranges name, oldest first.
    fn picked(&self, revisions: &[String]) -> Result<Option<Vec<Commit>>> {
        let (mut wanted, mut excluded) = (Vec::new(), Vec::new());
        for revision in revisions {
            let (from, to) = match (revision.split_once(".."), revision.strip_prefix('^')) {
                (Some((from, to)), _) => (Some(from), Some(to)),
                (None, Some(from)) => (Some(from), None),
                (None, None) => (None, Some(revision.as_str())),
            };
            for (side, list) in [(from, &mut excluded), (to, &mut wanted)] {
                let Some(side) = side else { continue };
                let Some(commit) = self.repo.commit(&self.resolve(side)?)? else { return Ok(None) };
                list.push(commit);
            }
        }
        if !excluded.is_empty() {
            wanted = self.git().beyond(
                &wanted.iter().collect::<Vec<_>>(),
                &excluded,
                Some(MAX_PICKS + 1),
            )?;
            wanted.reverse();
        }
        Ok(Some(wanted).filter(|it| it.len() <= MAX_PICKS))
    }

    pub(super) fn add(&mut self, args: &[String]) {
        if Options::abbreviated(args, "").has("p patch i interactive e edit pathspec-from-file")
            || !args.iter().all(|it| is_known(it))
        {
            self.checkout.is_muddled = true;
        }
        self.checkout.is_muddled |= self.is_touched;
        self.checkout.adds.push((self.folder.clone(), args.to_vec()));
    }

    pub(super) fn stage(&mut self, verb: &str, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, "s source m message");
        let source = match (verb, &options.words()[..]) {
            ("restore", _) => options.value("s source").map(|it| self.resolve(it)).transpose()?,
            ("read-tree", [.., last]) => Some(self.resolve(last.trim_end_matches("^{tree}"))?),
            ("apply", _) if options.has("check stat numstat summary") && !options.has("apply") => {
                return Ok(());
            }
            // A patch in a file is taken for the agent's own edit, and one from a pipe for another commit's.
            ("apply", [] | ["-"]) => Some(Tip::Unknown),
            ("stash", ["branch", name, ..]) => {
                self.set_ref(&format!("refs/heads/{name}"), self.resolve("stash^")?)?;
                self.enter(Head::On(format!("refs/heads/{name}")))?;
                None
            }
            // With nothing to put aside, a stash and its return change nothing.
            ("stash", [] | ["push" | "save", ..])
                if !self.is_touched && self.git().uncommitted()?.is_empty() =>
            {
                return Ok(());
            }
            _ => None,
        };
        self.stage_from(source);
        Ok(())
    }

    /// Note that files have been changed, to those of `source` if there is one.
    pub(super) fn stage_from(&mut self, source: Option<Tip>) {
        self.checkout.is_muddled = true;
        let earlier = self.checkout.staged.take().map(|(source, _)| source);
        let both = self.repo.union(earlier.into_iter().chain(source));
        self.checkout.staged = both.map(|source| (source, Tip::Unknown));
    }

    pub(super) fn commit(&mut self, args: &[String], input: &str) -> Result<()> {
        let valued = "m message F file C reuse-message c reedit-message author date t template cleanup fixup squash trailer";
        let options = Options::abbreviated(args, valued);
        if options.has("dry-run") {
            return Ok(());
        } else if options.has("a all") {
            self.add(&["--update".to_owned(), ":/".to_owned()]);
        }
        let head = self.head()?;
        let adds = std::mem::take(&mut self.checkout.adds);
        let is_muddled = std::mem::take(&mut self.checkout.is_muddled)
            || !options.operands.is_empty()
            || options.has("p patch interactive");
        let mut text = message(&options, input);
        let (source, result) = if self.is_as_on_disk() && self.checkout.staged.is_none() {
            let source = self.pending();
            let mut parents: Vec<Tip> = [head.clone()].into_iter().chain(source.clone()).collect();
            if options.has("amend") {
                parents[0] = self.resolve("HEAD^")?;
                text = text.or(self.git().query(&["log", "-1", "--format=%B"])?);
            }
            let plan = Plan::Commit {
                root: self.root.clone(),
                parents,
                adds,
                message: text.unwrap_or_else(|| "Commit".to_owned()),
            };
            (source, if is_muddled { Tip::Unknown } else { self.repo.plan(plan) })
        } else {
            let (source, result) = self
                .checkout
                .staged
                .take()
                .map_or((None, head.clone()), |(source, result)| (Some(source), result));
            let is_clean = !is_muddled
                && !options.has("amend")
                && (self.root != self.git().root || self.git().uncommitted()?.is_empty());
            // The commit adds its message, which may hold a claim, to a tree that is already known.
            let worded = Plan::Merge { ours: head.clone(), theirs: result, message: text };
            (source, if is_clean { self.repo.plan(worded) } else { Tip::Unknown })
        };
        if let Some(source) = source {
            self.advance(&source, result)?;
        } else if let Head::On(name) = &self.checkout.head {
            // One's own commit is judged when it is pushed.
            self.overlay.refs.insert(name.clone(), Some(result));
        } else {
            self.checkout.head = Head::Detached(result);
        }
        self.checkout.has_moved = true;
        Ok(())
    }

    /// The commit whose merge, squash or pick waits on disk to be concluded.
    fn pending(&self) -> Option<Tip> {
        let bytes =
            PENDING.iter().find_map(|name| std::fs::read(self.git().git_dir.join(name)).ok())?;
        let text = String::from_utf8_lossy(&bytes);
        let is_id = |word: &&str| word.len() >= 40 && word.bytes().all(|it| it.is_ascii_hexdigit());
        let lines = text.lines().map(|line| line.strip_prefix("commit ").unwrap_or(line));
        let mut ids: Vec<Tip> =
            lines.filter(is_id).map(|id| Tip::Known(Commit(id.to_owned()))).collect();
        // A squash lists all its commits, newest first. An octopus merge lists its heads.
        ids.truncate(if text.starts_with("Squashed") { 1 } else { ids.len() });
        Some(self.repo.union(ids).unwrap_or(Tip::Unknown))
    }

    /// Verbs whose result is not worked out.
    pub(super) fn rewrite(&mut self, verb: &str, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, "P prefix m message b branch");
        match (verb, &options.words()[..]) {
            _ if options.has("abort quit show-current-patch dry-run analyze") => Ok(()),
            ("revert", _) => {
                self.checkout.is_muddled = true;
                if options.has("n no-commit") { Ok(()) } else { self.commit(&[], "") }
            }
            ("subtree", ["push", remote, name]) => {
                let name = name.rsplit(':').next().unwrap_or(name);
                let is_ours = self
                    .remote_named(&self.folder, remote)?
                    .is_some_and(|it| self.gate().remotes.contains(&it));
                if is_ours {
                    self.send(remote, &format!("refs/heads/{name}"), Some(Tip::Unknown), false)
                } else {
                    Ok(())
                }
            }
            ("subtree", ["split", ..]) => options
                .value("b branch")
                .map_or(Ok(()), |it| self.set_ref(&format!("refs/heads/{it}"), Tip::Unknown)),
            ("flow", ["release" | "hotfix", "finish", ..]) | ("filter-repo" | "fast-import", _) => {
                let default =
                    self.gate().default.as_ref().map(|it| it.name.clone()).unwrap_or_default();
                self.set_ref(&format!("refs/heads/{default}"), Tip::Unknown)
            }
            ("flow", _) => Ok(()),
            _ => self.advance(&Tip::Unknown, Tip::Unknown),
        }
    }
}

/// The message that options give, as far as it is known.
fn message(options: &Options, input: &str) -> Option<String> {
    let mut parts = options.values("m message");
    parts.extend((options.value("F file") == Some("-")).then_some(input));
    Some(parts.join("\n\n").replace(UNKNOWN, "")).filter(|it| !it.trim().is_empty())
}
