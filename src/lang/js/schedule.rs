//! Which test files have to run, and which of them first.

use std::collections::HashSet;
use std::path::Path;

use super::file::File;
use super::host::Listing;
use super::imports::Graph;
use super::{JavaScript, snapshot_owner, stem};
use crate::lang::runner::{Side, Stage, Workshop};
use crate::lang::{Language, Part, is_test_folder};
use crate::path::{extension, split};

/// Vite plug-ins with these words in their names load files that nothing imports.
const IMPORTING_PLUGINS: [&str; 5] = ["auto-import", "unimport", "nuxt", "components", "pages"];

/// Drop the files that need not run, and mark those that can wait.
pub fn schedule(
    workshop: &Workshop,
    stage: &Stage,
    files: &mut Vec<File>,
    listings: &[Listing],
    graph: &mut Graph,
) {
    if let Some(named) = stage.files {
        return files.retain(|file| named.contains(&file.path));
    }
    let owner = |path: &String| {
        let is_listed = |owner: &String| files.iter().any(|file| file.path == *owner);
        snapshot_owner(path).filter(is_listed).unwrap_or_else(|| path.clone())
    };
    let touched: Vec<String> = workshop.touched.iter().map(owner).collect();
    let for_mutants = !stage.thorough && !stage.instrumented.is_empty();
    let targets = if for_mutants { stage.instrumented } else { &touched };
    let inner =
        |path: &String| Some(Path::new(path).strip_prefix(&stage.top).ok()?.to_str()?.to_owned());
    let preloaded = listings.iter().flat_map(|it| &it.preloaded).filter_map(inner);
    let preloaded: Vec<String> = preloaded.filter(|it| !it.contains("node_modules/")).collect();
    graph.explore(files.iter().map(|file| file.path.clone()).chain(preloaded.clone()));
    let remaps = listings.iter().any(|it| it.remaps);
    // An alias may send a package's name to its source, whatever its manifest says.
    let leading = graph.leading_to(targets, |file| {
        workshop.sandbox.listing.get(file).is_none() || remaps && graph.names_a_package(file)
    });
    let mut plugins = listings.iter().flat_map(|it| &it.plugins);
    let can_tell = !targets.is_empty()
        && targets.iter().all(|path| shows_in_imports(path))
        && !preloaded.iter().any(|file| leading.contains(file.as_str()))
        && !plugins.any(|name| IMPORTING_PLUGINS.iter().any(|it| name.contains(it)));
    files.retain(|file| {
        !can_tell || touched.contains(&file.path) || leading.contains(file.path.as_str())
    });
    if !for_mutants || stage.side != Side::Green {
        return;
    }
    let names: HashSet<&str> = targets.iter().map(|it| subject(it)).collect();
    let is_likely =
        |file: &File| touched.contains(&file.path) || names.contains(subject(&file.path));
    let any = files.iter().any(is_likely);
    for file in files {
        file.late = !(is_likely(file) || !any && graph.imports(&file.path, targets));
    }
}

/// Whether a change to `path` affects only the tests whose imports may lead to it.
fn shows_in_imports(path: &str) -> bool {
    let among_tests = split(path).0.split('/').any(is_test_folder);
    match JavaScript.part(path) {
        Some(Part::Code) => !among_tests && !path.contains(".config."),
        Some(part) => part == Part::Test,
        None => !among_tests && extension(path) == "md",
    }
}

/// The name that a source file and its tests share.
fn subject(path: &str) -> &str {
    match stem(path) {
        "index" => split(split(path).0).1,
        name => name.trim_end_matches("_test").trim_end_matches("-test"),
    }
}
