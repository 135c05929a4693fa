//! The main process of Vitest or Jest, and the workers that it starts for the gate.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::file::locked;
use super::script::Tool;
use super::worker::Worker;
use crate::lang::runner::Workshop;
use crate::process::line::{Heard, Line};
use crate::process::{Running, Supervisor};

/// How long a global teardown may take.
const TEARDOWN: Duration = Duration::from_secs(30);

/// What a runner found, once it had read its settings.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "these are independent facts")]
pub struct Listing {
    /// Whether it has a global teardown, for which it must be let end by itself.
    pub tears_down: bool,
    pub files: Vec<Listed>,
    /// Whether files must run one at a time.
    pub serial: bool,
    /// What it loads with every test file.
    pub preloaded: Vec<String>,
    /// Whether its settings send some imports elsewhere.
    pub remaps: bool,
    pub plugins: Vec<String>,
    /// Whether ts-jest runs with its type errors off, and so may translate each file alone.
    pub skips_types: bool,
}

#[derive(Default, Deserialize)]
pub struct Listed {
    pub path: String,
    pub project: String,
    pub environment: String,
}

pub struct Host {
    line: Mutex<Line>,
    sockets: TempDir,
    tickets: AtomicU32,
    output: NamedTempFile,
    process: Mutex<Running>,
    tears_down: bool,
}

impl Host {
    /// Start `command`. The error within is what it printed, if it stopped before it had a listing.
    pub fn start(
        workshop: &Workshop,
        tool: Tool,
        mut command: Command,
    ) -> Result<Result<(Arc<Self>, Listing), String>> {
        let temp = workshop.sandbox.temp();
        let (sockets, output) = (TempDir::new_in(temp)?, NamedTempFile::new_in(temp)?);
        let (ours, theirs) = UnixStream::pair()?;
        let append = || fs::File::options().append(true).open(output.path());
        // Vitest passes on whatever its workers print.
        let stdout = if tool == Tool::Jest { append()?.into() } else { Stdio::null() };
        command.env("LANDGATE_SOCKETS", sockets.path()).stdin(OwnedFd::from(theirs));
        let process = workshop.supervisor.start(command.stdout(stdout).stderr(append()?))?;
        drop(command);
        let mut line = Line::new(ours);
        let heard = line.receive(None, workshop.supervisor)?;
        let (line, process) = (Mutex::new(line), Mutex::new(process));
        let tears_down = matches!(heard, Heard::Message(Listing { tears_down: true, .. }));
        let host = Self { line, sockets, tickets: AtomicU32::new(1), output, process, tears_down };
        Ok(match heard {
            Heard::Message(listing) => Ok((Arc::new(host), listing)),
            Heard::Closed | Heard::TimedOut => Err(host.printed()),
        })
    }

    /// The end of what it and its workers have printed.
    pub fn printed(&self) -> String {
        let bytes = fs::read(self.output.path()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(4000)..]).into_owned();
        anstream::adapter::strip_str(text.trim()).to_string()
    }

    fn send(&self, request: &Value) -> Result<()> {
        locked(&self.line).send(request)
    }

    pub fn stop(&self, worker: u32) {
        // If the host has stopped, its whole group goes with it.
        let _ = self.send(&json!({ "stop": worker }));
    }

    /// A new worker, set up for the file at this index of the listing. The error within says why
    /// there is none.
    pub fn worker(
        self: &Arc<Self>,
        file: usize,
        supervisor: &Supervisor,
    ) -> Result<Result<Worker, String>> {
        let ticket = self.tickets.fetch_add(1, Ordering::Relaxed);
        let path = self.sockets.path().join(ticket.to_string());
        let listener = UnixListener::bind(&path)
            .context("cannot listen in the temporary folder; try a shorter TMPDIR")?;
        self.send(&json!({ "file": file, "ticket": ticket }))?;
        loop {
            let wait =
                Timespec::try_from(supervisor.time_left(None)?.min(Duration::from_millis(200)))?;
            if poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&wait)) == Ok(1) {
                break;
            }
            let mut process = locked(&self.process);
            if process.child.try_wait()?.is_some() {
                bail!("the test runner has stopped\n{}", self.printed());
            }
        }
        let mut line = Line::new(listener.accept()?.0);
        fs::remove_file(path)?;
        let Heard::Message::<Value>(hello) = line.receive(None, supervisor)? else {
            return Ok(Err(self.printed()));
        };
        Ok(match hello["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok()) {
            Some(pid) => Ok(Worker::hosted(self.clone(), line, pid)),
            None => {
                Err(format!("{}\n{}", hello["why"].as_str().unwrap_or_default(), self.printed()))
            }
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if self.tears_down && self.send(&json!({ "end": true })).is_ok() {
            self.line.get_mut().unwrap_or_else(PoisonError::into_inner).await_end(TEARDOWN);
        }
    }
}
