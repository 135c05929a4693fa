//! Which files a test file can load. Whatever cannot be followed is taken to lead anywhere.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use oxc_ast::ast::{Argument, CallExpression, Expression, ImportExpression, Statement};
use oxc_ast_visit::{Visit, walk};
use rayon::prelude::*;

use super::project::Packages;
use super::{modules, syntax};
use crate::path::{extension, join, split};

const ENDINGS: [&str; 9] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "json"];
/// Files that load nothing.
const DATA: [&str; 9] = ["json", "css", "svg", "png", "jpg", "txt", "md", "snap", "wasm"];
/// Node's modules that can neither read a file nor run one.
const HARMLESS: [&str; 24] = [
    "assert",
    "async_hooks",
    "buffer",
    "console",
    "crypto",
    "diagnostics_channel",
    "dns",
    "events",
    "http",
    "http2",
    "https",
    "net",
    "os",
    "path",
    "perf_hooks",
    "process",
    "querystring",
    "stream",
    "string_decoder",
    "test",
    "timers",
    "url",
    "util",
    "zlib",
];
/// Packages that run commands, or load files that they are not handed by a relative path.
const LOADERS: [&str; 13] = [
    "execa",
    "zx",
    "tinyexec",
    "cross-spawn",
    "shelljs",
    "nano-spawn",
    "fs-extra",
    "glob",
    "globby",
    "vite",
    "esbuild",
    "webpack",
    "rollup",
];

/// What one file leads to.
#[derive(Default)]
struct Links {
    files: Vec<String>,
    /// Places that it imports and that the copy lacks.
    missing: Vec<String>,
    /// Whether it may load more than `files`.
    opaque: bool,
    /// Whether it imports one of the repository's packages by name.
    by_name: bool,
}

pub struct Graph<'a> {
    top: &'a Path,
    packages: &'a Packages,
    links: HashMap<String, Links>,
}

impl<'a> Graph<'a> {
    pub fn new(top: &'a Path, packages: &'a Packages) -> Self {
        Self { top, packages, links: HashMap::new() }
    }

    /// Read `files` and all that they lead to.
    pub fn explore(&mut self, files: impl IntoIterator<Item = String>) {
        let mut next: BTreeSet<String> = files.into_iter().collect();
        while !next.is_empty() {
            next.retain(|file| !self.links.contains_key(file));
            let read: Vec<_> = next.into_par_iter().map(|file| (self.read(&file), file)).collect();
            next = read.iter().flat_map(|(links, _)| &links.files).cloned().collect();
            self.links.extend(read.into_iter().map(|(links, file)| (file, links)));
        }
    }

    /// What the explored files import and the copy lacks, such as built and generated code.
    pub fn missing(&self) -> BTreeSet<&str> {
        self.links.values().flat_map(|links| &links.missing).map(String::as_str).collect()
    }

    /// Whether `file` itself imports one of `targets`.
    pub fn imports(&self, file: &str, targets: &[String]) -> bool {
        self.links.get(file).is_some_and(|it| it.files.iter().any(|file| targets.contains(file)))
    }

    pub fn names_a_package(&self, file: &str) -> bool {
        self.links.get(file).is_some_and(|links| links.by_name)
    }

    /// The explored files that may load one of `targets`, or a file that `is_unknown` accepts.
    pub fn leading_to(
        &self,
        targets: &[String],
        is_unknown: impl Fn(&str) -> bool,
    ) -> HashSet<&str> {
        let mut importers: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut next = Vec::new();
        for (file, links) in &self.links {
            links.files.iter().for_each(|it| importers.entry(it).or_default().push(file));
            if links.opaque || targets.contains(file) || is_unknown(file) {
                next.push(file.as_str());
            }
        }
        let mut found = HashSet::new();
        while let Some(file) = next.pop() {
            if found.insert(file) {
                next.extend(importers.get(file).into_iter().flatten());
            }
        }
        found
    }

    fn read(&self, file: &str) -> Links {
        let Some(grammar) = syntax::grammar(file) else {
            return Links { opaque: !DATA.contains(&extension(file)), ..Links::default() };
        };
        let text = std::fs::read_to_string(self.top.join(file)).ok();
        let found = text.and_then(|text| {
            syntax::tree(grammar, &text, |program| {
                let mut found = Specifiers::default();
                found.visit_program(program);
                found
            })
        });
        let Some(Specifiers { imported, mentioned, opaque }) = found else {
            return Links { opaque: true, ..Links::default() };
        };
        let mut links = Links { opaque, ..Links::default() };
        let folder = split(file).0;
        for path in mentioned.iter().filter_map(|it| normalised(folder, it)) {
            links.files.extend(self.files_at(&path));
        }
        for specifier in imported {
            let places = self.places(file, specifier.split('?').next().unwrap_or(&specifier));
            let files: Vec<String> =
                places.iter().flatten().flat_map(|it| self.files_at(it)).collect();
            if files.is_empty() && places.as_ref().is_none_or(|places| !places.is_empty()) {
                links.opaque = true;
                links.missing.extend(places.into_iter().flatten());
            }
            links.by_name |= !specifier.starts_with('.') && !files.is_empty();
            links.files.extend(files);
        }
        links
    }

