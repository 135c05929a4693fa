//! `node_modules` in a scratch copy: real folders that hold links to the user's installed packages.
//!
//! Caches then land in the copy, and a link to one of the repository's own packages leads to the
//! copy's. An installed package that uses one of those is copied, for it would find the user's.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::package::Package;
use super::project::Packages;
use crate::lang::runner::Workshop;
use crate::path::join;
use crate::sandbox::remove;

const MODULES: &str = "node_modules";
/// Hidden folders that hold installed code. The others are caches and package managers' state.
const HIDDEN_CODE: [&str; 2] = [".bin", ".prisma"];

/// Give each package of the copy at `top` the `node_modules` that it has in the user's checkout.
pub fn link(workshop: &Workshop, packages: &Packages, top: &Path) -> Result<()> {
    let checkouts = workshop.checkouts();
    let mut mirror = Mirror { top, checkouts: &checkouts, packages, copied: HashSet::new() };
    for folder in packages.0.keys().filter(|folder| top.join(folder).is_dir()) {
        let tracked = workshop.sandbox.listing.under(&join(folder, MODULES));
        let own = checkouts.iter().map(|checkout| checkout.join(folder));
        // Node also looks in the folders above the repository.
        let above = workshop.git.root.ancestors().map(Path::to_owned).filter(|_| folder.is_empty());
        let theirs = own.chain(above).map(|it| it.join(MODULES)).find(|it| it.is_dir());
        if tracked.is_empty() {
            let ours = top.join(folder).join(MODULES);
            let made = mirror.folder(theirs.as_deref(), &ours);
            made.with_context(|| {
                format!("cannot link the installed packages into {}", ours.display())
            })?;
        }
    }
    Ok(())
}

/// The folder of the package `name`, as Node finds it from `folder` within the copy at `top`.
pub fn installed(top: &Path, folder: &Path, name: &str) -> Option<PathBuf> {
    let nearby = folder.ancestors().take_while(|folder| folder.starts_with(top));
    nearby.map(|folder| folder.join(MODULES).join(name)).find(|it| it.is_dir())
}

struct Mirror<'a> {
    top: &'a Path,
    checkouts: &'a [PathBuf],
    packages: &'a Packages,
    copied: HashSet<PathBuf>,
}

impl Mirror<'_> {
    fn folder(&mut self, theirs: Option<&Path>, ours: &Path) -> io::Result<()> {
        if fs::symlink_metadata(ours).is_ok_and(|it| !it.is_dir()) {
            fs::remove_file(ours)?;
        }
        let mut wanted: BTreeMap<OsString, PathBuf> = BTreeMap::new();
        for found in theirs.map(fs::read_dir).transpose()?.into_iter().flatten() {
            let (name, path) = found.map(|found| (found.file_name(), found.path()))?;
            if !is_hidden(&name) || HIDDEN_CODE.iter().any(|it| name == *it) {
                wanted.insert(name, path);
            }
        }
        for found in fs::read_dir(ours).into_iter().flatten().flatten() {
            let is_cache = is_hidden(&found.file_name()) && found.file_type()?.is_dir();
            if !is_cache && !wanted.contains_key(&found.file_name()) {
                remove(&found.path())?;
            }
        }
        if !wanted.is_empty() {
            fs::create_dir_all(ours)?;
        }
        for (name, path) in wanted {
            if name == ".bin" || name.as_encoded_bytes().starts_with(b"@") && path.is_dir() {
                self.folder(Some(&path), &ours.join(name))?;
            } else {
                self.entry(&path, &ours.join(name))?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, theirs: &Path, ours: &Path) -> io::Result<()> {
        // A link to a command that is not built yet leads nowhere.
        let Ok(real) = theirs.canonicalize() else { return remove(ours) };
        if is_pnpm_command(theirs) {
            let line = format!(
                "#!/bin/sh\nexec {} \"$@\"\n",
                shlex::try_quote(&real.to_string_lossy()).unwrap_or_default()
            );
            remove(ours)?;
            fs::write(ours, line)?;
            return fs::set_permissions(ours, fs::Permissions::from_mode(0o755));
        }
        let inner = self.checkouts.iter().find_map(|checkout| real.strip_prefix(checkout).ok());
        let target = match inner.map(|inner| (inner, self.top.join(inner))) {
            Some((inner, moved)) if !inner.iter().any(|part| part == MODULES) => moved,
            Some((_, moved)) if self.uses_the_repository(&real) => {
                self.copy_package(&real, &moved)?;
                moved
            }
            _ => real,
        };
        if target == ours || fs::read_link(ours).is_ok_and(|now| now == target) {
            return Ok(());
        }
        remove(ours)?;
        symlink(target, ours)
    }

    fn uses_the_repository(&self, installed: &Path) -> bool {
        let is_linked = |name: &str| {
            let found =
                installed.ancestors().map(|it| it.join(MODULES).join(name)).find(|it| it.exists());
            found
                .and_then(|it| it.canonicalize().ok())
                .is_some_and(|real| !real.iter().any(|it| it == MODULES))
        };
        self.packages.0.len() > 1
            && Package::at(installed)
                .run_time_dependencies()
                .any(|name| self.packages.named(name).is_some() && is_linked(name))
    }

    fn copy_package(&mut self, real: &Path, moved: &Path) -> io::Result<()> {
        if !self.copied.insert(moved.to_owned()) {
            return Ok(());
        }
        // No part of the way may be a link, which would lead the copying into the user's tree.
        let way: Vec<&Path> = moved.ancestors().take_while(|it| *it != self.top).collect();
        for step in way.into_iter().rev().filter(|step| step.is_symlink()) {
            fs::remove_file(step)?;
        }
        remove(moved)?;
        copy(real, moved)?;
        // pnpm keeps a package's dependencies beside it, in its store.
        let beside =
            |path: &Path| path.ancestors().find(|it| it.ends_with(MODULES)).map(Path::to_owned);
        if let (Some(theirs), Some(ours)) = (beside(real), beside(moved))
            && real.iter().any(|part| part == ".pnpm")
        {
            self.folder(Some(&theirs), &ours)?;
        }
        Ok(())
    }
}

/// Whether `path` is a script that finds its program in pnpm's store by its own place, which a link would change.
fn is_pnpm_command(path: &Path) -> bool {
    let leads_to_store = |line: &str| line.contains("$basedir/..") && line.contains("/.pnpm/");
    path.parent().is_some_and(|folder| folder.ends_with(".bin"))
        && !path.is_symlink()
        && fs::read_to_string(path).is_ok_and(|text| text.lines().any(leads_to_store))
}

fn is_hidden(name: &OsString) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|found| {
        let name = found?.file_name();
        copy(&from.join(&name), &to.join(name))
    })
}
