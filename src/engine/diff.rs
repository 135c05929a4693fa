//! Which statements and expressions of a source file changed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use super::files::{File, Source};
use super::stream::{Stream, follow_renames};
use crate::change::Role;
use crate::lang::outline::{Class, Kind, Span, Spans, Token, contains};

/// How a source file of the candidate differs from the base.
pub struct Edited {
    pub source: Arc<Source>,
    /// New tokens, and whole functions from which a statement was deleted.
    pub marks: Spans,
    /// The functions that differ at all, be it only in their logging, by their index.
    pub functions: HashSet<usize>,
    /// For an operator or a literal that took another's place, by its span: what stood there.
    pub replaced: HashMap<Span, String>,
}

impl Edited {
    /// The spans of the marked tokens.
    pub fn marked(&self) -> impl Iterator<Item = &Span> {
        let tokens = self.source.outline.iter().flat_map(|outline| &outline.tokens);
        tokens.map(|token| &token.span).filter(|span| self.marks.touch(span))
    }

    /// The file's path and its marked tokens or, without a grammar, all its text.
    pub fn new_code(&self) -> Vec<&str> {
        let Source { path, text, outline, .. } = &*self.source;
        let whole = outline.is_none().then_some(text.as_str());
        [path.as_str()]
            .into_iter()
            .chain(whole)
            .chain(self.marked().map(|span| &text[span.clone()]))
            .collect()
    }
}

pub fn hunks<T: std::hash::Hash + Eq + Default>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<(Span, Span)> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let range = |range: std::ops::Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|Hunk { before, after }| (range(before), range(after))).collect()
}

/// Compare function by function, so that moving or renaming one changes nothing in it.
pub fn edited(files: &[File]) -> Vec<Edited> {
    let sources: Vec<&File> = files.iter().filter(|file| file.role == Role::Source).collect();
    let mut olds: Vec<Vec<Stream>> = sources
        .iter()
        .map(|file| file.old.as_deref().map(Stream::all).unwrap_or_default())
        .collect();
    let news: Vec<Vec<Stream>> = sources
        .iter()
        .map(|file| file.new.as_deref().map(Stream::all).unwrap_or_default())
        .collect();
    follow_renames(&mut olds, &news);
    let mut removed = HashSet::new();
    for (old, new) in olds.iter().zip(&news) {
        let kept: HashSet<&str> = new.iter().map(|stream| stream.name.as_str()).collect();
        removed.extend(
            old.iter().filter(|stream| !kept.contains(stream.name.as_str())).map(Stream::values),
        );
    }
    let compare_file = |((file, old), new): ((&&File, &Vec<Stream>), &Vec<Stream>)| {
        let mut namesakes: HashMap<&str, Vec<&Stream>> = HashMap::new();
        old.iter().for_each(|stream| namesakes.entry(&stream.name).or_default().push(stream));
        let mut found = Found::default();
        let mut seen: HashMap<&str, usize> = HashMap::new();
        for stream in new {
            let namesakes = namesakes.get(stream.name.as_str()).map_or(&[][..], Vec::as_slice);
            let place = *seen.entry(&stream.name).and_modify(|count| *count += 1).or_default();
            let values = stream.values();
            if !namesakes.iter().any(|old| old.values() == values)
                && (!namesakes.is_empty() || !removed.contains(&values))
            {
                found.functions.extend(stream.function);
                found.compare(namesakes.get(place).copied(), stream);
            }
        }
        let Found { marks, functions, replaced } = found;
        Some(Edited { source: file.new.clone()?, marks: Spans::new(marks), functions, replaced })
    };
    sources.iter().zip(&olds).zip(&news).filter_map(compare_file).collect()
}

#[derive(Default)]
struct Found {
    marks: Vec<Span>,
    functions: HashSet<usize>,
    replaced: HashMap<Span, String>,
}

