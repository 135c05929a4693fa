//! Reading what a program of Rust's own test harness reports.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::Rust;
use super::messages::relative;
use crate::evidence::Failure;
use crate::lang::outline::line_at;
use crate::lang::{Language, Part};
use crate::process::Finished;
use crate::verdict::Red;

/// The first word of the line for `name` in a `--logfile`: `ok`, `failed` or `ignored`.
pub fn logged<'l>(log: &'l str, name: &str) -> Option<&'l str> {
    // A failure's message stands between the word and the name, and may run over lines.
    let end = log.find(&format!(" {name}\n"))?;
    let lines = log[..end].rsplit('\n');
    lines
        .filter_map(|line| line.split([' ', ':']).next())
        .find(|word| matches!(*word, "ok" | "failed" | "ignored"))
}

/// The file that holds the test `name` of the crate at `root`, and its name within that file.
pub fn locate(root: &Path, name: &str) -> (PathBuf, String) {
    let (mut file, mut folder) = (root.to_owned(), root.with_file_name(""));
    let mut rest = name;
    let mut within = name;
    while let Some((module, after)) = rest.split_once("::") {
        let module = module.trim_start_matches("r#");
        let candidates = [folder.join(format!("{module}.rs")), folder.join(module).join("mod.rs")];
        let is_inline = || {
            fs::read_to_string(&file).is_ok_and(|text| text.contains(&format!("mod {module} {{")))
        };
        if let Some(found) =
            candidates.into_iter().find(|it| it != root && it.is_file()).filter(|_| !is_inline())
        {
            (file, within) = (found, after);
        }
        folder.push(module);
        rest = after;
    }
    (file, within.to_owned())
}

/// Tells a test's own checks from a panic in the code under test.
pub struct Failures {
    top: PathBuf,
    /// The workspace, from which the compiler names files.
    folder: PathBuf,
    /// For each source file, the lines that are inline tests.
    test_lines: Mutex<HashMap<String, Vec<std::ops::RangeInclusive<usize>>>>,
}

impl Failures {
    pub fn new(top: &Path, root: &str) -> Self {
        Self { top: top.to_owned(), folder: top.join(root), test_lines: Mutex::default() }
    }

    pub fn read(&self, finished: &Finished) -> Failure {
        let all = finished.output();
        let told = all
            .split_once(" stdout ----\n")
            .map_or(&*all, |(_, told)| told.split("\nfailures:\n").next().unwrap_or(told));
        let lines = told.lines().filter(|line| {
            !line.starts_with("note: run with") && !line.contains("`--logfile` is deprecated")
        });
        // The thread's name and id say nothing, and differ from run to run.
        let output = lines
            .map(|line| line.find("panicked at ").map_or(line, |start| &line[start..]))
            .collect::<Vec<_>>()
            .join("\n");
        let expected_a_panic = ["did not panic as expected", "panic did not contain"]
            .iter()
            .any(|it| output.contains(it));
        let checked =
            output.rsplit_once("panicked at ").is_some_and(|(_, panic)| self.is_a_check(panic));
        let kind = if expected_a_panic || checked { Red::Assertion } else { Red::Error };
        Failure { kind, exit_code: finished.exit.code(), output }
    }

    /// `panic` starts with `FILE:LINE:`.
    fn is_a_check(&self, panic: &str) -> bool {
        let mut place = panic.split(':');
        let (Some(file), Some(Ok(line))) = (place.next(), place.next().map(str::parse::<usize>))
        else {
            return false;
        };
        let Some(path) = relative(&self.folder.join(file), &self.top)
            .filter(|path| self.top.join(path).is_file())
        else {
            // A library of assertions, or a doctest; but not the standard library on its own account.
            return !file.starts_with("/rustc/") && !file.starts_with("library/")
                || panic.contains("Unexpected ");
        };
        let mut known = self.test_lines.lock().unwrap_or_else(PoisonError::into_inner);
        let lines = known.entry(path.clone()).or_insert_with(|| {
            let text = fs::read_to_string(self.top.join(&path)).unwrap_or_default();
            let outline = Rust
                .outline(&path, &text, Rust.part(&path) == Some(Part::Test))
                .unwrap_or_default();
            let spans = outline
                .inline_tests
                .into_iter()
                .chain(outline.items.into_iter().map(|item| item.span));
            // A doctest's line numbers run a little past its fence.
            spans
                .map(|span| {
                    line_at(&text, span.start)
                        ..=line_at(&text, span.end) + usize::from(text[span].starts_with("//")) * 2
                })
                .collect()
        });
        lines.iter().any(|lines| lines.contains(&line))
    }
}
