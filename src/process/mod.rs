//! Child processes. [`capture`] runs a trusted tool, such as git; a [`Supervisor`] runs judged code.

mod environment;
pub mod line;
pub mod pool;
mod reaper;
mod supervise;
pub mod trace;
mod watch;

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::hinted;
pub use environment::without_values;
pub use reaper::{Group, Reaper};
pub use supervise::{Exit, Finished, Running, Supervisor};
pub use watch::{Timeout, Watch};

/// Run a trusted tool to its end, feeding it `input`. A non-zero exit is not an error.
pub fn capture(command: &mut Command, input: &[u8]) -> Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let spawned = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| cannot_start(command, &error))?;
    let pipe = child.stdin.take();
    std::thread::scope(|scope| {
        if let Some(mut pipe) = pipe {
            // A tool may exit before it has read everything; its status tells why.
            scope.spawn(move || pipe.write_all(input));
        }
        child.wait_with_output()
    })
    .with_context(|| format!("lost `{}`", describe(command)))
}

/// The standard output of a trusted tool that has to succeed.
pub fn stdout(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = capture(command, input)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("`{}` failed ({}): {}", describe(command), output.status, said.trim());
    }
    Ok(output.stdout)
}

/// The output of a program that uses the network, if it succeeds within ten seconds and without a
/// prompt. Agents let a call through when its hook times out, so a hook must not wait for long.
pub fn ask_briefly(command: &mut Command) -> Option<String> {
    command.envs([
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GCM_INTERACTIVE", "never"),
        ("GH_PROMPT_DISABLED", "1"),
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("SSH_ASKPASS", "false"),
    ]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    let mut child = command.spawn().ok()?;
    let (mut pipe, group) = (child.stdout.take()?, Pid::from_child(&child));
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = String::new();
        let whole = pipe.read_to_string(&mut output).is_ok();
        let succeeded = child.wait().is_ok_and(|status| status.success());
        // Nobody listens once the time is up.
        let _ = sender.send((whole && succeeded).then_some(output));
    });
    receiver.recv_timeout(Duration::from_secs(10)).unwrap_or_else(|_| {
        // It may have ended this very moment.
        let _ = kill_process_group(group, Signal::KILL);
        None
    })
}

/// The command as a person would type it.
pub fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

fn cannot_start(command: &Command, error: &std::io::Error) -> anyhow::Error {
    let program = command.get_program().to_string_lossy();
    hinted(
        format!("cannot start `{program}`: {error}"),
        format!("Install {program}, or put it on PATH."),
    )
}
