//! Getting a scratch copy to build: withdrawing mutants and pruning tests until it does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::blame::{give_up_sites, withdraw};
use super::cuts::Cuts;
use super::dormant::{Dormitory, MOST_AWAKE};
use super::instrument::{Instrumented, instrument};
use super::plan::Plan;
use crate::change::Role;
use crate::error::hinted;
use crate::evidence::{Failure, Outcome};
use crate::lang::runner::{
    BuildError, Observed, Opened, Pick, Project, Side, Stage, Suite, Survey, Workshop,
};
use crate::lang::{self, Language};
use crate::path::is_within;
use crate::process::{pool, trace, without_values};
use crate::sandbox::{Content, Overlay};
use crate::terminal::Progress;

/// One error can hide others, so it takes rounds; but not without end.
const MAX_ROUNDS: usize = 40;
const OUTPUT_LINES: usize = 40;

/// The projects of one language that the change can affect.
pub struct Group<'a> {
    pub language: &'static dyn Language,
    /// Those that hold changed files come first.
    pub projects: Vec<Project<'a>>,
    pub workshop: &'a Workshop<'a>,
    pub progress: &'a Progress,
}

/// What a scratch copy is to be.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub side: Side,
    pub overlay: &'a Overlay,
    pub files: Option<&'a BTreeSet<String>>,
    pub mixed: bool,
    pub thorough: bool,
}

impl<'a> Setup<'a> {
    pub fn new(side: Side, overlay: &'a Overlay) -> Self {
        Self {
            side,
            overlay,
            files: None,
            mixed: matches!(side, Side::Red | Side::Old),
            thorough: true,
        }
    }
}

/// A scratch copy that builds.
pub struct Bench<'a> {
    /// One for each project, unless it does not exist on this side or has none of the wanted files.
    pub suites: Vec<Option<Box<dyn Suite + 'a>>>,
    /// The tests that had to go, as failures.
    pub pruned: Vec<Observed>,
    pub instrumented: BTreeMap<String, Instrumented>,
}

/// A project's index, its suite, and whether its slow tests are meant or its quick ones.
pub type Part<'a> = (usize, &'a dyn Suite, bool);

impl Bench<'_> {
    /// The quick tests of each project, and then the slow ones.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = Part<'_>> {
        [false, true].into_iter().flat_map(|slow| {
            let suites = self.suites.iter().enumerate();
            suites.filter_map(move |(project, it)| {
                Some((project, it.as_deref()? as &dyn Suite, slow))
            })
        })
    }

    /// Run the picked tests of every project, slow ones included.
    pub fn survey(&self, pick: Pick) -> Result<Survey> {
        self.survey_apart([pick, pick])
    }

    /// The same, with one pick for the quick tests and another for the slow.
    pub fn survey_apart(&self, picks @ [pick, _]: [Pick; 2]) -> Result<Survey> {
        let mut all = Survey {
            tests: self.pruned.iter().filter(|test| pick(&test.case)).cloned().collect(),
            ..Survey::default()
        };
        for (_, suite, slow) in self.parts() {
            all.extend(survey(suite, slow, picks[usize::from(slow)])?);
        }
        Ok(all)
    }
}

/// Run the picked tests among a suite's quick or its slow ones.
pub fn survey(suite: &dyn Suite, slow: bool, pick: Pick) -> Result<Survey> {
    trace::timed(
        || if slow { suite.survey_slow(pick) } else { suite.survey(pick) },
        |survey| format!("survey\t{} tests", survey.as_ref().map_or(0, |it| it.tests.len())),
    )
}

