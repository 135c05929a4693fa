//! Running a project's own test command, and reading the report that it has just written.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::cases::{Sources, is_load_error};
use super::junit::{self, Record};
use super::plant;
use crate::error::hinted;
use crate::evidence::{Failure, Outcome};
use crate::lang::runner::{
    BuildError, Case, Ending, Observed, Opened, Runner, Side, Stage, Suite, Survey, Trial, Workshop,
};
use crate::path::{extension, join};
use crate::policy::Globs;
use crate::policy::engine::CommandRunner;
use crate::process::{Exit, Finished};
use crate::verdict::Red;

/// Folders that hold neither the project's tests nor its reports.
const FOREIGN: [&str; 3] = [".git", "node_modules", ".venv"];

pub struct Shell<'a> {
    workshop: &'a Workshop<'a>,
    settings: &'a CommandRunner,
    root: String,
    reports: Globs,
    /// The candidate's first run: how long it took, and the tests that passed.
    usual: OnceLock<(Duration, Vec<Case>)>,
    /// Nothing says that two runs of the command can share a machine.
    turn: Mutex<()>,
}

/// One run of the command.
struct Run {
    finished: Finished,
    /// Its tests, or why it gave no usable report.
    tests: Result<Vec<Observed>, Vec<BuildError>>,
}

impl<'a> Shell<'a> {
    pub fn new(
        workshop: &'a Workshop<'a>,
        settings: &'a CommandRunner,
        root: &str,
    ) -> Result<Self> {
        let report = settings.report.trim_start_matches("./");
        let leaves = |path: &str| path.starts_with('/') || path.split('/').any(|part| part == "..");
        if report.is_empty()
            || leaves(report)
            || leaves(root)
            || workshop.sandbox.listing.under(root).is_empty()
        {
            return Err(hinted(
                format!(
                    "the [[runner]] with the root `{root}` and the report `{report}` does not lie in the repository"
                ),
                "In landgate.toml, make `root` a folder of the repository, and `report` a path within that folder.",
            ));
        }
        let reports = Globs::try_from(vec![join(&globset::escape(root), report)]);
        let reports = reports.with_context(|| {
            format!("`report = \"{report}\"` in landgate.toml is not a pattern")
        })?;
        Ok(Self {
            workshop,
            settings,
            root: root.to_owned(),
            reports,
            usual: OnceLock::new(),
            turn: Mutex::default(),
        })
    }

    /// The files under the root of the copy at `top`, in order. Links are not followed.
    fn files(&self, top: &Path) -> Vec<String> {
        let (mut files, mut folders) = (Vec::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for found in fs::read_dir(top.join(&folder)).into_iter().flatten().flatten() {
                let name = found.file_name().to_string_lossy().into_owned();
                match found.file_type() {
                    Ok(kind) if kind.is_dir() && !FOREIGN.contains(&name.as_str()) => {
                        folders.push(join(&folder, &name));
                    }
                    Ok(kind) if kind.is_file() => files.push(join(&folder, &name)),
                    _ => {}
                }
            }
        }
        files.sort();
        files
    }

    /// A pattern or a folder also covers Surefire's `.txt` files, and perhaps `pom.xml`.
    fn is_report(&self, top: &Path, path: &str) -> bool {
        let is_tracked = || self.workshop.sandbox.listing.get(path).is_some();
        let is_junit =
            || fs::read(top.join(path)).is_ok_and(|bytes| bytes.contains_str("<testsuite"));
        path == join(&self.root, self.settings.report.trim_start_matches("./"))
            || self.reports.matches(path)
                && extension(path) == "xml"
                && (!is_tracked() || is_junit())
    }

