//! Telling programs apart, and seeing through those that only start another.

use anyhow::Result;

use super::builtins::enter;
use super::options::{Options, is_among};
use super::state::{Flow, Paths, State};
use super::{Session, TooMuch, UNKNOWN, cost, for_a_person, inline, is_known, publish};
use crate::hook::landing::quoted;
use crate::hook::shell::is_name;

/// Programs that run their operands: the words that name them, their options that take a value,
/// and how many operands of their own come first.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("bundle exec", "", 0),
    ("bun x", "", 0),
    ("bunx", "p package", 0),
    ("busybox", "", 0),
    ("caffeinate", "t w", 0),
    ("chronic", "", 0),
    ("chrt", "", 1),
    ("command", "", 0),
    ("conda run", "n name p prefix", 0),
    ("corepack", "", 0),
    ("direnv exec", "", 1),
    ("doas", "u C", 0),
    ("dotenv", "e f v", 0),
    ("env", "u unset C chdir S split-string", 0),
    ("exec", "a", 0),
    ("flock", "w timeout E conflict-exit-code", 1),
    ("gtimeout", "k kill-after s signal", 1),
    ("hatch run", "", 0),
    ("ionice", "c class n classdata", 0),
    ("mise exec", "", 0),
    ("nice", "n adjustment", 0),
    ("nocorrect", "", 0),
    ("noglob", "", 0),
    ("nohup", "", 0),
    ("npm exec", "p package w workspace c call", 0),
    ("npx", "p package c call", 0),
    ("pdm run", "p project", 0),
    ("pipenv run", "", 0),
    ("pipx run", "spec python", 0),
    ("pixi run", "e environment", 0),
    ("pnpm dlx", "package", 0),
    ("pnpm exec", "", 0),
    ("pnpx", "", 0),
    ("poetry run", "", 0),
    ("proxychains", "f", 0),
    ("rustup run", "", 1),
    ("setsid", "", 0),
    ("ssh-agent", "a t", 0),
    ("sshpass", "p f d", 0),
    ("stdbuf", "i o e input output error", 0),
    ("strace", "e o p s", 0),
    ("sudo", "u user g group h host p prompt C D chdir R T U r t", 0),
    ("taskset", "", 1),
    ("time", "f format o output", 0),
    ("timeout", "k kill-after s signal", 1),
    ("unbuffer", "", 0),
    ("uv run", "with group extra p python project directory package env-file", 0),
    ("uv tool run", "from with p python", 0),
    ("uvx", "from with p python", 0),
    ("xcrun", "", 0),
    ("yarn dlx", "p package", 0),
    ("yarn exec", "", 0),
];
const SHELLS: &str = "sh bash dash zsh ksh ash fish";

impl Session {
    /// Follow one program with its arguments.
    pub fn program(&mut self, words: &[String], state: State) -> Result<Paths> {
        let Some((path, args)) = words.split_first() else { return Ok(state.ends(Some(true))) };
        self.spend(16 * words.len())?;
        self.deeper(state, |session, state| session.dispatch(path, args, state))
    }

