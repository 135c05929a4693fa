//! Words: quotes, variables and substitutions.

use super::{Error, Node, Parser, Part, Word, ends_word, is_name_char};

/// The end of arithmetic is sought no further, or a line of unclosed ones would take quadratic time.
/// What is longer is read as subshells, which hides no command.
const MAX_SUM: usize = 512;

impl Parser<'_> {
    /// The word that begins here, if one does.
    pub(super) fn word(&mut self) -> Result<Option<Word>, Error> {
        let (start, mut word) = (self.at, Word::new());
        // Open brackets of a pattern such as `!(a|b)`.
        let mut open = 0;
        while let Some(c) = self.peek() {
            if self.eat("<(") || self.eat(">(") {
                word.push(Part::Process(self.substitution()?));
                continue;
            }
            match c {
                '(' if open > 0
                    || self.source[start..self.at].ends_with(['?', '*', '+', '@', '!']) =>
                {
                    open += 1;
                }
                ')' if open > 0 => open -= 1,
                '|' if open > 0 => {}
                _ if ends_word(c) => break,
                _ => {}
            }
            self.piece(&mut word)?;
        }
        Ok((self.at > start).then_some(word))
    }

    /// One character, quotation or expansion outside quotes.
    fn piece(&mut self, word: &mut Word) -> Result<(), Error> {
        if self.eat("'") {
            push(word, self.take_while(|c| c != '\''), true);
            self.expect("'")?;
        } else if self.eat("$'") {
            let raw = self.until_unescaped('\'')?;
            push(word, &unescape(&raw), true);
        } else if self.eat("\"") || self.eat("$\"") {
            let parts = self.quoted(Some('"'))?;
            if parts.is_empty() {
                push(word, "", true);
            }
            word.extend(parts);
        } else if self.eat("\\") {
            if let Some(c) = self.next().filter(|&c| c != '\n') {
                push(word, c.encode_utf8(&mut [0; 4]), true);
            }
        } else {
            self.character(word, false)?;
        }
        Ok(())
    }

    /// The inside of double quotes or, with no `closer`, a heredoc's text.
    pub(super) fn quoted(&mut self, closer: Option<char>) -> Result<Word, Error> {
        let mut word = Word::new();
        while self.peek() != closer {
            if self.peek().is_none() {
                return Err(Error::Syntax("\"", self.at));
            } else if !self.eat("\\") {
                self.character(&mut word, true)?;
            } else if !self.eat("\n") {
                let is_special = |&c: &char| matches!(c, '$' | '`' | '\\') || Some(c) == closer;
                let escaped = self.peek().filter(is_special).and_then(|_| self.next());
                push(&mut word, escaped.unwrap_or('\\').encode_utf8(&mut [0; 4]), true);
            }
        }
        self.next();
        Ok(word)
    }

    /// One expansion, or else one plain character.
    fn character(&mut self, word: &mut Word, quoted: bool) -> Result<(), Error> {
        match self.next() {
            Some('`') => {
                let raw = self.until_unescaped('`')?;
                let source = without_escapes(&raw, if quoted { "$`\\\"" } else { "$`\\" });
                let command = self.nested(|outer| Parser::new(&source, outer.depth).script())?;
                word.push(Part::Output { command, quoted });
            }
            Some('$') => match self.nested(|parser| parser.expansion(quoted))? {
                Some(part) => word.push(part),
                None => push(word, "$", quoted),
            },
            Some(c) => push(word, c.encode_utf8(&mut [0; 4]), quoted),
            None => {}
        }
        Ok(())
    }

    /// What follows a `$`.
    fn expansion(&mut self, quoted: bool) -> Result<Option<Part>, Error> {
        const OPERATORS: [&str; 14] =
            [":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/"];
        if let Some(sum) = self.arithmetic()? {
            return Ok(Some(sum));
        } else if self.eat("(") {
            return Ok(Some(Part::Output { command: self.substitution()?, quoted }));
        }
        let is_braced = self.eat("{");
        let name = match self.peek() {
            Some(c) if "@*#?$!-".contains(c) || (c.is_ascii_digit() && !is_braced) => {
                self.next();
                c.to_string()
            }
            _ => self.take_while(is_name_char).to_owned(),
        };
        if !is_braced {
            return Ok((!name.is_empty()).then_some(Part::Variable {
                name,
                index: None,
                operation: None,
                quoted,
            }));
        }
        let index = self
            .eat("[")
            .then(|| self.take_while(|c| is_name_char(c) || c == '@' || c == '*').to_owned());
        let is_plain = index.is_none() || self.eat("]");
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator));
        let mut operand = Word::new();
        while !self.eat("}") {
            match self.peek() {
                None => return Err(Error::Syntax("}", self.at)),
                Some(_) => self.piece(&mut operand)?,
            }
        }
        if !is_plain || (operator.is_none() && !operand.is_empty()) {
            return Ok(Some(Part::Opaque(operand)));
        }
        Ok(Some(Part::Variable {
            name,
            index,
            operation: operator.map(|it| (it, operand)),
            quoted,
        }))
    }

    /// The commands after `$(`, whose heredocs are their own.
    fn substitution(&mut self) -> Result<Node, Error> {
        let outer = (
            std::mem::take(&mut self.heredocs),
            std::mem::replace(&mut self.in_substitution, true),
        );
        let command = self.list()?;
        let unread = std::mem::replace(&mut self.heredocs, outer.0);
        self.heredocs.extend(unread);
        self.in_substitution = outer.1;
        self.expect(")")?;
        Ok(command)
    }

    /// `(( … ))`, unless the brackets turn out to be two subshells. That is settled by counting,
    /// since trying one reading and then the other would double the work at every level.
    pub(super) fn arithmetic(&mut self) -> Result<Option<Part>, Error> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        let mut open = 1_usize;
        let end = inside[..inside.floor_char_boundary(MAX_SUM)].find(|c| {
            open = open + usize::from(c == '(') - usize::from(c == ')');
            open == 0
        });
        let Some(end) = end.filter(|&end| inside[end..].starts_with("))")) else { return Ok(None) };
        self.at += end + 4;
        self.nested(|outer| Parser::new(&inside[..end], outer.depth).quoted(None))
            .map(|it| Some(Part::Opaque(it)))
    }

    /// The text up to `closer`, with its backslashes.
    fn until_unescaped(&mut self, closer: char) -> Result<String, Error> {
        let mut raw = String::new();
        loop {
            match self.next().ok_or(Error::Syntax("a closing quote", self.at))? {
                c if c == closer => return Ok(raw),
                '\\' => raw.extend(['\\'].into_iter().chain(self.next())),
                c => raw.push(c),
            }
        }
    }
}

