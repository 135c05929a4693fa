//! Writing a recommendation for people to read. No code reads one.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use tempfile::{NamedTempFile, PathPersistError, TempPath};

use super::promotion::Promotion;
use crate::escape;
use crate::git::Git;
use crate::store::Store;

/// Write `verdict` to a new file named for `now`, in `folder` or else under the git directory,
/// where it cannot become a part of a judged change.
pub fn write(
    git: &Git,
    folder: Option<&Path>,
    verdict: &Promotion,
    now: Timestamp,
) -> Result<PathBuf> {
    let default = Store::of(git).folder.join("recommendations");
    let folder = folder.unwrap_or(&default);
    write_with(folder, verdict, now, rename)
        .with_context(|| format!("cannot write a recommendation in {}", folder.display()))
}

fn rename(from: TempPath, to: &Path) -> Result<(), PathPersistError> {
    from.persist_noclobber(to)
}

fn write_with(
    folder: &Path,
    verdict: &Promotion,
    now: Timestamp,
    rename: impl Fn(TempPath, &Path) -> Result<(), PathPersistError>,
) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    // It is made with mode 0600, and removed when it is dropped.
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(escape::json(verdict)?.as_bytes())?;
    file.as_file().sync_all()?;
    let mut temporary = file.into_temp_path();
    let time = now.strftime("%Y-%m-%dT%H-%M-%SZ");
    let mut path = folder.join(format!("{time}.json"));
    let mut count = 1;
    while let Err(failed) = rename(temporary, &path) {
        if failed.error.kind() != ErrorKind::AlreadyExists {
            return Err(failed.error.into());
        }
        count += 1;
        (temporary, path) = (failed.path, folder.join(format!("{time}_{count}.json")));
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const BODY: &str = r#"{
  "task_class": "docs",
  "current_tier": null,
  "target_tier": "bronze",
  "evidence_sufficient": true,
  "reasons": [
    "all conditions met"
  ],
  "lower_bound_95": 0.792288,
  "threshold_at_target": 0.7,
  "requires_human_approval": true
}
"#;

    fn verdict(task_class: &str) -> Promotion {
        Promotion {
            task_class: task_class.to_owned(),
            current_tier: None,
            target_tier: "bronze".to_owned(),
            evidence_sufficient: true,
            reasons: vec!["all conditions met".to_owned()],
            lower_bound_95: 0.792_288,
            threshold_at_target: 0.7,
            requires_human_approval: true,
        }
    }

    fn written(folder: &Path, class: &str, time: &str) -> PathBuf {
        write_with(folder, &verdict(class), time.parse().unwrap(), rename).unwrap()
    }

    #[test]
    fn the_name_is_the_time_in_utc() {
        let folder = tempfile::tempdir().unwrap();
        for (time, name) in [
            ("2027-03-03T09:04:09.9Z", "2027-03-03T09-04-09Z.json"),
            ("2028-01-01T01:30:00+02:00", "2027-12-31T23-30-00Z.json"),
        ] {
            assert_eq!(written(folder.path(), "docs", time), folder.path().join(name));
        }
    }

    #[test]
    fn the_body_is_the_verdict_and_nothing_of_the_time() {
        let folder = tempfile::tempdir().unwrap();
        for time in ["2027-03-03T09:04:09Z", "2031-01-01T00:00:00Z"] {
            assert_eq!(fs::read_to_string(written(folder.path(), "docs", time)).unwrap(), BODY);
        }
    }

    #[test]
    fn folders_are_made_at_any_depth() {
        let folder = tempfile::tempdir().unwrap();
        assert!(written(&folder.path().join("a/b/c"), "docs", "2027-03-03T09:04:09Z").is_file());
    }

    #[test]
    fn two_writes_in_one_second_keep_both() {
        let folder = tempfile::tempdir().unwrap();
        let paths =
            ["docs", "deps"].map(|class| written(folder.path(), class, "2027-03-03T09:04:09Z"));
        assert!(paths[1].ends_with("2027-03-03T09-04-09Z_2.json"));
        let bodies = paths.map(|path| fs::read_to_string(path).unwrap());
        assert_eq!(bodies, [BODY.to_owned(), BODY.replace("docs", "deps")]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn the_file_is_whole_and_private_before_the_rename_and_gone_if_that_fails() {
        let folder = tempfile::tempdir().unwrap();
        let fail = |path: TempPath, _: &Path| {
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
            assert_eq!(fs::read_to_string(&path).unwrap(), BODY);
            Err(PathPersistError { error: ErrorKind::StorageFull.into(), path })
        };
        assert!(write_with(folder.path(), &verdict("docs"), Timestamp::UNIX_EPOCH, fail).is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
