//! `init --trust`.

use std::fs;

use anyhow::Result;

use super::{Addition, Starter};
use crate::git::Git;
use crate::policy::trust::TIERS_FILE;

const TIERS: &str = "\
# UNCALIBRATED: the threshold is a placeholder until you know how recorded work turned out.
# landgate reads this file from the target branch and never writes to it.
schema_version: 1

# Each tier, and the 95% lower bound on the mean score that it needs.
thresholds:
  bronze: 0.70

# Each task class, and the tier that a person has given it, such as {docs: bronze}.
current_tiers: {}
";

/// Where GitHub and GitLab look. Each reads only the first that it finds.
const CODEOWNERS: [&str; 4] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

pub fn addition(git: &Git) -> Result<Addition> {
    let mut addition = Addition::default();
    addition.files.push(Starter { path: TIERS_FILE.to_owned(), content: TIERS.to_owned() });
    let existing =
        CODEOWNERS.into_iter().find_map(|path| Some((path, fs::read(git.root.join(path)).ok()?)));
    let (path, owners) = existing.unwrap_or(("CODEOWNERS", Vec::new()));
    let names_the_file = |line: &str| {
        line.split_whitespace().next().is_some_and(|it| it.trim_start_matches('/') == TIERS_FILE)
    };
    if !String::from_utf8_lossy(&owners).lines().any(names_the_file) {
        let email = git.query(&["config", "user.email"])?.filter(|email| !email.is_empty());
        let owner = email.as_deref().unwrap_or("@OWNER");
        let content = format!("/{TIERS_FILE} {owner}\n");
        addition.appended.push(Starter { path: path.to_owned(), content });
        addition.notes.push(format!(
            "{path} gives {TIERS_FILE} to {owner}. Name the people who may move a tier there."
        ));
    }
    Ok(addition)
}
