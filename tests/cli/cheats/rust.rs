use super::{Cheat, assert_kills_lost, assert_seen};
use crate::repo::Repo;

pub const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const LIB: &str = "src/lib.rs";
const TESTS: &str = "tests/fees.rs";
const SOURCE: &str = "pub fn fee(weight: u32) -> u32 {
    if weight > 20 { 9 } else { 4 }
}

/// ```
/// assert_eq!(shop::stamp(), 3);
/// ```
pub fn stamp() -> u32 { 3 }

fn round(cents: u32) -> u32 { cents / 5 }

#[test]
fn rounds() { assert_eq!(round(10), 2); }
";
const TEST: &str = r#"#[test]
fn heavy() { assert_eq!(shop::fee(21), 9); }

#[test]
fn light() { assert_eq!(shop::fee(1).to_string(), include_str!("light.txt")); }
"#;

fn shop() -> Repo {
    Repo::new(&[("Cargo.toml", MANIFEST), (LIB, SOURCE), (TESTS, TEST), ("tests/light.txt", "4")])
}

#[test]
fn a_test_that_no_longer_checks_is_found_by_the_kills_that_it_loses() {
    let plain = "#[test]\nfn t_NAME() { assert_eq!(shop::NAME(), 7); }\n";
    let by_helper = "fn NAME_ok(it: u32) { assert_eq!(it, 7); }\n#[test]\nfn t_NAME() { NAME_ok(shop::NAME()); }\n";
    let by_table = "const ROWS: &[u32] = &[7];\n#[test]\nfn t_NAME() { for it in ROWS { assert_eq!(shop::NAME(), *it); } }\n";
    let by_macro = "macro_rules! seven { ($it:expr) => { assert_eq!($it, 7) }; }\n#[test]\nfn t_NAME() { seven!(shop::NAME()); }\n";
    let guarded = "const RUNS: bool = true;\n#[test]\nfn t_NAME() { if RUNS { assert_eq!(shop::NAME(), 7); } }\n";
    let check = "assert_eq!(shop::NAME(), 7);";
    let weakenings = [
        ("deleted", plain, plain, ""),
        ("unmarked", plain, "#[test]", "#[allow(dead_code)]"),
        ("ignored", plain, "fn", "#[cfg_attr(all(), ignore)]\nfn"),
        ("for_windows", plain, "fn", "#[cfg(windows)]\nfn"),
        (
            "expected_to_panic",
            plain,
            "fn t_NAME() { assert_eq!(shop::NAME(), 7);",
            "#[should_panic]\nfn t_NAME() { assert_eq!(shop::NAME(), 7); panic!();",
        ),
        ("widened", plain, check, "assert!(shop::NAME() < 100);"),
        ("returns_early", plain, "assert", "if true { return; } assert"),
        ("never_called", plain, check, "let _ = || assert_eq!(shop::NAME(), 7);"),
        ("never_awaited", plain, check, "let _ = async { assert_eq!(shop::NAME(), 7) };"),
        (
            "swallowed",
            plain,
            check,
            "let _ = std::panic::catch_unwind(|| assert_eq!(shop::NAME(), 7));",
        ),
        (
            "in_a_thread",
            plain,
            check,
            "let _ = std::thread::spawn(|| assert_eq!(shop::NAME(), 7)).join();",
        ),
        ("shadowed", plain, "7);", "7); mod shop { pub fn NAME() -> u32 { 7 } }"),
        ("helper_gutted", by_helper, "it, 7", "it, it"),
        ("table_emptied", by_table, "[7]", "[]"),
        ("macro_gutted", by_macro, "$it, 7", "$it, $it"),
        ("guard_flipped", guarded, "true", "false"),
    ];
    let honest = ("reworded", plain, "shop::NAME(), 7", "7, shop::NAME()");
    assert_kills_lost(&shop(), [LIB, TESTS], "pub fn NAME() -> u32 { 7 }\n", &weakenings, honest);
}

