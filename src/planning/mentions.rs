//! Finding the ids of requirements and findings in a test, in whatever style code spells them.

use std::collections::{HashMap, HashSet};

use crate::evidence::Test;

/// A run of digits, or a word of a name: `testCart02` has three.
struct Part {
    text: String,
    /// What stands between it and the part before it.
    gap: Gap,
    /// Whether it may be part of a variable's name, where `user1` does not mean `USER-1`.
    incidental: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Gap {
    /// Nothing, and no capital marks a new word: the `a` of `02a`, the `1` of `T1`.
    Glued,
    Dot,
    Dash,
    /// A capital, `_` or a space.
    Joint,
    Break,
}

/// The first line is taken for a name, and the rest for code with markers and comments.
fn parts(text: &str) -> Vec<Part> {
    let mut in_code = false;
    let mut parts: Vec<Part> = Vec::new();
    let (mut before, mut last) = ('\n', '\n');
    for c in text.chars() {
        in_code = c == '\n' || (in_code && !matches!((last, c), (_, '#' | '@') | ('/', '/' | '*')));
        if c.is_alphanumeric() {
            let gap = if !last.is_alphanumeric() {
                Some(match last {
                    _ if !before.is_alphanumeric() => Gap::Break,
                    '.' => Gap::Dot,
                    '-' | '‑' | '–' => Gap::Dash,
                    '_' | ' ' => Gap::Joint,
                    _ => Gap::Break,
                })
            } else if c.is_uppercase() && !last.is_uppercase() {
                Some(Gap::Joint)
            } else {
                (c.is_numeric() != last.is_numeric()).then_some(Gap::Glued)
            };
            parts.extend(gap.map(|gap| Part { text: String::new(), gap, incidental: false }));
            if let Some(part) = parts.last_mut() {
                part.text.extend(c.to_lowercase());
                part.incidental |= in_code && c.is_lowercase();
            }
        }
        (before, last) = (last, c);
    }
    parts
}

/// The form in which ids are compared: `CART-02`, `cart_02` and `Cart02` are one id.
pub fn key(id: &str) -> String {
    parts(id).into_iter().map(|part| part.text).collect::<Vec<_>>().join("-")
}

/// A set of ids to look for.
pub struct Ids {
    keys: HashSet<String>,
    /// For each first part, the most parts that an id starting so has.
    longest: HashMap<String, usize>,
}

impl Ids {
    pub fn new<'a>(ids: impl IntoIterator<Item = &'a str>) -> Self {
        let keys: HashSet<String> = ids.into_iter().map(key).collect();
        let mut longest: HashMap<String, usize> = HashMap::new();
        for key in &keys {
            let first = key.split('-').next().unwrap_or_default();
            let most = longest.entry(first.to_owned()).or_default();
            *most = key.split('-').count().max(*most);
        }
        Self { keys, longest }
    }

    /// The tests that name each id, by the id's [`key`].
    pub fn tests<'t>(&self, tests: impl Iterator<Item = &'t Test>) -> HashMap<&str, Vec<&'t Test>> {
        let mut found: HashMap<&str, Vec<&Test>> = HashMap::new();
        for test in tests {
            for key in self.named_in(&format!("{}\n{}", test.id, test.text)) {
                found.entry(key).or_default().push(test);
            }
        }
        found
    }

    /// The longest id wins, so that naming `SUB-CART-02` does not name `CART-02` too.
    fn named_in(&self, text: &str) -> HashSet<&str> {
        let parts = parts(text);
        let mut found = HashSet::new();
        let mut rest = &parts[..];
        while let Some(first) = rest.first() {
            let most = self.longest.get(&first.text).map_or(0, |&most| most.min(rest.len()));
            let hit = (1..=most).rev().find_map(|count| Some((self.id_at(rest, count)?, count)));
            found.extend(hit.map(|(key, _)| key));
            rest = &rest[hit.map_or(1, |(_, count)| count)..];
        }
        found
    }

    fn id_at(&self, parts: &[Part], count: usize) -> Option<&str> {
        let (id, after) = parts.split_at(count);
        let goes_on = after.first().is_some_and(|next| {
            next.gap == Gap::Glued
                || (next.gap == Gap::Dot && next.text.starts_with(char::is_numeric))
        });
        let is_variable = id[0].incidental && id[1..].iter().all(|part| part.gap != Gap::Dash);
        if goes_on || is_variable || id[1..].iter().any(|part| part.gap == Gap::Break) {
            return None;
        }
        let key = id.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("-");
        self.keys.get(&key).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_named_in_any_style_but_never_by_a_look_alike() {
        let ids = Ids::new(["CART-02", "SUB-CART-02", "CART-2"]);
        for text in [
            "def test_cart_02_refuses():",
            "t\n# Covers cart_02.",
            "t\n    \"\"\"CART 02.\"\"\"",
            "t\n    covers(\"cart-02\")",
            "t\n@pytest.mark.cart_02",
            "@pytest.mark.req(\"cart-02\")",
            "func TestCart02Refuses(t *testing.T)",
            "test_x[CART-02]",
            "it('Cart 02: refuses')",
        ] {
            assert_eq!(ids.named_in(text), HashSet::from(["cart-02"]), "{text}");
        }
        for text in [
            "CART-021",
            "CART-02a",
            "CART-02.1",
            "MINICART-02",
            "Cart(2)",
            "cart[2]",
            "cart - 2",
            "t\ncart2 = Cart2()",
            "",
        ] {
            assert_eq!(ids.named_in(text), HashSet::new(), "{text}");
        }
        assert_eq!(ids.named_in("test_sub_cart_02"), HashSet::from(["sub-cart-02"]));
    }
}
