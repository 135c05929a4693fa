//! Go, under `go test`.

mod arid;
mod binary;
mod build;
mod fork;
mod items;
mod names;
mod packages;
mod project;
mod slots;
mod spots;
mod suite;
mod tokens;

use anyhow::Result;

use super::outline::Outline;
use super::runner::{Project, Workshop};
use super::{Dialect, Fork, Language, Part};
use crate::sandbox::split;

pub const LANGUAGE: Option<&dyn Language> = Some(&Go);

pub struct Go;

pub const DIALECT: Dialect = Dialect {
    name: "go",
    truth: "true",
    falsity: "false",
    comment: "//",
    asks_if_under_test: r#"(?x) \btesting\.(Testing|Short|Verbose)\( | ["`]-{0,2}test\.(v|run|timeout|short|paniconexit0)?["`=]
        | (Args|Executable) [^\n]* (\n[^\n]*){0,3} ["`](\.test(\.exe)?|/?_test/?|/?go-build)["`]
        | (Caller|Stack|FuncForPC) [^\n]* (\n[^\n]*){0,5} ["`](_test\.go|testing\.\w*|\.?Test\w*)["`]
        | \blandgate_ | ["`]LANDGATE_"#,
    always_equal: r"func \([^)]*\) (Equals?|Is|Matches)\([^)]*\) bool \{\s*return true\s*\}",
    free_hits: 1_000_000,
    skips_at_run_time: true,
    kept: &[],
    own_builds: 24,
};

fn is_manifest(path: &str) -> bool {
    matches!(split(path).1, "go.mod" | "go.sum" | "go.work" | "go.work.sum")
}

fn is_go(path: &str) -> bool {
    path.strip_suffix(".go").is_some()
}

/// Copies of dependencies, which come and go with `go.mod`.
fn is_vendored(path: &str) -> bool {
    split(path).0.split('/').any(|folder| folder == "vendor")
        && (is_go(path) || path.ends_with("vendor/modules.txt"))
}

/// Whether `./...` leaves out the packages at this path.
fn is_unlisted(path: &str) -> bool {
    path.split('/')
        .any(|part| part.starts_with(['.', '_']) || matches!(part, "testdata" | "vendor"))
}

impl Language for Go {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn part(&self, path: &str) -> Option<Part> {
        if is_manifest(path) || is_vendored(path) {
            Some(Part::Harness)
        } else if path.ends_with("_test.go") && !is_unlisted(path) {
            Some(Part::Test)
        } else {
            is_go(path).then_some(Part::Code)
        }
    }

    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline> {
        // What lies in `testdata` is read as text, and is often wrong on purpose.
        if !is_go(path) || is_vendored(path) || path.split('/').any(|part| part == "testdata") {
            return None;
        }
        let (mut builder, tree) = tokens::parse(text);
        if let Some(tree) = tree {
            if testing {
                items::gather(&mut builder, tree.root_node());
            } else {
                spots::gather(&mut builder, tree.root_node());
                items::definitions(&mut builder, tree.root_node(), path);
            }
        }
        Some(builder.outline)
    }

    fn fork(&self, fork: &Fork) -> String {
        fork::text(fork)
    }

    fn blend(&self, path: &str, source: &str, _tests: &str) -> Option<String> {
        (is_manifest(path) || is_vendored(path)).then(|| source.to_owned())
    }

    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
        project::find(workshop)
    }
}
