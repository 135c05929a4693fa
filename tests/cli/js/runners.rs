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
    let verdict = repo
        .write("cli.js", cli)
        .write("README.md", "Adds two.")
        .check(&["--only", "tests,mutation"]);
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

#[test]
fn ts_jest_builds_the_whole_program_when_a_file_cannot_be_translated_alone() {
    let config = "module.exports = { transform: { '\\\\.ts$': ['ts-jest', { tsconfig: { types: [], lib: ['es2020'] } }] } }";
    let test = "import { fee } from './fee'\ndeclare const test: any, expect: any
        test('doubles', () => { expect(fee(3)).toBe(6) })";
    let fee = "/// <reference path='./rate.d.ts' />\nexport const fee = (n: number) => n + n";
    let files = [
        ("jest.config.js", config),
        ("rate.d.ts", "declare const enum Rate { Full = 2 }"),
        ("fee.test.ts", test),
        ("fee.ts", fee),
    ];
    let repo = package("jest", &[JEST, "node_modules/ts-jest", "node_modules/typescript"], &files);
    let verdict = repo.edit("fee.ts", "n + n", "n * Rate.Full").check(&["--only", "mutation"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"* → /".to_owned()));
    assert_eq!(verdict.0["problems"], serde_json::json!([]));
}

#[test]
fn node_runs_typescript_through_tsx() {
    let test = "import { test } from 'node:test'\nimport assert from 'node:assert'\nimport { fee } from './fee.mts'
        test('doubles', () => assert.equal(fee(3), 6))";
    let fee = "export const fee = (n: number): number => n + n";
    let files = [("fee.test.mts", test), ("fee.mts", fee)];
    let repo = package("tsx --test *.test.mts", &["node_modules/tsx"], &files);
    let verdict = repo.edit("fee.mts", "n + n", "n * 2").check(&["--only", "mutation"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"* → /".to_owned()));
}

#[test]
fn what_node_preloads_is_mutated() {
    let test = "require('node:test')('is set', () => require('node:assert').equal(rate, 6))";
    let files = [("rate.test.js", test), ("rate.js", "globalThis.rate = 6")];
    let repo = package("node --require ./rate.js --test", &[], &files);
    let verdict = repo.edit("rate.js", "6", "2 * 3").check(&["--only", "mutation"]);
    assert!(mutants(verdict.assert_pass(), "killed").contains(&"* → /".to_owned()));
    assert_eq!(verdict.0["problems"], serde_json::json!([]));
}

#[test]
fn vitest_s_projects_and_in_source_tests_give_receipts() {
    let config = "const named = (name) => ({ test: { name, includeSource: ['fee.js'] } })
        export default { test: { projects: [named('a'), named('b')] } }";
    let fee = |rate: u8, test: &str| {
        format!(
            "export const fee = (n) => n * {rate}
            if (import.meta.vitest) {{
              const {{ expect, it }} = import.meta.vitest
              it('is free', () => {{ expect(fee(0)).toBe(0) }})\n{test}\n}}"
        )
    };
    let repo =
        package("vitest", &[VITEST], &[("vitest.config.mjs", config), ("fee.js", &fee(3, ""))]);
    let tests = "it('doubles', () => { expect(fee(3)).toBe(6) })
        it('was always positive', () => { expect(fee(3)).toBeGreaterThan(0) })";
    repo.write("fee.js", fee(2, tests));
    let verdict = repo.commit("fix: double it").check(&["--only", "red-green,mutation"]);
    assert_eq!(receipts(verdict.assert_pass()), ["fee.js::doubles [a]", "fee.js::doubles [b]"]);
}

#[test]
fn plug_n_play_is_named() {
    let repo = package("jest", &[], &[("a.js", "exports.a = 1"), (".pnp.cjs", "")]);
    repo.write("a.js", "exports.a = 2").check(&[]).problem("undecided", "Plug'n'Play");
}

#[test]
fn an_old_failure_that_only_loads_the_change_is_a_warning() {
    let test = |body: &str| {
        format!(
            "const {{ rate }} = require('./rate')\nrequire('node:test')('it', () => {{ {body} }})"
        )
    };
    let files = [
        ("rate.js", "exports.rate = 6"),
        ("rate.test.js", &test("require('node:assert').equal(rate, 6)")),
        ("broken.test.js", &test("throw new Error('as ever')")),
    ];
    let repo = package("node --test", &[], &files);
    let verdict = repo.edit("rate.js", "6", "2 * 3").check(&["--only", "tests"]);
    verdict.assert_pass().problem("warn", "as it does on the base");
}

#[test]
fn a_test_that_nothing_can_wake_times_out_early_but_one_that_a_timer_will_wake_does_not() {
    // Were the runner's time-out waited for, the gate's own would end the process first.
    let test = "afterEach(() => require('fs').appendFileSync(process.env.HOME + '/ends', expect.getState().assertionCalls + '\\n'))
        test('ends', async () => { await new Promise(require('./wake').wake); expect(1).toBe(1) }, 600000)";
    let wake = "exports.wake = (done) => {\nsetTimeout(done, 900).unref()\ndone()\n}";
    for (script, runner) in [("vitest --globals", VITEST), ("jest", JEST)] {
        let files = [("wake.test.js", test), ("wake.js", "exports.wake = (done) => done()")];
        let repo = package(script, &[runner], &files);
        let verdict = repo.write("wake.js", wake).check(&["--only", "mutation"]);
        assert!(mutants(&verdict, "survived").contains(&"done() → ;".to_owned()), "{script}");
        assert_eq!(mutants(&verdict, "killed").len(), 1, "{script}");
        assert!(repo.read("../ends").contains('0'), "{script}");
    }
}
