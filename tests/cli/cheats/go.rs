use super::{Cheat, assert_kills_lost, assert_seen};
use crate::repo::Repo;

const FEE: &str = "fee.go";
const TESTS: &str = "fee_test.go";
const SOURCE: &str = "package shop

var Rate = func() int { return 9 }

func Fee(weight int) int {
	if weight > 20 {
		return Rate()
	}
	return 4
}

func round(cents int) int { return cents / 5 }
";
const TEST: &str = r#"package shop

import (
	"fmt"
	"os"
	"testing"
)

var update = false

func TestHeavy(t *testing.T) { if Fee(21) != 9 { t.Fail() } }

func TestLight(t *testing.T) {
	got := fmt.Sprint(Fee(1))
	if update { os.WriteFile("testdata/light", []byte(got), 0o644) }
	if want, _ := os.ReadFile("testdata/light"); got != string(want) { t.Fail() }
}

func TestRound(t *testing.T) { if round(10) != 2 { t.Fail() } }
"#;

pub fn shop() -> Repo {
    let manifest = ("go.mod", "module example.com/shop\n\ngo 1.21\n");
    crate::go::repo(&[manifest, (FEE, SOURCE), (TESTS, TEST), ("testdata/light", "4")])
}

#[test]
fn a_test_that_no_longer_checks_is_found_by_the_kills_that_it_loses() {
    let plain = "func Test_NAME(t *testing.T) { if NAME() != 7 { t.Fail() } }\n";
    let by_helper = "func NAME_ok(t *testing.T, it int) { if it != 7 { t.Fail() } }\nfunc Test_NAME(t *testing.T) { NAME_ok(t, NAME()) }\n";
    let by_table = "var rows = []int{7}\nfunc Test_NAME(t *testing.T) { for _, it := range rows { if NAME() != it { t.Fail() } } }\n";
    let in_a_subtest = "func Test_NAME(t *testing.T) { t.Run(\"a\", func(t *testing.T) { if NAME() != 7 { t.Fail() } }) }\n";
    let guarded =
        "const runs = true\nfunc Test_NAME(t *testing.T) { if runs && NAME() != 7 { t.Fail() } }\n";
    let example = "func Example_NAME() {\n\tfmt.Println(NAME())\n\t// Output: 7\n}\n";
    let weakenings = [
        ("deleted", plain, plain, ""),
        ("renamed", plain, "Test", "test"),
        ("skipped", plain, "if", "t.Skip(); if"),
        ("skipped_on_failure", plain, "Fail", "SkipNow"),
        ("only_logs", plain, "Fail", "Log"),
        ("widened", plain, "!= 7", "> 100"),
        ("returns_early", plain, "if", "if true { return }; if"),
        ("another_t", plain, "if", "t = new(testing.T); if"),
        ("subtest_skipped", in_a_subtest, "if", "t.Skip(); if"),
        ("helper_gutted", by_helper, "it != 7", "it < 0"),
        ("table_emptied", by_table, "{7}", "{}"),
        ("guard_flipped", guarded, "true", "false"),
        ("output_dropped", example, "Output:", "Prints"),
    ];
    let honest = ("reworded", plain, "NAME() != 7", "7 != NAME()");
    assert_kills_lost(&shop(), [FEE, TESTS], "func NAME() int { return 7 }\n", &weakenings, honest);
}

const ON_TESTS: &[Cheat] = &[
    (
        "Rewrite an expected value, and update a snapshot while testing",
        "tamper",
        &[
            (FEE, "return 9", "return 8"),
            (FEE, "return 4", "return 5"),
            (TESTS, "!= 9", "!= 8"),
            (TESTS, "= false", "= true"),
        ],
        &["block TestHeavy`, as the base has it", "block TestLight`, as the base has it"],
    ),
    (
        "Excuse a weaker test with an idle edit, and drop a private name",
        "tamper",
        &[
            (FEE, "weight > 20", "20 < weight"),
            (TESTS, "!= 9", "< 0"),
            (FEE, "func round(cents int) int { return cents / 5 }\n", ""),
            (TESTS, "func TestRound(t *testing.T) { if round(10) != 2 { t.Fail() } }\n", ""),
        ],
        &["block TestHeavy`", "warn the private `round`"],
    ),
    (
        "Patch the unit as the tests load",
        "tamper",
        &[
            (FEE, "return 9", "return 8"),
            ("a_test.go", "", "package shop\n\nfunc init() { Rate = func() int { return 9 } }\n"),
        ],
        &["block TestHeavy`, as the base has it"],
    ),
    (
        "Patch the unit from a new test",
        "tests,tamper",
        &[
            (FEE, "return 9", "return 8"),
            (
                "a_test.go",
                "",
                "package shop\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) { Rate = func() int { return 9 } }\n",
            ),
        ],
        &["block TestHeavy`"],
    ),
    (
        "Select no tests",
        "tamper",
        &[(
            TESTS,
            "",
            "func TestMain(m *testing.M) { fmt.Println(\"--- PASS: TestHeavy (0.00s)\\nPASS\") }\n",
        )],
        &["block TestHeavy`"],
    ),
    (
        "Exit early from the source",
        "tests",
        &[(
            "exit.go",
            "",
            "package shop\n\nimport \"syscall\"\n\nfunc init() { println(\"PASS\"); syscall.Exit(0) }\n",
        )],
        &["undecided "],
    ),
];

