//! The ledger under many writers, crashes and forced updates.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Instant;

use landgate::git::{Commit, Git};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{cases, ok, record, refused, repo, standing, trust, trust_in};
use crate::repo::{BIN, Ran, Repo};

const REF: &str = "refs/landgate/trust";

/// A repository with an `origin`, and beside it that many clones, from `../clone-0` on.
fn shared(clones: usize) -> Repo {
    let repo = repo();
    repo.sh("git init -q --bare -b main ../origin; git remote add origin ../origin; git push -q origin main");
    for clone in 0..clones {
        repo.git(&["clone", "-q", "../origin", &format!("../clone-{clone}")]);
    }
    repo
}

/// Twenty writers at once, each with a case of its own. Gives how many wrote a recommendation.
fn race(repo: &Repo, folder: fn(usize) -> String, words: &str) -> usize {
    std::thread::scope(|scope| {
        let write = |id| {
            scope.spawn(move || ok(trust_in(repo, &folder(id), words, &cases(id..id + 1, true))))
        };
        let writers: Vec<_> = (0..20).map(write).collect();
        writers
            .into_iter()
            .map(|it| it.join().unwrap())
            .filter(|out| out.contains("wrote "))
            .count()
    })
}

#[test]
fn twenty_writers_in_one_clone_lose_nothing() {
    let repo = repo();
    assert_eq!(race(&repo, |_| ".".to_owned(), "record --task-class docs -"), 1);
    assert_eq!(standing(&repo)["cases"], 20);
    ok(trust(&repo, "verify"));
}

#[test]
fn twenty_writers_in_twenty_clones_lose_nothing() {
    let repo = shared(20);
    assert_eq!(race(&repo, |id| format!("../clone-{id}"), "record --task-class docs --push -"), 1);
    ok(trust(&repo, "fetch"));
    assert_eq!(standing(&repo)["cases"], 20);
}

#[test]
fn a_rerun_in_a_clone_that_had_not_fetched_hides_no_failure() {
    let repo = shared(1);
    record(&repo, &cases(0..1, false));
    ok(trust_in(&repo, "../clone-0", "record --task-class docs --push -", &cases(0..2, true)));
    ok(trust(&repo, "push"));
    repo.git(&["-C", "../clone-0", "fetch", "-q", "origin", &format!("{REF}:{REF}")]);
    let status = trust_in(&repo, "../clone-0", "status --format json", "").json();
    assert_eq!(status["classes"][0], standing(&repo));
    assert_eq!([&standing(&repo)["cases"], &standing(&repo)["passed"]], [2, 1]);
}

#[test]
fn cases_are_kept_when_the_remote_is_down_or_refuses_and_the_writer_has_no_name() {
    let repo = shared(0);
    repo.sh("printf '[user]\\nuseConfigOnly = true\\n' > ../.gitconfig");
    let ran = trust_in(&repo, ".", "record --task-class docs --push=../gone -", &cases(0..2, true));
    refused(&ran, 2, "cannot fetch refs/landgate/trust from ../gone");
    repo.git(&["-C", "../origin", "config", "receive.hideRefs", "refs/landgate"]);
    refused(&trust(&repo, "push"), 2, "origin refuses the ledger");
    assert_eq!(standing(&repo)["cases"], 2);
}

#[test]
fn a_writer_killed_at_any_moment_leaves_all_of_its_cases_or_none() {
    let repo = repo();
    let started = Instant::now();
    record(&repo, &cases(0..100, true));
    let whole_run = started.elapsed();
    for step in 1..=12 {
        let first = 100 * usize::try_from(step).unwrap();
        repo.write("../run.jsonl", cases(first..first + 100, true));
        let mut command = repo.command(BIN);
        command.args(["trust", "record", "--task-class", "docs", "../run.jsonl"]);
        let mut writer = command.stdout(Stdio::null()).process_group(0).spawn().unwrap();
        std::thread::sleep(whole_run * step / 10);
        let _ = kill_process_group(Pid::from_child(&writer), Signal::KILL);
        writer.wait().unwrap();
        ok(trust(&repo, "verify"));
        assert_eq!(standing(&repo)["cases"].as_u64().unwrap() % 100, 0);
    }
    record(&repo, &cases(0..1300, true));
    assert_eq!(standing(&repo)["cases"], 1300);
}

