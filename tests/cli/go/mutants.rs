//! A mutant's status must be what the same edit, made by hand, gets from plain `go test`.

use super::{MANIFEST, mutants, repo, shop, statuses};
use crate::repo::Ran;

/// One of each shape that a switch, or an edit by hand, can get wrong.
const AWKWARD: &str = r#"package shop

import (
	"errors"
	"strings"
)

type Flag bool

var names = map[int]string{1: "one"}

var limit uint8 = 4

func Split(text string) (n int, err error) {
	defer func() { n++ }()
	head, rest, found := strings.Cut(text, ",")
	if !found {
		return 0, errors.New("no comma")
	}
	size := len(head) * 2
	extra, err := count(rest)
	if err != nil {
		return 0, err
	}
	{
		size := size + extra
		n = size
	}
	return
}

func count(text string) (int, error) { return len(text), nil }

func Find(rows [][]int) Flag {
	hits := 0
outer:
	for i := 0; i < len(rows); i += 1 {
		for _, cell := range rows[i] {
			if _, ok := names[cell]; ok {
				continue outer
			}
			hits++
		}
	}
	return hits == int(limit)
}
"#;
const AWKWARD_TEST: &str = r#"package shop

import "testing"

func TestAwkward(t *testing.T) {
	if n, err := Split("abc,de"); n != 9 || err != nil {
		t.Fail()
	}
	if !Find([][]int{{2, 1, 2}, {3, 3, 3}}) {
		t.Fail()
	}
}
"#;

#[test]
fn every_mutant_compiles_by_hand_and_fares_there_as_reported() {
    let repo = repo(&[("go.mod", &MANIFEST.1.replace("1.21", "1.12"))]);
    repo.write("awkward.go", AWKWARD).write("awkward_test.go", AWKWARD_TEST);
    let verdict = repo.commit("Add code").check(&["--only", "mutation"]);
    assert_eq!(
        statuses(&verdict),
        ["killed", "survived", "uncovered"],
        "{:#?}",
        mutants(&verdict).iter().find(|it| it["status"] == "unviable")
    );
    assert!(mutants(&verdict).len() > 30);
    // All of them go into one program, as packages, so that there is one link to pay for.
    let (mut imports, mut calls, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for (index, mutant) in mutants(&verdict).iter().enumerate() {
        let [start, end] = ["start_byte", "end_byte"]
            .map(|key| usize::try_from(mutant[key].as_u64().unwrap()).unwrap());
        let text =
            [&AWKWARD[..start], mutant["replacement"].as_str().unwrap(), &AWKWARD[end..]].concat();
        repo.write(&format!("m{index}/code.go"), text)
            .write(&format!("m{index}/check.go"), AWKWARD_TEST);
        imports.push(format!("import m{index} \"example.com/shop/m{index}\""));
        calls.push(format!("func TestM{index}(t *testing.T) {{ m{index}.TestAwkward(t) }}"));
        expected.push((index, mutant));
    }
    repo.write(
        "all/all_test.go",
        format!("package all\nimport \"testing\"\n{}\n{}\n", imports.join("\n"), calls.join("\n")),
    );
    repo.sh("go test -c -vet=off -o all.test ./all");
    for (index, mutant) in expected {
        let program = repo.root.join("all.test");
        let ran = Ran::of(
            repo.command(program.to_str().unwrap()).arg(format!("-test.run=^TestM{index}$")),
            "",
        );
        assert_eq!(ran.code != 0, mutant["status"] == "killed", "{mutant}");
    }
}

#[test]
fn a_constant_gets_builds_of_its_own() {
    let repo = shop(&[]);
    repo.edit("cart.go", "func Total", "const least = 1\n\nfunc Total").edit(
        "cart.go",
        "* count",
        "* max(count, least)",
    );
    let verdict = repo.commit("Charge for one at least").check(&["--only", "mutation"]);
    let constant: Vec<_> = mutants(&verdict)
        .iter()
        .filter(|it| it["line"] == 3)
        .map(|it| [&it["replacement"], &it["status"]])
        .collect();
    assert_eq!(constant, [["2", "survived"], ["0", "survived"]]);
    repo.edit("cart_test.go", "got != 12", "got != 12 || Total(5, 0) != 5");
    assert_eq!(
        statuses(repo.commit("Test it").check(&["--only", "mutation"]).assert_pass()),
        ["killed"]
    );
}

#[test]
fn comments_layout_and_other_spellings_are_no_change() {
    let repo = shop(&[("keep.go", "package shop\n\nfunc Keep(it interface{}) { Total(1, 2) }\n")]);
    repo.edit("keep.go", "interface{}) { Total", "any) { _ = Total");
    let spaced = repo
        .read("cart.go")
        .replace("price * count", "(price *\n\t\tcount) // in cents")
        .replace('\n', "\r\n");
    let verdict = repo.write("cart.go", spaced).commit("fix: say the unit").check(&[]);
    assert!(mutants(verdict.assert_pass()).is_empty());
}

#[test]
fn a_named_constant_is_not_replaced_by_a_zero_that_it_may_be() {
    let source = "package shop\n\ntype Mode int\n\nconst (\n\tErrorOut Mode = iota\n\tGoOn\n)\n
func ModeOf(lax bool) Mode {\n\tif lax {\n\t\treturn GoOn\n\t}\n\treturn ErrorOut\n}\n";
    let test = "package shop\n\nimport \"testing\"\n
func TestMode(t *testing.T) {\n\tif ModeOf(true) != GoOn || ModeOf(false) != ErrorOut {\n\t\tt.Fail()\n\t}\n}\n";
    let repo = shop(&[]);
    repo.write("mode.go", source).write("mode_test.go", test);
    assert_eq!(statuses(&repo.check(&["--only", "mutation"])), ["killed"]);
}
