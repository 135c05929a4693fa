use super::*;

fn texts(rows: &[Row]) -> Vec<(usize, Vec<&str>)> {
    let cells = |row| (0..).map_while(move |column| Row::text(row, column)).collect();
    rows.iter().map(|row| (row.line, cells(row))).collect()
}

const TABLE: &str = "## Open\n\n| ID | **Age (days)** |\n|---|:-:|\n| `B-1` | 3 |\n";

#[test]
fn columns_are_found_by_header_in_any_dress() {
    let document = Document::parse(TABLE).unwrap();
    let table = &document.tables[0];
    assert_eq!(table.column(&["age_days"]), Some(1));
    assert_eq!(table.column(&["key", "id"]), Some(0));
    assert_eq!(table.column(&["severity"]), None);
    assert_eq!(texts(&table.rows), [(5, vec!["B-1", "3"])]);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let clean = Document::parse(TABLE).unwrap();
    for text in [TABLE.replace('\n', "\r\n"), TABLE.replace('\n', "\r"), format!("\u{feff}{TABLE}")]
    {
        assert_eq!(Document::parse(text).unwrap(), clean);
    }
}

#[test]
fn rows_that_a_renderer_would_lose_are_kept() {
    let text = "Title\n| a | b | c |\n|---|---|\n| 1 | 2 | 3 | 4 |\n| | |\n\n| 5 | x\\|y\n|---|\n";
    let document =
        Document::parse(text.replace("y\n|---|", "y\n\n6 | 7 | 8\n\n    | 9 |")).unwrap();
    let expected = [
        (4, vec!["1", "2", "3", "4"]),
        (7, vec!["5", "x|y"]),
        (9, vec!["6", "7", "8"]),
        (11, vec!["9"]),
    ];
    assert_eq!(texts(&document.tables[0].rows), expected);
}

#[test]
fn a_table_needs_no_outer_pipes_and_survives_a_rule_in_its_middle() {
    let document = Document::parse("a | b\n- | -\n1 | 2\n--|--\n3 | 4\n").unwrap();
    assert_eq!(texts(&document.tables[0].rows), [(3, vec!["1", "2"]), (5, vec!["3", "4"])]);
}

#[test]
fn rows_with_no_header_are_strays() {
    let text = format!("{TABLE}\n## Closed\n| B-2 | 4 |\n---\n\n<tr><td>B-3</td></tr>\n");
    let document = Document::parse(text).unwrap();
    assert_eq!(texts(&document.strays), [(8, vec!["B-2", "4"]), (11, vec!["B-3"])]);
    assert_eq!(document.headings.len(), 2);
}

#[test]
fn samples_and_comments_do_not_count() {
    let hidden = "# H\n| a |\n|---|\n| 1 |\n- [x] **A-1**\n";
    let text = format!("````md\n```\n{hidden}```\n````\n~~~\n{hidden}~~~\n<!--\n{hidden}\n-->\n");
    assert_eq!(Document::parse(text).unwrap(), Document::default());
}

#[test]
fn an_unclosed_fence_or_comment_that_hides_rows_is_refused() {
    for opening in ["```", "<!--"] {
        let error = Document::parse(format!("Text\n\n{opening}\n{TABLE}")).unwrap_err();
        assert_eq!(error.line, Some(3), "{opening}");
    }
    assert!(Document::parse(format!("{TABLE}\n```\nls\n")).is_ok());
    assert!(Document::parse(b"\xff\xfe#\0 \0").is_err());
}

#[test]
fn boxes_are_read_under_any_bullet() {
    let text = "* [X] **A**: one\n  two\n-[ ]b\n  1. [~] c\n+ [x](link)\n\n* * *\n";
    let items = Document::parse(text).unwrap().items;
    let found: Vec<_> =
        items.iter().map(|it| (it.line, it.indent, it.checkbox, &*it.content.text)).collect();
    let expected = [
        (1, 0, Some(Checkbox::Ticked), "A: one two"),
        (3, 0, Some(Checkbox::Empty), "b"),
        (4, 2, Some(Checkbox::Other('~')), "c"),
        (5, 0, None, "x"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn no_row_outside_a_sample_is_ever_dropped() {
    let noise =
        ["", "# H", "é text", "|---|---|", "- [x] a", "> q", "---", "<div>", "| |", "a | b", "==="];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        let mut lines = Vec::new();
        let mut expected = Vec::new();
        for line in 1..=random.usize(1..20) {
            if random.bool() {
                lines.push(format!("{}| r{line} | x |", " ".repeat(random.usize(..6))));
                expected.push(line);
            } else {
                lines.push(noise[random.usize(..noise.len())].to_owned());
            }
        }
        let text = lines.join("\n");
        let document = Document::parse(&text).unwrap();
        let in_tables = document.tables.iter().flat_map(|it| it.rows.iter().chain([&it.header]));
        let seen: Vec<usize> = in_tables.chain(&document.strays).map(|row| row.line).collect();
        assert!(expected.iter().all(|line| seen.contains(line)), "{text}");
    }
}
