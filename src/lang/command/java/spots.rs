//! Where Java can be mutated. A mutant that does not compile still costs a build, so the ones that
//! are likely not to are left out.

use tree_sitter::Node;

use super::{is_literal, is_type};
use crate::lang::outline::{Function, Kind, is_ordering};
use crate::lang::tree::{Builder, Place, children};

pub fn gather(builder: &mut Builder, root: Node) {
    let place = Place { switchable: false, ..Place::top() };
    Walk { builder, class: "", default: None }.node(root, &place);
}

struct Walk<'b, 'a> {
    builder: &'b mut Builder<'a>,
    class: &'a str,
    /// The default value of the current method's type. There is none in a lambda.
    default: Option<&'static str>,
}

impl Walk<'_, '_> {
    fn node(&mut self, node: Node, outer: &Place) {
        let (span, kind) = (node.byte_range(), node.kind());
        let is_unit = kind.ends_with("_statement")
            || kind.ends_with("_declaration")
            || matches!(kind, "enum_constant" | "switch_rule");
        let place = &if is_unit { outer.unit(span.clone()) } else { outer.clone() };
        if self.is_arid(node) {
            return self.builder.arid(node);
        }
        match kind {
            "modifiers" | "annotation_type_declaration" => return,
            "method_declaration"
            | "constructor_declaration"
            | "compact_constructor_declaration" => return self.method(node, place),
            "true" | "false" => self.builder.spot(Kind::Boolean, span, place),
            _ if is_literal(node) => return self.literal(node, place),
            "if_statement" | "while_statement" | "do_statement" | "for_statement"
            | "ternary_expression" => return self.branch(node, place),
            "return_statement" => self.returned(node, place),
            "expression_statement"
            | "throw_statement"
            | "break_statement"
            | "continue_statement"
                if self.is_removable(node) =>
            {
                self.builder.spot(Kind::Statement("{}".to_owned()), span, place);
            }
            "binary_expression" | "assignment_expression" => {
                let [left, operator, right] =
                    ["left", "operator", "right"].map(|it| node.child_by_field_name(it));
                if let (Some(left), Some(operator), Some(right)) =
                    (left, operator.filter(|it| it.kind() != "="), right)
                {
                    self.builder.operator(operator, [left, right], place);
                }
            }
            "unary_expression" if self.builder.field(node, "operator") == "!" => {
                self.builder.spot(Kind::Not, span.start..span.start + 1, place);
            }
            _ => {}
        }
        let (class, default) = (self.class, self.default);
        if is_type(node) {
            self.class = self.builder.field(node, "name");
        } else if kind == "lambda_expression" {
            self.default = None;
        }
        children(node).into_iter().for_each(|child| self.node(child, place));
        (self.class, self.default) = (class, default);
    }

    fn method(&mut self, node: Node, place: &Place) {
        let (Some(name), Some(body)) =
            (node.child_by_field_name("name"), node.child_by_field_name("body"))
        else {
            return;
        };
        let own = self.builder.of(name);
        let function = Function {
            name: format!("{}.{own}", self.class),
            name_span: name.byte_range(),
            span: node.byte_range(),
        };
        self.builder.outline.functions.push(function);
        // Any number is a right hash code, and no test should pin one.
        if own == "hashCode" {
            return self.builder.arid(body);
        }
        let default = match self.builder.field(node, "type") {
            "" | "void" => None,
            "boolean" => Some("false"),
            "int" | "long" | "short" | "byte" | "char" | "float" | "double" => Some("0"),
            _ => Some("null"),
        };
        let all = children(body);
        if let (Some(first), Some(last)) = (all.first(), all.last()) {
            let returns_a_literal =
                first.kind() == "return_statement" && first.named_child(0).is_some_and(is_literal);
            // A constructor has to set its final fields.
            let inert = node.kind() != "method_declaration"
                || returns_a_literal
                || first.kind() == "throw_statement"
                || all.iter().all(|it| self.is_arid(*it));
            let early = default.map_or("return;".to_owned(), |value| format!("return {value};"));
            let mut defaults = if inert { Vec::new() } else { vec![early] };
            defaults
                .extend((!inert && default == Some("false")).then(|| "return true;".to_owned()));
            self.builder.spot(Kind::Body(defaults), first.start_byte()..last.end_byte(), place);
        }
        let outer = std::mem::replace(&mut self.default, default.filter(|_| all.len() > 1));
        self.node(body, place);
        self.default = outer;
    }

