//! Gathers the evidence: reads the change, then runs each language's tests on the scratch copies.

mod bench;
mod blame;
mod cuts;
mod diff;
mod dormant;
mod edits;
mod field;
mod files;
mod green;
mod hunt;
mod instrument;
mod lost;
mod old;
mod operators;
mod plan;
mod proof;
mod ranking;
mod recall;
mod red;
mod sides;
mod stream;
mod study;
mod tells;
mod trials;
mod unbuilt;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::change::Change;
use crate::evidence::{Evidence, Gap, Needs, Unchecked};
use crate::git::{Commit, Git, Tree};
use crate::lang::runner::{Project, Side, Stage, Workshop};
use crate::lang::{self, Language};
use crate::path::is_within;
use crate::policy::Policy;
use crate::process::Supervisor;
use crate::sandbox::{Overlay, Sandbox};
use crate::terminal::Progress;
use crate::verdict::{CheckName, Shard};
use bench::Group;
use files::File;
use study::Study;

/// Syntax is walked by recursion, to the depth that `outline::MAX_DEPTH` allows.
const STACK_BYTES: usize = 64 << 20;

pub struct Order {
    /// The checks to gather evidence for.
    pub checks: Vec<CheckName>,
    pub needs: Needs,
    pub strict: bool,
    pub jobs: usize,
    pub shard: Option<Shard>,
}

impl Order {
    fn wants(&self, check: CheckName) -> bool {
        self.checks.contains(&check)
    }
}

pub fn gather(git: &Git, change: &Change, order: &Order) -> Result<Evidence> {
    if !change.files.iter().any(|file| file.role.affects_tests())
        && order.needs.test_files.is_empty()
    {
        return Ok(Evidence::default());
    }
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .num_threads(order.jobs.max(2))
        .build();
    threads.context("cannot start threads")?.install(|| gather_on_deep_stack(git, change, order))
}

fn gather_on_deep_stack(git: &Git, change: &Change, order: &Order) -> Result<Evidence> {
    let progress = Progress::start();
    progress.step("reading the change");
    let mut evidence = Evidence::default();
    let files = File::load_all(git, change)?;
    let study = Study::of(&files, &mut evidence);
    let code_checks =
        [CheckName::Tests, CheckName::RedGreen, CheckName::Tamper, CheckName::Mutation];
    if !code_checks.iter().any(|&check| order.wants(check))
        && order.needs.test_files.is_empty()
        && !order.needs.every_receipt
    {
        return Ok(evidence);
    }
    let mut touched: Vec<String> = files
        .iter()
        .flat_map(|file| file.old_path().into_iter().chain([file.path()]))
        .map(str::to_owned)
        .collect();
    touched.extend(order.needs.test_files.iter().cloned());
    touched.sort();
    touched.dedup();
    in_workshop(
        git,
        &change.policy,
        (&change.candidate, &change.head),
        order.jobs,
        &touched,
        |workshop| {
            for language in lang::all() {
                let projects = affected(workshop, language)?;
                let has_project = |file: &&File| {
                    projects.iter().any(|project| is_within(file.path(), &project.root))
                };
                let orphans = files.iter().filter(|file| {
                    file.is_in(language) && file.needs_a_runner() && !has_project(file)
                });
                evidence.unchecked.extend(orphans.map(|file| Unchecked {
                    path: file.path().to_owned(),
                    line: None,
                    gap: Gap::NoTests,
                }));
                if !projects.is_empty() {
                    let group = Group { language, projects, workshop, progress: &progress };
                    trials::Trials {
                        group: &group,
                        change,
                        order,
                        study: &study,
                        evidence: &mut evidence,
                    }
                    .run();
                }
            }
            Ok(())
        },
    )?;
    Ok(evidence)
}

fn in_workshop<T>(
    git: &Git,
    policy: &Policy,
    (tree, head): (&Tree, &Commit),
    jobs: usize,
    touched: &[String],
    work: impl FnOnce(&Workshop) -> Result<T>,
) -> Result<T> {
    const YEAR: u64 = 365 * 24 * 3600;
    let deadline = Instant::now() + Duration::from_secs(policy.limits.deadline_seconds.min(YEAR));
    let sandbox = Sandbox::open(git, tree, head)?;
    let supervisor = Supervisor::new(deadline, policy.limits.memory_mb, sandbox.temp());
    work(&Workshop { git, policy, sandbox: &sandbox, supervisor: &supervisor, jobs, touched })
}

/// The projects that hold a touched file, and then those that depend on them.
fn affected<'a>(workshop: &'a Workshop<'a>, language: &dyn Language) -> Result<Vec<Project<'a>>> {
    // A file in no language may be data for a project in any.
    let may_matter = |path: &&String| {
        lang::of(workshop.policy, path)
            .is_none_or(|own| own.dialect().name == language.dialect().name)
    };
    let paths: Vec<&String> = workshop.touched.iter().filter(may_matter).collect();
    let mut rest = if paths.is_empty() { Vec::new() } else { language.projects(workshop)? };
    let roots: Vec<String> = rest.iter().map(|project| project.root.clone()).collect();
    let owner = |path: &str| {
        roots.iter().filter(|root| is_within(path, root)).max_by_key(|root| root.len())
    };
    // Settings and lock files above a project are that project's too.
    let above = |path: &str, root: &str| {
        language.part(path) == Some(lang::Part::Harness)
            && is_within(root, crate::path::split(path).0)
    };
    let holds = |project: &mut Project| {
        paths.iter().any(|path| owner(path) == Some(&project.root) || above(path, &project.root))
    };
    let mut chosen: Vec<Project> = rest.extract_if(.., holds).collect();
    loop {
        let depends =
            |project: &mut Project| chosen.iter().any(|other| project.needs.contains(&other.root));
        let dependants: Vec<Project> = rest.extract_if(.., depends).collect();
        if dependants.is_empty() {
            return Ok(chosen);
        }
        chosen.extend(dependants);
    }
}

/// Each project of `tree`, with its runner's version or the reason why that cannot start.
pub fn runners(git: &Git, tree: &Tree, policy: &Policy) -> Result<Vec<(String, Result<String>)>> {
    let head = git.commit("HEAD")?.context("the repository has no commit yet")?;
    in_workshop(git, policy, (tree, &head), 1, &[], |workshop| {
        let progress = Progress::start();
        let mut found = Vec::new();
        for language in lang::all() {
            let group = Group {
                language,
                projects: language.projects(workshop)?,
                workshop,
                progress: &progress,
            };
            for project in &group.projects {
                let mut overlay = Overlay::new();
                let version = project.runner.furnish(&mut overlay, &[]).and_then(|()| {
                    let top = group.lay(Side::Spare, &overlay)?;
                    project.runner.version(&Stage {
                        side: Side::Spare,
                        top,
                        files: None,
                        mixed: false,
                        thorough: false,
                        instrumented: &[],
                    })
                });
                let place = if project.root.is_empty() { "." } else { &project.root };
                found.push((format!("{} in {place}", language.dialect().name), version));
            }
        }
        Ok(found)
    })
}
