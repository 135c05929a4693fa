//! Pushes, with refspecs worked out as git works them out.

use anyhow::Result;

use super::Ending;
use crate::hook::agent::options::Options;
use crate::hook::agent::state::State;
use crate::hook::agent::view::View;
use crate::hook::agent::world::Tip;
use crate::hook::agent::{Session, UNKNOWN, for_a_person, is_known};
use crate::hook::landing::short;
use crate::hook::place::resolve;
use crate::policy::enforcement::wildcard;

/// One ref of a push.
struct Transfer {
    /// Its full name on the remote.
    name: String,
    /// `None` for a deletion.
    tip: Option<Tip>,
    is_forced: bool,
    /// Whether it was swept up by a pattern or an option, and so may be on the remote already.
    is_swept: bool,
}

impl Session {
    pub(super) fn push(
        &mut self,
        verb: &str,
        args: &[String],
        view: &mut View,
        state: &State,
    ) -> Result<Ending> {
        let options =
            Options::abbreviated(args, "repo o push-option receive-pack exec recurse-submodules");
        if options.has("n dry-run") {
            return Ok(Ending::Likely);
        }
        let skips = (verb == "send-pack")
            .then_some("send-pack")
            .or(options.has("no-verify").then_some("--no-verify"));
        if let Some(switch) = skips.map(str::to_owned).or(view.hook_switch(state)?) {
            view.refuse_if_gated(&format!(
                "{switch} would skip the gate's pre-push hook; push without it"
            ))?;
        }
        let typed = options
            .operand(0)
            .or(options.value("repo"))
            .map_or_else(|| view.push_remote(), |it| Ok(it.to_owned()))?;
        let remote = view.remote_named(&view.folder, &typed)?.unwrap_or_else(|| typed.clone());
        let mut transfers = view.transfers(&remote, &options)?;
        // A tag may point at what this very push lands.
        transfers.sort_by_key(|it| it.name.starts_with("refs/tags/"));
        let url = view.setting(&format!("remote.{remote}.url"))?.unwrap_or(typed);
        let place = view.root.join(url.trim_start_matches("file://"));
        let other = if !view.gate().is_gated() && remote != "." && place.is_dir() {
            self.repo(&resolve(&place))?
        } else {
            None
        };
        let on_remote = std::cell::OnceCell::new();
        for Transfer { name, tip, is_forced, is_swept } in transfers {
            if other.as_ref().is_some_and(|it| it.gate.protects(&name)) {
                return Err(for_a_person(format!(
                    "{url} is gated, and this repository has no verdicts for it"
                )));
            } else if remote == "." {
                match tip {
                    Some(tip) => view.set_ref(&name, tip)?,
                    None => view.delete_ref(&name)?,
                }
                continue;
            }
            if let Err(refusal) = view.send(&remote, &name, tip.clone(), is_forced) {
                // Old tags often point off the protected branches, and git skips those that are there.
                let is_there = is_swept
                    && !is_forced
                    && name.starts_with("refs/tags/")
                    && is_known(&remote)
                    && {
                        let tags = on_remote
                            .get_or_init(|| view.git().remote_refs(&remote, &["refs/tags/*"]));
                        tags.as_ref().is_some_and(|tags| tags.contains_key(&name))
                    };
                if !is_there {
                    return Err(refusal);
                }
            }
            let asked = options.values("o push-option");
            if asked.iter().any(|it| {
                it.ends_with("auto_merge") || it.ends_with("merge_when_pipeline_succeeds")
            }) {
                let target = asked.iter().find_map(|it| it.strip_prefix("merge_request.target="));
                view.forge_merge(&remote, target, &tip.unwrap_or(Tip::Unknown))?;
            }
            if options.has("u set-upstream") && view.tip(&name)?.is_some() {
                view.set_upstream(short(&name), &remote, short(&name));
            }
        }
        Ok(Ending::Likely)
    }
}

impl View {
    fn push_remote(&self) -> Result<String> {
        let branch = self.branch().unwrap_or_default();
        let chosen = self
            .setting(&format!("branch.{branch}.pushremote"))?
            .or(self.setting("remote.pushdefault")?);
        Ok(chosen
            .or(self.upstream(branch)?.map(|(remote, _)| remote))
            .unwrap_or_else(|| "origin".to_owned()))
    }

