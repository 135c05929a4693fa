//! Making one test fail, in the text of its file.

use regex::Regex;

use crate::lang::outline::{Item, Span, indent_at};
use crate::path::extension;

/// Ends where a function's first statement can stand.
const BRACE: &str = r"(\)|=>|\bthrows [\w.,\s]+|\)\s*:\s*\w+)\s*\{";

/// Extensions, what opens a test's body in them, and a statement that fails.
const PLANTS: [(&str, &str, &str); 10] = [
    ("js cjs mjs jsx ts cts mts tsx", BRACE, r#"if (Math.PI > 0) throw new Error("planted");"#),
    ("java groovy", BRACE, r#"if (true) throw new AssertionError("planted");"#),
    ("kt", BRACE, r#"if (true) throw AssertionError("planted");"#),
    ("scala", r"(\)|\bin)\s*\{", r#"if (true) throw new AssertionError("planted");"#),
    ("cs", BRACE, r#"if (System.Math.Abs(1) > 0) throw new System.Exception("planted");"#),
    ("php", BRACE, r#"throw new \Exception("planted");"#),
    ("go", BRACE, r#"panic("planted");"#),
    ("rs", BRACE, "assert!(std::hint::black_box(false));"),
    ("py", r"\)( *->[^:\n]+)?: *(#.*)?\r?\n\s*", r#"raise AssertionError("planted")"#),
    ("rb exs cr", r"(\bdo\b|\bdef )[^\n]*\n\s*", r#"raise "planted""#),
];

/// `text` with a failure at the start of the test called `name`, if that place can be found.
pub fn failing(path: &str, text: &str, items: &[Item], name: &str) -> Option<String> {
    let (_, opener, statement) =
        PLANTS.iter().find(|(known, ..)| known.split(' ').any(|it| it == extension(path)))?;
    let item = items.iter().find(|item| item.name == name);
    let span = item.map(|item| item.span.clone()).or_else(|| titled(text, name))?;
    let at = span.start + Regex::new(opener).ok()?.find(&text[span])?.end();
    Some(format!("{}{statement}\n{}{}", &text[..at], indent_at(text, at), &text[at..]))
}

/// The three lines from the only one that holds the end of a title, for a file with no outline.
fn titled(text: &str, title: &str) -> Option<Span> {
    let endings =
        std::iter::once(title).chain(title.match_indices(' ').map(|(at, _)| &title[at + 1..]));
    let ending = endings.map(|it| it.trim_end_matches("()")).find(|it| text.contains(it))?;
    let (first, last) = (text.find(ending)?, text.rfind(ending)?);
    let start = text[..first].rfind('\n').map_or(0, |end| end + 1);
    let mut lines = text[start..].split_inclusive('\n');
    let head = lines.next()?;
    // In RSpec's `it("adds") { … }` the next `do` would be another test's.
    let rest = if head.trim_end().ends_with('}') { 0 } else { lines.take(2).map(str::len).sum() };
    (first == last).then_some(start..start + head.len() + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_planted_in_the_named_test_or_nowhere() {
        let spec = "describe Cart do\n  it('is empty') { empty }\n  it 'adds up' do\n    check\n  end\nend\n";
        let planted = failing("cart_spec.rb", spec, &[], "Cart adds up").unwrap();
        assert!(
            planted.contains("  it 'adds up' do\n    raise \"planted\"\n    check\n"),
            "{planted}"
        );
        assert_eq!(failing("cart_spec.rb", spec, &[], "Cart is empty"), None);
        assert_eq!(failing("cart_spec.lua", spec, &[], "Cart adds up"), None);
    }
}
