//! The list of exceptions shrinks freely, and grows only with approval.

use super::{GAP, HEAD, MANIFEST, ROW, RULE, judge, project, with_rows};
use crate::repo::Repo;

const FILE: &str = "docs/rule-exceptions.toml";
const ONE: &str = "[[exception]]\nphase = \"floor\"\nrule = \"pay-once\"\nreason = \"the old client retries\"\nexpires = 2999-01-01\n";

/// A base on which one rule has no row, and `listed` are the exceptions.
fn with_gap(listed: &str) -> Repo {
    project(&[(MANIFEST, HEAD), (FILE, listed)])
}

#[test]
fn a_listed_gap_passes_and_the_list_shrinks_without_approval() {
    let repo = with_gap(ONE);
    judge(&repo).assert_pass();
    judge(repo.edit(FILE, "2999", "2998")).assert_pass();
    repo.git(&["rm", "-qf", FILE]);
    judge(&repo).assert("block", GAP).problem("block", "it has no row");
    with_rows(&repo, ROW).assert_pass();
}

#[test]
fn adding_or_widening_an_exception_needs_approval() {
    let cause = "pay-once is given a new or wider exception";
    judge(with_gap("").write(FILE, ONE))
        .assert("block", &["policy-changed"])
        .problem("block", cause);
    let repo = with_gap(ONE);
    for (old, new) in [("01-01", "01-02"), ("expires", "#"), ("old client", "new client")] {
        judge(repo.write(FILE, ONE.replace(old, new)))
            .assert("block", &["policy-changed"])
            .problem("block", cause);
    }
}

#[test]
fn swapping_one_exception_for_another_needs_approval() {
    let repo = with_gap(ONE);
    repo.edit(FILE, "pay-once", "deadlines").edit(MANIFEST, "| deadlines ", "| pay-once ");
    judge(&repo).assert("block", &["policy-changed"]).problem("block", "deadlines is given a new");
}

#[test]
fn an_exception_that_is_not_needed_must_go() {
    with_rows(&with_gap(ONE), ROW)
        .assert("block", GAP)
        .problem("block", "no longer needed: its row now holds");
    judge(&project(&[(FILE, &ONE.replace("pay-once", "gone"))]))
        .assert("block", GAP)
        .problem("block", "the phase demands no such rule");
}

#[test]
fn an_exception_covers_nothing_once_expired_or_without_a_reason() {
    for (old, new, cause) in [
        ("2999", "2001", "its exception expired on 2001-01-01"),
        (
            "the old client retries",
            "TODO later",
            "its exception has a reason that is a placeholder",
        ),
    ] {
        judge(&with_gap(&ONE.replace(old, new))).assert("block", GAP).problem("block", cause);
    }
}

#[test]
fn excepting_every_rule_of_a_phase_fails() {
    let both = format!("{ONE}{}", ONE.replace("pay-once", "deadlines"));
    let repo = project(&[(MANIFEST, "## Rule conformance\n"), (FILE, &both)]);
    judge(&repo).assert("block", GAP).problem("block", "every rule of floor is n/a or excepted");
}

#[test]
fn a_new_rule_can_arrive_with_its_exception() {
    let repo = project(&[]);
    repo.write("docs/rules/third.md", RULE).write(FILE, ONE.replace("pay-once", "third"));
    let verdict = judge(&repo);
    assert_eq!(
        verdict.assert("block", &["policy-changed"]).0["problems"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn a_list_that_does_not_parse_is_undecided() {
    judge(project(&[]).write(FILE, "[[exceptions]]\n"))
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "docs/rule-exceptions.toml: line 1");
}
