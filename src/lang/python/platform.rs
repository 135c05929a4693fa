//! Conditions that ask where and how the program was started.

use tree_sitter::Node;

use super::arid::last_name;
use crate::lang::outline::words;
use crate::lang::tree::{Builder, children};

const MAC: bool = cfg!(target_os = "macos");
/// What these give wherever the gate runs.
const KNOWN: [(&str, &str); 3] = [
    ("sys.platform", if MAC { "darwin" } else { "linux" }),
    ("platform.system()", if MAC { "Darwin" } else { "Linux" }),
    ("os.name", "posix"),
];
const UNKNOWN: [&str; 8] = [
    "sys.platform",
    "sys.version_info",
    "sys.hexversion",
    "sys.implementation",
    "platform.system()",
    "platform.machine()",
    "platform.python_implementation()",
    "__name__",
];
/// The oldest Python 3 that the shims run on.
const OLDEST_MINOR: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It is the same for every test here.
    Always(bool),
    /// So is this, but only the interpreter knows it.
    Unknown,
    /// It depends on the program's own values.
    Ordinary,
}

pub fn answer(builder: &Builder, condition: Node) -> Answer {
    match (condition.kind(), &children(condition)[..]) {
        ("parenthesized_expression", &[inner]) => answer(builder, inner),
        ("not_operator", &[inner]) => match answer(builder, inner) {
            Answer::Always(value) => Answer::Always(!value),
            other => other,
        },
        ("boolean_operator", &[left, right]) => {
            let decisive = Answer::Always(builder.field(condition, "operator") == "or");
            let answers = [left, right].map(|side| answer(builder, side));
            let mut strongest = [decisive, Answer::Ordinary, Answer::Unknown].into_iter();
            strongest.find(|it| answers.contains(it)).unwrap_or(answers[0])
        }
        ("comparison_operator", &[left, right]) if is_literal(right) => {
            compare(builder.of(left), builder.field(condition, "operators"), builder.of(right))
        }
        ("call", &[function, arguments]) if is_literal(arguments) => builder
            .of(function)
            .strip_suffix(".startswith")
            .map_or(Answer::Ordinary, |asked| compare(asked, "starts", builder.of(arguments))),
        ("identifier" | "attribute", _) if last_name(builder.of(condition)) == "TYPE_CHECKING" => {
            Answer::Always(false)
        }
        ("identifier", _) if builder.of(condition) == "__debug__" => Answer::Always(true),
        _ => Answer::Ordinary,
    }
}

fn is_literal(node: Node) -> bool {
    matches!(node.kind(), "string" | "integer")
        || matches!(node.kind(), "tuple" | "list" | "set" | "argument_list")
            && children(node).into_iter().all(is_literal)
}

fn compare(asked: &str, operator: &str, literal: &str) -> Answer {
    if let Some((_, here)) = KNOWN.iter().find(|(name, _)| *name == asked) {
        let mut texts = literal.split(['"', '\'']).skip(1).step_by(2);
        return match operator {
            "==" | "in" => Answer::Always(texts.any(|text| text == *here)),
            "!=" | "not in" => Answer::Always(texts.all(|text| text != *here)),
            "starts" => Answer::Always(texts.any(|text| here.starts_with(text))),
            _ => Answer::Ordinary,
        };
    }
    let version: Vec<u32> = words(literal).filter_map(|word| word.parse().ok()).collect();
    match operator {
        ">=" | "<" if asked == "sys.version_info" && version[..] <= [3, OLDEST_MINOR][..] => {
            Answer::Always(operator == ">=")
        }
        _ if UNKNOWN.iter().any(|name| asked.starts_with(name)) => Answer::Unknown,
        _ => Answer::Ordinary,
    }
}
