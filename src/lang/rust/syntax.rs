//! Rust's token stream, and its declarations with their attributes and doc comments.

use tree_sitter::{Node, Tree};

use crate::lang::outline::{Class, Span, words};
use crate::lang::tree::{self, Builder, Shape};

/// Attributes that change no behaviour.
const INERT: [&str; 10] =
    ["allow", "expect", "warn", "deny", "forbid", "doc", "inline", "must_use", "cold", "rustfmt"];
const TEST_ATTRIBUTES: [&str; 8] = [
    "test",
    "rstest",
    "test_case",
    "quickcheck",
    "proptest",
    "wasm_bindgen_test",
    "bench",
    "traced_test",
];

pub fn grammar() -> tree_sitter::Language {
    tree_sitter_rust::LANGUAGE.into()
}

pub fn parse(text: &str) -> (Builder<'_>, Option<Tree>) {
    let lists = ["block", "source_file", "declaration_list", "match_block"];
    Builder::parse(&grammar(), text, shape, |node| {
        node.parent().is_some_and(|parent| lists.contains(&parent.kind()))
    })
}

fn shape(node: Node, text: &str) -> Shape {
    match node.kind() {
        "line_comment" | "block_comment" => Shape::Comment,
        "," => Shape::Skip,
        // Rustfmt sorts imports, so `items` adds one token for them all.
        "use_declaration" if node.parent().is_some_and(|parent| parent.kind() != "block") => {
            Shape::Skip
        }
        ";" | "{" | "}" if is_optional(node) => Shape::Skip,
        "(" | ")"
            if node.parent().is_some_and(|parent| parent.kind() == "parenthesized_expression") =>
        {
            Shape::Skip
        }
        "attribute_item" | "inner_attribute_item"
            if words(&text[node.byte_range()]).next().is_some_and(|name| INERT.contains(&name)) =>
        {
            Shape::Skip
        }
        "string_literal" | "raw_string_literal" | "char_literal" | "integer_literal"
        | "float_literal" | "boolean_literal" => Shape::Atom(Class::Literal),
        ".." | "..=" => Shape::Atom(Class::Operator),
        "binary_expression" | "type_cast_expression" | "range_expression" => Shape::Closed,
        "unary_expression"
            if node.named_child(0).is_some_and(|it| it.kind() == "parenthesized_expression") =>
        {
            Shape::Closed
        }
        _ => Shape::Open,
    }
}

/// Whether rustfmt may add or drop this: a semicolon after a jump, or braces around the one
/// expression of a closure or a case.
fn is_optional(sign: Node) -> bool {
    let Some(parent) = sign.parent().filter(|parent| parent.named_child_count() == 1) else {
        return false;
    };
    let only = parent.named_child(0).map_or("", |only| only.kind());
    match parent.kind() {
        "expression_statement" => {
            matches!(only, "return_expression" | "break_expression" | "continue_expression")
        }
        "block" => parent
            .parent()
            .is_some_and(|outer| matches!(outer.kind(), "closure_expression" | "match_arm")),
        _ => false,
    }
}

/// A declaration, or the file itself.
pub struct Member<'t> {
    pub node: Node<'t>,
    /// With its attributes.
    pub span: Span,
    /// Where the comments above it start.
    pub comments_start: usize,
    pub attributes: Vec<Node<'t>>,
    /// Its doc comments: those above it and, for a module, those at its top.
    pub docs: Vec<Node<'t>>,
    /// Its name or, for an `impl`, its type's.
    pub name: String,
    /// The trait, if it is an `impl` of one.
    pub implements: Option<String>,
    /// Whether it exists for tests only.
    pub testing: bool,
    pub is_test: bool,
    /// What a module, an `impl` or a trait holds.
    pub members: Vec<Self>,
}

impl<'t> Member<'t> {
    pub fn body(&self) -> Option<Node<'t>> {
        if self.node.kind() == "source_file" {
            Some(self.node)
        } else {
            self.node.child_by_field_name("body")
        }
    }

    /// Whether an attribute has `word` in it.
    pub fn has(&self, text: &str, word: &str) -> bool {
        self.attributes
            .iter()
            .any(|attribute| words(&text[attribute.byte_range()]).any(|it| it == word))
    }
}

/// The file as a member that holds all the others.
pub fn members<'t>(root: Node<'t>, text: &str, testing: bool) -> Member<'t> {
    member(root, &[], text, testing)
}

