//! What `gh`, `glab`, the forges' web interfaces and their MCP tools can do, none of which passes
//! through a git hook.

use anyhow::Result;
use serde_json::Value;

use super::event::text;
use super::options::{Options, is_among};
use super::state::{Paths, State};
use super::world::{Head, Tip};
use super::{Session, UNKNOWN, api, for_a_person};
use crate::forge::command;
use crate::hook::landing::short;
use crate::sign::attestation::repository_path;

/// An action on a forge. A name that is not given is the default branch, or the current one.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// Merge a pull request, by number, URL or branch. With `head`, only if it is still that commit.
    MergeRequest {
        request: Option<String>,
        head: Option<String>,
        is_gitlab: bool,
    },
    MergeBranch {
        base: Option<String>,
        head: String,
    },
    /// Write files straight to a branch.
    Commit(Option<String>),
    /// Point a full ref name at a revision, or delete it.
    SetRef(String, Option<String>),
    Release {
        tag: String,
        target: Option<String>,
        has_files: bool,
    },
    /// Say `/landgate approve` in a comment.
    Approve,
    /// Approve a pull request, on which the guarding of the gate's own workflow rests.
    Endorse,
    /// Change the repository's protection, its default branch or its checks.
    Unprotect,
    /// Write to refs that are named only by the forge's own ids.
    Opaque,
}

pub const ONLY_A_PERSON: &str = "only a person approves a problem";

/// Whether the check would take this for an approval, here or once it is pasted into a comment.
pub fn is_approval(text: &str) -> bool {
    let gives = |text: &str| !command::all_in(text).is_empty();
    gives(text) || text.lines().any(|line| gives(line.trim_start()))
}

impl Session {
    pub fn forge(&mut self, program: &str, args: &[String], mut state: State) -> Result<Paths> {
        let is_gitlab = program == "glab";
        let options = Options::mixed(
            args,
            match (args.first().map(String::as_str), is_gitlab) {
                (Some("api"), _) => api::VALUED,
                (Some("release"), _) => {
                    "R repo t title n notes F notes-file target r ref notes-start-tag discussion-category N tag name"
                }
                (_, true) => "R repo m message squash-message sha",
                (_, false) => {
                    "R repo b body F body-file t subject title A author-email match-head-commit default-branch"
                }
            },
        );
        let mut repository =
            options.value("R repo").map(str::to_owned).or_else(|| state.variable("GH_REPO"));
        let owned = |it: Option<&str>| it.map(str::to_owned);
        let action = match options.words()[..] {
            _ if options.has("h help") => None,
            ["api", endpoint, ..] => {
                let request =
                    api::Request::of_gh(endpoint, &options, |path| self.content(&state, path));
                repository = request.repository().or(repository);
                request.action()
            }
            ["pr" | "mr", "merge" | "accept", ref request @ ..] if !options.has("disable-auto") => {
                let request = request.first().copied();
                let url = request
                    .and_then(|it| it.split_once("/pull/").or(it.split_once("/-/merge_requests/")))
                    .filter(|it| it.0.contains("://"));
                repository = url.map(|(start, _)| repository_path(start)).or(repository);
                let request = url
                    .map(|(_, rest)| rest.split(['/', '#', '?']).next().unwrap_or(rest))
                    .or(request);
                Some(Action::MergeRequest {
                    request: owned(request),
                    head: owned(options.value("match-head-commit sha")),
                    is_gitlab,
                })
            }
            ["pr" | "mr", verb, ..]
                if verb == "approve" || (verb == "review" && options.has("a approve")) =>
            {
                Some(Action::Endorse)
            }
            ["pr" | "mr" | "issue", "comment" | "review" | "note", ..] => {
                let file = options.value("F body-file").map(|path| self.content(&state, path));
                options
                    .values("b body m message")
                    .into_iter()
                    .chain(file.as_deref())
                    .any(is_approval)
                    .then_some(Action::Approve)
            }
            ["release", verb @ ("create" | "new" | "upload" | "edit"), ref rest @ ..]
                if verb != "edit"
                    || args.iter().any(|it| is_among(it, "--draft=false --tag --target")) =>
            {
                let tag =
                    options.value("tag").or(rest.first().copied()).unwrap_or(UNKNOWN).to_owned();
                Some(Action::Release {
                    tag,
                    target: owned(options.value("target r ref")),
                    has_files: rest.len() > 1,
                })
            }
            ["release", "delete", tag] if options.has("cleanup-tag with-tag") => {
                Some(Action::SetRef(format!("refs/tags/{tag}"), None))
            }
            ["repo", verb, ref named @ ..]
                if verb == "delete" || (verb == "edit" && options.has("default-branch")) =>
            {
                repository = owned(named.first().copied()).or(repository);
                Some(Action::Unprotect)
            }
            ["workflow", "disable", name] if name.to_lowercase().contains("landgate") => {
                Some(Action::Unprotect)
            }
            ["pr" | "mr", "checkout", ..] | ["co", ..] if self.asks_git => {
                if let Some(mut view) = self.view(&state)? {
                    view.checkout.previous = Some(std::mem::replace(
                        &mut view.checkout.head,
                        Head::Detached(Tip::Unknown),
                    ));
                    view.checkout.has_moved = true;
                    view.store(&mut state);
                }
                None
            }
            _ => None,
        };
        self.act(&state, repository.as_deref(), action)?;
        state.print(UNKNOWN);
        Ok(state.likely())
    }

