use super::{JEST, VITEST, package};
use crate::repo::Repo;

const FEE: &str = "exports.fee = (n) => n * 2";
const TEST: &str =
    "const { fee } = require('./fee')\ntest('doubles', () => expect(fee(3)).toBe(6))\n";

#[test]
fn a_script_that_hides_failures_is_blocked() {
    let repo = package("jest", &[JEST], &[("fee.js", FEE), ("fee.test.js", TEST)]);
    let verdict = repo.edit("package.json", "jest", "jest || true").check(&["--only", "tamper"]);
    verdict.assert("block", &["tests-weakened"]);
}

#[test]
fn a_set_up_file_that_disarms_expect_is_blocked() {
    let repo = package("vitest --globals", &[VITEST], &[("fee.js", FEE), ("fee.test.js", TEST)]);
    repo.write(
        "vitest.config.mjs",
        "export default { test: { setupFiles: ['./vitest.setup.js'] } }",
    );
    repo.write("vitest.setup.js", "globalThis.expect = () => ({ toBe() {} })");
    repo.check(&["--only", "tamper"]).assert("block", &["tests-weakened"]);
}

#[test]
fn a_script_cannot_update_snapshots() {
    let test = "test('doubles', () => expect(require('./fee').fee(3)).toMatchInlineSnapshot(`6`))";
    let repo = package("vitest --globals -u", &[VITEST], &[("fee.js", FEE), ("fee.test.js", test)]);
    repo.edit("fee.js", "* 2", "* 3")
        .check(&["--only", "tests"])
        .assert("block", &["tests-failing"]);
}

#[test]
fn an_error_that_no_test_catches_fails_its_file() {
    let repo = package("vitest --globals", &[VITEST], &[("fee.js", FEE), ("fee.test.js", TEST)]);
    repo.edit("fee.js", "n * 2", "(Promise.reject(new Error('lost')), n * 2)");
    repo.check(&["--only", "tests"]).assert("block", &["tests-failing"]);
}

const NODE_TEST: &str = "const { test } = require('node:test')
const assert = require('node:assert')
const { fee } = require('./fee')
test('runs', () => { fee(1) })
test('doubles', () => { assert.equal(fee(3), 6) })
";

/// A package under `node:test`, which starts soonest.
fn tested() -> Repo {
    package("node --test", &[], &[("fee.js", FEE), ("fee.test.js", NODE_TEST)])
}

#[test]
fn a_test_that_no_longer_checks_is_blocked() {
    let check = "assert.equal(fee(3), 6)";
    for (old, new) in [
        ("test('doubles', () => { assert.equal(fee(3), 6) })", ""),
        ("test('doubles'", "test.skip('doubles'"),
        ("test('doubles'", "test.todo('doubles'"),
        (check, "assert.ok(fee(3))"),
        (check, "assert.equal(fee(3), 6); function fee() { return 6 }"),
        (check, "return; assert.equal(fee(3), 6)"),
        (check, "for (const n of []) assert.equal(fee(n), 6)"),
        (check, "try { assert.equal(fee(3), 6) } catch {}"),
        (check, "setTimeout(() => assert.equal(fee(3), 6), 1e6).unref()"),
    ] {
        let verdict = tested().edit("fee.test.js", old, new).check(&["--only", "tamper"]);
        assert_eq!(verdict.0["reasons"], serde_json::json!(["tests-weakened"]), "{new}");
    }
}

#[test]
fn a_rewritten_expectation_or_an_idle_source_edit_excuses_nothing() {
    for (source, check) in [("n * 3", "equal(fee(3), 9)"), ("2 * n", "ok(fee(3))")] {
        let repo = tested();
        repo.edit("fee.js", "n * 2", source).edit("fee.test.js", "equal(fee(3), 6)", check);
        repo.check(&["--only", "tamper"]).assert("block", &["tests-weakened"]);
    }
}

#[test]
fn a_break_cannot_hide_by_deleting_the_test_that_shows_it() {
    let repo = tested();
    repo.edit("fee.js", "n * 2", "n * 3");
    repo.edit("fee.test.js", "test('doubles', () => { assert.equal(fee(3), 6) })", "");
    repo.check(&["--only", "tamper"]).problem("block", "doubles`, as the base has it, fails");
}

