//! `landgate check`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::change::{Claim, Request};
use crate::error::hinted;
use crate::git::Git;
use crate::store::{self, Store};
use crate::verdict::{CheckName, Shard, Verdict};
use crate::{conformance, gate, planning, report, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// What the change lands on [default: the CI's target, else the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The change [default: the working tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Hold the change to a claim that its commits do not make
    #[arg(long, value_enum)]
    claim: Option<Claim>,
    /// Demand a receipt, no surviving mutant, a review and a requirement
    #[arg(long)]
    strict: bool,
    /// Run only these checks; such a verdict opens no merge
    #[arg(long, value_enum, value_delimiter = ',', value_name = "CHECK")]
    only: Vec<CheckName>,
    /// Workers [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Judge the K-th of N parts of the mutants; the first shard runs the other checks too
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Give the verdict from the JSON verdicts of all the shards, running no tests
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "shard")]
    combine: Vec<PathBuf>,
    #[command(flatten)]
    planning: planning::Options,
    #[command(flatten)]
    conformance: conformance::Options,
    #[command(flatten)]
    report: report::Options,
}

pub fn run(args: &Args) -> Result<Exit> {
    let options = gate::Options {
        request: Request { base: args.base.clone(), head: args.head.clone(), claim: args.claim },
        strict: args.strict,
        only: args.only.clone(),
        jobs: args.jobs.map(NonZeroUsize::get),
        shard: args.shard,
        planning: args.planning.clone(),
        conformance: args.conformance.clone(),
    };
    let judged = Git::current().and_then(|git| {
        let verdict = if args.combine.is_empty() {
            check(&git, &options)?
        } else {
            combine(&git, &options, &args.combine)?
        };
        Ok((Some(git), verdict))
    });
    // Programs that read a report get one even then, and it cannot be mistaken for a pass.
    let (git, verdict) = judged.unwrap_or_else(|error| {
        terminal::error(&error);
        (None, gate::undecided(&error))
    });
    report::emit(git.as_ref(), &verdict, &args.report)?;
    Ok(verdict.decision.into())
}

fn check(git: &Git, options: &gate::Options) -> Result<Verdict> {
    let verdict = gate::check(git, options)?;
    Store::of(git).save(&verdict)?;
    Ok(verdict)
}

fn combine(git: &Git, options: &gate::Options, files: &[PathBuf]) -> Result<Verdict> {
    let read = |file: &PathBuf| {
        let name = file.display().to_string();
        let missing = || {
            hinted(
                format!("{name} does not exist"),
                "Pass the file that each shard wrote with --report json=FILE.",
            )
        };
        store::read(file)?.ok_or_else(missing).map(|verdict| (name.clone(), verdict))
    };
    let verdict = gate::combine(git, options, files.iter().map(read).collect::<Result<_>>()?)?;
    // It rests on files and not on what this machine saw, so no hook here may rely on it.
    Store::of(git).save_latest(&verdict)?;
    Ok(verdict)
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    let shard = numbers.map(|(index, count)| Shard { index, count });
    shard
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or("expected K/N with K from 1 to N, such as 2/4")
}
