//! The branch that a change is to land on.

use anyhow::Result;

use crate::error::hinted;
use crate::git::{Commit, Git};

/// Where GitHub, GitLab, Bitbucket, Azure and Buildkite name a pull request's target.
const CI_VARIABLES: [&str; 5] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
];

#[derive(Clone, Debug)]
pub struct Target {
    /// A name that `--base` accepts, such as `origin/main`.
    pub name: String,
    pub tip: Commit,
}

impl Target {
    /// The revision asked for, else the CI's target branch, else the default branch.
    pub fn find(git: &Git, asked: Option<&str>) -> Result<Self> {
        if let Some(name) = asked {
            let tip = git.commit(name)?.ok_or_else(|| {
                hinted(
                    format!("the target `{name}` names no commit"),
                    "Fetch it, or correct --base.",
                )
            })?;
            return Ok(Self { name: name.to_owned(), tip });
        }
        if let Some(branch) = from_ci(&CI_VARIABLES) {
            let places = [format!("refs/remotes/origin/{branch}"), format!("refs/heads/{branch}")];
            return Self::first_of(git, &places)?.ok_or_else(|| {
                hinted(
                    format!("the CI's target branch `{branch}` was not fetched"),
                    format!(
                        "Run `git fetch origin +refs/heads/{branch}:refs/remotes/origin/{branch}`."
                    ),
                )
            });
        }
        Self::default_branch(git)?.ok_or_else(|| {
            hinted(
                "no target branch found: there is no remote default branch, and no main, master or trunk",
                "Name the branch that the change should land on: `landgate check --base BRANCH`.",
            )
        })
    }

    /// The remote's default branch, else `main`, `master` or `trunk`.
    pub fn default_branch(git: &Git) -> Result<Option<Self>> {
        let mut places =
            vec!["refs/remotes/origin/HEAD".to_owned(), "refs/remotes/*/HEAD".to_owned()];
        for prefix in ["refs/heads", "refs/remotes/origin"] {
            places.extend(["main", "master", "trunk"].map(|name| format!("{prefix}/{name}")));
        }
        Self::first_of(git, &places)
    }

    fn first_of(git: &Git, places: &[String]) -> Result<Option<Self>> {
        let mut args = vec!["for-each-ref", "--format=%(refname) %(objectname) %(symref)"];
        args.extend(places.iter().map(String::as_str));
        let listing = git.text(&args)?;
        let refs: Vec<Vec<&str>> =
            listing.lines().map(|line| line.split_whitespace().collect()).collect();
        let fits = |place: &str, name: &str| match place.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == place,
        };
        Ok(places.iter().find_map(|place| {
            refs.iter().find_map(|words| match words[..] {
                [name, tip] | [name, tip, _] if fits(place, name) => {
                    let full = words.get(2).unwrap_or(&name);
                    let name =
                        full.trim_start_matches("refs/heads/").trim_start_matches("refs/remotes/");
                    Some(Self { name: name.to_owned(), tip: Commit(tip.to_owned()) })
                }
                _ => None,
            })
        }))
    }
}

/// The branch that a full ref name stands for, locally or on a remote.
pub fn branch_of(full: &str) -> Option<&str> {
    full.strip_prefix("refs/heads/")
        .or_else(|| Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}

/// The branch of the pull request that a CI job has checked out with no name.
pub(super) fn ci_source_branch() -> Option<String> {
    from_ci(&[
        "GITHUB_HEAD_REF",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
        "BITBUCKET_BRANCH",
        "SYSTEM_PULLREQUEST_SOURCEBRANCH",
        "BUILDKITE_BRANCH",
    ])
}

fn from_ci(variables: &[&str]) -> Option<String> {
    let branch = variables
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.is_empty())?;
    Some(branch.trim_start_matches("refs/heads/").to_owned())
}
