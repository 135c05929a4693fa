//! Building a module's test binaries with `go test -c`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use serde_json::json;
use tempfile::TempDir;

use super::binary::Binary;
use super::packages::{self, Package};
use super::project::{self, Module};
use super::suite::Packages;
use crate::digest::short_id;
use crate::error::hinted;
use crate::lang::outline::Span;
use crate::lang::runner::{BuildError, Opened, Runner, Side, Stage, Workshop};
use crate::path::{join, split};
use crate::process::Finished;
use crate::sandbox::{Content, Overlay};

const DRIVER: &str = include_str!("driver.go");
/// The first release whose `go test -c` takes several packages.
const OLDEST: (u32, u32) = (1, 21);

pub struct GoTest<'a> {
    workshop: &'a Workshop<'a>,
    module: Module,
    /// Every module of the repository.
    modules: Vec<Module>,
    ignored: OnceLock<Vec<String>>,
}

/// A module in one scratch copy.
pub struct Copy<'a> {
    pub workshop: &'a Workshop<'a>,
    module: &'a Module,
    pub top: PathBuf,
    pub side: Side,
}

impl<'a> GoTest<'a> {
    pub fn new(workshop: &'a Workshop<'a>, module: Module, modules: Vec<Module>) -> Self {
        Self { workshop, module, modules, ignored: OnceLock::new() }
    }

    fn copy(&self, stage: &Stage) -> Copy<'_> {
        Copy {
            workshop: self.workshop,
            module: &self.module,
            top: stage.top.clone(),
            side: stage.side,
        }
    }

    /// Where each package's binary goes. They are named for the last part of their path, so
    /// namesakes need folders of their own.
    fn binaries(&self, stage: &Stage, packages: Vec<&Package>) -> Result<Vec<Binary>> {
        let folder = self.workshop.sandbox.cache(&format!(
            "go-binaries/{}-{}",
            stage.side,
            short_id([&self.module.root])
        ))?;
        let mut counts: HashMap<String, usize> = HashMap::new();
        let place = |package: &Package| {
            let count = counts.entry(package.binary()).and_modify(|count| *count += 1).or_default();
            Binary::new(package.clone(), folder.join(count.to_string()).join(package.binary()))
        };
        Ok(packages.into_iter().map(place).collect())
    }
}

impl Runner for GoTest<'_> {
    fn version(&self, stage: &Stage) -> Result<String> {
        let copy = self.copy(stage);
        let said = self
            .workshop
            .supervisor
            .build(copy.command("go".as_ref(), &self.module.root).args(["env", "GOVERSION"]))?;
        let version = said.stdout.trim();
        let mut numbers =
            version.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
        if numbers.next().zip(numbers.next()).is_none_or(|found| found < OLDEST) {
            return Err(hinted(
                format!("this Go cannot be used: {}", said.output().trim()),
                "Put Go 1.21 or later on PATH, in a version that go.mod accepts.",
            ));
        }
        Ok(version.replacen("go", "go ", 1))
    }

    fn furnish(&self, overlay: &mut Overlay, instrumented: &[String]) -> Result<()> {
        let ignored = if let Some(known) = self.ignored.get() {
            known
        } else {
            let found = project::ignored_source(self.workshop, &self.module.root)?;
            self.ignored.get_or_init(|| found)
        };
        for path in ignored.iter().filter(|path| self.workshop.sandbox.listing.get(path).is_none())
        {
            overlay
                .entry(path.clone())
                .or_insert_with(|| Content::CopyOf(self.workshop.git.root.join(path)));
        }
        project::add_switches(self.workshop, overlay, instrumented)
    }

    fn open(&self, stage: &Stage) -> Result<Opened<'_>> {
        let (copy, touched) = (self.copy(stage), self.workshop.touched);
        // Without its manifest, `go` would take the folder for part of the module around it.
        let exists = stage.top.join(join(&self.module.root, "go.mod")).is_file();
        let all = match if exists { copy.list()? } else { Ok(Vec::new()) } {
            Ok(all) => all,
            Err(errors) => return self.version(stage).map(|_| Opened::Broken(errors)),
        };
        let chosen = match stage.files {
            Some(files) => {
                all.iter().filter(|it| it.test_files().any(|path| files.contains(&path))).collect()
            }
            None => packages::affected(&all, &self.module, &self.modules, touched),
        };
        let is_near =
            |binary: &Binary| touched.iter().any(|path| split(path).0 == binary.package.folder);
        let (mut near, mut far): (Vec<Binary>, Vec<Binary>) =
            self.binaries(stage, chosen)?.into_iter().partition(is_near);
        let (now, later) = if stage.thorough { (&far[..], &[][..]) } else { (&[][..], &far[..]) };
        let errors = copy.compile(&near.iter().chain(now).collect::<Vec<_>>())?;
        if errors.iter().any(|error| error.places.is_empty()) {
            self.version(stage)?;
        }
        if !errors.is_empty() {
            return Ok(Opened::Broken(errors));
        }
        let unbuilt =
            Mutex::new(later.iter().map(|binary| binary.package.folder.clone()).collect());
        for binaries in [&mut near, &mut far] {
            binaries.retain(|binary| binary.package.has_tests());
        }
        let sources = all.iter().flat_map(Package::sources).collect();
        Ok(Opened::Ready(Box::new(Packages { copy, near, far, unbuilt, sources })))
    }
}

