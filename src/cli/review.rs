//! `landgate review`.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::Exit;
use crate::change::{Change, Request};
use crate::checks::findings::{Blocker, blockers};
use crate::disk::read_input;
use crate::error::hinted;
use crate::git::{Commit, Git, Tree};
use crate::planning::findings::Finding;
use crate::planning::grade::{SecurityCategories, Severity};
use crate::planning::report::{self, Report};
use crate::planning::review::{Judges, Record, Review, Standing, VERSION, is_independent};
use crate::planning::text::MAX_BYTES;
use crate::planning::{Facts, Options};
use crate::policy::planning::Strength;
use crate::prose::excerpt;
use crate::sign::Key;
use crate::store::Store;
use crate::verdict::{CheckName, Problem};
use crate::{escape, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Who made the review: a person's address, an agent or a scanner
    #[arg(long, value_name = "ID")]
    judge: String,
    /// Findings as JSON, or a SARIF 2.1 log; `-` for standard input
    file: PathBuf,
    /// What the change lands on [default: the CI's target, else the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The change [default: the working tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// The SSH key to sign with, where the target has approvers [default: git's signing key]
    #[arg(long, value_name = "PATH")]
    key: Option<PathBuf>,
    /// How to print the counts and the outcome
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = Git::current()?;
    let request = Request { base: args.base.clone(), head: args.head.clone(), claim: None };
    let change = Change::resolve(&git, &request)?;
    let facts = Facts::gather(&git, &change, &Options::default())?;
    if let Some(problem) = facts.unsettled(CheckName::Findings) {
        return Err(hinted(problem.message, problem.hint));
    }
    let strength = &facts.settings.strength;
    let bytes = read_input(&args.file, MAX_BYTES)?;
    let report = Report::parse(&bytes, &SecurityCategories::of(strength)).map_err(|error| {
        hinted(format!("cannot read {}: {error}", args.file.display()), report::HINT)
    })?;
    let judge = excerpt(&terminal::plain(&args.judge));
    let judges = Judges::of(&git, &change)?;
    if !is_independent(&judge, &judges.authors) {
        return Ok(refuse(&Standing::SelfJudged(judge)));
    }
    let scanner = report.scanner;
    let replaced = facts.reviews.all.iter().filter(|earlier| earlier.yields_to(&judge, scanner));
    let review = Review {
        version: VERSION,
        trees: trees(&git, &change, &args.file, &request),
        scanner,
        replaces: replaced.map(|earlier| earlier.id.clone()).collect(),
        findings: report.findings(&git, &change)?,
        judge,
    };
    let signs = judges.approvers.is_some() || args.key.is_some();
    let key = signs.then(|| Key::find(&git, args.key.as_deref())).transpose()?;
    let record = Record::new(&review, key.as_ref())?;
    match record.standing(&review, &judges)? {
        Standing::Independent => {}
        refused => return Ok(refuse(&refused)),
    }
    let mut summary = Summary::of(&review, strength);
    record.keep(&git, &change, &review.trees)?;
    withdraw_verdicts(&git, &change, &review.trees, summary.outcome)?;
    summary.commit = carry(
        &git,
        &change,
        &format!("Record a review: {}\n\n{}", summary.outcome, record.trailer()),
    )?;
    terminal::print(&match args.format {
        Format::Text => escape::log(&summary.text(&change)),
        Format::Json => escape::json(&summary)?,
    })?;
    Ok(Exit::Pass)
}

fn refuse(standing: &Standing) -> Exit {
    terminal::error(&match standing {
        Standing::SelfJudged(who) => hinted(
            format!("self-judged: `{who}` is not someone other than the change's authors"),
            "Have the change reviewed by someone who wrote none of it. Nothing was recorded.",
        ),
        _ => hinted(
            "the key that signed the review is not among the target's approvers",
            "Pass --key with an approver's key. Nothing was recorded.",
        ),
    });
    Exit::Block
}

/// The candidate and, if the report itself is all that is uncommitted, the candidate without it.
fn trees(git: &Git, change: &Change, report: &Path, request: &Request) -> Vec<Tree> {
    let is_report = |path: &String| report.canonicalize().is_ok_and(|it| it == git.root.join(path));
    let only_report = matches!(&change.uncommitted[..], [path] if is_report(path));
    let committed = Request { head: Some(change.head.to_string()), ..request.clone() };
    let without = only_report.then(|| Change::resolve(git, &committed).ok()).flatten();
    [change.candidate.clone()].into_iter().chain(without.map(|it| it.candidate)).collect()
}