    fn dispatch(&mut self, path: &str, args: &[String], state: State) -> Result<Paths> {
        let name = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".exe");
        // `npx lerna@8` starts lerna.
        let name = name.split_once('@').map_or(name, |(name, _)| name);
        let state = match self.builtin(name, args, state)? {
            Ok(paths) => return Ok(paths),
            Err(state) => state,
        };
        for (wrapper, valued, own) in WRAPPERS {
            let mut words = wrapper.split(' ');
            let length = words.clone().count() - 1;
            if words.next() == Some(name) && args.iter().take(length).eq(words) {
                return self.wrapped(name, &Options::leading(&args[length..], valued), *own, state);
            }
        }
        match name {
            "git" | "hub" => self.git(args, state),
            _ if name.starts_with("git-") => {
                self.git(&[&[name["git-".len()..].to_owned()], args].concat(), state)
            }
            // `$GIT push …`
            _ if name == UNKNOWN
                && args
                    .first()
                    .is_some_and(|it| is_among(it, "push merge rebase cherry-pick update-ref")) =>
            {
                self.git(args, state)
            }
            "gh" | "glab" => self.forge(name, args, state),
            "curl" | "wget" => {
                self.web_request(name, args, &state)?;
                self.writer(name, args, state)
            }
            "landgate" => self.landgate(args, state),
            _ if is_among(name, SHELLS) => self.shell(args, state),
            "source" | "." if !args.is_empty() => self.script(&args[0], &args[1..], state),
            "xargs" | "parallel" => self.xargs(args, state),
            "watch" => self.child(&Options::leading(args, "n interval").operands.join(" "), state),
            "su" | "script" | "runuser" | "nix-shell" | "pwsh" | "powershell" => {
                let args: Vec<String> = args
                    .iter()
                    .map(|it| if it == "-Command" { "-c" } else { it }.to_owned())
                    .collect();
                self.child(
                    Options::mixed(&args, "c command run")
                        .value("c command run")
                        .unwrap_or(UNKNOWN),
                    state,
                )
            }
            "awk" | "gawk" if args.iter().any(|it| it.contains("system(")) => {
                self.interpreter(name, &["-e".to_owned(), args.join(" ")], state)
            }
            _ if inline::is_interpreter(name) => self.interpreter(name, args, state),
            _ if publish::publishes(name, args) => {
                self.publish(name, args, &state)?;
                Ok(self.opaque(state))
            }
            _ if publish::uninstalls_gate(name, args) => {
                self.refuse_if_gated(&state, "uninstalling landgate would switch the gate off")?;
                Ok(self.opaque(state))
            }
            "npm" | "pnpm" | "yarn" | "bun" => self.package_script(name, args, state),
            _ if path.contains('/') && is_shell_script(&self.content(&state, path)) => {
                self.subshell(state, |session, state| session.script(path, args, state))
            }
            _ => self.writer(name, args, state),
        }
    }

    fn wrapped(
        &mut self,
        name: &str,
        options: &Options,
        own: usize,
        mut state: State,
    ) -> Result<Paths> {
        let mut words = options.operands.get(own..).unwrap_or_default().to_vec();
        match name {
            "command" if options.has("v V") => {
                // Its output is often run in turn, as in `$(command -v git) push`.
                state.print(&(words.join("\n") + "\n"));
                return Ok(state.ends(None));
            }
            "command" | "builtin" | "exec" => return self.program(&words, state),
            "flock" if words.first().is_some_and(|it| it == "-c") => {
                return self.child(&words[1..].join(" "), state);
            }
            "mise" if words.iter().any(|it| it == "--") => words.retain(|it| !it.contains('@')),
            _ => {}
        }
        if let Some(line) =
            options.value("S split-string c call").filter(|_| is_among(name, "env npx npm"))
        {
            words.splice(..0, shlex::split(line).unwrap_or_default());
        }
        self.subshell(state, |session, mut state| {
            if let Some(folder) =
                options.value(if name == "env" { "C chdir" } else { "D chdir directory" })
            {
                enter(&mut state, folder);
            }
            let mut rest = &words[..];
            while let Some((word, after)) = rest.split_first() {
                match word.split_once('=') {
                    Some((variable, value)) if is_name(variable) => state.set(variable, value),
                    _ if word == "--" || word == "-" => {}
                    _ => break,
                }
                rest = after;
            }
            session.program(rest, state)
        })
    }

    /// Source that a new shell runs.
    pub fn child(&mut self, text: &str, state: State) -> Result<Paths> {
        self.subshell(state, |session, mut state| {
            state.shell.stops_on_error = false;
            session.source(text, state)
        })
    }

    fn shell(&mut self, args: &[String], state: State) -> Result<Paths> {
        let switched_off = args.iter().take_while(|it| it.starts_with('+')).count();
        let options = Options::leading(&args[switched_off..], "o O rcfile init-file");
        let rest = options.operands.get(1..).unwrap_or_default();
        if options.has("n") {
            return Ok(state.ends(None));
        }
        self.subshell(state, |session, mut state| {
            state.shell.stops_on_error = options.has("e");
            let (text, arguments) = match options.operand(0) {
                Some(text) if options.has("c") => {
                    state.set("0", rest.first().map_or("sh", String::as_str));
                    (text.to_owned(), rest.get(1..).unwrap_or_default())
                }
                Some(path) if path != "-" && !options.has("s") => {
                    return session.script(path, rest, state);
                }
                _ => (
                    std::mem::replace(&mut state.input, UNKNOWN.into()).to_string(),
                    &options.operands[..],
                ),
            };
            session.with_arguments(arguments, state, |session, state| session.source(&text, state))
        })
    }

    /// A script in a file, as far as it can be followed.
    fn script(&mut self, path: &str, arguments: &[String], mut state: State) -> Result<Paths> {
        let text = self.content(&state, path);
        let is_on_disk =
            !path.starts_with("/dev/") && !self.written.contains_key(&state.path(path));
        state.set("0", path);
        state.set("BASH_SOURCE", path);
        self.stored_script(&text, is_on_disk, arguments, state)
    }

    pub fn stored_script(
        &mut self,
        text: &str,
        is_on_disk: bool,
        arguments: &[String],
        state: State,
    ) -> Result<Paths> {
        let (was_in_script, budget) = (self.in_script, self.budget);
        self.in_script |= is_on_disk;
        let paths = self
            .with_arguments(arguments, state.clone(), |session, state| session.source(text, state));
        self.in_script = was_in_script;
        match paths {
            Err(error) if is_on_disk && error.is::<TooMuch>() => {
                // The rest of the line still has to be followed.
                self.budget = budget / 2;
                Ok(self.opaque(state))
            }
            paths => paths,
        }
    }

    fn xargs(&mut self, args: &[String], mut state: State) -> Result<Paths> {
        let options =
            Options::leading(args, "I J n L P j s d a E max-args max-procs delimiter arg-file");
        let mut input = std::mem::replace(&mut state.input, UNKNOWN.into()).to_string();
        if let Some(file) = options.value("a arg-file") {
            input = self.content(&state, file);
        }
        let mut command = options.operands.clone();
        if let Some(at) = command.iter().position(|word| word == ":::") {
            input = command.split_off(at)[1..].join("\n");
        }
        if let Some(delimiter) = options.value("d delimiter") {
            input = input.replace(&crate::hook::shell::unescape(delimiter), "\n");
        }
        if command.is_empty() {
            command.push("echo".to_owned());
        }
        let holds_braces = command.iter().any(|word| word.contains("{}"));
        let marker = options
            .value("I J replace")
            .or((holds_braces || options.has("i replace")).then_some("{}"));
        let mut items: Vec<String> = match marker {
            Some(_) => input.lines().map(|line| line.trim().to_owned()).collect(),
            None => shlex::split(&input).unwrap_or_else(|| vec![UNKNOWN.to_owned()]),
        };
        if items.len() > 100 {
            items = vec![UNKNOWN.to_owned()];
        }
        let batch =
            options.value("n max-args L").and_then(|it| it.parse().ok()).filter(|&it| it > 0);
        let lines: Vec<Vec<String>> = match marker {
            Some(marker) => items
                .iter()
                .map(|item| command.iter().map(|word| word.replace(marker, item)).collect())
                .collect(),
            None if items.is_empty() && !options.has("r no-run-if-empty") => vec![command],
            None => items
                .chunks(batch.unwrap_or(usize::MAX))
                .map(|items| [&command, items].concat())
                .collect(),
        };
        lines.iter().try_fold(vec![state.with(Flow::Success)], |paths, words| {
            self.spend(words.iter().map(String::len).sum())?;
            self.then(paths, |session, state| {
                session.subshell(state, |session, state| session.program(words, state))
            })
        })
    }

    fn interpreter(&mut self, name: &str, args: &[String], state: State) -> Result<Paths> {
        let is_python = name.starts_with("py");
        let options =
            Options::leading(args, if is_python { "c m W X" } else { "e eval p print r require" });
        if is_python
            && let Some(at) = args.iter().position(|arg| arg == "-m").filter(|_| options.has("m"))
        {
            return self.program(&args[at + 1..], state);
        } else if publish::publishes(name, args) {
            self.publish(name, args, &state)?;
        } else if name == "perl"
            && args.iter().any(|arg| arg.starts_with('-') && arg.contains('i') && arg.len() < 9)
        {
            return self.writer(name, args, state);
        }
        let reads_input = options.operand(0).is_none_or(|it| it == "-").then_some(&*state.input);
        let written = options
            .operand(0)
            .and_then(|path| self.written.get(&state.path(path)))
            .map(String::as_str);
        let code = options
            .value("c e eval p print")
            .or(reads_input)
            .or(written)
            .unwrap_or_default()
            .to_owned();
        self.spend(code.len())?;
        let effects = inline::effects(&code, is_among(name, "perl ruby php"));
        for path in &effects.files {
            self.spend(cost::FILE)?;
            self.guard_file(&state, path, &super::files::Edit::unknown())?;
        }
        let lines: Vec<String> = effects
            .commands
            .iter()
            .map(|words| match &words[..] {
                [line] => line.clone(),
                _ => words
                    .iter()
                    .map(|it| if is_known(it) { quoted(it) } else { UNKNOWN.to_owned() })
                    .collect::<Vec<_>>()
                    .join(" "),
            })
            .collect();
        let paths = lines.iter().try_fold(vec![state.with(Flow::Success)], |paths, line| {
            self.then(paths, |session, state| session.child(line, state))
        })?;
        self.then(paths, |session, state| Ok(session.opaque(state)))
    }

    fn landgate(&mut self, args: &[String], mut state: State) -> Result<Paths> {
        let options = Options::mixed(args, "reason key base head");
        match options.words()[..] {
            _ if options.has("h help") => {}
            ["approve", ..] => return Err(for_a_person(super::forge::ONLY_A_PERSON)),
            ["attest", "sign", ..] if options.has("verdict") => {
                return Err(for_a_person(
                    "signing a verdict from a file is for a person or for CI",
                ));
            }
            ["init", ..] if options.has("uninstall") && !options.has("dry-run") => {
                return Err(for_a_person("`landgate init --uninstall` would switch the gate off"));
            }
            ["init" | "review", ..] => self.touched = true,
            _ => {}
        }
        state.print(UNKNOWN);
        Ok(state.ends(None))
    }
}

fn is_shell_script(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    first
        .strip_prefix("#!")
        .map_or(is_known(first), |line| line.split([' ', '/']).any(|word| is_among(word, SHELLS)))
}
