//! The green run: the candidate's tests on the candidate, and then its mutants.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::bench::{self, Bench, Group, Part, Setup};
use super::edits::Edits;
use super::field::Field;
use super::hunt::{self, Effort, is_alive};
use super::plan::Plan;
use crate::error::hinted;
use crate::evidence::{Edit, Evidence, Outcome, Site, Test};
use crate::lang::runner::{Case, Observed, Side, Survey};
use crate::path::split;
use crate::process::pool;
use crate::sandbox::Overlay;
use crate::verdict::MutantStatus;

pub struct Green<'a> {
    group: &'a Group<'a>,
    bench: &'a Bench<'a>,
    /// The surveys still to be made. The next is last.
    pending: Vec<Part<'a>>,
    pub fields: Vec<Field<'a>>,
    /// Each test's outcome as the project's own command would give it.
    pub outcomes: HashMap<String, Outcome>,
    /// Tests that fail here but not on the plain candidate.
    unsteady: Vec<Case>,
    took: Duration,
}

impl<'a> Green<'a> {
    pub fn new(group: &'a Group<'a>, bench: &'a Bench<'a>) -> Self {
        Self {
            group,
            bench,
            pending: bench.parts().rev().collect(),
            fields: Vec::new(),
            outcomes: HashMap::new(),
            unsteady: Vec::new(),
            took: Duration::ZERO,
        }
    }

    pub fn survey_all(&mut self, edits: &Edits, plan: &Plan) -> Result<()> {
        while self.survey_next(edits, plan)? {}
        Ok(())
    }

    /// False when nothing was left to survey.
    pub fn survey_next(&mut self, edits: &Edits, plan: &Plan) -> Result<bool> {
        let Some((project, suite, slow)) = self.pending.pop() else { return Ok(false) };
        self.group.progress.step("running the tests");
        let started = Instant::now();
        let survey = finished(self.group, bench::survey(suite, slow, &|_| true)?)?;
        self.took += started.elapsed();
        self.outcomes
            .extend(survey.tests.iter().map(|test| (test.case.id.clone(), test.outcome.clone())));
        self.confirm_failures(project, slow, &survey)?;
        let is_fresh = |case: &Case| edits.edit(case) != Edit::Unchanged;
        self.fields.push(Field::new(self.group, (project, suite, slow), survey, &is_fresh, plan));
        Ok(true)
    }

    /// A failure counts when the plain candidate has it too: alone, or else in the whole suite.
    fn confirm_failures(&mut self, project: usize, slow: bool, survey: &Survey) -> Result<()> {
        let mut failing: Vec<&Case> = survey
            .tests
            .iter()
            .filter(|test| test.outcome.failure().is_some())
            .map(|test| &test.case)
            .collect();
        if failing.is_empty() {
            return Ok(());
        }
        self.group.progress.step("confirming the failures");
        let nothing = Overlay::new();
        let instrumented = !self.bench.instrumented.is_empty();
        let plain = instrumented
            .then(|| self.group.open(Setup::new(Side::Spare, &nothing), &mut Plan::default()))
            .transpose()?;
        let Some(suite) = plain.as_ref().unwrap_or(self.bench).suites[project].as_deref() else {
            return Ok(());
        };
        for alone in [true, false] {
            let ids: HashSet<&str> = failing.iter().map(|case| case.id.as_str()).collect();
            if ids.is_empty() {
                break;
            }
            let again = finished(
                self.group,
                bench::survey(suite, slow, &|case| !alone || ids.contains(case.id.as_str()))?,
            )?;
            for test in again.tests.into_iter().filter(|test| test.outcome.failure().is_some()) {
                if let Some(position) = failing.iter().position(|case| case.id == test.case.id) {
                    self.outcomes.insert(failing.remove(position).id.clone(), test.outcome);
                }
            }
        }
        for case in failing {
            self.outcomes.insert(case.id.clone(), Outcome::Passed);
            self.unsteady.push(case.clone());
        }
        Ok(())
    }