/// `above` are the attributes and comments before `node`.
fn member<'t>(node: Node<'t>, above: &[Node<'t>], text: &str, testing: bool) -> Member<'t> {
    let field = |name| node.child_by_field_name(name).map(|child| &text[child.byte_range()]);
    let last_name =
        |path: &str| words(path.split('<').next().unwrap_or(path)).last().unwrap_or("").to_owned();
    let (comments, mut attributes): (Vec<Node>, Vec<Node>) =
        above.iter().partition(|it| it.is_extra());
    let start = attributes.first().unwrap_or(&node).start_byte();
    let mut found = Member {
        node,
        span: start..node.end_byte(),
        comments_start: above.first().map_or(start, Node::start_byte),
        attributes: Vec::new(),
        docs: comments
            .into_iter()
            .filter(|comment| comment.child_by_field_name("outer").is_some())
            .collect(),
        name: field("name")
            .map(str::to_owned)
            .or_else(|| field("type").map(last_name))
            .unwrap_or_default(),
        implements: field("trait").map(last_name),
        testing,
        is_test: false,
        members: Vec::new(),
    };
    let list =
        found.body().filter(|body| matches!(body.kind(), "source_file" | "declaration_list"));
    let inner: Vec<Node> =
        list.map(|list| list.named_children(&mut list.walk()).collect()).unwrap_or_default();
    attributes.extend(inner.iter().filter(|it| it.kind() == "inner_attribute_item"));
    let spelled: Vec<String> =
        attributes.iter().map(|it| text[it.byte_range()].split_whitespace().collect()).collect();
    let names_a_test = |attribute: &String| {
        words(attribute.split(['(', '=']).next().unwrap_or(""))
            .last()
            .is_some_and(|it| TEST_ATTRIBUTES.contains(&it))
    };
    found.is_test = node.kind() == "function_item" && spelled.iter().any(names_a_test);
    let makes_tests = is_macro_call(node) && text[node.byte_range()].contains("#[test]");
    found.testing |=
        found.is_test || makes_tests || spelled.iter().any(|attribute| is_for_tests(attribute));
    found.attributes = attributes;
    let mut above = Vec::new();
    for child in inner {
        match child.kind() {
            _ if child.child_by_field_name("inner").is_some() => found.docs.push(child),
            "attribute_item" | "line_comment" | "block_comment" => above.push(child),
            "inner_attribute_item" | "empty_statement" => above.clear(),
            _ => {
                found.members.push(member(child, &std::mem::take(&mut above), text, found.testing));
            }
        }
    }
    found
}

pub fn is_macro_call(node: Node) -> bool {
    node.kind() == "macro_invocation"
        || node.kind() == "expression_statement" && node.named_child(0).is_some_and(is_macro_call)
}

/// Whether an attribute, without its spaces, is a `cfg` that holds only in a test build.
fn is_for_tests(attribute: &str) -> bool {
    let Some(condition) = attribute
        .trim_start_matches(['#', '!', '['])
        .strip_prefix("cfg(")
        .and_then(|it| it.strip_suffix(")]"))
    else {
        return false;
    };
    let is_test = |term: &str| matches!(term, "test" | "doctest");
    let Some(terms) = condition.strip_prefix("all(").and_then(|it| it.strip_suffix(')')) else {
        return is_test(condition);
    };
    let mut depth = 0;
    let top_level_comma = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    terms.split(top_level_comma).any(is_test)
}

/// The `const` of each `const fn` that has `mark` in it.
pub fn const_keywords(text: &str, mark: &str) -> Vec<Span> {
    let may_have =
        ["const fn", "const unsafe", "const extern"].iter().any(|words| text.contains(words));
    let Some(tree) = may_have.then(|| tree::parse(&grammar(), text)).flatten() else {
        return Vec::new();
    };
    let mut keywords = Vec::new();
    for (offset, _) in text.match_indices(mark) {
        let inner = tree.root_node().descendant_for_byte_range(offset, offset + 1);
        let function =
            std::iter::successors(inner, Node::parent).find(|node| node.kind() == "function_item");
        let modifiers = function
            .into_iter()
            .flat_map(tree::children)
            .find(|child| child.kind() == "function_modifiers");
        keywords.extend(
            modifiers
                .and_then(|it| it.child(0))
                .filter(|it| it.kind() == "const")
                .map(|it| it.byte_range()),
        );
    }
    keywords
}
