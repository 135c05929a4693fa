//! Finding the recorded changes that landed and were taken back.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::record::{Batch, Revert};
use crate::git::ledger::Link;
use crate::git::{Commit, Git};
use crate::verdict::Subject;

/// How a judged change is known on the target, whether it was merged, squashed or rebased.
/// A stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub case_id: String,
    pub base: Commit,
    /// Its commits, its candidate tree, and the patch ids of the whole and of each commit.
    pub marks: Vec<String>,
    /// The patch id of its exact opposite.
    pub undo: Option<String>,
}

impl Fingerprint {
    pub fn take(git: &Git, case_id: &str, change: &Subject) -> Result<Self> {
        let mut marks = vec![change.head.0.clone(), change.candidate.0.clone()];
        // A verdict can come from another clone. Without its objects, the ids have to do.
        if let (Some(base), Some(head)) =
            (git.commit(change.base.as_str())?, git.commit(change.head.as_str())?)
        {
            let links = git.chain(&head, Some(&base))?;
            let own: Vec<Link> = links.into_iter().filter(|it| it.parents.len() == 1).collect();
            marks.extend(git.patch_ids(&own)?.into_values());
            marks.extend(own.into_iter().map(|link| link.commit.0));
        }
        marks.extend(git.patch_id(&change.base_tree, &change.candidate).ok().flatten());
        marks.sort();
        marks.dedup();
        let undo = git.patch_id(&change.candidate, &change.base_tree).ok().flatten();
        Ok(Self { case_id: case_id.to_owned(), base: change.base.clone(), marks, undo })
    }
}

/// A batch for each class with cases that `target` has reverted and `earlier` does not yet count so.
pub fn find(git: &Git, target: &Commit, earlier: &[&Batch]) -> Result<Vec<Batch>> {
    let changes: Vec<&Fingerprint> = earlier.iter().flat_map(|batch| &batch.changes).collect();
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let history = History::read(git, target, &changes)?;
    let mut counted = HashSet::new();
    for batch in earlier {
        counted.extend(batch.reverts.iter().map(|revert| (&batch.task_class, &revert.case_id)));
    }
    let mut found = BTreeMap::new();
    for Batch { task_class, changes, .. } in earlier {
        for change in changes {
            if let Some(by) = history.revert_of(change)
                && counted.insert((task_class, &change.case_id))
            {
                let batch = found.entry(task_class).or_insert_with(|| Batch::new(task_class));
                batch.reverts.push(Revert { case_id: change.case_id.clone(), by: by.clone() });
            }
        }
    }
    Ok(found.into_values().collect())
}

/// The target's history since the oldest base of some changes. Commits are named by their place in it.
struct History {
    links: Vec<Link>,
    places: HashMap<Commit, usize>,
    /// The commits that have a mark as their id, tree or patch id.
    marked: HashMap<String, Vec<usize>>,
    /// For a commit, those that say that they revert it or a merge that brought it in.
    reverted_by: HashMap<usize, Vec<usize>>,
}

impl History {
    fn read(git: &Git, target: &Commit, changes: &[&Fingerprint]) -> Result<Self> {
        let mut links = git.chain(target, None)?;
        let bases: HashSet<&Commit> = changes.iter().map(|change| &change.base).collect();
        let oldest = links.iter().position(|link| bases.contains(&link.commit));
        let links = links.split_off(oldest.unwrap_or(links.len()));
        let mut patches = git.patch_ids(links.get(1..).unwrap_or_default())?;
        let mut history = Self {
            places: links.iter().map(|link| link.commit.clone()).zip(0..).collect(),
            marked: HashMap::new(),
            reverted_by: HashMap::new(),
            links: Vec::new(),
        };
        for (place, link) in links.iter().enumerate() {
            let ids = [link.commit.0.clone(), link.tree.0.clone()];
            for mark in ids.into_iter().chain(patches.remove(&link.commit)) {
                history.marked.entry(mark).or_default().push(place);
            }
            for id in reverted_ids(&link.message) {
                let named = links[..place].iter().rposition(|it| it.commit.0.starts_with(&id));
                let Some(named) = named else { continue };
                // What a merge brought in lies between its first parent and itself.
                let parent = links[named].parents.first().and_then(|it| history.places.get(it));
                let merged = parent.filter(|_| links[named].parents.len() > 1);
                for undone in merged.map_or(named, |parent| parent + 1)..=named {
                    history.reverted_by.entry(undone).or_default().push(place);
                }
            }
        }
        Ok(Self { links, ..history })
    }

    /// The commit that took `change` back, in whole or in part, after it had landed.
    fn revert_of(&self, change: &Fingerprint) -> Option<&Commit> {
        let base = *self.places.get(&change.base)?;
        let with = |mark| self.marked.get::<String>(mark).into_iter().flatten().copied();
        // Only a mark's first showing is the change: undoing later work also brings its tree back.
        let first_showing = |mark| with(mark).find(|&at| at > base);
        let own: HashSet<usize> = change.marks.iter().filter_map(first_showing).collect();
        let landed = *own.iter().min()?;
        let named = own.iter().filter_map(|at| self.reverted_by.get(at)).flatten().copied();
        let opposite = change.undo.iter().flat_map(with).filter(|&at| at > landed);
        // A branch that reverts one of its own commits has only changed its mind.
        let first = named.chain(opposite).filter(|at| !own.contains(at)).min()?;
        Some(&self.links[first].commit)
    }
}

/// The commits, perhaps abbreviated, that a message says it reverts.
fn reverted_ids(message: &str) -> Vec<String> {
    let message = message.to_lowercase();
    let words: Vec<&str> = message.split_whitespace().collect();
    let id = |words: &[&str]| {
        let id = words[2].trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_id = id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        (words[..2] == ["reverts", "commit"] && is_id).then(|| id.to_owned())
    };
    words.windows(3).filter_map(id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reverted_commits_are_read_from_gits_own_words() {
        let message = "Revert two\n\nThis reverts commit 0123abcd, reversing\nchanges made to 99999999.\n\
                       * This reverts\ncommit ABCDEF01 (Add it, 2027-01-02).\nIt reverts commit hooks. See commit 77777777.";
        assert_eq!(reverted_ids(message), ["0123abcd", "abcdef01"]);
    }
}