fn push(word: &mut Word, more: &str, is_quoted: bool) {
    match word.last_mut() {
        Some(Part::Text { text, quoted }) if *quoted == is_quoted => text.push_str(more),
        _ => word.push(Part::Text { text: more.to_owned(), quoted: is_quoted }),
    }
}

fn without_escapes(raw: &str, special: &str) -> String {
    let (mut chars, mut text) = (raw.chars().peekable(), String::new());
    while let Some(c) = chars.next() {
        text.push(chars.next_if(|&next| c == '\\' && special.contains(next)).unwrap_or(c));
    }
    text
}

/// Text with C's escapes worked out, as `$'…'` and `printf` do.
pub fn unescape(raw: &str) -> String {
    let (mut chars, mut text) = (raw.chars().peekable(), String::new());
    while let Some(c) = chars.next() {
        if c != '\\' {
            text.push(c);
            continue;
        }
        let (radix, most) = match chars.next_if(|c| "xuU".contains(*c)) {
            Some('x') => (16, 2),
            Some('u') => (16, 4),
            Some(_) => (16, 8),
            None => (8, 3),
        };
        let digits: String =
            std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))).take(most).collect();
        let coded = u32::from_str_radix(&digits, radix).ok().and_then(char::from_u32);
        text.extend(coded.or_else(|| {
            chars.next().map(|c| match c {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                other => other,
            })
        }));
    }
    text
}
