//! Programs that change the files named in their arguments.

use std::path::{Path, PathBuf};

use anyhow::Result;
use strum::IntoEnumIterator;

use super::builtins::substituted;
use super::files::{Edit, matches};
use super::options::Options;
use super::state::{Flow, Paths, State};
use super::{Session, UNKNOWN, event};
use crate::hook::host::Host;
use crate::policy::enforcement::wildcard;

/// How far `find` is followed. The guarded files lie within three levels of a working tree's top.
const FIND_DEPTH: usize = 4;

impl Session {
    /// Follow a program that may write files. An unknown one is taken to write none that matter.
    pub fn writer(&mut self, name: &str, args: &[String], mut state: State) -> Result<Paths> {
        let all = |paths: &[String], edit: &dyn Fn() -> Edit| {
            paths.iter().map(|path| (path.clone(), edit())).collect()
        };
        let mixed = |valued| Options::mixed(args, valued);
        let edits: Vec<(String, Edit)> = match name {
            "mkdir" => {
                self.made.extend(mixed("m mode").operands.iter().map(|it| state.path(it)));
                return Ok(state.likely());
            }
            "rm" | "unlink" | "shred" | "trash" | "rimraf" | "Remove-Item" => {
                all(&mixed("").operands, &|| Edit::Remove)
            }
            "truncate" | "ed" | "ex" | "vi" | "vim" | "nano" | "patch" | "Set-Content" => {
                all(&mixed("s size c i input").operands, &Edit::unknown)
            }
            "touch" => all(&mixed("d t r").operands, &|| Edit::Append(String::new())),
            "chmod" => {
                let mut words = args
                    .iter()
                    .filter(|it| !matches!(it.as_str(), "-R" | "-v" | "-f" | "--" | "--recursive"));
                let stays_runnable = words.next().is_some_and(|mode| keeps_running(mode));
                // Not remembered as an edit, since the content stays as it is.
                for path in words.filter(|_| !stays_runnable) {
                    self.guard_file(&state, path, &Edit::Remove)?;
                }
                Vec::new()
            }
            "cp" | "mv" | "ln" | "install" | "rsync" => self.copies(name, args, &state),
            "tee" | "sponge" => {
                let (options, text) = (mixed(""), state.input.to_string());
                state.print(&text);
                all(&options.operands, &|| {
                    if options.has("a append") {
                        Edit::Append(text.clone())
                    } else {
                        Edit::Write(text.clone())
                    }
                })
            }
            "sed" | "gsed" | "perl" | "awk" | "gawk" | "yq" => {
                let options = mixed("e expression f file");
                if !options.has("i in-place inplace") {
                    let plain =
                        if let [script] = args { substituted(script, &state.input) } else { None };
                    state.print(plain.as_deref().unwrap_or(UNKNOWN));
                    return Ok(state.likely());
                }
                let scripts = usize::from(!options.has("e expression f file"));
                let files = options.operands.get(scripts..).unwrap_or_default();
                // `-ie` and `-pie` hide which operand is the script, so the last one always counts.
                all(if files.is_empty() { &args[args.len() - 1..] } else { files }, &Edit::unknown)
            }
            "dd" => args
                .iter()
                .filter_map(|it| Some((it.strip_prefix("of=")?.to_owned(), Edit::unknown())))
                .collect(),
            "curl" | "sort" => mixed("o output")
                .values("o output")
                .into_iter()
                .map(|it| (it.to_owned(), Edit::unknown()))
                .collect(),
            "wget" => mixed("O output-document")
                .values("O output-document")
                .into_iter()
                .map(|it| (it.to_owned(), Edit::unknown()))
                .collect(),
            "apply_patch" => event::patched(args.first().map_or(&*state.input, String::as_str)),
            "find" => return self.find(args, state),
            "pre-commit" | "prek" | "lefthook" | "husky" => {
                let overwrites =
                    args.iter().any(|it| matches!(it.as_str(), "-f" | "--force" | "--overwrite"));
                let names_the_hook = args.iter().any(|it| it.ends_with("pre-push"));
                if overwrites && names_the_hook {
                    self.refuse_if_gated(&state, "this would overwrite the gate's pre-push hook")?;
                }
                return Ok(self.opaque(state));
            }
            _ => return Ok(self.opaque(state)),
        };
        for (path, edit) in edits {
            self.write(&state, &path, edit)?;
        }
        if name != "tee" {
            state.print(UNKNOWN);
        }
        Ok(state.likely())
    }

