use super::{LIB, count, fix, krate, manifest, receipts};
use crate::repo::{Ran, Repo};

#[test]
fn an_inline_fix_passes_in_old_and_new_editions_under_strict_lints() {
    let lints = "//! Fees.\n#![no_std]\n#![forbid(unsafe_code)]\n#![deny(warnings, missing_docs, unused_qualifications)]\n\n/// The fee.\n";
    for edition in ["2015", "2024"] {
        let repo = krate(edition, &[("src/lib.rs", &format!("{lints}{LIB}"))]);
        fix(&repo, "src/lib.rs");
        let verdict = repo.commit("fix: charge from the third day").check(&[]);
        assert_eq!(
            receipts(verdict.assert_pass()),
            ["src/lib.rs::tests::the_third_day_costs assertion"]
        );
        assert!(
            count(&verdict, "killed") >= 5 && count(&verdict, "survived") == 0,
            "{:#}",
            verdict.0
        );
    }
}

#[test]
fn a_doctest_is_a_receipt_and_a_killer_whether_or_not_rustdoc_merges_it() {
    let old = "/// ```should_panic\n/// library::late_fee(99);\n/// ```\npub fn late_fee(days: u32) -> u32 {\n    assert!(days < 99);\n    if days > 3 { 500 } else { 0 }\n}\n";
    let example = "/// ```\n/// assert_eq!(library::late_fee(2), 0);\n/// assert_eq!(library::late_fee(3), 500);\n/// assert_eq!(library::late_fee(4), 500);\n/// ```\npub fn";
    for edition in ["2021", "2024"] {
        let repo = krate(edition, &[("src/lib.rs", old)]);
        repo.edit("src/lib.rs", "days > 3", "days >= 3").edit("src/lib.rs", "pub fn", example);
        let verdict = repo.commit("fix: charge from the third day").check(&[]);
        assert_eq!(
            receipts(verdict.assert_pass()),
            ["src/lib.rs::doctest 2 of late_fee (line 4) assertion"]
        );
        assert_eq!(count(&verdict, "killed"), count(&verdict, "total"));
    }
}

#[test]
fn tests_that_a_macro_makes_earn_receipts() {
    let table = "macro_rules! fee {\n    ($name:ident, $days:expr, $fee:expr) => {\n        #[test]\n        fn $name() {\n            assert_eq!(library::late_fee($days), $fee);\n        }\n    };\n}\nfee!(two, 2, 0);\n";
    let repo = krate("2021", &[("src/lib.rs", LIB), ("tests/fees.rs", table)]);
    repo.edit("src/lib.rs", "days > 3", "days >= 3")
        .write("tests/fees.rs", format!("{table}fee!(three, 3, 500);\n"));
    let verdict = repo.commit("fix: charge from the third day").check(&[]);
    assert_eq!(receipts(verdict.assert_pass()), ["tests/fees.rs::three assertion"]);
}

#[test]
fn only_the_members_that_a_change_can_affect_are_built() {
    let repo = Repo::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n"),
        ("crates/fees/Cargo.toml", &manifest("fees", "2021", "")),
        ("crates/fees/src/lib.rs", LIB),
        (
            "crates/desk/Cargo.toml",
            &manifest("desk", "2021", "[dependencies]\nfees = { path = \"../fees\" }\n"),
        ),
        (
            "crates/desk/src/lib.rs",
            "#[test]\nfn three_days_are_free() {\n    assert_eq!(fees::late_fee(3), 0);\n}\n",
        ),
        ("crates/broken/Cargo.toml", &manifest("broken", "2021", "")),
        ("crates/broken/src/lib.rs", "compile_error!(\"unrelated\");\n"),
    ]);
    fix(&repo, "crates/fees/src/lib.rs");
    repo.check(&[]).assert("block", &["tests-failing"]).problem("block", "three_days_are_free");
}

