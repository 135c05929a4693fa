//! Package publishing, which ships the working tree.

use anyhow::Result;
use serde_json::Value;

use super::builtins::enter;
use super::files::Edit;
use super::options::{Options, is_among};
use super::state::{Paths, State};
use super::{Session, UNKNOWN};

/// Programs, and the first operands with which they publish.
const PUBLISHERS: &[(&str, &str)] = &[
    ("npm", "publish"),
    ("npm", "publis"),
    ("npm", "publi"),
    ("npm", "publ"),
    ("npm", "pub"),
    (
        "pnpm yarn bun deno jsr lerna changeset cargo uv poetry hatch flit pdm rye maturin vsce ovsx swift",
        "publish",
    ),
    ("yarn", "npm publish"),
    ("pnpm", "recursive publish"),
    ("pnpm yarn", "changeset publish"),
    ("pnpm yarn", "lerna publish"),
    ("cargo", "workspaces publish"),
    ("release-plz goreleaser", "release"),
    ("twine maturin cabal stack conan anaconda", "upload"),
    ("gem nuget", "push"),
    ("dotnet", "nuget push"),
    ("pod", "trunk push"),
    ("dart flutter", "pub publish"),
    ("mix", "hex.publish"),
    ("semantic-release release-it np goreleaser", ""),
];
/// Options that may come before the verb with a value of their own.
const VALUED: &str = "C prefix dir cwd directory project manifest-path w workspace F filter registry userconfig \
    loglevel config color Z tag access otp p package";
const FOLDERS: &str = "C prefix dir cwd directory project";

pub fn publishes(name: &str, args: &[String]) -> bool {
    let is_listed = PUBLISHERS.iter().any(|(programs, _)| is_among(name, programs));
    if !is_listed
        && !is_among(name, "mvn mvnw gradle gradlew")
        && !args.iter().any(|it| it.ends_with("setup.py"))
    {
        return false;
    }
    let options = options(name, args);
    if options.has("dry-run dryrun h help V version snapshot")
        || (is_among(name, "cargo dart flutter") && options.has("n"))
    {
        return false;
    }
    let mut words = options.words();
    words.retain(|word| !word.starts_with('+'));
    match words[..] {
        ["workspace" | "workspaces", _, ..] if name == "yarn" => drop(words.drain(..2)),
        ["release", ..] if name == "cargo" => return options.has("x execute"),
        [script, ..] if script.ends_with("setup.py") => return words.contains(&"upload"),
        _ if name.starts_with("mvn") => {
            return words.iter().any(|it| is_among(it, "deploy release:perform"));
        }
        _ if name.starts_with("gradle") => {
            let task = |word: &&str| {
                word.rsplit(':')
                    .next()
                    .is_some_and(|it| it.starts_with("publish") && !it.ends_with("Local"))
            };
            return words.iter().any(task);
        }
        _ => {}
    }
    PUBLISHERS.iter().any(|(programs, verb)| {
        let verb: Vec<&str> = verb.split_whitespace().collect();
        let needs_no_verb = name != "goreleaser" || words.is_empty();
        is_among(name, programs) && words.starts_with(&verb) && (!verb.is_empty() || needs_no_verb)
    })
}

pub fn uninstalls_gate(name: &str, args: &[String]) -> bool {
    let has = |words| args.iter().any(|arg| is_among(arg, words));
    is_among(name, "cargo pip pip3 pipx uv brew") && has("uninstall") && has("landgate")
}

fn options(name: &str, args: &[String]) -> Options {
    // In pnpm `-w` is a switch.
    Options::mixed(
        args,
        &if name == "pnpm" { VALUED.replace(" w ", " ") } else { VALUED.to_owned() },
    )
}

impl Session {
    /// A package manager's other verbs: a script of `package.json`, or a new version with its tag.
    pub fn package_script(&mut self, name: &str, args: &[String], state: State) -> Result<Paths> {
        let options = options(name, args);
        let paths = self.subshell(state, |session, mut state| {
            if let Some(folder) = options.value(FOLDERS) {
                enter(&mut state, folder);
            }
            let script = match options.words()[..] {
                ["version", _, ..] => {
                    session.write(&state, "package.json", Edit::unknown())?;
                    let tags = !options.has("no-git-tag-version")
                        && options.value("git-tag-version") != Some("false");
                    let line = format!("git commit -am Version; git tag -am Version v{UNKNOWN}");
                    return session.source(if tags { &line } else { "" }, state);
                }
                ["run" | "run-script", script, ..] => script,
                [script, ..] if name != "npm" => script,
                _ => return Ok(state.ends(Some(true))),
            };
            let manifest: Value =
                serde_json::from_str(&session.content(&state, "package.json")).unwrap_or_default();
            let steps = ["pre", "", "post"]
                .map(|when| manifest["scripts"][format!("{when}{script}")].as_str());
            let passed = options.separator.map_or(&[][..], |at| &options.operands[at..]);
            let lines = [
                steps[0].map(str::to_owned),
                steps[1].map(|it| format!("{it} \"$@\"")),
                steps[2].map(str::to_owned),
            ];
            session.stored_script(
                &lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
                true,
                passed,
                state,
            )
        })?;
        self.then(paths, |session, state| Ok(session.opaque(state)))
    }

    pub fn publish(&mut self, name: &str, args: &[String], state: &State) -> Result<()> {
        let (options, mut state) = (options(name, args), state.clone());
        let manifest = options.value("manifest-path").map(|path| format!("{path}/.."));
        let package = options
            .operands
            .last()
            .filter(|it| name == "npm" && it.contains('/') && state.path(it).is_dir());
        if let Some(folder) =
            options.value(FOLDERS).map(str::to_owned).or(manifest).or(package.cloned())
        {
            enter(&mut state, &folder);
        }
        self.view(&state)?
            .map_or(Ok(()), |view| view.ship_working_tree(&format!("publishing with {name}")))
    }
}
