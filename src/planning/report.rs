//! What a reviewer hands in: findings as JSON, or a scanner's SARIF log.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::findings::{self, Finding};
use super::grade::SecurityCategories;
use super::sarif::{self, Scanned};
use super::text::{Unreadable, json};
use crate::change::Change;
use crate::git::Git;

pub const HINT: &str = r#"Give a SARIF 2.1 log, or a list such as [{"id": "F-1", "category": "performance", "severity": "medium", "surface": "cart", "title": "…"}]. A review that found nothing is []."#;

pub struct Report {
    pub scanner: bool,
    found: Vec<Scanned>,
}

impl Report {
    /// A blank file is refused: it is what a reviewer that crashed leaves behind.
    pub fn parse(bytes: &[u8], categories: &SecurityCategories) -> Result<Self, Unreadable> {
        if let Some(log) = json(bytes)?.filter(sarif::is_sarif) {
            return Ok(Self { scanner: true, found: sarif::parse(&log, categories)? });
        }
        let found =
            findings::parse(bytes, categories)?.ok_or_else(|| Unreadable::new("it is empty"))?;
        let plain = |finding| Scanned { finding, silenced_in_source: false, end_line: None };
        Ok(Self {
            scanner: false,
            found: findings::graded(found, categories)?.into_iter().map(plain).collect(),
        })
    }

    /// The findings, with paths from the top of the repository. A comment that silences a scanner
    /// counts only if the base has it, on the same code.
    pub fn findings(self, git: &Git, change: &Change) -> Result<Vec<Finding>> {
        let mut files: HashMap<String, Vec<Option<Vec<u8>>>> = HashMap::new();
        let mut findings = Vec::new();
        for Scanned { mut finding, silenced_in_source, end_line } in self.found {
            let inside =
                finding.path.as_ref().and_then(|it| Path::new(it).strip_prefix(&git.root).ok());
            if let Some(path) = inside.map(|it| it.to_string_lossy().into_owned()) {
                if finding.path.as_ref() == Some(&finding.surface) {
                    finding.surface.clone_from(&path);
                }
                finding.path = Some(path);
            }
            if let Some(path) =
                finding.path.as_ref().filter(|it| silenced_in_source && is_plain(it))
            {
                if !files.contains_key(path) {
                    let names =
                        [&change.base_tree, &change.candidate].map(|tree| format!("{tree}:{path}"));
                    files.insert(path.clone(), git.read_all(names)?);
                }
                if let [Some(old), Some(new)] = &files[path][..]
                    && has_landed(old, new, finding.line.zip(end_line))
                {
                    continue;
                }
            }
            findings.push(finding);
        }
        Ok(findings)
    }
}

/// git reads `TREE:../x` from the current folder, and dies on one that leaves the repository.
fn is_plain(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// Whether the flagged lines of `new`, with the line above them, stand in `old` too.
fn has_landed(old: &[u8], new: &[u8], flagged: Option<(usize, usize)>) -> bool {
    let Some((start, end)) = flagged.filter(|_| old != new) else { return old == new };
    let [old, new] = [old, new].map(|text| text.lines().map(ByteSlice::trim).collect::<Vec<_>>());
    let lines = new.get(start.saturating_sub(2)..end).filter(|lines| !lines.is_empty());
    lines.is_some_and(|lines| old.windows(lines.len()).any(|window| window == lines))
}
