//! What an action on a forge would do to the hosted repository's refs.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::forge::Action;
use super::view::View;
use super::world::{Plan, Tip};
use super::{UNKNOWN, for_a_person, is_known};
use crate::error::hinted;
use crate::git::Commit;
use crate::hook::landing::short;
use crate::process::ask_briefly;
use crate::sign::attestation::repository_path;

impl View {
    /// The remote that `owner/name` is, or `None` if it is some other repository.
    pub fn forge_remote(&self, repository: Option<&str>) -> Result<Option<String>> {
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

    pub fn act(&mut self, remote: &str, action: Action) -> Result<()> {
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
