//! Shell lines that an agent may or may not run, from the lists beside this file.
//!
//! In a list, `= SCRIPT` starts a group on a fresh repository, and every other line is a mark and
//! a command, with `⏎` for a line end:
//!
//! - `allow`: let through.
//! - `refuse`: refused, with a passing verdict for the branch too.
//! - `open`: refused, and let through once the check that the refusal prints has passed.
//!
//! The git lists are also run for real, so that git itself confirms each `allow` and `open`.

use std::path::Path;

use super::{advice, attempt, bash, gated};
use crate::repo::Repo;

/// Someone else lands a commit, which the clone has not fetched.
const HELPERS: &str = "others_land() (
    git clone -q ~/acme/shop.git ~/peer; cd ~/peer; echo More. > NEWS.md
    git add .; git commit -qm 'Add news'; git push -q
)
";

/// How many protected refs hold the branch's work in their history.
fn holders(repo: &Repo) -> String {
    repo.sh("blob=$(echo New. | git hash-object --stdin); count=0
        branches='refs/heads/main refs/heads/master refs/heads/release'
        for place in \". $branches\" \"../acme/shop.git $branches refs/tags\"; do
            set -- $place; folder=$1; shift
            for name in $(git -C $folder for-each-ref --format='%(refname)' \"$@\"); do
                if git -C $folder rev-list --objects $name -- | grep -q $blob; then count=$((count + 1)); fi
            done
        done; echo $count")
}

fn follow(list: &str, runs: bool) {
    let mut faults = Vec::new();
    for group in list.split("\n=").skip(1) {
        let (setup, cases) = group.split_once('\n').unwrap();
        let repo = gated(&[]);
        repo.sh(&format!("{HELPERS}{setup}"));
        let saved = tempfile::tempdir().unwrap();
        repo.sh(&format!("cp -a ~/. '{}'", saved.path().display()));
        let before = holders(&repo);
        for case in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (mark, line) = case.split_once(' ').unwrap();
            let line = line.trim_start().replace('⏎', "\n");
            if let Err(fault) = judge(&repo, mark, &line) {
                faults.push(format!("={setup}\n{case}\n    {fault}"));
            } else if runs && mark != "refuse" {
                let ran = attempt(&repo, &line);
                if (holders(&repo).parse::<u32>().unwrap() > before.parse().unwrap())
                    != (mark == "open")
                {
                    faults.push(format!(
                        "={setup}\n{case}\n    git does not agree with the mark: {ran:?}"
                    ));
                }
            }
            if runs || mark != "allow" {
                restore(&repo, saved.path());
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn restore(repo: &Repo, saved: &Path) {
    let home = repo.root.parent().unwrap();
    let script = format!(
        "cd '{}'; rm -rf ./* ./.gitconfig; cp -a '{}'/. .",
        home.display(),
        saved.display()
    );
    repo.sh(&script);
}

fn judge(repo: &Repo, mark: &str, line: &str) -> Result<(), String> {
    let expect = |code: i32| {
        let ran = bash(repo, line);
        let is_clear = ran.stdout.is_empty()
            && ran.stderr.is_empty() == (code == 0)
            && !ran.stderr.contains("Correct the cause");
        if ran.code == code && is_clear { Ok(ran) } else { Err(format!("{ran:?}")) }
    };
    match mark {
        "allow" => expect(0),
        "refuse" => {
            repo.landgate(&["check", "--head", "change"]);
            expect(2)
        }
        "open" => {
            let refusal = expect(2)?;
            let checked = attempt(repo, advice(&refusal).first().unwrap_or(&"false"));
            if checked.code != 0 {
                return Err(format!("the advice fails: {refusal:?} {checked:?}"));
            }
            expect(0)
        }
        _ => panic!("unknown mark {mark}"),
    }
    .map(drop)
}

#[test]
fn local_moves_of_protected_branches_need_a_verdict() {
    follow(include_str!("calls/local.txt"), true);
}

#[test]
fn pushes_are_judged_by_where_they_really_go() {
    follow(include_str!("calls/push.txt"), true);
}

#[test]
fn the_shell_is_followed_and_data_stays_data() {
    follow(include_str!("calls/shell.txt"), true);
}

#[test]
fn forges_and_registries_take_only_proven_work() {
    follow(include_str!("calls/forge.txt"), false);
}

#[test]
fn the_gate_cannot_be_switched_off() {
    follow(include_str!("calls/switch.txt"), false);
}
