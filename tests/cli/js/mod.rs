//! JavaScript and TypeScript, under the real runners that tests/node installs.

mod cheats;
mod runners;
mod sharing;
mod workspaces;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::repo::{Repo, Verdict};

/// A package with this `test` script and these files. `installed` are folders in tests/node.
fn package(test: &str, installed: &[&str], files: &[(&str, &str)]) -> Repo {
    let manifest = serde_json::json!({ "name": "shop", "scripts": { "test": test } }).to_string();
    let own = [("package.json", manifest.as_str()), (".gitignore", "node_modules/\ndist/\n")];
    let repo = Repo::new(&[&own, files].concat());
    for folder in installed {
        let real = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/node").join(folder);
        assert!(real.is_dir(), "run `npm ci` in tests/node");
        link(&repo, &format!("node_modules/{}", real.file_name().unwrap().display()), &real);
    }
    repo
}

fn link(repo: &Repo, path: &str, target: impl AsRef<Path>) {
    let path = repo.root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

const VITEST: &str = "node_modules/vitest";
const JEST: &str = "node_modules/jest";

/// Each mutant with this status, as `original → replacement`.
fn mutants(verdict: &Verdict, status: &str) -> Vec<String> {
    let all = verdict.0["mutation"]["mutants"].as_array().unwrap().iter();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let chosen = all.filter(|mutant| mutant["status"] == status);
    chosen.map(|it| format!("{} → {}", text(&it["original"]), text(&it["replacement"]))).collect()
}

fn receipts(verdict: &Verdict) -> Vec<&str> {
    let all = verdict.0["receipts"].as_array().unwrap().iter();
    all.map(|receipt| receipt["test"].as_str().unwrap()).collect()
}
