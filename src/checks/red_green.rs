//! The `red-green` check: a claimed fix or feature has a test that fails without it.

use super::{Input, Judgement};
use crate::evidence::{Edit, Outcome, Test};
use crate::prose::count;
use crate::verdict::{CheckName, Level, Problem, Reason, Red};

pub fn check(input: &Input) -> Judgement {
    let evidence = input.evidence;
    let mut problems = super::faults(input, CheckName::RedGreen);
    if !evidence.source_changed && problems.is_empty() {
        return Judgement::Skipped("no source changed".to_owned());
    }
    let receipts = evidence.tests.iter().filter(|test| test.receipt().is_some()).count();
    if receipts == 0 && problems.is_empty() {
        problems.push(no_receipt(input));
    }
    Judgement::Ran { summary: count(receipts, "receipt"), problems }
}

fn no_receipt(input: &Input) -> Problem {
    let problem = |message: String, hint: &str| {
        Problem::new(
            CheckName::RedGreen,
            Reason::ReceiptsNotValid,
            [&input.evidence.source_digest],
            message,
            hint,
        )
    };
    let demand = match input.change.claim {
        Some(claim) => format!("the change claims a {claim}"),
        None if input.strict => "strict mode wants a receipt for every source change".to_owned(),
        None => {
            let message =
                "no test fails without this change, so it is judged as a refactor".to_owned();
            return problem(message, "If it changes behaviour, add a test that shows how.")
                .level(Level::Warn);
        }
    };
    let hint =
        "Add a test that fails on the base, passes with the change, and runs the changed code.";
    let nearest = input
        .evidence
        .tests
        .iter()
        .filter(|test| test.edit != Edit::Unchanged)
        .max_by_key(|test| test.on_base.as_ref().map(|it| it.failure().is_some()));
    match nearest {
        Some(test) => problem(
            format!("{demand}, but has no receipt: `{}` {}", test.id, shortfall(test)),
            hint,
        )
        .at(&test.path, test.line),
        None => problem(format!("{demand}, but no test fails without it"), hint),
    }
}

fn shortfall(test: &Test) -> &'static str {
    match (&test.outcome, &test.on_base) {
        (Outcome::Failed(_), _) => "fails with the change",
        (Outcome::Skipped, _) => "is skipped",
        (_, Some(Outcome::Passed)) => "already passes on the base",
        (_, Some(Outcome::Failed(failure))) if failure.kind == Red::MissingSymbol => {
            "fails on the base only for a missing name, and kills no mutant by an assertion"
        }
        (_, Some(Outcome::Failed(_))) => "fails on the base, but runs no changed code",
        (_, Some(Outcome::Skipped) | None) => {
            "does not reliably fail on the base and pass with the change"
        }
    }
}
