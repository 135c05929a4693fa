//! Where Python can be mutated.

use std::collections::HashSet;

use tree_sitter::Node;

use super::tokens::is_erased;
use crate::lang::outline::{Class, Form, Function, Kind, Span, indent_at, is_ordering};
use crate::lang::tree::{Builder, Place, children};

/// Calls whose arguments are types, hints or prose.
const ARID_CALLS: [&str; 12] = [
    "TypeVar",
    "ParamSpec",
    "TypeVarTuple",
    "NewType",
    "getLogger",
    "get_logger",
    "lru_cache",
    "sleep",
    "deprecated",
    "basicConfig",
    "wraps",
    "warn",
];
const ARID_KEYWORDS: [&str; 13] = [
    "help",
    "description",
    "epilog",
    "usage",
    "metavar",
    "prog",
    "doc",
    "stacklevel",
    "timeout",
    "maxsize",
    "slots",
    "repr",
    "verbose_name",
];
const LOG_METHODS: [&str; 9] =
    ["debug", "info", "warning", "warn", "error", "exception", "critical", "log", "trace"];
const PLATFORM_WORDS: [&str; 14] = [
    "sys",
    "os",
    "platform",
    "name",
    "system",
    "version_info",
    "startswith",
    "and",
    "or",
    "not",
    "in",
    "implementation",
    "__name__",
    "machine",
];

pub fn gather(builder: &mut Builder, root: Node) {
    Walk { builder, scope: Vec::new(), bound: HashSet::new(), in_function: false }
        .block(root, &Place::top());
}

struct Walk<'b, 'a> {
    builder: &'b mut Builder<'a>,
    /// The enclosing classes and functions.
    scope: Vec<&'a str>,
    /// The names that the current function has bound so far.
    bound: HashSet<&'a str>,
    in_function: bool,
}

impl Walk<'_, '_> {
    fn block(&mut self, block: Node, place: &Place) {
        for statement in children(block) {
            self.statement(statement, &place.unit(statement.byte_range()));
        }
    }

    fn statement(&mut self, node: Node, place: &Place) {
        if is_erased(node, self.builder.text) {
            return;
        }
        if self.is_arid(node) {
            return self.builder.arid(node);
        }
        match node.kind() {
            "function_definition" | "class_definition" | "decorated_definition" => {
                self.definition(node, place);
            }
            "if_statement" => self.branches(node, place),
            "while_statement" => {
                if let Some(condition) = node.child_by_field_name("condition") {
                    let head = place.unit(condition.byte_range());
                    self.builder.spot(Kind::Loop, condition.byte_range(), &head);
                    self.condition(condition, Kind::LoopCondition, &head);
                }
                children(node).into_iter().skip(1).for_each(|part| self.clause(part, place));
            }
            "for_statement" | "with_statement" | "try_statement" | "match_statement"
            | "case_clause" => self.clause(node, place),
            "return_statement" => self.returned(node, place),
            "raise_statement" => {
                self.removable(node, place);
                children(node).into_iter().for_each(|raised| self.error_text(raised));
            }
            "break_statement" | "continue_statement" | "delete_statement" => {
                self.removable(node, place);
            }
            "expression_statement" => {
                children(node).into_iter().for_each(|inner| self.effect(node, inner, place));
            }
            _ => {}
        }
    }

    /// A compound statement or one of its clauses: a head of expressions, then blocks.
    fn clause(&mut self, node: Node, place: &Place) {
        let head = self.builder.of(node).lines().next().unwrap_or("");
        let optional = node.kind() == "except_clause"
            && ["ImportError", "ModuleNotFoundError"].iter().any(|it| head.contains(it));
        let place = &Place { platform_only: place.platform_only || optional, ..place.clone() };
        match node.kind() {
            "block" => self.block(node, place),
            "case_pattern" => {
                self.pattern(node, &Place { switchable: false, ..place.unit(node.byte_range()) });
            }
            "if_clause" => self.expression(node, &place.unit(node.byte_range())),
            kind if kind.ends_with("_statement") || kind.ends_with("_clause") => {
                children(node).into_iter().for_each(|part| self.clause(part, place));
            }
            _ => self.expression(node, &place.unit(node.byte_range())),
        }
    }

