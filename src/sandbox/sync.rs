//! Bringing a folder up to date, by writing only what differs.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Write};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use rayon::prelude::*;

use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::git::{Entry, FileKind, Git, Index, name_of, path_of};
use crate::path::{folders_above, join, split};

/// Python trusts a compiled file whose source has the same size and the same second.
const COMPILED: &str = "__pycache__";
/// How many files are read from git, and so held in memory, at once.
const BATCH: usize = 256;

/// The files that a folder should hold.
pub(super) struct Wanted<'a>(HashMap<&'a str, File<'a>>);

struct File<'a> {
    kind: FileKind,
    /// Names the content.
    id: Cow<'a, str>,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Stored(&'a Git),
    /// Git has to write it, as the `.gitattributes` files given say.
    Converted(&'a Git, &'a Entry, &'a [Entry]),
    Bytes(&'a [u8]),
    Copy(&'a Path),
}

impl<'a> Wanted<'a> {
    pub fn with_capacity(files: usize) -> Self {
        Self(HashMap::with_capacity(files))
    }

    pub fn stored(&mut self, git: &'a Git, entry: &'a Entry) {
        self.add(&entry.path, entry.kind, entry.blob.as_str(), Source::Stored(git));
    }

    /// `how` names the conversion.
    pub fn converted(&mut self, git: &'a Git, entry: &'a Entry, rules: &'a [Entry], how: &str) {
        let id = short_id([entry.blob.as_str(), how]);
        self.add(&entry.path, entry.kind, id, Source::Converted(git, entry, rules));
    }

    pub fn bytes(&mut self, path: &'a str, kind: FileKind, bytes: &'a [u8]) {
        self.add(path, kind, short_id([bytes]), Source::Bytes(bytes));
    }

    /// Without an `id` for its content, the file is copied again whenever it was touched.
    pub fn copy(&mut self, path: &'a str, from: &'a Path, id: Option<&str>) {
        if let Ok(metadata) = fs::metadata(from) {
            let id = id.map_or_else(|| format!("{:?}", stamp(&metadata)), str::to_owned);
            self.add(path, FileKind::Regular, id, Source::Copy(from));
        }
    }

    /// Refuse paths that git itself would not check out.
    pub fn ensure_safe(&self) -> Result<()> {
        let is_odd =
            |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
        let odd = self.0.keys().find(|path| path.split('/').any(is_odd));
        odd.map_or(Ok(()), |path| Err(anyhow!("{path} is not a safe path")))
    }

    fn add(
        &mut self,
        path: &'a str,
        kind: FileKind,
        id: impl Into<Cow<'a, str>>,
        source: Source<'a>,
    ) {
        self.0.insert(path, File { kind, id: id.into(), source });
    }
}

impl File<'_> {
    /// Changes when the file should hold something else, or when anything has touched it.
    fn seal(&self, path: &str, metadata: &Metadata) -> Seal {
        let mut hasher = DefaultHasher::new();
        (path, &self.id, self.kind as u8, stamp(metadata)).hash(&mut hasher);
        hasher.finish().to_le_bytes()
    }
}

type Seal = [u8; 8];

fn stamp(metadata: &Metadata) -> (u64, i64, i64) {
    (metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

/// `record` holds the seal of each file as it was last written, in order. If it is lost, all is written anew.
pub(super) fn sync(
    root: &Path,
    record: &Path,
    wanted: &Wanted,
    kept: &[&str],
    idle: &Idle,
) -> Result<()> {
    let recorded = fs::read(record).unwrap_or_default();
    let mut folders = HashSet::new();
    for mut path in wanted.0.keys().copied() {
        while !path.is_empty() && folders.insert(split(path).0) {
            path = split(path).0;
        }
    }
    // Otherwise a link in the tree could lead a write out of the copy.
    ensure!(
        !folders.iter().any(|folder| wanted.0.contains_key(folder)),
        "a path is both a file and a folder"
    );
    make_folder(root)?;
    let sweep = Sweep { root, wanted, sealed: recorded.as_chunks().0, folders, kept, idle };
    let (intact, mut seals): (Vec<&str>, Vec<Seal>) = sweep.folder("")?.into_iter().unzip();
    if intact.len() == wanted.0.len() {
        return Ok(());
    }
    let intact: HashSet<&str> = intact.into_iter().collect();
    let files = wanted.0.iter().map(|(path, file)| (*path, file));
    let mut missing: Vec<(&str, &File)> =
        files.filter(|(path, _)| !intact.contains(path)).collect();
    missing.sort_unstable_by_key(|(path, _)| *path);
    let written: Vec<_> =
        missing.par_chunks(BATCH).map(|batch| write_all(root, batch)).collect::<Result<_>>()?;
    seals.extend(written.into_iter().flatten());
    seals.par_sort_unstable();
    write_atomically(record, seals.as_flattened())
}

/// Write the wanted files that are absent, and touch no other. True if there were any.
pub(super) fn restore(root: &Path, wanted: &Wanted) -> Result<bool> {
    let is_absent = |path: &str| fs::symlink_metadata(root.join(path_of(path))).is_err();
    let absent: Vec<(&str, &File)> = wanted
        .0
        .iter()
        .map(|(path, file)| (*path, file))
        .filter(|(path, _)| is_absent(path))
        .collect();
    make_folder(root)?;
    for folder in absent.iter().flat_map(|(path, _)| folders_above(path)) {
        make_folder(&root.join(path_of(folder)))?;
    }
    absent.chunks(BATCH).try_for_each(|batch| write_all(root, batch).map(drop))?;
    Ok(!absent.is_empty())
}

/// The time since a check last ended in good order.
pub(super) struct Idle(pub RangeInclusive<SystemTime>);

impl Idle {
    /// Remove the compiled files in `folder` that may be cut short: those written in this time, and
    /// those that end where a full disk would end them. Python checks only their first bytes.
    pub fn drop_compiled(&self, folder: &Path) -> io::Result<()> {
        for found in fs::read_dir(folder.join(COMPILED)).into_iter().flatten().flatten() {
            let metadata = found.metadata()?;
            if metadata.len().is_multiple_of(512) || self.0.contains(&metadata.modified()?) {
                remove(&found.path())?;
            }
        }
        Ok(())
    }
}

struct Sweep<'a> {
    root: &'a Path,
    wanted: &'a Wanted<'a>,
    sealed: &'a [Seal],
    folders: HashSet<&'a str>,
    kept: &'a [&'a str],
    idle: &'a Idle,
}

impl<'a> Sweep<'a> {
    /// Remove all that is not exactly as wanted, and give the seals of the rest.
    fn folder(&self, folder: &str) -> io::Result<Vec<(&'a str, Seal)>> {
        let (mut intact, mut below) = (Vec::new(), Vec::new());
        let here = self.root.join(path_of(folder));
        for found in fs::read_dir(&here)? {
            let found = found?;
            let name = name_of(found.file_name().as_bytes());
            let path = join(folder, &name);
            let metadata = found.metadata()?;
            if self.folders.contains(path.as_str()) {
                if metadata.is_dir() {
                    make_writable(&found.path(), &metadata)?;
                    below.push(path);
                    continue;
                }
            } else if let Some((path, file)) = self.wanted.0.get_key_value(path.as_str()) {
                let seal = file.seal(path, &metadata);
                if self.sealed.binary_search(&seal).is_ok() {
                    intact.push((*path, seal));
                    continue;
                }
            } else if self.kept.contains(&name.as_str()) && (name != COMPILED || metadata.is_dir())
            {
                if name == COMPILED {
                    self.idle.drop_compiled(&here)?;
                }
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

fn write_all(root: &Path, batch: &[(&str, &File)]) -> Result<Vec<Seal>> {
    let mut folders: Vec<&str> = batch.iter().map(|(path, _)| split(path).0).collect();
    folders.dedup();
    for folder in folders.into_iter().map(|folder| root.join(path_of(folder))) {
        fs::create_dir_all(&folder)?;
        remove(&folder.join(COMPILED))?;
    }
    let mut stored: HashMap<&Path, (&Git, Vec<_>)> = HashMap::new();
    let (mut converter, mut converted) = (None, Vec::new());
    for &(path, file) in batch {
        match file.source {
            Source::Bytes(bytes) => write(&root.join(path_of(path)), file.kind, bytes)?,
            Source::Copy(from) => drop(fs::copy(from, root.join(path_of(path)))?),
            Source::Stored(git) => {
                stored.entry(&git.git_dir).or_insert((git, Vec::new())).1.push((path, file));
            }
            Source::Converted(git, entry, rules) => {
                converter = Some((git, rules));
                converted.push(entry);
            }
        }
    }
    if let Some((git, rules)) = converter {
        let index = Index::holding(git, rules.iter().chain(converted.iter().copied()))?;
        index.check_out(converted.iter().map(|entry| entry.path.as_str()), root)?;
    }
    // These get no seal, so that their content is found once it has been fetched.
    let mut pointers = Vec::new();
    for (git, files) in stored.into_values() {
        let contents = git.read_all(files.iter().map(|(_, file)| &file.id))?;
        for ((path, file), bytes) in files.into_iter().zip(contents) {
            let bytes = bytes.with_context(|| format!("git lacks the content of {path}"))?;
            let target = root.join(path_of(path));
            match large_file(git, &bytes).map(fs::File::open) {
                Some(Ok(mut content)) => {
                    io::copy(&mut content, &mut create(&target, file.kind)?)?;
                }
                unfetched => {
                    pointers.extend(unfetched.map(|_| path));
                    write(&target, file.kind, &bytes)?;
                }
            }
        }
    }
    let sealed = batch.iter().filter(|(path, _)| !pointers.contains(path));
    sealed
        .map(|&(path, file)| Ok(file.seal(path, &fs::symlink_metadata(root.join(path_of(path)))?)))
        .collect()
}

fn write(target: &Path, kind: FileKind, bytes: &[u8]) -> io::Result<()> {
    if kind == FileKind::Symlink {
        return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(bytes), target);
    }
    create(target, kind)?.write_all(bytes)
}

fn create(target: &Path, kind: FileKind) -> io::Result<fs::File> {
    let mode = if kind == FileKind::Executable { 0o777 } else { 0o666 };
    fs::File::options().write(true).create_new(true).mode(mode).open(target)
}

/// Where the content that a Git LFS pointer stands for is, once it has been fetched.
fn large_file(git: &Git, pointer: &[u8]) -> Option<PathBuf> {
    let rest = pointer.strip_prefix(b"version https://git-lfs.github.com/spec/v1")?;
    let id = rest.lines().find_map(|line| line.strip_prefix(b"oid sha256:"))?.to_str().ok()?;
    let id =
        Some(id).filter(|id| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    Some(git.common_dir.join("lfs/objects").join(&id[..2]).join(&id[2..4]).join(id))
}

/// Make `path` a folder that can be written to, whatever it was.
pub(super) fn make_folder(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => make_writable(path, &metadata),
        Ok(_) => remove(path).and_then(|()| fs::create_dir_all(path)),
        Err(_) => fs::create_dir_all(path),
    }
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
