//! The open rows of `BACKLOG.md`.

use std::collections::HashMap;

use super::{Class, Row};
use crate::planning::files::Parsed;
use crate::planning::grade::SecurityCategories;
use crate::planning::markdown::{self, Checkbox, Document, Heading, Item, Table};
use crate::planning::requirements::leading_id;
use crate::planning::text::{Unreadable, fold};

const CLOSED: [&str; 13] = [
    "closed",
    "done",
    "resolved",
    "fixed",
    "complete",
    "completed",
    "shipped",
    "archive",
    "archived",
    "dropped",
    "rejected",
    "wontfix",
    "won't",
];

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Open,
    Closed,
    /// Any other, such as a legend or "Later".
    Other,
}

impl Section {
    fn of(heading: &Heading) -> Self {
        match first_word(&heading.text).as_str() {
            "open" => Self::Open,
            word if CLOSED.contains(&word) => Self::Closed,
            _ => Self::Other,
        }
    }
}

/// Past any emoji, numbering and "recently". `Fixed-point` stays one word.
fn first_word(text: &str) -> String {
    let words = text.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphabetic()));
    let mut words = words.map(|word| word.to_lowercase().replace('’', "'"));
    words.find(|word| !word.is_empty() && word != "recently").unwrap_or_default()
}

/// Where a table keeps each fact.
struct Columns {
    id: Option<usize>,
    /// Severity, category and the like. The most serious label decides.
    labels: Vec<usize>,
    text: Option<usize>,
    age: Option<usize>,
    status: Option<usize>,
    width: usize,
}

impl Columns {
    fn by_header(table: &Table) -> Self {
        let all = |names: &[&str]| -> Vec<usize> {
            names.iter().filter_map(|name| table.column(&[name])).collect()
        };
        let mut labels = all(&["sev", "severity"]);
        if labels.is_empty() {
            labels = all(&["priority", "prio", "level"]);
        }
        labels
            .extend(all(&["category", "cat", "type", "kind", "class", "label", "labels", "tags"]));
        let texts =
            ["item", "title", "summary", "description", "issue", "finding", "task", "text", "what"];
        Self {
            id: table.column(&["id", "key", "ticket", "ref"]),
            labels,
            text: table.column(&texts),
            age: table.column(&["age_days", "age"]),
            status: table.column(&["status", "state"]),
            width: table.header.cells.len(),
        }
    }

    /// `ID | Sev | From | Item`, for rows under no header that says otherwise.
    fn by_position(width: usize) -> Self {
        Self {
            id: Some(0),
            labels: (0..width).collect(),
            text: Some(3),
            age: None,
            status: None,
            width,
        }
    }

    /// Whether the row's cells can be told apart although there are too few or too many.
    fn fit(&self, row: &markdown::Row) -> bool {
        let last_label = self.labels.iter().copied().max().unwrap_or(0);
        match row.cells.len().cmp(&self.width) {
            std::cmp::Ordering::Equal => true,
            std::cmp::Ordering::Less => {
                self.text.is_some_and(|text| row.cells.len() > text.max(last_label))
            }
            std::cmp::Ordering::Greater => self.text.is_some_and(|text| last_label < text),
        }
    }
}

struct Reader<'a> {
    categories: &'a SecurityCategories,
    /// A backlog has many rows and few labels.
    classes: HashMap<String, Class>,
    parsed: Parsed<Row>,
}

