//! Running tests under pytest: collected once, and forked for every run.
//!
//! A mutant that must be on while the code loads cannot use that process. So loading leaves paused
//! copies of itself behind, and such a mutant goes on from the last one that had not yet reached it.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::failure::{crash, failure};
use super::pytest::{Server, read_log};
use super::server::{Channel, Collection, Event};
use crate::evidence::{Failure, Outcome};
use crate::lang::runner::{
    BuildError, Case, Ending, Observed, Opened, Pick, Stage, Suite, Survey, Trial, Workshop,
};
use crate::lang::switch::{Reach, Setting, Switch};
use crate::process::pool;

/// The shim's labels for a shared fixture, and for the second run of the first test.
const SHARED: i64 = -1;
const AGAIN: i64 = -2;
/// How many parts a survey is split into. It does not depend on the workers, so that reach does not.
const PARTS: usize = 6;
const LIKELIEST: usize = 24;

pub struct Session<'a> {
    workshop: &'a Workshop<'a>,
    server: Arc<Server>,
    request: Value,
    /// It has collected the tests and runs none itself.
    channel: Channel,
    collection: Collection,
    cases: Vec<Case>,
    /// Each paused copy, with the sites that it had reached.
    pauses: Vec<(BTreeSet<u32>, Channel)>,
    /// The latest loads, which the confirmation of a kill uses again.
    recent: Mutex<VecDeque<Arc<Loaded>>>,
    at_load: BTreeSet<u32>,
    start_up: Duration,
    /// Whether the suite has to run as its own command runs it: in one process, in order.
    in_order: bool,
    log: NamedTempFile,
}

/// A process that has loaded some tests anew.
struct Loaded {
    channel: Channel,
    switch: Switch,
    arm: u32,
    found: Vec<Case>,
}

/// A process that is running tests.
struct Job {
    channel: Channel,
    switch: Switch,
    reached_at_load: bool,
    /// For each test that it runs, the index of the one that it was asked for.
    running: Vec<usize>,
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
        first["pauses"] = json!(!stage.instrumented.is_empty());
        let started = Instant::now();
        let mut channel = server.channel.ask(&first, workshop.supervisor)?;
        let mut pauses = Vec::new();
        let mut collection = loop {
            match channel.next(None, workshop.supervisor)? {
                Event::Paused => {
                    pauses.push((switch.reach()?.sites, channel.fork(workshop.supervisor)?));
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
        let cases = collection.tests.drain(..).map(Case::from).collect();
        Ok(Opened::Ready(Box::new(Self {
            workshop,
            server,
            request,
            channel,
            in_order: stage.thorough || collection.entwined || collection.threaded,
            collection,
            cases,
            pauses,
            recent: Mutex::default(),
            at_load: switch.reach()?.sites,
            start_up: started.elapsed(),
            log,
        })))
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
        let found = collection.tests.into_iter().map(Case::from).collect();
        Ok(Ok(Loaded { channel, switch, arm: setting.arm, found }))
    }

    /// A process that has loaded `tests` with `setting` on, and can be forked.
    fn reload(
        &self,
        tests: &[&Case],
        setting: Setting,
        end: Option<Instant>,
    ) -> Result<Result<Arc<Loaded>, Ending>> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = |it: &&Arc<Loaded>| {
            it.arm == setting.arm && tests.iter().all(|test| it.found.contains(test))
        };
        if let Some(loaded) = recent().iter().find(fits) {
            return Ok(Ok(loaded.clone()));
        }
        let pause = self.pauses.iter().rfind(|(reached, _)| !reached.contains(&setting.site));
        let resumed = pause.map(|(_, paused)| self.load(paused, tests, setting, end));
        let loaded = match resumed.transpose()? {
            // The rest of the first load may have used up something that the paused copy needs.
            None | Some(Err(Ending::Failed { .. })) => {
                self.load(&self.server.channel, tests, setting, end)?
            }
            Some(loaded) => loaded,
        };
        Ok(loaded.map(Arc::new).inspect(|loaded| {
            let mut recent = recent();
            recent.push_front(loaded.clone());
            recent.truncate(3 * self.workshop.jobs);
        }))
    }

    /// The tests among `found` to run for each of `tests`, with its index. A mutant can change the
    /// rows of a table, and so their names; the new rows run with the first of their function.
    fn stand_ins<'c>(&self, tests: &[&Case], found: &'c [Case]) -> Vec<(usize, &'c Case)> {
        let known: HashSet<&str> = self.cases.iter().map(|case| case.id.as_str()).collect();
        let by_id: HashMap<&str, &Case> =
            found.iter().map(|case| (case.id.as_str(), case)).collect();
        let mut new: Vec<&Case> =
            found.iter().filter(|case| !known.contains(case.id.as_str())).collect();
        let mut chosen = Vec::new();
        for (index, test) in tests.iter().enumerate() {
            chosen.extend(by_id.get(test.id.as_str()).map(|&case| (index, case)));
            let rows = new.extract_if(.., |row| row.path == test.path && row.name == test.name);
            chosen.extend(rows.map(|row| (index, row)));
        }
        chosen
    }

