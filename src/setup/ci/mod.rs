//! `init --ci`: the files that make the gate a required check on GitHub or GitLab.

mod toolchain;

use std::fs;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Addition, Starter};
use crate::git::Git;
use toolchain::Toolchain;

/// Stands for the repository that landgate is published from, until `Cargo.toml` names one.
const UNKNOWN_HOME: &str = "OWNER/landgate";
const GITLAB_MAIN: &str = ".gitlab-ci.yml";
const GITLAB_OWN: &str = ".gitlab/landgate.yml";

pub fn addition(git: &Git) -> Result<Addition> {
    let read = |path: &str| {
        fs::read(git.root.join(path)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let remote = git.query(&["ls-remote", "--get-url"])?.unwrap_or_default();
    let pipeline = read(GITLAB_MAIN);
    let toolchains = toolchain::needed(read);
    let mut addition = if is_gitlab(&remote, pipeline.is_some()) {
        gitlab(&toolchains, pipeline.as_deref())
    } else {
        github(&toolchains)
    };
    if home() == UNKNOWN_HOME {
        let paths: Vec<&str> = addition.files.iter().map(|file| file.path.as_str()).collect();
        let note = format!(
            "Replace {UNKNOWN_HOME} in {} with the repository that you get landgate from.",
            paths.join(" and ")
        );
        addition.notes.insert(0, note);
    }
    Ok(addition)
}

/// The remote's host decides. Where it names neither forge, a GitLab pipeline file does.
fn is_gitlab(remote: &str, has_pipeline: bool) -> bool {
    let address = remote.split_once("://").map_or(remote, |(_, rest)| rest);
    let authority = address.split('/').next().unwrap_or_default();
    let host = authority.rsplit('@').next().and_then(|it| it.split(':').next());
    let host = host.unwrap_or_default().to_lowercase();
    host.contains("gitlab") || (has_pipeline && !host.contains("github"))
}

fn home() -> &'static str {
    env!("CARGO_PKG_REPOSITORY").strip_prefix("https://github.com/").unwrap_or(UNKNOWN_HOME)
}

fn starter(path: &str, template: &str, steps: &[String]) -> Starter {
    let content = template
        .replace("@STEPS@", &steps.join("\n"))
        .replace("@HOME@", home())
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    Starter { path: path.to_owned(), content }
}

fn github(toolchains: &[Toolchain]) -> Addition {
    let mut steps = vec!["# Install whatever the tests need, as your test job does.".to_owned()];
    for toolchain in toolchains {
        steps.extend(toolchain.action.iter().map(|&line| line.to_owned()));
        steps.extend(toolchain.commands.iter().map(|command| format!("- run: {command}")));
    }
    let steps: Vec<String> = steps.iter().map(|line| format!("      {line}")).collect();
    let workflow = ".github/workflows/landgate.yml";
    Addition {
        files: vec![
            starter(workflow, include_str!("github.yml"), &steps),
            starter(".github/workflows/landgate-sign.yml", include_str!("github-sign.yml"), &[]),
        ],
        appended: Vec::new(),
        notes: vec![
            format!("See that {workflow} installs what your tests need."),
            "Once it has landed, require the `landgate` check in the branch's rules, and a code \
             owner's review of .github/, since a pull request can edit its own workflow."
                .to_owned(),
        ],
    }
}

/// What matters here of an existing `.gitlab-ci.yml`.
#[derive(Default, Deserialize)]
struct Pipeline {
    stages: Option<Vec<String>>,
    include: Option<IgnoredAny>,
}

fn gitlab(toolchains: &[Toolchain], existing: Option<&str>) -> Addition {
    let text = existing.unwrap_or_default();
    let pipeline =
        serde_saphyr::from_str::<Option<Pipeline>>(text).ok().map(Option::unwrap_or_default);
    let stages = pipeline.as_ref().and_then(|it| it.stages.as_deref()).unwrap_or_default();
    let stage = stages.iter().find(|it| *it == "test").or(stages.iter().find(|it| *it != ".pre"));
    // Toolchains come from one image here, so only the first can be prepared.
    let first = toolchains.first();
    let mut steps =
        vec!["    # Install whatever the tests need, as your test job does.".to_owned()];
    steps.extend(first.iter().flat_map(|it| &it.commands).map(|it| format!("    - {it}")));
    let template = include_str!("gitlab.yml")
        .replace(
            "@STAGE@",
            &serde_json::Value::from(stage.map_or("test", String::as_str)).to_string(),
        )
        .replace("@IMAGE@", first.map_or("buildpack-deps:stable", |it| it.image));
    let mut addition = Addition {
        files: vec![starter(GITLAB_OWN, &template, &steps)],
        appended: Vec::new(),
        notes: vec![
            format!("See that the image and the script in {GITLAB_OWN} give your tests what they need."),
            "Turn on \"Pipelines must succeed\". It looks only at merge request pipelines, so make \
             your other required jobs run in those too."
                .to_owned(),
        ],
    };
    if text.contains(GITLAB_OWN) {
        return addition;
    }
    if pipeline.is_some_and(|it| it.include.is_none()) {
        let content = format!("include:\n  - local: {GITLAB_OWN}\n");
        addition.appended.push(Starter { path: GITLAB_MAIN.to_owned(), content });
    } else {
        // A second `include` key would silently replace the first.
        let note = format!("Add `- local: {GITLAB_OWN}` under `include:` in {GITLAB_MAIN}.");
        addition.notes.insert(0, note);
    }
    addition
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forge_is_told_by_the_host_and_then_by_the_files() {
        for (remote, has_pipeline, expected) in [
            ("git@gitlab.example.com:shop/cart.git", false, true),
            ("https://user:github@GitLab.example.com:8443/shop/cart", false, true),
            ("ssh://git@code.example.com/github/cart", true, true),
            ("git@github.example.com:gitlab/cart.git", true, false),
            ("", true, true),
            ("", false, false),
        ] {
            assert_eq!(is_gitlab(remote, has_pipeline), expected, "{remote}");
        }
    }

    #[test]
    fn an_existing_pipeline_keeps_its_includes_and_lends_a_stage() {
        for (pipeline, appends, stage) in [
            (None, true, "test"),
            (Some("# Nothing yet\n"), true, "test"),
            (Some("\u{feff}stages: [.pre, verify, ship]\r\n"), true, "verify"),
            (Some("stages: [build, test]\na:\n  script: !reference [.b, script]\n"), true, "test"),
            (Some("include: other.yml\nstages: [qa]\n"), false, "qa"),
            (Some("spec: {}\n---\ninclude: other.yml\n"), false, "test"),
            (Some("a: [unclosed\n"), false, "test"),
        ] {
            let addition = gitlab(&[], pipeline);
            assert_eq!(!addition.appended.is_empty(), appends, "{pipeline:?}");
            assert_eq!(addition.notes[0].starts_with("Add `- local"), !appends, "{pipeline:?}");
            assert!(
                addition.files[0].content.contains(&format!("stage: \"{stage}\"")),
                "{pipeline:?}"
            );
        }
    }
}
