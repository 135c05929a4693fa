//! The code that tests import and git ignores. What is built from the repository's source is built
//! again in the copy, since the user's build is of other source. What a generator wrote is copied.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::imports::{Graph, candidates};
use super::package::Package;
use super::regex;
use super::runner::NodeRunner;
use super::script::{self, Script};
use crate::lang::runner::{BuildError, Stage};

pub const OUTPUT_FOLDERS: [&str; 8] =
    ["dist", "build", "lib", "out", "esm", "cjs", "es", "distribution"];

/// Give the tests what they lack, or say what did not build.
pub fn supply(
    runner: &NodeRunner,
    stage: &Stage,
    script: &Script,
    graph: &mut Graph,
) -> Result<Option<BuildError>> {
    let mut unbuilt = BTreeSet::new();
    loop {
        let generated = copy_generated(runner, stage, graph, &mut unbuilt)?;
        if generated.is_empty() {
            break;
        }
        graph.explore(generated);
    }
    let mut order = Vec::new();
    for folder in &unbuilt {
        after_its_needs(runner, folder, &mut order, &mut BTreeSet::new());
    }
    let only_checks = script.builds.iter().all(|step| step == "tsc")
        && fs::read_to_string(stage.top.join(&runner.root).join("tsconfig.json"))
            .is_ok_and(|text| text.replace(' ', "").contains("\"noEmit\":true"));
    let own = (!script.builds.is_empty() && !only_checks)
        .then(|| (runner.root.as_str(), script.builds.clone()));
    let needed = order.into_iter().filter(|folder| own.is_none() || *folder != runner.root);
    let needed = needed.filter_map(|folder| {
        Some((folder, script::line(&Package::at(&stage.top.join(folder)), "build")?))
    });
    let builds: Vec<_> = needed.collect::<Vec<_>>().into_iter().chain(own).collect();
    if !builds.is_empty() {
        uncheck(stage)?;
    }
    // A compiler that finds type errors still writes its output, and the tests tell if that works.
    let strict = stage.instrumented.is_empty() && !stage.mixed;
    for (folder, steps) in builds {
        let steps: Vec<_> = steps.iter().map(|step| without_yarn(step, stage, folder)).collect();
        let line = steps.join(if strict { " && " } else { "\n" });
        let mut command = runner.command("sh", &stage.top, folder)?;
        let built = runner.workshop.supervisor.build(command.args(["-c", &line]))?;
        if strict && !built.succeeded() {
            let message = format!("`{line}` failed in ./{folder}\n{}", built.output());
            return Ok(Some(BuildError { places: Vec::new(), message }));
        }
    }
    Ok(None)
}

/// `step`, with an installed command started directly. Yarn 2 and later run nothing in a copy.
fn without_yarn(step: &str, stage: &Stage, folder: &str) -> String {
    static YARN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^(?:yarn +)?(?:(?:run|exec|-T|--top-level) +)*([\w.-]+)"));
    let direct = YARN.captures(step).and_then(|it| it.get(1)).filter(|name| {
        let bin = format!("node_modules/.bin/{}", name.as_str());
        let mut folders = Path::new(folder).ancestors();
        name.as_str() == "node" || folders.any(|it| stage.top.join(it).join(&bin).exists())
    });
    step[direct.map_or(0, |name| name.start())..].to_owned()
}

/// Copy what is missing and not a package's build output. Note the packages whose output it is.
fn copy_generated<'r>(
    runner: &'r NodeRunner,
    stage: &Stage,
    graph: &Graph,
    unbuilt: &mut BTreeSet<&'r str>,
) -> Result<Vec<String>> {
    let git = runner.workshop.git;
    // The package whose `build` script writes `path`. The user need not have run it.
    let builder = |path: &str| {
        let (folder, package) = runner.packages.around(path)?;
        let inner = path[folder.len()..].trim_start_matches('/');
        let is_output = match inner.split_once('/') {
            Some((first, _)) => OUTPUT_FOLDERS.contains(&first),
            None => git.root.join(path).is_file(),
        };
        (is_output && package.script("build").is_some()).then_some(folder)
    };
    let is_lacking = |path: &String| {
        (git.root.join(path).is_file() || builder(path).is_some()) && !stage.top.join(path).exists()
    };
    let lacking: Vec<String> =
        graph.missing().into_iter().flat_map(candidates).filter(is_lacking).collect();
    let mut copied = Vec::new();
    for path in git.ignored(&lacking)? {
        if let Some(folder) = builder(&path) {
            unbuilt.insert(folder);
        } else if !path.split('/').any(|part| part == "node_modules") {
            crate::disk::write_atomically(
                &stage.top.join(&path),
                &fs::read(git.root.join(&path))?,
            )?;
            copied.push(path);
        }
    }
    Ok(copied)
}

fn after_its_needs<'r>(
    runner: &'r NodeRunner,
    folder: &'r str,
    order: &mut Vec<&'r str>,
    seen: &mut BTreeSet<&'r str>,
) {
    if order.contains(&folder) || !seen.insert(folder) {
        return;
    }
    for used in runner.packages.used_by(&runner.packages.0[folder]) {
        after_its_needs(runner, used, order, seen);
    }
    order.push(folder);
}

/// Keep TypeScript from reporting the forks, which would stop some builds.
fn uncheck(stage: &Stage) -> Result<()> {
    for path in stage.instrumented.iter().map(|path| stage.top.join(path)) {
        let text = fs::read_to_string(&path)?;
        let start =
            if text.starts_with("#!") { text.find('\n').map_or(0, |end| end + 1) } else { 0 };
        let typed = super::syntax::grammar(&path.to_string_lossy()).is_some();
        if typed && !text[start..].starts_with("// @ts-nocheck") {
            fs::write(path, format!("{}// @ts-nocheck\n{}", &text[..start], &text[start..]))?;
        }
    }
    Ok(())
}
