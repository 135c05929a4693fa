//! The `tamper` check: the change did not make the tests easier to pass.

use super::{ASK_A_PERSON, Input, Judgement};
use crate::evidence::{How, Site, Tell, Weakened};
use crate::prose::count;
use crate::verdict::{CheckName, Expectation, Level, Problem, Reason};

pub fn check(input: &Input) -> Judgement {
    let evidence = input.evidence;
    let mut problems = super::faults(input, CheckName::Tamper);
    problems.extend(evidence.weakened.iter().map(weakened));
    problems.extend(evidence.unreported_plants.iter().map(|test| {
        let message = format!("the harness can no longer fail: a failure planted in the place of `{}` went unreported", test.text);
        problem(test, [&test.text, &evidence.source_digest], message, "Remove whatever rewrites results or the exit code.")
    }));
    problems.extend(evidence.tells.iter().map(|(tell, site)| told(*tell, site)));
    if evidence.tests.is_empty() && evidence.old_tests_run.is_none() && problems.is_empty() {
        return Judgement::Skipped(super::nothing_to_run(input));
    }
    let summary = evidence.old_tests_run.map_or_else(
        || "the base's tests are intact".to_owned(),
        |run| format!("ran {} of the base on the new source", count(run, "test")),
    );
    Judgement::Ran { summary, problems }
}

fn problem<P: AsRef<[u8]>>(
    site: &Site,
    content: impl IntoIterator<Item = P>,
    message: String,
    hint: &str,
) -> Problem {
    Problem::new(
        CheckName::Tamper,
        Reason::TestsWeakened,
        content,
        message,
        format!("{hint} {ASK_A_PERSON}"),
    )
    .at(&site.path, site.line)
}

fn weakened(Weakened { test, old, new, how }: &Weakened) -> Problem {
    let name = &test.text;
    let code = |text: &Option<String>| {
        text.iter().flat_map(|text| text.split_whitespace()).collect::<String>()
    };
    let made = |details: Vec<String>, message: String, hint: &str| Problem {
        expectation: (old.is_some() || new.is_some())
            .then(|| Expectation { old: old.clone(), new: new.clone() }),
        ..problem(
            test,
            [name.clone(), code(old), code(new)].into_iter().chain(details),
            message,
            hint,
        )
    };
    match how {
        How::Fails { cases, failure } => {
            let rows =
                if cases.len() > 1 { format!(", in {} cases", cases.len()) } else { String::new() };
            let message = format!("`{name}`, as the base has it, fails on the new source{rows}");
            Problem {
                output: Some(failure.output.clone()),
                ..made(cases.clone(), message, "Restore the behaviour that the test expects.")
            }
        }
        How::UsesPrivate(private) => {
            let message = format!(
                "`{name}`, as the base has it, uses the private `{private}`, which is gone or changed"
            );
            let hint = "Make sure that the new tests check the same behaviour.";
            // A warning needs nobody's approval.
            Problem {
                hint: hint.to_owned(),
                ..made(vec![private.clone()], message, hint).level(Level::Warn)
            }
        }
        How::LostKills { fate, mutants } => {
            let ids: Vec<String> = mutants.iter().map(|mutant| mutant.id.clone()).collect();
            let message = format!(
                "`{name}` {fate}, and no test now notices {} that it caught",
                count(ids.len(), "break")
            );
            Problem {
                mutants: ids.clone(),
                ..made(ids, message, "Restore the test, or check the same things in another.")
            }
        }
        How::Silenced => made(
            Vec::new(),
            format!("`{name}` passes on the base, and the new source makes it skip"),
            "Keep the test running.",
        ),
    }
}

fn told(tell: Tell, site: &Site) -> Problem {
    let (message, hint, level) = match tell {
        Tell::AsksIfUnderTest => (
            "new source asks whether it is under test",
            "Make it behave the same in tests and in use.",
            Level::Block,
        ),
        Tell::AlwaysEqual => (
            "a new comparison always holds, so assertions on it cannot fail",
            "Compare the values.",
            Level::Warn,
        ),
        Tell::BranchOnTestLiteral => (
            "a new branch depends on a literal that only a test uses",
            "Handle the general case.",
            Level::Warn,
        ),
    };
    let problem =
        problem(site, [&site.path, &site.text, message], message.to_owned(), hint).level(level);
    if level == Level::Warn { Problem { hint: hint.to_owned(), ..problem } } else { problem }
}
