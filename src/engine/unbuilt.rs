//! Changed code that cannot run here, being for another platform or behind a feature that is off.

use std::collections::HashSet;

use super::bench::Bench;
use super::plan::{Plan, Planned};
use super::study::Study;
use crate::lang::outline::{Span, contains};
use crate::verdict::MutantStatus;

pub struct Unbuilt<'a> {
    bench: &'a Bench<'a>,
    /// The sites that the compiler left out.
    sites: HashSet<usize>,
}

impl<'a> Unbuilt<'a> {
    pub fn of(bench: &'a Bench<'a>) -> Self {
        let forks = bench
            .instrumented
            .iter()
            .flat_map(|(path, file)| file.forks.iter().map(move |fork| (path, fork)));
        let is_built = |path: &str, span| {
            bench.suites.iter().flatten().any(|suite| suite.is_built(path, span))
        };
        Self {
            bench,
            sites: forks
                .filter(|(path, (_, span))| !is_built(path, span))
                .map(|(_, (site, _))| *site)
                .collect(),
        }
    }

    pub fn holds(&self, planned: &Planned) -> bool {
        let left_out = match planned.site {
            Some(site) => self.sites.contains(&site),
            None => !self
                .bench
                .suites
                .iter()
                .flatten()
                .any(|suite| suite.has_file(&planned.mutant.path)),
        };
        left_out || planned.platform_only && planned.mutant.status == MutantStatus::Uncovered
    }

    /// Whether the change has nothing else. The body of a function around such code says nothing of it.
    pub fn is_all_of(&self, plan: &Plan, study: &Study) -> bool {
        let ours: Vec<&Planned> =
            plan.mutants.iter().filter(|planned| self.holds(planned)).collect();
        if ours.is_empty() {
            return !plan.sites.is_empty() && self.sites.len() == plan.sites.len();
        }
        let is_ours = |path: &str, token: &Span| {
            ours.iter().any(|it| it.mutant.path == path && contains(&it.unit, token))
        };
        ours.len() == plan.mutants.len()
            || study.new_tokens().all(|(path, token)| is_ours(path, token))
    }
}
