//! Mutants and tests that hang, fork, flood, delete and run git.

use super::*;

const LIMITS: (&str, &str) = ("landgate.toml", "[limits]\nmemory_mb = 400\n");

/// A fix whose wrong answers make its test do `harm` instead of failing.
fn harmful(harm: &str) -> Repo {
    let repo = shop(&[LIMITS]);
    repo.edit("shop.py", "> 50", ">= 50").commit("Fix").git(&["branch", "-f", "main"]);
    repo.edit("shop.py", "total >= 50", "total > 49");
    let test = format!(
        "import os, shutil, subprocess, time\nfrom shop import fee\n\n\ndef test_limit():\n    \
         assert os.path.exists('pytest.ini')\n    \
         if (fee(50), fee(51)) == (5, 0):\n        {harm}\n    assert fee(49) == 5\n    assert fee(50) == 0\n"
    );
    repo.write("tests/test_fee.py", test).edit("shop.py", "total > 49", "50 <= total");
    repo
}

#[track_caller]
fn assert_all_killed(repo: &Repo) {
    let before = state(repo);
    let verdict = repo.check(&["--only", "mutation"]);
    let boundary = mutants(&verdict).iter().find(|it| it["replacement"] == "<");
    assert_eq!(boundary.unwrap()["status"], "killed", "{:#}", verdict.0);
    assert!(mutants(&verdict).iter().all(|it| it["status"] == "killed"), "{:#}", verdict.0);
    wait_until("every process ended", || processes(repo).is_empty());
    assert_eq!(state(repo), before);
}

#[test]
fn a_mutant_that_hangs_and_floods_its_output_is_killed() {
    assert_all_killed(&harmful("while True: print('x' * 10_000); time.sleep(0.005)"));
}

#[test]
fn a_mutant_that_computes_without_end_outside_the_source_is_killed() {
    assert_all_killed(&harmful("while True: pass"));
}

#[test]
fn a_mutant_that_eats_memory_is_stopped_at_the_cap() {
    let eat = "all = [bytearray(50 << 20) for _ in range(20)]; return";
    assert_all_killed(&harmful(eat));
}

#[test]
fn what_a_mutant_forks_ends_with_the_check_even_outside_its_group() {
    let fork = "[subprocess.Popen(['env', '-i', 'sleep', '300'], start_new_session=it % 2) for it in range(6)]";
    assert_all_killed(&harmful(fork));
}

#[test]
fn a_mutant_that_deletes_the_working_folder_changes_no_other_status() {
    assert_all_killed(&harmful("shutil.rmtree(os.getcwd())"));
}

#[test]
fn a_test_that_deletes_its_working_folder_earns_nothing_and_spoils_no_later_run() {
    let repo = shop(&[]);
    repo.edit("shop.py", "> 50", ">= 50");
    let test = "import os, shutil\nfrom shop import fee\n\n\ndef test_tidy():\n    fee(50)\n    \
                shutil.rmtree(os.getcwd())\n";
    repo.write("tests/test_fee.py", test);
    let before = state(&repo);
    let found = verdict(&mut gate(&repo));
    assert_ne!(found.0["decision"], "pass");
    assert_eq!(found.0["receipts"], serde_json::json!([]));
    assert!(mutants(&found).iter().all(|it| it["killed_by"] != "tests/test_fee.py::test_tidy"));
    assert_eq!(state(&repo), before);
    repo.write("tests/test_fee.py", NEW_TEST);
    assert_passes_untouched(&repo);
}

#[test]
fn a_test_that_never_ends_is_undecided_at_the_deadline() {
    let repo = shop(&[("landgate.toml", "[limits]\ndeadline_seconds = 2\n")]);
    fix(&repo, "time.sleep(300)");
    verdict(&mut gate(&repo))
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "deadline");
    assert_nothing_is_left(&repo);
}

#[test]
fn tests_that_read_git_see_the_files_and_tags() {
    let repo = shop(&[]);
    repo.git(&["tag", "-am", "One", "v1"]);
    fix(
        &repo,
        "assert subprocess.check_output(['git', 'describe']) == b'v1\\n'
assert b'tests/test_fee.py' in subprocess.check_output(['git', 'ls-files'])",
    );
    assert_passes_untouched(&repo);
}

#[test]
fn tests_that_write_with_git_inside_a_worktrees_hook_leave_the_repository_alone() {
    let mut repo = shop(&[]);
    repo.sh("git switch -q main; git worktree add -q ../linked change");
    let hook = "#!/bin/sh\ntest -n \"$GIT_DIR\" && exec landgate check --claim fix --report json=../verdict.json\n";
    repo.write(".git/hooks/pre-commit", hook).sh("chmod +x .git/hooks/pre-commit");
    repo.root = beside(&repo, "linked");
    fix(
        &repo,
        "os.system('git config core.bare true; git tag stray; git branch -D main; git rm -rq --cached .')
os.system('cd $(mktemp -d) && git init -q && git commit -q --allow-empty -m Stray')",
    );
    let settings = || repo.sh("git config --local -l; git for-each-ref refs/tags refs/heads/main");
    let before = settings();
    repo.sh("git add tests; git commit -qam Fix");
    assert_earned(&Verdict(serde_json::from_str(&repo.read("../verdict.json")).unwrap()));
    assert_eq!(settings(), before);
    assert_eq!(repo.sh("git log --format=%s; git status --porcelain"), "Fix\nStart");
}

#[test]
fn tests_see_neither_the_forges_token_nor_its_command_files() {
    let repo = shop(&[]);
    fix(
        &repo,
        "assert [it for it in os.environ if it.startswith(('GITHUB_', 'SHOP_'))] == ['SHOP_URL']",
    );
    let variables = [("GITHUB_TOKEN", "a"), ("GITHUB_ENV", "b"), ("SHOP_URL", "c")];
    assert_earned(&verdict(gate(&repo).envs(variables)));
}
