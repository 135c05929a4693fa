//! The rules and floors come from the base, and no phase passes on nothing.

use landgate::git::Git;
use landgate::policy::Policy;
use landgate::setup::rules::ailments;

use super::{GAP, HEAD, MANIFEST, POLICY, RULE, RULE_FILE, judge, project, with_rows};
use crate::repo::Repo;

const BOTH: &[&str] = &["conformance-gap", "policy-changed"];

fn doctors_findings(repo: &Repo) -> String {
    let git = Git::discover(&repo.root).unwrap().unwrap();
    let tree = git.tree_of(&git.commit("main").unwrap().unwrap()).unwrap();
    let found = ailments(&git, &tree, &Policy::load(&git, &tree).unwrap()).unwrap();
    found.into_iter().map(|(cause, _)| cause).collect::<Vec<_>>().join("\n")
}

#[test]
fn an_accounted_project_passes_and_says_what_it_counted() {
    let repo = project(&[("docs/rules/mild.md", &RULE.replace("HIGH", "MEDIUM"))]);
    let verdict = judge(&repo);
    let checks = verdict.assert_pass().0["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["name"] == "conformance").unwrap();
    assert_eq!(check["summary"], "2 applied, 0 deviated, 0 n/a, 0 excepted, 0 open");
    assert_eq!(
        (verdict.0["problems"].as_array().unwrap().len(), &*doctors_findings(&repo)),
        (0, "")
    );
}

#[test]
fn weakening_the_rules_in_the_change_frees_no_row() {
    for script in [
        format!("grep -v phases {RULE_FILE} > x; mv x {RULE_FILE}"),
        format!("sed s/HIGH/LOW/ {RULE_FILE} > x; mv x {RULE_FILE}"),
        format!("mv {RULE_FILE} docs/rules/junk.md"),
        "rm -r docs/rules".to_owned(),
        "rm landgate.toml".to_owned(),
        "echo > landgate.toml".to_owned(),
        "printf '[checks]\\nconformance = \"warn\"\\n' >> landgate.toml".to_owned(),
    ] {
        let repo = project(&[]);
        repo.sh(&script);
        with_rows(&repo, "")
            .assert("block", BOTH)
            .problem("block", "pay-once in floor: it has no row");
    }
}

#[test]
fn dropping_a_signature_or_lowering_a_floor_needs_approval() {
    let repo = project(&[]);
    judge(repo.edit("landgate.toml", "floor = 2", "floor = 1"))
        .assert("block", &["policy-changed"]);
    repo.edit("docs/rules/deadlines.md", "signature: deadline\n", "").edit(
        "src/pay.py",
        ", deadline=5",
        "",
    );
    let verdict = judge(&repo);
    verdict.assert("block", BOTH).problem("block", "the rule's signature");
    verdict.problem("block", "docs/rules/deadlines.md was changed");
}

#[test]
fn a_mapping_cannot_be_stripped_below_the_floor_without_lowering_it() {
    let repo = project(&[]);
    repo.edit(RULE_FILE, "[floor]", "[]");
    judge(&repo)
        .assert("block", BOTH)
        .problem("block", "once this change lands, the phase floor is under its floor of 2");
    judge(repo.edit("landgate.toml", "floor = 2", "floor = 1"))
        .assert("block", &["policy-changed"]);
}

#[test]
fn a_base_that_checks_too_little_fails_check_and_doctor() {
    for (policy, cause) in [
        (POLICY.replace("= 2", "= 3"), "under its floor of 3 CRITICAL or HIGH rules: it maps 2"),
        (
            POLICY.replace("= 2", "= 0").replace("phases.floor", "phases.flor"),
            "maps no CRITICAL or HIGH rule",
        ),
        (POLICY.replace("docs/rules", "docs/gone"), "maps no CRITICAL or HIGH rule"),
        ("[conformance]\n".to_owned(), "names no phase"),
    ] {
        let repo = project(&[("landgate.toml", &policy)]);
        judge(&repo).assert("block", GAP).problem("block", cause);
        assert!(doctors_findings(&repo).contains(cause));
    }
}

#[test]
fn a_phase_that_is_all_n_a_fails() {
    let repo = project(&[]);
    let first = HEAD.replace("applied | file:src/pay.py", "n/a | no network");
    repo.write(MANIFEST, first + "| pay-once | n/a | no payments |\n");
    judge(&repo).assert("block", GAP).problem("block", "every rule of floor is n/a");
}

#[test]
fn a_rule_that_cannot_be_read_is_undecided_and_can_be_repaired() {
    let repo = project(&[("docs/rules/third.md", &RULE.replace("HIGH", "HIHG"))]);
    judge(&repo)
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "docs/rules/third.md: line 3");
    assert!(doctors_findings(&repo).contains("docs/rules/third.md"));
    judge(repo.edit("docs/rules/third.md", "HIHG", "HIG"))
        .problem("block", "once this change lands, cannot read");
    let verdict = judge(repo.edit("docs/rules/third.md", "HIG", "HIGH"));
    verdict
        .assert("block", &["policy-changed"])
        .problem("warn", "once this change lands, third in floor: it has no row");
}

#[test]
fn the_rules_are_guarded_however_their_folder_is_spelled() {
    let repo =
        project(&[("landgate.toml", &POLICY.replace("\"docs/rules\"", "\"./docs//rules/\""))]);
    judge(&repo).assert_pass();
    judge(repo.edit(RULE_FILE, "once.", "twice.")).assert("block", &["policy-changed"]);
    assert!(Policy::parse(POLICY.replace("docs/rules", "../rules").as_bytes()).is_err());
}

#[test]
fn phase_limits_a_run_and_makes_its_verdict_partial() {
    let policy =
        format!("{POLICY}[conformance.phases.govern]\nmanifest = \"docs/gone.md\"\nfloor = 1\n");
    let repo = project(&[("landgate.toml", &policy)]);
    repo.check(&[]).assert("block", GAP);
    assert_eq!(repo.check(&["--phase", "floor"]).assert_pass().0["partial"], true);
    repo.check(&["--phase", "flor"])
        .problem("undecided", "no conformance phase `flor`; it has floor, govern");
}