    fn pattern(&mut self, node: Node, place: &Place) {
        if matches!(node.kind(), "integer" | "float" | "string" | "true" | "false") {
            self.builder.spot(Kind::Fixed, node.byte_range(), place);
        } else {
            children(node).into_iter().for_each(|inner| self.pattern(inner, place));
        }
    }

    fn branches(&mut self, node: Node, place: &Place) {
        let mut place = place.clone();
        let mut cursor = node.walk();
        for branch in
            std::iter::once(node).chain(node.children_by_field_name("alternative", &mut cursor))
        {
            if let Some(condition) = branch.child_by_field_name("condition") {
                if self.names_a_platform(condition) {
                    place.platform_only = true;
                } else {
                    self.condition(condition, Kind::Condition, &place.unit(condition.byte_range()));
                }
            }
            if let Some(body) = branch
                .child_by_field_name("consequence")
                .or_else(|| branch.child_by_field_name("body"))
            {
                self.block(body, &place);
            }
        }
    }

    /// Whether a condition depends on nothing but where and how the program was started.
    fn names_a_platform(&self, condition: Node) -> bool {
        let tokens = self.builder.outline.tokens_in(&condition.byte_range());
        let code = tokens.iter().filter(|token| token.class != Class::Literal);
        let words = code.map(|token| &self.builder.text[token.span.clone()]);
        let words: Vec<&str> = words
            .filter(|word| word.starts_with(|c: char| c.is_alphabetic() || c == '_'))
            .collect();
        words
            .iter()
            .any(|word| matches!(*word, "sys" | "os" | "platform" | "__name__" | "TYPE_CHECKING"))
            && words.iter().all(|word| PLATFORM_WORDS.contains(word) || *word == "TYPE_CHECKING")
            && (words.len() > 1 || words != ["platform"])
    }

    fn definition(&mut self, whole: Node, place: &Place) {
        let node = whole.child_by_field_name("definition").unwrap_or(whole);
        let (Some(name), Some(body)) =
            (node.child_by_field_name("name"), node.child_by_field_name("body"))
        else {
            return;
        };
        for decorator in children(whole).into_iter().filter(|child| child.kind() == "decorator") {
            self.expression(decorator, &place.unit(decorator.byte_range()));
        }
        self.scope.push(self.builder.of(name));
        let (outer_bound, outer_in_function) = (std::mem::take(&mut self.bound), self.in_function);
        self.in_function = node.kind() == "function_definition";
        if self.in_function {
            let function = Function {
                name: self.scope.join("."),
                name_span: name.byte_range(),
                span: whole.byte_range(),
            };
            self.builder.outline.functions.push(function);
            self.signature_and_body(node, body, &place.unit(whole.byte_range()));
        }
        if self.builder.of(name) == "__repr__" {
            self.builder.arid(body);
        } else {
            self.block(body, place);
        }
        (self.bound, self.in_function) = (outer_bound, outer_in_function);
        self.scope.pop();
    }

