//! The tests and helpers of a test file, as Vitest, Jest and `node:test` all write them.

use std::collections::HashMap;
use std::sync::LazyLock;

use oxc_ast::ast::{
    Argument, ArrowFunctionBody, CallExpression, Declaration, Expression, ExpressionStatement,
    Statement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use regex::Regex;

use super::syntax::{is_erased, span_of};
use crate::lang::outline::{ItemRole, ItemShape, Span, words};
use crate::lang::tree::{Builder, comments_above};

const TESTS: [&str; 6] = ["test", "it", "xit", "fit", "xtest", "specify"];
const GROUPS: [&str; 5] = ["describe", "suite", "context", "xdescribe", "fdescribe"];
const MODIFIERS: [&str; 14] = [
    "only",
    "skip",
    "todo",
    "each",
    "for",
    "concurrent",
    "sequential",
    "shuffle",
    "fails",
    "failing",
    "skipIf",
    "runIf",
    "test",
    "it",
];

/// Add the items among `statements`, which run before the tests within `reach`.
pub fn gather(builder: &mut Builder, statements: &[Statement], reach: &Span) {
    let mut walk =
        Walk { builder, titles: Vec::new(), uses: HashMap::new(), found: Vec::new(), whole: None };
    walk.scope(statements, reach);
}

struct Walk<'b, 't> {
    builder: &'b mut Builder<'t>,
    /// Those of the enclosing groups.
    titles: Vec<String>,
    uses: HashMap<String, usize>,
    /// The tests and groups within the statement that is being read.
    found: Vec<Span>,
    /// The innermost statement that is an expression.
    whole: Option<Span>,
}

/// A call that declares a test or a group.
struct Declared<'e, 'a> {
    group: bool,
    rows: Vec<Span>,
    title: &'e Argument<'a>,
    /// The statements of its function.
    body: &'e [Statement<'a>],
    /// What its function returns, when it has no block.
    value: Option<&'e Expression<'a>>,
}

impl<'t> Walk<'_, 't> {
    fn text(&self, node: &impl GetSpan) -> &'t str {
        &self.builder.text[span_of(node)]
    }

    fn add(&mut self, role: ItemRole, name: &str, span: Span, holes: Vec<Span>) {
        let shape = ItemShape { holes, ..ItemShape::default() };
        self.builder.outline.add_item(role, name.to_owned(), span, &shape);
    }

    fn scope(&mut self, statements: &[Statement], reach: &Span) {
        let outer = std::mem::take(&mut self.found);
        for statement in statements.iter().filter(|it| !is_erased(it)) {
            self.visit_statement(statement);
            let (span, tests) = (span_of(statement), std::mem::take(&mut self.found));
            if tests.first() == Some(&span) {
                continue;
            }
            let (role, names) = self.bound(statement);
            if names.is_empty() {
                // A loop around tests affects only them.
                let reach = if tests.is_empty() { reach } else { &span };
                self.add(ItemRole::Ambient(reach.clone()), "", span, tests);
                continue;
            }
            for (name, own) in &names {
                let others = names.iter().map(|(_, span)| span).filter(|span| *span != own);
                let holes = others.chain(&tests).cloned().collect();
                self.add(role.clone(), name, span.clone(), holes);
            }
            if !tests.is_empty() {
                self.add(ItemRole::Ambient(span.clone()), "", span, tests);
            }
        }
        self.found = outer;
    }

    /// The names that a statement binds, each with the text that is about it alone.
    fn bound(&self, statement: &Statement) -> (ItemRole, Vec<(&'t str, Span)>) {
        let declaration = match statement {
            Statement::ImportDeclaration(it) => {
                let names = it.specifiers.iter().flatten();
                return (
                    ItemRole::Import,
                    names.map(|it| (self.text(it.local()), span_of(it))).collect(),
                );
            }
            Statement::ExportDeclaration(it) => Some(&it.declaration),
            other => other.as_declaration(),
        };
        let named = |name| (self.text(name), span_of(name));
        let Some(Declaration::VariableDeclaration(variables)) = declaration else {
            return (
                ItemRole::Helper,
                declaration.and_then(Declaration::id).map(named).into_iter().collect(),
            );
        };
        let imports = variables.declarations.iter().all(|it| {
            let value = it.init.as_ref().map_or("", |value| self.text(value));
            value.starts_with("require(") || value.starts_with("await import(")
        });
        let names = variables.declarations.iter().flat_map(|it| it.id.get_binding_identifiers());
        (if imports { ItemRole::Import } else { ItemRole::Helper }, names.map(named).collect())
    }

    /// A title as the runner gives it, with `${…}` for what is computed.
    fn title(argument: &Argument) -> String {
        match argument {
            Argument::StringLiteral(it) => it.value.to_string(),
            Argument::TemplateLiteral(it) => {
                let pieces = it.quasis.iter().map(|it| it.value.cooked.unwrap_or(it.value.raw));
                pieces.map(|piece| piece.to_string()).collect::<Vec<_>>().join(COMPUTED)
            }
            _ => COMPUTED.to_owned(),
        }
    }

    fn test(&mut self, declared: Declared, span: Span) {
        let title = Self::title(declared.title);
        let name = self.titles.iter().chain([&title]).cloned().collect::<Vec<_>>().join(" > ");
        let uses = self.uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        let name = if *uses > 1 { format!("{name} #{uses}") } else { name };
        let titled =
            matches!(declared.title, Argument::StringLiteral(_) | Argument::TemplateLiteral(_));
        let steps = declared.body.iter().filter(|it| !is_erased(it)).map(span_of);
        let is_hoisted = |it: &&Statement| {
            matches!(it, Statement::FunctionDeclaration(_))
                || words(self.text(*it)).any(|word| word == "var")
        };
        let shape = ItemShape {
            hoisted: declared.body.iter().filter(is_hoisted).map(span_of).collect(),
            comments_start: Some(comments_start(self.builder.text, span.start)),
            holes: titled.then(|| span_of(declared.title)).into_iter().collect(),
            steps: steps.chain(declared.value.map(span_of)).collect(),
            rows: declared.rows,
        };
        self.builder.outline.add_item(ItemRole::Test, name, span, &shape);
    }

    fn group(&mut self, declared: &Declared, span: Span) {
        self.titles.push(Self::title(declared.title));
        self.scope(declared.body, &span);
        let outer = self.found.len();
        declared.value.iter().for_each(|value| self.visit_expression(value));
        let inner = declared.body.iter().map(span_of).chain(self.found.drain(outer..));
        let holes = inner.chain([span_of(declared.title)]).collect();
        self.titles.pop();
        self.add(ItemRole::Ambient(span.clone()), "", span, holes);
    }
}

