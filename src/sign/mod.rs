//! SSH signatures, made and checked by `ssh-keygen -Y`, so that agents, hardware keys and
//! certificates work as they do for git.
//!
//! Each kind of statement has a namespace of its own, so a signature on one is worthless on another.

pub mod attestation;
mod authors;
pub mod envelope;
mod signers;
#[cfg(test)]
mod tests;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use tempfile::NamedTempFile;

use crate::error::hinted;
use crate::git::Git;
use crate::process;
pub use authors::Authors;
pub use signers::{Signer, Signers};

/// A key to sign with.
pub enum Key {
    /// A private key, or a public key whose other half is in `ssh-agent`.
    File(PathBuf),
    /// The text of a public key whose other half is in `ssh-agent`.
    Literal(String),
}

impl Key {
    /// The key asked for, else git's SSH signing key, else the usual one in `~/.ssh`.
    pub fn find(git: &Git, asked: Option<&Path>) -> Result<Self> {
        if let Some(path) = asked {
            return Ok(Self::File(path.to_owned()));
        }
        if git.query(&["config", "gpg.format"])?.as_deref() == Some("ssh")
            && let Some(value) = git.query(&["config", "--type=path", "user.signingkey"])?
        {
            let literal =
                value.strip_prefix("key::").or(value.starts_with("ssh-").then_some(&value));
            return Ok(literal.map_or_else(
                || Self::File(git.root.join(&value)),
                |it| Self::Literal(it.to_owned()),
            ));
        }
        let folder = std::env::home_dir().unwrap_or_default().join(".ssh");
        let usual = ["id_ed25519", "id_ed25519_sk", "id_ecdsa", "id_ecdsa_sk", "id_rsa"];
        let found = usual.iter().map(|name| folder.join(name)).find(|path| path.exists());
        found.map(Self::File).ok_or_else(|| {
            hinted(
                "there is no SSH key to sign with",
                "Pass --key PATH, or set git's `gpg.format` to ssh and its `user.signingkey`.",
            )
        })
    }

    /// An armoured signature of `message`.
    pub fn sign(&self, namespace: &str, message: &[u8]) -> Result<String> {
        let literal;
        let path = match self {
            Self::File(path) => path.as_path(),
            Self::Literal(text) => {
                literal = temporary(text.as_bytes())?;
                literal.path()
            }
        };
        let mut command = keygen("sign");
        command.args(["-n", namespace, "-f"]).arg(path);
        if std::io::stdin().is_terminal() && std::env::var_os("SSH_ASKPASS_REQUIRE").is_none() {
            // With the message on its input, ssh-keygen would look for a graphical prompt.
            command.env("SSH_ASKPASS_REQUIRE", "never");
        }
        let output = process::capture(&mut command, message)?;
        if !output.status.success() {
            return Err(hinted(
                format!("cannot sign with {}: {}", path.display(), output.stderr.trim().as_bstr()),
                "Pass --key with a private SSH key that only you can read, or with a public key that is in ssh-agent.",
            ));
        }
        Ok(output.stdout.to_str_lossy().into_owned())
    }
}

fn keygen(verb: &str) -> Command {
    let mut command = Command::new("ssh-keygen");
    command.args(["-Y", verb]);
    command
}

fn temporary(content: &[u8]) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new().context("cannot make a temporary file")?;
    file.write_all(content).context("cannot write a temporary file")?;
    Ok(file)
}
