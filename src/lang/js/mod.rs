//! JavaScript and TypeScript, under Vitest, Jest or `node:test`.

mod arid;
mod build;
mod definitions;
mod file;
mod host;
mod imports;
mod inline;
mod items;
mod launch;
mod log;
mod modules;
mod node_test;
mod package;
mod project;
mod runner;
mod schedule;
mod script;
mod spots;
mod suite;
mod syntax;
#[cfg(test)]
mod tests;
mod trial;
mod worker;

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::outline::{Form, Outline};
use super::runner::{Project, Workshop};
use super::{Dialect, Fork, Language, Part};
use crate::path::{join, split};

pub const LANGUAGE: Option<&dyn Language> = Some(&JavaScript);

struct JavaScript;

const DIALECT: Dialect = Dialect {
    name: "javascript",
    truth: "true",
    falsity: "false",
    comment: "//",
    asks_if_under_test: r#"(?x) \b(VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT|__vitest_\w+|__landgate__|LANDGATE_\w+)\b
        | \benv \s* (\??\.TEST\b | \[\s*["']TEST["'])
        | \b(NODE_ENV|MODE|npm_lifecycle_event) ["'\]\s]* [!=]==? \s* ["'`]test["'`]
        | ["'`]test["'`] \s* [!=]==? [\s\w.?]* \b(NODE_ENV|MODE)\b
        | \btypeof \s+ (globalThis\.|global\.)? (jest|vi|vitest|expect|describe) \s* [!=]=
        | \b(globalThis|global) \??\. (jest|vi|vitest|expect|describe)\b
        | (\.stack|\bargv|execArgv) \b [^\n]* ["'/] [^\n"']* (jest|vitest|--test\b|node:test|test_runner|\\?\.(test|spec)\b)"#,
    always_equal: r"\b(equals|isEqual|asymmetricMatch)\s*(\([^)]*\)[^{;=]*\{\s*return true\b|[:=]\s*\([^)]*\)\s*=>\s*true\b)",
    free_hits: 200_000,
    skips_at_run_time: true,
    kept: &["node_modules"],
    own_builds: 8,
};

const LOCKS: [&str; 6] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "yarn.lock",
    "bun.lock",
];

/// Give the copy at `top` the user's installed packages.
pub fn link_modules(workshop: &Workshop, top: &Path) -> Result<()> {
    modules::link(workshop, &project::Packages::find(workshop)?, top)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A file's name up to its first dot.
fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or("")
}

/// The test file whose snapshots `path` holds, in the place where Vitest and Jest keep them.
fn snapshot_owner(path: &str) -> Option<String> {
    let (folder, name) = split(path.strip_suffix(".snap")?);
    let (above, last) = split(folder);
    (last == "__snapshots__" && JavaScript.part(name) == Some(Part::Test))
        .then(|| join(above, name))
}

/// Whether a file is for a tool that installs, builds or checks the source, and so goes with it.
fn follows_source(name: &str) -> bool {
    static TOOLS: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?x) ^( [jt]sconfig([.-].+)?\.json | (biome|jsr|deno|turbo|nx|lerna|typedoc|knip)\.jsonc?
            | ( (eslint|oxlint|prettier|stylelint|commitlint|lint-staged|release|knip|typedoc|stryker
                |tailwind|postcss|rollup|rolldown|webpack|tsup|tsdown|build|next|nuxt|astro|svelte
                |metro|drizzle|playwright|cypress) ([.-]\w+)? \.config ([.-]\w+)?
              | \.[\w-]+rc | [Gg]ulpfile | Gruntfile | .+\.(stories|bench) ) \.[cm]?[jt]sx? )$",
        )
    });
    LOCKS.contains(&name) || TOOLS.is_match(name) && !name.starts_with(".babelrc")
}

impl Language for JavaScript {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn part(&self, path: &str) -> Option<Part> {
        static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
            regex(
                r"(?x) ^( package\.json | \.babelrc(\.\w+)? | \.swcrc | node\.config\.json
                | (vitest|jest)([.-][\w.-]+)?\.(config|workspace|projects|preset)([.-][\w.-]+)?\.([cm]?[jt]s|json)
                | (vite|babel)\.config\.([cm]?[jt]s|json) | .+\.[cm]?[jt]sx?\.(snap|snapshot) )$",
            )
        });
        static SET_UP: LazyLock<Regex> = LazyLock::new(|| {
            regex(
                r"(?ix) ^( (tests?|jest|vitest)[-._]?(setup|utils?|helpers?|preset|environment|shared)
                | setup[-._]?(tests?|jest|vitest) | global[-._]?(setup|teardown) )\b",
            )
        });
        static TEST: LazyLock<Regex> = LazyLock::new(|| {
            regex(r"([._]test|\.(spec|test-d|e2e-spec))\.\w+$|^test\.\w+$|(^|/)__tests__/[^/]+$")
        });
        let name = split(path).1;
        if SETTINGS.is_match(name) || follows_source(name) {
            return Some(Part::Harness);
        }
        syntax::grammar(name)?;
        let named_test = name.contains(".test.") || name.contains(".spec.");
        Some(if !named_test && SET_UP.is_match(name) {
            Part::Harness
        } else if TEST.is_match(path) {
            Part::Test
        } else {
            Part::Code
        })
    }

    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline> {
        syntax::outline(path, text, testing)
    }

    fn fork(&self, fork: &Fork) -> String {
        let Fork { site, original, arms, .. } = fork;
        // Code that is sent elsewhere as text, or run with no switch loaded, takes the original.
        let on = format!("globalThis.__landgate__?.({site})");
        let mut text = String::new();
        for (arm, edited) in *arms {
            let _ = match fork.form {
                Form::Block | Form::Statement => {
                    write!(text, "if ({on} === {arm}) {{ {edited} }} else ")
                }
                Form::Expression | Form::Pattern => write!(text, "{on} === {arm} ? ({edited}) : "),
            };
        }
        match (fork.form, arms.is_empty()) {
            (Form::Block, true) => format!("{on}; {original}"),
            // The original keeps its scope, since its declarations may be hoisted past the fork.
            (Form::Block, false) => format!("{text}; {original}"),
            (Form::Statement, true) => format!("{{ {on}; {original} }}"),
            (Form::Statement, false) => format!("{{ {text}{{ {original} }} }}"),
            (Form::Expression | Form::Pattern, true) => format!("({on}, {original})"),
            (Form::Expression | Form::Pattern, false) => format!("({text}({original}))"),
        }
    }

    fn only_serves(&self, path: &str) -> Option<String> {
        snapshot_owner(path)
    }

    fn blend(&self, path: &str, source: &str, tests: &str) -> Option<String> {
        let name = split(path).1;
        let sets_tests = |text: &&str| text.contains("test");
        if name == "package.json" {
            package::blend(source, tests)
        } else {
            let only_builds = stem(name) == "vite" && ![source, tests].iter().any(sets_tests);
            (follows_source(name) || only_builds).then(|| source.to_owned())
        }
    }

    fn blend_source(&self, source: &str, tests: &str) -> Option<String> {
        inline::blend(source, tests)
    }

    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
        project::find(workshop)
    }
}
