//! The backlog of both sides, with the age of its rows.

mod parse;

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::diff::{Diff, Key};
use super::files::{File, Format};
use super::grade::SecurityCategories;
use super::text::{as_seen, fold};
use crate::change::Change;
use crate::git::Git;
use crate::policy::planning::Strength;
use crate::prose::excerpt;
use crate::verdict::{CheckName, Level, Problem, Reason};
pub use parse::parse;

pub const HINT: &str = "Write the backlog as a table headed `| ID | Sev | Item |`, with a cell for each column in every row.";

/// An open row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub id: Option<String>,
    pub class: Class,
    pub text: String,
    /// The age in days that the row gives itself.
    pub written_age: Option<u64>,
    pub line: usize,
}

/// Ordered by how soon a row blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    #[default]
    Ordinary,
    Correctness,
    Critical,
    Security,
}

impl Class {
    /// The class of a row with this severity or category.
    pub fn of(label: &str, categories: &SecurityCategories) -> Self {
        let folded = fold(&as_seen(label));
        let has = |words: &[&str]| folded.split(' ').any(|word| words.contains(&word));
        if has(&["sec", "security"]) || categories.include(label) {
            Self::Security
        } else if has(&["critical", "crit", "blocker"]) && !has(&["non", "not"]) {
            Self::Critical
        } else if has(&["correctness", "corr"]) {
            Self::Correctness
        } else {
            Self::Ordinary
        }
    }
}

impl Row {
    /// Its id and text, for a message.
    pub fn describe(&self) -> String {
        let text = format!("\"{}\"", excerpt(&self.text));
        self.id.as_ref().map_or(text.clone(), |id| format!("{} ({text})", excerpt(id)))
    }
}

/// A row stays the same row while it keeps either its id or its words.
const KEYS: [Key<Row>; 3] = [
    |it| Some(format!("{:?}\n{}\n{}", it.id, it.class, it.text)),
    |it| it.id.as_deref().map(fold),
    |it| Some(fold(&it.text)).filter(|text| !text.is_empty()),
];

#[derive(Debug, Default)]
pub struct Backlog {
    pub file: File,
    pub diff: Diff<Row>,
    /// The correctness rows that history shows to be past the age limit, by their line in the
    /// candidate.
    pub overdue: BTreeSet<usize>,
    /// The same for the rows that the change resolves, by their line in the base.
    pub resolved_overdue: BTreeSet<usize>,
    pub problems: Vec<Problem>,
}

impl Backlog {
    pub(super) fn gather(
        git: &Git,
        change: &Change,
        file: File,
        strength: &Strength,
    ) -> Result<Self> {
        let categories = SecurityCategories::of(strength);
        let parse = |bytes: &[u8]| parse(bytes, &categories);
        let format = Format {
            check: CheckName::Backlog,
            reason: Reason::BurndownNotOk,
            hint: HINT,
            parse: &parse,
        };
        let sides = file.sides(git, &format)?;
        let diff = Diff::of(sides.old, sides.new, &KEYS);
        let mut backlog = Self { file, diff, problems: sides.problems, ..Self::default() };
        let ages = |row: &Row| row.class == Class::Correctness;
        if !backlog.diff.present().chain(&backlog.diff.removed).any(ages) {
            return Ok(backlog);
        }
        // A row is too old if the file already had it a whole day before the limit began. That
        // takes one old version of the file, where dating each row would take them all.
        let days = i64::from(strength.security_age_limit_days) + 1;
        let then = Timestamp::now().saturating_sub(SignedDuration::from_hours(24 * days))?;
        let commits = git.commits_as_of(&[&change.base, &change.head], then)?;
        for blob in git.versions(&commits, &backlog.file.path)? {
            let content = git.read_all([blob])?.pop().flatten().unwrap_or_default();
            match parse(&content) {
                Ok(old) => backlog.mark_overdue(old.entries),
                Err(error) => backlog.problems.push(
                    Problem::incomplete(
                        CheckName::Backlog,
                        format!("the backlog of {days} days ago cannot be read ({error}), so it dates no row"),
                        "Give old correctness rows an `age_days=N`.",
                    )
                    .at(&backlog.file.path, None)
                    .level(Level::Warn),
                ),
            }
        }
        Ok(backlog)
    }

    fn mark_overdue(&mut self, then: Vec<Row>) {
        // Kept rows are looked up as the base has them, so that this change cannot rename one young.
        let kept = self.diff.kept.iter().map(|(old, new)| (old, new, true));
        let added = self.diff.added.iter().map(|row| (row, row, true));
        let removed = self.diff.removed.iter().map(|row| (row, row, false));
        let rows: Vec<_> = kept.chain(added).chain(removed).collect();
        let numbered =
            rows.iter().zip(0..).map(|((known_as, ..), line)| Row { line, ..(*known_as).clone() });
        for (_, found) in Diff::of(then, numbered.collect(), &KEYS).kept {
            let (_, row, present) = rows[found.line];
            if row.class == Class::Correctness {
                let lines = if present { &mut self.overdue } else { &mut self.resolved_overdue };
                lines.insert(row.line);
            }
        }
    }
}
