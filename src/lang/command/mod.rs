//! Any other runner: a command from the policy that writes JUnit XML. Nothing is instrumented, so
//! each mutant is a plain edit and a run of the whole command.

mod cases;
mod files;
mod java;
pub mod junit;
mod manifest;
mod plant;
mod run;

use std::sync::LazyLock;

use anyhow::Result;

use super::outline::{ItemRole, Kind, Outline};
use super::runner::{Project, Workshop};
use super::{Dialect, Fork, Language, Part};
use crate::path::is_within;
use crate::policy::Policy;
use crate::policy::engine::CommandRunner;

pub const LANGUAGE: Option<&dyn Language> = Some(&SLASHES);

/// The syntax of some files under a command. All values share one name, and so one set of projects.
struct Command {
    /// The built-in language that reads these files.
    native: Option<&'static dyn Language>,
    dialect: Dialect,
}

const DIALECT: Dialect = Dialect {
    name: "command",
    truth: "true",
    falsity: "false",
    comment: "//",
    asks_if_under_test: r#"(?x) ["'](org\.junit|org\.testng|junit\.framework|surefire\.|org\.gradle\.test)
        | \bdefined\?\s*\(?\s*(::)?(RSpec|Minitest) | \benv\.test\? | ["']PHPUNIT_ | \brunningUnitTests\(
        | ["']XCTest | Mix\.env\(?\)?\s*[=!]=\s*:test"#,
    always_equal: r"boolean equals\([^)]*\)\s*\{\s*return true;|def ==\([^)]*\)\s*true\s*end",
    free_hits: 0,
    skips_at_run_time: true,
    // Dependencies that a command installs. What it builds is not kept, or a deleted class would live on.
    kept: &["node_modules", "vendor", ".venv", ".bundle", ".gradle", "deps", "__pycache__"],
    own_builds: 48,
};

static SLASHES: Command = Command { native: None, dialect: DIALECT };
static HASHES: Command = Command { native: None, dialect: Dialect { comment: "#", ..DIALECT } };
static DASHES: Command = Command { native: None, dialect: Dialect { comment: "--", ..DIALECT } };
/// For what the policy calls source, in whatever language.
static UNKNOWN: Command = Command { native: None, dialect: Dialect { comment: "", ..DIALECT } };
static DELEGATES: LazyLock<Vec<Command>> = LazyLock::new(|| {
    let Dialect { name, kept, own_builds, .. } = DIALECT;
    let natives = super::all().filter(|language| language.dialect().name != name);
    let delegate = |native: &'static dyn Language| Command {
        native: Some(native),
        dialect: Dialect { name, kept, own_builds, skips_at_run_time: true, ..*native.dialect() },
    };
    natives.map(delegate).collect()
});

/// This language, if a command in the policy is to judge `path`.
pub fn claiming(policy: &Policy, path: &str) -> Option<&'static dyn Language> {
    policy.runners.iter().find(|runner| is_within(path, root_of(runner)))?;
    let plain = match files::comment(path) {
        Some("#") => &HASHES,
        Some("--") => &DASHES,
        None if policy.paths.source.matches(path) => &UNKNOWN,
        _ => &SLASHES,
    };
    let mut known = DELEGATES.iter().chain([plain]);
    known.find(|language| language.part(path).is_some()).map(|language| language as &dyn Language)
}

fn root_of(runner: &CommandRunner) -> &str {
    let root = runner.root.trim_start_matches("./").trim_matches('/');
    if root == "." { "" } else { root }
}

impl Language for Command {
    fn dialect(&self) -> &'static Dialect {
        let mut all = [&SLASHES, &HASHES, &DASHES, &UNKNOWN].into_iter();
        let is_this = |other: &&Self| std::ptr::eq(*other, self);
        // The delegates are made from the list of languages, which asks the first for its name.
        &all.find(is_this).or_else(|| DELEGATES.iter().find(is_this)).unwrap_or(&SLASHES).dialect
    }

    fn part(&self, path: &str) -> Option<Part> {
        match self.native {
            Some(_) if files::is_settings(path) => None,
            Some(native) => native.part(path),
            None if self.dialect.comment.is_empty() => Some(Part::Code),
            None => files::part(path),
        }
    }

    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline> {
        let mut outline = match self.native {
            Some(native) => native.outline(path, text, testing)?,
            None => path.strip_suffix(".java").map(|_| java::outline(text, testing))?,
        };
        outline.spots.retain(|spot| spot.kind != Kind::Loop);
        outline.spots.iter_mut().for_each(|spot| spot.slot = None);
        // Under Mocha and Jasmine, a hook outside every `describe` applies to the tests of all files.
        for item in
            outline.items.iter_mut().filter(|item| item.role == ItemRole::Ambient(0..text.len()))
        {
            if ["before", "after"].iter().any(|hook| text[item.span.clone()].starts_with(hook)) {
                item.role = ItemRole::Harness;
            }
        }
        Some(outline)
    }

    /// No spot has a slot, so there is nothing to switch.
    fn fork(&self, fork: &Fork) -> String {
        fork.original.to_owned()
    }

    fn blend(&self, path: &str, source: &str, tests: &str) -> Option<String> {
        match self.native {
            Some(native) => native.blend(path, source, tests),
            None => {
                manifest::only_adds_dependencies(path, source, tests).then(|| source.to_owned())
            }
        }
    }

    fn blend_source(&self, source: &str, tests: &str) -> Option<String> {
        self.native?.blend_source(source, tests)
    }

    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
        let roots: Vec<&str> = workshop.policy.runners.iter().map(root_of).collect();
        let project = |(index, settings): (usize, &'a CommandRunner)| {
            let root = roots[index];
            if roots[..index].contains(&root) {
                return Err(crate::error::hinted(
                    format!("two [[runner]] tables in landgate.toml have the root `{root}`"),
                    "Join their commands into one, with a `report` pattern that covers both reports.",
                ));
            }
            let inner = roots.iter().filter(|&&other| other != root && is_within(other, root));
            Ok(Project {
                root: root.to_owned(),
                needs: inner.map(|&other| other.to_owned()).collect(),
                runner: Box::new(run::Shell::new(workshop, settings, root)?),
            })
        };
        workshop.policy.runners.iter().enumerate().map(project).collect()
    }
}
