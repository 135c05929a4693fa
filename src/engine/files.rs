//! The text and structure of the files that the engine works on.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::change::{Change, Role};
use crate::error::hinted;
use crate::git::{Entry, Git};
use crate::lang::outline::{Item, Outline, Span, hash, line_at, words};
use crate::lang::{self, Language};
use crate::policy::Policy;

/// Larger code is not parsed, and the check says so.
const MAX_BYTES: usize = 4 << 20;

/// One version of a text file.
pub struct Source {
    pub path: String,
    pub text: String,
    pub language: &'static dyn Language,
    pub outline: Option<Outline>,
}

impl Source {
    pub fn parse(
        language: &'static dyn Language,
        path: &str,
        text: String,
        role: Role,
    ) -> Arc<Self> {
        let outline = language.outline(path, &text, role != Role::Source);
        Arc::new(Self { path: path.to_owned(), text, language, outline })
    }

    /// Parse each of `entries` that is text in a known language.
    pub fn load(
        git: &Git,
        policy: &Policy,
        entries: &[(&Entry, Role)],
    ) -> Result<Vec<Option<Arc<Self>>>> {
        let languages: Vec<_> = entries
            .iter()
            .map(|(entry, _)| lang::of(policy, &entry.path).filter(|_| entry.is_file()))
            .collect();
        let wanted = entries.iter().zip(&languages).filter(|(_, language)| language.is_some());
        let mut contents = git.read_all(wanted.map(|((entry, _), _)| &entry.blob))?.into_iter();
        let found: Vec<_> =
            languages.into_iter().map(|language| Some((language?, contents.next()??))).collect();
        let parsed = entries.par_iter().zip(found).map(|(&(entry, role), found)| {
            let (language, bytes) = found.filter(|(_, bytes)| bytes.len() <= MAX_BYTES)?;
            Some(Self::parse(language, &entry.path, String::from_utf8(bytes).ok()?, role))
        });
        Ok(parsed.collect())
    }

    pub fn items(&self) -> &[Item] {
        self.outline.as_ref().map_or(&[], |outline| &outline.items)
    }

    /// The name that the statement around an offset outside functions defines.
    pub fn constant_at(&self, offset: usize) -> Option<&str> {
        let (left, _) =
            self.text[..offset].lines().rev().find_map(|line| line.split_once(" = "))?;
        words(left.split(':').next()?).last()
    }

    pub fn line(&self, offset: usize) -> usize {
        line_at(&self.text, offset)
    }

    /// Its code, without comments, layout, erased types and its inline tests.
    fn code(&self) -> Vec<u64> {
        match self.outline.as_ref().filter(|outline| outline.errors.is_empty()) {
            Some(outline) => outline.source_tokens().map(|token| token.value).collect(),
            None => self.text.lines().filter(|line| is_code_line(line)).map(hash).collect(),
        }
    }

    /// The code in `span`, word by word, so that comments and layout do not count.
    pub fn spelling(&self, span: &Span) -> Vec<&str> {
        match &self.outline {
            Some(outline) => {
                outline.tokens_in(span).iter().map(|token| &self.text[token.span.clone()]).collect()
            }
            None => self.text[span.clone()].split_whitespace().collect(),
        }
    }
}

/// A changed file that can affect a test.
pub struct File<'a> {
    pub changed: &'a crate::change::ChangedFile,
    pub role: Role,
    pub language: Option<&'static dyn Language>,
    pub old: Option<Arc<Source>>,
    pub new: Option<Arc<Source>>,
    /// Whether it is source in a known language whose code changed or moved.
    pub is_changed_code: bool,
}

impl<'a> File<'a> {
    pub fn load_all(git: &Git, change: &'a Change) -> Result<Vec<Self>> {
        let relevant = || change.files.iter().filter(|file| file.role.affects_tests());
        let entries = relevant()
            .flat_map(|file| file.old.iter().chain(&file.new).map(|entry| (entry, file.role)));
        let mut sources =
            Source::load(git, &change.policy, &entries.collect::<Vec<_>>())?.into_iter();
        let load = |changed: &'a crate::change::ChangedFile| {
            let mut next =
                |entry: &Option<Entry>| entry.as_ref().and_then(|_| sources.next().flatten());
            let (old, new) = (next(&changed.old), next(&changed.new));
            let language = lang::of(&change.policy, &changed.path);
            if changed.role == Role::Source
                && language.is_some()
                && new.is_none()
                && changed.new.as_ref().is_some_and(Entry::is_file)
            {
                return Err(hinted(
                    format!(
                        "{} cannot be mutated: it is not UTF-8, or is larger than 4 MiB",
                        changed.path
                    ),
                    "Save it as UTF-8 or split it. If it is not the project's own code, list it in `other` under [paths].",
                ));
            }
            let [before, after] =
                [&old, &new].map(|side| side.as_ref().map(|it| it.code()).unwrap_or_default());
            let moved = changed.old.as_ref().is_none_or(|old| old.path != changed.path);
            let is_changed_code =
                changed.role == Role::Source && (before != after || moved && !after.is_empty());
            Ok(Self { changed, role: changed.role, language, old, new, is_changed_code })
        };
        relevant().map(load).collect()
    }

    pub fn path(&self) -> &'a str {
        &self.changed.path
    }

    pub fn old_path(&self) -> Option<&'a str> {
        self.changed.old.as_ref().map(|entry| entry.path.as_str())
    }

    /// Whether passing this file without a test having run would be passing on nothing.
    pub fn needs_a_runner(&self) -> bool {
        self.is_changed_code || self.role == Role::Test
    }

    pub fn is_in(&self, language: &dyn Language) -> bool {
        self.language.is_some_and(|own| own.dialect().name == language.dialect().name)
    }
}

/// For text without a grammar: neither blank nor, by its first signs, a comment.
pub fn is_code_line(line: &str) -> bool {
    let line = line.trim();
    !line.is_empty()
        && !matches!(line, "#" | "*")
        && !["# ", "//", "/*", "* ", "*/", "-- "].iter().any(|mark| line.starts_with(mark))
}
