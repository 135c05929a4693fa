//! No process outlives the gate, however the gate ends.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use super::environment;
use crate::error::hinted;

/// Waits for the end of its input, which comes even when the gate is killed outright. Then it kills
/// the groups still listed, and on Linux whatever left its group but still has the run's mark.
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
killed=' '
while :; do
    before=$killed
    for file in $(grep -lsaF "$1" /proc/[0-9]*/environ /proc/[0-9]*/limits); do
        id=${file#/proc/}
        id=${id%/*}
        case $killed in *" $id "*) ;; *) kill -9 "$id"; killed="$killed$id " ;; esac
    done
    [ "$killed" != "$before" ] || break
done
rm -rf "$2" || { chmod -R u+rwx "$2"; rm -rf "$2"; }
"#;

static WATCHING: Mutex<Option<Child>> = Mutex::new(None);

/// The watchdog of one run. When it is dropped, or the gate dies, the run's processes are killed
/// and its temporary folder is removed.
pub struct Reaper {
    temp: PathBuf,
}

impl Reaper {
    /// It shares `lock`, so that no later check gets the folder while these processes live.
    pub fn start(lock: &File) -> Result<Self> {
        static INTERRUPTS: OnceLock<std::io::Result<()>> = OnceLock::new();
        if let Err(error) = INTERRUPTS.get_or_init(watch_for_interrupts) {
            bail!("cannot watch for interrupts: {error}");
        }
        let shared = std::env::temp_dir();
        let unusable = |error| {
            hinted(
                format!("cannot make a temporary folder in {}: {error}", shared.display()),
                "Free some space, or name another folder in TMPDIR.",
            )
        };
        // Short, because the path of a socket that a test makes there must fit in about 100 bytes.
        let name = format!("lg{:010x}", RandomState::new().hash_one(()) >> 24);
        let temp = shared.canonicalize().map_err(unusable)?.join(name);
        let mut command = Command::new("sh");
        command
            .args(["-c", SCRIPT, "landgate-reaper", &environment::MARK.to_string()])
            .arg(&temp)
            .process_group(0);
        command.stdin(Stdio::piped()).stdout(lock.try_clone()?).stderr(Stdio::null());
        // The watchdog comes first, so that the folder is never without one.
        let mut watching = watching();
        *watching = Some(command.spawn().context("cannot start `sh`")?);
        let made = std::fs::DirBuilder::new().mode(0o700).create(&temp);
        made.map_err(unusable).inspect_err(|_| finish(&mut watching))?;
        Ok(Self { temp })
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        finish(&mut watching());
    }
}

fn watching() -> MutexGuard<'static, Option<Child>> {
    WATCHING.lock().unwrap_or_else(PoisonError::into_inner)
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
            let mut watching = watching();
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
    /// Start `command` in a group of its own.
    pub(super) fn start(command: &mut Command) -> Result<(Child, Self)> {
        // Held from before the start, so that nothing starts after an interrupt's sweep.
        let mut watching = watching();
        let spawned = command.process_group(0).spawn();
        let child = spawned.map_err(|error| super::cannot_start(command, &error))?;
        let group = Self::watched(child.id(), &mut watching)?;
        // A process can leave its group and rewrite its environment, as servers do, but it keeps
        // its limits. Linux does not enforce this one.
        #[cfg(target_os = "linux")]
        group.limit(rustix::process::Resource::Locks, *environment::MARK);
        Ok((child, group))
    }

    /// Take charge of the group that `leader` leads.
    pub fn adopt(leader: u32) -> Result<Self> {
        Self::watched(leader, &mut watching())
    }

    fn watched(leader: u32, watching: &mut Option<Child>) -> Result<Self> {
        // To `kill`, the ids 0 and 1 mean "this group" and "every process".
        let pid = i32::try_from(leader).ok().filter(|&id| id > 1).and_then(Pid::from_raw);
        let group =
            Self(pid.with_context(|| format!("{leader} is not the id of a child process"))?);
        group.tell('+', watching);
        Ok(group)
    }

    pub fn kill(&self) {
        // It fails only when the group has already ended.
        let _ = kill_process_group(self.0, Signal::KILL);
    }

    /// Limit the leader, and what it starts from now on.
    #[cfg(target_os = "linux")]
    pub(super) fn cap_memory(&self, bytes: u64) {
        self.limit(rustix::process::Resource::Data, bytes);
        self.limit(rustix::process::Resource::Core, 0);
    }

    #[cfg(target_os = "linux")]
    fn limit(&self, resource: rustix::process::Resource, limit: u64) {
        let limit = rustix::process::Rlimit { current: Some(limit), maximum: Some(limit) };
        // It fails when the process has already ended, or is under a lower limit.
        let _ = rustix::process::prlimit(Some(self.0), resource, limit);
    }

    /// Other systems cannot limit another process, so only its time is capped.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn cap_memory(&self, _bytes: u64) {}

    fn tell(&self, sign: char, watching: &mut Option<Child>) {
        if let Some(input) = watching.as_mut().and_then(|child| child.stdin.as_mut()) {
            // Without its watchdog a group is still killed on every orderly path.
            let _ = input.write_all(format!("{sign} {}\n", self.0.as_raw_nonzero()).as_bytes());
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.tell('-', &mut watching());
    }
}
