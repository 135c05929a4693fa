//! Which tests can notice a mutant, the likeliest killer first. The order does not depend on timing,
//! apart from one coarse class, so that every check of a change finds the same killers.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use super::plan::{Plan, number};
use crate::evidence::Outcome;
use crate::lang::runner::{Observed, Pick, Survey};
use crate::lang::switch::DEFAULTS_READ;
use crate::path::split;

pub struct Ranking {
    /// The passing tests, by their index in the survey.
    all: Vec<usize>,
    /// Those that reach each site or, for one whose effect outlasts a test, that are nearest to it.
    by_site: HashMap<u32, Vec<usize>>,
    /// For the sites that any test may notice. Among the others, names are the best guide.
    subjects: HashMap<u32, BTreeSet<String>>,
    favoured: HashSet<usize>,
    /// Each test's id, in lower case.
    ids: Vec<String>,
}

impl Ranking {
    /// The `favoured` tests go first, then those in files named after the mutated ones.
    pub fn of(survey: &Survey, favoured: Pick, plan: &Plan) -> Self {
        let tests = &survey.tests;
        let stems: BTreeSet<&str> = plan.mutants.iter().map(|it| stem(&it.mutant.path)).collect();
        let mut all: Vec<usize> =
            (0..tests.len()).filter(|&it| tests[it].outcome == Outcome::Passed).collect();
        let favoured: HashSet<usize> =
            all.iter().copied().filter(|&test| favoured(&tests[test].case)).collect();
        all.sort_by_cached_key(|&test| {
            let Observed { case, reach, .. } = &tests[test];
            let named = stems.iter().any(|stem| split(&case.path).1.contains(stem));
            (!favoured.contains(&test), reach.sites.is_empty(), !named)
        });
        let (near, open) = lasting_sites(survey, plan);
        let mut by_site: HashMap<u32, Vec<usize>> = HashMap::new();
        for &test in &all {
            let reached = &tests[test].reach.sites;
            for &site in
                reached.iter().chain(reached.iter().filter_map(|it| near.get(it)).flatten())
            {
                by_site.entry(site).or_default().push(test);
            }
        }
        by_site.values_mut().for_each(Vec::dedup);
        by_site.values_mut().chain([&mut all]).for_each(|order| take_turns(tests, order));
        let ids = tests.iter().map(|test| test.case.id.to_lowercase()).collect();
        Self { all, by_site, subjects: subjects(plan, &open), favoured, ids }
    }

    /// Whether one of the surveyed `tests` is quick enough, or likely enough to kill, for a first try.
    pub fn is_worth_a_try(&self, tests: &[Observed], test: usize) -> bool {
        !is_slow(&tests[test]) || self.favoured.contains(&test)
    }

    /// Whether any test may notice a mutant at `site`.
    pub fn is_open(&self, site: u32) -> bool {
        self.subjects.contains_key(&site)
    }

    /// Those of the surveyed `tests` for a mutant at `site`, or anywhere if that is unknown.
    pub fn hunters(&self, tests: &[Observed], site: Option<u32>) -> Vec<usize> {
        let Some(site) = site else { return self.all.clone() };
        let near = self.by_site.get(&site).cloned().unwrap_or_default();
        let Some(subject) = self.subjects.get(&site) else { return near };
        let is_near: HashSet<&usize> = near.iter().collect();
        let far = self.all.iter().filter(|test| !is_near.contains(test)).copied().collect();
        let by_name = |mut order: Vec<usize>| {
            order.sort_by_cached_key(|&test| {
                Reverse(subject.iter().filter(|word| self.ids[test].contains(*word)).count())
            });
            take_turns(tests, &mut order);
            order
        };
        [near, far].map(by_name).concat()
    }
}

/// Of the sites whose effect outlasts a test: those that each reached site leads to, and those that
/// any test may notice. A default is not among these, as it acts only in a call or when it is read.
fn lasting_sites(survey: &Survey, plan: &Plan) -> (HashMap<u32, Vec<u32>>, HashSet<u32>) {
    let (mut near, mut open): (HashMap<u32, Vec<u32>>, _) = (HashMap::new(), HashSet::new());
    for (site, found) in (1..).zip(&plan.sites).filter(|&(site, _)| survey.outlasts(site)) {
        let entry = found.entry.filter(|&entry| plan.sites[entry].usable).map(number);
        let ways = entry.into_iter().chain(found.is_default.then_some(DEFAULTS_READ));
        if !found.is_default || entry.is_none() || ways.clone().any(|way| survey.outlasts(way)) {
            open.insert(site);
        }
        ways.for_each(|way| near.entry(way).or_default().push(site));
    }
    (near, open)
}

fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or("").trim_matches('_')
}

/// For each wanted site with a mutant, the words that a test of it may have in its name.
fn subjects(plan: &Plan, wanted: &HashSet<u32>) -> HashMap<u32, BTreeSet<String>> {
    const NEAR: usize = 80;
    let mut subjects: HashMap<u32, BTreeSet<String>> = HashMap::new();
    for planned in &plan.mutants {
        let Some(site) = planned.site.map(number).filter(|site| wanted.contains(site)) else {
            continue;
        };
        let (source, mutant) = (&planned.source, &planned.mutant);
        let owner = mutant.function.as_deref().or_else(|| source.constant_at(mutant.start_byte));
        let code = Some(&source.text[planned.unit.clone()]).filter(|code| code.len() < NEAR);
        let words = [Some(stem(&mutant.path)), owner, code].into_iter().flatten();
        let words = words.flat_map(|text| text.split(|c: char| !c.is_alphabetic()));
        subjects
            .entry(site)
            .or_default()
            .extend(words.filter(|it| it.len() > 2).map(str::to_lowercase));
    }
    subjects
}

/// The rows of one table tend to agree, so each test function gets its turn before any has two.
fn take_turns(tests: &[Observed], order: &mut [usize]) {
    let mut turns: HashMap<(&str, &str), usize> = HashMap::new();
    let mut turn = |test: usize| {
        *turns
            .entry((&tests[test].case.path, &tests[test].case.name))
            .and_modify(|turn| *turn += 1)
            .or_default()
    };
    let mut ranks: Vec<_> =
        order.iter().map(|&test| ((is_slow(&tests[test]), turn(test)), test)).collect();
    ranks.sort_by_key(|(rank, _)| *rank);
    order.iter_mut().zip(ranks).for_each(|(place, (_, test))| *place = test);
}

fn is_slow(test: &Observed) -> bool {
    test.took > Duration::from_millis(500)
        || test.reach.hits > 100_000
        || test.reach.starts_a_process
}
