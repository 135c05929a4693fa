//! What `doctor` tests. A hook counts as installed only when starting it really refuses.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde_json::Value;

use super::{agents, git_hook, rules};
use crate::error::hint_of;
use crate::git::{Git, Tree};
use crate::hook::host::{Host, MARK, starts_gate, switched_off};
use crate::hook::landing::Gate;
use crate::hook::{PROBE, PROBE_ANSWER, place};
use crate::policy::{self, Policy};
use crate::sign::{Signers, attestation};
use crate::{engine, process};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    Ok,
    Warn,
    Fail,
}

pub struct Finding {
    pub health: Health,
    pub subject: String,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, health: Health, subject: &str, message: impl Into<String>, fix: &str) {
        let fix = (!fix.is_empty()).then(|| fix.to_owned());
        self.0.push(Finding { health, subject: subject.to_owned(), message: message.into(), fix });
    }

    fn ok(&mut self, subject: &str, message: impl Into<String>) {
        self.add(Health::Ok, subject, message, "");
    }

    /// The value, or else a failure with the error's own fix.
    fn attempt<T>(&mut self, subject: &str, result: Result<T>) -> Option<T> {
        let fail = |error: anyhow::Error| {
            let fix =
                hint_of(&error).unwrap_or("Correct the cause, and run `landgate doctor` again.");
            self.add(Health::Fail, subject, format!("{error:#}"), fix);
        };
        result.map_err(fail).ok()
    }
}

pub fn examine(git: &Git) -> Result<Vec<Finding>> {
    let mut found = Findings::default();
    let gate = if git.bare { Gate::server(git.clone())? } else { Gate::client(git.clone())? };
    if git.shallow {
        found.add(Health::Fail, "git", "this clone is shallow", "Run `git fetch --unshallow`.");
    }
    let landed = landed_policy(&gate, &mut found)?;
    if git.bare {
        if let Some(default) = &gate.default
            && found.attempt("signers", attestation::signers(git, &default.tip, None)).is_some()
        {
            found.ok(
                "signers",
                format!("trusted keys are listed for {}", attestation::server_name(git)?),
            );
        }
        git_hooks(git, &mut found)?;
        return Ok(found.0);
    }
    let local = fs::read(git.root.join(policy::FILE)).ok().and_then(|bytes| {
        // The same slip in both copies is reported once.
        let is_known = landed.is_none() && gate.is_gated();
        if is_known {
            Policy::parse(&bytes).ok()
        } else {
            found.attempt("policy", Policy::parse(&bytes))
        }
    });
    if let Some((tree, policy)) = &landed {
        approvers(git, tree, policy, &mut found);
    }
    // The working tree, so that what `init` has just written is seen before it lands.
    if let Some(head) = git.commit("HEAD")? {
        let tree = git.tree_of(&git.snapshot(&head)?)?;
        let policy = local.or(landed.map(|(_, policy)| policy)).unwrap_or_default();
        runners(git, &tree, &policy, &mut found);
        for (cause, fix) in
            found.attempt("rules", rules::ailments(git, &tree, &policy)).unwrap_or_default()
        {
            found.add(Health::Fail, "rules", cause, &fix);
        }
    }
    git_hooks(git, &mut found)?;
    for host in agents::found(&git.root) {
        let result = agent(git, host, &mut found);
        found.attempt(&host.to_string(), result);
    }
    Ok(found.0)
}

fn landed_policy(gate: &Gate, found: &mut Findings) -> Result<Option<(Tree, Policy)>> {
    let Some(default) = &gate.default else {
        let fix = "Commit to main, or run `git remote set-head origin --auto`.";
        found.add(Health::Fail, "policy", "there is no default branch", fix);
        return Ok(None);
    };
    let tree = gate.git.tree_of(&default.tip)?;
    let Some(policy) = found.attempt("policy", Policy::load(&gate.git, &tree)) else {
        return Ok(None);
    };
    let (file, branch) = (policy::FILE, &default.name);
    if policy.adopted {
        found.ok("policy", format!("{file} on {branch} is valid"));
    } else if gate.git.root.join(file).exists() {
        let message =
            format!("{file} has not landed on {branch}, so the hooks let everything through");
        found.add(Health::Warn, "policy", message, "Commit it, land it, and fetch.");
    } else {
        found.add(
            Health::Fail,
            "policy",
            format!("{branch} has no {file}"),
            "Run `landgate init` in a clone, and land what it writes.",
        );
    }
    Ok(Some((tree, policy)))
}

fn approvers(git: &Git, tree: &Tree, policy: &Policy, found: &mut Findings) {
    let state = Signers::approvers(git, tree, policy).and_then(|list| match list {
        Some(_) => process::capture(Command::new("ssh-keygen").arg("-?"), b"")
            .map(|_| "approvals are signed"),
        None => Ok("none are listed, so approvals are unsigned and stay on one machine"),
    });
    if let Some(state) = found.attempt("approvers", state) {
        found.ok("approvers", state);
    }
}

fn runners(git: &Git, tree: &Tree, policy: &Policy, found: &mut Findings) {
    let Some(projects) = found.attempt("runner", engine::runners(git, tree, policy)) else {
        return;
    };
    if projects.is_empty() {
        let message = "no project was found, so a change of code would be undecided";
        found.add(
            Health::Warn,
            "runner",
            message,
            "Name the test command under [[runner]] in landgate.toml.",
        );
    }
    for (project, version) in projects {
        if let Some(version) = found.attempt("runner", version.with_context(|| project.clone())) {
            found.ok("runner", format!("{project}: {version}"));
        }
    }
}

