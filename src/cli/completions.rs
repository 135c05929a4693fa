//! `landgate completions`.

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, Exit};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    #[arg(value_enum)]
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "landgate", &mut script);
    terminal::print(&String::from_utf8(script)?)?;
    Ok(Exit::Pass)
}
