//! Finding the files of `node:test`, which has no host to ask.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};

use super::host::{Listed, Listing};
use super::script::Run;

/// The files that `node --test` would run in `folder`. `strips_types` if Node runs TypeScript unasked.
pub fn list(folder: &Path, run: &Run, strips_types: bool) -> Result<Listing> {
    let typed = run.node_flags.iter().any(|it| it.contains("-types")) || strips_types;
    let code = if typed { "{js,cjs,mjs,ts,cts,mts}" } else { "{js,cjs,mjs}" };
    let within = |top: &str| {
        let top = if top.is_empty() { String::new() } else { format!("{}/", globset::escape(top)) };
        let is_test = top.split('/').any(|part| part == "test");
        let names = ["**/test/**/*", "**/test", "**/test-?*", "**/?*[._-]test"];
        let names = names.into_iter().chain(is_test.then_some("**/*"));
        names.map(|name| format!("{top}{name}.{code}")).collect::<Vec<_>>()
    };
    let operands = run.arguments.iter().map(|it| it.trim_start_matches("./").trim_end_matches('/'));
    let mut patterns: Vec<String> = operands
        .flat_map(|it| {
            if folder.join(it).is_dir() {
                within(it.trim_start_matches('.'))
            } else {
                vec![it.to_owned()]
            }
        })
        .collect();
    if run.arguments.is_empty() {
        patterns = within("");
    }
    let globs = patterns.iter().map(|it| GlobBuilder::new(it).literal_separator(true).build());
    let globs = GlobSet::new(
        globs.collect::<Result<Vec<_>, _>>().context("cannot read the `test` script")?,
    )?;
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(next) = folders.pop() {
        for found in fs::read_dir(next)?.flatten() {
            let path = found.path();
            if found.file_type()?.is_dir() {
                folders.extend(
                    Some(path).filter(|it| !it.ends_with("node_modules") && !it.ends_with(".git")),
                );
            } else if path.strip_prefix(folder).is_ok_and(|inner| globs.is_match(inner)) {
                files.push(Listed {
                    path: path.to_string_lossy().into_owned(),
                    ..Listed::default()
                });
            }
        }
    }
    let values = run.node_flags.iter().filter_map(|flag| flag.rsplit('=').next());
    let preloaded = values.filter_map(|it| folder.join(it).canonicalize().ok());
    let preloaded = preloaded.map(|it| it.to_string_lossy().into_owned()).collect();
    // A loader may resolve imports in any way.
    let remaps = run.node_flags.iter().any(|it| it.contains("import") || it.contains("loader"));
    Ok(Listing { files, preloaded, remaps, ..Listing::default() })
}
