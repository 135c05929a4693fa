//! What can be told from reading the change alone: new ignore comments, and the marks of a cheat.

use std::collections::HashSet;

use regex::Regex;

use super::diff::Edited;
use super::files::{File, Source};
use super::stream::Owners;
use crate::change::Role;
use crate::evidence::{Site, Tell};
use crate::lang::outline::{Class, Ignore, Kind, Outline, Span, Spans};

fn site(source: &Source, offset: usize) -> Site {
    let line = source.line(offset);
    let text = source.text.lines().nth(line - 1).unwrap_or("").trim().to_owned();
    Site { path: source.path.clone(), line: Some(line), text }
}

/// The ignore comments of a source file: those that the base has too, and the added ones.
pub fn ignores<'a>(
    old: Option<&Source>,
    new: &'a Source,
) -> (Vec<&'a Ignore>, Vec<(&'a Ignore, Site)>) {
    // Moving a comment to other code adds it there, so it is known by what it stands on as well.
    let keys = |source: &Source| {
        let Some(outline) = &source.outline else { return Vec::new() };
        let owners = Owners::of(outline);
        let key = |ignore: &Ignore| {
            let function =
                owners.at(&ignore.covers).map(|index| outline.functions[index].name.clone());
            let whole_file = ignore.covers.len() == source.text.len();
            let reaches_the_end = ignore.covers.end == source.text.len();
            let first = source.spelling(&ignore.covers).first().map(|&word| word.to_owned());
            let comment = source.text[ignore.comment.clone()].trim().to_owned();
            Some((comment, function, first, reaches_the_end && !whole_file)).filter(|_| !whole_file)
        };
        outline.ignores.iter().map(key).collect::<Vec<_>>()
    };
    let mut known = old.map(keys).unwrap_or_default();
    let (mut kept, mut added) = (Vec::new(), Vec::new());
    for (ignore, key) in new.outline.iter().flat_map(|outline| &outline.ignores).zip(keys(new)) {
        match known.iter().position(|other| *other == key) {
            Some(index) => {
                known.swap_remove(index);
                kept.push(ignore);
            }
            None => added.push((ignore, site(new, ignore.comment.start))),
        }
    }
    (kept, added)
}

pub fn tells(files: &[File], old: Option<&Source>, edited: &Edited) -> Vec<(Tell, Site)> {
    let source = &*edited.source;
    let dialect = source.language.dialect();
    let mut found = Vec::new();
    let own_switch = r"LANDGATE_(SWITCH|RUN|PLACES)\b|__landgate";
    for (tell, pattern) in [
        (Tell::AsksIfUnderTest, dialect.asks_if_under_test),
        (Tell::AsksIfUnderTest, own_switch),
        (Tell::AlwaysEqual, dialect.always_equal),
    ] {
        let Some(regex) = Regex::new(pattern).ok().filter(|_| !pattern.is_empty()) else {
            continue;
        };
        let mut known: Vec<&str> = old
            .iter()
            .flat_map(|old| matches(old, &regex).into_iter().map(|span| &old.text[span]))
            .collect();
        for span in matches(source, &regex) {
            let was_there = known
                .iter()
                .position(|text| *text == &source.text[span.clone()])
                .map(|index| known.swap_remove(index));
            if was_there.is_none() && (source.outline.is_none() || edited.marks.touch(&span)) {
                found.push((tell, site(source, span.start)));
            }
        }
    }
    if let Some(outline) = &source.outline {
        let literals = test_literals_in_branches(files, old, outline, &edited.marks);
        found.extend(
            literals.into_iter().map(|offset| (Tell::BranchOnTestLiteral, site(source, offset))),
        );
    }
    found.dedup();
    found
}

/// The matches that start in code: not in a comment, a docstring or an inline test.
fn matches(source: &Source, regex: &Regex) -> Vec<Span> {
    let mut found: Vec<Span> = regex.find_iter(&source.text).map(|found| found.range()).collect();
    if let Some(outline) = source.outline.as_ref().filter(|_| !found.is_empty()) {
        let code = Spans::new(outline.source_tokens().map(|token| token.span.clone()));
        found.retain(|span| code.touch(&(span.start..span.start + 1)));
    }
    found
}

/// New conditions that compare with a literal which the changed tests have and the source had not.
fn test_literals_in_branches(
    files: &[File],
    old: Option<&Source>,
    outline: &Outline,
    marks: &Spans,
) -> Vec<usize> {
    let conditions =
        outline.spots.iter().filter(|spot| spot.kind == Kind::Condition && marks.touch(&spot.span));
    let equals = ["==", "==="].map(crate::lang::outline::hash);
    let pairs = conditions.flat_map(|spot| outline.tokens_in(&spot.span).windows(2));
    let compared: Vec<_> =
        pairs.filter(|pair| equals.contains(&pair[0].value)).map(|pair| &pair[1]).collect();
    // A new function that handles the cases which its tests name is ordinary work.
    let Some(old) = old.and_then(|old| old.outline.as_ref()).filter(|_| !compared.is_empty())
    else {
        return Vec::new();
    };
    let mut in_tests = HashSet::new();
    for (file, tests) in
        files.iter().filter_map(|file| Some((file, file.new.as_ref()?.outline.as_ref()?)))
    {
        let inline = Spans::new(tests.inline_tests.iter().cloned());
        let tokens = tests
            .tokens
            .iter()
            .filter(|token| file.role != Role::Source || inline.cover(&token.span));
        in_tests.extend(tokens.map(|token| token.value));
    }
    let only_in_tests = |value: u64, own: &Span| {
        let mut elsewhere =
            old.source_tokens().chain(outline.source_tokens().filter(|token| token.span != *own));
        in_tests.contains(&value) && !elsewhere.any(|token| token.value == value)
    };
    let suspects = compared.into_iter().filter(|token| {
        token.class == Class::Literal && token.span.len() >= 3 && marks.touch(&token.span)
    });
    suspects
        .filter(|token| only_in_tests(token.value, &token.span))
        .map(|token| token.span.start)
        .collect()
}
