//! A pull request on GitHub. Comments are read by GraphQL, since REST does not tell that a review
//! was edited.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::{Comment, Discussion, PullRequest, User, required, variable};

const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    author { login }
    list: LIST(first: 50, after: $after) { pageInfo { hasNextPage endCursor } nodes { NODE } }
  } }
}";
const WORDS: &str = "author { __typename login } body lastEditedAt isMinimized";

struct GitHub {
    api: Api,
    repository: String,
    number: u32,
}

/// A comment, a review, or a review's comment on a line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    author: Option<Actor>,
    body: String,
    /// Null, but never absent: an answer that leaves it out must not pass for "unedited".
    #[serde(deserialize_with = "Value::deserialize")]
    last_edited_at: Value,
    is_minimized: bool,
    state: Option<String>,
    comments: Option<Nodes>,
}

#[derive(Deserialize)]
struct Nodes {
    nodes: Vec<Option<Node>>,
}

#[derive(Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

pub fn from_env() -> Option<Result<Box<dyn PullRequest>>> {
    let number = number_in(&variable("GITHUB_REF")?)?;
    let repository = variable("GITHUB_REPOSITORY")?;
    let connect = || -> Result<Box<dyn PullRequest>> {
        let token = variable("GH_TOKEN").map_or_else(|| required("GITHUB_TOKEN"), Ok)?;
        let (rest, graphql) = (required("GITHUB_API_URL")?, required("GITHUB_GRAPHQL_URL")?);
        Ok(Box::new(GitHub { api: Api { rest, graphql, token }, repository, number }))
    };
    Some(connect())
}

/// From `refs/pull/N/merge`, or a merge queue's `refs/heads/gh-readonly-queue/BRANCH/pr-N-COMMIT`.
fn number_in(name: &str) -> Option<u32> {
    let rest = name.strip_prefix("refs/pull/").or_else(|| {
        let (_, last) = name.strip_prefix("refs/heads/gh-readonly-queue/")?.rsplit_once('/')?;
        last.strip_prefix("pr-")
    })?;
    rest.split(['/', '-']).next()?.parse().ok()
}

impl PullRequest for GitHub {
    fn discussion(&self) -> Result<Discussion> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let variables = json!({ "owner": owner, "name": name, "number": self.number });
        let review = format!("{WORDS} state comments(first: 100) {{ nodes {{ {WORDS} }} }}");
        let mut discussion = Discussion { opener: None, comments: Vec::new() };
        for (list, node) in [("comments", WORDS), ("reviews", &review)] {
            let query = QUERY.replace("LIST", list).replace("NODE", node);
            let (request, nodes) = self.api.pages::<Node>(
                &query,
                variables.clone(),
                "/data/repository/pullRequest",
            )?;
            discussion.opener = request["author"]["login"].as_str().map(str::to_owned);
            for node in nodes {
                node.add_to(&mut discussion.comments, false);
            }
        }
        Ok(discussion)
    }

    fn can_write(&self, user: &User) -> Result<bool> {
        let path = format!("repos/{}/collaborators/{}/permission", self.repository, user.key);
        // This field gives `maintain` as `write`, and a custom role as the one that it extends.
        let writes = |found: Value| matches!(found["permission"].as_str(), Some("admin" | "write"));
        Ok(self.api.get(&path)?.is_some_and(writes))
    }
}

impl Node {
    fn add_to(self, comments: &mut Vec<Comment>, in_withdrawn_review: bool) {
        let withdrawn = in_withdrawn_review
            || self.is_minimized
            || matches!(self.state.as_deref(), Some("DISMISSED" | "PENDING"));
        comments.extend(self.author.map(|Actor { kind, login }| Comment {
            user: User { key: login.clone(), login, bot: kind != "User" },
            body: self.body,
            edited: !self.last_edited_at.is_null(),
            withdrawn,
        }));
        for on_a_line in self.comments.into_iter().flat_map(|it| it.nodes).flatten() {
            on_a_line.add_to(comments, withdrawn);
        }
    }
}