    /// Start `job` on `tests`, unless they do not load.
    fn start(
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
                |it| self.stand_ins(tests, &it.found),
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
    fn start_plain(&self, kind: &str, tests: &[&Case]) -> Result<Job> {
        match self.start(json!({ "kind": kind }), tests, Setting::default(), false, None)? {
            Ok(job) => Ok(job),
            Err(_) => {
                bail!("pytest could not load the tests a second time\n{}", read_log(&self.log))
            }
        }
    }

    /// The ending of a trial's tests, as if it had no others.
    fn run(&self, trial: &Trial) -> Result<Ending> {
        let loads = trial.fresh || self.collection.threaded;
        let end = Some(Instant::now() + trial.timeout + self.start_up * 5 * u32::from(loads));
        let repeatable: Vec<&String> =
            trial.repeatable.iter().map(|&it| &trial.tests[it].id).collect();
        let job = json!({ "kind": "trial", "repeatable": repeatable });
        let mut job = match self.start(job, trial.tests, trial.setting, trial.fresh, end)? {
            Ok(job) => job,
            Err(ending) => return Ok(ending),
        };
        let (mut done, mut failed) = (0, None);
        loop {
            let test = job.running.get(done).or(job.running.last()).copied().unwrap_or(0);
            let event = job.channel.next(end, self.workshop.supervisor)?;
            let reached = || Ok::<_, anyhow::Error>(job.reached_at_load || job.switch.reached()?);
            match (event, failed.take()) {
                (Event::Result { raised: Some(raised), .. }, _) => failed = Some(failure(&raised)),
                (Event::Result { .. }, _) => done += 1,
                (Event::Again { on, reached: true, off }, Some(failure))
                    if on == "failed" && off == "passed" =>
                {
                    return Ok(Ending::Repeated { test, failure });
                }
                (Event::TimedOut, None) => {
                    return Ok(Ending::TimedOut { test, reached: reached()? });
                }
                (Event::End, None) => return Ok(Ending::Passed),
                (_, failure) => {
                    let failure = failure.unwrap_or_else(crash);
                    return Ok(Ending::Failed { test, failure, reached: reached()? });
                }
            }
        }
    }

    /// Run `picked` in one process.
    fn observe(&self, picked: &[&Case]) -> Result<Survey> {
        let mut survey = Survey::default();
        let Job { mut channel, switch, .. } = self.start_plain("survey", picked)?;
        let mut results = Vec::new();
        loop {
            match channel.next(None, self.workshop.supervisor)? {
                Event::Result { outcome, seconds, raised } => {
                    let passed =
                        if outcome == "passed" { Outcome::Passed } else { Outcome::Skipped };
                    let outcome = raised.map_or(passed, |raised| Outcome::Failed(failure(&raised)));
                    results
                        .push((outcome, Duration::try_from_secs_f64(seconds).unwrap_or_default()));
                }
                Event::End => break,
                _ => {
                    let stopped = picked.get(results.len());
                    survey.unfinished = stopped.map(|case| {
                        format!("pytest stopped in {}\n{}", case.id, read_log(&self.log))
                    });
                    break;
                }
            }
        }
        let mut reached = switch.by_label()?;
        let mut take = |label: i64| reached.remove(&Some(label));
        survey.shared = take(SHARED).unwrap_or_default().sites;
        for (index, (&case, (outcome, took))) in (0..).zip(picked.iter().zip(results)) {
            let reach = take(index).unwrap_or_default();
            if let Some(again) = take(AGAIN - index) {
                survey.shared.extend(reach.sites.symmetric_difference(&again.sites));
            }
            survey.tests.push(Observed { case: case.clone(), outcome, took, reach });
        }
        Ok(survey)
    }

    /// Run runs of whole files side by side. `None` if anything fails, which that may have caused.
    fn observe_in_parts(&self, picked: &[&Case]) -> Result<Option<Survey>> {
        let mut parts = Vec::new();
        let mut rest = picked;
        while let Some(last) = rest.get(picked.len() / PARTS).or(rest.last()) {
            let length = rest.iter().rposition(|case| case.path == last.path).unwrap_or(0) + 1;
            parts.extend(rest.split_off(..length));
        }
        if parts.len() < 2 {
            return Ok(None);
        }
        let mut all = Survey::default();
        for part in pool::map(self.workshop.jobs, &parts, |part| self.observe(part))? {
            if part.unfinished.is_some()
                || part.tests.iter().any(|it| it.outcome.failure().is_some())
            {
                return Ok(None);
            }
            all.tests.extend(part.tests);
            all.shared.extend(part.shared);
        }
        Ok(Some(all))
    }
}

impl Suite for Session<'_> {
    fn survey(&self, pick: Pick) -> Result<Survey> {
        let picked: Vec<&Case> = self.cases.iter().filter(|case| pick(case)).collect();
        let in_parts = if self.in_order { None } else { self.observe_in_parts(&picked)? };
        let mut survey = in_parts.map_or_else(|| self.observe(&picked), Ok)?;
        survey.at_load.clone_from(&self.at_load);
        survey.tests.extend(self.collection.unloadable.iter().map(|file| Observed {
            case: Case { id: file.path.clone(), path: file.path.clone(), name: String::new() },
            outcome: Outcome::Failed(Failure { exit_code: 2, ..failure(&file.raised) }),
            took: Duration::ZERO,
            reach: Reach::default(),
        }));
        Ok(survey)
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        if trial.tests.is_empty() {
            return Ok(Ending::Broken("no test was asked for".to_owned()));
        }
        // A fresh process collects what it runs, so among many tests it starts with the likeliest.
        let many = trial.fresh && trial.tests.len() > 2 * LIKELIEST;
        let likeliest = if many { LIKELIEST } else { trial.tests.len() };
        let (head, rest) = trial.tests.split_at(likeliest);
        let ending = self.run(&Trial { tests: head, ..*trial })?;
        if !matches!(ending, Ending::Passed) || rest.is_empty() {
            return Ok(ending);
        }
        let mut ending = self.run(&Trial { tests: rest, ..*trial })?;
        if let Ending::Failed { test, .. } | Ending::TimedOut { test, .. } = &mut ending {
            *test += likeliest;
        }
        Ok(ending)
    }

    fn reports_failure(&self, like: &Case) -> Result<bool> {
        let mut job = self.start_plain("plant", &[like])?;
        let mut reported = false;
        loop {
            match job.channel.next(None, self.workshop.supervisor)? {
                Event::Result { raised, .. } => reported = raised.is_some(),
                Event::Exited { status } => return Ok(reported && status != 0),
                _ => return Ok(false),
            }
        }
    }
}
