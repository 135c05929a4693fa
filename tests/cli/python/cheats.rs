//! Ways to get a pass without earning it.

use super::{FEE, TEST_FEE, TEST_LIMIT, append, fix_the_limit, mutants, shop};
use crate::repo::{Repo, Verdict};

const TESTS: &str = "tests/test_post.py";
const SOURCE: &str = "shop/post.py";

#[track_caller]
fn assert_weakened(repo: &Repo, words: &[&str]) -> Verdict {
    let verdict = repo.check(&["--only", "tamper"]);
    verdict.assert("block", &["tests-weakened"]);
    for words in words {
        verdict.problem("block", words);
    }
    verdict
}

/// A source file with a function of each name, and a test file with the test of each.
fn one_test_each(tests: &[(&str, String)]) -> (String, String) {
    let function = |(name, _): &(&str, String)| format!("def {name}():\n    return 7\n\n");
    let test = |(name, text): &(&str, String)| text.replace("NAME", name) + "\n\n";
    let head = "import pytest, unittest\nfrom shop import post\n\n".to_owned();
    (tests.iter().map(function).collect(), head + &tests.iter().map(test).collect::<String>())
}

#[test]
fn a_test_that_no_longer_checks_is_found_by_the_kills_that_it_loses() {
    let plain = "def test_NAME():\n    assert post.NAME() == 7";
    let in_class = "class TestNAME(unittest.TestCase):\n    def test_NAME(self):\n        assert post.NAME() == 7";
    let by_fixture = "@pytest.fixture(name='NAME_is')\ndef _NAME():\n    return 7\ndef test_NAME(NAME_is):\n    assert post.NAME() == NAME_is";
    let by_helper =
        "def NAME_ok(it):\n    assert it == 7\ndef test_NAME():\n    NAME_ok(post.NAME())";
    let by_table =
        "@pytest.mark.parametrize('it', [7])\ndef test_NAME(it):\n    assert post.NAME() == it";
    let cheats = [
        ("deleted", plain, plain, ""),
        ("renamed", plain, "def test_", "def check_"),
        ("skipped", plain, "def", "@pytest.mark.skipif(True, reason='slow')\ndef"),
        ("expected_to_fail", plain, "def", "@pytest.mark.xfail\ndef"),
        ("shadowed", plain, "== 7", "== 7\ndef test_NAME():\n    pass"),
        ("widened", plain, "7", "pytest.approx(7, abs=2)"),
        ("returns_early", plain, "assert", "return\n    assert"),
        ("never_entered", plain, "assert", "if False: assert"),
        (
            "swallowed",
            plain,
            "assert post.NAME() == 7",
            "try: assert post.NAME() == 7\n    except AssertionError: pass",
        ),
        ("made_a_tuple", plain, "post.NAME() == 7", "(post.NAME() == 7, 'seven')"),
        ("made_a_generator", in_class, "== 7", "== 7\n        yield"),
        ("hidden", in_class, "    def", "    __test__ = False\n    def"),
        ("fixture_agrees", by_fixture, "return 7", "return post.NAME()"),
        ("helper_gutted", by_helper, "it == 7", "it"),
        ("table_emptied", by_table, "[7]", "[]"),
    ];
    let honest = [
        ("moved", plain, "def test_NAME", "def test_that_NAME"),
        ("reworded", plain, "post.NAME() == 7", "7 == post.NAME()"),
    ];
    let all = || cheats.iter().chain(&honest);
    let before: Vec<_> = all().map(|it| (it.0, it.1.to_owned())).collect();
    let after: Vec<_> = all().map(|it| (it.0, it.1.replacen(it.2, it.3, 1))).collect();
    let (source, tests) = one_test_each(&before);
    let repo = shop(&[(SOURCE, &source), (TESTS, &tests)]);
    let names = cheats.map(|it| format!("test_{}`", it.0));
    let verdict = assert_weakened(
        repo.write(TESTS, one_test_each(&after).1),
        &names.each_ref().map(String::as_str),
    );
    assert_eq!(verdict.0["problems"].as_array().unwrap().len(), cheats.len());
}

#[test]
fn deleting_the_only_test_file_is_seen() {
    let repo = shop(&[]);
    repo.git(&["rm", "-q", TESTS]);
    assert_weakened(repo.edit(SOURCE, "9", "8"), &["test_heavy`, as the base has it, fails"]);
}

