//! Where JavaScript can be mutated.

use oxc_ast::ast::{
    Argument, ArrayExpression, ArrowFunctionExpression, AssignmentExpression, BinaryExpression,
    CallExpression, Class, Expression, FormalParameter, Function, FunctionBody, IfStatement,
    JSXAttribute, LogicalExpression, MethodDefinition, ObjectProperty, Program, PropertyDefinition,
    PropertyKey, Statement, SwitchStatement, TSEnumMember, TSType, UnaryOperator,
    VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::arid;
use super::syntax::{is_erased, span_of};
use crate::lang::outline::{self, Form, Kind, Slot, Span, is_ordering, operator_kind};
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
    /// A jump that changes nothing, since it ends its function or its switch.
    last: Option<Span>,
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

    fn name(&mut self, value: &Expression, name: &impl GetSpan, whole: &impl GetSpan) {
        let value = span_of(value.get_inner_expression());
        self.naming = Some(Naming { value, name: span_of(name), whole: span_of(whole) });
    }

    /// Visit the value that a declaration, a property or an assignment gives to `name`.
    fn given(&mut self, value: &Expression, name: &impl GetSpan, whole: &impl GetSpan) {
        if arid::is_name(self.text(name)) && is_constant(value) {
            return self.arid(whole);
        }
        self.name(value, name, whole);
        self.visit_expression(value);
    }

    /// The span of the operator between two operands.
    fn between(&self, left: &impl GetSpan, right: &impl GetSpan) -> Span {
        self.operator_in(span_of(left).end..span_of(right).start)
    }

    fn operator_in(&self, gap: Span) -> Span {
        let tokens = self.builder.outline.tokens_in(&gap);
        let operator = tokens.iter().find(|token| token.class == outline::Class::Operator);
        operator.map_or(gap, |token| token.span.clone())
    }

    fn operator(&mut self, left: &impl GetSpan, right: &impl GetSpan) {
        let span = self.between(left, right);
        let operands = [self.text(left), self.text(right)];
        self.spot(operator_kind(&self.builder.text[span.clone()], operands), span);
    }

    fn condition(&mut self, test: &Expression, kind: Kind) {
        self.chained(span_of(test), |walk| {
            let inner = test.get_inner_expression();
            if !matches!(inner, Expression::BooleanLiteral(_) | Expression::AssignmentExpression(_))
            {
                walk.spot(kind, span_of(test));
            }
            walk.visit_expression(test);
        });
    }

    fn head(&mut self, test: &Expression, kind: Kind) {
        self.at(self.place.unit(span_of(test)), |walk| walk.condition(test, kind));
    }

    fn repeat(&mut self, test: Option<&Expression>, body: &Statement) {
        let (span, form) =
            test.map_or((span_of(body), Form::Statement), |test| (span_of(test), Form::Expression));
        let place = self.place.unit(span.clone()).slot(span.clone(), form);
        self.builder.spot(Kind::Loop, span, &place);
        test.into_iter().for_each(|test| self.head(test, Kind::LoopCondition));
        self.visit_statement(body);
    }

    fn removable(&mut self, statement: &Statement) {
        let span = span_of(statement);
        if self.within.last.as_ref() != Some(&span) {
            let place = self.place.slot(span.clone(), Form::Statement);
            self.builder.spot(Kind::Statement(";".to_owned()), span, &place);
        }
    }

    /// `alone` when the value is all that its function does, so that the body's mutant is the same.
    fn returned(&mut self, value: &Expression, alone: bool) {
        match value.get_inner_expression() {
            Expression::BinaryExpression(it)
                if it.operator.is_equality() || it.operator.is_compare() =>
            {
                return self.condition(value, Kind::Condition);
            }
            Expression::UnaryExpression(it) if it.operator.is_not() => {
                return self.condition(value, Kind::Condition);
            }
            inner if alone || inner.is_literal() || inner.is_undefined() || inner.is_void() => {}
            _ => self.spot(Kind::Value(vec!["undefined".to_owned()]), span_of(value)),
        }
        self.visit_expression(value);
    }

    fn is_arid(&self, statement: &Statement) -> bool {
        match statement {
            Statement::ExpressionStatement(it) => {
                call_in(&it.expression).is_some_and(|call| arid::logs(self.text(&call.callee)))
            }
            Statement::BlockStatement(it) => {
                !it.body.is_empty() && it.body.iter().all(|inner| self.is_arid(inner))
            }
            Statement::IfStatement(it) => it.alternate.is_none() && self.is_arid(&it.consequent),
            _ => false,
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::IfStatement(it) => self.branches(it),
            Statement::SwitchStatement(it) => self.cases(it),
            Statement::WhileStatement(it) => self.repeat(Some(&it.test), &it.body),
            Statement::DoWhileStatement(it) => self.repeat(Some(&it.test), &it.body),
            Statement::ForStatement(it) => {
                let head = span_of(statement).start..span_of(&it.body).start;
                self.at(self.place.unit(head), |walk| {
                    it.init.iter().for_each(|init| walk.visit_for_statement_init(init));
                    it.update.iter().for_each(|update| walk.visit_expression(update));
                });
                self.repeat(it.test.as_ref(), &it.body);
            }
            Statement::ReturnStatement(it) => match &it.argument {
                Some(value) => {
                    self.returned(value, self.within.last == Some(span_of(statement)));
                }
                None => self.removable(statement),
            },
            Statement::ThrowStatement(it) => {
                self.removable(statement);
                match it.argument.get_inner_expression() {
                    Expression::NewExpression(new) => self.error_text(&new.arguments),
                    Expression::CallExpression(call) => self.error_text(&call.arguments),
                    other => self.arid(other),
                }
            }
            Statement::BreakStatement(_) | Statement::ContinueStatement(_) => {
                self.removable(statement);
            }
            Statement::ExpressionStatement(it) => {
                let effect = match it.expression.get_inner_expression() {
                    // Without an export or a prototype's method, any test fails.
                    Expression::AssignmentExpression(it) => {
                        self.within.function && !it.right.get_inner_expression().is_function()
                    }
                    Expression::CallExpression(call) => {
                        !call.callee.is_super() && self.text(&call.callee) != "require"
                    }
                    other => !other.is_literal() && !other.is_identifier_reference(),
                };
                if effect {
                    self.removable(statement);
                }
                self.within.statement = Some(span_of(statement));
                self.visit_expression(&it.expression);
            }
            Statement::ImportDeclaration(_)
            | Statement::ExportAllDeclaration(_)
            | Statement::ExportFromDeclaration(_)
            | Statement::TSImportEqualsDeclaration(_) => {}
            _ => walk::walk_statement(self, statement),
        }
    }

    fn branches(&mut self, it: &IfStatement) {
        if self.text(&it.test) == "import.meta.vitest" {
            self.builder.outline.inline_tests.push(span_of(it));
            if let Statement::BlockStatement(block) = &it.consequent {
                super::items::gather(self.builder, &block.body, &span_of(it));
            }
            return;
        }
        if arid::names_a_platform(self.text(&it.test)) {
            self.place.platform_only = true;
        } else {
            self.head(&it.test, Kind::Condition);
        }
        self.visit_statement(&it.consequent);
        it.alternate.iter().for_each(|other| self.visit_statement(other));
    }

    fn cases(&mut self, it: &SwitchStatement) {
        self.place.unit = span_of(&it.discriminant);
        self.visit_expression(&it.discriminant);
        let last = it.cases.last().and_then(|case| match case.consequent.last()? {
            Statement::BlockStatement(block) => block.body.last(),
            other => Some(other),
        });
        let last =
            last.filter(|it| matches!(it, Statement::BreakStatement(it) if it.label.is_none()));
        self.within.last = last.map(span_of);
        for case in &it.cases {
            if let Some(test) = case.test.as_ref().map(span_of) {
                // Nothing equals `NaN`.
                self.builder.spot(
                    Kind::Case("NaN".to_owned()),
                    test.clone(),
                    &self.place.unit(test),
                );
            }
            self.visit_statements(&case.consequent);
        }
    }

    /// The arguments of an error are its message, except for a status code.
    fn error_text(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            if matches!(argument, Argument::NumericLiteral(_)) {
                self.spot(Kind::Number, span_of(argument));
            } else {
                self.arid(argument);
            }
        }
    }

    fn call(&mut self, callee: &Expression, arguments: &[Argument]) {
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

    /// Visit a function. `visit` is told whether it counts as one, or is a closure within another.
    fn function(&mut self, span: Span, own: Option<Span>, visit: impl FnOnce(&mut Self, bool)) {
        let given = self.naming.take().filter(|naming| naming.value == span);
        let whole = given.as_ref().map_or(span.clone(), |naming| naming.whole.clone());
        let callback = (!self.within.function)
            .then(|| self.within.owner.clone().unwrap_or(span.start..span.start));
        let name_span = given.map(|naming| naming.name).or(own).or(callback);
        if let Some(name_span) = name_span.clone() {
            self.scope.push(short_name(&self.builder.text[name_span.clone()]));
            let function =
                outline::Function { name: self.scope.join("."), name_span, span: whole.clone() };
            self.builder.outline.functions.push(function);
        }
        self.at(self.place.unit(whole), |walk| {
            walk.within = Within { function: true, ..Within::default() };
            visit(walk, name_span.is_some());
        });
        if name_span.is_some() {
            self.scope.pop();
        }
    }

    fn body(&mut self, body: &FunctionBody, named: bool) {
        let statements: Vec<_> = body.statements.iter().filter(|it| !is_erased(it)).collect();
        let (Some(&first), Some(&last)) = (statements.first(), statements.last()) else { return };
        let bare = matches!(last, Statement::ReturnStatement(it) if it.argument.is_none());
        self.within.last = (bare || named && statements.len() == 1)
            .then(|| span_of(last))
            .filter(|_| matches!(last, Statement::ReturnStatement(_)));
        if named {
            let calls_super = statements.iter().any(|it| self.text(*it).starts_with("super("));
            let inert = statements.iter().all(|it| {
                let words = self.text(*it).trim_end_matches(';');
                self.is_arid(it) || matches!(words, "return" | "return undefined" | "return null")
            });
            let default = (!inert && !calls_super).then(|| "return;".to_owned());
            let span = span_of(first).start..span_of(last).end;
            let place = self.place.slot(span.clone(), Form::Block);
            self.builder.spot(Kind::Body(default.into_iter().collect()), span, &place);
        }
        self.visit_statements(&body.statements);
    }

    fn element(&mut self, node: &impl GetSpan, visit: impl FnOnce(&mut Self)) {
        self.at(Place { unit: span_of(node), ..self.place.clone() }, visit);
    }
}