    fn signature_and_body(&mut self, function: Node, body: Node, place: &Place) {
        for parameter in
            function.child_by_field_name("parameters").map(children).unwrap_or_default()
        {
            let name = self.builder.of(parameter).split([':', '=']).next().unwrap_or("");
            self.bound.insert(name.trim_matches(['*', ' ']));
            if let Some(default) = parameter.child_by_field_name("value") {
                self.expression(default, &place.unit(parameter.byte_range()));
            }
        }
        let statements: Vec<Node> =
            children(body).into_iter().filter(|it| !is_erased(*it, self.builder.text)).collect();
        let (Some(first), Some(last)) = (statements.first(), statements.last()) else { return };
        let span = first.start_byte()..last.end_byte();
        let trivial = |statement: &Node| {
            let text = self.builder.of(*statement);
            self.is_arid(*statement)
                || matches!(text, "pass" | "return" | "return None")
                || text.starts_with("raise NotImplementedError")
        };
        let inert = statements.iter().all(trivial) || self.scope.last() == Some(&"__repr__");
        let default = (!inert).then(|| if yields(body) { "return; yield" } else { "return None" });
        // A body on the line of its `def` leaves no room for an `if`.
        if self.opens_its_line(*first) {
            let defaults = default.map(str::to_owned).into_iter().collect();
            self.builder.spot(Kind::Body(defaults), span.clone(), &place.slot(span, Form::Block));
        }
    }

    fn returned(&mut self, statement: Node, place: &Place) {
        let Some(&value) = children(statement).first() else {
            // At the very end of a function it does nothing.
            let last = self
                .builder
                .outline
                .functions
                .iter()
                .any(|function| function.span.end == statement.end_byte());
            if !last {
                self.removable(statement, place);
            }
            return;
        };
        let only = statement.parent().is_some_and(|body| {
            let alone = children(body)
                .iter()
                .all(|other| *other == statement || is_erased(*other, self.builder.text));
            alone
                && self.opens_its_line(statement)
                && body.parent().is_some_and(|it| it.kind() == "function_definition")
        });
        match value.kind() {
            "comparison_operator" | "not_operator" => {
                return self.condition(value, Kind::Condition, place);
            }
            "none" | "true" | "false" | "integer" | "float" | "string" => {}
            // The body's own mutant is the same one.
            _ if only || self.builder.of(value) == "NotImplemented" => {}
            _ => self.builder.spot(Kind::Value(vec!["None".to_owned()]), value.byte_range(), place),
        }
        self.expression(value, place);
    }

    /// An expression or assignment that stands as a statement.
    fn effect(&mut self, statement: Node, node: Node, place: &Place) {
        let (target, value) = (node.child_by_field_name("left"), node.child_by_field_name("right"));
        match (node.kind(), target, value) {
            ("assignment", Some(target), Some(value)) => {
                // Removing a name's first assignment only gives a `NameError`, which any test sees.
                let stores = matches!(target.kind(), "attribute" | "subscript");
                if (stores || !self.bound.insert(self.builder.of(target))) && self.in_function {
                    self.removable(statement, place);
                }
                if self.builder.field(node, "type").ends_with("TypeAlias") {
                    return self.builder.arid(statement);
                }
                self.expression(value, place);
            }
            ("assignment", ..) => {}
            ("augmented_assignment", Some(target), Some(value)) => {
                self.removable(statement, place);
                if let Some(operator) =
                    node.child_by_field_name("operator").filter(|_| self.has_its_line(statement))
                {
                    self.builder.operator(
                        operator,
                        [target, value],
                        &place.slot(statement.byte_range(), Form::Statement),
                    );
                }
                self.expression(value, place);
            }
            (kind, ..) => {
                if matches!(kind, "call" | "await") {
                    self.removable(statement, place);
                }
                self.expression(node, place);
            }
        }
    }

    fn removable(&mut self, statement: Node, place: &Place) {
        if self.has_its_line(statement) && !yields(statement) {
            let span = statement.byte_range();
            self.builder.spot(
                Kind::Statement("pass".to_owned()),
                span.clone(),
                &place.slot(span, Form::Statement),
            );
        }
    }

    fn condition(&mut self, node: Node, kind: Kind, place: &Place) {
        // Forcing an assignment expression away only gives a `NameError`.
        if !matches!(node.kind(), "true" | "false") && !self.builder.of(node).contains(":=") {
            self.builder.spot(kind, node.byte_range(), &place.chain(node));
        }
        self.expression(node, place);
    }

