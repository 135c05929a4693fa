//! The gaps that are tolerated for now. The list may shrink freely and grows only with approval.

use std::collections::HashSet;

use jiff::civil::Date;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::excuse;
use crate::planning::text::{Unreadable, decode};

#[derive(Clone, Debug)]
pub struct Exception {
    pub line: usize,
    pub phase: String,
    pub rule: String,
    pub reason: String,
    /// The last day on which it counts.
    pub expires: Option<Date>,
}

impl Exception {
    pub fn is_for(&self, phase: &str, rule: &str) -> bool {
        self.phase.eq_ignore_ascii_case(phase) && self.rule == rule
    }

    /// Whether it allows no more than `older` did.
    pub fn is_within(&self, older: &Self) -> bool {
        let end = |exception: &Self| exception.expires.unwrap_or(Date::MAX);
        self.is_for(&older.phase, &older.rule)
            && self.reason == older.reason
            && end(self) <= end(older)
    }

    /// Why it does not count, as words that follow its name.
    pub fn fault(&self, today: Date) -> Option<String> {
        let expired =
            self.expires.filter(|&day| day < today).map(|day| format!("expired on {day}"));
        expired.or_else(|| Some(format!("has a reason that {}", excuse::fault(&self.reason)?)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: Option<u32>,
    #[serde(default)]
    exception: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    phase: String,
    rule: Spanned<String>,
    reason: String,
    expires: Option<Value>,
}

pub fn parse(text: &str) -> Result<Vec<Exception>, Unreadable> {
    let text = decode(text.as_bytes())?;
    let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |byte: usize| ends.partition_point(|&end| end < byte) + 1;
    let stored: Stored = toml::from_str(&text).map_err(|error| Unreadable {
        line: error.span().map(|span| line_of(span.start)),
        cause: error.message().to_owned(),
    })?;
    if let Some(version) = stored.version.filter(|&version| version != 1) {
        return Err(Unreadable::new(format!("its version is {version}, and only 1 is known")));
    }
    let mut seen = HashSet::new();
    let read = |entry: Entry| {
        let line = line_of(entry.rule.span().start);
        let (phase, rule) = (entry.phase.to_lowercase(), entry.rule.get_ref().to_lowercase());
        if !seen.insert((phase.clone(), rule.clone())) {
            return Err(Unreadable::at(line, format!("{rule} is listed twice for {phase}")));
        }
        let expires = entry.expires.map(|value| {
            let typed = match value {
                Value::String(text) => text,
                Value::Datetime(date) => date.to_string(),
                other => other.to_string(),
            };
            let cause = format!("the expiry of {rule} is {typed}, not a date such as 2027-06-30");
            typed.parse().map_err(|_| Unreadable::at(line, cause))
        });
        Ok(Exception { line, expires: expires.transpose()?, phase, rule, reason: entry.reason })
    };
    stored.exception.into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    const ONE: &str = "[[exception]]\nphase = 'floor'\nrule = 'a'\nreason = 'the old client'\nexpires = 2027-06-30\n";

    #[test]
    fn an_exception_counts_through_its_last_day() {
        for text in
            [ONE.to_owned(), ONE.replace("2027-06-30", "'2027-06-30'").replace('\n', "\r\n")]
        {
            let exception = &parse(&text).unwrap()[0];
            assert_eq!(exception.fault(date(2027, 6, 30)), None);
            assert_eq!(exception.fault(date(2027, 7, 1)).unwrap(), "expired on 2027-06-30");
        }
    }

    #[test]
    fn a_bad_list_is_refused_with_its_line() {
        for (text, cause) in [
            (ONE.repeat(2), "line 8: a is listed twice"),
            (ONE.replace("expires", "expiry"), "line 5: unknown field `expiry`"),
            (ONE.replace("2027-06-30", "'06/07/2027'"), "not a date"),
            (format!("version = 2\n{ONE}"), "its version is 2"),
        ] {
            let error = parse(&text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
