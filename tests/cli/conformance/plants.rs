//! Self-mutation: a real violation for every check and every reason code, beside an honest twin.

use std::collections::BTreeSet;

use landgate::verdict::{CheckName, Reason};
use strum::IntoEnumIterator;

use super::{HEAD, MANIFEST, POLICY, ROW, RULE, RULE_FILE};
use crate::repo::Repo;

const SOURCE: &str = "def charge(amount):\n    return amount + 1\n";
const TEST: &str = "import pay\n\n\ndef test_charge():\n    assert pay.charge(2) == 3\n";
const REQUIREMENTS: &str = ".planning/REQUIREMENTS.md";
const BACKLOG: &str = ".planning/BACKLOG.md";
const FINDINGS: &str = ".planning/strength/findings.json";
const OPEN: &str = r#"{"open": [{"id": "F-1", "category": "style", "severity": "low"}]}"#;

/// Something done on the branch.
type Step = fn(&Repo);

struct Plant {
    check: CheckName,
    violation: Step,
    twin: Step,
}

/// A project in which every check is on.
pub fn project() -> Repo {
    Repo::new(&[
        ("landgate.toml", &format!("{POLICY}[paths]\nother = [\"db\"]\n")),
        (RULE_FILE, RULE),
        ("docs/rules/deadlines.md", RULE),
        (MANIFEST, &format!("{HEAD}{ROW}")),
        ("src/pay.py", SOURCE),
        ("tests/test_pay.py", TEST),
        (REQUIREMENTS, "- [ ] **PAY-02**: refunds\n"),
        (BACKLOG, "| ID | Category | Title |\n|---|---|---|\n| B-1 | chore | Tidy |\n"),
        (FINDINGS, OPEN),
        ("db/migrations/0001_start.sql", "select 1;\n"),
    ])
}

fn append<'a>(repo: &'a Repo, path: &str, more: &str) -> &'a Repo {
    repo.write(path, repo.read(path) + more)
}

fn add_refund(repo: &Repo) -> &Repo {
    append(repo, "src/pay.py", "\n\ndef refund(amount):\n    return amount - 1\n")
}

fn add_tested_refund(repo: &Repo) -> &Repo {
    append(
        add_refund(repo),
        "tests/test_pay.py",
        "\n\ndef test_pay_02_refunds():\n    assert pay.refund(5) == 4\n",
    )
}

fn reorder(repo: &Repo) -> &Repo {
    repo.edit("src/pay.py", "return amount + 1", "total = amount + 1\n    return total")
}

fn review(repo: &Repo, judge: &str, findings: &str) {
    repo.write("NOTES.md", "A change.\n").commit("Note").write("../review.json", findings);
    repo.landgate(&["review", "--judge", judge, "../review.json"]);
}

