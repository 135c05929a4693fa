//! A file's structure in terms that every language shares. All spans are byte offsets.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

pub type Span = Range<usize>;

/// Deeper syntax is not walked, and the file is reported as unreadable.
pub const MAX_DEPTH: usize = 1000;

#[derive(Debug, Default)]
pub struct Outline {
    /// In order, and without comments, docstrings, layout and erased types.
    pub tokens: Vec<Token>,
    /// Named functions outside the tests. Closures belong to the function around them.
    pub functions: Vec<Function>,
    pub spots: Vec<Spot>,
    pub items: Vec<Item>,
    pub definitions: Vec<Definition>,
    /// The parts of a source file that are tests.
    pub inline_tests: Vec<Span>,
    /// Logging, help and error text. It has no spots, and editing it marks no function.
    pub arid: Vec<Span>,
    pub ignores: Vec<Ignore>,
    /// Literal defaults of parameters, where they are evaluated once and not for each call.
    pub defaults: Vec<Span>,
    /// Text that did not parse.
    pub errors: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub span: Span,
    pub class: Class,
    /// Equal for two spellings of one thing, such as `'a'` and `"a"`.
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Operator,
    Literal,
    Other,
    /// The end of a block or an operation, with an empty span. It keeps the structure in the
    /// stream when indentation and parentheses are left out.
    End,
}

impl Token {
    pub fn new(span: Span, class: Class, spelling: &str) -> Self {
        let number = class == Class::Literal && spelling.starts_with(|c: char| c.is_ascii_digit());
        let value =
            if number { hash(spelling.replace('_', "").to_lowercase()) } else { hash(spelling) };
        Self { span, class, value }
    }
}

#[derive(Debug)]
pub struct Function {
    /// With its class or type: `Cart.total`.
    pub name: String,
    pub name_span: Span,
    /// With its decorators and signature.
    pub span: Span,
}

/// Something that can be mutated or probed.
#[derive(Clone, Debug)]
pub struct Spot {
    pub kind: Kind,
    /// The text that a mutant replaces.
    pub span: Span,
    /// The text around it that a switch repeats, once for each mutant. An arm is the slot's text with
    /// the edit in it, so a slot that spans a whole chain of operators keeps their precedence right.
    /// Slots nest and never overlap in part. With `None`, each mutant needs a build of its own.
    pub slot: Option<Slot>,
    /// The spot is mutated when a token in here changed: its simple statement, the head of its
    /// compound statement, or its element in a collection.
    pub unit: Span,
    /// It is in a branch for some platforms only, so a test that never gets there is no fault.
    pub platform_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub span: Span,
    pub form: Form,
}

/// What kind of syntax a slot holds. Of two slots with one span, the earlier form is the outer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// A function's or a loop's body.
    Block,
    Statement,
    Expression,
    /// The pattern of a case.
    Pattern,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A function's body, with the bodies that return a default. Every function has one, even with
    /// no default, for it is also the probe that tells when the function is entered.
    Body(Vec<String>),
    /// A returned value, with defaults of its type.
    Value(Vec<String>),
    /// A statement that can go, with what is left in its place.
    Statement(String),
    /// A case of a match, with the pattern that disables it.
    Case(String),
    /// A value that is used as true or false.
    Condition,
    LoopCondition,
    /// A condition that a bare `true` or `false` cannot replace, with the texts that force it.
    Forced(Vec<String>),
    /// A binary or compound-assignment operator, such as `<=`, `and` or `+=`.
    Operator,
    /// A `!` or `not`, with the space after it.
    Not,
    Number,
    Boolean,
    /// A string, with a different string of its kind.
    Text(String),
    /// A literal or operator that is only ever put back to the base's: the number in `n < 5`, which
    /// the operator's mutants already move, or a literal in a pattern.
    Fixed,
    /// No mutant: a probe in a loop that may never end, so that its hits are counted.
    Loop,
}

