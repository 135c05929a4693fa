//! Opening a project's tests in a scratch copy.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::file::{File, Known};
use super::imports::Graph;
use super::launch::Launcher;
use super::package::Package;
use super::project::Packages;
use super::schedule::schedule;
use super::script::{Run, Script, Tool};
use super::suite::Session;
use super::{build, modules, syntax};
use crate::error::hinted;
use crate::lang::runner::{BuildError, Opened, Runner, Stage, Workshop};
use crate::path::is_within;

pub struct NodeRunner<'a> {
    pub workshop: &'a Workshop<'a>,
    pub packages: Arc<Packages>,
    pub root: String,
    /// Projects inside this one's folder, which run their own tests.
    pub nested: Vec<String>,
    /// The candidate's files that look like tests.
    pub tests: Vec<String>,
    /// What to run if the `test` script names no runner.
    pub fallback: Option<Run>,
    /// What the green run showed of each file, by its key.
    pub surveyed: Mutex<HashMap<String, Arc<Known>>>,
    /// Whether some test has passed only when ts-jest built the whole program.
    pub needs_types: AtomicBool,
}

impl NodeRunner<'_> {
    /// A command in `folder` of the copy at `top`, with the path that a package's scripts have.
    pub fn command(&self, program: impl AsRef<OsStr>, top: &Path, folder: &str) -> Result<Command> {
        let mut command = self.workshop.supervisor.command(program, &top.join(folder));
        let bins = Path::new(folder).ancestors().map(|it| top.join(it).join("node_modules/.bin"));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        command.env("PATH", std::env::join_paths(bins.chain(std::env::split_paths(&inherited)))?);
        command.env("NODE_COMPILE_CACHE", self.workshop.sandbox.cache("node")?);
        // Otherwise pnpm may install before it runs a script.
        command.env("pnpm_config_verify_deps_before_run", "false");
        command.env("npm_config_verify_deps_before_run", "false");
        command
            .env_remove("UPDATE_SNAPSHOT")
            .env_remove("NODE_TEST_CONTEXT")
            .env_remove("NODE_V8_COVERAGE");
        Ok(command)
    }

    /// The folder of the project's Vitest or Jest in the copy at `top`.
    pub fn installed(&self, top: &Path, tool: Tool) -> Result<PathBuf> {
        modules::installed(top, &top.join(&self.root), &tool.to_string()).ok_or_else(|| {
            let own = self.workshop.git.root.join(&self.root);
            if own.ancestors().any(|folder| folder.join(".pnp.cjs").is_file()) {
                return hinted(
                    format!("{tool} is installed with Yarn's Plug'n'Play, which does not work in a scratch copy"),
                    "Run `YARN_NODE_LINKER=node-modules yarn install`, or set `nodeLinker: node-modules` in .yarnrc.yml.",
                );
            }
            hinted(
                format!("{tool} is not installed for ./{}", self.root),
                "Install the project's dependencies, as with `npm ci`.",
            )
        })
    }

    /// Node's version, and whether it runs TypeScript unasked.
    fn node(&self) -> Result<&'static (String, bool)> {
        static NODE: OnceLock<(String, bool)> = OnceLock::new();
        if let Some(known) = NODE.get() {
            return Ok(known);
        }
        let mut command = self.workshop.supervisor.command("node", self.workshop.sandbox.temp());
        let version = crate::process::stdout(command.arg("--version"), b"")?;
        let version = String::from_utf8_lossy(&version).trim().trim_start_matches('v').to_owned();
        let numbers: Vec<u32> = version.split('.').filter_map(|it| it.parse().ok()).collect();
        Ok(NODE.get_or_init(|| (version, numbers >= vec![22, 18])))
    }

    pub fn node_strips_types(&self) -> bool {
        self.node().is_ok_and(|node| node.1)
    }

    /// The script of the copy, which may be the base's.
    fn script(&self, top: &Path) -> Script {
        let mut script = Script::of(&Package::at(&top.join(&self.root)));
        if script.runs.is_empty() {
            script.runs.extend(self.fallback.clone());
        }
        script
    }

    /// The tracked file that a test file is, or was built from.
    fn origin(&self, path: &str, stage: &Stage) -> String {
        let is_named = stage.files.is_some_and(|files| files.contains(path));
        let shared = |test: &&String| {
            let (ours, theirs) = (test.rsplit_once('.')?.0, path.rsplit_once('.')?.0);
            let parts =
                ours.rsplit('/').zip(theirs.rsplit('/')).take_while(|(a, b)| a == b).count();
            (parts > 0).then_some(parts)
        };
        let is_built = !is_named
            && self.workshop.sandbox.listing.get(path).is_none()
            && path
                .split('/')
                .any(|part| build::OUTPUT_FOLDERS.contains(&part) || part.starts_with('.'));
        let source = self
            .tests
            .iter()
            .filter(|_| is_built)
            .filter(|it| shared(it).is_some())
            .max_by_key(shared);
        source.map_or(path, String::as_str).to_owned()
    }
}

