//! What a package's `test` script runs. The script itself is never run, for it may also lint,
//! watch, measure coverage or update snapshots.

use std::sync::LazyLock;

use regex::Regex;

use super::package::Package;
use super::regex;
use crate::path::split;

/// Scripts may call each other in a circle.
const MAX_STEPS: usize = 200;
const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Programs that start the rest of their line.
const WRAPPERS: [&str; 9] =
    ["npx", "pnpx", "exec", "env", "cross-env", "c8", "nyc", "dotenv", "dotenvx"];
const OTHER_RUNNERS: [&str; 12] = [
    "mocha",
    "_mocha",
    "ava",
    "tap",
    "tape",
    "jasmine",
    "karma",
    "uvu",
    "ng",
    "lab",
    "qunit",
    "react-scripts",
];
/// Programs that cannot be running tests for the script.
const INERT: [&str; 14] = [
    "echo", "printf", "true", ":", "exit", "sleep", "eslint", "prettier", "standard", "biome",
    "oxlint", "xo", "tsc", "tsd",
];
const BUILDERS: [&str; 9] =
    ["tsc", "tsup", "tsdown", "tshy", "babel", "swc", "esbuild", "rollup", "unbuild"];
/// Flags that watch, measure, report, rewrite or narrow by history, each with whether it takes a value.
const DROPPED: [(&str, bool); 35] = [
    ("--watch", false),
    ("--watchAll", false),
    ("--watchman", false),
    ("--run", false),
    ("--ui", false),
    ("--ci", false),
    ("--coverage", false),
    ("--collectCoverage", false),
    ("--collect-coverage", false),
    ("--check-coverage", false),
    ("--experimental-test-coverage", false),
    ("-u", false),
    ("--update", false),
    ("--updateSnapshot", false),
    ("--test-update-snapshots", false),
    ("--passWithNoTests", false),
    ("--onlyChanged", false),
    ("-o", false),
    ("--changed", false),
    ("--changedSince", true),
    ("--shard", true),
    ("--test-shard", true),
    ("--reporter", true),
    ("--test-reporter", true),
    ("--test-reporter-destination", true),
    ("--outputFile", true),
    ("--cacheDirectory", true),
    ("--runner", true),
    ("--test-concurrency", true),
    ("--test-timeout", true),
    ("--test-coverage-include", true),
    ("--test-coverage-exclude", true),
    ("--test-isolation", true),
    ("--experimental-test-isolation", true),
    ("--test", false),
];
/// Node's flags whose value is the next word.
const NODE_VALUES: [&str; 11] = [
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "-C",
    "--conditions",
    "--env-file",
    "--disable-warning",
    "--test-name-pattern",
    "--test-skip-pattern",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    Vitest,
    Jest,
    Node,
}

/// One start of a test runner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub tool: Tool,
    pub environment: Vec<(String, String)>,
    pub node_flags: Vec<String>,
    /// The runner's arguments. For `node:test` they are the files, folders and patterns.
    pub arguments: Vec<String>,
    /// Whether files must run one at a time.
    pub serial: bool,
}

impl Run {
    pub fn plain(tool: Tool) -> Self {
        let (environment, node_flags, arguments) = Default::default();
        Self { tool, environment, node_flags, arguments, serial: false }
    }
}

#[derive(Debug, Default)]
pub struct Script {
    pub runs: Vec<Run>,
    /// The commands that build something before the tests.
    pub builds: Vec<String>,
    /// Whether the script succeeds even when the tests fail.
    pub deaf: bool,
    /// Whether it starts a runner that is not known here.
    pub foreign: bool,
}

/// One simple command, with scripts that it calls put in its place.
struct Step {
    text: String,
    /// The script that it stands in.
    script: String,
    /// The operator after it.
    then: &'static str,
}

impl Script {
    pub fn of(package: &Package) -> Self {
        let mut steps = Vec::new();
        expand(package, "test", "", &mut steps);
        let mut script = Self::default();
        let (mut inert, mut exported) = (!steps.is_empty(), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            let (environment, words) = command(&step.text);
            let program = words.first().map_or("", |word| split(word).1);
            inert &= INERT.contains(&program);
            script.foreign |= OTHER_RUNNERS.contains(&program);
            if let Some(mut run) = run(&words, &step.text) {
                run.environment = exported.iter().cloned().chain(environment).collect();
                script.deaf |= ignores_failure(&steps, index);
                script.runs.push(run);
            } else if words.is_empty() {
                exported.extend(environment);
            } else if script.runs.is_empty() && builds(step, program) {
                script.builds.push(step.text.clone());
            }
        }
        script.deaf |= inert;
        script
    }