#[test]
fn errors_in_many_crates_do_not_cost_a_build_each() {
    let repo = Repo::new(&[("Cargo.toml", "[workspace]\nmembers = [\"c*\"]\nresolver = \"2\"\n")]);
    for number in 0..7 {
        repo.write(&format!("c{number}/Cargo.toml"), manifest(&format!("c{number}"), "2021", ""));
        repo.write(&format!("c{number}/src/lib.rs"), "pub fn old() {}\n");
    }
    repo.commit("Add crates").git(&["branch", "-f", "main"]);
    for number in 0..7 {
        let more = "pub fn new() -> u8 { 7 }\n#[test]\nfn is_new() { assert_eq!(new(), 7); }\n";
        repo.write(&format!("c{number}/src/lib.rs"), format!("pub fn old() {{}}\n{more}"));
    }
    let trace = tempfile::NamedTempFile::new().unwrap();
    let mut gate = repo.commit("feat: more").command("landgate");
    gate.args(["check", "--jobs", "1"]).env("LANDGATE_TRACE", trace.path());
    assert_eq!(Ran::of(&mut gate, "").code, 0);
    assert_eq!(std::fs::read_to_string(trace.path()).unwrap().matches("build\tred").count(), 4);
}

#[test]
fn code_behind_a_feature_is_named_until_policy_turns_it_on() {
    let source = format!(
        "#[cfg(feature = \"fees\")]\npub mod fees {{\n{LIB}}}\n#[test]\nfn builds() {{\n    assert!(!module_path!().is_empty());\n}}\n"
    );
    let manifest = manifest("library", "2021", "[features]\nfees = []\n");
    for policy in ["", "[cargo]\nargs = [\"--all-features\"]\n"] {
        let repo = Repo::new(&[
            ("Cargo.toml", &manifest),
            ("src/lib.rs", &source),
            ("landgate.toml", policy),
        ]);
        fix(&repo, "src/lib.rs");
        let verdict = repo.commit("fix: charge from the third day").check(&[]);
        if policy.is_empty() {
            verdict
                .assert("undecided", &["code-not-checked"])
                .problem("undecided", "feature that is off");
        } else {
            assert_eq!(receipts(verdict.assert_pass()).len(), 1);
        }
    }
}

