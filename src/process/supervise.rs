//! Processes that run the judged code. Each has a group of its own, a cap on time, memory and
//! output, and an end no later than the gate's.

use std::ffi::OsStr;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::environment;
use super::reaper::Group;
use super::watch::{Timeout, Watch};
use crate::error::hinted;

/// How much of a test's output is kept, from its end.
const TEST_OUTPUT: usize = 1 << 20;
/// A build's messages are parsed, so far more of them is kept.
const BUILD_OUTPUT: usize = 256 << 20;

pub struct Supervisor {
    deadline: Instant,
    /// An earlier end for the step in hand.
    patience: Mutex<Option<Instant>>,
    memory_bytes: u64,
    temp: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

impl Exit {
    /// The status as a shell would give it.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
            Self::TimedOut => 124,
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

/// A running process. Dropping it kills its whole group.
pub struct Running {
    pub child: Child,
    group: Group,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.group.kill();
        // The status of a process that was just killed says nothing.
        let _ = self.child.wait();
    }
}

impl Supervisor {
    /// Children keep their temporary files in `temp`.
    pub fn new(deadline: Instant, memory_mb: u64, temp: &Path) -> Self {
        Self {
            deadline,
            patience: Mutex::default(),
            memory_bytes: memory_mb.saturating_mul(1 << 20),
            temp: temp.to_owned(),
        }
    }

    /// A command with the environment that judged code may see, and no standard input.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        environment::prepare(&mut command);
        command
            .current_dir(folder)
            .env("PWD", folder)
            .env("TMPDIR", &self.temp)
            .stdin(Stdio::null());
        command
    }

    /// Start a long-lived test process, such as a warm runner, under the memory cap.
    pub fn start(&self, command: &mut Command) -> Result<Running> {
        let running = spawn(command)?;
        running.group.cap_memory(self.memory_bytes);
        Ok(running)
    }

    /// Run tests to their end, or until `timeout`.
    pub fn test(&self, command: &mut Command, timeout: Option<Timeout>) -> Result<Finished> {
        let running = self.start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        self.finish(running, timeout, TEST_OUTPUT)
    }

    /// Run a compiler or a build tool to its end. Only the deadline limits it.
    pub fn build(&self, command: &mut Command) -> Result<Finished> {
        self.finish(
            spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?,
            None,
            BUILD_OUTPUT,
        )
    }

    /// The time left until `end`, which is zero once it has come. Past the deadline it is an error.
    pub fn time_left(&self, end: Option<Instant>) -> Result<Duration> {
        let now = Instant::now();
        let deadline =
            self.patience().map_or(self.deadline, |patience| patience.min(self.deadline));
        if now >= deadline {
            return Err(hinted(
                "the deadline passed before the tests had finished",
                "Look for a test that hangs, raise `deadline_seconds` under [limits], or use --shard.",
            ));
        }
        Ok(end.map_or(deadline, |end| end.min(deadline)).saturating_duration_since(now))
    }

    /// The result of `step`, or `None` if it had to be stopped after `patience`.
    pub fn within<T>(
        &self,
        patience: Duration,
        step: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let end = Instant::now() + patience;
        *self.patience() = Some(end);
        let result = step();
        *self.patience() = None;
        match result {
            Err(_) if Instant::now() >= end => self.time_left(None).map(|_| None),
            result => result.map(Some),
        }
    }

    fn patience(&self) -> MutexGuard<'_, Option<Instant>> {
        self.patience.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn finish(
        &self,
        mut running: Running,
        timeout: Option<Timeout>,
        keep: usize,
    ) -> Result<Finished> {
        let started = Instant::now();
        let watch = timeout.map(|timeout| Watch::new(timeout, running.child.id()));
        let child = &mut running.child;
        let mut streams =
            [Stream::of(child.stdout.take(), keep), Stream::of(child.stderr.take(), keep)];
        let mut pause = Duration::from_micros(50);
        let exit = loop {
            let look = watch.as_ref().map(Watch::next_look);
            let left = self.time_left(look.map(|look| look.unwrap_or(started)))?;
            // A process that it started may hold the pipes open, so their end is not its end.
            if streams.iter().any(|stream| stream.pipe.is_some()) {
                drain(&mut streams, left.min(Duration::from_millis(20)))?;
            } else {
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(20));
            }
            if let Some(status) = running.child.try_wait().context("lost a child process")? {
                break status
                    .code()
                    .map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code);
            }
            if look == Some(None) {
                break Exit::TimedOut;
            }
        };
        let took = started.elapsed();
        drop(running);
        // A pipe holds 1 MiB at most. The bound is for a writer that escaped the group.
        for _ in 0..16 {
            if !drain(&mut streams, Duration::ZERO)? {
                break;
            }
        }
        let [stdout, stderr] =
            streams.map(|stream| String::from_utf8_lossy(&stream.bytes).into_owned());
        Ok(Finished { exit, stdout, stderr, took })
    }
}

fn spawn(command: &mut Command) -> Result<Running> {
    let (child, group) = Group::start(command)?;
    Ok(Running { child, group })
}

struct Stream {
    pipe: Option<std::fs::File>,
    bytes: Vec<u8>,
    keep: usize,
}

impl Stream {
    fn of(pipe: Option<impl Into<OwnedFd>>, keep: usize) -> Self {
        Self { pipe: pipe.map(|pipe| pipe.into().into()), bytes: Vec::new(), keep }
    }

    fn read(&mut self) {
        let mut buffer = vec![0; 1 << 16];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => self.bytes.extend(&buffer[..count]),
            _ => self.pipe = None,
        }
        if self.bytes.len() > 2 * self.keep {
            self.bytes.drain(..self.bytes.len() - self.keep);
        }
    }
}

/// Read what arrives within `wait`. True if anything did.
fn drain(streams: &mut [Stream], wait: Duration) -> Result<bool> {
    let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut polled: Vec<_> =
        pipes.map(|pipe| PollFd::from_borrowed_fd(pipe.as_fd(), PollFlags::IN)).collect();
    match poll(&mut polled, Some(&Timespec::try_from(wait)?)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error).context("cannot wait for a child's output"),
    }
    let ready: Vec<bool> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
    open.zip(&ready).filter(|(_, ready)| **ready).for_each(|(stream, _)| stream.read());
    Ok(ready.contains(&true))
}
