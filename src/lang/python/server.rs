//! The gate's end of the sockets to the pytest shim.

use std::io::{BufRead, BufReader, ErrorKind, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Deserialize;

use crate::process::{Group, Supervisor};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Ready {
        version: String,
    },
    Started {
        pid: u32,
    },
    Collected {
        tests: Vec<Collected>,
        unloadable: Vec<Unloadable>,
        /// The files whose fixtures fill the namespace of doctests in other folders.
        primers: Vec<String>,
        /// Whether loading started a thread, which a fork would leave behind.
        threaded: bool,
    },
    Result {
        outcome: String,
        seconds: f64,
        raised: Option<Raised>,
    },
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
    reader: BufReader<UnixStream>,
    /// Ends with the channel.
    group: Option<Group>,
}

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self { reader: BufReader::new(socket), group: None }
    }

    /// Have this process fork, and give the child `request`.
    pub fn fork(&self, request: &serde_json::Value, supervisor: &Supervisor) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let sent = [theirs.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extras = SendAncillaryBuffer::new(&mut space);
        extras.push(SendAncillaryMessage::ScmRights(&sent));
        sendmsg(self.reader.get_ref(), &[IoSlice::new(b"f")], &mut extras, SendFlags::empty())
            .context("pytest has stopped")?;
        drop(theirs);
        let mut child = Self::new(ours);
        let Event::Started { pid } = child.next(None, supervisor)? else {
            bail!("pytest could not fork")
        };
        child.group = Some(Group::adopt(pid)?);
        child
            .reader
            .get_ref()
            .write_all(format!("{request}\n").as_bytes())
            .context("pytest has stopped")?;
        Ok(child)
    }

    pub fn next(&mut self, end: Option<Instant>, supervisor: &Supervisor) -> Result<Event> {
        let mut line = Vec::new();
        loop {
            let left = supervisor.time_left(end)?;
            if left.is_zero() {
                return Ok(Event::TimedOut);
            }
            self.reader.get_ref().set_read_timeout(Some(left))?;
            match self.reader.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {
                    return serde_json::from_slice(&line)
                        .context("cannot read what pytest reported");
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                Ok(_) | Err(_) => return Ok(Event::Closed),
            }
        }
    }
}