    fn run(&self, top: &Path, side: Side) -> Result<Run> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        // With every older report gone, committed ones too, none can be stale.
        for path in self.files(top).iter().filter(|path| self.is_report(top, path)) {
            fs::remove_file(top.join(path))
                .with_context(|| format!("cannot remove the old {path}"))?;
        }
        let folder: PathBuf = top.join(&self.root).components().collect();
        let mut command = self.workshop.supervisor.command("sh", &folder);
        command.args(["-c", &self.settings.command]);
        let usual = self.usual.get().filter(|_| side != Side::Green);
        let timeout = usual.map(|(took, _)| (Duration::from_secs(10) + 5 * *took).into());
        let finished = self.workshop.supervisor.test(&mut command, timeout)?;
        let files = self.files(top);
        let mut sources = Sources::new(self.workshop.policy, top, &self.root, &files);
        let tests = match self.records(top, &files, &finished, side) {
            Ok(records) => Ok(sources.observed(&records, finished.exit.code())),
            Err(error) => {
                let output = finished.output();
                let tail: Vec<&str> = output.trim().lines().rev().take(30).collect();
                let tail: Vec<&str> = tail.into_iter().rev().collect();
                let message = format!(
                    "`{}` exited with {}, and {error:#}\n{}",
                    self.settings.command,
                    finished.exit.code(),
                    tail.join("\n")
                );
                let mut errors = sources.errors(&output);
                match errors.first_mut() {
                    Some(first) => first.message = message,
                    None => errors.push(BuildError { places: Vec::new(), message }),
                }
                Err(errors)
            }
        };
        Ok(Run { finished, tests })
    }

    fn records(
        &self,
        top: &Path,
        files: &[String],
        finished: &Finished,
        side: Side,
    ) -> Result<Vec<Record>> {
        let reports: Vec<&String> = files.iter().filter(|path| self.is_report(top, path)).collect();
        anyhow::ensure!(!reports.is_empty(), "it wrote no report at {}", self.settings.report);
        let mut records = Vec::new();
        for path in reports {
            let mut bytes = Vec::new();
            fs::File::open(top.join(path))?
                .take(junit::MAX_BYTES as u64 + 1)
                .read_to_end(&mut bytes)?;
            let parsed = junit::parse(&String::from_utf8_lossy(&bytes));
            records.extend(parsed.with_context(|| format!("{path} is not a JUnit report"))?);
        }
        // One such file stops the others, so where it is expected the engine is to prune it.
        if matches!(side, Side::Red | Side::Old) {
            records.retain(|record| !is_load_error(record));
        }
        anyhow::ensure!(!records.is_empty(), "its report holds no tests");
        let explained = records.iter().any(|record| record.status > junit::Status::Skipped);
        anyhow::ensure!(finished.succeeded() || explained, "its report holds no failure");
        Ok(records)
    }

    /// The candidate's passing tests that other source kept from running: all of them if it hung,
    /// and otherwise those after a failure in their file, such as that of a set-up hook.
    fn cut_off(&self, run: &Run) -> Vec<Observed> {
        let ran = run.tests.as_deref().unwrap_or_default();
        let cause = |case: &Case| {
            if run.finished.exit == Exit::TimedOut {
                return Some("the command did not end in time".to_owned());
            }
            let mut beside = ran.iter().filter(|test| test.case.path == case.path);
            beside.find_map(|test| Some(test.outcome.failure()?.output.clone()))
        };
        let usual = self.usual.get().map_or(&[][..], |(_, cases)| cases);
        let missing = usual.iter().filter(|case| ran.iter().all(|test| test.case.id != case.id));
        let observe = |case: &Case| {
            let failure = Failure {
                kind: Red::Error,
                exit_code: run.finished.exit.code(),
                output: cause(case)?,
            };
            Some(Observed {
                case: case.clone(),
                outcome: Outcome::Failed(failure),
                took: Duration::ZERO,
                reach: crate::lang::switch::Reach::default(),
            })
        };
        missing.filter_map(observe).collect()
    }

    fn tests(&self, top: &Path, side: Side) -> Result<Result<Vec<Observed>, Vec<BuildError>>> {
        let run = self.run(top, side)?;
        if let (Side::Green, Ok(tests)) = (side, &run.tests) {
            let passed = tests.iter().filter(|test| test.outcome == Outcome::Passed);
            self.usual.get_or_init(|| {
                (run.finished.took, passed.map(|test| test.case.clone()).collect())
            });
        }
        let hung = side == Side::Red && run.finished.exit == Exit::TimedOut;
        let cut_off = if side == Side::Spare || hung { self.cut_off(&run) } else { Vec::new() };
        Ok(if cut_off.is_empty() {
            run.tests
        } else {
            Ok([run.tests.unwrap_or_default(), cut_off].concat())
        })
    }
}

