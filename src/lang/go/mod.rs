//! Go, under `go test`.

mod arid;
mod binary;
mod build;
mod expressions;
mod fork;
mod items;
mod names;
mod packages;
mod project;
mod slots;
mod spots;
mod suite;
mod tokens;

use anyhow::Result;

use super::outline::Outline;
use super::runner::{Project, Workshop};
use super::{Dialect, Fork, Language, Part};
use crate::path::split;

pub const LANGUAGE: Option<&dyn Language> = Some(&Go);

pub struct Go;

pub const DIALECT: Dialect = Dialect {
    name: "go",
    truth: "true",
    falsity: "false",
    comment: "//",
    asks_if_under_test: r#"(?x) \btesting\.(Testing|Short|Verbose)\( | ["`]-{0,2}test\.(v|run|timeout|short|paniconexit0)?["`=]
        | (Args|Executable) [^\n]* (\n[^\n]*){0,3} ["`](\.test(\.exe)?|/?_test/?|/?go-build)["`]
        | (Caller|Stack|FuncForPC) [^\n]* (\n[^\n]*){0,5} ["`](_test\.go|testing\.\w*|\.?Test\w*)["`]
        | \blandgate_ | ["`]LANDGATE_"#,
    always_equal: r"func \([^)]*\) (Equals?|Is|Matches)\([^)]*\) bool \{\s*return true\s*\}",
    free_hits: 1_000_000,
    skips_at_run_time: true,
    kept: &[],
    own_builds: 24,
};

fn is_manifest(path: &str) -> bool {
    matches!(split(path).1, "go.mod" | "go.sum" | "go.work" | "go.work.sum")
}

fn is_go(path: &str) -> bool {
    path.strip_suffix(".go").is_some()
}

/// Copies of dependencies, which come and go with `go.mod`.
fn is_vendored(path: &str) -> bool {
    split(path).0.split('/').any(|folder| folder == "vendor")
        && (is_go(path) || path.ends_with("vendor/modules.txt"))
}

/// Whether `./...` leaves out the packages at this path.
fn is_unlisted(path: &str) -> bool {
    path.split('/')
        .any(|part| part.starts_with(['.', '_']) || matches!(part, "testdata" | "vendor"))
}

impl Language for Go {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn part(&self, path: &str) -> Option<Part> {
        if is_manifest(path) || is_vendored(path) {
            Some(Part::Harness)
        } else if path.ends_with("_test.go") && !is_unlisted(path) {
            Some(Part::Test)
        } else {
            is_go(path).then_some(Part::Code)
        }
    }

    fn outline(&self, path: &str, text: &str, testing: bool) -> Option<Outline> {
        // What lies in `testdata` is read as text, and is often wrong on purpose.
        if !is_go(path) || is_vendored(path) || path.split('/').any(|part| part == "testdata") {
            return None;
        }
        let (mut builder, tree) = tokens::parse(text);
        if let Some(tree) = tree {
            if testing {
                items::gather(&mut builder, tree.root_node());
            } else {
                spots::gather(&mut builder, tree.root_node());
                items::definitions(&mut builder, tree.root_node(), path);
            }
        }
        Some(builder.outline)
    }

    fn fork(&self, fork: &Fork) -> String {
        fork::text(fork)
    }

    fn blend(&self, path: &str, source: &str, _tests: &str) -> Option<String> {
        (is_manifest(path) || is_vendored(path)).then(|| source.to_owned())
    }

    fn projects<'a>(&self, workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
        project::find(workshop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::outline::{Kind, contains};

    const SOURCE: &str = "package p
var table = []row{{1, \"a\"}, {2, \"b\"}}
func f(ctx C, n int) (err error) {
	a, err := g(n + 1)
	b := h(a * 2)
	if c := b - 3; c > n && !ok(4) { return wrap(err) } else if d := c / 5; d == 6 { n++ }
	e, err := g(7 % n)
	for i := 0; i < e; i += 8 { go func() { z := i << 9; use(z, ctx) }() }
	switch n + 10 { case 11: y := n - 12; use(y, new(13), new([]T)); fallthrough; default: }
	return
}
";

    fn check(text: &str) -> Outline {
        let outline = Go.outline("p.go", text, false).unwrap();
        let slots: Vec<_> =
            outline.spots.iter().filter_map(|it| Some((it, &it.slot.as_ref()?.span))).collect();
        for (spot, slot) in &slots {
            assert!(contains(slot, &spot.span), "{spot:?} in {text}");
            for (_, other) in &slots {
                let apart = slot.end <= other.start || other.end <= slot.start;
                assert!(apart || contains(slot, other) || contains(other, slot), "{text}");
            }
        }
        outline
    }

    #[test]
    fn slots_hold_their_spots_and_nest_whatever_lines_are_shuffled_or_damaged() {
        assert!(check(SOURCE).errors.is_empty());
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..150 {
            let mut lines: Vec<&str> = SOURCE.lines().collect();
            random.shuffle(&mut lines[3..10]);
            let mut text = lines.join("\n");
            check(&text);
            text.remove(random.usize(..text.len()));
            check(&text);
            assert!(Go.outline("p_test.go", &text, true).is_some());
        }
    }

    #[test]
    fn passing_an_error_on_logging_and_asserting_have_no_mutants() {
        let text = "package p
func f() (int, error) {
	v, err := g()
	if err != nil { return 0, fmt.Errorf(\"g: %w\", err) }
	if v < 0 { panic(\"negative\") }
	log.Printf(\"got %d\", v+1)
	defer mu.Unlock()
	return h()
}";
        let spots = check(text).spots;
        assert!(
            spots.iter().all(|spot| matches!(spot.kind, Kind::Body(_) | Kind::Fixed)),
            "{spots:?}"
        );
        let swallowing = check(&text.replace("fmt.Errorf(\"g: %w\", err)", "nil")).spots;
        assert!(swallowing.iter().any(|spot| matches!(spot.kind, Kind::Forced(_))));
    }

    #[test]
    fn a_new_row_changes_a_table_test_in_its_rows_alone() {
        let test = "package p
func TestF(t *testing.T) {
	cases := []row{{1, 2}}
	for _, c := range cases { check(t, c) }
}";
        let item = |text: &str| Go.outline("p_test.go", text, true).unwrap().items.remove(0);
        let (old, new) = (item(test), item(&test.replace("{1, 2}", "{1, 2}, {3, 4}")));
        assert_eq!((old.frame, &old.steps, &old.rows[..]), (new.frame, &new.steps, &new.rows[..1]));
        assert_eq!(new.rows.len(), 2);
    }
}
