//! Everything that is written to the user's terminal.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::hint_of;

/// Write to standard output. Colours are dropped unless it is a terminal.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write the output")
}

/// Write a line to standard error.
pub fn note(text: &str) {
    // With standard error closed there is nowhere left to report the failure.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Report an error with its causes and its next step.
pub fn error(error: &anyhow::Error) {
    note(&format!("error: {}", plain(&format!("{error:#}"))));
    if let Some(hint) = hint_of(error) {
        note(&format!("hint: {}", plain(hint)));
    }
}

/// Users' text with its control characters spelled out, so that it cannot drive a terminal.
pub fn plain(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n' && c != '\t') {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// A progress display on standard error, drawn only on a terminal.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Self {
        let bar = ProgressBar::new_spinner();
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    /// Begin a step of unknown length.
    pub fn step(&self, name: &str) {
        self.show("{spinner} {msg} {elapsed}", name);
    }

    /// Begin a step of `total` parts, each counted by [`Self::advance`].
    pub fn count(&self, name: &str, total: usize) {
        self.0.set_length(total as u64);
        self.0.set_position(0);
        self.show("{spinner} {msg} {bar:24} {pos}/{len} {elapsed}", name);
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }

    fn show(&self, template: &str, name: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.0.set_style(style);
        }
        self.0.set_message(plain(name));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
