//! The shell's own commands, and the small tools whose output often becomes a ref's name.

use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::options::{Options, is_among};
use super::state::{Flow, Paths, State};
use super::{Session, UNKNOWN, is_known};
use crate::hook::shell::{is_name, unescape};

/// Programs that change no file and start no other.
const READERS: &str = "ls grep egrep fgrep rg wc diff cmp stat file which type date sleep jq whoami id uname \
    hostname nl od du df tree seq expr let wait shopt umask hash ps printenv less more column uniq";

impl Session {
    /// Follow a builtin, or hand the state back if `name` is none.
    pub fn builtin(
        &mut self,
        name: &str,
        args: &[String],
        mut state: State,
    ) -> Result<Result<Paths, State>> {
        let succeeds = || args.first().is_none_or(|code| code == "0");
        Ok(Ok(match name {
            ":" | "true" => state.ends(Some(true)),
            "false" => state.ends(Some(false)),
            "exit" => vec![state.with(Flow::Exit(succeeds()))],
            "return" => vec![state.with(Flow::Return(succeeds()))],
            "break" => vec![state.with(Flow::Break)],
            "continue" => vec![state.with(Flow::Continue)],
            "cd" | "pushd" | "popd" | "chdir" | "Set-Location" => {
                self.change_folder(name, args, state)
            }
            "test" | "[" | "[[" => state.ends(test(name, args)),
            "read" => read(args, state),
            "set" | "shift" | "unset" => {
                rearrange(name, args, &mut state);
                state.ends(Some(true))
            }
            "eval" => self.source(&args.join(" "), state)?,
            "trap" => {
                let action = Options::leading(args, "").operand(0).unwrap_or_default().to_owned();
                self.source(&action, state.clone())?;
                state.ends(Some(true))
            }
            "alias" => {
                for (name, text) in args.iter().filter_map(|arg| arg.split_once('=')) {
                    let body = crate::hook::shell::parse(&format!("command {text} \"$@\""));
                    self.functions.extend(body.ok().map(|body| (name.to_owned(), body.into())));
                }
                state.ends(Some(true))
            }
            "printf" if args.len() > 2 && args[0] == "-v" => {
                state.set(&args[1], &printf(&args[2..]));
                state.ends(Some(true))
            }
            "echo" | "printf" | "pwd" | "basename" | "dirname" | "realpath" | "readlink"
            | "mktemp" | "cat" | "head" | "tail" | "cut" | "tr" | "base64" => {
                if state.output.is_some() {
                    let text =
                        self.printed(name, args, &state).unwrap_or_else(|| UNKNOWN.to_owned());
                    self.spend(text.len())?;
                    state.print(&text);
                }
                state.likely()
            }
            _ if is_among(name, READERS) => {
                state.print(UNKNOWN);
                state.ends(None)
            }
            _ => return Ok(Err(state)),
        }))
    }

    fn change_folder(&self, name: &str, args: &[String], before: State) -> Paths {
        let mut state = before.clone();
        let typed = Options::leading(args, "").operand(0).map(str::to_owned);
        if name == "popd" {
            let Some(back) = state.shell.pushed.pop() else { return before.ends(None) };
            (state.shell.folder, state.shell.is_lost) = back;
            return state.ends(Some(true));
        } else if name == "pushd" {
            state.shell.pushed.push((before.shell.folder.clone(), before.shell.is_lost));
        }
        let target = match typed.as_deref() {
            None => state.variable("HOME"),
            Some("-") => state.shell.variables.get("OLDPWD").and_then(|it| it.first().cloned()),
            Some(_) => typed,
        };
        enter(&mut state, target.as_deref().unwrap_or(UNKNOWN));
        let folder = &state.shell.folder;
        let exists = folder.is_dir()
            || self.made.iter().any(|made| made.starts_with(folder) || folder.starts_with(made));
        vec![
            state.with(Flow::Success),
            before.with(if exists { Flow::Mishap } else { Flow::Failure }),
        ]
    }