/// A part of the tests: of a test or harness file, or of the inline tests of a source file.
#[derive(Clone, Debug)]
pub struct Item {
    pub role: ItemRole,
    /// A test's name as its runner gives it in `Case::name`; otherwise the word that refers to it.
    pub name: String,
    /// With its markers and decorators. Blanking it must leave valid syntax.
    pub span: Span,
    /// Where the comments above it start.
    pub comments_start: usize,
    /// A hash of its tokens, but for its own name, its rows and the steps that are not hoisted.
    pub frame: u64,
    /// Hashes of a test's statements. More at the end cannot weaken it.
    pub steps: Vec<u64>,
    /// Hashes of the rows of a test's table. More of them cannot weaken it.
    pub rows: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ItemRole {
    Test,
    /// A function, fixture, class or constant, which affects the tests that name it.
    Helper,
    /// One imported name, which affects the tests of this file that use it.
    Import,
    /// Set-up that affects every test within the span without being named.
    Ambient(Span),
    /// It decides how tests in other files run, like Go's `TestMain`.
    Harness,
}

/// A name that source offers to its tests.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    pub name: String,
    pub public: bool,
    /// A hash of what a caller depends on, such as the parameters.
    pub signature: u64,
}

/// A comment or attribute that exempts code from mutation.
#[derive(Clone, Debug)]
pub struct Ignore {
    pub comment: Span,
    pub covers: Span,
}

/// How far an ignore comment reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    Statement,
    UntilRestored,
    Restores,
    File,
}

impl Outline {
    /// The tokens outside the inline tests.
    pub fn source_tokens(&self) -> impl Iterator<Item = &Token> {
        let tests = Spans::new(self.inline_tests.iter().cloned());
        self.tokens.iter().filter(move |token| !tests.cover(&token.span))
    }

    /// The tokens that lie within `span`.
    pub fn tokens_in(&self, span: &Span) -> &[Token] {
        let rest =
            &self.tokens[self.tokens.partition_point(|token| token.span.end <= span.start)..];
        let within = &rest[..rest.partition_point(|token| token.span.end <= span.end)];
        // The marks at the very end may close what lies around the span.
        &within[..within
            .iter()
            .rposition(|token| token.class != Class::End)
            .map_or(0, |last| last + 1)]
    }

    /// A hash of the tokens in `span` that lie in none of `holes`.
    pub fn hash_of(&self, span: &Span, holes: &[Span]) -> u64 {
        let holes = Spans::new(holes.iter().cloned());
        let kept = self.tokens_in(span).iter().filter(|token| !holes.cover(&token.span));
        hash(kept.map(|token| token.value).collect::<Vec<_>>())
    }

    /// Add an item, once the tokens are there. `name_span` is left out of its hash, so that a
    /// renamed test is known again.
    pub fn add_item(&mut self, role: ItemRole, name: String, span: Span, shape: &ItemShape) {
        let holes: Vec<Span> =
            shape.steps.iter().chain(&shape.rows).chain(&shape.holes).cloned().collect();
        let hashes = |spans: &[Span]| -> Vec<u64> {
            spans.iter().map(|span| self.hash_of(span, &[])).collect()
        };
        self.items.push(Item {
            role,
            name,
            comments_start: shape.comments_start.unwrap_or(span.start),
            frame: hash((self.hash_of(&span, &holes), hashes(&shape.hoisted))),
            steps: hashes(&shape.steps),
            rows: hashes(&shape.rows),
            span,
        });
    }

    /// Note `comment` if it is an ignore comment, landgate's or a peer's. `statement` finds the
    /// statement that it stands beside or above. Comments must come in order.
    pub fn add_comment(&mut self, text: &str, comment: Span, statement: impl FnOnce() -> Span) {
        let covers = match reach(&text[comment.clone()], comment.start) {
            None => return,
            Some(Reach::Statement) => statement(),
            Some(Reach::UntilRestored) => comment.start..text.len(),
            Some(Reach::File) => 0..text.len(),
            Some(Reach::Restores) => {
                let open = self
                    .ignores
                    .iter_mut()
                    .filter(|it| it.covers == (it.comment.start..text.len()));
                open.for_each(|ignore| ignore.covers.end = comment.start);
                return;
            }
        };
        self.ignores.push(Ignore { comment, covers });
    }
}

