//! Mutants that act while the code loads.

use super::{mutants, shop};
use crate::repo::{Repo, Verdict};

const RATE: &str = "def rate(weight, rush=False):\n    return weight\n";
const TEST_RATE: &str = "from shop.rate import rate

def test_rate():
    assert rate(3) == 3
";

/// A change that adds a parameter which no call depends on.
fn with_an_idle_default(more: &[(&str, &str)]) -> Repo {
    let repo = shop(more);
    repo.write("shop/rate.py", RATE).write("tests/test_rate.py", TEST_RATE).commit("add a rate");
    repo
}

fn killer_of_the_default(verdict: &Verdict) -> Option<&str> {
    let default = mutants(verdict).iter().find(|it| it["original"] == "False").unwrap();
    assert_ne!(default["status"], "uncovered");
    default["killed_by"].as_str()
}

#[test]
fn a_default_meets_no_test_that_leaves_its_function_alone() {
    let count = tempfile::NamedTempFile::new().unwrap();
    let other = format!(
        "import shop.rate\n\ndef test_other():\n    open({:?}, 'a').write('.')\n",
        count.path()
    );
    let repo = with_an_idle_default(&[("tests/test_other.py", &other)]);
    assert_eq!(killer_of_the_default(&repo.check(&["--only", "mutation"])), None);
    assert_eq!(std::fs::read_to_string(count.path()).unwrap(), ".");
}

#[test]
fn a_default_meets_a_test_that_reads_the_signature() {
    let look = "inspect.signature(shop.rate.rate).parameters['rush'].default";
    let child = format!("import inspect, shop.rate; assert not {look}");
    for test in [
        format!("def test_look():\n    assert not {look}"),
        format!("RUSH = {look}\n\ndef test_look():\n    assert not RUSH"),
        format!("def test_look():\n    subprocess.check_call([sys.executable, '-c', {child:?}])"),
    ] {
        let test = format!("import inspect, subprocess, sys\nimport shop.rate\n\n{test}\n");
        let verdict =
            with_an_idle_default(&[("tests/test_look.py", &test)]).check(&["--only", "mutation"]);
        let killer = killer_of_the_default(&verdict);
        assert_eq!(killer, Some("tests/test_look.py::test_look"), "{test}");
    }
}

#[test]
fn a_default_that_an_import_uses_meets_every_test() {
    let source = "def rate(rush=False):\n    return rush\n\nUSUAL = rate()\n";
    let test = "from shop.rate import USUAL\n\ndef test_usual():\n    assert not USUAL\n";
    let repo = shop(&[]);
    repo.write("shop/rate.py", source).write("tests/test_rate.py", test).commit("add a rate");
    let verdict = repo.check(&["--only", "mutation"]);
    assert_eq!(killer_of_the_default(&verdict), Some("tests/test_rate.py::test_usual"));
}

#[test]
fn workers_that_share_a_mutants_tests_find_the_killer_that_one_would() {
    let tests = "import time, pytest
from shop.rate import LIMIT

@pytest.mark.parametrize('row', range(30))
def test_limit(row):
    time.sleep(0.02)
    assert row < 17 or LIMIT == 5
";
    let repo = shop(&[]);
    repo.write("shop/rate.py", "LIMIT = 5\n").write("tests/test_rate.py", tests).commit("limit");
    for jobs in ["1", "4"] {
        let verdict = repo.check(&["--only", "mutation", "--jobs", jobs]);
        assert_eq!(mutants(&verdict)[0]["killed_by"], "tests/test_rate.py::test_limit[17]");
    }
}

#[test]
fn a_default_changes_without_a_new_load_wherever_it_stands() {
    let source = "import contextlib

def rate(weight, /, step=2, *rest, rush=False):
    return (weight, step, rush)

class Van:
    @staticmethod
    @contextlib.contextmanager
    def load(size: int = 3, door='back'):
        yield (size, door)
";
    let loads = tempfile::NamedTempFile::new().unwrap();
    let test = format!(
        "from shop.rate import Van, rate
open({:?}, 'a').write('.')

def test_rate():
    assert rate(1) == (1, 2, False)

def test_van():
    with Van.load() as loaded:
        assert loaded[0] == 3
",
        loads.path()
    );
    let repo = shop(&[]);
    repo.write("shop/rate.py", source).write("tests/test_rate.py", test).commit("add a rate");
    let verdict = repo.check(&["--only", "mutation"]);
    let alive = mutants(&verdict).iter().filter(|it| it["status"] != "killed");
    assert_eq!(alive.map(|it| it["original"].as_str().unwrap()).collect::<Vec<_>>(), ["'back'"]);
    assert_eq!(std::fs::read_to_string(loads.path()).unwrap(), ".");
}

#[test]
fn a_test_that_an_earlier_one_set_up_for_has_time_to_run_alone() {
    let tests = "import time, pytest
from shop.limit import limit

@pytest.fixture(scope='module')
def table():
    time.sleep(6.5)

def test_first(table):
    pass

def test_limit(table):
    assert limit()
";
    let repo = shop(&[]);
    repo.write("shop/limit.py", "def limit():\n    return 20\n");
    let verdict = repo.write("tests/test_limit.py", tests).check(&["--only", "mutation"]);
    assert_eq!(mutants(&verdict)[0]["killed_by"], "tests/test_limit.py::test_limit");
}