    fn copies(&mut self, name: &str, args: &[String], state: &State) -> Vec<(String, Edit)> {
        let options = Options::mixed(
            args,
            if name == "rsync" { "e exclude include" } else { "t target-directory m mode o g S" },
        );
        let mut sources = options.words();
        let Some(target) = options.value("t target-directory").or_else(|| sources.pop()) else {
            return Vec::new();
        };
        let is_folder = state.path(target).is_dir() && !options.has("T no-target-directory");
        let mut edits = Vec::new();
        for source in sources {
            let files = matches(&state.shell.folder.join(source));
            for file in files.iter().take(100) {
                let inside = file.file_name().filter(|_| is_folder && !source.ends_with("/."));
                let path = Path::new(target).join(inside.unwrap_or_default());
                // A folder may bring any file with it.
                let edit = if file.is_dir() {
                    Edit::Remove
                } else {
                    Edit::Write(self.content(state, &file.to_string_lossy()))
                };
                edits.push((path.to_string_lossy().trim_end_matches('/').to_owned(), edit));
            }
            edits.extend((name == "mv").then(|| (source.to_owned(), Edit::Remove)));
        }
        edits
    }

    /// `find` with `-delete` or `-exec`, followed for the files in hidden folders that it would reach.
    fn find(&mut self, args: &[String], mut state: State) -> Result<Paths> {
        let after = |flags: &[&str]| {
            args.iter().position(|it| flags.contains(&it.as_str())).map(|at| &args[at + 1..])
        };
        let action = match after(&["-exec", "-execdir", "-ok"]) {
            Some(rest) => rest.iter().take_while(|it| *it != ";" && *it != "+").cloned().collect(),
            None if after(&["-delete"]).is_some() => vec!["rm".to_owned(), "{}".to_owned()],
            None => Vec::new(),
        };
        if action.is_empty() && state.output.is_none() {
            return Ok(state.likely());
        }
        let mut roots: Vec<&str> = args
            .iter()
            .take_while(|it| !it.starts_with(['-', '(', '!']))
            .map(String::as_str)
            .collect();
        roots.extend(roots.is_empty().then_some("."));
        let name = after(&["-name", "-iname"]).and_then(<[String]>::first);
        let has_other_tests = args.iter().any(|it| {
            matches!(
                it.as_str(),
                "-not"
                    | "!"
                    | "-prune"
                    | "-empty"
                    | "-mtime"
                    | "-mmin"
                    | "-size"
                    | "-regex"
                    | "-newer"
                    | "-path"
            )
        });
        let mut found = vec![UNKNOWN.to_owned()];
        for root in roots.into_iter().filter(|_| !has_other_tests) {
            let root = state.path(root);
            for file in guarded_below(&root) {
                let fits = name.is_none_or(|it| {
                    wildcard(it, &file.file_name().unwrap_or_default().to_string_lossy())
                });
                let wants_folders =
                    after(&["-type"]).and_then(<[String]>::first).is_some_and(|it| it == "d");
                found.extend((fits && !wants_folders).then(|| file.to_string_lossy().into_owned()));
            }
        }
        if action.is_empty() {
            state.print(&(found.join("\n") + "\n"));
            return Ok(state.likely());
        }
        found.iter().try_fold(vec![state.with(Flow::Success)], |paths, file| {
            let words: Vec<String> = action.iter().map(|word| word.replace("{}", file)).collect();
            self.then(paths, |session, state| {
                session.subshell(state, |session, state| session.program(&words, state))
            })
        })
    }
}

/// The gate's hook and settings files at or below a folder.
fn guarded_below(root: &Path) -> Vec<PathBuf> {
    let names = Host::iter().map(Host::settings).chain([".git/hooks/pre-push", ".husky/pre-push"]);
    let names: Vec<&str> = names.collect();
    let files = root
        .ancestors()
        .take(FIND_DEPTH)
        .flat_map(|top| names.iter().map(move |name| top.join(name)));
    files.filter(|file| file.starts_with(root) && file.exists()).collect()
}

/// Whether a file's owner can still read and run it after `chmod MODE`.
fn keeps_running(mode: &str) -> bool {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        return bits & 0o500 == 0o500;
    }
    mode.split(',').all(|clause| {
        let Some(at) = clause.find(['+', '-', '=']) else { return false };
        let (who, change) = clause.split_at(at);
        let is_owner = who.is_empty() || who.contains(['u', 'a']);
        let loses = if change.starts_with('=') {
            !change.contains('x')
        } else {
            change.split('-').skip(1).any(|it| it.contains(['x', 'r']))
        };
        !(is_owner && loses)
    })
}
