//! Approvals made with `landgate approve`.
//!
//! An approval names problem ids, which are hashes of the problems' content and of no commit. It
//! therefore survives a rebase, and lapses when what was approved changes.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::disk::{read_if_present, write_atomically};
use crate::git::{Git, Message};
use crate::prose::flatten;
use crate::sign::envelope::{Envelope, Kind};
use crate::sign::{Authors, Key, Signer, Signers};
use crate::store::Store;
use crate::verdict::{Approval, ApprovalRoute, Problem};

const KIND: Kind =
    Kind { payload_type: "application/vnd.landgate.approval+json", namespace: "landgate-approval" };
const TRAILER: &str = "Landgate-Approval:";
const VERSION: u32 = 1;

/// What an approver signs.
#[derive(Serialize, Deserialize)]
struct Statement {
    version: u32,
    problems: Vec<String>,
    reason: String,
}

/// What is kept of an approval that was confirmed at a terminal.
#[derive(Serialize, Deserialize)]
struct Confirmed {
    version: u32,
    by: String,
    reason: String,
}

/// The approvals that count for this change, each with the id of the problem that it covers.
pub fn find(git: &Git, change: &Change, problems: &[Problem]) -> Result<Vec<(String, Approval)>> {
    let ids = || problems.iter().filter(|it| it.can_be_approved()).map(|it| &it.id);
    let mut signed = carried(&change.commits);
    signed.retain(|(statement, _)| ids().any(|id| statement.problems.contains(id)));
    let mut unsigned = Vec::new();
    for id in ids() {
        unsigned.extend(confirmed(git, id)?.map(|approval| (id.clone(), approval)));
    }
    if signed.is_empty() && unsigned.is_empty() {
        return Ok(Vec::new());
    }
    let Some(approvers) = Signers::approvers(git, &change.base_tree, &change.policy)? else {
        return Ok(unsigned);
    };
    let authors = Authors::of(git, change)?;
    let mut found = Vec::new();
    for (Statement { problems, reason, .. }, envelope) in signed {
        if let Some(signer) =
            envelope.signer(KIND, &approvers)?.filter(|it| it.may_approve(&authors))
        {
            let approval = Approval { by: signer.name, reason, route: ApprovalRoute::Signed };
            found.extend(problems.into_iter().map(|id| (id, approval.clone())));
        }
    }
    Ok(found)
}

/// The message of a commit that carries a signed approval, and who `approvers` take its signer for.
pub fn sign(
    problems: &[&Problem],
    reason: &str,
    key: &Key,
    approvers: &Signers,
) -> Result<(String, Option<Signer>)> {
    let ids: Vec<String> = problems.iter().map(|it| it.id.clone()).collect();
    // Problems' messages and number signs stay out of the plain text, where "fixes #1" is a claim.
    let listed: Vec<String> =
        problems.iter().map(|it| format!("{} {}", it.id, it.reason)).collect();
    let subject = if let [id] = &ids[..] { id.clone() } else { format!("{} problems", ids.len()) };
    let statement = Statement { version: VERSION, problems: ids, reason: reason.to_owned() };
    let envelope = Envelope::seal(KIND, &serde_json::to_vec(&statement)?, key)?;
    let sealed = serde_json::to_string(&envelope)?;
    let reason = flatten(reason).replace('#', "no. ");
    let message = format!(
        "Approve {subject}\n\n{}\n\nReason: {reason}\n{TRAILER} {sealed}",
        listed.join("\n")
    );
    Ok((message, envelope.signer(KIND, approvers)?))
}

/// Keep an unsigned approval, which no commit carries and so no other machine sees.
pub fn confirm(git: &Git, id: &str, by: &str, reason: &str) -> Result<()> {
    let record = Confirmed { version: VERSION, by: by.to_owned(), reason: reason.to_owned() };
    write_atomically(&record_path(git, id), &serde_json::to_vec(&record)?)
}

fn confirmed(git: &Git, id: &str) -> Result<Option<Approval>> {
    let Some(bytes) = read_if_present(&record_path(git, id))? else { return Ok(None) };
    let record = serde_json::from_slice(&bytes).ok().filter(|it: &Confirmed| it.version == VERSION);
    Ok(record.map(|it| Approval { by: it.by, reason: it.reason, route: ApprovalRoute::Unsigned }))
}

fn record_path(git: &Git, id: &str) -> PathBuf {
    Store::of(git).folder.join("approvals").join(format!("{id}.json"))
}

/// The approvals in commit messages, not yet verified. A squash may have indented them.
fn carried(commits: &[Message]) -> Vec<(Statement, Envelope)> {
    let lines = commits.iter().flat_map(|commit| commit.text.lines());
    let read = |line: &str| {
        let envelope: Envelope = serde_json::from_str(line.trim().strip_prefix(TRAILER)?).ok()?;
        let statement: Statement = serde_json::from_slice(&envelope.payload(KIND)?).ok()?;
        (statement.version == VERSION).then_some((statement, envelope))
    };
    lines.filter_map(read).collect()
}
