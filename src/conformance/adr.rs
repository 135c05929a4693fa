//! Architecture decision records.

use super::files::Files;
use super::pointer::adr_number;
use super::search::{Syntax, has_word};
use super::{file_name, is_prose, parent};
use crate::git::Entry;
use crate::policy::conformance::Conformance;

const JOURNALS: [&str; 6] =
    ["runward/adr", "docs/adr", "doc/adr", "adr", "docs/adrs", "docs/decisions"];
const MIN_CHARACTERS: usize = 40;
const SAMPLES: Syntax = Syntax {
    comments: &[("<!--", "-->"), ("\n```", "```"), ("\n~~~", "~~~")],
    long_strings: &[],
    strings: &[],
};

/// The records with this number, in the first journal that has any.
pub fn find<'a>(files: &'a Files, settings: &Conformance, number: u32) -> Vec<&'a Entry> {
    let journals = settings.adrs.as_deref().map_or(JOURNALS.to_vec(), |folder| vec![folder]);
    let within = |journal: &str| -> Vec<&Entry> {
        let entries = files.listing.under(journal).iter();
        entries
            .filter(|it| {
                parent(&it.path) == journal && adr_number(file_name(&it.path)) == Some(number)
            })
            .filter(|it| is_prose(&it.path))
            .filter_map(|it| files.follow(&it.path).ok())
            .collect()
    };
    journals.into_iter().map(within).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Why a record's text is not an accepted decision, or not one about the rule `slug`.
pub fn fault(text: &str, slug: Option<&str>) -> Option<String> {
    let text = SAMPLES.without_comments(text).to_lowercase();
    if text.trim().chars().count() < MIN_CHARACTERS {
        return Some("is empty, or nearly".to_owned());
    }
    let Some(status) = status(&text) else { return Some("has no status line".to_owned()) };
    // A template lists every status, and a replaced record often keeps its old one too.
    let spoilers = ["proposed", "rejected", "superseded", "deprecated", "withdrawn"];
    let opens = status.split(|c: char| !c.is_alphabetic()).next() == Some("accepted");
    let listed =
        status.contains(['|', '/']) && spoilers.iter().any(|word| has_word(status, word, ""));
    if !opens || listed || status.contains("superseded by") {
        return Some(format!("is not accepted: its status is `{status}`"));
    }
    let slug = slug.filter(|slug| !has_word(&text, slug, "-"))?;
    Some(format!("does not name the rule {slug}"))
}

/// What follows `Status:`, or stands under a heading or beside a cell that says "Status".
fn status(text: &str) -> Option<&str> {
    let dress = [' ', '\t', '*', '_', '#', '-', '=', '>', '|', '`', '"', '\''];
    let mut lines =
        text.lines().map(|line| line.trim_matches(dress)).filter(|line| !line.is_empty());
    while let Some(line) = lines.next() {
        let Some(rest) = line.strip_prefix("status") else { continue };
        let rest = rest.trim_start_matches([' ', '*', '_']);
        if rest.is_empty() || rest.starts_with([':', '|']) {
            let value =
                Some(rest.trim_start_matches(|c: char| !c.is_alphabetic() && c != '[' && c != '~'));
            let below =
                || Some(lines.next()?.trim_start_matches(|c: char| !c.is_ascii()).trim_start());
            return value.filter(|value| !value.is_empty()).or_else(below);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(status: &str) -> Option<String> {
        fault(
            &format!("# One rollback script\n\n{status}\n\nWe depart from `db-forward`.\n"),
            Some("db-forward"),
        )
    }

    #[test]
    fn an_accepted_status_is_read_in_each_usual_form() {
        for status in [
            "**Status**: accepted",
            "**Status** : Accepted (2027/01/02), supersedes ADR-0002\r",
            "* **Status:** ✅ ACCEPTED",
            "status: \"accepted\"",
            "Status quo: none\n## Status\n\nAccepted",
            "| Status | accepted |",
        ] {
            assert_eq!(judge(status), None, "{status}");
        }
    }

    #[test]
    fn any_other_status_is_refused() {
        for status in [
            "Status: deprecated",
            "Status: not accepted",
            "Status: accepted | rejected",
            "Status: [accepted]",
            "Status: ~~accepted~~ withdrawn",
            "Status: accepted, superseded by ADR-0009",
            "<!-- Status: accepted -->\nStatus: draft",
        ] {
            assert!(judge(status).unwrap().contains("is not accepted"), "{status}");
        }
        assert_eq!(judge("```\nStatus: accepted\n```").unwrap(), "has no status line");
    }
}