impl Copy<'_> {
    /// A command in one of its folders. A `go.work` from elsewhere would lead back to the user's tree.
    pub fn command(&self, program: &Path, folder: &str) -> Command {
        let folder: PathBuf = self.top.join(folder).components().collect();
        let mut command = self.workshop.supervisor.command(program, &folder);
        if self.module.workspace.is_some() {
            command.env_remove("GOWORK");
        } else {
            command.env("GOWORK", "off");
        }
        command
    }

    /// The project's own flags that `go test` would hand to a binary.
    pub fn test_flags(&self) -> impl Iterator<Item = String> {
        let flags = self.workshop.policy.go.args.iter().filter(|flag| is_for_tests(flag));
        flags.map(|flag| flag.replacen('-', "-test.", 1))
    }

    /// Run `go` with these words, the project's own flags, and `packages`.
    fn go(&self, words: &[String], packages: &[&str]) -> Result<Result<Finished, Vec<BuildError>>> {
        let mut command = self.command("go".as_ref(), &self.module.root);
        let flags = self.workshop.policy.go.args.iter().filter(|flag| !is_for_tests(flag));
        let ran = self.workshop.supervisor.build(command.args(words).args(flags).args(packages))?;
        Ok(if ran.succeeded() {
            Ok(ran)
        } else {
            Err(errors(&ran.output(), &self.top, &self.module.root))
        })
    }

    fn list(&self) -> Result<Result<Vec<Package>, Vec<BuildError>>> {
        let listed =
            match self.go(&["list", "-e", packages::FIELDS].map(str::to_owned), &["./..."])? {
                Ok(listed) => listed,
                Err(errors) => return Ok(Err(errors)),
            };
        let mut packages = Vec::new();
        for record in serde_json::Deserializer::from_str(&listed.stdout).into_iter::<Package>() {
            let mut package = record.context("cannot read what `go list` printed")?;
            if let Ok(folder) = package.dir.strip_prefix(&self.top) {
                package.folder = folder.to_string_lossy().into_owned();
                packages.push(package);
            }
        }
        Ok(Ok(packages))
    }

    /// Write a driver for each package, and the overlay that shows them to `go` alone.
    fn drivers(&self, binaries: &[&Binary]) -> Result<TempDir> {
        let folder = tempfile::tempdir_in(self.workshop.sandbox.temp())?;
        let mut replaced = BTreeMap::new();
        for (index, package) in
            binaries.iter().map(|it| &it.package).filter(|it| it.has_tests()).enumerate()
        {
            // Joining tests that are there costs no further run of the compiler.
            let suffix = if package.x_test_go_files.is_empty() { "" } else { "_test" };
            let file = folder.path().join(format!("{index}.go"));
            fs::write(&file, project::shim(DRIVER, &format!("{}{suffix}", package.name)))?;
            replaced.insert(package.dir.join("landgate_driver_test.go"), file);
            // Tests that import a package which this side lacks then get errors that point at them.
            if matches!(self.side, Side::Red | Side::Old) && package.sources().next().is_none() {
                let file = folder.path().join(format!("{index}-empty.go"));
                fs::write(&file, format!("package {}\n", package.name))?;
                replaced.insert(package.dir.join("landgate_empty.go"), file);
            }
        }
        fs::write(folder.path().join("overlay.json"), json!({ "Replace": replaced }).to_string())?;
        Ok(folder)
    }

    /// Build `binaries`, and give the errors. One that is up to date is not linked again.
    pub fn compile(&self, binaries: &[&Binary]) -> Result<Vec<BuildError>> {
        let mut batches: BTreeMap<&Path, Vec<&Binary>> = BTreeMap::new();
        for &binary in binaries {
            batches.entry(binary.file.parent().unwrap_or(&self.top)).or_default().push(binary);
        }
        let mut errors = Vec::new();
        for (out, batch) in batches {
            let drivers = self.drivers(&batch)?;
            let mut words = ["test", "-c", "-vet=off"].map(str::to_owned).to_vec();
            words.push(format!("-overlay={}/overlay.json", drivers.path().display()));
            words.push(format!("-o={}/", out.display()));
            // Every error at once, and no time spent on debugging data, unless the user says otherwise.
            let inherited = std::env::var("GOFLAGS").unwrap_or_default();
            for (name, value) in [("-gcflags", "-e -dwarf=false"), ("-ldflags", "-s -w")] {
                words.extend((!inherited.contains(name)).then(|| format!("{name}={value}")));
            }
            let paths: Vec<&str> = batch.iter().map(|it| it.package.import_path.as_str()).collect();
            errors.extend(self.go(&words, &paths)?.err().unwrap_or_default());
        }
        Ok(errors)
    }
}

