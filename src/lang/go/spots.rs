//! Where Go can be mutated. Every mutant must also compile when it is applied by hand, so one that
//! would drop the last use of a variable or an import keeps that text, out of reach.

use std::collections::HashMap;

use tree_sitter::Node;

use super::arid;
use super::names::Names;
use super::slots::{self, can_repeat, type_of, zero};
use super::tokens::{holds, is_literal, listed, receiver, repeated, specs, statements};
use crate::lang::outline::{Form, Function, Kind, Slot, Span, Spot, indent_at};
use crate::lang::tree::{Builder, Place, children};

pub fn gather(builder: &mut Builder, root: Node) {
    let names = Names::of(root, builder.text);
    let mut walk = Walk { builder, names, results: Vec::new(), fallbacks: HashMap::new() };
    for node in children(root) {
        match node.kind() {
            "function_declaration" | "method_declaration" => walk.function(node),
            "const_declaration" | "var_declaration" => walk.declaration(node, &Place::top()),
            _ => {}
        }
    }
    slots::settle(&mut walk.builder.outline.spots, &walk.fallbacks);
}

/// Here a place without a slot has none to give: only a boolean or a literal can make its own.
pub struct Walk<'b, 'a> {
    pub builder: &'b mut Builder<'a>,
    pub names: Names,
    /// The zero value of each result of the current function, and whether its type is `error`.
    results: Vec<(String, bool)>,
    /// The slot that a literal can have to itself.
    pub fallbacks: HashMap<Span, Slot>,
}

impl Walk<'_, '_> {
    pub fn spot(&mut self, kind: Kind, span: Span, place: &Place) {
        let slot = place.slot.clone().filter(|_| place.switchable);
        let (unit, platform_only) = (place.unit.clone(), place.platform_only);
        self.builder.outline.spots.push(Spot { kind, span, slot, unit, platform_only });
    }

    fn function(&mut self, node: Node) {
        let (Some(name), Some(body)) =
            (node.child_by_field_name("name"), node.child_by_field_name("body"))
        else {
            return;
        };
        let own = self.builder.of(name);
        let full =
            receiver(self.builder, node).map_or(own.to_owned(), |owner| format!("{owner}.{own}"));
        // A test cannot call `main` and go on, so it is usual for none to get there.
        let place = Place { platform_only: full == "main", ..Place::top().unit(node.byte_range()) };
        let function =
            Function { name: full, name_span: name.byte_range(), span: node.byte_range() };
        self.builder.outline.functions.push(function);
        self.results = self.results_of(node);
        let prose =
            matches!(own, "Error" | "GoString") && self.builder.field(node, "result") == "string";
        let defaults = if prose { Vec::new() } else { self.defaults(body) };
        let span = inside(body);
        self.spot(Kind::Body(defaults), span.clone(), &place.slot(span, Form::Block));
        if prose { self.builder.arid(body) } else { self.block(body, &place) }
    }

    pub fn closure(&mut self, node: Node, place: &Place) {
        let own = self.results_of(node);
        let outer = std::mem::replace(&mut self.results, own);
        node.child_by_field_name("body").into_iter().for_each(|body| self.block(body, place));
        self.results = outer;
    }

    fn results_of(&self, function: Node) -> Vec<(String, bool)> {
        let describe =
            |written: Node| (zero(written, self.builder.text), self.builder.of(written) == "error");
        match function.child_by_field_name("result") {
            Some(list) if list.kind() == "parameter_list" => {
                let each = children(list).into_iter().filter_map(|result| {
                    let count = repeated(result, "name").len().max(1);
                    Some(vec![describe(result.child_by_field_name("type")?); count])
                });
                each.flatten().collect()
            }
            single => single.map(describe).into_iter().collect(),
        }
    }

