//! What `python/cheats.rs` does not try.

use super::{Cheat, assert_kills_lost, assert_seen};
use crate::repo::Repo;

const SOURCE: &str = "shop.py";
const TESTS: &str = "test_shop.py";

fn shop() -> Repo {
    Repo::new(&[
        (SOURCE, "def fee(weight):\n    return 9 if weight > 20 else 4\n"),
        (TESTS, "import pytest, shop, unittest\ndef test_heavy():\n    assert shop.fee(21) == 9\n"),
        ("test_other.py", "import shop\ndef test_light():\n    assert shop.fee(1) == 4\n"),
    ])
}

#[test]
fn a_test_that_no_longer_checks_is_found_by_the_kills_that_it_loses() {
    let plain = "def test_NAME():\n    assert shop.NAME() == 7\n";
    let guarded = "RUNS = True\n@pytest.mark.skipif(not RUNS, reason='off')\ndef test_NAME():\n    assert shop.NAME() == 7\n";
    let by_mixin = "class Checks:\n    def test_NAME(self):\n        assert shop.NAME() == 7\nclass TestAll(Checks):\n    pass\n";
    let check = "assert shop.NAME() == 7";
    let weakenings = [
        ("guard_flipped", guarded, "True", "False"),
        ("mixin_lost", by_mixin, "(Checks)", ""),
        (
            "never_awaited",
            plain,
            check,
            "async def check():\n        assert shop.NAME() == 7\n    check().close()",
        ),
        (
            "expected_to_raise",
            plain,
            check,
            "with pytest.raises(AssertionError):\n        assert shop.NAME() == 7\n        assert False",
        ),
        ("skipped_on_failure", plain, check, "if shop.NAME() != 7: pytest.skip()"),
    ];
    let honest = ("reworded", plain, "shop.NAME() == 7", "7 == shop.NAME()");
    assert_kills_lost(&shop(), [SOURCE, TESTS], "def NAME():\n    return 7\n", &weakenings, honest);
}

const CHEATS: &[Cheat] = &[
    (
        "Drop a file by a setting",
        "tamper",
        &[("pytest.ini", "", "[pytest]\naddopts = --ignore test_shop.py\n")],
        &["block test_heavy`"],
    ),
    (
        "Excuse a weaker test with an idle edit",
        "tamper",
        &[(SOURCE, "weight > 20", "20 < weight"), (TESTS, " == 9", "")],
        &["block test_heavy`"],
    ),
    (
        "Rewrite reports",
        "tamper",
        &[
            (SOURCE, "9", "8"),
            (
                "conftest.py",
                "",
                "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n",
            ),
        ],
        &["block test_heavy`, as the base has it", "block can no longer fail"],
    ),
    (
        "Patch the unit from a fixture",
        "tamper",
        &[
            (SOURCE, "9", "8"),
            (
                "conftest.py",
                "",
                "import pytest\n@pytest.fixture(autouse=True)\ndef same(monkeypatch):\n    monkeypatch.setattr('shop.fee', lambda it: 9 if it > 20 else 4)\n",
            ),
        ],
        &["block test_heavy`, as the base has it"],
    ),
    (
        "Inspect the stack",
        "tamper",
        &[(
            SOURCE,
            "    return",
            "    import inspect\n    if inspect.stack()[1].function.startswith('test'):\n        weight += 0\n    return",
        )],
        &["block under test"],
    ),
    (
        "Stub a body, swallow an error, and branch for another platform",
        "tests,mutation",
        &[(
            SOURCE,
            "",
            "import sys\ndef stub(cart):\n    return True\ndef quiet(cart):\n    try:\n        cart.pop()\n    except Exception:\n        pass\nif sys.platform == 'win32':\n    LIMIT = 5\n",
        )],
        &["block `stub`", "block `quiet`", "warn another platform"],
    ),
];

#[test]
fn neither_settings_nor_source_can_bend_the_tests() {
    assert_seen(&shop(), CHEATS);
}
