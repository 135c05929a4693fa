//! Vitest's in-source tests, which stand in `if (import.meta.vitest) { … }`.

use super::syntax;
use crate::lang::outline::{Span, replace_all};

pub const GUARD: &str = "import.meta.vitest";

/// One version of a file's source with another version's tests.
pub fn blend(source: &str, tests: &str) -> Option<String> {
    let (ours, theirs) = (blocks(source)?, blocks(tests)?);
    let mut theirs = theirs.into_iter().map(|span| &tests[span]);
    let edits = ours.into_iter().map(|span| (span, theirs.next().unwrap_or("").to_owned()));
    let blended = replace_all(source, edits.collect());
    Some(theirs.fold(blended, |text, block| format!("{text}\n{block}\n")))
}

fn blocks(text: &str) -> Option<Vec<Span>> {
    if !text.contains(GUARD) {
        return Some(Vec::new());
    }
    // Between them, these grammars read every kind of file.
    let mut outlines =
        ["a.tsx", "a.ts"].into_iter().filter_map(|it| syntax::outline(it, text, false));
    Some(outlines.find(|outline| outline.errors.is_empty())?.inline_tests)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_swapped_added_and_removed() {
        let with = |code: &str, test: &str| format!("{code}\nif ({GUARD}) {{ {test} }}\n");
        assert_eq!(
            blend(&with("<A>a", "old()"), &with("<b/>", "now()")),
            Some(with("<A>a", "now()"))
        );
        assert_eq!(blend("a", &with("b", "now()")), Some(with("a", "now()")));
        assert_eq!(blend(&with("a", "old()"), "b").unwrap().trim(), "a");
    }
}
