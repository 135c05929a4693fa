//! What the tests must show, with real runs of pytest.

use serde_json::json;

use super::*;

const CART: &str = "def total(price, quantity):\n    return price * quantity\n";
const GUARDED: &str = "def total(price, quantity):\n    if quantity < 0:\n        return None\n    return price * quantity\n";
const TESTS: &str =
    "from cart import total\n\n\ndef test_cart_01_multiplies():\n    assert total(2, 3) == 6\n";
const BOXES: &str = "- [x] **CART-01**: Items add up\n- [ ] **CART-02**: No negative quantities\n";
/// Fails on the base, and kills the guard's mutants.
const PROVES: &str = "    assert total(2, -1) is None\n    assert total(2, 0) == 0\n";

fn shop(files: &[(&str, &str)]) -> Repo {
    Repo::new(
        &[&[("cart.py", CART), ("test_cart.py", TESTS), (REQUIREMENTS, BOXES)], files].concat(),
    )
}

/// Guard the cart, and add `tests`.
fn guard<'a>(repo: &'a Repo, tests: &str) -> &'a Repo {
    repo.write("cart.py", GUARDED).write("test_cart.py", format!("{TESTS}\n\n{tests}"))
}

fn tick(repo: &Repo) {
    repo.write(REQUIREMENTS, BOXES.replace("[ ]", "[x]"));
}

#[test]
fn a_feature_lands_with_its_requirement_test_red_run_and_mutant_together() {
    let repo = shop(&[]);
    tick(guard(&repo, &format!("def test_cart_02_refuses():\n{PROVES}")));
    repo.commit("feat: refuse negative quantities");
    let verdict = repo.check(&[]);
    let (found, test) = (&verdict.assert_pass().0, "test_cart.py::test_cart_02_refuses");
    let traced = json!({"id": "CART-02", "text": "No negative quantities", "path": REQUIREMENTS, "line": 2, "tests": [test]});
    assert_eq!(found["requirements"], json!([traced]));
    let receipt = &found["receipts"][0];
    assert_eq!((&receipt["test"], &receipt["requirements"]), (&json!(test), &json!(["CART-02"])));
    assert_eq!(receipt["commit"], repo.git(&["rev-parse", "main"]));
    let mutants = found["mutation"]["mutants"].as_array().unwrap();
    assert!(mutants.iter().any(|it| it["id"] == receipt["killed"] && it["status"] == "killed"));
    repo.check(&["--strict"]).assert("block", &["review-missing"]);
    reviewed(&repo, "[]");
    repo.check(&["--strict"]).assert_pass();
}

#[test]
fn a_docstring_a_marker_or_a_comment_names_a_requirement_too() {
    let repo = shop(&[("pytest.ini", "[pytest]\nmarkers = req\n")]);
    let tests = format!(
        "import pytest\n\n\ndef test_a():\n    \"\"\"DOC-1\"\"\"\n{PROVES}\n\n\
         @pytest.mark.req(\"MARK-1\")\ndef test_b():\n{PROVES}\n\n# Covers NOTE-1.\ndef test_c():\n{PROVES}"
    );
    guard(&repo, &tests)
        .write(REQUIREMENTS, format!("{BOXES}- [x] DOC-1 a\n- [x] MARK-1 b\n- [x] NOTE-1 c\n"));
    let verdict = only(&repo, "requirements");
    let traces = verdict.assert_pass().0["requirements"].as_array().unwrap();
    let tests: Vec<_> = traces.iter().map(|it| it["tests"].clone()).collect();
    assert_eq!(tests, ["a", "b", "c"].map(|name| json!([format!("test_cart.py::test_{name}")])));
}

