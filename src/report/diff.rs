//! Two texts as the rows of a line diff.

use imara_diff::{Algorithm, Diff, InternedInput};

use super::words;
use crate::verdict::Expectation;

const CONTEXT: usize = 3;

/// A line, with its number on each side that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: &'a str,
}

impl Row<'_> {
    pub fn sign(&self) -> char {
        match (self.old, self.new) {
            (None, _) => '+',
            (_, None) => '-',
            _ => ' ',
        }
    }
}

/// Every line of both texts. Line ends are not compared.
pub fn rows<'a>(old: &'a str, new: &'a str) -> Vec<Row<'a>> {
    let mut input = InternedInput::default();
    input.update_before(old.lines());
    input.update_after(new.lines());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let mut old = old.lines().zip(0_u32..).peekable();
    let mut new = new.lines().zip(0_u32..).peekable();
    let number = |index: u32| Some(index as usize + 1);
    let mut rows = Vec::new();
    loop {
        rows.push(if let Some((text, at)) = old.next_if(|&(_, at)| diff.is_removed(at)) {
            Row { old: number(at), new: None, text }
        } else if let Some((text, at)) = new.next_if(|&(_, at)| diff.is_added(at)) {
            Row { old: None, new: number(at), text }
        } else if let Some(((_, was), (text, at))) = old.next().zip(new.next()) {
            Row { old: number(was), new: number(at), text }
        } else {
            return rows;
        });
    }
}

/// The runs of rows that lie near a changed row or a `wanted` one.
pub fn hunks<'r, 'a>(rows: &'r [Row<'a>], wanted: impl Fn(&Row) -> bool) -> Vec<&'r [Row<'a>]> {
    let mut spans: Vec<std::ops::Range<usize>> = Vec::new();
    for (at, _) in rows.iter().enumerate().filter(|(_, row)| row.sign() != ' ' || wanted(row)) {
        let span = at.saturating_sub(CONTEXT)..rows.len().min(at + CONTEXT + 1);
        match spans.last_mut() {
            Some(last) if last.end >= span.start => last.end = span.end,
            _ => spans.push(span),
        }
    }
    spans.into_iter().map(|span| &rows[span]).collect()
}

/// An expectation as at most `limit` lines that start with `-`, `+` or a space.
pub fn expectation(expectation: &Expectation, limit: usize) -> Vec<String> {
    let [old, new] = [&expectation.old, &expectation.new].map(|it| it.as_deref().unwrap_or(""));
    let rows = rows(old, new);
    let whole = rows.len() <= limit || rows.iter().all(|row| row.sign() == ' ');
    let lines = |hunk: &[Row]| -> Vec<String> {
        hunk.iter().map(|row| format!("{} {}", row.sign(), row.text)).collect()
    };
    let hunks: Vec<String> =
        hunks(&rows, |_| whole).into_iter().map(|hunk| lines(hunk).join("\n")).collect();
    words::head(&hunks.join("\n  …\n"), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_hold_each_side_in_order_and_hunks_hold_every_change() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut text = || -> String {
                (0..rng.usize(..30)).map(|_| ["a\n", "b\r\n", "\n", "c"][rng.usize(..4)]).collect()
            };
            let (old, new) = (text(), text());
            let rows = rows(&old, &new);
            let olds = rows.iter().filter_map(|row| Some((row.text, row.old?)));
            let news = rows.iter().filter_map(|row| Some((row.text, row.new?)));
            assert!(olds.eq(old.lines().zip(1..)) && news.eq(new.lines().zip(1..)));
            let changed = |rows: &[Row]| rows.iter().filter(|row| row.sign() != ' ').count();
            assert_eq!(changed(&hunks(&rows, |_| false).concat()), changed(&rows));
        }
    }
}
