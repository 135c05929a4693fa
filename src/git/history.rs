//! Questions about history.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::refs::Credit;
use super::{Blob, Commit, Git, text};

impl Git {
    /// Where the history of `tips` stood at `time`: on each line of work, the last commit made
    /// before then. Only the commits since are walked, however long the history is.
    pub fn commits_as_of(&self, tips: &[&Commit], time: Timestamp) -> Result<Vec<Commit>> {
        let since = format!("--max-age={}", time.as_second().max(0));
        let mut args = vec!["rev-list", "--boundary", &since];
        args.extend(tips.iter().map(|tip| tip.as_str()).chain(["--"]));
        let listing = self.text(&args)?;
        let old_tips = tips.iter().filter(|tip| !listing.contains(tip.as_str()));
        let boundary = listing.lines().filter_map(|line| line.strip_prefix('-'));
        let mut commits: Vec<Commit> = old_tips.map(|&tip| tip.clone()).collect();
        commits.extend(boundary.map(|id| Commit(id.to_owned())));
        commits.dedup();
        Ok(commits)
    }

    /// The distinct versions of the file at `path` in `commits`, as blob ids.
    pub fn versions(&self, commits: &[Commit], path: &str) -> Result<Vec<Blob>> {
        let names: Vec<String> = commits.iter().map(|commit| format!("{commit}:{path}")).collect();
        let args = ["cat-file", "--batch-check=%(objecttype) %(objectname)", "--buffer", "-z"];
        let listing = text(&self.bytes(&args, names.join("\0").as_bytes())?);
        let blobs = listing.lines().filter_map(|line| line.strip_prefix("blob "));
        let distinct: BTreeSet<&str> = blobs.collect();
        Ok(distinct.into_iter().map(|id| Blob(id.to_owned())).collect())
    }

    /// Move the ref `name` from `tip` to a new commit that changes no file. It is made without the
    /// index, so staged work does not ride along.
    pub fn append_empty_commit(&self, name: &str, tip: &Commit, message: &str) -> Result<Commit> {
        // A scanner's job in CI often has no identity to commit under.
        let has_user = self.query(&["var", "GIT_COMMITTER_IDENT"])?.is_some();
        let credit = if has_user { Credit::User } else { Credit::Nobody };
        let commit = self.commit_tree(&format!("{tip}^{{tree}}"), &[tip], message, credit)?;
        self.text(&["update-ref", "-m", "landgate", name, commit.as_str(), tip.as_str()])?;
        Ok(commit)
    }
}
