//! Running tests under pytest: collected once, and forked for every run.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::project::{self, Layout};
use super::server::{Channel, Event, Raised, Unloadable};
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::error::hinted;
use crate::evidence::{Failure, Outcome};
use crate::lang::runner::{
    BuildError, Case, Ending, Observed, Opened, Runner, Stage, Suite, Survey, Trial, Workshop,
};
use crate::lang::switch::{Reach, Setting, Switch};
use crate::process::Running;
use crate::sandbox::Overlay;
use crate::verdict::Red;

const SHIMS: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("landgate_pytest.py", include_str!("landgate_pytest.py")),
];
/// The shim's labels for a shared fixture, and for the second run of the first test.
const SHARED: i64 = -1;
const AGAIN: i64 = -2;

pub struct Pytest<'a> {
    workshop: &'a Workshop<'a>,
    layout: Layout,
    server: Mutex<Option<Arc<Server>>>,
}

/// A process that has imported pytest and nothing of the project.
struct Server {
    channel: Channel,
    version: String,
    _process: Running,
}

impl<'a> Pytest<'a> {
    pub fn new(workshop: &'a Workshop<'a>, layout: Layout) -> Self {
        Self { workshop, layout, server: Mutex::default() }
    }

    fn server(&self, stage: &Stage) -> Result<Arc<Server>> {
        let mut server = self.server.lock().unwrap_or_else(PoisonError::into_inner);
        match &*server {
            Some(running) => Ok(running.clone()),
            None => Ok(server.insert(Arc::new(self.start(stage)?)).clone()),
        }
    }

    fn start(&self, stage: &Stage) -> Result<Server> {
        let Workshop { sandbox, supervisor, .. } = self.workshop;
        let shims = sandbox.cache(&format!("pytest-{}", short_id(SHIMS.map(|(_, text)| text))))?;
        for (name, text) in SHIMS {
            if fs::read_to_string(shims.join(name)).ok().as_deref() != Some(text) {
                write_atomically(&shims.join(name), text.as_bytes())?;
            }
        }
        let python = project::interpreter(self.workshop, &self.layout.host);
        let log = NamedTempFile::new_in(sandbox.temp())?;
        let (ours, theirs) = UnixStream::pair()?;
        // Version managers choose the interpreter by the folder, which must not shadow pytest.
        let mut command = supervisor.command(&python, &stage.top.join(&self.layout.root));
        command.args(["-c", "import sys; sys.path[0] = sys.argv[1]; import landgate_pytest as shim; shim.main()"]).arg(&shims);
        command
            .env("PYTHONPATH", prepended(&shims, "PYTHONPATH")?)
            .env_remove("PYTHONDONTWRITEBYTECODE")
            .env_remove("PYTHONPYCACHEPREFIX");
        if let Some(bin) = python.parent().filter(|bin| bin.is_absolute()) {
            command.env("PATH", prepended(bin, "PATH")?);
        }
        let process = supervisor.start(
            command.stdin(OwnedFd::from(theirs)).stdout(log.reopen()?).stderr(log.reopen()?),
        )?;
        drop(command);
        let mut channel = Channel::new(ours);
        let Event::Ready { version } = channel.next(None, supervisor)? else {
            let said = read_log(&log);
            return Err(hinted(
                format!(
                    "{} cannot run pytest: {}",
                    python.display(),
                    said.lines().last().unwrap_or("it printed nothing")
                ),
                "Install pytest 7 or later in the project's .venv, or name the interpreter with `python` under [pytest].",
            ));
        };
        Ok(Server { channel, version, _process: process })
    }
}

fn prepended(folder: &Path, variable: &str) -> Result<std::ffi::OsString> {
    let rest = std::env::var_os(variable).filter(|value| !value.is_empty());
    let rest = rest.iter().flat_map(std::env::split_paths);
    Ok(std::env::join_paths(std::iter::once(folder.to_owned()).chain(rest))?)
}

/// The end of the log, which a mutant may have flooded.
fn read_log(log: &NamedTempFile) -> String {
    const MOST: u64 = 1 << 20;
    let mut bytes = Vec::new();
    // What cannot be read only makes a message shorter.
    let _ = log.reopen().and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST)))?;
        file.take(MOST).read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

