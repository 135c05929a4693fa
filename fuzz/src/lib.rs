//! The parsers that read what an author wrote. None may panic, whatever the bytes.

#[path = "../../src/conformance/reports.rs"]
#[allow(dead_code)]
mod scanner_reports;

use std::sync::LazyLock;

use landgate::conformance::{manifest::Manifest, pointer, rule::Rule};
use landgate::planning::{backlog, grade::SecurityCategories, report::Report, requirements};
use landgate::policy::Policy;
use landgate::{hook::shell, lang};

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Inputs to start from.
    pub samples: &'static [&'static str],
    pub is_outline: bool,
}

impl Target {
    pub fn named(name: &str) -> &'static Self {
        TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
            panic!("the targets are {}", TARGETS.each_ref().map(|it| it.name).join(", "))
        })
    }
}

static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);
static CATEGORIES: LazyLock<SecurityCategories> =
    LazyLock::new(|| SecurityCategories::of(&Default::default()));

static TARGETS: [Target; 8] = [
    Target { name: "shell", run: shell_line, samples: SHELL, is_outline: false },
    Target { name: "tables", run: tables, samples: TABLES, is_outline: false },
    Target { name: "pointers", run: pointers, samples: POINTERS, is_outline: false },
    Target { name: "reports", run: reports, samples: REPORTS, is_outline: false },
    Target { name: "junit", run: junit, samples: JUNIT, is_outline: false },
    Target {
        name: "policy",
        run: |it| drop(Policy::parse(it)),
        samples: POLICIES,
        is_outline: false,
    },
    Target { name: "python", run: |it| outline("a.py", it), samples: PYTHON, is_outline: true },
    Target { name: "rust", run: |it| outline("src/a.rs", it), samples: RUST, is_outline: true },
];

fn shell_line(bytes: &[u8]) {
    drop(shell::parse(&String::from_utf8_lossy(bytes)));
}

fn tables(bytes: &[u8]) {
    drop((requirements::parse(bytes), backlog::parse(bytes, &CATEGORIES), Rule::parse(bytes)));
    drop(Manifest::parse(&String::from_utf8_lossy(bytes)));
}

fn pointers(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = (pointer::parse(&text), pointer::own_name(&text), pointer::adr_number(&text));
}

fn reports(bytes: &[u8]) {
    drop(Report::parse(bytes, &CATEGORIES));
    drop(scanner_reports::Report::recognise(&String::from_utf8_lossy(bytes)));
}

fn junit(bytes: &[u8]) {
    drop(lang::command::junit::parse(&String::from_utf8_lossy(bytes)));
}

/// The engine cuts the text at every span of an outline.
fn outline(path: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let language = lang::of(&POLICY, path).expect("a built-in language");
    if let Some(outline) = language.outline(path, &text, bytes.len() % 4 == 0) {
        let items = outline.items.iter().map(|it| &it.span);
        let tokens = outline.tokens.iter().map(|it| &it.span);
        let spots = outline.spots.iter().map(|it| &it.span);
        assert!(items.chain(tokens).chain(spots).all(|span| text.get(span.clone()).is_some()));
    }
}

