//! Remembering which forks compile, so that checking the same source again needs no new build.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::bench::{Bench, Group, Setup};
use super::plan::Plan;
use super::study::Study;
use crate::change::{Change, Role};
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::verdict::MutantStatus;

/// What the compiler said of one plan. Like any build it is good only for the same input.
#[derive(Serialize, Deserialize, PartialEq)]
struct Compiled {
    input: String,
    unviable: Vec<usize>,
    unusable: Vec<usize>,
}

impl Compiled {
    fn of(input: String, plan: &Plan) -> Self {
        Self {
            input,
            unviable: (0..plan.mutants.len())
                .filter(|&it| plan.mutants[it].mutant.status == MutantStatus::Unviable)
                .collect(),
            unusable: (0..plan.sites.len()).filter(|&it| !plan.sites[it].usable).collect(),
        }
    }
}

pub fn open<'a>(
    group: &'a Group,
    change: &Change,
    study: &Study,
    setup: Setup,
    plan: &mut Plan,
) -> Result<Bench<'a>> {
    let input = input(change, study, plan);
    let file = group
        .workshop
        .sandbox
        .cache("hints")?
        .join(format!("{}-forks.json", group.language.dialect().name));
    let known: Option<Compiled> =
        std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if let Some(known) = known.as_ref().filter(|known| known.input == input) {
        for (index, planned) in plan.mutants.iter_mut().enumerate() {
            if known.unviable.contains(&index) {
                planned.mutant.status = MutantStatus::Unviable;
            }
        }
        (0..plan.sites.len())
            .filter(|site| known.unusable.contains(site))
            .for_each(|site| plan.give_up(site));
    }
    let bench = group.open(setup, plan)?;
    let compiled = Compiled::of(input, plan);
    if known.as_ref() != Some(&compiled) {
        write_atomically(&file, &serde_json::to_vec(&compiled)?)?;
    }
    Ok(bench)
}

/// Names all the source and settings, and the plan; but not the tests, which no fork depends on.
fn input(change: &Change, study: &Study, plan: &Plan) -> String {
    let files = study.files.iter().filter(|file| file.role != Role::Test).map(|file| {
        let code = file.new.as_ref().filter(|_| file.role == Role::Source).and_then(|source| {
            Some(short_id(
                source
                    .outline
                    .as_ref()?
                    .source_tokens()
                    .map(|token| &source.text[token.span.clone()]),
            ))
        });
        let stored = || file.changed.new.as_ref().map(|entry| entry.blob.0.clone());
        format!("{} {}", file.path(), code.or_else(stored).unwrap_or_default())
    });
    let fixed = [
        env!("CARGO_PKG_VERSION").to_owned(),
        change.base_tree.0.clone(),
        plan.sites.len().to_string(),
    ];
    short_id(
        fixed
            .into_iter()
            .chain(files)
            .chain(plan.mutants.iter().map(|planned| planned.mutant.id.clone())),
    )
}
