//! Errors that tell the user what to do next.

use std::fmt;

/// A cause together with its remedy.
#[derive(Debug)]
pub struct Hinted {
    cause: String,
    hint: String,
}

impl fmt::Display for Hinted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Hinted {}

/// An error that names its cause and the next step.
pub fn hinted(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { cause: cause.into(), hint: hint.into() }.into()
}

/// The next step that an error carries, through any added context.
pub fn hint_of(error: &anyhow::Error) -> Option<&str> {
    error.chain().find_map(|link| link.downcast_ref::<Hinted>()).map(|found| found.hint.as_str())
}
