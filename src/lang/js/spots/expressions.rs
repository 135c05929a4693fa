//! Expressions: literals, operators, conditions and calls.

use oxc_ast::ast::{
    Argument, BinaryExpression, CallExpression, ChainElement, Expression, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::{Naming, Walk};
use crate::lang::js::arid;
use crate::lang::js::syntax::span_of;
use crate::lang::outline::{self, Kind, Span, is_ordering, operator_kind};

impl Walk<'_, '_> {
    pub(super) fn expression(&mut self, it: &Expression) {
        let span = span_of(it);
        match it {
            Expression::NumericLiteral(_) => self.spot(Kind::Number, span),
            Expression::BooleanLiteral(_) => self.spot(Kind::Boolean, span),
            Expression::BigIntLiteral(_) | Expression::RegExpLiteral(_) => {
                self.spot(Kind::Fixed, span);
            }
            Expression::StringLiteral(_) | Expression::TemplateLiteral(_) => {
                let other = if span.len() == 2 { "\"x\"" } else { "\"\"" };
                self.spot(Kind::Text(other.to_owned()), span);
                self.at(self.place.unchained(), |walk| walk::walk_expression(walk, it));
            }
            Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::Void => {
                if !unary.argument.is_literal() {
                    self.visit_expression(&unary.argument);
                }
            }
            Expression::UnaryExpression(unary) => self.chained(span.clone(), |walk| {
                let double = walk.text(&unary.argument).starts_with('!');
                if unary.operator.is_not() && !double {
                    walk.spot(Kind::Not, span.start..span_of(&unary.argument).start);
                }
                walk.visit_expression(&unary.argument);
            }),
            Expression::UpdateExpression(update) => self.chained(span.clone(), |walk| {
                walk.spot(
                    Kind::Operator,
                    if update.prefix { span.start..span.start + 2 } else { span.end - 2..span.end },
                );
            }),
            Expression::ConditionalExpression(choice) => {
                self.at(self.place.clone(), |walk| {
                    if arid::names_a_platform(walk.text(&choice.test)) {
                        walk.place.platform_only = true;
                    } else {
                        walk.condition(&choice.test, Kind::Condition);
                    }
                    walk.visit_expression(&choice.consequent);
                    walk.visit_expression(&choice.alternate);
                });
            }
            Expression::CallExpression(call) => self.visit_call_expression(call),
            Expression::NewExpression(new) => self.call(&new.callee, &new.arguments),
            Expression::ImportExpression(_) => {}
            _ => walk::walk_expression(self, it),
        }
    }

    pub(super) fn binary(&mut self, it: &BinaryExpression) {
        let asks_type = self.text(&it.left).starts_with("typeof");
        self.chained(span_of(it), |walk| {
            walk.operator(&it.left, &it.right);
            for operand in [&it.left, &it.right] {
                // The operator's own mutants already cover these.
                if is_ordering(it.operator.as_str()) && operand.is_number_literal()
                    || asks_type && operand.is_string_literal()
                {
                    walk.spot(Kind::Fixed, span_of(operand));
                } else {
                    walk.visit_expression(operand);
                }
            }
        });
    }

    /// Visit the value that a declaration, a property or an assignment gives to `name`.
    pub(super) fn given(&mut self, value: &Expression, name: &impl GetSpan, whole: &impl GetSpan) {
        if arid::is_name(self.text(name)) && is_constant(value) {
            return self.arid(whole);
        }
        let inner = span_of(value.get_inner_expression());
        self.naming = Some(Naming { value: inner, name: span_of(name), whole: span_of(whole) });
        self.visit_expression(value);
    }

    /// The span of the operator between two operands.
    fn between(&self, left: &impl GetSpan, right: &impl GetSpan) -> Span {
        let gap = span_of(left).end..span_of(right).start;
        let tokens = self.builder.outline.tokens_in(&gap);
        let operator = tokens.iter().find(|token| token.class == outline::Class::Operator);
        operator.map_or(gap, |token| token.span.clone())
    }

    pub(super) fn operator(&mut self, left: &impl GetSpan, right: &impl GetSpan) {
        let span = self.between(left, right);
        let operands = [self.text(left), self.text(right)];
        let operator = &self.builder.text[span.clone()];
        // There is no word for the opposite of `in`.
        self.spot(
            if operator == "in" { Kind::Fixed } else { operator_kind(operator, operands) },
            span,
        );
    }

    pub(super) fn condition(&mut self, test: &Expression, kind: Kind) {
        self.chained(span_of(test), |walk| {
            let inner = test.get_inner_expression();
            if !matches!(inner, Expression::BooleanLiteral(_) | Expression::AssignmentExpression(_))
            {
                walk.spot(kind, span_of(test));
            }
            walk.visit_expression(test);
        });
    }

    /// The arguments of an error are its message, except for a status code.
    pub(super) fn error_text(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            if matches!(argument, Argument::NumericLiteral(_)) {
                self.spot(Kind::Number, span_of(argument));
            } else {
                self.arid(argument);
            }
        }
    }

    pub(super) fn call(&mut self, callee: &Expression, arguments: &[Argument]) {
        let name = self.text(callee);
        if arid::is_error(name) && name.starts_with(char::is_uppercase) {
            return self.error_text(arguments);
        }
        self.visit_expression(callee);
        let located =
            name == "URL" && arguments.iter().any(|it| self.text(it) == "import.meta.url");
        self.at(self.place.unchained(), |walk| {
            walk.within.owner.get_or_insert(span_of(callee));
            for (index, argument) in arguments.iter().enumerate() {
                let delay = index == 1 && matches!(name, "setTimeout" | "setInterval");
                let constant = argument.as_expression().is_some_and(is_constant);
                if constant && (located || delay || arid::is_call(name)) {
                    walk.arid(argument);
                } else {
                    walk.visit_argument(argument);
                }
            }
        });
    }
}

pub(super) fn call_in<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e CallExpression<'a>> {
    match expression.get_inner_expression() {
        Expression::CallExpression(call) => Some(call),
        Expression::ChainExpression(chain) => match &chain.expression {
            ChainElement::CallExpression(call) => Some(call),
            _ => None,
        },
        _ => None,
    }
}

/// Whether a value is only text or numbers.
fn is_constant(value: &Expression) -> bool {
    match value.get_inner_expression() {
        Expression::TemplateLiteral(_) => true,
        Expression::BinaryExpression(it) => is_constant(&it.left) && is_constant(&it.right),
        Expression::ArrayExpression(it) => {
            it.elements.iter().all(|element| element.as_expression().is_some_and(is_constant))
        }
        Expression::ObjectExpression(it) => {
            it.properties.iter().all(|it| it.as_property().is_some_and(|it| is_constant(&it.value)))
        }
        other => other.is_literal(),
    }
}
