//! The names that a source file offers to its tests.

use oxc_ast::ast::{
    Expression, FormalParameters, Function, FunctionBody, MethodDefinition, Program,
    PropertyDefinition, TSAccessibility, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::syntax::span_of;
use crate::lang::outline::{Definition, hash};
use crate::lang::tree::Builder;

pub fn gather(builder: &mut Builder, program: &Program, path: &str) {
    let module = super::stem(path);
    let hidden = module.starts_with('_') || path.split('/').any(|part| part == "internal");
    let definition = Definition { name: module.to_owned(), public: !hidden, signature: hash(path) };
    builder.outline.definitions.push(definition);
    Names { builder, hidden }.visit_program(program);
}

struct Names<'b, 't> {
    builder: &'b mut Builder<'t>,
    hidden: bool,
}

impl Names<'_, '_> {
    fn define(
        &mut self,
        name: &impl GetSpan,
        access: Option<TSAccessibility>,
        parameters: Option<&FormalParameters>,
    ) {
        let name = self.builder.text[span_of(name)].to_owned();
        let private = name.starts_with(['_', '#']) || access == Some(TSAccessibility::Private);
        let outline = &mut self.builder.outline;
        let signature = parameters.map_or(0, |it| outline.hash_of(&span_of(it), &[]));
        outline.definitions.push(Definition { name, public: !private && !self.hidden, signature });
    }
}

fn parameters<'e, 'a>(value: Option<&'e Expression<'a>>) -> Option<&'e FormalParameters<'a>> {
    match value?.get_inner_expression() {
        Expression::ArrowFunctionExpression(it) => Some(&it.params),
        Expression::FunctionExpression(it) => Some(&it.params),
        _ => None,
    }
}

impl<'a> Visit<'a> for Names<'_, '_> {
    fn visit_function(&mut self, it: &Function<'a>, _flags: ScopeFlags) {
        it.id.iter().for_each(|name| self.define(name, None, Some(&it.params)));
    }

    fn visit_class(&mut self, it: &oxc_ast::ast::Class<'a>) {
        it.id.iter().for_each(|name| self.define(name, None, None));
        walk::walk_class(self, it);
    }

    fn visit_method_definition(&mut self, it: &MethodDefinition<'a>) {
        self.define(&it.key, it.accessibility, Some(&it.value.params));
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'a>) {
        self.define(&it.key, it.accessibility, parameters(it.value.as_ref()));
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        self.define(&it.id, None, parameters(it.init.as_ref()));
    }

    // A function's locals are nobody's to use.
    fn visit_function_body(&mut self, _it: &FunctionBody<'a>) {}
}