impl Runner for Pytest<'_> {
    fn version(&self, stage: &Stage) -> Result<String> {
        Ok(format!("pytest {}", self.server(stage)?.version))
    }

    fn furnish(&self, overlay: &mut Overlay, _instrumented: &[String]) -> Result<()> {
        project::add_generated(self.workshop, &self.layout, overlay)
    }

    fn open(&self, stage: &Stage) -> Result<Opened<'_>> {
        let Workshop { sandbox, supervisor, policy, .. } = self.workshop;
        let server = self.server(stage)?;
        let line = |paths: Vec<PathBuf>| {
            paths
                .iter()
                .map(|it| it.to_string_lossy().trim_end_matches('/').to_owned())
                .collect::<Vec<_>>()
                .join("\t")
        };
        let import_roots =
            line(self.layout.import_roots.iter().map(|root| stage.top.join(root)).collect());
        let (log, switch) = (
            NamedTempFile::new_in(sandbox.temp())?,
            Switch::new(sandbox.temp(), Setting::default())?,
        );
        let request = json!({
            "top": stage.top,
            "folder": line(vec![stage.top.join(&self.layout.root)]),
            "places": format!("{}\n{}\n{import_roots}", stage.top.display(), line(self.workshop.checkouts())),
            "nested": self.layout.nested,
            "files": stage.files,
            "mixed": stage.mixed,
            "instrumented": !stage.instrumented.is_empty(),
            "arguments": policy.pytest.args,
            "log": log.path(),
            "switch": switch.path(),
        });
        let started = Instant::now();
        let mut channel = server.channel.fork(&request, supervisor)?;
        let Event::Collected { tests, unloadable, primers, threaded } =
            channel.next(None, supervisor)?
        else {
            let message =
                format!("pytest stopped before it had collected the tests\n{}", read_log(&log));
            return Ok(Opened::Broken(vec![BuildError { places: Vec::new(), message }]));
        };
        let invalid =
            unloadable.iter().find(|file| file.raised.types.iter().any(|it| it == "SyntaxError"));
        if let Some(file) = invalid.filter(|_| !stage.mixed) {
            let message = failure(&file.raised).output;
            return Ok(Opened::Broken(vec![BuildError { places: Vec::new(), message }]));
        }
        Ok(Opened::Ready(Box::new(Session {
            workshop: self.workshop,
            cases: tests
                .into_iter()
                .map(|test| Case { id: test.id, path: test.path, name: test.name })
                .collect(),
            at_load: switch.reach()?.sites,
            start_up: started.elapsed(),
            server,
            channel,
            request,
            unloadable,
            primers,
            threaded,
            log,
            _switch: switch,
        })))
    }
}

/// A process that has collected the tests and runs none itself.
struct Session<'a> {
    workshop: &'a Workshop<'a>,
    server: Arc<Server>,
    channel: Channel,
    request: Value,
    cases: Vec<Case>,
    unloadable: Vec<Unloadable>,
    primers: Vec<String>,
    /// Every job loads the tests again, so that the threads which loading starts are there.
    threaded: bool,
    at_load: BTreeSet<u32>,
    start_up: Duration,
    log: NamedTempFile,
    _switch: Switch,
}

impl Session<'_> {
    fn job(
        &self,
        job: &str,
        tests: &[&Case],
        setting: Setting,
        fresh: bool,
    ) -> Result<(Channel, Switch)> {
        let switch = Switch::new(self.workshop.sandbox.temp(), setting)?;
        let fresh = fresh || self.threaded;
        let mut request = if fresh { self.request.clone() } else { json!({}) };
        request["job"] = json!(job);
        request["tests"] = tests.iter().map(|test| test.id.as_str()).collect();
        request["switch"] = json!(switch.path());
        if fresh {
            let mut files: BTreeSet<&String> = tests.iter().map(|test| &test.path).collect();
            if tests.iter().any(|test| test.name.starts_with("doctest:")) {
                files.extend(&self.primers);
            }
            request["files"] = json!(files);
        }
        let parent = if fresh { &self.server.channel } else { &self.channel };
        Ok((parent.fork(&request, self.workshop.supervisor)?, switch))
    }

    /// The ending of some of a trial's tests, which start at `offset` in it.
    fn run(&self, trial: &Trial, tests: &[&Case], offset: usize) -> Result<Ending> {
        let (mut channel, switch) = self.job("trial", tests, trial.setting, trial.fresh)?;
        let start_up =
            if trial.fresh || self.threaded { 5 * self.start_up } else { Duration::ZERO };
        let end = Instant::now() + trial.timeout + start_up;
        let mut ran: Vec<usize> = (0..tests.len()).collect();
        let mut done = 0;
        let mut failed = None;
        loop {
            let test = offset + ran.get(done).or(ran.last()).copied().unwrap_or(0);
            match channel.next(Some(end), self.workshop.supervisor)? {
                Event::Collected { tests: found, unloadable, .. } => {
                    if let Some(file) = unloadable.first() {
                        let test = offset
                            + tests.iter().position(|test| test.path == file.path).unwrap_or(0);
                        return Ok(Ending::Failed {
                            test,
                            failure: failure(&file.raised),
                            reached: switch.reached()?,
                        });
                    }
                    // A mutant can change the names of a table's rows, which then cannot be asked for.
                    let found: BTreeSet<String> = found.into_iter().map(|test| test.id).collect();
                    ran.retain(|&index| found.contains(&tests[index].id));
                }
                Event::Result { raised: Some(raised), .. } => {
                    failed = Some((test, failure(&raised)));
                }
                Event::Result { .. } => done += 1,
                Event::TimedOut if failed.is_none() => {
                    return Ok(Ending::TimedOut { test, reached: switch.reached()? });
                }
                Event::End if failed.is_none() => return Ok(Ending::Passed),
                _ => {
                    let (test, failure) = failed.unwrap_or_else(|| (test, crash()));
                    return Ok(Ending::Failed { test, failure, reached: switch.reached()? });
                }
            }
        }
    }
}

