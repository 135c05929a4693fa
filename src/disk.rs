//! Reading files that may be missing or huge, and writing so that a crash cannot leave half of one.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// A file's content, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// A file, or standard input for `-`. It stops one byte past `limit`, for the caller to refuse.
pub fn read_input(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut fill = |from: &mut dyn Read| from.take(limit as u64 + 1).read_to_end(&mut bytes);
    let done = if path == Path::new("-") {
        fill(&mut std::io::stdin())
    } else {
        fs::File::open(path).and_then(|mut file| fill(&mut file))
    };
    done.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// Replace a file in one step, so that a crash or a full disk leaves the old content or the new.
/// Missing folders are made.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // The umask applies, as it does to any new file.
        let mode =
            fs::metadata(path).map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
