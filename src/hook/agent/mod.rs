//! Judging an agent's tool call before it runs.
//!
//! A command line is followed as a shell would follow it, along every path that it could take,
//! against a model of the repository. Every refusal and every failure is an error, so nothing gets
//! through by accident.
//!
//! The line is followed twice. The first pass starts no process, and is all that a harmless call
//! costs. It stops at the first command whose effect depends on the repository.

mod api;
mod builtins;
mod event;
mod expand;
mod files;
mod forge;
mod git;
mod hosted;
mod inline;
mod moves;
mod options;
mod programs;
mod publish;
mod state;
mod view;
mod walk;
mod world;
mod writers;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::host::Host;
use super::place::Place;
use super::shell::Node;
use crate::error::hinted;
use event::Call;
pub use event::MAX_BYTES;
use state::State;
use world::Repo;

/// Stands in a value for text that cannot be worked out beforehand. No shell word can hold it.
const UNKNOWN: &str = "\0";

fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// A value as it is shown in a refusal.
fn shown(text: &str) -> String {
    text.replace(UNKNOWN, "…")
}

/// Refuse the tool call in `event`, or let it through.
pub fn judge(host: Host, event: &[u8]) -> Result<()> {
    let (folder, call) = event::parse(event)?;
    if let Some(place) = Place::around(&folder) {
        place.record_firing(host);
    }
    let follow = |asks_git| Session::new(folder.clone(), asks_git).call(&call);
    let judged = follow(false)
        .or_else(|error| if error.is::<NeedsGit>() { follow(true) } else { Err(error) });
    judged.map_err(|error| if error.is::<TooMuch>() { cannot_follow(error) } else { error })
}

/// What is known while one call is followed, whichever path it takes.
struct Session {
    /// The folder that the call starts in.
    start: PathBuf,
    asks_git: bool,
    repos: HashMap<PathBuf, Option<Rc<Repo>>>,
    functions: HashMap<String, Rc<Node>>,
    /// What the line has written to each file so far.
    written: HashMap<PathBuf, String>,
    /// Folders that the line makes.
    made: Vec<PathBuf>,
    /// Whether any program has run that could have changed a file.
    touched: bool,
    /// Whether the first pass skipped a question to git, or the staging of another commit's files.
    skipped_query: bool,
    skipped_staging: bool,
    /// Inside a script on disk, which was not written for this call and so gets the benefit of doubt.
    in_script: bool,
    depth: usize,
    /// What is left of the work that one call may take.
    budget: usize,
}

impl Session {
    fn new(start: PathBuf, asks_git: bool) -> Self {
        Self {
            start,
            asks_git,
            repos: HashMap::new(),
            functions: HashMap::new(),
            written: HashMap::new(),
            made: Vec::new(),
            touched: false,
            skipped_query: false,
            skipped_staging: false,
            in_script: false,
            depth: 0,
            budget: cost::ALL,
        }
    }

    fn call(&mut self, call: &Call) -> Result<()> {
        let state = State::new(self.start.clone());
        match call {
            Call::Shell(line) => self.source(line, state).map(drop),
            Call::Program(words) => self.program(words, state).map(drop),
            Call::Files(edits) => {
                edits.iter().try_for_each(|(path, edit)| self.guard_file(&state, path, edit))
            }
            Call::Other { tool, input } => self.forge_tool(&state, tool, input),
        }
    }

    /// End the first pass here.
    fn need_git(&self) -> Result<()> {
        if self.asks_git { Ok(()) } else { Err(NeedsGit.into()) }
    }

    fn spend(&mut self, cost: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(cost).ok_or(TooMuch)?;
        Ok(())
    }
}

/// Work is counted, not timed, so that a busy machine gives the same answer. The unit is one byte
/// of expanded text.
mod cost {
    pub const ALL: usize = 32 << 20;
    pub const COMMAND: usize = ALL / 100_000;
    pub const FILE: usize = ALL / 20_000;
    pub const GIT: usize = ALL / 500;
}

#[derive(Debug)]
struct NeedsGit;

impl fmt::Display for NeedsGit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the repository has to be read")
    }
}

impl std::error::Error for NeedsGit {}

#[derive(Debug)]
struct TooMuch;

impl fmt::Display for TooMuch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it has too many steps, paths or levels")
    }
}

impl std::error::Error for TooMuch {}

fn cannot_follow(cause: impl fmt::Display) -> anyhow::Error {
    hinted(
        format!("the command cannot be followed: {cause}"),
        "Split it into shorter, plainer commands.",
    )
}

/// The refusal of something that only a person may do.
fn for_a_person(what: impl fmt::Display) -> anyhow::Error {
    hinted(
        shown(&what.to_string()),
        "Run `landgate check` and mend what it reports. If this step is really needed, stop and ask a person.",
    )
}
