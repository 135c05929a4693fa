//! Doctests: the examples in docstrings, which are tests that live in source files.

use tree_sitter::Node;

use super::tokens::grammar;
use crate::lang::outline::{Item, ItemRole, Span, hash, indent_at, replace_all};
use crate::lang::tree::{Builder, children, parse};

/// The place of a docstring, which is empty where there is none yet.
struct Docstring {
    /// `doctest:` and the dotted name of its owner within the module.
    name: String,
    span: Span,
}

pub fn gather(builder: &mut Builder, root: Node) {
    if !builder.text.contains(">>>") {
        return;
    }
    for Docstring { name, span } in find(root, builder.text) {
        let steps = examples(&builder.text[span.clone()]);
        if !steps.is_empty() {
            let item = Item {
                role: ItemRole::Test,
                name,
                comments_start: span.start,
                span,
                frame: 0,
                steps,
                rows: Vec::new(),
            };
            builder.outline.items.push(item);
        }
    }
}

/// `source` with the examples that `tests` has for the same functions and classes.
pub fn blend(source: &str, tests: &str) -> Option<String> {
    if !source.contains(">>>") && !tests.contains(">>>") {
        return None;
    }
    let theirs = find(parse(&grammar(), tests)?.root_node(), tests);
    let edits =
        find(parse(&grammar(), source)?.root_node(), source).into_iter().filter_map(|ours| {
            let new = theirs
                .iter()
                .find(|other| other.name == ours.name)
                .map_or("", |other| &tests[other.span.clone()]);
            let replacement = match (new.is_empty(), ours.span.is_empty()) {
                _ if examples(new) == examples(&source[ours.span.clone()]) => return None,
                (true, _) => "\"\"".to_owned(),
                (false, false) => new.to_owned(),
                (false, true) => format!("{new}\n{}", indent_at(source, ours.span.start)),
            };
            Some((ours.span, replacement))
        });
    Some(replace_all(source, edits.collect()))
}

/// A hash of each line of code or expected output.
fn examples(docstring: &str) -> Vec<u64> {
    let mut inside = false;
    let lines = docstring
        .trim_end_matches(['"', '\''])
        .lines()
        .map(|line| line.trim().trim_start_matches("\"\"\""));
    let example_lines = lines.filter(|line| {
        inside = line.starts_with(">>>") || inside && !line.is_empty();
        inside
    });
    example_lines.map(hash).collect()
}

fn find(root: Node, text: &str) -> Vec<Docstring> {
    let mut found = Vec::new();
    let mut bodies = vec![(String::new(), root)];
    while let Some((owner, body)) = bodies.pop() {
        let statements = children(body);
        if let Some(first) = statements
            .first()
            .filter(|it| indent_at(text, it.start_byte()).len() == it.start_position().column)
        {
            let is_docstring = first.kind() == "expression_statement"
                && first.named_child(0).is_some_and(|it| it.kind() == "string");
            let span = if is_docstring {
                first.byte_range()
            } else {
                first.start_byte()..first.start_byte()
            };
            found.push(Docstring {
                name: format!("doctest:{}", owner.trim_start_matches('.')),
                span,
            });
        }
        for node in statements.iter().map(|it| it.child_by_field_name("definition").unwrap_or(*it))
        {
            if let (Some(name), Some(body)) =
                (node.child_by_field_name("name"), node.child_by_field_name("body"))
            {
                bodies.push((format!("{owner}.{}", &text[name.byte_range()]), body));
            }
        }
    }
    found
}
