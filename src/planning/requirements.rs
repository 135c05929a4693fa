//! Requirements: the checkboxes of `REQUIREMENTS.md` and of the files that policy names.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::diff::{Diff, Key};
use super::files::{Format, Listing, Parsed};
use super::markdown::{Checkbox, Document, Inline, Item};
use super::mentions;
use super::text::{Unreadable, fold};
use crate::git::Git;
use crate::policy::Globs;
use crate::prose::excerpt;
use crate::verdict::{CheckName, Problem, Reason};

pub const HINT: &str =
    "Write each requirement as `- [ ] **CART-01**: what it does`, with `[x]` once it is done.";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirement {
    /// Absent for a box with no id, which no test can name.
    pub id: Option<String>,
    pub text: String,
    pub ticked: bool,
    pub path: String,
    pub line: usize,
}

impl Requirement {
    /// Its id or, without one, its words.
    pub fn name(&self) -> String {
        self.id.clone().unwrap_or_else(|| format!("\"{}\"", excerpt(&self.text)))
    }

    fn key(&self) -> String {
        self.id.as_deref().map_or_else(|| fold(&self.text), mentions::key)
    }
}

/// Lists of several features may each have a `T001`, so the file counts before the id alone does.
const KEYS: [Key<Requirement>; 4] = [
    |it| Some(format!("{}\n{:?}\n{}\n{}", it.path, it.id, it.ticked, it.text)),
    |it| Some(format!("{}\n{}", it.key(), fold(&it.text))),
    |it| Some(format!("{}\n{}", it.path, it.key())),
    |it| Some(it.key()),
];

/// The requirements in a file, with `path` left empty. A box with no id that is nested under
/// another box is a step of that one.
pub fn parse(bytes: &[u8]) -> Result<Parsed<Requirement>, Unreadable> {
    let mut parsed = Parsed::default();
    let mut parents: Vec<(usize, bool)> = Vec::new();
    for item in Document::parse(bytes)?.items {
        while parents.pop_if(|(indent, _)| *indent >= item.indent).is_some() {}
        let nested = parents.iter().any(|&(_, boxed)| boxed);
        parents.push((item.indent, item.checkbox.is_some()));
        let Some((ticked, content)) = read_box(&item, &mut parsed.unreadable) else { continue };
        let (id, text) = split_id(&content);
        if id.is_some() || !nested {
            let (path, line) = (String::new(), item.line);
            parsed.entries.push(Requirement { id, text, ticked, path, line });
        }
    }
    Ok(parsed)
}

fn read_box(item: &Item, unreadable: &mut Vec<Unreadable>) -> Option<(bool, Inline)> {
    let mut unclear = |mark: &str| {
        let cause = format!("the box `{mark}` is neither empty nor ticked");
        unreadable.push(Unreadable::at(item.line, cause));
    };
    match item.checkbox {
        // The usual marks for work that is begun, dropped, put off, in doubt or urgent.
        Some(Checkbox::Empty | Checkbox::Other('~' | '/' | '-' | '>' | '?' | '!')) => {}
        Some(Checkbox::Ticked) => return Some((true, item.content.clone())),
        Some(Checkbox::Other(mark)) => unclear(&format!("[{mark}]")),
        None => {
            let raw = &item.content.raw;
            let (mark, rest) = raw.split_at(raw.find("**")?);
            let mark = mark.trim();
            if !mark.starts_with('[') || !(2..=7).contains(&mark.chars().count()) {
                return None;
            }
            let content = Inline::new(rest);
            leading_id(&content.text)?;
            unclear(mark);
            return Some((false, content));
        }
    }
    Some((false, item.content.clone()))
}

fn split_id(content: &Inline) -> (Option<String>, String) {
    let bold = ["**", "__"].into_iter().find_map(|mark| {
        let (inside, _) = content.raw.strip_prefix(mark)?.split_once(mark)?;
        Some(Inline::new(inside).text.trim_end_matches([':', '.']).to_owned())
    });
    let id =
        leading_id(&content.text).map(str::to_owned).or(bold).filter(|id| !fold(id).is_empty());
    let after = id.as_ref().and_then(|id| content.text.split_once(id.as_str()));
    let text = after.map_or(&*content.text, |(_, after)| {
        after.trim_start_matches(|c: char| c.is_whitespace() || ":.-–—])".contains(c))
    });
    (id, text.to_owned())
}

/// The first word, if it is shaped like `CART-02`, `T001` or `R1:`, unlike `OAuth2` or `S3`.
pub(super) fn leading_id(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['[', '(']);
    let end = text.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(text.len());
    let word = text[..end].trim_end_matches(['-', '_', '.']);
    let digits = word.chars().filter(char::is_ascii_digit).count();
    let marked = word.contains(['-', '_']) || digits > 2 || text[end..].starts_with([':', ']']);
    (word.starts_with(char::is_alphabetic) && digits > 0 && marked).then_some(word)
}