impl Suite for Session<'_> {
    fn survey(&self, pick: &(dyn Fn(&Case) -> bool + Sync)) -> Result<Survey> {
        let picked: Vec<&Case> = self.cases.iter().filter(|case| pick(case)).collect();
        let mut survey = Survey { at_load: self.at_load.clone(), ..Survey::default() };
        let (mut channel, switch) = self.job("survey", &picked, Setting::default(), false)?;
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
                Event::Collected { .. } => {}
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
        for (index, (case, (outcome, took))) in (0..).zip(picked.into_iter().zip(results)) {
            let reach = take(index).unwrap_or_default();
            if let Some(again) = take(AGAIN - index) {
                survey.shared.extend(reach.sites.symmetric_difference(&again.sites));
            }
            survey.tests.push(Observed { case: case.clone(), outcome, took, reach });
        }
        survey.tests.extend(self.unloadable.iter().map(|file| Observed {
            case: Case { id: file.path.clone(), path: file.path.clone(), name: String::new() },
            outcome: Outcome::Failed(Failure { exit_code: 2, ..failure(&file.raised) }),
            took: Duration::ZERO,
            reach: Reach::default(),
        }));
        Ok(survey)
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        let Some(first) = trial.tests.first() else {
            return Ok(Ending::Broken("no test was asked for".to_owned()));
        };
        // A fresh process collects what it runs, so it starts with the likeliest file alone.
        let likeliest =
            trial.tests.iter().take_while(|test| !trial.fresh || test.path == first.path).count();
        let (head, rest) = trial.tests.split_at(likeliest);
        match self.run(trial, head, 0)? {
            Ending::Passed if !rest.is_empty() => self.run(trial, rest, likeliest),
            ending => Ok(ending),
        }
    }

    fn reports_failure(&self, like: &Case) -> Result<bool> {
        let (mut channel, _switch) = self.job("plant", &[like], Setting::default(), false)?;
        let mut reported = false;
        loop {
            match channel.next(None, self.workshop.supervisor)? {
                Event::Result { raised, .. } => reported = raised.is_some(),
                Event::Collected { .. } => {}
                Event::Exited { status } => return Ok(reported && status != 0),
                _ => return Ok(false),
            }
        }
    }
}

fn crash() -> Failure {
    Failure {
        kind: Red::Error,
        exit_code: 1,
        output: "the process ended in the middle of the test".to_owned(),
    }
}

fn failure(raised: &Raised) -> Failure {
    let frames = raised
        .frames
        .iter()
        .map(|frame| format!("{}:{}: {}\n", frame.path, frame.line, frame.code));
    let name = raised.types.first().map_or("Error", String::as_str);
    let output = format!("{}{name}: {}", frames.collect::<Vec<_>>().concat(), raised.message);
    Failure { kind: kind(raised), exit_code: 1, output }
}

fn kind(raised: &Raised) -> Red {
    let is = |names: &[&str]| raised.types.iter().any(|name| names.contains(&name.as_str()));
    let says = |words: &[&str]| words.iter().any(|word| raised.message.contains(word));
    let absent_attribute =
        says(&["has no attribute", "does not have the attribute"]) && !says(&["'NoneType' object"]);
    let wrong_call =
        says(&["unexpected keyword argument", "positional argument", "required keyword-only"]);
    let doctest = is(&["UnexpectedException", "MultipleDoctestFailures"]);
    if is(&["ImportError", "FixtureLookupError", "SyntaxError"])
        || raised.in_test
            && (is(&["NameError"])
                || is(&["AttributeError"]) && absent_attribute
                || is(&["TypeError"]) && wrong_call)
        || doctest
            && (absent_attribute
                || wrong_call
                || says(&["NameError", "ImportError", "ModuleNotFoundError"]))
    {
        return Red::MissingSymbol;
    }
    // `assert total().cents == 5` checks the result even when it is the attribute that is missing.
    let checking = raised.in_test
        && raised
            .frames
            .last()
            .is_some_and(|frame| frame.code.trim_start_matches("self.").starts_with("assert"));
    if checking || is(&["AssertionError", "Failed", "DocTestFailure", "MultipleDoctestFailures"]) {
        Red::Assertion
    } else {
        Red::Error
    }
}