    /// Judge the mutants in `batches`, surveying more tests only while some are alive.
    pub fn hunt(&mut self, edits: &Edits, plan: &mut Plan, batches: &[Vec<usize>]) -> Result<()> {
        let mut next = 0;
        while batches.iter().flatten().any(|&index| is_alive(&plan.mutants[index])) {
            if let Some(field) = self.fields.get(next) {
                hunt::hunt(self.group, field, plan, batches, Effort::Full)?;
                next += 1;
            } else if !self.survey_next(edits, plan)? {
                break;
            }
        }
        hunt::hunt_by_building(
            self.group,
            Setup::new(Side::Spare, &Overlay::new()),
            &self.fields,
            plan,
            batches,
        )?;
        // What only a failing test could kill is not known to survive.
        let failing = self.tests().filter(|test| self.outcomes[&test.case.id].failure().is_some());
        let (unloadable, failing): (Vec<&Observed>, Vec<&Observed>) =
            failing.partition(|test| test.case.name.is_empty());
        let unknown: BTreeSet<u32> =
            failing.iter().flat_map(|test| &test.reach.sites).copied().collect();
        let unloadable = unloadable.iter().any(|file| edits.edit(&file.case) != Edit::Unchanged)
            || !unloadable.is_empty() && self.passing().count() <= unloadable.len();
        for planned in plan.mutants.iter_mut().filter(|planned| is_alive(planned)) {
            if unloadable
                || planned.site.is_some_and(|site| unknown.contains(&super::plan::number(site)))
            {
                planned.mutant.status = MutantStatus::Pending;
            }
        }
        Ok(())
    }

    pub fn tests(&self) -> impl Iterator<Item = &Observed> {
        self.fields.iter().flat_map(|field| &field.survey.tests)
    }

    pub fn passing(&self) -> impl Iterator<Item = &Observed> {
        self.tests().filter(|test| test.outcome == Outcome::Passed)
    }

    /// How long another side's survey may take before it is thought to hang.
    pub fn patience(&self) -> Duration {
        self.took * 10 + Duration::from_secs(10)
    }

    /// A passing test in whose place a failure is not reported: one is tried in each changed
    /// test file, and in each folder of tests when the harness changed.
    pub fn unreported_plant(
        &self,
        changed_files: &[&str],
        harness_changed: bool,
    ) -> Result<Option<Site>> {
        const MOST: usize = 8;
        let mut places = HashSet::new();
        let all = || {
            self.fields
                .iter()
                .flat_map(|field| field.survey.tests.iter().map(|test| (field.project, test)))
        };
        let in_changed = all()
            .filter(|(_, test)| changed_files.contains(&test.case.path.as_str()))
            .map(|it| (it.1.case.path.as_str(), it));
        let in_folders = all().filter(|_| harness_changed).map(|it| (split(&it.1.case.path).0, it));
        let chosen = in_folders
            .chain(in_changed)
            .filter(|(place, (_, test))| test.outcome == Outcome::Passed && places.insert(*place));
        let chosen: Vec<_> = chosen.take(MOST).map(|(_, it)| it).collect();
        let jobs = self.bench.parts().map(|(_, suite, _)| suite.plants_at_once()).min();
        let unreported = pool::map(jobs.unwrap_or(1), &chosen, |&(project, test)| {
            let Some(suite) = &self.bench.suites[project] else { return Ok(None) };
            let Case { path, id, .. } = test.case.clone();
            Ok((!suite.reports_failure(&test.case)?).then_some(Site { path, line: None, text: id }))
        })?;
        Ok(unreported.into_iter().flatten().next())
    }

    pub fn record(&self, edits: &Edits, plan: &Plan) -> Vec<Test> {
        let record = |test: &Observed| {
            let (line, text) = edits.definition(&test.case).unzip();
            Test {
                id: test.case.id.clone(),
                path: test.case.path.clone(),
                line,
                text: text.unwrap_or_default(),
                edit: edits.edit(&test.case),
                outcome: self.group.tidied(&self.outcomes[&test.case.id]),
                reaches_change: plan.counted(&test.reach.sites).next().is_some(),
                on_base: None,
                kill: None,
            }
        };
        self.tests().map(record).collect()
    }

    pub fn note_set_aside(&self, evidence: &mut Evidence) {
        let unsteady = self
            .unsteady
            .iter()
            .map(|case| (case, "it failed once, or fails only while the source is instrumented"));
        let flaky = self
            .fields
            .iter()
            .flat_map(Field::set_aside)
            .map(|case| (case, "it is flaky: it failed with no mutant on"));
        for (case, why) in unsteady.chain(flaky) {
            evidence.set_aside.push((
                Site { path: case.path.clone(), line: None, text: case.id.clone() },
                why.to_owned(),
            ));
        }
    }
}

pub fn finished(group: &Group, survey: Survey) -> Result<Survey> {
    match &survey.unfinished {
        Some(output) => Err(hinted(
            format!("the tests stopped before their end:\n{}", group.tidy(output)),
            "Remove whatever exits or crashes the test process.",
        )),
        None => Ok(survey),
    }
}
