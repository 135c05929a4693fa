//! The tests and helpers of a Go test file, and the names that a source file defines.

use tree_sitter::Node;

use super::tokens::{holds, listed, receiver, repeated, specs, statements};
use crate::lang::outline::{Definition, ItemRole, ItemShape, Span, words};
use crate::lang::tree::{Builder, children, comments_above};

pub fn gather(builder: &mut Builder, root: Node) {
    let everywhere = || ItemRole::Ambient(0..builder.text.len());
    let mut plain: Vec<(ItemRole, &str, Span)> = Vec::new();
    let mut tests = Vec::new();
    for node in root.named_children(&mut root.walk()) {
        let (span, name) = (node.byte_range(), builder.field(node, "name"));
        match node.kind() {
            "comment" if builder.of(node).starts_with("//go:") => {
                plain.push((everywhere(), "", span));
            }
            "function_declaration" if matches!(name, "TestMain" | "init") => {
                plain.push((ItemRole::Harness, name, span));
            }
            "function_declaration" if is_test(name) => tests.push(node),
            "function_declaration" => plain.push((ItemRole::Helper, name, span)),
            // Methods are called through interfaces, and a suite's by reflection.
            "method_declaration" => {
                plain.push((ItemRole::Helper, receiver(builder, node).unwrap_or(name), span));
            }
            "import_declaration" | "const_declaration" | "var_declaration" | "type_declaration" => {
                let grouped = builder.of(node).ends_with(')')
                    && specs(node).last().is_none_or(|it| it.end_byte() < span.end);
                for spec in specs(node) {
                    // In a group of constants each one's value may depend on its position.
                    let apart = grouped && spec.kind() != "const_spec";
                    let span = if apart { spec.byte_range() } else { span.clone() };
                    for (role, name) in declared(builder, spec) {
                        plain.push((role.unwrap_or_else(everywhere), name, span.clone()));
                    }
                }
            }
            _ => {}
        }
    }
    let own: Vec<&str> = plain
        .iter()
        .filter(|(role, ..)| *role == ItemRole::Helper)
        .map(|(_, name, _)| *name)
        .collect();
    let imported: Vec<&str> = plain
        .iter()
        .filter(|(role, ..)| *role == ItemRole::Import)
        .map(|(_, name, _)| *name)
        .collect();
    for function in children(root) {
        let patches = lasting_patches(builder, function, &own, &imported);
        plain.extend(patches.into_iter().map(|span| (ItemRole::Harness, "", span)));
    }
    for (role, name, span) in plain {
        builder.outline.add_item(role, name.to_owned(), span, &ItemShape::default());
    }
    tests.into_iter().for_each(|node| test(builder, node));
}

/// Assignments to a variable of the package or of an import that are never undone, which every
/// later test then sees. `own` are the names that this file declares.
fn lasting_patches(
    builder: &Builder,
    function: Node,
    own: &[&str],
    imported: &[&str],
) -> Vec<Span> {
    let (mut locals, mut targets, mut pending) = (Vec::new(), Vec::new(), vec![function]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "assignment_statement" => targets.extend(listed(node, "left")),
            "short_var_declaration" | "range_clause" | "receive_statement" => {
                locals.extend(words(builder.field(node, "left")));
            }
            "type_switch_statement" => locals.extend(words(builder.field(node, "alias"))),
            "var_spec" | "parameter_declaration" | "variadic_parameter_declaration" => {
                locals.extend(repeated(node, "name").into_iter().map(|name| builder.of(name)));
            }
            _ => {}
        }
        pending.extend(children(node));
    }
    let lasts = |target: &&Node| {
        let text = builder.of(**target);
        let name = words(text).next().unwrap_or("_");
        let is_foreign =
            imported.contains(&name) || !own.contains(&name) && target.kind() == "identifier";
        is_foreign
            && name != "_"
            && !locals.contains(&name)
            && targets.iter().filter(|other| builder.of(**other) == text).count() == 1
    };
    targets
        .iter()
        .filter(lasts)
        .filter_map(|target| Some(target.parent()?.parent()?.byte_range()))
        .collect()
}

/// The names that one declaration gives. Those without a role affect the whole file.
fn declared<'a>(builder: &Builder<'a>, spec: Node) -> Vec<(Option<ItemRole>, &'a str)> {
    if spec.kind() == "import_spec" {
        return vec![match builder.field(spec, "name") {
            "_" | "." => (None, ""),
            "" => (Some(ItemRole::Import), import_name(builder.field(spec, "path"))),
            alias => (Some(ItemRole::Import), alias),
        }];
    }
    // `var _ = Describe(…)` runs when the package loads, for the sake of a test in any file.
    let runs =
        builder.field(spec, "type").is_empty() && holds(spec, &|it| it.kind() == "call_expression");
    let role = |name| if name == "_" && runs { ItemRole::Harness } else { ItemRole::Helper };
    let names = repeated(spec, "name").into_iter().map(|name| builder.of(name));
    names.map(|name| (Some(role(name)), name)).collect()
}

