//! What a change says of itself. A claim only ever makes the gate stricter.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::Message;

/// Ordered by demand: a feature needs all that a fix does, and a requirement too.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Claim {
    Fix,
    Feature,
}

impl Claim {
    /// The strictest claim that any of the commits makes.
    pub fn of(commits: &[Message]) -> Option<Self> {
        commits.iter().filter_map(|commit| Self::in_message(&commit.text)).max()
    }

    // Hooks call this on every look-up, where compiling a regex would be most of the cost.
    fn in_message(text: &str) -> Option<Self> {
        let text = text.trim_start().to_lowercase();
        let (word, rest) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()));
        let after_scope = rest
            .strip_prefix('(')
            .and_then(|scope| scope.split_once(')'))
            .map_or(rest, |(_, after)| after);
        if matches!(word, "feat" | "feature")
            && after_scope.trim_start_matches('!').starts_with(':')
        {
            return Some(Self::Feature);
        }
        let words: Vec<&str> = text.split_whitespace().collect();
        let closes_an_issue = words.windows(2).any(|pair| {
            let number = pair[1]
                .split_once('#')
                .is_some_and(|(_, n)| n.starts_with(|c: char| c.is_ascii_digit()));
            number && is_fix(pair[0].trim_matches(|c: char| !c.is_alphanumeric()))
        });
        (is_fix(word) || closes_an_issue).then_some(Self::Fix)
    }
}

fn is_fix(word: &str) -> bool {
    matches!(word, "fix" | "fixes" | "fixed" | "fixing" | "bugfix" | "hotfix")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_are_read_from_subjects_and_closing_words() {
        for text in [
            "fix: a",
            "fix(cart)!: a",
            "Fix the cart",
            "Fixed it",
            "Tidy\n\nFixes #12",
            "a, fixes o/r#3",
        ] {
            assert_eq!(Claim::in_message(text), Some(Claim::Fix), "{text}");
        }
        for text in ["feat: a", "Feat(größe): a", "feat!: a\n\nFixes #1"] {
            assert_eq!(Claim::in_message(text), Some(Claim::Feature), "{text}");
        }
        for text in [
            "Fixture for carts",
            "fixup! a",
            "chore: prefix #1",
            "Tidy\n\nfix: later",
            "features listed",
        ] {
            assert_eq!(Claim::in_message(text), None, "{text}");
        }
    }
}
