//! Signatures, against real git and real `ssh-keygen`.

mod attestation;
mod authors;
mod keys;
mod signers;

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Key, Signers};
use crate::git::{Commit, Git};
use crate::process;

/// Marks the process in which a test's body runs.
const INSIDE: &str = "SIGN_TEST_INSIDE";

/// Run a test again in a process of its own, in a new repository that is also its home folder. Git
/// reads the environment, which a test cannot clear in a process that it shares.
fn isolated<F: FnOnce(&Git)>(prepare: impl FnOnce(&mut Command), body: F) {
    if std::env::var_os(INSIDE).is_some() {
        return body(&Git::current().unwrap());
    }
    let home = tempfile::tempdir().unwrap();
    let command = |program: &Path| {
        let mut command = Command::new(program);
        let kept = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            !["GIT", "GL_", "SSH_", "XDG_"].iter().any(|start| name.starts_with(start))
        });
        command.env_clear().envs(kept).current_dir(&home).env("HOME", home.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env(INSIDE, "1");
        command
    };
    fs::write(home.path().join(".gitconfig"), "[user]\nname = User\nemail = user@example.com\n")
        .unwrap();
    process::stdout(command(Path::new("git")).args(["init", "-qb", "main"]), b"").unwrap();
    let name = std::any::type_name::<F>()
        .trim_start_matches("landgate::")
        .trim_end_matches("::{{closure}}");
    let mut test = command(&std::env::current_exe().unwrap());
    prepare(test.args(["--exact", name]));
    let said = String::from_utf8(test.output().unwrap().stdout).unwrap();
    assert!(said.contains("ok. 1 passed"), "{said}");
}

fn in_a_repository(body: impl FnOnce(&Git)) {
    isolated(|_| {}, body);
}

/// Commit `files`, or nothing, as `author`.
fn commit(git: &Git, author: &str, message: &str, files: &[(&str, &str)]) -> Commit {
    for (path, content) in files {
        crate::disk::write_atomically(&git.root.join(path), content.as_bytes()).unwrap();
        git.text(&["add", path]).unwrap();
    }
    let author =
        format!("--author={author} <{}@example.com>", author.to_lowercase().replace(' ', "."));
    git.text(&["commit", "--allow-empty", &author, "-m", message]).unwrap();
    git.commit("HEAD").unwrap().unwrap()
}

fn configure(git: &Git, key: &str, value: &str) {
    git.text(&["config", key, value]).unwrap();
}

/// A new key, and its public half.
fn key(folder: &Path, name: &str) -> (Key, String) {
    let path = folder.join(name);
    let args = ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f"];
    process::stdout(Command::new("ssh-keygen").args(args).arg(&path), b"").unwrap();
    let public = fs::read_to_string(path.with_extension("pub")).unwrap();
    (Key::File(path), public.trim().to_owned())
}

fn list(text: &str) -> Signers {
    Signers::parse("approvers", text.as_bytes()).unwrap()
}

/// Assert an error that gives this cause and a next step.
#[track_caller]
fn assert_refused<T>(result: anyhow::Result<T>, cause: &str) {
    let Err(error) = result else { panic!("it was not refused for {cause}") };
    assert!(format!("{error:#}").contains(cause), "{error:#}");
    assert!(crate::error::hint_of(&error).is_some_and(|hint| !hint.is_empty()), "{error:#}");
}
