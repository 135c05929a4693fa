//! Trying a mutant on some tests, file by file.
//!
//! Two things here could fail a test with no help from the mutant: a worker that has run other
//! files, and tests that run unasked. Such a failure counts only if the run passes with no mutant on.

use std::time::Duration;

use anyhow::Result;

use super::file::{File, Known, Seen};
use super::launch::{Order, Ran};
use super::suite::{Seat, Session};
use crate::evidence::Failure;
use crate::lang::runner::{Ending, Trial};
use crate::lang::switch::Setting;
use crate::verdict::Red;

/// For starting a process and loading a file on a busy machine.
const GRACE: Duration = Duration::from_secs(2);

/// A test that was asked for: its index in the trial, and its name in its file.
type Asked<'a> = (usize, &'a str);

pub fn run(session: &Session, trial: &Trial) -> Result<Ending> {
    let mut by_file: Vec<(&File, Vec<Asked>)> = Vec::new();
    for (index, case) in trial.tests.iter().enumerate() {
        let Some((file, name)) = session.find(case) else {
            return Ok(Ending::Broken(format!("{} is not among the tests", case.id)));
        };
        match by_file.iter_mut().find(|(other, _)| std::ptr::eq(*other, file)) {
            Some((_, asked)) => asked.push((index, name)),
            None => by_file.push((file, vec![(index, name)])),
        }
    }
    let mut ending = Ending::Broken("no test was asked for".to_owned());
    for (file, asked) in by_file {
        ending = Attempt { session, file, trial, asked: &asked, known: &file.known() }.settle()?;
        if !matches!(ending, Ending::Passed) {
            break;
        }
    }
    Ok(ending)
}

struct Attempt<'a> {
    session: &'a Session<'a>,
    file: &'a File,
    trial: &'a Trial<'a>,
    asked: &'a [Asked<'a>],
    known: &'a Known,
}

/// How a run went wrong.
struct Fault<'a> {
    /// The test that it is laid on.
    test: Asked<'a>,
    /// `None` if the time ran out.
    failure: Option<Failure>,
    by: By,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum By {
    Itself,
    Witness,
    /// Loading, a hook, or a test that the survey did not see.
    File,
}

impl<'a> Attempt<'a> {
    fn settle(&self) -> Result<Ending> {
        let setting = self.trial.setting;
        let mut warm = self.session.instrumented;
        loop {
            let mut seat = self.session.seat(self.file, warm && self.file.habits().shares_workers);
            let (shared, proven) = (seat.is_shared(), seat.proven.clone());
            let order = self.order(self.asked, setting);
            let ran = seat.run(&order)?;
            let reached = ran.reached(setting.site);
            if shared && ran.log.tests.is_empty() && !reached {
                // Neither the mutant nor a test had a part in that.
                warm = false;
                continue;
            }
            let Some(fault) = self.fault(&ran) else {
                let reaches =
                    |test: &Seen| is_among(self.asked, test) && test.sites.contains(&setting.site);
                // An installed package, or the page, may have kept what an earlier run made.
                let missed = !reached && self.known.tests.iter().any(reaches);
                if shared && (missed || self.file.has_page && setting.site != 0) {
                    warm = false;
                    continue;
                }
                if let (&[test], 0) = (self.asked, setting.site) {
                    self.prove(&mut seat, test);
                }
                return Ok(self.passed(&ran));
            };
            let (index, name) = fault.test;
            let is_sound = match (fault.by, setting.site) {
                (By::Witness, _) => false,
                // A test that passed like this before is flaky, and the engine must see that.
                (_, 0) => !shared || self.file.habits().proven.contains(name),
                (By::Itself, _) => !shared || proven.as_ref() == Some(&self.trial.tests[index].id),
                (By::File, _) => !shared,
            };
            if !is_sound && shared && seat.worker.is_none() {
                warm = false;
                continue;
            }
            if is_sound || setting.site != 0 && self.control(&mut seat, &fault, order)? {
                return Ok(match fault.failure {
                    Some(failure) => Ending::Failed { test: index, failure, reached },
                    None => Ending::TimedOut { test: index, reached },
                });
            }
            seat.worker = None;
            let mut habits = self.file.habits();
            if fault.by == By::Witness {
                habits.has_witnesses = false;
            } else {
                habits.shares_workers = false;
            }
        }
    }

