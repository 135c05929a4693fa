//! Trials of mutants share processes, which must change no mutant's status.

use super::{VITEST, mutants, package};

/// Each runner's script, what it needs installed, and the line that gives a file `test`.
const RUNNERS: [(&str, &[&str], &str); 2] = [
    ("vitest", &[VITEST], "import { test } from 'vitest'"),
    ("node --test", &[], "import { test } from 'node:test'"),
];

#[test]
fn what_one_file_leaves_in_a_shared_worker_kills_no_mutant() {
    for (script, installed, header) in RUNNERS {
        // The installed package counts its calls, so the test passes only once in a process.
        let test = format!(
            "{header}\nimport assert from 'node:assert'\nimport once from 'once'\nimport {{ fee }} from './fee.mjs'
            test('runs', () => {{ fee(3); assert.equal(once(), 1) }})"
        );
        let files = [("fee.test.mjs", test.as_str()), ("fee.mjs", "export const fee = (n) => n")];
        let repo = package(script, installed, &files);
        repo.write("node_modules/once/package.json", "{}");
        repo.write("node_modules/once/index.js", "let n = 0; module.exports = () => ++n");
        let verdict = repo.edit("fee.mjs", "=> n", "=> n * 2").check(&["--only", "mutation"]);
        verdict.assert("block", &["mutation-survived"]);
        assert_eq!(mutants(&verdict, "killed"), [""; 0], "{script}");
        assert!(mutants(&verdict, "survived").contains(&"* → /".to_owned()), "{script}");
    }
}

#[test]
fn one_process_serves_every_mutant_of_a_module_that_node_itself_loads() {
    for (script, installed, header) in RUNNERS {
        // Importing `node:process` opens the standard streams, which a test did not leave running.
        let test = format!(
            "{header}\nimport assert from 'node:assert'\nimport {{ appendFileSync }} from 'node:fs'
            import {{ env, pid }} from 'node:process'\nimport {{ rate }} from './rate.mjs'
            appendFileSync(`${{env.HOME}}/pids`, `${{pid}}\\n`)
            test('is set', () => assert.equal(rate, 7))"
        );
        let config = "export default { test: { server: { deps: { external: [/rate.mjs/] } } } }";
        let files = [
            ("vitest.config.mjs", config),
            ("rate.test.mjs", &test),
            ("rate.mjs", "export const rate = 7"),
        ];
        let repo = package(script, installed, &files);
        repo.edit("rate.mjs", "7", "2 * 3 + 1");
        let verdict = repo.check(&["--only", "mutation", "--jobs", "1"]);
        assert!(mutants(verdict.assert_pass(), "killed").len() > 3, "{script}");
        assert_eq!(verdict.0["problems"], serde_json::json!([]), "{script}");
        assert_eq!(repo.sh("sort -u ../pids | wc -l"), "1", "{script}");
    }
}

#[test]
fn a_listener_left_on_a_shared_page_saves_no_mutant() {
    let test = "import { expect, test } from 'vitest'\nimport { listen } from './page.mjs'
        test('hears', () => { listen(); document.title = ''; dispatchEvent(new Event('ping')); expect(document.title).toBe('pong') })";
    let page = |body: &str| format!("export function listen() {{\n{body}\n}}");
    let heard = "addEventListener('ping', () => { document.title = 'pong' })";
    let files = [("page.test.mjs", test), ("page.mjs", &page(""))];
    let repo = package("vitest --environment jsdom", &[VITEST], &files);
    let verdict = repo.write("page.mjs", page(heard)).check(&["--only", "mutation", "--jobs", "1"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"'ping' → \"\"".to_owned()));
    assert_eq!(verdict.0["problems"], serde_json::json!([]));
}
