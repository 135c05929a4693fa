//! Java's outline: its tokens, the tests of a test file, and the names that source defines.

mod spots;

use tree_sitter::Node;

use crate::lang::outline::{Class, Definition, ItemRole, ItemShape, Outline, Span};
use crate::lang::tree::{Builder, Shape, children, comments_above};

const TESTS: [&str; 6] =
    ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Property"];

pub fn outline(text: &str, testing: bool) -> Outline {
    let is_statement =
        |node: Node| node.kind().ends_with("_statement") || node.kind().ends_with("_declaration");
    let (mut builder, tree) =
        Builder::parse(&tree_sitter_java::LANGUAGE.into(), text, shape, is_statement);
    match &tree {
        Some(tree) if testing => members(&mut builder, tree.root_node(), None, &(0..text.len())),
        Some(tree) => {
            spots::gather(&mut builder, tree.root_node());
            define(&mut builder, tree.root_node(), true);
        }
        None => {}
    }
    builder.outline
}

fn shape(node: Node, text: &str) -> Shape {
    let parent_is = |kind: &str| node.parent().is_some_and(|parent| parent.kind() == kind);
    match node.kind() {
        "line_comment" | "block_comment" => Shape::Comment,
        "," => Shape::Skip,
        "(" | ")" if parent_is("parenthesized_expression") => Shape::Skip,
        "marker_annotation" | "annotation"
            if matches!(annotation(node, text), "Override" | "SuppressWarnings") =>
        {
            Shape::Skip
        }
        "string_literal" => Shape::Spelled(text[node.byte_range()].replace('\r', "")),
        _ if is_literal(node) => Shape::Atom(Class::Literal),
        "binary_expression"
        | "unary_expression"
        | "ternary_expression"
        | "cast_expression"
        | "assignment_expression"
        | "instanceof_expression" => Shape::Closed,
        _ => Shape::Open,
    }
}

fn is_literal(node: Node) -> bool {
    node.kind().ends_with("_literal") && node.kind() != "class_literal"
        || matches!(node.kind(), "true" | "false")
}

/// An annotation's name without its package.
fn annotation<'a>(node: Node, text: &'a str) -> &'a str {
    let name = node.child_by_field_name("name").map_or("", |name| &text[name.byte_range()]);
    name.rsplit('.').next().unwrap_or(name)
}

fn modifiers(declaration: Node<'_>) -> Option<Node<'_>> {
    declaration.named_child(0).filter(|first| first.kind() == "modifiers")
}

fn is_type(node: Node) -> bool {
    matches!(
        node.kind(),
        "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration"
    )
}

/// The items of a file or of a class. `prefix` is the nested classes' part of a test's name.
fn members(builder: &mut Builder, body: Node, prefix: Option<&str>, reach: &Span) {
    for node in children(body) {
        let (span, name) = (node.byte_range(), builder.field(node, "name"));
        let marks: Vec<&str> = modifiers(node)
            .map(children)
            .unwrap_or_default()
            .into_iter()
            .map(|it| annotation(it, builder.text))
            .collect();
        let ambient = ItemRole::Ambient(reach.clone());
        let (role, name) = match (node.kind(), node.child_by_field_name("body")) {
            ("package_declaration", _) => continue,
            ("import_declaration", _) => {
                match builder.of(node).trim_end_matches([';', ' ']).rsplit('.').next() {
                    Some("*") | None => (ambient, ""),
                    Some(name) => (ItemRole::Import, name),
                }
            }
            (_, Some(inner)) if is_type(node) => {
                let shape = ItemShape::default();
                builder.outline.add_item(ItemRole::Helper, name.to_owned(), span.clone(), &shape);
                if builder.of(inner).contains("Test") || builder.of(inner).contains(" test") {
                    let head = span.start..inner.start_byte();
                    builder.outline.add_item(
                        ItemRole::Ambient(span.clone()),
                        name.to_owned(),
                        head,
                        &shape,
                    );
                    let prefix = prefix.map_or(String::new(), |outer| format!("{outer}{name}."));
                    members(builder, inner, Some(&prefix), &span);
                }
                continue;
            }
            ("method_declaration", Some(inner))
                if marks.iter().any(|it| TESTS.contains(it))
                    || name.starts_with("test") && builder.field(node, "type") == "void" =>
            {
                let shape = ItemShape {
                    hoisted: Vec::new(),
                    comments_start: Some(comments_above(builder.text, span.start, "//")),
                    holes: node.child_by_field_name("name").iter().map(Node::byte_range).collect(),
                    steps: children(inner).iter().map(Node::byte_range).collect(),
                    rows: Vec::new(),
                };
                builder.outline.add_item(
                    ItemRole::Test,
                    format!("{}{name}", prefix.unwrap_or("")),
                    span,
                    &shape,
                );
                continue;
            }
            // The framework finds what is annotated, such as a hook or a rule, without its being named.
            _ if !marks.is_empty() || matches!(name, "setUp" | "tearDown") => (ambient, name),
            ("method_declaration", _) => (ItemRole::Helper, name),
            ("field_declaration", _) => (
                ItemRole::Helper,
                node.child_by_field_name("declarator").map_or("", |it| builder.field(it, "name")),
            ),
            _ => (ambient, name),
        };
        builder.outline.add_item(role, name.to_owned(), span, &ItemShape::default());
    }
}

fn define(builder: &mut Builder, body: Node, visible: bool) {
    for node in children(body) {
        let words = modifiers(node).map_or("", |it| builder.of(it));
        let is_open = words.contains("public")
            || words.contains("protected")
            || node.kind() == "enum_constant";
        let public = visible && (is_open || body.kind() == "interface_body");
        let named = node.child_by_field_name("declarator").unwrap_or(node);
        let name = builder.field(named, "name").to_owned();
        let parameters = node.child_by_field_name("parameters");
        let signature = parameters.map_or(0, |it| builder.outline.hash_of(&it.byte_range(), &[]));
        if !name.is_empty() {
            builder.outline.definitions.push(Definition { name, public, signature });
        }
        match node.child_by_field_name("body") {
            Some(inner) if is_type(node) => define(builder, inner, public),
            _ if node.kind() == "enum_body_declarations" => define(builder, node, visible),
            _ => {}
        }
    }
}
