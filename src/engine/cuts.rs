//! Taking out the tests that do not build on a side, so that the rest can run.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use crate::change::Role;
use crate::evidence::{Failure, Outcome};
use crate::lang;
use crate::lang::outline::{Item, ItemRole, blanked, contains};
use crate::lang::runner::{BuildError, Case, Observed, Workshop};
use crate::lang::switch::Reach;
use crate::sandbox::{Content, Overlay};
use crate::verdict::Red;

pub struct Cuts<'a> {
    workshop: &'a Workshop<'a>,
    /// What is blanked, by its file and its place among that file's items, with the error.
    items: BTreeMap<String, BTreeMap<usize, String>>,
}

impl<'a> Cuts<'a> {
    pub fn new(workshop: &'a Workshop<'a>) -> Self {
        Self { workshop, items: BTreeMap::new() }
    }

    /// The text that `overlay` gives a file, and its items.
    fn read(&self, overlay: &Overlay, path: &str) -> Result<(String, Vec<Item>)> {
        let policy = self.workshop.policy;
        let text = match overlay.get(path) {
            Some(content) => self.workshop.text_of(content)?,
            None => self.workshop.read(&[path.to_owned()])?.concat(),
        };
        let outline = lang::of(policy, path).and_then(|language| {
            language.outline(path, &text, Role::of(policy, path) != Role::Source)
        });
        Ok((text, outline.map(|outline| outline.items).unwrap_or_default()))
    }

    /// Note the smallest item around each error. True if any is new.
    pub fn add(&mut self, overlay: &Overlay, errors: &[BuildError]) -> Result<bool> {
        let mut items: BTreeMap<&str, Vec<Item>> = BTreeMap::new();
        let mut grew = false;
        for error in errors {
            for (path, span) in &error.places {
                if !items.contains_key(path.as_str()) {
                    items.insert(path, self.read(overlay, path)?.1);
                }
                let around = items[path.as_str()]
                    .iter()
                    .enumerate()
                    .filter(|(_, item)| contains(&item.span, span));
                // An import of several names can be at fault as a whole.
                let inside = items[path.as_str()].iter().enumerate().filter(|(_, item)| {
                    item.role == ItemRole::Import
                        && (contains(span, &item.span)
                            || span.end <= item.span.start && item.comments_start <= span.start)
                });
                let blamed: Vec<usize> =
                    around.min_by_key(|(_, item)| item.span.len()).map_or_else(
                        || inside.map(|(index, _)| index).collect(),
                        |(index, _)| vec![index],
                    );
                for &index in &blamed {
                    grew |= self
                        .items
                        .entry(path.clone())
                        .or_default()
                        .insert(index, error.message.clone())
                        .is_none();
                }
                if !blamed.is_empty() {
                    break;
                }
            }
        }
        Ok(grew)
    }

    /// Blank the items, and give the tests among them as failures.
    pub fn apply(&self, overlay: &mut Overlay) -> Result<Vec<Observed>> {
        let mut pruned = Vec::new();
        for (path, cut) in &self.items {
            let (mut text, items) = self.read(overlay, path)?;
            let mut causes = String::new();
            for (item, message) in
                cut.iter().filter_map(|(&index, message)| Some((items.get(index)?, message)))
            {
                text.replace_range(item.span.clone(), &blanked(&text[item.span.clone()]));
                if item.role != ItemRole::Test {
                    causes.push_str(message);
                }
            }
            for (item, message) in
                cut.iter().filter_map(|(&index, message)| Some((items.get(index)?, message)))
            {
                // A test that a macro makes has no item, so the file stands for it.
                let name = match item.role {
                    ItemRole::Test => item.name.as_str(),
                    ItemRole::Ambient(_) | ItemRole::Harness => "",
                    ItemRole::Helper | ItemRole::Import => continue,
                };
                let id = if name.is_empty() { path.clone() } else { format!("{path}::{name}") };
                pruned.push(Observed {
                    case: Case { id, path: path.clone(), name: name.to_owned() },
                    outcome: missing(format!("{message}{causes}")),
                    took: Duration::ZERO,
                    reach: Reach::default(),
                });
            }
            overlay.insert(path.clone(), Content::Text(text));
        }
        Ok(pruned)
    }
}

/// The outcome of a test that could not be built or found.
pub fn missing(output: String) -> Outcome {
    Outcome::Failed(Failure { kind: Red::MissingSymbol, exit_code: 1, output })
}
