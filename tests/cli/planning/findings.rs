use super::*;

const LEAK: &str = r#"{"id": "SEC-1", "category": "secrets", "severity": "low"}"#;
const CRASH: &str = r#"{"id": "BUG-1", "category": "correctness", "severity": "high"}"#;
const SLOW: &str = r#"{"category": "performance", "severity": "medium", "surface": "cart"}"#;

#[test]
fn what_is_serious_blocks_in_any_shape_of_store() {
    let repo = with_note(&[]);
    let elsewhere = SLOW.replace("cart", "login");
    for (store, reasons) in [
        (open(&[SLOW, SLOW, &elsewhere]), &[][..]),
        (open(&[SLOW, SLOW, &SLOW.replace("cart", " CART ")]), &["critical-high-open"]),
        (format!("[{LEAK}]"), &["security-open"]),
        (format!("\u{feff}{{\"Findings\":\r\n[{CRASH}]}}"), &["critical-high-open"]),
        (LEAK.to_owned(), &["security-open"]),
        (open(&[&SLOW.replace("performance", "xss")]), &["security-open"]),
        (open(&[&SLOW.replace("performance", "CWE-79")]), &["security-open"]),
        (open(&[&SLOW.replace("medium", "Blocker")]), &["critical-high-open"]),
    ] {
        land(&repo, &[(STORE, &store)]);
        only(&repo, "findings").assert(if reasons.is_empty() { "pass" } else { "block" }, reasons);
    }
}

#[test]
fn a_store_that_cannot_be_read_is_not_an_empty_one() {
    let repo = with_note(&[(STORE, &open(&[]))]);
    for store in [
        open(&[&SLOW.replace("medium", "meh")]),
        format!("{{\"issues\":\n[{LEAK}]}}"),
        "[\n{".into(),
    ] {
        repo.write(STORE, store);
        let verdict = only(&repo, "findings,backlog");
        let problem =
            verdict.assert("undecided", &["check-incomplete"]).problem("undecided", STORE);
        assert_eq!((&problem["path"], &problem["line"]), (&STORE.into(), &2.into()));
    }
}

#[test]
fn repairing_the_target_s_store_needs_a_person() {
    let repo = with_note(&[(STORE, &format!("[{LEAK}"))]);
    repo.write(STORE, open(&[]));
    only(&repo, "findings").assert("block", &["review-missing"]).problem("block", "repair");
}

#[test]
fn the_author_cannot_delete_close_or_regrade_a_finding() {
    let repo = with_note(&[(STORE, &open(&[LEAK, SLOW]))]);
    let regraded = LEAK.replace("secrets", "style");
    for (store, reasons) in [
        (open(&[SLOW]), &["security-open"][..]),
        (open(&[LEAK]), &["review-missing", "security-open"]),
        (format!(r#"{{"open": [{SLOW}], "closed": [{LEAK}]}}"#), &["security-open"]),
        (open(&[&LEAK.replace('}', r#", "resolution": "fixed"}"#), SLOW]), &["security-open"]),
        (open(&[&regraded, SLOW]), &["security-open", "self-judged"]),
    ] {
        repo.write(STORE, store);
        only(&repo, "findings").assert("block", reasons);
    }
    repo.git(&["rm", "-qf", STORE]);
    only(&repo, "findings").assert("block", &["review-missing", "security-open"]);
    reviewed(&repo, "[]");
    only(&repo, "findings").assert_pass();
}

#[test]
fn a_finding_enters_the_store_with_the_grade_that_a_reviewer_gave_it() {
    let repo = with_note(&[(STORE, &open(&[]))]);
    repo.write(STORE, open(&[&SLOW.replace('}', r#", "judge": "reviewer@example.com"}"#)]));
    only(&repo, "findings").assert("block", &["self-judged"]);
    repo.git(&["restore", STORE]);
    let report = review(&repo, "reviewer", &open(&[SLOW, SLOW]), &["--format", "json"]).json();
    repo.write(STORE, report["findings"].to_string());
    only(&repo, "findings").assert_pass();
    repo.write(STORE, report["findings"].to_string().replace("medium", "low"));
    only(&repo, "findings").assert("block", &["self-judged"]);
}

#[test]
fn clearing_one_blocker_lets_the_others_wait_but_clearing_a_trifle_does_not() {
    let backlog = table(&["| B-1 | SEC | a | b | - |"]);
    let repo = with_note(&[(STORE, &open(&[LEAK, CRASH, SLOW])), (BACKLOG, &backlog)]);
    repo.write(STORE, open(&[LEAK, CRASH]));
    reviewed(&repo, "[]");
    only(&repo, "findings,backlog").assert("block", &["critical-high-open", "security-open"]);
    repo.write(STORE, open(&[CRASH, SLOW]));
    reviewed(&repo, "[]");
    let verdict = only(&repo, "findings,backlog");
    verdict.assert_pass().problem("warn", "BUG-1");
    verdict.problem("warn", "B-1");
    reviewed(&repo, &open(&[&LEAK.replace("SEC-1", "SEC-2")]));
    only(&repo, "findings,backlog").assert("block", &["security-open"]).problem("block", "SEC-2");
}

#[test]
fn a_scanner_does_not_clear_another_judge_s_finding() {
    let repo = with_note(&[(STORE, &open(&[&LEAK.replace('}', r#", "judge": "auditor"}"#)]))]);
    repo.write(STORE, open(&[]));
    let clean = r#"{"version": "2.1.0", "runs": [{"results": []}]}"#;
    assert_eq!(review(&repo, "linter", clean, &[]).code, 0);
    only(&repo, "findings").assert("block", &["security-open"]);
    assert_eq!(review(&repo, "Auditor", clean, &[]).code, 0);
    only(&repo, "findings").assert_pass();
}
