//! The gate's end of the sockets to the pytest shim.

use std::os::unix::net::UnixStream;
use std::time::Instant;

use anyhow::{Result, bail};
use serde::Deserialize;

use crate::process::line::{Heard, Line};
use crate::process::{Group, Supervisor, Timeout, Watch};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Ready {
        version: String,
    },
    Started {
        pid: u32,
    },
    /// Loading is about to reach a new site, and waits to be forked.
    Paused,
    Collected(Collection),
    Result {
        outcome: String,
        seconds: f64,
        raised: Option<Raised>,
    },
    /// How long the test at this index of a survey took the second time.
    Rerun {
        index: usize,
        seconds: f64,
    },
    /// How a failed test ended when it ran again, with the mutant on and then off.
    Again {
        on: String,
        reached: bool,
        off: String,
    },
    /// The function whose default was to change is not there.
    Unfound,
    Exited {
        status: i32,
    },
    End,
    /// The process ended.
    #[serde(skip)]
    Closed,
    #[serde(skip)]
    TimedOut,
}

#[derive(Deserialize)]
pub struct Collection {
    pub tests: Vec<Collected>,
    pub unloadable: Vec<Unloadable>,
    /// The files whose fixtures fill the namespace of doctests in other folders.
    pub primers: Vec<String>,
    /// Whether loading started a thread, which a fork would leave behind.
    pub threaded: bool,
    /// Whether tests in different files share a fixture's value.
    pub entwined: bool,
}

#[derive(Deserialize)]
pub struct Collected {
    pub id: String,
    pub path: String,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Unloadable {
    pub path: String,
    pub raised: Raised,
}

/// An exception.
#[derive(Deserialize)]
pub struct Raised {
    /// Its class and that class's bases.
    pub types: Vec<String>,
    pub message: String,
    /// The last frames that lie in the project.
    pub frames: Vec<Frame>,
    /// Whether the last of them is in the test's own file.
    pub in_test: bool,
}

#[derive(Deserialize)]
pub struct Frame {
    pub path: String,
    pub line: usize,
    pub code: String,
}

/// A process of the shim.
pub struct Channel {
    line: Line,
    process: u32,
    /// Ends with the channel.
    group: Option<Group>,
}

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self { line: Line::new(socket), process: 0, group: None }
    }

    /// Have this process fork, and give the child `request`.
    pub fn ask(&self, request: &serde_json::Value, supervisor: &Supervisor) -> Result<Self> {
        let child = self.fork(supervisor)?;
        child.send(request)?;
        Ok(child)
    }

    pub fn send(&self, request: &serde_json::Value) -> Result<()> {
        self.line.send(request)
    }

    pub fn fork(&self, supervisor: &Supervisor) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        self.line.pass(&theirs)?;
        drop(theirs);
        let mut child = Self::new(ours);
        let Event::Started { pid } = child.next(None, supervisor)? else {
            bail!("pytest could not fork")
        };
        (child.process, child.group) = (pid, Some(Group::adopt(pid)?));
        Ok(child)
    }

    /// Begin `timeout` for this process.
    pub fn watch(&self, timeout: Timeout) -> Watch {
        Watch::from_now(timeout, self.process)
    }

    pub fn next_within(&mut self, watch: &Watch, supervisor: &Supervisor) -> Result<Event> {
        while let Some(look) = watch.next_look() {
            match self.next(Some(look), supervisor)? {
                Event::TimedOut => {}
                event => return Ok(event),
            }
        }
        Ok(Event::TimedOut)
    }

    pub fn next(&mut self, end: Option<Instant>, supervisor: &Supervisor) -> Result<Event> {
        Ok(match self.line.receive(end, supervisor)? {
            Heard::Message(event) => event,
            Heard::Closed => Event::Closed,
            Heard::TimedOut => Event::TimedOut,
        })
    }
}