/// The name that a package has by convention: `yaml` for `"gopkg.in/go-yaml.v3"`.
fn import_name(path: &str) -> &str {
    let mut parts = path.trim_matches(['"', '`']).rsplit('/');
    let last = parts.find(|part| !super::packages::is_version(part)).unwrap_or("");
    last.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(last)
}

fn is_test(name: &str) -> bool {
    let rest = ["Test", "Example", "Fuzz"].iter().find_map(|prefix| name.strip_prefix(prefix));
    rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

fn test(builder: &mut Builder, node: Node) {
    let all = node.child_by_field_name("body").map(statements).unwrap_or_default();
    let table =
        all.iter().enumerate().find_map(|(index, &it)| Some((index, table(builder, node, it)?)));
    // A step's hash would take in the rows, so the steps up to the table belong to the frame.
    let first_step = table.map_or(0, |(index, _)| index + 1);
    let shape = ItemShape {
        comments_start: Some(comments_above(builder.text, node.start_byte(), "//")),
        holes: node.child_by_field_name("name").iter().map(Node::byte_range).collect(),
        rows: table
            .iter()
            .flat_map(|(_, rows)| listed(*rows, "body"))
            .map(|row| row.byte_range())
            .collect(),
        hoisted: Vec::new(),
        steps: all[first_step..].iter().map(Node::byte_range).collect(),
    };
    let name = builder.field(node, "name").to_owned();
    builder.outline.add_item(ItemRole::Test, name, node.byte_range(), &shape);
}

/// The literal in a statement that the test ranges over, and uses for nothing else.
fn table<'t>(builder: &Builder, test: Node<'t>, statement: Node<'t>) -> Option<Node<'t>> {
    let ranged = |node: Node<'t>| {
        let clause = node.named_child(0).filter(|it| it.kind() == "range_clause");
        clause?.child_by_field_name("right")
    };
    let value = if let Some(value) = ranged(statement) {
        value
    } else {
        let spec = if statement.kind() == "var_declaration" {
            *specs(statement).first()?
        } else {
            statement
        };
        let name = [builder.field(spec, "left"), builder.field(spec, "name")].concat();
        let tokens = builder.outline.tokens_in(&test.byte_range()).iter();
        let mentions = tokens.filter(|token| builder.text[token.span.clone()] == name).count();
        let mut loops =
            statements(test.child_by_field_name("body")?).into_iter().filter_map(ranged);
        (mentions == 2 && loops.any(|it| builder.of(it) == name)).then_some(())?;
        *[listed(spec, "right"), listed(spec, "value")].concat().first()?
    };
    Some(value).filter(|value| value.kind() == "composite_literal")
}

pub fn definitions(builder: &mut Builder, root: Node, path: &str) {
    let clause = children(root).into_iter().find(|it| it.kind() == "package_clause");
    let package = clause.and_then(|it| it.named_child(0)).map_or("", |it| builder.of(it));
    // Nothing outside the module can import these, whatever their names.
    let hidden = package == "main" || path.split('/').any(|folder| folder == "internal");
    builder.outline.definitions.push(Definition {
        name: package.to_owned(),
        public: !hidden,
        signature: 0,
    });
    define(builder, root, hidden);
}

fn define(builder: &mut Builder, node: Node, hidden: bool) {
    let names = match node.kind() {
        "import_declaration"
        | "block"
        | "parameter_list"
        | "type_parameter_list"
        | "qualified_type"
        | "expression_list" => return,
        _ => repeated(node, "name"),
    };
    let is_exported = |name: &str| name.starts_with(char::is_uppercase);
    let hidden = hidden || receiver(builder, node).is_some_and(|owner| !is_exported(owner));
    let parts =
        ["type_parameters", "parameters", "result", "type"].map(|it| node.child_by_field_name(it));
    // A struct's fields are definitions of their own.
    let parts = parts.into_iter().flatten().filter(|part| part.kind() != "struct_type");
    let signature = parts.fold(0_u64, |sum, part| {
        sum.rotate_left(1) ^ builder.outline.hash_of(&part.byte_range(), &[])
    });
    for name in &names {
        let name = builder.of(*name).to_owned();
        builder.outline.definitions.push(Definition {
            public: !hidden && is_exported(&name),
            name,
            signature,
        });
    }
    let hidden = hidden || names.iter().any(|name| !is_exported(builder.of(*name)));
    children(node).into_iter().for_each(|child| define(builder, child, hidden));
}
