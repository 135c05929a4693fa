//! A real change with a made-up verdict that holds one of everything that a report can show.

use serde_json::{Value, json};

use crate::repo::{Ran, Repo};

const OLD: &str = "def total(prices, coupon=0):\n    return sum(prices) - coupon\n";
pub const NEW: &str = "def total(prices, coupon=0):
    if coupon < 0:
        raise ValueError(\"größe 💶\", coupon + 1)
    return max(sum(prices) - coupon, 0)
";
const OLD_TEST: &str = "def test_coupon():\n    assert total([5], 9) == -4\n";
const NEW_TEST: &str = "def test_coupon():\n    assert total([5], 9) == 0\n";

pub struct Sample {
    pub repo: Repo,
    pub verdict: Value,
}

fn mutant(id: &str, original: &str, replacement: &str, status: &str) -> Value {
    let start = NEW.find(original).unwrap();
    json!({
        "id": id, "path": "src/cart.py", "line": NEW[..start].matches('\n').count() + 1,
        "start_byte": start, "end_byte": start + original.len(),
        "original": original, "replacement": replacement, "operator": "comparison",
        "function": "total", "restores_base": false, "status": status,
        "killed_by": (status == "killed").then_some("tests/test_cart.py::test_coupon"),
    })
}

pub fn warning(id: &str) -> Value {
    json!({
        "id": id, "check": "red-green", "reason": "receipts-not-valid", "level": "warn",
        "path": null, "line": null, "message": "judged as a refactor", "hint": "Add a test.",
    })
}

impl Sample {
    pub fn blocked() -> Self {
        let repo = Repo::new(&[("src/cart.py", OLD), ("tests/test_cart.py", OLD_TEST)]);
        repo.write("src/cart.py", NEW).write("tests/test_cart.py", NEW_TEST);
        repo.commit("fix: never owe money");
        let mut verdict = repo.check(&["--only", "policy"]).0;
        let made_up = json!({
            "decision": "block", "reasons": ["mutation-survived", "tests-weakened"], "partial": false,
            "checks": [
                { "name": "tests", "status": "pass", "summary": "3 tests pass" },
                { "name": "red-green", "status": "pass", "summary": "1 receipt" },
                { "name": "tamper", "status": "block", "summary": "an old test fails" },
                { "name": "mutation", "status": "block", "summary": "1 of 3 mutants killed" },
                { "name": "findings", "status": "skipped", "why": "no findings file" },
            ],
            "problems": [{
                "id": "aa11000000000000", "check": "tamper", "reason": "tests-weakened", "level": "block",
                "path": "tests/test_cart.py", "line": 1, "message": "the base's `test_coupon` now fails",
                "hint": "Restore the behaviour.", "expectation": { "old": OLD_TEST, "new": NEW_TEST },
                "output": "E   assert 0 == -4\n",
            }, {
                "id": "aa22000000000000", "check": "mutation", "reason": "mutation-survived", "level": "block",
                "path": "src/cart.py", "line": 2, "message": "2 of 3 mutants of `total` are not killed",
                "hint": "Add a test that fails with these edits.",
                "mutants": ["bb11000000000000", "bb22000000000000"],
            }, warning("cc11000000000000")],
            "receipts": [{
                "test": "tests/test_cart.py::test_coupon", "path": "tests/test_cart.py", "line": 1,
                "red": "assertion", "commit": verdict["change"]["base"], "requirements": ["CART-02"],
                "failing_run": { "exit_code": 1, "log_digest": "0".repeat(64), "output": "E   assert -4 == 0" },
                "killed": "dd11000000000000",
            }],
            "requirements": [{
                "id": "CART-02", "text": "A total is never negative", "path": null, "line": null,
                "tests": ["tests/test_cart.py::test_coupon"],
            }],
            "mutation": {
                "total": 3, "killed": 1, "survived": 1, "uncovered": 1, "unviable": 0, "lost": [],
                "mutants": [
                    mutant("bb11000000000000", "<", "<=", "survived"),
                    mutant("bb22000000000000", "+", "-", "uncovered"),
                    mutant("dd11000000000000", "max", "min", "killed"),
                ],
            },
            "timings": { "total_ms": 1234, "steps_ms": {} },
        });
        verdict.as_object_mut().unwrap().extend(made_up.as_object().unwrap().clone());
        Self { repo, verdict }
    }

    pub fn show(&self, args: &[&str]) -> Ran {
        self.repo.write("../verdict.json", self.verdict.to_string());
        self.repo.landgate(&[&["show", "--from", "../verdict.json"], args].concat())
    }

    #[track_caller]
    pub fn render(&self, format: &str) -> String {
        let ran = self.show(&["--format", format]);
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{format}");
        ran.stdout
    }

    pub fn json(&self, format: &str) -> Value {
        serde_json::from_str(&self.render(format)).unwrap()
    }
}