    fn branch(&mut self, node: Node, place: &Place) {
        let written = node.child_by_field_name("condition");
        for child in children(node) {
            if Some(child) != written {
                self.node(child, place);
                continue;
            }
            let inner = child
                .named_child(0)
                .filter(|_| child.kind() == "parenthesized_expression")
                .unwrap_or(child);
            let head = if node.kind() == "ternary_expression" {
                place.clone()
            } else {
                place.unit(child.byte_range())
            };
            // A loop that cannot run does not compile, nor does the use of a pattern's lost variable.
            if matches!(node.kind(), "if_statement" | "ternary_expression")
                && !self.builder.of(inner).contains("instanceof")
            {
                self.builder.spot(Kind::Condition, inner.byte_range(), &head);
            }
            if !is_literal(inner) {
                self.node(inner, &head);
            }
        }
    }

    fn returned(&mut self, statement: Node, place: &Place) {
        match (statement.named_child(0), self.default) {
            (Some(value), _) if is_literal(value) => {}
            (Some(value), Some("false")) => {
                self.builder.spot(Kind::Condition, value.byte_range(), place);
            }
            (Some(value), Some(default)) => {
                self.builder.spot(Kind::Value(vec![default.to_owned()]), value.byte_range(), place);
            }
            (None, _) if self.is_removable(statement) => {
                self.builder.spot(Kind::Statement("{}".to_owned()), statement.byte_range(), place);
            }
            _ => {}
        }
    }

    fn literal(&mut self, node: Node, place: &Place) {
        let text = self.builder.of(node);
        let is_pinned = node.parent().is_some_and(|it| {
            it.kind() == "switch_label" || is_ordering(self.builder.field(it, "operator"))
        });
        let kind = match node.kind() {
            "null_literal" => return,
            _ if is_pinned => Kind::Fixed,
            "string_literal" => {
                Kind::Text(if text.len() == 2 { "\"x\"" } else { "\"\"" }.to_owned())
            }
            "character_literal" => Kind::Fixed,
            _ => Kind::Number,
        };
        self.builder.spot(kind, node.byte_range(), place);
    }

    fn is_removable(&self, statement: Node) -> bool {
        let mut around = std::iter::successors(statement.parent(), Node::parent);
        let owner = around.clone().find(|it| it.kind() != "block");
        let guarded = owner.is_some_and(|it| {
            it.kind() == "if_statement" && it.child_by_field_name("alternative").is_none()
        });
        if statement.kind() != "expression_statement" {
            return guarded;
        }
        // A plain assignment may be the one that a variable or a final field needs.
        let assigns =
            statement.named_child(0).is_some_and(|it| self.builder.field(it, "operator") == "=");
        let in_constructor = around.any(|it| it.kind() == "constructor_body");
        let sets_a_field = self.builder.of(statement).starts_with("this.") && !in_constructor;
        owner.is_some_and(|it| it.kind() != "switch_rule") && (!assigns || guarded || sets_a_field)
    }

    /// Logging, assertions, an exception's arguments and a serial number.
    fn is_arid(&self, node: Node) -> bool {
        match node.kind() {
            "assert_statement" => true,
            "expression_statement" => node.named_child(0).is_some_and(|call| {
                let owner = self.builder.field(call, "object").to_lowercase();
                matches!(owner.as_str(), "log" | "system.err") || owner.ends_with("logger")
            }),
            "argument_list" => node.parent().is_some_and(|call| {
                let made = self.builder.field(call, "type");
                made.ends_with("Exception") || made.ends_with("Error")
            }),
            "variable_declarator" => self.builder.field(node, "name") == "serialVersionUID",
            _ => false,
        }
    }
}
