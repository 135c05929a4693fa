//! The operator table: what each kind of spot can be replaced with, in any language.

use crate::lang::Dialect;
use crate::lang::outline::Kind;

/// An operator, the name of its family, and what takes its place.
const SWAPS: &[(&str, &str, &[&str])] = &[
    ("<", "comparison", &["<=", ">="]),
    ("<=", "comparison", &["<", ">"]),
    (">", "comparison", &[">=", "<="]),
    (">=", "comparison", &[">", "<"]),
    ("==", "comparison", &["!="]),
    ("!=", "comparison", &["=="]),
    ("===", "comparison", &["!=="]),
    ("!==", "comparison", &["==="]),
    ("is", "comparison", &["is not"]),
    ("is not", "comparison", &["is"]),
    ("in", "comparison", &["not in"]),
    ("not in", "comparison", &["in"]),
    ("and", "logical", &["or"]),
    ("or", "logical", &["and"]),
    ("&&", "logical", &["||"]),
    ("||", "logical", &["&&"]),
    ("??", "logical", &["&&"]),
    ("+", "arithmetic", &["-"]),
    ("-", "arithmetic", &["+"]),
    ("*", "arithmetic", &["/"]),
    ("/", "arithmetic", &["*"]),
    ("//", "arithmetic", &["*"]),
    ("%", "arithmetic", &["*"]),
    ("**", "arithmetic", &["*"]),
    ("<<", "arithmetic", &[">>"]),
    (">>", "arithmetic", &["<<"]),
    (">>>", "arithmetic", &["<<"]),
    ("&", "arithmetic", &["|"]),
    ("|", "arithmetic", &["&"]),
    ("^", "arithmetic", &["&"]),
    ("++", "arithmetic", &["--"]),
    ("--", "arithmetic", &["++"]),
    ("..", "comparison", &["..="]),
    ("..=", "comparison", &[".."]),
];

/// The name of the operator and each replacement for `original`. A constant, which may be all that
/// there is to mutate, is moved both ways.
pub fn mutations(
    kind: &Kind,
    original: &str,
    dialect: &Dialect,
    constant: bool,
) -> (&'static str, Vec<String>) {
    let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
    match kind {
        Kind::Body(defaults) => ("body", defaults.clone()),
        Kind::Value(defaults) => ("return-value", defaults.clone()),
        Kind::Statement(left) => ("statement", vec![left.clone()]),
        Kind::Case(disabled) => ("case", vec![disabled.clone()]),
        Kind::Condition => ("condition", owned(&[dialect.truth, dialect.falsity])),
        Kind::LoopCondition => ("condition", owned(&[dialect.falsity])),
        Kind::Forced(texts) => ("condition", texts.clone()),
        Kind::Not => ("logical", vec![String::new()]),
        Kind::Operator => operator(original),
        Kind::Number => (
            "literal",
            [1, -1]
                .into_iter()
                .take(1 + usize::from(constant))
                .filter_map(|step| moved(original, step))
                .collect(),
        ),
        Kind::Boolean => (
            "literal",
            owned(&[if original == dialect.truth { dialect.falsity } else { dialect.truth }]),
        ),
        Kind::Text(other) => ("literal", vec![other.clone()]),
        Kind::Fixed | Kind::Loop => ("literal", Vec::new()),
    }
}

/// What can be mutated in a line with no grammar: each word outside its strings and its comment
/// that is an operator, a number or a truth value, with its offset.
pub fn plain_spots<'l>(line: &'l str, dialect: &Dialect) -> Vec<(usize, &'l str, Kind)> {
    let code = if dialect.comment.is_empty() {
        line
    } else {
        line.split(dialect.comment).next().unwrap_or("")
    };
    let (mut spots, mut start, mut quotes) = (Vec::new(), 0, 0);
    for word in code.split([' ', '\t', '\r', '\n', '(', ')', '[', ']', ',', ';']) {
        let kind = match word {
            _ if word.is_empty() || quotes % 2 == 1 => None,
            _ if word == dialect.truth || word == dialect.falsity => Some(Kind::Boolean),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => Some(Kind::Number),
            // These are as often pipes, ranges or prose.
            "|" | "&" | ".." | "is" | "in" | "--" | "//" | ">>" | "<<" => None,
            _ => (!operator(word).1.is_empty()).then_some(Kind::Operator),
        };
        spots.extend(kind.map(|kind| (start, word, kind)));
        quotes += word.matches(['"', '\'']).count();
        start += word.len() + 1;
    }
    spots
}

