//! Any Python can be instrumented and mutated, and a change is told from a new layout.

use landgate::lang::outline::Form;
use landgate::lang::python::Python;
use landgate::lang::{Fork, Language};

use super::{mutants, shop};
use crate::repo::Ran;

/// `$` stands for an expression.
const EXPRESSIONS: &[&str] = &[
    "a + 1 * b",
    "not a or b < 2 <= c",
    "-a ** 2",
    "($) if a else ($)",
    "(n := $)",
    "f(*a + b, **c or d)",
    "f'{a + 1!r:>{b}} {c[\"k\"]=}' 'z'",
    "[i for i in ($) if i % 2]",
    "(lambda x=1: $)",
    "a[1:-1, ::2]",
    "{'k': $, **a}",
    "b'' rb'\\d'",
    "'''é\n'''",
    "(a and\n  # why\n  b)",
    "a is not None",
    "a not in(1, 2)",
    "0x1F + 1_0.5e3j",
    "(1 if(a)else[2])",
    "not(a)",
    "a \\\n + b",
    "f(i for i in a if i)",
    "[*a + b, 1]",
];
/// `~` stands for an indented block, and `>` for one level of indentation.
const STATEMENTS: &[&str] = &[
    "x = $",
    "x.y += $",
    "f($); g(); x.y = 1",
    "if a: f($)",
    "if a: \\\n>f($)",
    "f() \\\n; g()",
    "# ends in \\\nf($)",
    "del x[0]",
    "raise E($, 2) from None",
    "x: int = $",
    "print($, file=f)",
    "if($):~\nelif $:~\nelse:~",
    "while $:~\n>break\nelse:~",
    "for i in 1, ($):~\n>continue",
    "try:~\nexcept A or B as e:~\nfinally:~",
    "with a or b as c, ($) as d:~",
    "with a if b else c + 1 as d:~",
    "match $:\n>case [1, *r] | {'k': -2, **r} if r: f()\n>case _: x.y = 2",
    "@d(1, k='v')\ndef f(a, /, b=2, *, c='c'):\n>'''Doc.'''\n>if b:~\n>return[$]",
    "def f(): return $",
    "def f(): 'Doc.'; g()",
    "class C(B, k=1):\n>y = 1 + 2\n>def m(self):\n>>return self.__y or 1",
    "async def f():\n>async with a as b:\n>>x = yield await b + 1\n>await g($)",
    "def f():\n>global z\n>z = 1\n>z = 2\n>y = 0\n>def g():\n>>nonlocal y\n>>y += 1\n>>yield from y",
];

fn expression(rng: &mut fastrand::Rng, text: &str, depth: usize) -> String {
    let mut pieces = text.split('$');
    let first = pieces.next().unwrap_or("").to_owned();
    pieces.fold(first, |done, piece| {
        // An assignment expression may not stand in a comprehension's iterable.
        let fits =
            |it: &&&str| depth == 0 || !it.contains(":=") && (depth < 2 || !it.contains('$'));
        let inner = rng.choice(EXPRESSIONS.iter().filter(fits).collect::<Vec<_>>()).unwrap();
        done + &expression(rng, inner, depth + 1) + piece
    })
}

fn statement(rng: &mut fastrand::Rng, template: &str, indent: &str, step: &str) -> String {
    let lines = template.lines().map(|line| {
        let code = line.trim_start_matches('>');
        let own = format!("{indent}{}", step.repeat(line.len() - code.len()));
        let head = format!("{own}{}\n", expression(rng, code.trim_end_matches('~'), 0));
        let fits = |it: &&&str| indent.is_empty() || !it.contains('~');
        let inner = rng.choice(STATEMENTS.iter().filter(fits).collect::<Vec<_>>()).unwrap();
        if code.ends_with('~') { head + &statement(rng, inner, &(own + step), step) } else { head }
    });
    lines.collect()
}

