//! The verdict: the one result that is stored, signed and rendered.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use crate::change::{Claim, Role};
use crate::digest::short_id;
use crate::git::{Commit, Tree};
use crate::policy::PolicyDigest;

pub const SCHEMA_VERSION: u32 = 1;

/// Whether a change has earned its merge, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub schema_version: u32,
    pub gate_version: String,
    pub decision: Decision,
    /// The sorted codes of the blocking and undecided problems.
    pub reasons: Vec<Reason>,
    /// Absent when the change could not be worked out, as in a shallow clone.
    pub change: Option<Subject>,
    /// Whether only a part of the gate ran. A partial verdict opens no merge.
    pub partial: bool,
    pub strict: bool,
    pub checks: Vec<CheckReport>,
    pub problems: Vec<Problem>,
    pub receipts: Vec<Receipt>,
    pub requirements: Vec<RequirementTrace>,
    pub mutation: Mutation,
    pub timings: Timings,
    /// Present only in the verdict of `--shard`, for `--combine`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardResult>,
}

impl Verdict {
    pub fn opens_merge(&self) -> bool {
        self.decision == Decision::Pass && !self.partial
    }

    /// Set the decision, the reasons and the status of each check that ran from the problems.
    pub fn decide(&mut self) {
        let worst = |problems: &mut dyn Iterator<Item = &Problem>| {
            problems.map(|problem| problem.level.decision()).max().unwrap_or(Decision::Pass)
        };
        self.decision = worst(&mut self.problems.iter());
        let failing =
            self.problems.iter().filter(|problem| problem.level.decision() != Decision::Pass);
        self.reasons = failing.map(|problem| problem.reason).collect();
        self.reasons.sort_by_cached_key(ToString::to_string);
        self.reasons.dedup();
        for check in self.checks.iter_mut().filter(|check| check.status != CheckStatus::Skipped) {
            check.status = match worst(
                &mut self.problems.iter().filter(|problem| problem.check == check.name),
            ) {
                Decision::Pass => CheckStatus::Pass,
                Decision::Undecided => CheckStatus::Undecided,
                Decision::Block => CheckStatus::Block,
            };
        }
    }
}

/// Ordered so that the greatest wins.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Pass,
    Undecided,
    Block,
}

