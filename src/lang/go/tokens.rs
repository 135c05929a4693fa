//! Go's token stream.

use tree_sitter::{Node, Tree};

use crate::lang::outline::{Class, replace_all};
use crate::lang::tree::{Builder, Shape, children};

pub fn grammar() -> tree_sitter::Language {
    tree_sitter_go::LANGUAGE.into()
}

pub fn parse(text: &str) -> (Builder<'_>, Option<Tree>) {
    let is_statement = |node: Node| {
        node.parent().is_some_and(|it| matches!(it.kind(), "statement_list" | "source_file"))
            || matches!(node.kind(), "const_spec" | "var_spec")
    };
    let readable = with_new_renamed(text);
    let (Builder { outline, .. }, tree) =
        Builder::parse(&grammar(), &readable, shape, is_statement);
    (Builder { text, outline }, tree)
}

/// Since Go 1.26 `new` also takes a value, which the grammar accepts only of other functions.
fn with_new_renamed(text: &str) -> String {
    let is_type = |rest: &str| {
        ["[", "*", "<-", "map[", "struct", "chan", "func", "interface"]
            .iter()
            .any(|it| rest.starts_with(it))
    };
    let calls = text.match_indices("new(").filter(|(at, call)| !is_type(&text[at + call.len()..]));
    replace_all(text, calls.map(|(at, call)| (at..at + call.len(), "neW(".to_owned())).collect())
}

fn shape(node: Node, text: &str) -> Shape {
    let parent_is =
        |kinds: &[&str]| node.parent().is_some_and(|parent| kinds.contains(&parent.kind()));
    let own = &text[node.byte_range()];
    match node.kind() {
        "comment" if has_effect(node, text) => Shape::Spelled(own.trim_end().to_owned()),
        "comment" => Shape::Comment,
        ";" if parent_is(&["for_clause"]) => Shape::Open,
        "," | ";" | "\n" | "\0" | "empty_statement" => Shape::Skip,
        "(" | ")" if parent_is(&["parenthesized_expression", "import_spec_list"]) => Shape::Skip,
        // Two spellings of one thing, which linters ask for.
        "interface_type" if node.named_child_count() == 0 => Shape::Spelled("any".to_owned()),
        "type_identifier" | "identifier" if own == "any" => Shape::Spelled("any".to_owned()),
        "expression_list" | "="
            if node.parent().is_some_and(|it| {
                discards(it, text) && it.child_by_field_name("right") != Some(node)
            }) =>
        {
            Shape::Skip
        }
        // The compiler drops carriage returns from a raw string.
        "raw_string_literal" => Shape::Spelled(own.replace('\r', "")),
        _ if is_literal(node) || node.kind() == "nil" => Shape::Atom(Class::Literal),
        "binary_expression"
        | "unary_expression"
        | "parameter_declaration"
        | "field_declaration"
        | "const_spec"
        | "var_spec" => Shape::Closed,
        kind if kind.ends_with("_statement") => Shape::Closed,
        _ => Shape::Open,
    }
}

/// Whether a statement is `_, _ = call()`, which is the call and no more.
pub fn discards(statement: Node, text: &str) -> bool {
    statement.kind() == "assignment_statement"
        && listed(statement, "left").iter().all(|target| &text[target.byte_range()] == "_")
        && matches!(listed(statement, "right")[..], [only] if only.kind() == "call_expression")
}

/// Whether the toolchain reads a comment: a directive, cgo's preamble or an example's output.
fn has_effect(comment: Node, text: &str) -> bool {
    let own = &text[comment.byte_range()];
    if own.starts_with("//go:") || own.starts_with("//export ") {
        return !own.starts_with("//go:generate") && !own.starts_with("//go:fix");
    }
    let rest = &text[comment.end_byte()..];
    let next = rest.lines().skip(1).map(str::trim).find(|line| !line.starts_with("//"));
    next == Some("import \"C\"") || next == Some("}") && is_output(comment, text)
}

fn is_output(comment: Node, text: &str) -> bool {
    let lines = text[..comment.end_byte()].lines().rev().map(str::trim_start);
    let mut comments = lines.map_while(|line| line.strip_prefix("//"));
    comments.any(|line| {
        let line = line.trim_start().to_lowercase();
        line.starts_with("output:") || line.starts_with("unordered output:")
    })
}

pub fn is_string(node: Node) -> bool {
    matches!(node.kind(), "interpreted_string_literal" | "raw_string_literal")
}

pub fn is_number(node: Node) -> bool {
    matches!(node.kind(), "int_literal" | "float_literal")
}

pub fn is_literal(node: Node) -> bool {
    is_string(node)
        || is_number(node)
        || matches!(node.kind(), "rune_literal" | "imaginary_literal" | "true" | "false")
}

/// The statements of a block or a case.
pub fn statements(node: Node<'_>) -> Vec<Node<'_>> {
    let list = children(node).into_iter().find(|child| child.kind() == "statement_list");
    let all = list.map(children).unwrap_or_default();
    all.into_iter().filter(|statement| statement.kind() != "empty_statement").collect()
}

/// The named children of a field, such as the expressions of a list.
pub fn listed<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(field).map(children).unwrap_or_default()
}

/// Every node in a field that can repeat, such as the names of `var a, b int`.
pub fn repeated<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
}

/// The single declarations of an `import`, `const`, `var` or `type`, grouped or not.
pub fn specs(declaration: Node<'_>) -> Vec<Node<'_>> {
    let open =
        |child| if Node::kind(&child).ends_with("_list") { children(child) } else { vec![child] };
    children(declaration).into_iter().flat_map(open).collect()
}

/// Whether `node`, or any node below it, passes `test`.
pub fn holds(node: Node, test: &impl Fn(Node) -> bool) -> bool {
    test(node) || children(node).into_iter().any(|child| holds(child, test))
}

/// The type that a method belongs to, without its star and its type parameters.
pub fn receiver<'a>(builder: &Builder<'a>, method: Node) -> Option<&'a str> {
    let written = builder.field(*listed(method, "receiver").first()?, "type");
    written.trim_start_matches(['*', '(', ' ']).split(['[', ')']).next()
}
