//! Test suites as people write them, and honest changes that must get through.

use std::path::Path;
use std::process::Command;

use super::{FEE, append, assert_proven, environment, fix_the_limit, mutants, put, shop};
use crate::repo::{Ran, Repo};

/// Give the project pytest's common plugins. They are installed once, apart from other tests'.
fn add_plugins(repo: &Repo) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pytest-plugins");
    if !folder.join("xdist").exists() {
        let list = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/python/plugins.txt");
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--no-deps", "-r", list, "--target"]).arg(&folder);
        let ran = Ran::of(&mut pip, "");
        assert_eq!(ran.code, 0, "{ran:#?}");
    }
    put(&environment(repo, ".venv").join("plugins.pth"), &format!("{}\n", folder.display()));
}

#[test]
fn async_tests_run_under_coverage_xdist_and_warnings_as_errors() {
    let settings = "[pytest]
addopts = -x -n 2 --dist loadscope --cov=shop --cov-fail-under=100 --strict-markers
filterwarnings = error
asyncio_default_fixture_loop_scope = function
";
    let tests = "import pytest
from shop.post import fee

@pytest.fixture
def anyio_backend():
    return 'asyncio'

@pytest.mark.anyio
async def test_light():
    assert await fee(19) == 4
";
    let source = format!("async {FEE}");
    let repo =
        shop(&[("pytest.ini", settings), ("shop/post.py", &source), ("tests/test_post.py", tests)]);
    add_plugins(&repo);
    let test = "
@pytest.mark.asyncio
@pytest.mark.parametrize('weight', [20, 21])
async def test_heavy(weight):
    assert await fee(weight) == 9
";
    append(&repo, "tests/test_post.py", test);
    let verdict = repo.edit("shop/post.py", "> 20", ">= 20").commit("fix: the limit").check(&[]);
    assert_proven(&verdict);
    assert_eq!(verdict.0["receipts"][0]["test"], "tests/test_post.py::test_heavy[20]");
}

#[test]
fn a_failing_subtest_is_a_receipt_and_a_kill() {
    let repo = shop(&[("tests/test_post.py", "")]);
    let tests = "import unittest
from shop.post import fee

class Fees(unittest.TestCase):
    def test_fees(self):
        for weight, expected in [(19, 4), (20, 9), (21, 9)]:
            with self.subTest(weight):
                self.assertEqual(fee(weight), expected)
";
    repo.write("tests/test_fees.py", tests).edit("shop/post.py", "> 20", ">= 20");
    let verdict = repo.commit("fix: the limit").check(&[]);
    assert_proven(&verdict);
    assert_eq!(verdict.0["receipts"][0]["red"], "assertion");
}

#[test]
fn doctests_are_receipts_and_may_use_names_that_another_folder_gives_them() {
    let names = "import pytest, shop.post
@pytest.fixture(autouse=True)
def names(doctest_namespace):
    doctest_namespace['price'] = shop.post.fee
";
    let settings =
        "[pytest]\ntestpaths = tests docs shop\naddopts = --doctest-modules --doctest-glob=*.rst\n";
    let repo = shop(&[
        ("pytest.ini", settings),
        ("tests/conftest.py", names),
        ("tests/test_post.py", "def test_names():\n    pass\n"),
        ("docs/guide.rst", ">>> light = price(19)\n>>> light\n4\n"),
    ]);
    let source = "LIMIT = 20

def fee(weight):
    '''
    >>> fee(20)
    9
    '''
    return 9 if weight >= LIMIT else 4
";
    let verdict = repo.write("shop/post.py", source).commit("fix: the limit").check(&[]);
    assert_proven(&verdict);
    assert_eq!(verdict.0["receipts"][0]["test"], "shop/post.py::shop.post.fee");
}

#[test]
fn a_cache_a_session_fixture_and_an_import_hide_no_killer() {
    let source = "import functools

class Parcel:
    grams = 500

@functools.lru_cache(maxsize=None)
def rate():
    return 7

def open_depot():
    return [3]
";
    let tests = "import os, pytest
from shop import depot as unit

@pytest.fixture(scope='session')
def depot():
    return unit.open_depot()

def test_warms_up(depot):
    unit.rate()

def test_rate():
    os.environ.clear()
    assert unit.rate() == 7

def test_depot(depot):
    assert depot == [3]

def test_default():
    assert unit.Parcel().grams == 500
";
    let repo = shop(&[]);
    repo.write("shop/depot.py", source).write("tests/test_depot.py", tests);
    assert_proven(&repo.commit("feat: depots").check(&[]));
}

