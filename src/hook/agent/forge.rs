//! What `gh`, `glab`, the forges' web interfaces and their MCP tools can do, none of which passes
//! through a git hook.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::event::text;
use super::options::{Options, is_among};
use super::state::{Paths, State};
use super::view::View;
use super::world::{Head, Plan, Tip};
use super::{Session, UNKNOWN, api, for_a_person, is_known};
use crate::error::hinted;
use crate::git::Commit;
use crate::git::refs::ask_briefly;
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

pub fn is_approval(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().to_lowercase().starts_with("/landgate approve"))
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
        let path =
            field(&["project_id"]).map(|it| it.replace("%2F", "/")).filter(|it| it.contains('/'));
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

impl View {
    /// The remote that `owner/name` is, or `None` if it is some other repository.
    fn forge_remote(&self, repository: Option<&str>) -> Result<Option<String>> {
        let remotes = self.remotes()?;
        let Some(wanted) =
            repository.filter(|it| is_known(it) && !remotes.is_empty()).map(repository_path)
        else {
            // As gh does, prefer the repository that this one is a fork of.
            let usual = ["upstream", "origin"].into_iter().find(|it| {
                self.gate().refs.keys().any(|name| name.starts_with(&format!("refs/remotes/{it}/")))
            });
            return Ok(Some(usual.unwrap_or(&self.gate().remotes[0]).to_owned()));
        };
        let fits = |url: &str| {
            let (url, wanted) = (format!("/{}", repository_path(url)), format!("/{wanted}"));
            url.ends_with(&wanted) || wanted.ends_with(&url)
        };
        Ok(remotes.into_iter().find(|(_, url)| fits(url)).map(|(name, _)| name))
    }

    fn act(&mut self, remote: &str, action: Action) -> Result<()> {
        match action {
            Action::Approve | Action::Endorse => Err(for_a_person("only a person approves")),
            Action::Unprotect => Err(for_a_person(
                "changing the repository's protection or its checks would switch the gate off",
            )),
            Action::Opaque => Err(hinted(
                "this request merges or moves a ref that it names only by id, so no verdict can be found for it",
                "Run `landgate check`, and then use `git push`, `gh pr merge` or `glab mr merge`.",
            )),
            Action::MergeRequest { request, head, is_gitlab } => {
                self.merge_request(remote, request.as_deref(), head.as_deref(), is_gitlab)
            }
            Action::MergeBranch { base, head } => {
                let tip = self.on_forge(remote, &head)?;
                self.forge_merge(remote, base.as_deref(), &tip)
            }
            Action::Commit(branch) => {
                let name = self.branch_or_default(branch.as_deref());
                if !self.may_protect(&name, None)? {
                    return Ok(());
                }
                Err(hinted(
                    format!(
                        "{} is protected, and files written through the forge have had no check",
                        super::shown(short(&name))
                    ),
                    "Commit them on a branch, run `landgate check`, and merge that branch.",
                ))
            }
            Action::SetRef(name, revision) => {
                let tip = revision.map(|it| self.on_forge(remote, &it)).transpose()?;
                self.send(remote, &name, tip, true)
            }
            Action::Release { tag, target, has_files } => {
                let name = format!("refs/tags/{tag}");
                let named = target.as_deref().map(|it| self.on_forge(remote, it)).transpose()?;
                let mut tips: Vec<Tip> = [self.tip(&name)?, named].into_iter().flatten().collect();
                // Nothing shows what the tag is on the forge, so the release is taken to be of the work at hand.
                if tips.is_empty() {
                    tips.push(self.head()?);
                }
                for tip in tips {
                    self.send(remote, &name, Some(tip), false)?;
                }
                if has_files {
                    self.ship_working_tree("attaching files to a release")
                } else {
                    Ok(())
                }
            }
        }
    }

    fn branch_or_default(&self, branch: Option<&str>) -> String {
        let default = self.gate().default.as_ref().map(|it| it.name.as_str());
        format!("refs/heads/{}", short(branch.or(default).unwrap_or_default()))
    }

    /// What a branch name, a tag or a commit id is on the forge.
    fn on_forge(&mut self, remote: &str, revision: &str) -> Result<Tip> {
        let branch =
            if revision == "HEAD" { self.branch_or_default(None) } else { revision.to_owned() };
        match self.remote_tip(remote, &branch)? {
            Tip::Unknown => self.resolve(revision),
            tip => {
                self.expect_unmoved(remote, short(&branch));
                Ok(tip)
            }
        }
    }

    /// Have a verdict count only if the remote's branch is where this clone last saw it.
    fn expect_unmoved(&mut self, remote: &str, branch: &str) {
        if is_known(branch)
            && !self.overlay.refs.contains_key(&format!("refs/remotes/{remote}/{branch}"))
        {
            self.overlay.fetched.insert((remote.to_owned(), branch.to_owned()));
        }
    }

