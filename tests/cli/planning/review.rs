use serde_json::json;

use super::*;

const CRASH: &str = r#"[{"id": "BUG-1", "severity": "block", "title": "Fixes #12 only in part"}]"#;

#[track_caller]
fn strictly(repo: &Repo) -> Verdict {
    repo.check(&["--only", "findings", "--strict"])
}

#[test]
fn never_reviewed_is_not_reviewed_and_clean() {
    let repo = with_note(&[]);
    strictly(&repo).assert("block", &["review-missing"]);
    for nothing in ["", "{}", r#"{"error": "no quota"}"#, r#"{"version": "2.1.0", "runs": []}"#] {
        assert_eq!(review(&repo, "reviewer", nothing, &[]).code, 2, "{nothing}");
    }
    strictly(&repo).assert("block", &["review-missing"]);
    reviewed(&repo, "[]");
    strictly(&repo).assert_pass();
}

#[test]
fn a_review_is_of_one_tree_and_travels_with_the_branch() {
    let repo = with_note(&[]);
    let tree = repo.git(&["rev-parse", "HEAD^{tree}"]);
    reviewed(&repo, "[]");
    assert_eq!(repo.git(&["rev-parse", "HEAD^{tree}"]), tree);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    repo.sh("rm -r .git/landgate && git rebase -q --force-rebase --keep-empty main");
    strictly(&repo).assert_pass();
    repo.write("notes.md", "Another note\n");
    strictly(&repo).assert("block", &["review-missing"]).problem("block", "changed since");
    repo.git(&["restore", "."]);
    land(&repo, &[("other.md", "")]);
    strictly(&repo).assert("block", &["review-missing"]);
}

#[test]
fn no_author_is_a_judge_under_any_name() {
    let repo = Repo::new(&[(".mailmap", "Author <author@example.com> <home@example.org>\n")]);
    repo.write("notes.md", "A note\n")
        .commit("Add a note\n\nCo-authored-by: Helper <helper@example.com>");
    for judge in ["AUTHOR@example.com", " author ", "home@example.org", "Helper", "", "-"] {
        let ran = review(&repo, judge, "[]", &[]);
        assert!(ran.code == 1 && ran.stderr.contains("self-judged"), "{judge}: {ran:#?}");
    }
    strictly(&repo).assert("block", &["review-missing"]);
    reviewed(&repo, "[]");
    strictly(&repo).assert_pass();
    repo.git(&["reset", "-q", "HEAD~"]);
    repo.git(&[
        "commit",
        "-q",
        "--amend",
        "--no-edit",
        "--author",
        "Reviewer <reviewer@example.com>",
    ]);
    only(&repo, "findings").assert("block", &["self-judged"]);
}

