//! The order of the runs for one language.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;

use super::bench::{Group, Setup};
use super::edits::Edits;
use super::green::{self, Green};
use super::lost::LostKills;
use super::old::{OldRun, weakened};
use super::plan::{Plan, Planned};
use super::red::RedRun;
use super::study::Study;
use super::{Order, hunt, recall};
use crate::change::{Change, Role};
use crate::error::hint_of;
use crate::evidence::{Edit, Evidence, Fault, Gap, How, Outcome, Test, Unchecked};
use crate::lang::runner::Side;
use crate::sandbox::{Overlay, is_within};
use crate::verdict::CheckName::{self, Mutation, RedGreen, Tamper, Tests};
use crate::verdict::MutantStatus;

pub struct Trials<'a, 'e> {
    pub group: &'a Group<'a>,
    pub change: &'a Change,
    pub order: &'a Order,
    pub study: &'a Study<'a>,
    pub evidence: &'e mut Evidence,
}

impl Trials<'_, '_> {
    pub fn run(mut self) {
        self.step("", &[Tests, RedGreen, Tamper, Mutation], Self::all);
    }

    /// Time a step. If it fails, `checks` cannot finish, but the other steps go on.
    fn step<T>(
        &mut self,
        name: &str,
        checks: &[CheckName],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let started = Instant::now();
        let result = work(self);
        if !name.is_empty() {
            *self.evidence.steps_ms.entry(name.to_owned()).or_default() +=
                u64::try_from(started.elapsed().as_millis()).unwrap_or(0);
        }
        let note = |error: anyhow::Error| {
            let hint = hint_of(&error).unwrap_or(
                "Check again. If it happens again, run the project's own test command to see why.",
            );
            let message = self.group.tidy(&format!("{error:#}"));
            self.evidence.faults.push(Fault {
                checks: checks.to_vec(),
                message,
                hint: hint.to_owned(),
            });
        };
        result.map_err(note).ok()
    }

    fn all(&mut self) -> Result<()> {
        let (group, order, study) = (self.group, self.order, self.study);
        let in_a_project =
            |path: &str| group.projects.iter().any(|project| is_within(path, &project.root));
        let ours = || {
            study
                .files
                .iter()
                .filter(|file| file.is_in(group.language) && in_a_project(file.path()))
        };
        let source_changed = ours().any(Study::is_changed_code);
        let mut plan = study.plan(|source| ours().any(|file| file.path() == source.path));
        let drawn_from = plan.mutants.len();
        group.drop_unswitchable(&mut plan);
        let mut sampled = plan.sample(self.change.policy.limits.max_mutants, |_| true);
        sampled |=
            plan.sample(group.language.dialect().own_builds, |planned| planned.site.is_none());

        group.progress.step("building");
        let receipts = order.wants(RedGreen) || order.needs.every_receipt;
        let thorough = order.wants(Tests)
            || order.wants(Tamper)
            || receipts
            || !order.needs.test_files.is_empty();
        let nothing = Overlay::new();
        let setup = Setup { thorough, ..Setup::new(Side::Green, &nothing) };
        let every = [Tests, RedGreen, Tamper, Mutation];
        let Some(bench) = self.step("build", &every, |this| {
            recall::open(group, this.change, study, setup, &mut plan)
        }) else {
            self.evidence.source_changed |= source_changed;
            return Ok(());
        };
        let mut edits = Edits::new(study.files);
        self.evidence
            .changed_harness
            .extend(edits.set_up_folders().iter().map(|&folder| folder.to_owned()));
        let mut green = Green::new(group, &bench);
        if thorough && self.step("green", &every, |_| green.survey_all(&edits, &plan)).is_none() {
            self.evidence.source_changed |= source_changed;
            return Ok(());
        }
        let unbuilt = green::unbuilt(&bench);
        let is_unbuilt = |planned: &Planned| match planned.site {
            Some(site) => unbuilt.contains(&site),
            None => {
                !bench.suites.iter().flatten().any(|suite| suite.has_file(&planned.mutant.path))
            }
        };
        if order.wants(Mutation) {
            let mut batches = hunt::batches(&plan);
            batches
                .iter_mut()
                .for_each(|batch| batch.retain(|&index| !is_unbuilt(&plan.mutants[index])));
            let ours = (0..).zip(batches).filter(|(position, _)| {
                order.shard.is_none_or(|shard| position % shard.count + 1 == shard.index)
            });
            let batches: Vec<Vec<usize>> = ours.map(|(_, batch)| batch).collect();
            self.step("mutants", &[Mutation], |_| green.hunt(&edits, &mut plan, &batches));
        }
        edits.study(
            group.workshop,
            green.tests().map(|test| &test.case),
            order.needs.every_receipt,
        )?;
        let failing = green.tests().filter(|test| test.outcome.failure().is_some());
        edits.study(group.workshop, failing.map(|test| &test.case), true)?;
        let mut tests = green.record(&edits, &plan);
        let nothing_ran = tests.iter().all(|test| test.outcome == Outcome::Skipped)
            && (thorough || !green.fields.is_empty());
        let nothing_built = !plan.sites.is_empty()
            && unbuilt.len() == plan.sites.len()
            && plan.mutants.iter().all(is_unbuilt);
        let judged = source_changed && !nothing_ran && !nothing_built;
        self.evidence.source_changed |= judged;
        if thorough {
            let red = RedRun { group, green: &green, green_bench: &bench, overlay: &study.red };
            self.step("red", &[RedGreen, Tests], |this| {
                this.red(&red, &mut tests, &plan, judged && receipts)
            });
        }
        if order.wants(Tamper) {
            self.step("old", &[Tamper], |this| this.tamper(&green, &mut edits, &tests, &plan));
        }
        green.note_set_aside(self.evidence);
        for (test, line) in tests.iter_mut().filter_map(|test| test.line.map(|line| (test, line))) {
            // Between sides a doctest goes by its owner, but people know it by its line.
            if test.id.contains("::doctest ") {
                test.id = format!("{} (line {line})", test.id);
            }
        }
        self.evidence.tests.extend(tests);

        if nothing_ran {
            let unjudged = ours().filter(|file| Study::needs_a_runner(file));
            self.evidence.unchecked.extend(unjudged.map(|file| Unchecked {
                path: file.path().to_owned(),
                line: None,
                gap: Gap::NoTests,
            }));
            return Ok(());
        }
        for planned in plan.mutants {
            let (path, line) = (planned.mutant.path.clone(), Some(planned.mutant.line));
            if is_unbuilt(&planned)
                || planned.platform_only && planned.mutant.status == MutantStatus::Uncovered
            {
                self.evidence.unchecked.push(Unchecked { path, line, gap: Gap::NotBuilt });
            } else {
                self.evidence.mutants.push(planned.mutant);
            }
        }
        if sampled {
            *self.evidence.sampled_from.get_or_insert(0) += drawn_from;
        }
        Ok(())
    }