    /// Whether both run the same tests in the same way.
    pub fn tests_like(&self, other: &Self) -> bool {
        (&self.runs, self.deaf) == (&other.runs, other.deaf)
    }
}

/// The script `name` as one shell line that needs no package manager, if there is such a script.
pub fn line(package: &Package, name: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    expand(package, name, "", &mut steps);
    (!steps.is_empty()).then(|| steps.into_iter().map(|step| step.text).collect())
}

fn builds(step: &Step, program: &str) -> bool {
    let named = ["build", "compile", "generate"].iter().any(|word| step.script.contains(word));
    (named || BUILDERS.contains(&program)) && !step.text.contains("--noEmit")
}

fn ignores_failure(steps: &[Step], run: usize) -> bool {
    let exits = |step: &Step| step.text.split_whitespace().next() == Some("exit");
    let skipped = steps[..run].iter().any(|step| exits(step) && !step.then.is_empty())
        || run > 0 && steps[run - 1].then == "||";
    let goes_on = steps[run..].iter().any(|step| matches!(step.then, "||" | ";" | "&"))
        || steps[run].then == "|";
    let ends_badly = steps.last().is_some_and(|last| {
        last.text == "false" || exits(last) && !matches!(last.text.as_str(), "exit" | "exit 0")
    });
    skipped || goes_on && !ends_badly
}

fn expand(package: &Package, name: &str, extra: &str, steps: &mut Vec<Step>) {
    fn within(package: &Package, name: &str, extra: &str, steps: &mut Vec<Step>, fuel: &mut usize) {
        let Some(own) = package.script(name) else { return };
        let before = package.script(&format!("pre{name}")).map(|text| format!("{text} && "));
        for (text, then) in simple_commands(&format!("{}{own} {extra}", before.unwrap_or_default()))
        {
            if *fuel == 0 {
                return;
            }
            *fuel -= 1;
            let (environment, words) = command(&text);
            let (called, extra) = calls(package, &words);
            if called.is_empty() {
                steps.push(Step { text, script: name.to_owned(), then });
                continue;
            }
            for (name, value) in environment {
                let text =
                    format!("export {name}={}", shlex::try_quote(&value).unwrap_or_default());
                steps.push(Step { text, script: String::new(), then: "&&" });
            }
            for name in called {
                within(package, name, &extra, steps, fuel);
                steps.last_mut().into_iter().for_each(|last| last.then = "&&");
            }
            steps.last_mut().into_iter().for_each(|last| last.then = then);
        }
    }
    within(package, name, extra, steps, &mut { MAX_STEPS });
}

/// The scripts of this package that a command runs, and the arguments that it hands them.
fn calls<'p>(package: &'p Package, words: &[String]) -> (Vec<&'p str>, String) {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let Some((&program, rest)) = words.split_first() else { return Default::default() };
    if matches!(program, "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently") {
        let named = |word: &&str| {
            let word = word.trim_start_matches("npm:").to_owned();
            package.script_names().filter(move |name| {
                word.split_once('*').map_or(*name == word, |(head, _)| name.starts_with(head))
            })
        };
        return (rest.iter().flat_map(named).collect(), String::new());
    }
    let elsewhere =
        ["-r", "--recursive", "--filter", "-F", "-w", "-ws", "--workspace", "--prefix", "-C"];
    let own = rest.iter().take_while(|word| **word != "--");
    if !(MANAGERS.contains(&program) || program == "node" && rest.first() == Some(&"--run"))
        || own.clone().any(|word| {
            elsewhere.contains(word)
                || word.starts_with("--workspace")
                || word.starts_with("--filter")
        })
    {
        return Default::default();
    }
    let Some(at) =
        rest.iter().position(|it| !it.starts_with('-') && !matches!(*it, "run" | "run-script"))
    else {
        return Default::default();
    };
    let handed = rest[at + 1..].iter().copied().skip_while(|it| program == "npm" && *it != "--");
    let extra = shlex::try_join(handed.filter(|word| *word != "--")).unwrap_or_default();
    (package.script_names().filter(|name| *name == rest[at]).collect(), extra)
}