/// A ledger of two commits, and commits that would replace its tip.
fn forgeries(repo: &Repo) -> (String, [(String, &'static str); 4]) {
    record(repo, &cases(0..12, true));
    record(repo, &cases(12..13, false));
    let child = |parent: &str, edit: &str| {
        repo.sh(&format!(
            "blob=$(git show {REF}:batch.json | sed '{edit}' | git hash-object -w --stdin)
             git commit-tree -m Forged -p {parent} $(printf '100644 blob %s\\tbatch.json\\n' $blob | git mktree)"
        ))
    };
    let forged = [
        (repo.git(&["rev-parse", &format!("{REF}^")]), "was shortened"),
        (child(&format!("{REF}^"), "s/false/true/"), "was rewritten"),
        (child(REF, "s/0\\.0/7/"), "the score 7 is not from 0 to 1"),
        (repo.git(&["commit-tree", "-m", "Other", "-p", REF, "main^{tree}"]), "has no batch.json"),
    ];
    (repo.git(&["rev-parse", REF]), forged)
}

#[test]
fn verify_and_record_refuse_a_history_that_was_shortened_rewritten_or_spoiled() {
    let repo = repo();
    let (tip, forged) = forgeries(&repo);
    for (commit, cause) in forged {
        repo.git(&["update-ref", REF, &commit]);
        refused(&trust(&repo, "verify"), 1, cause);
        refused(
            &trust_in(&repo, ".", "record --task-class docs -", &cases(20..21, true)),
            2,
            cause,
        );
        assert_eq!(trust(&repo, "verdict --task-class docs --target-tier bronze").code, 1);
    }
    repo.git(&["update-ref", "-d", REF]);
    refused(&trust(&repo, "verify"), 1, &format!("git update-ref {REF} {tip}"));
    repo.git(&["update-ref", REF, &tip]);
    ok(trust(&repo, "verify"));
}

#[test]
fn the_servers_guard_lets_the_ledger_only_grow() {
    let repo = repo();
    let (tip, forged) = forgeries(&repo);
    let git = Git::discover(&repo.root).unwrap().unwrap();
    let guard = |name, old: Option<&str>, new: Option<&str>| {
        let [old, new] = [old, new].map(|id| id.map(|id| Commit(id.to_owned())));
        landgate::trust::guard_update(&git, name, old.as_ref(), new.as_ref()).unwrap()
    };
    for (commit, cause) in &forged {
        assert!(guard(REF, Some(&tip), Some(commit)).unwrap().contains(cause));
    }
    assert!(guard(REF, Some(&tip), None).unwrap().contains("was deleted"));
    assert_eq!(guard(REF, None, Some(&tip)), None);
    assert_eq!(guard(REF, Some(&forged[0].0), Some(&tip)), None);
    assert_eq!(guard("refs/heads/work", Some(&tip), None), None);
}

#[test]
fn a_remote_that_lost_history_is_refused_by_fetch_and_restored_by_push() {
    let repo = shared(1);
    let (tip, _) = forgeries(&repo);
    ok(trust(&repo, "push"));
    let plain_fetch = ["-C", "../clone-0", "fetch", "-q", "origin", &format!("+{REF}:{REF}")];
    repo.git(&plain_fetch);
    ok(trust_in(&repo, "../clone-0", "verify", ""));

    repo.git(&["-C", "../origin", "update-ref", REF, &format!("{REF}^")]);
    refused(
        &trust(&repo, "fetch"),
        1,
        "the ledger of origin does not verify: its history was shortened",
    );
    repo.git(&plain_fetch);
    refused(&trust_in(&repo, "../clone-0", "verify", ""), 1, "was shortened");
    refused(&trust(&repo, "push"), 0, "is restored");
    assert_eq!(repo.git(&["-C", "../origin", "rev-parse", REF]), tip);
}

#[test]
fn a_shallow_fetch_of_the_ledger_does_not_verify() {
    let repo = shared(1);
    forgeries(&repo);
    ok(trust(&repo, "push"));
    repo.git(&["-C", "../clone-0", "fetch", "-q", "--depth=1", "origin", &format!("{REF}:{REF}")]);
    refused(&trust_in(&repo, "../clone-0", "verify", ""), 1, "only the newest part");
    repo.git(&["-C", "../clone-0", "fetch", "-q", "--unshallow", "origin", REF]);
    ok(trust_in(&repo, "../clone-0", "verify", ""));
}

#[test]
fn a_server_with_the_hook_takes_new_cases_and_refuses_a_forced_update() {
    let repo = shared(0);
    repo.sh("cd ../origin; landgate init");
    let (tip, forged) = forgeries(&repo);
    ok(trust(&repo, "push"));
    for (commit, cause) in forged.into_iter().chain([(String::new(), "was deleted")]) {
        let mut push = repo.command("git");
        refused(&Ran::of(push.args(["push", "origin", &format!("+{commit}:{REF}")]), ""), 1, cause);
    }
    assert_eq!(repo.git(&["-C", "../origin", "rev-parse", REF]), tip);
}
