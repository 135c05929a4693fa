//! The pytest processes of one scratch copy: the tests are collected once, and forked for every run.
//!
//! A mutant that must be on while the code loads cannot use that process. So loading leaves paused
//! copies of itself behind, and such a mutant goes on from the last one that had not yet reached it.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indexmap::IndexMap;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::defaults;
use super::failure::{crash, failure};
use super::pytest::{Server, read_log};
use super::server::{Channel, Collected, Collection, Event};
use crate::lang::runner::{BuildError, Case, Ending, Opened, Side, Stage, Workshop};
use crate::lang::switch::{Setting, Switch};

pub struct Session<'a> {
    pub workshop: &'a Workshop<'a>,
    server: Arc<Server>,
    request: Value,
    /// It has collected the tests and runs none itself.
    channel: Channel,
    pub collection: Collection,
    /// By their ids.
    pub cases: IndexMap<String, Case>,
    pauses: Vec<Pause>,
    /// The latest loads, which the confirmation of a kill uses again.
    recent: Mutex<VecDeque<Arc<Loaded>>>,
    pub at_load: BTreeSet<u32>,
    top: PathBuf,
    instrumented: Vec<String>,
    defaults: OnceLock<HashMap<u32, defaults::Fork>>,
    pub start_up: Duration,
    pub times: RwLock<Times>,
    pub side: Side,
    /// Whether the suite has to run as its own command runs it: in one process, in order.
    pub in_order: bool,
    pub log: NamedTempFile,
}

/// What the surveys showed of the tests' times, in seconds.
#[derive(Default)]
pub struct Times {
    /// By id, the least that each took, which is without what a process sets up only once.
    pub least: HashMap<String, f64>,
    pub longest: f64,
}

/// A copy of the first load, stopped on its way.
struct Pause {
    channel: Channel,
    reached: BTreeSet<u32>,
    /// Whether it can go on with no mutant. The first load may have used up something that it needs.
    sound: OnceLock<bool>,
}

/// A process that has loaded some tests anew.
struct Loaded {
    channel: Channel,
    switch: Switch,
    arm: u32,
    /// Whether it was asked for every test.
    is_whole: bool,
    /// The tests that it has, by their ids.
    found: IndexMap<String, Case>,
}

/// A process that is running tests.
pub struct Job {
    pub channel: Channel,
    pub switch: Switch,
    pub reached_at_load: bool,
    /// For each test that it runs, the index of the one that it was asked for.
    pub running: Vec<usize>,
}

