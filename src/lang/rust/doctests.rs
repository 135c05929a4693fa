//! Doctests. Rustdoc builds them once and keeps the programs, which then run like any other test.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::Rust;
use super::cargo::Cargo;
use super::messages::relative;
use crate::disk::write_atomically;
use crate::lang::Language;
use crate::lang::outline::line_at;
use crate::lang::runner::Case;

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
        Case {
            id: format!("{}::{}", self.path, self.name),
            path: self.path.clone(),
            name: self.name.clone(),
        }
    }
}

/// The doctests that a file's syntax shows, by the line of their opening fence.
pub fn in_file(top: &Path, path: &str) -> HashMap<usize, String> {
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

/// Build the doctests, of `files` only if they are given, unless `folder` has them for this `input`.
pub fn build(
    cargo: &Cargo,
    mut command: Command,
    top: &Path,
    files: Option<&BTreeSet<String>>,
    folder: &Path,
    input: &str,
) -> Result<Vec<Doctest>> {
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
    command
        .args(["--doc", "--no-fail-fast"])
        .args(cargo.without_running(top)?)
        .env("LANDGATE_DOCTESTS", folder);
    let filters =
        files.into_iter().flatten().filter_map(|path| relative(&top.join(path), &workspace));
    // No doctest runs here, so nothing but rustdoc writes to this output.
    let finished =
        cargo.workshop.supervisor.build(command.args(["--", "--format=pretty"]).args(filters))?;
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
                "doctest {count} included in {}",
                if owner.is_empty() { "the crate" } else { &owner }
            )
        });
        Doctest { path, name, build }
    };
    placed.into_iter().map(name).collect()
}