#[test]
fn hand_written_evidence_proves_nothing() {
    let repo = shop(&[]);
    let run = json!({"exit_code": 127, "log_digest": "x"});
    let receipts =
        json!({"receipts": {"CART-02": {"test": "t", "failing_run": run, "commit": "HEAD"}}});
    let request = json!({
        "requirements": ["CART-01"], "mutation_test": "t", "mutation_flipped": true,
        "audit_tier": "cross", "cross_audit": "passed",
    });
    tick(&repo);
    repo.write("cart.py", GUARDED)
        .write(".planning/strength/receipts.json", receipts.to_string())
        .write(".planning/strength/coverage-baseline.json", r#"{"covered": -1}"#)
        .write(".planning/strength/merge-gate-request.json", request.to_string());
    let verdict = repo.check(&[]);
    verdict.assert("block", &["mutation-survived", "receipts-not-valid"]);
    assert_eq!(verdict.0["receipts"], json!([]));
}

#[test]
fn the_naming_test_itself_must_go_from_red_to_green_on_the_changed_code() {
    let repo = shop(&[]);
    tick(&repo);
    for (body, words) in [
        ("    assert total(2, 1) == 2\n", "not seen to fail"),
        ("    assert total(2, -1) == 7\n", "does not pass"),
        ("    assert 'quantity < 0' in open('cart.py').read()\n", "CART-02 is not proved"),
    ] {
        guard(&repo, &format!("def test_refuses():\n{PROVES}\n\ndef test_cart_02():\n{body}"));
        only(&repo, "requirements")
            .assert("block", &["receipts-not-valid"])
            .problem("block", words);
    }
}

#[test]
fn a_test_that_is_red_only_for_a_missing_name_must_catch_a_mutant() {
    let repo = shop(&[]);
    tick(&repo);
    repo.write("cart.py", format!("{CART}\n\ndef allowed(quantity):\n    return quantity >= 0\n"));
    let test =
        |body: &str| format!("from cart import allowed\n\n\ndef test_cart_02():\n    {body}\n");
    repo.write("test_allowed.py", test("assert allowed"));
    only(&repo, "requirements")
        .assert("block", &["receipts-not-valid"])
        .problem("block", "no mutant");
    repo.write("test_allowed.py", test("assert allowed(0) and not allowed(-1)"));
    only(&repo, "requirements").assert_pass();
}

#[test]
fn asking_for_a_requirement_adds_to_the_ticked_ones_and_an_old_test_does_not_serve_again() {
    let repo = shop(&[]);
    guard(&repo, &format!("def test_cart_02_refuses():\n{PROVES}"));
    let ask = |ids| repo.check(&["--only", "requirements", "--requirements", ids]);
    ask("cart-02").assert_pass();
    ask("CART-01,CART-02").assert("block", &["receipts-not-valid"]).problem("block", "CART-01");
    repo.write(REQUIREMENTS, format!("{BOXES}- [x] **CART-03**: Unrelated\n"));
    ask("CART-02").assert("block", &["receipts-not-valid"]).problem("block", "CART-03");
}

#[test]
fn a_fix_a_refactor_a_revert_and_an_update_land_with_no_tick() {
    let repo = shop(&[("uv.lock", "version = 1\n")]);
    guard(&repo, &format!("def test_refuses():\n{PROVES}"))
        .commit("fix: refuse negative quantities");
    repo.check(&[]).assert_pass();
    repo.git(&["reset", "-q", "--hard", "main"]);
    repo.write(
        "cart.py",
        "def total(price, quantity):\n    cost = price * quantity\n    return cost\n",
    );
    repo.commit("Name the cost").check(&[]).assert_pass();
    repo.sh("git branch -f main && git revert --no-edit HEAD");
    repo.check(&[]).assert_pass();
    repo.git(&["reset", "-q", "--hard", "main"]);
    repo.write("uv.lock", "version = 1\nrevision = 2\n").commit("Update the lock file");
    repo.check(&[]).assert_pass();
}

#[test]
fn the_fix_of_one_security_finding_lands_while_others_stay_open() {
    let finding = |id: &str| json!({"id": id, "category": "auth", "severity": "high"}).to_string();
    let (fixed, other) = (finding("SEC-1"), finding("SEC-2"));
    let repo = shop(&[(STORE, &open(&[&fixed, &other]))]);
    guard(
        &repo,
        &format!(
            "def test_refuses():\n{PROVES}\n\ndef test_sec_1():\n    assert total(1, 1) == 1\n"
        ),
    );
    repo.write(STORE, open(&[&other]));
    only(&repo, "findings").assert("block", &["critical-high-open", "security-open"]);
    guard(&repo, &format!("def test_sec_1():\n{PROVES}")).commit("fix: refuse negative quantities");
    repo.check(&[]).assert_pass().problem("warn", "SEC-2");
    repo.write(STORE, open(&[]));
    only(&repo, "findings")
        .assert("block", &["critical-high-open", "security-open"])
        .problem("block", "SEC-2");
}

#[test]
fn the_fix_of_one_backlog_row_lands_while_others_stay_open() {
    let rows =
        ["| B-1 | SEC | audit | Refunds by -1 | - |", "| B-2 | CORR | audit | age_days=30 | - |"];
    let repo = shop(&[(BACKLOG, &table(&rows))]);
    guard(&repo, &format!("def test_refuses():\n{PROVES}"));
    only(&repo, "backlog").assert("block", &["burndown-not-ok", "security-open"]);
    repo.write(BACKLOG, table(&rows[1..])).commit("fix: refuse negative quantities");
    repo.check(&[]).assert_pass().problem("warn", "B-2");
}

#[test]
fn a_reviewer_s_finding_is_closed_by_a_later_receipt_but_not_by_one_that_the_reviewer_saw() {
    let repo = shop(&[]);
    guard(&repo, &format!("def test_bug_1():\n{PROVES}")).commit("fix: refuse negative quantities");
    reviewed(&repo, r#"[{"id": "BUG-1", "severity": "high"}]"#);
    only(&repo, "findings").assert("block", &["critical-high-open"]);
    repo.edit("cart.py", "quantity < 0", "quantity < 0 or price < 0");
    only(&repo, "findings").assert_pass();
}

#[test]
fn with_no_way_to_run_the_tests_a_tick_and_a_fixed_finding_are_undecided() {
    let policy = ("landgate.toml", "[pytest]\npython = 'no-such-python'");
    let repo = shop(&[policy, (STORE, &open(&[r#"{"id": "SEC-1", "category": "auth"}"#]))]);
    tick(guard(&repo, &format!("def test_cart_02_sec_1():\n{PROVES}")).write(STORE, open(&[])));
    let verdict = only(&repo, "requirements,findings");
    verdict.assert("undecided", &["check-incomplete"]).problem("undecided", "CART-02");
    verdict.problem("undecided", "SEC-1");
}
