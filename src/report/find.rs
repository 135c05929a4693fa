//! A problem or a mutant, by the start of its id.

use anyhow::Result;

use crate::error::hinted;
use crate::verdict::{Mutant, Problem, Verdict};

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Problem(&'a Problem),
    Mutant(&'a Mutant),
}

/// The mutants of the change, then those that only the base's tests kill.
pub fn mutants(verdict: &Verdict) -> impl Iterator<Item = &Mutant> {
    verdict.mutation.mutants.iter().chain(&verdict.mutation.lost)
}

pub fn item<'a>(verdict: &'a Verdict, start: &str) -> Result<Item<'a>> {
    let problems = verdict.problems.iter().map(|it| (it.id.as_str(), Item::Problem(it)));
    let mutants = mutants(verdict).map(|it| (it.id.as_str(), Item::Mutant(it)));
    let lower = start.to_lowercase();
    let mut found: Vec<_> =
        problems.chain(mutants).filter(|(id, _)| id.to_lowercase().starts_with(&lower)).collect();
    found.sort_by_key(|&(id, _)| id);
    found.dedup_by_key(|&mut (id, _)| id);
    match found[..] {
        [(_, item)] => Ok(item),
        [(id, item), ..] if id == start => Ok(item),
        [] => Err(hinted(
            format!("this verdict has no problem or mutant whose id starts with `{start}`"),
            "An id changes with the code that it names. `landgate show --all` lists the current ones.",
        )),
        _ => {
            let some: Vec<&str> = found.iter().take(5).map(|&(id, _)| id).collect();
            Err(hinted(
                format!("{} ids start with `{start}`, such as {}", found.len(), some.join(", ")),
                "Give more of the id.",
            ))
        }
    }
}
