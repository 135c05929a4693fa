//! Finding Python projects, their interpreters and their untracked parts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::pytest::Pytest;
use super::{Python, SETTINGS, is_lock};
use crate::lang::outline::words;
use crate::lang::runner::{Project, Workshop};
use crate::lang::{Language, Part, is_test_folder};
use crate::path::{extension, is_within, join, split};
use crate::process;
use crate::sandbox::{Content, Overlay};

/// Where a project lies, and what it imports from.
pub struct Layout {
    pub root: String,
    /// The project whose environment runs it: itself, unless it is a library with no tests.
    pub host: String,
    /// Other projects inside this one's folder.
    pub nested: Vec<String>,
    /// The folders that an install would put on Python's path. They go before any installed copy.
    pub import_roots: Vec<String>,
}

/// The text of the settings and requirements in each folder that has settings, normalised.
struct Manifests(BTreeMap<String, String>);

impl Manifests {
    fn read(workshop: &Workshop) -> Result<Self> {
        let listing = &workshop.sandbox.listing;
        let paths = || listing.under("").iter().map(|entry| entry.path.as_str());
        let is_settings = |path: &&str| {
            let (folder, name) = split(path);
            // In a package, `setup.py` is a module like any other.
            let module = name == "setup.py" && listing.get(&join(folder, "__init__.py")).is_some();
            SETTINGS.contains(&name) && !module && !folder.split('/').any(is_test_folder)
        };
        let folders: BTreeSet<&str> = paths().filter(is_settings).map(|it| split(it).0).collect();
        let is_requirements = |path: &&str| {
            let (folder, name) = split(path);
            name.starts_with("requirements") && is_lock(name) && folders.contains(folder)
        };
        let wanted = paths().filter(is_settings).chain(paths().filter(is_requirements));
        let wanted: Vec<String> = wanted.map(str::to_owned).collect();
        let mut texts: BTreeMap<String, String> = BTreeMap::new();
        for (path, text) in wanted.iter().zip(workshop.read(&wanted)?) {
            let (folder, name) = split(path);
            let own_file = if name.contains("pytest") { "[pytest]" } else { "" };
            texts.entry(folder.to_owned()).or_default().extend([
                &normalised(&text),
                own_file,
                "\n",
            ]);
        }
        Ok(Self(texts))
    }

    fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn text(&self, folder: &str) -> &str {
        self.0.get(folder).map_or("", String::as_str)
    }

    fn configures_pytest(&self, folder: &str) -> bool {
        let sections = ["[pytest]", "[tool:pytest]", "[tool.pytest"];
        sections.iter().any(|section| self.text(folder).contains(section))
    }

    /// Whether pytest settings further up decide how this folder is tested.
    fn is_governed(&self, folder: &str) -> bool {
        self.folders().any(|it| it != folder && is_within(folder, it) && self.configures_pytest(it))
    }

    /// The folders that `user` depends on, by name or by path, however indirectly.
    fn needs<'a>(&'a self, user: &'a str) -> Vec<&'a str> {
        let names = |user: &str, other: &str| {
            let text = self.text(user);
            package_name(self.text(other)).is_some_and(|name| text.contains(&name))
                || !other.is_empty() && text.contains(&format!("./{}", normalised(split(other).1)))
        };
        let mut found = vec![user];
        while let Some(other) = self
            .folders()
            .find(|other| !found.contains(other) && found.iter().any(|user| names(user, other)))
        {
            found.push(other);
        }
        found.split_off(1)
    }

    fn import_roots(&self, workshop: &Workshop, root: &str) -> Vec<String> {
        let listing = &workshop.sandbox.listing;
        let layouts = |folder: &str| {
            let named =
                |name: &&str| *name == "src" || words(self.text(folder)).any(|it| it == *name);
            let found =
                ["src", "lib", "source"].into_iter().filter(named).map(|it| join(folder, it));
            let is_layout = |it: &String| {
                !listing.under(it).is_empty() && listing.get(&join(it, "__init__.py")).is_none()
            };
            found.filter(is_layout).collect::<Vec<_>>()
        };
        // The members of a workspace, which share its tests and settings.
        let members = self.folders().filter(|it| *it != root && is_within(it, root));
        let members = members.filter(|it| self.is_governed(it) && !self.configures_pytest(it));
        let of_member = |member: &str| {
            let package = package_name(self.text(member)).unwrap_or_default().replace('-', "_");
            let is_flat = listing.get(&join(member, &format!("{package}/__init__.py"))).is_some();
            layouts(member).into_iter().chain(is_flat.then(|| member.to_owned()))
        };
        layouts(root)
            .into_iter()
            .chain([root.to_owned()])
            .chain(members.flat_map(of_member))
            .collect()
    }
}

