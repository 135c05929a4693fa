//! Git's command line: its own options, aliases, and which verbs can move a ref.

mod branches;
mod history;
mod push;
mod query;
mod remotes;
mod settings;

use anyhow::Result;

use super::builtins::enter;
use super::files::Edit;
use super::options::{Options, is_among};
use super::state::{Flow, Paths, State};
use super::view::View;
use super::world::{Made, Tip};
use super::{Session, UNKNOWN, is_known};
use crate::hook::landing::quoted;
use crate::hook::place::Place;
use crate::process;

/// Verbs that move no branch and change no tracked file. Git lets no alias hide them.
const READING: &str = "status log diff show grep blame annotate shortlog describe reflog whatchanged cherry range-diff \
    rev-parse rev-list merge-base merge-tree for-each-ref show-ref show-branch name-rev cat-file ls-files ls-tree \
    ls-remote diff-tree diff-index diff-files check-ignore check-attr check-ref-format check-mailmap count-objects \
    format-patch archive bundle fsck gc prune repack pack-refs maintenance verify-commit verify-tag var version help \
    notes hash-object write-tree mktree commit-tree patch-id interpret-trailers difftool request-pull hook lfs credential";
/// Verbs that change the index or the files, and no branch.
const MUDDLING: &str = "rm mv clean submodule sparse-checkout update-index checkout-index mergetool rerere bisect merge-file";
/// Verbs whose effect matters only to a later command.
const PREPARING: &str = "add stage tag stash init clone restore apply read-tree";
/// Verbs that answer a question by their exit code.
const ASKING: &str = "diff grep rev-parse merge-base show-ref cat-file ls-files ls-remote diff-index diff-files describe \
    check-ignore config symbolic-ref";

/// How a command is expected to end.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Likely,
    /// It may well fail, and then changes nothing.
    Either,
}

impl Session {
    pub fn git(&mut self, args: &[String], state: State) -> Result<Paths> {
        let options =
            Options::leading(args, "C c git-dir work-tree namespace config-env attr-source");
        let Some((verb, args)) = options.operands.split_first() else { return Ok(state.likely()) };
        if options.has("h help") || args.first().is_some_and(|it| it == "--help" || it == "-h") {
            return Ok(state.likely());
        }
        self.subshell(state, |session, mut state| {
            for folder in options.values("C") {
                enter(&mut state, folder);
            }
            let named = state.shell.variables.get("GIT_DIR").and_then(|it| it.first().cloned());
            if let Some(folder) = options.value("git-dir").map(str::to_owned).or(named) {
                enter(&mut state, &folder);
            }
            settings::export(&options, &mut state);
            session.verb(verb, args, state)
        })
    }

    fn verb(&mut self, verb: &str, args: &[String], mut state: State) -> Result<Paths> {
        if verb == "lfs"
            && Options::mixed(args, "").has("f force")
            && args.iter().any(|it| is_among(it, "install update"))
        {
            self.refuse_if_gated(&state, "this would overwrite the gate's pre-push hook")?;
        }
        let is_reading = is_among(verb, READING) || query::only_lists(verb, args);
        if is_reading {
            let answer = self.query(verb, args, &state)?;
            state.print(answer.as_ref().map_or(UNKNOWN, |(_, text)| text));
            return Ok(match answer {
                Some((succeeded, _)) => state.ends(Some(succeeded)),
                None if is_among(verb, ASKING) => state.ends(None),
                None => state.likely(),
            });
        }
        state.print(UNKNOWN);
        self.guard_removals(verb, args, &state)?;
        if verb == "rebase" {
            for line in Options::abbreviated(args, "x exec").values("x exec") {
                self.child(line, state.clone())?;
            }
        }
        if !self.asks_git && self.can_wait(verb, args, &state) {
            return Ok(state.ends(None));
        }
        self.need_git()?;
        let mut after = state.clone();
        let ending = match verb {
            "init" | "clone" => self.new_repository(verb, args, &mut after)?,
            "config" => self.configure(args, &mut after)?,
            _ => {
                let Some(mut view) = self.view(&state)? else { return Ok(state.likely()) };
                view.settings = settings::exported(&state);
                let ending = match verb {
                    "push" | "send-pack" => self.push(verb, args, &mut view, &state)?,
                    "worktree" => self.worktree(args, &mut view, &mut after)?,
                    // A patch that the line itself has made is as good as piped.
                    "apply"
                        if args.iter().any(|it| {
                            self.written.get(&state.path(it)).is_some_and(|it| !is_known(it))
                        }) =>
                    {
                        view.stage_from(Some(Tip::Unknown));
                        Ending::Likely
                    }
                    _ => match view.follow(verb, args, &state.input)? {
                        Some(ending) => ending,
                        None => return self.alias(verb, args, &view, state),
                    },
                };
                view.store(&mut after);
                ending
            }
        };
        let failure = if ending == Ending::Likely { Flow::Mishap } else { Flow::Failure };
        Ok(vec![after.with(Flow::Success), state.with(failure)])
    }

