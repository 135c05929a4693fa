//! A test file, and what its runs have shown.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::host::Listed;
use super::items::name_of;
use super::launch::{Order, Ran};
use super::script::Tool;
use crate::evidence::Outcome;
use crate::lang::outline::ItemRole;
use crate::lang::runner::{Case, Observed};
use crate::lang::switch::{Reach, Setting};

/// The shim's label for what no single test reached.
const WHOLE_FILE: i64 = -1;
/// Stands for a file's hooks, and for errors that none of its tests caught.
const OUTSIDE: &str = "(outside its tests)";

pub struct File {
    /// From the top of the repository.
    pub path: String,
    /// Ends the ids of its tests, if it is run more than once under different settings.
    pub twin: String,
    /// Whether it runs only if the likelier files leave some mutant alive.
    pub late: bool,
    pub tool: Tool,
    pub real: PathBuf,
    pub launcher: usize,
    /// Its index in the launcher's listing.
    index: usize,
    pub project: String,
    /// Files of one kind can share a worker.
    pub kind: String,
    /// Whether it runs in a DOM environment, whose listeners and state outlast it in a worker.
    pub has_page: bool,
    known: Mutex<Arc<Known>>,
    habits: Mutex<Habits>,
}

/// What a survey showed.
#[derive(Default)]
pub struct Known {
    pub cases: Vec<Case>,
    pub tests: Vec<Seen>,
    pub took: Duration,
    pub hits: u64,
    pub late: bool,
}

pub struct Seen {
    pub name: String,
    pub passed: bool,
    pub sites: BTreeSet<u32>,
}

/// What trials showed.
pub struct Habits {
    /// Whether its tests pass in a worker that has run other files.
    pub shares_workers: bool,
    /// Whether its tests pass unasked, while others are skipped.
    pub has_witnesses: bool,
    /// The tests that have passed alone with no mutant on.
    pub proven: HashSet<String>,
    /// Whether it was surveyed in this copy. What is known may otherwise come from another.
    pub surveyed: bool,
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl File {
    pub fn new(path: String, listed: &Listed, launcher: usize, index: usize, tool: Tool) -> Self {
        let names_its_environment = tool == Tool::Vitest
            && std::fs::read_to_string(&listed.path).is_ok_and(|it| it.contains("est-environment"));
        let environment = if names_its_environment { &path } else { &listed.environment };
        let kind = format!("{launcher} {} {environment}", listed.project);
        let has_page = !matches!(environment.as_str(), "" | "node");
        let habits = Habits {
            shares_workers: true,
            has_witnesses: true,
            proven: HashSet::new(),
            surveyed: false,
        };
        Self {
            path,
            twin: String::new(),
            late: false,
            tool,
            real: listed.path.clone().into(),
            launcher,
            index,
            project: listed.project.clone(),
            kind,
            has_page,
            known: Mutex::default(),
            habits: Mutex::new(habits),
        }
    }

    /// The same on every side.
    pub fn key(&self) -> String {
        format!("{}{}", self.path, self.twin)
    }

    pub fn known(&self) -> Arc<Known> {
        locked(&self.known).clone()
    }

    pub fn learn(&self, known: Arc<Known>) {
        *locked(&self.known) = known;
    }

    pub fn habits(&self) -> MutexGuard<'_, Habits> {
        locked(&self.habits)
    }

    /// A guess at how long it takes, for ordering: whether it waits for anything, and its size.
    pub fn likely_length(&self) -> (bool, usize) {
        let text = std::fs::read_to_string(&self.real).unwrap_or_default();
        ([".listen(", "child_process", "execa"].iter().any(|it| text.contains(it)), text.len())
    }

