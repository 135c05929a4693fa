//! What judged code may see of the environment, and what reports may show of it.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::sync::LazyLock;

const MARKER: &str = "LANDGATE_RUN";

/// Git's repository variables would let a test's `git init` act on the user's repository. The
/// others are the gate's own settings, and the CI's tokens and command files.
const WITHHELD_PREFIXES: [&str; 3] = ["GIT_", "LANDGATE_", "ACTIONS_"];
const WITHHELD: [&str; 10] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "CI_JOB_TOKEN",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "UPDATE_EXPECT",
];
/// These say how to reach a host, which a build that fetches dependencies needs.
const KEPT_PREFIXES: [&str; 3] = ["GIT_SSL_", "GIT_SSH", "GIT_EXEC_PATH"];

/// Snapshots cannot update, and randomised tests draw the same cases each time.
const SET: [(&str, &str); 7] = [
    ("INSTA_UPDATE", "no"),
    ("INSTA_FORCE_PASS", "0"),
    ("SNAPSHOTS", "verify"),
    ("PROPTEST_RNG_SEED", "1"),
    ("PYTHONHASHSEED", "1"),
    ("RUST_BACKTRACE", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

static REMOVED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let has =
        |prefixes: &[&str], name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let withheld = |name: &str| {
        WITHHELD.contains(&name) || has(&WITHHELD_PREFIXES, name) && !has(&KEPT_PREFIXES, name)
    };
    variables().map(|(name, _)| name).filter(|name| withheld(name)).collect()
});

/// Values long enough to be secrets, the longest first so that none is replaced in part.
static VALUES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let mut values: Vec<_> = variables().filter(|(_, value)| value.len() >= 6).collect();
    values.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    values
});

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
}

pub(super) fn prepare(command: &mut Command) {
    for name in REMOVED.iter() {
        command.env_remove(name);
    }
    // A gate that runs under another keeps the outer one's mark on its processes too.
    let outer = std::env::var(MARKER).unwrap_or_default();
    command.envs(SET).env(MARKER, format!("{outer}{}.", *MARK));
}

/// The number by which the run's processes are known. A process id would not do: containers repeat it.
pub(super) static MARK: LazyLock<u64> =
    LazyLock::new(|| 1 << 62 | RandomState::new().hash_one(std::process::id()) >> 2);

/// `text` with each value from the environment replaced by its name.
pub fn without_values(text: &str) -> String {
    VALUES
        .iter()
        .fold(text.to_owned(), |text, (name, value)| text.replace(value, &format!("${name}")))
}
