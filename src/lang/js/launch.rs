//! Running one test file: in a worker of Vitest or Jest, or in a process of its own for `node:test`.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};
use serde_json::json;
use tempfile::NamedTempFile;

use super::host::{Host, Listed, Listing, Worker};
use super::log::{Log, error};
use super::runner::NodeRunner;
use super::script::{Run, Tool};
use super::{modules, regex};
use crate::error::hinted;
use crate::lang::runner::Stage;
use crate::lang::switch::{Reach, Setting, Switch};
use crate::process::Exit;
use crate::process::line::Heard;

/// Where the shims lie, from a project's folder. From there they find the project's runner.
const SHIM_FOLDER: &str = "node_modules/.landgate";
const SHIMS: [(&str, &str); 9] = [
    ("switch.cjs", include_str!("shim/switch.cjs")),
    ("job.cjs", include_str!("shim/job.cjs")),
    ("line.cjs", include_str!("shim/line.cjs")),
    ("traces.cjs", include_str!("shim/traces.cjs")),
    ("vitest-host.mjs", include_str!("shim/vitest-host.mjs")),
    ("vitest-runner.mjs", include_str!("shim/vitest-runner.mjs")),
    ("jest-host.cjs", include_str!("shim/jest-host.cjs")),
    ("jest-worker.cjs", include_str!("shim/jest-worker.cjs")),
    ("node-test.cjs", include_str!("shim/node-test.cjs")),
];

