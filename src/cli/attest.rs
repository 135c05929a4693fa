//! `landgate attest`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use crate::change::{Change, Request, Target, target};
use crate::error::hinted;
use crate::git::Git;
use crate::hook::landing::Gate;
use crate::sign::Key;
use crate::sign::attestation::{self, REFS, Wanted};
use crate::store::{self, Store};
use crate::terminal;
use crate::verdict::{ApprovalRoute, Verdict};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sign a passing verdict. No code of the change is run
    Sign {
        #[command(flatten)]
        update: Update,
        /// The output of `check --format json` [default: the stored verdict]
        #[arg(long, value_name = "FILE")]
        verdict: Option<PathBuf>,
        /// The SSH key [default: git's signing key, else the one in ~/.ssh]
        #[arg(long, value_name = "PATH")]
        key: Option<PathBuf>,
        /// Also write the envelope to a file
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Say whether the server would accept the update
    Verify {
        #[command(flatten)]
        update: Update,
        /// The trusted keys [default: git's landgate.signers, else the landed .landgate/signers]
        #[arg(long, value_name = "FILE")]
        signers: Option<PathBuf>,
        /// An envelope to verify [default: those under refs/landgate/verdicts/]
        #[arg(long, value_name = "FILE")]
        envelope: Option<PathBuf>,
    },
    /// Send the signed verdicts to a remote
    Push {
        #[arg(default_value = "origin")]
        remote: String,
    },
}

#[derive(clap::Args)]
struct Update {
    /// What the change lands on [default: the CI's target, else the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The change
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// The branch, or the full name of the ref, that may move [default: the base's branch]
    #[arg(long = "ref", value_name = "REF")]
    name: Option<String>,
    /// The repository's path on the server [default: from the URL of origin]
    #[arg(long, value_name = "PATH")]
    repository: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = Git::current()?;
    let said = match &args.command {
        Command::Sign { update, verdict, key, output } => {
            let (change, wanted) = update.resolve(&git)?;
            let verdict = match verdict {
                Some(path) => store::read(path)?.with_context(|| format!("{} does not exist", path.display()))?,
                None => Store::of(&git).find(&change.base_tree, &wanted.tree, &wanted.policy)?.ok_or_else(|| {
                    hinted(
                        "no verdict is stored for this base and tree",
                        "Run `landgate check` with the same --base and --head, or pass --verdict FILE.",
                    )
                })?,
            };
            if let Some(fault) = unfit(&verdict, &change) {
                terminal::error(&hinted(
                    format!("this verdict cannot be signed: it {fault}"),
                    "Sign the result of a whole, passing `landgate check` of the same --base and --head.",
                ));
                return Ok(Exit::Block);
            }
            let (name, envelope) =
                wanted.sign(&git, &verdict, &Key::find(&git, key.as_deref())?)?;
            if let Some(path) = output {
                crate::disk::write_atomically(path, &envelope)?;
            }
            format!("Signed for {} of {} as {name}", wanted.name, wanted.repository)
        }
        Command::Verify { update, signers, envelope } => {
            let (_, wanted) = update.resolve(&git)?;
            let gate = Gate::client(git.clone())?;
            let envelopes = match envelope {
                Some(path) => vec![
                    std::fs::read(path)
                        .with_context(|| format!("cannot read {}", path.display()))?,
                ],
                None => attestation::stored(&git, &wanted.tree, &[])?,
            };
            match wanted.signer(
                &envelopes,
                &attestation::signers(&git, gate.trusted_at(&wanted.base), signers.as_deref())?,
            )? {
                Ok(signer) => format!(
                    "{} may move to the tree {}, signed by {}",
                    wanted.name,
                    wanted.tree.short(),
                    signer.name
                ),
                Err(why) => {
                    terminal::error(&hinted(
                        format!("no signed verdict opens {}: {why}", wanted.name),
                        format!(
                            "Run `landgate attest sign`, or fetch others' with `git fetch origin '{REFS}*:{REFS}*'`."
                        ),
                    ));
                    return Ok(Exit::Block);
                }
            }
        }
        Command::Push { remote } => {
            if git.refs(&[REFS])?.is_empty() {
                return Err(hinted(
                    "there is no signed verdict to push",
                    "Run `landgate attest sign` first.",
                ));
            }
            git.text(&["push", "--no-follow-tags", "--", remote, &format!("{REFS}*:{REFS}*")])?;
            format!("Pushed the signed verdicts to {remote}")
        }
    };
    terminal::print(&(terminal::plain(&said) + "\n"))?;
    Ok(Exit::Pass)
}

impl Update {
    fn resolve(&self, git: &Git) -> Result<(Change, Wanted)> {
        let request = Request {
            base: self.base.clone(),
            head: Some(self.head.clone()),
            ..Request::default()
        };
        let change = Change::resolve(git, &request)?;
        let name = match &self.name {
            Some(full) if full.starts_with("refs/") => full.clone(),
            Some(branch) => format!("refs/heads/{branch}"),
            None => format!("refs/heads/{}", target_branch(git, &change.target)?),
        };
        let wanted = Wanted {
            repository: match &self.repository {
                Some(path) => attestation::repository_path(path),
                None => attestation::client_name(git, "origin")?,
            },
            name,
            base: change.base.clone(),
            tree: change.candidate.clone(),
            policy: change.policy.digest.clone(),
            claim: change.claim,
        };
        Ok((change, wanted))
    }
}

fn target_branch(git: &Git, target: &Target) -> Result<String> {
    let full = git.full_name(&target.name)?;
    full.as_deref().and_then(target::branch_of).map(str::to_owned).ok_or_else(|| {
        hinted(
            format!("the base `{}` is not a branch", target.name),
            "Name the ref that may move with --ref.",
        )
    })
}

/// Why a verdict says nothing good of this change. A file comes from a job that ran the change's
/// code, so nothing in it is taken for the subject.
fn unfit(verdict: &Verdict, change: &Change) -> Option<String> {
    let Some(subject) = &verdict.change else { return Some("judged no change".to_owned()) };
    let mut decided = verdict.clone();
    decided.decide();
    let mut approvals = verdict.problems.iter().filter_map(|it| it.approval.as_ref());
    let fault = if subject.base_tree != change.base_tree {
        "is for another base"
    } else if subject.candidate != change.candidate {
        "is for another tree"
    } else if subject.policy != change.policy.digest {
        "is for another policy"
    } else if verdict.partial {
        "is partial"
    } else if !verdict.opens_merge() || !decided.opens_merge() {
        "does not pass"
    } else if subject.claim < change.claim {
        "does not cover what the commits claim"
    } else if approvals.any(|it| it.route == ApprovalRoute::Unsigned) {
        "rests on an unsigned approval, which is good on one machine only"
    } else {
        return None;
    };
    Some(fault.to_owned())
}
