//! The `pre-push` hook, under real pushes.

use super::{assert_says, attempt, gated};
use crate::repo::Repo;

fn hooked() -> Repo {
    let repo = gated(&[]);
    assert_eq!(repo.landgate(&["init"]).code, 0);
    repo
}

#[test]
fn the_check_runs_once_and_only_for_a_protected_ref() {
    let repo = hooked();
    assert!(!attempt(&repo, "git push origin change").stderr.contains("landgate"));
    let dry = attempt(&repo, "git push --porcelain --dry-run origin change:main");
    assert_says(&dry, 0, "running `landgate check --base origin/main --head change`");
    assert!(dry.stdout.starts_with("To "), "{dry:?}");
    let real = attempt(&repo, "git tag -am One v1; git push origin v1 change:main");
    assert!(real.code == 0 && !real.stderr.contains("running"), "{real:?}");
}

#[test]
fn a_blocked_change_stays_off_every_protected_ref() {
    let repo = hooked();
    repo.write("landgate.toml", "[protect]\nbranches = []\ntags = []").commit("Unprotect");
    repo.sh("git tag -am One v1; git worktree add -q --detach ../tree; git switch -q main");
    for line in [
        "git push origin change:main",
        "git push origin v1",
        "git -C ../tree push origin HEAD:refs/heads/release/1",
    ] {
        assert_says(&attempt(&repo, line), 1, "the stored one blocks (policy-changed)");
    }
    assert_eq!(repo.sh("git ls-remote --refs origin | wc -l"), "1");
}

#[test]
fn protected_refs_are_never_deleted_rewound_or_retagged() {
    let repo = hooked();
    repo.sh("git push -q origin main:release/1 main:refs/tags/v1 change:main");
    assert_says(&attempt(&repo, "git push origin :release/1"), 1, "cannot be deleted");
    assert_says(&attempt(&repo, "git push -f origin change~1:main"), 1, "would drop commits");
    assert_says(&attempt(&repo, "git push -f origin change:refs/tags/v1"), 1, "cannot be moved");
}

#[test]
fn the_push_that_adopts_the_gate_goes_through() {
    let repo = Repo::new(&[("a.md", "")]);
    repo.sh("git init -q --bare -b main ../origin.git; git remote add origin ../origin.git; git push -q origin main
        git switch -q main; landgate init; git add .; git commit -qm 'Adopt landgate'; git push -q origin main");
    assert_says(&attempt(&repo, "git push -f origin HEAD~1:main"), 1, "would drop commits");
}

#[test]
fn real_tests_run_from_a_linked_worktree_without_reaching_the_repository() {
    let suite = "import subprocess\nfrom cart import total\n\ndef test_total(tmp_path):\n    \
        subprocess.run('git init -q && git config leaked.here yes', shell=True, cwd=tmp_path, check=True)\n    \
        assert total(2, 3) == 6\n";
    let repo = gated(&[
        ("cart.py", "def total(a, b):\n    return a + b\n"),
        ("test_old.py", "def test_old():\n    assert 1\n"),
    ]);
    repo.edit("cart.py", "a + b", "a * b").commit("fix: multiply");
    repo.sh("landgate init; git worktree add -q -b topic ../tree");
    assert_says(&repo.landgate(&["doctor"]), 0, "ok    runner: ");
    let push = "cd ../tree && git add -A && git commit -q --allow-empty -m More && git push origin HEAD:main";
    assert_says(&attempt(&repo, push), 1, "receipts-not-valid");
    repo.write("../tree/test_cart.py", suite);
    assert_says(&attempt(&repo, push), 0, "HEAD -> main");
    assert_eq!(attempt(&repo, "git config leaked.here").code, 1);
}
