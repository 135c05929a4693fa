//! Go, under the real `go`.

mod mutants;
mod projects;
mod tests;

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::repo::{Ran, Repo, Verdict};

const MANIFEST: (&str, &str) = ("go.mod", "module example.com/shop\n\ngo 1.21\n");
const CART: &str = "package shop

func Total(price, count int) int {
	return price * count
}
";
const CART_TEST: &str = r#"package shop

import "testing"

func TestTotal(t *testing.T) {
	if got := Total(3, 4); got != 12 {
		t.Errorf("got %d", got)
	}
}
"#;

/// A repository that shares the user's build cache, so that the standard library is compiled once.
pub fn repo(files: &[(&str, &str)]) -> Repo {
    static CACHE: LazyLock<String> =
        LazyLock::new(|| Ran::of(Command::new("go").args(["env", "GOCACHE"]), "").stdout);
    let repo = Repo::new(files);
    repo.sh(&format!("go telemetry off || true; go env -w GOPROXY=off 'GOCACHE={}'", CACHE.trim()));
    repo
}

fn shop(more: &[(&str, &str)]) -> Repo {
    repo(&[&[MANIFEST, ("cart.go", CART), ("cart_test.go", CART_TEST)], more].concat())
}

fn mutants(verdict: &Verdict) -> &[Value] {
    verdict.0["mutation"]["mutants"].as_array().unwrap()
}

pub fn statuses(verdict: &Verdict) -> Vec<&str> {
    let mut all: Vec<&str> =
        mutants(verdict).iter().map(|it| it["status"].as_str().unwrap()).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Each receipt's test and kind of red.
pub fn receipts(verdict: &Verdict) -> Vec<[&str; 2]> {
    let all = verdict.0["receipts"].as_array().unwrap().iter();
    all.map(|it| ["test", "red"].map(|key| it[key].as_str().unwrap())).collect()
}