fn operator(original: &str) -> (&'static str, Vec<String>) {
    let find = |operator: &str, suffix: &str| {
        let (_, family, others) = SWAPS.iter().find(|(from, ..)| *from == operator)?;
        Some((*family, others.iter().map(|other| format!("{other}{suffix}")).collect()))
    };
    let compound = || find(original.strip_suffix('=')?, "=");
    find(original, "").or_else(compound).unwrap_or(("arithmetic", Vec::new()))
}

enum Number {
    Whole { value: u128, radix: u32 },
    Real(f64),
}

/// A number literal's value, and its suffix.
fn number(literal: &str) -> Option<(Number, String)> {
    let plain = literal.replace('_', "");
    let bases = [("0x", 16), ("0o", 8), ("0b", 2)];
    let (prefix, radix) = bases
        .into_iter()
        .find(|(prefix, _)| plain.to_lowercase().starts_with(prefix))
        .unwrap_or(("", 10));
    let rest = &plain[prefix.len()..];
    let (digits, suffix) =
        rest.split_at(rest.find(|c: char| !c.is_digit(radix)).unwrap_or(rest.len()));
    if radix == 10 && suffix.starts_with(['.', 'e', 'E']) {
        let (real, suffix) = rest.split_at(
            rest.find(|c: char| c.is_alphabetic() && !"eE".contains(c)).unwrap_or(rest.len()),
        );
        return Some((Number::Real(real.parse().ok()?), suffix.to_owned()));
    }
    Some((
        Number::Whole { value: u128::from_str_radix(digits, radix).ok()?, radix },
        suffix.to_owned(),
    ))
}

/// Whether two literals spell one number, as `16`, `0x10` and `16_usize` do.
pub fn is_same_number(a: &str, b: &str) -> bool {
    let decimal = |literal| match number(literal)?.0 {
        Number::Whole { value, .. } => Some(value.to_string()),
        Number::Real(value) => Some(value.to_string()),
    };
    decimal(a).is_some_and(|value| Some(value) == decimal(b))
}

/// A number literal plus `step`, in the same base and with the same suffix. Never a negative one.
fn moved(literal: &str, step: i8) -> Option<String> {
    let (number, suffix) = number(literal)?;
    match number {
        Number::Real(value) => {
            // Adding one to a very large number does not change it.
            let other = if value < 1e15 {
                value + f64::from(step)
            } else {
                value * 2_f64.powi(step.into())
            };
            (other >= 0.0 && other.is_finite()).then(|| format!("{other:?}{suffix}"))
        }
        Number::Whole { value, radix } => {
            value.checked_add_signed(step.into()).map(|value| match radix {
                16 => format!("0x{value:x}{suffix}"),
                8 => format!("0o{value:o}{suffix}"),
                2 => format!("0b{value:b}{suffix}"),
                _ => format!("{value}{suffix}"),
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_base_and_suffix() {
        let cases = [
            ("9", "10"),
            ("1_000u32", "1001u32"),
            ("0xFF", "0x100"),
            ("0b1", "0b10"),
            ("2.5f32", "3.5f32"),
            ("1e3", "1001.0"),
            ("1e300", "2e300"),
            ("7n", "8n"),
            (".5", "1.5"),
        ];
        for (literal, next) in cases {
            assert_eq!(moved(literal, 1).as_deref(), Some(next));
        }
        assert_eq!(
            (moved("0", -1), moved("0.5", -1), moved("12", -1)),
            (None, None, Some("11".to_owned()))
        );
    }

    #[test]
    fn moving_a_number_up_and_down_gives_it_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let value = rng.u64(..);
            for literal in [format!("{value}"), format!("0x{value:x}u64"), format!("0o{value:o}")] {
                let up = moved(&literal, 1).unwrap();
                assert_ne!(up, literal);
                assert_eq!(moved(&up, -1), Some(literal));
            }
        }
    }
}
