//! Trust tiers.

mod ledger;
mod required_tier;
mod reverts;
mod verdict;

use std::fmt::Write;
use std::ops::Range;

use serde_json::Value;

use crate::repo::{BIN, Ran, Repo};

const TIERS_FILE: &str = "docs/trust-tiers.yaml";
const TIERS: &str =
    "schema_version: 1\nthresholds: {bronze: 0.7, silver: 0.8}\ncurrent_tiers: {}\n";

fn repo() -> Repo {
    Repo::new(&[(TIERS_FILE, TIERS)])
}

/// JSON Lines for the cases `ids`, all passed or all failed.
fn cases(ids: Range<usize>, passed: bool) -> String {
    let mut lines = String::new();
    for id in ids {
        let score = u8::from(passed);
        writeln!(lines, r#"{{"case_id": "case-{id}", "score": {score}, "passed": {passed}}}"#)
            .unwrap();
    }
    lines
}

/// `landgate trust` with these words, in a folder named from the repository.
fn trust_in(repo: &Repo, folder: &str, words: &str, input: &str) -> Ran {
    let mut command = repo.command(BIN);
    Ran::of(command.current_dir(repo.root.join(folder)).arg("trust").args(words.split(' ')), input)
}

fn trust(repo: &Repo, words: &str) -> Ran {
    trust_in(repo, ".", words, "")
}

/// The output of a command that has to succeed.
#[track_caller]
fn ok(ran: Ran) -> String {
    assert_eq!(ran.code, 0, "{ran:#?}");
    ran.stdout
}

#[track_caller]
fn refused(ran: &Ran, code: i32, words: &str) {
    assert!(ran.code == code && ran.stderr.contains(words), "{ran:#?}");
}

#[track_caller]
fn record(repo: &Repo, input: &str) -> String {
    ok(trust_in(repo, ".", "record --task-class docs -", input))
}

/// The first class's line of `trust status`.
#[track_caller]
fn standing(repo: &Repo) -> Value {
    trust(repo, "status --format json").json()["classes"][0].clone()
}
