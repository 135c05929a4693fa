//! One version of a file's source with another version's inline tests and doctests.

use super::items::examples;
use super::syntax::{Member, grammar, members};
use crate::lang::outline::{Span, replace_all};
use crate::lang::tree::parse;

pub fn blend(source: &str, tests: &str) -> Option<String> {
    let (ours, theirs) = (parse(&grammar(), source)?, parse(&grammar(), tests)?);
    let (ours, theirs) =
        (members(ours.root_node(), source, false), members(theirs.root_node(), tests, false));
    if ours.testing && theirs.testing {
        return Some(tests.to_owned());
    }
    let mut blend = Blend { source, tests, edits: Vec::new() };
    blend.member(&ours, Some(&theirs));
    Some(replace_all(source, blend.edits))
}

struct Blend<'a> {
    source: &'a str,
    tests: &'a str,
    edits: Vec<(Span, String)>,
}

impl Blend<'_> {
    fn member(&mut self, ours: &Member, theirs: Option<&Member>) {
        self.docs(ours, theirs);
        let mut unmatched: Vec<&Member> =
            theirs.iter().flat_map(|theirs| &theirs.members).collect();
        for member in &ours.members {
            let same = |other: &&Member| {
                (other.node.kind(), &other.name, &other.implements, other.testing)
                    == (member.node.kind(), &member.name, &member.implements, member.testing)
            };
            let other = unmatched.iter().position(same).map(|index| unmatched.remove(index));
            if member.testing {
                // It keeps its place, since a macro must come before its uses.
                let text = other.map_or("", |other| &self.tests[whole(other, self.tests)]);
                self.edits.push((whole(member, self.source), text.to_owned()));
            } else if other.is_some() {
                self.member(member, other);
            }
        }
        let Some(body) = ours.body() else { return };
        let end =
            if body.kind() == "source_file" { self.source.len() } else { body.end_byte() - 1 };
        for other in unmatched.into_iter().filter(|other| other.testing) {
            self.edits.push((end..end, format!("\n{}\n", &self.tests[whole(other, self.tests)])));
        }
    }

    fn docs(&mut self, ours: &Member, theirs: Option<&Member>) {
        let theirs = theirs.map_or(&[][..], |theirs| &theirs.docs);
        let code = |docs, text| {
            examples(docs, text)
                .into_iter()
                .map(|example| (example.flags, example.lines))
                .collect::<Vec<_>>()
        };
        if code(&ours.docs, self.source) == code(theirs, self.tests) {
            return;
        }
        self.edits.extend(ours.docs.iter().map(|doc| (doc.byte_range(), String::new())));
        for doc in theirs {
            let inner = doc.child_by_field_name("inner").is_some();
            let top = ours
                .body()
                .filter(|_| inner)
                .map(|body| if body.kind() == "source_file" { 0 } else { body.start_byte() + 1 });
            let at = top.unwrap_or(ours.comments_start);
            self.edits.push((at..at, format!("{}\n", self.tests[doc.byte_range()].trim_end())));
        }
    }
}

fn whole(member: &Member, text: &str) -> Span {
    member.comments_start..member.span.end + usize::from(text[member.span.end..].starts_with(';'))
}
