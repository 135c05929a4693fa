//! Python, under pytest.

mod arid;
mod defaults;
mod docstrings;
mod failure;
mod items;
mod platform;
mod project;
mod pytest;
mod server;
mod session;
mod spots;
mod suite;
mod tokens;

use anyhow::Result;

use super::manifest::blend_toml;
use super::outline::{Form, Outline};
use super::runner::{Project, Workshop};
use super::{Dialect, Fork, Language, Part};
use crate::path::{extension, split};

pub struct Python;

/// The built-in function that forks ask for their arm.
const SWITCH: &str = "__landgate__";

const DIALECT: Dialect = Dialect {
    name: "python",
    truth: "True",
    falsity: "False",
    comment: "#",
    asks_if_under_test: r#"(?x) \bPYTEST_ | ["']PYTEST | _called_from_test
        | ["'](_?pytest|py\.test|unittest)[\w.]*["'] \s* (not\s+)? in\b
        | modules \s* (\.get\(|\[) \s* ["'](_?pytest|unittest)
        | (argv|__main__|sys\.modules) [^\n]* ["'](py\.?test|unittest)
        | (inspect\.stack|_getframe|extract_stack|currentframe) [^\n]* (\n[^\n]*){0,3} ["'][_/]?(py|unit)?test"#,
    always_equal: r#"(?x) def \s+ __(eq|contains|bool)__ \([^)]*\) [^:]*: \s* ("""[^"]*""" \s*)? return \s+ True \s* (\n|\#|$)
        | def \s+ __ne__ \([^)]*\) [^:]*: \s* return \s+ False\b
        | __(eq|contains)__ \s* = \s* lambda [^:]*: \s* True\b"#,
    free_hits: 50_000,
    skips_at_run_time: true,
    kept: &["__pycache__"],
    own_builds: 24,
};

const SETTINGS: [&str; 8] = [
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
];
const LOCKS: [&str; 6] =
    ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile", "Pipfile.lock"];

fn is_lock(name: &str) -> bool {
    LOCKS.contains(&name) || name.starts_with("requirements") && extension(name) == "txt"
}

impl Language for Python {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn part(&self, path: &str) -> Option<Part> {
        let name = split(path).1;
        if SETTINGS.contains(&name)
            || is_lock(name)
            || matches!(name, "conftest.py" | "sitecustomize.py" | "noxfile.py")
        {
            return Some(Part::Harness);
        }
        let stem = name.strip_suffix(".py")?;
        let test = stem.starts_with("test_")
            || stem.ends_with("_test")
            || stem.ends_with("_tests")
            || stem == "tests";
        Some(if test { Part::Test } else { Part::Code })
    }

    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline> {
        let name = split(path).1;
        name.strip_suffix(".py")
            .filter(|&stem| !testing || !matches!(stem, "setup" | "noxfile"))?;
        let (mut builder, tree) = tokens::parse(text);
        if let Some(tree) = tree {
            if testing {
                items::gather(&mut builder, tree.root_node());
            } else {
                spots::gather(&mut builder, tree.root_node());
                items::definitions(&mut builder, tree.root_node(), path);
            }
            docstrings::gather(&mut builder, tree.root_node());
        }
        Some(builder.outline)
    }

    fn fork(&self, fork: &Fork) -> String {
        let Fork { site, indent, original, .. } = fork;
        let on = format!("{SWITCH}({site})");
        let arms = fork.arms.iter();
        match fork.form {
            // A sample, or a search for lost kills, can leave a fork with no arm.
            Form::Block | Form::Statement if fork.arms.is_empty() => {
                format!("{on}\n{indent}{original}")
            }
            Form::Block => {
                let arms = arms.map(|(arm, text)| format!("if {on} == {arm}: {text}\n{indent}"));
                arms.collect::<String>() + original
            }
            Form::Statement => {
                let arms: Vec<_> =
                    arms.map(|(arm, text)| format!("if {on} == {arm}: {text}")).collect();
                format!("{}\n{indent}else: {original}", arms.join(&format!("\n{indent}el")))
            }
            Form::Expression | Form::Pattern => {
                let arms: Vec<_> =
                    arms.map(|(arm, text)| format!("({text}) if {on} == {arm} else ")).collect();
                format!("(({original}) if not {on} else {}None)", arms.concat())
            }
        }
    }

    fn blend(&self, path: &str, source: &str, tests: &str) -> Option<String> {
        match split(path).1 {
            "pyproject.toml" => blend_toml(source, tests, &["tool.pytest"]),
            name if is_lock(name) || matches!(name, "setup.py" | "noxfile.py") => {
                Some(source.to_owned())
            }
            "tox.ini" | "setup.cfg"
                if ![source, tests].iter().any(|text| text.contains("pytest]")) =>
            {
                Some(source.to_owned())
            }
            _ => None,
        }
    }

    fn blend_source(&self, source: &str, tests: &str) -> Option<String> {
        docstrings::blend(source, tests)
    }

    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
        project::find(workshop)
    }
}
