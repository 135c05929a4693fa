//! Building with cargo: one target folder for every side, and test programs that are then started directly.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::Deserialize;

use super::PICK;
use super::suite::{Built, Program};
use super::workspace::{Package, owner};
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::error::hinted;
use crate::lang::outline::Span;
use crate::lang::runner::{BuildError, Opened, Runner, Side, Stage, Workshop};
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
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Record {
    CompilerArtifact(Artifact),
    CompilerMessage {
        message: Diagnostic,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub manifest_path: PathBuf,
    pub target: Target,
    pub profile: Profile,
    pub executable: Option<PathBuf>,
    pub filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
    pub doctest: bool,
}

#[derive(Deserialize)]
pub struct Profile {
    pub test: bool,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    spans: Vec<Place>,
    children: Vec<Self>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Place {
    file_name: PathBuf,
    byte_start: usize,
    byte_end: usize,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Place,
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
    pub fn test(&self, side: Side, top: &Path, mixed: bool, forked: bool) -> Result<Command> {
        // Cargo keeps the workspace's artefacts apart for each wrapper, and shares the dependencies'.
        // So no side can ever run another's code, whatever the files' times are.
        let mut flags: Vec<String> = FORK_LINTS
            .iter()
            .filter(|_| forked)
            .map(|lint| format!("--force-warn={lint}"))
            .collect();
        flags.extend(mixed.then(|| "--cap-lints=allow".to_owned()));
        let rustdoc = self.script(&format!("#!/bin/sh\n{RUSTDOC} {}\n", flags.join(" ")))?;

        let wrapper =
            self.script(&format!("#!/bin/sh\n# {side}\nexec \"$@\" {}\n", flags.join(" ")))?;
        let mut command = self.workshop.supervisor.command("cargo", &top.join(&self.root));
        command.args([
            "test",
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

    fn build(&self, stage: &Stage, launches: &Path) -> Result<Finished> {
        let command = || {
            let mut command =
                self.test(stage.side, &stage.top, stage.mixed, !stage.instrumented.is_empty())?;
            command.arg("--message-format=json");
            anyhow::Ok(command)
        };
        let has_examples = self.members.iter().any(|it| {
            it.manifest.contains_key("example")
                || stage.top.join(&it.folder).join("examples").is_dir()
        });
        if stage.thorough && !stage.mixed && has_examples {
            let all = self.workshop.supervisor.build(command()?.arg("--no-run"))?;
            if !all.succeeded() {
                return Ok(all);
            }
        }
        self.workshop.supervisor.build(
            command()?
                .arg("--tests")
                .args(self.without_running(&stage.top)?)
                .env("LANDGATE_LAUNCHES", launches),
        )
    }
}

impl Runner for Cargo<'_> {
    fn version(&self, stage: &Stage) -> Result<String> {
        Ok(self.about(&stage.top)?.lines().next().unwrap_or("cargo").to_owned())
    }

    fn furnish(&self, overlay: &mut Overlay, instrumented: &[String]) -> Result<()> {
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
        let launches = tempfile::tempdir_in(self.workshop.sandbox.temp())?;
        let finished = self.build(stage, launches.path())?;
        let folder = stage.top.join(&self.root);
        let locate = |place: &Place| {
            Some((
                relative(&folder.join(&place.file_name), &stage.top)?,
                place.byte_start..place.byte_end,
            ))
        };
        let (mut artifacts, mut errors, mut compiled) = (Vec::new(), Vec::new(), HashSet::new());
        for message in finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match message {
                Record::CompilerArtifact(artifact) => artifacts.push(artifact),
                Record::CompilerMessage { message } if message.level.starts_with("error") => {
                    errors.extend(build_errors(&message, &locate));
                }
                Record::CompilerMessage { message }
                    if message.message.contains("__landgate::pick") =>
                {
                    compiled.extend(
                        message
                            .spans
                            .iter()
                            .filter_map(locate)
                            .map(|(path, span)| (path, span.start)),
                    );
                }
                Record::CompilerMessage { .. } | Record::Other => {}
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

/// `path` from `top`, if it lies there, with any `..` taken out.
pub fn relative(path: &Path, top: &Path) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.strip_prefix(top).ok()?.iter().filter_map(|part| part.to_str()) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    Some(parts.join("/"))
}

/// One error for each thing that a diagnostic blames. Inside a macro, its call is to blame first.
fn build_errors(
    diagnostic: &Diagnostic,
    locate: &impl Fn(&Place) -> Option<(String, Span)>,
) -> Vec<BuildError> {
    let with_callers = |place: &Place| {
        let mut chain: Vec<_> =
            std::iter::successors(Some(place), |it| it.expansion.as_ref().map(|it| &it.span))
                .filter_map(locate)
                .collect();
        chain.reverse();
        chain
    };
    let (primary, mut others): (Vec<&Place>, Vec<&Place>) =
        diagnostic.spans.iter().partition(|place| place.is_primary);
    others.extend(diagnostic.children.iter().flat_map(|child| &child.spans));
    let error = |place: &Place| BuildError {
        places: std::iter::once(place)
            .chain(others.iter().copied())
            .flat_map(with_callers)
            .collect(),
        message: diagnostic.rendered.clone().unwrap_or_else(|| diagnostic.message.clone()),
    };
    primary.into_iter().map(error).collect()
}

/// The test programs, each with the folder and the environment that cargo would give it.
fn programs(launches: &Path, artifacts: &[Artifact]) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for file in fs::read_dir(launches)? {
        let bytes = fs::read(file?.path())?;
        let owned = |bytes: &[u8]| OsString::from_vec(bytes.to_vec());
        let mut fields = bytes.split_str("\0");
        let (Some(path), Some(folder)) = (fields.next(), fields.next()) else { continue };
        let path = PathBuf::from(owned(path));
        let Some(artifact) = artifacts
            .iter()
            .find(|it| it.executable.as_deref().and_then(Path::file_name) == path.file_name())
        else {
            continue;
        };
        let variables = fields.filter_map(|entry| entry.split_once_str("=")).filter(|(name, _)| {
            !matches!(
                *name,
                b"LANDGATE_LAUNCHES"
                    | b"RUSTC_WORKSPACE_WRAPPER"
                    | b"RUSTDOC"
                    | b"CARGO_BUILD_BUILD_DIR"
            )
        });
        programs.push(Program {
            path: artifact.executable.clone().unwrap_or(path),
            folder: owned(folder).into(),
            variables: variables.map(|(name, value)| (owned(name), owned(value))).collect(),
            root: artifact.target.src_path.clone(),
            has_harness: has_harness(artifact),
        });
    }
    programs.sort_by(|a, b| a.root.cmp(&b.root));
    Ok(programs)
}

/// Cargo's messages do not say whether a test program has its own `main`.
fn has_harness(artifact: &Artifact) -> bool {
    let manifest: toml::Table = fs::read_to_string(&artifact.manifest_path)
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or_default();
    let kind = artifact.target.kind.first().map_or("lib", String::as_str);
    let listed = manifest.get(kind).and_then(toml::Value::as_array);
    let named = listed.and_then(|list| {
        list.iter()
            .find(|it| it.get("name").and_then(toml::Value::as_str) == Some(&artifact.target.name))
    });
    let settings = if matches!(kind, "test" | "bin" | "bench" | "example") {
        named
    } else {
        manifest.get("lib")
    };
    settings.and_then(|it| it.get("harness")?.as_bool()) != Some(false)
}
