//! Building with cargo: one target folder for every side, and test programs that are then started directly.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::PICK;
use super::constants::{self, Constant};
use super::messages::{Diagnostic, Place, build_errors, programs, records, relative};
use super::suite::{Built, Program};
use super::workspace::{Package, owner};
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::error::hinted;
use crate::lang::runner::{BuildError, Case, Opened, Runner, Side, Stage, Workshop};
use crate::path::extension;
use crate::process::Finished;
use crate::sandbox::{Content, Overlay};

const RUNTIME: &str = include_str!("runtime.rs");
const RUNTIME_LINTS: &str = "#[allow(warnings, unused, unused_qualifications, unused_results, unreachable_pub, rust_2018_idioms, trivial_casts, missing_docs)]";
/// Forks cause these, so they must not fail a build that denies warnings.
const FORK_LINTS: [&str; 6] = [
    "deprecated",
    "unused_parens",
    "unused_braces",
    "unreachable_code",
    "unused_qualifications",
    "redundant_semicolons",
];
const AS_JSON: &str = "--message-format=json";
const OPTIMISED: &str = "-Copt-level=1 -Cdebug-assertions=on";
/// About how much source the compiler optimises in that time.
const BYTES_A_MILLISECOND: u64 = 50;
/// Keeping the doctests' programs is an unstable option of rustdoc, so it alone is told to accept those.
const RUSTDOC: &str = r#"RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Zunstable-options --persist-doctests "$LANDGATE_DOCTESTS/$CARGO_PKG_NAME""#;
/// Given to cargo as the runner of its test programs. It notes how each would start, and starts none.
const NOTE_LAUNCH: &str = "#!/bin/sh\n[ -z \"$LANDGATE_LAUNCHES\" ] || { printf '%s\\0%s\\0' \"$1\" \"$(pwd)\"; env -0; } >\"$LANDGATE_LAUNCHES/$$\"\n";

pub struct Cargo<'a> {
    pub workshop: &'a Workshop<'a>,
    pub root: String,
    pub members: Vec<Package>,
    left_out: Vec<String>,
    /// What `cargo -vV` says.
    about: OnceLock<String>,
    /// The side whose programs stand at the paths that all sides share.
    pub in_front: Mutex<Option<Side>>,
    /// The candidate's doctests, once they have been built.
    pub doctests: OnceLock<Vec<Case>>,
    /// How many builds in a row have failed.
    failures: AtomicUsize,
    /// The constants with forks in the copy that was last furnished.
    constants: Mutex<Vec<Constant>>,
}

/// What sets one build of the workspace apart from the others.
#[derive(Clone)]
pub struct Recipe {
    pub side: Side,
    pub top: PathBuf,
    pub mixed: bool,
    pub forked: bool,
    pub optimised: bool,
}

impl Recipe {
    pub fn of(stage: &Stage) -> Self {
        let forked = !stage.instrumented.is_empty();
        Self {
            side: stage.side,
            top: stage.top.clone(),
            mixed: stage.mixed,
            forked,
            optimised: false,
        }
    }
}

impl<'a> Cargo<'a> {
    pub fn new(
        workshop: &'a Workshop<'a>,
        root: &str,
        members: Vec<Package>,
        left_out: Vec<String>,
    ) -> Self {
        Self {
            workshop,
            root: root.to_owned(),
            members,
            left_out,
            about: OnceLock::new(),
            in_front: Mutex::default(),
            doctests: OnceLock::new(),
            failures: AtomicUsize::new(0),
            constants: Mutex::default(),
        }
    }