impl Group<'_> {
    /// Open a copy that has to build.
    pub fn open(&self, setup: Setup, plan: &mut Plan) -> Result<Bench<'_>> {
        self.try_open(setup, plan)?.map_err(|errors| self.does_not_build(setup.side, &errors))
    }

    pub fn does_not_build(&self, side: Side, errors: &[BuildError]) -> anyhow::Error {
        let what = match side {
            Side::Green | Side::Spare => "the change",
            Side::Red => "the base's source",
            Side::Old => "the change under the base's tests",
        };
        let messages: Vec<&str> =
            errors.iter().take(3).map(|error| error.message.trim_end()).collect();
        hinted(
            format!("{what} does not build or load:\n{}", self.tidy(&messages.join("\n"))),
            "Make the project's own test command get as far as its tests, then check again.",
        )
    }

    /// Open a copy, or give the errors that neither a mutant nor a test is to blame for.
    pub fn try_open<'a>(
        &'a self,
        setup: Setup,
        plan: &mut Plan,
    ) -> Result<Result<Bench<'a>, Vec<BuildError>>> {
        let mut cuts = Cuts::new(self.workshop);
        let mut errors = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let instrumented = instrument(plan);
            let mut overlay = setup.overlay.clone();
            overlay.extend(
                instrumented
                    .iter()
                    .map(|(path, file)| (path.clone(), Content::Text(file.text.clone()))),
            );
            let paths: Vec<String> = instrumented.keys().cloned().collect();
            let projects: Vec<_> = self
                .projects
                .iter()
                .map(|it| Some(it).filter(|it| self.exists(it, setup.overlay)))
                .collect();
            projects
                .iter()
                .flatten()
                .try_for_each(|project| project.runner.furnish(&mut overlay, &paths))?;
            let uncut = overlay.clone();
            let pruned = cuts.apply(&mut overlay)?;
            let top = self.lay(setup.side, &overlay)?;
            let Setup { side, files, mixed, thorough, .. } = setup;
            let stage = Stage { side, top, files, mixed, thorough, instrumented: &paths };
            let mut suites = Vec::new();
            errors.clear();
            let describe = |_: &_| {
                format!("build\t{side}, {} forks", plan.sites.iter().filter(|it| it.usable).count())
            };
            for opened in trace::timed(|| self.open_each(&projects, &stage), describe)? {
                match opened {
                    Some(Opened::Broken(found)) => errors.extend(found),
                    Some(Opened::Ready(suite)) => suites.push(Some(suite)),
                    None => suites.push(None),
                }
            }
            if suites.len() == self.projects.len() {
                return Ok(Ok(Bench { suites, pruned, instrumented }));
            }
            let withdrew = withdraw(plan, &instrumented, &errors);
            let pruned = mixed && cuts.add(&uncut, &errors)?;
            if !withdrew && !pruned && !give_up_sites(plan, &instrumented, &errors) {
                break;
            }
        }
        Ok(Err(errors))
    }

    /// Open those of `projects` that hold wanted files, now or when their tests are first needed.
    fn open_each<'a>(
        &'a self,
        projects: &[Option<&'a Project>],
        stage: &Stage,
    ) -> Result<Vec<Option<Opened<'a>>>> {
        let can_wait = |project: &Project| {
            let mut own = self.workshop.touched.iter().chain(stage.instrumented);
            project.runner.can_wait()
                && stage.files.is_none()
                && !own.any(|path| is_within(path, &project.root))
        };
        let waiting = projects.iter().flatten().filter(|it| can_wait(it)).count();
        let dormitory =
            (!stage.thorough || waiting > MOST_AWAKE).then(|| Dormitory::new(self, stage));
        let has_files = |it: &&Project| {
            stage.files.is_none_or(|files| files.iter().any(|file| is_within(file, &it.root)))
        };
        let open = |project: &'a Project| match &dormitory {
            Some(dormitory) if can_wait(project) => Ok(dormitory.admit(project)),
            _ => project.runner.open(stage),
        };
        let together = self.projects.iter().all(|it| it.runner.opens_beside_others());
        let jobs = if together { self.workshop.jobs } else { 1 };
        pool::map(jobs, projects, |project| project.filter(has_files).map(open).transpose())
    }

    /// Give builds of their own to the mutants of code that runs at build time.
    pub fn drop_unswitchable(&self, plan: &mut Plan) {
        for site in 0..plan.sites.len() {
            if !self
                .projects
                .iter()
                .all(|project| project.runner.can_switch(&plan.sites[site].source.path))
            {
                plan.give_up(site);
            }
        }
    }

    pub fn lay(&self, side: Side, overlay: &Overlay) -> Result<PathBuf> {
        let dialect = self.language.dialect();
        let name = format!("{}-{side}", dialect.name);
        trace::timed(
            || self.workshop.sandbox.lay(&name, overlay, dialect.kept),
            |_| format!("copy\t{name}"),
        )
    }

    /// False for a project that the change adds, on a side that has none of its source.
    fn exists(&self, project: &Project, overlay: &Overlay) -> bool {
        let policy = self.workshop.policy;
        let is_code =
            |path: &str| Role::of(policy, path) == Role::Source && lang::of(policy, path).is_some();
        let removed = overlay.iter().any(|(path, content)| {
            *content == Content::Absent && is_within(path, &project.root) && is_code(path)
        });
        let listed =
            self.workshop.sandbox.listing.under(&project.root).iter().map(|entry| &entry.path);
        let mut paths = listed.chain(overlay.keys().filter(|path| is_within(path, &project.root)));
        !removed || paths.any(|path| overlay.get(path) != Some(&Content::Absent) && is_code(path))
    }

    /// Output as a report may show it: short, with no scratch path and no value from the environment.
    pub fn tidy(&self, output: &str) -> String {
        let sandbox = self.workshop.sandbox;
        let mut text = output.replace(&*sandbox.temp().to_string_lossy(), "$TMPDIR");
        for side in [Side::Green, Side::Red, Side::Old, Side::Spare] {
            let top = sandbox.top(&format!("{}-{side}", self.language.dialect().name));
            text = text.replace(&format!("{}/", top.display()), "");
        }
        let text = without_values(&text);
        let lines: Vec<String> =
            text.trim().lines().map(|line| line.chars().take(400).collect()).collect();
        if lines.len() <= OUTPUT_LINES {
            return lines.join("\n");
        }
        format!(
            "{}\n…\n{}",
            lines[..OUTPUT_LINES / 2].join("\n"),
            lines[lines.len() - OUTPUT_LINES / 2..].join("\n")
        )
    }

    pub fn tidied(&self, outcome: &Outcome) -> Outcome {
        match outcome {
            Outcome::Failed(failure) => {
                Outcome::Failed(Failure { output: self.tidy(&failure.output), ..failure.clone() })
            }
            other => other.clone(),
        }
    }
}
