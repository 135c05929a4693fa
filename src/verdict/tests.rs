use serde_json::json;

use super::*;

/// A passing verdict as the first release stored it.
pub fn passing() -> Verdict {
    let stored = json!({
        "schema_version": 1, "gate_version": "0.1.0", "decision": "pass", "reasons": [],
        "change": {
            "target": "main", "base": "b", "base_tree": "o", "head": "h", "candidate": "t",
            "claim": "fix", "policy": "p", "files": [], "uncommitted": [],
        },
        "partial": false, "strict": false,
        "checks": [
            { "name": "tests", "status": "pass" },
            { "name": "mutation", "status": "pass" },
            { "name": "policy", "status": "skipped" },
        ],
        "problems": [], "receipts": [], "requirements": [],
        "mutation": {
            "total": 0, "killed": 0, "survived": 0, "uncovered": 0, "unviable": 0, "mutants": [], "lost": [],
        },
        "timings": { "total_ms": 1, "steps_ms": {} },
    });
    serde_json::from_value(stored).unwrap()
}

fn problem(check: CheckName, reason: Reason, level: Level) -> Problem {
    Problem::new(check, reason, ["a"], "message", "hint").level(level)
}

const LEVELS: [Level; 4] = [Level::Block, Level::Undecided, Level::Warn, Level::Approved];

#[test]
fn a_block_wins_over_undecided_and_only_those_give_reasons() {
    // In the order of their codes, which is not the order in which they are declared.
    let reasons = [Reason::BurndownNotOk, Reason::MutationSurvived, Reason::TestsFailing];
    let mut random = fastrand::Rng::with_seed(1);
    let mut verdict = passing();
    assert_eq!(verdict.schema_version, SCHEMA_VERSION);
    for _ in 0..300 {
        verdict.problems.clear();
        for _ in 0..random.usize(..5) {
            let check = verdict.checks[random.usize(..2)].name;
            verdict.problems.push(problem(
                check,
                reasons[random.usize(..3)],
                LEVELS[random.usize(..4)],
            ));
        }
        verdict.decide();
        let worst = |check: Option<CheckName>| {
            let own =
                || verdict.problems.iter().filter(|it| check.is_none_or(|name| it.check == name));
            let found = [Level::Block, Level::Undecided]
                .into_iter()
                .find(|&level| own().any(|it| it.level == level));
            found.map_or("pass".to_owned(), |level| level.to_string())
        };
        assert_eq!(verdict.decision.to_string(), worst(None));
        let statuses: Vec<String> = verdict.checks.iter().map(|it| it.status.to_string()).collect();
        assert_eq!(
            statuses,
            [worst(Some(CheckName::Tests)), worst(Some(CheckName::Mutation)), "skipped".into()]
        );
        let is_given = |reason: &Reason| {
            verdict.problems.iter().any(|it| it.reason == *reason && it.level <= Level::Undecided)
        };
        assert_eq!(verdict.reasons, reasons.into_iter().filter(is_given).collect::<Vec<_>>());
    }
}

#[test]
fn only_a_whole_pass_opens_a_merge() {
    assert!(passing().opens_merge());
    assert!(!Verdict { partial: true, ..passing() }.opens_merge());
    for decision in [Decision::Block, Decision::Undecided] {
        assert!(!Verdict { decision, ..passing() }.opens_merge());
    }
}

#[test]
fn only_a_block_that_is_not_about_security_can_be_approved() {
    let can =
        |reason| LEVELS.map(|level| problem(CheckName::Findings, reason, level).can_be_approved());
    assert_eq!(can(Reason::CriticalHighOpen), [true, false, false, false]);
    assert_eq!(can(Reason::SecurityOpen), [false; 4]);
}
