//! One package's test binary, started directly. Each run is a new process, which takes a few
//! milliseconds, so a mutant is always on before anything loads. `driver.go` is the other end.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::build::Copy;
use super::packages::Package;
use crate::evidence::{Failure, Outcome};
use crate::lang::runner::{Case, Ending, Observed, Pick, Side, Survey, Trial};
use crate::lang::switch::{self, Reach, Setting, Switch};
use crate::path::{join, split};
use crate::process::{Exit, Finished, Timeout};
use crate::verdict::Red;

/// What `go test` allows a package. It is kept from outside, since a timer in the process would stop
/// the runtime from seeing a deadlock at once.
const PACKAGE_TIMEOUT: Duration = Duration::from_mins(10);
/// Packages this quick are surveyed again in reverse, to find what one test leaves for the next.
const QUICK: Duration = Duration::from_secs(1);
/// What loading may take in a build that has a mutant in it, and so no survey to tell.
const START_UP: Duration = Duration::from_secs(10);
/// The switch's label for what ran under a `sync.Once`.
const ONCE: i64 = -1;

pub struct Binary {
    pub package: Package,
    pub file: PathBuf,
    /// Its tests, whose numbers count from 1, or why it has none to give.
    cases: OnceLock<Result<Vec<Case>, Failure>>,
    /// The time that a run spends outside its tests, as in `TestMain`.
    start_up: OnceLock<Duration>,
}

/// One process, and what its driver reported.
struct Run {
    finished: Finished,
    report: String,
    switch: Switch,
}

impl Run {
    /// The number, outcome and time of each test that came to its end.
    fn results(&self) -> impl Iterator<Item = (usize, &str, Duration)> {
        self.report.lines().skip(1).filter_map(|line| {
            let mut words = line.split(' ');
            let (outcome, number, nanos) =
                (words.next()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?);
            Some((number, outcome, Duration::from_nanos(nanos)))
        })
    }

    /// The test in which the process ended.
    fn interrupted(&self) -> Option<usize> {
        self.report.lines().last()?.strip_prefix("began ")?.parse().ok()
    }

    fn crash(&self) -> Failure {
        let ending = match self.finished.exit {
            Exit::TimedOut => "the tests did not end in time".to_owned(),
            exit => format!("exit status {}", exit.code()),
        };
        let output = format!("{}\n{ending}", self.finished.output().trim());
        Failure { kind: Red::Error, exit_code: self.finished.exit.code().max(1), output }
    }

    /// The failure of a test that came to its end, with the part of the output that is about it.
    fn failure(&self, name: &str) -> Failure {
        let heading = format!("--- FAIL: {name} ");
        // The driver's own failure repeats the heading. A fuzz target has none, and may have panicked.
        match self.finished.stdout.split(&heading).collect::<Vec<_>>()[..] {
            [_, own, _, ..] => {
                let lines = own.split_once('\n').map_or("", |(_, lines)| lines.trim_end());
                Failure {
                    kind: Red::Assertion,
                    exit_code: 1,
                    output: format!("--- FAIL: {name}\n{lines}"),
                }
            }
            _ if self.finished.exit == Exit::Code(1) => {
                Failure { kind: Red::Assertion, ..self.crash() }
            }
            _ => self.crash(),
        }
    }
}

impl Binary {
    pub fn new(package: Package, file: PathBuf) -> Self {
        Self { package, file, cases: OnceLock::new(), start_up: OnceLock::new() }
    }

    pub fn does_not_build(&self, output: String) {
        self.cases.get_or_init(|| Err(Failure { kind: Red::Error, exit_code: 1, output }));
    }

    /// Without a `setting`, what is reached is labelled by test.
    fn run(
        &self,
        copy: &Copy,
        job: &str,
        numbers: &[usize],
        setting: Option<Setting>,
        timeout: Timeout,
    ) -> Result<Run> {
        let temp = copy.workshop.sandbox.temp();
        let switch = Switch::new(temp, setting.unwrap_or_default())?;
        let mut plan = NamedTempFile::new_in(temp)?;
        let numbers: Vec<String> = numbers.iter().map(usize::to_string).collect();
        plan.write_all(format!("{job} {}\n", numbers.join(" ")).as_bytes())?;
        let mut command = copy.command(&self.file, &self.package.folder);
        command
            .env(switch::VARIABLE, switch.path())
            .env("LANDGATE_PLAN", plan.path())
            .arg("-test.paniconexit0");
        command.args(copy.test_flags());
        if setting.is_some() {
            command.arg("-test.failfast");
        } else {
            fs::write(switch.path().with_added_extension("state"), [0; 16])?;
        }
        let finished = copy.workshop.supervisor.test(&mut command, Some(timeout))?;
        let report =
            fs::read_to_string(plan.path()).context("a test removed the gate's temporary files")?;
        Ok(Run { finished, report, switch })
    }

