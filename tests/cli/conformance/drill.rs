//! `doctor --drill`.

use super::plants::project;
use crate::repo::{Ran, Repo};

fn drill(repo: &Repo) -> Ran {
    repo.landgate(&["doctor", "--drill"])
}

/// The checks on the lines that start with `word`.
fn checks(ran: &Ran, word: &str) -> String {
    let lines =
        ran.stdout.lines().filter_map(|line| line.strip_prefix(word)?.split_whitespace().next());
    lines.collect::<Vec<_>>().join(" ")
}

fn land(repo: &Repo) {
    repo.commit("Edit").git(&["branch", "-f", "main"]);
}

#[test]
fn the_drill_catches_a_plant_for_every_check_and_touches_nothing() {
    let repo = project();
    let state = || repo.sh("find . -type f | sort | xargs cksum");
    let before = state();
    // In a pull request's job, with a `curl` that leaves a trace if the forge is asked.
    repo.sh(
        "mkdir ../bin; printf '#!/bin/sh\\ntouch ~/repo/asked' > ../bin/curl; chmod +x ../bin/curl",
    );
    let job = "PATH=~/bin:$PATH GITHUB_REF=refs/pull/1/merge GITHUB_REPOSITORY=acme/shop GH_TOKEN=none \
        GITHUB_API_URL=none GITHUB_GRAPHQL_URL=none landgate doctor --drill";
    let ran = Ran::of(repo.command("sh").args(["-c", job]), "");
    let all = "tests tamper red-green mutation policy requirements findings backlog coordination conformance";
    assert_eq!((ran.code, &*checks(&ran, "caught")), (0, all), "{ran:#?}");
    assert_eq!(state(), before);
}

#[test]
fn the_drill_fails_on_a_check_that_is_lowered_to_a_warning_landed_or_not() {
    let repo = project();
    let policy = repo.read("landgate.toml");
    land(repo.write(
        "landgate.toml",
        format!("{policy}[checks]\ntests = \"warn\"\nmutation = \"warn\"\n"),
    ));
    repo.write("landgate.toml", format!("{policy}[checks]\nbacklog = \"warn\"\n"));
    let ran = drill(&repo);
    assert_eq!((ran.code, &*checks(&ran, "MISSED")), (1, "tests mutation backlog"), "{ran:#?}");
    assert_eq!(ran.stdout.matches("lowers this check to a warning").count(), 3);
}

#[test]
fn the_drill_fails_when_policy_hides_the_code_or_the_tests_notice_nothing() {
    let repo = project();
    land(repo.write("landgate.toml", "[paths]\nother = [\"src\"]\n"));
    let ran = drill(&repo);
    assert!(ran.code == 1 && checks(&ran, "MISSED").contains("mutation"), "{ran:#?}");
    land(repo.write("landgate.toml", "").edit("tests/test_pay.py", "assert ", ""));
    let ran = drill(&repo);
    assert_eq!((ran.code, &*checks(&ran, "MISSED")), (1, "tests tamper"), "{ran:#?}");
}

#[test]
fn code_that_no_runner_knows_fails_the_drill_and_no_code_at_all_does_not() {
    let ran = drill(&Repo::new(&[("src/pay.rb", "def charge(amount) = amount\n")]));
    assert_eq!((ran.code, &*checks(&ran, "MISSED")), (1, "tests tamper red-green mutation"));
    let ran = drill(&Repo::new(&[("NOTES.md", "A note.\n")]));
    assert_eq!((ran.code, &*checks(&ran, "caught")), (0, "policy"));
}

#[test]
fn the_drill_works_on_inline_rust_tests_with_no_policy_file() {
    let source = "pub fn charge(amount: u32) -> u32 {\n    amount + 1\n}\n\n#[test]\nfn adds_a_fee() {\n    assert_eq!(charge(2), 3);\n}\n";
    let manifest = "[package]\nname = \"pay\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let ran = drill(&Repo::new(&[("Cargo.toml", manifest), ("src/lib.rs", source)]));
    assert_eq!(
        (ran.code, &*checks(&ran, "caught")),
        (0, "tests tamper red-green mutation policy"),
        "{ran:#?}"
    );
    assert_eq!(checks(&ran, "off"), "requirements findings backlog coordination conformance");
}
