//! Python projects, under real pytest.

mod cheats;
mod environments;
mod loading;
mod suites;
mod syntax;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::repo::{Repo, Verdict};

const FEE: &str = "def fee(weight):\n    return 9 if weight > 20 else 4\n";
const TEST_FEE: &str = "from shop.post import fee

def test_light():
    assert fee(19) == 4

def test_heavy():
    assert fee(21) == 9
";
const TEST_LIMIT: &str = "\ndef test_limit():\n    assert fee(20) == 9\n";
const IGNORED: (&str, &str) = (".gitignore", ".venv\n*.egg-info\n_built.py\n");

/// A project with the package `shop` in `folder`, which is empty or ends with a slash.
fn shop_in(folder: &str, more: &[(&str, &str)]) -> Repo {
    let (package, module) = (format!("{folder}shop/__init__.py"), format!("{folder}shop/post.py"));
    let files = [(&*package, ""), (&*module, FEE), ("tests/test_post.py", TEST_FEE), IGNORED];
    Repo::new(&[&files, more].concat())
}

fn shop(more: &[(&str, &str)]) -> Repo {
    shop_in("", more)
}

fn append(repo: &Repo, path: &str, text: &str) {
    repo.write(path, repo.read(path) + text);
}

/// Move the limit in `module`, with a test that shows it.
fn fix_the_limit(repo: &Repo, module: &str) {
    append(repo, "tests/test_post.py", TEST_LIMIT);
    repo.edit(module, "> 20", ">= 20").commit("fix: charge for a parcel at the limit");
}

/// Make an environment that sees the system's pytest, and give its `site-packages`.
fn environment(repo: &Repo, folder: &str) -> PathBuf {
    let script = "import sys, venv
venv.create(sys.argv[1], system_site_packages=True, symlinks=True)
print('lib/python%d.%d/site-packages' % sys.version_info[:2])";
    let packages = repo.sh(&format!("python3 -c \"{script}\" {folder}"));
    repo.root.join(folder).join(packages)
}

fn put(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn mutants(verdict: &Verdict) -> &Vec<Value> {
    verdict.0["mutation"]["mutants"].as_array().unwrap()
}

/// A pass with a receipt, every mutant killed, and nothing to warn of.
#[track_caller]
fn assert_proven(verdict: &Verdict) {
    verdict.assert_pass();
    assert_eq!(verdict.0["problems"], Value::Array(Vec::new()));
    assert_ne!(verdict.0["receipts"], Value::Array(Vec::new()));
    assert!(!mutants(verdict).is_empty());
}
