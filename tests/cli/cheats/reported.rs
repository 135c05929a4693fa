//! Faults that users have reported of other mutation tools and gates.

use serde_json::Value;

use super::rust::MANIFEST;
use crate::repo::{BIN, Ran, Repo, Verdict};

/// The statuses of the viable mutants in the files or functions called `name`, each once.
fn statuses(verdict: &Verdict, name: &str) -> String {
    let mutants = verdict.0["mutation"]["mutants"].as_array().unwrap().iter();
    let own = mutants
        .filter(|it| (it["path"] == name || it["function"] == name) && it["status"] != "unviable");
    let mut all: Vec<&str> = own.map(|it| it["status"].as_str().unwrap()).collect();
    all.sort_unstable();
    all.dedup();
    all.join(" ")
}

#[test]
fn a_python_mutant_meets_its_tests_wherever_it_acts() {
    let cases = [
        // A default of a class runs at import, where no test is running.
        (
            "class_default",
            "class Cart:\n    limit = 5\n",
            "def test():\n    assert it.Cart.limit == 5",
        ),
        // With its tests unable to load, none fails in the usual way.
        ("breaks_the_import", "LAST = 9\n", "assert it.LAST == 9\ndef test():\n    pass"),
        // A filter on the old names would select nothing.
        (
            "alters_the_ids",
            "SIZES = [3]\n",
            "@pytest.mark.parametrize('size', it.SIZES)\ndef test(size):\n    assert size == 3",
        ),
        (
            "loses_the_environment",
            "def fee():\n    return 7\n",
            "def test():\n    with mock.patch.dict(os.environ, clear=True):\n        assert it.fee() == 7",
        ),
    ];
    let repo = Repo::new(&[("pytest.ini", "")]);
    for (name, source, test) in cases {
        let test = format!("import os, pytest, {name} as it\nfrom unittest import mock\n{test}\n");
        repo.write(&format!("{name}.py"), source).write(&format!("test_{name}.py"), test);
    }
    let verdict = repo.check(&["--only", "mutation"]);
    for (name, ..) in cases {
        assert_eq!(
            statuses(&verdict, &format!("{name}.py")),
            "killed",
            "{name}: {}",
            verdict.0["problems"]
        );
    }
}

#[test]
fn a_change_of_tests_alone_does_not_look_like_one_whose_mutants_all_died() {
    let repo = Repo::new(&[("shop.py", "FEE = 4\n"), ("pytest.ini", "")]);
    let verdict =
        repo.write("test_shop.py", "import shop\ndef test():\n    assert shop.FEE\n").check(&[]);
    let checks = verdict.assert_pass().0["checks"].as_array().unwrap();
    let mutation = checks.iter().find(|it| it["name"] == "mutation").unwrap();
    assert_eq!(
        (&mutation["status"], &mutation["why"]),
        (&Value::from("skipped"), &Value::from("no source changed"))
    );
}

#[test]
fn a_go_mutant_that_eats_memory_is_stopped_at_the_cap() {
    let repo = super::go::shop();
    repo.write("landgate.toml", "[limits]\nmemory_mb = 300\n")
        .commit("Cap it")
        .git(&["branch", "-f", "main"]);
    repo.write("pad.go", "package shop\n\nfunc Pad(text string) string {\n\tfor len(text) < 2 {\n\t\ttext += text\n\t}\n\treturn text\n}\n");
    repo.write("pad_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestPad(t *testing.T) { if Pad(\"a\") != \"aa\" { t.Fail() } }\n");
    assert_eq!(statuses(&repo.check(&["--only", "mutation"]), "Pad"), "killed");
}

#[test]
fn a_shared_target_folder_and_an_edit_of_the_same_size_never_run_the_wrong_build() {
    let source = "pub fn fee() -> u32 { 4 }\n#[test]\nfn costs() { assert_eq!(fee(), 4); }\n";
    let repo = Repo::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", source)]);
    let shared = repo.root.with_file_name("target");
    for (fee, expected, reasons) in
        [("5", "5", &[][..]), ("6", "5", &["tests-failing"]), ("6", "6", &[])]
    {
        repo.write("src/lib.rs", source.replacen('4', fee, 1).replace('4', expected));
        // Git itself misses an edit of the same size and time within one second.
        repo.sh(&format!("touch -t 20000{fee}0{expected}0000 src/lib.rs"));
        let mut command = repo.command(BIN);
        command.args(["check", "--only", "tests,red-green", "--claim", "fix", "--format", "json"]);
        let verdict = Verdict(Ran::of(command.env("CARGO_TARGET_DIR", &shared), "").json());
        assert_eq!(
            verdict.0["reasons"].to_string().contains("tests-failing"),
            !reasons.is_empty(),
            "{fee} {expected}"
        );
        assert_eq!(
            verdict.0["receipts"].as_array().unwrap().len(),
            usize::from(reasons.is_empty()),
            "{fee} {expected}"
        );
        repo.commit("Edit");
    }
    assert!(!shared.exists());
}

#[test]
fn every_kind_of_crate_is_judged_beside_a_doctest_that_already_failed() {
    let library = "/// ```\n/// assert!(false);\n/// ```\npub const RATES: &str = include_str!(\"../../rates.txt\");\n";
    let repo = Repo::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"shop\", \"seven\"]\nresolver = \"2\"\n"),
        ("rates.txt", "4"),
        (
            "shop/Cargo.toml",
            &format!("{MANIFEST}[dependencies]\nseven = {{ path = \"../seven\" }}\n"),
        ),
        ("shop/src/lib.rs", library),
        ("shop/tests/rates.rs", "#[test]\nfn reads() { assert_eq!(shop::RATES, \"4\"); }\n"),
        (
            "seven/Cargo.toml",
            &format!("{}[lib]\nproc-macro = true\n", MANIFEST.replace("shop", "seven")),
        ),
        ("seven/src/lib.rs", ""),
    ]);
    repo.write("seven/src/lib.rs", "use proc_macro::TokenStream;\n#[proc_macro]\npub fn seven(_: TokenStream) -> TokenStream { number().to_string().parse().unwrap() }\nfn number() -> u32 { 7 }\n");
    repo.write(
        "shop/src/main.rs",
        "fn total() -> u32 { seven::seven!() }\nfn main() { std::process::exit(total() as i32) }\n",
    );
    repo.write("shop/tests/run.rs", "#[test]\nfn runs() { assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_shop\")).status().unwrap().code(), Some(7)); }\n");
    let verdict = repo.check(&["--only", "tests,mutation"]);
    verdict.assert_pass().problem("warn", "as it does on the base");
    assert_eq!(["number", "total"].map(|name| statuses(&verdict, name)), ["killed"; 2]);
}
