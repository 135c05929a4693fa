//! A process that runs test files, one at a time.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::host::Host;
use crate::process::line::{Heard, Line};
use crate::process::{Running, Supervisor, Timeout, Watch};

/// How often a process is asked whether it has ended. One that it started may keep its socket open.
const GLANCE: Duration = Duration::from_millis(50);

/// Dropping it kills it.
pub struct Worker {
    line: Line,
    process: Process,
}

enum Process {
    /// Started by Vitest or Jest. It has no id once it is gone, since that may soon be another's.
    Hosted(Arc<Host>, Option<u32>),
    /// One for `node:test`, which ends by itself when it is not fit for another file.
    Own(Running),
}

/// How the run of one file ended.
#[derive(Default)]
pub struct End {
    pub timed_out: bool,
    /// What is known of the cause, if the process reported a failure or died.
    pub crash: Option<String>,
    /// The worker, if it is fit to run another file.
    pub worker: Option<Worker>,
}

impl End {
    pub fn crashed(why: String) -> Self {
        Self { crash: Some(why), ..Self::default() }
    }

    fn timed_out() -> Self {
        Self { timed_out: true, ..Self::default() }
    }
}

impl Worker {
    pub fn hosted(host: Arc<Host>, line: Line, pid: u32) -> Self {
        Self { line, process: Process::Hosted(host, Some(pid)) }
    }

    /// Start a worker for `node:test`, and wait for the file that `command` names.
    pub fn start(
        mut command: Command,
        timeout: Option<Timeout>,
        supervisor: &Supervisor,
    ) -> Result<End> {
        let (ours, theirs) = UnixStream::pair()?;
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        let process = Process::Own(supervisor.start(&mut command)?);
        drop(command);
        Self { line: Line::new(ours), process }.wait(timeout, supervisor)
    }

    pub fn run(
        self,
        order: &Value,
        timeout: Option<Timeout>,
        supervisor: &Supervisor,
    ) -> Result<End> {
        // If the process is gone, the wait finds that out.
        let _ = self.line.send(order);
        self.wait(timeout, supervisor)
    }

    fn wait(mut self, timeout: Option<Timeout>, supervisor: &Supervisor) -> Result<End> {
        let process = match &self.process {
            Process::Hosted(_, pid) => *pid,
            Process::Own(running) => Some(running.child.id()),
        };
        let watch = timeout.zip(process).map(|(timeout, pid)| Watch::from_now(timeout, pid));
        let failed = || "the process ended with a failure".to_owned();
        loop {
            let glance = Instant::now() + GLANCE;
            match (self.line.receive::<Value>(Some(glance), supervisor)?, &mut self.process) {
                (Heard::Message(done), _) => {
                    let crash = (done["failed"] == true).then(failed);
                    let worker = (done["reusable"] == true).then_some(self);
                    return Ok(End { timed_out: false, crash, worker });
                }
                (Heard::Closed, Process::Hosted(host, pid)) => {
                    *pid = None;
                    return Ok(End::crashed(format!("the worker ended\n{}", host.printed())));
                }
                (Heard::TimedOut, Process::Hosted(..)) => {}
                (heard, Process::Own(running)) => {
                    if let Some(status) = running.child.try_wait()? {
                        let crash = (!status.success()).then(failed);
                        return Ok(End { crash, ..End::default() });
                    }
                    if matches!(heard, Heard::Closed) {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                }
            }
            if watch.as_ref().is_some_and(|watch| watch.next_look().is_none()) {
                return Ok(End::timed_out());
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Self::Hosted(host, Some(pid)) = self {
            host.stop(*pid);
        }
    }
}
