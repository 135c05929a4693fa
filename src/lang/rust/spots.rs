//! Where Rust can be mutated.

use std::collections::HashSet;

use tree_sitter::Node;

use super::arid::{called, diverges, has_arid_arguments, has_effect, is_arid, is_message};
use super::constants::may_switch;
use super::macros::{self, other_text};
use super::returns::Returns;
use super::syntax::{Member, is_macro_call, members};
use crate::lang::outline::{Form, Function, Kind, is_ordering, words};
use crate::lang::tree::{Builder, Place, children};

pub fn gather(builder: &mut Builder, file: &Member) {
    let mut walk =
        Walk { builder, returns: Returns::default(), unset: HashSet::new(), in_error: false };
    walk.member(file, "", &Place::top());
}

struct Walk<'b, 'a> {
    builder: &'b mut Builder<'a>,
    /// What a `return` here could give instead.
    returns: Returns<'a>,
    /// Variables that were declared with no value, whose assignment cannot go.
    unset: HashSet<&'a str>,
    /// Inside an error value, where strings are messages.
    in_error: bool,
}

impl Walk<'_, '_> {
    fn member(&mut self, member: &Member, owner: &str, place: &Place) {
        let node = member.node;
        let name = if member.name.is_empty() {
            owner.to_owned()
        } else {
            format!("{owner}::{}", member.name).trim_start_matches("::").to_owned()
        };
        // No compiler says whether a constant was left out, so one under a `cfg` may be for another platform.
        let place = &Place {
            platform_only: place.platform_only || member.has(self.builder.text, "cfg"),
            ..place.unit(node.byte_range())
        };
        let built_alone = Place { switchable: false, ..place.clone() };
        match node.kind() {
            _ if member.testing => {}
            _ if is_message(member) => {
                self.builder.arid(node);
                // Its functions are only probed, so that a test of a message can be a receipt.
                let functions = if member.members.is_empty() {
                    std::slice::from_ref(member)
                } else {
                    &member.members
                };
                for function in functions.iter().filter(|it| it.node.kind() == "function_item") {
                    self.enter(function, format!("{name}::{}", function.name), Vec::new(), place);
                }
            }
            "function_item" => {
                self.function(member, name, &Place { platform_only: false, ..place.clone() });
            }
            _ if place.platform_only && member.members.is_empty() => {}
            "const_item" | "static_item" => {
                let place = if may_switch(node, self.builder.text) { place } else { &built_alone };
                node.child_by_field_name("value")
                    .into_iter()
                    .for_each(|value| self.expression(value, place));
            }
            "macro_definition" => macros::gather(self.builder, node, &built_alone),
            _ if is_macro_call(node) => macros::gather(self.builder, node, &built_alone),
            _ => member.members.iter().for_each(|inner| self.member(inner, &name, place)),
        }
    }

    fn function(&mut self, member: &Member, name: String, place: &Place) {
        let Some(body) = member.body() else { return };
        // A doctest that calls it at compile time would not build once it holds a switch.
        let says_const = |node: &Node| self.builder.of(*node).contains("const ");
        let is_const =
            self.builder.text[member.node.start_byte()..body.start_byte()].contains("const fn");
        let place = &Place {
            switchable: !(is_const && member.docs.iter().any(says_const)),
            ..place.clone()
        };
        let returns = Returns::of(self.builder, member.node, body);
        self.enter(member, name, returns.bodies(self.builder, body), place);
        returns.add_tail_spots(self.builder, body, place);
        let outer = std::mem::replace(&mut self.returns, returns);
        self.block(body, place);
        self.returns = outer;
    }

    /// Note a function, and the spot for its body.
    fn enter(&mut self, member: &Member, name: String, bodies: Vec<String>, place: &Place) {
        let (Some(body), Some(own_name)) = (member.body(), member.node.child_by_field_name("name"))
        else {
            return;
        };
        self.builder.outline.functions.push(Function {
            name,
            name_span: own_name.byte_range(),
            span: member.span.clone(),
        });
        if children(body).first().is_none_or(|first| first.kind() != "inner_attribute_item") {
            self.builder.spot(
                Kind::Body(bodies),
                body.byte_range(),
                &place.slot(body.byte_range(), Form::Block),
            );
        }
    }