    fn defaults(&self, body: Node) -> Vec<String> {
        let (all, span) = (statements(body), inside(body));
        let inert = |&statement: &Node| {
            let returns = statement.kind() == "return_statement";
            returns && returned(statement).into_iter().all(|it| self.is_plain(it))
                || arid::is_logging(self.builder, statement)
                || arid::is_housekeeping(self.builder, statement)
                || arid::is_panic(self.builder, statement)
        };
        let needed = self.names.is_needed(&span);
        if all.iter().all(inert) {
            return Vec::new();
        }
        let zeros: Vec<&str> = self.results.iter().map(|(zero, _)| zero.as_str()).collect();
        let mut values = vec![zeros.join(", ")];
        values.extend((zeros == ["false"]).then(|| "true".to_owned()));
        let default = |values: &String| {
            let early = format!("return {values}").trim_end().to_owned();
            if needed { self.before(&early, &span) } else { early }
        };
        values.iter().map(default).collect()
    }

    /// Whether a returned value has mutants of its own or none. A constant of a named type may well
    /// be that type's zero.
    fn is_plain(&self, value: Node) -> bool {
        let is_name = matches!(value.kind(), "identifier" | "selector_expression")
            && !self.names.has_local(&value.byte_range());
        is_literal(value)
            || is_empty(value)
            || is_name
                && self.results.iter().any(|(zero, _)| zero.starts_with('*'))
                && !(self.results.iter().any(|&(_, is_error)| is_error)
                    && arid::makes_an_error(self.builder, value))
    }

    /// The text at `span`, after a statement that keeps it from running.
    fn before(&self, early: &str, span: &Span) -> String {
        let text = self.builder.text;
        format!("{early}\n{}{}", indent_at(text, span.start), &text[span.clone()])
    }

    fn block(&mut self, block: Node, place: &Place) {
        let all = statements(block);
        for (index, &node) in all.iter().enumerate() {
            let place = place.unit(node.byte_range());
            match node.kind() {
                "short_var_declaration" | "var_declaration" | "const_declaration" => {
                    let slot = slots::scope(&self.names, &all, index);
                    self.declaration(node, &Place { slot, ..place });
                }
                _ => self.statement(node, &Self::whole(node, &place)),
            }
        }
    }

    /// The place in which all of a statement is the slot, if it can be.
    fn whole(node: Node, place: &Place) -> Place {
        let labeled = node.parent().is_some_and(|parent| parent.kind() == "labeled_statement");
        if !labeled && can_repeat(node) {
            place.slot(node.byte_range(), Form::Statement)
        } else {
            place.unchained()
        }
    }