fn git_hooks(git: &Git, found: &mut Findings) -> Result<()> {
    git_hook(git, "", found)?;
    // A relative core.hooksPath is looked up in each working tree, and git is silent where it is missing.
    if git.bare || git.hooks_folder()?.starts_with(&git.common_dir) {
        return Ok(());
    }
    for root in git.worktrees()?.iter().filter(|root| **root != git.root) {
        if let Some(other) = Git::discover(root)? {
            git_hook(&other, &format!(" in {}", root.display()), found)?;
        }
    }
    Ok(())
}

fn git_hook(git: &Git, place: &str, found: &mut Findings) -> Result<()> {
    let (name, script) = (git_hook::name(git), git_hook::script(git)?);
    // Another tool's hook is not started unless the gate comes first in it: it may run a whole suite.
    if !fs::read(&script).unwrap_or_default().contains_str(MARK) {
        found.add(
            Health::Fail,
            name,
            format!("the hook is not installed{place}"),
            "Run `landgate init` there.",
        );
        return Ok(());
    }
    let mut command = git.command(&["hook", "run", name]);
    if !git.bare {
        command.args(["--", "origin", "origin"]);
    }
    match probe(&mut command, |code| code != 0)? {
        Ok(()) => found.ok(name, format!("git starts the hook{place}, and it can refuse")),
        Err(said) => found.add(
            Health::Fail,
            name,
            format!("git does not get a refusal from {}{place}: {said}", script.display()),
            "Put landgate on PATH and run `landgate init`. If a hook manager owns the folder, run its install step too.",
        ),
    }
    Ok(())
}

fn agent(git: &Git, host: Host, found: &mut Findings) -> Result<()> {
    let subject = &host.to_string();
    let read = |path: &Path| agents::parse(host, &fs::read_to_string(path).unwrap_or_default());
    let path = git.root.join(host.settings());
    let settings = read(&path)?;
    let entries = settings["hooks"][host.event()].as_array().into_iter().flatten();
    let Some(entry) = entries.into_iter().find(|it| starts_gate(it)) else {
        let message = format!("{} does not start the gate", host.settings());
        found.add(Health::Warn, subject, message, &format!("Run `landgate init --agent {host}`."));
        return Ok(());
    };
    let home = std::env::home_dir().unwrap_or_default().join(host.settings());
    let others = [path.clone(), path.with_file_name("settings.local.json"), home];
    if let Some(off) = others.iter().find(|it| read(it).is_ok_and(|it| switched_off(&it))) {
        found.add(
            Health::Fail,
            subject,
            format!("{} switches hooks off", off.display()),
            "Take that setting out.",
        );
        return Ok(());
    }
    let reinstall = format!(
        "run `landgate init --uninstall --agent {host}` and `landgate init --agent {host}`"
    );
    if let Some(tool) = unmatched(host, entry) {
        found.add(
            Health::Fail,
            subject,
            format!("the hook's matcher leaves out {tool}"),
            &format!("Add it, or {reinstall}."),
        );
        return Ok(());
    }
    let mut command = Command::new("sh");
    command.arg("-c").arg(command_in(entry).unwrap_or_default()).current_dir(&git.root);
    if let Err(said) = probe(&mut command, |code| code == 2)? {
        let fix = format!("Put landgate on PATH. If it is there, {reinstall}.");
        found.add(
            Health::Fail,
            subject,
            format!("the hook's command does not refuse: {said}"),
            &fix,
        );
        return Ok(());
    }
    let fired = place::fired(&git.common_dir, host).metadata().and_then(|it| it.modified());
    if let Some(when) = fired.ok().and_then(|time| jiff::Timestamp::try_from(time).ok()) {
        found.ok(
            subject,
            format!("the hook can refuse, and the agent last started it at {when:.0}"),
        );
    } else {
        let step =
            agents::trust_step(host).unwrap_or("Accept the agent's prompt to trust this folder.");
        let fix = format!("{step} Then have the agent run any command here.");
        found.add(
            Health::Warn,
            subject,
            "the hook can refuse, but the agent has not started it yet",
            &fix,
        );
    }
    Ok(())
}

/// The host's shell tool, if the entry's matcher would not fire on it.
fn unmatched(host: Host, entry: &Value) -> Option<&'static str> {
    let tool = match host {
        Host::Claude | Host::Codex => "Bash",
        Host::Cursor => "Shell",
        Host::Gemini => "run_shell_command",
        Host::Copilot => "bash",
    };
    let matcher = entry["matcher"].as_str().filter(|it| *it != "*")?;
    (!regex::Regex::new(matcher).is_ok_and(|it| it.is_match(tool))).then_some(tool)
}

fn command_in(entry: &Value) -> Option<&str> {
    match entry {
        Value::Array(items) => items.iter().find_map(command_in),
        Value::Object(fields) => fields.values().find_map(command_in),
        other => other.as_str().filter(|text| text.contains(MARK)),
    }
}

/// Start a hook so that it must refuse. If it does not, what it said instead.
fn probe(command: &mut Command, refuses: impl Fn(i32) -> bool) -> Result<Result<(), String>> {
    let output = process::capture(command.env(PROBE, "1"), b"")?;
    let said = [output.stderr, output.stdout].concat();
    if said.contains_str(PROBE_ANSWER) && output.status.code().is_some_and(refuses) {
        return Ok(Ok(()));
    }
    let last = said.trim().lines().next_back().unwrap_or(b"no output");
    Ok(Err(format!("{} ({})", last.as_bstr(), output.status)))
}
