//! A socket to a shim, which carries a JSON value a line.

use std::io::{BufRead, BufReader, ErrorKind, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::de::DeserializeOwned;

use super::Supervisor;

pub struct Line(BufReader<UnixStream>);

pub enum Heard<T> {
    Message(T),
    /// The process ended.
    Closed,
    TimedOut,
}

impl Line {
    pub fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub fn send(&self, message: &serde_json::Value) -> Result<()> {
        let sent = self.0.get_ref().write_all(format!("{message}\n").as_bytes());
        sent.context("the test runner has stopped")
    }

    /// Hand the process another socket, along with one byte.
    pub fn pass(&self, socket: &UnixStream) -> Result<()> {
        let sent = [socket.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extras = SendAncillaryBuffer::new(&mut space);
        extras.push(SendAncillaryMessage::ScmRights(&sent));
        let passed =
            sendmsg(self.0.get_ref(), &[IoSlice::new(b"f")], &mut extras, SendFlags::empty());
        passed.map(drop).context("the test runner has stopped")
    }

    /// Wait for the process to end, but no longer than `patience`.
    pub fn await_end(&mut self, patience: Duration) {
        if self.0.get_ref().set_read_timeout(Some(patience)).is_ok() {
            // Either way it is killed next.
            let _ = self.0.fill_buf();
        }
    }

    pub fn receive<T: DeserializeOwned>(
        &mut self,
        end: Option<Instant>,
        supervisor: &Supervisor,
    ) -> Result<Heard<T>> {
        let mut line = Vec::new();
        loop {
            let left = supervisor.time_left(end)?;
            if left.is_zero() {
                return Ok(Heard::TimedOut);
            }
            self.0.get_ref().set_read_timeout(Some(left))?;
            match self.0.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {
                    let message = serde_json::from_slice(&line);
                    return message
                        .map(Heard::Message)
                        .context("cannot read what the test runner reported");
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                Ok(_) | Err(_) => return Ok(Heard::Closed),
            }
        }
    }
}
