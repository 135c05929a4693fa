//! What a language adds to the engine: its syntax, its switch and its runner.

pub mod command;
pub mod go;
pub mod js;
mod manifest;
pub mod outline;
pub mod python;
pub mod runner;
pub mod rust;
pub mod switch;
mod tree;

use anyhow::Result;

use crate::policy::Policy;
use outline::{Form, Outline};
use runner::{Project, Workshop};

/// What a language takes a file for, by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Code. It is harness when it lies in a test folder.
    Code,
    Test,
    Harness,
}

/// The few words in which languages differ for the shared rules.
pub struct Dialect {
    pub name: &'static str,
    pub truth: &'static str,
    pub falsity: &'static str,
    /// Starts a comment that runs to the end of the line.
    pub comment: &'static str,
    /// A regex for source that asks whether it is under test.
    pub asks_if_under_test: &'static str,
    /// A regex for a comparison that is defined to hold always.
    pub always_equal: &'static str,
    /// Switch hits that any test may make before it is taken to loop: about 10 ms worth.
    pub free_hits: u64,
    /// Whether source can make a test skip itself.
    pub skips_at_run_time: bool,
    /// Folders of a scratch copy that are kept between checks, though git does not track them.
    pub kept: &'static [&'static str],
    /// How many mutants may have a build of their own before they are sampled.
    pub own_builds: usize,
}

/// One place in a file where a mutant can be switched on.
pub struct Fork<'a> {
    pub form: Form,
    /// What the switch reports when it is reached.
    pub site: u32,
    /// The white space before the first word of the slot's line.
    pub indent: &'a str,
    /// The slot's text, with the forks nested in it.
    pub original: &'a str,
    /// Each mutant's number and its text for the slot. A mere probe has none.
    pub arms: &'a [(u32, String)],
}

pub trait Language: Sync {
    fn dialect(&self) -> &'static Dialect;

    /// `None` for a file that this language knows nothing of.
    fn part(&self, path: &str) -> Option<Part>;

    /// The structure of a file, or `None` if it is not code with a known grammar. In a test or
    /// harness file, which `testing` marks, everything belongs to the tests.
    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline>;

    /// The text that runs one arm when its mutant is on, and the original otherwise.
    /// Each arm's text must stand in it unchanged.
    fn fork(&self, fork: &Fork) -> String;

    /// Add to an instrumented file what its forks need. No earlier text may move.
    fn finish(&self, _path: &str, _text: &mut String) {}

    /// For a harness file that also describes the source, such as a manifest or a lock file: one
    /// version with the test settings of another. It must be exactly `source` when those settings
    /// agree. With `None` the whole file goes with the tests.
    fn blend(&self, _path: &str, _source: &str, _tests: &str) -> Option<String> {
        None
    }

    /// The one test file that a harness file can affect, such as the owner of a snapshot.
    fn only_serves(&self, _path: &str) -> Option<String> {
        None
    }

    /// Whether the base's source can do with the candidate's version of a harness file.
    fn serves_the_base(&self, _path: &str) -> bool {
        false
    }

    /// What people call the test with this id, whose definition is at `line`.
    fn title(&self, id: String, _line: usize) -> String {
        id
    }

    /// For a source file that can hold tests: one version with the tests of another.
    fn blend_source(&self, _source: &str, _tests: &str) -> Option<String> {
        None
    }

    /// The candidate's projects. This must be quick: a runner starts nothing until it is asked to.
    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>>;
}

const NATIVE: [&dyn Language; 2] = [&python::Python, &rust::Rust];

/// The language that judges `path`. A command in the policy goes before the built-in runners.
pub fn of(policy: &Policy, path: &str) -> Option<&'static dyn Language> {
    let native = NATIVE.into_iter().chain(js::LANGUAGE).chain(go::LANGUAGE);
    command::claiming(policy, path)
        .or_else(|| native.into_iter().find(|language| language.part(path).is_some()))
}

/// Every language, in the order in which their projects are run.
pub fn all() -> impl Iterator<Item = &'static dyn Language> {
    NATIVE.into_iter().chain(js::LANGUAGE).chain(go::LANGUAGE).chain(command::LANGUAGE)
}

/// Whether a folder of this name holds tests and what they need, in any language.
pub fn is_test_folder(name: &str) -> bool {
    matches!(
        name,
        "tests"
            | "test"
            | "__tests__"
            | "__snapshots__"
            | "__mocks__"
            | "__fixtures__"
            | "testdata"
            | "e2e"
            | "spec"
    )
}
