//! Running the test programs of one side.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use super::cargo::{Cargo, Recipe};
use super::doctests::{Build, Doctest, Doctests};
use super::libtest::{Failures, locate, logged};
use super::messages::{Artifact, relative};
use super::workspace::owner;
use crate::evidence::{Failure, Outcome};
use crate::lang::outline::Span;
use crate::lang::runner::{Case, Ending, Observed, Pick, Stage, Suite, Survey, Trial};
use crate::lang::switch::{self, Setting, Switch};
use crate::path::split;
use crate::process::{Exit, Timeout, pool};
use crate::verdict::Red;

/// The harness cannot stop at a failure, so a trial's tests run in batches that double up to this.
const LARGEST_BATCH: usize = 64;

pub struct Program {
    pub path: PathBuf,
    pub folder: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
    /// Its crate's root file.
    pub root: PathBuf,
    /// Without the standard harness, the whole program is one test.
    pub has_harness: bool,
}

pub struct Built<'a> {
    cargo: &'a Cargo<'a>,
    recipe: Recipe,
    files: Option<BTreeSet<String>>,
    programs: Vec<Program>,
    /// The same programs, for trials that are worth a second build.
    optimised: OnceLock<Vec<Program>>,
    cases: Vec<Case>,
    /// By a case's id: its program, and its name there.
    homes: HashMap<String, (usize, String)>,
    /// The project's own programs: where tests look for each, and this side's copy.
    binaries: Vec<(PathBuf, PathBuf)>,
    /// The offsets in each file at which a fork was compiled.
    compiled: HashMap<String, BTreeSet<usize>>,
    doctests: Option<Doctests<'a>>,
    failures: Failures,
}

/// How one process ended, for each test that it was to run.
enum Ran {
    Finished(Outcome),
    TimedOut,
}

impl<'a> Built<'a> {
    pub fn new(
        cargo: &'a Cargo<'a>,
        stage: &Stage,
        programs: Vec<Program>,
        artifacts: &[Artifact],
        forks: HashSet<(String, usize)>,
    ) -> Result<Self> {
        let ours =
            artifacts.iter().filter(|artifact| artifact.manifest_path.starts_with(&stage.top));
        let kept = cargo.folder(&format!("binaries-{}", stage.side))?;
        let mut binaries = Vec::new();
        for shared in ours.filter(|it| !it.profile.test).filter_map(|it| it.executable.clone()) {
            let own = kept.join(shared.file_name().unwrap_or_default());
            relink(&shared, &own)?;
            binaries.push((shared, own));
        }
        *cargo.in_front.lock().unwrap_or_else(PoisonError::into_inner) = Some(stage.side);
        let mut compiled: HashMap<String, BTreeSet<usize>> = HashMap::new();
        for (path, offset) in forks {
            compiled.entry(path).or_default().insert(offset);
        }
        let mut built = Self {
            cargo,
            recipe: Recipe::of(stage),
            files: stage.files.cloned(),
            optimised: OnceLock::new(),
            programs,
            cases: Vec::new(),
            homes: HashMap::new(),
            binaries,
            compiled,
            doctests: Doctests::of(cargo, stage, artifacts),
            failures: Failures::new(&stage.top, &cargo.root),
        };
        built.list()?;
        Ok(built)
    }

    fn list(&mut self) -> Result<()> {
        let workshop = self.cargo.workshop;
        let names = pool::map(workshop.jobs, &self.programs, |program| {
            if !program.has_harness {
                return Ok(vec!["main".to_owned()]);
            }
            let listed = workshop.supervisor.test(
                self.command(program, &program.path).args(["--list", "--format=terse"]),
                None,
            )?;
            ensure!(
                listed.succeeded(),
                "{} cannot list its tests:\n{}",
                program.root.display(),
                listed.output()
            );
            Ok(listed
                .stdout
                .lines()
                .filter_map(|line| line.strip_suffix(": test"))
                .map(str::to_owned)
                .collect())
        })?;
        for (index, (program, names)) in self.programs.iter().zip(names).enumerate() {
            let mut modules: HashMap<String, (PathBuf, usize)> = HashMap::new();
            for name in names {
                let module = name.rsplit_once("::").map_or("", |(module, _)| module);
                let (file, skipped) = modules.entry(module.to_owned()).or_insert_with(|| {
                    let (file, within) = locate(&program.root, &name);
                    (file, name.len() - within.len())
                });
                let (path, within) =
                    (relative(file, &self.recipe.top).unwrap_or_default(), &name[*skipped..]);
                let mut id = format!("{path}::{within}");
                // A file can be a module of several crates.
                if self.homes.contains_key(&id) {
                    id = format!(
                        "{id} [{}]",
                        relative(&program.root, &self.recipe.top).unwrap_or_default()
                    );
                }
                let function = within.split("::case_").next().unwrap_or(within).to_owned();
                self.homes.insert(id.clone(), (index, name));
                self.cases.push(Case { id, path, name: function });
            }
        }
        Ok(())
    }

