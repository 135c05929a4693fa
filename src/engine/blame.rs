//! Which mutants and forks a build's errors are due to.

use std::collections::{BTreeMap, HashSet};

use super::instrument::Instrumented;
use super::plan::Plan;
use super::stream::Owners;
use crate::lang::outline::{Form, Span, contains, words};
use crate::lang::runner::BuildError;
use crate::verdict::MutantStatus;

/// The innermost of `parts` that an error points into.
fn blamed(
    error: &BuildError,
    files: &BTreeMap<String, Instrumented>,
    parts: fn(&Instrumented) -> &[(usize, Span)],
) -> Option<usize> {
    error.places.iter().find_map(|(path, span)| {
        let around = parts(files.get(path)?).iter().filter(|(_, part)| contains(part, span));
        around.min_by_key(|(_, part)| part.len()).map(|(index, _)| *index)
    })
}

/// Mark the mutants that do not compile. True if there were any.
pub fn withdraw(
    plan: &mut Plan,
    files: &BTreeMap<String, Instrumented>,
    errors: &[BuildError],
) -> bool {
    let arm = |error: &BuildError| blamed(error, files, |file| &file.arms);
    // Where the original does not compile in its fork either, the fork is at fault and not the arms.
    let outside_arms = errors.iter().filter(|error| arm(error).is_none());
    let unfit: HashSet<_> = outside_arms
        .filter_map(|error| {
            Some((blamed(error, files, |file| &file.forks)?, error.message.lines().next()))
        })
        .collect();
    let is_own_fault = |index: usize, error: &BuildError| {
        plan.mutants[index]
            .site
            .is_none_or(|site| !unfit.contains(&(site, error.message.lines().next())))
    };
    let unviable: Vec<usize> = errors
        .iter()
        .filter_map(|error| arm(error).filter(|&index| is_own_fault(index, error)))
        .collect();
    unviable.iter().for_each(|&index| plan.mutants[index].mutant.status = MutantStatus::Unviable);
    !unviable.is_empty()
}

/// Take out the forks that may have caused the errors, the likeliest first. False if none is left.
pub fn give_up_sites(
    plan: &mut Plan,
    files: &BTreeMap<String, Instrumented>,
    errors: &[BuildError],
) -> bool {
    let usable: Vec<usize> =
        (0..plan.sites.len()).filter(|&site| plan.sites[site].usable).collect();
    let around: Vec<usize> =
        errors.iter().filter_map(|error| blamed(error, files, |file| &file.forks)).collect();
    let mut functions = HashSet::new();
    for (path, file) in files {
        let spans: Vec<&Span> = errors
            .iter()
            .flat_map(|error| &error.places)
            .filter(|(at, _)| at == path)
            .map(|(_, span)| span)
            .collect();
        let language = file
            .forks
            .first()
            .filter(|_| !spans.is_empty())
            .map(|(site, _)| plan.sites[*site].source.language);
        if let Some(outline) =
            language.and_then(|language| language.outline(path, &file.text, false))
        {
            let owners = Owners::of(&outline);
            functions.extend(
                spans
                    .into_iter()
                    .filter_map(|span| owners.at(span))
                    .map(|index| outline.functions[index].name.clone()),
            );
        }
    }
    let in_function = |accepts: &dyn Fn(&String) -> bool| {
        usable
            .iter()
            .copied()
            .filter(|&site| plan.sites[site].function.as_ref().is_some_and(accepts))
            .collect()
    };
    // A removed statement can be what initialised or gave back a variable, and that is reported elsewhere.
    let mut statements: Vec<usize> = in_function(&|name| functions.contains(name));
    statements.retain(|&site| {
        plan.sites[site].slot.form == Form::Statement
            && plan.sites[site].source.text[plan.sites[site].slot.span.clone()].contains(" = ")
    });
    let (inner, bodies) =
        around.into_iter().partition(|&site| plan.sites[site].slot.form != Form::Block);
    let guesses: [Vec<usize>; 6] = [
        inner,
        statements,
        // A call that is no longer allowed, as from one `const fn` to another, is the callee's fault.
        in_function(&|name| {
            errors.iter().any(|error| {
                error.message.lines().next().is_some_and(|line| {
                    line.contains(&format!("{}`", words(name).last().unwrap_or(name)))
                })
            })
        }),
        bodies,
        in_function(&|name| functions.contains(name)),
        usable.clone(),
    ];
    let sites = guesses.into_iter().find(|sites| !sites.is_empty()).unwrap_or_default();
    sites.iter().for_each(|&site| plan.give_up(site));
    !sites.is_empty()
}
