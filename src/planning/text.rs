//! Files that people type, and what is said when one cannot be read.

use std::fmt;

use unicode_normalization::UnicodeNormalization;

use crate::verdict::{CheckName, Problem};

pub const MAX_BYTES: usize = 16 << 20;

/// Why a file, or one line of it, cannot be read. It is never taken for an empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    pub line: Option<usize>,
    pub cause: String,
}

impl Unreadable {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }

    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    /// The problem that leaves `check` undecided.
    pub fn problem(&self, check: CheckName, path: &str, hint: &str) -> Problem {
        Problem::incomplete(check, format!("cannot read {path}: {self}"), hint).at(path, self.line)
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Unreadable {}

/// The text of a file, with no byte order mark and with `\n` for every line end.
pub fn decode(bytes: &[u8]) -> Result<String, Unreadable> {
    if bytes.len() > MAX_BYTES {
        return Err(Unreadable::new("it is larger than 16 MiB"));
    }
    if bytes.contains(&0) {
        return Err(Unreadable::new("it is UTF-16 or binary, and must be saved as UTF-8"));
    }
    let text = String::from_utf8_lossy(bytes);
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// The JSON in a file, or `None` if the file is blank.
pub fn json(bytes: &[u8]) -> Result<Option<serde_json::Value>, Unreadable> {
    let text = decode(bytes)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(&text).map(Some).map_err(|error| {
        let said = error.to_string();
        let cause = said.rsplit_once(" at line ").map_or(&*said, |(cause, _)| cause);
        Unreadable::at(error.line(), format!("it is not JSON: {cause}"))
    })
}

/// The text without its letter case, punctuation and spacing, for comparing.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !folded.is_empty() {
            folded.push(' ');
        }
        folded.push_str(word);
    }
    folded.to_lowercase()
}

/// The letters that a reader sees: fullwidth and styled forms become plain, and characters that
/// show as nothing go.
pub fn as_seen(text: &str) -> String {
    text.nfkc().filter(|&c| !is_invisible(c)).collect()
}

pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}
