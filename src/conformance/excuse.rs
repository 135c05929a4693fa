//! Whether a reason says anything. Whether it is true is for a reviewer to judge.

const MIN_WIDTH: usize = 8;
const MIN_LETTERS: usize = 5;
const MARKERS: &str = "todo tbd tba tbc fixme xxx wip placeholder lorem";
/// A reason made of these alone only repeats the status, or puts the answer off.
const FILLER: &str = "a above applicable applies apply as be because below blah case decided determined \
    ditto do does doesn done dummy explain fill filled for goes here ignore ignored in irrelevant is it \
    later me n na need needed no none not nothing now our out pending project reason relevant required \
    rule same scope see skip skipped some t text the this to unknown us why yet of foo bar baz";
const KEY_RUNS: &str = "qwertyuiopasdfghjklzxcvbnm abcdefghijklmnopqrstuvwxyz asdfjkl";

/// What makes `reason` no reason, as words that follow "the reason".
pub fn fault(reason: &str) -> Option<&'static str> {
    let reason = reason.trim();
    let lower = reason.to_lowercase();
    let words: Vec<&str> = words_of(&lower).collect();
    let letters: String = lower.chars().filter(|c| c.is_alphabetic()).collect();
    let among = |list: &str, word: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    // "The todo list has no cache" is a reason; one that opens with the marker, or shouts it, is not.
    let marked = words.first().is_some_and(|word| among(MARKERS, word))
        || words_of(reason).any(|word| among(MARKERS, word) && !word.contains(char::is_lowercase));
    let inside =
        |open, close| reason.starts_with(open) && reason.trim_end_matches('.').ends_with(close);
    if reason.is_empty() {
        Some("is empty")
    } else if inside('[', ']') || inside('<', '>') || inside('{', '}') {
        Some("is a bracketed placeholder")
    } else if marked || (!words.is_empty() && words.iter().all(|word| among(FILLER, word))) {
        Some("is a placeholder")
    } else if width(reason) < MIN_WIDTH || width(&letters) < MIN_LETTERS {
        Some("is too short")
    } else if repeats(&letters) || KEY_RUNS.contains(&letters) {
        Some("is only repeated or idle characters")
    } else {
        None
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// A character of Chinese, Japanese or Korean says about as much as two letters.
fn width(text: &str) -> usize {
    text.chars().map(|c| if c >= '\u{2e80}' && c.is_alphabetic() { 2 } else { 1 }).sum()
}

fn repeats(letters: &str) -> bool {
    let mut runs: Vec<char> = letters.chars().collect();
    let count = runs.len();
    let periodic = (1..=(count / 2).min(32)).any(|period| runs[period..] == runs[..count - period]);
    runs.dedup();
    let drawn_out = runs.len() * 2 < count;
    runs.sort_unstable();
    runs.dedup();
    periodic || drawn_out || runs.len() < 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_honest_reasons_pass() {
        for reason in [
            "no cache",
            "stateless",
            "no UI/DB",
            "CLI only",
            "no queue (yet)",
            "the todo list has no queue",
            "not applicable: nothing is stored",
            "没有缓存",
            "нет кэша",
        ] {
            assert_eq!(fault(reason), None, "{reason}");
        }
    }

    #[test]
    fn each_kind_of_empty_reason_is_named() {
        for (reasons, cause) in [
            (&[" "][..], "empty"),
            (&["unused", "no db", "12345678", "ok.........", "--------"], "short"),
            (&["[explain why here]", "<a good reason>.", "{{ reason }}"], "bracketed"),
            (
                &["TODO later", "todo: ask the team", "ask the team, TBD", "Lorem ipsum dolor"],
                "a placeholder",
            ),
            (
                &[
                    "Not applicable.",
                    "doesn't apply here",
                    "n/a n/a n/a",
                    "see above",
                    "to be determined",
                ],
                "a placeholder",
            ),
            (
                &[
                    "xxxxxxxx",
                    "ab ab ab ab",
                    "asdf asdf asdf",
                    "aaaabbbbcccc",
                    "qwertyui",
                    "abcdefgh",
                ],
                "repeated",
            ),
        ] {
            for reason in reasons {
                assert!(
                    fault(reason).is_some_and(|it| it.contains(cause)),
                    "{reason}: {:?}",
                    fault(reason)
                );
            }
        }
    }
}
