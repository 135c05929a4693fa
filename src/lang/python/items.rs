//! The tests and helpers of a Python test file, and the names that a source file defines.

use std::collections::HashSet;

use tree_sitter::Node;

use super::arid::last_name;
use super::platform::{self, Answer};
use super::spots::yields;
use super::tokens::is_erased;
use crate::lang::outline::{Definition, ItemRole, ItemShape, Span, hash, words};
use crate::lang::tree::{Builder, children, comments_above};
use crate::path::split;

pub fn gather(builder: &mut Builder, root: Node) {
    scope(builder, root, "", &(0..builder.text.len()));
    let mut imported = HashSet::new();
    lasting_patches(builder, root, &mut imported);
}

/// Code that changes an imported thing for good, which every later test then sees, in any file.
fn lasting_patches<'a>(builder: &mut Builder<'a>, node: Node, imported: &mut HashSet<&'a str>) {
    let is_imported = |dotted: &str| {
        words(dotted).next().is_some_and(|name| name != "sys" && imported.contains(name))
    };
    let patches = match node.kind() {
        "import_statement" | "import_from_statement" => {
            let mut cursor = node.walk();
            let names = node.children_by_field_name("name", &mut cursor);
            return imported.extend(names.map(|name| bound_name(builder, name)));
        }
        "assignment" => node.child_by_field_name("left").is_some_and(|target| {
            let text = builder.of(target);
            target.kind() == "attribute" && is_imported(text)
                || text.starts_with("sys.modules[")
                || text == "pytest_plugins"
        }),
        "call" => {
            let function = builder.field(node, "function");
            function == "setattr" && is_imported(builder.field(node, "arguments"))
                || function.contains("patch") && function.ends_with(").start")
        }
        _ => false,
    };
    if patches {
        let span = node.byte_range();
        builder.outline.add_item(ItemRole::Harness, String::new(), span, &ItemShape::default());
    }
    children(node).into_iter().for_each(|child| lasting_patches(builder, child, imported));
}

/// The name that one part of an import statement binds.
fn bound_name<'a>(builder: &Builder<'a>, imported: Node) -> &'a str {
    let bound = builder.of(imported.child_by_field_name("alias").unwrap_or(imported));
    bound.split('.').next().unwrap_or(bound)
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
                // Tests ask for a fixture by the name that its decorator gives it.
                let given =
                    decorators.split_once("name=").filter(|_| decorators.contains("fixture"));
                let name = given.and_then(|(_, rest)| words(rest).next()).unwrap_or(name);
                builder.outline.add_item(
                    if unnamed { ambient } else { ItemRole::Helper },
                    name.to_owned(),
                    span,
                    &plain,
                );
            }
            "if_statement" if let Some(taken) = always_taken(builder, node) => {
                scope(builder, taken, prefix, reach);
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

/// The body of an `if` that holds on this platform.
fn always_taken<'t>(builder: &Builder, branch: Node<'t>) -> Option<Node<'t>> {
    let holds =
        platform::answer(builder, branch.child_by_field_name("condition")?) == Answer::Always(true);
    branch.child_by_field_name("consequence").filter(|_| holds)
}

fn test(builder: &mut Builder, whole: Node, function: Node, name: String) {
    let decorators = children(whole).into_iter().filter(|it| it.kind() == "decorator");
    let tables: Vec<[Node; 2]> = decorators.clone().filter_map(|it| table(builder, it)).collect();
    // Like a row, a new one cannot weaken the test as long as it runs, which the green run shows.
    let guards = decorators.filter(|it| skips_elsewhere(builder, *it));
    // A `yield` at the very end keeps all that is above it from running, so it is no mere step.
    let body = function.child_by_field_name("body").filter(|body| !yields(*body));
    let statements = body.map(children).unwrap_or_default();
    let shape = ItemShape {
        comments_start: Some(comments_above(builder.text, whole.start_byte(), "#")),
        holes: (function.child_by_field_name("name").iter().chain(tables.iter().flatten()))
            .map(Node::byte_range)
            .collect(),
        rows: tables
            .iter()
            .flat_map(|&[_, rows]| children(rows))
            .chain(guards)
            .map(|row| row.byte_range())
            .collect(),
        steps: statements
            .iter()
            .filter(|it| !is_erased(**it, builder.text))
            .map(Node::byte_range)
            .collect(),
        hoisted: Vec::new(),
    };
    builder.outline.add_item(ItemRole::Test, name, whole.byte_range(), &shape);
    let names: Vec<Vec<&str>> =
        tables.iter().map(|&[names, _]| words(builder.of(names)).collect()).collect();
    if let Some(item) = builder.outline.items.last_mut() {
        item.frame ^= hash(names);
    }
}

/// The names and the rows in a `parametrize` decorator. Linters respell the names, and the brackets.
fn table<'t>(builder: &Builder, decorator: Node<'t>) -> Option<[Node<'t>; 2]> {
    let call = decorator.named_child(0)?;
    let &[names, rows] = children(call.child_by_field_name("arguments")?).first_chunk()?;
    let is_table = builder.field(call, "function").ends_with("parametrize")
        && matches!(rows.kind(), "list" | "tuple");
    is_table.then_some([names, rows])
}

/// Whether a decorator skips its test by the platform alone.
fn skips_elsewhere(builder: &Builder, decorator: Node) -> bool {
    let call = decorator.named_child(0);
    let name = call.map_or("", |call| last_name(builder.field(call, "function")));
    let condition = call.and_then(|it| it.child_by_field_name("arguments")?.named_child(0));
    matches!(name, "skipif" | "skipIf" | "skipUnless")
        && condition.is_some_and(|it| platform::answer(builder, it) != Answer::Ordinary)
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
        let holes = names.iter().filter(|other| *other != imported).map(Node::byte_range).collect();
        let name = bound_name(builder, *imported).to_owned();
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
    // A module offers only the imports that it lists in `__all__`, though tests patch the others.
    if node.kind().starts_with("import_") {
        for imported in node.children_by_field_name("name", &mut node.walk()) {
            let name = builder.of(imported).rsplit([' ', '.']).next().unwrap_or("").to_owned();
            let listed = builder.text.split("__all__").skip(1).any(|rest| {
                words(rest.split([']', ')']).next().unwrap_or("")).any(|word| word == name)
            });
            let public = (is_package || listed) && !is_private(&name);
            builder.outline.definitions.push(Definition { name, public, signature: 0 });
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