#[test]
fn a_finding_outlives_an_edit_a_dropped_commit_and_a_second_opinion() {
    let repo = with_note(&[]);
    reviewed(&repo, CRASH);
    assert!(only(&repo, "findings").0["change"]["claim"].is_null());
    assert_eq!(review(&repo, "friend", "[]", &[]).code, 0);
    only(&repo, "findings").assert("block", &["critical-high-open"]);
    repo.git(&["reset", "-q", "HEAD~2"]);
    repo.write("notes.md", "A better note\n").commit("Reword");
    assert_eq!(
        review(&repo, "linter", r#"{"version": "2.1.0", "runs": [{"results": []}]}"#, &[]).code,
        0
    );
    only(&repo, "findings").assert("block", &["critical-high-open"]).problem("block", "BUG-1");
    reviewed(&repo, "[]");
    only(&repo, "findings").assert_pass();
    repo.write("notes.md", "A note\n");
    only(&repo, "findings").assert("block", &["critical-high-open"]);
}

#[test]
fn where_the_target_has_approvers_one_of_them_signs() {
    let repo = Repo::new(&[]);
    let list = repo.sh(
        "cd .. && for who in author reviewer stranger; do ssh-keygen -q -t ed25519 -N '' -f $who; done
         for who in author reviewer; do echo $who@example.com $(cat $who.pub); done",
    );
    repo.write("notes.md", "A note\n").commit("Add a note");
    land(&repo, &[(".landgate/approvers", &list)]);
    for (key, code) in [(&[][..], 2), (&["--key", "../stranger"], 1), (&["--key", "../author"], 1)]
    {
        assert_eq!(review(&repo, "agent", "[]", key).code, code, "{key:?}");
    }
    strictly(&repo).assert("block", &["review-missing"]);
    assert_eq!(review(&repo, "agent", CRASH, &["--key", "../reviewer"]).code, 0);
    let signed = repo.git(&["log", "-1", "--format=%B"]);
    repo.sh("rm -r .git/landgate");
    strictly(&repo).assert("block", &["critical-high-open"]);
    repo.git(&[
        "commit",
        "-q",
        "--amend",
        "--allow-empty",
        "-m",
        &signed.replace("\"high\"", "\"low\""),
    ]);
    only(&repo, "findings").assert("block", &["review-missing"]).problem("block", "not signed");
    assert_eq!(review(&repo, "agent", "[]", &["--key", "../reviewer"]).code, 0);
    strictly(&repo).assert_pass();
}

#[test]
fn a_review_that_cannot_be_read_decides_nothing() {
    for trailer in ["{\"version\": 2}", "{\"version\": 1, \"jud"] {
        let repo = with_note(&[]);
        repo.commit(&format!("Review\n\nLandgate-Review: {trailer}"));
        only(&repo, "findings").assert("undecided", &["check-incomplete"]);
    }
}

#[test]
fn the_outcome_and_the_counts_come_from_the_findings() {
    let repo = with_note(&[]);
    let report = |resolution: &str| {
        let findings = [("block", resolution), ("harden", ""), ("NIT", "Renamed")];
        let findings =
            findings.map(|(severity, it)| json!({"severity": severity, "resolution": it}));
        json!({"total": 16, "findings": findings}).to_string()
    };
    for (report, outcome) in
        [("[]".to_owned(), "STRONG"), (report("TBD"), "RESCUE"), (report("Moved"), "HARDENED")]
    {
        assert_eq!(
            review(&repo, "reviewer", &report, &["--format", "json"]).json()["outcome"],
            outcome
        );
    }
    let text = review(&repo, "reviewer", &report("Moved"), &[]).stdout;
    let counts = "HARDENED: 3 found (0 critical, 1 high, 1 medium, 1 low); 0 security, 2 resolved, 0 blocking";
    assert_eq!(text.lines().next(), Some(counts));
    strictly(&repo).assert_pass();
}

#[test]
fn a_report_left_in_the_working_tree_or_a_detached_head_spoils_nothing() {
    let repo = with_note(&[]);
    let head = repo.git(&["rev-parse", "HEAD"]);
    repo.write("report.json", "[]").git(&["switch", "-q", "--detach"]);
    assert_eq!(repo.landgate(&["review", "--judge", "reviewer", "report.json"]).code, 0);
    assert_eq!(repo.git(&["rev-parse", "HEAD", "change"]), format!("{head}\n{head}"));
    strictly(&repo).assert_pass();
    repo.sh("rm report.json");
    strictly(&repo).assert_pass();
}

#[test]
fn a_scanner_s_security_result_is_silenced_only_by_the_target_or_by_a_reviewer() {
    let repo = Repo::new(&[("run.txt", "one\nold # nosec\n")]);
    repo.write("run.txt", "zero\none\nold # nosec\nnew # nosec\n").commit("Run more");
    let result = |line: usize| {
        let file = json!({"uri": format!("file://{}/run.txt", repo.root.display())});
        let place = json!({"artifactLocation": file, "region": {"startLine": line}});
        json!({"ruleId": "B602", "level": "note", "suppressions": [{"kind": "inSource"}],
               "locations": [{"physicalLocation": place}]})
    };
    let rule = json!({"id": "B602", "properties": {"tags": ["security"]}});
    let run = json!({"tool": {"driver": {"rules": [rule]}}, "results": [result(3), result(4)]});
    let log = json!({"version": "2.1.0", "runs": [run]}).to_string();
    let mut report = review(&repo, "scanner", &log, &["--format", "json"]).json();
    assert_eq!(report["counts"]["total"], 1);
    let verdict = only(&repo, "findings");
    let problem = verdict.assert("block", &["security-open"]).problem("block", "B602");
    assert_eq!((&problem["path"], &problem["line"]), (&json!("run.txt"), &json!(4)));
    report["findings"][0]["resolution"] = json!("The command is a constant");
    reviewed(&repo, &report["findings"].to_string());
    only(&repo, "findings").assert_pass();
}
