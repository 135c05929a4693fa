//! Markdown as people type it: headings, tables and lists, each with its line.
//!
//! A Markdown parser decides what is a sample, a comment or a heading. Rows and list items are
//! then read line by line, because a renderer silently drops the cells beyond the header, and
//! turns a row after a blank line into prose. A gate must see both.

mod layout;
#[cfg(test)]
mod tests;

use pulldown_cmark::{Event, Options, Parser, TagEnd};

use super::text::{Unreadable, decode};
use layout::Layout;

/// What a file says outside its fenced samples and HTML comments. Lines count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub headings: Vec<Heading>,
    pub tables: Vec<Table>,
    /// Lines that look like rows but belong to no table: there is no header above them, or they
    /// are HTML. A caller reads them by position or reports them.
    pub strays: Vec<Row>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    pub line: usize,
    pub level: usize,
    pub text: String,
}

/// A header with the rows below it. Blank lines and prose do not end a table; a heading or
/// another header does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub header: Row,
    /// Each has the cells that were typed, which may be more or fewer than the header's.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub line: usize,
    pub cells: Vec<Inline>,
}

/// An entry of a list, with the lines that it wraps onto.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub line: usize,
    /// How far its bullet is from the margin, in bytes.
    pub indent: usize,
    pub checkbox: Option<Checkbox>,
    pub content: Inline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkbox {
    Empty,
    Ticked,
    /// A mark with no agreed meaning, such as `[~]`.
    Other(char),
}

/// A cell, or the content of a list item. Both forms are trimmed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inline {
    /// As typed, with `\|` as `|`. Use it for paths: `__init__.py` renders as a bold `init`.
    pub raw: String,
    /// As it renders, without emphasis, backticks, link targets or tags.
    pub text: String,
}

impl Inline {
    pub fn new(raw: &str) -> Self {
        let raw = raw.trim();
        Self { raw: raw.to_owned(), text: rendered(raw) }
    }
}

impl Table {
    /// The column headed by the earliest of `names` that is there. Only letters and digits are
    /// compared, in any case, so `age_days` finds `**Age (days)**`.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        fn key(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
        }
        let cells = &self.header.cells;
        names.iter().find_map(|name| cells.iter().position(|cell| key(&cell.text).eq(key(name))))
    }
}

impl Row {
    /// The rendered text of a cell, if the row reaches that far.
    pub fn text(&self, column: usize) -> Option<&str> {
        self.cells.get(column).map(|cell| cell.text.as_str())
    }

    fn is_rule(&self) -> bool {
        let dashes = |cell: &Inline| cell.raw.chars().all(|c| "-:–— ".contains(c));
        self.cells.iter().all(dashes) && self.cells.iter().any(|cell| !cell.raw.is_empty())
    }

    fn says_nothing(&self) -> bool {
        self.is_rule() || self.cells.iter().all(|cell| cell.raw.is_empty())
    }

    fn repeats(&self, header: &Self) -> bool {
        self.cells == header.cells
    }
}

impl Document {
    /// Fails on what is not text, on more than 16 MiB, and on a fence or comment that is never
    /// closed and so hides rows.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, Unreadable> {
        let layout = Layout::of(&decode(bytes.as_ref())?)?;
        let lines: Vec<&str> = layout.visible.lines().collect();
        let mut reader = Reader::default();
        for (index, text) in lines.iter().enumerate() {
            reader.read(&layout, index + 1, text, lines.get(index + 1).copied().unwrap_or(""));
        }
        let mut document = reader.document;
        for item in &mut document.items {
            item.content = Inline::new(&item.content.raw);
        }
        Ok(Self { headings: layout.headings, ..document })
    }
}

#[derive(Default)]
struct Reader {
    document: Document,
    /// Whether the last table can take more rows.
    table_open: bool,
    previous: Previous,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Previous {
    Row,
    Item,
    #[default]
    Other,
}

impl Reader {
    fn read(&mut self, layout: &Layout, line: usize, text: &str, next: &str) {
        let content = unquoted(text);
        let previous = std::mem::take(&mut self.previous);
        if layout.headings.binary_search_by_key(&line, |heading| heading.line).is_ok() {
            self.table_open = false;
        } else if let Some((checkbox, rest)) = bullet(content) {
            let indent = text.trim_end().len() - content.len();
            let content = Inline { raw: rest.to_owned(), text: String::new() };
            self.document.items.push(Item { line, indent, checkbox, content });
            self.previous = Previous::Item;
        } else if self.is_row(content, next) {
            self.add_row(row(line, content), next, previous);
        } else if content.to_ascii_lowercase().contains("<td") {
            self.document.strays.push(Row { line, cells: vec![Inline::new(content)] });
        } else if layout.renders_as_row(line) && !content.is_empty() {
            self.add_row(row(line, content), next, previous);
        } else if previous == Previous::Item
            && content.chars().any(char::is_alphanumeric)
            && let Some(item) = self.document.items.last_mut()
        {
            item.content.raw.extend([" ", content]);
            self.previous = Previous::Item;
        }
    }