#[test]
fn forks_change_nothing_and_every_mutant_compiles() {
    // The only test takes the instrumented files out of the scratch copy.
    let copy = "import os, shutil\ndef test_copy():\n    kept = os.path.expanduser('~/forked/shop')\n    os.path.exists(kept) or shutil.copytree('shop', kept)\n";
    let policy = "[limits]\nmax_mutants = 100000\n";
    let repo = shop(&[("tests/test_post.py", copy), ("landgate.toml", policy)]);
    let mut rng = fastrand::Rng::with_seed(1);
    for (index, template) in STATEMENTS.iter().cycle().take(STATEMENTS.len() * 6).enumerate() {
        let step = rng.choice(["    ", "\t", " "]).unwrap();
        let (head, indent) = if rng.bool() { ("def outer():\n", step) } else { ("", "") };
        let text = head.to_owned() + &statement(&mut rng, template, indent, step);
        let text = text.replace('\n', rng.choice(["\n", "\r\n"]).unwrap());
        let mark = rng.choice(["", "\u{feff}"]).unwrap();
        repo.write(&format!("shop/sample{index}.py"), format!("{mark}{text}"));
    }
    let verdict = repo.check(&["--only", "mutation"]);
    assert!(mutants(&verdict).len() > 1000, "{:#}", verdict.0["problems"]);
    // The grammar cannot read everything, such as a bracket's lines indented less than their statement.
    let unread = mutants(&verdict).iter().filter(|it| it["operator"] == "hunk").count();
    assert!(unread < STATEMENTS.len(), "{unread} files were not read");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/python/forks.py");
    let ran =
        Ran::of(repo.command("python3").args([script, ".", "../forked"]), &verdict.0.to_string());
    assert_eq!(ran.code, 0, "{}", ran.stderr);
}

fn tokens(text: &str) -> Vec<u64> {
    let outline = Python.outline("a.py", text, false).unwrap();
    assert!(outline.errors.is_empty(), "{text}");
    outline.tokens.iter().map(|token| token.value).collect()
}

#[test]
fn a_fork_whose_mutants_were_all_dropped_is_still_python() {
    for form in [Form::Block, Form::Statement, Form::Expression] {
        let text = Python.fork(&Fork { form, site: 1, indent: "", original: "f()", arms: &[] });
        let ran = Ran::of(std::process::Command::new("python3").args(["-m", "ast"]), &text);
        assert_eq!(ran.code, 0, "{text}");
    }
}

#[test]
fn layout_quotes_and_types_are_no_change() {
    for (one, other) in [
        ("f(a,b)", "f(\n    a,  # first\n    b,\n)"),
        ("x = 'ab'", "x = (\"a\"\n     f'b')"),
        (
            "def f(a): return a",
            "import typing\ndef f[T](a: T) -> list[T]:\n    'Doc.'\n    return (a)",
        ),
        ("x = 1", "type Pair[T] = tuple[T, T]\nif TYPE_CHECKING:\n    import y\nx: int = 1"),
        ("", "@overload\ndef f(a: int) -> int: ..."),
    ] {
        assert_eq!(tokens(one), tokens(other), "{other}");
    }
}

#[test]
fn a_comma_a_parenthesis_or_a_line_end_can_be_a_change() {
    for (one, other) in [
        ("['a', 'b']", "['a' 'b']"),
        ("f(a, -b)", "f(a - b)"),
        ("[a, [0]]", "[a[0]]"),
        ("f(a, (b, c))", "f(a(b, c))"),
        ("def f():\n    return\n    g()", "def f():\n    return g()"),
        ("if (n := a) > b: f()", "if n := a > b: f()"),
        ("(not a) == b", "not a == b"),
        ("x: Annotated[int, Field(gt=0)]", "x: Annotated[int, Field(gt=9)]"),
        ("TYPE_CHECKING = True", "TYPE_CHECKING = True\nif TYPE_CHECKING:\n    f()"),
        ("", "if a or typing.TYPE_CHECKING:\n    f()"),
    ] {
        assert_ne!(tokens(one), tokens(other), "{other}");
    }
}