    fn cases(&self, copy: &Copy, timeout: Timeout) -> Result<&Result<Vec<Case>, Failure>> {
        if let Some(known) = self.cases.get() {
            return Ok(known);
        }
        let run = self.run(copy, "list", &[], Some(Setting::default()), timeout)?;
        let tests =
            run.report.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(' '));
        let case = |(name, file): (&str, &str)| {
            let path = join(&self.package.folder, split(file).1);
            Case { id: format!("{path}::{name}"), path, name: name.to_owned() }
        };
        let listed = run.report.ends_with("\nlisted\n");
        Ok(self
            .cases
            .get_or_init(|| if listed { Ok(tests.map(case).collect()) } else { Err(run.crash()) }))
    }

    pub fn survey(&self, copy: &Copy, pick: Pick) -> Result<Survey> {
        let mut survey = Survey::default();
        let files = || {
            self.package.test_files().map(|path| Case {
                id: path.clone(),
                path,
                name: String::new(),
            })
        };
        let cases = match self.cases(copy, PACKAGE_TIMEOUT.into())? {
            Ok(cases) => cases,
            Err(failure) => {
                survey.tests = unreached(files(), &Outcome::Failed(failure.clone()));
                return Ok(survey);
            }
        };
        let main = self.main(copy);
        let whole = pick(&main);
        let picked = (1..).zip(cases).filter(|(_, case)| whole || pick(case));
        let mut left: Vec<usize> = picked.map(|(number, _)| number).collect();
        let mut took = Duration::ZERO;
        // A panic ends the process, so the tests after it get another.
        while !left.is_empty() {
            let run = self.run(copy, "run", &left, None, PACKAGE_TIMEOUT.into())?;
            let in_tests: Duration = run.results().map(|(.., took)| took).sum();
            self.start_up.get_or_init(|| run.finished.took.saturating_sub(in_tests));
            took += run.finished.took;
            let asked = left.len();
            let failed = observe(cases, &run, &mut left, &mut survey)?;
            let explained = failed && !run.finished.succeeded() || run.interrupted().is_some();
            if explained && left.len() < asked {
                continue;
            }
            let rest: Vec<Case> = left.drain(..).map(|number| cases[number - 1].clone()).collect();
            // `TestMain` chose not to run the rest, or failed before them, or after all of them.
            survey.tests.extend(match (run.finished.succeeded(), rest.is_empty()) {
                (true, _) => unreached(rest, &Outcome::Skipped),
                (false, false) => unreached(rest, &Outcome::Failed(run.crash())),
                (false, true) => unreached([main.clone()], &Outcome::Failed(run.crash())),
            });
        }
        // The base is asked about a failure that the candidate has, and silence would count as one.
        if whole && copy.side == Side::Red && survey.tests.iter().all(|test| test.case != main) {
            survey.tests.extend(unreached([main], &Outcome::Passed));
        }
        let reaching = survey.tests.iter().any(|test| !test.reach.sites.is_empty());
        if reaching && took < QUICK && whole && cases.len() > 1 {
            self.find_shared(copy, cases, &mut survey)?;
        }
        Ok(survey)
    }

    /// What stands for a failure outside every test, such as that of a check for leaks.
    fn main(&self, copy: &Copy) -> Case {
        let has_it = |path: &String| {
            fs::read_to_string(copy.top.join(path))
                .is_ok_and(|text| text.contains("func TestMain("))
        };
        let files = || self.package.test_files();
        let path = files().find(has_it).or_else(|| files().next()).unwrap_or_default();
        Case { id: format!("{path}::TestMain"), path, name: "TestMain".to_owned() }
    }

    /// A site that a test reaches only when it comes first fills some cache.
    fn find_shared(&self, copy: &Copy, cases: &[Case], survey: &mut Survey) -> Result<()> {
        let mut numbers: Vec<usize> = (1..=cases.len()).rev().collect();
        // Tests that need their usual order may hang without it.
        let run = self.run(copy, "run", &numbers, None, (3 * QUICK).into())?;
        let mut again = Survey::default();
        observe(cases, &run, &mut numbers, &mut again)?;
        for second in again.tests.iter().filter(|test| test.outcome == Outcome::Passed) {
            if let Some(first) = survey.tests.iter().find(|test| test.case == second.case) {
                survey.shared.extend(first.reach.sites.symmetric_difference(&second.reach.sites));
            }
        }
        Ok(())
    }

    /// Run the tests of `trial` at `positions`, which are all in this binary.
    pub fn trial(&self, copy: &Copy, trial: &Trial, positions: &[usize]) -> Result<Ending> {
        let timeout = trial.timeout + self.start_up.get().map_or(START_UP, |usual| 5 * *usual);
        let first = positions.first().copied().unwrap_or(0);
        let cases = match self.cases(copy, timeout)? {
            Ok(cases) => cases,
            Err(failure) => {
                return Ok(Ending::Failed {
                    test: first,
                    failure: failure.clone(),
                    reached: false,
                });
            }
        };
        let numbers = positions.iter().map(|&position| number_of(cases, trial.tests[position]));
        let Some(numbers) = numbers.collect::<Option<Vec<usize>>>() else {
            return Ok(Ending::Broken(format!(
                "{} lacks a test that was asked for",
                self.package.import_path
            )));
        };
        let run = self.run(copy, "run", &numbers, Some(trial.setting), timeout)?;
        let failed =
            run.results().find(|(_, outcome, _)| *outcome == "failed").map(|(number, ..)| number);
        let blamed = failed.or(run.interrupted());
        if blamed.is_none() && run.finished.succeeded() {
            let said =
                || format!("the test binary did not run its tests\n{}", run.finished.output());
            return Ok(if run.results().count() < numbers.len() {
                Ending::Broken(said())
            } else {
                Ending::Passed
            });
        }
        let test = numbers
            .iter()
            .position(|&it| Some(it) == blamed)
            .map_or(first, |index| positions[index]);
        let reached = run.switch.reached()?;
        Ok(match failed {
            Some(_) => {
                Ending::Failed { test, failure: run.failure(&trial.tests[test].name), reached }
            }
            None if run.finished.exit == Exit::TimedOut => Ending::TimedOut { test, reached },
            None => Ending::Failed { test, failure: run.crash(), reached },
        })
    }

    pub fn reports_failure(&self, copy: &Copy, like: &Case) -> Result<bool> {
        let cases = self.cases(copy, PACKAGE_TIMEOUT.into())?.as_deref().unwrap_or_default();
        let Some(number) = number_of(cases, like) else { return Ok(false) };
        let run =
            self.run(copy, "plant", &[number], Some(Setting::default()), PACKAGE_TIMEOUT.into())?;
        Ok(run.results().any(|(_, outcome, _)| outcome == "failed") && !run.finished.succeeded())
    }
}

