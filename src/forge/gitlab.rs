//! A merge request on GitLab. Notes are read by GraphQL, since REST does not tell an edit from
//! other updates.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::{Comment, Discussion, PullRequest, User, required, variable};

const QUERY: &str = "query($project: ID!, $iid: String!, $after: String) {
  project(fullPath: $project) { mergeRequest(iid: $iid) {
    author { username }
    list: notes(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { author { id username bot } body system createdAt lastEditedAt lastEditedBy { username } }
    }
  } }
}";
/// The lowest role that can push.
const DEVELOPER: u64 = 30;

struct GitLab {
    api: Api,
    /// The target project, which in a fork's pipeline is not the one that runs the job.
    project_id: String,
    project_path: String,
    iid: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    author: Option<Author>,
    body: String,
    /// Written by GitLab in a user's name, often around other people's text.
    system: bool,
    created_at: String,
    last_edited_at: Option<String>,
    #[serde(deserialize_with = "Value::deserialize")]
    last_edited_by: Value,
}

impl Note {
    /// Some releases give an untouched note its time of creation and the ghost user as its last
    /// edit. The ghost also stands for a deleted account, so the name alone proves nothing.
    fn edited(&self) -> bool {
        let ghost =
            self.last_edited_by["username"].as_str().is_some_and(|it| it.starts_with("ghost"));
        let untouched = ghost && self.last_edited_at.as_ref() == Some(&self.created_at);
        !self.last_edited_by.is_null() && !untouched
    }
}

#[derive(Deserialize)]
struct Author {
    /// Such as `gid://gitlab/User/7`.
    id: String,
    username: String,
    bot: bool,
}

pub fn from_env() -> Option<Result<Box<dyn PullRequest>>> {
    let iid = variable("CI_MERGE_REQUEST_IID")?;
    let connect = || -> Result<Box<dyn PullRequest>> {
        let token = variable("GITLAB_TOKEN")
            .context("GITLAB_TOKEN is not set; it needs the read_api scope")?;
        let (rest, graphql) = (required("CI_API_V4_URL")?, required("CI_API_GRAPHQL_URL")?);
        Ok(Box::new(GitLab {
            api: Api { rest, graphql, token },
            project_id: required("CI_MERGE_REQUEST_PROJECT_ID")?,
            project_path: required("CI_MERGE_REQUEST_PROJECT_PATH")?,
            iid,
        }))
    };
    Some(connect())
}

impl PullRequest for GitLab {
    fn discussion(&self) -> Result<Discussion> {
        let variables = json!({ "project": self.project_path, "iid": self.iid });
        let (request, notes) =
            self.api.pages::<Note>(QUERY, variables, "/data/project/mergeRequest")?;
        let comment = |note: Note| {
            let edited = note.edited();
            let Author { id, username, bot } = note.author.filter(|_| !note.system)?;
            Some(Comment {
                user: User { login: username, key: id.rsplit('/').next()?.to_owned(), bot },
                body: note.body,
                edited,
                withdrawn: false,
            })
        };
        Ok(Discussion {
            opener: request["author"]["username"].as_str().map(str::to_owned),
            comments: notes.into_iter().filter_map(comment).collect(),
        })
    }

    fn can_write(&self, user: &User) -> Result<bool> {
        let member =
            self.api.get(&format!("projects/{}/members/all/{}", self.project_id, user.key))?;
        Ok(member.is_some_and(|member| {
            member["state"] == "active" && member["access_level"].as_u64() >= Some(DEVELOPER)
        }))
    }
}
