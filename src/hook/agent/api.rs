//! Requests to GitHub's and GitLab's web interfaces, made with `gh api`, `glab api`, curl or wget.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::forge::{Action, is_approval};
use super::options::Options;
use super::{UNKNOWN, is_known};
use crate::prose::flatten;

pub const VALUED: &str =
    "X method f raw-field F field H header input q jq t template hostname p preview cache R repo";
const MUTATIONS: [&str; 11] = [
    "mergePullRequest",
    "enablePullRequestAutoMerge",
    "enqueuePullRequest",
    "mergeBranch",
    "createCommitOnBranch",
    "createRef",
    "updateRef",
    "deleteRef",
    "mergeRequestAccept",
    "BranchProtectionRule",
    "RepositoryRuleset",
];

pub struct Request {
    method: String,
    path: String,
    fields: Vec<(String, String)>,
    /// Whether a part of the body could not be read.
    is_partial: bool,
}

impl Request {
    pub fn of_gh(endpoint: &str, options: &Options, mut read: impl FnMut(&str) -> String) -> Self {
        let sends = options.has("f raw-field F field input");
        let mut request = Self::new(options.value("X method"), sends, endpoint);
        for (key, value) in
            options.values("f raw-field F field").into_iter().filter_map(|it| it.split_once('='))
        {
            request.fields.push((
                key.to_owned(),
                value.strip_prefix('@').map_or_else(|| value.to_owned(), &mut read),
            ));
        }
        if let Some(path) = options.value("input") {
            request.add_body(&read(path));
        }
        request
    }

    pub fn of_client(
        program: &str,
        args: &[String],
        mut read: impl FnMut(&str) -> String,
    ) -> Option<Self> {
        let is_forge = |arg: &&String| {
            ["api.github.com/", "/api/v3/", "/api/v4/", "/api/graphql"]
                .iter()
                .any(|it| arg.contains(it))
        };
        let url = args.iter().find(is_forge)?;
        let (method, data) = if program == "curl" {
            ("X request", "d data data-raw data-binary data-urlencode json F form")
        } else {
            ("method", "post-data body-data")
        };
        let options = Options::mixed(args, &format!("{method} {data} H header u user o output"));
        let mut request =
            Self::new(options.value(method), options.has(data) && !options.has("G get"), url);
        for body in options.values(data) {
            request.add_body(&body.strip_prefix('@').map_or_else(|| body.to_owned(), &mut read));
        }
        Some(request)
    }

    fn new(method: Option<&str>, sends: bool, url: &str) -> Self {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let method = method.unwrap_or(if sends { "POST" } else { "GET" }).to_uppercase();
        let mut request =
            Self { method, path: path.to_owned(), fields: Vec::new(), is_partial: false };
        request.add_body(query);
        request
    }

    fn add_body(&mut self, body: &str) {
        if let Ok(Value::Object(fields)) = serde_json::from_str(&body.replace(UNKNOWN, "\\u0000")) {
            let text =
                |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            self.fields.extend(fields.into_iter().map(|(key, value)| (key, text(value))));
            return;
        }
        for pair in body.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some((key, value)) => self.fields.push((key.to_owned(), decoded(value))),
                None => self.is_partial = true,
            }
        }
    }

    fn field(&self, key: &str) -> Option<String> {
        let given =
            self.fields.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.clone());
        given.or_else(|| self.is_partial.then(|| UNKNOWN.to_owned()))
    }

    /// The repository's name as it was typed, and the rest of the path.
    fn split(&self) -> Option<(String, Vec<&str>)> {
        let parts: Vec<&str> = self.path.split('/').filter(|it| !it.is_empty()).collect();
        let at =
            parts.iter().position(|it| matches!(*it, "repos" | "projects" | "repositories"))?;
        let rest = &parts[at + 1..];
        // One unknown part may stand for both the owner and the name.
        let is_pair =
            parts[at] == "repos" && (is_known(rest.first()?) || rest.get(1) == Some(&UNKNOWN));
        let (name, rest) = rest.split_at_checked(1 + usize::from(is_pair))?;
        Some((decoded(&name.join("/")), rest.to_vec()))
    }

    /// `owner/name`, unless it is a placeholder for the current one or a bare id.
    pub fn repository(&self) -> Option<String> {
        self.split()
            .map(|(name, _)| name)
            .filter(|name| name.contains('/') && !name.contains(['{', ':']))
    }

    pub fn action(&self) -> Option<Action> {
        if matches!(self.method.as_str(), "GET" | "HEAD") {
            return None;
        } else if self.fields.iter().any(|(_, value)| is_approval(value)) {
            return Some(Action::Approve);
        } else if self.path.ends_with("graphql") {
            let query = self.field("query")?;
            if flatten(&query).to_lowercase().contains("/landgate approve") {
                return Some(Action::Approve);
            }
            return (query.contains("mutation") && MUTATIONS.iter().any(|it| query.contains(it)))
                .then_some(Action::Opaque);
        }
        let needed = |key| self.field(key).unwrap_or_else(|| UNKNOWN.to_owned());
        let deletes = self.method == "DELETE";
        Some(match self.split()?.1[..] {
            [kind @ ("pulls" | "merge_requests"), number, "merge"] => Action::MergeRequest {
                request: Some(number.to_owned()),
                head: self.field("sha"),
                is_gitlab: kind != "pulls",
            },
            ["merge_requests", _, "approve"] => Action::Endorse,
            ["pulls", _, "reviews", ..]
                if self.field("event").is_some_and(|it| it == "APPROVE") =>
            {
                Action::Endorse
            }
            ["merges"] => Action::MergeBranch { base: Some(needed("base")), head: needed("head") },
            ["contents", ..]
            | ["repository", "commits"]
            | ["repository", "files", ..]
            | ["repository", "commits", _, "cherry_pick" | "revert"] => {
                Action::Commit(self.field("branch"))
            }
            ["git", "refs"] => Action::SetRef(needed("ref"), Some(needed("sha"))),
            ["git", "refs", ref name @ ..] => Action::SetRef(
                format!("refs/{}", decoded(&name.join("/"))),
                (!deletes).then(|| needed("sha")),
            ),
            ["repository", "branches"] => {
                Action::SetRef(format!("refs/heads/{}", needed("branch")), Some(needed("ref")))
            }
            ["repository", "branches", name] => {
                Action::SetRef(format!("refs/heads/{}", decoded(name)), None)
            }
            ["repository", "tags", name] => {
                Action::SetRef(format!("refs/tags/{}", decoded(name)), None)
            }
            ["releases"] | ["repository", "tags"] => Action::Release {
                tag: needed("tag_name"),
                target: self.field("target_commitish").or(self.field("ref")),
                has_files: false,
            },
            ["branches", name, "rename"] => {
                Action::SetRef(format!("refs/heads/{}", needed("new_name")), Some(decoded(name)))
            }
            ["branches", .., "protection"]
            | ["branches", _, "protection", ..]
            | [
                "rulesets" | "protected_branches" | "protected_tags" | "statuses" | "check-runs",
                ..,
            ] => Action::Unprotect,
            ["actions", "workflows", name, "disable"] if name.contains("landgate") => {
                Action::Unprotect
            }
            [] if deletes || self.field("default_branch").is_some() => Action::Unprotect,
            _ => return None,
        })
    }
}

/// A part of a URL as the forge reads it.
pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