/// One run of the test script, ready for its files.
pub struct Launcher<'a> {
    runner: &'a NodeRunner<'a>,
    pub top: PathBuf,
    pub run: Run,
    /// `None` for `node:test`, and where there are no tests.
    host: Option<Arc<Host>>,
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
    pub timeout: Option<Duration>,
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
        let mut launcher = Self { runner, top: stage.top.clone(), run, host: None };
        let shims = launcher.folder().join(SHIM_FOLDER);
        for (name, text) in SHIMS {
            if fs::read_to_string(shims.join(name)).ok().as_deref() != Some(text) {
                crate::disk::write_atomically(&shims.join(name), text.as_bytes())?;
            }
        }
        let mut command = launcher.node()?;
        match launcher.run.tool {
            Tool::Node => return launcher.node_listing().map(|listing| Ok((launcher, listing))),
            Tool::Vitest => {
                launcher.program()?;
                command.arg(shims.join("vitest-host.mjs")).args(&launcher.run.arguments);
                // Room for the idle ones, and for those that are still being killed.
                command.env("LANDGATE_WORKERS", (4 * runner.workshop.jobs + 4).to_string());
            }
            Tool::Jest => {
                command.arg(launcher.program()?).args(launcher.jest_arguments()?);
                command
                    .arg("--passWithNoTests")
                    .arg(format!("--runner={}", shims.join("jest-host.cjs").display()));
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
                launcher.host = Some(host);
                Ok((launcher, listing))
            }
            Err(said) if said.contains("No tests found") => Ok((launcher, Listing::default())),
            Err(said) => {
                Err(format!("{} stopped before it had found the tests\n{said}", launcher.run.tool))
            }
        })
    }

    fn folder(&self) -> PathBuf {
        self.top.join(&self.runner.root)
    }

    /// The runner's own command-line program.
    fn program(&self) -> Result<PathBuf> {
        let tool = self.run.tool;
        let program = if tool == Tool::Jest { "bin/jest.js" } else { "vitest.mjs" };
        Ok(installed(&self.top, &self.runner.root, tool)?.canonicalize()?.join(program))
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

    /// Node as the script starts it, with the switch loaded in it and in all that it starts.
    fn node(&self) -> Result<Command> {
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
        let switch = json!(self.folder().join(SHIM_FOLDER).join("switch.cjs"));
        command
            .env("NODE_OPTIONS", format!("--require {switch} {options}"))
            .env("LANDGATE_TOP", &self.top);
        command.args(&self.run.node_flags);
        Ok(command)
    }

    /// The files that `node --test` would run.
    fn node_listing(&self) -> Result<Listing> {
        let folder = self.folder();
        let typed = self.run.node_flags.iter().any(|it| it.contains("-types"))
            || self.runner.node_strips_types();
        let code = if typed { "{js,cjs,mjs,ts,cts,mts}" } else { "{js,cjs,mjs}" };
        let within = |top: &str| {
            let top =
                if top.is_empty() { String::new() } else { format!("{}/", globset::escape(top)) };
            let is_test = top.split('/').any(|part| part == "test");
            let names = ["**/test/**/*", "**/test", "**/test-?*", "**/?*[._-]test"];
            let names = names.into_iter().chain(is_test.then_some("**/*"));
            names.map(|name| format!("{top}{name}.{code}")).collect::<Vec<_>>()
        };
        let operands =
            self.run.arguments.iter().map(|it| it.trim_start_matches("./").trim_end_matches('/'));
        let mut patterns: Vec<String> = operands
            .flat_map(|it| {
                if folder.join(it).is_dir() {
                    within(it.trim_start_matches('.'))
                } else {
                    vec![it.to_owned()]
                }
            })
            .collect();
        if self.run.arguments.is_empty() {
            patterns = within("");
        }
        let globs = patterns.iter().map(|it| GlobBuilder::new(it).literal_separator(true).build());
        let globs = GlobSet::new(
            globs.collect::<Result<Vec<_>, _>>().context("cannot read the `test` script")?,
        )?;
        let (mut files, mut folders) = (Vec::new(), vec![folder.clone()]);
        while let Some(next) = folders.pop() {
            for found in fs::read_dir(next)?.flatten() {
                let path = found.path();
                if found.file_type()?.is_dir() {
                    folders.extend(
                        Some(path)
                            .filter(|it| !it.ends_with("node_modules") && !it.ends_with(".git")),
                    );
                } else if path.strip_prefix(&folder).is_ok_and(|inner| globs.is_match(inner)) {
                    files.push(Listed {
                        path: path.to_string_lossy().into_owned(),
                        ..Listed::default()
                    });
                }
            }
        }
        let values = self.run.node_flags.iter().filter_map(|flag| flag.rsplit('=').next());
        let preloaded = values.filter_map(|it| folder.join(it).canonicalize().ok());
        let preloaded = preloaded.map(|it| it.to_string_lossy().into_owned()).collect();
        // A loader may resolve imports in any way.
        let remaps =
            self.run.node_flags.iter().any(|it| it.contains("import") || it.contains("loader"));
        Ok(Listing { files, preloaded, remaps, ..Listing::default() })
    }

    /// Run a file in `worker`, or in a new one. What is left in `worker` is fit to run another.
    pub fn run(&self, order: &Order, slot: usize, worker: &mut Option<Worker>) -> Result<Ran> {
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
        });
        let mut started = Instant::now();
        let (timed_out, crash) = if let Some(host) = &self.host {
            let mut live = match worker.take() {
                Some(live) => live,
                None => match host.worker(order.index, supervisor)? {
                    Ok(live) => live,
                    Err(why) => {
                        let log = Log { failure: Some(error(why.trim())), ..Log::default() };
                        return Ok(Ran { log, reach: HashMap::new(), took: Duration::ZERO });
                    }
                },
            };
            started = Instant::now();
            let heard = live.run(&request, order.timeout.map(|it| started + it), supervisor)?;
            *worker = matches!(heard, Heard::Message(true)).then_some(live);
            let crash = matches!(heard, Heard::Closed)
                .then(|| format!("the worker ended\n{}", host.printed()));
            (matches!(heard, Heard::TimedOut), crash)
        } else {
            let mut file = NamedTempFile::new_in(temp)?;
            file.write_all(request.to_string().as_bytes())?;
            let mut command = self.node()?;
            command.arg("--require").arg(self.folder().join(SHIM_FOLDER).join("node-test.cjs"));
            command
                .arg(order.file)
                .env("LANDGATE_ORDER", file.path())
                .env("NODE_TEST_CONTEXT", "child");
            let finished = supervisor.test(&mut command, order.timeout)?;
            let said =
                if finished.stderr.trim().is_empty() { &finished.stdout } else { &finished.stderr };
            (finished.exit == Exit::TimedOut, (!finished.succeeded()).then(|| said.clone()))
        };
        let took = started.elapsed();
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

    /// Whether the runner's own command fails while `file` holds a failing test called `titles`.
    pub fn fails_with_planted(&self, file: &Path, titles: &[&str]) -> Result<bool> {
        let original = fs::read(file)?;
        let uses = |module: &str| bstr::ByteSlice::contains_str(&original[..], module);
        let mut command = self.node()?;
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

/// The folder of a project's Vitest or Jest.
pub fn installed(top: &Path, root: &str, tool: Tool) -> Result<PathBuf> {
    modules::installed(top, &top.join(root), &tool.to_string()).ok_or_else(|| {
        hinted(
            format!("{tool} is not installed for ./{root}"),
            "Install the project's dependencies, as with `npm ci`. Yarn needs `nodeLinker: node-modules`.",
        )
    })
}
