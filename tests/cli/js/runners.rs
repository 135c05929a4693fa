use super::{JEST, VITEST, mutants, package, receipts};

const BOXES: &str = "const PER_BOX = 5
function boxes(items) {
  let count = 0
  while (items > 0) {
    items -= PER_BOX
    count++
  }
  return count
}
module.exports = { boxes }
";

/// One fix, with a constant that is read on loading, a loop that mutants never leave, and a table.
fn judges_a_fix(script: &str, installed: &[&str], header: &str) {
    let tests = |rows: &str| {
        format!(
            "{header}\nconst assert = require('node:assert')\nconst {{ boxes }} = require('./boxes')
            describe('boxes', () => {{
              for (const [items, count] of {rows}) it(`holds ${{items}}`, () => assert.equal(boxes(items), count))
              it.skip('later', () => assert.fail())
            }})"
        )
    };
    let faulty = BOXES.replace("= 5", "= 4").replace("> 0", ">= 0");
    let repo =
        package(script, installed, &[("boxes.js", &faulty), ("boxes.test.js", &tests("[[1, 1]]"))]);
    repo.write("boxes.js", BOXES).write("boxes.test.js", tests("[[1, 1], [5, 1], [6, 2]]"));
    let verdict = repo.commit("fix: five fit in a box").check(&[]);
    verdict.assert_pass();
    assert_eq!(receipts(&verdict), ["boxes.test.js::boxes > holds 5"]);
    assert_eq!(verdict.0["problems"], serde_json::json!([]));
    let killed = mutants(&verdict, "killed");
    assert!(
        ["5 → 4", "5 → 6", "> → >=", "> → <="].iter().all(|it| killed.contains(&(*it).to_owned())),
        "{killed:?}"
    );
}

#[test]
fn vitest_4_judges_a_fix() {
    judges_a_fix("vitest --globals --coverage", &[VITEST], "");
}

#[test]
fn vitest_3_judges_a_fix() {
    judges_a_fix("vitest run --globals --pool=threads", &["older/node_modules/vitest"], "");
}

#[test]
fn jest_30_judges_a_fix() {
    judges_a_fix("eslint . && jest --watchAll", &[JEST], "");
}

#[test]
fn jest_29_judges_a_fix() {
    judges_a_fix("jest --runInBand", &["older/node_modules/jest"], "");
}

#[test]
fn node_judges_a_fix() {
    judges_a_fix("node --test", &[], "const { describe, it } = require('node:test')");
}

#[test]
fn ts_jest_reports_the_type_errors_of_a_change_but_not_those_of_its_forks() {
    let config = "module.exports = { transform: { '\\\\.ts$': ['ts-jest', { tsconfig: { strict: true, types: [], lib: ['es2020'] } }] } }";
    let test = "import { size } from './size'\ndeclare const test: any, expect: any
        test('sizes', () => { expect([size(null), size('ab')]).toEqual([0, 2]) })";
    let size =
        |body: &str| format!("export function size(text: string | null): number {{ {body} }}");
    let files = [
        ("jest.config.js", config),
        ("size.test.ts", test),
        ("size.ts", &size("return text?.length ?? 0")),
    ];
    let repo = package("jest", &[JEST, "node_modules/ts-jest", "node_modules/typescript"], &files);
    repo.write("size.ts", size("if (text === null) return 0; return text.length"));
    let verdict = repo.check(&["--only", "tests,mutation"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"=== → !==".to_owned()));
    assert_eq!(verdict.0["problems"], serde_json::json!([]));
    repo.write("size.ts", size("const n: string = text?.length ?? 0; return n"));
    repo.check(&["--only", "tests"]).assert("block", &["tests-failing"]);
}

#[test]
fn tsx_is_mutated_and_a_cached_value_is_still_seen() {
    let config = "export default { esbuild: { jsx: 'transform', jsxFactory: 'h' } }";
    let view = "const h = (tag: string, _: unknown, ...inner: unknown[]) => [tag, ...inner]
        let made: unknown\nexport const view = () => (made ??= make())\n";
    let test = "import { expect, test } from 'vitest'\nimport { view } from './view'
        test('makes it', () => { view() })\ntest('shows it', () => expect(view()).toEqual(['b', 7]))";
    let repo = package("vitest", &[VITEST], &[("vitest.config.mjs", config)]);
    repo.write("view.tsx", format!("{view}function make() {{ return <b>{{3 + 4}}</b> }}"))
        .write("view.test.ts", test);
    let verdict = repo.check(&["--only", "mutation"]);
    assert!(mutants(&verdict, "killed").contains(&"+ → -".to_owned()), "{:#}", verdict.0);
}

#[test]
fn what_one_file_leaves_in_a_shared_worker_kills_no_mutant() {
    // The installed package counts its calls, so the test passes only once in a process.
    let test = "import { expect, test } from 'vitest'\nimport once from 'once'\nimport { fee } from './fee.mjs'
        test('runs', () => { fee(3); expect(once()).toBe(1) })";
    let repo = package(
        "vitest",
        &[VITEST],
        &[("fee.test.mjs", test), ("fee.mjs", "export const fee = (n) => n")],
    );
    repo.write("node_modules/once/package.json", "{}");
    repo.write("node_modules/once/index.js", "let n = 0; module.exports = () => ++n");
    let verdict =
        repo.write("fee.mjs", "export const fee = (n) => n * 2").check(&["--only", "mutation"]);
    verdict.assert("block", &["mutation-survived"]);
    assert_eq!(mutants(&verdict, "killed"), [""; 0]);
    assert!(mutants(&verdict, "survived").contains(&"* → /".to_owned()));
}

#[test]
fn a_command_that_tests_start_is_reached_and_unaffected_files_do_not_run() {
    let test = "const { execFileSync } = require('node:child_process')
        require('node:test')('adds', () => require('node:assert').equal(execFileSync('node', ['cli.js', '4']), '6\\n'))";
    let unaffected = "require('node:test')('fails', () => { throw new Error('ran') })";
    let cli = "console.log(String(Number(process.argv[2]) + 2))";
    let repo = package(
        "node --test",
        &[],
        &[("cli.js", "console.log('6')"), ("cli.test.js", test), ("other.test.js", unaffected)],
    );
    let verdict = repo.write("cli.js", cli).check(&["--only", "tests,mutation"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"+ → -".to_owned()));
    assert_eq!(verdict.0["problems"], serde_json::json!([]));
}

#[test]
fn a_runner_that_is_not_installed_is_named() {
    let repo = package("vitest", &[], &[("a.js", "export const a = 1"), ("a.test.js", "")]);
    let verdict = repo.write("a.js", "export const a = 2").check(&[]);
    verdict
        .assert("undecided", &["check-incomplete"])
        .problem("undecided", "vitest is not installed");
}

#[test]
fn a_global_teardown_runs() {
    for (script, runner) in [("vitest --globals", VITEST), ("jest --globalTeardown=./end.js", JEST)]
    {
        let end =
            "module.exports = () => require('fs').writeFileSync(process.env.HOME + '/ended', '')";
        let files = [
            ("end.js", end),
            ("start.mjs", "export { default as teardown } from './end.js'"),
            ("vitest.config.mjs", "export default { test: { globalSetup: './start.mjs' } }"),
        ];
        let repo = package(script, &[runner], &files);
        repo.write("a.test.js", "test('runs', () => {})").check(&["--only", "tests"]).assert_pass();
        assert!(repo.root.join("../ended").exists(), "{script}");
    }
}
