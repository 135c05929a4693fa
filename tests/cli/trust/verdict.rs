//! Recording cases, the verdict, recommendations and the status.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{TIERS, TIERS_FILE, cases, ok, record, refused, repo, standing, trust, trust_in};
use crate::repo::Repo;

const BRONZE: &str = "verdict --task-class docs --target-tier bronze --format json";
const BLOCKER: &str = r#"{"case_id": "leak", "score": 1, "passed": true, "failure_modes": [{"code": "key-leaked", "severity": "dire"}]}"#;

fn recommendations(repo: &Repo) -> Vec<Value> {
    let files = fs::read_dir(repo.root.join(".git/landgate/recommendations")).into_iter().flatten();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
}

#[test]
fn the_verdict_has_eight_fields_and_its_exit_code_says_whether_the_evidence_suffices() {
    let repo = repo();
    record(&repo, &cases(0..10, true));
    let ran = trust(&repo, BRONZE);
    assert_eq!((ran.code, &ran.json()["lower_bound_95"]), (1, &json!(0.660_719)));
    record(&repo, &cases(10..18, true));
    insta::assert_snapshot!(ok(trust(&repo, BRONZE)), @r#"
    {
      "task_class": "docs",
      "current_tier": null,
      "target_tier": "bronze",
      "evidence_sufficient": true,
      "reasons": [
        "all conditions met"
      ],
      "lower_bound_95": 0.792288,
      "threshold_at_target": 0.7,
      "requires_human_approval": true
    }
    "#);
}

#[test]
fn every_failed_condition_is_listed_in_order() {
    let repo = repo();
    record(&repo, BLOCKER);
    record(&repo, &cases(0..1, false));
    let tip = repo.git(&["rev-parse", "--short=12", "refs/landgate/trust"]);
    repo.git(&["update-ref", "refs/landgate/trust", "refs/landgate/trust^"]);
    let ran = trust(&repo, "verdict --task-class docs --target-tier silver");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout.replace(&tip, "TIP"), @r"
    docs: the evidence is not sufficient for silver
      - the lower bound 0.028132 is under the threshold 0.8 of silver
      - too few cases passed: 1, and silver needs 25
      - a failure mode blocks: key-leaked in leak
      - the ledger does not verify: its history was shortened, and no longer holds the commit TIP
    tier held none, lower bound 0.028132, cases 1, threshold 0.8
    Only a person's edit moves a tier.
    ");
}

#[test]
fn a_bound_and_a_count_that_just_reach_the_targets_own_numbers_suffice() {
    let tiers = TIERS.replace("0.7", "0.028132");
    let repo =
        Repo::new(&[(TIERS_FILE, &tiers), ("landgate.toml", "[trust.min_cases]\nbronze = 1\n")]);
    repo.write(TIERS_FILE, TIERS.replace("0.7", "0")).write("landgate.toml", "").commit("Ease");
    assert_eq!(trust(&repo, BRONZE).json()["reasons"].as_array().unwrap().len(), 2);
    record(&repo, &cases(0..1, true));
    ok(trust(&repo, BRONZE));
}

#[test]
fn a_case_counts_once_by_its_first_result() {
    let repo = repo();
    let first = cases(0..1, false) + &cases(0..2, true);
    assert_eq!(record(&repo, &first), "docs: 2 new cases, 1 already counted\n");
    let tip = repo.git(&["rev-parse", "refs/landgate/trust"]);
    let rerun = cases(0..1, true) + &cases(1..2, false);
    assert_eq!(record(&repo, &rerun), "docs: 0 new cases, 2 already counted\n");
    assert_eq!(repo.git(&["rev-parse", "refs/landgate/trust"]), tip);
    assert_eq!((&standing(&repo)["cases"], &standing(&repo)["passed"]), (&json!(2), &json!(1)));
    let other = ok(trust_in(&repo, ".", "record --task-class tests -", &rerun));
    assert_eq!(other, "tests: 2 new cases, 0 already counted\n");
}

#[test]
fn bad_input_records_nothing_and_names_its_cause() {
    let repo = repo();
    repo.write("run.jsonl", cases(0..2, true) + "{\"case_id\": \"x\"}\n");
    refused(
        &trust(&repo, "record --task-class docs run.jsonl"),
        2,
        "run.jsonl, line 3: missing field",
    );
    refused(&trust(&repo, "record --task-class docs gone.jsonl"), 2, "cannot read gone.jsonl");
    refused(&trust(&repo, "verdict --task-class docs --target-tier gold"), 2, "no tier `gold`");
    assert_eq!(repo.git(&["for-each-ref", "refs/landgate"]), "");
}

#[test]
fn cases_can_be_recorded_before_there_are_tiers() {
    let repo = Repo::new(&[]);
    record(&repo, &cases(0..20, true));
    refused(&trust(&repo, BRONZE), 2, "main has no docs/trust-tiers.yaml");
}

#[test]
fn record_recommends_once_as_each_tier_is_reached_and_moves_none() {
    let repo = repo();
    let targets = |ids| {
        record(&repo, &cases(ids, true));
        recommendations(&repo).iter().map(|it| it["target_tier"].clone()).collect::<Vec<_>>()
    };
    assert!(targets(0..11).is_empty());
    assert_eq!(targets(11..12), ["bronze"]);
    assert_eq!(targets(12..24), ["bronze"]);
    assert_eq!(targets(24..25), ["bronze", "silver"]);
    assert_eq!(standing(&repo)["current_tier"], Value::Null);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_decline_that_a_long_good_history_hides_is_recommended_once() {
    let repo = Repo::new(&[(TIERS_FILE, &TIERS.replace("{}", "{docs: silver}"))]);
    record(&repo, &cases(0..1, false));
    record(&repo, &cases(1..2000, true));
    record(&repo, &cases(2000..2010, false));
    assert!(recommendations(&repo).is_empty());
    assert!(record(&repo, &cases(2010..2030, false)).contains("docs has fallen under silver"));
    record(&repo, &cases(2030..2031, false));
    let [written] = &recommendations(&repo)[..] else { panic!("not one recommendation") };
    assert_eq!(written["evidence_sufficient"], false);
    assert!(written["lower_bound_95"].as_f64().unwrap() > 0.9);
    assert!(ok(trust(&repo, "status")).contains("docs has fallen under silver"));
}

#[test]
fn write_saves_the_printed_verdict_under_the_present_time() {
    let repo = repo();
    let before = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%SZ.json").to_string();
    let ran = trust(&repo, &format!("{BRONZE} --write --out ../a/b/c"));
    let after = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%SZ.json").to_string();
    let path = ran.stderr.lines().find_map(|line| line.strip_prefix("wrote ")).unwrap();
    assert_eq!((ran.code, repo.read(path)), (1, ran.stdout));
    assert!((before..=after).contains(&path.replace("../a/b/c/", "")), "{path}");
}

#[test]
fn nothing_reads_a_recommendation() {
    let repo = repo();
    record(&repo, &cases(0..12, true));
    let outputs = || [BRONZE, "status", "verify"].map(|words| trust(&repo, words).stdout);
    let before = outputs();
    repo.sh("cd .git/landgate/recommendations; sed s/null/'\"silver\"'/ *.json > 2099.json; echo { > 2098.json");
    assert_eq!(outputs(), before);

    // Only the writer knows the folder, and it opens no file to read.
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let knowing =
        repo.sh(&format!("cd '{}'; grep -rlE 'recommendations[/\"]' .", source.display()));
    assert_eq!(knowing, "./trust/recommendation.rs");
    let writer = fs::read_to_string(source.join(knowing)).unwrap();
    let code = writer.split("#[cfg(test)]").next().unwrap();
    assert!(!["::read", ".read", "::open", ".open"].iter().any(|call| code.contains(call)));
}

#[test]
fn the_status_shows_every_class_and_what_its_next_tier_needs() {
    let tiers = TIERS.replace("{}", "{docs: bronze, typos: silver}");
    let repo = Repo::new(&[(TIERS_FILE, &tiers)]);
    record(&repo, &cases(0..19, true));
    for (class, input) in
        [("deps", cases(0..27, true) + &cases(27..30, false)), ("auth", BLOCKER.into())]
    {
        ok(trust_in(&repo, ".", &format!("record --task-class {class} -"), &input));
    }
    insta::assert_snapshot!(ok(trust(&repo, "status")), @r"
    class  cases  passed     bound  tier    next    needs
    auth       1       1  0.028132  -       bronze  blocked
    deps      30      27  0.688395  -       bronze  2 more clean cases
    docs      19      19  0.801924  bronze  silver  6 more clean cases
    typos      0       0  0.000000  silver  -       -
    auth: a failure mode blocks: key-leaked in leak
    ");
}

#[test]
fn the_page_plots_the_bound_against_the_thresholds_and_keeps_names_as_text() {
    let repo = Repo::new(&[(TIERS_FILE, &TIERS.replace("0.7", "0.79"))]);
    ok(trust_in(&repo, ".", "record --task-class <script>&x -", &cases(0..19, true)));
    let page = ok(trust(&repo, "status --format html"));
    assert!(!page.contains("<script") && page.contains("<h2>&lt;script&gt;&amp;x</h2>"));
    assert_eq!(page.matches("<circle").count(), 19);
    let names_apart = ["y=\"40.0\" dy=\"4\">silver 0.8", "y=\"52.0\" dy=\"4\">bronze 0.79"];
    for part in ["case 10: 0.660719", " 600.0,39.6\"/>"].iter().chain(&names_apart) {
        assert!(page.contains(part), "{part}: {page}");
    }
}
