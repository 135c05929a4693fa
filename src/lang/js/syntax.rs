//! Parsing JavaScript and TypeScript, and their token stream.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    ClassElement, Declaration, ExportDefaultDeclarationKind, Expression, Program, Statement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::config::TokensParserConfig;
use oxc_parser::{Kind, ParseOptions, Parser, ParserReturn};
use oxc_span::{GetSpan, SourceType};

use crate::lang::outline::{Class, MAX_DEPTH, Outline, Span, Spans, Token};
use crate::lang::tree::Builder;

/// A larger file is reported as unreadable.
const MAX_BYTES: usize = 4 << 20;
/// The parser recurses without a limit, so its stack grows with the text. Little of it is touched.
const STACK_PER_BYTE: usize = 4096;
const STACK: std::ops::RangeInclusive<usize> = 64 << 20..=1 << 30;

pub fn span_of(node: &impl GetSpan) -> Span {
    node.span().start as usize..node.span().end as usize
}

/// The grammar of a file, by its name. JSX is allowed wherever it is not ambiguous.
pub fn grammar(path: &str) -> Option<SourceType> {
    let grammar = SourceType::from_path(path).ok()?;
    Some(if grammar.is_javascript() { grammar.with_jsx(true) } else { grammar })
}

/// What `read` makes of a parsed file. `None` past the limits.
fn parse<T: Send>(
    grammar: SourceType,
    text: &str,
    read: impl FnOnce(&ParserReturn) -> Option<T> + Send,
) -> Option<T> {
    if text.len() > MAX_BYTES || bracket_depth(text) > 10 * MAX_DEPTH {
        return None;
    }
    let work = || {
        let allocator = Allocator::default();
        let options =
            ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let parser = Parser::new(&allocator, text, grammar).with_options(options);
        read(&parser.with_config(TokensParserConfig).parse())
    };
    let stack = (text.len() * STACK_PER_BYTE).clamp(*STACK.start(), *STACK.end());
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work).ok()?.join().ok()?
    })
}

/// What `read` makes of the tree of a file that has no errors.
pub fn tree<T: Send>(
    grammar: SourceType,
    text: &str,
    read: impl FnOnce(&Program) -> T + Send,
) -> Option<T> {
    parse(grammar, text, |parsed| parsed.diagnostics.is_empty().then(|| read(&parsed.program)))
}

pub fn errors(grammar: SourceType, text: &str) -> Vec<Span> {
    parse(grammar, text, |parsed| Some(error_spans(parsed, text))).unwrap_or_default()
}

fn error_spans(parsed: &ParserReturn, text: &str) -> Vec<Span> {
    let places = parsed.diagnostics.iter().map(|error| {
        let label = error.labels.first()?;
        Some(label.offset() as usize..(label.offset() + label.len()) as usize)
    });
    places.map(|place| place.unwrap_or(0..text.len())).collect()
}

pub fn outline(path: &str, text: &str, testing: bool) -> Option<Outline> {
    let grammar = grammar(path)?;
    if grammar.is_typescript_definition() {
        return Some(Outline::default());
    }
    let read = |parsed: &ParserReturn| {
        let program = &parsed.program;
        let mut marks = Marks { text, ..Marks::default() };
        marks.visit_program(program);
        if marks.too_deep {
            return None;
        }
        let mut builder = Builder { text, outline: marks.outline(parsed) };
        if testing {
            super::items::gather(&mut builder, &program.body, &(0..text.len()));
        } else {
            super::spots::gather(&mut builder, program);
            super::definitions::gather(&mut builder, program, path);
        }
        Some(builder.outline)
    };
    let unreadable =
        || Outline { errors: std::iter::once(0..text.len()).collect(), ..Outline::default() };
    Some(parse(grammar, text, read).unwrap_or_else(unreadable))
}