impl Runner for Shell<'_> {
    fn version(&self, _stage: &Stage) -> Result<String> {
        Ok(self.settings.command.clone())
    }

    fn can_switch(&self, _path: &str) -> bool {
        false
    }

    /// The command builds and tests in one go, so this runs it, and the first survey has the results.
    fn open(&self, stage: &Stage) -> Result<Opened<'_>> {
        crate::lang::js::link_modules(self.workshop, &stage.top)?;
        Ok(match self.tests(&stage.top, stage.side)? {
            Ok(tests) => Opened::Ready(Box::new(Copy {
                shell: self,
                top: stage.top.clone(),
                side: stage.side,
                last: Mutex::new(Last::of(tests)),
            })),
            Err(errors) => Opened::Broken(errors),
        })
    }
}

/// A scratch copy in which the command works.
struct Copy<'a> {
    shell: &'a Shell<'a>,
    top: PathBuf,
    side: Side,
    last: Mutex<Last>,
}

/// The tests of the last run, and those of their results that have not been given out.
struct Last {
    cases: Vec<Case>,
    unseen: Vec<Observed>,
}

impl Last {
    fn of(tests: Vec<Observed>) -> Self {
        Self { cases: tests.iter().map(|test| test.case.clone()).collect(), unseen: tests }
    }
}

impl Copy<'_> {
    /// The results of the picked tests. None is given twice, so to ask again is to run again; but
    /// one run can answer for several tests in turn.
    fn tests(&self, pick: &dyn Fn(&Case) -> bool) -> Result<Result<Vec<Observed>, String>> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let ready = last.unseen.iter().filter(|test| pick(&test.case)).count();
        if ready < last.cases.iter().filter(|case| pick(case)).count() {
            *last = match self.shell.tests(&self.top, self.side)? {
                Ok(tests) => Last::of(tests),
                Err(errors) => {
                    return Ok(Err(errors.into_iter().take(1).map(|it| it.message).collect()));
                }
            };
        }
        Ok(Ok(last.unseen.extract_if(.., |test| pick(&test.case)).collect()))
    }
}

impl Suite for Copy<'_> {
    fn survey(&self, pick: &(dyn Fn(&Case) -> bool + Sync)) -> Result<Survey> {
        Ok(match self.tests(pick)? {
            Ok(tests) => Survey { tests, ..Survey::default() },
            Err(why) => Survey { unfinished: Some(why), ..Survey::default() },
        })
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        let ids: HashSet<&str> = trial.tests.iter().map(|case| case.id.as_str()).collect();
        let tests = match self.tests(&|case| ids.contains(case.id.as_str()))? {
            Ok(tests) if tests.is_empty() => {
                return Ok(Ending::Broken(
                    "the report lacks the tests that were asked for".to_owned(),
                ));
            }
            Ok(tests) => tests,
            Err(why) => return Ok(Ending::Broken(why)),
        };
        // Some may be missing, since a mutant can change the names of a table's rows.
        let failed = trial.tests.iter().enumerate().find_map(|(test, case)| {
            let failure = tests.iter().find(|it| it.case.id == case.id)?.outcome.failure()?.clone();
            Some(Ending::Failed { test, failure, reached: true })
        });
        Ok(failed.unwrap_or(Ending::Passed))
    }

    fn reports_failure(&self, like: &Case) -> Result<bool> {
        let Shell { workshop, root, .. } = self.shell;
        let files = self.shell.files(&self.top);
        let mut sources = Sources::new(workshop.policy, &self.top, root, &files);
        // A case that could not be traced to its file is tried in any file of tests.
        let known = files.iter().find(|path| **path == like.path).map(String::as_str);
        let Some(path) = known.or(sources.any_test()) else { return Ok(false) };
        let (text, items) = sources.read(path);
        let planted = plant::failing(path, text, items, &like.name);
        let (file, is_broken) = (self.top.join(path), planted.is_none());
        let saved = fs::read(&file)?;
        fs::write(
            &file,
            planted.unwrap_or_else(|| format!("\")}}] this file is broken on purpose\n{text}")),
        )?;
        let run = self.shell.run(&self.top, Side::Spare);
        fs::write(&file, saved)?;
        let Run { finished, tests } = run?;
        // With no report the edit did not build, which shows as much as a broken file does.
        let reported = tests.ok().is_none_or(|tests| {
            tests.iter().any(|test| test.case.path == path && test.outcome.failure().is_some())
        });
        Ok(!finished.succeeded() && (is_broken || reported))
    }
}