    fn expression(&mut self, node: Node, place: &Place) {
        let span = node.byte_range();
        let parts = children(node);
        match node.kind() {
            "integer" | "float" => self.builder.spot(Kind::Number, span, place),
            "true" | "false" => self.builder.spot(Kind::Boolean, span, place),
            "string" | "concatenated_string" => self.string(node, place),
            "binary_operator" | "boolean_operator" | "comparison_operator" => {
                self.operation(node, &parts, &place.chain(node));
            }
            "not_operator" | "unary_operator" => {
                let place = place.chain(node);
                for operand in parts {
                    if node.kind() == "not_operator" {
                        self.builder.spot(Kind::Not, span.start..operand.start_byte(), &place);
                    }
                    self.expression(operand, &place);
                }
            }
            "conditional_expression" | "if_clause" => {
                let condition = usize::from(node.kind() != "if_clause");
                for (index, part) in parts.into_iter().enumerate() {
                    if index == condition {
                        self.condition(part, Kind::Condition, place);
                    } else {
                        self.expression(part, place);
                    }
                }
            }
            "list" | "set" | "dictionary" | "tuple"
                if place.slot.is_none() && node.end_position().row > node.start_position().row
                    || node.kind() == "dictionary" =>
            {
                for element in parts {
                    self.expression(
                        element,
                        &Place { unit: element.byte_range(), ..place.clone() },
                    );
                }
            }
            "call" => self.call(node, place),
            "keyword_argument" if ARID_KEYWORDS.contains(&self.builder.field(node, "name")) => {
                self.builder.arid(node);
            }
            "subscript"
                if self
                    .builder
                    .field(node, "value")
                    .rsplit('.')
                    .next()
                    .is_some_and(is_type_name) =>
            {
                self.builder.arid(node);
            }
            "assignment" => node
                .child_by_field_name("right")
                .into_iter()
                .for_each(|value| self.expression(value, place)),
            _ => parts.into_iter().for_each(|part| self.expression(part, place)),
        }
    }

    fn operation(&mut self, node: Node, operands: &[Node], place: &Place) {
        let mut cursor = node.walk();
        let field = if node.kind() == "comparison_operator" { "operators" } else { "operator" };
        let operators: Vec<Node> = node.children_by_field_name(field, &mut cursor).collect();
        // `int | None` is a type.
        if operators.iter().any(|it| it.kind() == "|")
            && operands.iter().any(|it| it.kind() == "none")
        {
            return self.builder.arid(node);
        }
        for (operator, pair) in operators.iter().zip(operands.windows(2)) {
            self.builder.operator(*operator, [pair[0], pair[1]], place);
        }
        let ordered = operators.iter().all(|operator| is_ordering(operator.kind()));
        for &operand in operands {
            if ordered && matches!(operand.kind(), "integer" | "float") {
                self.builder.spot(Kind::Fixed, operand.byte_range(), place);
            } else {
                self.expression(operand, place);
            }
        }
    }

    fn string(&mut self, node: Node, place: &Place) {
        let text = self.builder.of(node);
        let (prefix, quoted) = text.split_at(text.find(['"', '\'']).unwrap_or(0));
        let bytes = if prefix.contains(['b', 'B']) { "b" } else { "" };
        let content =
            if quoted.chars().all(|c| c == '"' || c == '\'') && quoted.len().is_multiple_of(2) {
                "x"
            } else {
                ""
            };
        // Inside an f-string another pair of quotes could end the outer one.
        if !self.is_in_template(node) {
            self.builder.spot(
                Kind::Text(format!("{bytes}\"{content}\"")),
                node.byte_range(),
                place,
            );
        }
        let place = place.chain(node);
        let pieces = if node.kind() == "string" { vec![node] } else { children(node) };
        for hole in pieces
            .into_iter()
            .flat_map(children)
            .filter_map(|part| part.child_by_field_name("expression"))
        {
            self.expression(hole, &place);
        }
    }

