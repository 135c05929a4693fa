//! What the languages that are parsed by tree-sitter share.

use tree_sitter::{Node, Parser, Tree};

use super::outline::{Class, Form, Kind, MAX_DEPTH, Outline, Slot, Span, Spot, Token};

/// What a node gives to the token stream.
pub enum Shape {
    /// Nothing: layout, a docstring or an erased type.
    Skip,
    Comment,
    /// One token, whatever lies below it.
    Atom(Class),
    /// One literal token with this spelling.
    Spelled(String),
    /// One token that is told from others with the same text, as a sign is from a subtraction.
    Marked(&'static str),
    /// Its children, and then an end mark.
    Closed,
    /// Its children or, as a leaf, itself.
    Open,
}

/// What the walk knows of the code around a node.
#[derive(Clone)]
pub struct Place {
    pub unit: Span,
    /// The slot that spots in here must use, such as the whole chain of operators.
    pub slot: Option<Slot>,
    /// False where no switch can stand.
    pub switchable: bool,
    pub platform_only: bool,
}

impl Place {
    pub fn top() -> Self {
        Self { unit: 0..0, slot: None, switchable: true, platform_only: false }
    }

    /// The place within a new statement, head or element.
    pub fn unit(&self, unit: Span) -> Self {
        Self { unit, slot: None, ..self.clone() }
    }

    /// The place within `node`, which becomes the slot unless there is one already.
    pub fn chain(&self, node: Node) -> Self {
        let own = || Slot { span: node.byte_range(), form: Form::Expression };
        Self { slot: Some(self.slot.clone().unwrap_or_else(own)), ..self.clone() }
    }

    /// The place in a part that can have slots of its own, such as an argument.
    pub fn unchained(&self) -> Self {
        Self { slot: None, ..self.clone() }
    }

    /// The place in a slot of exactly this span and form.
    pub fn slot(&self, span: Span, form: Form) -> Self {
        Self { slot: Some(Slot { span, form }), ..self.clone() }
    }
}

pub struct Builder<'a> {
    pub text: &'a str,
    pub outline: Outline,
}

impl<'a> Builder<'a> {
    /// Parse `text` and gather its tokens, comments and errors. There is no tree to walk when the
    /// nesting is too deep. `is_statement` tells what an ignore comment can cover.
    pub fn parse(
        grammar: &tree_sitter::Language,
        text: &'a str,
        shape: impl Fn(Node, &str) -> Shape,
        is_statement: impl Fn(Node) -> bool,
    ) -> (Self, Option<Tree>) {
        let mut builder = Self { text, outline: Outline::default() };
        let tree = parse(grammar, text)
            .filter(|tree| builder.scan(tree.root_node(), &shape, &is_statement));
        if tree.is_none() {
            builder.outline.errors.push(0..text.len());
        }
        (builder, tree)
    }

    /// False if the tree is too deep.
    fn scan(
        &mut self,
        root: Node,
        shape: &impl Fn(Node, &str) -> Shape,
        is_statement: &impl Fn(Node) -> bool,
    ) -> bool {
        let mut cursor = root.walk();
        let mut closes = Vec::new();
        loop {
            let node = cursor.node();
            let span = node.byte_range();
            if node.is_error() || node.is_missing() {
                self.outline.errors.push(span.clone());
            }
            match shape(node, self.text) {
                Shape::Skip => {}
                Shape::Comment => {
                    self.outline.add_comment(self.text, span, || {
                        beside(root, node, self.text, is_statement)
                    });
                }
                Shape::Atom(class) => {
                    self.outline.tokens.push(Token::new(span, class, self.of(node)));
                }
                Shape::Spelled(spelling) => {
                    self.outline.tokens.push(Token::new(span, Class::Literal, &spelling));
                }
                Shape::Marked(spelling) => {
                    self.outline.tokens.push(Token::new(span, Class::Other, spelling));
                }
                inner if cursor.goto_first_child() => {
                    closes.push(matches!(inner, Shape::Closed));
                    if closes.len() > MAX_DEPTH {
                        return false;
                    }
                    continue;
                }
                Shape::Closed | Shape::Open if span.is_empty() => {}
                Shape::Closed | Shape::Open => {
                    let operator =
                        cursor.field_name().is_some_and(|field| field.starts_with("operator"));
                    let class = if operator { Class::Operator } else { Class::Other };
                    self.outline.tokens.push(Token::new(span, class, self.of(node)));
                }
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return true;
                }
                if closes.pop() == Some(true) {
                    let end = self.outline.tokens.last().map_or(0, |token| token.span.end);
                    self.outline.tokens.push(Token::new(end..end, Class::End, ""));
                }
            }
        }
    }

    pub fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// The text of a field, or nothing.
    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.of(child))
    }

    /// Add a spot in the place's slot or, if it has none, in a slot of its own.
    pub fn spot(&mut self, kind: Kind, span: Span, place: &Place) {
        let slot = place
            .slot
            .clone()
            .unwrap_or_else(|| Slot { span: span.clone(), form: Form::Expression });
        let slot = Some(slot).filter(|_| place.switchable);
        self.outline.spots.push(Spot {
            kind,
            span,
            slot,
            unit: place.unit.clone(),
            platform_only: place.platform_only,
        });
    }

    /// Add the spot for an operator between two operands.
    pub fn operator(&mut self, operator: Node, operands: [Node; 2], place: &Place) {
        let kind = super::outline::operator_kind(
            self.of(operator),
            operands.map(|operand| self.of(operand)),
        );
        self.spot(kind, operator.byte_range(), place);
    }

    pub fn arid(&mut self, node: Node) {
        self.outline.arid.push(node.byte_range());
    }
}

pub fn parse(grammar: &tree_sitter::Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    parser.parse(text, None)
}

/// The named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// Where the comments directly above `offset` start.
pub fn comments_above(text: &str, offset: usize, mark: &str) -> usize {
    let mut start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    for line in text[..start]
        .split_inclusive('\n')
        .rev()
        .take_while(|line| line.trim_start().starts_with(mark))
    {
        start -= line.len();
    }
    start
}

/// The statement that a comment ends the line of or, when it has its line to itself, stands above.
fn beside(root: Node, comment: Node, text: &str, is_statement: &impl Fn(Node) -> bool) -> Span {
    let line_start = comment.start_byte() - comment.start_position().column;
    let from = if text[line_start..comment.start_byte()].trim().is_empty() {
        comment.end_byte()
    } else {
        line_start
    };
    let first = text.len() - text[from..].trim_start().len();
    let mut node = root.descendant_for_byte_range(first, first + 1);
    while let Some(other) = node.filter(Node::is_extra) {
        node = other.next_named_sibling();
    }
    let statement = std::iter::successors(node, Node::parent).find(|&node| is_statement(node));
    statement.map_or_else(|| comment.byte_range(), |statement| statement.byte_range())
}
