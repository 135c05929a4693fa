//! `landgate approve`.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use crate::error::hinted;
use crate::git::{Commit, Git};
use crate::policy::Policy;
use crate::sign::{Authors, Key, Signers};
use crate::store::Store;
use crate::verdict::{Problem, Reason, Subject, Verdict};
use crate::{approval, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Problems of the last check, by id or by its first six digits or more
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Why they are acceptable
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The SSH key [default: git's signing key, else the one in ~/.ssh]
    #[arg(long, value_name = "PATH")]
    key: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = Git::current()?;
    let reason = args.reason.trim();
    if reason.is_empty() {
        return Err(hinted(
            "the reason is empty",
            "Say with --reason why the problem is acceptable.",
        ));
    }
    let verdict = Store::of(&git).latest()?;
    let Some((verdict, subject)) = verdict.as_ref().and_then(|it| Some((it, it.change.as_ref()?)))
    else {
        return Err(hinted(
            "there is no verdict here to approve from",
            "Run `landgate check` on the change first.",
        ));
    };
    let mut problems =
        args.ids.iter().map(|id| approvable(verdict, id)).collect::<Result<Vec<_>>>()?;
    problems.sort_by_key(|problem| &problem.id);
    problems.dedup_by_key(|problem| &problem.id);
    for problem in &problems {
        terminal::note(&terminal::plain(&describe(problem)));
    }
    let policy = Policy::load(&git, &subject.base_tree)?;
    let done = if let Some(approvers) = Signers::approvers(&git, &subject.base_tree, &policy)? {
        sign(&git, args, subject, &problems, &approvers)?
    } else {
        confirm()?;
        let by = git
            .query(&["config", "user.email"])?
            .unwrap_or_else(|| "someone at the terminal".to_owned());
        for problem in &problems {
            approval::confirm(&git, &problem.id, &by, reason)?;
        }
        "Approved, unsigned: it counts on this machine only.".to_owned()
    };
    terminal::print(&terminal::plain(&format!("{done} Run `landgate check` again.\n")))?;
    Ok(Exit::Pass)
}

fn approvable<'a>(verdict: &'a Verdict, id: &str) -> Result<&'a Problem> {
    let id = id.to_lowercase();
    let mut fitting = verdict.problems.iter().filter(|it| id.len() >= 6 && it.id.starts_with(&id));
    let problem = fitting.next().ok_or_else(|| {
        hinted(
            format!("the last verdict has no problem {id}"),
            "Run `landgate check`, and copy the id that it prints.",
        )
    })?;
    if fitting.any(|other| other.id != problem.id) {
        Err(hinted(format!("{id} fits more than one problem"), "Give the whole id."))
    } else if problem.reason == Reason::SecurityOpen {
        Err(hinted(format!("{id} is a security finding, which cannot be approved"), &problem.hint))
    } else if !problem.can_be_approved() {
        Err(hinted(
            format!("{id} is at the level `{}`, and only a block can be approved", problem.level),
            &problem.hint,
        ))
    } else {
        Ok(problem)
    }
}

fn describe(problem: &Problem) -> String {
    let mut lines = vec![format!("{} {}: {}", problem.id, problem.reason, problem.message)];
    if let Some(expectation) = &problem.expectation {
        for (sign, side) in [('-', &expectation.old), ('+', &expectation.new)] {
            lines.extend(
                side.iter().flat_map(|it| it.lines()).map(|line| format!("  {sign} {line}")),
            );
        }
    }
    lines.join("\n")
}

fn sign(
    git: &Git,
    args: &Args,
    subject: &Subject,
    problems: &[&Problem],
    approvers: &Signers,
) -> Result<String> {
    let (name, tip) = carrier(git, subject)?;
    let key = Key::find(git, args.key.as_deref())?;
    let (message, signer) = approval::sign(problems, args.reason.trim(), &key, approvers)?;
    let signer = signer.ok_or_else(|| {
        hinted(
            format!("this key is not among the approvers of {}", subject.target),
            "Pass --key with a listed key, or ask one of the approvers.",
        )
    })?;
    let commits = git.messages(&subject.base, &tip)?;
    let authors =
        Authors::of_commits(git, &subject.base_tree, &commits, !subject.uncommitted.is_empty())?;
    if !signer.may_approve(&authors) {
        return Err(hinted(
            format!("{} is an author of this change", signer.name),
            "Ask another approver.",
        ));
    }
    let commit = git.append_empty_commit(&name, &tip, &message)?;
    Ok(format!("Approved by {} in the commit {}.", signer.name, commit.short()))
}

/// The ref that holds the checked change, and its tip.
fn carrier(git: &Git, subject: &Subject) -> Result<(String, Commit)> {
    let branch = subject.branch.iter().map(|branch| format!("refs/heads/{branch}"));
    for name in branch.chain(["HEAD".to_owned()]) {
        if let Some(tip) = git.commit(&name)?
            && git.is_ancestor(&subject.head, &tip)?
        {
            return Ok((name, tip));
        }
    }
    Err(hinted(
        "no local branch holds the change that was last checked, so nothing can carry the approval",
        "Check the change's branch out, and run `landgate check` again.",
    ))
}

fn confirm() -> Result<()> {
    if !std::io::stdin().is_terminal() {
        return Err(hinted(
            "the base lists no approvers, so an approval has to be confirmed at a terminal",
            "Ask a person to run this command, or land their key in .landgate/approvers.",
        ));
    }
    terminal::note("Approve, on this machine only? Type yes:");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    if !matches!(answer.trim().to_lowercase().as_str(), "yes" | "y") {
        return Err(hinted("nothing was approved", "Run it again and answer yes to approve."));
    }
    Ok(())
}
