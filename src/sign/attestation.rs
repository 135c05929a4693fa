//! Signed verdicts: in-toto statements, one git ref each.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::envelope::{Envelope, Kind};
use super::{Key, Signer, Signers};
use crate::change::Claim;
use crate::digest::{sha256, short_id};
use crate::error::hinted;
use crate::git::{Commit, Git, Tree};
use crate::policy::PolicyDigest;
use crate::policy::enforcement::SIGNERS;
use crate::verdict::Verdict;

pub const REFS: &str = "refs/landgate/verdicts/";
const FILE: &str = "verdict.dsse.json";
const KIND: Kind =
    Kind { payload_type: "application/vnd.in-toto+json", namespace: "landgate-verdict" };
const STATEMENT: &str = "https://in-toto.io/Statement/v1";
const PREDICATE: &str = "urn:landgate:verdict:v1";
const MAX_BYTES: usize = 64 << 10;
const MAX_PER_TREE: usize = 256;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Subject>,
    predicate_type: String,
    predicate: Predicate,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    digest: BTreeMap<String, String>,
}

/// Decisions and checks are text, so that a later release's names do not stop this one reading it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Predicate {
    repository: String,
    #[serde(rename = "ref")]
    name: String,
    base: Commit,
    policy: PolicyDigest,
    gate_version: String,
    decision: String,
    partial: bool,
    claim: Option<Claim>,
    checks: BTreeMap<String, String>,
    /// The SHA-256 of the whole verdict as compact JSON.
    verdict: String,
}

/// The update that a signed verdict has to be about.
pub struct Wanted {
    pub repository: String,
    /// The full name of the ref.
    pub name: String,
    pub base: Commit,
    pub tree: Tree,
    pub policy: PolicyDigest,
    pub claim: Option<Claim>,
}

impl Wanted {
    /// Sign `verdict` for this update. Gives the new ref and the envelope.
    pub fn sign(&self, git: &Git, verdict: &Verdict, key: &Key) -> Result<(String, Vec<u8>)> {
        let checks = verdict.checks.iter().map(|it| (it.name.to_string(), it.status.to_string()));
        let statement = Statement {
            kind: STATEMENT.to_owned(),
            subject: vec![Subject {
                digest: [("gitTree".to_owned(), self.tree.to_string())].into(),
            }],
            predicate_type: PREDICATE.to_owned(),
            predicate: Predicate {
                repository: self.repository.clone(),
                name: self.name.clone(),
                base: self.base.clone(),
                policy: self.policy.clone(),
                gate_version: verdict.gate_version.clone(),
                decision: verdict.decision.to_string(),
                partial: verdict.partial,
                claim: verdict.change.as_ref().and_then(|it| it.claim),
                checks: checks.collect(),
                verdict: sha256(serde_json::to_vec(verdict)?),
            },
        };
        let envelope =
            serde_json::to_vec(&Envelope::seal(KIND, &serde_json::to_vec(&statement)?, key)?)?;
        // Named for its commit, so that no two signers ever race for one ref.
        let commit = git.write_link(&[], Some((FILE, &envelope)), "Signed verdict")?;
        let name = format!("{REFS}{}/{}", self.tree, short_id([commit.as_str()]));
        git.text(&["update-ref", &name, commit.as_str()])?;
        Ok((name, envelope))
    }

    /// The trusted signer of a passing verdict for this update, or why there is none.
    pub fn signer(
        &self,
        envelopes: &[Vec<u8>],
        signers: &Signers,
    ) -> Result<Result<Signer, String>> {
        let mut why = format!("none is there for the tree {}", self.tree.short());
        for bytes in envelopes {
            let read = serde_json::from_slice(bytes).ok().and_then(|envelope: Envelope| {
                Some((serde_json::from_slice(&envelope.payload(KIND)?).ok()?, envelope))
            });
            // The signature comes last because it alone costs a process. Until then the statement
            // can only be turned down.
            why = match read {
                None => "the one found cannot be read".to_owned(),
                Some((statement, envelope)) => match self.mismatch(&statement) {
                    Some(why) => why,
                    None => match envelope.signer(KIND, signers)? {
                        Some(signer) => return Ok(Ok(signer)),
                        None => "the one found is not signed by a trusted key".to_owned(),
                    },
                },
            };
        }
        Ok(Err(why))
    }

