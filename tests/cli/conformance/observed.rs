//! `test:` pointers, against real test runs.

use super::{GAP, HEAD, MANIFEST, project, with_row};
use crate::repo::Repo;

const TESTS: &str = r#"import pytest
from pay import charge

def test_charges_once():
    assert charge(2) == 2

@pytest.mark.skip
def test_later():
    assert charge(0) == 0

class TestOld:
    def test_refund(self):
        assert charge(1) == 0

class TestNew:
    def test_refund(self):
        assert charge(1) == 1

@pytest.mark.parametrize("text", ["a&b", "<c>"])
def test_signs(text):
    assert charge(text) == text

def helper():
    pass
"#;
const REPORT: &str = r#"<testsuite><testcase name="test_gone" time="0.1"/><testcase name="test_later"/></testsuite>"#;

fn tested() -> Repo {
    project(&[("tests/test_pay.py", TESTS), ("reports/junit.xml", REPORT)])
}

#[test]
fn tests_that_the_gate_sees_pass_are_evidence_even_for_a_change_of_documents() {
    let cited = "test:tests/test_pay.py::test_charges_once, test:tests/test_pay.py::TestNew::test_refund; \
                 test:tests/test_pay.py::\"test_signs[a&b]\"; test:reports/junit.xml::test_signs";
    let repo = tested();
    repo.write(MANIFEST, format!("{HEAD}| pay-once | applied | {cited} |\n"));
    repo.check(&[]).assert_pass();
    with_row(&repo, "applied", "test:reports/junit.xml::tests.test_pay::test_charges_once")
        .assert_pass();
}

#[test]
fn a_test_that_is_skipped_failing_or_only_claimed_is_no_evidence() {
    let repo = tested();
    for (pointer, cause) in [
        ("tests/test_pay.py::test_later", "was skipped"),
        ("tests/test_pay.py::test_refund", "TestOld::test_refund failed"),
        ("tests/test_pay.py", "failed"),
        ("tests/test_pay.py::test_charges", "names no test that the gate saw run"),
        ("tests/test_pay.py::helper", "names no test that the gate saw run"),
        ("src/pay.py::charge", "names no test that the gate saw run"),
        ("reports/junit.xml::test_later", "was skipped"),
        ("reports/junit.xml::test_gone", "names no test that the gate saw run"),
    ] {
        with_row(&repo, "applied", &format!("test:{pointer}"))
            .assert("block", GAP)
            .problem("block", cause);
    }
}

#[test]
fn hollowing_out_what_a_row_cites_keeps_its_names_and_is_still_caught() {
    let test = "from pay import charge\n\ndef test_charges_once():\n    assert charge(2) == 2\n";
    let manifest = format!(
        "{HEAD}| pay-once | applied | file:src/pay.py#charge test:tests/test_pay.py::test_charges_once |\n"
    );
    let repo = project(&[("tests/test_pay.py", test), (MANIFEST, &manifest)]);
    repo.edit("src/pay.py", "return amount", "return 0");
    repo.check(&[]).problem("block", "did not pass");
    repo.edit("tests/test_pay.py", "assert charge(2) == 2", "charge(2)");
    let verdict = repo.check(&[]);
    assert!(
        verdict.0["reasons"].as_array().unwrap().contains(&"tests-weakened".into()),
        "{:#}",
        verdict.0
    );
}