/// A project is a folder with pytest settings, or with a manifest, tests and no such settings above
/// it. A library with no tests of its own is one too, when a project depends on it.
pub fn find<'a>(workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
    let manifests = Manifests::read(workshop)?;
    // A test file that the change deletes has to run too, as the base has it.
    let paths = workshop.sandbox.listing.under("").iter().map(|entry| &entry.path);
    let paths = paths.chain(workshop.touched).map(String::as_str);
    let tests: Vec<&str> = paths.filter(|path| Python.part(path) == Some(Part::Test)).collect();
    let is_tested = |folder: &&str| {
        manifests.configures_pytest(folder)
            || !manifests.is_governed(folder) && tests.iter().any(|test| is_within(test, folder))
    };
    let mut tested: Vec<&str> = manifests.folders().filter(is_tested).collect();
    if tests.iter().any(|test| !tested.iter().any(|root| is_within(test, root))) {
        tested.insert(0, "");
    }
    let mut hosts: BTreeMap<&str, &str> = tested.iter().map(|&root| (root, root)).collect();
    for &host in &tested {
        for library in manifests.needs(host) {
            if !library.is_empty() && !tested.iter().any(|root| is_within(library, root)) {
                hosts.entry(library).or_insert(host);
            }
        }
    }
    let servers = Arc::default();
    let project = |(&root, &host): (&&str, &&str)| {
        let others = || hosts.keys().copied().filter(|&other| other != root);
        // Tests at the top, with no settings to say what they are for, may be for anything.
        let needs = if root.is_empty() { others().collect() } else { manifests.needs(root) };
        let used = std::iter::once(root).chain(needs.iter().copied());
        let layout = Layout {
            root: root.to_owned(),
            host: host.to_owned(),
            nested: others().filter(|other| is_within(other, root)).map(str::to_owned).collect(),
            import_roots: used.flat_map(|root| manifests.import_roots(workshop, root)).collect(),
        };
        // A member of a workspace changes with the project that it lies in.
        let owner = |need: &str| others().filter(|other| is_within(need, other)).max();
        let needs = needs.into_iter().filter_map(owner).map(str::to_owned).collect();
        Project {
            root: root.to_owned(),
            needs,
            runner: Box::new(Pytest::new(workshop, layout, Arc::clone(&servers))),
        }
    };
    Ok(hosts.iter().map(project).collect())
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

/// The project's own environment, else the active one, else the `python3` on the path.
pub fn interpreter(workshop: &Workshop, root: &str) -> PathBuf {
    let folder = workshop.git.root.join(root);
    if let Some(named) = &workshop.policy.pytest.python {
        return if named.contains('/') { folder.join(named) } else { named.into() };
    }
    let checkouts = workshop.checkouts();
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

/// Add what an install left in the checkout: generated or compiled modules, and metadata.
pub fn add_generated(workshop: &Workshop, layout: &Layout, overlay: &mut Overlay) -> Result<()> {
    let listing = &workshop.sandbox.listing;
    let packages: BTreeSet<&str> = listing
        .under(&layout.root)
        .iter()
        .filter_map(|entry| entry.path.strip_suffix("/__init__.py"))
        .collect();
    let packages = packages.into_iter().filter(|package| !package.split('/').any(is_test_folder));
    let paths_in = |folder: &str| {
        let found =
            std::fs::read_dir(workshop.git.root.join(folder)).into_iter().flatten().flatten();
        found.map(|it| join(folder, &it.file_name().to_string_lossy())).collect::<Vec<_>>()
    };
    let modules = packages
        .flat_map(paths_in)
        .filter(|path| Python.part(path) == Some(Part::Code) || extension(path) == "so");
    let metadata = layout.import_roots.iter().flat_map(|root| paths_in(root));
    let metadata = metadata.filter(|path| path.ends_with(".egg-info")).flat_map(|it| paths_in(&it));
    let is_new = |path: &String| listing.get(path).is_none() && !overlay.contains_key(path);
    let untracked: Vec<String> = modules.chain(metadata).filter(is_new).collect();
    for path in workshop.git.ignored(&untracked)? {
        overlay.insert(path.clone(), Content::CopyOf(workshop.git.root.join(path)));
    }
    Ok(())
}