    fn statement(&mut self, node: Node, place: &Place) {
        if arid::is_logging(self.builder, node) {
            return self.builder.arid(node);
        }
        match node.kind() {
            "block" => self.block(node, place),
            "labeled_statement" => {
                children(node).into_iter().skip(1).for_each(|inner| self.statement(inner, place));
            }
            "if_statement" => self.branch(node, place),
            "for_statement" => self.repeat(node, place),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                self.switch(node, place);
            }
            "return_statement" => self.returned(node, place),
            "type_declaration" | "fallthrough_statement" | "goto_statement" => {}
            _ => {
                if place.slot.is_some() && self.is_removable(node) {
                    self.removal(node, place);
                }
                self.simple(node, place);
            }
        }
    }

    fn is_removable(&self, statement: Node) -> bool {
        // Elsewhere a jump may be what ends a function, or may do nothing at all.
        let is_guarded = || {
            let owner = std::iter::successors(statement.parent(), Node::parent).nth(2);
            owner.is_some_and(|it| {
                it.kind() == "if_statement" && it.child_by_field_name("alternative").is_none()
            })
        };
        match statement.kind() {
            "break_statement" | "continue_statement" | "return_statement" => is_guarded(),
            _ if arid::is_panic(self.builder, statement) => is_guarded(),
            "assignment_statement" if arid::changes_nothing(self.builder, statement) => false,
            _ => !arid::is_housekeeping(self.builder, statement),
        }
    }

    fn removal(&mut self, statement: Node, place: &Place) {
        let span = statement.byte_range();
        let needed =
            self.names.is_needed(&span) || holds(statement, &|it| it.kind() == "label_name");
        let left = if needed {
            format!("if false {{ {} }}", self.builder.of(statement))
        } else {
            "{}".to_owned()
        };
        self.spot(Kind::Statement(left), span, place);
    }

    /// The inside of a statement that holds no others.
    fn simple(&mut self, node: Node, place: &Place) {
        match (node.kind(), node.child_by_field_name("operator"), node.child(1)) {
            ("short_var_declaration", ..) => return self.declaration(node, place),
            ("assignment_statement", Some(operator), _) if operator.kind() != "=" => {
                self.operator(node, operator, place);
            }
            ("inc_statement" | "dec_statement", _, Some(step)) => {
                self.spot(Kind::Fixed, step.byte_range(), place);
            }
            _ => {}
        }
        children(node).into_iter().for_each(|part| self.expression(part, place));
    }

    fn declaration(&mut self, node: Node, place: &Place) {
        let parts = if node.kind() == "short_var_declaration" { vec![node] } else { specs(node) };
        for spec in parts {
            let constant = spec.kind() == "const_spec";
            let place = Place {
                unit: spec.byte_range(),
                switchable: place.switchable && !constant,
                ..place.clone()
            };
            let name = self.builder.field(spec, "name").to_lowercase();
            let values = [listed(spec, "value"), listed(spec, "right")].concat();
            if name == "_" || arid::is_prose(&name, &values) {
                self.builder.arid(spec);
                continue;
            }
            for value in values {
                let typed = type_of(value, self.builder.text).is_some();
                let sure = spec.child_by_field_name("type").is_none() || place.slot.is_none();
                let own = (typed && sure).then(|| place.slot(value.byte_range(), Form::Pattern));
                if constant && holds(value, &|it| it.kind() == "iota") {
                    self.fixed(value, &place);
                } else {
                    self.expression(value, own.as_ref().unwrap_or(&place));
                }
            }
        }
    }

    /// The place in one clause of a compound statement, which has to use that statement's slot.
    pub fn clause(node: Node, place: &Place) -> Place {
        Place { unit: node.byte_range(), ..place.clone() }
    }

    fn initializer(&mut self, node: Node, place: &Place) {
        if let Some(first) = node.child_by_field_name("initializer") {
            self.simple(first, &Self::clause(first, place));
        }
    }

    fn branch(&mut self, node: Node, place: &Place) {
        self.initializer(node, place);
        let field = |name| node.child_by_field_name(name);
        let (Some(condition), Some(body)) = (field("condition"), field("consequence")) else {
            return;
        };
        let mut place = place.clone();
        if self.names_a_platform(condition) {
            place.platform_only = true;
            self.block(body, &place);
        } else if arid::asserts(self.builder, node) {
            self.fixed(condition, &Self::boolean(condition, &place.unit(condition.byte_range())));
        } else if !arid::passes_an_error_on(self.builder, node) {
            self.condition(condition, Kind::Condition, &place.unit(condition.byte_range()));
            self.block(body, &place);
        }
        if let Some(other) = field("alternative") {
            self.statement(other, &Self::whole(other, &place));
        }
    }

    /// Whether an expression depends on nothing but the platform.
    fn names_a_platform(&self, node: Node) -> bool {
        match node.kind() {
            "binary_expression" | "parenthesized_expression" => {
                children(node)
                    .into_iter()
                    .filter(|it| !is_literal(*it))
                    .map(|it| self.names_a_platform(it))
                    .reduce(|a, b| a && b)
                    == Some(true)
            }
            _ => matches!(
                self.builder.of(node),
                "runtime.GOOS" | "runtime.GOARCH" | "runtime.Compiler"
            ),
        }
    }

    fn repeat(&mut self, node: Node, place: &Place) {
        let Some(body) = node.child_by_field_name("body") else { return };
        let head = children(node).into_iter().find(|&it| it != body);
        let condition = match head.map(|head| (head, head.kind())) {
            Some((range, "range_clause")) => {
                self.expression(range, &Self::clause(range, place));
                return self.block(body, place);
            }
            Some((clauses, "for_clause")) => {
                self.initializer(clauses, place);
                if let Some(update) = clauses.child_by_field_name("update") {
                    self.simple(
                        update,
                        &Self::clause(update, place).slot(update.byte_range(), Form::Pattern),
                    );
                }
                clauses.child_by_field_name("condition")
            }
            _ => head,
        };
        if let Some(condition) = condition {
            let head = place.unit(condition.byte_range());
            self.spot(Kind::Loop, condition.byte_range(), &Self::boolean(condition, &head));
            self.condition(condition, Kind::LoopCondition, &head);
        } else {
            self.spot(Kind::Loop, inside(body), &place.slot(inside(body), Form::Block));
        }
        self.block(body, place);
    }

    fn switch(&mut self, node: Node, place: &Place) {
        self.initializer(node, place);
        let subject = node.child_by_field_name("value");
        let platform = subject.is_some_and(|subject| self.names_a_platform(subject));
        let place = Place { platform_only: place.platform_only || platform, ..place.clone() };
        if let Some(subject) = subject {
            self.expression(subject, &Self::clause(subject, &place));
        }
        for case in children(node).into_iter().filter(|it| it.kind().ends_with("_case")) {
            for value in listed(case, "value") {
                if subject.is_some() {
                    self.fixed(value, &Self::clause(value, &place));
                } else {
                    self.condition(value, Kind::Condition, &place.unit(value.byte_range()));
                }
            }
            self.block(case, &place);
        }
    }

    fn returned(&mut self, statement: Node, place: &Place) {
        let values = returned(statement);
        if values.is_empty() && place.slot.is_some() && self.is_removable(statement) {
            self.removal(statement, place);
        }
        // Beside an error or a `false`, the other results are zero by convention and go unread.
        let fails = values.last().zip(self.results.last()).is_some_and(|(&last, (_, is_error))| {
            let text = self.builder.of(last);
            values.len() > 1 && (text == "false" || *is_error && text != "nil")
        });
        let alone =
            std::iter::successors(statement.parent(), Node::parent).nth(1).is_some_and(|body| {
                statements(body).len() == 1
                    && body.parent().is_some_and(|it| it.kind().ends_with("_declaration"))
            });
        for (index, &value) in values.iter().enumerate() {
            let plain = self.is_plain(value);
            if fails && index + 1 < values.len() && (plain || value.kind() == "unary_expression") {
                self.fixed(value, place);
                continue;
            }
            match self.results.get(index).filter(|_| values.len() == self.results.len()).cloned() {
                // The body's own mutants are the same ones.
                _ if plain || alone && values.len() == 1 => {}
                Some((zero, _)) if zero == "false" => {
                    self.condition(value, Kind::Condition, place);
                    continue;
                }
                // An error that is only handed on is mostly nil already.
                Some((_, true)) if !arid::makes_an_error(self.builder, value) => {}
                Some((zero, _)) => self.value(statement, value, &zero, place),
                None => {}
            }
            self.expression(value, place);
        }
    }

    fn value(&mut self, statement: Node, value: Node, zero: &str, place: &Place) {
        let (whole, span) = (statement.byte_range(), value.byte_range());
        if self.names.is_needed(&span) {
            let text = self.builder.text;
            let early = [&text[whole.start..span.start], zero, &text[span.end..whole.end]].concat();
            self.spot(Kind::Value(vec![self.before(&early, &whole)]), whole, place);
        } else {
            self.spot(Kind::Value(vec![zero.to_owned()]), span, place);
        }
    }
}

/// From a block's first statement to its last, or the point after the brace of an empty one.
fn inside(block: Node) -> Span {
    let (all, open) = (statements(block), block.start_byte() + 1);
    all.first()
        .zip(all.last())
        .map_or(open..open, |(first, last)| first.start_byte()..last.end_byte())
}

fn returned(statement: Node<'_>) -> Vec<Node<'_>> {
    children(statement).into_iter().flat_map(children).collect()
}

/// `nil`, or a literal such as `Point{}`.
fn is_empty(value: Node) -> bool {
    value.kind() == "nil" || value.kind() == "composite_literal" && listed(value, "body").is_empty()
}
