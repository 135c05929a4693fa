//! Running one test file: in a worker of Vitest or Jest, or in a process of its own for `node:test`.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::host::{Host, Listing};
use super::log::Log;
use super::runner::NodeRunner;
use super::script::{Run, Tool};
use super::worker::{End, Worker};
use super::{node_test, regex};
use crate::lang::runner::{Stage, Workshop};
use crate::lang::switch::{Reach, Setting, Switch};
use crate::process::{Exit, Timeout};

/// Where the shims lie, from a project's folder. From there they find the project's runner.
const SHIM_FOLDER: &str = "node_modules/.landgate";
const SHIMS: [(&str, &str); 12] = [
    ("switch.cjs", include_str!("shim/switch.cjs")),
    ("internal.cjs", include_str!("shim/internal.cjs")),
    ("stall.cjs", include_str!("shim/stall.cjs")),
    ("job.cjs", include_str!("shim/job.cjs")),
    ("line.cjs", include_str!("shim/line.cjs")),
    ("traces.cjs", include_str!("shim/traces.cjs")),
    ("vitest-host.mjs", include_str!("shim/vitest-host.mjs")),
    ("vitest-runner.mjs", include_str!("shim/vitest-runner.mjs")),
    ("jest-host.cjs", include_str!("shim/jest-host.cjs")),
    ("jest-worker.cjs", include_str!("shim/jest-worker.cjs")),
    ("node-test.cjs", include_str!("shim/node-test.cjs")),
    ("node-worker.cjs", include_str!("shim/node-worker.cjs")),
];

/// One run of the test script, ready for its files.
pub struct Launcher<'a> {
    runner: &'a NodeRunner<'a>,
    pub top: PathBuf,
    pub run: Run,
    /// `None` for `node:test`, and where there are no tests.
    host: Option<Arc<Host>>,
    skips_types: bool,
}

/// What to run of one file.
pub struct Order<'a> {
    /// Its index in the listing.
    pub index: usize,
    pub file: &'a Path,
    /// From the top of the repository.
    pub path: &'a str,
    pub setting: Setting,
    pub skip: Vec<&'a str>,
    /// Tests after whose failure no other need run.
    pub decisive: Vec<&'a str>,
    pub timeout: Option<Timeout>,
    /// How long a decisive test may wait with nothing left to wake it. Zero is no limit.
    pub patience: Duration,
    /// Whether ts-jest must build the whole program, even if no file is yet known to need that.
    pub needs_types: bool,
}

pub struct Ran {
    pub log: Log,
    pub reach: HashMap<Option<i64>, Reach>,
    pub took: Duration,
}

impl Ran {
    pub fn reached(&self, site: u32) -> bool {
        self.reach.values().any(|reach| reach.sites.contains(&site))
    }
}

impl<'a> Launcher<'a> {
    /// The error within is what the runner printed, if it could not read its settings.
    pub fn start(
        runner: &'a NodeRunner<'a>,
        stage: &Stage,
        run: Run,
    ) -> Result<Result<(Self, Listing), String>> {
        let mut launcher =
            Self { runner, top: stage.top.clone(), run, host: None, skips_types: false };
        for (name, text) in SHIMS {
            if fs::read_to_string(launcher.shim(name)).ok().as_deref() != Some(text) {
                crate::disk::write_atomically(&launcher.shim(name), text.as_bytes())?;
            }
        }
        let mut command = launcher.node("switch.cjs")?;
        match launcher.run.tool {
            Tool::Node => {
                let listing =
                    node_test::list(&launcher.folder(), &launcher.run, runner.node_strips_types())?;
                return Ok(Ok((launcher, listing)));
            }
            Tool::Vitest => {
                launcher.program()?;
                command.arg(launcher.shim("vitest-host.mjs")).args(&launcher.run.arguments);
                // Room for the idle ones, and for those that are still being killed.
                command.env("LANDGATE_WORKERS", (4 * runner.workshop.jobs + 4).to_string());
            }
            Tool::Jest => {
                command.arg(launcher.program()?).args(launcher.jest_arguments()?);
                command
                    .arg("--passWithNoTests")
                    .arg(format!("--runner={}", launcher.shim("jest-host.cjs").display()));
                if stage.mixed || !stage.instrumented.is_empty() {
                    command.env("LANDGATE_UNCHECKED", "1");
                }
                if stage.thorough && !stage.mixed && !stage.instrumented.is_empty() {
                    command.env("LANDGATE_PLAIN", launcher.write_plain_files()?);
                }
            }
        }
        Ok(match Host::start(runner.workshop, launcher.run.tool, command)? {
            Ok((host, listing)) => {
                (launcher.host, launcher.skips_types) = (Some(host), listing.skips_types);
                Ok((launcher, listing))
            }
            Err(said) if said.contains("No tests found") => Ok((launcher, Listing::default())),
            Err(said) => {
                Err(format!("{} stopped before it had found the tests\n{said}", launcher.run.tool))
            }
        })
    }

