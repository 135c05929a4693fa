//! What the ledger holds, and what it adds up to for one task class.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::cases::Case;
use super::reverts::Fingerprint;
use crate::git::Commit;

pub const VERSION: u32 = 1;

/// What one command added to the ledger. A stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    pub version: u32,
    pub task_class: String,
    /// Seconds since 1970.
    pub recorded: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Fingerprint>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reverts: Vec<Revert>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revert {
    pub case_id: String,
    pub by: Commit,
}

impl Batch {
    pub fn new(task_class: &str) -> Self {
        Self {
            version: VERSION,
            task_class: task_class.to_owned(),
            recorded: jiff::Timestamp::now().as_second(),
            ..Self::default()
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let later = |version| format!("it has the format {version}, which needs a later landgate");
        let batch: Self =
            serde_json::from_slice(bytes).map_err(|error| match serde_json::from_slice(bytes) {
                Ok(Versioned { version }) if version != VERSION => later(version),
                _ => error.to_string(),
            })?;
        if batch.version != VERSION {
            return Err(later(batch.version));
        }
        let fault = batch.cases.iter().find_map(Case::fault);
        fault.map_or(Ok(batch), Err)
    }

    /// Leave out what `earlier` batches already say. A case counts by its first result.
    pub fn keep_news<'a>(&mut self, earlier: impl IntoIterator<Item = &'a Self>) {
        let earlier: Vec<&Self> =
            earlier.into_iter().filter(|batch| batch.task_class == self.task_class).collect();
        let known = earlier.iter().flat_map(|batch| &batch.cases);
        let mut ids: HashSet<String> = known.map(|case| case.case_id.clone()).collect();
        self.cases.retain(|case| ids.insert(case.case_id.clone()));
        self.changes.retain(|change| !earlier.iter().any(|batch| batch.changes.contains(change)));
    }

    pub fn is_empty(&self) -> bool {
        self.cases.is_empty() && self.changes.is_empty() && self.reverts.is_empty()
    }
}

/// A case as it counts.
#[derive(Clone, Debug)]
pub struct Counted<'a> {
    pub id: &'a str,
    pub score: f64,
    pub passed: bool,
    /// The code of a failure mode that bars promotion.
    pub blocker: Option<&'a str>,
    pub reverted: bool,
    /// When it became known how the case ended, as a place in the class's record.
    settled: usize,
}

/// The cases of one class, each once.
#[derive(Clone, Debug, Default)]
pub struct Record<'a> {
    pub cases: Vec<Counted<'a>>,
    places: HashMap<&'a str, usize>,
    events: usize,
}

impl<'a> Record<'a> {
    pub fn of(class: &str, batches: impl IntoIterator<Item = &'a Batch>) -> Self {
        let mut record = Self::default();
        for batch in batches.into_iter().filter(|batch| batch.task_class == class) {
            batch.cases.iter().for_each(|case| record.add_case(case));
            batch.reverts.iter().for_each(|revert| record.add_revert(revert));
        }
        record
    }

    pub fn add_revert(&mut self, revert: &Revert) {
        self.events += 1;
        let case = self.places.get(revert.case_id.as_str()).map(|&at| &mut self.cases[at]);
        if let Some(case) = case.filter(|case| !case.reverted) {
            (case.score, case.passed, case.reverted) = (0.0, false, true);
            case.settled = self.events;
        }
    }

    pub fn add_case(&mut self, case: &'a Case) {
        self.events += 1;
        let place = *self.places.entry(&case.case_id).or_insert(self.cases.len());
        if place == self.cases.len() {
            self.cases.push(Counted {
                id: &case.case_id,
                score: case.score,
                passed: case.passed,
                blocker: None,
                reverted: false,
                settled: self.events,
            });
        }
        // A writer leaves out the cases that it knows. So a second result comes from a clone that had
        // not seen the first, neither is the rerun, and no order of merging may hide the worse one.
        let counted = &mut self.cases[place];
        counted.score = counted.score.min(case.score);
        counted.passed &= case.passed;
        let blocker = case.failure_modes.iter().find(|mode| mode.blocks());
        counted.blocker = counted.blocker.or(blocker.map(|mode| mode.code.as_str()));
    }

    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.cases.iter().map(|case| case.score)
    }

    pub fn passed(&self) -> usize {
        self.cases.iter().filter(|case| case.passed).count()
    }

    /// The scores of the `count` cases that were settled last. A revert is news when it is found.
    pub fn recent(&self, count: usize) -> Vec<f64> {
        let mut cases: Vec<&Counted> = self.cases.iter().collect();
        cases.sort_by_key(|case| case.settled);
        cases.iter().rev().take(count).map(|case| case.score).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(cases: &[(&str, f64)]) -> Batch {
        let case = |&(id, score): &(&str, f64)| Case {
            case_id: id.to_owned(),
            score,
            passed: score > 0.5,
            failure_modes: Vec::new(),
        };
        Batch { cases: cases.iter().map(case).collect(), ..Batch::new("docs") }
    }

    #[test]
    fn of_results_from_clones_that_had_not_met_the_worse_counts_in_any_order() {
        let (good, bad) = (batch(&[("a", 1.0)]), batch(&[("a", 0.25)]));
        for batches in [[&good, &bad], [&bad, &good]] {
            let record = Record::of("docs", batches);
            assert_eq!((record.scores().collect(), record.passed()), (vec![0.25], 0));
        }
        assert!(Record::of("deps", [&good]).cases.is_empty());
    }

    #[test]
    fn a_revert_fails_its_case_and_makes_it_recent() {
        let cases = batch(&[("a", 1.0), ("b", 0.75), ("c", 0.875)]);
        let reverts = vec![Revert { case_id: "a".to_owned(), by: Commit("1".to_owned()) }];
        let reverts = Batch { reverts, ..Batch::new("docs") };
        let record = Record::of("docs", [&cases, &reverts]);
        assert_eq!(
            (record.cases.len(), record.passed(), record.recent(2)),
            (3, 2, vec![0.0, 0.875])
        );
    }

    #[test]
    fn the_first_stored_format_opens_and_a_later_one_is_named() {
        let stored = r#"{"version":1,"task_class":"docs","recorded":1800000000,
            "cases":[{"case_id":"a","score":1.0,"passed":true,"failure_modes":[{"code":"x","severity":"block"}]}],
            "changes":[{"case_id":"a","base":"1","marks":["2"],"undo":"3"}],"reverts":[{"case_id":"a","by":"4"}]}"#;
        let batch = Batch::parse(stored.as_bytes()).unwrap();
        let record = Record::of("docs", [&batch]);
        assert_eq!((record.cases[0].blocker, record.cases[0].reverted), (Some("x"), true));
        for later in [stored.replace(":1,", ":2,"), r#"{"version":2}"#.to_owned()] {
            assert!(Batch::parse(later.as_bytes()).unwrap_err().contains("a later landgate"));
        }
        assert!(Batch::parse(stored.replace("1.0", "9").as_bytes()).is_err());
    }
}
