//! The tests, doctests and test helpers of a Rust file, and the names that its source defines.

use std::collections::{BTreeSet, HashMap};

use tree_sitter::Node;

use super::syntax::{Member, is_macro_call};
use crate::lang::outline::{
    Class, Definition, Ignore, Item, ItemRole, ItemShape, Span, Token, contains, hash, words,
};
use crate::lang::tree::{Builder, children};

/// A doctest's line with one of these may declare a name for the lines before it.
const ITEM_WORDS: [&str; 9] =
    ["use", "fn", "const", "static", "struct", "enum", "type", "mod", "impl"];
/// What may follow the opening fence of a doctest. Anything else names another language.
const RUST_FENCES: [&str; 7] =
    ["rust", "should_panic", "no_run", "compile_fail", "ignore", "edition", "standalone"];

pub fn gather(builder: &mut Builder, file: &Member, path: &str) {
    // Nothing outside a program can use its names.
    let offered = !path.ends_with("main.rs") && !path.split('/').any(|part| part == "bin");
    let mut walk = Walk { builder, doctests: HashMap::new(), imports: BTreeSet::new() };
    if file.testing {
        walk.builder.outline.inline_tests.push(0..walk.builder.text.len());
        walk.tests(file, "");
    } else {
        walk.source(file, "", "", offered);
        if !walk.imports.is_empty() {
            let all = Token { span: 0..0, class: Class::Other, value: hash(&walk.imports) };
            walk.builder.outline.tokens.insert(0, all);
        }
    }
}

struct Walk<'b, 'a> {
    builder: &'b mut Builder<'a>,
    /// How many doctests each owner has so far.
    doctests: HashMap<String, usize>,
    /// What the source imports, and into which module.
    imports: BTreeSet<(String, u64)>,
}

impl Walk<'_, '_> {
    /// `module` is the path of inline modules so far, and `owner` has the types too.
    fn source(&mut self, outer: &Member, module: &str, owner: &str, offered: bool) {
        self.doctests(outer, owner);
        for member in &outer.members {
            if member.testing {
                self.builder.outline.inline_tests.push(member.span.clone());
                self.test_member(member, module);
                continue;
            }
            self.ignores(member);
            let imports = imported(member.node)
                .into_iter()
                .map(|leaf| import_hash(member.node, leaf, self.builder.text));
            self.imports.extend(imports.map(|import| (module.to_owned(), import)));
            let inherits = outer.implements.is_some() || outer.node.kind() == "trait_item";
            self.define(member.node, offered, inherits);
            let nested = if member.node.kind() == "mod_item" {
                format!("{module}{}::", member.name)
            } else {
                module.to_owned()
            };
            self.source(
                member,
                &nested,
                format!("{owner}::{}", member.name).trim_start_matches("::"),
                offered,
            );
        }
    }

    /// A comment above an attribute, and a peer's attribute, cover the whole declaration.
    fn ignores(&mut self, member: &Member) {
        let attributes = member.span.start..member.node.start_byte();
        for ignore in self
            .builder
            .outline
            .ignores
            .iter_mut()
            .filter(|it| !attributes.is_empty() && contains(&attributes, &it.covers))
        {
            ignore.covers = member.span.clone();
        }
        for attribute in &member.attributes {
            if ["mutants::skip", "gamma::skip", "mutest::skip", "mutest::ignore"]
                .iter()
                .any(|it| self.builder.of(*attribute).contains(it))
            {
                self.builder
                    .outline
                    .ignores
                    .push(Ignore { comment: attribute.byte_range(), covers: member.span.clone() });
            }
        }
    }

    fn define(&mut self, node: Node, offered: bool, inherits: bool) {
        let parts = children(node);
        let public = offered
            && (inherits
                || parts
                    .iter()
                    .any(|it| it.kind() == "visibility_modifier" && self.builder.of(*it) == "pub"));
        let typed = ["type_parameters", "parameters", "return_type", "type"]
            .into_iter()
            .filter_map(|it| node.child_by_field_name(it));
        let signature = hash(
            typed
                .map(|part| self.builder.outline.hash_of(&part.byte_range(), &[]))
                .collect::<Vec<_>>(),
        );
        let mut names = vec![self.builder.field(node, "name")];
        names.extend(
            imported(node).into_iter().filter_map(|leaf| words(self.builder.of(leaf)).last()),
        );
        let definitions = names
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(|name| Definition { name: name.to_owned(), public, signature });
        self.builder.outline.definitions.extend(definitions);
        if matches!(node.kind(), "struct_item" | "enum_item") {
            for part in node.child_by_field_name("body").map(children).unwrap_or_default() {
                self.define(part, public, node.kind() == "enum_item");
            }
        }
    }

    fn tests(&mut self, outer: &Member, module: &str) {
        for attribute in &outer.attributes {
            let reach = ItemRole::Ambient(outer.span.clone());
            if !self.builder.outline.tokens_in(&attribute.byte_range()).is_empty() {
                self.builder.outline.add_item(
                    reach,
                    outer.name.clone(),
                    attribute.byte_range(),
                    &ItemShape::default(),
                );
            }
        }
        outer.members.iter().for_each(|member| self.test_member(member, module));
    }

