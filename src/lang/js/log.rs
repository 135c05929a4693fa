//! What one run of one test file wrote in its log.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;

use super::regex;
use crate::evidence::{Failure, Outcome};
use crate::verdict::Red;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Began { name: String },
    Ended { name: String, skipped: bool, seconds: f64, thrown: Option<Thrown> },
    Failed { thrown: Thrown },
    Looped,
    Finished,
}

#[derive(Deserialize)]
struct Thrown {
    /// Its name, its class and its code.
    types: Vec<String>,
    message: String,
    stack: String,
    /// Whether it holds an expected value.
    compared: bool,
}

#[derive(Debug)]
pub struct Tested {
    pub name: String,
    /// `None` for a test that never ended.
    pub outcome: Option<Outcome>,
    pub took: Duration,
    /// The label of what it reached, if it began.
    pub label: Option<i64>,
}

#[derive(Debug, Default)]
pub struct Log {
    pub tests: Vec<Tested>,
    /// A failure outside any test.
    pub failure: Option<Failure>,
    /// Whether the end record is there.
    pub finished: bool,
    pub timed_out: bool,
}

impl Log {
    /// Read the log of the test file at `path`, in the copy at `top`.
    pub fn read(text: &str, top: &Path, path: &str) -> Self {
        let (mut log, mut begun, mut looped) = (Self::default(), 0, false);
        let top = format!("{}/", top.display());
        // A process that is killed may leave half a line.
        for event in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::Began { name } => {
                    let label = Some(begun);
                    log.tests.push(Tested { name, outcome: None, took: Duration::ZERO, label });
                    begun += 1;
                }
                Event::Ended { name, skipped, seconds, thrown } => {
                    let quiet = if skipped { Outcome::Skipped } else { Outcome::Passed };
                    let stopped = std::mem::take(&mut looped).then(endless);
                    let failure = stopped.or_else(|| Some(thrown?.failure(&top, path)));
                    let outcome = Some(failure.map_or(quiet, Outcome::Failed));
                    let took = Duration::try_from_secs_f64(seconds).unwrap_or_default();
                    let open =
                        log.tests.iter_mut().rfind(|it| it.outcome.is_none() && it.name == name);
                    match open {
                        Some(test) => (test.outcome, test.took) = (outcome, took),
                        None => log.tests.push(Tested { name, outcome, took, label: None }),
                    }
                }
                Event::Failed { thrown } => log.fail(thrown.failure(&top, path)),
                Event::Looped => looped = true,
                Event::Finished => log.finished = true,
            }
        }
        if looped {
            log.failure = Some(endless());
        }
        log
    }

    pub fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }

    /// Note that the process ended badly, with `output`, unless a failed test already tells why.
    pub fn crash(&mut self, output: &str, top: &Path, path: &str) {
        let output = tidy(output, &format!("{}/", top.display()));
        let kind = if is_missing(&output, output.contains(path)) {
            Red::MissingSymbol
        } else {
            Red::Error
        };
        if self.tests.iter().all(|it| it.outcome.as_ref().is_some_and(|it| it.failure().is_none()))
        {
            self.fail(Failure { kind, exit_code: 1, output });
        }
    }

    /// The names of what failed. A failure outside any test has an empty one.
    pub fn failed(&self) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter().filter(|test| test.failure().is_some());
        tests.map(|test| test.name.as_str()).chain(self.failure.as_ref().map(|_| ""))
    }

    pub fn has_failure(&self) -> bool {
        self.failed().next().is_some()
    }
}

impl Tested {
    pub fn failure(&self) -> Option<Failure> {
        match &self.outcome {
            Some(outcome) => outcome.failure().cloned(),
            None => Some(error("the process ended in the middle of the test")),
        }
    }
}

fn error(output: &str) -> Failure {
    Failure { kind: Red::Error, exit_code: 1, output: output.to_owned() }
}

fn endless() -> Failure {
    error("the code was stopped in a loop that does not end")
}

/// Text without colours, the copy's place, and frames outside the project.
fn tidy(text: &str, top: &str) -> String {
    let text = anstream::adapter::strip_str(text).to_string();
    let is_foreign_frame = |line: &&str| {
        line.trim_start().starts_with("at ")
            && (!line.contains(top) || line.contains("/node_modules/"))
    };
    let lines: Vec<&str> = text.lines().filter(|line| !is_foreign_frame(line)).collect();
    lines.join("\n").replace(&format!("file://{top}"), "").replace(top, "").trim().to_owned()
}

/// Whether a message says that a name or a file does not exist. `in_test` when the test's own file threw.
fn is_missing(message: &str, in_test: bool) -> bool {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            "Cannot find (module|package)|Failed to (load url|resolve (import|entry))|Could not locate module\
            |does not provide an export named|Named export .* not found|is not defined by \"exports\"\
            |error TS\\d+|does not exist( in the provided object|\\.?$)|is not defined on the object",
        )
    });
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            "is not a (function|constructor)|is not defined|Element type is invalid|Class extends value undefined",
        )
    });
    FILE.is_match(message) || in_test && NAME.is_match(message)
}

impl Thrown {
    fn failure(&self, top: &str, path: &str) -> Failure {
        let is = |names: &[&str]| self.types.iter().any(|it| names.contains(&it.as_str()));
        let (message, stack) = (tidy(&self.message, top), tidy(&self.stack, top));
        let frames: Vec<&str> =
            stack.lines().filter(|it| it.trim_start().starts_with("at ")).take(5).collect();
        let in_test = frames.first().is_none_or(|frame| frame.contains(path));
        let asserted =
            self.compared || is(&["AssertionError", "JestAssertionError", "ERR_ASSERTION"]);
        // An assertion quotes what it caught, which may be only that a new function is missing.
        let quotes_missing = in_test && message.contains("is not a function");
        // `expect(total().cents)` checks the result even when reading the property is what throws.
        let checking = in_test && message.starts_with("Cannot read properties of");
        let kind = if quotes_missing || !asserted && is_missing(&message, in_test) {
            Red::MissingSymbol
        } else if asserted || checking || message.starts_with("Snapshot ") {
            Red::Assertion
        } else {
            Red::Error
        };
        let name =
            self.types.first().filter(|name| !name.is_empty()).map_or("Error", String::as_str);
        // Jest leaves the message of some load errors in the stack.
        let said = if message.is_empty() {
            stack.clone()
        } else {
            format!("{name}: {message}\n{}", frames.join("\n"))
        };
        Failure { kind, exit_code: 1, output: said.trim_end().to_owned() }
    }
}
