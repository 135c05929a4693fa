//! Rust, under cargo.

mod arid;
mod blend;
mod cargo;
mod constants;
mod doctests;
mod items;
mod libtest;
mod macros;
mod messages;
mod returns;
mod spots;
mod suite;
mod syntax;
mod workspace;

use anyhow::Result;

use super::manifest::blend_toml;
use super::outline::{Form, Outline};
use super::runner::{Project, Workshop};
use super::{Dialect, Fork, Language, Part};
use crate::path::split;

pub struct Rust;

const DIALECT: Dialect = Dialect {
    name: "rust",
    truth: "true",
    falsity: "false",
    comment: "//",
    asks_if_under_test: r#"(?x) cfg! \s* \( [^;{}"]* \btest\b
        | \#!?\[ \s* cfg \s* \( \s* (test \s* \) | [^\]]* not \s* \( [^\]"]* \btest\b)
        | "(NEXTEST|RUST_TEST_|CARGO_TARGET_TMPDIR|CARGO_BIN_EXE_)
        | (current\(\)\s*\.name|current_exe|Backtrace::) [^\n]* (\n[^\n]*){0,2} "[/:]*(test|deps)"#,
    always_equal: r"fn eq\([^)]*\)\s*->\s*bool\s*\{\s*true\s*\}",
    free_hits: 1_000_000,
    skips_at_run_time: false,
    kept: &[],
    own_builds: 24,
};

/// How a fork asks its crate's copy of `runtime.rs` for its arm.
const PICK: &str = "crate::__landgate::pick(";

/// The parts of `Cargo.toml` that are about tests.
const TEST_SETTINGS: [&str; 9] = [
    "dev-dependencies",
    "dev_dependencies",
    "target.*.dev-dependencies",
    "test",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "package.autotests",
    "profile.test",
];

impl Language for Rust {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn part(&self, path: &str) -> Option<Part> {
        let (folder, name) = split(path);
        let settings = split(folder).1 == ".cargo"
            || matches!(
                name,
                "Cargo.toml" | "Cargo.lock" | "rust-toolchain" | "rust-toolchain.toml"
            );
        if settings || name == "build.rs" && !folder.split('/').any(|part| part == "src") {
            return Some(Part::Harness);
        }
        let stem = name.strip_suffix(".rs")?;
        let named = matches!(stem, "test" | "tests")
            || stem.starts_with("test_")
            || stem.ends_with("_test")
            || stem.ends_with("_tests");
        Some(if named || folder.split('/').any(|part| part == "tests") {
            Part::Test
        } else {
            Part::Code
        })
    }

    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline> {
        path.strip_suffix(".rs").filter(|_| self.part(path) != Some(Part::Harness))?;
        let (mut builder, tree) = syntax::parse(text);
        if let Some(tree) = tree {
            let members = syntax::members(tree.root_node(), text, testing);
            items::gather(&mut builder, &members, path);
            spots::gather(&mut builder, &members);
        }
        Some(builder.outline)
    }

    fn fork(&self, fork: &Fork) -> String {
        let Fork { site, original, .. } = fork;
        let arms = |write: &dyn Fn(&str) -> String| {
            fork.arms
                .iter()
                .map(|(arm, text)| format!("{arm} => {}, ", write(text)))
                .collect::<Vec<_>>()
                .concat()
        };
        // The original comes first, so that the compiler blames a mutant for any difference in type.
        let never = "_ => loop {}";
        match fork.form {
            Form::Block => format!(
                "{{ match {PICK}{site}) {{ {}_ => {{}} }} {original} }}",
                arms(&|text| format!("return {text}"))
            ),
            Form::Statement => format!(
                "match {PICK}{site}) {{ 0 => {{ {original} }}, {}{never} }};",
                arms(&|text| format!("{{ {text} }}"))
            ),
            Form::Expression => format!(
                "match {PICK}{site}) {{ 0 => {original}, {}{never} }}",
                arms(&str::to_owned)
            ),
            Form::Pattern => format!("{original} if {PICK}{site}) == 0"),
        }
    }

    fn finish(&self, _path: &str, text: &mut String) {
        // A switch cannot be read at compile time. If the function is needed there, the build says so.
        for keyword in syntax::const_keywords(text, PICK) {
            text.replace_range(keyword.clone(), &" ".repeat(keyword.len()));
        }
    }

    fn blend(&self, path: &str, source: &str, tests: &str) -> Option<String> {
        match split(path) {
            (folder, _) if split(folder).1 == ".cargo" => None,
            (_, "Cargo.toml") if !source.is_empty() && !tests.is_empty() => {
                blend_toml(source, tests, &TEST_SETTINGS)
            }
            _ => Some(source.to_owned()),
        }
    }

    /// The newer dependencies are built already.
    fn serves_the_base(&self, path: &str) -> bool {
        split(path).1 == "Cargo.lock"
    }

    /// Between sides a doctest goes by its owner, but people know it by its line.
    fn title(&self, id: String, line: usize) -> String {
        if id.contains("::doctest ") { format!("{id} (line {line})") } else { id }
    }

    fn blend_source(&self, source: &str, tests: &str) -> Option<String> {
        blend::blend(source, tests)
    }

    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
        workspace::find(workshop)
    }
}