    fn printed(&mut self, name: &str, args: &[String], state: &State) -> Option<String> {
        let line = |text: &str| Some(format!("{text}\n"));
        let options = Options::mixed(args, if name == "cut" { "d f" } else { "n" });
        let first = options.operand(0);
        match name {
            "echo" => {
                let is_flag = |arg: &&String| {
                    arg.strip_prefix('-')
                        .is_some_and(|it| !it.is_empty() && it.chars().all(|c| "neE".contains(c)))
                };
                let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
                let text = if flags.concat().contains('e') {
                    unescape(&words.join(" "))
                } else {
                    words.join(" ")
                };
                if flags.concat().contains('n') { Some(text) } else { line(&text) }
            }
            "printf" => Some(printf(args.strip_prefix(&["--".to_owned()]).unwrap_or(args))),
            "pwd" if !state.shell.is_lost => line(state.shell.folder.to_str()?),
            "basename" if args.len() == 1 => line(Path::new(first?).file_name()?.to_str()?),
            "dirname" if is_known(first?) => line(
                Some(Path::new(first?).parent()?.to_str()?)
                    .filter(|it| !it.is_empty())
                    .unwrap_or("."),
            ),
            "realpath" | "readlink" if !state.shell.is_lost => line(state.path(first?).to_str()?),
            "mktemp" => {
                let path = format!("/tmp/landgate-to-be-made-{}", self.budget);
                self.made.push(path.clone().into());
                line(&path)
            }
            "cat" if first.is_some() => Some(
                options.operands.iter().take(8).map(|path| self.content(state, path)).collect(),
            ),
            "cat" => Some(state.input.to_string()),
            "tr" if options.has("d") && is_known(&state.input) => {
                let dropped = unescape(&first?.replace("[:space:]", " \\t\\n"));
                (!dropped.contains(['[', '-']))
                    .then(|| state.input.replace(|c| dropped.contains(c), ""))
            }
            _ if first.is_some() || !is_known(&state.input) => None,
            "base64" if options.has("d D decode") => {
                String::from_utf8(STANDARD.decode(state.input.replace('\n', "")).ok()?).ok()
            }
            "head" | "tail" => {
                let count: usize = options
                    .value("n")
                    .or(args.first()?.strip_prefix('-'))
                    .filter(|it| !it.starts_with('+'))?
                    .parse()
                    .ok()?;
                let lines: Vec<&str> = state.input.split_inclusive('\n').collect();
                let skipped = if name == "tail" { lines.len().saturating_sub(count) } else { 0 };
                Some(lines.into_iter().skip(skipped).take(count).collect())
            }
            "cut" => {
                let (delimiter, field) = (
                    options.value("d")?,
                    options.value("f")?.parse::<usize>().ok()?.checked_sub(1)?,
                );
                let cut = |row: &str| {
                    line(if row.contains(delimiter) {
                        row.split(delimiter).nth(field).unwrap_or_default()
                    } else {
                        row
                    })
                };
                state.input.lines().map(cut).collect()
            }
            _ => None,
        }
    }
}

/// Make `target` the current folder.
pub fn enter(state: &mut State, target: &str) {
    let old = if state.shell.is_lost {
        UNKNOWN.into()
    } else {
        state.shell.folder.to_string_lossy().into_owned()
    };
    state.set("OLDPWD", &old);
    if is_known(target) && !target.contains('*') {
        state.shell.is_lost &= !target.starts_with('/');
        state.shell.folder = state.path(target);
    } else {
        state.shell.is_lost = true;
    }
}