fn bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// Whether a statement does nothing when the program runs.
pub fn is_erased(statement: &Statement) -> bool {
    let declaration = match statement {
        Statement::EmptyStatement(_) | Statement::TSNamespaceExportDeclaration(_) => return true,
        Statement::ImportDeclaration(it) => {
            let typed = |specifier: &oxc_ast::ast::ImportDeclarationSpecifier| {
                matches!(specifier, oxc_ast::ast::ImportDeclarationSpecifier::ImportSpecifier(it)
                    if it.import_kind.is_type())
            };
            let names = it.specifiers.as_ref().filter(|names| !names.is_empty());
            return it.import_kind.is_type() || names.is_some_and(|names| names.iter().all(typed));
        }
        Statement::ExportAllDeclaration(it) => return it.export_kind.is_type(),
        Statement::ExportFromDeclaration(it) => return it.export_kind.is_type(),
        Statement::ExportNamedDeclaration(it) => {
            return it.specifiers.iter().all(|name| name.export_kind.is_type())
                || it.export_kind.is_type();
        }
        Statement::ExportDefaultDeclaration(it) => {
            return match &it.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(it) => it.body.is_none(),
                other => matches!(other, ExportDefaultDeclarationKind::TSInterfaceDeclaration(_)),
            };
        }
        Statement::ExportDeclaration(it) => Some(&it.declaration),
        other => other.as_declaration(),
    };
    declaration.is_some_and(|declaration| match declaration {
        Declaration::FunctionDeclaration(it) => it.body.is_none(),
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => true,
        Declaration::TSNamespaceDeclaration(it) if !it.declare => {
            matches!(&it.body, oxc_ast::ast::TSNamespaceDeclarationBody::TSModuleBlock(block)
                if block.body.iter().all(is_erased))
        }
        other => other.declare(),
    })
}

/// What the tree says about the lexer's tokens.
#[derive(Default)]
struct Marks<'a> {
    text: &'a str,
    /// Types, and punctuation that is only layout.
    erased: Vec<Span>,
    /// The heads of members and parameters, where `private`, `?` and the like are types.
    heads: Vec<Span>,
    /// The gaps between operands.
    operators: Vec<Span>,
    /// Where statements and operations end.
    ends: Vec<usize>,
    /// Strings, with their values.
    strings: Vec<(usize, String)>,
    /// What an ignore comment can cover, outermost first.
    statements: Vec<Span>,
    depth: usize,
    too_deep: bool,
}