/// Rows are open under a heading that starts with "Open", or anywhere in a file with no such
/// heading, unless they are marked closed. Under any other heading, such as "Later", a table
/// with ids and severities is open too: moving a row there does not resolve it.
pub fn parse(bytes: &[u8], categories: &SecurityCategories) -> Result<Parsed<Row>, Unreadable> {
    let document = Document::parse(bytes)?;
    let sections = sections(&document.headings);
    let has_open = sections.contains(&Section::Open);
    let section = |line: usize| {
        let above = document.headings.partition_point(|heading| heading.line < line);
        above.checked_sub(1).map_or(Section::Other, |index| sections[index])
    };
    let is_open =
        |line| section(line) == Section::Open || (!has_open && section(line) == Section::Other);
    let mut reader = Reader { categories, classes: HashMap::new(), parsed: Parsed::default() };
    for table in &document.tables {
        let (line, columns) = (table.header.line, Columns::by_header(table));
        let labelled = !columns.labels.is_empty();
        let is_legend =
            labelled && columns.width == 2 && table.column(&["meaning", "count"]).is_some();
        let of_rows = labelled && columns.id.is_some() && section(line) == Section::Other;
        if is_legend || !(is_open(line) || of_rows) {
            continue;
        }
        if labelled {
            table.rows.iter().for_each(|row| reader.row(row, &columns, columns.fit(row)));
            continue;
        }
        // What stands above the dashes may be a first row.
        let header = Some(&table.header).filter(|it| it.text(0).and_then(leading_id).is_some());
        for row in header.into_iter().chain(&table.rows) {
            reader.unheaded(row, section(line) == Section::Open);
        }
    }
    for row in document.strays.iter().filter(|row| is_open(row.line)) {
        reader.unheaded(row, section(row.line) == Section::Open);
    }
    let margin = document.items.iter().map(|item| item.indent).min().unwrap_or(0);
    for item in document.items.iter().filter(|item| is_open(item.line)) {
        let is_list = document.tables.is_empty() && section(item.line) == Section::Open;
        reader.item(item, is_list && item.indent == margin);
    }
    reader.parsed.entries.sort_by_key(|row| row.line);
    Ok(reader.parsed)
}

/// What each heading starts. One that says neither open nor closed is what its parent is.
fn sections(headings: &[Heading]) -> Vec<Section> {
    let mut parents: Vec<(usize, Section)> = Vec::new();
    let mut sections = Vec::new();
    for heading in headings {
        while parents.pop_if(|(level, _)| *level >= heading.level).is_some() {}
        let section = match (Section::of(heading), parents.last()) {
            (Section::Other, Some(&(_, inherited))) => inherited,
            (own, _) => own,
        };
        parents.push((heading.level, section));
        sections.push(section);
    }
    sections
}

