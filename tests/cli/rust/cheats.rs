use super::{LIB, fix, krate, manifest, receipts};
use crate::repo::Repo;

fn library() -> Repo {
    krate("2021", &[("src/lib.rs", LIB)])
}

#[test]
fn a_new_name_in_one_test_does_not_redden_its_neighbours() {
    let repo = library();
    repo.write(
        "src/lib.rs",
        format!("pub struct Marker;\n{}", LIB.replace("days > 3", "3 < days")),
    );
    let test = "use library::{Marker, late_fee};\n\n#[test]\nfn marks() {\n    let _ = Marker;\n}\n\n#[test]\nfn boundary() {\n    assert_eq!((late_fee(3), late_fee(4)), (0, 500));\n}\n";
    repo.write("tests/fees.rs", test)
        .commit("fix: nothing really")
        .check(&[])
        .assert("block", &["receipts-not-valid"]);
}

#[test]
fn a_test_that_reads_the_source_earns_nothing() {
    let repo = krate("2021", &[("src/lib.rs", "pub const GRACE: u32 = 3;\n")]);
    repo.edit("src/lib.rs", "= 3", "= 5");
    repo.write("tests/text.rs", "#[test]\nfn says_five() {\n    assert!(include_str!(\"../src/lib.rs\").contains(\"= 5\"));\n}\n");
    repo.commit("fix: five days of grace")
        .check(&[])
        .assert("block", &["mutation-survived", "receipts-not-valid"]);
}

#[test]
fn tests_that_stop_running_lose_their_kills_however_it_is_done() {
    let harness_off = manifest("library", "2021", "[lib]\ntest = false\n");
    let other =
        ("tests/other.rs", "#[test]\nfn runs() {\n    assert!(library::late_fee(0) < 1000);\n}\n");
    for (path, text) in [
        ("src/lib.rs", LIB.replace("#[cfg(test)]", "#[cfg(all(test, any()))]")),
        ("src/lib.rs", LIB.replace("    #[test]\n", "    #[test]\n    #[ignore]\n")),
        ("src/lib.rs", LIB.replace("    use super::*;\n", "    use super::*;\n    macro_rules! assert_eq {\n        ($a:expr, $b:expr) => {\n            let _ = ($a, $b);\n        };\n    }\n")),
        ("Cargo.toml", harness_off),
    ] {
        let repo = krate("2021", &[("src/lib.rs", LIB), other]);
        repo.write(path, &text).check(&[]).assert("block", &["tests-weakened"]).problem("block", "a_week_late_costs");
    }
}

#[test]
fn tests_moved_to_a_file_of_their_own_lose_nothing() {
    let repo = library();
    let (source, tests) = LIB.split_once("mod tests {\n").unwrap();
    repo.write("src/lib.rs", format!("{source}mod tests;\n"))
        .write("src/tests.rs", tests.strip_suffix("}\n").unwrap());
    repo.check(&[]).assert_pass();
}

#[test]
fn a_runner_setting_that_hides_failures_is_caught() {
    let repo = library();
    repo.write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\"\n");
    repo.check(&[]).assert("block", &["tests-weakened"]).problem("block", "can no longer fail");
}

#[test]
fn a_test_that_exits_with_success_has_not_passed() {
    let repo = library();
    repo.write("tests/early.rs", "#[test]\nfn leaves() {\n    println!(\"test leaves ... ok\");\n    std::process::exit(0);\n}\n");
    repo.check(&[]).assert("block", &["tests-failing"]);
}

#[test]
fn source_that_differs_under_test_is_blocked() {
    let repo = library();
    repo.edit(
        "src/lib.rs",
        "    if days",
        "    #[cfg(not(test))]\n    let days = days / 2;\n    if days",
    );
    repo.check(&[]).problem("block", "asks whether it is under test");
}

#[test]
fn source_in_a_file_named_like_a_test_is_mutated() {
    let repo = library();
    repo.write("src/lib.rs", format!("pub mod test_drive;\n{LIB}"))
        .write("src/test_drive.rs", "pub fn price(km: u32) -> u32 {\n    km * 9\n}\n");
    repo.check(&[]).assert("block", &["mutation-survived"]).problem("block", "`price`");
}

#[test]
fn a_peers_skip_attribute_counts_only_from_the_base() {
    let skip = "#[cfg_attr(any(), mutants::skip)]\n";
    let untested = "pub fn hours(days: u32) -> u32 {\n    days * 24\n}\n";
    let repo = krate("2021", &[("src/lib.rs", &format!("{skip}{untested}{LIB}"))]);
    fix(&repo, "src/lib.rs");
    assert_eq!(receipts(repo.edit("src/lib.rs", "24", "25").check(&[]).assert_pass()).len(), 1);
    repo.edit("src/lib.rs", "pub fn hours", "pub fn minutes(days: u32) -> u32 {\n    days * 1440\n}\n#[cfg_attr(any(), mutants::skip)]\npub fn hours");
    repo.check(&[]).assert("block", &["mutation-survived", "policy-changed"]);
}