    /// Judge the files that a verb deletes. The agents' settings are often not yet committed.
    fn guard_removals(&mut self, verb: &str, args: &[String], state: &State) -> Result<()> {
        let options = Options::abbreviated(args, "e exclude");
        let mut paths = Vec::new();
        if is_among(verb, "rm mv") && !options.has("cached n dry-run") {
            paths = options.operands;
        } else if verb == "clean"
            && options.has("f force")
            && !options.has("n dry-run i interactive")
            && args.iter().all(|it| is_known(it))
            && let Some(view) =
                self.view(state)?.filter(|view| view.folder.is_dir() && !view.is_lost)
        {
            let mut command = view.git().command(&["-C"]);
            command.arg(&view.folder).args(["clean", "--dry-run"]).env("LC_ALL", "C");
            command.args(
                ["d", "x", "X"].iter().filter(|it| options.has(it)).map(|it| format!("-{it}")),
            );
            command.args(options.values("e exclude").iter().map(|it| format!("--exclude={it}")));
            let listing = process::capture(command.arg("--").args(&options.operands), b"")?.stdout;
            paths.extend(
                String::from_utf8_lossy(&listing)
                    .lines()
                    .filter_map(|it| Some(it.strip_prefix("Would remove ")?.to_owned())),
            );
        }
        paths.iter().try_for_each(|path| self.guard_file(state, path, &Edit::Remove))
    }

    /// Whether the first pass can step over a command: on its own it cannot be refused.
    fn can_wait(&mut self, verb: &str, args: &[String], state: &State) -> bool {
        let options = Options::abbreviated(args, "");
        self.skipped_staging |=
            is_among(verb, "restore apply read-tree") || (verb == "checkout" && args.len() > 1);
        match verb {
            "commit" => {
                let merging = |place: Place| {
                    history::PENDING.iter().any(|name| place.git_dir.join(name).exists())
                };
                let is_unsure = state.shell.is_lost || self.skipped_staging;
                !is_unsure && !Place::around(&state.shell.folder).is_some_and(merging)
            }
            "checkout" | "switch" => !options.has("b B c C create force-create orphan t track"),
            "fetch" => !args.iter().any(|arg| arg.contains([':', '\0'])),
            "config" => !settings::could_switch_off(args),
            "stash" => options.operand(0) != Some("branch"),
            _ => is_among(verb, PREPARING) || is_among(verb, MUDDLING),
        }
    }

    fn alias(
        &mut self,
        verb: &str,
        args: &[String],
        view: &View,
        mut state: State,
    ) -> Result<Paths> {
        if !is_known(verb) && !self.in_script && args.iter().any(|arg| arg.contains(':')) {
            return self.verb("push", args, state);
        }
        let Some(text) = view.setting(&format!("alias.{verb}"))? else {
            return Ok(self.opaque(state));
        };
        if let Some(line) = text.strip_prefix('!') {
            enter(&mut state, &view.root.to_string_lossy());
            let line = if args.is_empty() { line.to_owned() } else { format!("{line} \"$@\"") };
            return self.with_arguments(args, state, |session, state| session.child(&line, state));
        }
        let words = shlex::split(&text).unwrap_or_else(|| vec![quoted(&text)]);
        self.program(&[&["git".to_owned()], &words[..], args].concat(), state)
    }

    fn new_repository(&mut self, verb: &str, args: &[String], state: &mut State) -> Result<Ending> {
        let options = Options::abbreviated(
            args,
            "b branch initial-branch o origin depth c config reference template filter j jobs",
        );
        let (url, typed) = if verb == "init" {
            (None, options.operand(0))
        } else {
            (options.operand(0), options.operand(1))
        };
        let named = url.map(|url| {
            url.trim_end_matches('/')
                .rsplit(['/', ':'])
                .next()
                .unwrap_or(url)
                .trim_end_matches(".git")
        });
        let folder = state.path(typed.or(named).unwrap_or("."));
        // In an existing repository both do nothing.
        if state.shell.is_lost || folder.join(".git").exists() || folder.join("HEAD").exists() {
            return Ok(Ending::Likely);
        }
        let mut made = Made::Fresh;
        if let Some(url) = url
            && let Some(view) = self.view(&State::new(self.start.clone()))?
            && !matches!(view.remote_named(&state.shell.folder, url)?.as_deref(), None | Some("."))
        {
            made = Made::Clone(view.root);
        }
        self.made.push(folder.clone());
        state.world.made.push((folder, made));
        Ok(Ending::Likely)
    }
}

impl View {
    /// Judge and model a verb. `None` if git has no such verb.
    fn follow(&mut self, verb: &str, args: &[String], input: &str) -> Result<Option<Ending>> {
        match verb {
            "checkout" | "switch" => return self.switch(verb, args).map(Some),
            "branch" => self.branch_command(args)?,
            "tag" => self.tag(args)?,
            "update-ref" => self.update_ref(args, input)?,
            "symbolic-ref" => self.symbolic_ref(args)?,
            "reset" => self.reset(args)?,
            "merge" => self.merge(args, input)?,
            "rebase" => self.rebase(args)?,
            "cherry-pick" => self.cherry_pick(args)?,
            "commit" => self.commit(args, input)?,
            "add" | "stage" => self.add(args),
            "restore" | "apply" | "read-tree" | "stash" => self.stage(verb, args)?,
            "am" | "revert" | "filter-branch" | "filter-repo" | "fast-import" | "subtree"
            | "flow" => self.rewrite(verb, args)?,
            "fetch" => drop(self.fetch(&Options::abbreviated(args, remotes::FETCH_VALUED))?),
            "pull" => self.pull(args)?,
            "remote" => self.remote(args)?,
            "replace" => self.refuse_if_gated(
                "a replacement would make git merge other commits than those that were judged",
            )?,
            _ if is_among(verb, MUDDLING) => self.checkout.is_muddled = true,
            _ => return Ok(None),
        }
        Ok(Some(Ending::Likely))
    }

    /// The tip that a revision names, or the current one.
    fn resolve_or_head(&self, revision: Option<&str>) -> Result<Tip> {
        self.resolve(revision.unwrap_or("HEAD"))
    }
}
