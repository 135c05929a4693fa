//! Scratch copies of the candidate. They persist between checks, so that builds stay warm, and
//! live outside the user's tree, so that no tool finds its way back by looking in parent folders.

mod cache;
mod surroundings;
mod sync;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::git::{Blob, Commit, Entry, FileKind, Git, Index, Listing, Tree};
use crate::path::{folders_above, join, split};
use crate::process::Reaper;
use surroundings::Surroundings;
use sync::Idle;
pub use sync::remove;

/// In a copy's folder: what was written there.
const RECORD: &str = ".laid";
/// In a part of the cache: written when a check ends in good order.
const CLOSED: &str = "closed";

/// What stands at a path in place of the candidate's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Absent,
    Stored(Entry),
    Text(String),
    /// A copy of a file that git ignores and the tests need, such as a generated module.
    CopyOf(PathBuf),
}

/// How a scratch copy differs from the candidate.
pub type Overlay = BTreeMap<String, Content>;

pub struct Sandbox {
    pub listing: Listing,
    git: Git,
    pub candidate: Tree,
    checkout: Checkout,
    /// The files of the copies' own `.git`, but for the index.
    repository: Vec<(&'static str, Vec<u8>)>,
    folder: PathBuf,
    /// The overlay that each copy was last given.
    laid: Mutex<HashMap<String, Overlay>>,
    idle: Idle,
    // Dropped in this order: the next check gets the folder only when this one's processes are gone.
    reaper: Reaper,
    _lock: File,
}

/// How a checkout of the candidate differs from the files that git stores.
struct Checkout {
    /// The `.gitattributes` files.
    rules: Vec<Entry>,
    /// The paths that they have git rewrite, and how.
    converted: HashMap<String, String>,
    /// For each link that leads into the user's checkout by its full path, the same way within a copy.
    links: HashMap<Blob, PathBuf>,
    surroundings: Surroundings,
}

impl Checkout {
    fn of(git: &Git, listing: &Listing) -> Result<Self> {
        let is_rules = |entry: &Entry| entry.is_file() && split(&entry.path).1 == ".gitattributes";
        let telling: Vec<&Entry> = listing
            .under("")
            .iter()
            .filter(|it| is_rules(it) || surroundings::may_point_out(it))
            .collect();
        let contents = git.read_all(telling.iter().map(|entry| &entry.blob))?;
        let (mut rules, mut links, mut converts, mut levels) =
            (Vec::new(), HashMap::new(), false, 0);
        for (entry, content) in telling.into_iter().zip(contents) {
            let content = content.unwrap_or_default();
            if is_rules(entry) {
                let words = ["eol=crlf", "ident", "working-tree-encoding=", "filter="];
                let converting = |word: &[u8]| words.iter().any(|it| word.starts_with_str(it));
                converts |= content.fields().any(|word| converting(word) && word != b"filter=lfs");
                rules.push(entry.clone());
                continue;
            }
            levels = levels.max(surroundings::levels_above(&entry.path, &content));
            let target = Path::new(std::ffi::OsStr::from_bytes(&content));
            let mut checkouts = std::iter::once(git.root.as_path()).chain(git.main_checkout());
            if let Some(inner) = checkouts.find_map(|top| target.strip_prefix(top).ok()) {
                links.insert(entry.blob.clone(), inner.to_owned());
            }
        }
        let files = listing.under("").iter().filter(|it| it.is_file()).map(|it| it.path.as_str());
        let converted = if converts {
            Index::holding(git, rules.iter())?.converted(files)?
        } else {
            HashMap::new()
        };
        Ok(Self { rules, converted, links, surroundings: Surroundings::of(git, levels) })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Without it the next check compiles a little more.
        let _ = fs::write(self.folder.join(CLOSED), "\n");
    }
}

impl Sandbox {
    pub fn open(git: &Git, candidate: &Tree, head: &Commit) -> Result<Self> {
        let (folder, lock) = cache::claim(&git.common_dir)?;
        let written = |name| fs::metadata(folder.join(name)).and_then(|it| it.modified());
        // A damaged mark has the time of its damage.
        let is_whole = fs::read(folder.join(CLOSED)).is_ok_and(|mark| mark == b"\n");
        let closed = written(CLOSED).ok().filter(|_| is_whole).unwrap_or(SystemTime::UNIX_EPOCH);
        let idle = closed..=written(cache::CLAIMED)?;
        remove(&folder.join(CLOSED))?;
        let reaper = Reaper::start(&lock)?;
        let temp = reaper.temp();
        let (listed, repository) = rayon::join(
            || Listing::of(git, candidate).and_then(|it| Ok((Checkout::of(git, &it)?, it))),
            || git.write_index(candidate, &temp.join("index")).and_then(|()| repository(git, head)),
        );
        let (checkout, listing) = listed?;
        Ok(Self {
            listing,
            git: git.clone(),
            candidate: candidate.clone(),
            checkout,
            repository: repository?,
            folder,
            laid: Mutex::default(),
            idle: Idle(idle),
            reaper,
            _lock: lock,
        })
    }

    /// A folder that lasts as long as this check.
    pub fn temp(&self) -> &Path {
        self.reaper.temp()
    }

    /// A folder for builds and hints that later checks of this repository find again.
    pub fn cache(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join(name);
        let mut way: Vec<&Path> = folder.ancestors().take_while(|it| *it != self.folder).collect();
        way.reverse();
        let made = way.into_iter().try_for_each(sync::make_folder);
        made.and_then(|()| self.idle.drop_compiled(&folder))
            .with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(folder)
    }