/// A pass that was stored before this review must not open a merge after it.
fn withdraw_verdicts(git: &Git, change: &Change, trees: &[Tree], outcome: Outcome) -> Result<()> {
    let store = Store::of(git);
    for tree in trees.iter().filter(|_| outcome != Outcome::Strong) {
        if let Some(mut verdict) = store.find(&change.base_tree, tree, &change.policy.digest)? {
            let message = "a review with findings was recorded after this verdict";
            verdict.problems.push(Problem::incomplete(
                CheckName::Findings,
                message,
                "Run `landgate check` again.",
            ));
            verdict.decide();
            store.save(&verdict)?;
        }
    }
    Ok(())
}

/// Put an empty commit on the change's branch, if it has one that is not protected.
fn carry(git: &Git, change: &Change, message: &str) -> Result<Option<Commit>> {
    let Some(branch) = change.branch.as_ref().filter(|it| **it != change.target.name) else {
        return Ok(None);
    };
    let name = format!("refs/heads/{branch}");
    if change.policy.protect.covers(&name) || git.commit(&name)?.as_ref() != Some(&change.head) {
        return Ok(None);
    }
    git.append_empty_commit(&name, &change.head, message).map(Some)
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
enum Outcome {
    /// No finding.
    Strong,
    Hardened,
    /// A finding that blocks has no resolution.
    Rescue,
}

#[derive(Serialize)]
struct Summary<'a> {
    outcome: Outcome,
    judge: &'a str,
    tree: &'a Tree,
    /// The commit that carries the review.
    commit: Option<Commit>,
    counts: Counts,
    /// Each under the id by which a test can name it.
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Counts {
    total: usize,
    critical: usize,
    high: usize,
    medium: usize,
    low: usize,
    security: usize,
    resolved: usize,
    blocking: usize,
}

impl<'a> Summary<'a> {
    fn of(review: &'a Review, strength: &Strength) -> Self {
        let all = &review.findings;
        let open: Vec<&Finding> = all.iter().filter(|it| it.resolution.is_none()).collect();
        let blockers = blockers(&open, strength);
        let blocking: HashSet<_> = blockers.iter().flat_map(Blocker::members).collect();
        let categories = SecurityCategories::of(strength);
        let count = |severity| all.iter().filter(|it| it.severity == severity).count();
        let named = |it: &Finding| Finding {
            id: it.name(),
            judge: Some(review.judge.clone()),
            ..it.clone()
        };
        Self {
            outcome: match (all.len(), blocking.len()) {
                (0, _) => Outcome::Strong,
                (_, 0) => Outcome::Hardened,
                _ => Outcome::Rescue,
            },
            judge: &review.judge,
            tree: &review.trees[0],
            commit: None,
            counts: Counts {
                total: all.len(),
                critical: count(Severity::Critical),
                high: count(Severity::High),
                medium: count(Severity::Medium),
                low: count(Severity::Low),
                security: all.iter().filter(|it| it.is_security(&categories)).count(),
                resolved: all.len() - open.len(),
                blocking: blocking.len(),
            },
            findings: all.iter().map(named).collect(),
        }
    }

    fn text(&self, change: &Change) -> String {
        let Counts { total, critical, high, medium, low, security, resolved, blocking } =
            self.counts;
        let mut text = format!(
            "{}: {total} found ({critical} critical, {high} high, {medium} medium, {low} low); \
             {security} security, {resolved} resolved, {blocking} blocking\n",
            self.outcome
        );
        for finding in &self.findings {
            let state = if finding.resolution.is_some() { "resolved" } else { "open" };
            let _ = writeln!(text, "  {state:8} {}", finding.describe());
        }
        let place = match &self.commit {
            Some(commit) => {
                format!("in commit {}, which is to be pushed with the change", commit.short())
            }
            None => "in this clone only, since the change is on no branch of its own".to_owned(),
        };
        let _ = writeln!(
            text,
            "The review by {} of tree {} is recorded {place}.",
            self.judge,
            self.tree.short()
        );
        if !change.uncommitted.is_empty() {
            let _ = writeln!(
                text,
                "That tree includes uncommitted work: {}",
                excerpt(&change.uncommitted.join(", "))
            );
        }
        text
    }
}
