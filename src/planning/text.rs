//! Files that people type, and what is said when one cannot be read.

use std::fmt;

use crate::verdict::{CheckName, Problem};

const MAX_BYTES: usize = 16 << 20;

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