    fn about(&self, top: &Path) -> Result<&str> {
        if let Some(about) = self.about.get() {
            return Ok(about);
        }
        let supervisor = self.workshop.supervisor;
        let said =
            supervisor.build(supervisor.command("cargo", &top.join(&self.root)).arg("-vV"))?;
        if !said.succeeded() {
            return Err(hinted(
                format!("cargo does not start: {}", said.stderr.trim()),
                "Install the project's Rust toolchain.",
            ));
        }
        Ok(self.about.get_or_init(|| said.stdout))
    }

    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        self.workshop.sandbox.cache(&format!("cargo-{}/{name}", short_id([&self.root])))
    }

    /// An executable whose path is named by its text.
    fn script(&self, text: &str) -> Result<PathBuf> {
        let path = self.folder("scripts")?.join(short_id([text]));
        if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            write_atomically(&path, text.as_bytes())?;
        }
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }

    /// `cargo test` for one side, as the project has it set up.
    pub fn test(&self, recipe: &Recipe) -> Result<Command> {
        self.command("test", recipe)
    }

    fn command(&self, verb: &str, recipe: &Recipe) -> Result<Command> {
        let &Recipe { side, ref top, mixed, forked, optimised } = recipe;
        // Cargo keeps the workspace's artefacts apart for each wrapper, and shares the dependencies'.
        // So no side can ever run another's code, whatever the files' times are.
        let mut flags: Vec<String> = FORK_LINTS
            .iter()
            .filter(|_| forked)
            .map(|lint| format!("--force-warn={lint}"))
            .collect();
        flags.extend(mixed.then(|| "--cap-lints=allow".to_owned()));
        let rustdoc = self.script(&format!("#!/bin/sh\n{RUSTDOC} {}\n", flags.join(" ")))?;

        // These go first, so that the project's own profile overrides them.
        let (first, last) = (if optimised { OPTIMISED } else { "" }, flags.join(" "));
        let wrapper = self.script(&format!(
            "#!/bin/sh\n# {side}\nrustc=$1\nshift\nexec \"$rustc\" {first} \"$@\" {last}\n"
        ))?;
        let mut command = self.workshop.supervisor.command("cargo", &top.join(&self.root));
        command.args([
            verb,
            "--workspace",
            "--color=never",
            "--jobs",
            &self.workshop.jobs.to_string(),
        ]);
        command
            .args(self.left_out.iter().flat_map(|name| ["--exclude", name]))
            .args(&self.workshop.policy.cargo.args);
        let target = self.folder("target")?;
        command
            .env("CARGO_TARGET_DIR", &target)
            .env("CARGO_BUILD_BUILD_DIR", &target)
            .env("RUSTC_WORKSPACE_WRAPPER", wrapper);
        command
            .env("CARGO_PROFILE_DEV_DEBUG", "0")
            .env("CARGO_PROFILE_TEST_DEBUG", "0")
            .env("RUSTDOC", rustdoc);
        Ok(command)
    }

    /// The setting that has cargo note its test programs and not run them.
    pub fn without_running(&self, top: &Path) -> Result<[String; 2]> {
        let host = self
            .about(top)?
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .context("cargo does not name its host")?;
        let script = toml::Value::from(self.script(NOTE_LAUNCH)?.to_string_lossy().into_owned());
        Ok(["--config".to_owned(), format!("target.{host}.runner=[{script}]")])
    }

    /// The flag for all but the doctests, unless the policy picks targets, which leaves those out too.
    pub fn all_tests(&self) -> Option<&'static str> {
        let picks = ["--lib", "--bin", "--test", "--example", "--bench", "--all-targets"];
        let mut args = self.workshop.policy.cargo.args.iter();
        (!args.any(|arg| picks.iter().any(|pick| arg.starts_with(pick)))).then_some("--tests")
    }

    /// Build the test programs, and note in `launches` how each would start.
    fn build_tests(&self, recipe: &Recipe, launches: &Path) -> Result<Finished> {
        let mut command = self.test(recipe)?;
        command.arg(AS_JSON).args(self.all_tests()).args(self.without_running(&recipe.top)?);
        self.workshop.supervisor.build(command.env("LANDGATE_LAUNCHES", launches))
    }

    /// The test programs, optimised, if that is likely to save more of `work` than it costs.
    pub fn optimise(&self, recipe: &Recipe, work: Duration) -> Result<Option<Vec<Program>>> {
        let built = self
            .members
            .iter()
            .filter(|it| it.name().is_some_and(|name| !self.left_out.iter().any(|it| it == name)));
        let entries =
            built.flat_map(|package| self.workshop.sandbox.listing.under(&package.folder));
        let sources: HashSet<&String> =
            entries.map(|it| &it.path).filter(|it| extension(it) == "rs").collect();
        let bytes: u64 = sources
            .iter()
            .filter_map(|path| fs::metadata(recipe.top.join(path)).ok())
            .map(|it| it.len())
            .sum();
        if work * 2 / 3 <= Duration::from_millis(700 + bytes / BYTES_A_MILLISECOND) {
            return Ok(None);
        }
        let launches = tempfile::tempdir_in(self.workshop.sandbox.temp())?;
        let finished =
            self.build_tests(&Recipe { optimised: true, ..recipe.clone() }, launches.path())?;
        let (artifacts, _) = records(&finished.stdout);
        finished.succeeded().then(|| programs(launches.path(), &artifacts)).transpose()
    }

    fn build(&self, stage: &Stage, launches: &Path) -> Result<Finished> {
        let recipe = Recipe::of(stage);
        // `cargo test` stops at the first crate with errors, so each of many would cost a round.
        if self.failures.load(Ordering::Relaxed) > 1 {
            let mut command = self.command("build", &recipe)?;
            let picks_profile =
                |arg: &String| arg == "-r" || arg == "--release" || arg.starts_with("--profile");
            let args = &self.workshop.policy.cargo.args;
            command.args((!args.iter().any(picks_profile)).then_some("--profile=test"));
            command.args([AS_JSON, "--keep-going"]).args(self.all_tests());
            let all = self.workshop.supervisor.build(&mut command)?;
            if records(&all.stdout).1.iter().any(Diagnostic::is_error) {
                return Ok(all);
            }
        }
        let has_examples = self.members.iter().any(|it| {
            it.manifest.contains_key("example")
                || stage.top.join(&it.folder).join("examples").is_dir()
        });
        if stage.thorough && !stage.mixed && has_examples {
            let all =
                self.workshop.supervisor.build(self.test(&recipe)?.args([AS_JSON, "--no-run"]))?;
            if !all.succeeded() {
                return Ok(all);
            }
        }
        self.build_tests(&recipe, launches)
    }
}

