//! No process outlives the gate, however the gate ends.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use super::environment;

/// Waits for the end of its input, which comes even when the gate is killed outright. Then it kills
/// the groups still listed, and on Linux whatever left its group but still has the run's marker.
const SCRIPT: &str = r#"
trap '' INT TERM HUP
groups=' '
while read -r sign id; do
    case $sign in
        +) groups="$groups$id " ;;
        -) groups="${groups%%" $id "*} ${groups#*" $id "}" ;;
    esac
done
for id in $groups; do kill -9 "-$id"; done
for round in 1 2 3 4 5; do
    found=$(grep -lsaF "$1" /proc/[0-9]*/environ)
    [ -n "$found" ] || break
    for file in $found; do file=${file#/proc/}; kill -9 "${file%/environ}"; done
done
rm -rf "$2"
"#;

static WATCHING: Mutex<Option<Child>> = Mutex::new(None);

/// The watchdog of one run. When it is dropped, or the gate dies, the run's processes are killed
/// and its temporary folder is removed.
pub struct Reaper(());

impl Reaper {
    pub fn start(temp: &Path) -> Result<Self> {
        static INTERRUPTS: OnceLock<std::io::Result<()>> = OnceLock::new();
        if let Err(error) = INTERRUPTS.get_or_init(watch_for_interrupts) {
            bail!("cannot watch for interrupts: {error}");
        }
        let mut command = Command::new("sh");
        command
            .args(["-c", SCRIPT, "landgate-reaper", &environment::marker()])
            .arg(temp)
            .process_group(0);
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        *WATCHING.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(child.context("cannot start `sh`")?);
        Ok(Self(()))
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        finish(&mut WATCHING.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

fn finish(watching: &mut Option<Child>) {
    if let Some(mut child) = watching.take() {
        // Waiting closes its input first. Its status tells only whether `rm` found the folder.
        let _ = child.wait();
    }
}

/// On Ctrl-C or a request to stop, end the run's processes and exit as `undecided`.
fn watch_for_interrupts() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        if signals.forever().next().is_some() {
            // The lock is kept, so no worker gets past a killed test to read it as a result.
            let mut watching = WATCHING.lock().unwrap_or_else(PoisonError::into_inner);
            finish(&mut watching);
            crate::terminal::note("\nerror: interrupted, so there is no verdict");
            std::process::exit(2);
        }
    });
    Ok(())
}

/// A process group that is killed when this is dropped.
pub struct Group(Pid);

impl Group {
    /// Take charge of the group that `leader` leads.
    pub fn adopt(leader: u32) -> Result<Self> {
        // To `kill`, the ids 0 and 1 mean "this group" and "every process".
        let pid = i32::try_from(leader).ok().filter(|&id| id > 1).and_then(Pid::from_raw);
        let group =
            Self(pid.with_context(|| format!("{leader} is not the id of a child process"))?);
        group.tell('+');
        Ok(group)
    }

    pub fn kill(&self) {
        // It fails only when the group has already ended.
        let _ = kill_process_group(self.0, Signal::KILL);
    }

    /// Limit the leader, and what it starts from now on.
    #[cfg(target_os = "linux")]
    pub(super) fn cap_memory(&self, bytes: u64) {
        use rustix::process::{Resource, Rlimit, prlimit};
        for (resource, limit) in [(Resource::Data, bytes), (Resource::Core, 0)] {
            // It fails when the process has already ended, or is under a lower limit.
            let _ = prlimit(
                Some(self.0),
                resource,
                Rlimit { current: Some(limit), maximum: Some(limit) },
            );
        }
    }

    /// Other systems cannot limit another process, so only its time is capped.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn cap_memory(&self, _bytes: u64) {}

    fn tell(&self, sign: char) {
        let mut watching = WATCHING.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(input) = watching.as_mut().and_then(|child| child.stdin.as_mut()) {
            // Without its watchdog a group is still killed on every orderly path.
            let _ = input.write_all(format!("{sign} {}\n", self.0.as_raw_nonzero()).as_bytes());
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.tell('-');
    }
}