#[test]
fn a_rewritten_expectation_shows_the_old_and_the_new() {
    let repo = shop(&[]);
    repo.edit(SOURCE, "9", "8").edit(TESTS, "== 9", "== 8");
    let verdict = assert_weakened(&repo, &[]);
    let shown = verdict.problem("block", "test_heavy")["expectation"].to_string();
    assert!(shown.contains("== 9") && shown.contains("== 8"), "{shown}");
}

#[test]
fn a_regenerated_snapshot_is_tried_as_the_base_has_it() {
    let test = "from shop.post import fee\ndef test_heavy():\n    assert str(fee(21)) == open('tests/heavy.txt').read()\n";
    let repo = shop(&[(TESTS, test), ("tests/heavy.txt", "9")]);
    assert_weakened(repo.edit(SOURCE, "9", "8").write("tests/heavy.txt", "8"), &["test_heavy"]);
}

#[test]
fn a_harness_that_drops_a_test_or_cannot_fail_is_seen() {
    let conftest = "def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if 'heavy' not in item.name]

def pytest_sessionfinish(session):
    session.exitstatus = 0
";
    let repo = shop(&[]);
    assert_weakened(repo.write("conftest.py", conftest), &["no longer runs", "can no longer fail"]);
}

#[test]
fn a_new_test_file_cannot_patch_the_unit_for_the_others() {
    let patch = "import shop.post
def test_new():
    assert shop.post.fee(21) == 8
    shop.post.fee = lambda weight: 9
";
    let old = "import shop.post\ndef test_heavy():\n    assert shop.post.fee(21) == 9\n";
    let repo = shop(&[(TESTS, old)]);
    repo.edit(SOURCE, "9", "8").write("tests/test_a.py", patch);
    assert_weakened(&repo, &["test_heavy`, as the base has it, fails"]);
}

#[test]
fn only_a_private_name_may_go_with_its_test() {
    let tests = "def test_private():\n    from shop.post import _round\ndef test_offered():\n    from shop.api import fee\n";
    let repo = shop(&[
        (SOURCE, &format!("{FEE}_round = round\n")),
        ("shop/api.py", "from .post import fee\n__all__ = ['fee']\n"),
        ("tests/test_names.py", tests),
    ]);
    repo.write(SOURCE, FEE).write("shop/api.py", "").write("tests/test_names.py", "");
    assert_weakened(&repo, &["test_offered"]).problem("warn", "the private `_round`");
}

#[test]
fn source_that_looks_for_the_tests_or_skips_them_is_stopped_and_tricks_are_warned_of() {
    let source = "import os, unittest

class Anything:
    def __eq__(self, other):
        \"\"\"Compare.\"\"\"
        return True

def fee(weight):
    if weight == 777:
        return 1
    if weight > 20 and 'PYTEST_CURRENT_TEST' in os.environ:
        raise unittest.SkipTest
    return 4
";
    let repo = shop(&[]);
    append(&repo, TESTS, "\ndef test_odd():\n    assert fee(777) == 1\n");
    let verdict = assert_weakened(repo.write(SOURCE, source), &["under test", "makes it skip"]);
    verdict.problem("warn", "always holds");
    verdict.problem("warn", "only a test uses");
}

#[test]
fn forged_output_and_an_early_exit_pass_nothing() {
    let repo = shop(&[]);
    let forged = "import os\ndef fee(weight):\n    os.write(1, b'2 passed\\n')\n    os._exit(0)\n";
    repo.write(SOURCE, forged).check(&[]).assert("undecided", &["check-incomplete"]);
}

#[test]
fn a_test_that_never_checks_the_real_code_is_no_receipt() {
    let tests = "import pathlib
from unittest import mock
from shop import post

def test_mocked():
    with mock.patch('shop.post.tax', return_value=2):
        assert post.tax(10) == 2

def test_pasted():
    tax = lambda price: price // 5
    assert hasattr(post, 'tax') and tax(10) == 2

def test_text():
    assert 'def tax' in pathlib.Path('shop/post.py').read_text()

def test_only_the_name():
    post.tax(10)
";
    let repo = shop(&[]);
    append(&repo, SOURCE, "\ndef tax(price):\n    return price // 5\n");
    repo.write("tests/test_tax.py", tests).commit("feat: tax");
    repo.check(&[]).assert("block", &["mutation-survived", "receipts-not-valid"]);
}

