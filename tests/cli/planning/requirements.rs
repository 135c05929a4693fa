//! What the file of requirements says. `proof` has what the tests must show.

use super::*;

const BOXES: &str =
    "## v1\n- [x] **CART-01**: An item can be added\n- [ ] **CART-02**: No negative quantities\n";

#[test]
fn a_tick_with_no_test_is_not_proved_however_it_is_typed() {
    let repo = with_note(&[(REQUIREMENTS, BOXES)]);
    let ticked = BOXES.replace("[ ]", "[x]");
    for boxes in [
        ticked.clone(),
        format!("\u{feff}{}", ticked.replace("- [x]", "* [X]").replace('\n', "\r\n")),
        format!("{BOXES}- [x] **CART-02**: Twice\n"),
        format!("{BOXES}- [x] **CART-01**: Something else under a proved id\n"),
    ] {
        repo.write(REQUIREMENTS, boxes);
        only(&repo, "requirements")
            .assert("block", &["receipts-not-valid"])
            .problem("block", "no test names");
    }
}

#[test]
fn restyling_reordering_and_planning_need_no_proof() {
    let repo = with_note(&[(REQUIREMENTS, BOXES)]);
    repo.write(
        REQUIREMENTS,
        "* [~] cart-02: No debts\r\n* [X] **CART-01:** an item can be added.\r\n* [ ] **CART-03**: New\r\n\
         ```\r\n- [x] **CART-04**: A sample\r\n```\r\n",
    );
    assert_eq!(only(&repo, "requirements").assert_pass().0["problems"], serde_json::json!([]));
    repo.write(REQUIREMENTS, BOXES.replace("An item", "Anything"));
    only(&repo, "requirements").assert_pass().problem("warn", "CART-01 was reworded");
}

#[test]
fn no_requirement_is_dropped_or_unticked() {
    let repo = with_note(&[(REQUIREMENTS, BOXES)]);
    for (boxes, words) in [
        (BOXES.replace("[x]", "[ ]"), "CART-01 was unticked"),
        (BOXES.replace("[ ] ", ""), "CART-02 was dropped"),
        (format!("<!--\n{BOXES}-->\n"), "CART-01 was dropped"),
    ] {
        repo.write(REQUIREMENTS, boxes);
        only(&repo, "requirements")
            .assert("block", &["coverage-not-landed"])
            .problem("block", words);
    }
}

#[test]
fn a_finished_milestone_can_be_archived_but_an_unfinished_one_cannot() {
    let (done, archive) =
        (BOXES.replace("[ ]", "[x]"), ".planning/milestones/v1.0-REQUIREMENTS.md");
    for (before, archived, reasons) in [
        (&*done, &*done, &[][..]),
        (BOXES, BOXES, &["coverage-not-landed"]),
        (BOXES, &done, &["receipts-not-valid"]),
    ] {
        let repo = with_note(&[(REQUIREMENTS, before)]);
        repo.write(archive, archived).git(&["rm", "-q", REQUIREMENTS]);
        only(&repo, "requirements")
            .assert(if reasons.is_empty() { "pass" } else { "block" }, reasons);
    }
}

#[test]
fn a_feature_ticks_a_box_and_under_strict_so_does_every_change() {
    let repo = with_note(&[
        (REQUIREMENTS, BOXES),
        (".planning/strength/coverage-baseline.json", "{\"covered\": -1}"),
    ]);
    repo.write(REQUIREMENTS, format!("{BOXES}```\n- [x] **CART-03**: A sample\n```\n"));
    repo.check(&["--only", "requirements", "--claim", "fix"]).assert_pass();
    repo.check(&["--only", "requirements", "--claim", "feature"])
        .assert("block", &["coverage-not-landed"]);
    repo.check(&["--only", "requirements", "--strict"]).assert("block", &["coverage-not-landed"]);
    let unplanned = with_note(&[]);
    unplanned.check(&["--only", "requirements", "--claim", "feature"]).assert_pass();
    unplanned
        .check(&["--only", "requirements", "--strict"])
        .assert("block", &["coverage-not-landed"]);
}

#[test]
fn policy_names_more_files_and_each_keeps_its_own_ids() {
    let policy = ("landgate.toml", "[requirements]\nfiles = ['specs/*/tasks.md']");
    let repo = with_note(&[
        policy,
        ("specs/a/tasks.md", "- [x] T001 Start\n"),
        ("specs/b/tasks.md", "- [ ] T001 Start\n"),
    ]);
    only(&repo, "requirements").assert_pass();
    repo.write("specs/b/tasks.md", "- [x] T001 Start\n");
    let verdict = only(&repo, "requirements");
    let problem = verdict.assert("block", &["receipts-not-valid"]).problem("block", "T001");
    assert_eq!(problem["path"], "specs/b/tasks.md");
}

#[test]
fn a_box_that_cannot_be_judged_is_named_by_line() {
    let repo = with_note(&[(REQUIREMENTS, BOXES)]);
    for line in
        ["- [v] **CART-03**: Unclear", "- [x] A box with no id", "```\n- [x] **CART-03**: Hidden"]
    {
        repo.write(REQUIREMENTS, format!("{BOXES}{line}\n"));
        let verdict = only(&repo, "requirements");
        assert_eq!(
            verdict.assert("undecided", &["check-incomplete"]).problem("undecided", "")["line"],
            4
        );
    }
}

#[test]
fn a_person_can_approve_the_revert_of_a_ticked_feature() {
    let repo = Repo::new(&[(REQUIREMENTS, BOXES)]);
    let list = repo.sh(
        "ssh-keygen -q -t ed25519 -N '' -f ../key && echo reviewer@example.com $(cat ../key.pub)",
    );
    land(&repo, &[(".landgate/approvers", &list)]);
    land(&repo, &[(REQUIREMENTS, &BOXES.replace("[ ]", "[x]"))]);
    repo.sh("git merge -q main && git revert --no-edit HEAD");
    let verdict = repo.check(&[]);
    let id = verdict.assert("block", &["coverage-not-landed"]).problem("block", "unticked")["id"]
        .as_str()
        .unwrap();
    let ran = repo.landgate(&["approve", id, "--reason", "It was withdrawn", "--key", "../key"]);
    assert_eq!(ran.code, 0, "{ran:#?}");
    repo.check(&[]).assert_pass().problem("approved", "unticked");
}
