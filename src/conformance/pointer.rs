//! The pointers in a cell of evidence. Every one is read, or the whole cell is refused.

use std::fmt;

use super::{extension, file_name, is_prose};
use crate::planning::text::is_invisible;

const PREFIXES: [&str; 3] = ["file:", "test:", "adr:"];
const BARE_EXTENSIONS: &str =
    "ts tsx js jsx mjs cjs py md json yml yaml toml go rs java rb php sql sh css scss html txt";
/// A sentence's punctuation, which is no part of the word before it.
const TRAILING: [char; 7] = [')', ']', ',', '.', ':', '*', '\''];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// `file:PATH[:LINE][#SYMBOL]`
    File { path: String, line: Option<usize>, symbol: Option<String> },
    /// `test:PATH[::NAME]`
    Test { path: String, name: Option<String> },
    /// `adr:7` or `ADR-0007`
    Adr(u32),
    /// A word that may be a path, such as `src/pay.rs`, or may be prose, such as `Node.js`.
    Bare(String),
}

impl Pointer {
    /// The name of a test that is cited through a JUnit report. The report is the author's word,
    /// so only the name is used.
    pub fn name_in_report(&self) -> Option<&str> {
        match self {
            Self::Test { path, name } if extension(path) == "xml" => name.as_deref(),
            _ => None,
        }
    }

    /// Empty for an ADR.
    pub fn path(&self) -> &str {
        match self {
            Self::File { path, .. } | Self::Test { path, .. } | Self::Bare(path) => path,
            Self::Adr(_) => "",
        }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = |mark: &str, text: &Option<String>| match text {
            Some(text) if text.contains([' ', ';']) => format!("{mark}\"{text}\""),
            Some(text) => format!("{mark}{text}"),
            None => String::new(),
        };
        match self {
            Self::File { path, line, symbol } => {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                write!(f, "file:{path}{line}{}", spelled("#", symbol))
            }
            Self::Test { path, name } => write!(f, "test:{path}{}", spelled("::", name)),
            Self::Adr(number) => write!(f, "ADR-{number:04}"),
            Self::Bare(path) => f.write_str(path),
        }
    }
}

/// The pointers of a cell, or what is wrong with one of them.
pub fn parse(cell: &str) -> Result<Vec<Pointer>, String> {
    let cell =
        cell.replace("\\_", "_").replace("<br>", " ").replace("<br/>", " ").replace("<br />", " ");
    let visible = |&c: &char| c != '`' && !is_invisible(c);
    let cell: String =
        cell.chars().filter(visible).map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    let (mut rest, mut prose, mut pointers) = (&*cell, String::new(), Vec::new());
    while let Some((at, prefix)) = next_prefix(rest) {
        prose.extend([&rest[..at], " "]);
        rest = &rest[at + prefix.len()..];
        pointers.extend(match prefix {
            "file:" => file(&mut rest)?,
            "test:" => test(&mut rest)?,
            _ => adr(&mut rest)?,
        });
    }
    prose.push_str(rest);
    pointers.extend(
        prose
            .split([' ', ';', ',', '|', '"', '<', '>'])
            .flat_map(|it| it.split("]("))
            .filter_map(bare),
    );
    Ok(pointers)
}

/// Where the next pointer starts, and with what.
fn next_prefix(text: &str) -> Option<(usize, &'static str)> {
    text.match_indices(':').find_map(|(colon, _)| {
        let (before, after) = text.split_at(colon + 1);
        PREFIXES.into_iter().find_map(|prefix| {
            let (lead, word) = before.split_at_checked(before.len().checked_sub(prefix.len())?)?;
            let in_word = lead.ends_with(|c: char| c.is_alphanumeric() || c == '_');
            // `test::name` is a path in Rust.
            (word.eq_ignore_ascii_case(prefix) && !in_word && !after.starts_with(':'))
                .then_some((lead.len(), prefix))
        })
    })
}

/// Take the text up to the first of `stops`, a semicolon or the next pointer.
fn take<'a>(rest: &mut &'a str, stops: &[&str]) -> &'a str {
    let text = *rest;
    let stop = |&at: &usize| stops.iter().chain(&[";"]).any(|stop| text[at..].starts_with(stop));
    // Looking further would take quadratic time on a cell of pointers with nothing between them.
    let reach = next_prefix(text).map_or(text.len(), |(at, prefix)| at + prefix.len());
    let end = text[..reach].char_indices().map(|(at, _)| at).find(stop).unwrap_or(reach);
    let (end, glue): (usize, &[char]) = match next_prefix(&text[..end]) {
        Some((at, _)) => (at, &[' ', '(', '[', '+', '&']),
        None => (end, &[' ']),
    };
    *rest = &text[end..];
    text[..end].trim_end_matches(glue)
}

