//! Repositories as they are.

use super::*;

/// Put what `script` does on the target, below the change.
fn on_main(repo: &Repo, script: &str) {
    repo.sh(script);
    repo.commit("Prepare").git(&["branch", "-f", "main"]);
}

#[test]
fn submodules_are_in_the_copy_also_from_a_hook_or_a_worktree() {
    let mut repo = shop(&[]);
    on_main(
        &repo,
        "git init -q ../rates; (cd ../rates; echo 5 >rate; git add .; git commit -qm Rate)
        git submodule -q add ../rates vendor/rates",
    );
    let reads = "assert open('vendor/rates/rate').read() == '5\\n'";
    fix(&repo, reads);
    assert_passes_untouched(&repo);
    assert_earned(&verdict(gate(&repo).env("GIT_DIR", ".git").env("GIT_INDEX_FILE", ".git/index")));
    repo.git(&["worktree", "add", "-q", "../linked"]);
    repo.root = beside(&repo, "linked");
    fix(&repo, reads);
    assert_passes_untouched(&repo);
}

#[test]
fn links_work_and_none_leads_back_into_the_checkout() {
    let repo = shop(&[("data/rate", "5")]);
    on_main(
        &repo,
        "mkdir ../shared; echo out >../shared/file
        ln -s data near; ln -s $PWD/data full; ln -s ../repo/data round; ln -s ../shared beyond
        ln -s nowhere broken; ln -s $PWD/data tests/__pycache__",
    );
    fix(
        &repo,
        "assert open('beyond/file').read() == 'out\\n'
for link in ['near', 'full', 'round']:
    assert open(link + '/rate').read() == '5'
    open(link + '/written', 'w').close()",
    );
    assert_passes_untouched(&repo);
}

#[test]
fn nothing_is_written_through_a_link_that_becomes_a_folder_or_a_file() {
    let repo = shop(&[]);
    on_main(
        &repo,
        "mkdir ../outside; echo 1 >../outside/a.md; ln -s $HOME/outside docs; ln -s $HOME/outside/a.md b.md",
    );
    fix(&repo, "pass");
    assert_passes_untouched(&repo);
    repo.sh("rm docs b.md; mkdir docs; echo 2 >docs/a.md; echo 2 >b.md");
    let found = verdict(&mut gate(&repo));
    found.assert_pass();
    assert_eq!(repo.sh("ls ../outside; cat ../outside/a.md"), "a.md\n1");
}

#[test]
fn a_dependency_beside_the_repository_is_found() {
    let repo = shop(&[("pytest.ini", "[pytest]\npythonpath = ../rates\n")]);
    repo.write("../rates/rates.py", "RATE = 5\n");
    fix(&repo, "import rates");
    assert_passes_untouched(&repo);
}

#[test]
fn an_lfs_pointer_becomes_its_content_once_that_is_fetched() {
    let id = "ab".repeat(32);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 5\n");
    let repo = shop(&[("big.bin", &pointer), (".gitattributes", "*.bin filter=lfs -text\n")]);
    fix(&repo, "assert open('big.bin').read() == 'large'");
    verdict(gate(&repo).args(["--only", "tests"])).assert("block", &["tests-failing"]);
    repo.write(&format!(".git/lfs/objects/ab/ab/{id}"), "large");
    assert_passes_untouched(&repo);
}

#[test]
fn a_sparse_checkout_is_judged_whole() {
    let repo = shop(&[("data/rate", "5")]);
    repo.git(&["sparse-checkout", "set", "--sparse-index", "tests"]);
    fix(&repo, "assert open('data/rate').read() == '5'");
    repo.write("docs/outside.md", "new\n");
    assert_passes_untouched(&repo);
}

#[test]
fn sha256_and_reftable_repositories_are_judged() {
    let repo = shop(&[]);
    repo.sh("rm -rf .git; git init -qb main --object-format=sha256 --ref-format=reftable || git init -qb main --object-format=sha256");
    repo.commit("Start").git(&["switch", "-qc", "change"]);
    fix(&repo, "subprocess.check_call(['git', 'log'])");
    assert_passes_untouched(&repo);
}