const SHELL: &[&str] = &[
    r#"A=1 b=(x "y z") git -C "${d:-$(pwd)}" push o 'a':b\ c 2>&1 | tee -a f && ! { x; } & # c"#,
    "cat <<-'E' <<F <(a) >>f <<<$'\\x41\\u00e9\\101\\cA'\n\tx\n\tE\n$(y `z \\`w\\``)\nF\n",
    "for a in {1..3} ~/*; do case $a in (x|y) f;; *) g;& esac; done; while ((i++ < $[2])); do :; done",
    "f() { if [[ $a =~ ^(b|c)$ ]]; then x; elif y; then (z); else echo ${#a[@]} ${a%%b} $((1+(2))); fi; }",
];
const TABLES: &[&str] = &[
    "# v1\n- [x] **CART-01**: Café\n  - [ ] a step\n1. [ ] T002 [P] `b` <!-- c -->\n```\n- [x] A-1\n```\n",
    "## Open\n| ID | Sev | Item |\n|---|:-:|---|\n| B-1 | SEC | a \\| `b|c` |\n| B-2 | CORR | age_days=9 |\n\n- [ ] B-3 (low) c\n\nClosed\n---\n| ~~B-4~~ | SEC | [d](e) |\n",
    "## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n| a-b | applied | file:src/a.py#f |\n| c | deviated | ADR-0002 |\n| d | n/a | none |\n",
    "---\ntitle: A rule\nimpact: HIGH\nphases: [floor, govern]\nsignature: a(b|c)\nrequires: junit\n---\n\n# Text\n",
];
const POINTERS: &[&str] = &[
    "file:src/a.py:12#name; test:tests/a.py::Cart::test_b[1-2], adr:0007 and words",
    "`file:\"a b.rs\"#\"c d\"` [x](file:y.ts#L3-L9) (test:a.test.ts::\"b > c\"). ADR-12",
];
const REPORTS: &[&str] = &[
    r#"{"open": [{"id": "F-1", "severity": "low", "cwe": [79, "CWE-89"], "file": "a.py:3", "title": "\"{é"}]}"#,
    r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "s", "rules": [{"id": "r", "properties": {"security-severity": "7.5", "tags": ["external/cwe/cwe-079"]}}]}}, "results": [{"ruleIndex": 0, "level": "error", "message": {"text": "m {0}", "arguments": ["a"]}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///%C3%A9"}, "region": {"startLine": 1}}}]}]}]}"#,
    "TN:\nSF:src/a.js\nDA:1,0\nLH:1\nend_of_record\n",
    r#"<coverage><class filename="a.py" line-rate="0.5"><line hits="1"/></class></coverage>"#,
];
const JUNIT: &[&str] = &[
    r#"<?xml version="1.0"?><testsuites><testsuite name="s" tests="2"><testcase classname="a.B" name="c &amp; &#233;" time="0.5" file="a" line="3"><failure type="E" message="m"><![CDATA[x]]></failure></testcase><testcase name="d" time="1e3"><skipped/><system-out>o</system-out></testcase></testsuite></testsuites>"#,
];
const POLICIES: &[&str] = &[
    "strict = true\n[checks]\nmutation = \"warn\"\n[paths]\nother = [\"a/**/*.{b,c}\", \"[!d]?/\"]\n[limits]\nmemory_mb = 1\n[pytest]\nargs = ['-x']\n",
];
const PYTHON: &[&str] = &[
    "import a, b as c\nfrom . import (d, e)\nX: int = 1 if a else -2.5\n@f(1)\nclass A(B):\n    '''Doc.\n\n    >>> A().g(1)\n    2\n    '''\n    async def g(self, x=1, *y) -> int:\n        return [i + 1 for i in y if not i < x <= 3 and i is not None]\n",
    "def test_a():\n    # landgate: ignore x\n    try:\n        with a as b: b += f'{c!r:>{d}}' 'e' b'\\x00'\n    except (E, F): raise G('h')\n    while (n := 0x1f): break\n    match p:\n        case [1, *q] if q: del r[1:]; yield lambda: True\n    assert a == {1: 2}\n",
];
const RUST: &[&str] = &[
    "use a::{b, c as d};\nconst X: u8 = 1 << 2;\n/// ```\n/// assert!(f(1));\n/// ```\npub fn f<'a, T: B>(x: &'a mut T) -> Result<Option<Vec<u8>>, E> { let Some(y) = x.g()? else { return Err(E) }; match y { 1..=3 | 5 if !z => Ok(None), _ => todo!(\"{y}\") } }\n",
    "impl A for B { const fn g(&self) -> bool { 'a: for i in 0..9_u8 { if i % 2 == 0 && c != 'é' { continue 'a; } s += -1.5e3; } r#\"x\"# == b\"y\" } }\n#[cfg(test)]\nmod tests { #[test] #[ignore] fn t() { assert_eq!((|a| a + 1)(1), 2); } }\nmacro_rules! m { ($a:expr) => { $a }; }\n",
];
