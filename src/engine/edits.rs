//! Which tests the change edited, in themselves or through what they use.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::files::{File, Source};
use crate::change::Role;
use crate::evidence::Edit;
use crate::lang::outline::{Item, ItemRole, Span, contains, words};
use crate::lang::runner::{Case, Workshop};
use crate::path::{is_within, split};

pub struct Edits<'a> {
    files: &'a [File<'a>],
    /// Helpers that the base has and that changed or went, in any file.
    shared_names: HashSet<String>,
    /// Folders whose shared set-up changed.
    folders: Vec<&'a str>,
    /// By a file's path on either side.
    compared: HashMap<String, Arc<Compared>>,
}

/// The tests of one file, on both sides.
#[derive(Default)]
struct Compared {
    old: Tests,
    new: Tests,
    /// The base's tests that use something which changed.
    influenced: HashSet<String>,
    /// Whether anything in the file changed, or is influenced.
    stirred: bool,
}

#[derive(Default)]
struct Tests {
    source: Option<Arc<Source>>,
    /// The indices of the items of each name. Only the last of two namesakes may run.
    by_name: HashMap<String, Vec<usize>>,
}

impl Tests {
    fn of(source: Option<&Arc<Source>>) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, item) in
            items(source).iter().enumerate().filter(|(_, item)| item.role == ItemRole::Test)
        {
            by_name.entry(item.name.clone()).or_default().push(index);
        }
        Self { source: source.cloned(), by_name }
    }

    fn named(&self, name: &str) -> Vec<&Item> {
        self.by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|&index| &items(self.source.as_ref())[index])
            .collect()
    }

    /// What the set-up around a test is known by.
    fn set_up_of(&self, test: &Item) -> impl Iterator<Item = u64> {
        let applies =
            |it: &&Item| matches!(&it.role, ItemRole::Ambient(span) if contains(span, &test.span));
        items(self.source.as_ref()).iter().filter(applies).map(|item| item.frame)
    }

    /// The line and the text of a test.
    fn definition(&self, name: &str) -> Option<(usize, String)> {
        let (source, item) = (self.source.as_ref()?, self.named(name).pop()?);
        let (text, own_name) = (&source.text, name.rsplit("::").next().unwrap_or(name));
        let named_at = item.span.start + text[item.span.clone()].find(own_name).unwrap_or(0);
        let start = text[..item.comments_start].trim_end_matches([' ', '\t']).len();
        Some((source.line(named_at), text[start..item.span.end].to_owned()))
    }
}

fn items(source: Option<&Arc<Source>>) -> &[Item] {
    source.map_or(&[], |source| source.items())
}

fn key(item: &Item) -> (&str, u64, &[u64], &[u64]) {
    (&item.name, item.frame, &item.steps, &item.rows)
}

/// The items of `ours` that `theirs` lacks.
fn only_in<'a>(ours: Option<&'a Arc<Source>>, theirs: Option<&Arc<Source>>) -> Vec<&'a Item> {
    let known: HashSet<_> = items(theirs).iter().map(key).collect();
    items(ours).iter().filter(|item| !known.contains(&key(item))).collect()
}

