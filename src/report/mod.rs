//! Renderings of a verdict, one file a format.

mod diff;
mod find;
mod github;
mod gitlab;
mod html;
mod junit;
mod markdown;
pub mod replay;
mod sarif;
mod sources;
mod stryker;
mod text;
mod words;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::error::hinted;
use crate::git::Git;
use crate::verdict::{Mutant, Problem, Verdict};
use crate::{escape, terminal};
use find::Item;
use sources::Sources;

/// The output flags of `check` and `show`.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// How to print the verdict
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write the verdict to a file; may be repeated
    #[arg(long = "report", value_name = "FORMAT=PATH", value_parser = destination)]
    pub reports: Vec<(Format, PathBuf)>,
    /// In text, list every problem, mutant and receipt in full
    #[arg(long)]
    pub all: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    Markdown,
    Html,
    Github,
    Gitlab,
    Stryker,
}

fn destination(text: &str) -> Result<(Format, PathBuf), String> {
    let (name, path) = text
        .split_once('=')
        .filter(|(_, path)| !path.is_empty())
        .ok_or("give a format and a file, as in html=report.html")?;
    let format = Format::from_str(name, true).map_err(|_| {
        let known = Format::value_variants().iter().filter_map(ValueEnum::to_possible_value);
        let names: Vec<String> = known.map(|value| value.get_name().to_owned()).collect();
        format!("`{name}` is not a format; choose from {}", names.join(", "))
    })?;
    Ok((format, path.into()))
}

/// Publish the verdict of a check that has just run. If it could not start, the cause has already
/// gone to standard error, and the text does not repeat it.
pub fn emit(git: Option<&Git>, verdict: &Verdict, options: &Options) -> Result<()> {
    let report = Report::new(git, verdict);
    if verdict.change.is_none() && options.format == Format::Text {
        return report.publish(Ok(text::closing(verdict)), options);
    }
    report.publish(report.render(options.format, options), options)
}

/// Publish a verdict that was read back. Without a repository, source is not shown.
pub fn show(git: Option<&Git>, verdict: &Verdict, options: &Options) -> Result<()> {
    let report = Report::new(git, verdict);
    report.publish(report.render(options.format, options), options)
}

/// Print the problem or mutant whose id starts with `id`.
pub fn show_one(git: Option<&Git>, verdict: &Verdict, id: &str, format: Format) -> Result<()> {
    let report = Report::new(git, verdict);
    terminal::print(&match (format, find::item(verdict, id)?) {
        (Format::Text, Item::Problem(problem)) => text::problem(&report, problem)?,
        (Format::Text, Item::Mutant(mutant)) => text::mutant(&report, mutant),
        (Format::Json, Item::Problem(problem)) => escape::json(problem)?,
        (Format::Json, Item::Mutant(mutant)) => escape::json(mutant)?,
        _ => {
            return Err(hinted(
                "one problem or mutant can be shown only as text or json",
                "Leave the id out to render the whole verdict in this format.",
            ));
        }
    })
}

/// What every format is rendered from.
struct Report<'a> {
    verdict: &'a Verdict,
    sources: Sources<'a>,
    mutants: HashMap<&'a str, &'a Mutant>,
}

impl<'a> Report<'a> {
    fn new(git: Option<&'a Git>, verdict: &'a Verdict) -> Self {
        Self {
            verdict,
            sources: Sources::new(git, verdict),
            mutants: find::mutants(verdict).map(|mutant| (mutant.id.as_str(), mutant)).collect(),
        }
    }

    fn mutants_of(&self, problem: &Problem) -> Vec<&'a Mutant> {
        problem.mutants.iter().filter_map(|id| self.mutants.get(id.as_str()).copied()).collect()
    }

    /// The problems, gravest first, so that a format with a limit drops the mildest.
    fn problems(&self) -> Vec<&'a Problem> {
        let mut problems: Vec<&Problem> = self.verdict.problems.iter().collect();
        problems.sort_by_key(|problem| problem.level);
        problems
    }

    fn render(&self, format: Format, options: &Options) -> Result<String> {
        match format {
            Format::Text => text::render(self, options.all),
            Format::Json => escape::json(self.verdict),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self),
            Format::Markdown => markdown::render(self),
            Format::Html => html::render(self),
            Format::Github => github::render(self),
            Format::Gitlab => gitlab::render(self),
            Format::Stryker => stryker::render(self),
        }
    }

    /// One output that fails, such as a closed pipe, does not cost the others.
    fn publish(&self, printed: Result<String>, options: &Options) -> Result<()> {
        let mut result = printed.and_then(|text| terminal::print(&text));
        for (format, path) in &options.reports {
            let written = self.render(*format, options).and_then(|text| {
                let text = anstream::adapter::strip_str(&text).to_string();
                // Renaming a file over a link or a device, such as /dev/stderr, would destroy it.
                if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
                    fs::write(path, text)
                        .with_context(|| format!("cannot write {}", path.display()))
                } else {
                    crate::disk::write_atomically(path, text.as_bytes())
                }
            });
            result = result.and(written.map_err(|error| {
                hinted(format!("{error:#}"), "Correct --report; `landgate show` takes it too.")
            }));
        }
        result
    }
}