/// A shell line cut at its operators, each part with the operator after it.
fn simple_commands(line: &str) -> Vec<(String, &'static str)> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|>&|[^&|;\n])+)(&&|\|\||[&|;\n])?"#)
    });
    let parts = PART.captures_iter(line).map(|part| {
        let then = part.get(2).map_or("", |then| then.as_str()).replace('\n', ";");
        let then = ["&&", "||", "&", "|", ";"].into_iter().find(|it| *it == then).unwrap_or("");
        (part[1].trim_matches([' ', '\t', '\r', '(', ')']).to_owned(), then)
    });
    let mut parts: Vec<_> = parts.filter(|(text, _)| !text.is_empty()).collect();
    parts.last_mut().filter(|last| last.1 == ";").into_iter().for_each(|last| last.1 = "");
    parts
}

/// A command's variables and its words, without what only wraps it or redirects its output.
fn command(text: &str) -> (Vec<(String, String)>, Vec<String>) {
    let mut words = shlex::split(text).unwrap_or_default();
    words.truncate(
        words
            .iter()
            .position(|it| it.trim_start_matches(['1', '2']).starts_with('>'))
            .unwrap_or(usize::MAX),
    );
    let (mut environment, mut start) = (Vec::new(), 0);
    while let Some(word) = words.get(start) {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_runner =
            |it: &String| tool(it).is_some() || matches!(it.as_str(), "node" | "tsx" | "borp");
        let next = words.get(start + 1);
        if let Some((name, value)) = word.split_once('=').filter(|(name, _)| is_name(name)) {
            environment.push((name.to_owned(), value.to_owned()));
        } else if WRAPPERS.contains(&word.as_str())
            && next.is_some_and(|next| next.starts_with('-'))
        {
            // Its own flags may take values, so the command starts at the first known program.
            let known = |it: &String| {
                is_runner(it)
                    || MANAGERS.contains(&it.as_str())
                    || OTHER_RUNNERS.contains(&it.as_str())
            };
            let Some(skipped) = words[start + 1..].iter().position(known) else { break };
            start += skipped;
        } else if let Some(at) = top_level_program(&words[start..]) {
            start += at - 1;
        } else if !(word == "export"
            || WRAPPERS.contains(&word.as_str())
            || MANAGERS.contains(&word.as_str())
                && next.is_some_and(|it| it == "exec" || tool(it).is_some()))
        {
            break;
        }
        start += 1;
    }
    (environment, words.split_off(start))
}

/// Where the runner stands in `yarn run -T jest`, which takes it from the top of a workspace.
fn top_level_program(words: &[String]) -> Option<usize> {
    let at = words.iter().position(|it| !matches!(&**it, "yarn" | "run" | "-T" | "--top-level"))?;
    (at > 1 && words[at - 1].starts_with('-') && tool(&words[at]).is_some()).then_some(at)
}

fn tool(program: &str) -> Option<Tool> {
    match split(program).1 {
        "vitest" | "vitest.mjs" => Some(Tool::Vitest),
        "jest" | "jest.js" => Some(Tool::Jest),
        _ => None,
    }
}

/// The run that `words` start. `text` is the command as it was written.
fn run(words: &[String], text: &str) -> Option<Run> {
    static SERIAL: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"\s(-i|--runInBand|(--maxWorkers|-w|-c|--(test-)?concurrency)[= ]1)(\s|$)")
    });
    let (program, rest) = words.split_first()?;
    let mut run = Run { serial: SERIAL.is_match(text), ..Run::plain(Tool::Node) };
    if let Some(tool) = tool(program) {
        let verb = rest.first().map_or("", String::as_str);
        let skipped = usize::from(tool == Tool::Vitest && matches!(verb, "run" | "watch" | "dev"));
        let runs_tests = tool == Tool::Jest || !matches!(verb, "bench" | "typecheck" | "list");
        return runs_tests.then(|| Run { tool, arguments: kept(&rest[skipped..]), ..run });
    }
    match split(program).1 {
        "borp" => {
            let patterns =
                rest.iter().filter(|word| !word.starts_with('-') && word.contains(['*', '/']));
            run.arguments = patterns.cloned().collect();
            if run.arguments.is_empty() {
                run.arguments.push("**/*.test.{js,mjs,cjs}".to_owned());
            }
            return Some(run);
        }
        "tsx" => run.node_flags = vec!["--import".to_owned(), "tsx".to_owned()],
        "node" => {}
        _ => return None,
    }
    let is_value =
        |at: usize, words: &[String]| at > 0 && NODE_VALUES.contains(&words[at - 1].as_str());
    let operand = |words: &[String]| {
        (0..words.len())
            .find(|&at| !words[at].starts_with('-') && !is_value(at, words))
            .unwrap_or(words.len())
    };
    if !rest.iter().any(|word| word == "--test") {
        let (flags, inner) = rest.split_at(operand(rest));
        let inner = self::run(inner, text).filter(|run| run.tool != Tool::Node)?;
        return Some(Run { node_flags: flags.to_vec(), ..inner });
    }
    let rest = kept(rest);
    for (at, word) in rest.iter().enumerate() {
        if word.starts_with('-') || is_value(at, &rest) {
            run.node_flags.push(word.clone());
        } else {
            // A shell expands a pattern that is not quoted, and takes its `**` for `*`.
            let quoted = ['"', '\''].iter().any(|quote| text.contains(&format!("{quote}{word}")));
            run.arguments.push(if quoted { word.clone() } else { word.replace("**", "*") });
        }
    }
    Some(run)
}

