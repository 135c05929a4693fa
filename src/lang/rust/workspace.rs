//! Cargo workspaces and their packages, read from the manifests.

use std::collections::BTreeSet;

use anyhow::Result;
use toml::{Table, Value};

use super::cargo::Cargo;
use crate::lang::is_test_folder;
use crate::lang::runner::{Project, Workshop};
use crate::path::{extension, is_within, join, split};
use crate::policy::Globs;

#[derive(Clone)]
pub struct Package {
    pub folder: String,
    pub manifest: Table,
}

impl Package {
    fn at(&self, key: &str) -> Option<&Value> {
        let (first, rest) =
            key.split_once('.').map_or((key, None), |(first, rest)| (first, Some(rest)));
        rest.into_iter()
            .flat_map(|rest| rest.split('.'))
            .try_fold(self.manifest.get(first)?, |value, key| value.get(key))
    }

    pub fn name(&self) -> Option<&str> {
        self.at("package.name")?.as_str()
    }

    pub fn is_compiler_plugin(&self) -> bool {
        self.at("lib.proc-macro").or_else(|| self.at("lib.proc_macro")).and_then(Value::as_bool)
            == Some(true)
    }

    /// The names of the packages that it depends on in any way.
    fn dependencies(&self) -> BTreeSet<&str> {
        let targets = self
            .at("target")
            .and_then(Value::as_table)
            .into_iter()
            .flat_map(Table::values)
            .filter_map(Value::as_table);
        let lists = targets
            .chain([&self.manifest])
            .flatten()
            .filter(|(key, _)| key.ends_with("dependencies"));
        let entries = lists.filter_map(|(_, list)| list.as_table()).flatten();
        entries
            .map(|(name, entry)| entry.get("package").and_then(Value::as_str).unwrap_or(name))
            .collect()
    }

    /// The files that may be the roots of its crates.
    pub fn crate_roots(&self, workshop: &Workshop) -> BTreeSet<String> {
        let listed = ["bin", "test", "example", "bench"]
            .into_iter()
            .filter_map(|kind| self.at(kind)?.as_array())
            .flatten();
        let declared =
            listed.chain(self.at("lib")).filter_map(|target| target.get("path")?.as_str());
        let mut roots: BTreeSet<String> = declared
            .chain(["src/lib.rs", "src/main.rs", "build.rs"])
            .map(|it| join(&self.folder, it.trim_start_matches("./")))
            .collect();
        for folder in ["src/bin", "tests", "examples"].map(|it| join(&self.folder, it)) {
            let is_root = |path: &&String| {
                split(path).0 == folder
                    || path.ends_with("/main.rs") && split(split(path).0).0 == folder
            };
            roots.extend(
                workshop
                    .sandbox
                    .listing
                    .under(&folder)
                    .iter()
                    .map(|entry| &entry.path)
                    .filter(is_root)
                    .cloned(),
            );
        }
        roots
            .retain(|path| extension(path) == "rs" && workshop.sandbox.listing.get(path).is_some());
        roots
    }

    fn excludes(&self, folder: &str) -> bool {
        let patterns = self.at("workspace.exclude").and_then(Value::as_array).into_iter().flatten();
        let patterns: Vec<String> = patterns
            .filter_map(|it| Some(join(&self.folder, it.as_str()?.trim_start_matches("./"))))
            .collect();
        Globs::try_from(patterns).is_ok_and(|globs| globs.matches(folder))
    }
}

/// One project for each workspace, and for each package that is in none.
pub fn find<'a>(workshop: &'a Workshop<'a>) -> Result<Vec<Project<'a>>> {
    let manifests = workshop
        .sandbox
        .listing
        .under("")
        .iter()
        .filter(|entry| split(&entry.path).1 == "Cargo.toml");
    let paths: Vec<String> = manifests.map(|entry| entry.path.clone()).collect();
    // Cargo gives the better account of a manifest that does not parse.
    let read = |(path, text): (&String, String)| Package {
        folder: split(path).0.to_owned(),
        manifest: text.parse().unwrap_or_default(),
    };
    let packages: Vec<Package> = paths.iter().zip(workshop.read(&paths)?).map(read).collect();
    let root_of = |package: &Package| {
        let holds = |other: &&Package| {
            other.manifest.contains_key("workspace") && is_within(&package.folder, &other.folder)
        };
        let nearest = packages.iter().filter(holds).max_by_key(|other| other.folder.len());
        nearest
            .filter(|root| !root.excludes(&package.folder))
            .map_or(package.folder.clone(), |root| root.folder.clone())
    };
    let placed: Vec<(String, &Package)> =
        packages.iter().map(|package| (root_of(package), package)).collect();
    let roots: BTreeSet<&String> = placed
        .iter()
        .map(|(root, _)| root)
        .filter(|root| !root.split('/').any(is_test_folder))
        .collect();
    let project = |&root: &&String| {
        let members: Vec<Package> = placed
            .iter()
            .filter(|(own, _)| own == root)
            .map(|(_, package)| (*package).clone())
            .collect();
        let used: BTreeSet<&str> = members.iter().flat_map(Package::dependencies).collect();
        let needs = placed.iter().filter(|(own, package)| {
            own != root && package.name().is_some_and(|name| used.contains(name))
        });
        let needs: Vec<String> = needs.map(|(own, _)| own.clone()).collect();
        let left_out = unaffected(workshop, root, &members, &needs);
        Project {
            root: root.clone(),
            needs,
            runner: Box::new(Cargo::new(workshop, root, members, left_out)),
        }
    };
    // A sample or a fuzzer that stands outside the workspace is not part of the product.
    let is_product = |root: &&&String| {
        crate::change::Role::of(workshop.policy, &join(root, "Cargo.toml")).affects_tests()
    };
    Ok(roots.iter().filter(is_product).map(project).collect())
}

pub fn owner<'p>(members: &'p [Package], path: &str) -> Option<&'p Package> {
    members
        .iter()
        .filter(|package| is_within(path, &package.folder))
        .max_by_key(|package| package.folder.len())
}

/// The names of the members that neither hold a touched file nor depend on one that does.
fn unaffected(
    workshop: &Workshop,
    root: &str,
    members: &[Package],
    needs: &[String],
) -> Vec<String> {
    let mut affected = BTreeSet::new();
    for path in workshop.touched {
        let shared =
            [join(root, "Cargo.toml"), join(root, ".cargo")].iter().any(|it| is_within(path, it))
                || needs.iter().any(|it| is_within(path, it));
        match owner(members, path).map(Package::name) {
            _ if shared => return Vec::new(),
            // A member's manifest changes with the lock file; alone, the lock file can affect any.
            Some(_) if *path == join(root, "Cargo.lock") => {}
            Some(Some(name)) => drop(affected.insert(name)),
            Some(None) => return Vec::new(),
            None => {}
        }
    }
    let mut rest: Vec<&Package> = members
        .iter()
        .filter(|it| it.name().is_some_and(|name| !affected.contains(name)))
        .collect();
    while let Some(index) =
        rest.iter().position(|package| !package.dependencies().is_disjoint(&affected))
    {
        affected.extend(rest.swap_remove(index).name());
    }
    if affected.is_empty() {
        Vec::new()
    } else {
        rest.into_iter().filter_map(Package::name).map(str::to_owned).collect()
    }
}
