//! What the engine asks of a test runner. A runner reports what happened and decides nothing.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::outline::Span;
use super::switch::{Reach, Setting};
use crate::evidence::{Failure, Outcome};
use crate::git::Git;
use crate::policy::Policy;
use crate::process::{Supervisor, Timeout};
use crate::sandbox::{Content, Overlay, Sandbox};

/// What runners work with.
pub struct Workshop<'a> {
    /// The user's repository. Its working tree is read for installed dependencies, never written.
    pub git: &'a Git,
    pub policy: &'a Policy,
    pub sandbox: &'a Sandbox,
    pub supervisor: &'a Supervisor,
    pub jobs: usize,
    /// The paths whose tests have to run, for a runner that can leave unaffected packages out.
    pub touched: &'a [String],
}

impl Workshop<'_> {
    /// The user's checkouts of this repository: this one and, from a linked worktree, the main one.
    pub fn checkouts(&self) -> Vec<PathBuf> {
        let Git { root, common_dir, .. } = self.git;
        let main = common_dir.parent().filter(|main| common_dir.ends_with(".git") && main != root);
        std::iter::once(root.clone()).chain(main.map(PathBuf::from)).collect()
    }

    /// The candidate's text at each path, or nothing where there is no such file.
    pub fn read(&self, paths: &[String]) -> Result<Vec<String>> {
        let entries: Vec<_> = paths.iter().map(|path| self.sandbox.listing.get(path)).collect();
        let mut contents =
            self.git.read_all(entries.iter().flatten().map(|entry| &entry.blob))?.into_iter();
        let bytes = entries
            .iter()
            .map(|entry| entry.and_then(|_| contents.next().flatten()).unwrap_or_default());
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect())
    }

    /// The text that an overlay puts in the place of a file.
    pub fn text_of(&self, content: &Content) -> Result<String> {
        Ok(match content {
            Content::Text(text) => text.clone(),
            Content::Stored(entry) => {
                let bytes = self.git.read_all([&entry.blob])?.pop().flatten().unwrap_or_default();
                String::from_utf8_lossy(&bytes).into_owned()
            }
            Content::Absent | Content::CopyOf(_) => String::new(),
        })
    }
}

/// A folder with a test suite. A file belongs to the deepest project above it.
pub struct Project<'a> {
    /// From the top of the repository, which is `""`.
    pub root: String,
    /// The roots of the projects that this one uses.
    pub needs: Vec<String>,
    pub runner: Box<dyn Runner + 'a>,
}

/// The scratch copies. Each has a folder and builds of its own, and at most one open suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    /// The candidate, instrumented.
    Green,
    /// The base's source.
    Red,
    /// The base's tests on the candidate's source.
    Old,
    /// The candidate again: plain, or with a mutant that needs a build of its own.
    Spare,
}

/// A scratch copy that is ready for its tests.
pub struct Stage<'a> {
    pub side: Side,
    /// The top of the copy.
    pub top: PathBuf,
    /// The test files that matter; all of them when `None`. The project's own settings still decide
    /// what is a test, so a listed file that they exclude must not run.
    pub files: Option<&'a BTreeSet<String>>,
    /// Tests and source come from different commits. What cannot load should cost as few tests as
    /// possible, and lints should not fail the build.
    pub mixed: bool,
    /// Whether the suite itself is on trial, so that all that its test command builds must build.
    pub thorough: bool,
    /// The files that hold forks.
    pub instrumented: &'a [String],
}

pub trait Runner: Sync {
    /// The runner's name and version, or an error that says how to install it.
    fn version(&self, stage: &Stage) -> Result<String>;

    /// Add what the project needs beyond its tracked files, such as generated modules, or the
    /// switch itself when `instrumented` is not empty. `overlay` already holds those files.
    fn furnish(&self, _overlay: &mut Overlay, _instrumented: &[String]) -> Result<()> {
        Ok(())
    }

    /// Whether the code in `path` runs while the tests do. That of a compiler plug-in does not.
    fn can_switch(&self, _path: &str) -> bool {
        true
    }

    /// Whether several projects may be opened at once. A build tool uses every core by itself.
    fn opens_beside_others(&self) -> bool {
        false
    }

    /// Whether `open` can be put off or repeated, since it finds no fault in another project's forks.
    fn can_wait(&self) -> bool {
        false
    }

    /// Build or load the tests. An error means that the runner itself is missing or broken.
    fn open(&self, stage: &Stage) -> Result<Opened<'_>>;
}

pub enum Opened<'a> {
    Ready(Box<dyn Suite + 'a>),
    /// The engine withdraws the mutants or prunes the tests that the errors point at, and tries again.
    Broken(Vec<BuildError>),
}

