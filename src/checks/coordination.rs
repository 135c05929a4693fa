//! The `coordination` check: changes written side by side do not undo each other.

use std::collections::BTreeSet;

use super::{ASK_A_PERSON, Input, Judgement};
use crate::change::Change;
use crate::git::Entry;
use crate::planning::Facts;
use crate::planning::coordination::{Coordinating, Paths};
use crate::planning::migrations::Migration;
use crate::verdict::{CheckName, Problem, Reason};

const CHECK: CheckName = CheckName::Coordination;

/// The paths that lie outside a declaration.
pub fn undeclared<'a>(declared: &Paths, actual: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    actual.into_iter().filter(|path| !declared.cover(path)).collect()
}

pub fn check(input: &Input, facts: &Facts) -> Judgement {
    if let Some(problem) = facts.unsettled(CHECK) {
        return problem.into();
    }
    let (change, found) = (input.change, &facts.coordinating);
    if !found.enabled {
        return Judgement::Skipped("no paths are declared, and git has no .planning/".to_owned());
    }
    let mut problems = Vec::new();
    let mut reported = BTreeSet::new();
    for (source, declared) in &found.declared {
        for path in
            undeclared(declared, change.paths()).into_iter().filter(|it| reported.insert(*it))
        {
            let message = format!("{path} was changed, but {source} does not cover it");
            let hint =
                format!("Undo the edit, since another change may own the file. {ASK_A_PERSON}");
            problems.push(problem(change, Reason::OwnershipNotOk, path, message, hint));
        }
    }
    let target = &change.target.name;
    for path in found.seams.iter().filter(|path| found.moved.contains(*path)) {
        let message = format!(
            "{path} is a hot seam, and {target} has changed it since this change was begun"
        );
        let hint =
            format!("Rebase onto {target} or merge it in, then regenerate or check the file.");
        problems.push(problem(change, Reason::HotSeamNotSerialized, path, message, hint));
    }
    for (migration, path) in &found.new_migrations {
        if let Some(fault) = out_of_order(migration, path, found) {
            let message = format!("the migration {} {fault}", migration.name);
            let hint =
                format!("Rebase onto {target}, and make the migration follow the last one there.");
            problems.push(problem(change, Reason::HotSeamNotSerialized, path, message, hint));
        }
    }
    let ownership = if found.declared.is_empty() { "no paths declared" } else { "paths declared" };
    let summary = format!(
        "{ownership}; hot seams touched: {}; new migrations: {}",
        found.seams.len(),
        found.new_migrations.len()
    );
    Judgement::Ran { summary, problems }
}

fn out_of_order(new: &Migration, path: &str, found: &Coordinating) -> Option<String> {
    let old = || found.old_migrations.iter().filter(|(old, _)| old.folder == new.folder);
    if new.number.is_empty() {
        // With no numbers to compare, each names its parent, and two written side by side fork.
        let beside =
            |other: &&String| Migration::at(other).is_some_and(|it| it.folder == new.folder);
        let other =
            found.moved.iter().find(beside).filter(|_| found.seams.iter().any(|it| it == path))?;
        return Some(format!("was written without the target's {other}"));
    }
    let kept = old().filter(|(_, kept)| *kept).map(|(old, _)| old);
    let added = found.new_migrations.iter().map(|(it, _)| it).take_while(|it| *it != new);
    if let Some(twin) =
        kept.chain(added).find(|it| (&it.folder, &it.number) == (&new.folder, &new.number))
    {
        return Some(format!("has the same number as {}", twin.name));
    }
    // One that takes the place of a removed migration is a rename or a squash.
    let replaces = old().any(|(old, _)| old.number == new.number);
    let last = old().filter(|(_, kept)| *kept).map(|(old, _)| old).max_by_key(|it| &it.number)?;
    (!replaces && new.number < last.number)
        .then(|| format!("comes before {}, which has already landed", last.name))
}

fn problem(change: &Change, reason: Reason, path: &str, message: String, hint: String) -> Problem {
    let file = change.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok();
    let blob = Entry::id_of(file.and_then(|at| change.files[at].new.as_ref()));
    Problem::new(CHECK, reason, [path, blob], message, hint).at(path, None)
}
