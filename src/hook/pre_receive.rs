//! Git's `pre-receive` hook. It runs no test: a protected ref moves only with a signed verdict.

use anyhow::{Result, bail};

use super::landing::{Gate, Update, command_line, present, short};
use crate::error::hinted;
use crate::git::{Commit, Git};
use crate::sign::attestation::{self, Wanted};

/// Judge the lines that git sends. One refusal rejects the whole push.
pub fn judge(git: Git, input: &str) -> Result<()> {
    let gate = Gate::server(git)?;
    let mut updates = Vec::new();
    for line in input.lines().filter(|line| !line.trim().is_empty()) {
        let [old, new, name] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("cannot read the line `{line}` from git receive-pack");
        };
        updates.push(Update { name: name.to_owned(), old: present(old), new: present(new) });
    }
    // Verdicts that arrive with the push are on no ref yet.
    let arriving: Vec<(String, Commit)> = updates
        .iter()
        .filter(|update| update.name.starts_with(attestation::REFS))
        .filter_map(|update| Some((update.name.clone(), update.new.clone()?)))
        .collect();
    updates.iter().try_for_each(|update| guard_ledger(&gate.git, update))?;
    let mut landed = gate.landed();
    for update in gate.sift(updates)? {
        let name = short(&update.name);
        let accepted = if update.old.is_some() { &[][..] } else { &landed };
        if let Some(proposal) = gate.demand(&update, accepted)? {
            let wanted = Wanted {
                repository: attestation::server_name(&gate.git)?,
                name: update.name.clone(),
                base: proposal.base.clone(),
                tree: proposal.tree.clone(),
                policy: proposal.policy.clone(),
                claim: proposal.claim,
            };
            let signers = attestation::signers(&gate.git, gate.trusted_at(&proposal.base), None)?;
            let envelopes = attestation::stored(&gate.git, &wanted.tree, &arriving)?;
            if let Err(why) = wanted.signer(&envelopes, &signers)? {
                let (base, head) = (proposal.base.short(), proposal.head.short());
                let check = command_line(&proposal.check_args(base, Some(head)));
                let full = super::landing::quoted(&update.name);
                return Err(hinted(
                    format!("{name} moves only with a signed verdict: {why}"),
                    format!(
                        "Where the signing key is, run `{check}`, `landgate attest sign --base {base} --head {head} --ref {full}` and `landgate attest push`."
                    ),
                ));
            }
        }
        landed.extend(update.new);
    }
    Ok(())
}

fn guard_ledger(git: &Git, update: &Update) -> Result<()> {
    match crate::trust::guard_update(git, &update.name, update.old.as_ref(), update.new.as_ref())? {
        Some(why) => {
            Err(hinted(why, "Fetch the ledger and add to it; its history is never rewritten."))
        }
        None => Ok(()),
    }
}
