//! `init` for rules and tiers.

use super::{GAP, HEAD, ROW, RULE, SOURCE, judge};
use crate::repo::Repo;

#[track_caller]
fn init(repo: &Repo, args: &[&str]) -> String {
    let ran = repo.landgate(&[&["init"], args].concat());
    assert_eq!(ran.code, 0, "{ran:#?}");
    ran.stdout
}

fn land(repo: &Repo) {
    repo.commit("Adopt").git(&["branch", "-f", "main"]);
    repo.write("NOTES.md", "A change.\n");
}

#[test]
fn the_starter_rules_warn_until_they_land_and_then_block_until_filled_in() {
    let repo = Repo::new(&[("src/pay.py", SOURCE)]);
    init(&repo, &["--rules"]);
    let policy = repo.read("landgate.toml");
    init(&repo, &["--rules"]);
    assert_eq!(repo.read("landgate.toml"), policy);
    let parsed = landgate::policy::Policy::parse(policy.as_bytes()).unwrap().conformance.unwrap();
    assert_eq!(parsed.phases.values().map(|phase| phase.floor).collect::<Vec<_>>(), [5, 10, 7]);
    judge(&repo)
        .assert_pass()
        .problem("warn", "once this change lands, secrets-stay-out in govern");
    land(&repo);
    assert_eq!(judge(&repo).assert("block", GAP).0["problems"].as_array().unwrap().len(), 22);

    let fill = |edit: &str| {
        repo.sh(&format!("for f in docs/conformance/*; do sed '{edit}' $f > x; mv x $f; done"))
    };
    fill("s/| | \\[/| applied | [/");
    judge(&repo).assert("block", GAP).problem("block", "bracketed placeholder");
    fill("s,| applied | .*,| applied | file:src/pay.py |,");
    judge(&repo).assert_pass();
}

#[test]
fn a_runward_project_carries_over() {
    let repo = Repo::new(&[
        ("runward/rules/pay-once.md", RULE),
        ("runward/rules/deadlines.md", RULE),
        ("runward/rules/corpus.json", "{}"),
        (
            "runward/floor.md",
            &format!(
                "{HEAD}{}",
                ROW.replace("applied", "deviated").replace("file:src/pay.py#charge", "ADR-0001")
            ),
        ),
        (
            "runward/adr/ADR-0001-twice.md",
            "# Twice\n\n**Status**: accepted\n\nWe depart from pay-once.\n",
        ),
        ("src/pay.py", SOURCE),
    ]);
    init(&repo, &[]);
    assert!(repo.read("landgate.toml").contains("manifest = \"runward/floor.md\"\nfloor = 2\n"));
    land(&repo);
    judge(&repo).assert_pass();
    judge(repo.edit("runward/adr/ADR-0001-twice.md", "accepted", "rejected")).assert("block", GAP);
}

#[test]
fn the_starter_tiers_are_marked_uncalibrated_and_have_an_owner() {
    let repo = Repo::new(&[(".github/CODEOWNERS", "* @team")]);
    init(&repo, &["--trust"]);
    init(&repo, &["--trust"]);
    assert!(repo.read("docs/trust-tiers.yaml")[..200].contains("UNCALIBRATED"));
    let owners = repo.read(".github/CODEOWNERS");
    let lines: Vec<&str> = owners.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(lines, ["* @team", "/docs/trust-tiers.yaml author@example.com"]);
    land(&repo);
    let ran = repo.landgate(&[
        "trust",
        "verdict",
        "--task-class",
        "docs",
        "--target-tier",
        "bronze",
        "--format",
        "json",
    ]);
    assert_eq!((ran.code, &ran.json()["threshold_at_target"]), (1, &0.7.into()));
}