/// The forks that are not valid syntax, as where `??` meets `||`. One would stop its whole file.
fn syntax_errors(stage: &Stage) -> Vec<BuildError> {
    let errors = |path: &String| {
        let text = std::fs::read_to_string(stage.top.join(path)).ok()?;
        let spans = syntax::errors(syntax::grammar(path)?, &text);
        let error = |span| BuildError {
            places: vec![(path.clone(), span)],
            message: format!("{path} has a syntax error"),
        };
        Some(spans.into_iter().map(error).collect::<Vec<_>>())
    };
    stage.instrumented.iter().filter_map(errors).flatten().collect()
}

impl Runner for NodeRunner<'_> {
    fn version(&self, stage: &Stage) -> Result<String> {
        let mut versions = Vec::new();
        for Run { tool, .. } in self.script(&stage.top).runs {
            if tool != Tool::Node {
                if self.installed(&stage.top, tool).is_err() {
                    modules::link(self.workshop, &self.packages, &stage.top)?;
                }
                let package = Package::at(&self.installed(&stage.top, tool)?);
                versions.push(format!("{tool} {}", package.version().unwrap_or("")));
            }
        }
        versions.push(format!("node {}", self.node()?.0));
        versions.dedup();
        Ok(versions.join(", "))
    }

    fn can_wait(&self) -> bool {
        true
    }

    fn open(&self, stage: &Stage) -> Result<Opened<'_>> {
        let script = self.script(&stage.top);
        let errors = syntax_errors(stage);
        if !errors.is_empty() {
            return Ok(Opened::Broken(errors));
        }
        let mut graph = Graph::new(&stage.top, &self.packages);
        if !script.runs.is_empty() {
            modules::link(self.workshop, &self.packages, &stage.top)?;
            let named = stage.files.map(|files| files.iter().cloned().collect());
            graph.explore(named.unwrap_or_else(|| self.tests.clone()));
            if let Some(error) = build::supply(self, stage, &script, &mut graph)? {
                return Ok(Opened::Broken(vec![error]));
            }
        }
        let (mut launchers, mut listings, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for run in script.runs {
            let (launcher, listing) = match Launcher::start(self, stage, run)? {
                Ok(started) => started,
                Err(message) => {
                    return Ok(Opened::Broken(vec![BuildError { places: Vec::new(), message }]));
                }
            };
            for (index, listed) in listing.files.iter().enumerate() {
                let inner =
                    Path::new(&listed.path).strip_prefix(&stage.top).ok().and_then(Path::to_str);
                if let Some(path) =
                    inner.filter(|it| !self.nested.iter().any(|root| is_within(it, root)))
                {
                    let path = self.origin(path, stage);
                    files.push(File::new(path, listed, launchers.len(), index, launcher.run.tool));
                }
            }
            launchers.push(launcher);
            listings.push(listing);
        }
        schedule(self.workshop, stage, &mut files, &listings, &mut graph);
        let serial =
            listings.iter().any(|it| it.serial) || launchers.iter().any(|it| it.run.serial);
        Ok(Opened::Ready(Box::new(Session::new(
            self,
            stage,
            launchers,
            files,
            serial,
            script.deaf,
        ))))
    }
}
