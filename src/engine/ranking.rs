//! Which tests can notice a mutant, the likeliest killer first. The order does not depend on timing,
//! apart from one coarse class, so that every check of a change finds the same killers.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::edits::Edits;
use super::plan::{Plan, number};
use crate::evidence::{Edit, Outcome};
use crate::lang::runner::{Observed, Survey};
use crate::path::split;

pub struct Ranking {
    /// The passing tests, by their index in the survey.
    all: Vec<usize>,
    by_site: HashMap<u32, Vec<usize>>,
    /// For the sites whose effect outlasts a test. Any test may notice those, and names are the best guide.
    subjects: HashMap<u32, BTreeSet<String>>,
    /// Each test's id, in lower case.
    ids: Vec<String>,
}

impl Ranking {
    /// New and changed tests go first, then those in files named after the mutated ones.
    pub fn of(survey: &Survey, edits: &Edits, plan: &Plan) -> Self {
        let tests = &survey.tests;
        let stems: BTreeSet<&str> = plan.mutants.iter().map(|it| stem(&it.mutant.path)).collect();
        let mut all: Vec<usize> =
            (0..tests.len()).filter(|&it| tests[it].outcome == Outcome::Passed).collect();
        all.sort_by_cached_key(|&test| {
            let Observed { case, reach, .. } = &tests[test];
            let named = stems.iter().any(|stem| split(&case.path).1.contains(stem));
            (edits.edit(case) == Edit::Unchanged, reach.sites.is_empty(), !named)
        });
        let mut by_site: HashMap<u32, Vec<usize>> = HashMap::new();
        for &test in &all {
            tests[test]
                .reach
                .sites
                .iter()
                .for_each(|&site| by_site.entry(site).or_default().push(test));
        }
        by_site.values_mut().chain([&mut all]).for_each(|order| take_turns(tests, order));
        let is_lasting = |site| survey.at_load.contains(&site) || survey.shared.contains(&site);
        let ids = tests.iter().map(|test| test.case.id.to_lowercase()).collect();
        Self { all, by_site, subjects: subjects(plan, is_lasting), ids }
    }

    /// Those of the surveyed `tests` for a mutant at `site`, or anywhere if that is unknown.
    pub fn hunters(&self, tests: &[Observed], site: Option<u32>) -> Vec<usize> {
        let Some(site) = site else { return self.all.clone() };
        let Some(subject) = self.subjects.get(&site) else {
            return self.by_site.get(&site).cloned().unwrap_or_default();
        };
        let mut everyone = self.all.clone();
        everyone.sort_by_cached_key(|&test| {
            let named =
                subject.iter().filter(|word| self.ids[test].contains(word.as_str())).count();
            Reverse(named + usize::from(tests[test].reach.sites.contains(&site)))
        });
        take_turns(tests, &mut everyone);
        everyone
    }
}

fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or("").trim_matches('_')
}

/// For each wanted site with a mutant, the words that a test of it may have in its name.
fn subjects(plan: &Plan, wanted: impl Fn(u32) -> bool) -> HashMap<u32, BTreeSet<String>> {
    const NEAR: usize = 80;
    let mut subjects: HashMap<u32, BTreeSet<String>> = HashMap::new();
    for planned in &plan.mutants {
        let Some(site) = planned.site.map(number).filter(|&site| wanted(site)) else { continue };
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