    /// The top of the copy called `name`.
    pub fn top(&self, name: &str) -> PathBuf {
        self.checkout.surroundings.top(&self.folder.join(name))
    }

    /// Make the copy called `name` equal to the candidate with `overlay` on it, and give its top.
    /// Files that are already right keep their times. Folders named in `kept` are left as they are,
    /// except that a `__pycache__` goes when a file beside it changes.
    pub fn lay(&self, name: &str, overlay: &Overlay, kept: &[&str]) -> Result<PathBuf> {
        let folder = self.cache(name)?;
        self.with_files(name, overlay, |root, wanted| {
            self.checkout.surroundings.lay(&folder, RECORD)?;
            sync::sync(root, &folder.join(RECORD), wanted, kept, &self.idle)
        })?;
        let mut laid = self.laid.lock().unwrap_or_else(PoisonError::into_inner);
        laid.insert(name.to_owned(), overlay.clone());
        Ok(self.top(name))
    }

    /// Put back the files that tests have deleted from this check's copies. True if there were any.
    pub fn mend(&self) -> Result<bool> {
        let mut mended = false;
        for (name, overlay) in self.laid.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            mended |= self.with_files(name, overlay, sync::restore)?;
        }
        Ok(mended)
    }

    /// Give `write` the top of a copy and the files that belong in it.
    fn with_files<T>(
        &self,
        name: &str,
        overlay: &Overlay,
        write: impl FnOnce(&Path, &sync::Wanted) -> Result<T>,
    ) -> Result<T> {
        let root = self.top(name);
        // Where one side has a file and the other a folder, the overlay's stands.
        let mut displaced: HashSet<&str> = overlay.keys().map(String::as_str).collect();
        for (path, _) in overlay.iter().filter(|(_, content)| **content != Content::Absent) {
            displaced.extend(folders_above(path));
            displaced.extend(self.listing.under(path).iter().map(|entry| entry.path.as_str()));
        }
        let listed =
            self.listing.under("").iter().filter(|entry| !displaced.contains(entry.path.as_str()));
        let overlaid = overlay.values().filter_map(|content| match content {
            Content::Stored(entry) => Some(entry),
            _ => None,
        });
        let Checkout { rules, converted, links, .. } = &self.checkout;
        let links: HashMap<_, _> = links.iter().map(|(blob, way)| (blob, root.join(way))).collect();
        let index = self.temp().join("index");
        let mut modules = Vec::new();
        let mut wanted = sync::Wanted::with_capacity(self.listing.under("").len());
        for entry in listed.chain(overlaid) {
            match (entry.kind, links.get(&entry.blob), converted.get(&entry.path)) {
                (FileKind::Submodule, ..) => self.submodule(entry, &mut modules)?,
                (FileKind::Symlink, Some(target), _) => {
                    wanted.bytes(&entry.path, entry.kind, target.as_os_str().as_bytes());
                }
                (FileKind::Regular | FileKind::Executable, _, Some(how)) => {
                    wanted.converted(&self.git, entry, rules, how);
                }
                _ => wanted.stored(&self.git, entry),
            }
        }
        for (path, content) in overlay {
            match content {
                Content::Absent | Content::Stored(_) => {}
                Content::Text(text) => {
                    let replaced = self.listing.get(path).filter(|entry| entry.is_file());
                    let kind = replaced.map_or(FileKind::Regular, |entry| entry.kind);
                    wanted.bytes(path, kind, text.as_bytes());
                }
                Content::CopyOf(file) => wanted.copy(path, file, None),
            }
        }
        for (git, entries) in &modules {
            entries.iter().for_each(|entry| wanted.stored(git, entry));
        }
        wanted.ensure_safe()?;
        wanted.copy(".git/index", &index, Some(self.candidate.as_str()));
        for (path, content) in &self.repository {
            wanted.bytes(path, FileKind::Regular, content);
        }
        write(&root, &wanted)
            .with_context(|| format!("cannot make the scratch copy in {}", root.display()))
    }

    /// Add the files of a submodule, if the user has it checked out.
    fn submodule(&self, entry: &Entry, modules: &mut Vec<(Git, Vec<Entry>)>) -> Result<()> {
        let Some(git) = self.git.submodule(&entry.path)? else { return Ok(()) };
        let listed =
            git.tree_of(&Commit(entry.blob.0.clone())).and_then(|tree| git.list(&tree, &[]));
        let listed =
            listed.with_context(|| format!("run `git submodule update` for {}", entry.path))?;
        let placed =
            listed.into_iter().map(|inner| Entry { path: join(&entry.path, &inner.path), ..inner });
        let (nested, files): (Vec<_>, Vec<_>) =
            placed.partition(|inner| inner.kind == FileKind::Submodule);
        modules.push((git, files));
        nested.iter().try_for_each(|inner| self.submodule(inner, modules))
    }
}

/// Tests that run git get a repository of their own, with the user's tags. It borrows the objects.
fn repository(git: &Git, head: &Commit) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let tags =
        git.bytes(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"], b"")?;
    let sha256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
    let objects = git.common_dir.join("objects");
    Ok(vec![
        (".git/HEAD", format!("{head}\n").into()),
        (".git/config", if head.0.len() == 64 { sha256 } else { "" }.into()),
        (".git/objects/info/alternates", objects.as_os_str().as_bytes().into()),
        (".git/packed-refs", tags),
        // Git needs the folder, and passes over a lock file in it.
        (".git/refs/keep.lock", Vec::new()),
    ])
}