    /// Whether ts-jest translates each file alone, which fails for some, as with an ambient `const enum`.
    pub fn is_quick(&self) -> bool {
        self.skips_types && !self.runner.needs_types.load(Ordering::Relaxed)
    }

    fn folder(&self) -> PathBuf {
        self.top.join(&self.runner.root)
    }

    /// The runner's own command-line program.
    fn program(&self) -> Result<PathBuf> {
        let tool = self.run.tool;
        let program = if tool == Tool::Jest { "bin/jest.js" } else { "vitest.mjs" };
        Ok(self.runner.installed(&self.top, tool)?.canonicalize()?.join(program))
    }

    /// A file that lists the changed TypeScript, each path with its text as the candidate has it.
    fn write_plain_files(&self) -> Result<PathBuf> {
        let workshop = self.runner.workshop;
        let is_typed = |path: &&String| {
            super::syntax::grammar(path)
                .is_some_and(|it| it.is_typescript() && !it.is_typescript_definition())
                && workshop.sandbox.listing.get(path).is_some()
        };
        let paths: Vec<String> = workshop.touched.iter().filter(is_typed).cloned().collect();
        let files: Vec<_> =
            paths.iter().map(|it| self.top.join(it)).zip(workshop.read(&paths)?).collect();
        let list = workshop.sandbox.temp().join("plain.json");
        crate::disk::write_atomically(&list, &serde_json::to_vec(&files)?)?;
        Ok(list)
    }

    fn jest_arguments(&self) -> Result<Vec<String>> {
        let cache = self.runner.workshop.sandbox.cache("jest")?;
        let ours = ["--ci", "--coverage=false", "--watchman=false"].map(str::to_owned);
        let cache = format!("--cacheDirectory={}", cache.display());
        Ok(self.run.arguments.iter().cloned().chain(ours).chain([cache]).collect())
    }

    fn shim(&self, name: &str) -> PathBuf {
        self.folder().join(SHIM_FOLDER).join(name)
    }

    /// Node as the script starts it, with `shim` loaded first in it and in all that it starts.
    fn node(&self, shim: &str) -> Result<Command> {
        let mut command = self.runner.command("node", &self.top, &self.runner.root)?;
        let mut options = std::env::var("NODE_OPTIONS").unwrap_or_default();
        let variable = regex(r"\$\{?(\w+)\}?");
        for (name, value) in &self.run.environment {
            let value = variable.replace_all(value, |it: &regex::Captures| {
                std::env::var(&it[1]).unwrap_or_default()
            });
            if name == "NODE_OPTIONS" {
                options = value.to_string();
            }
            command.env(name, &*value);
        }
        let shim = json!(self.shim(shim));
        command
            .env("NODE_OPTIONS", format!("--require {shim} {options}"))
            .env("LANDGATE_TOP", &self.top);
        command.args(&self.run.node_flags);
        Ok(command)
    }

