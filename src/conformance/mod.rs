//! Readers of rules and manifests, and of what a manifest cites.

pub mod adr;
pub mod exceptions;
pub mod excuse;
pub mod files;
pub mod manifest;
pub mod pointer;
pub mod reports;
pub mod row;
pub mod rule;
mod search;

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::change::Change;
use crate::error::hinted;
use crate::evidence::Needs;
use crate::git::{Entry, Git, Tree};
use crate::path::split;
use crate::planning::text::Unreadable;
use crate::policy::conformance::Conformance;
use crate::policy::{self, Policy};
use exceptions::Exception;
use files::Files;
use manifest::{Manifest, Row};
use pointer::Pointer;
use rule::Rules;

/// The flags that `check` takes for these checks.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Judge the conformance of only these phases; such a verdict opens no merge
    #[arg(long = "phase", id = "conformance-phase", value_delimiter = ',', value_name = "NAME")]
    pub phases: Vec<String>,
}

impl Options {
    /// Whether the flags leave a part of the check out.
    pub fn is_partial(&self) -> bool {
        !self.phases.is_empty()
    }

    pub fn wants(&self, phase: &str) -> bool {
        self.phases.is_empty() || self.phases.iter().any(|name| name.eq_ignore_ascii_case(phase))
    }
}

/// What was read for one change.
#[derive(Default)]
pub struct Facts(pub Option<Reading>);

/// What is read when the base or the change has the check on.
pub struct Reading {
    /// The base's rules, by which the change is judged.
    pub current: Option<Account>,
    /// The change's own rules, if it alters them. They can only add problems.
    pub proposed: Option<Account>,
    /// The base's exceptions.
    pub allowed: Vec<Exception>,
    /// The base's rows of each manifest that the change edits, by phase.
    pub earlier: Vec<(String, Vec<Row>)>,
    pub files: Files,
    /// The files whose tests are cited.
    pub test_files: BTreeSet<String>,
    pub options: Options,
    pub today: Date,
}

/// A set of rules, and the candidate's account of them.
pub struct Account {
    pub settings: Conformance,
    pub rules: Rules,
    pub phases: Vec<Phase>,
    pub exceptions: Result<Vec<Exception>, Unreadable>,
}

pub struct Phase {
    pub name: String,
    pub floor: usize,
    /// The manifest's path, with links followed.
    pub path: String,
    /// Absent if there is no such file.
    pub manifest: Option<Result<Manifest, Unreadable>>,
}

impl Facts {
    pub fn gather(git: &Git, change: &Change, options: &Options) -> Result<Self> {
        let current = change.policy.conformance.as_ref();
        let proposed = proposed_settings(git, change)?;
        let names: BTreeSet<&str> = (current.into_iter().chain(&proposed))
            .flat_map(|settings| settings.phases.keys().map(String::as_str))
            .collect();
        let unknown = |asked: &&String| !names.iter().any(|name| name.eq_ignore_ascii_case(asked));
        if let Some(asked) = options.phases.iter().find(unknown) {
            let known =
                if names.is_empty() { "none".to_owned() } else { Vec::from_iter(names).join(", ") };
            return Err(hinted(
                format!("the policy has no conformance phase `{asked}`; it has {known}"),
                "Correct --phase, or leave it out.",
            ));
        }
        if current.is_none() && proposed.is_none() {
            return Ok(Self::default());
        }
        let mut facts = Reading {
            files: Files::list(git, &change.candidate)?,
            options: options.clone(),
            today: today(),
            current: None,
            proposed: None,
            allowed: Vec::new(),
            earlier: Vec::new(),
            test_files: BTreeSet::new(),
        };
        if let Some(settings) = current {
            facts.current = Some(facts.account(git, &change.base_tree, settings)?);
            facts.read_base(git, change, settings)?;
        }
        if let Some(settings) = &proposed {
            facts.proposed = Some(facts.account(git, &change.candidate, settings)?);
        }
        Ok(Self(Some(facts)))
    }

    /// Tell the engine what these checks need of it.
    pub fn ask(&self, needs: &mut Needs) {
        needs.test_files.extend(self.0.iter().flat_map(|read| read.test_files.iter().cloned()));
    }
}

