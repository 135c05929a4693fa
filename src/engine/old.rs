//! The old run: the base's tests, with the base's harness, on the candidate's source.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::bench::{Bench, Group, Setup};
use super::edits::Edits;
use super::files::File;
use super::green::{Green, finished};
use super::plan::Plan;
use super::sides;
use crate::change::Role;
use crate::error::hinted;
use crate::evidence::{Edit, Failure, How, Outcome, Site, Weakened};
use crate::lang::outline::{Definition, words};
use crate::lang::runner::{Case, Observed, Pick, Side};
use crate::sandbox::Overlay;
use crate::verdict::Red;

pub struct OldRun<'a> {
    pub group: &'a Group<'a>,
    pub green: &'a Green<'a>,
    pub files: &'a [File<'a>],
    pub overlay: &'a Overlay,
    /// The base's test files to run; all of them when `None`.
    pub scope: Option<&'a BTreeSet<String>>,
}

pub struct OldResults {
    pub ran: usize,
    pub failing: Vec<Weakened>,
    /// Tests that pass here, and that the candidate edited or no longer runs.
    pub altered: Vec<Case>,
}

impl OldRun<'_> {
    pub fn run(&self, edits: &mut Edits) -> Result<OldResults> {
        self.group.progress.step("running the base's tests");
        let bench = self.group.open(
            Setup { files: self.scope, ..Setup::new(Side::Old, self.overlay) },
            &mut Plan::default(),
        )?;
        let in_scope = |case: &Case| self.scope.is_none_or(|files| files.contains(&case.path));
        // A slow test stands alone, so one that has just passed as it is here would pass again.
        let is_due = |case: &Case| {
            let is_known = self.green.outcomes.get(&case.id) == Some(&Outcome::Passed)
                && edits.edit(case) == Edit::Unchanged;
            self.scope.is_none() || in_scope(case) && !is_known
        };
        let mut tests = self.survey(&bench, [&in_scope, &is_due])?;
        edits.study(self.group.workshop, tests.iter().map(|test| &test.case), false)?;
        let now = |case: &Case| self.green.outcomes.get(&case.id);
        // An unedited test that fails under the candidate's harness too is for the `tests` check.
        let is_news = |case: &Case| {
            now(case).and_then(Outcome::failure).is_none() || edits.edit(case) != Edit::Unchanged
        };
        let confirmed = self.confirm(&bench, &mut tests, &is_news)?;
        drop(bench);
        let only_renamed = |case: &Case| {
            edits.new_name(case).is_some_and(|name| {
                let is_twin = |it: &&Observed| it.case.path == case.path && it.case.name == name;
                let mut rows = self.green.tests().filter(is_twin).peekable();
                rows.peek().is_some() && rows.all(|row| row.outcome == Outcome::Passed)
            })
        };
        let altered = tests
            .iter()
            .filter(|test| test.outcome == Outcome::Passed)
            .map(|test| &test.case)
            .filter(|case| match now(case) {
                Some(Outcome::Passed) => edits.may_be_weaker(&case.path, &case.name),
                Some(Outcome::Failed(_)) => false,
                None if only_renamed(case) => false,
                // The tests of a file that does not load are not gone, and the `tests` check has them.
                Some(Outcome::Skipped) | None => !self.green.outcomes.contains_key(&case.path),
            });
        let altered = altered.cloned().collect();
        let broken = self.passing_on_base(confirmed)?;
        edits.study(self.group.workshop, broken.iter().map(|test| &test.case), true)?;
        Ok(OldResults { ran: tests.len(), failing: self.describe(edits, &broken), altered })
    }

    /// Run the picked failures among `tests` again, and give those that fail again. One that passes
    /// now failed for what ran beside it, and is put right in `tests`.
    fn confirm(&self, bench: &Bench, tests: &mut [Observed], pick: Pick) -> Result<Vec<Observed>> {
        let mut failing: HashMap<String, &mut Observed> = tests
            .iter_mut()
            .filter(|test| test.outcome.failure().is_some() && pick(&test.case))
            .map(|test| (test.case.id.clone(), test))
            .collect();
        if failing.is_empty() {
            return Ok(Vec::new());
        }
        let mut again = self.survey(bench, [&|case: &Case| failing.contains_key(&case.id); 2])?;
        again.retain(|test| {
            let Some(first) = failing.get_mut(&test.case.id) else { return false };
            first.outcome = test.outcome.clone();
            test.outcome.failure().is_some()
        });
        Ok(again)
    }

    fn survey(&self, bench: &Bench, picks: [Pick; 2]) -> Result<Vec<Observed>> {
        let survey = self
            .group
            .workshop
            .supervisor
            .within(self.green.patience() * 3, || bench.survey_apart(picks))?;
        let survey = survey.ok_or_else(|| {
            hinted(
                "a test of the base does not end",
                "Run the base's tests on this change to see which.",
            )
        })?;
        Ok(finished(self.group, survey)?.tests)
    }

    /// Those of `failing` that pass on the base, run the same way. One may stand for a table or a file.
    fn passing_on_base(&self, mut failing: Vec<Observed>) -> Result<Vec<Observed>> {
        if failing.is_empty() {
            return Ok(failing);
        }
        let base_path = |case: &Case| {
            let moved = self
                .files
                .iter()
                .find(|file| file.role == Role::Source && file.path() == case.path);
            moved.and_then(File::old_path).unwrap_or(&case.path).to_owned()
        };
        let stands_for = |ours: &Case, theirs: &Case| {
            let rest =
                |case: &Case| case.id.strip_prefix(&case.path).unwrap_or(&case.id).to_owned();
            let whole = ours.name.is_empty()
                || ours.name == theirs.name && rest(ours) == format!("::{}", ours.name);
            base_path(ours) == theirs.path && (whole || rest(ours) == rest(theirs))
        };
        let files: BTreeSet<String> = failing.iter().map(|test| base_path(&test.case)).collect();
        let overlay = sides::base(self.files);
        let Ok(bench) = self.group.try_open(
            Setup { files: Some(&files), ..Setup::new(Side::Red, &overlay) },
            &mut Plan::default(),
        )?
        else {
            // No test ran on a base that does not build.
            return Ok(Vec::new());
        };
        let pick = |case: &Case| {
            files.contains(&case.path) && failing.iter().any(|test| stands_for(&test.case, case))
        };
        let on_base = self.survey(&bench, [&pick; 2])?;
        failing.retain(|test| {
            on_base.iter().any(|other| {
                other.outcome == Outcome::Passed && stands_for(&test.case, &other.case)
            })
        });
        Ok(failing)
    }

    /// One entry for each test function, however many of its rows fail.
    fn describe(&self, edits: &Edits, broken: &[Observed]) -> Vec<Weakened> {
        let mut functions: BTreeMap<(&str, &str), Vec<(&Case, &Failure)>> = BTreeMap::new();
        for (case, failure) in
            broken.iter().filter_map(|test| Some((&test.case, test.outcome.failure()?)))
        {
            functions.entry((&case.path, &case.name)).or_default().push((case, failure));
        }
        let describe = |rows: Vec<(&Case, &Failure)>| {
            let private = |(case, failure): &(&Case, &Failure)| {
                self.private_cause(case, failure, &edits.old_definition(case).unwrap_or_default())
            };
            let &(case, failure) =
                rows.iter().find(|row| private(row).is_none()).or(rows.first())?;
            let how = private(&(case, failure)).map_or_else(
                || How::Fails {
                    cases: rows.iter().map(|(case, _)| case.id.clone()).collect(),
                    failure: Failure {
                        output: self.group.tidy(&failure.output),
                        ..failure.clone()
                    },
                },
                How::UsesPrivate,
            );
            Some(weakened(edits, case, how))
        };
        functions.into_values().filter_map(describe).collect()
    }

    /// The private name whose loss or new signature explains a failure, if no public one does.
    fn private_cause(&self, case: &Case, failure: &Failure, test: &str) -> Option<String> {
        if failure.kind != Red::MissingSymbol {
            return None;
        }
        let sources = || self.files.iter().filter(|file| file.role == Role::Source);
        let inline =
            sources().any(|file| file.path() == case.path) && !case.name.contains("doctest");
        let anywhere: HashSet<&Definition> =
            sources().flat_map(|file| definitions(file.new.as_deref())).collect();
        let (mut private, mut public) = (HashSet::new(), HashSet::new());
        for file in sources() {
            let kept: HashSet<&Definition> = definitions(file.new.as_deref()).iter().collect();
            for gone in definitions(file.old.as_deref()).iter().filter(|it| !kept.contains(it)) {
                // An inline test sees its own module, so even a name that only moved is lost to it.
                let offered = gone.public && !(inline && anywhere.contains(gone));
                if offered { &mut public } else { &mut private }.insert(gone.name.as_str());
            }
        }
        let last_line = failure.output.lines().last().unwrap_or("");
        for text in [last_line, &failure.output, test] {
            if words(text).any(|word| public.contains(word)) {
                return None;
            }
            if let Some(name) = words(text).find(|word| private.contains(word)) {
                return Some(name.to_owned());
            }
        }
        // Only an inline test sees a module's insides, such as the fields of its structs.
        failure.output.split('`').nth(1).filter(|_| inline).map(str::to_owned)
    }
}

fn definitions(source: Option<&super::files::Source>) -> &[Definition] {
    source.and_then(|source| source.outline.as_ref()).map_or(&[], |outline| &outline.definitions)
}

pub fn weakened(edits: &Edits, case: &Case, how: How) -> Weakened {
    let (line, new) = edits.definition(case).unzip();
    let text = if case.name.is_empty() {
        case.id.clone()
    } else {
        format!("{}::{}", case.path, case.name)
    };
    Weakened {
        test: Site { path: case.path.clone(), line, text },
        old: edits.old_definition(case),
        new,
        how,
    }
}
