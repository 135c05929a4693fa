use serde_json::{Value, json};

use super::*;

const RECEIPTS: &str = ".planning/strength/receipts.json";
const BASELINE: &str = ".planning/strength/coverage-baseline.json";
const BOXES: &str =
    "- [x] **A-1**: a\n- [ ] **A-2**: b\n- **A-9**: later\n```\n- [x] **A-3**\n```\n";

/// Run a verb, given as a shell would split it.
fn query(repo: &Repo, line: &str) -> Ran {
    let words = shlex::split(&format!("query strength.{line}")).unwrap();
    Ran::of(repo.command(BIN).args(words), "")
}

#[track_caller]
fn answers(repo: &Repo, line: &str, code: i32, expected: &Value) {
    let ran = query(repo, line);
    assert_eq!((ran.code, &ran.json()), (code, expected), "{line}");
}

#[test]
fn a_judge_is_accepted_unless_blank_or_the_author() {
    let repo = Repo::new(&[]);
    for (judge, code, decision) in [
        ("reviewer", 0, "accepted"),
        (" AUTHOR", 1, "rejected-self-judged"),
        ("", 1, "rejected-self-judged"),
    ] {
        let expected = json!({"decision": decision, "author_id": "author", "judge_id": judge});
        answers(&repo, &format!("judge-check --author author --judge '{judge}'"), code, &expected);
    }
}

