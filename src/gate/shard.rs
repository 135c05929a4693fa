//! Putting the evidence of several shards together.

use std::collections::HashMap;

use anyhow::Result;

use crate::error::hinted;
use crate::evidence::Evidence;
use crate::verdict::{CheckName, Mutant, MutantStatus, ShardResult, Subject, Verdict};

pub struct Merged {
    pub evidence: Evidence,
    pub checks: Vec<CheckName>,
    pub strict: bool,
}

/// Each verdict comes with the name of its file.
pub fn merge(subject: &Subject, verdicts: Vec<(String, Verdict)>) -> Result<Merged> {
    let strict = verdicts.iter().any(|(_, verdict)| verdict.strict);
    let mut shards = verdicts
        .into_iter()
        .map(|(name, verdict)| accept(subject, name, verdict))
        .collect::<Result<Vec<_>>>()?;
    shards.sort_by_key(|(_, shard)| shard.part.index);
    let Some((_, first)) = shards.first() else { return Err(refusal("no shard was given")) };
    let (count, checks) = (first.part.count, first.checks.clone());
    for (expected, (name, shard)) in (1..).zip(&shards) {
        if shard.part.count != count || shard.checks != checks {
            return Err(refusal(&format!("{name} was run with other flags than the rest")));
        }
        if shard.part.index < expected {
            return Err(refusal(&format!("{name} repeats shard {}/{count}", shard.part.index)));
        }
    }
    if let Some(absent) = (1..=count)
        .find(|index| shards.get(index - 1).is_none_or(|(_, shard)| shard.part.index != *index))
    {
        return Err(refusal(&format!("shard {absent}/{count} is missing")));
    }
    let read = |(name, shard): (String, ShardResult)| {
        serde_json::from_value::<Evidence>(shard.evidence)
            .map_err(|error| refusal(&format!("{name} is damaged: {error}")))
    };
    let mut parts = shards.into_iter().map(read);
    let mut evidence = parts.next().transpose()?.unwrap_or_default();
    for part in parts {
        absorb(&mut evidence, part?);
    }
    Ok(Merged { evidence, checks, strict })
}

fn accept(subject: &Subject, name: String, verdict: Verdict) -> Result<(String, ShardResult)> {
    let key =
        |it: &Subject| (it.base_tree.clone(), it.candidate.clone(), it.policy.clone(), it.claim);
    match (verdict.shard, verdict.change) {
        (None, _) | (_, None) => {
            Err(refusal(&format!("{name} is not the verdict of a finished shard")))
        }
        (_, Some(other)) if key(&other) != key(subject) => {
            Err(refusal(&format!("{name} is for another base, tree or claim")))
        }
        _ if verdict.gate_version != env!("CARGO_PKG_VERSION") => {
            Err(refusal(&format!("{name} is from landgate {}", verdict.gate_version)))
        }
        (Some(shard), _) => Ok((name, shard)),
    }
}

fn absorb(evidence: &mut Evidence, part: Evidence) {
    let theirs: HashMap<&String, &Mutant> =
        part.mutants.iter().map(|mutant| (&mutant.id, mutant)).collect();
    // A shard leaves out a mutant that it found to be for another platform, and names that code.
    let elsewhere = |mutant: &Mutant| {
        part.unchecked.iter().any(|it| it.path == mutant.path && it.line == Some(mutant.line))
    };
    evidence.mutants.retain(|mutant| theirs.contains_key(&mutant.id) || !elsewhere(mutant));
    for mutant in
        evidence.mutants.iter_mut().filter(|mutant| mutant.status == MutantStatus::Pending)
    {
        if let Some(&judged) = theirs.get(&mutant.id) {
            *mutant = judged.clone();
        }
    }
    evidence.unchecked.extend(part.unchecked);
    evidence.unchecked.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    evidence.faults.extend(part.faults);
    for aside in part.set_aside {
        if !evidence.set_aside.contains(&aside) {
            evidence.set_aside.push(aside);
        }
    }
}

fn refusal(cause: &str) -> anyhow::Error {
    hinted(
        format!("cannot combine the shards: {cause}"),
        "Pass one verdict from each of `--shard 1/N` to `--shard N/N`, all of this change.",
    )
}