    fn mismatch(&self, statement: &Statement) -> Option<String> {
        let found = &statement.predicate;
        let is_tree = |it: &Subject| it.digest.get("gitTree") == Some(&self.tree.0);
        let fault = if statement.kind != STATEMENT || statement.predicate_type != PREDICATE {
            "is in a format that this release does not know".to_owned()
        } else if !statement.subject.iter().any(is_tree) {
            "is for another tree".to_owned()
        } else if !format!("/{}", self.repository).ends_with(&format!("/{}", found.repository)) {
            format!("is for the repository {}, not {}", found.repository, self.repository)
        } else if found.name != self.name {
            format!("is for the ref {}", found.name)
        } else if found.base != self.base {
            format!("is for the base {}, not {}", found.base.short(), self.base.short())
        } else if found.policy != self.policy {
            "is for another policy".to_owned()
        } else if found.partial {
            "is partial".to_owned()
        } else if found.decision != "pass" {
            format!("says {}", found.decision)
        } else if found.claim < self.claim {
            "does not cover what the commits claim".to_owned()
        } else {
            return None;
        };
        Some(format!("the one found {fault}"))
    }
}

/// The envelopes kept for a tree, on refs or among `arriving`.
pub fn stored(git: &Git, tree: &Tree, arriving: &[(String, Commit)]) -> Result<Vec<Vec<u8>>> {
    let folder = format!("{REFS}{tree}/");
    let kept = git.refs(&[&folder])?;
    let arriving = arriving.iter().filter(|(name, _)| name.starts_with(&folder)).map(|(_, id)| id);
    let names: Vec<String> =
        arriving.chain(kept.values()).take(MAX_PER_TREE).map(|id| format!("{id}:{FILE}")).collect();
    let small = names
        .iter()
        .zip(git.sizes(&names)?)
        .filter(|(_, size)| size.is_some_and(|it| it <= MAX_BYTES));
    Ok(git.read_all(small.map(|(name, _)| name))?.into_iter().flatten().collect())
}

/// The trusted keys: those in `file`, else in the file that git's `landgate.signers` names, else
/// those that `base` lists.
pub fn signers(git: &Git, base: &Commit, file: Option<&Path>) -> Result<Signers> {
    let configured = git.query(&["config", "--type=path", "landgate.signers"])?;
    if let Some(path) = file.map(Path::to_owned).or(configured.map(|path| git.root.join(path))) {
        let bytes =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        return Signers::parse(&path.to_string_lossy(), &bytes);
    }
    let bytes = git.read_all([format!("{base}:{SIGNERS}")])?.pop().flatten().ok_or_else(|| {
        hinted(
            format!("no key is trusted to sign verdicts: {} has no {SIGNERS}", base.short()),
            "List the keys in a file on the server, and name it with `git config landgate.signers PATH`.",
        )
    })?;
    Signers::parse(SIGNERS, &bytes)
}

/// What a clone calls the repository: git's `landgate.repository`, else the path in the remote's URL.
pub fn client_name(git: &Git, remote: &str) -> Result<String> {
    if let Some(name) = git.query(&["config", "landgate.repository"])? {
        return Ok(repository_path(&name));
    }
    let url = git.query(&["config", &format!("remote.{remote}.url")])?.ok_or_else(|| {
        hinted(
            format!("there is no remote `{remote}` to name the repository by"),
            "Pass --repository with its path on the server, such as acme/shop.",
        )
    })?;
    let local = git.root.join(&url).canonicalize();
    Ok(repository_path(&local.map_or(url, |path| path.to_string_lossy().into_owned())))
}

/// What the server calls it. A signer's name fits if this one ends with it.
pub fn server_name(git: &Git) -> Result<String> {
    let variable = |name| std::env::var(name).ok();
    let name = git
        .query(&["config", "landgate.repository"])?
        .or_else(|| variable("GL_PROJECT_PATH"))
        .or_else(|| variable("GITHUB_REPO_NAME"))
        .unwrap_or_else(|| git.common_dir.to_string_lossy().into_owned());
    Ok(repository_path(&name))
}

/// The path in a repository's URL, in lower case and without `.git`. A password never gets into it.
pub fn repository_path(url: &str) -> String {
    let path = match (url.split_once("://"), url.split_once(':')) {
        (Some((_, rest)), _) => rest.split_once('/').map_or("", |(_, path)| path),
        (None, Some((host, path))) if !host.contains('/') => path,
        _ => url,
    };
    let path = path.trim_matches('/').trim_start_matches("~/").to_lowercase();
    path.strip_suffix(".git").unwrap_or(&path).trim_end_matches('/').to_owned()
}
