//! `--shard` and `--combine`.

use super::*;

/// A fix, and two new functions of which the tests check one.
fn change() -> Repo {
    let repo = shop(&[]);
    fix(&repo, "import shop\nassert shop.tax(200) == 21");
    let more = "\n\ndef tax(total):\n    return total // 10 + 1\n\n\ndef tip(total):\n    return total * 2 - 1\n";
    repo.write("shop.py", repo.read("shop.py") + more).commit("fix: charge no fee at the limit");
    repo
}

fn shard(repo: &Repo, part: &str) -> String {
    let file = format!("../shard-{}.json", part.replace('/', "-"));
    repo.check(&["--shard", part, "--report", &format!("json={file}")]);
    file
}

fn combine(repo: &Repo, files: &[&String]) -> Verdict {
    let files = files.iter().map(|file| file.as_str());
    repo.check(&["--combine"].into_iter().chain(files).collect::<Vec<_>>())
}

#[test]
fn shards_combine_to_the_verdict_of_one_run() {
    let repo = change();
    for (decision, reasons) in [("block", &["mutation-survived"][..]), ("pass", &[])] {
        let mut whole = repo.check(&[]);
        whole.assert(decision, reasons);
        let files = ["3/3", "1/3", "2/3"].map(|part| shard(&repo, part));
        let mut combined = combine(&repo, &files.each_ref());
        for verdict in [&mut whole, &mut combined] {
            verdict.0["timings"].take();
        }
        assert_eq!(combined.0, whole.0);
        let test = "from shop import tip\n\n\ndef test_tip():\n    assert tip(5) == 9\n";
        repo.write("tests/test_tip.py", test).commit("Test the tip");
    }
}

#[test]
fn a_missing_repeated_foreign_or_damaged_shard_is_undecided() {
    let repo = change();
    let [one, two, third] = ["1/2", "2/2", "2/3"].map(|part| shard(&repo, part));
    let [cut, absent] = ["../cut.json", "../absent.json"].map(str::to_owned);
    repo.write(&cut, &repo.read(&two)[..200]);
    let refused = |files: &[&String], cause: &str| {
        combine(&repo, files)
            .assert("undecided", &["check-incomplete"])
            .problem("undecided", cause);
    };
    refused(&[&one], "shard 2/2 is missing");
    refused(&[&two], "shard 1/2 is missing");
    refused(&[&one, &one], "repeats shard 1/2");
    refused(&[&one, &two, &two], "repeats shard 2/2");
    refused(&[&one, &third], "other flags");
    refused(&[&one, &cut], "not a whole verdict");
    refused(&[&one, &absent], "does not exist");
    repo.write("README.md", "more\n");
    refused(&[&one, &two], "another base, tree or claim");
    assert!(!repo.root.join(".git/landgate/verdicts").exists());
}
