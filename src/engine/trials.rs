//! The order of the runs for one language.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;

use super::bench::{Group, Setup};
use super::edits::Edits;
use super::files::File;
use super::green::Green;
use super::lost::LostKills;
use super::old::{OldRun, weakened};
use super::plan::Plan;
use super::proof::Proof;
use super::red::RedRun;
use super::study::Study;
use super::unbuilt::Unbuilt;
use super::{Order, hunt, recall};
use crate::change::{Change, Role};
use crate::error::hint_of;
use crate::evidence::{Edit, Evidence, Fault, Gap, How, Outcome, Test, Unchecked};
use crate::lang::runner::Side;
use crate::path::is_within;
use crate::process::trace;
use crate::sandbox::Overlay;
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
        if let Err(error) = self.all() {
            // Nothing is known to have been left unchanged, so no check may be skipped for that.
            let source_changed = self.own_files().any(|file| file.is_changed_code);
            self.evidence.source_changed |= source_changed;
            self.note(&error, &[Tests, RedGreen, Tamper, Mutation]);
        }
    }

    fn time<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        let started = Instant::now();
        let result = trace::timed(|| work(self), |_| format!("step\t{name}"));
        let took = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        *self.evidence.steps_ms.entry(name.to_owned()).or_default() += took;
        result
    }

    /// If a step fails, `checks` cannot finish, but the other steps go on.
    fn step(
        &mut self,
        name: &str,
        checks: &[CheckName],
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) {
        if let Err(error) = self.time(name, work) {
            self.note(&error, checks);
        }
    }

    fn note(&mut self, error: &anyhow::Error, checks: &[CheckName]) {
        let hint = hint_of(error).unwrap_or(
            "Check again. If it happens again, run the project's own test command to see why.",
        );
        let message = self.group.tidy(&format!("{error:#}"));
        self.evidence.faults.push(Fault {
            checks: checks.to_vec(),
            message,
            hint: hint.to_owned(),
        });
    }

    fn all(&mut self) -> Result<()> {
        let (group, order, study) = (self.group, self.order, self.study);
        let source_changed = self.own_files().any(|file| file.is_changed_code);
        let mut plan = self.plan();
        let receipts = order.wants(RedGreen) || order.needs.every_receipt;
        let thorough = order.wants(Tests)
            || order.wants(Tamper)
            || receipts
            || !order.needs.test_files.is_empty();
        let nothing = Overlay::new();
        let setup = Setup { thorough, ..Setup::new(Side::Green, &nothing) };
        group.progress.step("building");
        let bench =
            self.time("build", |this| recall::open(group, this.change, study, setup, &mut plan))?;
        let mut edits = Edits::new(study.files);
        self.evidence
            .changed_harness
            .extend(edits.set_up_folders().iter().map(|&folder| folder.to_owned()));
        let mut green = Green::new(group, &bench);
        if thorough {
            self.time("green", |_| green.survey_all(&edits, &plan))?;
        } else if !plan.mutants.is_empty() {
            self.time("green", |_| green.survey_next(&edits, &plan))?;
        }
        let unbuilt = Unbuilt::of(&bench);
        if order.wants(Mutation) {
            let batches = self.own_batches(&plan, &unbuilt);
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
        let nothing_ran =
            !green.fields.is_empty() && tests.iter().all(|test| test.outcome == Outcome::Skipped);
        let judged = source_changed && !nothing_ran && !unbuilt.is_all_of(&plan, study);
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
        self.evidence.tests.extend(tests.into_iter().map(|test| match test.line {
            Some(line) => Test { id: group.language.title(test.id, line), ..test },
            None => test,
        }));
        if nothing_ran {
            let unjudged = self.own_files().filter(|file| file.needs_a_runner());
            let gaps: Vec<_> = unjudged
                .map(|file| Unchecked {
                    path: file.path().to_owned(),
                    line: None,
                    gap: Gap::NoTests,
                })
                .collect();
            self.evidence.unchecked.extend(gaps);
            return Ok(());
        }
        for planned in plan.mutants {
            if unbuilt.holds(&planned) {
                let (path, line) = (planned.mutant.path, Some(planned.mutant.line));
                self.evidence.unchecked.push(Unchecked { path, line, gap: Gap::NotBuilt });
            } else {
                self.evidence.mutants.push(planned.mutant);
            }
        }
        Ok(())
    }

    /// The changed files of this language's projects.
    fn own_files(&self) -> impl Iterator<Item = &File<'_>> {
        let in_a_project =
            |path: &str| self.group.projects.iter().any(|project| is_within(path, &project.root));
        self.study
            .files
            .iter()
            .filter(move |file| file.is_in(self.group.language) && in_a_project(file.path()))
    }

    fn plan(&mut self) -> Plan {
        let paths: HashSet<&str> = self.own_files().map(File::path).collect();
        let mut plan = self.study.plan(|source| paths.contains(source.path.as_str()));
        let drawn_from = plan.mutants.len();
        self.group.drop_unswitchable(&mut plan);
        let own_builds = self.group.language.dialect().own_builds;
        if plan.sample(self.change.policy.limits.max_mutants, |_| true)
            | plan.sample(own_builds, |planned| planned.site.is_none())
        {
            *self.evidence.sampled_from.get_or_insert(0) += drawn_from;
        }
        plan
    }

    /// The mutants that this shard is to judge.
    fn own_batches(&self, plan: &Plan, unbuilt: &Unbuilt) -> Vec<Vec<usize>> {
        let is_ours = |position: usize| {
            self.order.shard.is_none_or(|shard| position % shard.count + 1 == shard.index)
        };
        let batches = hunt::batches(plan, |_| true)
            .into_iter()
            .enumerate()
            .filter(|(position, _)| is_ours(*position));
        batches
            .map(|(_, batch)| {
                batch.into_iter().filter(|&index| !unbuilt.holds(&plan.mutants[index])).collect()
            })
            .collect()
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
        let proof = Proof::new(self.group, &red.green.fields, plan, order.needs.every_receipt);
        proof.find(tests)?;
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
            proof.find(tests)?;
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

        let harness = study.files.iter().filter(|file| {
            file.role == Role::Harness
                && study.old.contains_key(file.path())
                && (file.language.is_none() || file.is_in(group.language))
        });
        let served: Vec<Option<String>> =
            harness.map(|file| group.language.only_serves(file.path())).collect();
        let harness_changed = !edits.set_up_folders().is_empty() || served.contains(&None);
        let edited = study.files.iter().filter(|file| file.role == Role::Test).map(File::path);
        let changed: Vec<&str> =
            edited.chain(served.iter().flatten().map(String::as_str)).collect();
        self.evidence.unreported_plants.extend(green.unreported_plant(&changed, harness_changed)?);

        let mut files: BTreeSet<String> = edits.edited_files();
        files.extend(served.into_iter().flatten());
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
        files.extend(with_skips.filter_map(File::old_path).map(str::to_owned));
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
            let found = self.time("lost kills", |_| lost.find(&killed))?;
            self.evidence.weakened.extend(found);
        }
        Ok(())
    }
}
