//! The tests and helpers of a Python test file, and the names that a source file defines.

use tree_sitter::Node;

use super::tokens::is_erased;
use crate::lang::outline::{Definition, ItemRole, ItemShape, Span, hash};
use crate::lang::tree::{Builder, children, comments_above};
use crate::sandbox::split;

pub fn gather(builder: &mut Builder, root: Node) {
    scope(builder, root, "", &(0..builder.text.len()));
}

/// The statements of a module or a class. `prefix` is the class's part of a test's name.
fn scope(builder: &mut Builder, body: Node, prefix: &str, reach: &Span) {
    for statement in children(body) {
        let node = statement.child_by_field_name("definition").unwrap_or(statement);
        let (span, name) = (statement.byte_range(), builder.field(node, "name"));
        let ambient = ItemRole::Ambient(reach.clone());
        let plain = ItemShape::default();
        match node.kind() {
            _ if is_erased(statement, builder.text) => {}
            "function_definition" if name.starts_with("test") => {
                test(builder, statement, node, format!("{prefix}{name}"));
            }
            "function_definition" => {
                let decorators = &builder.text[span.start..node.start_byte()];
                let lower = name.to_lowercase().replace('_', "");
                let unnamed = decorators.contains("autouse")
                    || ["setup", "teardown", "asyncsetup", "pytest"]
                        .iter()
                        .any(|it| lower.starts_with(it));
                builder.outline.add_item(
                    if unnamed { ambient } else { ItemRole::Helper },
                    name.to_owned(),
                    span,
                    &plain,
                );
            }
            "class_definition" => class(builder, statement, node, prefix),
            "import_statement" | "import_from_statement" => import(builder, node),
            _ => {
                let target = node
                    .named_child(0)
                    .filter(|it| it.kind() == "assignment")
                    .and_then(|it| it.child_by_field_name("left"));
                let name =
                    target.filter(|it| it.kind() == "identifier").map_or("", |it| builder.of(it));
                let named = !name.is_empty()
                    && !["pytest", "collect_ignore", "__"].iter().any(|it| name.starts_with(it));
                builder.outline.add_item(
                    if named { ItemRole::Helper } else { ambient },
                    name.to_owned(),
                    span,
                    &plain,
                );
            }
        }
    }
}

fn test(builder: &mut Builder, whole: Node, function: Node, name: String) {
    let tables =
        children(whole).into_iter().filter(|it| it.kind() == "decorator").filter_map(|decorator| {
            let call = decorator
                .named_child(0)
                .filter(|call| builder.field(*call, "function").ends_with("parametrize"))?;
            children(call.child_by_field_name("arguments")?)
                .get(1)
                .copied()
                .filter(|it| matches!(it.kind(), "list" | "tuple"))
        });
    let statements = function.child_by_field_name("body").map(children).unwrap_or_default();
    let shape = ItemShape {
        comments_start: Some(comments_above(builder.text, whole.start_byte(), "#")),
        holes: function.child_by_field_name("name").iter().map(Node::byte_range).collect(),
        rows: tables.flat_map(children).map(|row| row.byte_range()).collect(),
        steps: statements
            .iter()
            .filter(|it| !is_erased(**it, builder.text))
            .map(Node::byte_range)
            .collect(),
    };
    builder.outline.add_item(ItemRole::Test, name, whole.byte_range(), &shape);
}

fn class(builder: &mut Builder, whole: Node, class: Node, prefix: &str) {
    let (span, name) = (whole.byte_range(), builder.field(class, "name"));
    let Some(body) = class.child_by_field_name("body") else { return };
    let holds_tests = name.starts_with("Test")
        || builder.field(class, "superclasses").contains("Test")
        || builder.of(body).contains("def test");
    builder.outline.add_item(
        ItemRole::Helper,
        name.to_owned(),
        span.clone(),
        &ItemShape::default(),
    );
    if holds_tests {
        let head = span.start..body.start_byte();
        builder.outline.add_item(
            ItemRole::Ambient(span.clone()),
            name.to_owned(),
            head,
            &ItemShape::default(),
        );
        scope(builder, body, &format!("{prefix}{name}::"), &span);
    }
}

fn import(builder: &mut Builder, statement: Node) {
    let names: Vec<Node> =
        statement.children_by_field_name("name", &mut statement.walk()).collect();
    if names.is_empty() {
        let everything = ItemRole::Ambient(0..builder.text.len());
        return builder.outline.add_item(
            everything,
            String::new(),
            statement.byte_range(),
            &ItemShape::default(),
        );
    }
    for imported in &names {
        let bound = imported
            .child_by_field_name("alias")
            .map_or(builder.of(*imported), |alias| builder.of(alias));
        let holes = names.iter().filter(|other| *other != imported).map(Node::byte_range).collect();
        let name = bound.split('.').next().unwrap_or(bound).to_owned();
        builder.outline.add_item(
            ItemRole::Import,
            name,
            statement.byte_range(),
            &ItemShape { holes, ..ItemShape::default() },
        );
    }
}

fn is_private(name: &str) -> bool {
    name.starts_with('_') && !name.ends_with("__")
}

pub fn definitions(builder: &mut Builder, root: Node, path: &str) {
    let module = split(path).1.trim_end_matches(".py");
    builder.outline.definitions.push(Definition {
        name: module.to_owned(),
        public: !is_private(module),
        signature: hash(path),
    });
    define(builder, root, false, module == "__init__");
}

fn define(builder: &mut Builder, node: Node, hidden: bool, is_package: bool) {
    // Only a package offers what it imports, though tests patch a module's imports too.
    if node.kind().starts_with("import_") {
        for imported in node.children_by_field_name("name", &mut node.walk()) {
            let name = builder.of(imported).rsplit([' ', '.']).next().unwrap_or("").to_owned();
            builder.outline.definitions.push(Definition { name, public: is_package, signature: 0 });
        }
    }
    let name = match node.kind() {
        "function_definition" | "class_definition" => builder.field(node, "name"),
        "assignment" => builder.field(node, "left").trim_start_matches("self."),
        _ => "",
    };
    let hidden_now = hidden || is_private(name);
    if !name.is_empty() {
        let parameters = node.child_by_field_name("parameters");
        let signature = parameters
            .map_or(0, |parameters| builder.outline.hash_of(&parameters.byte_range(), &[]));
        builder.outline.definitions.push(Definition {
            name: name.to_owned(),
            public: !hidden_now,
            signature,
        });
    }
    // A function's locals are nobody's to use, but `__init__` makes the attributes.
    if node.kind() != "function_definition" || name == "__init__" {
        children(node).into_iter().for_each(|child| define(builder, child, hidden_now, is_package));
    }
}