    /// The name under which `case` runs, if it is one of this file's. The file itself has none.
    pub fn name_in<'c>(&self, case: &'c Case) -> Option<&'c str> {
        let rest = case.id.strip_prefix(&self.path).filter(|_| case.path == self.path)?;
        let name = if rest.is_empty() {
            rest
        } else {
            rest.strip_prefix("::")?.strip_suffix(&self.twin)?
        };
        Some(if name == OUTSIDE { "" } else { name })
    }

    /// An order to run all of it with no mutant on.
    pub fn order(&self) -> Order<'_> {
        Order {
            index: self.index,
            file: &self.real,
            path: &self.path,
            setting: Setting::default(),
            skip: Vec::new(),
            decisive: Vec::new(),
            timeout: None,
            patience: Duration::ZERO,
            needs_types: false,
        }
    }

    /// The tests of a whole run in the copy at `top`, which are known from now on.
    pub fn observe(&self, Ran { log, mut reach, took }: Ran, top: &Path) -> Vec<Observed> {
        let hits = reach.values().map(|it| it.hits).sum();
        // Loading and shared hooks serve every test of the file.
        let common = reach.remove(&Some(WHOLE_FILE)).unwrap_or_default();
        let text = std::fs::read_to_string(top.join(&self.path)).unwrap_or_default();
        let items = super::syntax::outline(&self.path, &text, true).unwrap_or_default().items;
        let declared = items.into_iter().filter(|it| it.role == ItemRole::Test).map(|it| it.name);
        let declared: Vec<String> = declared.collect();
        let observed = |id, name: &str, outcome, took, own: &Reach| Observed {
            case: Case { id, path: self.path.clone(), name: name.to_owned() },
            outcome,
            took,
            reach: Reach {
                sites: &own.sites | &common.sites,
                hits: own.hits + common.hits,
                ..Reach::default()
            },
        };
        let (mut all, mut tests) = (Vec::new(), Vec::new());
        for test in &log.tests {
            let own = test.label.and_then(|label| reach.remove(&Some(label))).unwrap_or_default();
            let outcome = test.failure().map(Outcome::Failed).or(test.outcome.clone());
            let id = format!("{}::{}{}", self.path, test.name, self.twin);
            let name = name_of(&test.name, &declared).unwrap_or(&test.name);
            let mut it = observed(id, name, outcome.unwrap_or(Outcome::Skipped), test.took, &own);
            // One import of an index loads a whole package, which ties no failure to the change.
            if it.outcome.failure().is_some() {
                it.reach = own;
            }
            let (passed, sites) = (it.outcome == Outcome::Passed, it.reach.sites.clone());
            tests.push(Seen { name: test.name.clone(), passed, sites });
            all.push(it);
        }
        // To `node --test`, a script that asserts and ends well is a test.
        let is_script = self.tool == Tool::Node
            && all.is_empty()
            && text.contains("assert")
            && !text.contains("node:test");
        let is_news = |failure: &_| all.iter().all(|test| test.outcome.failure() != Some(failure));
        // The base must be able to show that it does not have the candidate's failure.
        let known = self.known();
        let mut names = known.cases.iter().map(|case| case.name.as_str());
        let expected = names.find(|name| matches!(*name, "" | OUTSIDE));
        let own = log.failure.filter(is_news).map(Outcome::Failed);
        let own = own.map(|failed| (if all.is_empty() { "" } else { OUTSIDE }, failed));
        let passed = is_script.then_some("").or(expected).map(|name| (name, Outcome::Passed));
        if let Some((name, outcome)) = own.or(passed) {
            let id = if name.is_empty() {
                self.path.clone()
            } else {
                format!("{}::{name}{}", self.path, self.twin)
            };
            let sites = all.iter().flat_map(|test| &test.reach.sites).copied().collect();
            all.push(observed(id, name, outcome, took, &Reach { sites, ..Reach::default() }));
        }
        let cases = all.iter().map(|test| test.case.clone()).collect();
        self.habits().surveyed = true;
        self.learn(Arc::new(Known { cases, tests, took, hits, late: self.late }));
        all
    }
}