    /// Run a file in `worker`, or in a new one. What is left in `worker` is fit to run another.
    /// Unless it `keeps` one, `node:test` has no use for a worker.
    pub fn run(
        &self,
        order: &Order,
        slot: usize,
        keeps: bool,
        worker: &mut Option<Worker>,
    ) -> Result<Ran> {
        let workshop = self.runner.workshop;
        let (temp, supervisor) = (workshop.sandbox.temp(), workshop.supervisor);
        let (switch, log) = (Switch::new(temp, order.setting)?, NamedTempFile::new_in(temp)?);
        let request = json!({
            "file": order.file,
            "switch": switch.path(),
            "log": log.path(),
            "slot": slot,
            "skip": order.skip,
            "decisive": order.decisive,
            "patience": if self.host.is_some() { order.patience.as_millis() } else { 0 },
            "quick": self.is_quick() && !order.needs_types,
        });
        let (end, took) = match &self.host {
            Some(host) => {
                let live = match worker.take() {
                    Some(live) => Ok(live),
                    None => host.worker(order.index, supervisor)?,
                };
                match live {
                    Ok(live) => timed(|| live.run(&request, order.timeout, supervisor))?,
                    Err(why) => (End::crashed(why), Duration::ZERO),
                }
            }
            None => match worker.take() {
                Some(live) => timed(|| live.run(&request, order.timeout, supervisor))?,
                None => timed(|| self.run_in_node(order, &request, keeps))?,
            },
        };
        let End { timed_out, crash, worker: left } = end;
        *worker = left;
        let text = fs::read(log.path()).context("a test removed the gate's temporary files")?;
        let mut log = Log::read(&String::from_utf8_lossy(&text), &self.top, order.path);
        log.timed_out = timed_out;
        if let Some(output) = crash.filter(|_| !timed_out) {
            log.crash(&output, &self.top, order.path);
        } else if !log.finished && !timed_out {
            log.crash("the process ended before the runner did", &self.top, order.path);
        }
        Ok(Ran { log, reach: switch.by_label()?, took })
    }

    /// Run a `node:test` file in a new process, which stays as a worker if it `keeps` one.
    fn run_in_node(&self, order: &Order, request: &Value, keeps: bool) -> Result<End> {
        let Workshop { sandbox, supervisor, .. } = self.runner.workshop;
        let mut file = NamedTempFile::new_in(sandbox.temp())?;
        file.write_all(request.to_string().as_bytes())?;
        let mut command = self.node("node-test.cjs")?;
        command.env("LANDGATE_ORDER", file.path()).env("NODE_TEST_CONTEXT", "child");
        if keeps {
            command.arg("--expose-internals").arg(self.shim("node-worker.cjs")).arg(order.file);
            return Worker::start(command, order.timeout, supervisor);
        }
        let finished = supervisor.test(command.arg(order.file), order.timeout)?;
        let (timed_out, failed) = (finished.exit == Exit::TimedOut, !finished.succeeded());
        let said =
            if finished.stderr.trim().is_empty() { finished.stdout } else { finished.stderr };
        Ok(End { timed_out, crash: failed.then_some(said), worker: None })
    }

    /// Whether the runner's own command fails while `file` holds a failing test called `titles`.
    pub fn fails_with_planted(&self, file: &Path, titles: &[&str]) -> Result<bool> {
        let original = fs::read(file)?;
        let uses = |module: &str| bstr::ByteSlice::contains_str(&original[..], module);
        let mut command = self.node("switch.cjs")?;
        let (import, check) = match self.run.tool {
            Tool::Vitest => {
                command.arg(self.program()?).arg("run").args(&self.run.arguments);
                command.args(["--coverage.enabled=false", "--passWithNoTests"]);
                let import = "import { describe, expect, test } from 'vitest';";
                (if uses("vitest") { import } else { "" }, "expect(1).toBe(2)")
            }
            Tool::Jest => {
                command.arg(self.program()?).args(self.jest_arguments()?).arg("--passWithNoTests");
                let import = "const { describe, expect, test } = require('@jest/globals');";
                (
                    if uses("@jest/globals") && !uses("import ") { import } else { "" },
                    "expect(1).toBe(2)",
                )
            }
            Tool::Node => {
                command.arg("--test");
                ("", "assert.strictEqual(1, 2)")
            }
        };
        let mut test = String::new();
        for (depth, title) in titles.iter().rev().enumerate() {
            let (call, body) =
                if depth == 0 { ("test", check) } else { ("describe", test.as_str()) };
            test = format!("{call}({}, () => {{ {body}; }})", json!(title));
        }
        if self.run.tool == Tool::Node {
            let modules = "Promise.all([import('node:test'), import('node:assert')])";
            test = format!(
                "{modules}.then(([{{ describe, test }}, {{ default: assert }}]) => {{ {test}; }})"
            );
        }
        fs::write(file, format!("// @ts-nocheck\n{import}\n{test};\n"))?;
        let finished = self.runner.workshop.supervisor.test(command.arg(file), None);
        fs::write(file, original)?;
        Ok(!finished?.succeeded())
    }
}

fn timed(run: impl FnOnce() -> Result<End>) -> Result<(End, Duration)> {
    let started = Instant::now();
    Ok((run()?, started.elapsed()))
}