#[test]
fn crlf_source_is_judged_whether_or_not_git_converts_it() {
    for convert in ["false", "true"] {
        let repo = shop(&[]);
        repo.git(&["config", "core.autocrlf", convert]);
        repo.write("shop.py", SOURCE.replace('\n', "\r\n"));
        on_main(&repo, "true");
        repo.git(&["config", "core.safecrlf", "true"]);
        fix(&repo, "pass");
        assert_passes_untouched(&repo);
    }
}

#[test]
fn files_are_as_their_attributes_have_git_check_them_out() {
    let repo = shop(&[]);
    on_main(
        &repo,
        "git config filter.turn.clean 'tr a-z b-za'; git config filter.turn.smudge 'tr b-za a-z'
        printf '*.eml text eol=crlf\\n*.key filter=turn\\n*.py text eol=crlf\\n' >.gitattributes
        mkdir data; printf 'a\\r\\n' >data/mail.eml; printf plain >a.key",
    );
    fix(
        &repo,
        "assert open('data/mail.eml', 'rb').read() == b'a\\r\\n' and open('a.key').read() == 'plain'",
    );
    assert_passes_untouched(&repo);
}

#[test]
fn renames_and_odd_names_are_followed() {
    let repo = shop(&[]);
    on_main(
        &repo,
        r#"mkdir d; printf 1 >"$(printf 'd/\351')"; printf 2 >"$(printf 'd/\350')"; printf 3 >"$(printf 'd/-a\n"*')""#,
    );
    fix(
        &repo,
        "assert [open(b'd/' + it).read() for it in (b'\\xe9', b'\\xe8', b'-a\\n\"*')] == list('123')",
    );
    repo.sh(
        r#"mkdir 'tests/größe 1'; mv tests/test_*.py 'tests/größe 1'; echo >"$(printf '\377.md')""#,
    );
    assert_passes_untouched(&repo);
}

#[test]
fn a_project_in_a_subfolder_is_judged_from_any_folder() {
    let mut repo = shop(&[]);
    on_main(&repo, "mkdir -p 'apps/café 1'; mv shop.py tests pytest.ini 'apps/café 1'");
    repo.sh("mv ../repo '../my répo'");
    repo.root = beside(&repo, "my répo");
    let app = "apps/café 1";
    repo.edit(&format!("{app}/shop.py"), "> 50", ">= 50");
    repo.write(&format!("{app}/tests/test_fee.py"), NEW_TEST);
    assert_earned(&verdict(gate(&repo).current_dir(repo.root.join(app).join("tests"))));
    let variables = [("GIT_DIR", "../.git"), ("GIT_WORK_TREE", "..")];
    assert_earned(&verdict(gate(&repo).current_dir(repo.root.join("apps")).envs(variables)));
}

#[test]
fn a_cache_or_another_repository_inside_is_no_part_of_the_change() {
    let repo = shop(&[]);
    fix(&repo, "os.system('cd ..; git tag stray')");
    repo.sh("git worktree add -q agents/one; git init -q unborn");
    for _ in 0..2 {
        let found = verdict(gate(&repo).env("LANDGATE_CACHE_DIR", "cache"));
        assert_earned(&found);
        let changed = serde_json::json!(["shop.py", "tests/test_fee.py"]);
        assert_eq!(found.0["change"]["uncommitted"], changed);
    }
    assert_eq!(repo.git(&["tag"]), "");
}

#[test]
fn the_candidate_is_what_git_would_commit() {
    let names = ["gone", "staged", "file", "folder/a", "linked/a", "mode", "kept"];
    let names = names.map(|name| format!("docs/{name}"));
    let repo = Repo::new(&names.each_ref().map(|name| (name.as_str(), "1\n")));
    repo.sh("cd docs; rm -r gone file folder linked; mkdir file; echo 2 >file/a; echo 2 >folder
        ln -s file linked; chmod +x mode; echo 2 >staged; git add staged; echo 3 >staged
        git rm -q --cached kept; echo 4 >meant; git add -N meant");
    let found = repo.check(&[]);
    assert_eq!(
        found.0["change"]["candidate"],
        repo.commit("All").git(&["rev-parse", "HEAD^{tree}"])
    );
}
