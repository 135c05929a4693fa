//! Finding the packages of a repository, and which of them have tests of their own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::JavaScript;
use super::package::Package;
use super::runner::NodeRunner;
use super::script::{Run, Script, Tool};
use crate::lang::runner::{Project, Workshop};
use crate::lang::{Language, Part, is_test_folder};
use crate::path::{is_within, join, split};

/// The repository's packages, by folder.
pub struct Packages(pub BTreeMap<String, Package>);

impl Packages {
    /// The top of the repository counts as one, manifest or not.
    pub fn find(workshop: &Workshop) -> Result<Self> {
        let is_fixture = |path: &str| split(split(path).0).0.split('/').any(is_test_folder);
        let manifests =
            paths(workshop).filter(|path| split(path).1 == "package.json" && !is_fixture(path));
        let manifests: Vec<String> = manifests.map(str::to_owned).collect();
        let parsed = manifests.iter().zip(workshop.read(&manifests)?).map(|(path, text)| {
            // The runner itself names the fault in one that is broken.
            (split(path).0.to_owned(), Package::parse(&text).unwrap_or_default())
        });
        let mut packages = Self(parsed.collect());
        packages.0.entry(String::new()).or_default();
        Ok(packages)
    }

    pub fn named(&self, name: &str) -> Option<(&str, &Package)> {
        let found = self.0.iter().find(|(_, package)| package.name() == Some(name));
        found.map(|(folder, package)| (folder.as_str(), package))
    }

    /// The named package that holds `path`. A nameless `package.json` only sets a module type.
    pub fn around(&self, path: &str) -> Option<(&str, &Package)> {
        let found = self.0.iter().rfind(|(folder, package)| {
            is_within(path, folder) && (package.name().is_some() || folder.is_empty())
        });
        found.map(|(folder, package)| (folder.as_str(), package))
    }

    /// The folders of the packages that `package` depends on.
    pub fn used_by(&self, package: &Package) -> Vec<&str> {
        package.dependencies().filter_map(|name| Some(self.named(name)?.0)).collect()
    }
}

/// A project is a package whose `test` script starts a runner, or which has tests and a runner's
/// settings and no such project above it. Any other package is a project with no tests, unless
/// a project above it takes it in.
pub fn find<'a>(workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
    let packages = Packages::find(workshop)?;
    let is_test = |path: &&str| match JavaScript.part(path) {
        Some(Part::Code) => split(path).0.split('/').any(is_test_folder),
        part => part == Some(Part::Test),
    };
    let tests: Vec<&str> = paths(workshop)
        .filter(|path| super::syntax::grammar(path).is_some())
        .filter(is_test)
        .collect();
    let scripts: BTreeMap<&str, Script> =
        packages.0.iter().map(|(folder, package)| (folder.as_str(), Script::of(package))).collect();
    let speaks = |script: &Script| script.foreign || !script.runs.is_empty();
    // Each root, with whether it has tests to run, and the runner to take if its script names none.
    let mut roots: BTreeMap<String, (bool, Option<Tool>)> = BTreeMap::new();
    for (&folder, script) in &scripts {
        let package = &packages.0[folder];
        let is_deeper = |test: &str| {
            scripts.iter().any(|(inner, it)| {
                inner.len() > folder.len() && is_within(test, inner) && speaks(it)
            })
        };
        let own: Vec<&str> =
            tests.iter().copied().filter(|it| is_within(it, folder) && !is_deeper(it)).collect();
        let taken_in = roots.iter().any(|(outer, (runs, _))| *runs && is_within(folder, outer));
        if script.runs.is_empty() && (taken_in || script.foreign) {
            continue;
        }
        let guessed = if own.is_empty() { None } else { guess(workshop, folder, package, &own)? };
        let runs = !script.runs.is_empty() || guessed.is_some();
        if runs || package.name().is_some() && !folder.is_empty() {
            roots.insert(folder.to_owned(), (runs, guessed));
        }
    }
    let packages = Arc::new(packages);
    let owner = |path: &str| roots.keys().rfind(|root| is_within(path, root));
    let project = |(root, &(runs, guessed)): (&String, &(bool, Option<Tool>))| {
        let nested = roots.keys().filter(|other| *other != root && is_within(other, root));
        let members = packages.0.iter().filter(|(folder, _)| owner(folder) == Some(root));
        let used = members.flat_map(|(_, package)| packages.used_by(package)).filter_map(owner);
        // Tests at the top of a workspace may be for any of its packages.
        let mut needs: Vec<String> =
            used.chain(nested.clone()).filter(|it| *it != root).cloned().collect();
        needs.sort();
        needs.dedup();
        let own =
            tests.iter().filter(|test| owner(test) == Some(root)).map(|&test| test.to_owned());
        let runner = NodeRunner {
            workshop,
            packages: packages.clone(),
            root: root.clone(),
            nested: nested.filter(|inner| roots[*inner].0).cloned().collect(),
            tests: own.collect(),
            fallback: guessed.filter(|_| runs).map(Run::plain),
            surveyed: Mutex::default(),
            needs_types: false.into(),
        };
        Project { root: root.clone(), needs, runner: Box::new(runner) }
    };
    Ok(roots.iter().map(project).collect())
}

/// The runner that a package's settings, dependencies or tests point to.
fn guess(
    workshop: &Workshop,
    folder: &str,
    package: &Package,
    tests: &[&str],
) -> Result<Option<Tool>> {
    let configures = |tool: &Tool| {
        let endings = ["js", "mjs", "cjs", "ts", "mts", "cts", "json"];
        let listed = |ending| {
            workshop.sandbox.listing.get(&join(folder, &format!("{tool}.config.{ending}")))
        };
        endings.iter().any(|ending| listed(ending).is_some())
            || *tool == Tool::Jest && package.has_jest_settings()
    };
    let installs = |tool: &Tool| package.dependencies().any(|name| name == tool.to_string());
    let tools = [Tool::Vitest, Tool::Jest];
    if let Some(tool) =
        tools.into_iter().find(configures).or_else(|| tools.into_iter().find(installs))
    {
        return Ok(Some(tool));
    }
    let sample: Vec<String> = tests.iter().take(20).map(|&test| test.to_owned()).collect();
    Ok(workshop.read(&sample)?.iter().any(|text| text.contains("node:test")).then_some(Tool::Node))
}

/// The candidate's files, but for installed packages that it tracks.
fn paths<'w>(workshop: &Workshop<'w>) -> impl Iterator<Item = &'w str> {
    let all = workshop.sandbox.listing.under("").iter().map(|entry| entry.path.as_str());
    all.filter(|path| !path.split('/').any(|part| part == "node_modules"))
}