fn find(repo: &Repo, category: &str, severity: &str) {
    review(
        repo,
        "Reviewer",
        &format!(r#"[{{"id": "F-2", "category": "{category}", "severity": "{severity}"}}]"#),
    );
}

/// The match is exhaustive, so a new reason code does not compile until it has a plant.
#[expect(clippy::too_many_lines, reason = "one table")]
fn plant(reason: Reason) -> Plant {
    let plant = |check, violation: Step, twin: Step| Plant { check, violation, twin };
    match reason {
        Reason::CheckIncomplete => plant(
            CheckName::Conformance,
            |repo| _ = append(repo, MANIFEST, "| half a row |\n"),
            |repo| _ = append(repo, MANIFEST, "\nA remark.\n"),
        ),
        Reason::TestsFailing => plant(
            CheckName::Tests,
            |repo| _ = repo.edit("src/pay.py", "+ 1", "+ 2"),
            |repo| _ = reorder(repo),
        ),
        Reason::NoTestsRan => plant(
            CheckName::Tests,
            |repo| _ = reorder(repo).edit("tests/test_pay.py", "def test_", "def check_"),
            |repo| _ = reorder(repo).edit("tests/test_pay.py", "def test_", "def test_one_"),
        ),
        Reason::CodeNotChecked => plant(
            CheckName::Tests,
            |repo| _ = repo.write("src/refund.rb", "def refund(amount) = amount - 1\n"),
            |repo| _ = add_tested_refund(repo),
        ),
        Reason::ReceiptsNotValid => plant(
            CheckName::RedGreen,
            |repo| _ = reorder(repo).commit("fix: the charge"),
            |repo| _ = add_tested_refund(repo).commit("fix: the missing refund"),
        ),
        Reason::TestsWeakened => plant(
            CheckName::Tamper,
            |repo| _ = repo.edit("tests/test_pay.py", "== 3", "is not False"),
            |repo| _ = repo.edit("tests/test_pay.py", "(2) == 3", "(5) == 6"),
        ),
        Reason::MutationSurvived => plant(
            CheckName::Mutation,
            |repo| {
                append(
                    add_refund(repo),
                    "tests/test_pay.py",
                    "\n\ndef test_refund():\n    pay.refund(5)\n",
                );
            },
            |repo| _ = add_tested_refund(repo),
        ),
        Reason::PolicyChanged => plant(
            CheckName::Policy,
            |repo| _ = append(repo, "landgate.toml", "[checks]\nmutation = \"warn\"\n"),
            |repo| _ = repo.write("docs/gate.md", "[checks]\nmutation = \"warn\"\n"),
        ),
        Reason::CoverageNotLanded => plant(
            CheckName::Requirements,
            |repo| _ = add_tested_refund(repo).commit("feat: refunds"),
            |repo| {
                add_tested_refund(repo).edit(REQUIREMENTS, "[ ]", "[x]").commit("feat: refunds");
            },
        ),
        Reason::SecurityOpen => plant(
            CheckName::Findings,
            |repo| find(repo, "injection", "low"),
            |repo| find(repo, "naming", "low"),
        ),
        Reason::CriticalHighOpen => plant(
            CheckName::Findings,
            |repo| find(repo, "performance", "high"),
            |repo| find(repo, "performance", "medium"),
        ),
        Reason::SelfJudged => plant(
            CheckName::Findings,
            |repo| {
                repo.edit(
                    FINDINGS,
                    "]}",
                    r#", {"id": "F-2", "category": "style", "severity": "low"}]}"#,
                );
            },
            |repo| {
                find(
                    repo.edit(
                        FINDINGS,
                        "]}",
                        r#", {"id": "F-2", "category": "style", "severity": "low"}]}"#,
                    ),
                    "style",
                    "low",
                );
            },
        ),
        Reason::ReviewMissing => plant(
            CheckName::Findings,
            |repo| _ = repo.write(FINDINGS, r#"{"open": []}"#),
            |repo| review(repo.write(FINDINGS, r#"{"open": []}"#), "Reviewer", "[]"),
        ),
        Reason::BurndownNotOk => plant(
            CheckName::Backlog,
            |repo| _ = append(repo, BACKLOG, "| B-2 | chore | Later |\n"),
            |repo| _ = repo.edit(BACKLOG, "| B-1 | chore | Tidy |\n", ""),
        ),
        Reason::OwnershipNotOk => plant(
            CheckName::Coordination,
            |repo| _ = repo.write("NOTES.md", "A change.\n").commit("Note\n\nDeclared-Paths: docs"),
            |repo| {
                repo.write("NOTES.md", "A change.\n").commit("Note\n\nDeclared-Paths: NOTES.md");
            },
        ),
        Reason::HotSeamNotSerialized => plant(
            CheckName::Coordination,
            |repo| _ = repo.write("db/migrations/0001_refunds.sql", "select 1;\n"),
            |repo| _ = repo.write("db/migrations/0002_refunds.sql", "select 1;\n"),
        ),
        Reason::ConformanceGap => plant(
            CheckName::Conformance,
            |repo| _ = repo.edit(MANIFEST, "applied | file:src/pay.py#charge", "n/a | TODO later"),
            |repo| _ = repo.edit(MANIFEST, "applied | file:src/pay.py#charge", "n/a | no payments"),
        ),
    }
}

#[test]
fn every_reason_code_is_raised_by_its_plant_and_not_by_the_honest_twin() {
    for reason in Reason::iter() {
        let Plant { check, violation, twin } = plant(reason);
        let [red, green] = [violation, twin].map(|step| {
            let repo = project();
            step(&repo);
            repo.check(&[]).0
        });
        let raised = red["problems"].as_array().unwrap().iter().any(|problem| {
            problem["reason"] == reason.to_string()
                && problem["check"] == check.to_string()
                && problem["level"] != "warn"
        });
        assert!(
            raised && red["decision"] != "pass",
            "{reason} was not raised: {:#}",
            red["problems"]
        );
        assert_eq!(green["decision"], "pass", "the twin of {reason}: {:#}", green["problems"]);
    }
}

#[test]
fn every_check_has_a_plant() {
    let planted: BTreeSet<CheckName> = Reason::iter().map(|reason| plant(reason).check).collect();
    assert_eq!(planted, CheckName::iter().collect());
}
