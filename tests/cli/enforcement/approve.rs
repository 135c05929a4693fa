//! `landgate approve`.

use super::{assert_says, attempt, gated, key};
use crate::repo::{Ran, Repo};

/// A change that edits the policy, on a base that lists `approvers`. Gives the problem's id.
fn blocked(approvers: &[&str]) -> (Repo, String) {
    let repo = gated(&[]);
    let list: String = approvers.iter().map(|name| key(&repo, name)).collect();
    if !list.is_empty() {
        repo.git(&["switch", "-q", "main"]);
        repo.write(".landgate/approvers", list).commit("List the approvers");
        repo.sh("git push -q; git switch -q change; git rebase -q main");
    }
    repo.write("landgate.toml", "strict = false\n").commit("Loosen");
    let id = repo.check(&[]).problem("block", "landgate.toml")["id"].as_str().unwrap().to_owned();
    (repo, id)
}

fn approve(repo: &Repo, id: &str, name: &str) -> Ran {
    let who = format!("GIT_AUTHOR_NAME={name} GIT_AUTHOR_EMAIL={name}@example.com");
    attempt(
        repo,
        &format!("{who} landgate approve {id} --reason 'Agreed, fixes #3' --key ../{name}"),
    )
}

#[test]
fn an_approval_survives_a_rebase_and_lapses_with_its_content() {
    let (repo, id) = blocked(&["author", "reviewer"]);
    repo.write("staged.md", "").git(&["add", "staged.md"]);
    assert_says(&approve(&repo, &id[..8], "reviewer"), 0, "Approved by reviewer@example.com");
    assert_eq!(repo.git(&["diff", "--name-only", "HEAD~1", "HEAD"]), "");
    repo.sh("git rm -qf staged.md; git switch -q main; echo x > NEWS.md; git add .; git commit -qm News; git push -q
        git switch -q change; git rebase -q main");
    let verdict = repo.check(&[]);
    let approval = &verdict.assert_pass().problem("approved", "landgate.toml")["approval"];
    assert_eq!(
        *approval,
        serde_json::json!({ "by": "reviewer@example.com", "reason": "Agreed, fixes #3", "route": "signed" })
    );
    assert!(verdict.0["change"]["claim"].is_null());
    repo.write("landgate.toml", "strict = false # and more\n").commit("Loosen again");
    repo.check(&[]).assert("block", &["policy-changed"]);
}

#[test]
fn neither_an_author_nor_a_stranger_approves() {
    let (repo, id) = blocked(&["author", "reviewer"]);
    key(&repo, "stranger");
    assert_says(&approve(&repo, &id, "author"), 2, "is an author of this change");
    assert_says(&approve(&repo, &id, "stranger"), 2, "not among the approvers");
    assert_says(&approve(&repo, "0000000000", "reviewer"), 2, "has no problem");
    // An approver who goes on to write a part of the change is its author too.
    assert_eq!(approve(&repo, &id, "reviewer").code, 0);
    repo.write("docs/more.md", "").commit("More\n\nCo-authored-by: R <REVIEWER@example.com>");
    repo.check(&[]).assert("block", &["policy-changed"]);
}

#[test]
fn a_sole_approver_approves_their_own_work() {
    let (repo, id) = blocked(&["author"]);
    assert_eq!(approve(&repo, &id, "author").code, 0);
    repo.check(&[]).assert_pass();
}

#[test]
fn an_approval_is_worth_nothing_where_its_key_is_not_listed() {
    let (signed, id) = blocked(&["reviewer"]);
    assert_eq!(approve(&signed, &id, "reviewer").code, 0);
    let (repo, same_id) = blocked(&["reviewer"]);
    assert_eq!(id, same_id);
    repo.commit(&signed.git(&["log", "-1", "--format=%B"]));
    repo.check(&[]).assert("block", &["policy-changed"]);
}

#[test]
fn without_approvers_a_terminal_confirms_for_one_machine() {
    let (repo, id) = blocked(&[]);
    let line = format!("landgate approve {id} --reason Fine");
    assert_says(&attempt(&repo, &format!("echo yes | {line}")), 2, "confirmed at a terminal");
    let at_terminal = |answer: &str| {
        let script = "import os, pty, subprocess, sys
keys, terminal = pty.openpty()
os.write(keys, sys.argv[1].encode() + b'\\n')
sys.exit(subprocess.call(sys.argv[2], shell=True, stdin=terminal))";
        Ran::of(repo.command("python3").args(["-c", script, answer, &line]), "")
    };
    assert_says(&at_terminal("no"), 2, "nothing was approved");
    assert_says(&at_terminal("yes"), 0, "unsigned");
    assert_eq!(
        repo.check(&[]).assert_pass().problem("approved", "")["approval"]["route"],
        "unsigned"
    );

    let approvers = key(&repo, "reviewer");
    assert_says(
        &repo.landgate(&["attest", "sign", "--key", "../reviewer"]),
        1,
        "unsigned approval",
    );
    assert_says(
        &attempt(&repo, "git clone -q . ../clone; cd ../clone; landgate check --base origin/main"),
        1,
        "policy",
    );
    repo.git(&["switch", "-q", "main"]);
    repo.write("approvers", approvers).commit("List the approvers").sh("git push -q");
    repo.check(&["--head", "change"]).assert("block", &["policy-changed"]);
}
