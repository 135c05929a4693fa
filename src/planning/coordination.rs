//! What a change declared, and what the target did while the change was being written.

use std::collections::BTreeSet;

use anyhow::Result;

use super::files::Listing;
use super::migrations::Migration;
use crate::change::Change;
use crate::git::{Entry, Git};
use crate::path::folders_above;
use crate::policy::Globs;
use crate::policy::planning::Coordination;

/// Paths, folders and patterns, as people list them.
#[derive(Clone, Debug)]
pub struct Paths {
    listed: BTreeSet<String>,
    globs: Globs,
}

impl Paths {
    pub fn new<S: AsRef<str>>(listed: impl IntoIterator<Item = S>) -> Self {
        let listed: BTreeSet<String> =
            listed.into_iter().map(|it| clean(it.as_ref())).filter(|it| !it.is_empty()).collect();
        // Only `*` is special, since routes such as `app/[id]/page.tsx` are real names.
        let escape = |pattern: &String| {
            pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*")
        };
        let patterns: Vec<String> =
            listed.iter().filter(|it| it.contains('*')).map(escape).collect();
        // With all else escaped, only a set too large to compile fails. It then covers no path.
        Self { globs: Globs::try_from(patterns).unwrap_or_default(), listed }
    }

    pub fn cover(&self, path: &str) -> bool {
        folders_above(path).chain([path]).any(|it| self.listed.contains(it))
            || self.globs.matches(path)
    }
}

/// A path as git spells it.
pub fn clean(path: &str) -> String {
    let path = path.trim().trim_matches(['`', '"']).replace('\\', "/");
    path.trim_start_matches("./").trim_end_matches('/').to_owned()
}

/// The files that only one change at a time may edit.
pub struct Seams(Paths);

impl Seams {
    pub fn of(settings: &Coordination) -> Self {
        Self(Paths::new(settings.hot_seams.iter().map(|it| it.to_lowercase())))
    }

    pub fn cover(&self, path: &str) -> bool {
        self.0.cover(&path.to_lowercase())
    }
}

/// The paths in a message's `Declared-Paths:` trailers, which may wrap onto indented lines.
pub fn declared_in(message: &str) -> Option<Vec<String>> {
    let mut declared: Option<Vec<String>> = None;
    let mut within = false;
    for line in message.lines() {
        let trailer = line
            .split_once(':')
            .filter(|(key, _)| key.trim().eq_ignore_ascii_case("declared-paths"));
        let wrapped = (within && line.starts_with([' ', '\t'])).then_some(line);
        let value = trailer.map(|(_, value)| value).or(wrapped);
        within = value.is_some();
        if let Some(value) = value {
            let paths = declared.get_or_insert_default();
            for path in value.split(',').map(str::trim).filter(|path| !path.is_empty()) {
                // A space may be part of a name, or stand where a comma should.
                let words = path.split_whitespace().filter(|word| *word != path);
                paths.extend(words.chain([path]).map(str::to_owned));
            }
        }
    }
    declared
}

#[derive(Debug, Default)]
pub struct Coordinating {
    /// Whether the project coordinates work, so that seams and migrations are judged.
    pub enabled: bool,
    /// Each list with where it came from. The change must lie within all of them, so that a
    /// trailer cannot widen what `--declared` allows.
    pub declared: Vec<(&'static str, Paths)>,
    /// The hot seams that the change touches.
    pub seams: Vec<String>,
    /// The hot seams that the target has changed since the change left it.
    pub moved: BTreeSet<String>,
    /// The migrations that the change adds, each with one of its files.
    pub new_migrations: Vec<(Migration, String)>,
    /// The base's migrations in those folders, and whether the candidate keeps each.
    pub old_migrations: Vec<(Migration, bool)>,
}

impl Coordinating {
    pub(super) fn gather(
        git: &Git,
        change: &Change,
        settings: &Coordination,
        flag: Option<&[String]>,
        planned: bool,
    ) -> Result<Self> {
        let trailers = change.commits.iter().filter_map(|commit| declared_in(&commit.text));
        let trailers = trailers.reduce(|all, more| [all, more].concat());
        let lists = [("--declared", flag), ("Declared-Paths:", trailers.as_deref())];
        let declared: Vec<_> = lists
            .into_iter()
            .filter_map(|(source, list)| Some((source, Paths::new(list?))))
            .collect();
        let mut found =
            Self { enabled: planned || !declared.is_empty(), declared, ..Self::default() };
        if !found.enabled {
            return Ok(found);
        }
        let seams = Seams::of(settings);
        found.seams = change.paths().filter(|path| seams.cover(path)).map(str::to_owned).collect();
        if !found.seams.is_empty() && change.merge_base != change.base {
            let deltas = git.diff(&git.tree_of(&change.merge_base)?, &change.base_tree)?;
            let entries = deltas.into_iter().flat_map(|delta| [delta.old, delta.new]).flatten();
            found.moved = entries.map(|entry| entry.path).filter(|it| seams.cover(it)).collect();
        }
        found.find_migrations(git, change)?;
        Ok(found)
    }

    fn find_migrations(&mut self, git: &Git, change: &Change) -> Result<()> {
        let migration = |entry: &Entry| Migration::at(&entry.path);
        for file in &change.files {
            let [old, new] = [&file.old, &file.new].map(|side| side.as_ref().and_then(migration));
            if let Some(new) = new.filter(|new| old.is_none_or(|old| old.name != new.name)) {
                self.new_migrations.push((new, file.path.clone()));
            }
        }
        if self.new_migrations.is_empty() {
            return Ok(());
        }
        let folders: BTreeSet<&str> =
            self.new_migrations.iter().map(|(it, _)| &*it.folder).collect();
        let listing = Listing::of(git, change, &Vec::from_iter(folders))?;
        let [old, kept] = [&listing.base, &listing.candidate]
            .map(|side| side.values().filter_map(migration).collect::<BTreeSet<_>>());
        self.new_migrations.retain(|(new, _)| !old.contains(new));
        self.new_migrations.sort();
        self.new_migrations.dedup_by(|a, b| a.0 == b.0);
        self.old_migrations = old.iter().map(|it| (it.clone(), kept.contains(it))).collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_covers_its_files_folders_and_patterns_and_no_neighbour() {
        let message = "Title\r\n\r\ndeclared-paths: ./src/cart/, app/[id]/*.tsx,\r\n  docs\\a b.md\r\n\
            Declared-Paths: x.py y.py\r\nOther: z.py\r\n w.py";
        let paths = Paths::new(declared_in(message).unwrap());
        for path in ["src/cart/a/b.py", "app/[id]/page.tsx", "docs/a b.md", "x.py", "y.py"] {
            assert!(paths.cover(path), "{path}");
        }
        for path in ["src/carts.py", "app/i/page.tsx", "app/[id]/a/b.tsx", "X.py", "z.py", "w.py"] {
            assert!(!paths.cover(path), "{path}");
        }
        assert_eq!(declared_in("Declared-Paths:"), Some(Vec::new()));
        assert_eq!(declared_in("Mention Declared-Paths: a"), None);
    }

    #[test]
    fn the_default_seams_hold_at_any_depth_and_in_any_case() {
        let seams = Seams::of(&Coordination::default());
        for path in
            ["go.sum", "web/pnpm-lock.yaml", "db/migrate/1_a.rb", "Cargo.lock", "A/Migrations/b.cs"]
        {
            assert!(seams.cover(path), "{path}");
        }
        assert!(!seams.cover("src/lock.rs"));
    }
}
