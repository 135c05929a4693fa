//! The `policy` check: the judged change does not rewrite its own rules.

use super::{ASK_A_PERSON, Input, Judgement};
use crate::change::{ChangedFile, Role};
use crate::evidence::AddedIgnore;
use crate::git::Entry;
use crate::verdict::{CheckName, Level, Problem, Reason};

/// `others` are the problems that other readers found with their own settings.
pub fn check(input: &Input, others: Vec<Problem>) -> Judgement {
    let files = input.change.files.iter().filter(|file| file.role == Role::Policy);
    let mut problems: Vec<Problem> =
        files.map(|file| changed_file(file, input.change.policy.adopted)).collect();
    let adopting = !input.change.policy.adopted
        && input.change.paths().any(|path| path == crate::policy::FILE);
    let level = if adopting { Level::Warn } else { Level::Block };
    problems.extend(
        input.evidence.added_ignores.iter().map(|ignore| added_ignore(ignore).level(level)),
    );
    problems.extend(others);
    let summary = if problems.is_empty() {
        "the rules are unchanged"
    } else {
        "the change touches the rules"
    };
    Judgement::Ran { summary: summary.to_owned(), problems }
}

fn changed_file(file: &ChangedFile, adopted: bool) -> Problem {
    let [old, new] = [&file.old, &file.new].map(|side| Entry::id_of(side.as_ref()));
    let problem = |message: String, hint: &str| {
        Problem::new(
            CheckName::Policy,
            Reason::PolicyChanged,
            [&file.path, old, new],
            message,
            hint,
        )
        .at(&file.path, None)
    };
    if !adopted && !file.was_policy {
        let message = format!("{} becomes policy as landgate is first adopted", file.path);
        return problem(message, "It takes effect once it has landed.").level(Level::Warn);
    }
    let verb = match (&file.old, &file.new) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    };
    problem(
        format!("the policy file {} was {verb}", file.path),
        &format!("Undo the edit. {ASK_A_PERSON}"),
    )
}

pub(super) fn added_ignore(AddedIgnore { comment, covered, .. }: &AddedIgnore) -> Problem {
    let message = "a comment that exempts code from mutation was added";
    let hint = format!("Remove it, and test the code. {ASK_A_PERSON}");
    Problem::new(
        CheckName::Policy,
        Reason::PolicyChanged,
        [&comment.path, &comment.text, covered],
        message,
        hint,
    )
    .at(&comment.path, comment.line)
}