    fn red(&self, red: &RedRun, tests: &mut [Test], plan: &Plan, receipts: bool) -> Result<()> {
        let order = self.order;
        let may_be_silenced = self.group.language.dialect().skips_at_run_time
            && self.evidence.source_changed
            && order.wants(Tamper);
        red.run(tests, |test| match test.outcome {
            Outcome::Passed => {
                receipts
                    && (test.edit != Edit::Unchanged
                        || order.needs.every_receipt && test.reaches_change)
            }
            Outcome::Failed(_) => order.wants(Tests),
            Outcome::Skipped => may_be_silenced && test.edit == Edit::Unchanged,
        })?;
        if !receipts {
            return Ok(());
        }
        red.prove(tests, plan, order.needs.every_receipt)?;
        // A test that already failed on the base, or that reads new cases from a file, is a receipt too.
        let demanded = self.change.claim.is_some() || order.strict;
        if demanded && !tests.iter().any(|test| test.receipt().is_some()) {
            let anywhere = plan
                .mutants
                .iter()
                .any(|planned| planned.site.is_none() || planned.mutant.function.is_none());
            red.run(tests, |test| {
                test.outcome == Outcome::Passed && (test.reaches_change || anywhere)
            })?;
            red.prove(tests, plan, order.needs.every_receipt)?;
        }
        Ok(())
    }

    fn tamper(
        &mut self,
        green: &Green,
        edits: &mut Edits,
        tests: &[Test],
        plan: &Plan,
    ) -> Result<()> {
        let (group, study) = (self.group, self.study);
        let silenced = green.tests().zip(tests).filter(|(_, test)| {
            test.outcome == Outcome::Skipped && test.on_base == Some(Outcome::Passed)
        });
        let silenced: Vec<_> = silenced.map(|(observed, _)| &observed.case).collect();
        edits.study(group.workshop, silenced.iter().copied(), true)?;
        self.evidence
            .weakened
            .extend(silenced.into_iter().map(|case| weakened(edits, case, How::Silenced)));

        let harness = study
            .files
            .iter()
            .filter(|file| file.role == Role::Harness && study.old.contains_key(file.path()));
        let harness_changed = !edits.set_up_folders().is_empty()
            || harness
                .into_iter()
                .any(|file| file.language.is_none() || file.is_in(group.language));
        let changed: Vec<&str> = study
            .files
            .iter()
            .filter(|file| file.role == Role::Test)
            .map(super::files::File::path)
            .collect();
        self.evidence.unreported_plants.extend(green.unreported_plants(&changed, harness_changed)?);

        let mut files: BTreeSet<String> = edits.weakened_files();
        // A new test can keep its neighbours from running, as `.only` does.
        let skipping: HashSet<&str> = tests
            .iter()
            .filter(|test| test.outcome == Outcome::Skipped)
            .map(|test| test.path.as_str())
            .collect();
        let with_skips = study
            .files
            .iter()
            .filter(|file| file.role == Role::Test && skipping.contains(file.path()));
        files.extend(with_skips.filter_map(super::files::File::old_path).map(str::to_owned));
        files.retain(|path| {
            crate::lang::of(group.workshop.policy, path)
                .is_none_or(|it| it.dialect().name == group.language.dialect().name)
        });
        let everything = harness_changed || !files.is_empty() && edits.reach_other_files();
        if files.is_empty() && !everything {
            return Ok(());
        }
        let run = OldRun {
            group,
            green,
            files: study.files,
            overlay: &study.old,
            scope: (!everything).then_some(&files),
        };
        let results = run.run(edits)?;
        *self.evidence.old_tests_run.get_or_insert(0) += results.ran;
        self.evidence.weakened.extend(results.failing);
        if !results.altered.is_empty() {
            edits.study(group.workshop, results.altered.iter(), true)?;
            let killed =
                plan.mutants.iter().filter(|planned| planned.mutant.status == MutantStatus::Killed);
            let killed: HashSet<String> = killed.map(|planned| planned.mutant.id.clone()).collect();
            let lost =
                LostKills { group, green, edits, overlay: &study.old, altered: &results.altered };
            let found = self.step("lost kills", &[Tamper], |_| lost.find(&killed));
            self.evidence.weakened.extend(found.into_iter().flatten());
        }
        Ok(())
    }
}
