//! Getting a scratch copy to build: withdrawing mutants and pruning tests until it does.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::diff::Owners;
use super::instrument::{Instrumented, instrument};
use super::plan::Plan;
use crate::change::Role;
use crate::error::hinted;
use crate::evidence::{Failure, Outcome};
use crate::lang::outline::{Form, Item, ItemRole, Span, blanked, contains, words};
use crate::lang::runner::{
    BuildError, Case, Observed, Opened, Pick, Project, Side, Stage, Suite, Survey, Workshop,
};
use crate::lang::switch::Reach;
use crate::lang::{self, Language};
use crate::path::is_within;
use crate::process::{pool, trace, without_values};
use crate::sandbox::{Content, Overlay};
use crate::terminal::Progress;
use crate::verdict::{MutantStatus, Red};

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
        let mut all = Survey {
            tests: self.pruned.iter().filter(|test| pick(&test.case)).cloned().collect(),
            ..Survey::default()
        };
        for (_, suite, slow) in self.parts() {
            let part = survey(suite, slow, pick)?;
            all.tests.extend(part.tests);
            all.unfinished = all.unfinished.or(part.unfinished);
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

/// The tests that are blanked, by their file and their place among its items, with the error.
type Cuts = BTreeMap<String, BTreeMap<usize, String>>;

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
        let mut cuts = Cuts::new();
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
            let pruned = self.cut(&mut overlay, &cuts)?;
            let top = self.lay(setup.side, &overlay)?;
            let Setup { side, files, mixed, thorough, .. } = setup;
            let stage = Stage { side, top, files, mixed, thorough, instrumented: &paths };
            let open = |project: Option<&'a Project>| {
                let has_files = |it: &&Project| {
                    files.is_none_or(|files| files.iter().any(|file| is_within(file, &it.root)))
                };
                project.filter(has_files).map(|project| project.runner.open(&stage)).transpose()
            };
            let together = self.projects.iter().all(|it| it.runner.opens_beside_others());
            let jobs = if together { self.workshop.jobs } else { 1 };
            let describe = |_: &_| format!("build\t{side}, {} forks", plan.sites.len());
            let mut suites = Vec::new();
            errors.clear();
            for opened in trace::timed(|| pool::map(jobs, &projects, |it| open(*it)), describe)? {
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
            let pruned = mixed && self.find_cuts(&uncut, &errors, &mut cuts)?;
            if !withdrew && !pruned && !give_up_sites(plan, &instrumented, &errors) {
                break;
            }
        }
        Ok(Err(errors))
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

    /// The text that `overlay` gives a file, and its items.
    fn items(&self, overlay: &Overlay, path: &str) -> Result<(String, Vec<Item>)> {
        let policy = self.workshop.policy;
        let text = match overlay.get(path) {
            Some(content) => self.workshop.text_of(content)?,
            None => self.workshop.read(&[path.to_owned()])?.concat(),
        };
        let outline = lang::of(policy, path).and_then(|language| {
            language.outline(path, &text, Role::of(policy, path) != Role::Source)
        });
        Ok((text, outline.map(|outline| outline.items).unwrap_or_default()))
    }

    /// Note the smallest item around each error. True if any is new.
    fn find_cuts(&self, overlay: &Overlay, errors: &[BuildError], cuts: &mut Cuts) -> Result<bool> {
        let mut items: BTreeMap<&str, Vec<Item>> = BTreeMap::new();
        let mut grew = false;
        for error in errors {
            for (path, span) in &error.places {
                if !items.contains_key(path.as_str()) {
                    items.insert(path, self.items(overlay, path)?.1);
                }
                let around = items[path.as_str()]
                    .iter()
                    .enumerate()
                    .filter(|(_, item)| contains(&item.span, span));
                // An import of several names can be at fault as a whole.
                let inside = items[path.as_str()].iter().enumerate().filter(|(_, item)| {
                    item.role == ItemRole::Import
                        && (contains(span, &item.span)
                            || span.end <= item.span.start && item.comments_start <= span.start)
                });
                let blamed: Vec<usize> =
                    around.min_by_key(|(_, item)| item.span.len()).map_or_else(
                        || inside.map(|(index, _)| index).collect(),
                        |(index, _)| vec![index],
                    );
                for &index in &blamed {
                    grew |= cuts
                        .entry(path.clone())
                        .or_default()
                        .insert(index, error.message.clone())
                        .is_none();
                }
                if !blamed.is_empty() {
                    break;
                }
            }
        }
        Ok(grew)
    }

    /// Blank the items in `cuts`, and give the tests among them as failures.
    fn cut(&self, overlay: &mut Overlay, cuts: &Cuts) -> Result<Vec<Observed>> {
        let mut pruned = Vec::new();
        for (path, cut) in cuts {
            let (mut text, items) = self.items(overlay, path)?;
            let mut causes = String::new();
            for (item, message) in
                cut.iter().filter_map(|(&index, message)| Some((items.get(index)?, message)))
            {
                text.replace_range(item.span.clone(), &blanked(&text[item.span.clone()]));
                if item.role != ItemRole::Test {
                    causes.push_str(message);
                }
            }
            for (item, message) in
                cut.iter().filter_map(|(&index, message)| Some((items.get(index)?, message)))
            {
                // A test that a macro makes has no item, so the file stands for it.
                let name = match item.role {
                    ItemRole::Test => item.name.as_str(),
                    ItemRole::Ambient(_) | ItemRole::Harness => "",
                    ItemRole::Helper | ItemRole::Import => continue,
                };
                let id = if name.is_empty() { path.clone() } else { format!("{path}::{name}") };
                pruned.push(Observed {
                    case: Case { id, path: path.clone(), name: name.to_owned() },
                    outcome: missing(format!("{message}{causes}")),
                    took: Duration::ZERO,
                    reach: Reach::default(),
                });
            }
            overlay.insert(path.clone(), Content::Text(text));
        }
        Ok(pruned)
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

/// The outcome of a test that could not be built or found.
pub fn missing(output: String) -> Outcome {
    Outcome::Failed(Failure { kind: Red::MissingSymbol, exit_code: 1, output })
}

/// The innermost of `parts` that an error points into.
fn blamed(
    error: &BuildError,
    files: &BTreeMap<String, Instrumented>,
    parts: fn(&Instrumented) -> &[(usize, Span)],
) -> Option<usize> {
    error.places.iter().find_map(|(path, span)| {
        let around = parts(files.get(path)?).iter().filter(|(_, part)| contains(part, span));
        around.min_by_key(|(_, part)| part.len()).map(|(index, _)| *index)
    })
}

/// Mark the mutants that do not compile. True if there were any.
fn withdraw(
    plan: &mut Plan,
    files: &BTreeMap<String, Instrumented>,
    errors: &[BuildError],
) -> bool {
    let arm = |error: &BuildError| blamed(error, files, |file| &file.arms);
    // Where the original does not compile in its fork either, the fork is at fault and not the arms.
    let outside_arms = errors.iter().filter(|error| arm(error).is_none());
    let unfit: HashSet<_> = outside_arms
        .filter_map(|error| {
            Some((blamed(error, files, |file| &file.forks)?, error.message.lines().next()))
        })
        .collect();
    let is_own_fault = |index: usize, error: &BuildError| {
        plan.mutants[index]
            .site
            .is_none_or(|site| !unfit.contains(&(site, error.message.lines().next())))
    };
    let unviable: Vec<usize> = errors
        .iter()
        .filter_map(|error| arm(error).filter(|&index| is_own_fault(index, error)))
        .collect();
    unviable.iter().for_each(|&index| plan.mutants[index].mutant.status = MutantStatus::Unviable);
    !unviable.is_empty()
}

/// Take out the forks that may have caused the errors, the likeliest first. False if none is left.
fn give_up_sites(
    plan: &mut Plan,
    files: &BTreeMap<String, Instrumented>,
    errors: &[BuildError],
) -> bool {
    let usable: Vec<usize> =
        (0..plan.sites.len()).filter(|&site| plan.sites[site].usable).collect();
    let around: Vec<usize> =
        errors.iter().filter_map(|error| blamed(error, files, |file| &file.forks)).collect();
    let mut functions = HashSet::new();
    for (path, file) in files {
        let spans: Vec<&Span> = errors
            .iter()
            .flat_map(|error| &error.places)
            .filter(|(at, _)| at == path)
            .map(|(_, span)| span)
            .collect();
        let language = file
            .forks
            .first()
            .filter(|_| !spans.is_empty())
            .map(|(site, _)| plan.sites[*site].source.language);
        if let Some(outline) =
            language.and_then(|language| language.outline(path, &file.text, false))
        {
            let owners = Owners::of(&outline);
            functions.extend(
                spans
                    .into_iter()
                    .filter_map(|span| owners.at(span))
                    .map(|index| outline.functions[index].name.clone()),
            );
        }
    }
    let in_function = |accepts: &dyn Fn(&String) -> bool| {
        usable
            .iter()
            .copied()
            .filter(|&site| plan.sites[site].function.as_ref().is_some_and(accepts))
            .collect()
    };
    // A removed statement can be what initialised or gave back a variable, and that is reported elsewhere.
    let mut statements: Vec<usize> = in_function(&|name| functions.contains(name));
    statements.retain(|&site| {
        plan.sites[site].slot.form == Form::Statement
            && plan.sites[site].source.text[plan.sites[site].slot.span.clone()].contains(" = ")
    });
    let (inner, bodies) =
        around.into_iter().partition(|&site| plan.sites[site].slot.form != Form::Block);
    let guesses: [Vec<usize>; 6] = [
        inner,
        statements,
        // A call that is no longer allowed, as from one `const fn` to another, is the callee's fault.
        in_function(&|name| {
            errors.iter().any(|error| {
                error.message.lines().next().is_some_and(|line| {
                    line.contains(&format!("{}`", words(name).last().unwrap_or(name)))
                })
            })
        }),
        bodies,
        in_function(&|name| functions.contains(name)),
        usable.clone(),
    ];
    let sites = guesses.into_iter().find(|sites| !sites.is_empty()).unwrap_or_default();
    sites.iter().for_each(|&site| plan.give_up(site));
    !sites.is_empty()
}