impl<'a> Edits<'a> {
    pub fn new(files: &'a [File<'a>]) -> Self {
        let mut edits = Self {
            files,
            shared_names: HashSet::new(),
            folders: Vec::new(),
            compared: HashMap::new(),
        };
        for file in files {
            let (gone, added) = (
                only_in(file.old.as_ref(), file.new.as_ref()),
                only_in(file.new.as_ref(), file.old.as_ref()),
            );
            let is_shared = file.role == Role::Harness;
            // A new shared fixture can take the place of one further up.
            // So can another import under an old name.
            let rebound = |item: &Item| {
                is_shared
                    && item.role == ItemRole::Import
                    && gone.iter().any(|old| old.name == item.name)
            };
            let helpers = gone
                .iter()
                .chain(added.iter().filter(|_| is_shared))
                .filter(|item| item.role == ItemRole::Helper || rebound(item));
            if let Some(source) = file.old.as_ref().or(file.new.as_ref()) {
                edits
                    .shared_names
                    .extend(with_users(source, helpers.map(|item| item.name.clone()).collect()));
            }
            let sets_up = |item: &&Item| {
                item.role == ItemRole::Harness
                    || is_shared && matches!(item.role, ItemRole::Ambient(_))
            };
            if gone.iter().chain(&added).any(sets_up) {
                edits.folders.push(split(file.path()).0);
            }
        }
        for file in files {
            let compared = Arc::new(edits.compare(file.old.as_ref(), file.new.as_ref()));
            for path in file.old_path().into_iter().chain([file.path()]) {
                edits.compared.insert(path.to_owned(), compared.clone());
            }
        }
        edits
    }

    /// Read the unchanged files of `cases`, where their text is wanted or a changed helper may reach them.
    pub fn study<'c>(
        &mut self,
        workshop: &Workshop,
        cases: impl Iterator<Item = &'c Case>,
        for_text: bool,
    ) -> Result<()> {
        if self.shared_names.is_empty() && !for_text {
            return Ok(());
        }
        let paths: BTreeSet<&str> = cases
            .map(|case| case.path.as_str())
            .filter(|path| !self.compared.contains_key(*path))
            .collect();
        let entries = paths.into_iter().filter_map(|path| workshop.sandbox.listing.get(path));
        let entries: Vec<_> =
            entries.map(|entry| (entry, Role::of(workshop.policy, &entry.path))).collect();
        for source in Source::load(workshop.git, workshop.policy, &entries)?.into_iter().flatten() {
            self.compared
                .insert(source.path.clone(), Arc::new(self.compare(Some(&source), Some(&source))));
        }
        Ok(())
    }

    fn compare(&self, old: Option<&Arc<Source>>, new: Option<&Arc<Source>>) -> Compared {
        let (gone, added) = (only_in(old, new), only_in(new, old));
        let mut compared =
            Compared { old: Tests::of(old), new: Tests::of(new), ..Compared::default() };
        let unread = |source: Option<&Arc<Source>>| {
            source.filter(|it| it.outline.is_none()).map(|it| it.text.clone())
        };
        compared.stirred = !gone.is_empty() || !added.is_empty() || unread(old) != unread(new);
        let Some(source) = old else { return compared };
        let own: HashSet<&String> = source
            .items()
            .iter()
            .filter(|item| item.role == ItemRole::Helper)
            .map(|item| &item.name)
            .collect();
        let mut names: HashSet<String> =
            self.shared_names.iter().filter(|name| !own.contains(name)).cloned().collect();
        let named = gone
            .iter()
            .chain(&added)
            .filter(|item| matches!(item.role, ItemRole::Helper | ItemRole::Import));
        names.extend(named.map(|item| item.name.clone()));
        let names = with_users(source, names);
        let reach = |item: &Item| {
            if let ItemRole::Ambient(span) = &item.role { Some(span.clone()) } else { None }
        };
        let users = source.items().iter().filter(|item| mentions(source, item, &names));
        let mut old_spans: Vec<Span> = gone.iter().filter_map(|item| reach(item)).collect();
        old_spans.extend(users.filter_map(|item| {
            reach(item).or_else(|| (item.role == ItemRole::Test).then(|| item.span.clone()))
        }));
        let new_spans: Vec<Span> = added.iter().filter_map(|item| reach(item)).collect();
        for (side, spans) in [(old, &old_spans), (new, &new_spans)] {
            let within = items(side).iter().filter(|item| {
                item.role == ItemRole::Test && spans.iter().any(|span| contains(span, &item.span))
            });
            compared.influenced.extend(within.map(|item| item.name.clone()));
        }
        compared.stirred |= !old_spans.is_empty()
            || words(&source.text).any(|word| self.shared_names.contains(word));
        compared
    }

    pub fn edit(&self, case: &Case) -> Edit {
        let Some(file) = self.compared.get(&case.path) else { return Edit::Unchanged };
        let (old, new) = (file.old.named(&case.name), file.new.named(&case.name));
        match (old.is_empty(), new.is_empty()) {
            _ if self.files.iter().any(|it| it.path() == case.path && it.changed.old.is_none()) => {
                Edit::New
            }
            (true, false) => Edit::New,
            // It is made by a macro, inherited, or in a file with no grammar.
            (true, true) if file.stirred || file.new.source.is_none() => Edit::Changed,
            _ if file.influenced.contains(&case.name)
                || !old.into_iter().map(key).eq(new.into_iter().map(key)) =>
            {
                Edit::Changed
            }
            _ => Edit::Unchanged,
        }
    }

    /// Whether a test of the base may now check less than it did.
    pub fn may_be_weaker(&self, path: &str, name: &str) -> bool {
        let set_up_changed = self.set_up_changed(path);
        let Some(file) = self.compared.get(path) else { return set_up_changed };
        let (old, new) = (file.old.named(name), file.new.named(name));
        let only_grew = |(old, new): (&&Item, &&Item)| {
            let rows: HashSet<&u64> = new.rows.iter().collect();
            old.frame == new.frame
                && new.steps.starts_with(&old.steps)
                && old.rows.iter().all(|row| rows.contains(row))
        };
        let kept = old.len() == new.len() && old.iter().zip(&new).all(only_grew);
        set_up_changed
            || file.influenced.contains(name)
            || if old.is_empty() { file.stirred } else { !kept }
    }

    /// The new name of a test of the base that was renamed where it stands, and is otherwise the same.
    pub fn new_name(&self, case: &Case) -> Option<&str> {
        let file =
            self.compared.get(&case.path).filter(|file| !file.influenced.contains(&case.name))?;
        let (&[old], []) = (&file.old.named(&case.name)[..], &file.new.named(&case.name)[..])
        else {
            return None;
        };
        let is_twin = |new: &&Item| {
            new.role == ItemRole::Test
                && (new.frame, &new.steps, &new.rows) == (old.frame, &old.steps, &old.rows)
                && file.new.named(&new.name).len() == 1
                && file.old.named(&new.name).is_empty()
                && !file.influenced.contains(&new.name)
                && file.new.set_up_of(new).eq(file.old.set_up_of(old))
        };
        let twin = items(file.new.source.as_ref()).iter().find(is_twin)?;
        (!self.set_up_changed(&case.path)).then_some(&twin.name)
    }

    fn set_up_changed(&self, path: &str) -> bool {
        self.folders.iter().any(|folder| is_within(path, folder))
    }

    /// The base's paths of the changed files in which a test was edited in any way, or may be affected.
    pub fn edited_files(&self) -> BTreeSet<String> {
        let is_edited = |file: &&File| {
            let Some((path, compared)) =
                file.old_path().and_then(|path| self.compared.get_key_value(path))
            else {
                return false;
            };
            let changed = only_in(file.old.as_ref(), file.new.as_ref())
                .iter()
                .any(|item| item.role != ItemRole::Import);
            let unread =
                file.role == Role::Test && (compared.old.by_name.is_empty() || path != file.path());
            changed
                || unread
                || compared.old.by_name.keys().any(|name| self.may_be_weaker(path, name))
        };
        self.files.iter().filter(is_edited).filter_map(File::old_path).map(str::to_owned).collect()
    }

    /// Whether tests in unchanged files may be affected.
    pub fn reach_other_files(&self) -> bool {
        !self.shared_names.is_empty() || !self.folders.is_empty()
    }

    pub fn set_up_folders(&self) -> &[&'a str] {
        &self.folders
    }

    pub fn old_definition(&self, case: &Case) -> Option<String> {
        Some(self.compared.get(&case.path)?.old.definition(&case.name)?.1)
    }

    /// The line and the text of a test in the candidate.
    pub fn definition(&self, case: &Case) -> Option<(usize, String)> {
        self.compared.get(&case.path)?.new.definition(&case.name)
    }
}

fn mentions(source: &Source, item: &Item, names: &HashSet<String>) -> bool {
    !names.is_empty()
        && words(&source.text[item.span.clone()])
            .any(|word| word != item.name && names.contains(word))
}

/// `names`, and the helpers of `source` that use them, however indirectly.
fn with_users(source: &Source, mut names: HashSet<String>) -> HashSet<String> {
    loop {
        let helpers = source
            .items()
            .iter()
            .filter(|item| item.role == ItemRole::Helper && !names.contains(&item.name));
        let users: Vec<String> = helpers
            .filter(|item| mentions(source, item, &names))
            .map(|item| item.name.clone())
            .collect();
        if users.is_empty() {
            return names;
        }
        names.extend(users);
    }
}
