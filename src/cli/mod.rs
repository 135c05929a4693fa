//! The command line, one file a command.

mod approve;
mod attest;
mod check;
mod completions;
mod doctor;
mod hook;
mod init;
mod query;
mod replay;
mod review;
mod show;
mod trust;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::terminal;
use crate::verdict::Decision;

/// A merge gate that gathers its own evidence.
#[derive(Parser)]
#[command(name = "landgate", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge a change: run its tests, break its code and read its diff
    Check(check::Args),
    /// Show a stored verdict, or one of its problems or mutants
    Show(show::Args),
    /// Accept problems that are intended, as a person
    Approve(approve::Args),
    /// Record an independent review of this very tree
    Review(review::Args),
    /// Show what the gate would have said of changes that have landed
    Replay(replay::Args),
    /// Write a policy and install the hooks
    Init(init::Args),
    /// Test the runners, the hooks and the policy
    Doctor(doctor::Args),
    /// Answer an agent's or git's hook
    Hook(hook::Args),
    /// Sign, verify and push verdicts
    Attest(attest::Args),
    /// Keep the record on which trust tiers are recommended
    Trust(trust::Args),
    /// Run one of the strength.* verbs
    Query(query::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

/// The exit codes. Only an explicit pass gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Pass = 0,
    Block = 1,
    /// Also a usage error, and a refusal by an agent hook.
    Undecided = 2,
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Pass => Self::Pass,
            Decision::Block => Self::Block,
            Decision::Undecided => Self::Undecided,
        }
    }
}

pub fn main() -> ExitCode {
    let command = hook::Args::of_an_agent().map_or_else(|| Cli::parse().command, Command::Hook);
    // A panic would exit with 101, which agent hosts read as "let the call through".
    let exit = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&command))) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => {
            terminal::error(&error);
            Exit::Undecided
        }
        Err(_) => Exit::Undecided,
    };
    ExitCode::from(exit as u8)
}

fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::Check(args) => check::run(args),
        Command::Show(args) => show::run(args),
        Command::Approve(args) => approve::run(args),
        Command::Review(args) => review::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Init(args) => init::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Hook(args) => hook::run(args),
        Command::Attest(args) => attest::run(args),
        Command::Trust(args) => trust::run(args),
        Command::Query(args) => query::run(args),
        Command::Completions(args) => completions::run(args),
    }
}