    fn transfers(&self, remote: &str, options: &Options) -> Result<Vec<Transfer>> {
        let mut specs: Vec<String> = Vec::new();
        let mut typed = options.operands.iter().skip(1);
        while let Some(spec) = typed.next() {
            let spec = if spec == "tag" {
                typed.next().map_or(spec.clone(), |it| format!("refs/tags/{it}"))
            } else {
                spec.clone()
            };
            specs.push(if options.has("d delete") { format!(":{spec}") } else { spec });
        }
        let mirrors = options.has("mirror") || self.is_on(&format!("remote.{remote}.mirror"))?;
        specs.extend((mirrors || options.has("all branches")).then(|| "refs/heads/*".to_owned()));
        specs.extend((mirrors || options.has("tags")).then(|| "refs/tags/*".to_owned()));
        if specs.is_empty() {
            specs = self.values(&format!("remote.{remote}.push"))?;
        }
        if specs.is_empty() {
            match self.setting("push.default")?.as_deref() {
                Some("nothing") => {}
                Some("matching") => specs.push(":".to_owned()),
                _ => specs.extend(self.branch().map(|branch| format!("refs/heads/{branch}"))),
            }
        }
        let (forces, mut transfers) =
            (mirrors || options.has("f force force-with-lease"), Vec::new());
        for spec in specs.iter().filter(|spec| !spec.starts_with('^')) {
            let prunes = mirrors || options.has("prune");
            for (name, tip, is_swept) in
                self.expand_refspec(remote, spec.trim_start_matches('+'), prunes)?
            {
                transfers.push(Transfer {
                    name,
                    tip,
                    is_forced: forces || spec.starts_with('+'),
                    is_swept,
                });
            }
        }
        if options.has("follow-tags")
            || (self.is_on("push.followtags")? && !options.has("no-follow-tags"))
        {
            let tags = self.following_tags(&transfers)?;
            transfers.extend(tags.into_iter().map(|(name, tip)| Transfer {
                name,
                tip: Some(tip),
                is_forced: false,
                is_swept: true,
            }));
        }
        self.drop_landed_tags(&mut transfers)?;
        Ok(transfers)
    }

    /// Thousands of tags are sifted with one question to git, not one each.
    fn drop_landed_tags(&self, transfers: &mut Vec<Transfer>) -> Result<()> {
        let swept = |transfer: &Transfer| match &transfer.tip {
            Some(Tip::Known(commit))
                if transfer.is_swept && transfer.name.starts_with("refs/tags/") =>
            {
                Some(commit.clone())
            }
            _ => None,
        };
        let commits: Vec<_> = transfers.iter().filter_map(swept).collect();
        if !commits.is_empty() && self.gate().is_gated() {
            let unlanded = self.git().beyond(
                &commits.iter().collect::<Vec<_>>(),
                &self.gate().landed(),
                None,
            )?;
            transfers
                .retain(|transfer| swept(transfer).is_none_or(|commit| unlanded.contains(&commit)));
        }
        Ok(())
    }

    /// The remote refs that a refspec writes, each with its tip and whether a pattern chose it.
    fn expand_refspec(
        &self,
        remote: &str,
        spec: &str,
        prunes: bool,
    ) -> Result<Vec<(String, Option<Tip>, bool)>> {
        let (source, target) =
            spec.rsplit_once(':').map_or((spec, None), |(source, target)| (source, Some(target)));
        let on_remote = |name: &str| {
            self.gate().refs.contains_key(&format!("refs/remotes/{remote}/{}", short(name)))
        };
        let local = self.local_named(source)?;
        let is_partial = local.is_none()
            && target.is_none()
            && !is_known(source)
            && !source.starts_with(UNKNOWN);
        if spec != ":" && !source.contains('*') && !is_partial {
            let tip = match &local {
                _ if source.is_empty() => None,
                Some(name) => self.tip(name)?,
                None => Some(self.resolve(source)?),
            };
            let name = match (target.filter(|it| !it.is_empty()), local) {
                (Some(target), local) => self.qualified(remote, target, local.as_deref())?,
                (None, Some(local)) if source == "HEAD" || source == "@" => local,
                (None, Some(local)) => self.default_target(remote, &local)?,
                (None, None) => self.qualified(remote, source, None)?,
            };
            return Ok(vec![(name, tip, false)]);
        }
        let pattern = source.replace(UNKNOWN, "*");
        let mut found = Vec::new();
        for name in self.local_refs()? {
            let mapped = if spec == ":" {
                (name.starts_with("refs/heads/") && on_remote(&name)).then(|| name.clone())
            } else if is_partial {
                wildcard(&pattern, short(&name)).then(|| name.clone())
            } else {
                renamed(source, target.unwrap_or(source), &name)
            };
            if let Some(mapped) = mapped {
                found.push((mapped, self.tip(&name)?, true));
            }
        }
        let prefix = format!("refs/remotes/{remote}/");
        for branch in
            self.gate().refs.keys().filter_map(|it| it.strip_prefix(&prefix)).filter(|_| prunes)
        {
            let name = format!("refs/heads/{branch}");
            if wildcard(target.unwrap_or(source), &name)
                && found.iter().all(|(kept, ..)| *kept != name)
            {
                found.push((name, None, true));
            }
        }
        Ok(found)
    }

