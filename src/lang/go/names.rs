//! Where each name is declared and mentioned. Go rejects a variable or an import that is never
//! read, and a name declared in a fork's arm ends with that arm, so mutants depend on both.

use std::collections::HashMap;

use tree_sitter::Node;

use super::tokens::{listed, repeated, specs};
use crate::lang::outline::Span;
use crate::lang::tree::children;

pub struct Names {
    bindings: Vec<Binding>,
    /// Offsets, in order, each with its binding.
    declarations: Vec<(usize, usize)>,
    mentions: Vec<(usize, usize)>,
    /// Names on the left of a `:=` that assigns them, since they were declared before.
    reuses: Vec<(usize, usize)>,
    /// With `import . "x"`, any name may be the last use of an import.
    dot_import: bool,
}

#[derive(Default)]
struct Binding {
    /// 0 for what the whole file can see.
    declared: usize,
    last: usize,
    /// From the first to the last mention that the compiler is sure to count as a use.
    reads: Option<Span>,
    must_be_read: bool,
    /// The number of functions around its declaration.
    depth: usize,
    /// Whether a new variable of this name would do as well for the rest of the function. That holds
    /// for the conventional parameters, whose type is sure, until something can refer back to them.
    replaceable: bool,
}

impl Names {
    pub fn of(root: Node, text: &str) -> Self {
        let names = Self {
            bindings: Vec::new(),
            declarations: Vec::new(),
            mentions: Vec::new(),
            reuses: Vec::new(),
            dot_import: false,
        };
        let mut walk = Walk { text, names, scopes: vec![HashMap::new()], functions: Vec::new() };
        walk.file(root);
        let mut names = walk.names;
        names.declarations.sort_unstable();
        names.mentions.sort_unstable();
        names.reuses.sort_unstable();
        names
    }

    /// Whether the file might not compile without the text at `span`.
    pub fn is_needed(&self, span: &Span) -> bool {
        let is_last_use = |binding: &Binding| {
            binding.must_be_read
                && !span.contains(&binding.declared)
                && binding
                    .reads
                    .as_ref()
                    .is_none_or(|it| span.contains(&it.start) && it.end < span.end)
        };
        self.dot_import || self.within(&self.mentions, span).any(is_last_use)
    }

    pub fn has_local(&self, span: &Span) -> bool {
        self.within(&self.mentions, span).any(|binding| binding.declared != 0)
    }

    /// `span`, grown over every mention of the names that it declares or reuses. `None` if it reuses
    /// a name from before `floor` that it must not hide.
    pub fn reach(&self, span: &Span, floor: usize) -> Option<Span> {
        let mut reach = span.clone();
        for binding in self.within(&self.declarations, span) {
            reach.end = reach.end.max(binding.last + 1);
        }
        for binding in self.within(&self.reuses, span) {
            reach.end = reach.end.max(binding.last + 1);
            if binding.declared >= floor {
                reach.start = reach.start.min(binding.declared);
            } else if !binding.replaceable {
                return None;
            }
        }
        Some(reach)
    }

    fn within<'s>(
        &'s self,
        list: &'s [(usize, usize)],
        span: &Span,
    ) -> impl Iterator<Item = &'s Binding> {
        let index = |offset| list.partition_point(|&(at, _)| at < offset);
        list[index(span.start)..index(span.end)].iter().map(|&(_, id)| &self.bindings[id])
    }
}

struct Walk<'a> {
    text: &'a str,
    names: Names,
    scopes: Vec<HashMap<&'a str, usize>>,
    /// The named results of each enclosing function.
    functions: Vec<Vec<usize>>,
}

impl<'a> Walk<'a> {
    fn file(&mut self, root: Node) {
        for declaration in children(root) {
            let parts = match declaration.kind() {
                "function_declaration" => vec![declaration],
                "method_declaration" => Vec::new(),
                _ => specs(declaration),
            };
            for name in parts.into_iter().flat_map(|part| repeated(part, "name")) {
                self.names.dot_import |= name.kind() == "dot";
                if declaration.kind() != "import_declaration" {
                    self.bind(self.of(name), 0, Binding::default());
                }
            }
        }
        self.all(children(root));
    }

    fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn all<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) {
        nodes.into_iter().for_each(|node| self.node(node));
    }

    fn node(&mut self, node: Node) {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "identifier" | "type_identifier" => self.mention(node, true),
            "selector_expression" | "qualified_type" => {
                if let Some(owner) = field("operand").or(field("package")) {
                    self.owner(owner);
                }
            }
            "function_declaration" | "method_declaration" | "func_literal" => self.function(node),
            "short_var_declaration"
            | "assignment_statement"
            | "range_clause"
            | "receive_statement" => {
                self.all(field("right"));
                let declares = node.children(&mut node.walk()).any(|child| child.kind() == ":=");
                for target in listed(node, "left") {
                    if declares { self.declare(target, true) } else { self.target(target) }
                }
            }
            "inc_statement" | "dec_statement" => {
                children(node).into_iter().for_each(|target| self.target(target));
            }
            // A key may be the name of a field, whatever else has that name.
            "keyed_element" => {
                listed(node, "key").into_iter().for_each(|key| self.target(key));
                self.all(field("value"));
            }
            "parameter_declaration" | "variadic_parameter_declaration" => self.all(field("type")),
            "var_spec" | "const_spec" | "type_spec" | "type_alias" => {
                self.all(
                    [field("type_parameters"), field("type"), field("value")].into_iter().flatten(),
                );
                for name in repeated(node, "name") {
                    if !self.functions.is_empty() {
                        self.declare(name, node.kind() == "var_spec");
                    }
                }
            }
            "unary_expression" if self.of(node).starts_with('&') => {
                if let Some(id) = field("operand").and_then(|it| self.find(self.of(it))) {
                    self.names.bindings[id].replaceable = false;
                }
                self.all(field("operand"));
            }
            "return_statement" if children(node).is_empty() => {
                for &id in self.functions.last().into_iter().flatten() {
                    self.names.bindings[id].replaceable = false;
                }
            }
            "type_switch_statement" => self.scoped(|walk| {
                walk.all([field("initializer"), field("value")].into_iter().flatten());
                listed(node, "alias").into_iter().for_each(|alias| walk.declare(alias, true));
                walk.all(children(node).into_iter().filter(|it| it.kind().ends_with("_case")));
            }),
            "block"
            | "if_statement"
            | "for_statement"
            | "expression_switch_statement"
            | "expression_case"
            | "type_case"
            | "default_case"
            | "communication_case" => {
                self.scoped(|walk| walk.all(children(node)));
            }
            _ => self.all(children(node)),
        }
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        self.scopes.push(HashMap::new());
        walk(self);
        self.scopes.pop();
    }

    /// A function's parameters and the top of its body are one scope.
    fn function(&mut self, node: Node) {
        let lists = ["type_parameters", "receiver", "parameters", "result"];
        self.all(lists.iter().filter_map(|list| node.child_by_field_name(list)));
        self.functions.push(Vec::new());
        self.scoped(|walk| {
            for list in &lists[1..] {
                for name in listed(node, list).into_iter().flat_map(|it| repeated(it, "name")) {
                    let binding = Binding {
                        declared: name.start_byte(),
                        depth: walk.functions.len(),
                        replaceable: matches!(walk.of(name), "ctx" | "err" | "ok"),
                        ..Binding::default()
                    };
                    let id = walk.bind(walk.of(name), walk.scopes.len() - 1, binding);
                    if let (&"result", Some(results)) = (list, walk.functions.last_mut()) {
                        results.push(id);
                    }
                }
            }
            walk.all(listed(node, "body"));
        });
        self.functions.pop();
    }

    fn bind(&mut self, name: &'a str, scope: usize, binding: Binding) -> usize {
        let id = self.names.bindings.len();
        self.names.bindings.push(binding);
        if name != "_" {
            self.scopes[scope].insert(name, id);
        }
        id
    }

    fn declare(&mut self, name: Node, must_be_read: bool) {
        let (at, scope) = (name.start_byte(), self.scopes.len() - 1);
        if let Some(&id) = self.scopes[scope].get(self.of(name)) {
            self.names.reuses.push((at, id));
            return self.mention(name, false);
        }
        let depth = self.functions.len();
        let binding = Binding { declared: at, last: at, must_be_read, depth, ..Binding::default() };
        let id = self.bind(self.of(name), scope, binding);
        self.names.declarations.push((at, id));
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name).copied())
    }

    /// What stands before a dot is taken for an import unless this file declares it, because an
    /// import's path does not tell its name for sure.
    fn owner(&mut self, node: Node) {
        if !matches!(node.kind(), "identifier" | "package_identifier") {
            return self.node(node);
        }
        if self.find(self.of(node)).is_none() {
            self.bind(self.of(node), 0, Binding { must_be_read: true, ..Binding::default() });
        }
        self.mention(node, true);
    }

    fn target(&mut self, node: Node) {
        if node.kind() == "identifier" { self.mention(node, false) } else { self.node(node) }
    }

    fn mention(&mut self, name: Node, reads: bool) {
        let Some(id) = self.find(self.of(name)) else { return };
        let (at, binding) = (name.start_byte(), &mut self.names.bindings[id]);
        self.names.mentions.push((at, id));
        binding.last = binding.last.max(at);
        binding.replaceable &= binding.depth == self.functions.len();
        if reads {
            let known = binding.reads.clone().unwrap_or(at..at);
            binding.reads = Some(known.start.min(at)..known.end.max(at));
        }
    }
}
