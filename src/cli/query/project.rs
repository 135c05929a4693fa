//! The working tree's planning files, as the verbs read and write them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::disk::{read_if_present, write_atomically};
use crate::error::hinted;
use crate::git::Git;
use crate::planning::requirements;
use crate::planning::settings::{self, CONFIG, Config, Settings};
use crate::planning::text::{self, Unreadable};
use crate::policy::{self, Policy};

pub struct Project {
    root: PathBuf,
    pub git: Option<Git>,
    pub settings: Settings,
}

impl Project {
    pub fn around(folder: &Path) -> Result<Self> {
        let folder =
            folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        let git = Git::discover(&folder)?;
        let mut project =
            Self { root: root(&folder, git.as_ref()), git, settings: Settings::default() };
        let policy = project.read(policy::FILE)?.map(|it| Policy::parse(&it)).transpose()?;
        let settings =
            |bytes: &[u8]| Settings::of(&policy.unwrap_or_default(), &Config::parse(bytes)?);
        project.settings = project.parse(CONFIG, settings::HINT, settings)?;
        Ok(project)
    }

    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        read_if_present(&self.root.join(path))
    }

    /// A missing file is parsed as a blank one.
    pub fn parse<T>(
        &self,
        path: &str,
        hint: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, Unreadable>,
    ) -> Result<T> {
        parse(&self.read(path)?.unwrap_or_default())
            .map_err(|error| hinted(format!("cannot read {path}: {error}"), hint))
    }

    pub fn store(&self, path: &str) -> Result<Map<String, Value>> {
        self.parse(path, "Correct the file, or delete it.", |bytes| match text::json(bytes)? {
            None => Ok(Map::new()),
            Some(Value::Object(store)) => Ok(store),
            Some(_) => Err(Unreadable::at(1, "it is not a JSON object")),
        })
    }

    /// Change a store. Writers take turns, so none loses what another wrote.
    pub fn update(
        &self,
        path: &str,
        edit: impl FnOnce(&mut Map<String, Value>) -> Result<()>,
    ) -> Result<()> {
        // A lock on the folder leaves no file behind, and ends with the process.
        let lock = fs::File::open(&self.root).and_then(|folder| folder.lock().map(|()| folder));
        let _lock = lock.with_context(|| format!("cannot lock {}", self.root.display()))?;
        let mut store = self.store(path)?;
        edit(&mut store).with_context(|| format!("cannot update {path}"))?;
        write_atomically(&self.root.join(path), format!("{:#}\n", Value::Object(store)).as_bytes())
    }

    /// How many requirements are ticked, and how many there are.
    pub fn coverage(&self) -> Result<(usize, usize)> {
        let path = self.settings.strength.requirements_path.as_str();
        let mut all =
            self.parse(path, requirements::HINT, |bytes| requirements::parse(bytes)?.whole())?;
        all.retain(|it| it.id.is_some());
        Ok((all.iter().filter(|it| it.ticked).count(), all.len()))
    }
}

/// The nearest folder with a `.planning/`, within the repository if there is one. A linked
/// worktree without one uses the main worktree's.
fn root(folder: &Path, git: Option<&Git>) -> PathBuf {
    let within =
        folder.ancestors().take_while(|it| git.is_none_or(|git| it.starts_with(&git.root)));
    let main = git.and_then(Git::main_checkout);
    let planned = within.chain(main).find(|it| it.join(".planning").is_dir());
    planned.or(git.map(|git| git.root.as_path())).unwrap_or(folder).to_owned()
}
