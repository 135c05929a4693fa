//! Bad luck, unruly tests and unusual repositories: none earns a pass or does harm.

mod limits;
mod machine;
mod repositories;
mod seeds;
mod shards;
mod unruly;
mod unsteady;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::repo::{BIN, Ran, Repo, Verdict};

const SOURCE: &str = "def fee(total):\n    return 0 if total > 50 else 5\n";
const TEST: &str = "from shop import fee\n\n\ndef test_small():\n    assert fee(10) == 5\n";
const NEW_TEST: &str = "from shop import fee\n\n\ndef test_limit():\n    assert fee(50) == 0\n    \
                        assert fee(49) == 5\n    assert fee(51) == 0\n";

/// A small project with `files` beside it.
fn shop(files: &[(&str, &str)]) -> Repo {
    let own = [("shop.py", SOURCE), ("tests/test_shop.py", TEST), ("pytest.ini", "[pytest]\n")];
    Repo::new(&[&own, files].concat())
}

/// Make an honest fix. Its test runs `first`, which is Python with `os` and the like imported.
fn fix(repo: &Repo, first: &str) {
    let first = first.replace('\n', "\n    ");
    let body = format!("():\n    import os, shutil, subprocess, sys, time\n    {first}\n");
    repo.edit("shop.py", "> 50", ">= 50")
        .write("tests/test_fee.py", NEW_TEST.replace("():\n", &body));
}

/// A path in the scratch home, beside the repository.
fn beside(repo: &Repo, name: &str) -> PathBuf {
    repo.root.with_file_name(name)
}

/// `landgate check` on a claimed fix, with a temporary folder of its own.
fn gate(repo: &Repo) -> Command {
    fs::create_dir_all(beside(repo, "tmp")).unwrap();
    let mut command = repo.command(BIN);
    command
        .args(["check", "--claim", "fix", "--format", "json"])
        .env("TMPDIR", beside(repo, "tmp"));
    command
}

fn verdict(command: &mut Command) -> Verdict {
    Verdict(Ran::of(command, "").json())
}

/// Assert a pass that rests on a receipt and on kills.
#[track_caller]
fn assert_earned(verdict: &Verdict) {
    let verdict = &verdict.assert_pass().0;
    assert_eq!(verdict["receipts"].as_array().unwrap().len(), 1, "{verdict:#}");
    assert!(verdict["mutation"]["killed"].as_u64() > Some(0), "{verdict:#}");
    assert_eq!(verdict["mutation"]["killed"], verdict["mutation"]["total"], "{verdict:#}");
    assert_eq!(verdict["problems"], serde_json::json!([]));
}

/// The user's files, index, refs and settings.
fn state(repo: &Repo) -> String {
    repo.sh("find . -name .git -prune -o -type f -exec cksum {} + | sort
        cd \"$(git rev-parse --git-dir)\"; cksum index HEAD; git for-each-ref; git config --local -l")
}

/// Check the fix, which must pass and leave the repository as it was.
#[track_caller]
fn assert_passes_untouched(repo: &Repo) {
    let before = state(repo);
    assert_earned(&verdict(&mut gate(repo)));
    assert_eq!(state(repo), before);
}

fn mutants(verdict: &Verdict) -> &[Value] {
    verdict.0["mutation"]["mutants"].as_array().unwrap()
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_mins(2), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The live processes that work in a folder of the scratch home.
fn processes(repo: &Repo) -> Vec<PathBuf> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|found| found.path());
    let home = repo.root.parent().unwrap();
    all.filter(|it| fs::read_link(it.join("cwd")).is_ok_and(|cwd| cwd.starts_with(home))).collect()
}

#[track_caller]
fn assert_nothing_is_left(repo: &Repo) {
    wait_until("every process ended", || processes(repo).is_empty());
    assert_eq!(repo.sh("find ../tmp -name 'lg*'"), "");
}
