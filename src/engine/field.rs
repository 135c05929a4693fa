//! The surveyed tests of one suite, and how far each can be believed.
//!
//! A kill stands only when the same test passes with no mutant on, and fails with it a second time.
//! A test that ever disagrees with itself is a suspect from then on: it runs with nothing beside it,
//! and everything that it says is tried again. If it still disagrees it is set aside.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::bench::{Group, Part};
use super::plan::Plan;
use super::ranking::{Ranking, is_slow};
use crate::evidence::Outcome;
use crate::lang::runner::{Case, Ending, Pick, Suite, Survey, Trial};
use crate::lang::switch::Setting;
use crate::process::{Timeout, pool, trace};
use crate::sandbox::Sandbox;
use crate::verdict::Red;

/// How many times its usual hits or time a test may take, at first and when that is confirmed.
const ALLOWANCE: [u32; 2] = [10, 100];
const TIME_ALLOWANCE: [u32; 2] = [5, 15];
/// Running such a test twice more costs less than a new process for it.
const QUICK: Duration = Duration::from_millis(3);
const SHORTEST_LEG: Duration = Duration::from_millis(150);
/// How many tests a glance takes.
const GLANCE: usize = 8;
/// Added to a test's usual time. Waiting gets more, since a busy machine looks the same.
const TIME_FLOOR: Timeout =
    Timeout { any: Duration::from_millis(400), busy: Duration::from_millis(100) };

pub struct Field<'a> {
    pub project: usize,
    /// Whether these are the project's slow tests or its quick ones.
    pub slow: bool,
    suite: &'a dyn Suite,
    pub survey: Survey,
    sandbox: &'a Sandbox,
    lost_files: AtomicBool,
    ranking: Ranking,
    standing: Vec<Standing>,
    free_hits: u64,
    /// The most that a test has taken by itself beyond its time in the survey, where an earlier test
    /// had paid for a shared fixture or a late import.
    set_up: Mutex<Duration>,
    /// Held for writing by a trial that must run alone.
    floor: RwLock<()>,
}

#[derive(Default)]
struct Standing {
    /// The tests to run for it, itself last, warm and fresh. Empty if it cannot pass again.
    company: [OnceLock<Vec<usize>>; 2],
    suspect: AtomicBool,
    aside: AtomicBool,
}

/// A mutant, and the suite in which it can be switched on or is built in.
#[derive(Clone, Copy)]
pub struct Quarry<'a> {
    pub suite: &'a dyn Suite,
    /// Its site and arm, unless it is built in.
    pub switch: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Killer {
    pub test: usize,
    pub by_assertion: bool,
    /// Whether the test was already a suspect.
    pub careful: bool,
}

impl<'a> Field<'a> {
    pub fn new(
        group: &'a Group,
        (project, suite, slow): Part<'a>,
        survey: Survey,
        favoured: Pick,
        plan: &Plan,
    ) -> Self {
        Self {
            project,
            slow,
            suite,
            sandbox: group.workshop.sandbox,
            lost_files: AtomicBool::new(false),
            ranking: Ranking::of(&survey, favoured, plan),
            standing: survey.tests.iter().map(|_| Standing::default()).collect(),
            survey,
            free_hits: group.language.dialect().free_hits,
            set_up: Mutex::default(),
            floor: RwLock::default(),
        }
    }

