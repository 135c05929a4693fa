//! Functions and classes: their names, and their bodies as wholes.

use oxc_ast::ast::{ArrowFunctionBody, ArrowFunctionExpression, Class, FunctionBody, Statement};
use oxc_ast_visit::Visit;

use super::expressions::call_in;
use super::{Walk, Within};
use crate::lang::js::arid;
use crate::lang::js::syntax::{is_erased, span_of};
use crate::lang::outline::{self, Form, Kind, Span};

impl Walk<'_, '_> {
    /// Visit a function. `visit` is told whether it counts as one, or is a closure within another.
    pub(super) fn function(
        &mut self,
        span: Span,
        own: Option<Span>,
        visit: impl FnOnce(&mut Self, bool),
    ) {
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

    pub(super) fn body(&mut self, body: &FunctionBody, named: bool) {
        let statements: Vec<_> = body.statements.iter().filter(|it| !is_erased(it)).collect();
        let (Some(&first), Some(&last)) = (statements.first(), statements.last()) else { return };
        self.within.last = match last {
            Statement::ReturnStatement(_) if named && statements.len() == 1 => vec![span_of(last)],
            _ => idle_returns(last),
        };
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

    pub(super) fn arrow(&mut self, it: &ArrowFunctionExpression) {
        self.function(span_of(it), None, |walk, named| {
            walk.visit_formal_parameters(&it.params);
            if let ArrowFunctionBody::FunctionBody(body) = &it.body {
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

    pub(super) fn class(&mut self, it: &Class) {
        let given = self.naming.take().filter(|naming| naming.value == span_of(it));
        let name = it.id.as_ref().map(span_of).or(given.map(|naming| naming.name));
        self.scope.push(short_name(&self.builder.text[name.unwrap_or_default()]));
        self.at(self.place.unchained(), |walk| walk.visit_class_body(&it.body));
        self.scope.pop();
    }
}

/// The bare returns that nothing would follow, in the last statement of a function.
fn idle_returns(last: &Statement) -> Vec<Span> {
    let inner = match last {
        Statement::ReturnStatement(it) if it.argument.is_none() => return vec![span_of(last)],
        Statement::BlockStatement(it) => [it.body.last(), None],
        Statement::IfStatement(it) => [Some(&it.consequent), it.alternate.as_ref()],
        Statement::SwitchStatement(it) => {
            [it.cases.last().and_then(|it| it.consequent.last()), None]
        }
        Statement::TryStatement(it) => {
            [it.block.body.last(), it.handler.as_ref().and_then(|it| it.body.body.last())]
        }
        _ => [None, None],
    };
    inner.into_iter().flatten().flat_map(idle_returns).collect()
}

/// A function's name from the code that it is given to: `Router.prototype.find` is `Router.find`.
fn short_name(code: &str) -> String {
    let code = code.replace(".prototype.", ".").replace("module.exports.", "");
    let code = code.trim_start_matches("this.").trim_start_matches("exports.");
    let is_name = |c: char| c.is_alphanumeric() || "_$.#-".contains(c);
    let name = code.split(|c| !is_name(c)).rfind(|word| !word.is_empty()).unwrap_or("default");
    name.trim_start_matches('.').to_owned()
}