    fn test_member(&mut self, member: &Member, module: &str) {
        let Member { node, name, .. } = member;
        // A doc comment with nothing below it does not compile, so it goes with its item.
        let span = member
            .docs
            .first()
            .map_or(member.span.start, |doc| doc.start_byte().min(member.span.start))
            ..member.span.end;
        let mut shape =
            ItemShape { comments_start: Some(member.comments_start), ..ItemShape::default() };
        let (role, name) = match node.kind() {
            "mod_item" if member.body().is_some() => {
                return self.tests(member, &format!("{module}{name}::"));
            }
            "use_declaration" => return self.imports(*node, &span),
            _ if member.is_test => {
                shape.holes.extend(node.child_by_field_name("name").map(|it| it.byte_range()));
                // One more statement can be the very panic that the test expects.
                if !member.has(self.builder.text, "should_panic") {
                    let steps = member.body().map(children).unwrap_or_default();
                    let is_item =
                        |it: &&Node| it.kind().ends_with("_item") || it.kind() == "use_declaration";
                    shape.hoisted = steps.iter().filter(is_item).map(Node::byte_range).collect();
                    shape.steps = steps.iter().map(Node::byte_range).collect();
                }
                (ItemRole::Test, format!("{module}{name}"))
            }
            _ if is_macro_call(*node) => (ItemRole::Ambient(span.clone()), String::new()),
            _ => (ItemRole::Helper, name.clone()),
        };
        // The semicolon after a macro call is a node of its own.
        let end = span.end
            + usize::from(is_macro_call(*node) && self.builder.text[span.end..].starts_with(';'));
        self.builder.outline.add_item(role, name, span.start..end, &shape);
    }

    fn imports(&mut self, declaration: Node, whole: &Span) {
        let text = self.builder.text;
        let leaves = imported(declaration);
        for leaf in &leaves {
            let comma = leaf.next_sibling().filter(|next| next.kind() == ",").unwrap_or(*leaf);
            let span =
                if leaves.len() == 1 { whole.clone() } else { leaf.start_byte()..comma.end_byte() };
            self.builder.outline.items.push(Item {
                role: ItemRole::Import,
                name: if leaf.kind() == "use_wildcard" {
                    "*"
                } else {
                    words(&text[leaf.byte_range()]).last().unwrap_or("")
                }
                .to_owned(),
                span,
                comments_start: whole.start,
                frame: import_hash(declaration, *leaf, text),
                steps: Vec::new(),
                rows: Vec::new(),
            });
        }
    }

    fn doctests(&mut self, member: &Member, owner: &str) {
        for example in examples(&member.docs, self.builder.text) {
            let count =
                self.doctests.entry(owner.to_owned()).and_modify(|count| *count += 1).or_insert(1);
            let name =
                format!("doctest {count}{}{owner}", if owner.is_empty() { "" } else { " of " });
            let Example { span, flags, lines } = example;
            let item = Item {
                role: ItemRole::Test,
                name,
                comments_start: span.start,
                span,
                frame: flags,
                steps: lines,
                rows: Vec::new(),
            };
            self.builder.outline.items.push(item);
        }
    }
}

/// A hash of one imported name with its whole path, however the `use` is grouped.
fn import_hash(declaration: Node, leaf: Node, text: &str) -> u64 {
    let outer =
        std::iter::successors(leaf.parent(), Node::parent).take_while(|node| *node != declaration);
    let mut parts: Vec<Node> = std::iter::once(leaf)
        .chain(outer.filter_map(|list| list.child_by_field_name("path")))
        .collect();
    parts.extend(declaration.named_child(0).filter(|first| first.kind() == "visibility_modifier"));
    hash(parts.iter().rev().flat_map(|part| words(&text[part.byte_range()])).collect::<Vec<_>>())
}

/// The single names that a `use` brings in.
fn imported(node: Node<'_>) -> Vec<Node<'_>> {
    fn leaves(node: Node<'_>) -> Vec<Node<'_>> {
        match node.kind() {
            "use_list" => children(node).into_iter().flat_map(leaves).collect(),
            "scoped_use_list" => node.child_by_field_name("list").map(leaves).unwrap_or_default(),
            _ => vec![node],
        }
    }
    node.child_by_field_name("argument")
        .filter(|_| node.kind() == "use_declaration")
        .map(leaves)
        .unwrap_or_default()
}

/// A fenced block of Rust in a doc comment.
pub struct Example {
    pub span: Span,
    pub flags: u64,
    pub lines: Vec<u64>,
}

pub fn examples(docs: &[Node], text: &str) -> Vec<Example> {
    let mut found = Vec::new();
    let mut open: Option<(Example, bool)> = None;
    for doc in docs {
        let mut offset = doc.start_byte();
        for raw in text[doc.byte_range()].split_inclusive('\n') {
            let span = offset..offset + raw.trim_end().len();
            offset += raw.len();
            let line = raw.trim().trim_start_matches(['/', '!', '*']).trim();
            let fence = line.strip_prefix("```").or_else(|| line.strip_prefix("~~~"));
            match (open.take(), fence) {
                (None, Some(flags)) => {
                    let is_rust = words(flags)
                        .next()
                        .is_none_or(|flag| RUST_FENCES.iter().any(|it| flag.starts_with(it)));
                    open = Some((Example { span, flags: hash(flags), lines: Vec::new() }, is_rust));
                }
                (Some((example, is_rust)), Some(_)) => {
                    found.extend(
                        is_rust
                            .then_some(Example { span: example.span.start..span.end, ..example }),
                    );
                }
                (Some((mut example, is_rust)), None) => {
                    example
                        .lines
                        .extend((!line.is_empty() && !line.starts_with("//")).then(|| hash(line)));
                    if words(line).any(|word| ITEM_WORDS.contains(&word)) {
                        example.flags = hash((example.flags, line));
                    }
                    open = Some((example, is_rust));
                }
                (None, None) => {}
            }
        }
    }
    found
}
