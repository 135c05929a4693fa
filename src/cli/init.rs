//! `landgate init`.

use anyhow::Result;
use strum::IntoEnumIterator;

use super::Exit;
use crate::error::hinted;
use crate::git::Git;
use crate::hook::host::Host;
use crate::hook::landing::Gate;
use crate::setup::plan::Plan;
use crate::setup::{agents, ci, git_hook, rules, trust};
use crate::{policy, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The agents to hook [default: those with settings here or in your home folder]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "AGENT")]
    agent: Vec<Host>,
    /// Add the CI job, for GitHub or GitLab
    #[arg(long)]
    ci: bool,
    /// Add a starter set of conformance rules
    #[arg(long)]
    rules: bool,
    /// Add the trust tiers file
    #[arg(long)]
    trust: bool,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the hooks out again. The policy and stored verdicts stay
    #[arg(long, conflicts_with_all = ["ci", "rules", "trust"])]
    uninstall: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = Git::current()?;
    let mut plan = Plan::new(&git.root);
    if args.uninstall {
        uninstall(&git, args, &mut plan)?;
    } else if git.bare {
        install_on_server(&git, args, &mut plan)?;
    } else {
        install(&git, args, &mut plan)?;
    }
    let mut lines = plan.describe();
    if lines.is_empty() {
        lines.push("Nothing to change.".to_owned());
    } else if args.dry_run {
        lines = lines.iter().map(|line| format!("would {line}")).collect();
    } else {
        plan.apply()?;
    }
    if !args.dry_run && !plan.notes.is_empty() {
        lines.push(String::new());
        lines.append(&mut plan.notes);
    }
    terminal::print(&terminal::plain(&(lines.join("\n") + "\n")))?;
    Ok(Exit::Pass)
}

fn install(git: &Git, args: &Args, plan: &mut Plan) -> Result<()> {
    plan.add_policy()?;
    git_hook::install(git, plan)?;
    for host in if args.agent.is_empty() { agents::found(&git.root) } else { args.agent.clone() } {
        agents::install(&git.root, host, plan)?;
    }
    plan.add(rules::addition(git, args.rules)?)?;
    if args.ci {
        plan.add(ci::addition(git)?)?;
    }
    if args.trust {
        plan.add(trust::addition(git)?)?;
    }
    if !Gate::client(git.clone())?.is_gated() {
        plan.notes.push(format!(
            "Commit the new files. The gate is on once {} has landed on the default branch; `landgate doctor` tests it.",
            policy::FILE
        ));
    }
    Ok(())
}

fn install_on_server(git: &Git, args: &Args, plan: &mut Plan) -> Result<()> {
    if args.ci || args.rules || args.trust || !args.agent.is_empty() {
        return Err(hinted(
            "a bare repository takes only the server's hook",
            "Run `landgate init` here without options, and with them in a clone.",
        ));
    }
    plan.notes.push("Name the keys that may sign verdicts with `git config landgate.signers PATH`; `landgate doctor` tests it.".to_owned());
    git_hook::install(git, plan)
}

fn uninstall(git: &Git, args: &Args, plan: &mut Plan) -> Result<()> {
    if args.agent.is_empty() {
        git_hook::uninstall(git, plan)?;
    }
    for host in Host::iter().filter(|host| args.agent.is_empty() || args.agent.contains(host)) {
        agents::uninstall(&git.root, host, plan)?;
    }
    Ok(())
}
