//! The Action's scripts and the files of `init --ci`, run as a runner would run them.

use std::path::Path;

use serde_json::Value;

use super::ROOT;
use crate::repo::{BIN, Ran, Repo};

/// A clone as CI makes it: the change edits the policy, and the target has moved on since.
fn checkout() -> Repo {
    let repo = Repo::new(&[("landgate.toml", ""), ("README.md", "0\n")]);
    repo.write("landgate.toml", "strict = false\n").commit("Edit the policy");
    repo.sh("
        git switch -q main; echo 1 >README.md; git commit -qam Docs
        git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q
        git switch -q --detach main; git merge -q --no-ff change -m Merge; git branch -qD main
        mkdir ../temp
    ");
    repo
}

fn action(repo: &Repo, script: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = repo.command("bash");
    command.arg(Path::new(ROOT).join(".github/action").join(script));
    let temp = repo.root.with_file_name("temp");
    let files = ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH", "LANDGATE_CACHE_DIR"];
    command.env("RUNNER_TEMP", &temp).envs(files.map(|name| (name, temp.join(name))));
    Ran::of(command.envs(variables.iter().copied()), "")
}

#[test]
fn the_action_fails_on_a_block_with_annotations_a_summary_and_reports() {
    let repo = checkout();
    repo.write("installed-by-ci.txt", "");
    let ran =
        action(&repo, "check.sh", &[("GITHUB_BASE_REF", "main"), ("LANDGATE_HEAD", "change")]);
    assert!(ran.code == 1 && ran.stdout.contains("\n::error file=landgate.toml,"), "{ran:#?}");
    assert!(repo.read("../temp/GITHUB_STEP_SUMMARY").contains("Blocked"));
    let outputs = repo.read("../temp/GITHUB_OUTPUT");
    let reports = outputs.strip_prefix("decision=block\nreports=").unwrap().lines().next().unwrap();
    let verdict: Value =
        serde_json::from_str(&repo.read(&format!("{reports}/verdict.json"))).unwrap();
    assert_eq!(verdict["change"]["files"].as_array().unwrap().len(), 1);
}

#[test]
fn the_action_takes_a_queues_base_and_further_arguments() {
    let repo = checkout();
    let queue = [("LANDGATE_BASE", "change"), ("LANDGATE_HEAD", "HEAD")];
    for (args, code) in [("", 0), ("--only policy\n--base=origin/main\n", 1), ("--nonsense", 2)] {
        let ran = action(&repo, "check.sh", &[&queue[..], &[("LANDGATE_ARGS", args)]].concat());
        assert_eq!(ran.code, code, "{ran:#?}");
    }
    assert!(repo.read("../temp/GITHUB_OUTPUT").contains("decision=undecided"));
}

/// A folder laid out as a release, with a binary that starts the one under test.
fn release(repo: &Repo, folder: &str, target: &str) {
    repo.sh(&format!(
        r#"mkdir -p {folder}; cd {folder}
        printf '#!/bin/sh\nexec "%s" "$@"\n' '{BIN}' >landgate; chmod +x landgate
        tar -czf landgate-{target}.tar.gz landgate
        shasum -a 256 landgate-{target}.tar.gz >landgate-{target}.tar.gz.sha256"#
    ));
}

#[test]
fn the_action_installs_the_release_of_its_tag_unless_it_is_damaged() {
    let repo = checkout();
    let folder = "../shop/landgate/releases/download/v1.2.3";
    release(&repo, folder, "x86_64-unknown-linux-musl");
    let server = format!("file://{}", repo.root.parent().unwrap().display());
    let variables = [
        ("GITHUB_SERVER_URL", server.as_str()),
        ("ACTION_REPOSITORY", "shop/landgate"),
        ("ACTION_REF", "v1.2.3"),
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
    ];
    assert_eq!(action(&repo, "install.sh", &variables).code, 0);
    assert!(repo.sh("$(cat ../temp/GITHUB_PATH)/landgate --version").starts_with("landgate "));
    repo.sh(&format!("echo >>{folder}/landgate-x86_64-unknown-linux-musl.tar.gz"));
    assert_ne!(action(&repo, "install.sh", &variables).code, 0);
}

#[test]
fn the_signing_job_signs_a_pass_unless_the_change_edits_a_workflow() {
    let repo = Repo::new(&[("landgate.toml", "")]);
    repo.sh("
        ssh-keygen -q -t ed25519 -N '' -f ../key; mkdir -p .landgate ../temp
        echo \"ci $(cat ../key.pub)\" >.landgate/signers; landgate init --ci
        git add -A; git commit -qm Adopt; git branch -f main
        git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q
    ");
    let workflow = repo.read(".github/workflows/landgate-sign.yml");
    let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
    let script = workflow["jobs"]["sign"]["steps"][3]["run"].as_str().unwrap();
    let sign = |path| {
        repo.git(&["switch", "-qC", "change", "main"]);
        repo.write(path, "one\n").commit("Add a file");
        repo.check(&["--report", "json=../temp/reports/verdict.json"]).assert_pass();
        repo.git(&["switch", "-q", "main"]);
        let mut job = repo.command("bash");
        job.args(["-ec", script]).env("RUNNER_TEMP", repo.root.with_file_name("temp"));
        job.envs([
            ("BRANCH", "main"),
            ("CANDIDATE", "change"),
            ("KEY", repo.read("../key").trim()),
        ]);
        (
            Ran::of(&mut job, "").code,
            repo.git(&["ls-remote", "origin", "refs/landgate/*"]).lines().count(),
        )
    };
    assert_eq!(sign(".github/workflows/other.yml"), (1, 0));
    assert_eq!(sign("README.md"), (0, 1));
    repo.sh("landgate attest verify --head change");
}

#[test]
fn the_gitlab_job_judges_a_merge_request_and_a_merge_train() {
    let repo = checkout();
    repo.write(".gitlab-ci.yml", "");
    repo.sh("landgate init --ci");
    assert!(repo.read(".gitlab-ci.yml").contains(".gitlab/landgate.yml"));
    let jobs: Value = serde_saphyr::from_str(&repo.read(".gitlab/landgate.yml")).unwrap();
    let steps = [&jobs[".landgate"]["before_script"], &jobs["landgate"]["script"]];
    let script: Vec<&str> =
        steps.iter().flat_map(|it| it.as_array().unwrap()).map(|it| it.as_str().unwrap()).collect();
    release(&repo, "../release", &format!("{}-unknown-linux-musl", repo.sh("uname -m")));
    // The train's base is the commit that was merged into, even once the target has moved.
    repo.sh("git push -q origin $(git commit-tree -p HEAD^1 -m Later HEAD^1^{tree}):main");
    for (event, base) in [("merged_result", "origin/main"), ("merge_train", "HEAD^1")] {
        let mut job = repo.command("bash");
        job.args(["-eo", "pipefail", "-c", &script.join("\n")]).envs([
            ("LANDGATE_RELEASE", format!("file://{}/../release", repo.root.display())),
            ("CI_MERGE_REQUEST_EVENT_TYPE", event.to_owned()),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main".to_owned()),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", repo.git(&["rev-parse", "change"])),
        ]);
        let ran = Ran::of(&mut job, "");
        assert_eq!(ran.code, 1, "{ran:#?}");
        let verdict = repo.read("landgate-reports/verdict.json");
        assert!(verdict.contains(&format!(r#""base": "{}""#, repo.git(&["rev-parse", base]))));
        for report in jobs["landgate"]["artifacts"]["reports"].as_object().unwrap().values() {
            assert!(repo.read(report.as_str().unwrap()).contains("policy-changed"));
        }
    }
}

#[test]
fn the_workflows_and_the_action_are_clean_under_actionlint() {
    let project = ["pyproject.toml", "package.json", "go.mod", "Cargo.toml"].map(|path| (path, ""));
    let repo = Repo::new(&project);
    repo.sh("landgate init --ci");
    repo.sh(&format!(
        r"cp -R '{ROOT}/action.yml' '{ROOT}/.github' .
        for file in .github/workflows/landgate*.yml; do
            sed 's|uses: .*/landgate@.*|uses: ./|' $file >local; mv local $file
        done
        actionlint >&2; shellcheck .github/action/*.sh >&2"
    ));
}
