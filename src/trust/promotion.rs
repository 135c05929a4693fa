//! Whether a class's record justifies a tier. It recommends, and moves nothing.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use serde::Serialize;

use super::bound;
use super::ledger::Fault;
use super::record::Record;
use super::tiers::Tiers;
use crate::policy::trust::Trust;

const DEFAULT_RECENT_CASES: usize = 50;

/// The order of the fields is a part of the format.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Promotion {
    pub task_class: String,
    pub current_tier: Option<String>,
    pub target_tier: String,
    pub evidence_sufficient: bool,
    pub reasons: Vec<String>,
    pub lower_bound_95: f64,
    pub threshold_at_target: f64,
    pub requires_human_approval: bool,
}

/// What a record is measured against.
pub struct Standard {
    pub tiers: Tiers,
    /// The passed cases that each tier of the ladder needs.
    minimums: Vec<usize>,
    recent_cases: usize,
}

impl Standard {
    pub fn new(tiers: Tiers, policy: &Trust) -> Result<Self> {
        for name in policy.min_cases.keys() {
            tiers.rank(name).context("`trust.min_cases` in landgate.toml names an unknown tier")?;
        }
        let mut minimums: Vec<usize> = Vec::new();
        for tier in &tiers.ladder {
            let usual = if tier.name == "silver" { 25 } else { 10 };
            let default = minimums.last().map_or(usual, |&below| below.max(usual));
            minimums.push(policy.min_cases.get(&tier.name).copied().unwrap_or(default));
        }
        let recent_cases = policy.recent_cases.map_or(DEFAULT_RECENT_CASES, NonZeroUsize::get);
        Ok(Self { tiers, minimums, recent_cases })
    }

    /// The verdict on `class` for the tier at `rank`.
    pub fn judge(
        &self,
        class: &str,
        record: &Record,
        rank: usize,
        fault: Option<&Fault>,
    ) -> Promotion {
        let tier = &self.tiers.ladder[rank];
        let lower = bound::lower(record.scores());
        let (passed, minimum) = (record.passed(), self.minimums[rank]);
        let mut reasons = Vec::new();
        if lower < tier.threshold {
            reasons.push(format!(
                "the lower bound {lower:.6} is under the threshold {} of {}",
                tier.threshold, tier.name
            ));
        }
        if passed < minimum {
            reasons
                .push(format!("too few cases passed: {passed}, and {} needs {minimum}", tier.name));
        }
        reasons.extend(blockers(record));
        reasons.extend(fault.map(|fault| format!("the ledger does not verify: {}", fault.cause)));
        let evidence_sufficient = reasons.is_empty();
        if evidence_sufficient {
            reasons.push("all conditions met".to_owned());
        }
        Promotion {
            task_class: class.to_owned(),
            current_tier: self.tiers.current(class).map(|tier| tier.name.clone()),
            target_tier: tier.name.clone(),
            evidence_sufficient,
            reasons,
            lower_bound_95: lower,
            threshold_at_target: tier.threshold,
            requires_human_approval: true,
        }
    }

    /// How many more clean cases the tier at `rank` needs; `None` if no number will do.
    pub fn clean_cases_needed(&self, record: &Record, rank: usize) -> Option<usize> {
        let threshold = self.tiers.ladder[rank].threshold;
        let for_bound =
            usize::try_from(bound::clean_cases_needed(record.scores(), threshold)?).ok()?;
        let for_count = self.minimums[rank].saturating_sub(record.passed());
        blockers(record).is_none().then_some(for_bound.max(for_count))
    }

    /// How the recent cases show that `class` is under the tier that it holds. A low bound would
    /// show only a lack of evidence, and a long good history hides a decline from it.
    pub fn decline(&self, class: &str, record: &Record) -> Option<String> {
        let tier = self.tiers.current(class)?;
        let recent = record.recent(self.recent_cases);
        let count = recent.len();
        let upper = bound::upper(recent);
        (upper < tier.threshold).then(|| {
            format!(
                "{class} has fallen under {}: the upper bound of its last {count} cases is {upper:.6}, and the threshold is {}",
                tier.name, tier.threshold
            )
        })
    }

    /// The recommendation that the step from `before` to `after` calls for.
    pub fn news(&self, class: &str, before: &Record, after: &Record) -> Option<Promotion> {
        if let Some(decline) = self.decline(class, after) {
            let mut verdict = self.judge(class, after, *self.tiers.held.get(class)?, None);
            if std::mem::take(&mut verdict.evidence_sufficient) {
                verdict.reasons.clear();
            }
            verdict.reasons.insert(0, decline);
            return self.decline(class, before).is_none().then_some(verdict);
        }
        self.tiers.above(class).rev().find_map(|rank| {
            let verdict = self.judge(class, after, rank, None);
            let turned = verdict.evidence_sufficient
                && !self.judge(class, before, rank, None).evidence_sufficient;
            turned.then_some(verdict)
        })
    }
}

/// The reason that names the cases with a blocking failure mode, if there are any.
pub fn blockers(record: &Record) -> Option<String> {
    let mut blocked = record.cases.iter().filter_map(|case| Some((case.id, case.blocker?)));
    let named: Vec<String> =
        blocked.by_ref().take(3).map(|(id, code)| format!("{code} in {id}")).collect();
    let more = match blocked.count() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!named.is_empty()).then(|| format!("a failure mode blocks: {}{more}", named.join(", ")))
}