#[derive(Clone, Debug)]
pub struct BuildError {
    /// Files, from the top of the repository, with spans in their text as it is in the scratch copy.
    /// The main one comes first.
    pub places: Vec<(String, Span)>,
    pub message: String,
}

/// Tells which tests are wanted.
pub type Pick<'a> = &'a (dyn Fn(&Case) -> bool + Sync);

pub trait Suite: Send + Sync {
    /// Run the tests that `pick` accepts, with no mutant on, and see what each reaches. A runner that
    /// cannot list tests before it runs them may run more.
    fn survey(&self, pick: Pick) -> Result<Survey>;

    /// The same for tests that are slow to prepare, such as doctests. It is called only when needed.
    fn survey_slow(&self, _pick: Pick) -> Result<Survey> {
        Ok(Survey::default())
    }

    /// Run surveyed tests in about the order given, and stop at the first that does not pass.
    /// Several trials may run at once.
    fn trial(&self, trial: &Trial) -> Result<Ending>;

    /// Tests with the same answer run together, wherever they stand in a trial. A long trial is
    /// shared among workers only between such bundles.
    fn bundle<'c>(&self, _case: &'c Case) -> &'c str {
        ""
    }

    /// Trials are about to run tests, for as long as `work` estimates. A runner may build faster
    /// programs for that.
    fn expect(&self, _work: &dyn Fn() -> Duration) -> Result<()> {
        Ok(())
    }

    /// Make a test fail in the place of `like`, or beside it, and tell whether the project's own
    /// test command would report that and exit with a failure.
    fn reports_failure(&self, like: &Case) -> Result<bool>;

    /// How many such failures may be planted at once.
    fn plants_at_once(&self) -> usize {
        1
    }

    /// Whether a source file is compiled at all, for a mutant that has no fork to ask about.
    fn has_file(&self, _path: &str) -> bool {
        true
    }

    /// Whether the text at `span` of an instrumented file, which is one fork, was compiled in.
    fn is_built(&self, _path: &str, _span: &Span) -> bool {
        true
    }
}

/// A test, as its runner knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// Unique, and the same on every side while the test is the same: `PATH::NAME`, with any parameters.
    pub id: String,
    /// Its file, from the top of the repository.
    pub path: String,
    /// The name of its `Item` in that file's outline.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Observed {
    pub case: Case,
    pub outcome: Outcome,
    pub took: Duration,
    pub reach: Reach,
}

#[derive(Debug, Default)]
pub struct Survey {
    /// A file that cannot load is one failed test, whose id is its path and whose name is empty.
    pub tests: Vec<Observed>,
    /// Sites reached before any test began. Their mutants must be on before anything is loaded.
    pub at_load: BTreeSet<u32>,
    /// Sites whose effect outlasts the test that reached them, as in a shared fixture or a cache.
    pub shared: BTreeSet<u32>,
    /// What was printed, if the run stopped without its end record.
    pub unfinished: Option<String>,
}

impl Survey {
    pub fn extend(&mut self, other: Self) {
        self.tests.extend(other.tests);
        self.at_load.extend(other.at_load);
        self.shared.extend(other.shared);
        self.unfinished = self.unfinished.take().or(other.unfinished);
    }

    /// Whether tests that never reach `site` may still meet what was made there.
    pub fn outlasts(&self, site: u32) -> bool {
        self.at_load.contains(&site) || self.shared.contains(&site)
    }
}

pub struct Trial<'a> {
    /// For `Switch::new`.
    pub setting: Setting,
    pub tests: &'a [&'a Case],
    /// The mutant must be on while the code loads, so nothing loaded earlier may be reused.
    /// A mutant among [`Outline::defaults`](super::outline::Outline::defaults) may come without that.
    pub fresh: bool,
    /// The indices of the tests whose failure a runner may confirm on the spot, as `Repeated`.
    pub repeatable: &'a [usize],
    /// For the tests themselves. The runner adds what it needs to start.
    pub timeout: Timeout,
}

#[derive(Debug)]
pub enum Ending {
    /// Every test ran, and none failed.
    Passed,
    /// The test at this index failed, crashed, could not load or was stopped by the switch.
    Failed {
        test: usize,
        failure: Failure,
        reached: bool,
    },
    /// The test failed, reached the mutant and failed again, and then passed with the mutant off.
    Repeated {
        test: usize,
        failure: Failure,
    },
    TimedOut {
        test: usize,
        reached: bool,
    },
    /// The runner failed, or did not run what it was asked to. That is neither a kill nor a survivor.
    Broken(String),
}