impl<'a> Session<'a> {
    pub fn open(
        workshop: &'a Workshop<'a>,
        server: Arc<Server>,
        stage: &Stage,
        request: Value,
        log: NamedTempFile,
    ) -> Result<Opened<'a>> {
        let broken = |message| Ok(Opened::Broken(vec![BuildError { places: Vec::new(), message }]));
        let switch = Switch::new(workshop.sandbox.temp(), Setting::default())?;
        let mut first = request.clone();
        first["switch"] = json!(switch.path());
        first["forks"] = json!(true);
        // Through this file the first load tells its paused copies what it went on to import.
        let imports = NamedTempFile::new_in(workshop.sandbox.temp())?.into_temp_path().keep()?;
        first["pauses"] = json!((!stage.instrumented.is_empty()).then_some(imports));
        let started = Instant::now();
        let mut channel = server.channel.ask(&first, workshop.supervisor)?;
        let mut pauses = Vec::new();
        let mut collection = loop {
            match channel.next(None, workshop.supervisor)? {
                Event::Paused => {
                    let reached = switch.reach()?.sites;
                    pauses.push(Pause {
                        reached,
                        channel: channel.fork(workshop.supervisor)?,
                        sound: OnceLock::new(),
                    });
                }
                Event::Collected(collection) => break collection,
                _ => {
                    let said = read_log(&log);
                    return broken(format!(
                        "pytest stopped before it had collected the tests\n{said}"
                    ));
                }
            }
        };
        let mut raised = collection.unloadable.iter().map(|file| &file.raised);
        let invalid = raised.find(|raised| raised.types.iter().any(|it| it == "SyntaxError"));
        if let Some(raised) = invalid.filter(|_| !stage.mixed) {
            return broken(failure(raised).output);
        }
        let cases = by_id(std::mem::take(&mut collection.tests));
        Ok(Opened::Ready(Box::new(Self {
            workshop,
            server,
            request,
            channel,
            times: RwLock::default(),
            side: stage.side,
            in_order: stage.thorough && stage.side != Side::Old
                || collection.entwined
                || collection.threaded,
            collection,
            cases,
            pauses,
            recent: Mutex::default(),
            at_load: switch.reach()?.sites,
            top: stage.top.clone(),
            instrumented: stage.instrumented.to_vec(),
            defaults: OnceLock::new(),
            start_up: started.elapsed(),
            log,
        })))
    }

    pub fn default_at(&self, site: u32) -> Option<&defaults::Fork> {
        self.defaults.get_or_init(|| defaults::find(&self.top, &self.instrumented)).get(&site)
    }

    /// Have `parent` load `tests` with `setting` on.
    fn load(
        &self,
        parent: &Channel,
        tests: &[&Case],
        setting: Setting,
        end: Option<Instant>,
    ) -> Result<Result<Loaded, Ending>> {
        let switch = Switch::new(self.workshop.sandbox.temp(), setting)?;
        let mut request = self.request.clone();
        let mut files: BTreeSet<&String> = tests.iter().map(|test| &test.path).collect();
        if tests.iter().any(|test| test.name.starts_with("doctest:")) {
            files.extend(&self.collection.primers);
        } else {
            let names: BTreeSet<&str> = tests.iter().flat_map(|it| it.name.split("::")).collect();
            request["names"] = json!(names);
        }
        request["files"] = json!(files);
        request["switch"] = json!(switch.path());
        request["forks"] = json!(!self.collection.threaded);
        let mut channel = parent.ask(&request, self.workshop.supervisor)?;
        let failed =
            |test, failure| Ok(Err(Ending::Failed { test, failure, reached: switch.reached()? }));
        let collection = match channel.next(end, self.workshop.supervisor)? {
            Event::Collected(collection) => collection,
            Event::TimedOut => {
                return Ok(Err(Ending::TimedOut { test: 0, reached: switch.reached()? }));
            }
            _ => return failed(0, crash()),
        };
        let loaded_before =
            |path: &String| self.collection.unloadable.iter().all(|file| file.path != *path);
        if let Some(file) = collection.unloadable.iter().find(|file| loaded_before(&file.path)) {
            let test = tests.iter().position(|test| test.path == file.path).unwrap_or(0);
            return failed(test, failure(&file.raised));
        }
        let found = by_id(collection.tests);
        Ok(Ok(Loaded { channel, switch, arm: setting.arm, is_whole: false, found }))
    }

    /// A process that has loaded `tests` with `setting` on, and can be forked.
    fn reload(
        &self,
        tests: &[&Case],
        setting: Setting,
        end: Option<Instant>,
    ) -> Result<Result<Arc<Loaded>, Ending>> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let same: Vec<_> = recent().iter().filter(|it| it.arm == setting.arm).cloned().collect();
        let fits = |it: &&Arc<Loaded>| {
            it.is_whole || tests.iter().all(|test| it.found.contains_key(&test.id))
        };
        if let Some(loaded) = same.iter().find(fits) {
            return Ok(Ok(loaded.clone()));
        }
        // A mutant that has outlived its first tests is likely to meet all the others.
        let all: Vec<&Case> = self.cases.values().collect();
        let whole = (setting.arm != 0 && !same.is_empty()).then(|| self.resume(&all, setting, end));
        let loaded = match whole.transpose()? {
            Some(Ok(loaded)) => Ok(Loaded { is_whole: true, ..loaded }),
            _ => self.resume(tests, setting, end)?,
        };
        Ok(loaded.map(Arc::new).inspect(|loaded| {
            let mut recent = recent();
            recent.push_front(loaded.clone());
            recent.truncate(3 * self.workshop.jobs);
        }))
    }

    /// Load `tests` from the last pause that comes before the mutant's site.
    fn resume(
        &self,
        tests: &[&Case],
        setting: Setting,
        end: Option<Instant>,
    ) -> Result<Result<Loaded, Ending>> {
        let fits =
            |it: &&Pause| !it.reached.contains(&setting.site) && it.sound.get() != Some(&false);
        let pause = self.pauses.iter().rfind(fits);
        let loaded =
            self.load(pause.map_or(&self.server.channel, |it| &it.channel), tests, setting, end)?;
        if let Some(pause) = pause.filter(|it| loaded.is_err() && it.sound.get() != Some(&true)) {
            let limit = Instant::now() + self.start_up * 10;
            let sound = self.load(&pause.channel, tests, Setting::default(), Some(limit))?.is_ok();
            if !pause.sound.get_or_init(|| sound) {
                return self.resume(tests, setting, end.map(|end| end + self.start_up * 10));
            }
        }
        Ok(loaded)
    }

    /// The tests among `found` to run for each of `tests`, with its index. A mutant can change the
    /// rows of a table, and so their names; the new rows run with the first of their function.
    fn stand_ins<'c>(&self, tests: &[&Case], loaded: &'c Loaded) -> Vec<(usize, &'c Case)> {
        let mut new: Vec<&Case> =
            loaded.found.values().filter(|case| !self.cases.contains_key(&case.id)).collect();
        let mut chosen = Vec::new();
        for (index, test) in tests.iter().enumerate() {
            chosen.extend(loaded.found.get(&test.id).map(|case| (index, case)));
            let rows = new.extract_if(.., |row| row.path == test.path && row.name == test.name);
            chosen.extend(rows.map(|row| (index, row)));
        }
        chosen
    }

    /// Start `job` on `tests`, unless they do not load.
    pub fn start(
        &self,
        mut job: Value,
        tests: &[&Case],
        setting: Setting,
        fresh: bool,
        end: Option<Instant>,
    ) -> Result<Result<Job, Ending>> {
        let mut choose = |loaded: Option<&Loaded>| {
            let chosen = loaded.map_or_else(
                || tests.iter().copied().enumerate().collect(),
                |it| self.stand_ins(tests, it),
            );
            job["tests"] = chosen.iter().map(|(_, test)| test.id.as_str()).collect();
            chosen.into_iter().map(|(index, _)| index).collect()
        };
        // A fork would leave behind the threads that loading starts.
        if self.collection.threaded {
            let loaded = match self.load(&self.server.channel, tests, setting, end)? {
                Ok(loaded) => loaded,
                Err(ending) => return Ok(Err(ending)),
            };
            let running = choose(Some(&loaded));
            loaded.channel.send(&job)?;
            return Ok(Ok(Job {
                channel: loaded.channel,
                switch: loaded.switch,
                reached_at_load: false,
                running,
            }));
        }
        let loaded = match fresh.then(|| self.reload(tests, setting, end)).transpose()?.transpose()
        {
            Ok(loaded) => loaded,
            Err(ending) => return Ok(Err(ending)),
        };
        let running = choose(loaded.as_deref());
        let switch = Switch::new(self.workshop.sandbox.temp(), setting)?;
        job["switch"] = json!(switch.path());
        let parent = loaded.as_ref().map_or(&self.channel, |loaded| &loaded.channel);
        Ok(Ok(Job {
            channel: parent.ask(&job, self.workshop.supervisor)?,
            switch,
            reached_at_load: loaded.as_ref().map(|it| it.switch.reached()).transpose()?
                == Some(true),
            running,
        }))
    }

    /// Start a job with no mutant on.
    pub fn start_plain(&self, kind: &str, tests: &[&Case]) -> Result<Job> {
        match self.start(json!({ "kind": kind }), tests, Setting::default(), false, None)? {
            Ok(job) => Ok(job),
            Err(_) => {
                bail!("pytest could not load the tests a second time\n{}", read_log(&self.log))
            }
        }
    }
}

fn by_id(tests: Vec<Collected>) -> IndexMap<String, Case> {
    let entry = |Collected { id, path, name }| (id.clone(), Case { id, path, name });
    tests.into_iter().map(entry).collect()
}
