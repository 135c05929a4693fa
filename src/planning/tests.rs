//! Properties of all the readers.

use super::migrations::Migration;
use super::report::Report;
use super::*;
use crate::policy::planning::Strength;

const REQUIREMENTS: &str = "## v1\n- [x] **CART-01**: Café\n  - [ ] a step\n- [ ] T002 [P] `b`\n";
const BACKLOG: &str = "## Open\n| ID | Sev | Item |\n|---|---|---|\n| B-1 | SEC | é |\n\
    | B-2 | CORR | age_days=9 |\n\n- [ ] B-3 (low) c\n## Closed\n| B-4 | SEC | d |\n";
const FINDINGS: &str =
    r#"{"open": [{"id": "F-1", "severity": "low", "cwe": [79], "title": "\"{é"}]}"#;
const SARIF: &str = r#"{"version": "2.1.0", "runs": [{"results": [{"ruleIndex": 1, "locations":
    [{"physicalLocation": {"artifactLocation": {"uri": "%C3%A9"}}}]}]}]}"#;

fn categories() -> SecurityCategories {
    SecurityCategories::of(&Strength::default())
}

#[test]
fn damaged_files_are_read_or_refused_at_a_line_that_exists() {
    let pieces = [
        "|", "\n", "**", "[", "]", "- ", "é", "İ", "`", "```", "<!--", "\\", "%", "{", "9", "_",
        "/",
    ];
    let samples = [REQUIREMENTS, BACKLOG, FINDINGS, SARIF, "db/migration/v2/V2024_01__a_up.sql"];
    let (categories, mut random) = (categories(), fastrand::Rng::with_seed(7));
    for round in 0..3000 {
        let mut text = samples[round % samples.len()].to_owned();
        for _ in 0..random.usize(1..5) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..4));
            text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        }
        let bytes = text.as_bytes();
        Migration::at(&text);
        let errors = [
            requirements::parse(bytes).and_then(Parsed::whole).err(),
            backlog::parse(bytes, &categories).and_then(Parsed::whole).err(),
            Report::parse(bytes, &categories).err(),
        ];
        let lines = 1..=text.split('\n').count();
        assert!(
            errors.iter().flatten().filter_map(|it| it.line).all(|it| lines.contains(&it)),
            "{text}"
        );
    }
}

#[test]
fn no_mix_of_typing_habits_changes_what_is_read() {
    let habits: [fn(&str) -> String; 7] = [
        |text| text.replace("- [", "* ["),
        |text| text.replace("[x]", "[X]").replace("Open", "OPEN").replace("Sev", "severity"),
        |text| text.replace("SEC", "**sec**"),
        |text| text.replace("\n|", "\n  |").replace(" |\n", "\n"),
        |text| format!("# Title\n\n```\n{text}```\n\n{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
    ];
    let read = |chosen: usize| {
        let [boxes, rows] = [REQUIREMENTS, BACKLOG].map(|text| {
            let chosen = habits.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1);
            chosen.fold(text.to_owned(), |text, (_, habit)| habit(&text))
        });
        let boxes = requirements::parse(boxes.as_bytes()).unwrap().whole().unwrap();
        let rows = backlog::parse(rows.as_bytes(), &categories()).unwrap().whole().unwrap();
        let boxes: Vec<_> = boxes.into_iter().map(|it| (it.id, it.ticked, it.text)).collect();
        let rows: Vec<_> = rows.into_iter().map(|it| (it.id, it.class, it.written_age)).collect();
        (boxes, rows)
    };
    let clean = read(0);
    assert_eq!((clean.0.len(), clean.1.len()), (2, 3));
    for chosen in 1..1 << habits.len() {
        assert_eq!(read(chosen), clean, "{chosen:b}");
    }
}