    /// Whether what failed passes in the same place with no mutant on.
    fn control(&self, seat: &mut Seat, fault: &Fault, failed: Order) -> Result<bool> {
        let (setting, alone) = (Setting::default(), [fault.test]);
        let own = fault.by == By::Itself;
        let order = if own { self.order(&alone, setting) } else { Order { setting, ..failed } };
        let log = seat.run(&order)?.log;
        let passed = !log.timed_out && !log.has_failure();
        if passed && own {
            self.prove(seat, fault.test);
        }
        Ok(passed)
    }

    fn prove(&self, seat: &mut Seat, (index, name): Asked) {
        self.file.habits().proven.insert(name.to_owned());
        seat.proven = Some(self.trial.tests[index].id.clone());
    }

    fn order<'o>(&'o self, asked: &[Asked<'o>], mut setting: Setting) -> Order<'o> {
        let whole = asked.iter().any(|(_, name)| name.is_empty());
        let witnessed = setting.site != 0 && self.file.habits().has_witnesses;
        let mut after_first = false;
        // A later test that never reached the site may still use what was made there and cached.
        let skipped = self.known.tests.iter().filter(|test| {
            let witness =
                witnessed && after_first && test.passed && !test.sites.contains(&setting.site);
            after_first |= is_among(asked, test);
            !(whole || witness || is_among(asked, test))
        });
        if setting.limit > 0 {
            setting.limit = setting.limit.saturating_add(self.known.hits.saturating_mul(10));
        }
        Order {
            setting,
            skip: skipped.map(|test| test.name.as_str()).collect(),
            decisive: asked.iter().map(|(_, name)| *name).collect(),
            timeout: Some(self.trial.timeout + 3 * self.known.took + GRACE),
            patience: if setting.site == 0 { Duration::ZERO } else { self.trial.timeout.any / 8 },
            ..self.file.order()
        }
    }

    fn fault(&self, Ran { log, .. }: &Ran) -> Option<Fault<'a>> {
        let asked = |name: &str| self.asked.iter().copied().find(|(_, asked)| *asked == name);
        let failed = || log.tests.iter().filter(|test| test.failure().is_some());
        let failure = |test: &super::log::Tested| {
            test.failure().filter(|_| test.outcome.is_some() || !log.timed_out)
        };
        if let Some((test, ran)) = failed().find_map(|ran| Some((asked(&ran.name)?, ran))) {
            return Some(Fault { test, failure: failure(ran), by: By::Itself });
        }
        // A mutant can rename the rows of a table, whose tests then count for those that are gone.
        let gone = self.asked.iter().find(|(_, name)| log.tests.iter().all(|it| it.name != *name));
        let test = *gone.or(self.asked.first())?;
        if let Some(other) = failed().next() {
            let is_known = self.known.tests.iter().any(|it| it.name == other.name);
            let by = if is_known && self.trial.setting.site != 0 && !test.1.is_empty() {
                By::Witness
            } else {
                By::File
            };
            // The assertion is not this test's, so the test gets no credit for it.
            let failure = failure(other).map(|failure| Failure { kind: Red::Error, ..failure });
            return Some(Fault { test, failure, by });
        }
        let failure = log.failure.clone();
        // A hook that fails may be one that only the witnesses needed.
        let unasked = log.tests.iter().any(|it| it.label.is_some() && asked(&it.name).is_none());
        let witnessed = unasked && self.trial.setting.site != 0 && self.file.habits().has_witnesses;
        let by = if witnessed { By::Witness } else { By::File };
        (failure.is_some() || log.timed_out).then_some(Fault { test, failure, by })
    }

    /// No test failed, which means something only if they ran, or the mutant took them away.
    fn passed(&self, ran: &Ran) -> Ending {
        let is_script = self.known.tests.is_empty();
        if is_script || !ran.log.tests.is_empty() || ran.reached(self.trial.setting.site) {
            Ending::Passed
        } else {
            Ending::Broken(format!("no test of {} ran", self.file.path))
        }
    }
}

fn is_among(asked: &[Asked], test: &Seen) -> bool {
    asked.iter().any(|(_, name)| *name == test.name)
}