#[test]
fn mutants_that_do_not_compile_are_unviable_and_a_const_fn_is_still_judged() {
    let source = "use std::time::{Duration, Instant};\n\npub const GRACE: u32 = double(2);\n\npub const fn double(n: u32) -> u32 {\n    n * 2\n}\n\npub fn due(from: Instant, days: u32) -> Instant {\n    from + Duration::from_secs(86_400) * days\n}\n";
    let test = "use std::time::Instant;\n\n#[test]\nfn doubles() {\n    assert_eq!((library::GRACE, library::double(5)), (4, 10));\n}\n\n#[test]\nfn is_due() {\n    let now = Instant::now();\n    assert_eq!((library::due(now, 2) - now).as_secs(), 172_800);\n}\n";
    let repo = krate(
        "2021",
        &[
            (
                "src/lib.rs",
                &source.replace("n * 2", "n + n").replace(" * days", ".saturating_mul(days)"),
            ),
            ("tests/due.rs", test),
        ],
    );
    repo.write(
        "src/lib.rs",
        format!("{source}\npub fn tag(name: String, end: &str) -> String {{\n    name + end\n}}\n"),
    );
    repo.write(
        "tests/tag.rs",
        "#[test]\nfn tags() {\n    assert_eq!(library::tag(\"a\".into(), \"b\"), \"ab\");\n}\n",
    );
    let verdict = repo.check(&[]);
    let mutants = verdict.assert_pass().0["mutation"]["mutants"].as_array().unwrap();
    let statuses = |function: &str| {
        mutants
            .iter()
            .filter(|it| it["function"] == function)
            .map(|it| it["status"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(statuses("tag"), ["killed", "unviable"]);
    assert!(statuses("double").len() > 2 && statuses("double").iter().all(|&it| it == "killed"));
    assert_eq!(repo.check(&[]).0["mutation"], verdict.0["mutation"]);
}

#[test]
fn a_program_started_with_an_empty_environment_still_meets_its_mutants() {
    let main = "fn main() {\n    let days = std::env::args().count();\n    println!(\"{}\", days > 3);\n}\n";
    let test = "fn late(days: usize) -> Vec<u8> {\n    let mut command = std::process::Command::new(env!(\"CARGO_BIN_EXE_library\"));\n    command.env_clear().args(vec![\"x\"; days - 1]).output().unwrap().stdout\n}\n\n#[test]\nfn late_from_three() {\n    assert_eq!([late(2), late(3), late(4)].concat(), b\"false\\ntrue\\ntrue\\n\");\n}\n";
    let repo = krate("2021", &[("src/main.rs", main)]);
    repo.edit("src/main.rs", "days > 3", "days >= 3").write("tests/cli.rs", test);
    let verdict = repo.commit("fix: late from the third day").check(&[]);
    assert_eq!(receipts(verdict.assert_pass()), ["tests/cli.rs::late_from_three assertion"]);
    assert_eq!(count(&verdict, "killed"), count(&verdict, "total"));
}

#[test]
fn a_fix_for_a_hang_earns_a_receipt_and_endless_mutants_are_kills() {
    let source = "pub fn digits(mut n: u64) -> u64 {\n    let mut count: u64 = 1;\n    while n != 1 {\n        n /= 10;\n        count = count.wrapping_add(1);\n    }\n    count\n}\n";
    let repo = krate("2021", &[("src/lib.rs", source)]);
    repo.edit("src/lib.rs", "n != 1", "n > 9");
    repo.write("tests/digits.rs", "#[test]\nfn counts() {\n    assert_eq!([9, 10, 250].map(library::digits), [1, 2, 3]);\n}\n");
    let verdict = repo.commit("fix: stop at the last digit").check(&[]);
    assert_eq!(receipts(verdict.assert_pass()), ["tests/digits.rs::counts error"]);
}

#[test]
fn code_that_does_not_build_is_undecided_with_the_compilers_words() {
    let repo = krate("2021", &[("src/lib.rs", LIB)]);
    repo.edit("src/lib.rs", "days > 3", "weeks > 3");
    let verdict = repo.check(&[]);
    let output = verdict
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "does not build")["output"]
        .to_string();
    assert!(
        output.contains("cannot find value `weeks`") && !output.contains("__landgate"),
        "{output}"
    );
}

#[test]
fn a_requirement_is_proved_by_a_test_that_names_it_in_a_doc_comment() {
    let repo = krate(
        "2021",
        &[
            ("src/lib.rs", LIB),
            (".planning/REQUIREMENTS.md", "- [ ] **FEE-01**: Charge from day three\n"),
        ],
    );
    fix(&repo, "src/lib.rs");
    repo.edit(".planning/REQUIREMENTS.md", "[ ]", "[x]")
        .check(&[])
        .assert("block", &["receipts-not-valid"]);
    repo.edit(
        "src/lib.rs",
        "    #[test]\n    fn the_third",
        "    /// FEE-01\n    #[test]\n    fn the_third",
    );
    assert_eq!(repo.check(&[]).assert_pass().0["receipts"][0]["requirements"][0], "FEE-01");
}

#[test]
fn the_bundled_example_shows_a_cheat_caught() {
    let repo = Repo::new(&[]);
    let ran = Ran::of(
        repo.command("sh").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/demo.sh")),
        "",
    );
    assert!(
        ran.code == 0
            && ran.stdout.contains("cargo test passes")
            && ran.stdout.contains("tests-weakened"),
        "{ran:#?}"
    );
}

#[test]
fn features_that_return_their_own_types_and_fixes_to_messages_earn_receipts() {
    let error = "pub struct LoanError;\n\nimpl std::fmt::Display for LoanError {\n    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {\n        f.write_str(\"overdew\")\n    }\n}\n";
    let types = "pub struct Loan {\n    pub days: u32,\n}\n\npub fn loan(days: u32) -> Loan {\n    Loan { days }\n}\n\n#[derive(Debug, PartialEq)]\npub enum Shelf {\n    Top,\n    Low,\n}\n\npub fn other(shelf: Shelf) -> Shelf {\n    match shelf {\n        Shelf::Top => Shelf::Low,\n        Shelf::Low => Shelf::Top,\n    }\n}\n";
    let tests = "use library::{Loan, LoanError, Shelf, loan, other};\n\n#[test]\nfn lends() {\n    let Loan { days } = loan(4);\n    assert_eq!(days, 4);\n}\n\n#[test]\nfn moves() {\n    assert_eq!([other(Shelf::Top), other(Shelf::Low)], [Shelf::Low, Shelf::Top]);\n}\n\n#[test]\nfn spells() {\n    assert_eq!(LoanError.to_string(), \"overdue\");\n}\n";
    let repo = krate("2021", &[("src/lib.rs", error)]);
    repo.write("src/lib.rs", error.replace("dew", "due") + types).write("tests/loan.rs", tests);
    let verdict = repo.commit("feat: lend books").check(&[]);
    let expected = ["lends missing-symbol", "moves missing-symbol", "spells assertion"];
    assert_eq!(receipts(verdict.assert_pass()), expected.map(|it| format!("tests/loan.rs::{it}")));
}

#[test]
fn what_rustfmt_changes_is_no_change_and_a_respelled_number_is_no_edit() {
    let before = "use std::fmt::{Debug, Write};\nuse std::cmp::max;\n\npub fn first<T: Debug>(items: &[T]) -> String {\n    let mut text = String::new();\n    if items.is_empty() { return text }\n    let _ = write!(text, \"{:?}\", items.iter().map(|it| { it }).take(max(1, 0)).collect::<Vec<_>>());\n    text\n}\n";
    let repo = krate("2021", &[("src/lib.rs", &format!("{before}{LIB}"))]);
    repo.sh("cargo fmt");
    assert_eq!(count(repo.commit("Fix formatting").check(&[]).assert_pass(), "total"), 0);
    repo.git(&["branch", "-f", "main"]);
    assert!(
        count(
            repo.edit("src/lib.rs", "return 500", "return 0x1f4_u32").check(&[]).assert_pass(),
            "total"
        ) > 0
    );
    repo.edit("src/lib.rs", "    0\n}", "    u32::from(\"a\".ends_with(\"s\"))\n}").commit("Ask");
    repo.git(&["branch", "-f", "main"]);
    let respelled = repo.edit("src/lib.rs", "\"s\"", "'s'").check(&["--only=mutation"]);
    assert!(
        respelled.0["mutation"]["mutants"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["restores_base"] == false)
    );
    repo.commit("Respell").git(&["branch", "-f", "main"]);
    repo.edit("src/lib.rs", "cmp::max", "cmp::min as max")
        .check(&["--claim", "fix"])
        .assert("block", &["receipts-not-valid"]);
}

#[test]
fn a_constant_is_judged_alike_whether_it_is_switched_or_built_in() {
    let lib = "#![deny(warnings)]\nmod limits;\npub use limits::DAILY_FEE;\nuse limits::*;\n
pub fn fee(days: u32) -> u32 {\n    days.min(MOST_DAYS) * DAILY_FEE\n}\n
pub fn is_grace(day: u32) -> bool {\n    matches!(day, GRACE_DAY)\n}\n
pub fn ratio() -> (u32, f64) {\n    (EPSILON, f64::EPSILON)\n}\n
pub fn label() -> &'static str {\n    LATE_LABEL\n}\n";
    let limits = |[fee, most, grace, epsilon]: [u32; 4]| {
        format!(
            "pub const DAILY_FEE: u32 = {fee};\npub(crate) const MOST_DAYS: u32 = {most};\npub const GRACE_DAY: u32 = {grace};\npub const EPSILON: u32 = {epsilon};\npub const LATE_LABEL: &str = \"late{fee}\";\n"
        )
    };
    let repo = krate("2021", &[("src/lib.rs", lib), ("src/limits.rs", &limits([10, 20, 30, 40]))]);
    let test = "use library::*;\n\n#[test]\nfn fees() {\n    assert_eq!(fee(2), 2 * DAILY_FEE);\n    assert_eq!(fee(99), 7 * DAILY_FEE);\n    assert!(is_grace(3));\n    assert_eq!((ratio().0, label()), (4, \"late5\"));\n}\n";
    repo.write("src/limits.rs", limits([5, 7, 3, 4])).write("tests/fees.rs", test);
    let trace = repo.root.with_file_name("trace");
    let mut check = repo.command("landgate");
    check.args(["check", "--only=mutation", "--format=json"]).env("LANDGATE_TRACE", &trace);
    let verdict = crate::repo::Ran::of(&mut check, "").json();
    for mutant in verdict["mutation"]["mutants"].as_array().unwrap() {
        // The test compares the fee with itself.
        let expected = if mutant["line"] == 1 { "survived" } else { "killed" };
        assert_eq!(mutant["status"], expected, "{mutant}");
    }
    assert_eq!(verdict["mutation"]["total"], 14);
    let trace = std::fs::read_to_string(trace).unwrap();
    let built = |line| trace.contains(&format!("own build\tsrc/limits.rs:{line}\n"));
    assert_eq!([1, 2, 3, 4, 5].map(built), [false, false, true, true, false]);
}

#[test]
fn slow_tests_meet_the_mutants_in_an_optimised_build_that_keeps_its_checks() {
    let test = "#[test]\nfn overflows() {
    std::thread::sleep(std::time::Duration::from_millis(700));
    assert!(cfg!(debug_assertions));
    assert!(std::panic::catch_unwind(|| library::next(255)).is_err());
    assert_eq!(library::next(2), 3);
}\n";
    let repo = krate("2021", &[("src/lib.rs", "")]);
    repo.write("src/lib.rs", "pub fn next(n: u8) -> u8 {\n    n + 1\n}\n")
        .write("tests/next.rs", test);
    let verdict = repo.check(&["--only=mutation", "--jobs=1"]);
    assert_eq!(count(verdict.assert_pass(), "killed"), count(&verdict, "total"));
    assert_eq!(repo.sh("grep -rl opt-level=1 ~/.cache/landgate/*/*/cargo-*/scripts | wc -l"), "1");
}

#[test]
fn a_default_in_other_words_and_a_borrowed_array_give_no_false_status() {
    let source = "pub fn flags(name: &str) -> Result<Vec<String>, ()> {
    if name.is_empty() {\n        return Ok(Vec::new());\n    }
    let own = |parts: &[&str]| parts.iter().map(|it| it.to_string()).collect();
    let owner = name.to_owned();
    Ok(own(&[\"-n\", &owner]))\n}\n
/// ```\n/// panic!();\n/// ```\npub fn none() -> String {\n    String::new()\n}\n
#[test]\nfn names() {
    assert_eq!((flags(\"\").unwrap().len(), flags(\"a\").unwrap().concat(), none()), (0, \"-na\".into(), \"\".into()));\n}\n";
    let repo =
        krate("2021", &[("src/lib.rs", ""), ("landgate.toml", "[cargo]\nargs = [\"--lib\"]\n")]);
    let verdict = repo.write("src/lib.rs", source).check(&[]);
    assert_eq!(verdict.assert_pass().0["problems"], serde_json::json!([]));
    assert_eq!((count(&verdict, "killed"), count(&verdict, "unviable")), (5, 0));
}