    /// The local branch or tag that the source of a refspec names.
    fn local_named(&self, source: &str) -> Result<Option<String>> {
        if source == "HEAD" || source == "@" {
            return Ok(self.branch().map(|branch| format!("refs/heads/{branch}")));
        }
        for place in ["", "refs/", "refs/heads/", "refs/tags/"] {
            let name = format!("{place}{source}");
            if name.starts_with("refs/") && self.tip(&name)?.is_some() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn qualified(&self, remote: &str, target: &str, source: Option<&str>) -> Result<String> {
        let tag = format!("refs/tags/{target}");
        let is_branch = self.tip(&format!("refs/remotes/{remote}/{target}"))?.is_some()
            || self.gate().protects(&format!("refs/heads/{target}"));
        Ok(if target.starts_with("refs/") {
            target.to_owned()
        } else if target.starts_with("heads/") || target.starts_with("tags/") {
            format!("refs/{target}")
        } else if !is_branch
            && (source.is_some_and(|it| it.starts_with("refs/tags/"))
                || self.repo.tags()?.iter().any(|(name, ..)| *name == tag))
        {
            tag
        } else {
            format!("refs/heads/{target}")
        })
    }

    /// Where a branch goes when the refspec does not say.
    fn default_target(&self, remote: &str, local: &str) -> Result<String> {
        for spec in self.values(&format!("remote.{remote}.push"))? {
            let Some((source, target)) = spec.trim_start_matches('+').split_once(':') else {
                continue;
            };
            if self.local_named(source)?.as_deref() == Some(local) {
                return self.qualified(remote, target, Some(local));
            } else if let Some(name) = renamed(source, target, local) {
                return Ok(name);
            }
        }
        let follows =
            matches!(self.setting("push.default")?.as_deref(), Some("upstream" | "tracking"));
        let upstream =
            self.upstream(short(local))?.filter(|_| follows && local.starts_with("refs/heads/"));
        Ok(upstream.map_or_else(|| local.to_owned(), |(_, theirs)| format!("refs/heads/{theirs}")))
    }

    /// The annotated tags on unlanded commits of what is pushed.
    fn following_tags(&self, transfers: &[Transfer]) -> Result<Vec<(String, Tip)>> {
        let tips = transfers.iter().filter_map(|it| it.tip.as_ref());
        let commits = tips.map(|tip| self.repo.commit(tip)).collect::<Result<Option<Vec<_>>>>()?;
        let unlanded = commits
            .map(|it| {
                self.git().beyond(&it.iter().collect::<Vec<_>>(), &self.gate().landed(), None)
            })
            .transpose()?;
        let real = self
            .repo
            .tags()?
            .iter()
            .filter(|(.., is_annotated)| *is_annotated)
            .map(|(name, ..)| name);
        let mut found = Vec::new();
        for name in real.chain(&self.overlay.annotated) {
            let Some(tip) = self.tip(name)? else { continue };
            if self
                .repo
                .commit(&tip)?
                .zip(unlanded.as_ref())
                .is_none_or(|(commit, unlanded)| unlanded.contains(&commit))
            {
                found.push((name.clone(), tip));
            }
        }
        Ok(found)
    }
}

/// The name that a refspec with a `*` on each side gives to `name`.
fn renamed(source: &str, target: &str, name: &str) -> Option<String> {
    let (start, end) = source.split_once('*')?;
    let middle = name.strip_prefix(start)?.strip_suffix(end)?;
    Some(target.replacen('*', middle, 1))
}
