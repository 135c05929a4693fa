//! Reading what cargo says of a build: its errors, and its test programs.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use serde::Deserialize;

use super::suite::Program;
use crate::lang::outline::Span;
use crate::lang::runner::BuildError;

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

/// What was built and what the compiler said, from cargo's JSON lines.
pub fn records(output: &str) -> (Vec<Artifact>, Vec<Diagnostic>) {
    let (mut artifacts, mut messages) = (Vec::new(), Vec::new());
    for record in output.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match record {
            Record::CompilerArtifact(artifact) => artifacts.push(artifact),
            Record::CompilerMessage { message } => messages.push(message),
            Record::Other => {}
        }
    }
    (artifacts, messages)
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
pub struct Diagnostic {
    level: String,
    pub message: String,
    pub spans: Vec<Place>,
    children: Vec<Self>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
pub struct Place {
    pub file_name: PathBuf,
    pub byte_start: usize,
    pub byte_end: usize,
    is_primary: bool,
    text: Vec<Excerpt>,
    expansion: Option<Box<Expansion>>,
}

/// A line of a place, with the columns that are meant. They count characters, from 1.
#[derive(Deserialize)]
struct Excerpt {
    text: String,
    highlight_start: usize,
    highlight_end: usize,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.level.starts_with("error")
    }

    /// The first line of the code that it points at.
    pub fn blamed_code(&self) -> String {
        let line = self.spans.iter().find(|place| place.is_primary).and_then(|it| it.text.first());
        line.map_or_else(String::new, |line| {
            let upto = line.text.chars().take(line.highlight_end.saturating_sub(1));
            upto.skip(line.highlight_start.saturating_sub(1)).collect()
        })
    }
}

#[derive(Deserialize)]
struct Expansion {
    span: Place,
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
pub fn build_errors(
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
pub fn programs(launches: &Path, artifacts: &[Artifact]) -> Result<Vec<Program>> {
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
