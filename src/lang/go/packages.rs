//! A module's packages, and those of them that a change can affect.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use super::project::Module;
use super::{is_go, is_unlisted};
use crate::path::{is_within, join, split};

/// Asking for these alone spares `go list` the loading of every dependency.
pub const FIELDS: &str = "-json=Dir,ImportPath,Name,GoFiles,CgoFiles,InvalidGoFiles,TestGoFiles,XTestGoFiles,Imports,TestImports,XTestImports";

/// One record of `go list`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Package {
    pub dir: PathBuf,
    /// From the top of the repository.
    #[serde(skip)]
    pub folder: String,
    pub import_path: String,
    pub name: String,
    go_files: Vec<String>,
    cgo_files: Vec<String>,
    invalid_go_files: Vec<String>,
    test_go_files: Vec<String>,
    pub x_test_go_files: Vec<String>,
    imports: Vec<String>,
    test_imports: Vec<String>,
    x_test_imports: Vec<String>,
}

impl Package {
    pub fn sources(&self) -> impl Iterator<Item = String> {
        let names = self.go_files.iter().chain(&self.cgo_files).chain(&self.invalid_go_files);
        names.map(|name| join(&self.folder, name))
    }

    pub fn test_files(&self) -> impl Iterator<Item = String> {
        self.test_go_files.iter().chain(&self.x_test_go_files).map(|name| join(&self.folder, name))
    }

    pub fn has_tests(&self) -> bool {
        self.test_files().next().is_some()
    }

    /// The name that `go test -c` gives its binary.
    pub fn binary(&self) -> String {
        let (rest, last) = split(&self.import_path);
        format!("{}.test", if is_version(last) && !rest.is_empty() { split(rest).1 } else { last })
    }

    fn tests_import(&self, test: impl Fn(&str) -> bool) -> bool {
        self.test_imports.iter().chain(&self.x_test_imports).any(|path| test(path))
    }
}

/// Whether a part of an import path is a major version: `v2` and up.
pub fn is_version(part: &str) -> bool {
    let number = part.strip_prefix('v').filter(|it| !it.starts_with(['0', '+']));
    number.and_then(|it| it.parse::<u32>().ok()).is_some_and(|major| major >= 2)
}

/// The packages of `module` whose tests can be affected by the `touched` paths.
pub fn affected<'p>(
    packages: &'p [Package],
    module: &Module,
    modules: &[Module],
    touched: &[String],
) -> Vec<&'p Package> {
    let owner = |path: &str| {
        modules.iter().filter(|it| is_within(path, &it.root)).max_by_key(|it| it.root.len())
    };
    let (own, foreign): (Vec<&String>, Vec<&String>) =
        touched.iter().partition(|path| owner(path).is_none_or(|it| it.root == module.root));
    let is_workspace = |path: &&String| split(path).1.starts_with("go.work");
    // Any test may read a manifest, a fixture or a program that is not a package.
    if own.iter().any(|path| !is_go(path) || is_unlisted(path)) || foreign.iter().any(is_workspace)
    {
        return packages.iter().collect();
    }
    let in_folder = |package: &Package, path: &str| split(path).0 == package.folder;
    // The imports of other modules are not listed, so all of theirs count as changed.
    let others = modules.iter().filter(|it| it.root != module.root && !foreign.is_empty());
    let others: Vec<&str> = others.map(|it| it.path.as_str()).collect();
    let is_own = |path: &str| packages.iter().any(|package| package.import_path == path);
    let is_foreign =
        |path: &str| others.iter().any(|other| is_within(path, other)) && !is_own(path);
    // A package that is gone is not listed either, and whatever still imports it must fail to build.
    let sources = own.iter().filter(|path| !path.ends_with("_test.go"));
    let edited = sources.filter_map(|path| split(path).0.strip_prefix(&module.root));
    let edited: Vec<String> = edited
        .map(|rest| join(&module.path, rest.trim_matches('/')).trim_end_matches('/').to_owned())
        .collect();
    let changed =
        importers(packages, |path| edited.iter().any(|it| it == path) || is_foreign(path));
    // A test can build and run a program that it does not import.
    let has_program =
        packages.iter().any(|it| it.name == "main" && changed.contains(it.import_path.as_str()));
    let starters = importers(packages, |path| {
        has_program
            && (path == "os/exec"
                || path.ends_with("/testscript")
                || path.ends_with("/icmd")
                || path.ends_with("/gexec"))
    });
    let is_affected = |package: &&Package| {
        changed.contains(package.import_path.as_str())
            || own.iter().any(|path| in_folder(package, path))
            || package.tests_import(|path| changed.contains(path) || starters.contains(path))
    };
    packages.iter().filter(is_affected).collect()
}

/// The import paths that pass `is_seed`, with the packages that import those, directly or not.
fn importers(packages: &[Package], is_seed: impl Fn(&str) -> bool) -> BTreeSet<&str> {
    let known = packages.iter().flat_map(|it| {
        it.imports.iter().chain(&it.test_imports).chain(&it.x_test_imports).chain([&it.import_path])
    });
    let mut found: BTreeSet<&str> = known.map(String::as_str).collect();
    found.retain(|path| is_seed(path));
    loop {
        let before = found.len();
        for package in packages {
            if package.imports.iter().any(|path| found.contains(path.as_str())) {
                found.insert(&package.import_path);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}