impl Runner for Cargo<'_> {
    fn version(&self, stage: &Stage) -> Result<String> {
        Ok(self.about(&stage.top)?.lines().next().unwrap_or("cargo").to_owned())
    }

    fn furnish(&self, overlay: &mut Overlay, instrumented: &[String]) -> Result<()> {
        *self.constants.lock().unwrap_or_else(PoisonError::into_inner) =
            constants::switch(self.workshop, &self.members, overlay, instrumented)?;
        let text_of = |path: &String| {
            if let Some(Content::Text(text)) = overlay.get(path) {
                Some(text.as_str())
            } else {
                None
            }
        };
        let numbers =
            instrumented.iter().filter_map(text_of).flat_map(|text| text.split(PICK).skip(1));
        let sites = numbers
            .filter_map(|rest| rest.split(')').next()?.parse::<usize>().ok())
            .max()
            .unwrap_or(0)
            + 1;
        let runtime = RUNTIME.replace("SITES: usize = 1", &format!("SITES: usize = {sites}"));
        let packages: HashMap<&str, &Package> = instrumented
            .iter()
            .filter_map(|path| owner(&self.members, path))
            .map(|it| (it.folder.as_str(), it))
            .collect();
        let roots: Vec<String> =
            packages.values().flat_map(|package| package.crate_roots(self.workshop)).collect();
        for (path, stored) in roots.iter().zip(self.workshop.read(&roots)?) {
            let text = match overlay.get(path) {
                Some(Content::Text(text)) => text.clone(),
                Some(_) => continue,
                None => stored,
            };
            // A test or an example has forks only if it takes a source file in as its own.
            let is_source =
                crate::change::Role::of(self.workshop.policy, path) == crate::change::Role::Source;
            if !text.contains("mod __landgate {")
                && (is_source || text.contains("#[path") || text.contains("include!("))
            {
                overlay.insert(
                    path.clone(),
                    Content::Text(format!(
                        "{text}\n{RUNTIME_LINTS} mod __landgate {{\n{runtime}}}\n"
                    )),
                );
            }
        }
        Ok(())
    }

    fn can_switch(&self, path: &str) -> bool {
        !owner(&self.members, path).is_some_and(Package::is_compiler_plugin)
    }

    fn open(&self, stage: &Stage) -> Result<Opened<'_>> {
        let constants = self.constants.lock().unwrap_or_else(PoisonError::into_inner);
        let refusals: Vec<BuildError> = constants.iter().flat_map(Constant::refusals).collect();
        if !refusals.is_empty() {
            return Ok(Opened::Broken(refusals));
        }
        let launches = tempfile::tempdir_in(self.workshop.sandbox.temp())?;
        let finished = self.build(stage, launches.path())?;
        let failures = self.failures.load(Ordering::Relaxed) + 1;
        self.failures.store(if finished.succeeded() { 0 } else { failures }, Ordering::Relaxed);
        let folder = stage.top.join(&self.root);
        let locate = |place: &Place| {
            Some((
                relative(&folder.join(&place.file_name), &stage.top)?,
                place.byte_start..place.byte_end,
            ))
        };
        let (artifacts, messages) = records(&finished.stdout);
        let (mut errors, mut compiled) = (Vec::new(), HashSet::new());
        for message in messages {
            if message.is_error() {
                let blamed = message.blamed_code();
                let of_constants: Vec<BuildError> =
                    constants.iter().flat_map(|it| it.blame(&message.message, &blamed)).collect();
                errors.extend(if of_constants.is_empty() {
                    build_errors(&message, &locate)
                } else {
                    of_constants
                });
            } else if message.message.contains("__landgate::pick") {
                let places = message.spans.iter().filter_map(locate);
                compiled.extend(places.map(|(path, span)| (path, span.start)));
            }
        }
        if !finished.succeeded() {
            if errors.is_empty() {
                let said = finished
                    .stderr
                    .find("error")
                    .map_or(&*finished.stderr, |start| &finished.stderr[start..]);
                errors.push(BuildError { places: Vec::new(), message: said.to_owned() });
            }
            return Ok(Opened::Broken(errors));
        }
        let programs = programs(launches.path(), &artifacts)?;
        Ok(Opened::Ready(Box::new(Built::new(self, stage, programs, &artifacts, compiled)?)))
    }
}
