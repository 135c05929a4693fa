//! One run of the gate: from a change, through the evidence and the checks, to a verdict.

mod shard;

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::Result;
use strum::IntoEnumIterator;

use crate::change::{Change, Request};
use crate::checks::{self, Input, Judgement};
use crate::digest::sha256;
use crate::error::hint_of;
use crate::evidence::{Evidence, How, Needs};
use crate::git::Git;
use crate::verdict::{
    CheckName, CheckReport, CheckStatus, Decision, FailingRun, FileReport, Level, MutantStatus,
    Mutation, Problem, Reason, Receipt, RequirementTrace, SCHEMA_VERSION, Shard, ShardResult,
    Subject, Timings, Verdict,
};
use crate::{approval, conformance, engine, forge, planning, trust};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub request: Request,
    pub strict: bool,
    /// The checks to run; all of them when empty.
    pub only: Vec<CheckName>,
    /// Workers; one per core when absent.
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
    pub planning: planning::Options,
    pub conformance: conformance::Options,
}

impl Options {
    fn wants(&self, check: CheckName) -> bool {
        self.only.is_empty() || self.only.contains(&check)
    }

    /// The checks to run. The first shard runs the others for them all.
    fn checks(&self) -> Vec<CheckName> {
        let ours =
            |check| check == CheckName::Mutation || self.shard.is_none_or(|shard| shard.index == 1);
        CheckName::iter().filter(|&check| self.wants(check) && ours(check)).collect()
    }
}

/// Judge a change. The verdict is not stored.
pub fn check(git: &Git, options: &Options) -> Result<Verdict> {
    let started = Instant::now();
    let change = Change::resolve(git, &options.request)?;
    let facts = Facts::gather(git, &change, options)?;
    let mut needs = Needs::default();
    facts.planning.ask(&mut needs);
    facts.conformance.ask(&mut needs);
    let order = engine::Order {
        checks: options.checks(),
        needs,
        strict: options.strict || change.policy.strict,
        jobs: options
            .jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get)),
        shard: options.shard,
    };
    let evidence = engine::gather(git, &change, &order)?;
    let mut verdict = conclude(git, &change, &facts, &evidence, options)?;
    if let Some(part) = options.shard {
        let checks = CheckName::iter().filter(|&check| options.wants(check)).collect();
        verdict.shard =
            Some(ShardResult { part, checks, evidence: serde_json::to_value(&evidence)? });
    }
    verdict.timings = Timings {
        total_ms: started.elapsed().as_millis().try_into()?,
        steps_ms: evidence.steps_ms,
    };
    Ok(verdict)
}

/// The verdict that one run would have given, from the verdicts of all its shards.
pub fn combine(git: &Git, options: &Options, shards: Vec<(String, Verdict)>) -> Result<Verdict> {
    let change = Change::resolve(git, &options.request)?;
    let total_ms = shards.iter().map(|(_, verdict)| verdict.timings.total_ms).max().unwrap_or(0);
    let merged = shard::merge(&subject(&change), shards)?;
    let only = merged.checks.into_iter().filter(|&check| options.wants(check)).collect();
    let options = Options { only, strict: options.strict || merged.strict, ..options.clone() };
    let mut verdict = conclude(
        git,
        &change,
        &Facts::gather(git, &change, &options)?,
        &merged.evidence,
        &options,
    )?;
    verdict.timings.total_ms = total_ms;
    Ok(verdict)
}

/// Run the checks and apply the approvals.
fn conclude(
    git: &Git,
    change: &Change,
    facts: &Facts,
    evidence: &Evidence,
    options: &Options,
) -> Result<Verdict> {
    let (strict, checks) = (options.strict || change.policy.strict, options.checks());
    let input = Input {
        change,
        evidence,
        strict,
        checks: &checks,
        approved: &[],
        sharded: options.shard.is_some(),
    };
    let mut verdict = judge(&input, facts, options);
    apply_approvals(git, change, &mut verdict)?;
    let approved: Vec<String> = verdict
        .problems
        .iter()
        .filter(|it| it.approval.is_some())
        .map(|it| it.id.clone())
        .collect();
    // An ignore comment takes effect once it is approved, which changes the other problems.
    if !approved.is_empty() && !evidence.added_ignores.is_empty() {
        verdict = judge(&Input { approved: &approved, ..input }, facts, options);
        apply_approvals(git, change, &mut verdict)?;
    }
    Ok(verdict)
}

/// The verdict for a run that could not start.
pub fn undecided(error: &anyhow::Error) -> Verdict {
    let hint = hint_of(error).unwrap_or("Correct the cause and check again.");
    let report =
        |name| CheckReport { name, status: CheckStatus::Undecided, why: None, summary: None };
    Verdict {
        checks: CheckName::iter().map(report).collect(),
        problems: vec![Problem::incomplete(CheckName::Tests, format!("{error:#}"), hint)],
        ..blank()
    }
}

fn blank() -> Verdict {
    Verdict {
        schema_version: SCHEMA_VERSION,
        gate_version: env!("CARGO_PKG_VERSION").to_owned(),
        decision: Decision::Undecided,
        reasons: vec![Reason::CheckIncomplete],
        change: None,
        partial: true,
        strict: false,
        checks: Vec::new(),
        problems: Vec::new(),
        receipts: Vec::new(),
        requirements: Vec::new(),
        mutation: Mutation::default(),
        timings: Timings::default(),
        shard: None,
    }
}

/// What the checks need from the users' own files.
struct Facts {
    planning: planning::Facts,
    conformance: conformance::Facts,
    trust: trust::Facts,
}

