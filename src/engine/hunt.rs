//! The scheduler: which mutant meets which tests, and when.

use std::time::Duration;

use anyhow::Result;

use super::bench::{Bench, Group, Setup};
use super::field::{Field, Killer, Quarry};
use super::plan::{Plan, Planned, number};
use super::sides::with_decoy;
use crate::lang::outline::replace_all;
use crate::process::{pool, trace};
use crate::sandbox::Content;
use crate::verdict::MutantStatus;

/// Neighbours go to one worker in turn, so that the last killer can go first and every check of the
/// same change still finds the same killers.
const NEIGHBOURS: usize = 4;
/// A small change has fewer neighbours to a run, so that there are at least this many to share out.
const RUNS: usize = 8;
/// Killers that take less than this together are put to their control a second time.
const CHEAP: Duration = Duration::from_millis(100);

/// Which of the tests that could notice a mutant meet it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// The likeliest few. Only a kill means anything.
    Glance,
    Full,
}

/// The indices of the viable mutants that `wanted` accepts, in runs of neighbours from one function.
pub fn batches(plan: &Plan, wanted: impl Fn(&Planned) -> bool) -> Vec<Vec<usize>> {
    let is_due =
        |planned: &Planned| planned.mutant.status != MutantStatus::Unviable && wanted(planned);
    let viable: Vec<usize> =
        (0..plan.mutants.len()).filter(|&index| is_due(&plan.mutants[index])).collect();
    let place =
        |&index: &usize| (&plan.mutants[index].mutant.path, &plan.mutants[index].mutant.function);
    viable
        .chunk_by(|a, b| place(a) == place(b))
        .flat_map(|function| function.chunks((viable.len() / RUNS).clamp(1, NEIGHBOURS)))
        .map(<[usize]>::to_vec)
        .collect()
}

pub fn is_alive(planned: &Planned) -> bool {
    !matches!(planned.mutant.status, MutantStatus::Killed | MutantStatus::Unviable)
}

/// Try the living mutants of `batches` that have a switch on the tests of `field`.
pub fn hunt(
    group: &Group,
    field: &Field,
    plan: &mut Plan,
    batches: &[Vec<usize>],
    effort: Effort,
) -> Result<()> {
    let switched = |&index: &usize| {
        Some((index, number(plan.mutants[index].site.filter(|_| is_alive(&plan.mutants[index]))?)))
    };
    let mut batches: Vec<Vec<(usize, u32)>> =
        batches.iter().map(|batch| batch.iter().filter_map(switched).collect()).collect();
    // The dearest go first, so that no worker is left with one at the end.
    batches.sort_by_key(|batch| !batch.iter().any(|&(_, site)| field.is_at_load(site)));
    batches.retain(|batch| !batch.is_empty());
    let jobs = group.workshop.jobs;
    let hunters = |site: u32, last: Option<usize>| {
        let mut tests = field.hunters(Some(site));
        if let Some(position) = tests.iter().position(|&test| Some(test) == last) {
            tests[..=position].rotate_right(1);
        }
        if effort == Effort::Glance { field.glance(tests) } else { tests }
    };
    field.expect(&batches.iter().flatten().map(|&(_, site)| hunters(site, None)), jobs)?;
    group.progress.count("mutants", batches.iter().map(Vec::len).sum());
    let judge = |index: usize, site: u32, last: Option<usize>| -> Result<Found> {
        let tests = hunters(site, last);
        let reached = !tests.is_empty() || field.reaches(site);
        let quarry = field.quarry(site, number(index));
        let killer =
            pool::find_first(&field.legs(tests, jobs), |leg| field.killer(quarry, leg.clone()))?;
        Ok(Found { index, site, reached, killer })
    };
    let in_turn = |batch: &Vec<(usize, u32)>| {
        let mut last = None;
        let each = batch.iter().map(|&(index, site)| {
            let found = judge(index, site, last)?;
            last = found.killer.map(|killer| killer.test).or(last);
            group.progress.advance();
            Ok(found)
        });
        each.collect::<Result<Vec<Found>>>()
    };
    let mut found: Vec<Found> =
        pool::map_and_help(jobs, &batches, in_turn)?.into_iter().flatten().collect();
    let mut killers: Vec<usize> =
        found.iter().filter_map(|it| it.killer).map(|killer| killer.test).collect();
    killers.sort_unstable();
    killers.dedup();
    let cheap = killers.iter().map(|&test| field.survey.tests[test].took).sum::<Duration>() < CHEAP;
    for _ in 0..=usize::from(cheap) {
        field.control_side_by_side(&killers, jobs.min(2))?;
    }
    let doubted = |killer: Killer| {
        field.is_aside(killer.test) || field.is_suspect(killer.test) && !killer.careful
    };
    while let Some(doubtful) = found.iter_mut().find(|it| it.killer.is_some_and(doubted)) {
        *doubtful = judge(doubtful.index, doubtful.site, None)?;
    }
    for Found { index, reached, killer, .. } in found {
        record(&mut plan.mutants[index], field, reached, killer);
    }
    Ok(())
}

