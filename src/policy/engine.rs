//! Settings for running tests.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;

/// Roles for files that the defaults get wrong.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    pub source: Globs,
    pub test: Globs,
    pub harness: Globs,
    pub policy: Globs,
    pub other: Globs,
}

/// Caps on one check.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// After this long the verdict is `undecided`.
    pub deadline_seconds: u64,
    /// Memory for each test process.
    pub memory_mb: u64,
    /// A change with more mutants is sampled, function by function.
    pub max_mutants: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { deadline_seconds: 3600, memory_mb: 4096, max_mutants: 2000 }
    }
}

/// How pytest is started.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pytest {
    /// The interpreter, when it is not that of the project's own environment.
    pub python: Option<String>,
    /// Extra arguments, such as `["-m", "not network"]`.
    pub args: Vec<String>,
}

/// How cargo is started.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cargo {
    /// Extra arguments for `cargo test`, such as `["--all-features"]`.
    pub args: Vec<String>,
}

/// How `go test` is started.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Go {
    /// Build flags, such as `["-tags=integration", "-race"]`.
    pub args: Vec<String>,
}

/// A test command that writes JUnit XML.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandRunner {
    /// A shell line that runs the whole suite.
    pub command: String,
    /// The report that it writes, from `root`. It may be a pattern.
    pub report: String,
    /// The folder in which it runs.
    #[serde(default)]
    pub root: String,
}
