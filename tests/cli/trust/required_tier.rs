//! The one effect of a tier, and the protection of the file that gives it.

use super::{TIERS, TIERS_FILE, cases, record, repo};
use crate::repo::Repo;

const POLICY: &str = r#"
[trust]
require_tier = "silver"
[[trust.class]]
name = "docs"
paths = ["*.md"]
authors = ["author@*"]
[[trust.class]]
name = "notes"
paths = ["notes"]
"#;

fn gated(held: &str) -> Repo {
    let repo = Repo::new(&[(TIERS_FILE, &TIERS.replace("{}", held)), ("landgate.toml", POLICY)]);
    repo.write("a.md", "one\n").commit("Add a");
    repo
}

#[test]
fn a_change_to_the_tiers_is_a_policy_change() {
    let repo = repo();
    repo.edit(TIERS_FILE, "{}", "{docs: silver}").commit("Promote");
    repo.check(&[]).assert("block", &["policy-changed"]).problem("block", TIERS_FILE);
}

#[test]
fn work_under_the_required_tier_needs_approval_whatever_the_evidence() {
    let repo = gated("{docs: bronze}");
    record(&repo, &cases(0..40, true));
    let id = || {
        let verdict = repo.check(&[]);
        verdict.assert("block", &["policy-changed"]).problem("block", "docs holds bronze")["id"]
            .clone()
    };
    let first = id();
    repo.commit("Nothing");
    assert_eq!(id(), first);
    repo.write("a.md", "two\n").commit("Edit");
    assert_ne!(id(), first);
}

#[test]
fn work_passes_while_all_of_it_is_in_classes_that_hold_the_tier() {
    let repo = gated("{docs: silver}");
    repo.git(&[
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        "Seen",
        "--author",
        "Reviewer <reviewer@example.com>",
    ]);
    repo.check(&[]).assert_pass();
    repo.write("notes/a.txt", "one\n").write("b.txt", "two\n").commit("More");
    repo.check(&[]).problem("block", "notes holds no tier, unclassified holds no tier");
}

#[test]
fn a_required_tier_that_cannot_be_read_is_undecided() {
    gated("{docs: gold}")
        .check(&[])
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "unknown_tier");
}

#[test]
fn a_broken_tiers_file_cannot_land_and_its_repair_needs_only_approval() {
    let repo = gated("{docs: gold}");
    repo.edit(TIERS_FILE, "gold", "tin").commit("Still broken");
    repo.check(&[]).problem("undecided", "docs holds `tin`");
    repo.edit(TIERS_FILE, "tin", "silver").commit("Repair");
    repo.check(&[]).assert("block", &["policy-changed"]);
}
