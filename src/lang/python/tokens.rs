//! Python's token stream.

use tree_sitter::{Node, Tree};

use crate::lang::outline::Class;
use crate::lang::tree::{Builder, Shape, children};

pub fn grammar() -> tree_sitter::Language {
    tree_sitter_python::LANGUAGE.into()
}

pub fn parse(text: &str) -> (Builder<'_>, Option<Tree>) {
    let is_statement = |node: Node| {
        node.parent().is_some_and(|parent| matches!(parent.kind(), "block" | "module"))
    };
    Builder::parse(&grammar(), text, shape, is_statement)
}

fn shape(node: Node, text: &str) -> Shape {
    let parent_is =
        |kinds: &[&str]| node.parent().is_some_and(|parent| kinds.contains(&parent.kind()));
    match node.kind() {
        "comment" => Shape::Comment,
        // The comma of `(a,)` is kept by the tuple's own parentheses.
        ":" if parent_is(&["slice", "pair"]) => Shape::Open,
        "," if parent_is(&["subscript"]) => Shape::Open,
        ","
        | ";"
        | ":"
        | "->"
        | "line_continuation"
        | "pass_statement"
        | "type_alias_statement" => Shape::Skip,
        "type_parameter" if !holds_a_call(node) => Shape::Skip,
        // A call in an annotation, such as a validator's limits, runs.
        "type" if node.is_named() && !holds_a_call(node) => Shape::Skip,
        // With commas and line ends left out, `a, -b` would be `a - b`, and `a, [0]` would be `a[0]`.
        "-" if parent_is(&["unary_operator"]) => Shape::Marked("negative"),
        "[" if parent_is(&["subscript"]) => Shape::Marked("index"),
        "(" if parent_is(&["tuple", "generator_expression"]) => Shape::Marked("tuple"),
        "return_statement" if node.named_child_count() == 0 => Shape::Marked("return nothing"),
        "raise_statement" if node.named_child_count() == 0 => Shape::Marked("raise again"),
        "(" | ")" if parent_is(&["parenthesized_expression", "import_from_statement"]) => {
            Shape::Skip
        }
        _ if is_erased(node, text) => Shape::Skip,
        "string" if is_template(node) => Shape::Open,
        "concatenated_string" if children(node).into_iter().any(is_template) => Shape::Closed,
        "concatenated_string" => {
            Shape::Spelled(spelling(children(node).iter().map(|piece| &text[piece.byte_range()])))
        }
        "string" => Shape::Spelled(spelling([&text[node.byte_range()]])),
        "string_start" | "string_end" => {
            Shape::Spelled(text[node.byte_range()].trim_end_matches(['"', '\'']).to_lowercase())
        }
        "string_content" | "format_specifier" | "integer" | "float" | "true" | "false" | "none" => {
            Shape::Atom(Class::Literal)
        }
        "is not" | "not in" => Shape::Atom(Class::Operator),
        "block"
        | "binary_operator"
        | "boolean_operator"
        | "comparison_operator"
        | "conditional_expression"
        | "slice"
        | "expression_list"
        | "unary_operator"
        | "named_expression"
        | "await" => Shape::Closed,
        "lambda" if node.is_named() => Shape::Closed,
        "not_operator"
            if children(node).first().is_some_and(|it| it.kind() == "parenthesized_expression")
                || parent_is(&["parenthesized_expression"])
                    && node.parent().and_then(|it| it.parent()).is_some_and(|outer| {
                        matches!(outer.kind(), "comparison_operator" | "binary_operator")
                    }) =>
        {
            Shape::Closed
        }
        _ => Shape::Open,
    }
}

/// Whether a statement does nothing when the program runs.
pub fn is_erased(statement: Node, text: &str) -> bool {
    let field =
        |name| statement.child_by_field_name(name).map_or("", |child| &text[child.byte_range()]);
    match statement.kind() {
        "expression_statement" => statement.named_child(0).is_some_and(|only| {
            statement.named_child_count() == 1
                && (only.kind() == "ellipsis" || only.kind() == "string" && !is_template(only))
        }),
        "if_statement" => {
            let flag = field("condition");
            let flag =
                ["typing.", "t."].iter().find_map(|it| flag.strip_prefix(it)).unwrap_or(flag);
            flag == "TYPE_CHECKING" && field("alternative").is_empty() && !sets_type_checking(text)
        }
        "import_statement" => children(statement).iter().all(|name| {
            matches!(&text[name.byte_range()], "typing" | "typing as t" | "collections.abc")
        }),
        "import_from_statement" => {
            matches!(field("module_name"), "typing" | "typing_extensions" | "collections.abc")
        }
        "decorated_definition" => {
            let is_overload = |it: &Node| {
                matches!(&text[it.byte_range()], "@overload" | "@typing.overload" | "@t.overload")
            };
            let body = || statement.child_by_field_name("definition")?.child_by_field_name("body");
            let is_stub = |inner: Node| inner.kind() == "pass_statement" || is_erased(inner, text);
            children(statement).iter().any(is_overload)
                && body().is_some_and(|body| children(body).into_iter().all(is_stub))
        }
        "future_import_statement" => true,
        _ => false,
    }
}

/// Whether a file gives `TYPE_CHECKING` a value of its own, under which the block may run after all.
fn sets_type_checking(text: &str) -> bool {
    let is_set = |(start, flag): (usize, &str)| {
        let rest = text[start + flag.len()..].lines().next().unwrap_or("");
        let value = rest.split('#').next().and_then(|code| code.split_once('='));
        text[..start].ends_with("as ") || value.is_some_and(|(_, value)| value.trim() != "False")
    };
    text.match_indices("TYPE_CHECKING").any(is_set)
}

/// It walks without recursion, for the tree's depth is not yet known.
fn holds_a_call(node: Node) -> bool {
    let mut left = vec![node];
    while let Some(next) = left.pop() {
        if next.kind() == "call" {
            return true;
        }
        left.extend(children(next));
    }
    false
}

pub fn is_template(string: Node) -> bool {
    string.named_children(&mut string.walk()).any(|child| child.kind() == "interpolation")
}

/// A string without its choice of quotes, and without the places where it is broken into pieces.
fn spelling<'a>(pieces: impl IntoIterator<Item = &'a str>) -> String {
    let (mut spelled, mut last_prefix) = (String::new(), None);
    for piece in pieces {
        let (prefix, rest) = piece.split_at(piece.find(['"', '\'']).unwrap_or(0));
        let triple = rest.len() >= 6 && (rest.starts_with("\"\"\"") || rest.starts_with("'''"));
        let quotes = if triple { 3 } else { 1 };
        let content = rest.get(quotes..rest.len().saturating_sub(quotes)).unwrap_or(rest);
        let mut content = content.replace("\r\n", "\n");
        let mut prefix = prefix.to_lowercase().replace('u', "");
        if !content.contains(['{', '}']) {
            prefix = prefix.replace('f', "");
        }
        if !prefix.contains('r') {
            content = content.replace("\\'", "'").replace("\\\"", "\"");
        }
        if last_prefix.as_ref() != Some(&prefix) {
            spelled.extend([&prefix, "\0"]);
        }
        spelled.push_str(&content);
        last_prefix = Some(prefix);
    }
    spelled
}