impl Marks<'_> {
    fn outline(mut self, parsed: &ParserReturn) -> Outline {
        let text = self.text;
        let mut outline = Outline { errors: error_spans(parsed, text), ..Outline::default() };
        let [erased, heads, operators] = [&mut self.erased, &mut self.heads, &mut self.operators]
            .map(|spans| Spans::new(std::mem::take(spans)));
        self.ends.sort_unstable();
        self.strings.sort();
        let mut ends = self.ends.iter().peekable();
        let mut close = |tokens: &mut Vec<Token>, until: usize| {
            while ends.next_if(|&&end| end <= until).is_some() {
                let end = tokens.last().map_or(0, |token| token.span.end);
                tokens.push(Token::new(end..end, Class::End, ""));
            }
        };
        let mut previous = Kind::Eof;
        for token in &parsed.tokens {
            let (span, kind) = (token.start() as usize..token.end() as usize, token.kind());
            close(&mut outline.tokens, span.start);
            // A comma after another, or after `[`, leaves a hole in an array.
            let hole = matches!(std::mem::replace(&mut previous, kind), Kind::Comma | Kind::LBrack);
            let layout = matches!(kind, Kind::Semicolon | Kind::Eof | Kind::HashbangComment)
                || kind == Kind::Comma && !hole;
            if layout || erased.cover(&span) || is_modifier(kind) && heads.cover(&span) {
                continue;
            }
            let string = self.strings.binary_search_by_key(&span.start, |(start, _)| *start);
            let (class, spelling) = match (string, kind) {
                (Ok(index), _) => (Class::Literal, format!("\"{}", self.strings[index].1)),
                (_, Kind::JSXText) => {
                    let words: Vec<_> = text[span.clone()].split_whitespace().collect();
                    if words.is_empty() {
                        continue;
                    }
                    (Class::Other, words.join(" "))
                }
                _ if kind.is_literal() => (Class::Literal, text[span.clone()].to_owned()),
                _ if operators.cover(&span) => (Class::Operator, text[span.clone()].to_owned()),
                _ => (Class::Other, text[span.clone()].replace("\r\n", "\n")),
            };
            outline.tokens.push(Token::new(span, class, &spelling));
        }
        close(&mut outline.tokens, usize::MAX);
        for comment in &parsed.program.comments {
            let span = comment.span.start as usize..comment.span.end as usize;
            outline.add_comment(text, span.clone(), || self.beside(&span));
        }
        outline
    }

    /// The statement that a comment ends the line of or, when it has its line to itself, stands above.
    fn beside(&self, comment: &Span) -> Span {
        let line = self.text[..comment.start].rfind('\n').map_or(0, |end| end + 1);
        let alone = self.text[line..comment.start].trim().is_empty();
        let around = self.statements.iter().rfind(|it| it.contains(&comment.start));
        let range = if alone {
            comment.end..around.map_or(usize::MAX, |it| it.end)
        } else {
            line..comment.start
        };
        let starting = self.statements.iter().find(|it| range.contains(&it.start));
        starting.or(around).unwrap_or(comment).clone()
    }

    /// Leave out the brackets at the two ends of `span`.
    fn unwrap(&mut self, span: &Span) {
        self.erased.extend([span.start..span.start + 1, span.end - 1..span.end]);
    }

    fn operation(&mut self, left: &impl GetSpan, right: &impl GetSpan) {
        self.operators.push(span_of(left).end..span_of(right).start);
        self.ends.push(span_of(right).end);
    }

    fn list(&mut self, parts: &[impl GetSpan]) {
        self.ends.extend(parts.iter().map(|part| span_of(part).end));
    }

    /// Leave out what stands around an expression to give it a type.
    fn cast(&mut self, whole: Span, inner: &Expression) {
        let inner = span_of(inner);
        self.erased.extend([whole.start..inner.start, inner.end..whole.end]);
    }

    /// The modifiers before a member's name, and the `?` or `!` after it.
    fn head(&mut self, whole: Span, decorated: Option<Span>, name: Span) {
        let start = decorated.map_or(whole.start, |decorator| decorator.end);
        self.heads.push(start.min(name.start)..name.start);
        if self.text[name.end..].starts_with(['?', '!']) {
            self.erased.push(name.end..name.end + 1);
        }
    }
}

fn is_modifier(kind: Kind) -> bool {
    use Kind::{Abstract, Override, Private, Protected, Public, Readonly};
    matches!(kind, Public | Private | Protected | Readonly | Override | Abstract)
}

