//! `landgate show`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Exit;
use crate::error::hinted;
use crate::git::Git;
use crate::store::{self, Store};
use crate::verdict::{SCHEMA_VERSION, Verdict};
use crate::{report, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A problem or a mutant, by its id or the start of it [default: the whole verdict]
    #[arg(conflicts_with = "reports")]
    id: Option<String>,
    /// Read the verdict from this JSON report [default: the last check's]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    report: report::Options,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (git, verdict) = if let Some(path) = &args.from {
        (Git::discover(Path::new("."))?, from_file(path)?)
    } else {
        let git = Git::current()?;
        let verdict = latest(&git)?;
        (Some(git), verdict)
    };
    if verdict.schema_version > SCHEMA_VERSION {
        return Err(hinted(
            format!("the verdict was written by the newer landgate {}", verdict.gate_version),
            "Upgrade landgate to read it.",
        ));
    }
    match &args.id {
        Some(id) => report::show_one(git.as_ref(), &verdict, id, args.report.format)?,
        None => report::show(git.as_ref(), &verdict, &args.report)?,
    }
    // Showing judges nothing, so the exit code says only that it worked.
    Ok(Exit::Pass)
}

fn from_file(path: &Path) -> Result<Verdict> {
    store::read(path)?.ok_or_else(|| {
        hinted(
            format!("{} does not exist", path.display()),
            "Name a file written by `landgate check --report json=FILE`.",
        )
    })
}

fn latest(git: &Git) -> Result<Verdict> {
    let verdict = Store::of(git).latest()?.ok_or_else(|| {
        hinted("no verdict is stored for this working tree", "Run `landgate check` first.")
    })?;
    if let Some((change, head)) = verdict.change.as_ref().zip(git.commit("HEAD")?)
        && change.head != head
    {
        let (judged, now) = (change.head.short(), head.short());
        terminal::note(&terminal::plain(&format!(
            "note: this verdict is of commit {judged}, and HEAD is {now}"
        )));
    }
    Ok(verdict)
}
