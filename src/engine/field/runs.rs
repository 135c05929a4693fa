//! Running a field's tests, within limits that tell an endless mutant from a slow one.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Field, Quarry};
use crate::lang::runner::{Case, Ending, Suite, Trial};
use crate::lang::switch::Setting;
use crate::process::{Timeout, trace};

/// How many times its usual hits or time a test may take, at first and when that is confirmed.
const ALLOWANCE: [u32; 2] = [10, 100];
const TIME_ALLOWANCE: [u32; 2] = [5, 15];
/// Added to a test's usual time. Waiting gets more, since a busy machine looks the same.
const TIME_FLOOR: Timeout =
    Timeout { any: Duration::from_millis(400), busy: Duration::from_millis(100) };

impl Field<'_> {
    pub(super) fn trial(&self, quarry: Quarry, tests: &[usize], round: usize) -> Result<Ending> {
        let hits: u64 = tests.iter().map(|&test| self.survey.tests[test].reach.hits).sum();
        let limit = (hits + self.free_hits / 10).saturating_mul(ALLOWANCE[round].into());
        let fresh = self.is_fresh(quarry);
        let setting = quarry.switch.map_or_else(Setting::default, |(site, arm)| Setting {
            site,
            arm,
            // Hits made while loading are not in the tests' counts.
            limit: if fresh { limit.saturating_mul(100) } else { limit },
        });
        let allow = |floor: Duration| (self.usual(tests) + floor) * TIME_ALLOWANCE[round];
        let set_up = *self.set_up.lock().unwrap_or_else(PoisonError::into_inner);
        let can_switch_off = setting.arm != 0 && round == 0 && !fresh;
        let trial = Trial {
            setting,
            tests: &self.cases(tests),
            fresh,
            repeatable: &if can_switch_off { self.repeatable(tests) } else { Vec::new() },
            timeout: Timeout { any: allow(TIME_FLOOR.any), busy: allow(TIME_FLOOR.busy) }
                + 2 * set_up,
        };
        match self.run(quarry.suite, &trial, tests, round)?.0 {
            Ending::Broken(_) => Ok(self.run(quarry.suite, &trial, tests, round)?.0),
            ending => Ok(ending),
        }
    }

    /// Run `tests` with no mutant on, with time for whatever another test may have set up for them.
    pub(super) fn run_plain(&self, tests: &[usize], fresh: bool) -> Result<Ending> {
        let timeout = (self.usual(tests) + self.slowest + TIME_FLOOR.any) * TIME_ALLOWANCE[1];
        let trial = Trial {
            setting: Setting::default(),
            tests: &self.cases(tests),
            fresh,
            repeatable: &[],
            timeout: timeout.into(),
        };
        let (ending, took) = self.run(self.suite, &trial, tests, 1)?;
        if matches!(ending, Ending::Passed) {
            let mut set_up = self.set_up.lock().unwrap_or_else(PoisonError::into_inner);
            *set_up = took.saturating_sub(self.usual(tests)).max(*set_up);
        }
        Ok(ending)
    }

    fn cases(&self, tests: &[usize]) -> Vec<&Case> {
        tests.iter().map(|&test| &self.survey.tests[test].case).collect()
    }

    /// How `trial`, which is of `tests`, ended and how long it took once it had its turn.
    fn run(
        &self,
        suite: &dyn Suite,
        trial: &Trial,
        tests: &[usize],
        round: usize,
    ) -> Result<(Ending, Duration)> {
        let run = || {
            let started = Instant::now();
            let ending =
                trace::timed(|| suite.trial(trial), |ending| describe(trial, round, ending));
            Ok((ending?, started.elapsed()))
        };
        if tests.iter().any(|&test| self.is_suspect(test)) {
            let _alone = self.floor.write().unwrap_or_else(PoisonError::into_inner);
            if self.lost_files.load(Ordering::Relaxed) {
                self.sandbox.mend()?;
            }
            return run();
        }
        let _beside_others = self.floor.read().unwrap_or_else(PoisonError::into_inner);
        run()
    }

    /// The positions of the tests that follow only tests which the suite too runs before them.
    /// What another order leaves behind could fake a kill.
    fn repeatable(&self, tests: &[usize]) -> Vec<usize> {
        let mut latest = 0;
        let can_repeat = |&position: &usize| {
            let test = tests[position];
            latest = latest.max(test);
            latest == test && !self.is_suspect(test)
        };
        (0..tests.len()).filter(can_repeat).collect()
    }
}

fn describe(trial: &Trial, round: usize, ending: &Result<Ending>) -> String {
    let ended = match ending {
        Ok(Ending::Passed) => "passed".to_owned(),
        Ok(Ending::Failed { test, .. }) => format!("failed at {test}"),
        Ok(Ending::Repeated { test, .. }) => format!("repeated at {test}"),
        Ok(Ending::TimedOut { test, .. }) => format!("hung at {test}"),
        Ok(Ending::Broken(_)) | Err(_) => "broke".to_owned(),
    };
    let kind = if trial.fresh { "fresh trial" } else { "trial" };
    format!(
        "{kind}\tmutant {}, round {round}, {} tests, {ended}",
        trial.setting.arm,
        trial.tests.len()
    )
}
