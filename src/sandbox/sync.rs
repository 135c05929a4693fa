//! Bringing a folder up to date, by writing only what differs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use rayon::prelude::*;

use super::{join, split};
use crate::digest::short_id;
use crate::git::{Entry, FileKind, Git};
use crate::store::write_atomically;

/// Python trusts a compiled file whose source has the same size and the same second.
const STALE_WITH_ITS_NEIGHBOURS: &str = "__pycache__";
/// How many files are read from git, and so held in memory, at once.
const BATCH: usize = 256;

/// The files that a folder should hold.
#[derive(Default)]
pub(super) struct Wanted<'a>(BTreeMap<&'a str, File<'a>>);

struct File<'a> {
    kind: FileKind,
    /// Names the content.
    id: String,
    source: Source<'a>,
}

enum Source<'a> {
    Stored(&'a Git),
    Text(&'a str),
    Copy(&'a Path),
}

impl<'a> Wanted<'a> {
    pub fn stored(&mut self, git: &'a Git, entry: &'a Entry) {
        self.0.insert(
            &entry.path,
            File { kind: entry.kind, id: entry.blob.0.clone(), source: Source::Stored(git) },
        );
    }

    pub fn text(&mut self, path: &'a str, text: &'a str, replaces: Option<&Entry>) {
        let kind =
            replaces.filter(|entry| entry.is_file()).map_or(FileKind::Regular, |entry| entry.kind);
        self.0.insert(path, File { kind, id: short_id([text]), source: Source::Text(text) });
    }

    pub fn copy(&mut self, path: &'a str, from: &'a Path) {
        if let Ok(metadata) = fs::metadata(from) {
            self.0.insert(
                path,
                File { kind: FileKind::Regular, id: stamp(&metadata), source: Source::Copy(from) },
            );
        }
    }
}

impl File<'_> {
    /// Changes when the file should hold something else, or when anything has touched it.
    fn seal(&self, metadata: &Metadata) -> String {
        format!("{} {} {}", self.id, self.kind as u8, stamp(metadata))
    }
}

fn stamp(metadata: &Metadata) -> String {
    format!("{} {}.{}", metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

/// `record` lists the seal of each file as it was last written. If it is lost, all is written anew.
pub(super) fn sync(root: &Path, record: &Path, wanted: &Wanted, kept: &[&str]) -> Result<()> {
    let recorded = fs::read_to_string(record).unwrap_or_default();
    let sealed: HashMap<&str, &str> = recorded
        .split('\0')
        .filter_map(|line| line.split_once('\t'))
        .map(|(seal, path)| (path, seal))
        .collect();
    let mut folders = HashSet::new();
    for mut path in wanted.0.keys().copied() {
        ensure!(
            path.split('/').all(|part| !matches!(part, "" | "." | ".." | ".git")),
            "{path} is not a safe path"
        );
        while !path.is_empty() && folders.insert(split(path).0) {
            path = split(path).0;
        }
    }
    // Otherwise a link in the tree could lead a write out of the copy.
    ensure!(
        !folders.iter().any(|folder| wanted.0.contains_key(folder)),
        "a path is both a file and a folder"
    );
    if !fs::symlink_metadata(root).is_ok_and(|metadata| metadata.is_dir()) {
        remove(root)?;
        fs::create_dir_all(root)?;
    }
    let sweep = Sweep { root, wanted, sealed, folders, kept };
    let mut seals: HashMap<&str, String> = sweep.folder("")?.into_iter().collect();
    let missing: Vec<(&str, &File)> = wanted
        .0
        .iter()
        .map(|(path, file)| (*path, file))
        .filter(|(path, _)| !seals.contains_key(path))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let written: Vec<_> =
        missing.par_chunks(BATCH).map(|batch| write_all(root, batch)).collect::<Result<_>>()?;
    seals.extend(written.into_iter().flatten());
    let lines: Vec<String> = seals.iter().map(|(path, seal)| format!("{seal}\t{path}")).collect();
    write_atomically(record, lines.join("\0").as_bytes())
}

struct Sweep<'a> {
    root: &'a Path,
    wanted: &'a Wanted<'a>,
    sealed: HashMap<&'a str, &'a str>,
    folders: HashSet<&'a str>,
    kept: &'a [&'a str],
}

impl<'a> Sweep<'a> {
    /// Remove all that is not exactly as wanted, and give the seals of the rest.
    fn folder(&self, folder: &str) -> io::Result<Vec<(&'a str, String)>> {
        let (mut intact, mut below) = (Vec::new(), Vec::new());
        for found in fs::read_dir(self.root.join(folder))? {
            let found = found?;
            let name = found.file_name().to_string_lossy().into_owned();
            let path = join(folder, &name);
            let metadata = found.metadata()?;
            if self.folders.contains(path.as_str()) {
                if metadata.is_dir() {
                    make_writable(&found.path(), &metadata)?;
                    below.push(path);
                    continue;
                }
            } else if let Some((path, file)) = self.wanted.0.get_key_value(path.as_str()) {
                let seal = file.seal(&metadata);
                if self.sealed.get(path) == Some(&seal.as_str()) {
                    intact.push((*path, seal));
                    continue;
                }
            } else if self.kept.contains(&name.as_str()) {
                continue;
            }
            remove(&found.path())?;
        }
        let nested: Vec<_> =
            below.par_iter().map(|folder| self.folder(folder)).collect::<io::Result<_>>()?;
        intact.extend(nested.into_iter().flatten());
        Ok(intact)
    }
}

fn write_all<'a>(root: &Path, batch: &[(&'a str, &File)]) -> Result<Vec<(&'a str, String)>> {
    let mut seals = Vec::new();
    let repository = |file: &File| {
        if let Source::Stored(git) = file.source { Some(git.git_dir.clone()) } else { None }
    };
    for run in batch.chunk_by(|(_, a), (_, b)| repository(a) == repository(b)) {
        let mut blobs = match run.first().map(|(_, file)| &file.source) {
            Some(Source::Stored(git)) => {
                git.read_all(run.iter().map(|(_, file)| &file.id))?.into_iter()
            }
            _ => Vec::new().into_iter(),
        };
        for &(path, file) in run {
            let target = root.join(path);
            let folder = root.join(split(path).0);
            fs::create_dir_all(&folder)?;
            remove(&folder.join(STALE_WITH_ITS_NEIGHBOURS))?;
            match file.source {
                Source::Text(text) => write(&target, file.kind, text.as_bytes())?,
                Source::Copy(from) => drop(fs::copy(from, &target)?),
                Source::Stored(git) => {
                    let bytes = blobs
                        .next()
                        .flatten()
                        .with_context(|| format!("git lacks the content of {path}"))?;
                    match large_file(git, &bytes) {
                        Some(object) => drop(fs::copy(object, &target)?),
                        None => write(&target, file.kind, &bytes)?,
                    }
                }
            }
            seals.push((path, file.seal(&fs::symlink_metadata(&target)?)));
        }
    }
    Ok(seals)
}

