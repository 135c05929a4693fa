//! Doctests. Rustdoc builds them once and keeps the programs, which then run like any other test.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::Rust;
use super::cargo::{Cargo, Recipe};
use super::messages::{Artifact, relative};
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::lang::Language;
use crate::lang::outline::line_at;
use crate::lang::runner::{Case, Pick, Side, Stage};
use crate::path::join;

/// In the name of a doctest that comes from another file or from a macro.
const INCLUDED: &str = " included in ";

#[derive(Serialize, Deserialize)]
pub struct Doctest {
    pub path: String,
    pub name: String,
    pub build: Build,
}

#[derive(Serialize, Deserialize)]
pub enum Build {
    Ignored,
    /// It is only meant to compile, or not to, and did as meant.
    Done,
    Failed(String),
    /// `number` picks it out of a program that holds several.
    Program {
        path: PathBuf,
        number: Option<usize>,
        should_panic: bool,
    },
}

impl Doctest {
    pub fn case(&self) -> Case {
        case(&self.path, &self.name)
    }
}

fn case(path: &str, name: &str) -> Case {
    Case { id: format!("{path}::{name}"), path: path.to_owned(), name: name.to_owned() }
}

/// The doctests that a file's syntax shows, by the line of their opening fence.
fn in_file(top: &Path, path: &str) -> HashMap<usize, String> {
    let text = fs::read_to_string(top.join(path)).unwrap_or_default();
    let outline = (text.contains("```") || text.contains("~~~"))
        .then(|| Rust.outline(path, &text, false))
        .flatten();
    let items = outline
        .into_iter()
        .flat_map(|outline| outline.items)
        .filter(|item| item.name.starts_with("doctest "));
    items.map(|item| (line_at(&text, item.span.start), item.name)).collect()
}

/// Words for rustdoc, which builds each doctest that has one of them in its title. `None` is all.
type Filters = Option<BTreeSet<String>>;

/// The doctests of one side. Each costs a link, so only those that are asked for are built.
pub struct Doctests<'a> {
    cargo: &'a Cargo<'a>,
    recipe: Recipe,
    files: Option<BTreeSet<String>>,
    /// Names what they are built from.
    input: String,
    built: Mutex<Built>,
}

#[derive(Default)]
struct Built {
    /// What each build was asked for.
    asked: Vec<Filters>,
    doctests: Vec<Arc<Doctest>>,
}

impl<'a> Doctests<'a> {
    /// `None` if there can be none.
    pub fn of(cargo: &'a Cargo<'a>, stage: &Stage, artifacts: &[Artifact]) -> Option<Self> {
        let has_some =
            |it: &Artifact| it.manifest_path.starts_with(&stage.top) && it.target.doctest;
        (cargo.all_tests().is_some() && artifacts.iter().any(has_some)).then(|| Self {
            cargo,
            recipe: Recipe::of(stage),
            files: stage.files.cloned(),
            input: input(cargo, stage, artifacts),
            built: Mutex::default(),
        })
    }

    /// The doctest that is `case`, if it is built.
    pub fn find(&self, case: &Case) -> Option<Arc<Doctest>> {
        let built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        built.doctests.iter().find(|it| it.path == case.path && it.name == case.name).cloned()
    }

