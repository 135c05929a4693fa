//! Projects that only depend on the change. Most mutants die before any of their tests is needed,
//! and the runners of a whole workspace may not fit in memory at once.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;

use super::bench::Group;
use crate::evidence::Failure;
use crate::lang::runner::{
    BuildError, Case, Ending, Opened, Pick, Project, Side, Stage, Suite, Survey, Trial,
};
use crate::process::trace;
use crate::verdict::Red;

/// How many of them have a runner at once.
pub const MOST_AWAKE: usize = 8;

/// What the dormant projects of one scratch copy share.
pub struct Dormitory<'a> {
    group: &'a Group<'a>,
    side: Side,
    top: PathBuf,
    mixed: bool,
    thorough: bool,
    instrumented: Vec<String>,
    /// By their roots.
    awake: Mutex<Vec<(&'a str, Arc<dyn Suite + 'a>)>>,
}

impl<'a> Dormitory<'a> {
    pub fn new(group: &'a Group<'a>, stage: &Stage) -> Arc<Self> {
        let &Stage { side, mixed, thorough, .. } = stage;
        let (top, instrumented) = (stage.top.clone(), stage.instrumented.to_vec());
        Arc::new(Self { group, side, top, mixed, thorough, instrumented, awake: Mutex::default() })
    }

    pub fn admit(self: &Arc<Self>, project: &'a Project<'a>) -> Opened<'a> {
        Opened::Ready(Box::new(Dormant { home: self.clone(), project, cases: OnceLock::new() }))
    }

    fn wake(&self, project: &'a Project<'a>) -> Result<Arc<dyn Suite + 'a>> {
        self.try_wake(project)?.map_err(|errors| self.group.does_not_build(self.side, &errors))
    }

    fn try_wake(
        &self,
        project: &'a Project<'a>,
    ) -> Result<Result<Arc<dyn Suite + 'a>, Vec<BuildError>>> {
        let mut awake = self.awake.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, suite)) = awake.iter().find(|(root, _)| *root == project.root) {
            return Ok(Ok(suite.clone()));
        }
        // Projects are gone through in order, so the latest is the last to be needed again.
        awake.truncate(MOST_AWAKE - 1);
        let &Self { side, mixed, thorough, ref instrumented, .. } = self;
        let stage =
            Stage { side, top: self.top.clone(), files: None, mixed, thorough, instrumented };
        let describe = |_: &_| format!("build\t{side}, {}", project.root);
        match trace::timed(|| project.runner.open(&stage), describe)? {
            Opened::Ready(suite) => {
                let suite: Arc<dyn Suite> = suite.into();
                awake.push((&project.root, suite.clone()));
                Ok(Ok(suite))
            }
            Opened::Broken(errors) => Ok(Err(errors)),
        }
    }
}

/// A suite whose runner starts when its tests are wanted.
struct Dormant<'a> {
    home: Arc<Dormitory<'a>>,
    project: &'a Project<'a>,
    /// All its tests, once they have been surveyed.
    cases: OnceLock<Vec<Case>>,
}

impl Suite for Dormant<'_> {
    /// The slow tests run too, which spares a second start.
    fn survey(&self, pick: Pick) -> Result<Survey> {
        if self.cases.get().is_some_and(|cases| !cases.iter().any(pick)) {
            return Ok(Survey::default());
        }
        let suite = self.home.wake(self.project)?;
        let mut survey = suite.survey(pick)?;
        survey.extend(suite.survey_slow(pick)?);
        // On these sides the first survey is of every test.
        if matches!(self.home.side, Side::Green | Side::Old) {
            self.cases.get_or_init(|| survey.tests.iter().map(|test| test.case.clone()).collect());
        }
        Ok(survey)
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        match self.home.try_wake(self.project)? {
            Ok(suite) => suite.trial(trial),
            // A mutant that is built in can keep the tests from loading.
            Err(errors) => {
                let output = errors.into_iter().map(|error| error.message).collect();
                let failure = Failure { kind: Red::Error, exit_code: 1, output };
                Ok(Ending::Failed { test: 0, failure, reached: false })
            }
        }
    }

    fn bundle<'c>(&self, case: &'c Case) -> &'c str {
        // A runner that cannot start fails the trial that follows.
        self.home.wake(self.project).map_or("", |suite| suite.bundle(case))
    }

    fn reports_failure(&self, like: &Case) -> Result<bool> {
        self.home.wake(self.project)?.reports_failure(like)
    }
}
