//! Mutating what has no syntax tree: the input of a macro, and the inside of a literal.

use tree_sitter::Node;

use crate::lang::outline::Kind;
use crate::lang::tree::{Builder, Place};

/// Whether a macro takes expressions and gives one, so that a switch can stand around it.
pub fn is_expression(name: &str) -> bool {
    matches!(
        name,
        "format"
            | "print"
            | "println"
            | "write"
            | "writeln"
            | "vec"
            | "matches"
            | "try"
            | "ensure"
            | "json"
            | "ready"
    )
}

/// Whether all that a macro takes is evaluated when the program runs.
pub fn takes_values(name: &str) -> bool {
    let reports = [
        "panic", "bail", "anyhow", "eprint", "eprintln", "trace", "debug", "info", "warn", "error",
    ];
    let asserts = matches!(name.trim_start_matches("debug_"), "assert" | "assert_eq" | "assert_ne");
    is_expression(name) && name != "matches" || asserts || reports.contains(&name)
}

/// A macro's input has no syntax tree, so only what is plain from its tokens is mutated.
pub fn gather(builder: &mut Builder, node: Node, place: &Place) {
    let text = builder.text;
    for token in node.children(&mut node.walk()) {
        let span = token.byte_range();
        let spaced = text[..span.start].ends_with(char::is_whitespace)
            && text[span.end..].starts_with(char::is_whitespace);
        let kind = match token.kind() {
            "integer_literal" | "float_literal"
                if text[..span.start].ends_with('.') && !text[..span.start].ends_with("..") =>
            {
                continue;
            }
            "integer_literal" | "float_literal" => Kind::Number,
            "boolean_literal" => Kind::Boolean,
            "string_literal" if place.switchable => other_text(builder.of(token), true),
            "+" | "-" | "*" | "/" | "%" | "<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||"
            | "+=" | "-="
                if spaced =>
            {
                Kind::Operator
            }
            "token_tree_pattern" | "string_literal" => continue,
            _ => {
                gather(builder, token, place);
                continue;
            }
        };
        let line = text[..span.start].rfind('\n').unwrap_or(0)
            ..text[span.end..].find('\n').map_or(text.len(), |end| span.end + end);
        builder.spot(kind, span, &Place { unit: line, ..place.clone() });
    }
}

/// A different literal of the same type. A byte string's length is part of its type, and a format
/// string has to keep its holes.
pub fn other_text(literal: &str, is_format: bool) -> Kind {
    let (prefix, quoted) = literal.split_at(literal.find(['"', '\'']).unwrap_or(0));
    let other = |c: char| if c == 'x' { 'y' } else { 'x' };
    let first = quoted.chars().nth(1).unwrap_or('x');
    Kind::Text(match (prefix, quoted.starts_with('\'')) {
        (_, true) => format!("{prefix}'{}'", other(first)),
        _ if is_format && !quoted.is_empty() => format!("{prefix}\"x{}", &quoted[1..]),
        ("b", _) if quoted.len() > 1 && first.is_ascii() && !matches!(first, '\\' | '"') => {
            format!("b\"{}{}", other(first), &quoted[2..])
        }
        _ if prefix.starts_with(['b', 'c']) => return Kind::Fixed,
        _ if quoted.trim_end_matches('#') == "\"\"" => "\"x\"".to_owned(),
        _ => "\"\"".to_owned(),
    })
}
