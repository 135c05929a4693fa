use super::*;
use crate::lang::outline::{ItemRole, Kind, MAX_DEPTH, replace_all};

fn source(path: &str, text: &str) -> Outline {
    let outline = JavaScript.outline(path, text, false).unwrap();
    assert!(outline.errors.is_empty(), "{text}");
    outline
}

fn tokens(text: &str) -> Vec<u64> {
    source("a.ts", text).tokens.iter().map(|token| token.value).collect()
}

const SAMPLE: &str = r#"#!/usr/bin/env node
'use client'
import { a } from './a'
export enum Size { Small = 1 }
export class Cart<T> extends Base implements Sized {
  static limit = 3
  constructor(private items: T[] = []) { super(1); this.n++ }
  get total(): number { return this.items.length * 2 }
  async *each() { for (;;) { if (!this.n--) break; else yield await next(-1) } }
}
export const View = ({ n = 0 }) => <p id="a" className={`x${n}`}>{n > 1 && <b>{"é"}</b>}</p>
function pick(n: number) {
  let m = n
  m > 2 && go()
  do m -= 1; while (m >= 10)
  switch (m) { case 1: return `a${m}`; default: throw new RangeError("no " + m) }
}
"#;

#[test]
fn types_layout_and_quotes_are_no_change() {
    for (plain, dressed) in [
        ("f(a, 'b')", "f<T>(a as X, \"b\"!,); // why"),
        ("const f = x => x + 1", "export type T = 1\nconst f = <T,>(x?: T): T => (x + 1);"),
        ("if (a) b()", "import type { X } from 'x'\nif (a) {\r\n  b();\r\n}\ninterface I {}"),
        (
            "class A { x = 1; m(a) {} }",
            "abstract class A implements I { private readonly x: T = 1; declare y: T; m(a: 1): void; public m(a) {} }",
        ),
        ("import { a } from 'a'", "import { a, type B } from \"a\"; export {}; declare const c: 1"),
    ] {
        assert_eq!(tokens(plain), tokens(dressed), "{dressed}");
    }
}

#[test]
fn punctuation_that_carries_meaning_is_a_change() {
    for (one, other) in [
        ("(a + b) * c", "a + b * c"),
        ("if (a) { b(); c() }", "if (a) b(); c()"),
        ("f(a, [0])", "f(a[0])"),
        ("f(a, -1)", "f(a - 1)"),
        ("[, a] = b", "[a] = b"),
        ("!(a && b)", "!a && b"),
        ("(await a).b", "await a.b"),
        ("function f() { return\n1 }", "function f() { return 1 }"),
        ("for (;a;) b()", "for (a;;) b()"),
        ("class A { constructor(private a) {} }", "class A { constructor(a) {} }"),
        ("f = () => ({ a })", "f = () => { a }"),
    ] {
        assert_ne!(tokens(one), tokens(other), "{one}");
    }
}

#[test]
fn every_fork_leaves_the_statements_of_a_file_apart() {
    let outline = source("a.tsx", SAMPLE);
    let names: Vec<&str> = outline.functions.iter().map(|it| it.name.as_str()).collect();
    assert_eq!(names, ["Cart.constructor", "Cart.total", "Cart.each", "View", "pick"]);
    assert!(outline.spots.len() > 30);
    for slot in outline.spots.iter().filter_map(|spot| spot.slot.as_ref()) {
        let original = &SAMPLE[slot.span.clone()];
        for arms in [&[][..], &[(1, original.to_owned())]] {
            let fork =
                JavaScript.fork(&Fork { form: slot.form, site: 1, indent: "", original, arms });
            let text = replace_all(SAMPLE, vec![(slot.span.clone(), fork)]);
            source("a.tsx", &text);
            assert!(!text.contains("let m = n\n  ("), "{text}");
        }
    }
}

#[test]
fn logging_messages_versions_and_module_names_have_no_mutants() {
    let text = "const version = '1.2'\nconst a = require('a')\nlogger.debug('x', 1)\n\
        const e = new TypeError('bad')\nconst b = import('./b')\nconst v = <p className={'a'}>hi</p>";
    assert_eq!(source("a.jsx", text).spots.len(), 0);
    let platform = source("a.js", "if (process.platform === 'win32') go(1)").spots;
    assert!(platform.iter().all(|it| it.platform_only && it.kind != Kind::Condition));
}

