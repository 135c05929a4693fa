//! A ref that is only ever appended to, and the patch ids by which a landed change is known again.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Commit, Git, Tree, fields, text};
use crate::error::hinted;
use crate::process;

/// Git leaves loose objects and refs to the page cache unless it is told otherwise.
const DURABLE: [&str; 2] = ["-c", "core.fsync=loose-object,reference"];

/// A commit as it is stored: its parents are named even where a shallow clone lacks them.
#[derive(Clone, Debug)]
pub struct Link {
    pub commit: Commit,
    pub tree: Tree,
    pub parents: Vec<Commit>,
    pub message: String,
}

impl Link {
    fn parse(record: &str) -> Option<Self> {
        let (header, message) = record.split_once("\n\n").unwrap_or((record, ""));
        let values = |key| header.lines().filter_map(move |line| line.strip_prefix::<&str>(key));
        Some(Self {
            commit: Commit(header.lines().next()?.to_owned()),
            tree: Tree(values("tree ").next()?.to_owned()),
            parents: values("parent ").map(|id| Commit(id.to_owned())).collect(),
            message: message.to_owned(),
        })
    }
}

impl Git {
    /// The commits of `tip` that `known` lacks, in the order of their arrival: a merge comes
    /// straight after what it brought in. Dates play no part.
    pub fn chain(&self, tip: &Commit, known: Option<&Commit>) -> Result<Vec<Link>> {
        let mut command = self.command(&["rev-list", "--header", tip.as_str()]);
        command.args(known.map(|known| format!("^{known}"))).arg("--");
        let mut links = HashMap::new();
        for record in fields(&process::stdout(&mut command, b"")?) {
            let link = Link::parse(&record).context("cannot read the output of git rev-list")?;
            links.insert(link.commit.clone(), link);
        }
        let mut ordered = Vec::with_capacity(links.len());
        let mut open: Vec<Link> = links.remove(tip).into_iter().collect();
        while let Some(link) = open.pop() {
            match link.parents.iter().find_map(|parent| links.remove(parent)) {
                Some(parent) => open.extend([link, parent]),
                None => ordered.push(link),
            }
        }
        Ok(ordered)
    }

    /// A commit on no ref that holds one file, by name and content, or none.
    pub fn write_link(
        &self,
        parents: &[&Commit],
        file: Option<(&str, &[u8])>,
        message: &str,
    ) -> Result<Commit> {
        let write = |args: &[&str], input: &[u8]| {
            self.bytes(&[&DURABLE, args].concat(), input).map(|output| text(&output))
        };
        let mut listing = String::new();
        if let Some((name, content)) = file {
            let blob = write(&["hash-object", "-w", "--no-filters", "--stdin"], content)?;
            listing = format!("100644 blob {blob}\t{name}\n");
        }
        let tree = write(&["mktree"], listing.as_bytes())?;
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", message, &tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        // A CI job often has no identity.
        let nobody = ["-c", "user.name=landgate", "-c", "user.email=landgate@invalid"];
        write(&args, b"").or_else(|_| write(&[&nobody, &args[..]].concat(), b"")).map(Commit)
    }

    /// Move a ref from `old` to `new`. It fails if the ref is no longer at `old`.
    pub fn advance(&self, name: &str, old: Option<&Commit>, new: &Commit) -> Result<()> {
        let mut command = self.command(&DURABLE);
        command.args(["-c", "core.filesRefLockTimeout=2000", "update-ref", name, new.as_str()]);
        // In a group of its own git outlives a kill of ours, and so leaves no lock file behind.
        command.arg(old.map_or("", Commit::as_str)).process_group(0);
        process::stdout(&mut command, b"").map(drop)
    }

    /// Where a remote's ref points, with that history fetched. No local ref moves.
    pub fn fetch_tip(&self, remote: &str, name: &str) -> Result<Option<Commit>> {
        let unreachable = |error: anyhow::Error| {
            hinted(
                format!("cannot fetch {name} from {remote}: {error:#}"),
                format!("Check that `git ls-remote {remote}` works, and try again."),
            )
        };
        let listing = self.text(&["ls-remote", "--", remote, name]).map_err(unreachable)?;
        let found = listing.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
        let Some(tip) = found else { return Ok(None) };
        let quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
        let only_this = ["--no-recurse-submodules", "--refmap=", "--", remote, name];
        self.text(&[&["fetch"], &quietly[..], &only_this].concat()).map_err(unreachable)?;
        Ok(Some(Commit(tip.to_owned())))
    }

    /// Fast-forward a remote's ref to `tip`. Gives git's words if the remote refuses.
    pub fn push_tip(&self, remote: &str, name: &str, tip: &Commit) -> Result<Option<String>> {
        let args = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", remote];
        let output = process::capture(self.command(&args).arg(format!("{tip}:{name}")), b"")?;
        Ok((!output.status.success()).then(|| output.stderr.trim().to_str_lossy().into_owned()))
    }

    /// The patch id of each commit against its first parent. An empty commit has none.
    pub fn patch_ids(&self, links: &[Link]) -> Result<HashMap<Commit, String>> {
        let mut ids = HashMap::new();
        // In parts, because the diffs pass through memory.
        for part in links.chunks(500) {
            let mut pairs = String::new();
            for link in part {
                if let Some(parent) = link.parents.first() {
                    writeln!(pairs, "{} {parent}", link.commit)?;
                }
            }
            for line in self.identify(&["--stdin"], pairs.as_bytes())?.lines() {
                let pair = line.split_once(' ');
                ids.extend(pair.map(|(id, commit)| (Commit(commit.to_owned()), id.to_owned())));
            }
        }
        Ok(ids)
    }

    /// The patch id of the step from one tree to another.
    pub fn patch_id(&self, old: &Tree, new: &Tree) -> Result<Option<String>> {
        let line = self.identify(&["--end-of-options", old.as_str(), new.as_str()], b"")?;
        Ok(line.split_once(' ').map(|(id, _)| id.to_owned()))
    }

    fn identify(&self, what: &[&str], input: &[u8]) -> Result<String> {
        // Without context, the id outlasts edits to the lines around.
        let diff = ["diff-tree", "-r", "-p", "-U0", "--no-renames", "--full-index"];
        let patches = self.bytes(&[&diff, what].concat(), input)?;
        Ok(text(&self.bytes(&["patch-id", "--stable"], &patches)?))
    }

    /// The commits of `head` that `base` lacks and that alter a file, merges aside.
    pub fn altering_commits(&self, base: &Commit, head: &Commit) -> Result<HashSet<Commit>> {
        let range = format!("{base}..{head}");
        let ids = self.text(&["rev-list", "--no-merges", "--full-history", &range, "--", "."])?;
        Ok(ids.lines().map(|id| Commit(id.to_owned())).collect())
    }
}
