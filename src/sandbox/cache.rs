//! The cache folder: one locked part for each running check, and a limit on the whole.

use std::env;
use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::sync::{make_folder, remove};
use crate::digest::short_id;
use crate::error::hinted;

/// In a part: the repository that it is for, written each time that it is claimed.
pub(super) const CLAIMED: &str = "repository";
const DEFAULT_LIMIT_MB: u64 = 20_000;
/// Measuring the cache walks all of it, so it is done this seldom.
const MEASURE_EVERY: Duration = Duration::from_hours(1);

/// The cache may lie inside a repository. Git is to see none of it, and a test that has lost its
/// own `.git` is to stop at this invalid one. The last is for backup tools.
const SIGNS: [(&str, &str); 3] = [
    (".gitignore", "*\n"),
    (".git", ""),
    ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n"),
];

/// A part of the cache for the repository at `git_dir`, held until the lock is dropped. A second
/// check at the same time gets a part of its own.
pub(super) fn claim(git_dir: &Path) -> Result<(PathBuf, File)> {
    let top = top()?;
    let claimed = claim_in(&top, git_dir).map_err(|error| {
        hinted(
            format!("cannot use the cache in {}: {error}", top.display()),
            "Free some space, or name another folder in LANDGATE_CACHE_DIR.",
        )
    })?;
    let limit_mb = env::var("LANDGATE_CACHE_MB").map_or(Ok(DEFAULT_LIMIT_MB), |text| text.parse());
    let limit_mb = limit_mb.context("LANDGATE_CACHE_MB must be a whole number of megabytes")?;
    // A cache that cannot be trimmed is still a good cache.
    let _ = trim(&top, limit_mb.saturating_mul(1 << 20));
    Ok(claimed)
}

fn top() -> Result<PathBuf> {
    let named = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || named("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let top = named("LANDGATE_CACHE_DIR").or_else(|| Some(shared()?.join("landgate")));
    // Only `scratch` is ever cleaned, whatever else the named folder holds.
    top.map(|top| top.join("scratch"))
        .ok_or_else(|| hinted("there is no home folder for the cache", "Set LANDGATE_CACHE_DIR."))
}

fn claim_in(top: &Path, git_dir: &Path) -> std::io::Result<(PathBuf, File)> {
    // It holds copies of the user's source.
    fs::DirBuilder::new().recursive(true).mode(0o700).create(top)?;
    for (name, content) in SIGNS {
        if !fs::read(top.join(name)).is_ok_and(|found| found == content.as_bytes()) {
            remove(&top.join(name))?;
            fs::write(top.join(name), content)?;
        }
    }
    let name = short_id([git_dir.as_os_str().as_bytes()]);
    let mut slot = 0;
    loop {
        let folder = top.canonicalize()?.join(format!("{name}-{slot}"));
        if let Some(lock) = lock(&folder)? {
            make_folder(&folder)?;
            remove(&folder.join(CLAIMED))?;
            fs::write(folder.join(CLAIMED), git_dir.as_os_str().as_bytes())?;
            return Ok((folder, lock));
        }
        slot += 1;
    }
}

fn lock(folder: &Path) -> std::io::Result<Option<File>> {
    let path = folder.with_extension("lock");
    if fs::symlink_metadata(&path).is_ok_and(|found| !found.is_file()) {
        remove(&path)?;
    }
    let file = File::create(&path)?;
    match file.try_lock() {
        // A trim may have removed the file between the opening and the locking.
        Ok(()) => Ok((fs::metadata(&path).map(|now| now.ino()).ok()
            == Some(file.metadata()?.ino()))
        .then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Drop the parts whose repository is gone, then the longest unused until the rest fits in `limit`.
fn trim(top: &Path, limit: u64) -> std::io::Result<()> {
    let measured = top.join("measured");
    let age = fs::metadata(&measured)
        .and_then(|metadata| metadata.modified())
        .ok()
        .and_then(|time| time.elapsed().ok());
    let same_limit = fs::read_to_string(&measured).is_ok_and(|last| last == limit.to_string());
    if same_limit && age.is_some_and(|age| age < MEASURE_EVERY) {
        return Ok(());
    }
    remove(&measured)?;
    fs::write(measured, limit.to_string())?;
    let mut parts = Vec::new();
    for folder in
        fs::read_dir(top)?.flatten().map(|found| found.path()).filter(|path| path.is_dir())
    {
        let note = folder.join(CLAIMED);
        let used = fs::metadata(&note)
            .and_then(|metadata| metadata.modified())
            .unwrap_or(SystemTime::UNIX_EPOCH);
        let alive = fs::read(&note)
            .is_ok_and(|path| Path::new(std::ffi::OsStr::from_bytes(&path)).exists());
        parts.push((used, alive, folder));
    }
    parts.sort();
    let mut total = 0;
    for (_, alive, folder) in parts.iter().rev() {
        total += if *alive { size(folder) } else { 0 };
        if (!alive || total > limit)
            && let Some(_held) = lock(folder)?
        {
            remove(folder)?;
            remove(&folder.with_extension("lock"))?;
        }
    }
    Ok(())
}

fn size(folder: &Path) -> u64 {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let sizes = found.filter_map(|it| Some((it.metadata().ok()?, it.path())));
    sizes
        .map(
            |(metadata, path)| {
                if metadata.is_dir() { size(&path) } else { metadata.blocks() * 512 }
            },
        )
        .sum()
}