#[test]
fn an_ignore_comment_covers_the_statement_below_or_beside_it() {
    let text = "function f() {\n  // landgate: ignore why\n  a(1)\n  b(2) // landgate: ignore why\n  c(3)\n}";
    let covered: Vec<_> =
        source("a.js", text).ignores.into_iter().map(|it| &text[it.covers]).collect();
    assert_eq!(covered, ["a(1)", "b(2)"]);
}

#[test]
fn a_test_that_ran_is_traced_to_its_definition() {
    let text = "describe.each([1])('size %i', () => {\n  it('a', () => {})\n  it('a', () => {})\n\
        test.each([[1], [2]])('adds $n to %s', () => {})\n  for (const x of y) test(`is ${x}`, f)\n})";
    let items = JavaScript.outline("a.test.js", text, true).unwrap().items;
    let tests: Vec<_> = items.iter().filter(|it| it.role == ItemRole::Test).collect();
    assert_eq!(tests.iter().map(|it| it.rows.len()).collect::<Vec<_>>(), [0, 0, 2, 0]);
    let names: Vec<String> = tests.iter().map(|it| it.name.clone()).collect();
    for (ran, index) in
        [("size 1 > a", 0), ("size 1 > a #2", 1), ("size 1 > adds 1 to b", 2), ("size 1 > is 7", 3)]
    {
        assert_eq!(items::name_of(ran, &names), Some(&names[index]), "{ran}");
    }
    assert_eq!(items::name_of("something else", &names), None);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for (open, close) in [("(", ")"), ("!", ""), ("a+", ""), ("a?b:", ""), ("<a>", "</a>")] {
        let deep = 20 * MAX_DEPTH;
        let text = format!("x = {}1{}", open.repeat(deep), close.repeat(deep));
        let outline = JavaScript.outline("a.jsx", &text, false).unwrap();
        assert!(!outline.errors.is_empty() && outline.spots.is_empty(), "{open}");
    }
}

#[test]
fn damaged_source_gives_spans_that_lie_within_it() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let mut chars: Vec<char> = SAMPLE.chars().collect();
        let at = random.usize(..chars.len() - 9);
        chars.drain(at..at + random.usize(..9));
        let text: String = chars.into_iter().collect();
        let outline = JavaScript.outline("a.tsx", &text, random.bool()).unwrap();
        let spots = outline.spots.iter().map(|it| &it.span);
        let spans = spots.chain(outline.tokens.iter().map(|it| &it.span)).chain(&outline.errors);
        spans.for_each(|span| assert!(text.get(span.clone()).is_some(), "{span:?} in {text}"));
    }
}

#[test]
fn a_manifest_takes_only_its_test_settings_from_the_other_side() {
    let old = r#"{"version": "1", "scripts": {"test": "jest"}}"#;
    let linted = r#"{"version": "2", "scripts": {"test": "eslint . && jest --coverage"}}"#;
    assert_eq!(JavaScript.blend("package.json", linted, old).unwrap(), linted);
    let narrowed = r#"{"version": "2", "scripts": {"test": "jest a"}, "jest": {"bail": 1}}"#;
    let blended = JavaScript.blend("package.json", narrowed, old).unwrap();
    let expected = serde_json::json!({"version": "2", "scripts": {"test": "jest"}});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&blended).unwrap(), expected);
}

#[test]
fn a_snapshot_belongs_to_the_test_file_beside_its_folder() {
    assert_eq!(snapshot_owner("a/__snapshots__/b.test.ts.snap").unwrap(), "a/b.test.ts");
    assert_eq!(snapshot_owner("a/__snapshots__/shared.snap"), None);
    assert_eq!(snapshot_owner("a/golden/b.test.ts.snap"), None);
}

#[test]
fn a_return_that_nothing_would_follow_is_not_removed() {
    let removed = |body: &str| {
        let text = format!("function f() {{ {body} }}");
        let spots = source("a.js", &text).spots;
        spots.iter().filter(|it| &text[it.span.clone()] == "return;").count()
    };
    assert_eq!(removed("if (a) { b(); return; } else try { c() } catch { return; }"), 0);
    assert_eq!(removed("switch (a) { case 1: return; case 2: b(); return; }"), 1);
    assert_eq!(removed("if (a) return; while (b) return;"), 2);
}
