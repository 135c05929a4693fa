//! The block structure of a file, as a renderer sees it.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{Heading, bullet, unquoted};
use crate::planning::text::Unreadable;

pub(super) struct Layout {
    /// The text with fenced samples and comments blanked out. Lines keep their numbers.
    pub visible: String,
    pub headings: Vec<Heading>,
    /// The lines of each table that a renderer shows, in order.
    tables: Vec<Range<usize>>,
}

impl Layout {
    pub fn of(text: &str) -> Result<Self, Unreadable> {
        let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_of = |byte: usize| ends.partition_point(|&end| end < byte) + 1;
        let unclosed = |what: &str, start: usize| {
            let cause = format!("a {what} is never closed, so it hides what follows");
            Unreadable::at(line_of(start), cause)
        };
        let (mut hidden, mut headings, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        let mut heading: Option<Heading> = None;
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            let source = &text[range.clone()];
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    if !closes(source) && holds_entries(source) {
                        return Err(unclosed("code fence", range.start));
                    }
                    hidden.push(range);
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    let mut from = 0;
                    while let Some(start) = source[from..].find("<!--").map(|at| from + at) {
                        let end = source[start..].find("-->").map(|at| start + at + 3);
                        if end.is_none() && holds_entries(&source[start..]) {
                            return Err(unclosed("comment", range.start + start));
                        }
                        from = end.unwrap_or(source.len());
                        hidden.push(range.start + start..range.start + from);
                    }
                }
                Event::Start(Tag::Table(_)) => {
                    tables.push(line_of(range.start)..line_of(range.end.saturating_sub(1)) + 1);
                }
                // Rows with no header and a line of dashes below them would be one long heading.
                Event::Start(Tag::Heading { level, .. }) if !holds_rows(source) => {
                    let line = line_of(range.start);
                    heading = Some(Heading { line, level: level as usize, text: String::new() });
                }
                Event::Text(part) | Event::Code(part) => {
                    if let Some(heading) = &mut heading {
                        heading.text.push_str(&part);
                    }
                }
                Event::End(TagEnd::Heading(_)) => headings.extend(heading.take()),
                _ => {}
            }
        }
        Ok(Self { visible: blank_out(text, &hidden), headings, tables })
    }

    pub fn renders_as_row(&self, line: usize) -> bool {
        let table = self.tables.partition_point(|lines| lines.end <= line);
        self.tables.get(table).is_some_and(|lines| lines.contains(&line))
    }
}

fn closes(block: &str) -> bool {
    let mut lines = block.lines().map(unquoted);
    let opening = lines.next().unwrap_or_default();
    let mark = if opening.starts_with('~') { '~' } else { '`' };
    let length = opening.chars().take_while(|&c| c == mark).count();
    lines.next_back().is_some_and(|last| last.len() >= length && last.chars().all(|c| c == mark))
}

fn holds_rows(source: &str) -> bool {
    source.lines().any(|line| unquoted(line).starts_with('|'))
}

fn holds_entries(source: &str) -> bool {
    holds_rows(source) || source.lines().any(|line| bullet(unquoted(line)).is_some())
}

fn blank_out(text: &str, hidden: &[Range<usize>]) -> String {
    let mut visible = String::with_capacity(text.len());
    let mut from = 0;
    for range in hidden {
        let start = range.start.max(from);
        visible.push_str(&text[from..start]);
        from = range.end.max(start);
        visible.extend(text[start..from].matches('\n'));
    }
    visible + &text[from..]
}