    fn is_in_template(&self, node: Node) -> bool {
        self.builder.text[..node.start_byte()]
            .rsplit('\n')
            .next()
            .is_some_and(|line| line.contains('{'))
            && std::iter::successors(node.parent(), Node::parent)
                .any(|outer| outer.kind() == "interpolation")
    }

    fn call(&mut self, node: Node, place: &Place) {
        let name = self.builder.field(node, "function").rsplit('.').next().unwrap_or("");
        let mut arguments = node.child_by_field_name("arguments").into_iter().collect::<Vec<_>>();
        if ARID_CALLS.contains(&name) {
            return self.builder.arid(node);
        }
        if name.ends_with("Error")
            || name.ends_with("Exception")
            || name.ends_with("Warning")
            || name == "error"
        {
            return self.error_text(node);
        }
        if name == "cast" {
            arguments = arguments.into_iter().flat_map(children).skip(1).collect();
        }
        for part in node.child_by_field_name("function").into_iter().chain(arguments) {
            self.expression(part, place);
        }
    }

    /// The arguments of an exception are its message, except for an exit code.
    fn error_text(&mut self, raised: Node) {
        let arguments = raised.child_by_field_name("arguments").map(children).unwrap_or_default();
        for argument in arguments {
            if argument.kind() == "integer" {
                self.builder.spot(
                    Kind::Number,
                    argument.byte_range(),
                    &Place::top().unit(raised.byte_range()),
                );
            } else {
                self.builder.arid(argument);
            }
        }
    }

    /// Logging, assertions, metadata, and a message that is raised by the next statement.
    fn is_arid(&self, statement: Node) -> bool {
        let inner = statement.named_child(0);
        match (statement.kind(), inner.map(|inner| (inner, inner.kind()))) {
            ("assert_statement", _) => true,
            ("expression_statement", Some((call, "call"))) => {
                let function = self.builder.field(call, "function").to_lowercase();
                let (owner, method) = function.rsplit_once('.').unwrap_or(("", &function));
                let logger = owner.split(['.', '_', '(']).any(|word| {
                    matches!(word, "log" | "logger" | "logging" | "getlogger" | "warnings")
                });
                logger && LOG_METHODS.contains(&method)
            }
            ("expression_statement", Some((assignment, "assignment" | "augmented_assignment"))) => {
                let name = self.builder.field(assignment, "left");
                let raised =
                    statement.next_named_sibling().filter(|next| next.kind() == "raise_statement");
                name.starts_with("__") && name.ends_with("__")
                    || raised
                        .is_some_and(|raise| self.builder.of(raise).contains(&format!("({name})")))
            }
            ("if_statement", _) if statement.child_by_field_name("alternative").is_none() => {
                let body =
                    statement.child_by_field_name("consequence").map(children).unwrap_or_default();
                body.into_iter()
                    .all(|inner| inner.kind() != "assert_statement" && self.is_arid(inner))
            }
            _ => false,
        }
    }

    fn opens_its_line(&self, node: Node) -> bool {
        indent_at(self.builder.text, node.start_byte()).len() == node.start_position().column
    }

    fn has_its_line(&self, statement: Node) -> bool {
        let after: Span = statement.end_byte()..self.builder.text.len();
        self.opens_its_line(statement)
            && !self.builder.text[after].trim_start_matches([' ', '\t']).starts_with(';')
    }
}

fn is_type_name(name: &str) -> bool {
    matches!(
        name,
        "Literal"
            | "Union"
            | "Optional"
            | "Callable"
            | "Annotated"
            | "Tuple"
            | "List"
            | "Dict"
            | "Type"
    )
}

/// Whether code yields for the function that it is in.
fn yields(node: Node) -> bool {
    node.kind() == "yield"
        || !matches!(node.kind(), "function_definition" | "lambda")
            && children(node).into_iter().any(yields)
}
