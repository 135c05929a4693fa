//! The rules of each check, tried on hand-built evidence.
//!
//! Each rule states its outcome. A snapshot for each check holds the rest: the wording, the places,
//! and the ids. An id must not change, because stored approvals name it.

mod backlog;
mod code;
mod conformance;
mod coordination;
mod findings;
mod mutation;
mod policy;
mod requirements;
mod scene;

use std::fmt::Write;

use super::Judgement;
use crate::verdict::Problem;
use scene::Scene;

/// A sentence, the scene that shows it, and the outcome: `skipped`, `pass`, or each problem's level
/// and reason.
type Rule<S = Scene> = (&'static str, fn(&mut S), &'static str);

/// Try each rule on a fresh scene.
#[track_caller]
fn assert_rules<S>(name: &str, rules: &[Rule<S>], fresh: fn() -> S, check: fn(&S) -> Judgement) {
    let (mut transcript, mut broken) = (String::new(), String::new());
    for (sentence, arrange, expected) in rules {
        let mut scene = fresh();
        arrange(&mut scene);
        let (found, told) = match check(&scene) {
            Judgement::Skipped(why) => ("skipped".to_owned(), why),
            Judgement::Ran { summary, problems } if problems.is_empty() => {
                ("pass".to_owned(), summary)
            }
            Judgement::Ran { summary, problems } => {
                let outcomes: Vec<_> =
                    problems.iter().map(|it| format!("{} {}", it.level, it.reason)).collect();
                (outcomes.join(", "), summary + &problems.iter().map(tell).collect::<String>())
            }
        };
        writeln!(transcript, "# {sentence}\n{told}\n").unwrap();
        if found != *expected {
            writeln!(broken, "{sentence}: `{found}`, not `{expected}`").unwrap();
        }
    }
    assert!(broken.is_empty(), "{broken}");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, transcript);
    });
}

fn tell(problem: &Problem) -> String {
    let Problem { id, check, path, line, message, hint, mutants, expectation, output, .. } =
        problem;
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let parts = [
        Some(format!("\n{id} {check} {}{line}: {message}", path.as_deref().unwrap_or("-"))),
        Some(format!("next: {hint}")),
        (!mutants.is_empty()).then(|| format!("mutants: {}", mutants.join(" "))),
        expectation.as_ref().map(|it| format!("expectation: {:?} to {:?}", it.old, it.new)),
        output.as_ref().map(|it| format!("output: {it}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n  ")
}
