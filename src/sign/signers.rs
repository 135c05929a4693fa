//! Lists of trusted keys, in OpenSSH's allowed-signers format.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;

use super::{Authors, keygen, temporary};
use crate::error::hinted;
use crate::git::{Git, Tree};
use crate::policy::Policy;
use crate::process;

const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Signers {
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
struct Line {
    text: String,
    names: Vec<String>,
    key: Vec<u8>,
    authority: bool,
}

/// The holder of a listed key.
#[derive(Clone, Debug)]
pub struct Signer {
    /// The name under which the signature verified.
    pub name: String,
    /// Every name that the list gives this key.
    pub names: Vec<String>,
    /// Whether the list holds nobody else.
    pub sole: bool,
}

impl Signer {
    fn is_among(&self, authors: &Authors) -> bool {
        self.names.iter().any(|name| authors.includes(name))
    }

    /// Whether this is someone other than the authors, or the only approver that there is.
    pub fn may_approve(&self, authors: &Authors) -> bool {
        self.sole || !self.is_among(authors)
    }
}

impl Signers {
    /// The approvers of a tree, which must be the base's. `None` when it lists none.
    pub fn approvers(git: &Git, tree: &Tree, policy: &Policy) -> Result<Option<Self>> {
        let paths = policy.approvals.files();
        let contents = git.read_all(paths.iter().map(|path| format!("{tree}:{path}")))?;
        let mut lines = Vec::new();
        for (path, content) in paths.iter().zip(contents) {
            match content {
                Some(bytes) => lines.extend(Self::parse(path, &bytes)?.lines),
                // Falling back to unsigned approvals would make a typing slip loosen the rules.
                None if policy.approvals.file.is_some() => {
                    return Err(hinted(
                        format!(
                            "the policy names {path} as the approvers file, but the base has no such file"
                        ),
                        "Add the file on the target branch, or correct `file` under [approvals].",
                    ));
                }
                None => {}
            }
        }
        Ok((!lines.is_empty()).then_some(Self { lines }))
    }

    /// Read a list. `file` is its name in messages.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        let hint =
            "Write one key a line, with its holder first: `name@example.com ssh-ed25519 AAAA…`.";
        if bytes.len() > MAX_BYTES {
            return Err(hinted(format!("{file} is larger than 1 MiB"), hint));
        }
        let text = bytes.to_str_lossy();
        let rows = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let lines = rows.filter(|(row, _)| !row.is_empty() && !row.starts_with('#')).map(
            |(row, number)| {
                Line::parse(row).ok_or_else(|| {
                    hinted(
                        format!("{file}:{number} is not a name followed by a public SSH key"),
                        hint,
                    )
                })
            },
        );
        Ok(Self { lines: lines.collect::<Result<_>>()? })
    }

    /// Who signed `message`, or `None` unless it is a good signature by a listed key.
    pub fn verify(
        &self,
        namespace: &str,
        message: &[u8],
        signature: &str,
    ) -> Result<Option<Signer>> {
        let Some(key) = key_in(signature) else { return Ok(None) };
        let signature = temporary(signature.replace('\r', "").as_bytes())?;
        // Line by line, because `find-principals` stops at the first line with the key, whatever
        // namespaces that line allows.
        for line in self.lines.iter().filter(|line| line.authority || line.key == key) {
            let list = temporary(format!("{}\n", line.text).as_bytes())?;
            let run = |verb, args: &[&str], input| {
                let mut command = keygen(verb);
                command.arg("-f").arg(list.path()).arg("-s").arg(signature.path()).args(args);
                process::capture(&mut command, input)
            };
            let mut names = line.names.clone();
            if line.authority {
                let found = run("find-principals", &[], b"")?.stdout;
                names = found.to_str_lossy().lines().map(str::to_owned).collect();
            }
            let Some(name) = names.first().cloned() else { continue };
            if run("verify", &["-n", namespace, "-I", &name], message)?.status.success() {
                let same_key = self.lines.iter().filter(|other| other.key == key);
                names.extend(same_key.flat_map(|other| other.names.clone()));
                names.sort();
                names.dedup();
                let is_theirs = |other: &Line| {
                    let is_listed =
                        |it: &String| names.iter().any(|name| name.eq_ignore_ascii_case(it));
                    !other.authority && (other.key == key || other.names.iter().all(is_listed))
                };
                return Ok(Some(Signer { sole: self.lines.iter().all(is_theirs), name, names }));
            }
        }
        Ok(None)
    }
}

impl Line {
    fn parse(text: &str) -> Option<Self> {
        let (names, rest) = match text.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => text.split_once([' ', '\t'])?,
        };
        let words: Vec<&str> = rest.split_whitespace().collect();
        // A key's bytes begin with the name of its type, which tells it from options and comments.
        let (at, key) = words.windows(2).enumerate().find_map(|(at, pair)| {
            let key = STANDARD.decode(pair[1]).ok()?;
            (field(&key)? == pair[0].as_bytes()).then_some((at, key))
        })?;
        let mut options = words[..at].iter().flat_map(|word| word.split(','));
        Some(Self {
            text: text.to_owned(),
            names: names
                .split(',')
                .filter(|it| !it.is_empty() && !it.starts_with('!'))
                .map(str::to_owned)
                .collect(),
            key,
            authority: options.any(|option| option.eq_ignore_ascii_case("cert-authority")),
        })
    }
}

/// The public key inside an armoured signature, after its magic word and version.
fn key_in(signature: &str) -> Option<Vec<u8>> {
    let body: String =
        signature.lines().map(str::trim).filter(|it| !it.starts_with("-----")).collect();
    let bytes = STANDARD.decode(body).ok()?;
    field(bytes.strip_prefix(b"SSHSIG")?.get(4..)?).map(<[u8]>::to_vec)
}

/// The first length-prefixed string of SSH's wire format.
fn field(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.get(..usize::try_from(u32::from_be_bytes(*length)).ok()?)
}