impl Facts {
    fn gather(git: &Git, change: &Change, options: &Options) -> Result<Self> {
        Ok(Self {
            planning: planning::Facts::gather(git, change, &options.planning)?,
            conformance: conformance::Facts::gather(git, change, &options.conformance)?,
            trust: trust::Facts::gather(git, change)?,
        })
    }
}

fn judge(input: &Input, facts: &Facts, options: &Options) -> Verdict {
    let change = input.change;
    let requirements = checks::requirements::traces(input, &facts.planning);
    let mut verdict = Verdict {
        change: Some(subject(change)),
        partial: !CheckName::iter().all(|check| options.wants(check))
            || options.conformance.is_partial()
            || input.sharded,
        mutation: mutation(input.evidence),
        strict: input.strict,
        receipts: receipts(input, &requirements),
        requirements,
        ..blank()
    };
    for name in CheckName::iter() {
        let judgement = if input.checks.contains(&name) {
            run_check(name, input, facts)
        } else {
            Judgement::Skipped("left out of this run".to_owned())
        };
        verdict.checks.push(match judgement {
            Judgement::Skipped(why) => {
                CheckReport { name, status: CheckStatus::Skipped, why: Some(why), summary: None }
            }
            Judgement::Ran { summary, problems } => {
                let lowered = change.policy.only_warns(name) && !options.strict;
                verdict.problems.extend(
                    problems.into_iter().map(|it| if lowered { it.level(Level::Warn) } else { it }),
                );
                CheckReport {
                    name,
                    status: CheckStatus::Undecided,
                    why: None,
                    summary: Some(summary),
                }
            }
        });
    }
    verdict.decide();
    verdict
}

fn run_check(name: CheckName, input: &Input, facts: &Facts) -> Judgement {
    match name {
        CheckName::Tests => checks::tests::check(input),
        CheckName::RedGreen => checks::red_green::check(input),
        CheckName::Tamper => checks::tamper::check(input),
        CheckName::Mutation => checks::mutation::check(input),
        CheckName::Policy => {
            let mut problems = facts.planning.policy_problems.clone();
            problems.extend(checks::tier::problems(input, &facts.trust));
            checks::policy::check(input, problems)
        }
        CheckName::Requirements => checks::requirements::check(input, &facts.planning),
        CheckName::Findings => checks::findings::check(input, &facts.planning),
        CheckName::Backlog => checks::backlog::check(input, &facts.planning),
        CheckName::Coordination => checks::coordination::check(input, &facts.planning),
        CheckName::Conformance => checks::conformance::check(input, &facts.conformance),
    }
}

fn apply_approvals(git: &Git, change: &Change, verdict: &mut Verdict) -> Result<()> {
    for find in [approval::find, forge::find] {
        if !verdict.problems.iter().any(Problem::can_be_approved) {
            break;
        }
        for (id, approval) in find(git, change, &verdict.problems)? {
            for problem in
                verdict.problems.iter_mut().filter(|it| it.id == id && it.can_be_approved())
            {
                problem.level = Level::Approved;
                problem.approval = Some(approval.clone());
            }
        }
    }
    verdict.problems.sort_by_key(|problem| (problem.level, problem.check));
    verdict.decide();
    Ok(())
}

fn subject(change: &Change) -> Subject {
    let files = change.files.iter().map(|file| FileReport {
        path: file.path.clone(),
        old_path: file.old.as_ref().map(|old| old.path.clone()).filter(|old| *old != file.path),
        role: file.role,
    });
    Subject {
        target: change.target.name.clone(),
        base: change.base.clone(),
        base_tree: change.base_tree.clone(),
        head: change.head.clone(),
        branch: change.branch.clone(),
        candidate: change.candidate.clone(),
        claim: change.claim,
        policy: change.policy.digest.clone(),
        files: files.collect(),
        uncommitted: change.uncommitted.clone(),
    }
}

fn receipts(input: &Input, requirements: &[RequirementTrace]) -> Vec<Receipt> {
    let earned = input.evidence.tests.iter().filter_map(|test| Some((test, test.receipt()?)));
    earned
        .map(|(test, failure)| Receipt {
            test: test.id.clone(),
            path: test.path.clone(),
            line: test.line,
            red: failure.kind,
            commit: input.change.base.clone(),
            failing_run: FailingRun {
                exit_code: failure.exit_code,
                log_digest: sha256(&failure.output),
                output: failure.output.clone(),
            },
            requirements: requirements
                .iter()
                .filter(|it| it.tests.contains(&test.id))
                .map(|it| it.id.clone())
                .collect(),
            killed: test.kill.as_ref().map(|kill| kill.mutant.clone()).or_else(|| {
                let mut mutants = input.evidence.mutants.iter();
                mutants
                    .find(|mutant| mutant.killed_by.as_ref() == Some(&test.id))
                    .map(|mutant| mutant.id.clone())
            }),
        })
        .collect()
}

fn mutation(evidence: &Evidence) -> Mutation {
    let count = |status| evidence.mutants.iter().filter(|mutant| mutant.status == status).count();
    let [killed, survived, uncovered] =
        [MutantStatus::Killed, MutantStatus::Survived, MutantStatus::Uncovered].map(count);
    let lost = evidence.weakened.iter().flat_map(|weakened| match &weakened.how {
        How::LostKills { mutants, .. } => &mutants[..],
        _ => &[],
    });
    Mutation {
        total: killed + survived + uncovered,
        killed,
        survived,
        uncovered,
        unviable: count(MutantStatus::Unviable),
        sampled_from: evidence.sampled_from,
        mutants: evidence.mutants.clone(),
        lost: lost.cloned().collect(),
    }
}