    /// Those that are built, once the picked ones are among them.
    pub fn with(&self, pick: Pick) -> Result<Vec<Arc<Doctest>>> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let mut filters = self.filters(pick);
        if let Some(filters) = &mut filters {
            filters.retain(|word| !built.asked.iter().flatten().any(|had| had.contains(word)));
        }
        if !built.asked.contains(&None) && filters.as_ref().is_none_or(|it| !it.is_empty()) {
            // Those that the syntax does not show are numbered, which takes all of their file.
            let is_named = |it: &Doctest| {
                !it.name.contains(INCLUDED)
                    || filters.as_ref().is_none_or(|all| {
                        self.by_file(&it.path).is_some_and(|it| all.contains(&it))
                    })
            };
            let had: HashSet<String> = built.doctests.iter().map(|it| it.case().id).collect();
            let found = build(self, &filters, built.asked.len())?.into_iter();
            let new = found.filter(|it| is_named(it) && !had.contains(&it.case().id));
            built.doctests.extend(new.map(Arc::new));
            built.asked.push(filters);
        }
        if self.recipe.side == Side::Green {
            self.cargo.doctests.get_or_init(|| built.doctests.iter().map(|it| it.case()).collect());
        }
        Ok(built.doctests.clone())
    }

    /// The filter for all the doctests of a file.
    fn by_file(&self, path: &str) -> Option<String> {
        relative(&self.recipe.top.join(path), &self.recipe.top.join(&self.cargo.root))
    }

    /// Rustdoc splits its filters at spaces, so a doctest goes by the end of its `(line N)`. One
    /// that the syntax does not show goes by its file.
    fn filters(&self, pick: Pick) -> Filters {
        let Recipe { top, side, .. } = &self.recipe;
        let known = self.cargo.doctests.get();
        let paths: BTreeSet<&String> = match (&self.files, side) {
            (Some(files), _) => files.iter().collect(),
            (None, Side::Green | Side::Old) => return None,
            (None, _) => known?.iter().map(|case| &case.path).collect(),
        };
        let mut filters = BTreeSet::new();
        for path in paths {
            let mut lines = in_file(top, path);
            lines.retain(|_, name| pick(&case(path, name)));
            let is_hidden = |it: &&Case| it.path == *path && it.name.contains(INCLUDED);
            let hidden: Vec<&Case> = known.into_iter().flatten().filter(is_hidden).collect();
            if hidden.is_empty() {
                filters.extend(lines.keys().map(|line| format!("{line})")));
            } else if !lines.is_empty() || hidden.into_iter().any(pick) {
                filters.extend(self.by_file(path));
            }
        }
        Some(filters)
    }
}

/// Changes with any library that a doctest links, and with any file that can hold one.
fn input(cargo: &Cargo, stage: &Stage, artifacts: &[Artifact]) -> String {
    let libraries = artifacts.iter().filter(|it| {
        !it.target.kind.iter().any(|kind| matches!(kind.as_str(), "test" | "bin" | "example"))
    });
    let mut files: Vec<PathBuf> =
        libraries.flat_map(|artifact| artifact.filenames.clone()).collect();
    let listed = cargo.workshop.sandbox.listing.under(&cargo.root).iter();
    files.extend(
        listed
            .filter(|entry| !entry.path.starts_with(&join(&cargo.root, "tests/")))
            .map(|entry| stage.top.join(&entry.path)),
    );
    files.sort();
    short_id(files.iter().map(|file| {
        fs::metadata(file).map_or(String::new(), |it| {
            format!("{} {}.{}", file.display(), it.mtime(), it.mtime_nsec())
        })
    }))
}

/// Build the doctests that `filters` accept, unless an earlier check has left the same ones.
fn build(doctests: &Doctests, filters: &Filters, round: usize) -> Result<Vec<Doctest>> {
    let Doctests { cargo, recipe, .. } = doctests;
    let (top, folder) = (&recipe.top, &cargo.folder(&format!("doctests-{}-{round}", recipe.side))?);
    let input = &short_id(filters.iter().flatten().chain([&doctests.input]));
    let index = folder.join("index.json");
    let known: Option<(String, Vec<Doctest>)> =
        fs::read(&index).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let is_there = |doctest: &Doctest| !matches!(&doctest.build, Build::Program { path, .. } if !path.is_file());
    if let Some((_, doctests)) =
        known.filter(|(known, doctests)| known == input && doctests.iter().all(is_there))
    {
        return Ok(doctests);
    }
    fs::remove_dir_all(folder)?;
    fs::create_dir_all(folder)?;
    let workspace = top.join(&cargo.root);
    let mut command = cargo.test(recipe)?;
    command
        .args(["--doc", "--no-fail-fast"])
        .args(cargo.without_running(top)?)
        .env("LANDGATE_DOCTESTS", folder);
    // No doctest runs here, so nothing but rustdoc writes to this output.
    let finished = cargo
        .workshop
        .supervisor
        .build(command.args(["--", "--format=pretty"]).args(filters.iter().flatten()))?;
    let programs: Vec<PathBuf> = fs::read_dir(folder)?
        .flatten()
        .flat_map(|package| fs::read_dir(package.path()).into_iter().flatten().flatten())
        .map(|it| it.path())
        .collect();
    let mut found: Vec<(String, Build)> =
        programs.iter().flat_map(|folder| merged(folder)).collect();
    found.extend(
        finished.stdout.lines().filter_map(|line| standalone(line, &finished.stdout, &programs)),
    );
    if !finished.succeeded() && !finished.stdout.contains("test result: FAILED") {
        bail!(
            "the doctests do not build:\n{}",
            finished
                .stderr
                .find("error")
                .map_or(&*finished.stderr, |start| &finished.stderr[start..])
        );
    }
    let doctests = named(found, top, &workspace);
    write_atomically(&index, &serde_json::to_vec(&(input, &doctests))?)?;
    Ok(doctests)
}

