//! The planning files of the base and of the candidate, read from git.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::text::Unreadable;
use crate::change::Change;
use crate::git::{Entry, Git};
use crate::verdict::{CheckName, Problem, Reason};

/// The entries of a file, with the lines that could not be read as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed<T> {
    pub entries: Vec<T>,
    pub unreadable: Vec<Unreadable>,
}

impl<T> Default for Parsed<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), unreadable: Vec::new() }
    }
}

impl<T> Parsed<T> {
    /// The entries, provided that every line was read.
    pub fn whole(self) -> Result<Vec<T>, Unreadable> {
        self.unreadable.into_iter().next().map_or(Ok(self.entries), Err)
    }
}

/// The files of both sides, at or below some paths.
pub(super) struct Listing {
    pub base: BTreeMap<String, Entry>,
    pub candidate: BTreeMap<String, Entry>,
}

impl Listing {
    /// One git process: the candidate's side follows from the base's and the diff.
    pub fn of(git: &Git, change: &Change, paths: &[&str]) -> Result<Self> {
        let by_path = |entry: Entry| (entry.path.clone(), entry);
        let base: BTreeMap<_, _> =
            git.list(&change.base_tree, paths)?.into_iter().map(by_path).collect();
        let mut candidate = base.clone();
        for old in change.files.iter().filter_map(|file| file.old.as_ref()) {
            candidate.remove(&old.path);
        }
        let listed = |entry: &Entry| {
            let within = |path| std::path::Path::new(&entry.path).starts_with(path);
            paths.is_empty() || paths.iter().any(within)
        };
        let new = change.files.iter().filter_map(|file| file.new.clone());
        candidate.extend(new.filter(listed).map(by_path));
        Ok(Self { base, candidate })
    }

    /// The file at `path`. Failing that, one whose name differs only in letter case, which is
    /// the same file on macOS and Windows.
    pub fn file(&self, path: &str) -> File {
        let [old, new] = [&self.base, &self.candidate].map(|side| {
            let loosely = || side.values().find(|entry| entry.path.eq_ignore_ascii_case(path));
            side.get(path).or_else(loosely).cloned()
        });
        let path = new.as_ref().or(old.as_ref()).map_or(path, |entry| &entry.path).to_owned();
        File { path, old, new }
    }
}

/// Whether one side of a listing has anything in `.planning/`.
pub(super) fn has_planning(side: &BTreeMap<String, Entry>) -> bool {
    side.keys().any(|path| path.starts_with(".planning/"))
}

/// One planning file, which either side may lack.
#[derive(Clone, Debug, Default)]
pub struct File {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

type Parser<'a, T> = &'a (dyn Fn(&[u8]) -> Result<T, Unreadable> + Sync);

/// How one check reads its files.
pub(super) struct Format<'a, T> {
    pub check: CheckName,
    /// Under which a person is asked to confirm the repair of a file that the base cannot read.
    pub reason: Reason,
    /// What a readable file looks like.
    pub hint: &'a str,
    pub parse: Parser<'a, Parsed<T>>,
}

/// A file's entries on both sides.
pub(super) struct Sides<T> {
    pub old: Vec<T>,
    pub new: Vec<T>,
    pub problems: Vec<Problem>,
}

impl File {
    pub fn exists(&self) -> bool {
        self.old.is_some() || self.new.is_some()
    }

    /// The blob ids of both sides, to bind a problem to.
    pub fn blobs(&self) -> [&str; 2] {
        [&self.old, &self.new].map(|side| Entry::id_of(side.as_ref()))
    }

    pub fn is_changed(&self) -> bool {
        self.old != self.new
    }

    /// Parse both sides. A side that lacks the file has the default value.
    pub(super) fn parse<T: Clone + Default + Send>(
        &self,
        git: &Git,
        parse: Parser<T>,
    ) -> Result<[Result<T, Unreadable>; 2]> {
        let read = |side: &Option<Entry>| {
            let Some(entry) = side else { return Ok(Ok(T::default())) };
            if !entry.is_file() {
                return Ok(Err(Unreadable::new("it is a link or a submodule, not a file")));
            }
            let content = git.read_all([&entry.blob])?.pop().flatten();
            content.map(|it| parse(&it)).with_context(|| format!("git lacks {}", entry.path))
        };
        if !self.is_changed() {
            let same = read(&self.new)?;
            return Ok([same.clone(), same]);
        }
        let (old, new) = rayon::join(|| read(&self.old), || read(&self.new));
        Ok([old?, new?])
    }

    pub(super) fn sides<T: Clone + Send>(&self, git: &Git, format: &Format<T>) -> Result<Sides<T>> {
        let problem = |it: &Unreadable| it.problem(format.check, &self.path, format.hint);
        Ok(match self.parse(git, format.parse)? {
            [Ok(old), Ok(new)] => Sides {
                old: old.entries,
                new: new.entries,
                problems: new.unreadable.iter().map(problem).collect(),
            },
            [old, Err(error)] => {
                let old = old.unwrap_or_default().entries;
                Sides { new: old.clone(), old, problems: vec![problem(&error)] }
            }
            // An undecided verdict cannot be approved, so nothing could ever repair the file.
            [Err(error), Ok(new)] => {
                let message = format!(
                    "the target's {} cannot be read ({error}), so the repair cannot be compared with it",
                    self.path
                );
                let hint = "Stop and ask a person to confirm that nothing was lost or added, and to approve it.";
                let repair = Problem::new(format.check, format.reason, self.blobs(), message, hint);
                let mut problems: Vec<Problem> = new.unreadable.iter().map(problem).collect();
                problems.push(repair.at(&self.path, None));
                Sides { old: new.entries.clone(), new: new.entries, problems }
            }
        })
    }
}
