//! Statements: those that can be removed, branches, loops and returns.

use oxc_ast::ast::{
    BlockStatement, Expression, FunctionBody, IfStatement, Statement, SwitchStatement,
};
use oxc_ast_visit::{Visit, walk};

use super::Walk;
use super::expressions::call_in;
use crate::lang::js::syntax::{is_erased, span_of};
use crate::lang::js::{arid, inline, items};
use crate::lang::outline::{Form, Kind};

impl Walk<'_, '_> {
    pub(super) fn statement(&mut self, it: &Statement) {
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
            walk.parts_of(it);
        });
    }

    pub(super) fn is_arid(&self, statement: &Statement) -> bool {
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

    fn parts_of(&mut self, statement: &Statement) {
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
                    self.returned(value, self.within.last.contains(&span_of(statement)));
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
        if self.text(&it.test) == inline::GUARD {
            self.builder.outline.inline_tests.push(span_of(it));
            if let Statement::BlockStatement(block) = &it.consequent {
                items::gather(self.builder, &block.body, &span_of(it));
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
        self.within.last.extend(last.map(span_of));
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
        if !self.within.last.contains(&span) {
            let place = self.place.slot(span.clone(), Form::Statement);
            self.builder.spot(Kind::Statement(";".to_owned()), span, &place);
        }
    }

    /// `alone` when the value is all that its function does, so that the body's mutant is the same.
    pub(super) fn returned(&mut self, value: &Expression, alone: bool) {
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
}

/// Finds where the first function body or block within a statement starts.
struct FirstBlock(usize);

impl<'a> Visit<'a> for FirstBlock {
    fn visit_function_body(&mut self, it: &FunctionBody<'a>) {
        self.0 = self.0.min(span_of(it).start);
    }

    fn visit_block_statement(&mut self, it: &BlockStatement<'a>) {
        self.0 = self.0.min(span_of(it).start);
    }
}
