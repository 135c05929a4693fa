//! When a run of tests is taken to hang.

use std::ops::Add;
use std::time::{Duration, Instant};

/// How often a process that is past its shorter limit is looked at.
const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
pub struct Timeout {
    pub any: Duration,
    /// For a process that has spent as long computing. It is neither starved nor waiting.
    pub busy: Duration,
}

impl From<Duration> for Timeout {
    fn from(any: Duration) -> Self {
        Self { any, busy: any }
    }
}

impl Add<Duration> for Timeout {
    type Output = Self;

    fn add(self, more: Duration) -> Self {
        Self { any: self.any + more, busy: self.busy + more }
    }
}

/// A time-out that has begun, for one process.
pub struct Watch {
    timeout: Timeout,
    started: Instant,
    process: u32,
    computed_before: Duration,
}

impl Watch {
    /// For a process that has just started.
    pub fn new(timeout: Timeout, process: u32) -> Self {
        Self { timeout, started: Instant::now(), process, computed_before: Duration::ZERO }
    }

    /// For a process that has had other work.
    pub fn from_now(timeout: Timeout, process: u32) -> Self {
        Self {
            computed_before: computed(process).unwrap_or_default(),
            ..Self::new(timeout, process)
        }
    }

    /// When to ask again, or `None` if the time is up.
    pub fn next_look(&self) -> Option<Instant> {
        let (Timeout { any, busy }, elapsed) = (self.timeout, self.started.elapsed());
        if elapsed < busy {
            return Some(self.started + busy);
        }
        let spins = computed(self.process).is_some_and(|all| all >= self.computed_before + busy);
        (elapsed < any && !spins).then(|| self.started + any.min(elapsed + LOOK_EVERY))
    }
}

/// The processor time of all a process's threads. Only Linux tells, in hundredths of a second.
fn computed(process: u32) -> Option<Duration> {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The fields are counted from the end of the name, which may hold spaces.
    let fields = status.rsplit_once(") ")?.1.split(' ');
    let ticks: Option<u64> = fields.skip(11).take(2).map(|it| it.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(ticks? * 10))
}