/// The parts of an item that [`Outline::add_item`] hashes apart.
#[derive(Default)]
pub struct ItemShape {
    pub comments_start: Option<usize>,
    /// Its own name, and items nested in it.
    pub holes: Vec<Span>,
    pub steps: Vec<Span>,
    /// The steps that declare a name for the whole body, and so act on the steps before them.
    pub hoisted: Vec<Span>,
    pub rows: Vec<Span>,
}

fn reach(comment: &str, offset: usize) -> Option<Reach> {
    let words =
        comment.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ").replace(": ", ":");
    // A directive opens its comment, or follows another tool's in it. Prose may mention one.
    let has = |marks: &[&str]| {
        let parts = words
            .split(['#', ';'])
            .chain(words.split("//"))
            .map(|part| part.trim_start_matches(['/', '*', ' ', '#', '[']));
        parts.into_iter().any(|part| marks.iter().any(|mark| part.starts_with(mark)))
    };
    let generated = [
        "@generated",
        "code generated ",
        "file generated by",
        "generated by ",
        "auto-generated",
        "autogenerated",
    ];
    if has(&["pragma:no mutate end", "pragma:no mutate:end", "stryker restore"]) {
        Some(Reach::Restores)
    } else if has(&["stryker disable next-line", "gomutants:disable-next-line"]) {
        Some(Reach::Statement)
    } else if has(&["pragma:no mutate start", "pragma:no mutate:start", "stryker disable"]) {
        Some(Reach::UntilRestored)
    } else if has(&[
        "landgate:ignore",
        "pragma:no mutate",
        "gremlin:pardon",
        "tmt:ignore",
        "gamma::skip",
    ]) {
        Some(Reach::Statement)
    } else {
        (offset < 400 && has(&generated)).then_some(Reach::File)
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// A set of spans that answers in logarithmic time.
#[derive(Debug, Default)]
pub struct Spans(Vec<Span>);

impl Spans {
    pub fn new(spans: impl IntoIterator<Item = Span>) -> Self {
        let mut sorted: Vec<Span> = spans.into_iter().collect();
        sorted.sort_by_key(|span| span.start);
        sorted.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self(sorted)
    }

    /// Whether one of the spans holds all of `inner`.
    pub fn cover(&self, inner: &Span) -> bool {
        self.0
            .get(self.0.partition_point(|span| span.end < inner.end))
            .is_some_and(|span| contains(span, inner))
    }

    /// Whether one of the spans shares text with `other` or, being empty, lies strictly inside it.
    pub fn touch(&self, other: &Span) -> bool {
        self.0
            .get(self.0.partition_point(|span| span.end <= other.start))
            .is_some_and(|span| span.start < other.end)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    bstr::ByteSlice::find_iter(&text.as_bytes()[..offset.min(text.len())], "\n").count() + 1
}

/// The white space that opens the line holding `offset`.
pub fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// `text` with each span replaced. The spans must not overlap.
pub fn replace_all(text: &str, mut edits: Vec<(Span, String)>) -> String {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        out.push_str(&text[done..span.start.max(done)]);
        out.push_str(&replacement);
        done = span.end.max(done);
    }
    out + &text[done..]
}

/// White space of the same length and lines as `text`, so that nothing after it moves.
pub fn blanked(text: &str) -> String {
    text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect()
}

/// The kind of spot for an operator, given its operands' text. Joining strings, adding nothing and
/// multiplying by one have no mutant that is both viable and different.
pub fn operator_kind(operator: &str, [left, right]: [&str; 2]) -> Kind {
    let is_text = |operand: &str| {
        operand.trim_start_matches(['f', 'r', 'b']).starts_with(['"', '`'])
            || operand.ends_with(['"', '\'', '`']) && !operand.starts_with("b'")
    };
    let pointless = match operator {
        "+" | "%" | "*" if is_text(left) || is_text(right) => true,
        "+=" => is_text(right),
        "+" | "-" | "<<" | ">>" => right == "0",
        "*" | "/" | "//" => right == "1",
        _ => false,
    };
    if pointless { Kind::Fixed } else { Kind::Operator }
}

/// Whether an operator orders its operands, so that its mutants already move a number beside it.
pub fn is_ordering(operator: &str) -> bool {
    matches!(operator, "<" | "<=" | ">" | ">=")
}

/// The identifiers and numbers in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$')
        .filter(|word| !word.is_empty())
}