fn is_for_tests(flag: &str) -> bool {
    flag == "-short" || flag.starts_with("-skip=")
}

/// The errors in what `go` printed, in the folder `root` of the copy at `top`. There is at least one.
fn errors(output: &str, top: &Path, root: &str) -> Vec<BuildError> {
    let mut found: Vec<BuildError> = Vec::new();
    let mut texts: HashMap<String, String> = HashMap::new();
    let mut seen = HashSet::new();
    for line in output.lines() {
        let place = position(line.trim_start()).map(|(file, row, column)| {
            let path = Path::new(file).strip_prefix(top).map_or_else(
                |_| project::resolve(root, file),
                |it| it.to_string_lossy().into_owned(),
            );
            let text = texts
                .entry(path.clone())
                .or_insert_with(|| fs::read_to_string(top.join(&path)).unwrap_or_default());
            let span = span_at(text, row, column);
            (path, span)
        });
        // A package that is built both alone and with its tests reports each error twice.
        let is_new = seen.insert(line);
        match (found.last_mut(), place) {
            (Some(last), place) if is_new && line.starts_with('\t') => {
                last.message.extend(["\n", line]);
                last.places.extend(place);
            }
            (_, Some(place)) if is_new => {
                found.push(BuildError { places: vec![place], message: line.to_owned() });
            }
            _ => {}
        }
    }
    if found.is_empty() {
        found.push(BuildError { places: Vec::new(), message: output.trim().to_owned() });
    }
    found
}

/// The file, line and column that open a message. The column is 0 where none is given.
fn position(line: &str) -> Option<(&str, usize, usize)> {
    let end = line.find(".go:")? + ".go".len();
    let mut numbers = line[end + 1..].split(':').map(str::parse::<usize>);
    let row = numbers.next()?.ok()?;
    Some((
        line[..end].trim_start_matches("go: "),
        row,
        numbers.next().and_then(Result::ok).unwrap_or(0),
    ))
}

/// The byte at a position or, without a column, the first of the line's text.
fn span_at(text: &str, row: usize, column: usize) -> Span {
    let start: usize = text.split_inclusive('\n').take(row.saturating_sub(1)).map(str::len).sum();
    let line = text[start..].lines().next().unwrap_or("");
    let offset = column.checked_sub(1).unwrap_or(line.len() - line.trim_start().len());
    let at = text.floor_char_boundary(start + offset.min(line.len()));
    at..text.ceil_char_boundary(at + 1)
}