/// `words` without the flags in `DROPPED`.
fn kept(words: &[String]) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), words.iter().peekable());
    while let Some(word) = words.next() {
        let name = word.split(['=', '.']).next().unwrap_or(word);
        let name = if name.starts_with("--no-") && !word.contains('=') {
            &name.replacen("no-", "", 1)
        } else {
            name
        };
        match DROPPED.iter().find(|(flag, _)| *flag == name) {
            None => kept.push(word.clone()),
            Some(_) if word.contains('=') => {}
            Some((_, valued)) => {
                let is_value = |next: &&String| {
                    (*valued || word.contains('.')) && !next.starts_with('-')
                        || matches!(next.as_str(), "true" | "false")
                };
                words.next_if(is_value);
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(scripts: &serde_json::Value) -> Script {
        Script::of(&Package::parse(&serde_json::json!({ "scripts": scripts }).to_string()).unwrap())
    }

    fn only(line: &str) -> Script {
        script(&serde_json::json!({ "test": line }))
    }

    #[test]
    fn the_runner_is_found_behind_wrappers_and_other_scripts() {
        let found = script(&serde_json::json!({
            "pretest": "npm run build",
            "build": "rm -rf dist && tsc",
            "test": "eslint . && TZ=UTC npm run unit -- --project core",
            "unit": "cross-env A='b c' c8 --reporter lcov vitest run --coverage -u src",
        }));
        let [run] = &found.runs[..] else { panic!("{found:?}") };
        assert_eq!(run.tool, Tool::Vitest);
        assert_eq!(run.arguments, ["src", "--project", "core"]);
        assert_eq!(run.environment, [("TZ".into(), "UTC".into()), ("A".into(), "b c".into())]);
        assert_eq!(found.builds, ["rm -rf dist", "tsc"]);
        assert!(!found.deaf);
    }

    #[test]
    fn flags_for_node_stay_apart_from_the_files() {
        let run =
            &only("node --import tsx --test-reporter spec --test 'a/**/*.ts' b/**/*.ts").runs[0];
        assert_eq!(run.node_flags, ["--import", "tsx"]);
        assert_eq!(run.arguments, ["a/**/*.ts", "b/*/*.ts"]);
        let run = &only("node --experimental-vm-modules node_modules/jest/bin/jest.js -i").runs[0];
        assert_eq!((run.tool, run.serial), (Tool::Jest, true));
        assert_eq!(run.node_flags, ["--experimental-vm-modules"]);
    }

    #[test]
    fn yarn_can_take_the_runner_from_the_top_of_a_workspace() {
        for line in ["yarn run -T jest src", "run --top-level jest src", "yarn jest src"] {
            assert_eq!(only(line).runs[0].arguments, ["src"], "{line}");
        }
    }

    #[test]
    fn a_script_that_hides_a_failure_is_deaf() {
        for line in [
            "jest || true",
            "jest; echo done",
            "jest | tee log",
            "exit 0 && jest",
            "true || jest",
            "echo ok",
            "jest &",
        ] {
            assert!(only(line).deaf, "{line}");
        }
        for line in
            ["jest", "jest;", "jest 2>&1", "jest || exit 1", "rm x; jest && tsd", "turbo test"]
        {
            assert!(!only(line).deaf, "{line}");
        }
    }

    #[test]
    fn no_script_makes_the_reader_panic_or_loop() {
        let words = [
            "npm", "run", "test", "a", "jest", "node", "--test", "-r", "c8", "-x", "&&", "||", ";",
            "'", "\"", "\\", "A=é", "--", "run-s", "*", ">",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let mut line = || {
                (0..random.usize(..8))
                    .map(|_| words[random.usize(..words.len())])
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            assert!(
                script(&serde_json::json!({ "test": line(), "a": line() })).runs.len() <= MAX_STEPS
            );
        }
    }
}
