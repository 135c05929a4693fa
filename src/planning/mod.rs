//! Readers of the users' planning files.

pub mod backlog;
pub mod coordination;
pub mod diff;
pub mod files;
pub mod findings;
pub mod grade;
pub mod markdown;
pub mod mentions;
pub mod migrations;
pub mod report;
pub mod requirements;
pub mod review;
pub mod sarif;
pub mod settings;
#[cfg(test)]
mod tests;
pub mod text;

use anyhow::Result;

use crate::change::Change;
use crate::error::hint_of;
use crate::evidence::Needs;
use crate::git::Git;
use crate::verdict::{CheckName, Problem, Reason};
use backlog::{Backlog, Class};
use coordination::Coordinating;
use diff::Diff;
use files::{File, Format, Listing, Parsed, has_planning};
use findings::Finding;
use grade::SecurityCategories;
use requirements::Requirements;
use review::Reviews;
use settings::{CONFIG, Config, Settings, Settled};
use text::Unreadable;

/// The flags that `check` takes for these checks.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Requirements to prove, besides those that the change ticks
    #[arg(long, value_delimiter = ',', value_name = "ID")]
    pub requirements: Vec<String>,
    /// The files, folders and patterns that the change must stay within
    #[arg(long, value_delimiter = ',', value_name = "PATH")]
    pub declared: Option<Vec<String>>,
}

/// What was read for one change.
#[derive(Default)]
pub struct Facts {
    /// The base's settings.
    pub settings: Settings,
    /// Why there are none, in which case nothing else was read.
    pub unsettled: Option<Unreadable>,
    /// Changes to these checks' own settings, for the `policy` check.
    pub policy_problems: Vec<Problem>,
    /// From `--requirements`.
    pub asked: Vec<String>,
    pub requirements: Requirements,
    pub store: FindingsStore,
    pub reviews: Reviews,
    pub backlog: Backlog,
    pub coordinating: Coordinating,
}

/// The findings store of both sides.
#[derive(Debug, Default)]
pub struct FindingsStore {
    pub file: File,
    pub diff: Diff<Finding>,
    pub problems: Vec<Problem>,
}

impl Facts {
    /// With no planning files this takes one git process.
    pub fn gather(git: &Git, change: &Change, options: &Options) -> Result<Self> {
        let in_policy = Settings::of(&change.policy, &Config::default())?;
        let mut listing = list(git, change, &in_policy)?;
        let settled = Settled::of(git, change, &listing)?;
        let mut facts = Self { policy_problems: settled.problems, ..Self::default() };
        match settled.settings {
            Ok(settings) => facts.settings = settings,
            Err(error) => return Ok(Self { unsettled: Some(error), ..facts }),
        }
        if facts.settings != in_policy {
            listing = list(git, change, &facts.settings)?;
        }
        let Settings { strength, coordination } = &facts.settings;
        let asked = options.requirements.iter().map(|id| id.trim().to_owned());
        facts.asked = asked.filter(|id| !id.is_empty()).collect();
        let more = &change.policy.requirements.files;
        facts.requirements =
            Requirements::gather(git, &listing, strength.requirements_path.as_str(), more)?;
        facts.store = FindingsStore::gather(
            git,
            listing.file(strength.findings_store.as_str()),
            &SecurityCategories::of(strength),
        )?;
        facts.reviews = Reviews::gather(git, change).unwrap_or_else(|error| {
            let hint = hint_of(&error).unwrap_or("Correct the cause and check again.");
            let problem = Problem::incomplete(CheckName::Findings, format!("{error:#}"), hint);
            Reviews { all: Vec::new(), problems: vec![problem] }
        });
        facts.backlog =
            Backlog::gather(git, change, listing.file(strength.backlog_path.as_str()), strength)?;
        let planned = change.policy.coordination.is_some()
            || [&listing.base, &listing.candidate].into_iter().any(has_planning);
        facts.coordinating =
            Coordinating::gather(git, change, coordination, options.declared.as_deref(), planned)?;
        Ok(facts)
    }

    /// The problem that leaves `check` undecided, if the settings cannot be read.
    pub fn unsettled(&self, check: CheckName) -> Option<Problem> {
        self.unsettled.as_ref().map(|error| error.problem(check, CONFIG, settings::HINT))
    }

    /// Tell the engine what these checks need of it.
    pub fn ask(&self, needs: &mut Needs) {
        needs.every_receipt |= !self.asked.is_empty()
            || self.requirements.newly_ticked().next().is_some()
            || !self.store.diff.removed.is_empty()
            || self.reviews.in_force().any(|it| !it.current && !it.review.findings.is_empty())
            || self.backlog.diff.removed.iter().any(|row| row.class != Class::Ordinary);
    }
}

impl FindingsStore {
    fn gather(git: &Git, file: File, categories: &SecurityCategories) -> Result<Self> {
        let parse = |bytes: &[u8]| {
            Ok(Parsed {
                entries: findings::parse_store(bytes, categories)?,
                unreadable: Vec::new(),
            })
        };
        let (check, reason) = (CheckName::Findings, Reason::ReviewMissing);
        let sides =
            file.sides(git, &Format { check, reason, hint: findings::HINT, parse: &parse })?;
        let diff = Diff::of(sides.old, sides.new, &findings::KEYS);
        Ok(Self { file, diff, problems: sides.problems })
    }
}

fn list(git: &Git, change: &Change, settings: &Settings) -> Result<Listing> {
    let strength = &settings.strength;
    let files = [&strength.requirements_path, &strength.findings_store, &strength.backlog_path];
    // A file's folder is listed too, for its archives and for its name in another letter case.
    let places =
        files.map(|it| it.as_str().rsplit_once('/').map_or(it.as_str(), |(folder, _)| folder));
    let mut paths = [&[".planning"], &places[..]].concat();
    if !change.policy.requirements.files.patterns().is_empty() {
        paths.clear();
    }
    Listing::of(git, change, &paths)
}
