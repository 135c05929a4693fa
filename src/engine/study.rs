//! All that is known of a change before anything runs.

use super::diff::{self, Edited};
use super::files::{File, Source};
use super::plan::Plan;
use super::{sides, tells};
use crate::change::Role;
use crate::digest::short_id;
use crate::evidence::{AddedIgnore, Evidence, Gap, Unchecked};
use crate::lang::outline::{Span, Spans, contains};
use crate::path::{extension, split};
use crate::sandbox::Overlay;

/// Code that is named when nothing judges it. Any other unknown file is data for the tests.
const FOREIGN_CODE: &str = "c h cc cpp cxx hpp m mm cs java kt kts scala groovy swift rb php pl pm lua r jl dart ex exs erl hs \
    ml clj zig nim sh bash ps1 sql vue svelte pyx js jsx mjs cjs ts tsx go s asm sol tf";

pub struct Study<'a> {
    pub files: &'a [File<'a>],
    /// The mutants of each changed source file.
    edited: Vec<(Edited, Spans)>,
    pub red: Overlay,
    pub old: Overlay,
}

impl<'a> Study<'a> {
    pub fn of(files: &'a [File<'a>], evidence: &mut Evidence) -> Self {
        let mut study =
            Self { files, edited: Vec::new(), red: sides::red(files), old: sides::old(files) };
        for file in files.iter().filter(|file| file.role == Role::Source && file.language.is_none())
        {
            if FOREIGN_CODE
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(extension(file.path())))
            {
                evidence.unchecked.push(Unchecked {
                    path: file.path().to_owned(),
                    line: None,
                    gap: Gap::UnknownLanguage,
                });
            }
        }
        let harness = files
            .iter()
            .filter(|file| file.role == Role::Harness && study.old.contains_key(file.path()));
        evidence.changed_harness = harness.map(|file| split(file.path()).0.to_owned()).collect();
        for edited in diff::edited(files) {
            let source = &*edited.source;
            let old = study.old_version(source);
            evidence.tells.extend(tells::tells(files, old, &edited));
            let (kept, added) = tells::ignores(old, source);
            let exempt = Spans::new(kept.iter().map(|ignore| ignore.covers.clone()));
            if !added.is_empty() {
                let mut plan = Plan::default();
                plan.add_edited(&edited, &exempt);
                evidence.added_ignores.extend(added.into_iter().map(|(ignore, comment)| {
                    let covered = plan
                        .mutants
                        .iter()
                        .filter(|planned| contains(&ignore.covers, &planned.span()));
                    let mutants = covered.map(|planned| planned.mutant.id.clone()).collect();
                    AddedIgnore {
                        comment,
                        covered: short_id(source.spelling(&ignore.covers)),
                        mutants,
                    }
                }));
            }
            study.edited.push((edited, exempt));
        }
        evidence.source_digest =
            short_id(study.edited.iter().flat_map(|(edited, _)| edited.new_code()));
        study
    }

    /// Each changed token of the source, with its file.
    pub fn new_tokens(&self) -> impl Iterator<Item = (&str, &Span)> {
        self.edited
            .iter()
            .flat_map(|(edited, _)| edited.marked().map(|span| (edited.source.path.as_str(), span)))
    }

    fn old_version(&self, source: &Source) -> Option<&'a Source> {
        self.files.iter().find(|file| file.path() == source.path)?.old.as_deref()
    }

    /// The mutants of the changed source that `accepts` takes.
    pub fn plan(&self, accepts: impl Fn(&Source) -> bool) -> Plan {
        let mut plan = Plan::default();
        for (edited, exempt) in self.edited.iter().filter(|(edited, _)| accepts(&edited.source)) {
            let source = &edited.source;
            match &source.outline {
                Some(outline)
                    if !outline
                        .errors
                        .iter()
                        .any(|error| outline.tokens.is_empty() || edited.marks.touch(error)) =>
                {
                    plan.add_edited(edited, exempt);
                }
                // What the grammar cannot read must not go unjudged.
                _ => plan.add_hunks(self.old_version(source).map_or("", |old| &old.text), source),
            }
        }
        plan
    }
}
