//! Finding Go modules, and what their scratch copies need.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::build::GoTest;
use super::{is_go, is_unlisted};
use crate::lang::runner::{Project, Workshop};
use crate::path::{is_within, join, split};
use crate::sandbox::{Content, Overlay};

const SWITCH: &str = include_str!("switch.go");

#[derive(Clone)]
pub struct Module {
    pub root: String,
    /// What its import paths start with.
    pub path: String,
    /// The folder of the `go.work` that uses it.
    pub workspace: Option<String>,
}

pub fn find<'a>(workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
    let named = |name: &str| -> Vec<String> {
        let paths = workshop.sandbox.listing.under("").iter().map(|entry| &entry.path);
        paths.filter(|path| split(path).1 == name && !is_unlisted(path)).cloned().collect()
    };
    let (manifests, workspaces) = (named("go.mod"), named("go.work"));
    if manifests.is_empty() {
        return Ok(Vec::new());
    }
    let (texts, uses) = (workshop.read(&manifests)?, workshop.read(&workspaces)?);
    let module = |(manifest, text): (&String, &String)| {
        let root = split(manifest).0;
        let path = words(text).skip_while(|&word| word != "module").nth(1).unwrap_or("");
        let holders = workspaces.iter().map(|path| split(path).0).zip(&uses);
        let nearest = holders
            .filter(|(folder, _)| is_within(root, folder))
            .max_by_key(|(folder, _)| folder.len());
        let workspace =
            nearest.filter(|(folder, text)| words(text).any(|used| resolve(folder, used) == root));
        Module {
            root: root.to_owned(),
            path: path.to_owned(),
            workspace: workspace.map(|(folder, _)| folder.to_owned()),
        }
    };
    let modules: Vec<Module> = manifests.iter().zip(&texts).map(module).collect();
    let project = |(module, text): (&Module, &String)| {
        // In a workspace a module can import another without a word of it in its `go.mod`.
        let is_needed = |other: &&Module| {
            let together = module.workspace.is_some() && other.workspace == module.workspace;
            other.root != module.root && (together || words(text).any(|word| word == other.path))
        };
        let needs: Vec<Module> = modules.iter().filter(is_needed).cloned().collect();
        Project {
            root: module.root.clone(),
            needs: needs.iter().map(|other| other.root.clone()).collect(),
            runner: Box::new(GoTest::new(workshop, module.clone(), modules.clone())),
        }
    };
    Ok(modules.iter().zip(&texts).map(project).collect())
}

/// The words of a `go.mod` or `go.work`, without comments, quotes and parentheses.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split([' ', '\t', '(', ')', '"', '`', '\u{feff}']));
    words.filter(|word| !word.is_empty())
}

/// `relative`, which starts in `folder`, as a path from the top of the repository.
pub fn resolve(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The text of a shim, as a file of `package`.
pub fn shim(text: &str, package: &str) -> String {
    text.replacen("\npackage landgate\n", &format!("\npackage {package}\n"), 1)
}

/// Put the switch beside each instrumented file. It has to be a real file, for the programs that
/// tests build themselves.
pub fn add_switches(
    workshop: &Workshop,
    overlay: &mut Overlay,
    instrumented: &[String],
) -> Result<()> {
    let mut packages: BTreeMap<&str, Option<String>> = BTreeMap::new();
    for path in instrumented.iter().filter(|path| is_go(path)) {
        let known = packages.entry(split(path).0).or_default();
        if let (None, Some(Content::Text(text))) = (&known, overlay.get(path)) {
            *known = package_of(text)
                .filter(|(_, constrained)| !constrained)
                .map(|(name, _)| name.to_owned());
        }
    }
    for (folder, known) in packages {
        if let Some(package) =
            known.map_or_else(|| package_in(workshop, folder), |it| Ok(Some(it)))?
        {
            overlay
                .insert(join(folder, "landgate_switch.go"), Content::Text(shim(SWITCH, &package)));
        }
    }
    Ok(())
}

/// A file behind a build constraint may be a script, and belong to another package than its folder.
fn package_in(workshop: &Workshop, folder: &str) -> Result<Option<String>> {
    let paths = workshop.sandbox.listing.under(folder).iter().map(|entry| &entry.path);
    let sources =
        paths.filter(|path| split(path).0 == folder && is_go(path) && !path.ends_with("_test.go"));
    let texts = workshop.read(&sources.cloned().collect::<Vec<_>>())?;
    let built = texts.iter().filter(|text| !text.contains("build ignore"));
    let found = built.filter_map(|text| package_of(text));
    Ok(found
        .min_by_key(|&(name, constrained)| (constrained, name == "main"))
        .map(|(name, _)| name.to_owned()))
}

/// The name in a file's package clause, and whether the file has a build constraint.
fn package_of(text: &str) -> Option<(&str, bool)> {
    static CLAUSE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^((?:[\s\u{feff}]|//[^\n]*\n|/\*(?s:.)*?\*/)*)package\s+(\w+)").ok()
    });
    let (_, [head, name]) = CLAUSE.as_ref()?.captures(text)?.extract();
    Some((name, head.contains("//go:build") || head.contains("// +build")))
}

/// The source in a module that git ignores, which is generated or vendored.
pub fn ignored_source(workshop: &Workshop, root: &str) -> Result<Vec<String>> {
    let wanted =
        ["**/*.go", "vendor/**"].map(|pattern| format!(":(top,glob){}", join(root, pattern)));
    let listing = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--full-name",
        "--",
        &wanted[0],
        &wanted[1],
    ];
    let paths = workshop.git.text(&listing)?;
    let is_source = |path: &&str| {
        // Module caches and other tools' folders hold Go files too.
        let foreign = path.contains('@') || path.contains("node_modules/") || is_unlisted(path);
        is_within(path, &join(root, "vendor"))
            || is_go(path) && !path.ends_with("_test.go") && !foreign
    };
    Ok(paths.split('\0').filter(is_source).map(str::to_owned).collect())
}
