//! `init --rules`, and what `doctor` says of the rules.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Addition, Starter};
use crate::conformance::files::Files;
use crate::conformance::rule::{Rule, Rules, slug_of};
use crate::conformance::{exceptions, today};
use crate::git::{Git, Tree};
use crate::policy::{self, Policy};

/// Where a set of rules keeps its files.
struct Layout {
    rules: &'static str,
    /// Each phase with its manifest.
    phases: [(&'static str, &'static str); 3],
}

const STARTER: Layout = Layout {
    rules: "docs/rules",
    phases: [
        ("architect", "docs/conformance/architect.md"),
        ("floor", "docs/conformance/floor.md"),
        ("govern", "docs/conformance/govern.md"),
    ],
};

const RUNWARD: Layout = Layout {
    rules: "runward/rules",
    phases: [
        ("architect", "runward/architecture.md"),
        ("floor", "runward/floor.md"),
        ("govern", "runward/governance/threat-model.md"),
    ],
};

const GUIDE: &str = "\
Give each rule one status, and its evidence:

- `applied`: pointers such as `file:src/client.py#fetch` and `test:tests/test_client.py::test_times_out`
- `deviated`: an accepted ADR that names the rule, such as `ADR-0007`
- `n/a`: what this project lacks that the rule is about, such as `no database`

## Rule conformance

| Rule | Status | Evidence |
|---|---|---|
";

#[derive(Deserialize)]
struct StarterSet {
    rule: Vec<StarterRule>,
}

#[derive(Deserialize)]
struct StarterRule {
    slug: String,
    title: String,
    impact: String,
    phases: Vec<String>,
    text: String,
    cite: String,
    signature: Option<String>,
}

/// The policy for rules that the repository already has or, with `starter`, for a new set.
pub fn addition(git: &Git, starter: bool) -> Result<Addition> {
    let written = fs::read(git.root.join(policy::FILE)).unwrap_or_default();
    if Policy::parse(&written).is_ok_and(|policy| policy.conformance.is_some()) {
        return Ok(Addition::default());
    }
    let mut addition = carry_over(git)?;
    if starter && addition.appended.is_empty() {
        addition = starter_set()?;
    }
    Ok(addition)
}

/// The policy for a runward project, with each floor pinned at what is mapped today.
fn carry_over(git: &Git) -> Result<Addition> {
    let mut addition = Addition::default();
    let mut rules = Vec::new();
    for file in fs::read_dir(git.root.join(RUNWARD.rules)).into_iter().flatten() {
        let path = file?.path();
        if slug_of(&path.to_string_lossy()).is_some() {
            let bytes =
                fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            // `check` names a rule that cannot be read.
            rules.extend(Rule::parse(&bytes));
        }
    }
    let begun = RUNWARD.phases.into_iter().filter(|(_, manifest)| git.root.join(manifest).exists());
    let floors: Vec<(&str, &str, usize)> = begun
        .map(|(name, manifest)| {
            (name, manifest, rules.iter().filter(|it| it.is_demanded_in(name)).count())
        })
        .collect();
    if floors.iter().any(|&(_, _, floor)| floor > 0) {
        addition
            .appended
            .push(settings(&RUNWARD, floors.into_iter().filter(|&(_, _, floor)| floor > 0))?);
        addition.notes.push(
            "The rules in runward/rules are switched on. `landgate check` lists their gaps."
                .to_owned(),
        );
    } else if !floors.is_empty() {
        addition.notes.push(
            "landgate reads rules only from the repository. Copy runward's into runward/rules and run `landgate init` again."
                .to_owned(),
        );
    }
    Ok(addition)
}

fn starter_set() -> Result<Addition> {
    let rules = toml::from_str::<StarterSet>(include_str!("starter.toml"))?.rule;
    let mut addition = Addition::default();
    for StarterRule { slug, title, impact, phases, text, cite, signature } in &rules {
        let signature =
            signature.as_ref().map(|it| format!("signature: {it}\n")).unwrap_or_default();
        let header = format!(
            "title: {title}\nimpact: {impact}\nphases: [{}]\n{signature}",
            phases.join(", ")
        );
        addition.files.push(Starter {
            path: format!("{}/{slug}.md", STARTER.rules),
            content: format!("---\n{header}---\n\n{text}\n\nAs evidence, cite {cite}.\n"),
        });
    }
    let mut floors = Vec::new();
    for (phase, manifest) in STARTER.phases {
        let mapped: Vec<_> =
            rules.iter().filter(|rule| rule.phases.iter().any(|it| it == phase)).collect();
        let mut content = format!("# The {phase} phase\n\n{GUIDE}");
        for StarterRule { slug, cite, .. } in &mapped {
            writeln!(content, "| [{slug}](../rules/{slug}.md) | | [{cite}] |")?;
        }
        addition.files.push(Starter { path: manifest.to_owned(), content });
        floors.push((phase, manifest, mapped.len()));
    }
    addition.appended.push(settings(&STARTER, floors)?);
    addition.notes.push(
        "Fill in the manifests in docs/conformance before this lands: after that, a gap blocks every change. \
         `landgate check` lists the gaps, and docs/rule-exceptions.toml can hold those that must wait."
            .to_owned(),
    );
    Ok(addition)
}

fn settings<'a>(
    layout: &Layout,
    floors: impl IntoIterator<Item = (&'a str, &'a str, usize)>,
) -> Result<Starter> {
    let mut content = format!("\n[conformance]\nrules = \"{}\"\n", layout.rules);
    for (name, manifest, floor) in floors {
        write!(
            content,
            "\n[conformance.phases.{name}]\nmanifest = \"{manifest}\"\nfloor = {floor}\n"
        )?;
    }
    Ok(Starter { path: policy::FILE.to_owned(), content })
}

/// What `doctor` should flag about the rules, each as a cause and its fix.
pub fn ailments(git: &Git, tree: &Tree, policy: &Policy) -> Result<Vec<(String, String)>> {
    let Some(settings) = &policy.conformance else { return Ok(Vec::new()) };
    let (rules, files) = (Rules::load(git, tree, settings)?, Files::list(git, tree)?);
    let mut found = Vec::new();
    for (path, why) in &rules.unreadable {
        found.push((format!("cannot read {path}: {why}"), "Correct the rule's header.".to_owned()));
    }
    if settings.phases.is_empty() {
        let fix = "Add [conformance.phases.NAME], with a manifest and a floor.";
        found.push(("[conformance] names no phase".to_owned(), fix.to_owned()));
    }
    for (name, phase) in &settings.phases {
        found.extend(rules.shortfall(name, phase.floor, &settings.rules));
        if let Err(miss) = files.follow(&phase.manifest) {
            let cause = format!("{}, the manifest of {name}, {miss}", phase.manifest);
            found.push((cause, "Add it, or correct its path in landgate.toml.".to_owned()));
        }
    }
    let path = &settings.exceptions;
    match exceptions::parse(&String::from_utf8_lossy(&git.read(tree, path)?.unwrap_or_default())) {
        Err(why) => found.push((format!("cannot read {path}: {why}"), "Correct it.".to_owned())),
        Ok(listed) => found.extend(listed.iter().filter_map(|it| {
            let cause =
                format!("the exception for {} in {} {}", it.rule, it.phase, it.fault(today())?);
            Some((cause, format!("Close the gap, and remove the exception from {path}.")))
        })),
    }
    Ok(found)
}
