//! The red run: the candidate's tests on the base's source.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::bench::{Bench, Group, Setup};
use super::cuts::missing;
use super::green::Green;
use super::plan::Plan;
use crate::evidence::{Failure, Outcome, Test};
use crate::lang::runner::{Case, Ending, Side, Trial};
use crate::lang::switch::Setting;
use crate::sandbox::Overlay;
use crate::verdict::Red;

/// Receipts are confirmed twice, however busy the machine is, and a third time if that took less than this.
const CONFIRMING: Duration = Duration::from_millis(300);

pub struct RedRun<'a> {
    pub group: &'a Group<'a>,
    pub green: &'a Green<'a>,
    pub green_bench: &'a Bench<'a>,
    pub overlay: &'a Overlay,
}

impl RedRun<'_> {
    /// Fill in `on_base` for the tests that `wanted` accepts. `tests` are in the green run's order.
    pub fn run(&self, tests: &mut [Test], wanted: impl Fn(&Test) -> bool) -> Result<()> {
        let chosen = tests
            .iter()
            .zip(self.green.tests())
            .filter(|(test, _)| test.on_base.is_none() && wanted(test));
        let cases: HashMap<&str, &Case> =
            chosen.map(|(_, observed)| (observed.case.id.as_str(), &observed.case)).collect();
        if cases.is_empty() {
            return Ok(());
        }
        self.group.progress.step("running the tests on the base's source");
        let files: BTreeSet<String> = cases.values().map(|case| case.path.clone()).collect();
        let setup = Setup { files: Some(&files), ..Setup::new(Side::Red, self.overlay) };
        let outcomes = match self.group.try_open(setup, &mut Plan::default())? {
            Ok(bench) => self.confirmed(&bench, &cases)?,
            // The base's own code is at fault, and no test can do better there.
            Err(errors)
                if errors.iter().all(|error| !error.places.is_empty()) && !errors.is_empty() =>
            {
                cases.keys().map(|&id| (id, missing(errors[0].message.clone()))).collect()
            }
            Err(errors) => return Err(self.group.does_not_build(Side::Red, &errors)),
        };
        for test in tests {
            test.on_base = outcomes
                .get(test.id.as_str())
                .map(|outcome| self.group.tidied(outcome))
                .or(test.on_base.take());
        }
        Ok(())
    }

    /// A failure is dropped unless it repeats while the test, run the same way, passes on the candidate.
    fn confirmed<'c>(
        &self,
        bench: &Bench,
        cases: &HashMap<&'c str, &'c Case>,
    ) -> Result<HashMap<&'c str, Outcome>> {
        let mut outcomes = self.observe(bench, cases)?;
        // No rhythm can have made these red, so one round is enough for them.
        let unbuilt: HashSet<&str> =
            bench.pruned.iter().map(|test| test.case.id.as_str()).collect();
        let started = Instant::now();
        for round in 0..3 {
            let is_red = |id: &str| {
                outcomes[id].failure().is_some()
                    && (round == 0 || !unbuilt.contains(id))
                    && self.green.outcomes[id] == Outcome::Passed
            };
            let red: HashMap<&str, &Case> =
                cases.iter().filter(|(id, _)| is_red(id)).map(|(id, case)| (*id, *case)).collect();
            if red.is_empty() || round > 1 && started.elapsed() > CONFIRMING {
                break;
            }
            // The sides take turns to go first, so that a test which fails in a rhythm cannot keep step.
            let (on_base, on_candidate) = if round % 2 == 0 {
                (self.observe(bench, &red)?, self.observe(self.green_bench, &red)?)
            } else {
                let on_candidate = self.observe(self.green_bench, &red)?;
                (self.observe(bench, &red)?, on_candidate)
            };
            for id in red.keys().filter(|id| {
                on_base[*id].failure().is_none() || on_candidate[*id] != Outcome::Passed
            }) {
                outcomes.insert(id, Outcome::Skipped);
            }
        }
        Ok(outcomes)
    }

    fn observe<'c>(
        &self,
        bench: &Bench,
        cases: &HashMap<&'c str, &'c Case>,
    ) -> Result<HashMap<&'c str, Outcome>> {
        let names: HashSet<(&str, &str)> =
            cases.values().map(|case| (case.path.as_str(), case.name.as_str())).collect();
        let pick = |case: &Case| {
            cases.contains_key(case.id.as_str())
                || case.name.is_empty()
                || case.id == format!("{}::{}", case.path, case.name)
                    && names.contains(&(&case.path, &case.name))
        };
        let survey =
            self.group.workshop.supervisor.within(self.green.patience(), || bench.survey(&pick))?;
        let Some(survey) = survey.filter(|survey| survey.unfinished.is_none()) else {
            return self.one_by_one(bench, cases);
        };
        let seen: HashMap<&str, &Outcome> =
            survey.tests.iter().map(|test| (test.case.id.as_str(), &test.outcome)).collect();
        let outcome = |case: &Case| {
            let stand_ins = [format!("{}::{}", case.path, case.name), case.path.clone()];
            let cause = stand_ins
                .iter()
                .find_map(|id| seen.get(id.as_str())?.failure())
                .map(|failure| failure.output.clone());
            let absent = || {
                missing(
                    cause.unwrap_or_else(|| "the test needs source that the base lacks".to_owned()),
                )
            };
            seen.get(case.id.as_str()).map_or_else(absent, |&outcome| outcome.clone())
        };
        Ok(cases.iter().map(|(id, case)| (*id, outcome(case))).collect())
    }

    /// For a base on which some test hangs or crashes, which may be the very fault that is fixed.
    fn one_by_one<'c>(
        &self,
        bench: &Bench,
        cases: &HashMap<&'c str, &'c Case>,
    ) -> Result<HashMap<&'c str, Outcome>> {
        let mut outcomes = HashMap::new();
        for field in &self.green.fields {
            for (test, (id, case)) in field
                .survey
                .tests
                .iter()
                .filter_map(|test| Some((test, cases.get_key_value(test.case.id.as_str())?)))
            {
                let trial = Trial {
                    setting: Setting::default(),
                    tests: &[case],
                    fresh: false,
                    repeatable: &[],
                    timeout: (test.took * 10 + Duration::from_secs(3)).into(),
                };
                let outcome = match bench.suites[field.project]
                    .as_ref()
                    .map(|suite| suite.trial(&trial))
                    .transpose()?
                {
                    Some(Ending::Passed) => Outcome::Passed,
                    Some(Ending::Failed { failure, .. } | Ending::Repeated { failure, .. }) => {
                        Outcome::Failed(failure)
                    }
                    Some(Ending::TimedOut { .. }) => Outcome::Failed(Failure {
                        kind: Red::Error,
                        exit_code: 124,
                        output: "the test does not end".to_owned(),
                    }),
                    Some(Ending::Broken(_)) | None => Outcome::Skipped,
                };
                outcomes.insert(*id, outcome);
            }
        }
        Ok(outcomes)
    }
}
