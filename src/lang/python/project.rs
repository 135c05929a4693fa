//! Finding Python projects, their interpreters and their untracked parts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::pytest::Pytest;
use super::{Python, SETTINGS};
use crate::lang::runner::{Project, Workshop};
use crate::lang::{Language, Part, is_test_folder};
use crate::process;
use crate::sandbox::{Content, Overlay, is_within, join, split};

/// A project is a folder with pytest settings, or with a manifest, tests and no such settings above it.
pub fn find<'a>(workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
    let paths = || workshop.sandbox.listing.under("").iter().map(|entry| entry.path.as_str());
    let is_fixture = |path: &str| split(split(path).0).0.split('/').any(is_test_folder);
    let settings: Vec<String> = paths()
        .filter(|path| SETTINGS.contains(&split(path).1) && !is_fixture(path))
        .map(str::to_owned)
        .collect();
    let mut texts: BTreeMap<&str, String> = BTreeMap::new();
    for (path, text) in settings.iter().zip(workshop.read(&settings)?) {
        let (folder, name) = split(path);
        let own_file = if name.contains("pytest") { "[pytest]" } else { "" };
        texts.entry(folder).or_default().extend([&text, own_file]);
    }
    texts.retain(|folder, _| !is_test_folder(split(folder).1));
    let configured = |text: &str| {
        ["[pytest]", "[tool:pytest]", "[tool.pytest"].iter().any(|it| text.contains(it))
    };
    let tests: Vec<&str> = paths().filter(|path| Python.part(path) == Some(Part::Test)).collect();
    let mut roots: Vec<&str> = Vec::new();
    for (&folder, text) in &texts {
        let governed = texts
            .iter()
            .any(|(outer, text)| *outer != folder && is_within(folder, outer) && configured(text));
        if configured(text) || !governed && tests.iter().any(|test| is_within(test, folder)) {
            roots.push(folder);
        }
    }
    let is_loose = |path: &str| !roots.iter().any(|root| is_within(path, root));
    if tests.iter().any(|test| is_loose(test)) {
        roots.insert(0, "");
    }
    let project = |&root: &&str| {
        let text = texts.get(root).map_or(String::new(), |text| normalised(text));
        let named = |other: &str| {
            texts
                .get(other)
                .and_then(|text| package_name(text))
                .is_some_and(|name| text.contains(&name))
        };
        // Tests at the top, with no settings to say what they are for, may be for anything.
        let needs =
            roots.iter().filter(|&&other| other != root && (named(other) || root.is_empty()));
        let needs: Vec<String> = needs.map(|&other| other.to_owned()).collect();
        let nested = roots.iter().filter(|&&other| other != root && is_within(other, root));
        let sources = std::iter::once(root)
            .chain(needs.iter().map(String::as_str))
            .flat_map(|root| import_roots(workshop, root));
        let runner = Pytest::new(
            workshop,
            root,
            nested.map(|&other| other.to_owned()).collect(),
            sources.collect(),
        );
        Project { root: root.to_owned(), needs, runner: Box::new(runner) }
    };
    Ok(roots.iter().map(project).collect())
}

fn normalised(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

fn package_name(settings: &str) -> Option<String> {
    let value = settings
        .lines()
        .find_map(|line| line.trim().strip_prefix("name")?.trim_start().strip_prefix('='))?;
    Some(normalised(value.trim_matches([' ', '"', '\'', ',']))).filter(|name| !name.is_empty())
}

/// The folders that an install would put on Python's path. They go before any installed copy.
fn import_roots(workshop: &Workshop, root: &str) -> Vec<String> {
    let listing = &workshop.sandbox.listing;
    let src = join(root, "src");
    let is_layout =
        !listing.under(&src).is_empty() && listing.get(&join(&src, "__init__.py")).is_none();
    is_layout.then_some(src).into_iter().chain([root.to_owned()]).collect()
}

/// The user's checkouts of this repository: this one and, from a linked worktree, the main one.
pub fn checkouts(workshop: &Workshop) -> Vec<PathBuf> {
    let main =
        workshop.git.common_dir.parent().filter(|_| workshop.git.common_dir.ends_with(".git"));
    let mut found = vec![workshop.git.root.clone()];
    found.extend(main.filter(|main| *main != workshop.git.root).map(Path::to_owned));
    found
}

/// The project's own environment, else the active one, else the `python3` on the path.
pub fn interpreter(workshop: &Workshop, root: &str) -> PathBuf {
    let folder = workshop.git.root.join(root);
    if let Some(named) = &workshop.policy.pytest.python {
        return if named.contains('/') { folder.join(named) } else { named.into() };
    }
    let checkouts = checkouts(workshop);
    let nearby =
        checkouts.iter().flat_map(|top| Path::new(root).ancestors().map(|folder| top.join(folder)));
    let own = nearby.flat_map(|folder| [".venv", "venv", "env"].map(|name| folder.join(name)));
    let active = ["UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(|it| folder.join(it));
    let poetry = std::iter::once_with(|| {
        folder.join("poetry.lock").exists().then_some(())?;
        let mut command = workshop.supervisor.command("poetry", &folder);
        let path = process::stdout(command.args(["env", "info", "--path"]), b"").ok()?;
        Some(PathBuf::from(String::from_utf8_lossy(&path).trim()))
    });
    let mut pythons =
        own.chain(active).chain(poetry.flatten()).map(|environment| environment.join("bin/python"));
    pythons.find(|python| python.exists()).unwrap_or_else(|| "python3".into())
}

/// Add the modules that an install generated or compiled inside the project's packages.
pub fn add_generated(workshop: &Workshop, root: &str, overlay: &mut Overlay) -> Result<()> {
    let listing = &workshop.sandbox.listing;
    let packages: BTreeSet<&str> = listing
        .under(root)
        .iter()
        .filter_map(|entry| entry.path.strip_suffix("/__init__.py"))
        .collect();
    let mut untracked = Vec::new();
    for package in packages.into_iter().filter(|package| !package.split('/').any(is_test_folder)) {
        for found in
            std::fs::read_dir(workshop.git.root.join(package)).into_iter().flatten().flatten()
        {
            let path = join(package, &found.file_name().to_string_lossy());
            let module =
                Python.part(&path) == Some(Part::Code) || path.rsplit('.').next() == Some("so");
            if module && listing.get(&path).is_none() && !overlay.contains_key(&path) {
                untracked.push(path);
            }
        }
    }
    for path in workshop.git.ignored(&untracked)? {
        overlay.insert(path.clone(), Content::CopyOf(workshop.git.root.join(path)));
    }
    Ok(())
}
