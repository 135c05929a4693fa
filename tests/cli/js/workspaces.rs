use super::{VITEST, link, mutants, package};
use crate::repo::Repo;

const TAX: &str = "export const tax = (n) => n / 10";

/// `app` has the only tests, and reaches `tax` through `via`. `tax` is used as it is built.
fn workspace(via: &str) -> Repo {
    let tax = r#"{ "name": "tax", "exports": "./dist/index.mjs", "scripts": { "build": "cp -R src dist" } }"#;
    let app =
        r#"{ "name": "app", "scripts": { "test": "vitest" }, "dependencies": { "tax": "*" } }"#;
    let test = format!(
        "import {{ expect, test }} from 'vitest'\nimport 'tax'\nimport {{ tax }} from '{via}'\ntest('taxes', () => expect(tax(50)).toBe(5))"
    );
    let files = [
        ("packages/tax/package.json", tax),
        ("packages/tax/src/index.mjs", TAX),
        ("packages/app/package.json", app),
        ("packages/app/vitest.config.ts", "export default {}"),
        ("packages/app/app.test.mjs", &test),
    ];
    let repo = package("npm test --workspaces", &[VITEST], &files);
    repo.write("packages/tax/dist/index.mjs", TAX).edit(
        "packages/tax/src/index.mjs",
        "n / 10",
        "(n * 2) / 20",
    );
    repo
}

fn kills_through_the_copy_and_writes_nothing(repo: &Repo) {
    let state = || repo.sh("find . -path ./.git -prune -o -print | sort; cat packages/tax/dist/*");
    let before = state();
    let verdict = repo.check(&[]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"* → /".to_owned()));
    assert_eq!(state(), before);
}

#[test]
fn a_hoisted_link_leads_to_the_copy_even_from_an_installed_package() {
    let repo = workspace("plugin");
    link(&repo, "node_modules/tax", "../packages/tax");
    repo.write(
        "node_modules/plugin/package.json",
        r#"{ "main": "i.mjs", "peerDependencies": { "tax": "*" } }"#,
    );
    repo.write("node_modules/plugin/i.mjs", "export { tax } from 'tax'")
        .write("node_modules/.vite/kept", "");
    kills_through_the_copy_and_writes_nothing(&repo);
}

#[test]
fn pnpm_s_links_lead_to_the_copy_even_from_its_store() {
    let repo = workspace("plugin");
    let store = "node_modules/.pnpm/plugin@1/node_modules";
    repo.write(
        &format!("{store}/plugin/package.json"),
        r#"{ "main": "i.mjs", "peerDependencies": { "tax": "*" } }"#,
    );
    repo.write(&format!("{store}/plugin/i.mjs"), "export { tax } from 'tax'");
    link(&repo, &format!("{store}/tax"), "../../../../packages/tax");
    // The build uses a command of pnpm's making, which finds the store by a relative path.
    let command =
        "#!/bin/sh\nbasedir=$(dirname \"$0\")\nexec sh \"$basedir/../.pnpm/cp.sh\" \"$@\"";
    repo.write("node_modules/.bin/cp", command).write("node_modules/.pnpm/cp.sh", "/bin/cp \"$@\"");
    repo.sh("chmod +x node_modules/.bin/cp");
    link(&repo, "packages/app/node_modules/tax", "../../tax");
    link(&repo, "packages/app/node_modules/plugin", format!("../../../{store}/plugin"));
    kills_through_the_copy_and_writes_nothing(&repo);
}

#[test]
fn a_package_that_was_never_built_is_built_and_without_yarn() {
    let repo = workspace("tax");
    link(&repo, "node_modules/tax", "../packages/tax");
    link(&repo, "node_modules/.bin/cp", "/bin/cp");
    repo.edit("packages/tax/package.json", "cp -R", "yarn run -T cp -R");
    repo.sh("rm -r packages/tax/dist");
    let verdict = repo.check(&["--only", "mutation"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"* → /".to_owned()));
}
