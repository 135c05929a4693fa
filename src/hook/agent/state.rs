//! What is known on one path through a command line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::world::World;
use super::{TooMuch, UNKNOWN};
use crate::hook::place::resolve;

/// Past this many paths, those that differ only in their variables are joined.
const MAX_PATHS: usize = 16;

/// A shell on one path through the line.
#[derive(Clone, PartialEq)]
pub struct State {
    pub flow: Flow,
    pub shell: Shell,
    pub world: World,
    /// What is left to read on standard input.
    pub input: Rc<str>,
    /// What has been printed, while something is listening.
    pub output: Option<String>,
}

/// What a subshell cannot change.
#[derive(Clone, PartialEq)]
pub struct Shell {
    pub folder: PathBuf,
    /// Set after a `cd` to an unknown place. `folder` is then the last known one.
    pub is_lost: bool,
    pub pushed: Vec<(PathBuf, bool)>,
    /// A plain variable is a list of one, and an unset one a list of none.
    pub variables: BTreeMap<String, Rc<[String]>>,
    pub stops_on_error: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Success,
    Failure,
    /// The failure of a command that is expected to work. What the line does about it is judged,
    /// but the path goes no further: `git switch -c x; git merge y` does not merge into main.
    Mishap,
    Break,
    Continue,
    /// With whether it succeeded.
    Return(bool),
    Exit(bool),
}

pub type Paths = Vec<State>;

impl State {
    pub fn new(folder: PathBuf) -> Self {
        let shell = Shell {
            folder,
            is_lost: false,
            pushed: Vec::new(),
            variables: BTreeMap::new(),
            stops_on_error: false,
        };
        Self {
            flow: Flow::Success,
            shell,
            world: World::default(),
            input: UNKNOWN.into(),
            output: None,
        }
    }

    pub fn with(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    /// The end of a command whose outcome is known, or else of one that may go either way.
    pub fn ends(self, succeeds: Option<bool>) -> Paths {
        match succeeds {
            Some(true) => vec![self.with(Flow::Success)],
            Some(false) => vec![self.with(Flow::Failure)],
            None => vec![self.clone().with(Flow::Success), self.with(Flow::Failure)],
        }
    }

    /// The end of a command that is expected to work.
    pub fn likely(self) -> Paths {
        vec![self.clone().with(Flow::Success), self.with(Flow::Mishap)]
    }

    pub fn print(&mut self, text: &str) {
        if let Some(output) = &mut self.output
            && !(text == UNKNOWN && output.ends_with(UNKNOWN))
        {
            output.push_str(text);
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.shell.variables.insert(name.to_owned(), [value.to_owned()].into());
    }

    /// A variable that the line has set, or else the one that the agent started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.shell.variables.get(name) {
            Some(values) => values.first().cloned(),
            None => std::env::var(name).ok(),
        }
    }

    pub fn path(&self, typed: &str) -> PathBuf {
        resolve(&self.shell.folder.join(typed))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.flow, Flow::Success | Flow::Failure)
    }
}

/// The paths without repeats. When there are many, what differs between them becomes unknown.
pub fn distinct(paths: Paths) -> Result<Paths> {
    let mut kept: Paths = Vec::new();
    for state in paths {
        if kept.contains(&state) {
            continue;
        }
        let is_crowded = kept.len() >= MAX_PATHS;
        let is_like = |other: &&mut State| {
            (other.flow, &other.shell.folder, &other.world)
                == (state.flow, &state.shell.folder, &state.world)
        };
        if let Some(other) = kept.iter_mut().filter(|_| is_crowded).find(is_like) {
            join(other, &state);
        } else if kept.len() >= 8 * MAX_PATHS {
            return Err(TooMuch.into());
        } else {
            kept.push(state);
        }
    }
    Ok(kept)
}

fn join(kept: &mut State, other: &State) {
    let (ours, theirs) = (&kept.shell.variables, &other.shell.variables);
    let differing: Vec<String> = ours
        .keys()
        .chain(theirs.keys())
        .filter(|name| ours.get(*name) != theirs.get(*name))
        .cloned()
        .collect();
    for name in differing {
        kept.set(&name, UNKNOWN);
    }
    kept.shell.is_lost |= other.shell.is_lost;
    kept.shell.stops_on_error &= other.shell.stops_on_error;
    if kept.output != other.output {
        kept.output = Some(UNKNOWN.to_owned());
    }
    if kept.input != other.input {
        kept.input = UNKNOWN.into();
    }
}
