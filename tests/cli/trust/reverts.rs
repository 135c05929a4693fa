//! Verdicts as cases, and what becomes of them when their change is reverted.

use super::{ok, record, refused, repo, standing, trust, trust_in};
use crate::repo::Repo;

const MERGE: &str = "git merge -q --no-ff -m Merge change";
const SQUASH: &str = "git merge -q --squash change; git commit -qm Squash";
const REBASE: &str = "git cherry-pick main..change";

fn record_verdict(repo: &Repo) -> String {
    record(repo, &repo.check(&[]).0.to_string())
}

/// Record a passing branch of two commits, move main on, and then run `script` on main.
fn after(script: &str) -> Repo {
    let repo = repo();
    repo.write("a.md", "one\n").commit("Add a").write("b.md", "two\n").commit("Add b");
    record_verdict(&repo);
    repo.git(&["switch", "-q", "main"]);
    repo.write("other.md", "other\n").commit("Other work");
    repo.sh(script);
    repo
}

#[test]
fn a_branch_is_one_case_by_its_first_verdict() {
    let repo = repo();
    repo.edit("docs/trust-tiers.yaml", "0.7", "0.1").commit("Ease");
    assert_eq!(record_verdict(&repo), "docs: 1 new case, 0 already counted\n");
    repo.edit("docs/trust-tiers.yaml", "0.1", "0.7").write("a.md", "one\n").commit("Undo");
    repo.check(&[]).assert_pass();
    assert_eq!(record_verdict(&repo), "docs: 0 new cases, 1 already counted\n");
    repo.git(&["switch", "-qc", "another"]);
    record_verdict(&repo);
    assert_eq!([&standing(&repo)["cases"], &standing(&repo)["passed"]], [2, 1]);
    assert!(standing(&repo)["blocked"].is_null());
}

#[test]
fn a_partial_verdict_is_no_case_and_one_without_a_branch_needs_an_id() {
    let repo = repo();
    repo.write("a.md", "one\n").commit("Add a");
    let give = |words, args: &[&str]| trust_in(&repo, ".", words, &repo.check(args).0.to_string());
    refused(
        &give("record --task-class docs -", &["--only", "policy"]),
        2,
        "the verdict is partial",
    );
    repo.git(&["switch", "-q", "--detach"]);
    refused(&give("record --task-class docs -", &[]), 2, "names no branch");
    ok(give("record --task-class docs --case-id pr-7 -", &[]));
}

#[test]
fn a_revert_fails_the_case_however_the_change_landed() {
    for script in [
        format!("{MERGE}; git revert -m1 HEAD"),
        format!("{MERGE}; git revert change"),
        format!("{SQUASH}; git revert HEAD"),
        format!("{SQUASH}; git rm -q a.md b.md; git commit -qm 'Take it back'"),
        format!("{REBASE}; git revert HEAD^"),
        format!("{SQUASH}; git switch -qc undo; git revert HEAD; git switch -q main; git merge -q --no-ff undo"),
        "git switch -q change; echo 3 > a.md; git commit -qam More; git switch -q main; git merge -q change; git revert -m1 HEAD".to_owned(),
    ] {
        let repo = after(&script);
        assert!(ok(trust(&repo, "sync")).contains("docs: change was reverted by "), "{script}");
        assert_eq!(ok(trust(&repo, "sync")), "no new revert of a recorded change\n");
        let standing = standing(&repo);
        assert_eq!([&standing["cases"], &standing["passed"], &standing["reverted"]], [1, 0, 1]);
    }
}

#[test]
fn other_reverts_and_later_edits_leave_the_case_passed() {
    for script in [
        "git revert HEAD".to_owned(),
        "git reset -q --hard change; echo 3 > c.md; git add c.md; git commit -qm Next; git revert HEAD; git revert HEAD".to_owned(),
        format!("{MERGE}; git revert HEAD^"),
        format!("{SQUASH}; echo more >> a.md; git commit -qam More"),
        format!("{SQUASH}; git switch -qc unlanded; git revert HEAD"),
    ] {
        assert_eq!(
            ok(trust(&after(&script), "sync")),
            "no new revert of a recorded change\n",
            "{script}"
        );
    }
}

#[test]
fn a_revert_inside_the_branch_or_before_it_is_not_its_own() {
    let repo = after(&format!("{SQUASH}; git revert HEAD; git switch -qc again; git revert HEAD"));
    repo.write("c.md", "draft\n").commit("Draft").sh("git revert HEAD");
    record_verdict(&repo);
    repo.sh("git switch -q main; git merge -q --no-ff again");
    let found = ok(trust(&repo, "sync"));
    assert!(found.starts_with("docs: change was") && !found.contains("again"), "{found}");
}
