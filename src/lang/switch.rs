//! The file through which the engine and the instrumented code talk.
//!
//! `LANDGATE_SWITCH` names it. The code reads its first line once, `SITE ARM LIMIT`: the fork at `SITE`
//! takes the arm `ARM`, and both are 0 when no mutant is on. After `LIMIT` hits on any forks, unless that is
//! 0, the process exits with a failure. The code appends lines, from any of its processes:
//!
//! - `s SITE`: the site was reached. While a mutant is on, only its own site needs a line.
//! - `s 0`: the defaults of an instrumented function's parameters were read, as for its signature.
//! - `n COUNT`: there were this many more hits, roughly.
//! - `p 1`: another process was started.
//! - `m LABEL`: the lines that follow belong to this label, which is a number that the runner chose.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempPath;

pub const VARIABLE: &str = "LANDGATE_SWITCH";
/// Stands among the sites that were reached for a look at defaults.
pub const DEFAULTS_READ: u32 = 0;

/// Which mutant is on. By default none is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    pub site: u32,
    pub arm: u32,
    pub limit: u64,
}

/// What some code reached.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub sites: BTreeSet<u32>,
    pub hits: u64,
    pub starts_a_process: bool,
}

pub struct Switch {
    file: TempPath,
    setting: Setting,
}

impl Switch {
    pub fn new(temp: &Path, setting: Setting) -> Result<Self> {
        let mut file =
            tempfile::NamedTempFile::new_in(temp).context("cannot make a temporary file")?;
        let line = format!("{} {} {}\n", setting.site, setting.arm, setting.limit);
        file.write_all(line.as_bytes()).context("cannot write a temporary file")?;
        Ok(Self { file: file.into_temp_path(), setting })
    }

    pub fn path(&self) -> &Path {
        &self.file
    }

    /// What was reached under each label. Lines before any label are under `None`.
    pub fn by_label(&self) -> Result<HashMap<Option<i64>, Reach>> {
        let text = std::fs::read_to_string(&self.file)
            .context("a test removed the gate's temporary files")?;
        let mut reached: HashMap<Option<i64>, Reach> = HashMap::new();
        let mut label = None;
        for (kind, number) in text.lines().filter_map(|line| line.split_once(' ')) {
            match kind {
                "m" => label = number.parse().ok(),
                "s" => reached.entry(label).or_default().sites.extend(number.parse::<u32>()),
                "p" => reached.entry(label).or_default().starts_a_process = true,
                "n" => {
                    let hits = &mut reached.entry(label).or_default().hits;
                    *hits = hits.saturating_add(number.parse().unwrap_or(0));
                }
                _ => {}
            }
        }
        Ok(reached)
    }

    /// What was reached by code that sets no labels.
    pub fn reach(&self) -> Result<Reach> {
        Ok(self.by_label()?.remove(&None).unwrap_or_default())
    }

    /// Whether the mutant that is on was reached.
    pub fn reached(&self) -> Result<bool> {
        Ok(self.by_label()?.values().any(|reach| reach.sites.contains(&self.setting.site)))
    }
}
