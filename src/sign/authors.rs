//! Who wrote a change, and so may not judge it.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;

use crate::change::Change;
use crate::git::{Git, Message, Tree};
use crate::policy::enforcement::wildcard;
use crate::prose::flatten;

/// Every name and address by which the authors of a change are known, in lower case.
#[derive(Clone, Debug, Default)]
pub struct Authors(BTreeSet<String>);

impl Authors {
    /// The authors and co-authors of the change's commits and, for uncommitted work, git's user.
    pub fn of(git: &Git, change: &Change) -> Result<Self> {
        Self::of_commits(git, &change.base_tree, &change.commits, !change.uncommitted.is_empty())
    }

    /// The same for chosen commits. One that changes no file, as an approval or a clean merge
    /// does, makes nobody an author.
    pub fn of_commits(
        git: &Git,
        base: &Tree,
        commits: &[Message],
        uncommitted: bool,
    ) -> Result<Self> {
        let ids: String = commits.iter().flat_map(|it| [it.commit.as_str(), "\n"]).collect();
        let args =
            ["diff-tree", "--stdin", "--root", "-r", "-c", "--raw", "--ignore-submodules=none"];
        let listing = git.bytes(&args, ids.as_bytes())?;
        let lines: Vec<&[u8]> = listing.lines().collect();
        let writing: BTreeSet<&[u8]> =
            lines.windows(2).filter(|pair| pair[1].starts_with(b":")).map(|pair| pair[0]).collect();
        let mut people = Vec::new();
        for commit in commits.iter().filter(|it| writing.contains(it.commit.as_str().as_bytes())) {
            people.push(format!("{} <{}>", commit.author_name, commit.author_email));
            people.extend(commit.text.lines().filter_map(|line| {
                let (key, value) = line.split_once(':')?;
                key.trim().eq_ignore_ascii_case("co-authored-by").then(|| value.to_owned())
            }));
        }
        if uncommitted {
            let user = git.query(&["var", "GIT_AUTHOR_IDENT"])?;
            people.extend(user.and_then(|it| Some(it[..=it.rfind('>')?].to_owned())));
        }
        // git itself would also read the working tree's map, which the author writes.
        let mailmap = git.read(base, ".mailmap")?.unwrap_or_default();
        Ok(Self::new(people.iter().map(String::as_str), &mailmap.to_str_lossy()))
    }

    /// People given as `Name <address>`, with all the aliases that `mailmap` joins to them.
    pub fn new<'a>(people: impl IntoIterator<Item = &'a str>, mailmap: &str) -> Self {
        let mut known: BTreeSet<String> = people.into_iter().flat_map(spellings).collect();
        let rows = mailmap.trim_start_matches('\u{feff}').lines();
        let mut rows: Vec<Vec<String>> =
            rows.map(|row| spellings(row.split('#').next().unwrap_or_default())).collect();
        while let Some(at) = rows.iter().position(|row| row.iter().any(|it| known.contains(it))) {
            known.extend(rows.swap_remove(at));
        }
        Self(known)
    }

    /// Whether `person` is an author. It may be an address, a name, a login, `Name <address>`, or a
    /// pattern from an approvers file, which counts when it could stand for an author.
    pub fn includes(&self, person: &str) -> bool {
        spellings(person).iter().any(|asked| {
            self.0.iter().any(|known| {
                wildcard(asked, known)
                    || known.split_once('@').is_some_and(|(user, _)| user == asked)
            })
        })
    }
}

fn spellings(person: &str) -> Vec<String> {
    let mut found = Vec::new();
    for part in person.to_lowercase().split(['<', '>']) {
        let part = flatten(part);
        // The forges' private addresses carry the login after an account number.
        if let Some(user) = part.strip_suffix("@users.noreply.github.com") {
            found.extend(user.rsplit('+').next().map(str::to_owned));
        } else if let Some(user) = part.strip_suffix("@users.noreply.gitlab.com") {
            found.push(user.split_once('-').map_or(user, |(_, login)| login).to_owned());
        }
        found.push(part.trim_start_matches('@').to_owned());
    }
    found.retain(|it| !it.is_empty());
    found
}
