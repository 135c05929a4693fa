//! What the engine observed. The checks decide from this and from nothing that was claimed.

use serde::{Deserialize, Serialize};

use crate::verdict::{Mutant, Red};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Whether any source differs in more than comments, layout and erased types.
    pub source_changed: bool,
    /// The candidate's tests.
    pub tests: Vec<Test>,
    /// The mutants of the change.
    pub mutants: Vec<Mutant>,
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