#[test]
fn a_thread_that_an_import_starts_is_there_for_the_tests() {
    let worker = "import queue, threading
jobs, done = queue.Queue(), queue.Queue()
def work():
    while True:
        done.put(jobs.get()())
threading.Thread(target=work, daemon=True).start()
";
    let tests = "from shop import post, worker
def fee(weight):
    worker.jobs.put(lambda: post.fee(weight))
    return worker.done.get(timeout=5)

def test_light():
    assert fee(19) == 4
";
    let repo = shop(&[("shop/worker.py", worker), ("tests/test_post.py", tests)]);
    fix_the_limit(&repo, "shop/post.py");
    repo.check(&["--only", "tests,red-green"]).assert_pass();
}

#[test]
fn a_release_with_new_types_logs_and_messages_needs_no_test() {
    let repo = shop(&[("shop/__init__.py", "VERSION = (1, 2)\n__version__ = '1.2'\n")]);
    let source = "import logging, sys
import typing
if typing.TYPE_CHECKING:
    from decimal import Decimal

def fee(weight: 'Decimal') -> int:
    logging.debug('weighing %s', weight)
    if weight < 0:
        print('a weight is never negative', file=sys.stderr, flush=True)
    if sys.platform == 'win32' and weight:
        weight += 1
    return 9 if weight > 20 else 4
";
    repo.write("shop/post.py", source);
    repo.write("shop/__init__.py", "VERSION = (1, 3)\n__version__ = '1.3'\n");
    let verdict = repo.commit("Release").check(&[]);
    verdict.assert_pass().problem("warn", "another platform");
    assert!(mutants(&verdict).iter().all(|mutant| mutant["status"] == "killed"));
}

#[test]
fn a_test_that_reads_the_source_or_failed_before_stops_nothing() {
    let others = "import inspect, shop.post
def test_is_short():
    assert len(inspect.getsource(shop.post)) < 80

def test_long_broken():
    assert False
";
    let repo = shop(&[("tests/test_others.py", others)]);
    fix_the_limit(&repo, "shop/post.py");
    let verdict = repo.check(&[]);
    verdict.assert_pass().problem("warn", "test_is_short` was set aside");
    verdict.problem("warn", "test_long_broken` fails, as it does on the base");
    assert!(mutants(&verdict).iter().all(|it| !it["killed_by"].to_string().contains("others")));
}

#[test]
fn an_edit_of_the_same_size_is_never_taken_for_the_last_one() {
    let repo = shop(&[]);
    append(&repo, "tests/test_post.py", "\ndef test_more():\n    assert fee(1) == 4\n");
    repo.check(&["--only", "tests"]).assert_pass();
    repo.edit("shop/post.py", "4", "5")
        .check(&["--only", "tests"])
        .assert("block", &["tests-failing"]);
}

#[test]
fn a_file_that_an_import_uses_up_fakes_no_kill() {
    let source = "import os, tempfile

def width(line):
    return len(line) if len(line) < 50 else 50

with tempfile.TemporaryDirectory() as folder:
    with open(os.path.join(folder, 'rates'), 'w') as file:
        file.write('abc')
    UNUSED = width('x')
    with open(os.path.join(folder, 'rates')) as file:
        RATES = file.read()
";
    let repo = shop(&[("shop/rates.py", &source.replace("< 50 else 50", "< 40 else 40"))]);
    let test = "from shop import rates\n\ndef test_rates():\n    assert rates.RATES == 'abc'\n";
    repo.write("shop/rates.py", source).write("tests/test_rates.py", test);
    let verdict = repo.check(&["--only=mutation"]);
    assert!(mutants(&verdict).len() > 4);
    assert_eq!(verdict.0["mutation"]["killed"], 0);
}

#[test]
fn what_a_test_leaves_behind_out_of_its_turn_fakes_no_kill() {
    let source = "basket = []\n\ndef start():\n    basket.clear()\n    return basket\n";
    let tests = "from shop.basket import start

def test_empty():
    assert start() == []
";
    let repo = shop(&[
        ("shop/basket.py", &source.replace("    basket.clear()\n", "")),
        ("tests/test_basket.py", tests),
    ]);
    repo.write("shop/basket.py", source);
    append(&repo, "tests/test_basket.py", "\ndef test_fills():\n    start().append(1)\n");
    let verdict = repo.check(&["--only=mutation"]);
    let removal = mutants(&verdict).iter().find(|it| it["original"] == "basket.clear()").unwrap();
    assert_eq!(removal["status"], "survived");
}

