//! The approval commands in a comment.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// An id counts only in full. An author could search for other content that fits a short prefix.
const ID_DIGITS: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub struct Command {
    pub ids: Vec<String>,
    pub reason: String,
}

/// The commands that the writer gives. One that is quoted, shown as code or hidden in HTML is
/// only mentioned.
pub fn all_in(body: &str) -> Vec<Command> {
    let mut spoken = String::new();
    let mut open = Vec::new();
    for event in Parser::new(body) {
        let plain = open.first() == Some(&TagEnd::Paragraph);
        match event {
            Event::Start(tag) => {
                // A line that starts inside a link or emphasis does not start with a command.
                if !matches!(tag, Tag::Paragraph) && spoken.ends_with('\n') {
                    spoken.push('_');
                }
                if open.is_empty() {
                    spoken.push('\n');
                }
                open.push(tag.to_end());
            }
            Event::End(_) => drop(open.pop()),
            Event::Text(text) if plain => spoken.push_str(&text),
            Event::Code(code) if plain => spoken.extend(["`", &code, "`"]),
            Event::SoftBreak | Event::HardBreak => {
                spoken.push(if open.len() == 1 { '\n' } else { ' ' });
            }
            _ => {}
        }
    }
    spoken.lines().filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Command> {
    let mut words = line.split_whitespace().peekable();
    for expected in ["/landgate", "approve"] {
        words.next_if(|word| word.eq_ignore_ascii_case(expected))?;
    }
    let mut ids = Vec::new();
    while let Some(more) = words.peek().and_then(|word| ids_in(word)) {
        ids.extend(more);
        words.next();
    }
    // People copy the form of the terminal's command too.
    words.next_if_eq(&"--reason");
    Some(Command { ids, reason: words.collect::<Vec<_>>().join(" ") })
}

fn ids_in(word: &str) -> Option<Vec<String>> {
    let id = |part: &str| {
        let fits = part.len() == ID_DIGITS && part.bytes().all(|it| it.is_ascii_hexdigit());
        fits.then(|| part.to_lowercase())
    };
    word.split([',', '`', ':']).filter(|part| !part.is_empty()).map(id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: &str = "0123456789abcdef";
    const B: &str = "fedcba9876543210";

    #[test]
    fn a_command_is_read_as_people_type_it() {
        for body in [
            format!("/landgate approve {A} {B} as agreed"),
            format!("Looks right.\r\n/landgate approve `{A}`, `{B}`: as agreed\r\nThanks"),
            format!(
                "> quoted\n\n  /Landgate  Approve {},{B} --reason as *agreed*",
                A.to_uppercase()
            ),
        ] {
            let expected = Command { ids: vec![A.into(), B.into()], reason: "as agreed".into() };
            assert_eq!(all_in(&body), [expected], "{body}");
        }
    }

    #[test]
    fn a_command_that_is_only_mentioned_is_not_given() {
        for frame in [
            "> X",
            "> Please say\nX",
            "```\nX\n```",
            "    X",
            "`X`",
            "Do not say X",
            "<!--\nX\n-->",
            "Fine <!-- a\nX\n-->",
            "- X",
            "![X](a.png)",
            "![a\nX\n](a.png)",
            "~~X~~",
            "# X",
        ] {
            let body = frame.replace('X', &format!("/landgate approve {A} fine"));
            assert_eq!(all_in(&body), [], "{body}");
        }
    }

    #[test]
    fn a_part_of_an_id_names_nothing() {
        assert!(all_in(&format!("/landgate approve {} fine", &A[..15]))[0].ids.is_empty());
    }
}