impl Reading {
    fn account(&mut self, git: &Git, rules_from: &Tree, settings: &Conformance) -> Result<Account> {
        let files = &mut self.files;
        let wanted = || settings.phases.iter().filter(|(name, _)| self.options.wants(name));
        let real = |path: &String| files.follow(path).ok().map(|entry| entry.path.clone());
        let paths: Vec<Option<String>> = wanted().map(|(_, phase)| real(&phase.manifest)).collect();
        files.load(git, paths.iter().flatten().chain([&settings.exceptions]).cloned().collect())?;
        let phase =
            |((name, phase), path): ((&String, &policy::conformance::Phase), Option<String>)| {
                Phase {
                    name: name.clone(),
                    floor: phase.floor,
                    manifest: path
                        .as_ref()
                        .and_then(|path| files.get(path))
                        .map(|it| Manifest::parse(&it.text)),
                    path: path.unwrap_or_else(|| phase.manifest.clone()),
                }
            };
        let listed = files.get(&settings.exceptions);
        let account = Account {
            settings: settings.clone(),
            rules: Rules::load(git, rules_from, settings)?,
            phases: wanted().zip(paths).map(phase).collect(),
            exceptions: listed.map_or(Ok(Vec::new()), |file| exceptions::parse(&file.text)),
        };
        self.read_cited(git, &account)?;
        Ok(account)
    }

    fn read_cited(&mut self, git: &Git, account: &Account) -> Result<()> {
        let (mut cited, mut names) = (Vec::new(), Vec::new());
        for (phase, pointer) in account.pointers() {
            if let Some(name) = pointer.name_in_report() {
                names.push(pointer::own_name(name));
            } else if let Pointer::Adr(number) = pointer {
                let found = adr::find(&self.files, &account.settings, *number);
                cited.extend(found.into_iter().map(|entry| entry.path.clone()));
            } else if let Ok(entry) = account.resolve(&self.files, phase, pointer) {
                cited.push(entry.path.clone());
                if matches!(pointer, Pointer::Test { .. }) && !is_prose(&entry.path) {
                    self.test_files.insert(entry.path.clone());
                }
            }
        }
        self.test_files.extend(self.files.code_with_any(git, &names)?);
        self.files.load(git, cited)
    }

    fn read_base(&mut self, git: &Git, change: &Change, settings: &Conformance) -> Result<()> {
        let phases = self.current.iter().flat_map(|account| &account.phases);
        let edited: Vec<&Phase> =
            phases.filter(|it| change.paths().any(|path| path == it.path)).collect();
        let paths = [&settings.exceptions].into_iter().chain(edited.iter().map(|it| &it.path));
        let files = git.read_all(paths.map(|path| format!("{}:{path}", change.base_tree)))?;
        let mut texts =
            files.iter().map(|it| String::from_utf8_lossy(it.as_deref().unwrap_or_default()));
        // What cannot be read on the base allows nothing.
        self.allowed =
            texts.next().and_then(|text| exceptions::parse(&text).ok()).unwrap_or_default();
        for (phase, text) in edited.iter().zip(texts) {
            self.earlier.extend(Manifest::parse(&text).map(|it| (phase.name.clone(), it.rows)));
        }
        Ok(())
    }
}

impl Account {
    fn pointers(&self) -> impl Iterator<Item = (&Phase, &Pointer)> {
        self.phases.iter().flat_map(|phase| {
            let rows = phase.manifest.iter().flatten().flat_map(|manifest| &manifest.rows);
            rows.flat_map(|row| row.pointers.iter().flatten()).map(move |pointer| (phase, pointer))
        })
    }

    /// The file that a pointer leads to from the top, from beside the rules or from beside the manifest.
    fn resolve<'a>(
        &self,
        files: &'a Files,
        phase: &Phase,
        pointer: &Pointer,
    ) -> Result<&'a Entry, files::Miss> {
        files.resolve(pointer.path(), &["", parent(&self.settings.rules), parent(&phase.path)])
    }
}

/// The candidate's settings, if the change alters them or the rules.
fn proposed_settings(git: &Git, change: &Change) -> Result<Option<Conformance>> {
    let current = &change.policy.conformance;
    let settings = if change.paths().any(|path| path == policy::FILE) {
        let text = git.read(&change.candidate, policy::FILE)?;
        text.and_then(|text| Policy::parse(&text).ok()?.conformance)
    } else {
        current.clone()
    };
    Ok(settings.filter(|it| {
        Some(it) != current.as_ref() || change.paths().any(|path| it.is_among_rules(path))
    }))
}

/// The date in UTC. A commit's date would be the author's to choose.
pub fn today() -> Date {
    TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date()
}

fn parent(path: &str) -> &str {
    split(path).0
}

fn file_name(path: &str) -> &str {
    split(path).1
}

fn extension(path: &str) -> String {
    crate::path::extension(path).to_ascii_lowercase()
}

pub fn is_prose(path: &str) -> bool {
    matches!(&*extension(path), "md" | "markdown" | "mdx" | "txt" | "rst" | "adoc" | "asciidoc")
}
