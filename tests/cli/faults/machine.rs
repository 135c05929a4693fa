//! Signals, full disks, damaged files and checks side by side.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn a_signal_at_any_stage_leaves_no_pass_and_no_process() {
    let repo = shop(&[]);
    // The run that `stall` counts down to starts a server that hides, and then waits.
    let stall = "home = os.environ['HOME']
with open(home + '/runs', 'a') as runs: runs.write('.')
if os.path.exists(home + '/stall-%d' % os.path.getsize(home + '/runs')):
    subprocess.Popen(['env', '-i', 'sleep', '300'], start_new_session=True)
    open(home + '/stalled', 'w').close()
    time.sleep(300)";
    fix(&repo, stall);
    let before = state(&repo);
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        for run in [0, 1, 5] {
            repo.sh(&format!("rm -f ../runs ../stall*; touch ../stall-{}", run.max(1)));
            let mut child =
                gate(&repo).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
            let sign = if run == 0 { ".cache/landgate/scratch" } else { "stalled" };
            wait_until("the stage was reached", || beside(&repo, sign).exists());
            kill_process(Pid::from_child(&child), signal).unwrap();
            let code = child.wait().unwrap().code();
            assert!(code == Some(2) || code.is_none() && (run == 0 || signal == Signal::KILL));
            assert_eq!(child.wait_with_output().unwrap().stdout, b"");
            assert_nothing_is_left(&repo);
            assert_eq!(repo.landgate(&["show"]).code, 2);
        }
    }
    assert_eq!(state(&repo), before);
    repo.sh("rm ../stall*");
    assert_passes_untouched(&repo);
}

#[test]
fn a_full_disk_earns_no_pass_and_spoils_nothing() {
    let policy = ("landgate.toml", "[pytest]\npython = '../python'\n");
    let repo = shop(&[("data.txt", &"row\n".repeat(2000)), policy]);
    // Python is let off, or it could leave cut-short files in the interpreter's own folders.
    repo.write("../python", "#!/bin/sh\nulimit -S -f unlimited\nexec python3 \"$@\"\n");
    repo.sh("chmod +x ../python");
    repo.edit("shop.py", "> 50", ">= 50");
    let before = state(&repo);
    // With the signal ignored, a write past the limit fails as it does on a full disk.
    for blocks in [0, 1, 8, 24] {
        let script =
            format!("trap '' XFSZ; ulimit -S -f {blocks}; exec landgate check --claim fix");
        let ran = Ran::of(repo.command("sh").args(["-c", &script]), "");
        assert!(matches!(ran.code, 1 | 2) && !ran.stderr.contains("panicked"), "{ran:#?}");
        assert_eq!(state(&repo), before);
    }
    repo.git(&["fsck", "--strict"]);
    repo.write("tests/test_fee.py", NEW_TEST);
    assert_passes_untouched(&repo);
}

#[test]
fn a_verdict_that_cannot_be_printed_keeps_its_exit_code() {
    let repo = Repo::new(&[("landgate.toml", "")]);
    repo.write("landgate.toml", "strict = false\n");
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let status = gate(&repo).stdout(full).stderr(Stdio::null()).status().unwrap();
    assert!(matches!(status.code(), Some(1 | 2)), "{status}");
}

#[test]
fn a_damaged_cache_or_store_mends_itself() {
    let repo = shop(&[]);
    fix(&repo, "pass");
    assert_passes_untouched(&repo);
    let places = "../.cache/landgate/scratch .git/landgate";
    for damage in [
        format!("find {places} -type f -exec truncate -s 40 {{}} +"),
        "find ../.cache -name '*.pyc' -exec truncate -s 40 {} +".to_owned(),
        // As a full disk leaves them, during a check that then ends in good order.
        "find ../.cache -name '*.pyc' -exec truncate -s 512 {} +; touch ../.cache/*/*/*/closed".to_owned(),
        "for file in $(find ../.cache -name shop.py); do echo 'def fee(_): 0' >$file; done".to_owned(),
        "for it in ../.cache/landgate/scratch/*-0/*; do rm -r $it; ln -s $PWD $it; done".to_owned(),
        "cd ../.cache/landgate/scratch; for it in *-0; do rm -r $it*; touch $it; mkdir $it.lock; done".to_owned(),
    ] {
        repo.sh(&damage);
        assert_passes_untouched(&repo);
    }
    repo.sh("find .git/landgate -type f -exec truncate -s 40 {} +");
    let ran = repo.landgate(&["show"]);
    assert!(ran.code == 2 && ran.stderr.contains("not a whole verdict"), "{ran:#?}");
}

#[test]
fn two_checks_at_once_each_get_their_own_verdict() {
    let repo = shop(&[]);
    repo.edit("shop.py", "> 50", ">= 50").commit("Untested").git(&["branch", "untested"]);
    repo.write("tests/test_fee.py", NEW_TEST);
    std::thread::scope(|scope| {
        let untested = scope.spawn(|| verdict(gate(&repo).args(["--head", "untested"])));
        assert_earned(&verdict(&mut gate(&repo)));
        untested.join().unwrap().assert("block", &["mutation-survived", "receipts-not-valid"]);
    });
    assert_nothing_is_left(&repo);
}

#[test]
fn the_cache_drops_what_is_past_its_limit_or_for_no_repository() {
    let repos = [(); 3].map(|()| shop(&[]));
    let cache = tempfile::tempdir().unwrap();
    fs::write(cache.path().join("mine.txt"), "").unwrap();
    let parts_after = |repo: &Repo, megabytes: &str| {
        repo.write("tests/test_more.py", TEST);
        let mut command = gate(repo);
        command.env("LANDGATE_CACHE_DIR", cache.path()).env("LANDGATE_CACHE_MB", megabytes);
        verdict(command.args(["--only", "tests"])).assert_pass();
        let found = fs::read_dir(cache.path().join("scratch")).unwrap();
        found.filter(|it| it.as_ref().unwrap().path().is_dir()).count()
    };
    assert_eq!([parts_after(&repos[0], "100"), parts_after(&repos[1], "100")], [1, 2]);
    repos[0].sh("rm -rf .git");
    assert_eq!([parts_after(&repos[2], "99"), parts_after(&repos[2], "0")], [2, 1]);
    assert!(cache.path().join("mine.txt").exists());
}

#[test]
fn judging_uncommitted_work_only_adds_objects_that_git_can_drop() {
    let repo = shop(&[(".gitignore", ".env\n")]);
    fix(&repo, "pass");
    repo.write(".env", "TOKEN=1\n").write(".git/hooks/post-index-change", "touch hooked\n");
    repo.sh("chmod +x .git/hooks/post-index-change");
    assert_passes_untouched(&repo);
    repo.sh("git fsck --strict; ! git cat-file -e $(git hash-object .env)");
    let html = repo.landgate(&["show", "--format", "html"]);
    assert!(html.code == 0 && html.stdout.contains("test_limit"), "{html:#?}");
    repo.git(&["gc", "-q", "--prune=now"]);
    for format in ["text", "html"] {
        let ran = repo.landgate(&["show", "--format", format]);
        assert_eq!(ran.code, 0, "{ran:#?}");
    }
}