impl<'a> Visit<'a> for Marks<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.depth += 1;
        self.too_deep |= self.depth > MAX_DEPTH;
        let span = span_of(&kind);
        match kind {
            AstKind::TSTypeAnnotation(_)
            | AstKind::TSTypeParameterDeclaration(_)
            | AstKind::TSTypeParameterInstantiation(_)
            | AstKind::TSThisParameter(_) => self.erased.push(span),
            AstKind::ImportSpecifier(it) if it.import_kind.is_type() => self.erased.push(span),
            AstKind::ExportSpecifier(it) if it.export_kind.is_type() => self.erased.push(span),
            AstKind::TSAsExpression(it) => self.cast(span, &it.expression),
            AstKind::TSSatisfiesExpression(it) => self.cast(span, &it.expression),
            AstKind::TSTypeAssertion(it) => self.cast(span, &it.expression),
            AstKind::TSNonNullExpression(it) => self.cast(span, &it.expression),
            AstKind::ParenthesizedExpression(_) | AstKind::BlockStatement(_) => self.unwrap(&span),
            AstKind::ArrowFunctionExpression(it) => {
                let parameters = span_of(&*it.params);
                if self.text[parameters.clone()].starts_with('(') {
                    self.unwrap(&parameters);
                }
                self.ends.extend([parameters.start, span.end]);
            }
            AstKind::Class(it) => {
                self.heads.push(span.start..span.start + "abstract".len());
                if let (Some(first), Some(last)) = (it.implements.first(), it.implements.last()) {
                    let word = self.text[..span_of(first).start].rfind("implements");
                    self.erased.extend(word.map(|start| start..span_of(last).end));
                }
            }
            AstKind::MethodDefinition(it) => {
                self.head(span, it.decorators.last().map(span_of), span_of(&it.key));
            }
            AstKind::PropertyDefinition(it) => {
                self.ends.push(span.end);
                self.head(span, it.decorators.last().map(span_of), span_of(&it.key));
            }
            // A modifier makes a parameter a property, so only its `?` is a mere type.
            AstKind::FormalParameter(it) => {
                let name = span_of(&it.pattern);
                self.head(name.clone(), None, name);
            }
            AstKind::StringLiteral(it) => self.strings.push((span.start, it.value.to_string())),
            AstKind::TemplateLiteral(it) if it.expressions.is_empty() => {
                let value = it.quasis.first().map(|it| it.value.cooked.unwrap_or(it.value.raw));
                self.strings.extend(value.map(|value| (span.start, value.to_string())));
            }
            AstKind::BinaryExpression(it) => self.operation(&it.left, &it.right),
            AstKind::LogicalExpression(it) => self.operation(&it.left, &it.right),
            AstKind::AssignmentExpression(it) => self.operation(&it.left, &it.right),
            AstKind::UpdateExpression(it) => {
                let operand = span_of(&it.argument);
                self.operators.extend([span.start..operand.start, operand.end..span.end]);
            }
            AstKind::UnaryExpression(_)
            | AstKind::AwaitExpression(_)
            | AstKind::ConditionalExpression(_)
            | AstKind::ChainExpression(_) => self.ends.push(span.end),
            // Without its commas, `f(a, [0])` would read as `f(a[0])`, and `f(a, -1)` as a difference.
            AstKind::CallExpression(it) => self.list(&it.arguments),
            AstKind::NewExpression(it) => self.list(&it.arguments),
            AstKind::ArrayExpression(it) => self.list(&it.elements),
            AstKind::SequenceExpression(it) => self.list(&it.expressions),
            AstKind::ForStatement(it) => {
                self.ends.extend(
                    it.test.iter().flat_map(|test| [span_of(test).start, span_of(test).end]),
                );
            }
            AstKind::ObjectProperty(_) => self.statements.push(span),
            _ => {}
        }
    }

    fn leave_node(&mut self, _kind: AstKind<'a>) {
        self.depth -= 1;
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        if is_erased(it) {
            self.erased.push(span_of(it));
        } else if !self.too_deep {
            if !matches!(it, Statement::BlockStatement(_)) {
                self.statements.push(span_of(it));
                self.ends.push(span_of(it).end);
            }
            walk::walk_statement(self, it);
        }
    }

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        let erased = match it {
            ClassElement::MethodDefinition(it) => it.value.body.is_none(),
            ClassElement::PropertyDefinition(it) => it.declare || it.r#type.is_abstract(),
            other => matches!(other, ClassElement::TSIndexSignature(_)),
        };
        if erased {
            self.erased.push(span_of(it));
        } else {
            self.statements.push(span_of(it));
            walk::walk_class_element(self, it);
        }
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        if !self.too_deep {
            walk::walk_expression(self, it);
        }
    }
}