/// The requirements of both sides.
#[derive(Debug, Default)]
pub struct Requirements {
    /// Whether either side has a file of them.
    pub exists: bool,
    pub diff: Diff<Requirement>,
    pub problems: Vec<Problem>,
}

impl Requirements {
    pub(super) fn gather(git: &Git, listing: &Listing, path: &str, more: &Globs) -> Result<Self> {
        let format = Format {
            check: CheckName::Requirements,
            reason: Reason::CoverageNotLanded,
            hint: HINT,
            parse: &parse,
        };
        let placed = |entries: Vec<Requirement>, path: &str| -> Vec<Requirement> {
            entries.into_iter().map(|it| Requirement { path: path.to_owned(), ..it }).collect()
        };
        let main = listing.file(path);
        let others: BTreeSet<&String> = (listing.base.keys().chain(listing.candidate.keys()))
            .filter(|other| more.matches(other) && **other != main.path)
            .collect();
        let mut found = Self::default();
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for file in [main].into_iter().chain(others.into_iter().map(|path| listing.file(path))) {
            found.exists |= file.exists();
            let sides = file.sides(git, &format)?;
            old.extend(placed(sides.old, &file.path));
            new.extend(placed(sides.new, &file.path));
            found.problems.extend(sides.problems);
        }
        found.diff = Diff::of(old, new, &KEYS);
        // Closing a milestone moves its requirements to `milestones/v1.0-REQUIREMENTS.md`.
        let milestones = Path::new(path).with_file_name("milestones");
        let is_archive = |path: &&String| {
            Path::new(path).starts_with(&milestones)
                && path.to_lowercase().ends_with("requirements.md")
        };
        for file in listing.candidate.keys().filter(is_archive).map(|path| listing.file(path)) {
            if !found.diff.removed.is_empty() {
                // Milestones reuse ids, so an earlier archive has to match in wording too.
                let keys = if file.is_changed() { &KEYS[..] } else { &KEYS[..2] };
                let archived = placed(file.sides(git, &format)?.new, &file.path);
                let moved = Diff::of(std::mem::take(&mut found.diff.removed), archived, keys);
                for (old, new) in moved.kept {
                    if new.ticked {
                        found.diff.kept.push((old, new));
                    } else {
                        found.diff.removed.push(old);
                    }
                }
                found.diff.removed.extend(moved.removed);
            }
        }
        Ok(found)
    }

    /// The requirements that are ticked in the candidate and were not in the base.
    pub fn newly_ticked(&self) -> impl Iterator<Item = &Requirement> {
        let were_open = self.diff.kept.iter().filter(|(old, _)| !old.ticked).map(|(_, new)| new);
        were_open.chain(&self.diff.added).filter(|it| it.ticked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(Option<String>, String, bool)> {
        let entries = parse(text.as_bytes()).unwrap().whole().unwrap();
        entries.into_iter().map(|it| (it.id, it.text, it.ticked)).collect()
    }

    #[test]
    fn every_way_of_typing_a_requirement_reads_the_same() {
        for line in [
            "- [x] **CART-02**: No debts",
            "\u{feff}* [X] **CART-02:** No debts\r\n",
            "-[x]**CART-02** — No\n  debts",
            "    + [ x ] CART-02: No debts",
            "1. [x] `CART-02` No debts",
            "- [x] [CART-02](#cart) No debts",
            "- [x] **CART-02: No debts**",
            "- [x] [CART-02] No debts\n  - [x] a step",
        ] {
            assert_eq!(read(line), [(Some("CART-02".into()), "No debts".into(), true)], "{line}");
        }
    }

    #[test]
    fn prose_is_not_an_id_and_a_bullet_is_not_a_requirement() {
        assert_eq!(read("- [~] OAuth2 works"), [(None, "OAuth2 works".into(), false)]);
        assert_eq!(read("- [ ] **Login**: works")[0].0.as_deref(), Some("Login"));
        assert_eq!(read("- **CART-09**: Later\n- [docs] **Note** this\n- [**A-1**](a)"), []);
    }

    #[test]
    fn an_unclear_box_is_reported_with_its_line() {
        for line in ["- [v] **A-1**: a", "- [xx] **A-1**: a", "- [x **A-1**: a", "- [done] **A-1**"]
        {
            let error = parse(format!("# R\n{line}").as_bytes()).unwrap().whole().unwrap_err();
            assert_eq!(error.line, Some(2), "{line}");
        }
    }
}