/// What was judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub target: String,
    pub base: Commit,
    pub base_tree: Tree,
    pub head: Commit,
    pub branch: Option<String>,
    pub candidate: Tree,
    pub claim: Option<Claim>,
    pub policy: PolicyDigest,
    pub files: Vec<FileReport>,
    /// Files that were judged as they are in the working tree.
    pub uncommitted: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileReport {
    pub path: String,
    /// The path in the base, for a renamed file.
    pub old_path: Option<String>,
    pub role: Role,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckName {
    Tests,
    RedGreen,
    Tamper,
    Mutation,
    Policy,
    Requirements,
    Findings,
    Backlog,
    Coordination,
    Conformance,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckReport {
    pub name: CheckName,
    pub status: CheckStatus,
    /// Why the check was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// What the check saw, in a few words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CheckStatus {
    Pass,
    Block,
    Undecided,
    Skipped,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display, EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    CheckIncomplete,
    TestsFailing,
    NoTestsRan,
    CodeNotChecked,
    ReceiptsNotValid,
    TestsWeakened,
    MutationSurvived,
    PolicyChanged,
    CoverageNotLanded,
    SecurityOpen,
    CriticalHighOpen,
    SelfJudged,
    ReviewMissing,
    BurndownNotOk,
    OwnershipNotOk,
    HotSeamNotSerialized,
    ConformanceGap,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Block,
    Undecided,
    Warn,
    Approved,
}

impl Level {
    pub fn decision(self) -> Decision {
        match self {
            Self::Block => Decision::Block,
            Self::Undecided => Decision::Undecided,
            Self::Warn | Self::Approved => Decision::Pass,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// A hash of the problem's content: it survives a line move or a rebase, and nothing else.
    pub id: String,
    pub check: CheckName,
    pub reason: Reason,
    pub level: Level,
    pub path: Option<String>,
    pub line: Option<usize>,
    pub message: String,
    /// The next step.
    pub hint: String,
    /// The ids of the mutants that show the problem.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutants: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expectation: Option<Expectation>,
    /// What a failing test or build printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
}

impl Problem {
    /// A blocking problem. `content` is what an approval is bound to: everything that a person
    /// would want to see again if it changed, and no line number or commit id.
    pub fn new<P: AsRef<[u8]>>(
        check: CheckName,
        reason: Reason,
        content: impl IntoIterator<Item = P>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            id: short_id([check.to_string(), reason.to_string(), short_id(content)]),
            check,
            reason,
            level: Level::Block,
            path: None,
            line: None,
            message: message.into(),
            hint: hint.into(),
            mutants: Vec::new(),
            expectation: None,
            output: None,
            approval: None,
        }
    }

    /// A check that could not finish.
    pub fn incomplete(
        check: CheckName,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        let message = message.into();
        Self::new(check, Reason::CheckIncomplete, [&message], &message, hint)
            .level(Level::Undecided)
    }

    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub fn at(self, path: impl Into<String>, line: impl Into<Option<usize>>) -> Self {
        Self { path: Some(path.into()), line: line.into(), ..self }
    }

    /// Only a finished judgement can be overruled, and never one about security.
    pub fn can_be_approved(&self) -> bool {
        self.level == Level::Block && self.reason != Reason::SecurityOpen
    }
}

/// A test or a rule, before and after the change.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Expectation {
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Who accepted a problem, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub by: String,
    pub reason: String,
    pub route: ApprovalRoute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ApprovalRoute {
    Signed,
    Forge,
    /// Confirmed at a terminal, and good on that machine only.
    Unsigned,
}

/// A test seen to fail without the change and to pass with it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub test: String,
    pub path: String,
    pub line: Option<usize>,
    pub red: Red,
    /// The base, on whose source the test failed.
    pub commit: Commit,
    pub failing_run: FailingRun,
    pub requirements: Vec<String>,
    /// The id of a mutant of the change that this test killed.
    pub killed: Option<String>,
}

/// How a test failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Red {
    Assertion,
    Error,
    /// It did not compile or load, or used a name or signature that does not exist.
    MissingSymbol,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailingRun {
    pub exit_code: i32,
    /// The SHA-256 of `output`.
    pub log_digest: String,
    pub output: String,
}

/// A requirement that the change had to prove.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RequirementTrace {
    pub id: String,
    pub text: String,
    pub path: Option<String>,
    pub line: Option<usize>,
    /// The tests that prove it, each with an entry in `receipts`. Empty when it is unproved.
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Mutation {
    /// The viable mutants: killed, survived and uncovered.
    pub total: usize,
    pub killed: usize,
    pub survived: usize,
    pub uncovered: usize,
    pub unviable: usize,
    /// For a change too large to mutate in full, how many mutants the sample was drawn from.
    pub sampled_from: Option<usize>,
    pub mutants: Vec<Mutant>,
    /// Mutants of unchanged code that only the base's tests kill. They are not in the counts.
    pub lost: Vec<Mutant>,
}

/// Replacing `start_byte..end_byte` of the candidate's file with `replacement` gives the mutant.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Mutant {
    pub id: String,
    pub path: String,
    pub line: usize,
    pub start_byte: usize,
    pub end_byte: usize,
    pub original: String,
    pub replacement: String,
    /// The kind of edit, such as `comparison`.
    pub operator: String,
    /// The enclosing function; absent for code outside functions.
    pub function: Option<String>,
    /// Whether the mutant undoes an edit of the change.
    pub restores_base: bool,
    pub status: MutantStatus,
    pub killed_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MutantStatus {
    Killed,
    Survived,
    /// No test reaches it.
    Uncovered,
    /// It does not compile.
    Unviable,
    /// It was not judged: it belongs to another shard, or the run could not finish.
    Pending,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Timings {
    pub total_ms: u64,
    /// Wall time by step. Steps can overlap.
    pub steps_ms: BTreeMap<String, u64>,
}

/// One of `count` equal parts of the mutants, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShardResult {
    #[serde(flatten)]
    pub part: Shard,
    /// The checks that were asked for.
    pub checks: Vec<CheckName>,
    /// What this shard observed. Its form belongs to `gate_version`.
    pub evidence: serde_json::Value,
}

#[cfg(test)]
pub(crate) mod tests;
