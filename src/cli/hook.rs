//! `landgate hook`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use super::Exit;
use crate::disk::read_input;
use crate::error::hint_of;
use crate::git::Git;
use crate::hook::host::Host;
use crate::hook::{self, pre_push, pre_receive};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Judge a tool call of Claude Code
    Claude,
    /// Judge a tool call of Codex
    Codex,
    /// Judge a tool call of Cursor
    Cursor,
    /// Judge a tool call of Gemini CLI
    Gemini,
    /// Judge a tool call of GitHub Copilot
    Copilot,
    /// Judge a push, and run the check if no verdict is stored
    PrePush {
        #[arg(default_value = "origin")]
        remote: String,
        url: Option<String>,
    },
    /// On the server, accept a protected update only with a signed verdict
    PreReceive,
}

impl Args {
    /// The arguments, if they are exactly `hook AGENT`. That runs for every tool call, so it is
    /// spared the building of the whole command line's parser.
    pub fn of_an_agent() -> Option<Self> {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        let command = match words.iter().map(|word| word.to_str()).collect::<Option<Vec<_>>>()?[..]
        {
            ["hook", "claude"] => Command::Claude,
            ["hook", "codex"] => Command::Codex,
            ["hook", "cursor"] => Command::Cursor,
            ["hook", "gemini"] => Command::Gemini,
            ["hook", "copilot"] => Command::Copilot,
            _ => return None,
        };
        Some(Self { command })
    }
}

pub fn run(args: &Args) -> Result<Exit> {
    match &args.command {
        Command::Claude => agent(Host::Claude),
        Command::Codex => agent(Host::Codex),
        Command::Cursor => agent(Host::Cursor),
        Command::Gemini => agent(Host::Gemini),
        Command::Copilot => agent(Host::Copilot),
        Command::PrePush { remote, .. } => {
            Ok(git_hook(|git, input| pre_push::judge(git, remote, input)))
        }
        Command::PreReceive => Ok(git_hook(pre_receive::judge)),
    }
}

fn agent(host: Host) -> Result<Exit> {
    let judged = hook::answer_probe().and_then(|()| {
        hook::agent::judge(host, &read_input(Path::new("-"), hook::agent::MAX_BYTES)?)
    });
    let refusal = judged.err().map(|error| explain(&error));
    if let Some(why) = &refusal {
        terminal::note(why);
    }
    if let Some(answer) = host.answer(refusal.as_deref()) {
        terminal::print(&format!("{answer}\n"))?;
    }
    Ok(if refusal.is_some() { Exit::Undecided } else { Exit::Pass })
}

fn git_hook(judge: impl FnOnce(Git, &str) -> Result<()>) -> Exit {
    let judged = hook::answer_probe().and_then(|()| {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input).context("cannot read the refs from git")?;
        judge(Git::current()?, &String::from_utf8_lossy(&input))
    });
    let Err(error) = judged else { return Exit::Pass };
    // GitLab's pages show only the lines that begin so.
    let prefix = if std::env::var_os("GL_PROTOCOL").is_some() { "GL-HOOK-ERR: " } else { "" };
    explain(&error).lines().for_each(|line| terminal::note(&format!("{prefix}{line}")));
    Exit::Block
}

fn explain(error: &anyhow::Error) -> String {
    let hint = hint_of(error).unwrap_or("Correct the cause; `landgate doctor` may name it.");
    terminal::plain(&format!("landgate refused this: {error:#}.\n{hint}"))
}
