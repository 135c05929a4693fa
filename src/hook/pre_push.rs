//! Git's `pre-push` hook, which sees every push with its refs already resolved.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::landing::{Gate, Standing, Update, command_line, present, short};
use crate::git::Git;
use crate::terminal;
use crate::verdict::Decision;

/// Judge the lines that git sends. A verdict that is missing is earned on the spot.
pub fn judge(git: Git, remote: &str, input: &str) -> Result<()> {
    let gate = Gate::client(git)?;
    let mut updates = Vec::new();
    for line in input.lines().filter(|line| !line.trim().is_empty()) {
        // The local side comes first and is as the user typed it, spaces and all.
        let [old, name, new, _] = line.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
            bail!("cannot read the line `{line}` from git push");
        };
        updates.push(Update { name: name.to_owned(), old: present(old), new: present(new) });
    }
    let mut landed = gate.landed();
    for update in gate.sift(updates)? {
        let accepted =
            if update.old.is_some() { gate.settled(&update.name) } else { landed.clone() };
        if let Some(proposal) = gate.demand(&update, &accepted)? {
            let name = short(&update.name);
            let base = gate.name_of(&proposal.base, &format!("refs/remotes/{remote}/{name}"));
            let args =
                proposal.check_args(&base, Some(&gate.name_of(&proposal.head, &update.name)));
            let mut standing = proposal.standing(&gate.git)?;
            let is_final = match &standing {
                Standing::Open => true,
                Standing::Missing => false,
                // A newer commit with the same tree may carry an approval.
                Standing::Closed(verdict) => {
                    let head = verdict.change.as_ref().map(|it| &it.head);
                    verdict.decision == Decision::Block && head == Some(&proposal.head)
                }
            };
            if !is_final {
                terminal::note(&terminal::plain(&format!(
                    "landgate: running `{}`",
                    command_line(&args)
                )));
                check(&gate.git, &args)?;
                standing = proposal.standing(&gate.git)?;
            }
            standing.require(&format!("pushing to {name}"), &command_line(&args))?;
        }
        landed.extend(update.new);
    }
    Ok(())
}

/// Run the check as a process of its own. In a linked worktree git hands its hooks `GIT_DIR`, by
/// which a test that runs git in a scratch folder would write to the real repository.
fn check(git: &Git, args: &[String]) -> Result<()> {
    let mut command = Command::new(std::env::current_exe().context("cannot find landgate itself")?);
    for name in git.text(&["rev-parse", "--local-env-vars"])?.lines() {
        command.env_remove(name);
    }
    // Standard output belongs to `git push --porcelain`.
    command.args(args).current_dir(&git.root).stdin(Stdio::null()).stdout(std::io::stderr());
    command.status().context("cannot start `landgate check`").map(drop)
}