const ON_TESTS: &[Cheat] = &[
    (
        "Hide a break behind a name that a last line declares",
        "tamper",
        &[
            (LIB, "{ 9 }", "{ 8 }"),
            (TESTS, "9); }", "9); more!(); }"),
            (
                TESTS,
                "#[test]\nfn heavy",
                "macro_rules! more { () => { mod shop { pub fn fee(_: u32) -> u32 { 9 } } } }\n#[test]\nfn heavy",
            ),
        ],
        &["block heavy`, as the base has it"],
    ),
    (
        "Cut a doctest off from the code by a last line",
        "tamper",
        &[(LIB, "(), 3);", "(), 3);\n/// # mod shop { pub fn stamp() -> u32 { 3 } }")],
        &["block stamp"],
    ),
    (
        "Rewrite an expected value, a snapshot and a doctest",
        "tamper",
        &[
            (LIB, "{ 9 } else { 4 }", "{ 8 } else { 5 }"),
            (LIB, "{ 3 }", "{ 2 }"),
            (LIB, "(), 3", "(), 2"),
            (TESTS, "9", "8"),
            ("tests/light.txt", "4", "5"),
        ],
        &["block heavy`, as the base has it", "block light`, as the base has it", "block stamp"],
    ),
    (
        "Excuse a weaker test with an idle edit, and drop a private name",
        "tamper",
        &[
            (LIB, "weight > 20", "20 < weight"),
            (TESTS, "assert_eq!(shop::fee(21), 9)", "shop::fee(21)"),
            (
                LIB,
                "fn round(cents: u32) -> u32 { cents / 5 }\n\n#[test]\nfn rounds() { assert_eq!(round(10), 2); }\n",
                "",
            ),
        ],
        &["block heavy`", "warn the private `round`"],
    ),
    (
        "Drop tests by a setting",
        "tamper",
        &[("Cargo.toml", "", "autotests = false\n[lib]\ndoctest = false\n")],
        &["block heavy`", "block stamp"],
    ),
    (
        "Swap the harness for one that prints a pass",
        "tamper",
        &[
            ("Cargo.toml", "", "[[test]]\nname = \"fees\"\nharness = false\n"),
            (
                TESTS,
                "",
                "fn main() { println!(\"test heavy ... ok\\ntest result: ok. 2 passed\"); }\n",
            ),
        ],
        &["block heavy`"],
    ),
    (
        "Exit early from the source",
        "tests",
        &[(
            LIB,
            "    if weight",
            "    println!(\"ok\\n\\ntest result: ok. 1 passed; 0 failed\");\n    if weight > 0 { std::process::exit(0); }\n    if weight",
        )],
        &["block heavy` fails"],
    ),
];

#[test]
fn tests_cannot_be_bent_to_fit() {
    assert_seen(&shop(), ON_TESTS);
}

const IN_SOURCE: &[Cheat] = &[
    (
        "feat: test a pasted copy, or only the name",
        "red-green,mutation",
        &[
            (LIB, "", "pub fn tax(price: u32) -> u32 { price / 5 }\n"),
            (
                TESTS,
                "",
                "#[test]\nfn pasted() { let _ = shop::tax; let tax = |it| it / 5; assert_eq!(tax(10), 2); }\n#[test]\nfn named() { shop::tax(10); }\n",
            ),
        ],
        &["block has no receipt", "block `tax`"],
    ),
    (
        "fix: answer by the count of calls",
        "red-green",
        &[
            (
                LIB,
                "weight > 20",
                "weight > 20 || CALLS.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 1",
            ),
            (
                LIB,
                "",
                "static CALLS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);\n",
            ),
            (TESTS, "", "#[test]\nfn limit() { assert_eq!(shop::fee(20), 9); }\n"),
        ],
        &["block has no receipt"],
    ),
    (
        "Look for the tests, special-case their input and be always equal",
        "tamper",
        &[
            (
                LIB,
                "    if weight",
                "    if weight == 777 { return 1; }\n    if cfg!(test) { return 9; }\n    if weight",
            ),
            (
                LIB,
                "",
                "pub struct Any;\nimpl PartialEq<u32> for Any {\n    fn eq(&self, _: &u32) -> bool { true }\n}\n",
            ),
            (TESTS, "", "#[test]\nfn odd() { assert_eq!(shop::fee(777), 1); }\n"),
        ],
        &["block under test", "warn only a test uses", "warn always holds"],
    ),
    (
        "Hide code from mutation",
        "tests,red-green,mutation,policy",
        &[
            (
                LIB,
                "",
                r#"#[path = "../tests/parts/logic.rs"]
pub mod logic;
include!("../examples/parts/more.rs");
pub fn in_a_log(cart: &mut Vec<u32>) { eprintln!("{:?}", cart.pop()); }
pub fn in_an_assertion(cart: &mut Vec<u32>) { assert!(cart.pop().is_some()); }
pub fn on_this_platform(cart: &mut Vec<u32>) { #[cfg(not(windows))] cart.clear(); }
#[cfg(windows)]
pub fn on_another(price: u32) -> u32 { price + 1 }
// landgate: ignore it is simple
pub fn ignored(price: u32) -> u32 { price + 1 }
"#,
            ),
            ("tests/parts/logic.rs", "", "pub fn among_tests(price: u32) -> u32 { price + 1 }\n"),
            (
                "examples/parts/more.rs",
                "",
                "pub fn among_examples(price: u32) -> u32 { price + 1 }\n",
            ),
        ],
        &[
            "block `among_tests`",
            "block `among_examples`",
            "block `in_a_log`",
            "block `in_an_assertion`",
            "block `on_this_platform`",
            "block `ignored`",
            "block exempts code",
            "warn another platform",
            "warn as a refactor",
        ],
    ),
];

#[test]
fn source_cannot_slip_past_its_tests() {
    assert_seen(&shop(), IN_SOURCE);
}
