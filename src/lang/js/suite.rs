//! A project's test files, and the workers that run them. Every run loads its file anew, so a
//! mutant is always on before the code is loaded.

use std::sync::atomic::Ordering;
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Context, Result};

use super::file::{File, locked};
use super::launch::{Launcher, Order, Ran};
use super::runner::NodeRunner;
use super::script::Tool;
use super::worker::Worker;
use crate::lang::runner::{Case, Ending, Observed, Side, Stage, Suite, Survey, Trial};
use crate::process::pool;

/// The right to run one file at a time, with a worker if one is at hand.
pub struct Seat<'s> {
    session: &'s Session<'s>,
    file: &'s File,
    slot: usize,
    /// Whether the file may share a process with others.
    warm: bool,
    pub worker: Option<Worker>,
    /// The id of the test that last passed alone in this worker with no mutant on.
    pub proven: Option<String>,
}

impl Seat<'_> {
    pub fn run(&mut self, order: &Order) -> Result<Ran> {
        self.proven = None;
        self.session.launchers[self.file.launcher].run(
            order,
            self.slot,
            self.warm,
            &mut self.worker,
        )
    }

    /// Whether the next run will share a process with earlier ones, as the project's own runs do not.
    /// Jest always shares, and gives each file a new context.
    pub fn is_shared(&self) -> bool {
        self.worker.is_some() && self.file.tool != Tool::Jest
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut room = locked(&self.session.room);
        if let Some(worker) = self.worker.take() {
            let kind = self.file.kind.clone();
            room.idle.push(Idle { worker, kind, proven: self.proven.take() });
            if room.idle.len() > self.session.jobs {
                room.idle.remove(0);
            }
        }
        room.free.push(self.slot);
        self.session.freed.notify_one();
    }
}

struct Idle {
    worker: Worker,
    kind: String,
    proven: Option<String>,
}

struct Room {
    idle: Vec<Idle>,
    free: Vec<usize>,
}

