//! Hooks, approvals, signed verdicts, `init` and `doctor`.

mod approve;
mod calls;
mod hosts;
mod push;
mod server;
mod setup;

use serde_json::{Value, json};

use crate::repo::{BIN, Ran, Repo};

/// A gated repository with a bare `origin` at `../acme/shop.git`. The branch `change` is one commit
/// ahead of `main`. It alters only prose, so a check passes without a test runner.
fn gated(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(&[&[("landgate.toml", ""), ("docs/guide.md", "Old.\n")], files].concat());
    repo.sh("git init -q --bare -b main ../acme/shop.git
        git remote add origin \"$HOME/acme/shop.git\"
        git push -qu origin main
        git remote set-head origin main");
    repo.write("docs/guide.md", "New.\n").commit("Reword the guide");
    repo
}

fn hook(repo: &Repo, host: &str, event: &Value) -> Ran {
    Ran::of(repo.command(BIN).args(["hook", host]), &event.to_string())
}

fn tool(repo: &Repo, name: &str, input: &Value) -> Ran {
    let event = json!({ "hook_event_name": "PreToolUse", "cwd": repo.root, "tool_name": name, "tool_input": input });
    hook(repo, "claude", &event)
}

fn bash(repo: &Repo, line: &str) -> Ran {
    tool(repo, "Bash", &json!({ "command": line }))
}

/// A shell line that may fail.
fn attempt(repo: &Repo, line: &str) -> Ran {
    Ran::of(repo.command("bash").env("GIT_EDITOR", "true").args(["-c", line]), "")
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, words: &str) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(ran.code == code && said.contains(words), "expected {code} and {words:?}: {ran:#?}");
}

/// The commands that a refusal prints between backticks.
fn advice(ran: &Ran) -> Vec<&str> {
    ran.stderr.split('`').skip(1).step_by(2).collect()
}

/// Make the key `../NAME`, and give its line for a list of signers.
fn key(repo: &Repo, name: &str) -> String {
    let public =
        repo.sh(&format!("ssh-keygen -q -t ed25519 -N '' -f ../{name}; cat ../{name}.pub"));
    format!("{name}@example.com {public}\n")
}