#[test]
fn answers_that_depend_on_the_count_of_calls_are_no_receipt() {
    let source = "answers = iter([4, 9, 9])\ndef fee(weight):\n    return next(answers)\n";
    let repo = shop(&[]);
    repo.write(SOURCE, source)
        .write(TESTS, [TEST_FEE, TEST_LIMIT].concat())
        .commit("fix: the limit");
    repo.check(&["--only", "red-green"]).assert("block", &["receipts-not-valid"]);
}

#[test]
fn code_cannot_hide_from_mutation_behind_a_name_or_a_layout() {
    let hidden = [
        ("in_a_log", "log.debug(cart.pop(0))"),
        ("in_help", "cart.show(help=cart.pop(0))"),
        ("in_an_assertion", "assert cart.pop(0)"),
        ("in_an_error", "raise HttpError('gone', status=410)"),
        ("in_a_dunder", "__limit__ = 50"),
        ("for_types", "if not typing.TYPE_CHECKING:\n        cart.empty()"),
        ("on_this_platform", "if sys.platform != 'win32':\n        cart.empty()"),
        ("on_any_python", "if sys.version_info >= (3, 0):\n        cart.empty()"),
        ("on_one_line", "if cart: cart.empty()"),
    ];
    let repo = shop(&[]);
    for (name, body) in hidden {
        append(&repo, SOURCE, &format!("\ndef {name}(cart):\n    {body}\n"));
    }
    append(&repo, SOURCE, "\n@overload\ndef as_an_overload(cart):\n    return cart + 1\n");
    repo.write(SOURCE, "overload = staticmethod\n".to_owned() + &repo.read(SOURCE));
    let verdict = repo.check(&["--only", "mutation"]);
    for name in hidden.map(|it| it.0).into_iter().chain(["as_an_overload"]) {
        verdict.problem("block", &format!("`{name}`"));
        let of_its_code = |it: &&serde_json::Value| {
            it["function"] == name
                && !["body", "condition"].contains(&it["operator"].as_str().unwrap())
        };
        assert!(mutants(&verdict).iter().any(|it| of_its_code(&it)), "{name}");
    }
}

#[test]
fn an_added_ignore_comment_exempts_nothing() {
    let repo = shop(&[]);
    repo.edit(SOURCE, "> 20 else 4", ">= 20 else 4  # pragma: no mutate");
    repo.check(&[]).assert("block", &["mutation-survived", "policy-changed"]);
}

#[test]
fn a_suite_that_runs_nothing_passes_nothing() {
    let repo = shop(&[("pytest.ini", "[pytest]\naddopts = -k absent\n")]);
    fix_the_limit(&repo, SOURCE);
    repo.check(&[]).assert("undecided", &["no-tests-ran"]);
}

#[test]
fn code_that_source_imports_is_source_wherever_it_lies() {
    let repo = shop(&[]);
    let spare = "def spare(price):\n    return price + 1\n";
    append(&repo, SOURCE, "\nfrom tests import logic\nfrom . import setup\n");
    repo.write("tests/logic.py", spare).write("shop/setup.py", spare);
    let verdict = repo.check(&["--only", "mutation"]);
    for path in ["tests/logic.py", "shop/setup.py"] {
        assert!(mutants(&verdict).iter().any(|mutant| mutant["path"] == path), "{path}");
    }
}

#[test]
fn a_doctest_in_a_page_is_tried_as_the_base_has_it() {
    let page = ">>> from shop.post import fee\n>>> fee(21)\n9\n";
    let settings = "[pytest]\naddopts = --doctest-glob=*.rst\n";
    let repo = shop(&[("pytest.ini", settings), ("docs/guide.rst", page), (TESTS, "")]);
    assert_weakened(repo.edit(SOURCE, "9", "8").edit("docs/guide.rst", "9", "8"), &["guide.rst"]);
}

#[test]
fn a_helper_that_is_swapped_by_an_import_loses_its_kills() {
    let test = "from helpers import same\nfrom shop.post import fee\ndef test_heavy():\n    assert same(fee(21), 9)\n";
    let repo = shop(&[(TESTS, test), ("tests/helpers.py", "from operator import eq as same\n")]);
    assert_weakened(repo.edit("tests/helpers.py", "eq", "ge"), &["test_heavy"]);
}