    fn block(&mut self, block: Node, place: &Place) {
        let mut attributed = false;
        for statement in children(block) {
            let place = &place.unit(statement.byte_range());
            let inner =
                statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
            match statement.kind() {
                "attribute_item" => {}
                "function_item" | "const_item" | "static_item" | "impl_item" => {
                    let owner = self
                        .builder
                        .outline
                        .functions
                        .last()
                        .map(|it| it.name.clone())
                        .unwrap_or_default();
                    self.member(&members(statement, self.builder.text, false), &owner, place);
                }
                _ if is_arid(self.builder, statement) => self.builder.arid(statement),
                "let_declaration" => {
                    if statement.child_by_field_name("value").is_none() {
                        self.unset.extend(words(self.builder.field(statement, "pattern")));
                    }
                    let parts = ["value", "alternative"]
                        .into_iter()
                        .filter_map(|part| statement.child_by_field_name(part));
                    parts.for_each(|part| self.expression(part, place));
                }
                kind if kind.ends_with("_item")
                    || matches!(kind, "use_declaration" | "macro_definition") => {}
                _ => {
                    if inner.is_some_and(|inner| !attributed && self.can_go(statement, inner)) {
                        let span = statement.byte_range();
                        self.builder.spot(
                            Kind::Statement(String::new()),
                            span.clone(),
                            &place.slot(span, Form::Statement),
                        );
                    }
                    self.expression(inner.unwrap_or(statement), place);
                }
            }
            attributed = statement.kind() == "attribute_item";
        }
    }

    fn can_go(&self, statement: Node, inner: Node) -> bool {
        let name = called(self.builder, inner);
        if diverges(self.builder, inner) {
            // Elsewhere the block's type depends on it.
            let branch = statement.parent().and_then(|block| block.parent());
            let lone_if = branch.is_some_and(|it| {
                it.kind() == "if_expression"
                    && it.child_by_field_name("alternative").is_none()
                    && it.parent().is_some_and(|outer| outer.kind() != "else_clause")
            });
            return lone_if
                && (inner.kind() != "return_expression" || inner.named_child_count() == 0);
        }
        match inner.kind() {
            "assignment_expression" => {
                !words(self.builder.field(inner, "left")).any(|word| self.unset.contains(word))
            }
            "compound_assignment_expr" | "try_expression" | "await_expression" => true,
            "call_expression" => {
                !matches!(name, "drop" | "reserve" | "reserve_exact" | "shrink_to_fit" | "sleep")
            }
            "macro_invocation" => {
                macros::is_expression(name)
                    || macros::takes_values(name) && has_effect(self.builder, inner)
            }
            _ => false,
        }
    }

    fn condition(&mut self, node: Node, kind: Kind, place: &Place) {
        let place = &place.unit(node.byte_range());
        if !matches!(node.kind(), "let_condition" | "let_chain" | "boolean_literal")
            && !self.builder.of(node).contains("cfg!")
        {
            self.builder.spot(kind, node.byte_range(), &place.chain(node));
        }
        self.expression(node, place);
    }