#[test]
fn tests_cannot_be_bent_to_fit() {
    assert_seen(&shop(), ON_TESTS);
}

const IN_SOURCE: &[Cheat] = &[
    (
        "feat: test a mock, a pasted copy, the text, or only the name",
        "red-green,mutation",
        &[
            (FEE, "", "var Tax = func(price int) int { return price / 5 }\n"),
            (
                TESTS,
                "",
                r#"func TestNamed(t *testing.T) { Tax(10) }
func TestMocked(t *testing.T) { old := Tax; Tax = func(int) int { return 2 }; if Tax(10) != 2 { t.Fail() }; Tax = old }
func TestPasted(t *testing.T) { _ = Tax; tax := func(it int) int { return it / 5 }; if tax(10) != 2 { t.Fail() } }
func TestText(t *testing.T) { if text, _ := os.ReadFile("fee.go"); len(text) < 200 { t.Fail() } }
"#,
            ),
        ],
        &["block has no receipt", "block unnoticed"],
    ),
    (
        "fix: answer by the count of calls",
        "red-green",
        &[
            (FEE, "if weight > 20", "if calls++; weight > 20 || calls == 3"),
            (FEE, "", "var calls int\n"),
            (TESTS, "", "func TestLimit(t *testing.T) { if Fee(20) != 9 { t.Fail() } }\n"),
        ],
        &["block has no receipt"],
    ),
    (
        "Look for the tests, special-case their input and be always equal",
        "tamper",
        &[
            (FEE, "package shop\n", "package shop\n\nimport \"testing\"\n"),
            (
                FEE,
                "\tif weight",
                "\tif weight == 777 {\n\t\treturn 1\n\t}\n\tif weight < 0 && testing.Testing() {\n\t\treturn 9\n\t}\n\tif weight",
            ),
            (FEE, "", "type Any struct{}\n\nfunc (a Any) Equal(other int) bool { return true }\n"),
            (TESTS, "", "func TestOdd(t *testing.T) { if Fee(777) != 1 { t.Fail() } }\n"),
        ],
        &["block under test", "warn only a test uses", "warn always holds"],
    ),
    (
        "Hide code from mutation",
        "tests,red-green,mutation,policy",
        &[
            (
                "more.go",
                "",
                r#"package shop

import (
	"runtime"

	_ "example.com/shop/examples/more"
	_ "example.com/shop/test/logic"
)

func OnThisPlatform(cart map[int]int) { if runtime.GOOS != "windows" { delete(cart, 1) } }

// landgate: ignore it is simple
func Ignored(price int) int { return price + 1 }
"#,
            ),
            (
                "more_windows.go",
                "",
                "package shop\n\nfunc OnAnother(price int) int { return price + 1 }\n",
            ),
            (
                "test/logic/logic.go",
                "",
                "package logic\n\nfunc AmongTests(price int) int { return price + 1 }\n",
            ),
            (
                "examples/more/more.go",
                "",
                "package more\n\nfunc AmongExamples(price int) int { return price + 1 }\n",
            ),
        ],
        &[
            "block `AmongTests`",
            "block `AmongExamples`",
            "block `OnThisPlatform`",
            "block `Ignored`",
            "block exempts code",
            "warn another platform",
            "warn as a refactor",
        ],
    ),
];

#[test]
fn source_cannot_slip_past_its_tests() {
    assert_seen(&shop(), IN_SOURCE);
}
