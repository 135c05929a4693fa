//! Where every task class stands.

pub mod html;

use std::collections::BTreeSet;

use serde::Serialize;

use super::bound;
use super::ledger::Ledger;
use super::promotion::{self, Standard};
use super::record::Record;
use crate::policy::trust::Trust;
use crate::prose::count;
use crate::terminal::plain;

const HEADINGS: [&str; 7] = ["class", "cases", "passed", "bound", "tier", "next", "needs"];

#[derive(Debug, Serialize)]
pub struct Status {
    pub schema_version: u32,
    /// Why the ledger does not verify.
    pub ledger_fault: Option<String>,
    pub classes: Vec<Standing>,
}

#[derive(Debug, Serialize)]
pub struct Standing {
    pub task_class: String,
    pub cases: usize,
    pub passed: usize,
    pub reverted: usize,
    pub lower_bound_95: f64,
    pub current_tier: Option<String>,
    pub next_tier: Option<String>,
    /// Absent at the top, and where no number of clean cases reaches the next tier.
    pub clean_cases_needed: Option<usize>,
    /// The failure modes that bar promotion.
    pub blocked: Option<String>,
    /// How recent cases show it to be under its tier.
    pub decline: Option<String>,
}

impl Status {
    /// Every class that the ledger, the tiers file or the policy names.
    pub fn of(ledger: &Ledger, standard: &Standard, policy: &Trust) -> Self {
        let mut names: BTreeSet<&String> = ledger.batches().map(|it| &it.task_class).collect();
        names.extend(standard.tiers.held.keys().chain(policy.classes.iter().map(|it| &it.name)));
        let standing = |class: &String| {
            let record = Record::of(class, ledger.batches());
            let next = standard.tiers.above(class).next();
            Standing {
                task_class: class.clone(),
                cases: record.cases.len(),
                passed: record.passed(),
                reverted: record.cases.iter().filter(|case| case.reverted).count(),
                lower_bound_95: bound::lower(record.scores()),
                current_tier: standard.tiers.current(class).map(|tier| tier.name.clone()),
                next_tier: next.map(|rank| standard.tiers.ladder[rank].name.clone()),
                clean_cases_needed: next
                    .and_then(|rank| standard.clean_cases_needed(&record, rank)),
                blocked: promotion::blockers(&record),
                decline: standard.decline(class, &record),
            }
        };
        Self {
            schema_version: 1,
            ledger_fault: ledger.fault.as_ref().map(|fault| fault.cause.clone()),
            classes: names.into_iter().map(standing).collect(),
        }
    }

    pub fn text(&self) -> String {
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        rows.extend(self.classes.iter().map(|it| it.cells().map(|cell| plain(&cell))));
        let widths: [usize; 7] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        let line = |row: &[String; 7]| {
            let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
                let is_number = (1..=3).contains(&column);
                if is_number { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
        };
        let notes = self.notes().into_iter().map(|note| plain(&note) + "\n");
        rows.iter().map(line).chain(notes).collect()
    }

    /// What the table has no room for.
    fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self
            .ledger_fault
            .iter()
            .map(|it| format!("the ledger does not verify: {it}"))
            .collect();
        for class in &self.classes {
            notes.extend(class.decline.clone());
            notes.extend(class.blocked.iter().map(|it| format!("{}: {it}", class.task_class)));
        }
        if self.classes.is_empty() {
            notes.push("no case is recorded in this clone".to_owned());
        }
        notes
    }
}

impl Standing {
    fn cells(&self) -> [String; 7] {
        let or_dash = |name: &Option<String>| name.clone().unwrap_or_else(|| "-".to_owned());
        let needs = match (&self.next_tier, self.clean_cases_needed) {
            (None, _) => "-".to_owned(),
            (_, None) if self.blocked.is_some() => "blocked".to_owned(),
            (_, None) => "out of reach".to_owned(),
            (_, Some(0)) => "a person's approval".to_owned(),
            (_, Some(more)) => count(more, "more clean case"),
        };
        [
            self.task_class.clone(),
            self.cases.to_string(),
            self.passed.to_string(),
            format!("{:.6}", self.lower_bound_95),
            or_dash(&self.current_tier),
            or_dash(&self.next_tier),
            needs,
        ]
    }
}