    pub fn quarry(&self, site: u32, arm: u32) -> Quarry<'a> {
        Quarry { suite: self.suite, switch: Some((site, arm)) }
    }

    /// The tests that could notice a mutant at `site`, or anywhere if that is unknown.
    pub fn hunters(&self, site: Option<u32>) -> Vec<usize> {
        let mut tests = self.ranking.hunters(&self.survey.tests, site);
        tests.retain(|&test| !self.is_aside(test));
        tests
    }

    /// The first few of `tests` that are not slow. Quick ones come in the suite's order, file by
    /// file, in which a failure can be confirmed on the spot.
    pub fn glance(&self, mut tests: Vec<usize>) -> Vec<usize> {
        let all = &self.survey.tests;
        tests.retain(|&test| !is_slow(&all[test]));
        tests.truncate(GLANCE);
        if tests.iter().all(|&test| all[test].took < QUICK) {
            let files: Vec<&String> = tests.iter().map(|&test| &all[test].case.path).collect();
            tests.sort_by_key(|&test| {
                (files.iter().position(|it| **it == all[test].case.path), test)
            });
        }
        tests
    }

    /// Whether the tests run the code at `site`, or load it.
    pub fn reaches(&self, site: u32) -> bool {
        if self.survey.outlasts(site) {
            (0..self.standing.len()).any(|test| self.is_believed(test))
        } else {
            !self.hunters(Some(site)).is_empty()
        }
    }

    /// The sites whose mutants `test` could notice, some of them twice.
    pub fn sites_for(&self, test: usize) -> impl Iterator<Item = u32> {
        let Survey { tests, at_load, shared, .. } = &self.survey;
        let believed = self.is_believed(test);
        tests[test]
            .reach
            .sites
            .iter()
            .chain(at_load)
            .chain(shared)
            .copied()
            .filter(move |_| believed)
    }

    /// Tell the suite how long `jobs` workers may take, given the hunters of each mutant.
    pub fn expect(
        &self,
        hunts: &(impl Iterator<Item = Vec<usize>> + Clone),
        jobs: usize,
    ) -> Result<()> {
        let work = |hunters: Vec<usize>| {
            let took = |&test: &usize| self.survey.tests[test].took.saturating_sub(2 * QUICK);
            // A kill costs about the first test twice, and a fifth or so run on to the last.
            2 * hunters.first().map(took).unwrap_or_default()
                + hunters.iter().map(took).sum::<Duration>() / 5
        };
        let jobs = u32::try_from(jobs.max(1))?;
        self.suite.expect(&|| hunts.clone().map(work).sum::<Duration>() / jobs)
    }

    /// `tests` in parts that are each worth a worker of their own, a few for each of `jobs`.
    pub fn legs(&self, tests: Vec<usize>, jobs: usize) -> Vec<Vec<usize>> {
        let all = self.usual(&tests);
        if jobs < 2 || all < 2 * SHORTEST_LEG {
            return vec![tests];
        }
        let share = all / u32::try_from(4 * jobs).unwrap_or(u32::MAX);
        let mut bundles: IndexMap<&str, Vec<usize>> = IndexMap::new();
        for test in tests {
            bundles.entry(self.suite.bundle(&self.survey.tests[test].case)).or_default().push(test);
        }
        let (mut legs, mut room): (Vec<Vec<usize>>, _) = (Vec::new(), Duration::ZERO);
        for bundle in bundles.into_values() {
            let length = self.usual(&bundle);
            match legs.last_mut() {
                Some(leg) if !room.is_zero() => leg.extend(bundle),
                _ => {
                    legs.push(bundle);
                    room = share.max(SHORTEST_LEG);
                }
            }
            room = room.saturating_sub(length);
        }
        legs
    }

    /// The first of `tests` that can be believed to kill the mutant.
    pub fn killer(&self, quarry: Quarry, mut tests: Vec<usize>) -> Result<Option<Killer>> {
        while !tests.is_empty() {
            let (position, hung) = match self.trial(quarry, &tests, 0)? {
                Ending::Passed => break,
                Ending::Broken(why) => bail!("the test runner failed while a mutant was on: {why}"),
                Ending::Repeated { test, failure } => {
                    let by_assertion = failure.kind == Red::Assertion;
                    return Ok(Some(Killer { test: tests[test], by_assertion, careful: false }));
                }
                Ending::Failed { test, ref failure, .. } => (test, failure.kind == Red::Error),
                Ending::TimedOut { test, .. } => (test, true),
            };
            let test = tests.remove(position.min(tests.len() - 1));
            if let Some(killer) = self.confirm(quarry, test, hung)? {
                return Ok(Some(killer));
            }
            tests.retain(|&test| !self.is_aside(test));
        }
        Ok(None)
    }

    /// `hung` tells that the first failure may have been a limit, which is now ten times as far.
    fn confirm(&self, quarry: Quarry, test: usize, hung: bool) -> Result<Option<Killer>> {
        let fresh = self.is_fresh(quarry);
        let company = self.company(test, fresh)?;
        let careful = self.is_suspect(test);
        let mut by_assertion = false;
        // The controls grow in number, so that a test which fails in a rhythm cannot keep step.
        for controls in if careful { 1..4 } else { 0..1 } {
            let mut steady = !company.is_empty();
            for _ in 0..controls {
                steady = steady && self.control(&company, fresh)?;
            }
            if !steady {
                self.standing[test].aside.store(true, Ordering::Relaxed);
                return Ok(None);
            }
            let built_in = quarry.switch.is_none();
            match self.trial(quarry, &company, 1)? {
                Ending::Failed { failure, reached, .. } if reached || built_in => {
                    by_assertion = failure.kind == Red::Assertion;
                }
                Ending::TimedOut { reached, .. } if reached || built_in => by_assertion = false,
                Ending::Passed if careful || hung || company.len() > 1 => return Ok(None),
                _ if careful => return Ok(None),
                _ => {
                    self.suspect(test);
                    return self.confirm(quarry, test, hung);
                }
            }
        }
        Ok(Some(Killer { test, by_assertion, careful }))
    }

    /// A test alone if it passes so, else after the earlier tests of its file.
    fn company(&self, test: usize, fresh: bool) -> Result<Vec<usize>> {
        let known = &self.standing[test].company[usize::from(fresh)];
        if let Some(company) = known.get() {
            return Ok(company.clone());
        }
        let mut company = vec![test];
        if !self.control(&company, fresh)? {
            self.suspect(test);
            if !self.control(&company, fresh)? {
                let tests = &self.survey.tests;
                company = (0..=test)
                    .filter(|&it| {
                        tests[it].case.path == tests[test].case.path
                            && tests[it].outcome == Outcome::Passed
                    })
                    .collect();
                if !self.control(&company, fresh)? {
                    company.clear();
                }
            }
        }
        Ok(known.get_or_init(|| company).clone())
    }

    /// Whether `tests` pass with no mutant on.
    fn control(&self, tests: &[usize], fresh: bool) -> Result<bool> {
        let passes =
            || -> Result<bool> { Ok(matches!(self.run_plain(tests, fresh)?, Ending::Passed)) };
        Ok(passes()? || self.loses_files()? && passes()?)
    }

    /// Whether files have ever gone from the copy. Any test may have failed for lack of them.
    fn loses_files(&self) -> Result<bool> {
        let _alone = self.floor.write().unwrap_or_else(PoisonError::into_inner);
        if self.sandbox.mend()? {
            self.lost_files.store(true, Ordering::Relaxed);
            (0..self.standing.len()).for_each(|test| self.suspect(test));
        }
        Ok(self.lost_files.load(Ordering::Relaxed))
    }

    /// Run `tests` with no mutant on, in `copies` processes side by side, and suspect those that fail.
    /// That is how tests which share a port, a file or a database show themselves.
    pub fn control_side_by_side(&self, tests: &[usize], copies: usize) -> Result<()> {
        let one_copy = || {
            let mut left: Vec<usize> =
                tests.iter().copied().filter(|&test| !self.is_suspect(test)).collect();
            while !left.is_empty() {
                match self.run_plain(&left, false)? {
                    Ending::Failed { test, .. }
                    | Ending::Repeated { test, .. }
                    | Ending::TimedOut { test, .. } => {
                        if self.loses_files()? {
                            break;
                        }
                        let rest = left.split_off((test + 1).min(left.len()));
                        left.last().into_iter().for_each(|&test| self.suspect(test));
                        left = rest;
                    }
                    Ending::Passed => break,
                    Ending::Broken(why) => bail!("the test runner failed: {why}"),
                }
            }
            Ok(())
        };
        pool::map(copies, &vec![(); copies], |()| one_copy()).map(drop)
    }

    fn trial(&self, quarry: Quarry, tests: &[usize], round: usize) -> Result<Ending> {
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
    fn run_plain(&self, tests: &[usize], fresh: bool) -> Result<Ending> {
        let slowest = self.survey.tests.iter().map(|test| test.took).max().unwrap_or_default();
        let timeout = (self.usual(tests) + slowest + TIME_FLOOR.any) * TIME_ALLOWANCE[1];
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

    fn usual(&self, tests: &[usize]) -> Duration {
        tests.iter().map(|&test| self.survey.tests[test].took).sum()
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

    /// The positions of the quick tests that follow only tests which the suite too runs before them.
    /// What another order leaves behind could fake a kill.
    fn repeatable(&self, tests: &[usize]) -> Vec<usize> {
        let mut latest = 0;
        let can_repeat = |&position: &usize| {
            let test = tests[position];
            latest = latest.max(test);
            latest == test && self.survey.tests[test].took < QUICK && !self.is_suspect(test)
        };
        (0..tests.len()).filter(can_repeat).collect()
    }

    fn is_fresh(&self, quarry: Quarry) -> bool {
        quarry.switch.is_some_and(|(site, _)| self.is_at_load(site))
    }

    /// Whether the mutants at `site` must be on while the code loads.
    pub fn is_at_load(&self, site: u32) -> bool {
        self.survey.at_load.contains(&site) && self.ranking.is_open(site)
    }

    fn suspect(&self, test: usize) {
        self.standing[test].suspect.store(true, Ordering::Relaxed);
    }

    pub fn is_suspect(&self, test: usize) -> bool {
        self.standing[test].suspect.load(Ordering::Relaxed)
    }

    fn is_believed(&self, test: usize) -> bool {
        self.survey.tests[test].outcome == Outcome::Passed && !self.is_aside(test)
    }

    pub fn is_aside(&self, test: usize) -> bool {
        self.standing[test].aside.load(Ordering::Relaxed)
    }

    pub fn set_aside(&self) -> impl Iterator<Item = &Case> {
        (0..self.standing.len())
            .filter(|&test| self.is_aside(test))
            .map(|test| &self.survey.tests[test].case)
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