    fn merge_request(
        &mut self,
        remote: &str,
        request: Option<&str>,
        pinned: Option<&str>,
        is_gitlab: bool,
    ) -> Result<()> {
        let request = request
            .map(|it| it.trim_start_matches(['#', '!']))
            .or(self.branch())
            .unwrap_or(UNKNOWN)
            .to_owned();
        let is_number = request.parse::<u64>().is_ok();
        let (mut base, mut branch, mut head) =
            (None, (!is_number).then(|| request.clone()), pinned.map(str::to_owned));
        if let Some([their_base, their_branch, their_head]) =
            self.ask_forge(remote, &request, is_gitlab)?
        {
            (base, branch, head) =
                (Some(their_base), Some(their_branch), head.or(Some(their_head)));
        } else if is_number && head.is_none() {
            head = self.request_head(remote, &request, is_gitlab)?.map(|it| it.0);
        }
        // A push earlier in the line will have moved the request on.
        let is_its_branch = |name: &str| match (&branch, &head) {
            (Some(branch), _) => name == format!("refs/remotes/origin/{branch}"),
            (None, head) => {
                name.starts_with("refs/remotes/")
                    && self.gate().refs.get(name).is_some_and(|it| Some(&it.0) == head.as_ref())
            }
        };
        let pushed = self
            .overlay
            .refs
            .iter()
            .find(|(name, _)| pinned.is_none() && is_its_branch(name))
            .and_then(|(_, tip)| tip.clone());
        let tip = match (pushed, head, branch) {
            (Some(tip), ..) => tip,
            (None, Some(head), _) => self.resolve(&head)?,
            (None, None, Some(branch)) => self.on_forge("origin", &branch)?,
            (None, None, None) => Tip::Unknown,
        };
        if tip == Tip::Unknown
            && self.may_protect(&self.branch_or_default(base.as_deref()), None)?
        {
            return Err(hinted(
                format!(
                    "merging the request {} needs a passing verdict, and its commits are not known here",
                    super::shown(&request)
                ),
                "Fetch its branch and run `landgate check --head BRANCH`. Then merge it by the branch's name, or with its commit id pinned.",
            ));
        }
        self.forge_merge(remote, base.as_deref(), &tip)
    }

    /// A request's commit, from the ref that the forge keeps for it. On a remote without such refs
    /// a request can only be of one of its branches, so a sole unlanded branch is the one.
    fn request_head(&self, remote: &str, number: &str, is_gitlab: bool) -> Result<Option<Commit>> {
        let folder = if is_gitlab { "refs/merge-requests" } else { "refs/pull" };
        let name = format!("{folder}/{number}/head");
        let Some(mut found) = self.git().remote_refs(remote, &[&name]) else { return Ok(None) };
        if let Some(head) = found.remove(&name) {
            return Ok(Some(head));
        }
        let all = self
            .git()
            .remote_refs(remote, &[&format!("{folder}/*"), "refs/heads/*"])
            .unwrap_or_default();
        let mut open = Vec::new();
        for (name, tip) in all.into_iter().filter(|(name, _)| !self.gate().protects(name)) {
            if name.starts_with(folder)
                || open.len() > 1
                || self.git().commit(tip.as_str())?.is_none()
            {
                return Ok(None);
            } else if !self.git().reaches(&self.gate().landed(), &tip)? {
                open.push(tip);
            }
        }
        Ok(open.pop().filter(|_| open.is_empty()))
    }

    /// A request's target branch, source branch and commit, from the forge's own program.
    fn ask_forge(
        &self,
        remote: &str,
        request: &str,
        is_gitlab: bool,
    ) -> Result<Option<[String; 3]>> {
        let Some(url) =
            self.setting(&format!("remote.{remote}.url"))?.filter(|_| is_known(request))
        else {
            return Ok(None);
        };
        let (program, args, keys) = if is_gitlab {
            ("glab", ["mr", "view", "--output", "json"], ["target_branch", "source_branch", "sha"])
        } else {
            (
                "gh",
                ["pr", "view", "--json", "baseRefName,headRefName,headRefOid"],
                ["baseRefName", "headRefName", "headRefOid"],
            )
        };
        let mut command = Command::new(program);
        command.current_dir(&self.git().root).args(args).args(["--repo", &url, "--", request]);
        let answer: Value = ask_briefly(&mut command)
            .and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default();
        let values = keys.map(|key| answer[key].as_str().unwrap_or_default().to_owned());
        Ok(values.iter().all(|it| !it.is_empty()).then_some(values))
    }

    /// Judge the forge's merging of `tip` into one of its branches.
    pub fn forge_merge(&mut self, remote: &str, base: Option<&str>, tip: &Tip) -> Result<()> {
        let name = self.branch_or_default(base);
        let tracking = format!("refs/remotes/{remote}/{}", short(&name));
        let old = self.tip(&tracking)?.or(self.tip(&name)?).unwrap_or(Tip::Unknown);
        if !self.may_protect(&name, None)?
            || self.repo.brings_nothing(tip, Some(&old), &self.gate().settled(&name))?
        {
            return Ok(());
        }
        self.expect_unmoved(remote, short(&name));
        let merged =
            self.repo.plan(Plan::Merge { ours: old.clone(), theirs: tip.clone(), message: None });
        self.require("merging into", (&name, &tracking), Some(&old), Some(&merged), &[])
    }
}
