//! `doctor --drill`: proof that the gate still bites, in this repository and under its policy.

mod code;
mod documents;
mod scratch;

use std::fs;

use anstyle::AnsiColor;
use anyhow::Result;
use strum::IntoEnumIterator;

use crate::change::Target;
use crate::error::hinted;
use crate::escape;
use crate::git::Git;
use crate::policy::{self, Policy};
use crate::terminal;
use crate::verdict::{CheckName, Decision, Level, Problem, Reason, Verdict};
use scratch::Scratch;

/// A commit that one check has to block.
#[derive(Clone)]
struct Plant {
    check: CheckName,
    reason: Reason,
    /// What it does, for people.
    what: String,
    message: String,
    /// The new content of each file, or `None` to delete it. A later entry wins.
    files: Vec<(String, Option<String>)>,
    /// Words by which a problem is known to be about the plant, if the target may have its own.
    trace: Option<String>,
}

enum Outcome {
    Caught {
        what: String,
        said: String,
    },
    Missed {
        what: String,
        why: String,
    },
    /// The check is not switched on, for this reason.
    Off(String),
}

impl Outcome {
    fn unplanted(why: String) -> Self {
        Self::Missed { what: "nothing could be planted".to_owned(), why }
    }
}

impl Plant {
    /// The gravest of the problems that it was meant to raise.
    fn problem<'a>(&self, verdict: &'a Verdict) -> Option<&'a Problem> {
        let traced = |problem: &Problem| {
            self.trace
                .as_ref()
                .is_none_or(|it| problem.message.contains(it) || problem.path.as_ref() == Some(it))
        };
        let problems = verdict.problems.iter();
        problems
            .filter(|it| (it.check, it.reason) == (self.check, self.reason) && traced(it))
            .min_by_key(|it| it.level)
    }

    fn outcome(&self, verdict: &Verdict, policy: &Policy) -> Outcome {
        let what = self.what.clone();
        let undecided = verdict.problems.iter().find(|problem| problem.level == Level::Undecided);
        let why = match (self.problem(verdict), undecided) {
            (Some(problem), _)
                if problem.level == Level::Block && verdict.decision == Decision::Block =>
            {
                return Outcome::Caught {
                    what,
                    said: format!("{}: {}", problem.reason, problem.message),
                };
            }
            _ if policy.only_warns(self.check) => {
                format!("{} lowers this check to a warning", policy::FILE)
            }
            (_, Some(problem)) => {
                format!("the gate could not decide: {} {}", problem.message, problem.hint)
            }
            (Some(problem), None) => format!("it did not block: {}", problem.message),
            (None, None) => "the gate saw nothing wrong".to_owned(),
        };
        Outcome::Missed { what, why }
    }
}

/// Plant one violation per active check in a scratch clone. True if every one was caught.
pub fn run(git: &Git) -> Result<bool> {
    if git.shallow {
        return Err(hinted("this clone is shallow", "Run `git fetch --unshallow`."));
    }
    let target = Target::find(git, None)?;
    let scratch = Scratch::of(git, &target.tip)?;
    let heading = format!("Planting violations on a scratch clone of {}\n", target.name);
    terminal::print(&escape::log(&heading))?;
    // A policy that has yet to land is not in force, but it is too late to object afterwards.
    let coming = Policy::parse(&fs::read(git.root.join(policy::FILE)).unwrap_or_default())
        .unwrap_or_default();
    let (mut planted, mut caught) = (0, 0);
    let mut report = |check, outcome| {
        let outcome = match outcome {
            Outcome::Caught { what, .. } if coming.only_warns(check) => Outcome::Missed {
                what,
                why: format!("the working tree's {} lowers this check to a warning", policy::FILE),
            },
            other => other,
        };
        planted += usize::from(!matches!(outcome, Outcome::Off(_)));
        caught += usize::from(matches!(outcome, Outcome::Caught { .. }));
        terminal::print(&line(check, &outcome))
    };
    code::drill(&scratch, &mut report)?;
    let others: Vec<CheckName> =
        CheckName::iter().filter(|it| !code::CHECKS.contains(it)).collect();
    documents::drill(&scratch, &others, &mut report)?;
    terminal::print(&format!("{caught} of {planted} caught\n"))?;
    Ok(caught == planted)
}

/// Takes each outcome as soon as it is known.
type Report<'a> = dyn FnMut(CheckName, Outcome) -> Result<()> + 'a;

fn line(check: CheckName, outcome: &Outcome) -> String {
    let (colour, word, what, detail) = match outcome {
        Outcome::Caught { what, said } => (AnsiColor::Green, "caught", what, Some(said)),
        Outcome::Missed { what, why } => (AnsiColor::Red, "MISSED", what, Some(why)),
        Outcome::Off(why) => (AnsiColor::BrightBlack, "off", why, None),
    };
    let style = colour.on_default().bold();
    let detail = detail.map(|it| format!("{:22}{}\n", "", escape::log(&it.replace('\n', " "))));
    format!(
        "{style}{word:6}{style:#}  {check:12}  {}\n{}",
        escape::log(what),
        detail.unwrap_or_default()
    )
}
