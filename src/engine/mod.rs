//! Gathers the evidence.

/// What the checks beyond the first five need of the engine.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Look for a receipt, and a mutant that it kills, in every test and not just in one.
    pub every_receipt: bool,
    /// Test files to run even if the change cannot affect them.
    pub test_files: Vec<String>,
}