impl Reader<'_> {
    fn class(&mut self, label: &str) -> Class {
        if let Some(&class) = self.classes.get(label) {
            return class;
        }
        *self.classes.entry(label.to_owned()).or_insert(Class::of(label, self.categories))
    }

    /// A row with no header for its severity. Outside an "Open" section it may only illustrate
    /// the prose around it, so there it needs an id or a severity to count.
    fn unheaded(&mut self, row: &markdown::Row, under_open: bool) {
        let mut columns = Columns::by_position(row.cells.len());
        let is_word = |at: usize| row.cells[at].text.chars().all(char::is_alphanumeric);
        // The third cell names the row's source, which may well be `security`.
        columns.labels.retain(|&at| (at == 1 && under_open) || (at != 2 && is_word(at)));
        let graded =
            columns.labels.iter().any(|&at| self.class(&row.cells[at].text) != Class::Ordinary);
        if under_open || graded || row.text(0).and_then(leading_id).is_some() {
            self.row(row, &columns, row.cells.len() >= 4 || !under_open);
        }
    }

    fn row(&mut self, row: &markdown::Row, columns: &Columns, fits: bool) {
        let cell = |column: Option<usize>| column.and_then(|at| row.text(at)).unwrap_or_default();
        let struck = [columns.id, columns.text].into_iter().flatten().any(|at| {
            row.cells.get(at).is_some_and(|it| it.raw.starts_with("~~") && it.raw.ends_with("~~"))
        });
        let is_placeholder = row.cells.iter().all(|it| it.text.len() < 24 && says_none(&it.text));
        if is_placeholder || struck || CLOSED.contains(&first_word(cell(columns.status)).as_str()) {
            return;
        }
        if !fits {
            let cause =
                format!("a row has {} cells, and its severity cannot be told", row.cells.len());
            self.parsed.unreadable.push(Unreadable::at(row.line, cause));
        }
        let everything = || row.cells.iter().map(|it| it.text.as_str());
        let labels: Vec<&str> = if fits {
            columns.labels.iter().filter_map(|&at| row.text(at)).collect()
        } else {
            everything().filter(|it| !it.contains(' ')).collect()
        };
        let text = match columns.text.and_then(|at| row.text(at)) {
            Some(text) => text.to_owned(),
            None => everything().collect::<Vec<_>>().join(" | "),
        };
        let id = Some(cell(columns.id)).filter(|id| id.contains(char::is_alphanumeric));
        let entry = Row {
            id: id.map(str::to_owned),
            class: labels.into_iter().map(|label| self.class(label)).max().unwrap_or_default(),
            written_age: everything().filter_map(written_age).chain(days(cell(columns.age))).max(),
            text,
            line: row.line,
        };
        self.parsed.entries.push(entry);
    }

    /// A bullet is a row if it has a box, an id or a label, or if the backlog is a plain list.
    fn item(&mut self, item: &Item, in_plain_list: bool) {
        let text = &item.content.text;
        let id = leading_id(text);
        let rest = id.and_then(|id| text.split_once(id)).map_or(&**text, |(_, rest)| rest);
        let class = leading_label(rest).map(|label| self.class(label)).unwrap_or_default();
        let is_row = item.checkbox.is_some() || id.is_some() || class != Class::Ordinary;
        let closed = item.checkbox == Some(Checkbox::Ticked)
            || (item.content.raw.starts_with("~~") && item.content.raw.ends_with("~~"));
        if (is_row || in_plain_list) && !closed && !says_none(text) {
            self.parsed.entries.push(Row {
                id: id.map(str::to_owned),
                class,
                text: text.clone(),
                written_age: written_age(text),
                line: item.line,
            });
        }
    }
}

/// The word that grades a bullet, as in `[auth] …`, `SEC …` or `Security: …`. In `Auth: add a
/// login page` or `auth/page.tsx:9` the first word is only a topic.
fn leading_label(text: &str) -> Option<&str> {
    let start = text.find(char::is_alphanumeric)?;
    let (before, rest) = text.split_at(start);
    let (word, after) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
    let bracketed = before.ends_with(['[', '(']) && after.starts_with([']', ')', ',']);
    let shouted = !word.contains(char::is_lowercase) && after.starts_with([' ', ':', ',']);
    let plain = after.trim_start().starts_with([':', '—', '–'])
        && ["sec", "security", "critical", "correctness"].contains(&fold(word).as_str());
    (bracketed || shouted || plain).then_some(word)
}

fn says_none(text: &str) -> bool {
    ["", "none", "none yet", "empty", "n a", "nothing", "no open items"]
        .contains(&fold(text).as_str())
}

/// The greatest `age_days=9` or `age: 9d` in a text. `coverage: 80` is none.
fn written_age(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let starts_a_word =
        |at: usize| !text[..at].ends_with(|c: char| c.is_alphanumeric() || "_-".contains(c));
    let ages =
        text.match_indices("age").filter(|&(at, _)| starts_a_word(at)).filter_map(|(at, _)| {
            let rest = &text[at + 3..];
            days(rest.strip_prefix("_days").unwrap_or(rest).trim_start().strip_prefix(['=', ':'])?)
        });
    ages.max()
}