    fn open_table(&mut self) -> Option<&mut Table> {
        self.document.tables.last_mut().filter(|_| self.table_open)
    }

    fn is_row(&mut self, content: &str, next: &str) -> bool {
        if !content.contains('|') {
            return false;
        }
        let width = cells(content).len();
        content.starts_with('|')
            || (content.ends_with('|') && width > 1)
            || is_rule(next)
            || self.open_table().is_some_and(|it| width > 2 && width == it.header.cells.len())
    }

    fn add_row(&mut self, row: Row, next: &str, previous: Previous) {
        let continues = self.table_open && previous == Previous::Row;
        self.previous = Previous::Row;
        if row.says_nothing() {
            return;
        }
        if !continues && is_rule(next) {
            self.document.tables.push(Table { header: row, rows: Vec::new() });
            self.table_open = true;
        } else if let Some(table) = self.open_table() {
            if !row.repeats(&table.header) {
                table.rows.push(row);
            }
        } else {
            self.document.strays.push(row);
        }
    }
}

fn unquoted(line: &str) -> &str {
    line.trim_end().trim_start_matches(|c: char| c == '>' || c.is_whitespace())
}

/// Whether this is the line of dashes below a header.
fn is_rule(line: &str) -> bool {
    line.contains('|') && !line.contains(char::is_alphanumeric) && row(0, unquoted(line)).is_rule()
}

fn row(line: usize, content: &str) -> Row {
    let cell = |raw: &&str| Inline::new(&raw.replace("\\|", "|"));
    Row { line, cells: cells(content).iter().map(cell).collect() }
}

fn cells(content: &str) -> Vec<&str> {
    let content = content.strip_prefix('|').unwrap_or(content);
    let mut cells = Vec::new();
    let mut start = 0;
    for (at, _) in content.match_indices('|').filter(|&(at, _)| !content[..at].ends_with('\\')) {
        cells.push(&content[start..at]);
        start = at + 1;
    }
    cells.extend(Some(&content[start..]).filter(|last| !last.is_empty()));
    cells
}

/// The box and the content of a line that starts a list item.
fn bullet(content: &str) -> Option<(Option<Checkbox>, &str)> {
    let after_number = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number.len() < content.len() {
        after_number.strip_prefix(['.', ')'])?
    } else {
        content.strip_prefix(['-', '*', '+', '•'])?
    };
    if let Some((checkbox, after)) = checkbox(rest.trim_start()) {
        return Some((Some(checkbox), after));
    }
    // `* * *` is a rule, and `- | -` the line below a header.
    (rest.starts_with(char::is_whitespace) && rest.contains(char::is_alphanumeric))
        .then_some((None, rest))
}

fn checkbox(text: &str) -> Option<(Checkbox, &str)> {
    let (inside, after) = text.strip_prefix('[')?.split_once(']')?;
    let mut marks = inside.chars().filter(|&c| !c.is_whitespace() && c != '\u{fe0f}');
    let checkbox = match (marks.next(), marks.next()) {
        (None, _) => Checkbox::Empty,
        (Some('x' | 'X' | '✓' | '✔' | '✅'), None) => Checkbox::Ticked,
        (Some(mark), None) => Checkbox::Other(mark),
        _ => return None,
    };
    (!after.starts_with('(')).then_some((checkbox, after))
}

fn rendered(raw: &str) -> String {
    if !raw.contains(['*', '_', '`', '[', '<', '&', '\\', '~']) {
        return raw.to_owned();
    }
    // The full stop keeps a leading `#` or `1.` from starting a block.
    let source = format!(". {raw}");
    let mut text = String::new();
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::InlineHtml(tag) if tag.starts_with("<br") => text.push(' '),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => text.push(' '),
            _ => {}
        }
    }
    text.strip_prefix('.').unwrap_or(&text).trim().to_owned()
}
