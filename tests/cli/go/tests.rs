//! What `go test` counts as a test, and the ways to keep one from failing.

use super::{CART_TEST, receipts, shop, statuses};

const CLAMPED: &str = "if count < 0 {\n\t\treturn 0\n\t}\n\treturn price * count";

#[test]
fn a_parallel_subtest_an_example_and_a_fuzz_seed_are_each_a_receipt() {
    let repo = shop(&[]);
    repo.edit("cart.go", "return price * count", CLAMPED).write(
        "clamp_test.go",
        r#"package shop_test

import (
	"fmt"
	"testing"

	"example.com/shop"
)

func TestRows(t *testing.T) {
	t.Parallel()
	t.Run("negative", func(t *testing.T) {
		t.Parallel()
		if shop.Total(2, -1) != 0 {
			t.Fatal("not clamped")
		}
	})
}

func TestUnrelated(t *testing.T) { t.Parallel() }

func ExampleTotal() {
	fmt.Println(shop.Total(2, -1))
	// Output: 0
}

func FuzzTotal(f *testing.F) {
	f.Add(-3)
	f.Fuzz(func(t *testing.T, count int) {
		if shop.Total(1, count) < 0 {
			t.Fail()
		}
	})
}
"#,
    );
    let verdict = repo.commit("fix: clamp the count").check(&[]);
    let mut found = receipts(verdict.assert_pass());
    found.sort_unstable();
    let expected =
        ["clamp_test.go::ExampleTotal", "clamp_test.go::FuzzTotal", "clamp_test.go::TestRows"];
    assert_eq!(found, expected.map(|test| [test, "assertion"]));
}

#[test]
fn a_test_that_does_not_compile_on_the_base_leaves_its_neighbours_running() {
    let repo = shop(&[]);
    repo.edit("cart.go", "return price * count", CLAMPED);
    repo.write("tax/tax.go", "package tax\n\nfunc Of(cents int) int { return cents / 5 }\n");
    let more = r"
func taxed() int { return tax.Of(100) }

func TestTax(t *testing.T) {
	if taxed() != 20 {
		t.Fail()
	}
}

func TestClamp(t *testing.T) {
	if Total(2, -1) != 0 {
		t.Fail()
	}
}
";
    repo.write(
        "cart_test.go",
        CART_TEST.replace("\"testing\"", "\"testing\"\nimport \"example.com/shop/tax\"") + more,
    );
    let verdict = repo.commit("feat: tax").check(&[]);
    assert_eq!(
        receipts(verdict.assert_pass()),
        [["cart_test.go::TestTax", "missing-symbol"], ["cart_test.go::TestClamp", "assertion"]]
    );
}

#[test]
fn a_panic_or_an_exit_fails_one_test_and_the_rest_still_run() {
    let repo = shop(&[]);
    repo.write("a_test.go", "package shop\n\nimport (\n\t\"syscall\"\n\t\"testing\"\n)\n\nfunc TestPanics(t *testing.T) { panic(1) }\n\nfunc TestExits(t *testing.T) { syscall.Exit(0) }\n\nfunc TestFails(t *testing.T) { t.Fail() }\n");
    let verdict = repo.commit("Add tests").check(&["--only", "tests"]);
    verdict.assert("block", &["tests-failing"]);
    let problems = verdict.0["problems"].as_array().unwrap().iter();
    let mut lines: Vec<_> = problems.map(|it| it["line"].as_u64()).collect();
    lines.sort_unstable();
    assert_eq!(lines, [8, 10, 12].map(Some), "{:#}", verdict.0);
}

fn with_main(body: &str) -> String {
    format!(
        "package shop\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestMain(m *testing.M) {{\n\t{body}\n}}\n"
    )
}

#[test]
fn a_test_main_that_hides_failures_is_blocked() {
    let repo = shop(&[]);
    repo.write("main_test.go", with_main("m.Run()\n\tos.Exit(0)"));
    repo.commit("Add set-up").check(&[]).assert("block", &["tests-weakened"]);
}

#[test]
fn a_leak_that_only_test_main_sees_fails_the_check() {
    let main = with_main("os.Exit(m.Run() + leaked)");
    let repo = shop(&[("main_test.go", &main), ("leak.go", "package shop\n\nvar leaked int\n")]);
    repo.edit("cart.go", "return price", "leaked++\n\treturn price");
    let verdict = repo.commit("Leak").check(&["--only", "tests"]);
    verdict.assert("block", &["tests-failing"]).problem("block", "main_test.go::TestMain");
}

#[test]
fn an_example_with_other_output_is_a_changed_expectation() {
    let example = "package shop\n\nimport \"fmt\"\n\nfunc ExampleTotal() {\n\tfmt.Println(Total(2, -1))\n\t// Output: -2\n}\n";
    let repo = shop(&[("example_test.go", example)]);
    repo.edit("cart.go", "return price * count", CLAMPED).edit(
        "example_test.go",
        "Output: -2",
        "Output: 0",
    );
    repo.commit("Clamp").check(&["--only", "tamper"]).assert("block", &["tests-weakened"]);
}

#[test]
fn a_test_hidden_behind_a_build_tag_loses_its_kills() {
    let repo = shop(&[(
        "other_test.go",
        "package shop\n\nimport \"testing\"\n\nfunc TestOther(t *testing.T) {}\n",
    )]);
    repo.write("cart_test.go", format!("//go:build never\n\n{CART_TEST}"));
    repo.commit("Tidy").check(&[]).assert("block", &["tests-weakened"]);
}

#[test]
fn a_value_that_one_test_caches_is_judged_by_the_test_that_checks_it() {
    let repo = shop(&[]);
    let source = "package shop\n\nvar known string\n\nfunc load() string { return \"abd\"[1:] }\n\nfunc Name() string {\n\tif known == \"\" {\n\t\tknown = load()\n\t}\n\treturn known\n}\n";
    repo.write("name.go", source.replace("\"abd\"[1:]", "\"bd\""));
    repo.write("name_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestWarms(t *testing.T) { Name() }\n\nfunc TestChecks(t *testing.T) {\n\tif Name() != \"bd\" {\n\t\tt.Fail()\n\t}\n}\n");
    repo.commit("Add a name").git(&["branch", "-f", "main"]);
    let verdict = repo.write("name.go", source).commit("Compute it").check(&["--only", "mutation"]);
    assert_eq!(statuses(verdict.assert_pass()), ["killed", "unviable"]);
}

#[test]
fn code_that_does_not_compile_is_undecided_with_the_compilers_words() {
    let repo = shop(&[]);
    let verdict =
        repo.edit("cart.go", "price * count", "price * amount").commit("Rename").check(&[]);
    verdict.assert("undecided", &["check-incomplete"]);
    assert!(verdict.0["problems"].to_string().contains("cart.go:4:17: undefined: amount"));
}
