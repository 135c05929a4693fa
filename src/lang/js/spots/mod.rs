//! Where JavaScript can be mutated.

mod expressions;
mod functions;
mod statements;

use oxc_ast::ast::{
    ArrayExpression, ArrowFunctionExpression, AssignmentExpression, BinaryExpression,
    CallExpression, Class, Expression, FormalParameter, Function, JSXAttribute, JSXChild,
    LogicalExpression, MethodDefinition, ObjectProperty, Program, PropertyDefinition, PropertyKey,
    Statement, TSEnumMember, TSType, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::arid;
use super::syntax::span_of;
use crate::lang::outline::{Form, Kind, Slot, Span};
use crate::lang::tree::{Builder, Place};

pub fn gather(builder: &mut Builder, program: &Program) {
    let within = Within::default();
    Walk { builder, place: Place::top(), within, scope: Vec::new(), naming: None }
        .visit_statements(&program.body);
}

struct Walk<'b, 't> {
    builder: &'b mut Builder<'t>,
    place: Place,
    within: Within,
    /// The names of the enclosing classes and functions.
    scope: Vec<String>,
    /// The name that the function or class at a span is given, and the whole that gives it.
    naming: Option<Naming>,
}

#[derive(Clone, Default)]
struct Within {
    function: bool,
    /// The statement that is an expression.
    statement: Option<Span>,
    /// The jumps that change nothing, since they end their function or their switch.
    last: Vec<Span>,
    /// The variable being declared, or the function being called, which names a callback.
    owner: Option<Span>,
}

struct Naming {
    value: Span,
    name: Span,
    whole: Span,
}

impl<'t> Walk<'_, 't> {
    fn text(&self, node: &impl GetSpan) -> &'t str {
        &self.builder.text[span_of(node)]
    }

    fn at(&mut self, place: Place, visit: impl FnOnce(&mut Self)) {
        let outer = (std::mem::replace(&mut self.place, place), self.within.clone());
        visit(self);
        (self.place, self.within) = outer;
    }

    /// Visit with `span` as the slot, unless there is one already.
    fn chained(&mut self, span: Span, visit: impl FnOnce(&mut Self)) {
        let slot = self.place.slot.clone().unwrap_or(Slot { span, form: Form::Expression });
        self.at(self.place.slot(slot.span, slot.form), visit);
    }

    fn spot(&mut self, kind: Kind, span: Span) {
        let mut place = self.place.clone();
        let slot = place.slot.as_ref().map_or(&span, |slot| &slot.span).clone();
        // A fork opens with a bracket, which would continue a line above that has no semicolon.
        if let Some(statement) = self.within.statement.clone().filter(|it| it.start == slot.start) {
            place = place.slot(statement, Form::Statement);
        }
        // A unit stops at a callback, so what follows the callback stands alone.
        if span.start >= place.unit.end {
            place.unit = slot;
        }
        self.builder.spot(kind, span, &place);
    }

    fn arid(&mut self, node: &impl GetSpan) {
        self.builder.outline.arid.push(span_of(node));
    }

    fn element(&mut self, node: &impl GetSpan, visit: impl FnOnce(&mut Self)) {
        self.at(Place { unit: span_of(node), ..self.place.clone() }, visit);
    }
}

impl<'a> Visit<'a> for Walk<'_, '_> {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        self.statement(it);
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        self.expression(it);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        self.call(&it.callee, &it.arguments);
    }

    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
        self.binary(it);
    }

    fn visit_logical_expression(&mut self, it: &LogicalExpression<'a>) {
        self.chained(span_of(it), |walk| {
            walk.operator(&it.left, &it.right);
            walk::walk_logical_expression(walk, it);
        });
    }

    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        if !it.operator.is_assign() {
            self.chained(span_of(it), |walk| walk.operator(&it.left, &it.right));
        }
        self.visit_assignment_target(&it.left);
        self.given(&it.right, &it.left, it);
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        self.visit_binding_pattern(&it.id);
        self.within.owner = Some(span_of(&it.id));
        it.init.iter().for_each(|value| self.given(value, &it.id, it));
    }

    fn visit_object_property(&mut self, it: &ObjectProperty<'a>) {
        self.element(it, |walk| walk.given(&it.value, &it.key, it));
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'a>) {
        self.element(it, |walk| it.value.iter().for_each(|value| walk.given(value, &it.key, it)));
    }

    fn visit_array_expression(&mut self, it: &ArrayExpression<'a>) {
        if !self.text(it).contains('\n') {
            return walk::walk_array_expression(self, it);
        }
        for element in &it.elements {
            self.element(element, |walk| walk.visit_array_expression_element(element));
        }
    }

    fn visit_formal_parameter(&mut self, it: &FormalParameter<'a>) {
        self.element(it, |walk| {
            walk.visit_binding_pattern(&it.pattern);
            it.initializer.iter().for_each(|default| walk.visit_expression(default));
        });
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        self.class(it);
    }

    fn visit_method_definition(&mut self, it: &MethodDefinition<'a>) {
        let (value, name) = (span_of(&*it.value), span_of(&it.key));
        self.naming = Some(Naming { value, name, whole: span_of(it) });
        self.visit_function(&it.value, ScopeFlags::Function);
    }

    fn visit_function(&mut self, it: &Function<'a>, _flags: ScopeFlags) {
        let Some(body) = &it.body else { return };
        self.function(span_of(it), it.id.as_ref().map(span_of), |walk, named| {
            walk.visit_formal_parameters(&it.params);
            walk.body(body, named);
        });
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.arrow(it);
    }

    fn visit_jsx_attribute(&mut self, it: &JSXAttribute<'a>) {
        if arid::is_attribute(self.text(&it.name)) {
            return self.arid(it);
        }
        self.element(it, |walk| walk::walk_jsx_attribute(walk, it));
    }

    fn visit_jsx_child(&mut self, it: &JSXChild<'a>) {
        let spacing = matches!(self.text(it), "{\" \"}" | "{' '}");
        if spacing || matches!(it, JSXChild::Text(_)) {
            return self.arid(it);
        }
        self.at(self.place.unit(span_of(it)), |walk| walk::walk_jsx_child(walk, it));
    }

    // A member's value must be a constant, so no switch can stand in it.
    fn visit_ts_enum_member(&mut self, it: &TSEnumMember<'a>) {
        if let Some(value) = it.initializer.as_ref().filter(|value| value.is_literal()) {
            let place = Place { switchable: false, ..self.place.unit(span_of(it)) };
            self.builder.spot(Kind::Fixed, span_of(value), &place);
        }
    }

    fn visit_property_key(&mut self, _it: &PropertyKey<'a>) {}

    fn visit_ts_type(&mut self, _it: &TSType<'a>) {}
}
