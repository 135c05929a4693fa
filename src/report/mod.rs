//! Renderings of a verdict, one file a format.

pub mod escape;

use anyhow::Result;

use crate::git::Git;
use crate::verdict::Verdict;

/// The output flags of `check` and `show`.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// How to print the verdict
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Print the verdict and write the reports that were asked for. Without a repository, source is not shown.
pub fn emit(_git: Option<&Git>, verdict: &Verdict, _options: &Options) -> Result<()> {
    crate::terminal::print(&escape::json(verdict)?)
}