#[test]
fn findings_are_routed_by_category_and_then_by_cluster() {
    let repo = Repo::new(&[]);
    let medium = json!({"category": "perf", "severity": "MEDIUM", "surface": " Cart"});
    let blocked = json!({"decision": "block", "reason": "security-never-backlog"});
    let cluster = json!({"decision": "synthesize-high", "synthesized": "HIGH", "surface": "cart", "medium_count": 3});
    let backlog = json!({"decision": "route-backlog"});
    for (findings, code, expected) in [
        (json!([medium, medium, medium, {"category": "Auth"}]), 1, &blocked),
        (json!({"category": "crypto", "severity": "low"}), 1, &blocked),
        (json!([medium, medium, medium]), 1, &cluster),
        (json!([medium, medium, {"category": "perf", "severity": "high"}]), 0, &backlog),
        (json!([]), 0, &backlog),
    ] {
        answers(&repo, &format!("severity-route --findings '{findings}'"), code, expected);
    }
    repo.write(CONFIG, r#"{"strength": {"medium_cluster_threshold": 4}}"#);
    answers(
        &repo,
        &format!("severity-route --findings '{}'", json!([medium, medium, medium])),
        0,
        &backlog,
    );
    assert_eq!(query(&repo, "severity-route --findings [null]").code, 2);
}

#[test]
fn a_receipt_is_stored_and_then_verified() {
    let repo = Repo::new(&[]);
    let verify = |code, decision: &str| {
        let expected = json!({"decision": decision, "requirement": "A-1"});
        answers(&repo, "verify-receipt --requirement A-1", code, &expected);
    };
    verify(1, "missing");
    for (exit_code, digest, commit, code, decision) in [
        (0, "9c", "HEAD", 1, "never-red"),
        (1, "", "HEAD", 1, "never-red"),
        (1, "9c", "0123456", 1, "fabricated-commit"),
        (-9, "9c", "HEAD", 0, "valid"),
    ] {
        let flags = format!("--exit-code {exit_code} --log-digest '{digest}' --commit {commit}");
        let run = json!({"exit_code": exit_code, "log_digest": digest});
        let receipt =
            json!({"requirement": "A-1", "test": "t", "failing_run": run, "commit": commit});
        answers(&repo, &format!("receipt --requirement A-1 --test t {flags}"), 0, &receipt);
        assert_eq!(
            repo.read(RECEIPTS).parse::<Value>().unwrap(),
            json!({"receipts": {"A-1": receipt}})
        );
        verify(code, decision);
    }
    repo.write(RECEIPTS, "{");
    let ran =
        query(&repo, "receipt --requirement A-1 --test t --exit-code 1 --log-digest d --commit c");
    assert_eq!((ran.code, repo.read(RECEIPTS)), (2, "{".to_owned()));
}

#[test]
fn writers_at_once_lose_no_receipt() {
    let repo = Repo::new(&[]);
    repo.sh("for n in $(seq 12); do landgate query strength.receipt --requirement A-$n --test t \
        --exit-code 1 --log-digest d --commit HEAD & done; wait");
    let store: Value = repo.read(RECEIPTS).parse().unwrap();
    assert_eq!(store["receipts"].as_object().unwrap().len(), 12);
}

#[test]
fn a_mutant_is_killed_only_by_a_test_that_flipped() {
    let repo = Repo::new(&[]);
    let killed = json!({"decision": "killed", "requirement": "A-1", "test": "t"});
    answers(&repo, "mutation-check --test t --flipped true --requirement A-1", 0, &killed);
    answers(
        &repo,
        "mutation-check --test t --flipped yes",
        1,
        &json!({"decision": "survived", "test": "t"}),
    );
    assert_eq!(query(&repo, "mutation-check --test t").code, 2);
}

#[test]
fn the_burndown_is_blocked_by_growth_age_or_missing_counts() {
    let repo = Repo::new(&[]);
    let item = |category: &str, age: f64| json!([{"category": category, "age_days": age}]);
    for (flags, reason) in [
        ("--opened 2 --resolved 1".to_owned(), "net-backlog-grew"),
        (format!("--opened 1 --resolved 1 --items '{}'", item("Correctness", 7.5)), "aged-item"),
        (format!("--opened 0 --resolved 1 --items '{}'", item("security", 8.0)), "aged-item"),
        ("--opened 1".to_owned(), "missing-inputs"),
        ("--opened -5 --resolved ''".to_owned(), "missing-inputs"),
    ] {
        answers(
            &repo,
            &format!("burndown-check {flags}"),
            1,
            &json!({"decision": "blocked", "reason": reason}),
        );
    }
    for items in [item("security", 7.0), item("style", 99.0)] {
        let line = format!("burndown-check --opened 1 --resolved 1 --items '{items}'");
        answers(&repo, &line, 0, &json!({"decision": "ok"}));
    }
}

#[test]
fn coverage_is_counted_and_snapshotted_from_anywhere_in_the_project() {
    let repo = Repo::new(&[("src/a.md", "")]);
    answers(&repo, "coverage-source", 0, &json!({"covered": 0, "total": 0}));
    repo.write(REQUIREMENTS, BOXES);
    assert_eq!(
        query(&repo, "coverage-source --raw --cwd src").stdout,
        "{\"covered\":1,\"total\":2}\n"
    );
    assert_eq!(repo.sh("landgate query strength coverage-source --pick total"), "2");
    assert_eq!(query(&repo, "coverage-baseline").code, 2);
    answers(
        &repo,
        "coverage-baseline --snapshot",
        0,
        &json!({"decision": "snapshotted", "covered": 1}),
    );
    assert_eq!(repo.read(BASELINE), "{\n  \"covered\": 1\n}\n");
}

/// A project in which [`gate`] passes.
fn ready() -> Repo {
    let counter = r#"{"next": 3, "allocated": [1, 2], "consumed": [1]}"#;
    let repo = Repo::new(&[(REQUIREMENTS, BOXES), (".planning/coord/migration-seq.json", counter)]);
    repo.write(BASELINE, r#"{"covered": 0}"#);
    query(&repo, "receipt --requirement A-1 --test t --exit-code 1 --log-digest d --commit HEAD");
    repo
}

fn gate(changed: &[(&str, &str)]) -> String {
    let mut flags = std::collections::BTreeMap::from([
        ("increment", "i"),
        ("requirements", "A-1"),
        ("declared", "a.py, go.sum"),
        ("actual", "./a.py"),
        ("files", "a.py"),
        ("opened", "1"),
        ("resolved", "1"),
        ("mutation-test", "t"),
        ("mutation-flipped", "true"),
    ]);
    flags.extend(changed.iter().copied());
    flags
        .iter()
        .fold("merge-gate".to_owned(), |line, (flag, value)| format!("{line} --{flag} '{value}'"))
}

#[test]
fn the_merge_gate_names_each_reason_and_stores_no_verdict() {
    let repo = ready();
    let pass = json!({"decision": "pass", "reasons": []});
    let honest = [("files", "go.sum"), ("hot-seam-serialized", "true"), ("migration-number", "2")];
    answers(&repo, &gate(&honest), 0, &pass);
    answers(&repo, &gate(&honest), 0, &pass);
    assert!(!repo.root.join(".git/landgate").exists());
    let faults = [
        (("requirements", "A-1,A-2"), "receipts-not-valid"),
        (("mutation-flipped", "false"), "mutation-survived"),
        (("actual", "a.py,b.py"), "ownership-not-ok"),
        (("files", "go.sum"), "hot-seam-not-serialized"),
        (("opened", "2"), "burndown-not-ok"),
        (("findings", r#"[{"category": "auth"}]"#), "security-open"),
        (("findings", r#"{"severity": "HIGH"}"#), "critical-high-open"),
    ];
    for (fault, reason) in faults {
        let line = gate(&[fault, ("audit-tier", "cross"), ("cross-audit", "passed")]);
        answers(&repo, &line, 1, &json!({"decision": "block", "reasons": [reason]}));
    }
    repo.write(BASELINE, r#"{"covered": 1}"#).write(STORE, open(&[r#"{"severity": "critical"}"#]));
    repo.write(BACKLOG, table(&["| B-1 | SEC | a | age_days=9 | - |"]));
    let reasons = ["coverage-not-landed", "burndown-not-ok", "security-open", "critical-high-open"];
    answers(&repo, &gate(&[]), 1, &json!({"decision": "block", "reasons": reasons}));
}

#[test]
fn the_merge_gate_fails_closed_on_what_it_cannot_read() {
    let repo = ready();
    let blocked = |line: &str, reasons: &[&str], error: &str| {
        let ran = query(&repo, line);
        let answer = ran.json();
        assert_eq!(
            (ran.code, &answer["reasons"]),
            (1, &json!([reasons, &["input-verb-error"]].concat()))
        );
        assert!(answer["errors"][0].as_str().unwrap().starts_with(error), "{answer}");
    };
    for (number, fault) in
        [("1", "rejected-replay"), ("7", "rejected-uncentral"), ("x", "non-finite-number")]
    {
        blocked(&gate(&[("migration-number", number)]), &[], &format!("consume-migration:{fault}"));
    }
    repo.write(STORE, "{");
    blocked(&gate(&[]), &["security-open", "critical-high-open"], "severity-route:");
    repo.write(STORE, "").write(BASELINE, r#"{"covered": -1}"#);
    blocked(&gate(&[]), &["coverage-not-landed"], "coverage-baseline-missing");
}

#[test]
fn a_verb_opens_no_merge_and_a_check_does_until_a_review_objects() {
    let repo = ready();
    repo.commit("Record the claims");
    land(&repo, &[("landgate.toml", "")]);
    let command = json!({"command": "git switch main && git merge change"});
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": command, "cwd": repo.root});
    let hook = || Ran::of(repo.command(BIN).args(["hook", "claude"]), &event.to_string()).code;
    assert_eq!((query(&repo, &gate(&[])).code, hook()), (0, 2));
    repo.check(&[]).assert_pass();
    assert_eq!(hook(), 0);
    reviewed(&repo, r#"[{"severity": "critical"}]"#);
    assert_eq!(hook(), 2);
}