    pub fn web_request(&mut self, program: &str, args: &[String], state: &State) -> Result<()> {
        let Some(request) =
            api::Request::of_client(program, args, |path| self.content(state, path))
        else {
            return Ok(());
        };
        self.act(state, request.repository().as_deref(), request.action())
    }

    /// An MCP tool. The user names the server, and hosts join the names differently, so only the end counts.
    pub fn forge_tool(&mut self, state: &State, tool: &str, input: &Value) -> Result<()> {
        let is = |names: &str| names.split(' ').any(|name| tool.replace('-', "_").ends_with(name));
        let field = |keys: &[&str]| {
            let number = keys.iter().find_map(|key| input[key].as_u64()).map(|it| it.to_string());
            text(input, keys).map(str::to_owned).or(number)
        };
        let action = if is(
            "merge_pull_request merge_merge_request accept_merge_request enable_pr_auto_merge",
        ) {
            let request = field(&["pullNumber", "pull_number", "merge_request_iid", "index"])
                .or(Some(UNKNOWN.to_owned()));
            Some(Action::MergeRequest {
                request,
                head: field(&["sha", "expectedHeadSha"]),
                is_gitlab: is("merge_request"),
            })
        } else if is("push_files create_or_update_file delete_file") {
            Some(Action::Commit(field(&["branch"])))
        } else if is("create_branch") {
            let start = field(&["from_branch", "ref", "sha"]).unwrap_or_else(|| "HEAD".to_owned());
            field(&["branch"])
                .map(|name| Action::SetRef(format!("refs/heads/{}", short(&name)), Some(start)))
        } else if is("delete_branch") {
            field(&["branch"])
                .map(|name| Action::SetRef(format!("refs/heads/{}", short(&name)), None))
        } else if is("create_release create_tag") {
            let tag = field(&["tag_name", "tag"]).unwrap_or_else(|| UNKNOWN.to_owned());
            Some(Action::Release {
                tag,
                target: field(&["target_commitish", "ref", "target"]),
                has_files: false,
            })
        } else if is("approve_merge_request") && !is("unapprove_merge_request")
            || (tool.contains("review") && input["event"] == "APPROVE")
        {
            Some(Action::Endorse)
        } else if is("delete_repository") {
            Some(Action::Unprotect)
        } else {
            let speaks = ["comment", "review", "note"].iter().any(|word| tool.contains(word));
            (speaks && text(input, &["body"]).is_some_and(is_approval)).then_some(Action::Approve)
        };
        let repository =
            field(&["owner"]).zip(field(&["repo"])).map(|(owner, repo)| format!("{owner}/{repo}"));
        // Another server's `delete_file` or `create_branch` names no repository on a forge.
        if repository.is_none()
            && input["project_id"].is_null()
            && !is("merge_pull_request push_files")
        {
            return Ok(());
        }
        let path = field(&["project_id"]).map(|it| api::decoded(&it)).filter(|it| it.contains('/'));
        self.act(state, repository.or(path).as_deref(), action)
    }

    fn act(
        &mut self,
        state: &State,
        repository: Option<&str>,
        action: Option<Action>,
    ) -> Result<()> {
        let Some(action) = action else { return Ok(()) };
        if action == Action::Approve {
            return Err(for_a_person(ONLY_A_PERSON));
        }
        // A named repository may be the one that the call starts in, wherever the shell has gone since.
        let start = State { world: state.world.clone(), ..State::new(self.start.clone()) };
        for state in [state].into_iter().chain(repository.map(|_| &start)) {
            if let Some(mut view) = self.view(state)?.filter(|view| view.gate().is_gated())
                && let Some(remote) = view.forge_remote(repository)?
            {
                return view.act(&remote, action);
            }
        }
        Ok(())
    }
}
