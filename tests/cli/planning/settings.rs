use super::*;

const CHECKS: &str = "policy,requirements,findings,backlog,coordination";
const LEAK: &str = r#"{"category": "auth", "severity": "low"}"#;

#[test]
fn with_no_planning_files_the_checks_are_skipped() {
    let verdict = only(&with_note(&[]), CHECKS);
    let checks = verdict.assert_pass().0["checks"].as_array().unwrap();
    let ran: Vec<_> =
        checks.iter().filter(|it| it["status"] != "skipped").map(|it| &it["name"]).collect();
    assert_eq!(ran, ["policy"]);
}

#[test]
fn a_change_cannot_loosen_the_settings_that_judge_it() {
    let repo = with_note(&[(CONFIG, "{}"), (STORE, &open(&[LEAK]))]);
    for config in [
        r#"{"strength": {"findings_store": "elsewhere.json"}}"#,
        r#"{"strength": {"security_categories": ["crypto"]}}"#,
    ] {
        repo.write(CONFIG, config);
        only(&repo, CHECKS).assert("block", &["policy-changed", "security-open"]);
    }
    repo.write(CONFIG, r#"{"domain": "prose", "strength": {"security_age_limit_days": 7}}"#);
    only(&repo, CHECKS).assert("block", &["security-open"]);
}

#[test]
fn the_target_s_settings_apply_from_either_file() {
    for settings in [
        (
            CONFIG,
            r#"{"strength": {"findings_store": "qa/open.json", "security_categories": ["pii"]}}"#,
        ),
        (
            "landgate.toml",
            "[strength]\nfindings_store = 'qa/open.json'\nsecurity_categories = ['pii']",
        ),
    ] {
        let repo = with_note(&[settings, ("qa/open.json", &open(&[LEAK]))]);
        only(&repo, CHECKS).assert_pass();
        land(&repo, &[("qa/open.json", &open(&[&LEAK.replace("auth", "PII")]))]);
        only(&repo, CHECKS).assert("block", &["security-open"]);
    }
}

#[test]
fn settings_that_disagree_or_do_not_parse_decide_nothing_until_repaired() {
    let policy = ("landgate.toml", "[strength]\nsecurity_age_limit_days = 9");
    for (config, words) in [
        (r#"{"strength": {"security_age_limit_days": 3}}"#, "security_age_limit_days = 3"),
        ("{\n\"strength\": {", "line 2"),
    ] {
        let repo = with_note(&[policy, (CONFIG, config)]);
        only(&repo, CHECKS).assert("undecided", &["check-incomplete"]).problem("undecided", words);
        repo.write(CONFIG, "{}");
        only(&repo, CHECKS).assert("block", &["policy-changed"]).problem("block", "repairs");
    }
}

#[test]
fn a_change_cannot_leave_the_settings_broken() {
    let repo = with_note(&[(CONFIG, "{}")]);
    repo.write(CONFIG, "{");
    only(&repo, CHECKS).assert("undecided", &["check-incomplete"]);
}

#[test]
fn first_settings_and_misspelt_keys_only_warn() {
    let repo = with_note(&[]);
    repo.write(CONFIG, r#"{"strength": {"medium_cluster_threshold": 5, "backlog": "b.md"}}"#);
    let verdict = only(&repo, CHECKS);
    verdict.assert_pass().problem("warn", "medium_cluster_threshold = 5");
    verdict.problem("warn", "`strength.backlog`");
}

#[test]
fn moving_the_planning_folder_or_linking_a_file_switches_nothing_off() {
    let repo = with_note(&[
        (STORE, &open(&[LEAK])),
        (REQUIREMENTS, "- [ ] **A-1**: a\n"),
        (BACKLOG, &table(&["| B-1 | LOW | a | b | - |"])),
    ]);
    repo.git(&["mv", ".planning", "planning"]);
    only(&repo, CHECKS)
        .assert("block", &["burndown-not-ok", "coverage-not-landed", "security-open"]);
    repo.sh("git mv planning .planning && ln -sf ../notes.md .planning/BACKLOG.md");
    only(&repo, "backlog").assert("undecided", &["check-incomplete"]).problem("undecided", "link");
}

#[test]
fn the_merged_tree_is_judged_whatever_is_checked_out() {
    let repo = with_note(&[(BACKLOG, &table(&[]))]);
    let judge = || repo.check(&["--only", CHECKS, "--head", "change"]);
    repo.git(&["switch", "-q", "main"]);
    repo.write(STORE, open(&[LEAK]));
    judge().assert_pass();
    repo.commit("Record a finding").git(&["rm", "-q", STORE]);
    judge().assert("block", &["security-open"]);
}
