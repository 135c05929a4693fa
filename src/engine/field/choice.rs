//! Which of a field's tests a mutant meets, and how they are shared out.

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;

use super::Field;
use crate::lang::runner::Survey;

/// Running such a test twice more costs less than a new process for it.
const QUICK: Duration = Duration::from_millis(3);
/// How many tests a glance takes.
const GLANCE: usize = 8;
const SHORTEST_LEG: Duration = Duration::from_millis(150);

impl Field<'_> {
    /// The tests that could notice a mutant at `site`, or anywhere if that is unknown.
    pub fn hunters(&self, site: Option<u32>) -> Vec<usize> {
        let mut tests = self.ranking.hunters(&self.survey.tests, site);
        tests.retain(|&test| !self.is_aside(test));
        tests
    }

    /// The first few of `tests` that are worth a try. Quick ones come in the suite's order, file by
    /// file, in which a failure can be confirmed on the spot.
    pub fn glance(&self, mut tests: Vec<usize>) -> Vec<usize> {
        let all = &self.survey.tests;
        tests.retain(|&test| self.ranking.is_worth_a_try(all, test));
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
        // Each part sets up any shared fixture again.
        let (all, shortest) = (self.usual(&tests), SHORTEST_LEG.max(4 * self.slowest));
        if jobs < 2 || all < 2 * shortest {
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
                    room = share.max(shortest);
                }
            }
            room = room.saturating_sub(length);
        }
        legs
    }
}
