//! Reports that cannot be believed, a language with no grammar, and a built-in one under a command.

use super::{policy, receipts, statuses};
use crate::repo::Repo;

/// Runs each `test_` function of the files in `test/`.
const RUNNER: &str = r#"status=0
{
    echo '<testsuite>'
    for file in test/*_test.sh; do
        for name in $(sed -n 's/^\(test_[a-z_]*\)().*/\1/p' "$file"); do
            echo "<testcase file='$file' name='$name'>"
            (. "./$file" && "$name") >&2 || { echo '<failure/>'; status=1; }
            echo '</testcase>'
        done
    done
    echo '</testsuite>'
} > report.xml
exit $status
"#;
const FEE: &str = "fee() {\n    echo $(( $1 * 100 ))\n}\n";
const FEE_TEST: &str = ". lib/fee.sh\n\ntest_nothing_is_free() {\n    [ \"$(fee 0)\" = 0 ]\n}\n";

fn shell(command: &str, more: &[(&str, &str)]) -> Repo {
    let settings = policy(command, "report.xml");
    let files = [
        ("landgate.toml", settings.as_str()),
        ("test/run.sh", RUNNER),
        ("lib/fee.sh", FEE),
        ("test/fee_test.sh", FEE_TEST),
    ];
    Repo::new(&[&files, more].concat())
}

#[test]
fn without_a_grammar_a_change_needs_a_test_that_sees_it_reverted() {
    let repo = shell("sh test/run.sh", &[]);
    repo.edit("lib/fee.sh", "100", "200").commit("fix: raise the fee");
    repo.check(&[]).assert("block", &["mutation-survived", "receipts-not-valid"]);
    repo.write(
        "test/fee_test.sh",
        format!("{FEE_TEST}\ntest_is_hourly() {{\n    [ \"$(fee 3)\" = 600 ]\n}}\n"),
    );
    let verdict = repo.commit("Test it").check(&[]);
    assert_eq!(
        receipts(verdict.assert_pass()),
        [["test/fee_test.sh::test_is_hourly", "assertion"]]
    );
}

#[test]
fn without_a_grammar_new_code_needs_a_test_that_checks_its_result() {
    let repo = shell("sh test/run.sh", &[]);
    repo.write("lib/day.sh", "day() {\n    echo $(( $1 * 1700 ))\n}\n");
    repo.write("test/day_test.sh", ". lib/day.sh\n\ntest_day() {\n    day 2\n}\n");
    repo.commit("feat: add a day rate")
        .check(&["--only", "mutation"])
        .assert("block", &["mutation-survived"]);
    repo.edit("test/day_test.sh", "day 2", "[ \"$(day 2)\" = 3400 ]");
    assert_eq!(statuses(repo.commit("Check it").check(&[]).assert_pass()), ["killed"]);
}

#[test]
fn a_missing_stale_empty_or_broken_report_is_undecided() {
    let passing = "<testsuite><testcase name='a'/></testsuite>";
    for (command, cause) in [
        ("true", "wrote no report at report.xml"),
        (": > report.xml", "holds no <testsuite>"),
        ("echo '<testsuite/>' > report.xml", "holds no tests"),
        ("echo '<testsuite><testcase/>' > report.xml", "cut short"),
        ("sh test/run.sh; exit 3", "exited with 3, and its report holds no failure"),
    ] {
        let repo = shell(command, &[("report.xml", passing)]);
        let verdict = repo.edit("lib/fee.sh", "100", "200").commit("Raise the fee").check(&[]);
        let problems = verdict.assert("undecided", &["check-incomplete"]).0["problems"].to_string();
        assert!(problems.contains(cause), "{problems}");
    }
}

#[test]
fn a_report_outside_the_repository_is_refused() {
    let repo =
        Repo::new(&[("landgate.toml", &policy("true", "../report.xml")), ("lib/fee.sh", FEE)]);
    let ran = repo.edit("lib/fee.sh", "100", "200").commit("Raise the fee").landgate(&["check"]);
    assert_eq!(ran.code, 2);
    assert!((ran.stdout + &ran.stderr).contains("does not lie in the repository"));
}

#[test]
fn python_under_a_command_keeps_its_own_mutants() {
    let settings =
        policy("python3 -m pytest -q -p no:cacheprovider --junitxml=out/report.xml", "out/*.xml")
            + "root = \"app\"\n";
    let repo = Repo::new(&[
        ("landgate.toml", &settings),
        ("app/fee.py", "def fee(hours):\n    return hours\n"),
        ("app/test_fee.py", "from fee import fee\n\n\ndef test_fee():\n    assert fee(1) == 1\n"),
    ]);
    repo.write("app/day.py", "def day():\n    return 17\n");
    repo.write("app/test_day.py", "from day import day\n\n\nclass TestDay:\n    def test_rate(self):\n        assert day() == 17\n");
    let verdict = repo.commit("feat: add a day rate").check(&[]);
    assert_eq!(
        receipts(verdict.assert_pass()),
        [["app/test_day.py::TestDay test_rate", "missing-symbol"]]
    );
}