struct Found {
    index: usize,
    site: u32,
    reached: bool,
    killer: Option<Killer>,
}

fn record(planned: &mut Planned, field: &Field, reached: bool, killer: Option<Killer>) {
    planned.by_assertion = killer.is_some_and(|killer| killer.by_assertion);
    let mutant = &mut planned.mutant;
    mutant.killed_by = killer.map(|killer| field.survey.tests[killer.test].case.id.clone());
    mutant.status = match (killer, mutant.status) {
        (Some(_), _) => MutantStatus::Killed,
        (None, status) if reached || status == MutantStatus::Survived => MutantStatus::Survived,
        (None, _) => MutantStatus::Uncovered,
    };
}

/// A copy with one mutant built in, unless it does not compile. `setup` is the copy without it.
pub fn build_in<'a>(
    group: &'a Group,
    setup: Setup,
    planned: &Planned,
) -> Result<Option<Bench<'a>>> {
    let source = &planned.source;
    let text =
        replace_all(&source.text, vec![(planned.span(), planned.mutant.replacement.clone())]);
    let mut overlay = setup.overlay.clone();
    overlay.insert(source.path.clone(), Content::Text(with_decoy(text, source)));
    let open = || {
        group.try_open(Setup { overlay: &overlay, thorough: false, ..setup }, &mut Plan::default())
    };
    Ok(trace::timed(open, |_| format!("own build\t{}:{}", source.path, planned.mutant.line))?.ok())
}

/// The mutant that is built into `bench`, for the tests of `field`.
pub fn built_in<'a>(bench: &'a Bench, field: &Field) -> Option<Quarry<'a>> {
    Some(Quarry { suite: bench.suites.get(field.project)?.as_deref()?, switch: None })
}

/// Try the living mutants of `batches` that need a build of their own, on all the tests of `fields`.
pub fn hunt_by_building(
    group: &Group,
    setup: Setup,
    fields: &[Field],
    plan: &mut Plan,
    batches: &[Vec<usize>],
) -> Result<()> {
    let unswitched = batches
        .iter()
        .flatten()
        .copied()
        .filter(|&index| plan.mutants[index].site.is_none() && is_alive(&plan.mutants[index]));
    let indices: Vec<usize> = unswitched.collect();
    group.progress.count("mutants with builds of their own", indices.len());
    for index in indices {
        let planned = &mut plan.mutants[index];
        let Some(bench) = build_in(group, setup, planned)? else {
            planned.mutant.status = MutantStatus::Unviable;
            continue;
        };
        for (field, quarry) in
            fields.iter().filter_map(|field| Some((field, built_in(&bench, field)?)))
        {
            if is_alive(planned) {
                record(planned, field, true, field.killer(quarry, field.hunters(None))?);
            }
        }
        group.progress.advance();
    }
    Ok(())
}
