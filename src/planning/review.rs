//! Recorded reviews.
//!
//! A review travels in the message of an empty commit, which leaves the reviewed tree as it is.
//! A copy stays in the git directory, so that dropping the commit does not drop its findings.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::findings::Finding;
use super::text::Unreadable;
use crate::change::Change;
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::git::{Git, Tree};
use crate::sign::{Authors, Key, Signers};
use crate::store::Store;
use crate::verdict::{CheckName, Problem};

pub const VERSION: u32 = 1;
const NAMESPACE: &str = "landgate-review";
const TRAILER: &str = "Landgate-Review: ";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub version: u32,
    pub judge: String,
    /// The candidate that was reviewed. There are two when the report lay in the working tree:
    /// one with it and one without.
    pub trees: Vec<Tree>,
    /// Whether it came from SARIF. A scanner answers only for its own findings.
    pub scanner: bool,
    /// The ids of the earlier reviews that this one was made after and stands in for.
    pub replaces: Vec<String>,
    pub findings: Vec<Finding>,
}

/// A review as it is stored: one line of JSON, and a signature of exactly that line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    json: String,
    signature: Option<String>,
}

impl Record {
    pub fn new(review: &Review, key: Option<&Key>) -> Result<Self> {
        // In a commit message, `fixes #12` in a finding would be a claim, and would close an issue.
        let json = serde_json::to_string(review)?.replace('#', "\\u0023");
        let signature = key.map(|key| key.sign(NAMESPACE, json.as_bytes())).transpose()?;
        Ok(Self { json, signature: signature.map(|it| STANDARD.encode(it)) })
    }

    /// The records in a commit message or a stored file.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.lines().filter_map(|line| line.trim().strip_prefix(TRAILER)).map(|value| {
            let (json, signature) =
                value.split_at(value.rfind('}').map_or(value.len(), |at| at + 1));
            let signature = Some(signature.trim().to_owned()).filter(|it| !it.is_empty());
            Self { json: json.to_owned(), signature }
        })
    }

    pub fn trailer(&self) -> String {
        let line = format!("{TRAILER}{} {}", self.json, self.signature.as_deref().unwrap_or(""));
        format!("{}\n", line.trim_end())
    }

    pub fn review(&self) -> Result<Review, Unreadable> {
        let unreadable = |error: serde_json::Error| Unreadable::new(error.to_string());
        let value: serde_json::Value = serde_json::from_str(&self.json).map_err(unreadable)?;
        if value["version"] != VERSION {
            let cause =
                format!("its version is {}, and this landgate reads {VERSION}", value["version"]);
            return Err(Unreadable::new(cause));
        }
        serde_json::from_value(value).map_err(unreadable)
    }

    /// Keep the copy in the git directory. Its name says which changes it may belong to.
    pub fn keep(&self, git: &Git, change: &Change, trees: &[Tree]) -> Result<()> {
        let trailer = self.trailer();
        let mut name: Vec<&str> = trees.iter().map(Tree::short).collect();
        let id = short_id([&trailer]);
        name.extend([change.head.short(), &id]);
        write_atomically(&folder(git).join(name.join("-")), trailer.as_bytes())
    }

    pub fn standing(&self, review: &Review, judges: &Judges) -> Result<Standing> {
        if !is_independent(&review.judge, &judges.authors) {
            return Ok(Standing::SelfJudged(review.judge.clone()));
        }
        let Some(approvers) = &judges.approvers else { return Ok(Standing::Independent) };
        let armour = self.signature.as_ref().and_then(|it| STANDARD.decode(it).ok());
        let armour = String::from_utf8_lossy(armour.as_deref().unwrap_or_default());
        Ok(match approvers.verify(NAMESPACE, self.json.as_bytes(), &armour)? {
            Some(signer) if signer.may_approve(&judges.authors) => Standing::Independent,
            Some(signer) => Standing::SelfJudged(signer.name),
            None => Standing::Unsigned,
        })
    }
}

/// Whether `judge` is somebody, and none of the authors.
pub fn is_independent(judge: &str, authors: &Authors) -> bool {
    judge.contains(char::is_alphanumeric) && !authors.includes(judge)
}

fn folder(git: &Git) -> PathBuf {
    Store::of(git).folder.join("reviews")
}

/// Who may review a change.
pub struct Judges {
    pub authors: Authors,
    /// When the base has approvers, a review needs the signature of one.
    pub approvers: Option<Signers>,
}