/// Take a text in double quotes, if one comes next.
fn quoted<'a>(rest: &mut &'a str) -> Result<Option<&'a str>, String> {
    let Some(open) = rest.strip_prefix('"') else { return Ok(None) };
    let (inside, after) = open.split_once('"').ok_or("a double quote is never closed")?;
    *rest = after;
    Ok(Some(inside))
}

fn skip(rest: &mut &str, mark: &str) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn long_enough(text: &str, mark: &str, path: &str) -> Result<Option<String>, String> {
    let text = text.trim();
    if text.chars().count() < 2 {
        return Err(format!("`{mark}` after {path} needs a name of two characters or more"));
    }
    Ok(Some(text.to_owned()))
}

fn looks_like_path(word: &str) -> bool {
    word.contains('/') || !extension(word).is_empty()
}

/// A path and its line, or the last line of its range.
fn split_line(word: &str) -> (&str, Option<usize>) {
    let split = word
        .rsplit_once(':')
        .and_then(|(path, lines)| Some((path, Some(lines.rsplit('-').next()?.parse().ok()?))));
    split.unwrap_or((word, None))
}

fn file(rest: &mut &str) -> Result<Option<Pointer>, String> {
    let in_quotes = quoted(rest)?.unwrap_or_default();
    let word = [in_quotes, take(rest, &[" ", "#", "\""]).trim_end_matches(TRAILING)].concat();
    let (path, line) = split_line(&word);
    let mut symbol = None;
    if skip(rest, "#") {
        let text = quoted(rest)?.unwrap_or_else(|| take(rest, &[" "]).trim_end_matches(TRAILING));
        symbol = long_enough(text, "#", path)?;
    }
    // In "logs carry file:line" the word is prose, unless a file has that name.
    if symbol.is_none()
        && line.is_none()
        && !looks_like_path(path)
        && !path.starts_with(char::is_uppercase)
    {
        return Ok((!path.is_empty()).then(|| Pointer::Bare(path.to_owned())));
    }
    Ok(Some(Pointer::File { path: path.to_owned(), line, symbol }))
}

fn test(rest: &mut &str) -> Result<Option<Pointer>, String> {
    let path =
        quoted(rest)?.unwrap_or_else(|| take(rest, &[" ", "::", "\""]).trim_end_matches(TRAILING));
    if !skip(rest, "::") {
        // `npm run test:junit` is prose.
        return Ok(
            looks_like_path(path).then(|| Pointer::Test { path: path.to_owned(), name: None })
        );
    }
    let name = if let Some(name) = quoted(rest)? {
        name
    } else {
        // In these languages a test's name is one word, so prose may follow it.
        let one_word = matches!(&*extension(path), "py" | "rs" | "go");
        let name = take(rest, if one_word { &[" "] } else { &[" |"] });
        let next = rest.strip_prefix(';').unwrap_or_default().trim();
        if !next.is_empty() && next_prefix(next).is_none_or(|(at, _)| at > 0) {
            return Err(format!(
                "it is unclear whether the test's name ends at the `;` after `{name}`: put the name in double quotes"
            ));
        }
        without_punctuation(name.strip_suffix(" and").unwrap_or(name))
    };
    Ok(Some(Pointer::Test { path: path.to_owned(), name: long_enough(name, "::", path)? }))
}

/// A test's name without the groups around it or the parameters after it.
pub fn own_name(name: &str) -> &str {
    let name = name.split('[').next().unwrap_or(name);
    let name = name.rsplit("::").next().unwrap_or(name);
    name.rsplit(" > ").next().unwrap_or(name)
}

/// A name without the punctuation after it. A bracket that the name opened is its own.
fn without_punctuation(name: &str) -> &str {
    let bare = name.trim_end_matches(TRAILING).len();
    let closed = [('[', ']'), ('(', ')')].into_iter().filter_map(|(open, close)| {
        let unclosed =
            name[..bare].matches(open).count().checked_sub(name[..bare].matches(close).count())?;
        Some(bare + name[bare..].match_indices(close).nth(unclosed.checked_sub(1)?)?.0 + 1)
    });
    &name[..closed.max().unwrap_or(bare)]
}

fn adr(rest: &mut &str) -> Result<Option<Pointer>, String> {
    let word = take(rest, &[" "]).trim_end_matches(TRAILING);
    if word.is_empty() {
        return Ok(None);
    }
    let number =
        adr_number(word).ok_or_else(|| format!("`adr:{word}` needs a number of 1 to 6 digits"))?;
    Ok(Some(Pointer::Adr(number)))
}