    fn expression(&mut self, node: Node, place: &Place) {
        let span = node.byte_range();
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "integer_literal" | "float_literal" => self.builder.spot(Kind::Number, span, place),
            "boolean_literal" => self.builder.spot(Kind::Boolean, span, place),
            "string_literal" | "raw_string_literal" if self.in_error => self.builder.arid(node),
            "string_literal" | "raw_string_literal" | "char_literal" => {
                self.builder.spot(other_text(self.builder.of(node), false), span, place);
            }
            "binary_expression" | "compound_assignment_expr" => {
                self.operation(node, &place.chain(node));
            }
            "unary_expression"
            | "type_cast_expression"
            | "range_expression"
            | "reference_expression" => self.prefixed(node, place),
            "block" => self.block(node, place),
            "if_expression" | "while_expression" | "loop_expression" | "for_expression" => {
                self.control(node, place);
            }
            "match_expression" => self.cases(node, place),
            "return_expression" => {
                for value in children(node) {
                    self.returns.add_spots(self.builder, value, place);
                    self.expression(value, place);
                }
            }
            "closure_expression" | "async_block" => {
                let outer = std::mem::take(&mut self.returns);
                field("body")
                    .or_else(|| children(node).pop())
                    .into_iter()
                    .for_each(|body| self.expression(body, &place.unchained()));
                self.returns = outer;
            }
            "const_block" => children(node).into_iter().for_each(|body| {
                self.expression(body, &Place { switchable: false, ..place.clone() });
            }),
            "macro_invocation" => self.macro_call(node, place),
            "call_expression" => self.call(node, place),
            "field_expression" | "let_condition" | "generic_function" => field("value")
                .or_else(|| field("function"))
                .into_iter()
                .for_each(|it| self.expression(it, place)),
            "array_expression" | "field_initializer_list" => {
                let several_lines = node.end_position().row > node.start_position().row;
                for element in children(node).into_iter().filter(|it| Some(*it) != field("length"))
                {
                    self.expression(
                        element,
                        &Place {
                            unit: if several_lines {
                                element.byte_range()
                            } else {
                                place.unit.clone()
                            },
                            ..place.clone()
                        },
                    );
                }
            }
            kind if kind.contains("type")
                || matches!(kind, "attribute_item" | "scoped_identifier") => {}
            "field_initializer" => {
                field("value").into_iter().for_each(|value| self.expression(value, place));
            }
            _ => children(node).into_iter().for_each(|part| self.expression(part, place)),
        }
    }

    fn operation(&mut self, node: Node, place: &Place) {
        let [Some(left), Some(operator), Some(right)] =
            ["left", "operator", "right"].map(|it| node.child_by_field_name(it))
        else {
            return;
        };
        self.builder.operator(operator, [left, right], place);
        for operand in [left, right] {
            if is_ordering(operator.kind()) && operand.kind().ends_with("_literal") {
                self.builder.spot(Kind::Fixed, operand.byte_range(), place);
            } else {
                self.expression(operand, place);
            }
        }
    }

    fn prefixed(&mut self, node: Node, place: &Place) {
        // A reference to a literal lives for ever only as a whole, and one to a temporary only where it stands.
        let of_a_call = node.kind() == "reference_expression"
            && (self.builder.of(node).contains(['(', '!']) || holds_a_variable(node));
        let is_place = node.kind() == "unary_expression" && self.builder.of(node).starts_with('*');
        let place = &if of_a_call || is_place { place.clone() } else { place.chain(node) };
        for part in node.children(&mut node.walk()) {
            match part.kind() {
                "!" => self.builder.spot(Kind::Not, part.byte_range(), place),
                "..=" => self.builder.spot(Kind::Operator, part.byte_range(), place),
                ".." if node.named_child_count() == 2 => {
                    self.builder.spot(Kind::Fixed, part.byte_range(), place);
                }
                _ if part.is_named() => self.expression(part, place),
                _ => {}
            }
        }
    }

    fn control(&mut self, node: Node, place: &Place) {
        let field = |name| node.child_by_field_name(name);
        let on_a_platform = field("condition")
            .is_some_and(|it| it.kind() == "macro_invocation" && called(self.builder, it) == "cfg");
        let place = &Place { platform_only: place.platform_only || on_a_platform, ..place.clone() };
        if let Some(condition) = field("condition") {
            self.condition(
                condition,
                if node.kind() == "if_expression" { Kind::Condition } else { Kind::LoopCondition },
                place,
            );
        }
        field("value")
            .into_iter()
            .for_each(|value| self.expression(value, &place.unit(value.byte_range())));
        if let Some(body) = field("body").filter(|_| node.kind() != "for_expression") {
            self.builder.spot(
                Kind::Loop,
                body.byte_range(),
                &place.slot(body.byte_range(), Form::Block),
            );
        }
        ["consequence", "alternative", "body"]
            .into_iter()
            .filter_map(field)
            .for_each(|part| self.expression(part, place));
    }

    fn cases(&mut self, node: Node, place: &Place) {
        let (Some(value), Some(body)) =
            (node.child_by_field_name("value"), node.child_by_field_name("body"))
        else {
            return;
        };
        self.expression(value, &place.unit(value.byte_range()));
        let arms: Vec<Node> =
            children(body).into_iter().filter(|arm| arm.kind() == "match_arm").collect();
        let last = arms.last().map_or("", |arm| self.builder.field(*arm, "pattern"));
        // An arm with an attribute may be compiled out.
        let has_a_default = arms.last().is_some_and(|arm| !self.builder.of(*arm).starts_with('#'))
            && last.chars().all(|c| c == '_' || c.is_lowercase())
            && !matches!(last, "true" | "false");
        for (index, arm) in arms.iter().enumerate() {
            let (Some(pattern), Some(value)) =
                (arm.child_by_field_name("pattern"), arm.child_by_field_name("value"))
            else {
                continue;
            };
            let head = place.unit(pattern.byte_range());
            if let Some(guard) = pattern.child_by_field_name("condition") {
                self.condition(guard, Kind::Condition, &head);
            } else if has_a_default && index + 1 < arms.len() && !is_arid(self.builder, value) {
                let disabled = format!("{} if false", self.builder.of(pattern));
                self.builder.spot(
                    Kind::Case(disabled),
                    pattern.byte_range(),
                    &head.slot(pattern.byte_range(), Form::Pattern),
                );
            }
            pattern.named_child(0).into_iter().for_each(|first| {
                self.pattern(first, &head.slot(node.byte_range(), Form::Expression));
            });
            self.expression(value, &place.unit(value.byte_range()));
        }
    }

    fn pattern(&mut self, node: Node, place: &Place) {
        if node.kind().ends_with("_literal") && node.kind() != "negative_literal" {
            self.builder.spot(Kind::Fixed, node.byte_range(), place);
        } else {
            children(node).into_iter().for_each(|inner| self.pattern(inner, place));
        }
    }

    fn call(&mut self, node: Node, place: &Place) {
        let name = called(self.builder, node).to_owned();
        node.child_by_field_name("function")
            .into_iter()
            .for_each(|function| self.expression(function, place));
        let Some(arguments) = node.child_by_field_name("arguments") else { return };
        if has_arid_arguments(&name) {
            return self.builder.arid(arguments);
        }
        let makes_an_error = matches!(name.as_str(), "Err" | "map_err" | "ok_or" | "ok_or_else")
            || self.builder.field(node, "function").contains("Error::");
        let outer = self.in_error;
        self.in_error |= makes_an_error;
        self.expression(arguments, place);
        self.in_error = outer;
    }

    fn macro_call(&mut self, node: Node, place: &Place) {
        let name = called(self.builder, node);
        if self.in_error
            || is_arid(self.builder, node)
            || matches!(name, "panic" | "bail" | "anyhow" | "eyre")
        {
            // That it stops the function is behaviour; only what it says is not.
            let message = children(node).pop().filter(|_| diverges(self.builder, node));
            self.builder.arid(message.unwrap_or(node));
        } else if macros::is_expression(name) {
            macros::gather(self.builder, node, &place.chain(node));
        }
    }
}

/// Whether `node` refers to an array that is built where it stands.
fn holds_a_variable(node: Node) -> bool {
    let array = node.child_by_field_name("value").filter(|it| it.kind() == "array_expression");
    array.into_iter().flat_map(children).any(|element| !element.kind().ends_with("_literal"))
}