/// What `sed` makes of its input, if its script is one substitution of plain text.
pub fn substituted(script: &str, input: &str) -> Option<String> {
    let rest = script.strip_prefix('s')?;
    let ["", old, new, ""] = rest.split(rest.chars().next()?).collect::<Vec<_>>()[..] else {
        return None;
    };
    let (is_anchored, old) = old.strip_prefix('^').map_or((false, old), |old| (true, old));
    if !is_known(input) || [old, new].concat().contains(|c| "\0\\.*[$&(+?".contains(c)) {
        return None;
    }
    let edit = |row: &str| {
        if is_anchored && !row.starts_with(old) {
            row.to_owned()
        } else {
            row.replacen(old, new, 1)
        }
    };
    Some(input.split_inclusive('\n').map(edit).collect())
}

/// The outcome of a comparison of known strings.
fn test(name: &str, args: &[String]) -> Option<bool> {
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let args = if name == "[" { args.strip_suffix(&["]"])? } else { &args };
    if args.iter().any(|arg| arg.contains(['\0', '*', '?', '['])) {
        return None;
    }
    match args {
        [a, "=" | "==", b] => Some(a == b),
        [a, "!=", b] => Some(a != b),
        ["-z", text] => Some(text.is_empty()),
        ["-n", text] | [text] => Some(!text.is_empty()),
        _ => None,
    }
}

fn read(args: &[String], mut state: State) -> Paths {
    let options = Options::leading(args, "a d n N p t u");
    let names: Vec<&str> =
        options.words().into_iter().chain(options.value("a")).filter(|it| is_name(it)).collect();
    let input = state.input.clone();
    let splits_plainly = names.len() == 1 || !state.shell.variables.contains_key("IFS");
    if !is_known(&input) || options.has("a d n N u") || !splits_plainly || input.len() > 4096 {
        for name in names.into_iter().chain(["REPLY"]) {
            state.set(name, UNKNOWN);
        }
        return state.ends(None);
    }
    let (line, rest) = input.split_once('\n').unwrap_or((&input, ""));
    state.input = rest.into();
    state.set("REPLY", line);
    let mut words = line.trim().splitn(names.len().max(1), [' ', '\t']);
    for name in names {
        state.set(name, words.next().unwrap_or_default().trim());
    }
    state.ends(Some(input.contains('\n')))
}

fn rearrange(name: &str, args: &[String], state: &mut State) {
    let (options, variables) = (Options::leading(args, "o"), &mut state.shell.variables);
    if name == "unset" {
        variables.extend(options.operands.into_iter().map(|name| (name, [].into())));
    } else if name == "shift" {
        let count = args.first().and_then(|it| it.parse().ok()).unwrap_or(1);
        variables
            .entry("@".to_owned())
            .and_modify(|all| *all = all.get(count..).unwrap_or_default().into());
    } else if args.first().is_some_and(|it| it.starts_with('+')) {
        state.shell.stops_on_error = false;
    } else {
        state.shell.stops_on_error |= options.has("e") || options.values("o").contains(&"errexit");
        if options.separator.is_some() || !options.operands.is_empty() {
            variables.insert("@".to_owned(), options.operands.into());
        }
    }
}

fn printf(args: &[String]) -> String {
    let Some((format, values)) = args.split_first() else { return String::new() };
    // A separator for `xargs -0` serves as well as a line end.
    let format = unescape(&format.replace("\\0", "\\n"));
    let (mut values, mut text) = (values.iter().peekable(), String::new());
    loop {
        let (mut chars, mut consumed) = (format.chars(), false);
        while let Some(c) = chars.next() {
            match (c == '%').then(|| chars.next()) {
                None | Some(Some('%')) => text.push(c),
                Some(Some('s' | 'd' | 'q' | 'b')) => {
                    consumed = true;
                    text.extend(values.next().map(String::as_str));
                }
                Some(_) => return UNKNOWN.to_owned(),
            }
        }
        if text.len() > crate::hook::shell::MAX_BYTES {
            return UNKNOWN.to_owned();
        } else if !consumed || values.peek().is_none() {
            return text;
        }
    }
}
