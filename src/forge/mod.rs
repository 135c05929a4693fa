//! Approvals given in a pull request, as `/landgate approve ID… REASON`.
//!
//! The forge vouches for who wrote a comment and for their access. Whatever goes wrong while
//! asking it, nothing is approved.

mod api;
pub mod command;
mod github;
mod gitlab;

use std::collections::HashMap;

use anyhow::Result;

use crate::change::Change;
use crate::git::Git;
use crate::sign::Authors;
use crate::terminal;
use crate::verdict::{Approval, ApprovalRoute, Problem};

/// Anyone can comment on a public pull request, and must not be able to flood the log.
const MAX_NOTES: usize = 20;

/// The pull request that the CI's variables name.
trait PullRequest {
    fn discussion(&self) -> Result<Discussion>;
    fn can_write(&self, user: &User) -> Result<bool>;
}

struct Discussion {
    /// Absent when the account was deleted.
    opener: Option<String>,
    comments: Vec<Comment>,
}

struct Comment {
    user: User,
    body: String,
    edited: bool,
    /// Hidden, or a part of a review that was dismissed or never sent.
    withdrawn: bool,
}

#[derive(Clone)]
struct User {
    login: String,
    /// What the forge's API names the user by.
    key: String,
    bot: bool,
}

/// The approvals that count for this change, each with the id of the problem that it covers.
pub fn find(git: &Git, change: &Change, problems: &[Problem]) -> Result<Vec<(String, Approval)>> {
    if !change.policy.forge.approvals {
        return Ok(Vec::new());
    }
    let Some(request) = github::from_env().or_else(gitlab::from_env) else { return Ok(Vec::new()) };
    let authors = Authors::of(git, change)?;
    let mut notes = Vec::new();
    let found = request.and_then(|request| {
        let discussion = request.discussion()?;
        let is_author = |login: &str| {
            let opened =
                discussion.opener.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(login));
            !change.policy.forge.self_approval && (opened || authors.includes(login))
        };
        weigh(request.as_ref(), &discussion.comments, problems, is_author, &mut notes)
    });
    for note in notes.iter().take(MAX_NOTES) {
        terminal::note(&terminal::plain(note));
    }
    Ok(found.unwrap_or_else(|error| {
        let cause = format!("{error:#}").replace('\n', " ");
        let note = format!("note: no approval in the pull request was counted: {cause}");
        terminal::note(&terminal::plain(&note));
        Vec::new()
    }))
}

/// The approvals among the comments. Each command that does not count gets a note of why.
fn weigh(
    request: &dyn PullRequest,
    comments: &[Comment],
    problems: &[Problem],
    is_author: impl Fn(&str) -> bool,
    notes: &mut Vec<String>,
) -> Result<Vec<(String, Approval)>> {
    let mut access: HashMap<&str, bool> = HashMap::new();
    let mut approvals = Vec::new();
    for comment in comments {
        let user = &comment.user;
        for mut command in command::all_in(&comment.body) {
            command.ids.retain(|id| problems.iter().any(|it| it.id == *id && it.can_be_approved()));
            let flaws = [
                (
                    command.ids.is_empty(),
                    "it gives the whole id of no problem that awaits approval",
                ),
                (command.reason.is_empty(), "it gives no reason"),
                // Whoever can push can also rewrite another person's comment.
                (comment.edited, "the comment was edited; post a new one"),
                (comment.withdrawn, "it was hidden, dismissed or never sent"),
                (user.bot, "a bot cannot approve"),
                (is_author(&user.login), "they are an author of the change"),
            ];
            let mut flaw = flaws.into_iter().find_map(|(found, flaw)| found.then_some(flaw));
            if flaw.is_none() {
                let writes = match access.get(user.key.as_str()) {
                    Some(&known) => known,
                    None => request.can_write(user)?,
                };
                access.insert(&user.key, writes);
                flaw = (!writes).then_some("they have no write access");
            }
            if let Some(flaw) = flaw {
                notes.push(format!("note: an approval by {} does not count: {flaw}", user.login));
                continue;
            }
            let by = user.login.clone();
            let approval = Approval { by, reason: command.reason, route: ApprovalRoute::Forge };
            approvals.extend(command.ids.into_iter().map(|id| (id, approval.clone())));
        }
    }
    Ok(approvals)
}

/// A variable of the CI. Runners set those that do not apply to nothing.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|it| !it.is_empty())
}

fn required(name: &str) -> Result<String> {
    variable(name).ok_or_else(|| anyhow::anyhow!("{name} is not set"))
}