impl<'a> Visit<'a> for Walk<'_, '_> {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        if is_erased(it) {
            return;
        }
        if self.is_arid(it) {
            return self.arid(it);
        }
        let mut head = FirstBlock(span_of(it).end);
        head.visit_statement(it);
        self.at(self.place.unit(span_of(it).start..head.0), |walk| {
            (walk.within.statement, walk.within.owner) = (None, None);
            walk.statement(it);
        });
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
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

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        self.call(&it.callee, &it.arguments);
    }

    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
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
        let given = self.naming.take().filter(|naming| naming.value == span_of(it));
        let name = it.id.as_ref().map(span_of).or(given.map(|naming| naming.name));
        self.scope.push(short_name(&self.builder.text[name.unwrap_or_default()]));
        self.at(self.place.unchained(), |walk| walk.visit_class_body(&it.body));
        self.scope.pop();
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
        self.function(span_of(it), None, |walk, named| {
            walk.visit_formal_parameters(&it.params);
            if let oxc_ast::ast::ArrowFunctionBody::FunctionBody(body) = &it.body {
                walk.body(body, named);
            }
            let Some(value) = it.get_expression() else { return };
            let logs = call_in(value).is_some_and(|call| arid::logs(walk.text(&call.callee)));
            if named {
                let default = (!logs && !value.is_undefined()).then(|| "undefined".to_owned());
                walk.spot(Kind::Body(default.into_iter().collect()), span_of(value));
            }
            if logs {
                return walk.arid(value);
            }
            walk.returned(value, named);
        });
    }

    fn visit_jsx_attribute(&mut self, it: &JSXAttribute<'a>) {
        if arid::is_attribute(self.text(&it.name)) {
            return self.arid(it);
        }
        self.element(it, |walk| walk::walk_jsx_attribute(walk, it));
    }

    fn visit_jsx_child(&mut self, it: &oxc_ast::ast::JSXChild<'a>) {
        let spacing = matches!(self.text(it), "{\" \"}" | "{' '}");
        if spacing || matches!(it, oxc_ast::ast::JSXChild::Text(_)) {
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

/// Finds where the first function body or block within a statement starts.
struct FirstBlock(usize);

impl<'a> Visit<'a> for FirstBlock {
    fn visit_function_body(&mut self, it: &FunctionBody<'a>) {
        self.0 = self.0.min(span_of(it).start);
    }

    fn visit_block_statement(&mut self, it: &oxc_ast::ast::BlockStatement<'a>) {
        self.0 = self.0.min(span_of(it).start);
    }
}

fn call_in<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e CallExpression<'a>> {
    match expression.get_inner_expression() {
        Expression::CallExpression(call) => Some(call),
        Expression::ChainExpression(chain) => match &chain.expression {
            oxc_ast::ast::ChainElement::CallExpression(call) => Some(call),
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

/// A function's name from the code that it is given to: `Router.prototype.find` is `Router.find`.
fn short_name(code: &str) -> String {
    let code = code.replace(".prototype.", ".").replace("module.exports.", "");
    let code = code.trim_start_matches("this.").trim_start_matches("exports.");
    let is_name = |c: char| c.is_alphanumeric() || "_$.#-".contains(c);
    let name = code.split(|c| !is_name(c)).rfind(|word| !word.is_empty()).unwrap_or("default");
    name.trim_start_matches('.').to_owned()
}
