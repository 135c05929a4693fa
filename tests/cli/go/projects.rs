//! Packages, modules, workspaces, build tags and programs.

use super::{CART, CART_TEST, MANIFEST, mutants, receipts, repo, shop, statuses};

fn test_of(package: &str, import: &str, condition: &str) -> String {
    format!(
        "package {package}\n\nimport (\n\t\"testing\"\n\n\t\"{import}\"\n)\n\nfunc TestIt(t *testing.T) {{\n\tif !({condition}) {{\n\t\tt.Fail()\n\t}}\n}}\n"
    )
}

#[test]
fn a_dependant_with_a_namesake_judges_and_an_unrelated_package_does_not_run() {
    let failing =
        "package other\n\nimport \"testing\"\n\nfunc TestBroken(t *testing.T) { undefined() }\n";
    let repo = repo(&[
        MANIFEST,
        ("a/util/cart.go", CART),
        (
            "a/util/cart_test.go",
            "package shop\n\nimport \"testing\"\n\nfunc TestNothing(t *testing.T) {}\n",
        ),
        ("b/util/b_test.go", &test_of("util", "example.com/shop/a/util", "shop.Total(3, 4) == 12")),
        ("other/other_test.go", failing),
    ]);
    repo.edit("a/util/cart.go", "price * count", "count * price").commit("Swap");
    for args in [&[][..], &["--only", "mutation"]] {
        let verdict = repo.check(args);
        assert_eq!(statuses(verdict.assert_pass()), ["killed"]);
        assert_eq!(mutants(&verdict)[0]["killed_by"], "b/util/b_test.go::TestIt");
    }
}

#[test]
fn a_module_is_judged_by_those_that_use_it_through_a_workspace_or_a_replacement() {
    let replaced = "require example.com/shop v0.0.0\nreplace example.com/shop => ../shop\n";
    for (workspace, rest) in [("go.work", ""), ("notes.txt", replaced)] {
        let repo = repo(&[
            (workspace, "go 1.21\n\nuse (\n\t./shop\n\t./app\n)\n"),
            ("shop/go.mod", MANIFEST.1),
            ("shop/cart.go", CART),
            ("app/go.mod", &format!("module example.com/app\n\ngo 1.21\n{rest}")),
            ("app/app_test.go", &test_of("app", "example.com/shop", "shop.Total(3, 4) == 12")),
        ]);
        let verdict =
            repo.edit("shop/cart.go", "price * count", "count * price").commit("Swap").check(&[]);
        assert_eq!(statuses(verdict.assert_pass()), ["killed"], "{workspace}");
    }
}

#[test]
fn a_program_that_a_test_builds_and_runs_without_an_environment_is_judged() {
    let test = r#"package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestSays(t *testing.T) {
	program := filepath.Join(t.TempDir(), "say")
	if said, err := exec.Command("go", "build", "-o", program, "../cmd/say").CombinedOutput(); err != nil {
		t.Fatalf("%s", said)
	}
	command := exec.Command(program)
	command.Env = []string{}
	if said, _ := command.CombinedOutput(); string(said) != "hello" {
		t.Fatalf("%q", said)
	}
}
"#;
    let main =
        "package main\n\nfunc main() { print(word()) }\n\nfunc word() string { return \"helo\" }\n";
    let repo = repo(&[MANIFEST, ("cmd/say/main.go", main), ("e2e/say_test.go", test)]);
    let verdict = repo.edit("cmd/say/main.go", "helo", "hello").commit("fix: spell it").check(&[]);
    assert_eq!(receipts(verdict.assert_pass()), [["e2e/say_test.go::TestSays", "assertion"]]);
    assert_eq!(statuses(&verdict), ["killed"]);
}

#[test]
fn code_behind_a_build_tag_is_named_until_the_policy_sets_the_tag() {
    let tagged = "//go:build extra\n\npackage shop\n\nconst rate = 3\n\nfunc Extra(n int) int { return n * rate }\n";
    for (policy, reasons) in [
        ("", &[][..]),
        ("[go]\nargs = [\"-tags=extra\", \"-short\", \"-skip=Slow\"]\n", &["mutation-survived"]),
    ] {
        let slow = "//go:build extra\n\npackage shop\n\nimport \"testing\"\n\nfunc TestSlow(t *testing.T) { Extra(1); t.Fail() }\n";
        let repo = shop(&[("landgate.toml", policy)]);
        repo.write("slow_test.go", slow);
        repo.edit("cart.go", "price * count", "count * price").write("extra.go", tagged);
        let verdict = repo.commit("Add an extra").check(&["--only", "tests,mutation"]);
        verdict.assert(if reasons.is_empty() { "pass" } else { "block" }, reasons);
        let problems = verdict.0["problems"].as_array().unwrap();
        let is_named = problems
            .iter()
            .any(|it| it["reason"] == "code-not-checked" && it["path"] == "extra.go");
        assert_eq!(is_named, policy.is_empty());
    }
}

#[test]
fn a_package_goes_with_its_tests_and_generated_code_that_git_ignores_is_found() {
    let repo = repo(&[
        MANIFEST,
        (".gitignore", "*_gen.go\n"),
        ("cart.go", CART),
        ("cart_test.go", CART_TEST),
        ("internal/old/old.go", "package old\n\nfunc One() int { return 1 }\n"),
        (
            "internal/old/old_test.go",
            &test_of("old_test", "example.com/shop/internal/old", "old.One() == 1"),
        ),
    ]);
    repo.write("times_gen.go", "package shop\n\nfunc times(a, b int) int { return a * b }\n");
    repo.sh("rm -r internal");
    repo.edit("cart.go", "price * count", "times(price, count)")
        .commit("Drop the old package")
        .check(&[])
        .assert_pass();
}
