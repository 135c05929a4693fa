//! Surveys and trials, in the processes that a session starts.

use std::collections::HashMap;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::failure::{crash, failure};
use super::pytest::read_log;
use super::server::Event;
use super::session::{Job, Session};
use crate::evidence::{Failure, Outcome};
use crate::lang::runner::{Case, Ending, Observed, Pick, Side, Suite, Survey, Trial};
use crate::lang::switch::Reach;
use crate::process::pool;

/// The shim's labels for a shared fixture, and for the second run of the first test.
const SHARED: i64 = -1;
const AGAIN: i64 = -2;
/// About what a new process costs, in seconds.
const FORK: f64 = 0.005;
/// How many parts a survey is split into. It does not depend on the workers, so that reach does not.
const PARTS: usize = 6;
/// How many tests a mutant that needs a new load meets before the others are collected.
const LIKELIEST: usize = 8;

impl Session<'_> {
    /// The ending of a trial's tests, as if it had no others.
    fn run(&self, trial: &Trial) -> Result<Ending> {
        let site = trial.setting.site;
        let loads = trial.fresh || self.collection.threaded;
        let default = (!loads && trial.setting.arm != 0 && self.at_load.contains(&site))
            .then(|| self.default_at(site));
        let load_again = || self.run(&Trial { fresh: true, repeatable: &[], ..*trial });
        if matches!(default, Some(None)) {
            return load_again();
        }
        let end = Some(Instant::now() + trial.timeout.any + self.start_up * 5);
        let job =
            json!({ "kind": "trial", "repeatable": self.repeatable(trial), "default": default });
        let mut job = match self.start(job, trial.tests, trial.setting, trial.fresh, end)? {
            Ok(job) => job,
            Err(ending) => return Ok(ending),
        };
        let (mut done, mut failed, watch) = (0, None, job.channel.watch(trial.timeout));
        loop {
            let test = job.running.get(done).or(job.running.last()).copied().unwrap_or(0);
            let event = job.channel.next_within(&watch, self.workshop.supervisor)?;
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
                (Event::Unfound, _) => return load_again(),
                (Event::End, None) => return Ok(Ending::Passed),
                (_, failure) => {
                    let failure = failure.unwrap_or_else(crash);
                    return Ok(Ending::Failed { test, failure, reached: reached()? });
                }
            }
        }
    }

    /// For each test whose failure may be confirmed on the spot, the range of its first run's time in
    /// which two more runs cost less than another process. Past it, the mutant has slowed the test.
    fn repeatable<'t>(&self, trial: &'t Trial) -> HashMap<&'t String, [f64; 2]> {
        let times = self.times.read().unwrap_or_else(PoisonError::into_inner);
        let range = |id| Some([2.0 * times.least.get(id)? - FORK, times.longest + 10.0 * FORK]);
        let ids = trial.repeatable.iter().map(|&it| &trial.tests[it].id);
        ids.filter_map(|id| Some((id, range(id)?))).collect()
    }

    fn note_time(&self, case: Option<&&Case>, seconds: f64) {
        let mut times = self.times.write().unwrap_or_else(PoisonError::into_inner);
        times.longest = times.longest.max(seconds);
        if let Some(case) = case {
            let least = times.least.entry(case.id.clone()).or_insert(seconds);
            *least = least.min(seconds);
        }
    }

    /// Run `picked` in one process.
    fn observe(&self, picked: &[&Case]) -> Result<Survey> {
        let mut survey = Survey::default();
        let Job { mut channel, switch, .. } = self.start_plain("survey", picked)?;
        let mut results = Vec::new();
        loop {
            match channel.next(None, self.workshop.supervisor)? {
                Event::Rerun { index, seconds } => self.note_time(picked.get(index), seconds),
                Event::Result { outcome, seconds, raised } => {
                    self.note_time(picked.get(results.len()), seconds);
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

    /// Run runs of whole files side by side.
    fn observe_in_parts(&self, picked: &[&Case]) -> Result<Survey> {
        let mut parts = Vec::new();
        let mut rest = picked;
        while let Some(last) = rest.get(picked.len() / PARTS).or(rest.last()) {
            let length = rest.iter().rposition(|case| case.path == last.path).unwrap_or(0) + 1;
            parts.extend(rest.split_off(..length));
        }
        let mut surveys = pool::map(self.workshop.jobs, &parts, |part| self.observe(part))?;
        // That may be why a test failed, so the suite runs in order as far as the last such part.
        // The engine itself tries a failing test of the base again.
        let fails = |test: &Observed| test.outcome.failure().is_some() && self.side != Side::Old;
        let is_upset = |part: &Survey| part.unfinished.is_some() || part.tests.iter().any(fails);
        if let Some(last) = surveys.iter().rposition(is_upset).filter(|_| parts.len() > 1) {
            surveys.splice(..=last, [self.observe(&parts[..=last].concat())?]);
        }
        let mut all = Survey::default();
        surveys.into_iter().for_each(|part| all.extend(part));
        Ok(all)
    }
}

impl Suite for Session<'_> {
    fn survey(&self, pick: Pick) -> Result<Survey> {
        let picked: Vec<&Case> = self.cases.values().filter(|case| pick(case)).collect();
        let mut survey =
            if self.in_order { self.observe(&picked)? } else { self.observe_in_parts(&picked)? };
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
        let many = trial.fresh && trial.tests.len() > 3 * LIKELIEST;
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

    fn bundle<'c>(&self, case: &'c Case) -> &'c str {
        &case.id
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
