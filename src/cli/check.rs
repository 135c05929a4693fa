//! `landgate check`.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::Exit;
use crate::change::{Claim, Request};
use crate::git::Git;
use crate::store::Store;
use crate::verdict::CheckName;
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
        planning: args.planning.clone(),
        conformance: args.conformance.clone(),
    };
    let judged = Git::current().and_then(|git| {
        let verdict = gate::check(&git, &options)?;
        Store::of(&git).save(&verdict)?;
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
