//! What the engine observed. The checks decide from this and from nothing that was claimed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::verdict::{CheckName, Mutant, Red};

/// What the checks beyond the first five need of the engine.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Look for a receipt, and a mutant that it kills, in every test and not just in one.
    pub every_receipt: bool,
    /// Test files to run even if the change cannot affect them.
    pub test_files: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Whether any code that a runner can judge differs in more than comments, layout and erased types.
    pub source_changed: bool,
    /// A hash of the changed code, to which approvals of the change as a whole are bound.
    pub source_digest: String,
    /// The candidate's tests.
    pub tests: Vec<Test>,
    /// The folders in which the harness differs from the base's.
    pub changed_harness: Vec<String>,
    /// The mutants of the change.
    pub mutants: Vec<Mutant>,
    pub sampled_from: Option<usize>,
    /// How many of the base's tests ran on the candidate's source, if they had to.
    pub old_tests_run: Option<usize>,
    pub weakened: Vec<Weakened>,
    /// Tests in whose place a planted failure was not reported.
    pub unreported_plants: Vec<Site>,
    pub tells: Vec<(Tell, Site)>,
    pub added_ignores: Vec<AddedIgnore>,
    pub unchecked: Vec<Unchecked>,
    /// Tests whose results were not used, each with the reason.
    pub set_aside: Vec<(Site, String)>,
    pub faults: Vec<Fault>,
    #[serde(skip)]
    pub steps_ms: BTreeMap<String, u64>,
}

/// A place in the candidate, and what stands there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub path: String,
    pub line: Option<usize>,
    pub text: String,
}

/// A test of the base that no longer does its work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weakened {
    /// Its text is the test's id, without parameters.
    pub test: Site,
    pub old: Option<String>,
    pub new: Option<String>,
    pub how: How,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum How {
    /// It passes on the base and fails on the candidate's source, in each of these cases.
    Fails { cases: Vec<String>, failure: Failure },
    /// It fails only because this private name is gone or changed.
    UsesPrivate(String),
    /// It killed these mutants, which the candidate's whole suite lets live.
    LostKills { fate: String, mutants: Vec<Mutant> },
    /// The candidate's source makes it skip itself.
    Silenced,
}

/// Something in new source that cheats often have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tell {
    AsksIfUnderTest,
    AlwaysEqual,
    BranchOnTestLiteral,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddedIgnore {
    pub comment: Site,
    /// A hash of the code that it covers.
    pub covered: String,
    /// The ids of the mutants that it exempts, once it is approved.
    pub mutants: Vec<String>,
}

/// Changed code that no runner judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unchecked {
    pub path: String,
    pub line: Option<usize>,
    pub gap: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gap {
    UnknownLanguage,
    NoTests,
    /// It is for another platform, or behind a feature that is off.
    NotBuilt,
}

/// Why some checks could not finish.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub checks: Vec<CheckName>,
    pub message: String,
    pub hint: String,
}

/// One of the candidate's tests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    /// The runner's name for it, starting with its file: `tests/test_cart.py::test_total[3]`.
    pub id: String,
    pub path: String,
    pub line: Option<usize>,
    /// Its definition with the comments, markers and docstring on it. Empty where none was found.
    pub text: String,
    pub edit: Edit,
    pub outcome: Outcome,
    /// Whether it executed changed code.
    pub reaches_change: bool,
    /// How it fared on the base's source, if it was tried there.
    pub on_base: Option<Outcome>,
    /// A mutant of the change that it killed.
    pub kill: Option<Kill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    New,
    Changed,
    Unchanged,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed(Failure),
    /// Skipped, ignored or expected to fail.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Red,
    pub exit_code: i32,
    pub output: String,
}

impl Outcome {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Passed | Self::Skipped => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kill {
    /// The mutant's id.
    pub mutant: String,
    pub by_assertion: bool,
}

impl Test {
    /// The failure on the base, if it makes this test a receipt.
    pub fn receipt(&self) -> Option<&Failure> {
        let failure =
            self.on_base.as_ref()?.failure().filter(|_| self.outcome == Outcome::Passed)?;
        let earned = match failure.kind {
            // One bad import reddens a whole file, so the test must show that it checks something.
            Red::MissingSymbol => {
                self.edit != Edit::Unchanged
                    && self.kill.as_ref().is_some_and(|kill| kill.by_assertion)
            }
            Red::Assertion | Red::Error => self.reaches_change || self.kill.is_some(),
        };
        earned.then_some(failure)
    }
}