/// Rustdoc's `FILE - OWNER (line N)` as its three parts.
fn parts(name: &str) -> Option<(&str, &str, usize)> {
    let (place, line) = name.rsplit_once("(line ")?;
    let (file, owner) = place.split_once(" - ")?;
    Some((file, owner.trim(), line.split(')').next()?.parse().ok()?))
}

/// A doctest with a program of its own, from rustdoc's line about it.
fn standalone(line: &str, output: &str, programs: &[PathBuf]) -> Option<(String, Build)> {
    let (title, result) = line.strip_prefix("test ")?.rsplit_once(" ... ")?;
    let name = &title[..=title.rfind(')')?];
    let (file, _, line) = parts(name)?;
    let stem = format!("{}_{line}_", file.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let folder = programs
        .iter()
        .find(|it| it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&stem)));
    let program = folder
        .map(|folder| folder.join("rust_out"))
        .filter(|it| it.is_file() && !title.contains(") - compile"));
    let said = output
        .split_once(&format!("---- {name} stdout ----\n"))
        .and_then(|(_, rest)| rest.split("\n---- ").next()?.split("\nfailures:").next());
    // Nothing ran, so a doctest that should panic is reported as one that did not.
    let should_panic = said.is_some_and(|said| said.contains("should_panic"));
    let build = match (result.split(',').next()?, program) {
        ("ignored", _) => Build::Ignored,
        (_, Some(path)) if result == "ok" || should_panic => {
            Build::Program { path, number: None, should_panic }
        }
        ("ok", None) => Build::Done,
        _ => Build::Failed(said.unwrap_or(title).to_owned()),
    };
    Some((name.to_owned(), build))
}

/// The doctests that rustdoc put into the one program in `folder`, from the source that it generated.
fn merged(folder: &Path) -> Vec<(String, Build)> {
    let path = folder.join("rust_out");
    let is_runner = |file: &PathBuf| {
        file.file_name().is_some_and(|it| it.to_string_lossy().starts_with("doctest_runner"))
    };
    let runner = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path())
        .find(is_runner)
        .filter(|_| path.is_file());
    let source = runner.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let read = |(number, call): (usize, &str)| {
        let arguments: Vec<&str> = call
            .trim_start()
            .lines()
            .next()?
            .trim_end_matches([',', ' '])
            .rsplitn(6, ", ")
            .collect();
        let &[should_panic, no_run, _line, _file, ignored, name] = &arguments[..] else {
            return None;
        };
        let build = match (ignored, no_run) {
            ("true", _) => Build::Ignored,
            (_, "true") => Build::Done,
            _ => Build::Program {
                path: path.clone(),
                number: Some(number),
                should_panic: should_panic == "true",
            },
        };
        Some((name.trim_matches('"').to_owned(), build))
    };
    source.split("::new_doctest(").skip(1).enumerate().filter_map(read).collect()
}

/// Name each doctest by its owner, since its line differs from side to side.
fn named(found: Vec<(String, Build)>, top: &Path, workspace: &Path) -> Vec<Doctest> {
    let place = |(name, build): (String, Build)| {
        let (file, owner, line) = parts(&name)?;
        Some((relative(&workspace.join(file), top)?, line, owner.to_owned(), build))
    };
    let mut placed: Vec<_> = found.into_iter().filter_map(place).collect();
    placed.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    let mut files: HashMap<String, HashMap<usize, String>> = HashMap::new();
    let mut unseen: HashMap<String, usize> = HashMap::new();
    let name = |(path, line, owner, build): (String, usize, String, Build)| {
        let known = files.entry(path.clone()).or_insert_with(|| in_file(top, &path)).remove(&line);
        let name = known.unwrap_or_else(|| {
            let count = unseen
                .entry(format!("{path} {owner}"))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            format!(
                "doctest {count}{INCLUDED}{}",
                if owner.is_empty() { "the crate" } else { &owner }
            )
        });
        Doctest { path, name, build }
    };
    placed.into_iter().map(name).collect()
}
