//! Questions to git whose answers the line goes on to use, as in `$(git branch --show-current)`.

use anyhow::Result;

use crate::hook::agent::options::{Options, is_among};
use crate::hook::agent::state::State;
use crate::hook::agent::view::View;
use crate::hook::agent::world::{Head, Tip};
use crate::hook::agent::{Session, UNKNOWN, is_known};
use crate::process;

/// Verbs that can be put to the real repository: they write nothing and start no other program.
const SAFE: &str = "rev-parse symbolic-ref branch tag remote config describe merge-base for-each-ref show-ref rev-list log show";

/// Whether a verb that can also write is only being asked something.
pub fn only_lists(verb: &str, args: &[String]) -> bool {
    let options = || {
        Options::abbreviated(
            args,
            "contains no-contains merged no-merged points-at format sort f file type default comment value m",
        )
    };
    match verb {
        "branch" | "tag" => {
            let options = Options::abbreviated(
                args,
                if verb == "tag" {
                    "format sort m message F file u local-user cleanup trailer"
                } else {
                    "format sort"
                },
            );
            let writes = options.has(
                "d D delete m message M move c C copy u set-upstream-to unset-upstream edit-description",
            );
            let lists = options
                .has("l list contains no-contains merged no-merged points-at show-current")
                && !options.has("f force");
            !writes && (lists || options.operands.is_empty())
        }
        "symbolic-ref" => options().operands.len() < 2 && !options().has("d delete"),
        "remote" => options().operand(0).is_none_or(|it| is_among(it, "show get-url")),
        "worktree" | "stash" => options().operand(0).is_some_and(|it| is_among(it, "list show")),
        "replace" => args.is_empty() || options().has("l list"),
        "config" => {
            let options = options();
            let writes =
                options.has("unset unset-all add replace-all remove-section rename-section e edit");
            let reads = options.has("get get-all get-regexp get-urlmatch l list");
            !writes
                && (reads
                    || matches!(options.words()[..], ["get" | "list", ..])
                    || matches!(options.words()[..], [key] if key.contains('.')))
        }
        _ => false,
    }
}

impl Session {
    /// Whether a question succeeds and what it prints, if something listens and that can be known.
    pub(super) fn query(
        &mut self,
        verb: &str,
        args: &[String],
        state: &State,
    ) -> Result<Option<(bool, String)>> {
        let is_short = match verb {
            "log" | "rev-list" | "show" => {
                let prints_ids = verb == "rev-list"
                    || args.iter().any(|it| it.ends_with("%H") || it.ends_with("%h"));
                let is_plain = |arg: &String| {
                    !arg.starts_with('-')
                        || [
                            "-1",
                            "-n",
                            "-s",
                            "--max-count",
                            "--format",
                            "--pretty",
                            "--reverse",
                            "--tags",
                        ]
                        .iter()
                        .any(|it| arg.starts_with(it))
                };
                let is_bounded =
                    args.iter().any(|it| it.contains("..") || it.ends_with('1') || it == "-s");
                prints_ids && is_bounded && args.iter().all(is_plain)
            }
            // `--dirty` refreshes the index.
            _ => !args
                .iter()
                .any(|it| it.starts_with("--dirty") || it.starts_with("--broken") || it == "show"),
        };
        if state.output.is_none()
            || !is_among(verb, SAFE)
            || !is_short
            || !args.iter().all(|it| is_known(it))
        {
            return Ok(None);
        } else if !self.asks_git {
            self.skipped_query = true;
            return Ok(None);
        }
        let Some(view) = self.view(state)?.filter(|view| !view.is_lost) else { return Ok(None) };
        if let Some(answer) = view.modelled(verb, args)? {
            return Ok(Some((true, answer + "\n")));
        }
        let ignores_the_line = is_among(verb, "remote config")
            || args.iter().any(|it| it.ends_with("/HEAD") || it.starts_with("--git-"));
        let is_current = view.overlay.refs.keys().all(|it| it == "FETCH_HEAD")
            && view.checkout.previous.is_none();
        if view.root != view.git().root
            || !view.folder.is_dir()
            || !(is_current || ignores_the_line)
        {
            return Ok(None);
        }
        let mut command = view.git().command(&["-C"]);
        let output = process::capture(command.arg(&view.folder).arg(verb).args(args), b"")?;
        self.spend(output.stdout.len())?;
        Ok(Some((output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())))
    }
}

impl View {
    /// The answers that depend on what the line has done so far.
    fn modelled(&self, verb: &str, args: &[String]) -> Result<Option<String>> {
        let options = Options::mixed(args, "");
        Ok(match (verb, &options.words()[..], &self.checkout.head) {
            ("branch", [], _) if options.has("show-current") => {
                Some(self.branch().unwrap_or_default().to_owned())
            }
            ("rev-parse", ["HEAD" | "@"], _) if options.has("abbrev-ref") => {
                Some(self.branch().unwrap_or("HEAD").to_owned())
            }
            ("symbolic-ref", ["HEAD"], Head::On(_)) if options.has("short") => {
                self.branch().map(str::to_owned)
            }
            ("symbolic-ref", ["HEAD"], Head::On(name)) => Some(name.clone()),
            ("rev-parse", [], _) if options.has("show-toplevel") => {
                Some(self.root.to_string_lossy().into_owned())
            }
            ("rev-parse", [revision], _)
                if args.iter().all(|it| {
                    !it.starts_with('-') || is_among(it, "-q --quiet --verify --short")
                }) =>
            {
                match self.resolve(revision)? {
                    Tip::Unknown => None,
                    tip => Some(self.repo.commit(&tip)?.map_or(UNKNOWN.to_owned(), |it| it.0)),
                }
            }
            _ => None,
        })
    }
}