    /// Where an import may lead within the repository: nowhere for an installed package, and
    /// `None` if that is not known.
    fn places(&self, file: &str, specifier: &str) -> Option<Vec<String>> {
        let folder = split(file).0;
        if specifier.starts_with('.') {
            return Some(vec![normalised(folder, specifier)?]);
        }
        let cut = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
        let (name, subpath) = specifier.split_at(cut.map_or(specifier.len(), |(at, _)| at));
        let around = self.packages.around(file);
        let own = if specifier.starts_with('#') {
            around.map(|package| (package, specifier.to_owned()))
        } else {
            self.packages.named(name).map(|package| (package, format!(".{subpath}")))
        };
        if let Some(((root, package), subpath)) = own {
            let places = package.targets(&subpath).into_iter().map(|it| normalised(root, &it));
            return places.collect::<Option<Vec<_>>>().filter(|places| !places.is_empty());
        }
        if HARMLESS.contains(&name.trim_start_matches("node:")) {
            return Some(Vec::new());
        }
        // With a `baseUrl`, a bare name may be one of the project's own folders.
        let root = around.map_or("", |(root, _)| root);
        let shadowed = [join(root, name), join(root, &join("src", name))]
            .iter()
            .any(|it| self.top.join(it).is_dir() || !self.files_at(it).is_empty());
        let installed = modules::installed(self.top, &self.top.join(folder), name)?;
        let package = super::package::Package::at(&installed);
        let leads_back =
            package.run_time_dependencies().any(|it| self.packages.named(it).is_some());
        let is_node_s = matches!(name, "fs" | "module" | "vm" | "cluster");
        (!shadowed && !leads_back && !is_node_s && !LOADERS.contains(&name)).then(Vec::new)
    }

    /// Every file that an import of `path` may mean.
    fn files_at(&self, path: &str) -> Vec<String> {
        let paths = candidates(path).into_iter();
        let mut files: Vec<String> = paths.filter(|it| self.top.join(it).is_file()).collect();
        let entries = self.packages.0.get(path).map(|package| package.targets("."));
        let entries = entries.into_iter().flatten().filter_map(|it| normalised(path, &it));
        files.extend(
            entries.filter(|entry| entry.len() > path.len()).flat_map(|it| self.files_at(&it)),
        );
        files
    }
}

/// The files that an import of `path` may mean, if they exist.
pub fn candidates(path: &str) -> Vec<String> {
    // TypeScript's files are imported by the names that they will have when built.
    let bare = path.rsplit_once('.').filter(|(_, ending)| ENDINGS.contains(ending));
    let stems = match bare {
        Some((bare, _)) => vec![bare.to_owned()],
        None => vec![path.to_owned(), join(path, "index")],
    };
    let named = stems.iter().flat_map(|stem| ENDINGS.map(|ending| format!("{stem}.{ending}")));
    let mut paths: Vec<String> = named.filter(|it| it != path).collect();
    paths.push(path.to_owned());
    paths
}

/// `relative` from `folder`, or `None` if it leaves the repository.
fn normalised(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[derive(Default)]
struct Specifiers {
    imported: BTreeSet<String>,
    /// Strings that may be relative paths, as those given to `vi.mock` or `proxyquire` are.
    mentioned: BTreeSet<String>,
    opaque: bool,
}

impl Specifiers {
    fn import(&mut self, specifier: Option<&Expression>) {
        match specifier {
            Some(Expression::StringLiteral(it)) => drop(self.imported.insert(it.value.to_string())),
            _ => self.opaque = true,
        }
    }
}

impl<'a> Visit<'a> for Specifiers {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        if syntax::is_erased(it) {
            return;
        }
        let source = match it {
            Statement::ImportDeclaration(it) => &it.source,
            Statement::ExportAllDeclaration(it) => &it.source,
            Statement::ExportFromDeclaration(it) => &it.source,
            _ => return walk::walk_statement(self, it),
        };
        self.imported.insert(source.value.to_string());
    }

    fn visit_ts_external_module_reference(
        &mut self,
        it: &oxc_ast::ast::TSExternalModuleReference<'a>,
    ) {
        self.imported.insert(it.expression.value.to_string());
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'a>) {
        self.import(Some(&it.source));
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        let loads = ["requireActual", "importActual", "requireMock", "importMock"];
        if it.callee.is_specific_id("require")
            || it.callee_name().is_some_and(|name| loads.contains(&name))
        {
            return self.import(it.arguments.first().and_then(Argument::as_expression));
        }
        self.opaque |= it.callee.is_specific_member_access("process", "cwd");
        walk::walk_call_expression(self, it);
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        match it {
            Expression::StringLiteral(it)
                if it.value.starts_with("./") || it.value.starts_with("..") =>
            {
                self.mentioned.insert(it.value.to_string());
            }
            // With these a path can be made, for any package to load.
            Expression::ImportMeta(_) => self.opaque = true,
            Expression::Identifier(it) => {
                self.opaque |=
                    matches!(it.name.as_str(), "__dirname" | "__filename" | "require" | "eval");
            }
            _ => walk::walk_expression(self, it),
        }
    }
}
