//! A source file's tokens, function by function.

use std::collections::{HashMap, HashSet};

use super::files::Source;
use crate::lang::outline::{Class, Outline, Span, Token, contains, hash, words};

/// How many renames that depend on each other are followed.
const LONGEST_CHAIN: usize = 8;

/// The function that each offset lies in.
pub struct Owners<'a> {
    outline: &'a Outline,
    /// The functions' indices, by their start.
    sorted: Vec<usize>,
    /// For each of those, the position of the function around it.
    outer: Vec<Option<usize>>,
}

impl<'a> Owners<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let span = |index: usize| &outline.functions[index].span;
        let mut sorted: Vec<usize> = (0..outline.functions.len()).collect();
        sorted.sort_by_key(|&index| (span(index).start, std::cmp::Reverse(span(index).end)));
        let mut outer: Vec<Option<usize>> = Vec::new();
        for (position, &index) in sorted.iter().enumerate() {
            let mut around =
                std::iter::successors(position.checked_sub(1), |&earlier| outer[earlier]);
            let found = around.find(|&earlier| contains(span(sorted[earlier]), span(index)));
            outer.push(found);
        }
        Self { outline, sorted, outer }
    }

    /// The index of the innermost function that holds `span`.
    pub fn at(&self, span: &Span) -> Option<usize> {
        let function = |position: usize| &self.outline.functions[self.sorted[position]].span;
        let before = self
            .sorted
            .partition_point(|&index| self.outline.functions[index].span.start <= span.start);
        let mut around =
            std::iter::successors(before.checked_sub(1), |&position| self.outer[position]);
        around
            .find(|&position| contains(function(position), span))
            .map(|position| self.sorted[position])
    }
}

/// The tokens of one function, or of all that lies outside functions.
pub struct Stream<'a> {
    pub source: &'a Source,
    pub outline: &'a Outline,
    pub function: Option<usize>,
    pub name: String,
    pub tokens: Vec<Token>,
}

impl<'a> Stream<'a> {
    pub fn all(source: &'a Source) -> Vec<Self> {
        let Some(outline) = &source.outline else { return Vec::new() };
        let names =
            outline.functions.iter().enumerate().map(|(index, it)| (Some(index), it.name.clone()));
        let stream =
            |(function, name)| Self { source, outline, function, name, tokens: Vec::new() };
        let mut streams: Vec<Self> = names.chain([(None, String::new())]).map(stream).collect();
        let owners = Owners::of(outline);
        for token in outline.source_tokens() {
            match owners.at(&token.span) {
                // Leaving its name out lets a renamed function be known again.
                Some(index) if outline.functions[index].name_span == token.span => {}
                owner => {
                    streams[owner.unwrap_or(outline.functions.len())].tokens.push(token.clone());
                }
            }
        }
        for stream in &mut streams {
            while stream.tokens.pop_if(|token| token.class == Class::End).is_some() {}
        }
        streams
    }

    pub fn values(&self) -> Vec<u64> {
        self.tokens.iter().map(|token| token.value).collect()
    }
}

/// Give `olds` the new names of the functions and types that were only renamed, so that their users
/// do not count as changed. The old name must be wholly gone, and the new one wholly new.
pub fn follow_renames(olds: &mut [Vec<Stream>], news: &[Vec<Stream>]) {
    // A function that uses a renamed one is known again only once that is followed.
    for _ in 0..LONGEST_CHAIN {
        if !follow_some_renames(olds, news) {
            return;
        }
    }
}

fn follow_some_renames(olds: &mut [Vec<Stream>], news: &[Vec<Stream>]) -> bool {
    let used = |streams: &[Vec<Stream>]| -> HashSet<u64> {
        let tokens =
            streams.iter().flatten().flat_map(|it| it.tokens.iter().map(|token| token.value));
        let names = streams.iter().flatten().flat_map(|it| words(&it.name).map(hash));
        tokens.chain(names).collect()
    };
    let (before, after) = (used(olds), used(news));
    let is_new = |word: &str| !before.contains(&hash(word));
    let mut arrivals: HashMap<Vec<u64>, Vec<&str>> = HashMap::new();
    for new in news.iter().flatten().filter(|it| words(&it.name).any(is_new)) {
        arrivals.entry(new.values()).or_default().push(&new.name);
    }
    let mut renames: HashMap<String, String> = HashMap::new();
    for old in olds.iter().flatten().filter(|_| !arrivals.is_empty()) {
        for name in arrivals.get(&old.values()).into_iter().flatten() {
            let differing: Vec<_> =
                words(&old.name).zip(words(name)).filter(|(was, is)| was != is).collect();
            if let [(was, is)] = differing[..]
                && is_new(is)
                && !after.contains(&hash(was))
            {
                renames.insert(was.to_owned(), is.to_owned());
            }
        }
    }
    let values: HashMap<u64, u64> =
        renames.iter().map(|(was, is)| (hash(was.as_str()), hash(is.as_str()))).collect();
    for old in olds.iter_mut().flatten().filter(|_| !renames.is_empty()) {
        for token in &mut old.tokens {
            token.value = values.get(&token.value).copied().unwrap_or(token.value);
        }
        let parts = old.name.split_inclusive(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
        let renamed = |part: &str| {
            let word = words(part).next().unwrap_or("");
            renames.get(word).map_or_else(|| part.to_owned(), |is| part.replacen(word, is, 1))
        };
        old.name = parts.map(renamed).collect();
    }
    !renames.is_empty()
}