impl Found {
    fn compare(&mut self, old: Option<&Stream>, new: &Stream) {
        let arid = Spans::new(new.outline.arid.iter().cloned());
        let old_tokens = old.map_or(&[][..], |old| &old.tokens);
        let hunks =
            hunks(old_tokens.iter().map(|it| it.value), new.tokens.iter().map(|it| it.value));
        let arrivals = hunks.iter().map(|(_, after)| &new.tokens[after.clone()]);
        let arrived: HashSet<Phrase> = arrivals.flat_map(|added| phrases(added, &arid)).collect();
        let old_arid = Spans::new(old.into_iter().flat_map(|old| old.outline.arid.iter().cloned()));
        for (before, after) in hunks {
            let (gone, added) = (&old_tokens[before.clone()], &new.tokens[after.clone()]);
            for token in added.iter().filter(|token| !arid.cover(&token.span)) {
                // An end mark has no text, so it marks the last thing that it closes.
                self.marks
                    .push(token.span.start.min(token.span.end.saturating_sub(1))..token.span.end);
            }
            let Some(old) = old else { continue };
            if added.iter().all(|token| arid.cover(&token.span))
                && !gone.iter().all(|token| old_arid.cover(&token.span))
            {
                let moved =
                    new.function.is_some() && has_moved(&phrases(gone, &old_arid), &arrived);
                self.deletion(old, &before, new, after.start, moved);
            }
            let alike = |(was, is): (&Token, &Token)| {
                was.class == is.class && matches!(is.class, Class::Operator | Class::Literal)
            };
            if gone.len() == added.len() && gone.iter().zip(added).all(alike) {
                let was = gone.iter().map(|token| old.source.text[token.span.clone()].to_owned());
                self.replaced.extend(added.iter().map(|token| token.span.clone()).zip(was));
            } else if let ([], [only]) = (gone, added) {
                self.replaced.insert(only.span.clone(), String::new());
            }
        }
    }

    /// Tokens went and nothing but logging came, just before the new token at `at`. If they only
    /// `moved`, they are marked where they now stand.
    fn deletion(&mut self, old: &Stream, gone: &Span, new: &Stream, at: usize, moved: bool) {
        let tokens = &old.tokens[gone.clone()];
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let (text, span) = (&old.source.text, first.span.start..last.span.end);
        let joined = |from: usize, to: usize| !text[from..to.max(from)].contains('\n');
        let follows = gone
            .start
            .checked_sub(1)
            .is_some_and(|index| joined(old.tokens[index].span.end, span.end));
        let next = old.tokens[gone.end..].iter().find(|token| token.class != Class::End);
        let leads = next.is_some_and(|next| joined(span.start, next.span.start));
        let in_a_unit = || {
            let units = old
                .outline
                .spots
                .iter()
                .filter(|spot| !matches!(spot.kind, Kind::Body(_)))
                .map(|spot| &spot.unit);
            units.into_iter().any(|unit| contains(unit, &span) && unit.start < span.start)
        };
        let moves_a_block_end = tokens.iter().all(|token| token.class == Class::End) && !leads;
        let neighbour = match (follows && !moves_a_block_end, leads) {
            (false, true) => new.tokens.get(at),
            (follows, _) if follows || !moves_a_block_end && in_a_unit() => {
                new.tokens[..at].iter().rfind(|token| token.class != Class::End)
            }
            _ => None,
        };
        let whole =
            new.function.filter(|_| !moved).map(|index| new.outline.functions[index].span.clone());
        self.marks.extend(neighbour.map(|token| token.span.clone()).or(whole));
    }
}

/// Three tokens in a row. Single ones are common to unrelated code.
type Phrase = [u64; 3];

fn phrases(tokens: &[Token], arid: &Spans) -> Vec<Phrase> {
    let code = tokens.iter().filter(|it| it.class != Class::End && !arid.cover(&it.span));
    let values: Vec<u64> = code.map(|token| token.value).collect();
    values.array_windows().copied().collect()
}

/// Whether at least half of what is `gone` has `arrived` elsewhere.
fn has_moved(gone: &[Phrase], arrived: &HashSet<Phrase>) -> bool {
    let found = gone.iter().filter(|phrase| arrived.contains(*phrase)).count();
    found > 0 && found * 2 >= gone.len()
}