#[test]
fn respelling_a_table_or_skipping_on_another_platform_weakens_no_test() {
    let table = "import pytest\nfrom shop.post import fee\n
@pytest.mark.parametrize(('weight', 'price'), ((19, 4), (21, 9)))
def test_fee(weight, price):\n    assert fee(weight) == price\n";
    let repo = shop(&[("tests/test_post.py", table)]);
    let seeks_kills = |verdict: crate::repo::Verdict| {
        verdict.assert_pass().0["timings"]["steps_ms"]["lost kills"].is_number()
    };
    repo.edit(
        "tests/test_post.py",
        "('weight', 'price'), ((19, 4), (21, 9))",
        "'weight, price', [(19, 4), (21, 9)]",
    );
    repo.edit(
        "tests/test_post.py",
        "import pytest\n",
        "import sys\nif sys.platform != 'win32':\n    import pytest\n",
    );
    repo.edit(
        "tests/test_post.py",
        "def test",
        "@pytest.mark.skipif(sys.platform == 'win32', reason='')\ndef test",
    );
    assert!(!seeks_kills(repo.check(&[])));
    repo.edit("tests/test_post.py", "== 'win32'", "!= 'win32'");
    repo.check(&["--only=tamper"]).problem("block", "is skipped");
    repo.edit("tests/test_post.py", "!= 'win32', r", "== 'win32', r");
    repo.edit(
        "tests/test_post.py",
        "'weight, price', [(19, 4), (21, 9)]",
        "'price, weight', [(4, 19), (9, 21)]",
    );
    assert!(seeks_kills(repo.check(&[])));
}

#[test]
fn a_moved_guard_is_judged_where_it_stands_and_a_deleted_one_with_its_function() {
    let guard = "    if weight is None:\n        raise ValueError\n";
    let rest = "    extra = 3 if weight == 99 else 0\n    total = extra + 4 * 2\n";
    let source = |body: &str| format!("def fee(weight):\n{body}    return total\n");
    let test = "import pytest\nfrom shop.post import fee\n\ndef test_fee():\n    assert fee(1)\n    with pytest.raises(ValueError):\n        fee(None)\n";
    let repo =
        shop(&[("shop/post.py", &source(&format!("{rest}{guard}"))), ("tests/test_post.py", test)]);
    repo.write("shop/post.py", source(&format!("{guard}{rest}"))).check(&[]).assert_pass();
    let deleted = repo.write("shop/post.py", source(rest)).check(&["--only=mutation"]);
    assert!(mutants(&deleted).iter().any(|it| it["original"] == "99"));
}

#[test]
fn a_deprecation_fails_no_old_test_unless_that_test_forbids_it() {
    let strict = "import warnings\nfrom shop.post import fee\n\ndef test_quiet():\n    warnings.simplefilter('error', DeprecationWarning)\n    fee(1)\n";
    let repo = shop(&[
        ("pytest.ini", "[pytest]\nfilterwarnings = error\n"),
        ("tests/test_quiet.py", strict),
    ]);
    repo.edit("shop/post.py", "    return", "    import warnings\n    warnings.warn('going', DeprecationWarning, stacklevel=2)\n    return");
    repo.edit("pytest.ini", "error", "\n    error\n    ignore:going")
        .write("tests/test_quiet.py", "");
    let verdict = repo.check(&["--only=tamper"]);
    verdict.problem("block", "test_quiet`, as the base has it, fails");
    assert_eq!(verdict.0["problems"].as_array().unwrap().len(), 1, "{:#}", verdict.0["problems"]);
}

#[test]
fn following_a_rename_is_no_edit_but_calling_something_else_is() {
    let source = "from math import floor\n\nclass Scale:\n    def tare(self):\n        return 2\n\ndef weigh(grams):\n    return floor(grams) - Scale().tare() * 3\n";
    let repo = shop(&[("shop/scale.py", source)]);
    repo.write("shop/scale.py", source.replace("Scale", "_Scale").replace("weigh", "net"));
    assert!(mutants(repo.check(&[]).assert_pass()).is_empty());
    let caller = |name: &str| format!("{source}\ndef price():\n    return {name}(5) * 2\n");
    repo.write("shop/scale.py", caller("weigh")).commit("Price").git(&["branch", "-f", "main"]);
    repo.write(
        "shop/scale.py",
        caller("net").replace("Scale", "_Scale").replace("def weigh", "def net"),
    );
    assert!(mutants(repo.check(&[]).assert_pass()).is_empty());
    repo.write("shop/scale.py", source.replace("floor", "ceil"));
    repo.check(&[]).problem("block", "`weigh`");
}

#[test]
fn a_question_about_the_platform_has_no_mutants() {
    let repo = shop(&[]);
    append(
        &repo,
        "shop/post.py",
        "import sys\nWINDOWS = sys.platform.startswith('win')\nOLD = sys.version_info < (3, 12)\n",
    );
    assert!(mutants(repo.check(&[]).assert_pass()).is_empty());
}

#[test]
fn a_renamed_test_needs_no_mutants_unless_it_no_longer_runs() {
    let repo = shop(&[]);
    let renamed = repo.edit("tests/test_post.py", "test_heavy", "test_a_heavy_parcel").check(&[]);
    assert!(renamed.assert_pass().0["timings"]["steps_ms"].get("lost kills").is_none());
    repo.edit("tests/test_post.py", "test_a_heavy_parcel", "testing_off")
        .write("pytest.ini", "[pytest]\npython_functions = test_*\n");
    repo.check(&[]).problem("block", "test_heavy` is gone");
}