impl Judges {
    pub fn of(git: &Git, change: &Change) -> Result<Self> {
        Ok(Self {
            authors: Authors::of(git, change)?,
            approvers: Signers::approvers(git, &change.base_tree, &change.policy)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    Independent,
    /// The judge or the signer, named here, is an author.
    SelfJudged(String),
    /// The base has approvers, and none of them signed it.
    Unsigned,
}

/// A review of this change. Whatever its standing its findings count, but only an independent
/// one can clear anything.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub id: String,
    pub review: Review,
    pub standing: Standing,
    /// Whether it is of this very tree, and not of an earlier state of the change.
    pub current: bool,
}

impl Recorded {
    pub fn is_independent(&self) -> bool {
        self.standing == Standing::Independent
    }

    /// Whether a new review by `judge` takes this one's place. Reviews of one tree by different
    /// judges all stand, so that a second opinion cannot erase the first.
    pub fn yields_to(&self, judge: &str, scanner: bool) -> bool {
        self.review.judge.eq_ignore_ascii_case(judge) || !(self.current || scanner)
    }
}

#[derive(Debug, Default)]
pub struct Reviews {
    /// Every review found, replaced ones too.
    pub all: Vec<Recorded>,
    pub problems: Vec<Problem>,
}

impl Reviews {
    /// Starts no process unless the change has a review.
    pub fn gather(git: &Git, change: &Change) -> Result<Self> {
        let mut found = Self::default();
        let mut records: Vec<(Record, Review)> = Vec::new();
        let commits = change.commits.iter().rev();
        let carried = commits.map(|it| (format!("commit {}", it.commit.short()), it.text.clone()));
        for (place, text) in carried.chain(kept_copies(git, change)?) {
            for record in Record::all_in(&text) {
                match record.review() {
                    Ok(_) if records.iter().any(|(known, _)| *known == record) => {}
                    Ok(review) => records.push((record, review)),
                    Err(error) => found.problems.push(Problem::incomplete(
                        CheckName::Findings,
                        format!("cannot read the review in {place}: {error}"),
                        "Update landgate, or remove that review and have it recorded again.",
                    )),
                }
            }
        }
        if !records.is_empty() {
            let judges = Judges::of(git, change)?;
            for (record, review) in records {
                found.all.push(Recorded {
                    id: short_id([record.trailer()]),
                    standing: record.standing(&review, &judges)?,
                    current: review.trees.contains(&change.candidate),
                    review,
                });
            }
        }
        Ok(found)
    }

    /// The reviews that no later independent one replaces. One of this very tree yields only to
    /// another of this tree, so that undoing a reviewed fix brings its findings back.
    pub fn in_force(&self) -> impl Iterator<Item = &Recorded> {
        self.all.iter().filter(|old| {
            !self.all.iter().any(|new| {
                new.is_independent()
                    && (new.current || !old.current)
                    && new.review.replaces.contains(&old.id)
            })
        })
    }

    /// The independent reviews of this very tree.
    pub fn of_this_tree(&self) -> impl Iterator<Item = &Review> {
        self.in_force().filter(|it| it.current && it.is_independent()).map(|it| &it.review)
    }

    /// Whether a person or an agent other than the author, not a scanner, has seen this very tree.
    pub fn read_this_tree(&self) -> bool {
        self.of_this_tree().any(|review| !review.scanner)
    }
}

/// The copies that are of this candidate, or were made on one of the change's commits.
fn kept_copies(git: &Git, change: &Change) -> Result<Vec<(String, String)>> {
    let folder = folder(git);
    let cannot = || format!("cannot read the reviews in {}", folder.display());
    let files = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        files => files.with_context(cannot)?,
    };
    let commits = change.commits.iter().map(|it| it.commit.short());
    let ours: Vec<&str> = commits.chain([change.candidate.short()]).collect();
    let mut copies = Vec::new();
    for file in files {
        let file = file.with_context(cannot)?;
        if file.file_name().to_string_lossy().split('-').any(|part| ours.contains(&part)) {
            let text = fs::read_to_string(file.path()).with_context(cannot)?;
            // A copy that was cut short must read as a broken review, not as none.
            let text = if text.starts_with(TRAILER) { text } else { format!("{TRAILER}?") };
            copies.push((file.path().display().to_string(), text));
        }
    }
    copies.sort();
    Ok(copies)
}