fn number_of(cases: &[Case], wanted: &Case) -> Option<usize> {
    Some(cases.iter().position(|case| case.id == wanted.id)? + 1)
}

fn unreached(cases: impl IntoIterator<Item = Case>, outcome: &Outcome) -> Vec<Observed> {
    let observe = |case| Observed {
        case,
        outcome: outcome.clone(),
        took: Duration::ZERO,
        reach: Reach::default(),
    };
    cases.into_iter().map(observe).collect()
}

/// Move the tests that `run` got to from `left` into `survey`, and tell whether one of them failed.
fn observe(cases: &[Case], run: &Run, left: &mut Vec<usize>, survey: &mut Survey) -> Result<bool> {
    let mut reached = run.switch.by_label()?;
    let mut take = |label| reached.remove(&label).unwrap_or_default();
    survey.at_load.extend(take(None).sites.into_iter().chain(take(Some(0)).sites));
    survey.shared.extend(take(Some(ONCE)).sites);
    let mut failed = false;
    let crashed = run.interrupted().map(|number| (number, "crashed", Duration::ZERO));
    for (number, outcome, took) in run.results().chain(crashed) {
        let Some(case) = cases.get(number.wrapping_sub(1)) else { continue };
        let outcome = match outcome {
            "passed" => Outcome::Passed,
            "skipped" => Outcome::Skipped,
            "failed" => Outcome::Failed(run.failure(&case.name)),
            _ => Outcome::Failed(run.crash()),
        };
        failed |= outcome.failure().is_some();
        if let Some(index) = left.iter().position(|&it| it == number) {
            left.remove(index);
            let reach = take(i64::try_from(number).ok());
            survey.tests.push(Observed { case: case.clone(), outcome, took, reach });
        } else if let Some(earlier) = survey.tests.iter_mut().find(|test| test.case == *case)
            && outcome.failure().is_some()
        {
            // `TestMain` can run the tests more than once, and a failure in any round counts.
            earlier.outcome = outcome;
        }
    }
    Ok(failed)
}
