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
        | "type_parameter"
        | "type_alias_statement" => Shape::Skip,
        "type" if node.is_named() => Shape::Skip,
        "(" | ")" if parent_is(&["parenthesized_expression", "import_from_statement"]) => {
            Shape::Skip
        }
        _ if is_erased(node, text) => Shape::Skip,
        "string" if is_template(node) => Shape::Open,
        "string" => Shape::Spelled(spelling(&text[node.byte_range()])),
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
        | "await" => Shape::Closed,
        "not_operator"
            if children(node).first().is_some_and(|it| it.kind() == "parenthesized_expression") =>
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
            field("condition").rsplit('.').next() == Some("TYPE_CHECKING")
                && field("alternative").is_empty()
        }
        "import_from_statement" => {
            matches!(field("module_name"), "typing" | "typing_extensions" | "collections.abc")
        }
        "decorated_definition" => children(statement)
            .iter()
            .any(|it| matches!(&text[it.byte_range()], "@overload" | "@typing.overload")),
        "future_import_statement" => true,
        _ => false,
    }
}

pub fn is_template(string: Node) -> bool {
    string.named_children(&mut string.walk()).any(|child| child.kind() == "interpolation")
}

/// A string without its choice of quotes.
fn spelling(string: &str) -> String {
    let (prefix, rest) = string.split_at(string.find(['"', '\'']).unwrap_or(0));
    let quotes = if rest.len() >= 6 && (rest.starts_with("\"\"\"") || rest.starts_with("'''")) {
        3
    } else {
        1
    };
    let content =
        rest.get(quotes..rest.len().saturating_sub(quotes)).unwrap_or(rest).replace("\r\n", "\n");
    let prefix = prefix.to_lowercase().replace('u', "");
    let content = if prefix.contains('r') {
        content
    } else {
        content.replace("\\'", "'").replace("\\\"", "\"")
    };
    format!("{prefix}\"{content}")
}
