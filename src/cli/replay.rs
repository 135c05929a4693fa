//! `landgate replay`.

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::Result;

use super::Exit;
use crate::change::{Request, Target};
use crate::error::hinted;
use crate::git::{Commit, Git, Merge};
use crate::report::replay::{self, Landed, Row};
use crate::verdict::CheckName;
use crate::{gate, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// How many of the latest changes to judge
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// The branch whose history is replayed [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Demand a receipt, no surviving mutant, a review and a requirement
    #[arg(long)]
    strict: bool,
    /// Run only these checks
    #[arg(long, value_enum, value_delimiter = ',', value_name = "CHECK")]
    only: Vec<CheckName>,
    /// Workers [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = Git::current()?;
    if git.shallow {
        return Err(hinted(
            "this clone is shallow, so the history to replay is missing",
            "Run `git fetch --unshallow`.",
        ));
    }
    let target = Target::find(&git, args.base.as_deref())?;
    let changes = landed(&git, &target.tip, args.count.get())?;
    if changes.is_empty() {
        return Err(hinted(
            format!("{} has no change after its first commit", target.name),
            "Name a branch with history: `landgate replay --base BRANCH`.",
        ));
    }
    let mut rows = Vec::new();
    for landed in &changes {
        let (base, head) = (Some(landed.base.to_string()), Some(landed.head.to_string()));
        let options = gate::Options {
            request: Request { base, head, claim: None },
            strict: args.strict,
            only: args.only.clone(),
            jobs: args.jobs.map(NonZeroUsize::get),
            ..gate::Options::default()
        };
        let started = Instant::now();
        let verdict = gate::check(&git, &options).unwrap_or_else(|error| gate::undecided(&error));
        let row = Row::new(landed, verdict, started.elapsed().as_millis().try_into()?);
        if args.format == Format::Text {
            terminal::print(&row.text()?)?;
        }
        rows.push(row);
    }
    terminal::print(&match args.format {
        Format::Text => replay::closing(&rows)?,
        Format::Json => replay::json(&target.name, &rows)?,
    })?;
    // The changes have landed already, so a block here is information and no failure.
    Ok(Exit::Pass)
}

/// The latest commits along first parents, newest first. Those that change no file are left out.
fn landed(git: &Git, tip: &Commit, count: usize) -> Result<Vec<Landed>> {
    let format = "--format=%H %T %P%x09%s";
    let log = git.text(&[
        "rev-list",
        "--first-parent",
        "--no-commit-header",
        format,
        tip.as_str(),
        "--",
    ])?;
    let parse = |line| {
        let (ids, subject) = str::split_once(line, '\t')?;
        Some((ids.split_whitespace().collect::<Vec<_>>(), subject))
    };
    let commits: Vec<_> = log.lines().filter_map(parse).collect();
    let mut changes = Vec::new();
    for ((ids, subject), (earlier, _)) in commits.iter().zip(commits.iter().skip(1)) {
        let [commit, tree, base, ref merged @ ..] = ids[..] else { continue };
        if earlier.get(1) == Some(&tree) {
            continue;
        }
        let [commit, base] = [commit, base].map(|id| Commit(id.to_owned()));
        let mut head = commit.clone();
        if let [branch] = merged {
            // A merge that resolved a conflict, or made edits of its own, is judged as it landed.
            let branch = Commit((*branch).to_owned());
            if matches!(git.merge(&base, &branch), Ok(Merge::Clean(made)) if made.as_str() == tree)
            {
                head = branch;
            }
        }
        changes.push(Landed { commit, subject: (*subject).to_owned(), base, head });
        if changes.len() == count {
            break;
        }
    }
    Ok(changes)
}
