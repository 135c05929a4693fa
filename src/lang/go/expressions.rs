//! The spots within a Go expression.

use tree_sitter::Node;

use super::arid;
use super::spots::Walk;
use super::tokens::{is_literal, is_number, is_string, listed};
use crate::lang::outline::{Form, Kind, Slot, is_ordering, operator_kind};
use crate::lang::tree::{Place, children};

impl Walk<'_, '_> {
    /// The place within a boolean, which is the slot unless it is part of a larger one.
    pub fn boolean(node: Node, place: &Place) -> Place {
        let within = place.slot.as_ref().is_some_and(|slot| slot.form == Form::Expression);
        if within { place.clone() } else { place.slot(node.byte_range(), Form::Expression) }
    }

    pub fn condition(&mut self, node: Node, kind: Kind, place: &Place) {
        let (span, place) = (node.byte_range(), Self::boolean(node, place));
        if is_literal(node) {
            return self.expression(node, &place);
        }
        let kind = if self.names.is_needed(&span) {
            let text = self.builder.of(node);
            let forced = [format!("false && ({text})"), format!("true || ({text})")];
            Kind::Forced(forced[..if kind == Kind::Condition { 2 } else { 1 }].to_vec())
        } else {
            kind
        };
        self.spot(kind, span, &place);
        self.expression(node, &place);
    }

    pub fn expression(&mut self, node: Node, place: &Place) {
        let (span, field) = (node.byte_range(), |name| node.child_by_field_name(name));
        match node.kind() {
            "true" | "false" => self.spot(Kind::Boolean, span, &Self::boolean(node, place)),
            _ if is_literal(node) => self.literal(node, place),
            "binary_expression" => self.operation(node, place),
            "unary_expression" if self.builder.of(node).starts_with('!') => {
                let place = Self::boolean(node, place);
                for operand in children(node) {
                    self.spot(Kind::Not, span.start..operand.start_byte(), &place);
                    self.expression(operand, &place);
                }
            }
            "func_literal" => self.closure(node, place),
            "call_expression" => self.call(node, place),
            "literal_value" => {
                let apart = node.end_position().row > node.start_position().row;
                for element in children(node) {
                    self.expression(
                        element,
                        &if apart { Self::clause(element, place) } else { place.clone() },
                    );
                }
            }
            "keyed_element" if arid::is_arid_element(self.builder, node) => self.builder.arid(node),
            // Another key is often taken, and the value's mutants already test the entry.
            "keyed_element" => {
                field("key").into_iter().for_each(|key| self.fixed(key, place));
                field("value").into_iter().for_each(|value| self.expression(value, place));
            }
            kind if kind.ends_with("_type") => {
                self.fixed(node, &Place { switchable: false, ..place.clone() });
            }
            _ => children(node).into_iter().for_each(|part| self.expression(part, place)),
        }
    }

    fn literal(&mut self, node: Node, place: &Place) {
        let span = node.byte_range();
        // As an operand, a constant takes part in exact arithmetic, which a typed value would not.
        let free = node.parent().is_some_and(|parent| {
            matches!(parent.kind(), "literal_element" | "argument_list" | "expression_list")
        });
        if free && place.switchable && node.kind() != "imaginary_literal" {
            self.fallbacks.insert(span.clone(), Slot { span: span.clone(), form: Form::Pattern });
        }
        let kind = if is_string(node) {
            Kind::Text(if span.len() == 2 { "\"x\"" } else { "\"\"" }.to_owned())
        } else if is_number(node) {
            Kind::Number
        } else {
            Kind::Fixed
        };
        self.spot(kind, span, place);
    }

    /// Literals and operators that are only ever put back to the base's.
    pub fn fixed(&mut self, node: Node, place: &Place) {
        if is_literal(node) {
            return self.spot(Kind::Fixed, node.byte_range(), place);
        }
        if let Some(operator) = node.child_by_field_name("operator") {
            self.spot(Kind::Fixed, operator.byte_range(), place);
        }
        let parts = children(node)
            .into_iter()
            .filter(|it| !matches!(it.kind(), "field_declaration_list" | "func_literal"));
        parts.for_each(|part| self.fixed(part, place));
    }

    pub fn operator(&mut self, node: Node, operator: Node, place: &Place) {
        let operands = ["left", "right"].map(|side| self.builder.field(node, side));
        // Subtraction does not compile for strings.
        let joins = operator.kind().starts_with('+') && self.is_text(node);
        let kind = if joins { Kind::Fixed } else { operator_kind(operator.kind(), operands) };
        self.spot(kind, operator.byte_range(), place);
    }

    /// Whether a sum is plainly one of strings.
    fn is_text(&self, node: Node) -> bool {
        match node.kind() {
            "binary_expression" | "assignment_statement" | "expression_list" => {
                children(node).into_iter().any(|it| self.is_text(it))
            }
            "call_expression" => {
                let name = self.builder.field(node, "function");
                ["string", "String", "Sprintf", "Itoa", "Repeat", "Join"]
                    .iter()
                    .any(|it| name.ends_with(it))
            }
            _ => is_string(node),
        }
    }

    fn operation(&mut self, node: Node, place: &Place) {
        let Some(operator) = node.child_by_field_name("operator") else { return };
        let ordered = is_ordering(operator.kind());
        let is_boolean = ordered || matches!(operator.kind(), "==" | "!=" | "&&" | "||");
        let place = if is_boolean { Self::boolean(node, place) } else { place.clone() };
        self.operator(node, operator, &place);
        for operand in children(node) {
            if ordered && is_number(operand) {
                self.fixed(operand, &place);
            } else {
                self.expression(operand, &place);
            }
        }
    }

    fn call(&mut self, node: Node, place: &Place) {
        node.child_by_field_name("function").into_iter().for_each(|it| self.expression(it, place));
        let arguments = listed(node, "arguments");
        for (index, &argument) in arguments.iter().enumerate() {
            if arid::is_arid_argument(self.builder, node, index, &arguments) {
                self.builder.arid(argument);
            } else if arid::is_fixed_argument(self.builder, node, argument) {
                self.fixed(argument, place);
            } else {
                self.expression(argument, place);
            }
        }
    }
}
