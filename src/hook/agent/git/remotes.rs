//! Remotes, and what fetching from them brings.

use std::path::Path;

use anyhow::Result;

use crate::hook::agent::options::Options;
use crate::hook::agent::view::View;
use crate::hook::agent::world::Tip;
use crate::hook::agent::{UNKNOWN, is_known};
use crate::hook::landing::short;
use crate::hook::place::resolve;
use crate::sign::attestation::repository_path;

pub const FETCH_VALUED: &str = "depth deepen shallow-since shallow-exclude j jobs upload-pack refmap o server-option \
    filter negotiation-tip s strategy X strategy-option cleanup";

impl View {
    /// The remote that a name, a URL or a path from `folder` stands for. `.` is this repository.
    pub fn remote_named(&self, folder: &Path, typed: &str) -> Result<Option<String>> {
        let place = |base: &Path, url: &str| {
            let path = resolve(&base.join(url.trim_start_matches("file://")));
            repository_path(&if path.is_dir() {
                path.to_string_lossy().into_owned()
            } else {
                url.to_owned()
            })
        };
        let (remotes, wanted) = (self.remotes()?, place(folder, typed));
        let by_name = remotes.iter().find(|(name, _)| name == typed);
        let url = by_name.map_or(wanted, |(_, url)| place(&self.root, url));
        if url == place(&self.root, ".") {
            return Ok(Some(".".to_owned()));
        }
        let found =
            by_name.or_else(|| remotes.iter().find(|(_, other)| place(&self.root, other) == url));
        Ok(found.map(|(name, _)| name.clone()))
    }

    /// Each remote's name and URL.
    pub fn remotes(&self) -> Result<Vec<(String, String)>> {
        let remote = |(key, url): &(String, String)| {
            Some((key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned(), url.clone()))
        };
        let mut remotes: Vec<(String, String)> = self.all_settings()?.filter_map(remote).collect();
        remotes.reverse();
        Ok(remotes)
    }

    /// Follow a fetch. Gives what a pull would merge.
    pub(super) fn fetch(&mut self, options: &Options) -> Result<Vec<Tip>> {
        if options.has("dry-run") {
            return Ok(Vec::new());
        }
        let upstream = self.upstream(self.branch().unwrap_or_default())?;
        let typed = options
            .operand(0)
            .or(upstream.as_ref().map(|(remote, _)| remote.as_str()))
            .unwrap_or("origin");
        let remote = self.remote_named(&self.folder, typed)?;
        let mut specs: Vec<String> =
            options.operands.iter().skip(1).filter(|_| !options.has("multiple")).cloned().collect();
        if specs.is_empty() {
            specs.extend(upstream.iter().map(|(_, theirs)| theirs.clone()));
            // From a URL git takes its HEAD.
            specs.extend(
                (specs.is_empty() && remote.is_none() && options.operand(0).is_some())
                    .then(|| "HEAD".to_owned()),
            );
        }
        let mut tips = Vec::new();
        for spec in &specs {
            let (source, target) = spec
                .trim_start_matches('+')
                .split_once(':')
                .unwrap_or((spec.trim_start_matches('+'), ""));
            let tip = match &remote {
                Some(remote) if !source.contains('*') => self.remote_tip(remote, source)?,
                _ => Tip::Unknown,
            };
            let name = if target.starts_with("refs/") {
                target.to_owned()
            } else {
                format!("refs/heads/{}", target.trim_start_matches("heads/"))
            };
            let is_believed = remote.as_ref().is_some_and(|it| self.gate().remotes.contains(it));
            let is_mirror = is_believed
                && self.gate().mirrored(&name).as_deref().unwrap_or(&name)
                    == format!("refs/heads/{}", short(source));
            if !(target.is_empty() || (is_mirror && source.contains('*'))) {
                self.set_ref(&name.replace('*', UNKNOWN), tip.clone())?;
            }
            tips.push(tip);
        }
        if let Some(remote) = remote.filter(|it| it != "." && is_known(it)) {
            let named = specs.iter().map(|spec| {
                short(spec.trim_start_matches('+').split(':').next().unwrap_or_default())
            });
            let default = self.gate().default.as_ref().map(|it| it.name.clone());
            let branches: Vec<String> = named
                .map(str::to_owned)
                .chain(default)
                .filter(|it| is_known(it) && !it.contains('*'))
                .collect();
            self.overlay
                .fetched
                .extend(branches.into_iter().map(|branch| (remote.clone(), branch)));
        }
        self.overlay.refs.insert("FETCH_HEAD".to_owned(), self.repo.union(tips.clone()));
        Ok(tips)
    }

    pub(super) fn pull(&mut self, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, FETCH_VALUED);
        let sources = self.fetch(&options)?;
        self.merge_in(&sources, &options, None)?;
        // A branch that had landed when it was last fetched may have grown since.
        let protects = |branch: &str| self.gate().protects(&format!("refs/heads/{branch}"));
        let is_pulled =
            |branch: &str| options.operands.iter().skip(1).any(|it| short(it) == branch);
        if self.branch().is_some_and(protects) {
            self.confirm_fetched(|branch| is_pulled(branch) && !protects(branch))?;
        }
        Ok(())
    }

    pub(super) fn remote(&mut self, args: &[String]) -> Result<()> {
        let options = Options::abbreviated(args, "t m");
        match options.words()[..] {
            ["add" | "set-url", name, url, ..] => {
                self.overlay.settings.push((format!("remote.{name}.url"), url.to_owned()));
            }
            ["set-head", remote, branch]
                if !self.gate().protects(&format!("refs/heads/{branch}")) =>
            {
                self.guard_default(&format!("refs/remotes/{remote}/HEAD"))?;
            }
            ["update", ..] => drop(self.fetch(&Options::default())?),
            _ => {}
        }
        Ok(())
    }
}
