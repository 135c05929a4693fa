//! Users' text, kept as text in every format.
//!
//! No function here lets a control character through, other than a line end or a tab. So the
//! stripping of colours on the way to a pipe cannot alter what they return.

use std::fmt::Write;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::terminal::plain;

/// Text for an HTML element or a quoted attribute.
pub fn html(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in plain(text).chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            '\'' => out.push_str("&#39;"),
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => out.extend(c.escape_default()),
            _ => out.push(c),
        }
    }
    out
}

/// Text for an XML element or a quoted attribute, where a raw line end would become a space.
pub fn xml(text: &str) -> String {
    html(text).replace('\n', "&#10;").replace('\t', "&#9;")
}

/// Text for one line or table cell of Markdown. It makes no markup, link or mention.
pub fn markdown(text: &str) -> String {
    let text = one_line(text);
    // The first sign after any spaces and digits could open a list, a rule or a slash command.
    let opening = text.find(|c: char| !c.is_ascii_digit() && c != ' ');
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let links = text[at..].starts_with("://") || (c == '.' && text[..at].ends_with("www"));
        let opens = Some(at) == opening && "-+=.)/".contains(c);
        if links || opens || "\\`*_[]<>&|~#$!".contains(c) {
            out.push('\\');
        }
        if c != ' ' || !out.ends_with(' ') {
            out.push(c);
        }
        if c == '@' {
            // Forges look for mentions after they have undone escapes. A word joiner stops them.
            out.push_str("&#8288;");
        }
    }
    out
}

/// Text as a Markdown code span. In a table cell, also replace `|` with `\|`.
pub fn markdown_code(text: &str) -> String {
    let text = one_line(text);
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Text as a fenced Markdown block, with its last line end.
pub fn markdown_block(language: &str, text: &str) -> String {
    let text = plain(text);
    let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn one_line(text: &str) -> String {
    plain(text).replace(['\n', '\t'], " ")
}

/// Text for a terminal, or for a CI log, where the runner obeys `::name::` and `##[name]`.
pub fn log(text: &str) -> String {
    let text = plain(text).replace("##[", "##\\[").replace("##vso[", "##vso\\[");
    let disarm = |line: &str| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", "\\::", 1)
        } else {
            line.into()
        }
    };
    text.split_inclusive('\n').map(disarm).collect()
}

/// Indented JSON with its last line end. It parses to exactly `value`.
pub fn json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value)?;
    let mut out = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        // These occur only inside strings, where JSON allows them raw and terminals obey them.
        if matches!(c, '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            write!(out, "\\u{:04x}", u32::from(c))?;
        } else {
            out.push(c);
        }
    }
    Ok(out + "\n")
}

/// A path as the path of a URI.
pub fn uri(path: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, ENCODED).to_string()
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    fn awkward_texts() -> impl Iterator<Item = String> {
        let signs = "`*_[]()<>&|~#$!\\-+=.:/@\"' \n\r\t\0\x1b\x7f\u{9b}\u{202e}\u{ffff}é1a";
        let mut pieces: Vec<String> = signs.chars().map(String::from).collect();
        pieces.extend(["```", "<b>", "]]>", "&lt;", "::", "##[", "http://a.b"].map(String::from));
        let mut rng = fastrand::Rng::with_seed(1);
        (0..2000).map(move |_| {
            (0..rng.usize(1..9)).map(|_| pieces[rng.usize(..pieces.len())].as_str()).collect()
        })
    }

    /// The text of a document that may hold only paragraphs and code.
    fn rendered(source: &str) -> String {
        let mut text = String::new();
        for event in Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_MATH) {
            match event {
                Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
                Event::Start(Tag::Paragraph | Tag::CodeBlock(_)) | Event::End(_) => {}
                other => panic!("{source:?} makes {other:?}"),
            }
        }
        text.replace('\u{2060}', "")
    }

    #[test]
    fn markdown_shows_any_text_and_makes_no_markup() {
        for text in awkward_texts() {
            for source in [markdown(&text), markdown_code(&text), markdown_block("text", &text)] {
                let (shown, expected) = (rendered(&source), plain(&text));
                assert!(shown.split_whitespace().eq(expected.split_whitespace()), "{source:?}");
            }
        }
    }

    #[test]
    fn xml_and_html_hold_no_markup_and_read_back() {
        for text in awkward_texts() {
            for escaped in [html(&text), xml(&text)] {
                assert!(!escaped.contains(['<', '>', '"', '\'']), "{escaped}");
                let expected = plain(&text).replace('\u{ffff}', "\\u{ffff}");
                assert_eq!(quick_xml::escape::unescape(&escaped).unwrap(), expected);
            }
        }
    }

    #[test]
    fn json_is_exact_after_colours_are_stripped() {
        for text in awkward_texts() {
            let printed = anstream::adapter::strip_str(&json(&text).unwrap()).to_string();
            assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
        }
    }

    #[test]
    fn a_log_holds_no_runner_command() {
        for text in awkward_texts().map(|text| log(&text)) {
            assert!(!text.contains("##[") && !text.contains(['\r', '\x1b']), "{text:?}");
            assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text:?}");
        }
    }
}