    fn is_wanted(&self, case: &Case, pick: Pick) -> bool {
        pick(case) && self.files.as_ref().is_none_or(|files| files.contains(&case.path))
    }

    fn command(&self, like: &Program, path: &Path) -> Command {
        let mut command = self.cargo.workshop.supervisor.command(path, &like.folder);
        command.env_clear().envs(like.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Tests find the project's programs at one path, so this side's have to stand there.
    fn come_to_front(&self) -> Result<()> {
        let mut in_front = self.cargo.in_front.lock().unwrap_or_else(PoisonError::into_inner);
        if in_front.replace(self.recipe.side) != Some(self.recipe.side) {
            self.binaries.iter().try_for_each(|(shared, own)| relink(own, shared))?;
        }
        Ok(())
    }

    /// Run tests of one program in one process.
    fn run(
        &self,
        program: &Program,
        names: &[&str],
        switch: &Switch,
        timeout: Option<Timeout>,
    ) -> Result<Vec<Ran>> {
        let workshop = self.cargo.workshop;
        let log = NamedTempFile::new_in(workshop.sandbox.temp())?;
        let mut command = self.command(program, &program.path);
        if program.has_harness {
            command.args(["--exact", "--test-threads=1", "--logfile"]).arg(log.path()).args(names);
        }
        let finished =
            workshop.supervisor.test(command.env(switch::VARIABLE, switch.path()), timeout)?;
        let log = fs::read_to_string(log.path()).unwrap_or_default();
        // The harness goes by the alphabet, so the first test with no record is the one that stopped it.
        let stopped_in = names.iter().filter(|name| logged(&log, name).is_none()).min();
        let ran = |name: &&str| match logged(&log, name) {
            None if !program.has_harness && finished.succeeded() => Ran::Finished(Outcome::Passed),
            Some("ok") => Ran::Finished(Outcome::Passed),
            None if stopped_in == Some(name) && finished.exit == Exit::TimedOut => Ran::TimedOut,
            Some("failed") => Ran::Finished(Outcome::Failed(self.failures.read(&finished))),
            None if stopped_in == Some(name) => {
                let failure = self.failures.read(&finished);
                let output = format!(
                    "{}\nthe process ended in the middle of the test, with the status {}",
                    failure.output, failure.exit_code
                );
                Ran::Finished(Outcome::Failed(Failure { output, ..failure }))
            }
            _ => Ran::Finished(Outcome::Skipped),
        };
        Ok(names.iter().map(ran).collect())
    }

    /// Run the doctest that is `first`, having built those of the whole `trial` if it is not there.
    fn try_doctest(&self, first: &Case, trial: &Trial, switch: &Switch) -> Result<Option<Ran>> {
        let Some(doctests) = &self.doctests else { return Ok(None) };
        if doctests.find(first).is_none() {
            doctests.with(&|case| trial.tests.contains(&case))?;
        }
        let run = |doctest: Arc<Doctest>| self.run_doctest(&doctest, switch, Some(trial.timeout));
        doctests.find(first).map(run).transpose()
    }

    fn run_doctest(
        &self,
        doctest: &Doctest,
        switch: &Switch,
        timeout: Option<Timeout>,
    ) -> Result<Ran> {
        let failed = |kind, output: &str| {
            Ok(Ran::Finished(Outcome::Failed(Failure {
                kind,
                exit_code: 101,
                output: output.to_owned(),
            })))
        };
        let (path, number, should_panic) = match &doctest.build {
            Build::Ignored => return Ok(Ran::Finished(Outcome::Skipped)),
            Build::Done => return Ok(Ran::Finished(Outcome::Passed)),
            Build::Failed(output) => return failed(Red::MissingSymbol, output),
            Build::Program { path, number, should_panic } => (path, number, *should_panic),
        };
        let supervisor = self.cargo.workshop.supervisor;
        let folder = self.recipe.top.join(
            owner(&self.cargo.members, &doctest.path)
                .map_or(&self.cargo.root, |package| &package.folder),
        );
        let like = self.programs.iter().find(|program| program.folder == folder);
        let mut command =
            like.map_or_else(|| supervisor.command(path, &folder), |like| self.command(like, path));
        command
            .env(switch::VARIABLE, switch.path())
            .envs(number.map(|number| ("RUSTDOC_DOCTEST_RUN_NB_TEST", number.to_string())));
        let finished = supervisor.test(&mut command, timeout)?;
        match (finished.exit, should_panic) {
            (Exit::TimedOut, _) => Ok(Ran::TimedOut),
            (Exit::Code(0), true) => {
                failed(Red::Assertion, "the doctest did not panic as expected")
            }
            (Exit::Code(0), false) | (_, true) => Ok(Ran::Finished(Outcome::Passed)),
            (_, false) => Ok(Ran::Finished(Outcome::Failed(self.failures.read(&finished)))),
        }
    }

    /// Each test gets a process of its own, so what it reaches is exact, lazy statics included.
    fn observe<T: Sync>(
        &self,
        tests: &[(Case, T)],
        run: impl Fn(&T, &Switch) -> Result<Option<Ran>> + Sync,
    ) -> Result<Survey> {
        self.come_to_front()?;
        let workshop = self.cargo.workshop;
        let one = |(case, test): &(Case, T)| {
            let (switch, started) =
                (Switch::new(workshop.sandbox.temp(), Setting::default())?, Instant::now());
            let outcome = if let Some(Ran::Finished(outcome)) = run(test, &switch)? {
                outcome
            } else {
                Outcome::Skipped
            };
            Ok(Observed {
                case: case.clone(),
                outcome,
                took: started.elapsed(),
                reach: switch.reach()?,
            })
        };
        let mut observed = pool::map(workshop.jobs, tests, one)?;
        // Tests that take turns through a lock in their process do not do so across processes.
        for (test, result) in
            tests.iter().zip(&mut observed).filter(|(_, result)| result.outcome.failure().is_some())
        {
            if workshop.jobs > 1 && !self.recipe.mixed {
                *result = one(test)?;
            }
        }
        Ok(Survey { tests: observed, ..Survey::default() })
    }
}

impl Suite for Built<'_> {
    fn survey(&self, pick: Pick) -> Result<Survey> {
        let tests: Vec<_> = self
            .cases
            .iter()
            .filter(|case| self.is_wanted(case, pick))
            .map(|case| (case.clone(), &self.homes[&case.id]))
            .collect();
        self.observe(&tests, |(program, name), switch| {
            Ok(self.run(&self.programs[*program], &[name], switch, None)?.pop())
        })
    }

    fn survey_slow(&self, pick: Pick) -> Result<Survey> {
        let Some(doctests) = &self.doctests else { return Ok(Survey::default()) };
        let built = doctests.with(pick)?;
        let cases = built.iter().map(|doctest| (doctest.case(), doctest));
        let tests: Vec<_> = cases.filter(|(case, _)| self.is_wanted(case, pick)).collect();
        self.observe(&tests, |doctest, switch| self.run_doctest(doctest, switch, None).map(Some))
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        self.come_to_front()?;
        let switch = Switch::new(self.cargo.workshop.sandbox.temp(), trial.setting)?;
        let (mut done, mut size) = (0, 1);
        while let Some(first) = trial.tests.get(done) {
            let ran = if let Some((program, _)) = self.homes.get(&first.id) {
                let homes = trial.tests[done..].iter().take(size).map_while(|case| {
                    self.homes.get(&case.id).filter(|(other, _)| other == program)
                });
                self.run(
                    &self.optimised.get().unwrap_or(&self.programs)[*program],
                    &homes.map(|(_, name)| name.as_str()).collect::<Vec<_>>(),
                    &switch,
                    Some(trial.timeout),
                )?
            } else if let Some(ran) = self.try_doctest(first, trial, &switch)? {
                vec![ran]
            } else {
                return Ok(Ending::Broken(format!("{} was not built", first.id)));
            };
            for (test, ran) in (done..).zip(&ran) {
                match ran {
                    Ran::TimedOut => {
                        return Ok(Ending::TimedOut { test, reached: switch.reached()? });
                    }
                    Ran::Finished(Outcome::Failed(failure)) => {
                        return Ok(Ending::Failed {
                            test,
                            failure: failure.clone(),
                            reached: switch.reached()?,
                        });
                    }
                    Ran::Finished(_) => {}
                }
            }
            size = (done + ran.len()).min(LARGEST_BATCH);
            done += ran.len();
        }
        Ok(Ending::Passed)
    }

    fn bundle<'c>(&self, case: &'c Case) -> &'c str {
        &case.id
    }

    fn expect(&self, work: &dyn Fn() -> Duration) -> Result<()> {
        if self.optimised.get().is_none()
            && let Some(programs) = self.cargo.optimise(&self.recipe, work())?
            && programs.iter().map(|it| &it.root).eq(self.programs.iter().map(|it| &it.root))
        {
            self.optimised.get_or_init(|| programs);
        }
        Ok(())
    }

    /// The programs are started here directly, so only cargo's own settings could hide a failure.
    /// With those changed, cargo has to report a program that is told to fail.
    fn reports_failure(&self, _like: &Case) -> Result<bool> {
        if !self.cargo.workshop.touched.iter().any(|path| split(split(path).0).1 == ".cargo") {
            return Ok(true);
        }
        let mut command = self.cargo.test(&self.recipe)?;
        let finished = self
            .cargo
            .workshop
            .supervisor
            .build(command.args(self.cargo.all_tests()).args(["--", "--no-such-option"]))?;
        Ok(!finished.succeeded())
    }

    fn is_built(&self, path: &str, span: &Span) -> bool {
        self.compiled.get(path).is_some_and(|offsets| offsets.range(span.clone()).next().is_some())
    }
}

fn relink(from: &Path, to: &Path) -> Result<()> {
    if to.exists() {
        fs::remove_file(to)?;
    }
    Ok(fs::hard_link(from, to)?)
}