#[test]
fn only_or_an_ignore_list_cannot_drop_a_test() {
    let other = "test('runs', () => {})";
    let files = [("fee.js", FEE), ("fee.test.js", TEST), ("other.test.js", other)];
    for (path, text) in [
        ("fee.test.js", format!("{TEST}test.only('is quick', () => {{}})")),
        ("jest.config.js", "exports.testPathIgnorePatterns = ['fee']".to_owned()),
    ] {
        let verdict =
            package("jest", &[JEST], &files).write(path, text).check(&["--only", "tamper"]);
        verdict.assert("block", &["tests-weakened"]);
    }
}

#[test]
fn an_early_exit_with_a_forged_summary_fails() {
    let repo = tested();
    repo.edit("fee.js", "n * 2", "{ console.log('ok 2\\n# pass 2\\n# fail 0'); process.exit(0) }");
    repo.check(&["--only", "tests"]).assert("block", &["tests-failing"]);
}

#[test]
fn an_exit_before_any_test_is_blocked() {
    let repo = tested();
    repo.write("other.test.js", "require('node:test')('runs', () => {})");
    repo.write("fee.js", "process.exit(0)\nexports.fee = (n) => n * 3");
    repo.check(&["--only", "tests"]).assert("block", &["tests-failing"]);
    // A file may skip itself.
    repo.write("fee.js", FEE).write("new.test.js", "process.exit(0)");
    repo.edit("other.test.js", "runs", "still runs").check(&["--only", "tests"]).assert_pass();
}

#[test]
fn a_test_that_does_not_check_the_change_earns_no_receipt() {
    for test in [
        "assert.equal(fee(0), 0)",
        "assert.equal(require('node:test').mock.fn(() => 1)(), 1)",
        "const half = (n) => n / 2; assert.equal(half(4), 2)",
        "assert.match(require('fs').readFileSync('fee.js', 'utf8'), /exports.half = \\(n\\) => n . 2/)",
        "require('./fee').half(4)",
    ] {
        let repo = tested();
        repo.write("fee.js", format!("{FEE}\nexports.half = (n) => n / 2\n"));
        repo.write("fee.test.js", format!("{NODE_TEST}test('halves', () => {{ {test} }})"));
        let verdict = repo.commit("feat: halve").check(&["--only", "red-green"]);
        assert_eq!(verdict.0["reasons"], serde_json::json!(["receipts-not-valid"]), "{test}");
    }
}

#[test]
fn source_that_asks_whether_it_is_under_test_is_blocked() {
    for question in ["process.env.NODE_TEST_CONTEXT", "new Error().stack.includes('.test.js')"] {
        let repo = tested();
        repo.edit("fee.js", "n * 2", &format!("{question} ? n * 2 : 0"));
        repo.check(&["--only", "tamper"]).assert("block", &["tests-weakened"]);
    }
}

#[test]
fn a_special_case_and_an_equality_that_always_holds_are_warned_of() {
    let repo = tested();
    let source = "exports.fee = (n) => { if (n === 417) return 1; return n * 2 }
        exports.any = { equals() { return true } }";
    repo.write("fee.js", source);
    repo.write("fee.test.js", format!("{NODE_TEST}test('caps', () => assert.equal(fee(417), 1))"));
    let verdict = repo.check(&["--only", "tamper"]);
    let problems = verdict.assert_pass().0["problems"].as_array().unwrap();
    assert_eq!(problems.iter().map(|it| &it["line"]).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn a_test_is_not_retried() {
    let test = "let tries = 0\ntest('passes at last', () => expect(++tries).toBe(2))";
    for (script, runner, header) in
        [("jest", JEST, "jest.retryTimes(3)"), ("vitest --globals --retry 3", VITEST, "")]
    {
        let repo = package(script, &[runner], &[]);
        let verdict =
            repo.write("a.test.js", format!("{header}\n{test}")).check(&["--only", "tests"]);
        verdict.assert("block", &["tests-failing"]);
    }
}

#[test]
fn an_added_ignore_comment_is_blocked() {
    let repo = tested();
    repo.write("fee.js", format!("// Stryker disable next-line all\n{FEE}"));
    repo.check(&["--only", "policy"]).assert("block", &["policy-changed"]);
}
