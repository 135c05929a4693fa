//! Lists, pipelines, compound commands and redirections.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{
    Arm, Assigned, Assignment, Error, Heredoc, Node, Parser, Part, Redirect, Word, ends_word,
    is_name, is_name_char,
};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const DECLARERS: [&str; 5] = ["export", "local", "declare", "readonly", "typeset"];

impl<'a> Parser<'a> {
    pub(super) fn script(&mut self) -> Result<Node, Error> {
        let list = self.list()?;
        if self.peek().is_some() { Err(Error::Syntax("a command", self.at)) } else { Ok(list) }
    }

    pub(super) fn list(&mut self) -> Result<Node, Error> {
        let mut nodes = Vec::new();
        loop {
            self.skip_lines()?;
            let ends_arm = self.rest().starts_with(";;") || self.rest().starts_with(";&");
            if ends_arm
                || matches!(self.peek(), None | Some(')'))
                || CLOSERS.contains(&self.keyword())
            {
                return Ok(Node::Sequence(nodes));
            }
            let node = self.chain()?;
            self.skip_blanks();
            nodes.push(if self.eat("&") { Node::Subshell(Box::new(node)) } else { node });
            if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                self.eat(";");
            }
        }
    }

    fn chain(&mut self) -> Result<Node, Error> {
        let (first, mut rest) = (self.pipeline()?, Vec::new());
        loop {
            self.skip_blanks();
            let on_success = self.eat("&&");
            if !on_success && !self.eat("||") {
                return Ok(if rest.is_empty() {
                    first
                } else {
                    Node::Chain(Box::new(first), rest)
                });
            }
            self.skip_lines()?;
            rest.push((on_success, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Result<Node, Error> {
        let mut negated = false;
        loop {
            if self.eat_keyword("!") {
                negated = !negated;
            } else if self.eat_keyword("time") {
                self.eat_keyword("-p");
            } else if !self.eat_keyword("coproc") {
                break;
            }
        }
        let mut stages = vec![self.command()?];
        loop {
            self.skip_blanks();
            if self.rest().starts_with("||") || !(self.eat("|&") || self.eat("|")) {
                break;
            }
            self.skip_lines()?;
            stages.push(self.command()?);
        }
        let node = if stages.len() == 1 { stages.swap_remove(0) } else { Node::Pipeline(stages) };
        Ok(if negated { Node::Not(Box::new(node)) } else { node })
    }

    fn command(&mut self) -> Result<Node, Error> {
        self.nested(|parser| {
            let mut redirects = Vec::new();
            let node = match parser.compound()? {
                Some(node) => node,
                None => parser.simple(&mut redirects)?,
            };
            while parser.redirect(&mut redirects)? {}
            Ok(if redirects.is_empty() {
                node
            } else {
                Node::Redirected(Box::new(node), redirects)
            })
        })
    }

    fn compound(&mut self) -> Result<Option<Node>, Error> {
        self.skip_blanks();
        Ok(Some(if let Some(sum) = self.arithmetic()? {
            Node::Simple { assignments: Vec::new(), words: vec![literal("let"), vec![sum]] }
        } else if self.eat("(") {
            let body = self.list()?;
            self.expect(")")?;
            Node::Subshell(Box::new(body))
        } else if self.eat_keyword("{") {
            self.list_until("}")?
        } else if self.eat_keyword("if") {
            self.branches()?
        } else if self.eat_keyword("while") {
            Node::While { condition: Box::new(self.list()?), body: self.loop_body()? }
        } else if self.eat_keyword("until") {
            let condition = Box::new(Node::Not(Box::new(self.list()?)));
            Node::While { condition, body: self.loop_body()? }
        } else if self.eat_keyword("for") || self.eat_keyword("select") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.condition()?
        } else if self.eat_keyword("function") {
            self.skip_blanks();
            let name = self.take_while(|c| !ends_word(c));
            self.function(name)?
        } else {
            return Ok(None);
        }))
    }

    fn function(&mut self, name: &str) -> Result<Node, Error> {
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines()?;
        Ok(Node::Function(name.to_owned(), Rc::new(self.command()?)))
    }

    fn branches(&mut self) -> Result<Node, Error> {
        let mut arms = vec![(self.list_until("then")?, self.list()?)];
        while self.eat_keyword("elif") {
            arms.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = self.eat_keyword("else").then(|| self.list().map(Box::new)).transpose()?;
        self.expect("fi")?;
        Ok(Node::If(arms, otherwise))
    }

    fn for_loop(&mut self) -> Result<Node, Error> {
        self.skip_blanks();
        let (name, items) = if let Some(header) = self.arithmetic()? {
            ("_", vec![vec![header]])
        } else {
            let name = self.take_while(is_name_char);
            self.skip_lines()?;
            let all = || Part::Variable {
                name: "@".to_owned(),
                index: None,
                operation: None,
                quoted: true,
            };
            (name, if self.eat_keyword("in") { self.words()? } else { vec![vec![all()]] })
        };
        self.skip_blanks();
        self.eat(";");
        Ok(Node::For { name: name.to_owned(), items, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Result<Box<Node>, Error> {
        self.skip_lines()?;
        self.expect("do")?;
        self.list_until("done").map(Box::new)
    }

    fn case(&mut self) -> Result<Node, Error> {
        let subject = self.needed_word()?;
        self.skip_lines()?;
        self.expect("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Node::Case(subject, arms));
            }
            self.eat("(");
            let mut patterns = self.words()?;
            while self.eat("|") {
                patterns.extend(self.words()?);
            }
            self.expect(")")?;
            let body = self.list()?;
            let goes_on = self.eat(";;&") || self.eat(";&");
            self.eat(";;");
            arms.push(Arm { patterns, body, goes_on });
        }
    }

    /// `[[ … ]]`, inside which operators are plain words.
    fn condition(&mut self) -> Result<Node, Error> {
        let mut words = vec![literal("[[")];
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Node::Simple { assignments: Vec::new(), words });
            }
            match self.take_while(|c| "&|()<>".contains(c)) {
                "" => words.push(self.word()?.ok_or(Error::Syntax("]]", self.at))?),
                operator => words.push(literal(operator)),
            }
        }
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Result<Node, Error> {
        let (start, mut assignments, mut words) = (self.at, Vec::new(), Vec::new());
        let mut declares = false;
        loop {
            if self.redirect(redirects)? {
                continue;
            }
            if (words.is_empty() || declares)
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
                continue;
            }
            let from = self.at;
            let Some(word) = self.word()? else { break };
            if words.is_empty() {
                let name = &self.source[from..self.at];
                self.skip_blanks();
                if from == start && self.peek() == Some('(') {
                    return self.function(name);
                }
                declares = DECLARERS.contains(&name);
            }
            words.push(word);
        }
        if self.at == start || self.peek() == Some('(') {
            return Err(Error::Syntax("a command", self.at));
        }
        Ok(Node::Simple { assignments, words })
    }

    fn assignment(&mut self) -> Result<Option<Assignment>, Error> {
        let start = self.at;
        let name = self.take_while(is_name_char);
        let is_element = self.eat("[")
            && !self.take_while(|c| c != ']' && !ends_word(c)).is_empty()
            && self.eat("]");
        let appends = self.eat("+") || is_element;
        if !is_name(name) || !self.eat("=") {
            self.at = start;
            return Ok(None);
        }
        let value = if self.eat("(") {
            let mut items = Vec::new();
            loop {
                self.skip_lines()?;
                if self.eat(")") {
                    break Assigned::List(items);
                }
                items.push(self.word()?.ok_or(Error::Syntax(")", self.at))?);
            }
        } else {
            Assigned::One(self.word()?.unwrap_or_default())
        };
        Ok(Some(Assignment { name: name.to_owned(), appends, value }))
    }

    /// Read a redirection, if one comes next.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool, Error> {
        const OPERATORS: [&str; 12] =
            ["&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">"];
        self.skip_blanks();
        let start = self.at;
        let number = self.take_while(|c| c.is_ascii_digit());
        let is_process = self.rest().starts_with("<(") || self.rest().starts_with(">(");
        let found = OPERATORS.into_iter().find(|operator| self.rest().starts_with(operator));
        // In `2&>x` the digit is an argument.
        let Some(operator) =
            found.filter(|it| !is_process && (number.is_empty() || !it.starts_with('&')))
        else {
            self.at = start;
            return Ok(false);
        };
        self.at += operator.len();
        self.skip_blanks();
        let from = self.at;
        let target = self.needed_word()?;
        let typed = &self.source[from..self.at];
        match operator {
            "<<" | "<<-" => {
                let text = Rc::new(OnceCell::new());
                redirects.push(Redirect::Here(Rc::clone(&text)));
                let delimiter = match &target[..] {
                    [Part::Text { text, .. }] => text.clone(),
                    _ => typed.replace(['\'', '"', '\\'], ""),
                };
                let (is_literal, strips_tabs) =
                    (typed.contains(['\'', '"', '\\']), operator == "<<-");
                self.heredocs.push(Heredoc { delimiter, is_literal, strips_tabs, text });
            }
            "<<<" => {
                let line = target.into_iter().chain(literal("\n")).collect::<Word>();
                redirects.push(Redirect::Here(Rc::new(line.into())));
            }
            "<&" | ">&" if typed.chars().all(|c| c.is_ascii_digit() || c == '-') => {}
            "<" | "<&" => redirects.push(Redirect::Read(target)),
            _ => {
                let is_stdout = matches!(number, "" | "1") && operator != "<>";
                redirects.push(Redirect::Write {
                    target,
                    is_stdout,
                    appends: operator.ends_with(">>"),
                });
            }
        }
        Ok(true)
    }

    fn words(&mut self) -> Result<Vec<Word>, Error> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            let Some(word) = self.word()? else { return Ok(words) };
            words.push(word);
        }
    }

    fn needed_word(&mut self) -> Result<Word, Error> {
        self.skip_blanks();
        self.word()?.ok_or(Error::Syntax("a word", self.at))
    }

    fn list_until(&mut self, closer: &'static str) -> Result<Node, Error> {
        let list = self.list()?;
        self.expect(closer)?;
        Ok(list)
    }

    /// The next word as typed, if it is short enough to be a reserved one.
    fn keyword(&self) -> &'a str {
        let rest = self.rest();
        let ends =
            rest.char_indices().chain([(rest.len(), ' ')]).take(10).find(|&(_, c)| ends_word(c));
        ends.map_or("", |(length, _)| &rest[..length])
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.keyword() == keyword && self.eat(keyword)
    }

    /// Spaces, continued lines and a comment.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some('#') {
            self.take_while(|c| c != '\n');
        }
    }

    fn skip_lines(&mut self) -> Result<(), Error> {
        self.skip_blanks();
        while self.eat("\n") {
            for heredoc in std::mem::take(&mut self.heredocs) {
                let text = self.heredoc_text(&heredoc);
                let word = if heredoc.is_literal {
                    literal(&text)
                } else {
                    Parser::new(&text, self.depth).quoted(None)?
                };
                heredoc.text.get_or_init(|| word);
            }
            self.skip_blanks();
        }
        Ok(())
    }

    fn heredoc_text(&mut self, heredoc: &Heredoc) -> String {
        let mut text = String::new();
        while self.peek().is_some() {
            self.take_while(|c| heredoc.strips_tabs && c == '\t');
            // Inside `$( )` bash also takes the delimiter with the closing bracket straight after.
            let closes =
                self.rest().strip_prefix(&heredoc.delimiter).is_some_and(|it| it.starts_with(')'));
            if self.in_substitution && closes {
                self.at += heredoc.delimiter.len();
                break;
            }
            let line = self.take_while(|c| c != '\n');
            self.eat("\n");
            if line == heredoc.delimiter {
                break;
            }
            text.extend([line, "\n"]);
        }
        text
    }
}

fn literal(text: &str) -> Word {
    vec![Part::Text { text: text.to_owned(), quoted: true }]
}
