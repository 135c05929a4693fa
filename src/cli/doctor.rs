//! `landgate doctor`.

use std::fmt::Write;

use anstyle::AnsiColor;
use anyhow::Result;

use super::Exit;
use crate::git::Git;
use crate::setup::doctor::{self, Finding, Health};
use crate::setup::drill;
use crate::terminal::{self, plain};

#[derive(clap::Args)]
pub struct Args {
    /// Instead, plant one violation per active check in a scratch clone, and see each caught
    #[arg(long)]
    drill: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = Git::current()?;
    if args.drill {
        // The drill is also for CI, where no hook is installed.
        return Ok(if drill::run(&git)? { Exit::Pass } else { Exit::Block });
    }
    let findings = doctor::examine(&git)?;
    let mut text = String::new();
    for Finding { health, subject, message, fix } in &findings {
        let colour = match health {
            Health::Ok => AnsiColor::Green,
            Health::Warn => AnsiColor::Yellow,
            Health::Fail => AnsiColor::Red,
        };
        let style = colour.on_default().bold();
        writeln!(text, "{style}{health:4}{style:#}  {}: {}", plain(subject), plain(message))?;
        if let Some(fix) = fix {
            writeln!(text, "      fix: {}", plain(fix))?;
        }
    }
    terminal::print(&text)?;
    let healthy = findings.iter().all(|finding| finding.health != Health::Fail);
    Ok(if healthy { Exit::Pass } else { Exit::Block })
}
