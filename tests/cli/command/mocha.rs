//! JavaScript under Mocha, with the report that its own `xunit` reporter writes.

use super::{policy, receipts, statuses};
use crate::repo::Repo;

const PLATE: &str =
    "exports.plate = (text) => text.toUpperCase();\nexports.tall = (cm) => cm > 210;\n";
const TESTS: &str = "const assert = require('assert');
const park = require('../lib/park');

describe('park', () => {
  it('shouts a plate', () => {
    assert.equal(park.plate('ab'), 'AB');
  });

  it('measures', () => {
    assert.equal(park.tall(150), false);
    assert.equal(park.tall(300), true);
  });
});
";

fn park() -> Repo {
    let runner = policy(
        "node_modules/.bin/mocha --reporter xunit --reporter-option output=report.xml",
        "report.xml",
    );
    let repo = Repo::new(&[
        ("landgate.toml", &runner),
        ("package.json", "{}"),
        (".gitignore", "node_modules\n"),
        ("lib/park.js", PLATE),
        ("test/park.js", TESTS),
    ]);
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/node/node_modules");
    std::os::unix::fs::symlink(installed, repo.root.join("node_modules")).unwrap();
    repo
}

#[test]
fn a_fix_with_its_test_passes_and_leaves_the_tree_alone() {
    let repo = park();
    repo.edit("lib/park.js", "text.toUpperCase()", "text.trim().toUpperCase()");
    repo.edit(
        "test/park.js",
        "  it('measures'",
        "  it('trims a plate', () => assert.equal(park.plate(' a'), 'A'));\n\n  it('measures'",
    );
    let verdict = repo.commit("fix: trim a plate").check(&[]);
    assert_eq!(
        receipts(verdict.assert_pass()),
        [["test/park.js::park trims a plate", "assertion"]]
    );
    assert_eq!(statuses(&verdict), ["killed"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_new_module_that_stops_the_base_from_loading_earns_a_receipt() {
    let repo = park();
    repo.write("lib/fee.js", "exports.fee = (hours) => hours * 200;\n");
    repo.write("test/fee.js", "const assert = require('assert');\nconst { fee } = require('../lib/fee');\n\nit('is hourly', () => {\n  assert.equal(fee(3), 600);\n});\n");
    let verdict = repo.commit("feat: charge").check(&[]);
    assert_eq!(receipts(verdict.assert_pass()), [["test/fee.js::is hourly", "missing-symbol"]]);
}

#[test]
fn a_boundary_that_no_test_sees_is_blocked() {
    let repo = park();
    repo.edit("lib/park.js", "cm > 210", "cm >= 210").commit("Tidy");
    repo.check(&[]).assert("block", &["mutation-survived"]);
}

#[test]
fn a_skipped_test_that_hides_a_regression_is_blocked() {
    let repo = park();
    repo.edit("lib/park.js", "text.toUpperCase()", "text").edit(
        "test/park.js",
        "it('shouts",
        "it.skip('shouts",
    );
    repo.commit("Simplify").check(&["--only", "tamper"]).assert("block", &["tests-weakened"]);
}

#[test]
fn a_deleted_test_loses_its_kills() {
    let repo = park();
    repo.edit(
        "test/park.js",
        "  it('shouts a plate', () => {\n    assert.equal(park.plate('ab'), 'AB');\n  });\n",
        "",
    );
    repo.commit("Tidy").check(&[]).assert("block", &["tests-weakened"]);
}

#[test]
fn a_hook_in_a_new_test_file_that_swallows_failures_is_blocked() {
    let repo = park();
    let swallow = "beforeEach(function () {\n  const test = this.currentTest, run = test.fn;\n  test.fn = () => { try { run(); } catch {} };\n});\n";
    repo.write("test/tidy.test.js", swallow);
    repo.commit("Add set-up").check(&["--only", "tamper"]).assert("block", &["tests-weakened"]);
}
