use super::{JEST, VITEST, package};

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
