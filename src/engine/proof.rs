//! Finding a mutant that a red test kills, where its failure on the base alone is no receipt.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::bench::{Group, Setup};
use super::field::Field;
use super::hunt::{build_in, built_in};
use super::plan::{Plan, Planned, number};
use crate::evidence::{Edit, Kill, Outcome, Test};
use crate::lang::runner::Side;
use crate::process::pool;
use crate::sandbox::Overlay;
use crate::verdict::{MutantStatus, Red};

/// Once the change has a receipt, each further test gets this many mutants to prove itself on.
const SPARE_TRIES: usize = 3;

pub struct Proof<'a> {
    group: &'a Group<'a>,
    plan: &'a Plan,
    /// Each test's field and its position there, in the green run's order.
    places: Vec<(&'a Field<'a>, usize)>,
    /// The indices of the viable mutants, the most telling first.
    mutants: Vec<usize>,
    /// For each site, the positions in `mutants` of its own.
    by_site: HashMap<u32, Vec<usize>>,
    /// Whether each red test needs a kill, even one that has a receipt without.
    every: bool,
}

impl<'a> Proof<'a> {
    pub fn new(group: &'a Group, fields: &'a [Field], plan: &'a Plan, every: bool) -> Self {
        let places =
            fields.iter().flat_map(|it| (0..it.survey.tests.len()).map(move |test| (it, test)));
        let mutant = |index: usize| &plan.mutants[index].mutant;
        let mut mutants: Vec<usize> = (0..plan.mutants.len())
            .filter(|&it| mutant(it).status != MutantStatus::Unviable)
            .collect();
        mutants.sort_by_key(|&it| (!mutant(it).restores_base, mutant(it).operator != "body"));
        let mut by_site: HashMap<u32, Vec<usize>> = HashMap::new();
        for (position, &index) in mutants.iter().enumerate() {
            if let Some(site) = plan.mutants[index].site {
                by_site.entry(number(site)).or_default().push(position);
            }
        }
        Self { group, plan, places: places.collect(), mutants, by_site, every }
    }

    /// Fill in `kill` for the tests that need one. `tests` are in the green run's order.
    pub fn find(&self, tests: &mut [Test]) -> Result<()> {
        let has_receipt = |tests: &[Test]| tests.iter().any(|test| test.receipt().is_some());
        let mut enough = has_receipt(tests) && !self.every;
        let (mut functions, mut later) = (HashSet::new(), Vec::new());
        for (index, test) in tests.iter_mut().enumerate().filter(|(_, test)| self.wants(test)) {
            let (field, position) = self.places[index];
            let case = &field.survey.tests[position].case;
            let first_row = functions.insert((&case.path, &case.name));
            if self.every {
                later.push((index, usize::MAX));
            } else if enough {
                later.push((index, SPARE_TRIES * usize::from(first_row)));
            } else {
                test.kill = self.kill(index, test, usize::MAX)?;
                enough = test.receipt().is_some();
            }
        }
        let kills = pool::map(self.group.workshop.jobs, &later, |&(index, tries)| {
            self.kill(index, &tests[index], tries)
        })?;
        later.iter().zip(kills).for_each(|(&(index, _), kill)| tests[index].kill = kill);

        let unswitched =
            self.mutants.iter().map(|&it| &self.plan.mutants[it]).filter(|it| it.site.is_none());
        for planned in unswitched {
            if has_receipt(tests) && !self.every || !tests.iter().any(|test| self.wants(test)) {
                break;
            }
            self.try_built_in(planned, tests)?;
        }
        Ok(())
    }

    fn wants(&self, test: &Test) -> bool {
        let red = test.on_base.as_ref().and_then(Outcome::failure);
        let could =
            red.is_some_and(|red| red.kind != Red::MissingSymbol || test.edit != Edit::Unchanged);
        could
            && test.outcome == Outcome::Passed
            && (test.receipt().is_none() || self.every && test.kill.is_none())
    }

    /// The best kill of the test at `index`, on at most `tries` of the mutants that it could notice.
    fn kill(&self, index: usize, test: &Test, tries: usize) -> Result<Option<Kill>> {
        let (field, position) = self.places[index];
        let sites = field.sites_for(position);
        let mut order: Vec<(usize, u32)> = sites
            .flat_map(|site| {
                self.by_site.get(&site).into_iter().flatten().map(move |&it| (it, site))
            })
            .collect();
        order.sort_unstable();
        order.dedup();
        let mut test = test.clone();
        for (index, site) in
            order.into_iter().take(tries).map(|(it, site)| (self.mutants[it], site))
        {
            let Planned { mutant, by_assertion, .. } = &self.plan.mutants[index];
            let by_assertion = if mutant.killed_by.as_ref() == Some(&test.id) {
                Some(*by_assertion)
            } else {
                let quarry = field.quarry(site, number(index));
                field.killer(quarry, vec![position])?.map(|killer| killer.by_assertion)
            };
            if let Some(by_assertion) = by_assertion {
                test.kill = Some(Kill { mutant: mutant.id.clone(), by_assertion });
                if !self.wants(&test) {
                    break;
                }
            }
        }
        Ok(test.kill)
    }

    fn try_built_in(&self, planned: &Planned, tests: &mut [Test]) -> Result<()> {
        let nothing = Overlay::new();
        let Some(bench) = build_in(self.group, Setup::new(Side::Spare, &nothing), planned)? else {
            return Ok(());
        };
        for (test, &(field, position)) in
            tests.iter_mut().zip(&self.places).filter(|(test, _)| self.wants(test))
        {
            if let Some(quarry) = built_in(&bench, field)
                && let Some(killer) = field.killer(quarry, vec![position])?
            {
                test.kill = Some(Kill {
                    mutant: planned.mutant.id.clone(),
                    by_assertion: killer.by_assertion,
                });
            }
        }
        Ok(())
    }
}
