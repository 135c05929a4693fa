//! Where Python can be mutated.

use std::collections::HashSet;

use tree_sitter::Node;

use super::arid;
use super::platform::{self, Answer};
use super::tokens::is_erased;
use crate::lang::outline::{Form, Function, Kind, is_ordering};
use crate::lang::tree::{Builder, Place, children};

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
        if arid::is_statement(self.builder, node) {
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
                children(node).into_iter().for_each(|raised| self.error_text(raised, place));
            }
            "assert_statement" | "break_statement" | "continue_statement" | "delete_statement" => {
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
        let mut rest = place.clone();
        let mut cursor = node.walk();
        for branch in
            std::iter::once(node).chain(node.children_by_field_name("alternative", &mut cursor))
        {
            let mut inside = rest.clone();
            if let Some(condition) = branch.child_by_field_name("condition") {
                let answer = platform::answer(self.builder, condition);
                if answer == Answer::Ordinary {
                    self.condition(condition, Kind::Condition, &rest.unit(condition.byte_range()));
                }
                inside.platform_only |= matches!(answer, Answer::Always(false) | Answer::Unknown);
                rest.platform_only |= matches!(answer, Answer::Always(true) | Answer::Unknown);
            }
            if let Some(body) = branch
                .child_by_field_name("consequence")
                .or_else(|| branch.child_by_field_name("body"))
            {
                self.block(body, &inside);
            }
        }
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
        if self.is_plain_repr(body) {
            self.builder.arid(body);
        } else {
            self.block(body, place);
        }
        (self.bound, self.in_function) = (outer_bound, outer_in_function);
        self.scope.pop();
    }

    /// Whether `body` is that of a `__repr__` which only describes its object.
    fn is_plain_repr(&self, body: Node) -> bool {
        let mut lines = self.builder.of(body).lines().map(str::trim_start);
        self.scope.last() == Some(&"__repr__") && !lines.any(|line| line.starts_with("self."))
    }

    fn signature_and_body(&mut self, function: Node, body: Node, place: &Place) {
        for parameter in
            function.child_by_field_name("parameters").map(children).unwrap_or_default()
        {
            let name = self.builder.of(parameter).split([':', '=']).next().unwrap_or("");
            self.bound.insert(name.trim_matches(['*', ' ']));
            if let Some(default) = parameter.child_by_field_name("value") {
                if matches!(default.kind(), "true" | "false" | "integer" | "float" | "string")
                    && children(default).iter().all(|part| part.kind() != "interpolation")
                {
                    self.builder.outline.defaults.push(default.byte_range());
                }
                self.expression(default, &place.unit(parameter.byte_range()));
            }
        }
        let statements: Vec<Node> =
            children(body).into_iter().filter(|it| !is_erased(*it, self.builder.text)).collect();
        let (Some(first), Some(last)) = (statements.first(), statements.last()) else { return };
        let span = first.start_byte()..last.end_byte();
        let trivial = |statement: &Node| {
            let text = self.builder.of(*statement);
            arid::is_statement(self.builder, *statement)
                || matches!(text, "pass" | "return" | "return None")
                || text.starts_with("raise NotImplementedError")
        };
        let inert = statements.iter().all(trivial) || self.is_plain_repr(body);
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
            _ => self.word(Kind::Value(vec!["None".to_owned()]), value, place),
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
                if let Some(operator) = node.child_by_field_name("operator") {
                    let place = self.statement_slot(statement, place);
                    self.builder.operator(operator, [target, value], &place);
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
        if yields(statement) {
            return;
        }
        let is_call = statement.kind() == "expression_statement"
            && children(statement).iter().map(Node::kind).eq(["call"]);
        let (left, place) = if is_call && !self.has_its_line(statement) {
            ("None", place.unchained())
        } else {
            ("pass", self.statement_slot(statement, place))
        };
        self.builder.spot(Kind::Statement(left.to_owned()), statement.byte_range(), &place);
    }

    /// A statement that shares its line leaves no room for an `if`, so its mutants are built apart.
    fn statement_slot(&self, statement: Node, place: &Place) -> Place {
        let switchable = place.switchable && self.has_its_line(statement);
        Place { switchable, ..place.slot(statement.byte_range(), Form::Statement) }
    }

    fn condition(&mut self, node: Node, kind: Kind, place: &Place) {
        // Forcing an assignment expression away only gives a `NameError`.
        if !matches!(node.kind(), "true" | "false") && !self.builder.of(node).contains(":=") {
            self.word(kind, node, &place.chain(node));
        }
        self.expression(node, place);
    }

    /// A spot whose mutants are words, which must not run into a keyword as they would in `if(x):`.
    fn word(&mut self, kind: Kind, node: Node, place: &Place) {
        let text = self.builder.text;
        let touches = text[..node.start_byte()].ends_with(char::is_alphabetic)
            || text[node.end_byte()..].starts_with(char::is_alphabetic);
        match children(node)[..] {
            _ if !touches => self.builder.spot(kind, node.byte_range(), place),
            [inner] if node.kind() == "parenthesized_expression" => self.word(kind, inner, place),
            _ => {}
        }
    }

    fn expression(&mut self, node: Node, place: &Place) {
        let span = node.byte_range();
        let parts = children(node);
        match node.kind() {
            _ if arid::is_expression(self.builder, node) => self.builder.arid(node),
            // One platform's tests cannot tell a wrong answer for the others.
            "call" | "comparison_operator"
                if platform::answer(self.builder, node) != Answer::Ordinary => {}
            // The grammar takes the `as` of `with a or b as f`, and the star of `*a + b`, for part
            // of an operand, so these operations are not what they seem.
            "binary_operator" | "boolean_operator" | "comparison_operator" | "not_operator"
                if place.slot.is_none() && is_misread(node) =>
            {
                parts.into_iter().for_each(|part| self.expression(part, place));
            }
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
        let is_empty =
            quoted.chars().all(|c| c == '"' || c == '\'') && quoted.len().is_multiple_of(2);
        // Every text holds the empty one, so that mutant would only force the condition again.
        let is_sought = node.next_sibling().is_some_and(|it| matches!(it.kind(), "in" | "not in"));
        let content = match (is_empty, is_sought) {
            (true, _) => "x",
            (false, true) => "x-x",
            (false, false) => "",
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
        let name = arid::last_name(self.builder.field(node, "function"));
        let mut arguments = node.child_by_field_name("arguments").into_iter().collect::<Vec<_>>();
        if name.ends_with("Error")
            || name.ends_with("Exception")
            || name.ends_with("Warning")
            || name == "error"
        {
            return self.error_text(node, place);
        }
        if name == "cast" {
            arguments = arguments.into_iter().flat_map(children).skip(1).collect();
        }
        for part in node.child_by_field_name("function").into_iter().chain(arguments) {
            self.expression(part, place);
        }
    }

    /// The arguments of an exception are its message, except for an exit or status code.
    fn error_text(&mut self, raised: Node, place: &Place) {
        let arguments = raised.child_by_field_name("arguments").map(children).unwrap_or_default();
        for argument in arguments {
            let value = argument.child_by_field_name("value");
            let value = value.filter(|_| argument.kind() == "keyword_argument").unwrap_or(argument);
            if value.kind() == "integer" || arid::has_effect(self.builder, argument) {
                self.expression(argument, place);
            } else {
                self.builder.arid(argument);
            }
        }
    }

    fn opens_its_line(&self, node: Node) -> bool {
        let before = self.builder.text[..node.start_byte()].trim_end_matches([' ', '\t']);
        let Some(above) = before.strip_suffix('\n').map(|above| above.trim_end_matches('\r'))
        else {
            return matches!(before, "" | "\u{feff}");
        };
        // A backslash joins two lines, unless it ends a comment.
        !above.ends_with('\\')
            || std::iter::successors(Some(node), Node::parent)
                .last()
                .and_then(|root| root.descendant_for_byte_range(above.len() - 1, above.len()))
                .is_some_and(|last| last.kind() == "comment")
    }

    fn has_its_line(&self, statement: Node) -> bool {
        let after = self.builder.text[statement.end_byte()..].trim_start_matches([' ', '\t']);
        self.opens_its_line(statement) && !after.starts_with([';', '\\'])
    }
}

/// Whether an operation starts with a star or ends with an `as`.
fn is_misread(operation: Node) -> bool {
    let edge = |last: bool, kinds: &[&str]| {
        let inward = std::iter::successors(Some(operation), |node| {
            let parts = children(*node);
            let part = if last { parts.last() } else { parts.first() }.copied()?;
            (part.start_byte() == node.start_byte() || part.end_byte() == node.end_byte())
                .then_some(part)
        });
        inward.into_iter().any(|node| kinds.contains(&node.kind()))
    };
    edge(false, &["list_splat", "dictionary_splat"]) || edge(true, &["as_pattern"])
}

/// Whether code yields for the function that it is in.
pub fn yields(node: Node) -> bool {
    node.kind() == "yield"
        || !matches!(node.kind(), "function_definition" | "lambda")
            && children(node).into_iter().any(yields)
}
