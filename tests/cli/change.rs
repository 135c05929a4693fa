//! What is judged, and what is refused before any test runs.

use crate::repo::Repo;

fn docs() -> Repo {
    Repo::new(&[("README.md", "one\n"), ("landgate.toml", "")])
}

#[test]
fn uncommitted_and_untracked_files_are_judged_and_left_alone() {
    let repo = docs();
    repo.edit("README.md", "one", "two").write("notes.md", "new\n");
    let state = || {
        repo.sh("cksum .git/index; git for-each-ref; GIT_OPTIONAL_LOCKS=0 git status --porcelain")
    };
    let before = state();
    let verdict = repo.check(&[]);
    verdict.assert_pass();
    assert_eq!(verdict.0["change"]["uncommitted"], serde_json::json!(["README.md", "notes.md"]));
    assert_eq!(state(), before);
    assert_eq!(
        verdict.0["change"]["candidate"],
        repo.commit("Docs").git(&["rev-parse", "HEAD^{tree}"])
    );
}

#[test]
fn policy_comes_from_the_base() {
    let repo = docs();
    repo.write("landgate.toml", "[checks]\npolicy = \"warn\"\n");
    repo.check(&[])
        .assert("block", &["policy-changed"])
        .problem("block", "landgate.toml was changed");
}

#[test]
fn first_adoption_only_warns() {
    let repo = Repo::new(&[("README.md", "one\n")]);
    repo.write("landgate.toml", "strict = true\n");
    repo.check(&[]).assert_pass().problem("warn", "first adopted");
}

#[test]
fn an_unknown_policy_key_is_named() {
    let repo = Repo::new(&[("landgate.toml", "\u{feff}# rules\r\n[limits]\r\nmemory = 1\r\n")]);
    repo.write("README.md", "one\n");
    repo.check(&[])
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "unknown field `memory`");
}

#[test]
fn bad_input_is_undecided_with_its_cause_and_fix() {
    for (script, cause, fix) in [
        ("true", "no change to judge", "--base"),
        ("rm -rf .git", "not in a git repository", "inside the repository"),
        ("git branch -qm main old", "no target branch", "--base"),
        ("git rev-parse HEAD >.git/shallow", "shallow", "git fetch --unshallow"),
        (
            "echo a >README.md; git commit -qam a; git switch -q main; echo b >README.md; git commit -qam b; git switch -q change",
            "conflicts with main in README.md",
            "rebase",
        ),
    ] {
        let repo = docs();
        repo.sh(script);
        let ran = repo.landgate(&["check"]);
        assert!(
            ran.code == 2 && ran.stderr.contains(cause) && ran.stderr.contains(fix),
            "{script}: {ran:#?}"
        );
    }
}