/// The number that a name such as `ADR-0007-queues.md` or `0007` starts with.
pub fn adr_number(name: &str) -> Option<u32> {
    let name = name.to_ascii_lowercase();
    let rest = name.strip_prefix("adr").map_or(&*name, |rest| rest.trim_start_matches(['-', '_']));
    let digits = &rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())];
    digits.parse().ok().filter(|_| digits.len() <= 6)
}

fn bare(word: &str) -> Option<Pointer> {
    let word = word.trim_start_matches(['(', '[', '*', '\'']).trim_end_matches(TRAILING);
    if word.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("adr-")) {
        return adr_number(word).map(Pointer::Adr);
    }
    let (place, name) = word.split_once('#').or(word.split_once("::")).unwrap_or((word, ""));
    let (path, line) = split_line(place);
    let known = BARE_EXTENSIONS.split(' ').any(|known| known == extension(path));
    let is_one_file = !path.contains("://") && !path.contains(['*', '{']);
    if !known || !is_one_file || file_name(path).starts_with('.') {
        return None;
    }
    // `src/pay.rs#charge` says more than that the file exists. In a document, `#` starts an anchor.
    let symbol = Some(own_name(name).to_owned()).filter(|it| it.len() > 1 && !is_prose(path));
    Some(if path.contains('/') && (symbol.is_some() || line.is_some()) {
        Pointer::File { path: path.to_owned(), line, symbol }
    } else {
        Pointer::Bare(path.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str) -> String {
        parse(cell).unwrap().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ~ ")
    }

    #[test]
    fn every_pointer_is_found_in_its_prose() {
        for (cell, expected) in [
            ("see `file:a/b.rs:10-12#pay`, twice.", "file:a/b.rs:12#pay"),
            ("file:a.rs#pay(file:b.rs) [File:c.rs]", "file:a.rs#pay ~ file:b.rs ~ file:c.rs"),
            (
                "file:a.rs,file:b.rs\u{2028}fi\u{200b}le:c.rs<br>adr:7",
                "file:a.rs ~ file:b.rs ~ file:c.rs ~ ADR-0007",
            ),
            ("file:a.rs#\"x; file:y\"; it's \"file:b.rs\"", "file:a.rs#\"x; file:y\" ~ file:b.rs"),
            (
                "file:\"my app/a.py\":3 file:app/(shop)/[id].ts",
                "file:my app/a.py:3 ~ file:app/(shop)/[id].ts",
            ),
            ("(test:t.py::T::test_a[1]) and test:t.py", "test:t.py::T::test_a[1] ~ test:t.py"),
            ("test:a.rs::test::adds covers it; so", "test:a.rs::test::adds"),
            (
                "test:a.js::pays (twice), and test:a.js::\"a; b\"; so",
                "test:a.js::\"pays (twice)\" ~ test:a.js::\"a; b\"",
            ),
            ("test:a.js::pays once; file:Makefile", "test:a.js::\"pays once\" ~ file:Makefile"),
            ("npm run test:junit, profile:a; file: the latest: one", ""),
            ("[here](src/__init__.py#x), b.rs:3, ADR-12.", "src/__init__.py ~ b.rs ~ ADR-0012"),
            ("src/a.rs::Cart::pay and docs/a.md#why", "file:src/a.rs#pay ~ docs/a.md"),
            ("https://example.com/a.html, src/*.py and .ts files", ""),
        ] {
            assert_eq!(read(cell), expected, "{cell}");
        }
    }

    #[test]
    fn a_pointer_that_says_less_than_it_seems_to_is_refused() {
        for (cell, cause) in [
            ("file:a.rs#", "two characters"),
            ("file:a.rs#\"\"", "two characters"),
            ("file:a.rs#x", "two characters"),
            ("test:t.py::", "two characters"),
            ("file:a.rs#\"pay file:b.rs", "never closed"),
            ("test:a.js::pays; twice", "unclear"),
            ("adr:seven", "needs a number"),
        ] {
            assert!(parse(cell).unwrap_err().contains(cause), "{cell}");
        }
    }

    #[test]
    fn no_text_before_a_pointer_hides_it() {
        let pieces = [
            "file:", "test:", "adr:", "a.rs", "a.js", "#", "::", ":", ";", " ", "(", ")", "[", "]",
            "'", "`", "é", "名", "\r", "\u{2029}", "12", "/", "|", ".",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let noise: String =
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let cell = format!("{noise}{}file:last.rs", [" ", "(", ";"][random.usize(..3)]);
            assert!(parse(&cell).is_err() || read(&cell).contains("file:last.rs"), "{cell}");
        }
    }
}
