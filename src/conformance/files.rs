//! The candidate's files. Paths are followed in git's tree and never on disk, so letter case,
//! permissions and links that leave the repository mean the same on every machine.

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use anyhow::Result;

use super::manifest::looks_like_row;
use super::reports::Report;
use super::search::Syntax;
use super::{extension, is_prose};
use crate::git::{Entry, FileKind, Git, Listing, Tree};

const MAX_LINKS: usize = 40;

pub struct Files {
    tree: Tree,
    pub listing: Listing,
    /// Every link, and the files that were asked for.
    loaded: HashMap<String, File>,
}

/// A file's content, with the views of it that many rows may share.
#[derive(Default)]
pub struct File {
    path: String,
    pub text: String,
    substance: OnceLock<String>,
    code: OnceLock<String>,
    report: OnceLock<Option<Report>>,
}

impl File {
    /// The text without any manifest's rows, which name what they are meant to prove.
    pub fn substance(&self) -> &str {
        self.substance.get_or_init(|| {
            let lines = self.text.trim_start_matches('\u{feff}').split_inclusive('\n');
            lines.filter(|line| !looks_like_row(line)).collect()
        })
    }

    /// The substance without its comments.
    pub fn code(&self) -> &str {
        self.code.get_or_init(|| Syntax::of(&self.path).without_comments(self.substance()))
    }

    pub(super) fn report(&self) -> Option<&Report> {
        self.report.get_or_init(|| Report::recognise(&self.text)).as_ref()
    }
}

/// Why a path leads to no file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent,
    Absolute,
    Outside,
    Folder,
    Submodule,
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Absent => "names no file in the repository",
            Self::Absolute => "is an absolute path",
            Self::Outside => "leads outside the repository",
            Self::Folder => "names a folder, not a file",
            Self::Submodule => "leads into a submodule, which the gate does not read",
        })
    }
}

impl Files {
    pub fn list(git: &Git, tree: &Tree) -> Result<Self> {
        let listing = Listing::of(git, tree)?;
        let links = listing.under("").iter().filter(|entry| entry.kind == FileKind::Symlink);
        let links = links.map(|entry| entry.path.clone()).collect();
        let mut files = Self { tree: tree.clone(), listing, loaded: HashMap::new() };
        files.load(git, links)?;
        Ok(files)
    }

    /// Files by path and content, with no repository behind them.
    #[cfg(test)]
    pub fn holding(files: &[(&str, &str)]) -> Self {
        let entry = |&(path, _): &(&str, &str)| Entry {
            path: path.to_owned(),
            kind: FileKind::Regular,
            blob: crate::git::Blob(path.to_owned()),
        };
        let file = |&(path, text): &(&str, &str)| {
            (
                path.to_owned(),
                File { path: path.to_owned(), text: text.to_owned(), ..File::default() },
            )
        };
        Self {
            tree: Tree(String::new()),
            listing: files.iter().map(entry).collect::<Vec<_>>().into(),
            loaded: files.iter().map(file).collect(),
        }
    }

    /// Read those of `paths` that exist, in one git process.
    pub fn load(&mut self, git: &Git, mut paths: Vec<String>) -> Result<()> {
        paths.retain(|path| !self.loaded.contains_key(path) && self.listing.get(path).is_some());
        paths.sort();
        paths.dedup();
        let contents =
            git.read_all(paths.iter().filter_map(|path| Some(&self.listing.get(path)?.blob)))?;
        for (path, content) in paths.into_iter().zip(contents) {
            let text = String::from_utf8_lossy(&content.unwrap_or_default()).into_owned();
            self.loaded.insert(path.clone(), File { path, text, ..File::default() });
        }
        Ok(())
    }

    /// The files, other than prose and reports, in which any of `words` stands.
    pub fn code_with_any(&self, git: &Git, words: &[&str]) -> Result<Vec<String>> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let mut args = vec!["grep", "--no-color", "-l", "-z", "-i", "-F", "-w"];
        args.extend(words.iter().flat_map(|word| ["-e", word]).chain([self.tree.as_str(), "--"]));
        let found = git.query(&args)?.unwrap_or_default();
        let paths = found.split('\0').filter_map(|name| Some(name.split_once(':')?.1));
        Ok(paths
            .filter(|path| !is_prose(path) && extension(path) != "xml")
            .map(str::to_owned)
            .collect())
    }

    /// A file that was loaded.
    pub fn get(&self, path: &str) -> Option<&File> {
        self.loaded.get(path)
    }

    /// The file that `path` leads to from the first of `folders` from which it leads anywhere.
    pub fn resolve(&self, path: &str, folders: &[&str]) -> Result<&Entry, Miss> {
        if path.starts_with(['/', '~', '\\']) || path.get(1..3) == Some(":\\") {
            return Err(Miss::Absolute);
        }
        let mut miss = Miss::Absent;
        for folder in folders {
            match self.follow(&format!("{folder}/{path}")) {
                Ok(entry) => return Ok(entry),
                Err(found) if miss == Miss::Absent => miss = found,
                Err(_) => {}
            }
        }
        Err(miss)
    }

    /// The file at a path from the top, through any links.
    pub fn follow(&self, path: &str) -> Result<&Entry, Miss> {
        let mut ahead: Vec<&str> = path.rsplit('/').collect();
        let (mut walked, mut links) = (Vec::new(), 0);
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => drop(walked.pop().ok_or(Miss::Outside)?),
                name => walked.push(name),
            }
            let Some(entry) = self.listing.get(&walked.join("/")) else { continue };
            match entry.kind {
                FileKind::Submodule => return Err(Miss::Submodule),
                FileKind::Symlink => {
                    links += 1;
                    let link =
                        self.get(&entry.path).filter(|_| links <= MAX_LINKS).ok_or(Miss::Absent)?;
                    if link.text.starts_with('/') {
                        return Err(Miss::Outside);
                    }
                    walked.pop();
                    ahead.extend(link.text.rsplit('/'));
                }
                _ if ahead.is_empty() => return Ok(entry),
                _ => return Err(Miss::Absent),
            }
        }
        let is_folder = !self.listing.under(&walked.join("/")).is_empty();
        Err(if is_folder { Miss::Folder } else { Miss::Absent })
    }
}