fn days(text: &str) -> Option<u64> {
    let text = text.trim_start();
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let each = if matches!(unit, "w" | "week" | "weeks") { 7 } else { 1 };
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(u64::MAX).saturating_mul(each))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::planning::Strength;

    const HEADER: &str = "| ID | Sev | From | Item | Blocks |\n|---|---|---|---|---|\n";

    fn read(text: &str) -> Parsed<Row> {
        parse(text.as_bytes(), &SecurityCategories::of(&Strength::default())).unwrap()
    }

    fn classes(text: &str) -> Vec<Class> {
        read(text).whole().unwrap().iter().map(|row| row.class).collect()
    }

    #[test]
    fn a_security_row_is_seen_however_it_is_laid_out() {
        for text in [
            "## Open\n@| B-1 | **SEC** | a | b | - |",
            "# Backlog\n### 🔥 OPEN items\n@| B-1 | Auth | a | b |",
            "## Open\n### Fixed-point sums\n@\n\n| B-1 | security | a | b `x|y` | - |",
            "## Open\nItem | Severity | ID\n-|-|-\nb | sec | B-1",
            "## Open\n| B-1 | SEC | a | b | - |",
            "## Open\n| B-1 | SEC | a | b | - |\n|-|-|-|-|-|",
            "## Open\n| Nr | Schwere | Von | Was |\n|-|-|-|-|\n| 1 | SEC | a | b |",
            "## Open\n| ID | Sev | Category |\n|-|-|-|\n| B-1 | low | XSS |",
            "## Open\n\n## Later\n@| B-1 | SEC | a | b | - |",
            "@| B-1 | SEC | a | b | - |",
            "## Open\n@| B-1 | ＳＥＣ | a | b | - |",
            "## Open\n* **B-1** (SEC) b",
            "## Open\n- [ ] Security: b",
        ] {
            assert_eq!(classes(&text.replace('@', HEADER)), [Class::Security], "{text}");
        }
    }

    #[test]
    fn closed_rows_samples_legends_and_placeholders_are_not_open() {
        for text in [
            "## Open\n@## Closed\n| B-1 | SEC | a | b | - |",
            "## Open\n### Recently resolved\n@| B-1 | SEC | a | b | - |",
            "## Open\n```\n@| B-1 | SEC | a | b | - |\n```",
            "## Open\n@| ~~B-1~~ | SEC | a | b | - |\n| _none_ | | - |",
            "## Open\n| ID | Sev | Status |\n|-|-|-|\n| B-1 | SEC | ✅ Done |",
            "## Key\n| Sev | Description |\n|-|-|\n| SEC | a |\n## Open\n- [x] SEC: b\n- None",
            "## Open\n- Keep the security rows first\n\n@",
        ] {
            assert_eq!(classes(&text.replace('@', HEADER)), [], "{text}");
        }
    }

    #[test]
    fn a_backlog_in_prose_is_not_graded_by_its_topics() {
        let text = "# Ideas\n| Sign | Means |\n|-|-|\n| a | b |\n\n| B-1 | Needs auth |\n\n\
            - [ ] Auth: add a login page\n- [ ] auth/page.tsx:9 is red\n- [ ] Critical path: trim it\n- A note";
        assert_eq!(classes(text), [Class::Ordinary; 4]);
        assert_eq!(classes("# Ideas\n| 1 | SEC | b |"), [Class::Security]);
    }

    #[test]
    fn a_row_whose_severity_cannot_be_told_is_reported() {
        for row in ["| B-1 | b |", "B-1 LOW b"] {
            let error = read(&format!("## Open\n{HEADER}{row}")).whole().unwrap_err();
            assert_eq!(error.line, Some(4), "{row}");
        }
    }

    #[test]
    fn an_age_is_a_word_of_its_own() {
        for (text, age) in [
            ("x, AGE_DAYS=9", Some(9)),
            ("age: 1, (age = 2w)", Some(14)),
            ("age=99999999999999999999999", Some(u64::MAX)),
            ("coverage: 80, max-age=60, agent: 3, age: old", None),
        ] {
            assert_eq!(written_age(text), age, "{text}");
        }
    }
}