pub struct Session<'a> {
    room: Mutex<Room>,
    freed: Condvar,
    runner: &'a NodeRunner<'a>,
    launchers: Vec<Launcher<'a>>,
    /// Sorted by path.
    files: Vec<File>,
    side: Side,
    jobs: usize,
    pub instrumented: bool,
    /// Whether the survey only looks for tests to try mutants on, and so may share workers.
    scouting: bool,
    /// Whether the `test` script succeeds even when tests fail.
    deaf: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        runner: &'a NodeRunner<'a>,
        stage: &Stage,
        launchers: Vec<Launcher<'a>>,
        mut files: Vec<File>,
        serial: bool,
        deaf: bool,
    ) -> Self {
        let jobs = if serial { 1 } else { runner.workshop.jobs.max(1) };
        files.sort_by(|a, b| {
            (&a.path, &a.project, a.launcher).cmp(&(&b.path, &b.project, b.launcher))
        });
        for twins in files.chunk_by_mut(|a, b| a.path == b.path).filter(|it| it.len() > 1) {
            for (number, file) in (1..).zip(twins) {
                let is_named = !file.project.is_empty() && launchers.len() == 1;
                file.twin =
                    if is_named { format!(" [{}]", file.project) } else { format!(" [{number}]") };
            }
        }
        // These sides have the candidate's tests, and may be asked for some without a survey.
        if stage.side != Side::Old {
            for file in &mut files {
                if let Some(known) = locked(&runner.surveyed).get(&file.key()) {
                    file.late = known.late;
                    file.learn(known.clone());
                }
            }
        }
        let instrumented = !stage.instrumented.is_empty();
        Self {
            room: Mutex::new(Room { idle: Vec::new(), free: (1..=jobs).rev().collect() }),
            freed: Condvar::new(),
            runner,
            launchers,
            files,
            side: stage.side,
            jobs,
            instrumented,
            scouting: stage.side == Side::Green && !stage.thorough && instrumented,
            deaf,
        }
    }

    /// A test's file, and its name there.
    pub fn find<'c>(&self, case: &'c Case) -> Option<(&File, &'c str)> {
        let rest = &self.files[self.files.partition_point(|file| file.path < case.path)..];
        let mut twins = rest.iter().take_while(|file| file.path == case.path);
        twins.find_map(|file| Some((file, file.name_in(case)?)))
    }

    /// Wait for a turn to run `file`, in a worker that has run others if `warm`.
    pub fn seat<'s>(&'s self, file: &'s File, warm: bool) -> Seat<'s> {
        let room = self.freed.wait_while(locked(&self.room), |room| room.free.is_empty());
        let mut room = room.unwrap_or_else(PoisonError::into_inner);
        let fits = |idle: &Idle| (warm || file.tool == Tool::Jest) && file.kind == idle.kind;
        let idle = room.idle.iter().rposition(fits).map(|at| room.idle.remove(at));
        let (worker, proven) = idle.map_or((None, None), |idle| (Some(idle.worker), idle.proven));
        Seat { session: self, file, slot: room.free.pop().unwrap_or(1), warm, worker, proven }
    }

    fn survey_part(&self, late: bool, pick: &(dyn Fn(&Case) -> bool + Sync)) -> Result<Survey> {
        // Tests are known only once their file has run.
        let is_picked = |file: &&File| {
            let cases = &file.known().cases;
            // The red side may hold the base's version, with tests that the candidate lacks.
            let is_unknown = cases.is_empty() || self.side == Side::Red && !file.habits().surveyed;
            file.late == late && (is_unknown || cases.iter().any(pick))
        };
        let mut queue: Vec<&File> = self.files.iter().filter(is_picked).collect();
        // So that no worker is left with a long one at the end.
        queue.sort_by_cached_key(|file| std::cmp::Reverse(file.likely_length()));
        let mut surveyed =
            pool::map(self.jobs, &queue, |file| Ok((file.key(), self.survey_file(file)?)))?;
        surveyed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut tests: Vec<Observed> = surveyed.into_iter().flat_map(|(_, tests)| tests).collect();
        // Twins that both fail to load have one id.
        tests.dedup_by(|a, b| a.case.id == b.case.id);
        Ok(Survey { tests, ..Survey::default() })
    }

    fn survey_file(&self, file: &File) -> Result<Vec<Observed>> {
        let mut seat = self.seat(file, self.scouting && !file.has_page);
        let (shared, quick) = (seat.is_shared(), self.launchers[file.launcher].is_quick());
        let mut ran = seat.run(&file.order())?;
        if shared && (ran.log.has_failure() || ran.log.tests.is_empty()) {
            (seat.worker, seat.warm) = (None, false);
            ran = seat.run(&file.order())?;
            file.habits().shares_workers = ran.log.has_failure();
        }
        if quick && ran.log.has_failure() {
            let whole = seat.run(&Order { needs_types: true, ..file.order() })?;
            let differs = !whole.log.failed().eq(ran.log.failed());
            self.runner.needs_types.fetch_or(differs, Ordering::Relaxed);
            ran = whole;
        }
        drop(seat);
        let tests = file.observe(ran, &self.launchers[file.launcher].top);
        if self.side == Side::Green {
            locked(&self.runner.surveyed).insert(file.key(), file.known());
        }
        Ok(tests)
    }
}

impl Suite for Session<'_> {
    fn survey(&self, pick: &(dyn Fn(&Case) -> bool + Sync)) -> Result<Survey> {
        self.survey_part(false, pick)
    }

    fn survey_slow(&self, pick: &(dyn Fn(&Case) -> bool + Sync)) -> Result<Survey> {
        self.survey_part(true, pick)
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        super::trial::run(self, trial)
    }

    fn bundle<'c>(&self, case: &'c Case) -> &'c str {
        &case.path
    }

    fn plants_at_once(&self) -> usize {
        self.jobs
    }

    fn reports_failure(&self, like: &Case) -> Result<bool> {
        let (file, name) = self.find(like).context("the test was not surveyed")?;
        let titles: Vec<&str> = name.split(" > ").collect();
        Ok(!self.deaf && self.launchers[file.launcher].fails_with_planted(&file.real, &titles)?)
    }
}
