//! The syntax of a bash command line. Nothing is run or expanded here.
//!
//! The parser is purpose-built because the general ones misread what agents type every day: a
//! heredoc inside a quoted substitution, or words after a redirection.

mod commands;
mod words;

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

pub const MAX_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub enum Node {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Sequence(Vec<Node>),
    /// Each later command runs if the one before succeeded (`true`, for `&&`) or failed.
    Chain(Box<Node>, Vec<(bool, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    /// Also a command that runs in the background.
    Subshell(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    /// Conditions with their bodies, and then `else`.
    If(Vec<(Node, Node)>, Option<Box<Node>>),
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    For {
        name: String,
        items: Vec<Word>,
        body: Box<Node>,
    },
    Case(Word, Vec<Arm>),
    Function(String, Rc<Node>),
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Node,
    /// Ended by `;&` or `;;&`.
    pub goes_on: bool,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub appends: bool,
    pub value: Assigned,
}

#[derive(Debug)]
pub enum Assigned {
    One(Word),
    List(Vec<Word>),
}

#[derive(Debug)]
pub enum Redirect {
    Write {
        target: Word,
        is_stdout: bool,
        appends: bool,
    },
    Read(Word),
    /// A heredoc or a here-string. A heredoc's text comes later in the source than its command.
    Here(Rc<OnceCell<Word>>),
}

pub type Word = Vec<Part>;

#[derive(Debug)]
pub enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    Variable {
        name: String,
        index: Option<String>,
        operation: Option<(&'static str, Word)>,
        quoted: bool,
    },
    Output {
        command: Node,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process(Node),
    /// Arithmetic and the like: its value is not worked out, but it can hold commands.
    Opaque(Word),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    TooLong,
    TooDeep,
    /// What was expected, and at which byte.
    Syntax(&'static str, usize),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => f.write_str("it is longer than 1 MiB"),
            Self::TooDeep => write!(f, "it nests more than {MAX_DEPTH} deep"),
            Self::Syntax(expected, at) => write!(f, "`{expected}` is expected at byte {at}"),
        }
    }
}

impl std::error::Error for Error {}

/// Parse a command line or a script.
pub fn parse(source: &str) -> Result<Node, Error> {
    if source.len() > MAX_BYTES {
        return Err(Error::TooLong);
    }
    Parser::new(source, 0).script()
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
    depth: usize,
    /// The heredocs whose text begins after the next line end.
    heredocs: Vec<Heredoc>,
    in_substitution: bool,
}

struct Heredoc {
    delimiter: String,
    is_literal: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, depth: usize) -> Self {
        Self { source, at: 0, depth, heredocs: Vec::new(), in_substitution: false }
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !fits(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn expect(&mut self, text: &'static str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { Err(Error::Syntax(text, self.at)) }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub use words::unescape;

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::process;

    /// A valid script in which the word `run` stands only where it is a command, and `data` never.
    fn script(random: &mut fastrand::Rng, depth: usize) -> String {
        const LEAVES: [&str; 14] = [
            "run a b",
            "A=1 run 2>/dev/null x >&2 y",
            "run 'data; data' \"data && \\\"data\" data\\;data",
            "run \"1 << 4\" # data; data\n:",
            "run <<'E' 2>&1 | run\ndata's \" `data` $(data)\nE\n:",
            "run \"$(run <<'E'\ndata) ' \"\nE\n)\"",
            "run <<A <<-B; run\ndata `run`\nA\n\tdata $(run)\n\tB\n:",
            "run $'data\\'; data' ${a:-$(run)} $((1 << $(run))) <(run)",
            "[[ $(run) =~ ^(a|b)$ && a < b ]]",
            "list=(data \"$(run)\"\n data); run {a,b} \\\n data",
            "((i += 1)); run <<< \"data\"",
            "run `run \\`run\\``",
            "declare -a list=(data data)",
            "time -p run &> out",
        ];
        const FRAMES: [&str; 13] = [
            "@; @",
            "@ &&\n@ || @",
            "@ | { @; }",
            "( @ )",
            "if @; then @; elif @; then @; else @; fi",
            "while @; do @; done",
            "for a in data data; do @; done > out",
            "for ((i = 0; i < 2; i++)); do @; done",
            "case data in (data|data) @;; *) @; esac",
            "run \"$( @ )\"",
            "f() { @; }",
            "function f { @; }",
            "{ @; } & @",
        ];
        if depth == 0 {
            return LEAVES[random.usize(..LEAVES.len())].to_owned();
        }
        let mut pieces = FRAMES[random.usize(..FRAMES.len())].split('@');
        let first = pieces.next().unwrap().to_owned();
        pieces.fold(first, |text, piece| {
            let depth = random.usize(..depth);
            text + &script(random, depth) + piece
        })
    }

    #[test]
    fn every_command_of_a_script_that_bash_accepts_is_found_and_no_data_is() {
        let mut random = fastrand::Rng::with_seed(4);
        for round in 0..400 {
            let source = script(&mut random, 3);
            if round % 10 == 0 {
                let said =
                    process::capture(Command::new("bash").arg("-n"), source.as_bytes()).unwrap();
                assert!(said.status.success(), "{source}\n{said:?}");
            }
            let tree =
                format!("{:?}", parse(&source).unwrap_or_else(|error| panic!("{error}: {source}")));
            let commands =
                |name: &str| tree.matches(&format!("words: [[Text {{ text: \"{name}")).count();
            assert_eq!(
                (commands("run\""), commands("data")),
                (source.matches("run").count(), 0),
                "{source}"
            );
        }
    }

    #[test]
    fn damaged_scripts_never_panic() {
        let mut random = fastrand::Rng::with_seed(5);
        let spare: Vec<char> = "$(){}[]'\"`\\<>|&;#\n é".chars().collect();
        let mut refused = 0;
        for _ in 0..3000 {
            let mut source: Vec<char> = script(&mut random, 2).chars().collect();
            for _ in 0..3 {
                let at = random.usize(..source.len());
                source[at] = spare[random.usize(..spare.len())];
            }
            source.truncate(random.usize(..source.len() * 2));
            refused += usize::from(parse(&source.iter().collect::<String>()).is_err());
        }
        assert!((1..3000).contains(&refused), "{refused}");
    }

    #[test]
    fn size_and_nesting_are_limited() {
        assert_eq!(parse(&"a".repeat(MAX_BYTES + 1)).unwrap_err(), Error::TooLong);
        for opener in ["$(", "( ", "{ ", "${a:-", "if ", "\"$(", "<(", "f() ", "$(( "] {
            assert_eq!(parse(&opener.repeat(10_000)).unwrap_err(), Error::TooDeep, "{opener}");
        }
    }
}
