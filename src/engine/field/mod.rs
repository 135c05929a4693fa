//! The surveyed tests of one suite, and how far each can be believed.
//!
//! A kill stands only when the same test passes with no mutant on, and fails with it a second time.
//! A test that ever disagrees with itself is a suspect from then on: it runs with nothing beside it,
//! and everything that it says is tried again. If it still disagrees it is set aside.

mod choice;
mod runs;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use anyhow::{Result, bail};

use super::bench::{Group, Part};
use super::plan::Plan;
use super::ranking::Ranking;
use crate::evidence::Outcome;
use crate::lang::runner::{Case, Ending, Pick, Suite, Survey};
use crate::process::pool;
use crate::sandbox::Sandbox;
use crate::verdict::Red;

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
    /// The time of the slowest test, which may have set up a fixture that the others share.
    slowest: Duration,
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
            slowest: survey.tests.iter().map(|test| test.took).max().unwrap_or_default(),
            survey,
            free_hits: group.language.dialect().free_hits,
            set_up: Mutex::default(),
            floor: RwLock::default(),
        }
    }

    pub fn quarry(&self, site: u32, arm: u32) -> Quarry<'a> {
        Quarry { suite: self.suite, switch: Some((site, arm)) }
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

    fn usual(&self, tests: &[usize]) -> Duration {
        tests.iter().map(|&test| self.survey.tests[test].took).sum()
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