impl<'a> Visit<'a> for Walk<'_, '_> {
    fn visit_expression_statement(&mut self, it: &ExpressionStatement<'a>) {
        self.whole = Some(span_of(it));
        walk::walk_expression_statement(self, it);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        let Some(declared) = declared(it) else { return walk::walk_call_expression(self, it) };
        let is_all = |whole: &Span| {
            matches!(
                self.builder.text[whole.start..span_of(it).start].trim(),
                "" | "await" | "void"
            )
        };
        let span =
            self.whole.clone().filter(|it_all| it_all.end >= span_of(it).end && is_all(it_all));
        let span = span.unwrap_or_else(|| span_of(it));
        if declared.group {
            self.group(&declared, span.clone());
        } else {
            self.test(declared, span.clone());
        }
        self.found.push(span);
    }
}

fn declared<'e, 'a>(call: &'e CallExpression<'a>) -> Option<Declared<'e, 'a>> {
    let (mut callee, mut words, mut rows) = (&call.callee, Vec::new(), Vec::new());
    let root = loop {
        callee = match callee.get_inner_expression() {
            Expression::Identifier(root) => break root.name.as_str(),
            Expression::StaticMemberExpression(it) => {
                words.push(it.property.name.as_str());
                &it.object
            }
            Expression::TaggedTemplateExpression(it) => &it.tag,
            Expression::CallExpression(it) => {
                let table = it.arguments.first().and_then(Argument::as_expression);
                if let Some(Expression::ArrayExpression(table)) =
                    table.map(Expression::get_inner_expression)
                {
                    rows.extend(table.elements.iter().map(span_of));
                }
                &it.callee
            }
            _ => return None,
        };
    };
    let group = words.iter().chain([&root]).any(|word| GROUPS.contains(word));
    let function = call.arguments.iter().find_map(|argument| match argument {
        Argument::FunctionExpression(it) => Some((&it.body.as_ref()?.statements[..], None)),
        Argument::ArrowFunctionExpression(it) => Some(match &it.body {
            ArrowFunctionBody::FunctionBody(body) => (&body.statements[..], None),
            _ => (&[][..], it.get_expression()),
        }),
        _ => None,
    });
    // A test function with fixtures has a name of its own, such as `dbTest`.
    let extended = root.ends_with("Test") && function.is_some() && call.arguments.len() > 1;
    let known = words.iter().all(|word| MODIFIERS.contains(word) || GROUPS.contains(word));
    let (body, value) = function.unwrap_or_default();
    (known && (TESTS.contains(&root) || GROUPS.contains(&root) || extended)).then_some(Declared {
        group,
        rows,
        title: call.arguments.first()?,
        body,
        value,
    })
}

/// Where the comments directly above `offset` start, be they lines or a block.
fn comments_start(text: &str, offset: usize) -> usize {
    let start = comments_above(text, offset, "//");
    let above = text[..start].trim_end_matches([' ', '\t']).trim_end_matches(['\r', '\n']);
    above.strip_suffix("*/").and_then(|above| above.rfind("/*")).unwrap_or(start)
}

const COMPUTED: &str = "${…}";

/// Of the names of a file's items, the one that stands for a test that ran as `ran`.
pub fn name_of<'n>(ran: &str, names: &'n [String]) -> Option<&'n String> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| super::regex(r"\$\{…\}|%[a-zA-Z#$%]|\$[\w#]+(\.\w+)*"));
    let fit = |name: &String| {
        // A repeated title is numbered, which need not be so for its rows, nor the other way.
        let pieces: Vec<&str> = PLACEHOLDER.split(unnumbered(name)).collect();
        let mut rest = ran;
        for piece in &pieces {
            rest = rest.split_once(piece)?.1;
        }
        // A helper's tests run within the groups of its callers, so only the end is fixed.
        let last = pieces.last()?;
        (ran.ends_with(last) || unnumbered(ran).ends_with(last)).then(|| {
            let same_number = ran[unnumbered(ran).len()..] == name[unnumbered(name).len()..];
            (pieces.iter().map(|piece| piece.len()).sum::<usize>(), same_number)
        })
    };
    let closest = || {
        let fits = names.iter().rev().filter_map(|name| Some((fit(name)?, name)));
        fits.max_by_key(|(length, _)| *length).map(|(_, name)| name)
    };
    names.iter().find(|name| *name == ran).or_else(closest)
}

fn unnumbered(name: &str) -> &str {
    name.rsplit_once(" #").filter(|(_, n)| n.parse::<u32>().is_ok()).map_or(name, |(name, _)| name)
}