fn write(target: &Path, kind: FileKind, bytes: &[u8]) -> io::Result<()> {
    if kind == FileKind::Symlink {
        return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(bytes), target);
    }
    let mode = if kind == FileKind::Executable { 0o777 } else { 0o666 };
    fs::File::options().write(true).create_new(true).mode(mode).open(target)?.write_all(bytes)
}

/// The content that a Git LFS pointer stands for, if it has been fetched.
fn large_file(git: &Git, pointer: &[u8]) -> Option<PathBuf> {
    let rest = pointer.strip_prefix(b"version https://git-lfs.github.com/spec/v1")?;
    let id = rest.lines().find_map(|line| line.strip_prefix(b"oid sha256:"))?.to_str().ok()?;
    let id =
        Some(id).filter(|id| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    Some(git.common_dir.join("lfs/objects").join(&id[..2]).join(&id[2..4]).join(id))
        .filter(|file| file.is_file())
}

/// Remove whatever is at `path`, without following links, even if a test made it read-only.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|metadata| {
        if !metadata.is_dir() {
            return fs::remove_file(path);
        }
        make_writable(path, &metadata)?;
        fs::read_dir(path)?.try_for_each(|inner| remove(&inner?.path()))?;
        fs::remove_dir(path)
    });
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn make_writable(folder: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.mode() & 0o700 == 0o700 {
        Ok(())
    } else {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o755))
    }
}
