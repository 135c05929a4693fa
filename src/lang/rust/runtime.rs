// The switch, appended as a module to each crate that has forks. It has to compile in every edition,
// under `no_std` and under `forbid(unsafe_code)`. `crate::lang::switch` describes its file.

extern crate std;

use self::std::io::Write;
use self::std::prelude::v1::*;
use self::std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Replaced by the number of sites.
const SITES: usize = 1;
const VARIABLE: &str = "LANDGATE_SWITCH";
const COUNT_EVERY: usize = 1 << 14;
#[allow(clippy::declare_interior_mutable_const)]
const UNSEEN: AtomicUsize = AtomicUsize::new(0);

/// For each site that was reached, its arm plus one.
static ARMS: [AtomicUsize; SITES] = [UNSEEN; SITES];
static HITS: AtomicUsize = AtomicUsize::new(0);
static SWITCH: std::sync::Mutex<Option<(String, [usize; 3])>> = std::sync::Mutex::new(None);

/// The arm that the fork at `site` takes. The warning at each call tells which forks were compiled.
#[deprecated(note = "landgate")]
#[inline]
pub(crate) fn pick(site: usize) -> usize {
    // Threads may lose each other's counts, which is cheaper than agreeing on them.
    let hits = HITS.load(Relaxed) + 1;
    HITS.store(hits, Relaxed);
    let arm = ARMS[site].load(Relaxed);
    if arm == 0 || hits & (COUNT_EVERY - 1) == 0 {
        return report(site, hits);
    }
    arm - 1
}

#[cold]
fn report(site: usize, hits: usize) -> usize {
    let mut switch = SWITCH.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let &mut (ref path, [active, arm, limit]) = switch.get_or_insert_with(read);
    let arm = if site == active { arm } else { 0 };
    let mut lines = String::new();
    if ARMS[site].swap(arm + 1, Relaxed) == 0 && (active == 0 || active == site) {
        lines += &std::format!("s {}\n", site);
    }
    if hits & (COUNT_EVERY - 1) == 0 && active == 0 {
        lines += &std::format!("n {}\n", COUNT_EVERY);
    }
    if !lines.is_empty() {
        let file = std::fs::OpenOptions::new().append(true).open(path);
        drop(file.and_then(|mut file| file.write_all(lines.as_bytes())));
    }
    if limit != 0 && hits > limit {
        std::process::exit(70);
    }
    arm
}

fn read() -> (String, [usize; 3]) {
    let path = std::env::var(VARIABLE).ok().or_else(inherited).unwrap_or_default();
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
    let mut next = || numbers.next().unwrap_or(0);
    (path, [next(), next(), next()])
}

/// A test may clear its environment, or its child's. Linux still has what each process began with.
fn inherited() -> Option<String> {
    let mut process = std::process::id().to_string();
    loop {
        let file = |name: &str| std::fs::read(std::format!("/proc/{}/{}", process, name)).ok();
        let entries = String::from_utf8_lossy(&file("environ")?).into_owned();
        let found = entries.split('\0').find_map(|it| it.strip_prefix(VARIABLE)?.strip_prefix('='));
        if found.is_some() {
            return found.map(String::from);
        }
        let status = String::from_utf8_lossy(&file("status")?).into_owned();
        process = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_string();
    }
}
