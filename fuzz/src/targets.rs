//! The parsers that read what an author wrote. None may panic, whatever the bytes.
//!
//! landgate's own tests compile this file too, and run each target on its seeds.

use std::sync::LazyLock;

use landgate::conformance::{self, adr, exceptions, manifest::Manifest, pointer, rule::Rule};
use landgate::planning::{backlog, grade::SecurityCategories, report::Report, requirements};
use landgate::policy::{Policy, planning::Strength};
use landgate::{hook::shell, lang};

pub type Target = fn(&[u8]);

/// Each has a folder of the same name in `seeds`.
pub const TARGETS: [(&str, Target); 9] = [
    ("shell", |bytes| drop(shell::parse(&String::from_utf8_lossy(bytes)))),
    ("tables", tables),
    ("pointers", pointers),
    ("reports", reports),
    ("junit", |bytes| drop(lang::command::junit::parse(&String::from_utf8_lossy(bytes)))),
    ("policy", policy),
    ("python", |bytes| outline("a.py", bytes)),
    ("rust", |bytes| outline("src/a.rs", bytes)),
    ("go", |bytes| outline("a.go", bytes)),
];

static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);
static CATEGORIES: LazyLock<SecurityCategories> =
    LazyLock::new(|| SecurityCategories::of(&Strength::default()));

fn tables(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    drop((requirements::parse(bytes), backlog::parse(bytes, &CATEGORIES)));
    drop((Rule::parse(bytes), Manifest::parse(&text), adr::fault(&text, Some("a-b"))));
}

fn pointers(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = (pointer::parse(&text), pointer::own_name(&text), pointer::adr_number(&text));
}

fn reports(bytes: &[u8]) {
    drop(Report::parse(bytes, &CATEGORIES));
    drop(conformance::reports::Report::recognise(&String::from_utf8_lossy(bytes)));
}

fn policy(bytes: &[u8]) {
    drop((Policy::parse(bytes), exceptions::parse(&String::from_utf8_lossy(bytes))));
}

/// The engine cuts the text at every span of an outline.
fn outline(path: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let language = lang::of(&POLICY, path).expect("a built-in language");
    if let Some(outline) = language.outline(path, &text, bytes.len().is_multiple_of(4)) {
        let items = outline.items.iter().map(|it| &it.span);
        let tokens = outline.tokens.iter().map(|it| &it.span);
        let spots = outline.spots.iter().map(|it| &it.span);
        assert!(items.chain(tokens).chain(spots).all(|span| text.get(span.clone()).is_some()));
    }
}
