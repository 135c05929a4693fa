//! However a project is installed, its tests run the scratch copy, in the project's own environment.

use super::{
    FEE, IGNORED, TEST_FEE, TEST_LIMIT, append, assert_proven, environment, fix_the_limit, mutants,
    put, shop, shop_in,
};
use crate::repo::{BIN, Ran, Repo, Verdict};

/// The tests load only where `only_here` is installed.
const NEEDS_ITS_ENVIRONMENT: (&str, &str) = ("tests/conftest.py", "import only_here\n");

fn check_with(command: &mut std::process::Command) -> Verdict {
    Verdict(Ran::of(command.args(["check", "--format", "json"]), "").json())
}

#[test]
fn a_path_file_leads_to_the_scratch_copy_and_an_editable_dependency_stays_put() {
    let repo = shop_in("code/", &[NEEDS_ITS_ENVIRONMENT]);
    let packages = environment(&repo, ".venv");
    put(&repo.root.join(".venv/src/other/only_here.py"), "");
    put(
        &packages.join("shop.pth"),
        &format!("{0}/code\n{0}/.venv/src/other\n", repo.root.display()),
    );
    fix_the_limit(&repo, "code/shop/post.py");
    assert_proven(&repo.check(&[]));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_editable_finder_for_a_namespace_package_leads_to_the_scratch_copy() {
    let repo = Repo::new(&[("code/post.py", FEE), ("tests/test_post.py", TEST_FEE), IGNORED]);
    let packages = environment(&repo, ".venv");
    let finder = "import sys
from importlib.machinery import ModuleSpec
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == 'shop':
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [FOLDER]
            return spec
sys.meta_path.append(Finder)
";
    put(
        &packages.join("shop_finder.py"),
        &format!("FOLDER = '{}/code'\n{finder}", repo.root.display()),
    );
    put(&packages.join("shop.pth"), "import shop_finder\n");
    fix_the_limit(&repo, "code/post.py");
    assert_proven(&repo.check(&[]));
}

#[test]
fn an_installed_copy_is_passed_over_in_a_uv_environment() {
    let manifest = "[tool.setuptools.packages.find]\nwhere = ['lib']\n";
    let repo = shop_in("lib/", &[("pyproject.toml", manifest), NEEDS_ITS_ENVIRONMENT]);
    let packages = environment(&repo, "../elsewhere");
    for (path, text) in [("shop/__init__.py", ""), ("shop/post.py", FEE), ("only_here.py", "")] {
        put(&packages.join(path), text);
    }
    fix_the_limit(&repo, "lib/shop/post.py");
    assert_proven(&check_with(repo.command(BIN).env("UV_PROJECT_ENVIRONMENT", "../elsewhere")));
}

#[test]
fn poetry_is_asked_for_its_environment() {
    let repo = shop_in("src/", &[("poetry.lock", ""), NEEDS_ITS_ENVIRONMENT]);
    put(&environment(&repo, "../kept").join("only_here.py"), "");
    let home = repo.root.parent().unwrap();
    let poetry = "#!/bin/sh\n[ \"$*\" = 'env info --path' ] && echo \"$HOME/kept\"\n";
    put(&home.join("tools/poetry"), poetry);
    fix_the_limit(&repo, "src/shop/post.py");
    let path = format!("{}/tools:{}", home.display(), std::env::var("PATH").unwrap());
    assert_proven(&check_with(repo.command(BIN).env("PATH", path)));
}

#[test]
fn a_linked_worktree_uses_the_environment_of_the_main_checkout_but_not_its_code() {
    let mut repo = shop_in("code/", &[NEEDS_ITS_ENVIRONMENT]);
    let packages = environment(&repo, ".venv");
    put(&packages.join("only_here.py"), "");
    put(&packages.join("shop.pth"), &format!("{}/code\n", repo.root.display()));
    repo.git(&["worktree", "add", "-qb", "aside", "../linked"]);
    repo.root.set_file_name("linked");
    fix_the_limit(&repo, "code/shop/post.py");
    assert_proven(&repo.check(&[]));
}

#[test]
fn what_an_install_left_in_the_checkout_is_there() {
    let uses = "import importlib.metadata, shop._built\nimportlib.metadata.version('shop')\n";
    let repo = shop_in("src/", &[("tests/conftest.py", uses)]);
    repo.write("src/shop/_built.py", "");
    repo.write("src/shop.egg-info/PKG-INFO", "Metadata-Version: 2.1\nName: shop\nVersion: 1\n");
    fix_the_limit(&repo, "src/shop/post.py");
    assert_proven(&repo.check(&[]));
}

#[test]
fn a_console_script_with_a_cleared_environment_reaches_the_mutants() {
    let test = "import shutil, subprocess
def fee(weight):
    return int(subprocess.check_output([shutil.which('fee'), str(weight)], env={}, cwd='/'))

def test_light():
    assert fee(19) == 4
";
    let repo = shop_in("code/", &[("tests/test_post.py", test)]);
    put(&environment(&repo, ".venv").join("shop.pth"), &format!("{}/code\n", repo.root.display()));
    let script = "import sys\nfrom shop.post import fee\nprint(fee(int(sys.argv[1])))\n";
    let bin = repo.root.join(".venv/bin");
    put(&bin.join("fee"), &format!("#!{}/python\n{script}", bin.display()));
    fix_the_limit(&repo, "code/shop/post.py");
    assert_proven(&repo.check(&[]));
}

#[test]
fn a_library_is_judged_by_its_dependants_and_other_projects_do_not_run() {
    let repo = Repo::new(&[
        ("core/pyproject.toml", "[project]\nname = 'shop_core'\n"),
        ("core/src/shop/post.py", FEE),
        ("kit/pyproject.toml", "[project]\nname = 'toolkit'\ndependencies = ['shop-core']\n"),
        ("web/pyproject.toml", "[project]\nname = 'site'\n"),
        ("web/requirements.txt", "-e ../kit\n"),
        ("web/tests/test_post.py", TEST_FEE),
        ("apart/pytest.ini", ""),
        ("apart/test_apart.py", "def test_apart():\n    assert False\n"),
    ]);
    repo.edit("core/src/shop/post.py", "9 if weight > 20 else 4", "4 if weight <= 19 else 9");
    append(&repo, "web/tests/test_post.py", TEST_LIMIT);
    assert_proven(&repo.commit("fix: charge for a parcel at the limit").check(&[]));
}

#[test]
fn dependants_start_only_when_needed_and_any_number_of_them_can_judge() {
    let loads = tempfile::NamedTempFile::new().unwrap();
    let repo = Repo::new(&[
        ("core/pyproject.toml", "[project]\nname = 'core'\n"),
        ("core/src/shop/post.py", FEE),
    ]);
    let idle = format!("open({:?}, 'a').write('.')\n\ndef test_idle():\n    pass\n", loads.path());
    for number in 10..22 {
        let manifest = format!("[project]\nname = 'p{number}'\ndependencies = ['core']\n");
        repo.write(&format!("p{number}/pyproject.toml"), manifest);
        let test = if number == 19 { format!("{TEST_FEE}{TEST_LIMIT}") } else { idle.clone() };
        repo.write(&format!("p{number}/tests/test_post.py"), test);
    }
    repo.commit("Add dependants").git(&["branch", "-f", "main"]);
    repo.edit("core/src/shop/post.py", "> 20", ">= 20").commit("fix: the limit");
    repo.check(&["--only", "mutation"]).assert_pass();
    assert_eq!(std::fs::read_to_string(loads.path()).unwrap().len(), 9);
    assert_proven(&repo.check(&[]));
}

#[test]
fn a_built_in_mutant_that_keeps_a_dependant_from_loading_is_killed() {
    let repo = Repo::new(&[
        ("core/pyproject.toml", "[project]\nname = 'core'\n"),
        ("core/src/shop/post.py", "def fees():\n    return [4]\n"),
        ("web/pyproject.toml", "[project]\nname = 'web'\ndependencies = ['core']\n"),
        ("web/tests/conftest.py", "from shop.post import fees\nassert fees() == [4]\n"),
        ("web/tests/test_idle.py", "def test_idle():\n    pass\n"),
    ]);
    repo.edit("core/src/shop/post.py", "return [4]", "all = []; all += [4]\n    return all");
    let verdict = repo.check(&["--only", "mutation"]);
    let removed = mutants(verdict.assert_pass()).iter().find(|it| it["replacement"] == "pass");
    assert_eq!(removed.unwrap()["status"], "killed");
}

#[test]
fn an_interpreter_without_pytest_is_named_with_the_way_out() {
    let repo = shop(&[]);
    repo.sh("python3 -m venv --without-pip .venv");
    fix_the_limit(&repo, "shop/post.py");
    let verdict = repo.check(&[]);
    verdict.assert("undecided", &["check-incomplete"]);
    let hint = verdict.problem("undecided", "cannot run pytest")["hint"].as_str().unwrap();
    assert!(hint.contains("Install pytest"), "{hint}");
}
