//! The judged files, read from git and never from the working tree, which may have moved on.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;

use super::find;
use crate::git::{Git, Tree};
use crate::verdict::{FileReport, Mutant, Verdict};

const MAX_BYTES: usize = 4 << 20;
/// How much of a long line is kept on each side of a mutant.
const CONTEXT_CHARS: usize = 80;

pub enum Content {
    Text(File),
    Binary,
    TooLarge,
}

pub struct File {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

/// A place in a file. Both parts count from 1, and columns are UTF-16 units, as viewers expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Content {
    fn of(bytes: Vec<u8>) -> Self {
        if bytes.len() > MAX_BYTES {
            Self::TooLarge
        } else if bytes.contains(&0) {
            Self::Binary
        } else {
            let later = bytes.find_iter("\n").map(|at| at + 1);
            let line_starts = std::iter::once(0).chain(later).collect();
            Self::Text(File { bytes, line_starts })
        }
    }
}

impl File {
    pub fn text(&self) -> String {
        self.bytes.to_str_lossy().into_owned()
    }

    /// A line, counted from 1, without its end.
    pub fn line(&self, number: usize) -> Option<String> {
        let start = *self.line_starts.get(number.checked_sub(1)?)?;
        let line = self.bytes[start..].lines().next()?.to_str_lossy();
        Some(line.trim_start_matches('\u{feff}').to_owned())
    }

    /// Where a mutant starts and ends, if it lies within this file.
    pub fn span(&self, mutant: &Mutant) -> Option<(Position, Position)> {
        self.bytes.get(mutant.start_byte..mutant.end_byte)?;
        let position = |byte: usize| {
            let line = self.line_starts.partition_point(|&start| start <= byte);
            let before = self.bytes[self.line_starts[line - 1]..byte].to_str_lossy();
            Position { line, column: before.encode_utf16().count() + 1 }
        };
        Some((position(mutant.start_byte), position(mutant.end_byte)))
    }

    /// The rest of a mutant's first and last lines.
    fn around(&self, mutant: &Mutant) -> Option<(String, String)> {
        let (start, _) = self.span(mutant)?;
        let before = self.bytes[self.line_starts[start.line - 1]..mutant.start_byte].to_str_lossy();
        let before = match before.char_indices().nth_back(CONTEXT_CHARS) {
            Some((cut, _)) => format!("…{}", &before[cut..]),
            None => before.trim_start_matches('\u{feff}').to_owned(),
        };
        let after = self.bytes[mutant.end_byte..].lines().next().unwrap_or_default();
        Some((before, super::words::clip(&after.to_str_lossy(), CONTEXT_CHARS)))
    }
}

/// Each side is read at most once, and only by a format that shows source.
pub struct Sources<'a> {
    git: Option<&'a Git>,
    verdict: &'a Verdict,
    named: OnceCell<HashMap<&'a str, Content>>,
}

impl<'a> Sources<'a> {
    pub fn new(git: Option<&'a Git>, verdict: &'a Verdict) -> Self {
        Self { git, verdict, named: OnceCell::new() }
    }

    /// The candidate's version of a file that a problem or a mutant names.
    pub fn file(&self, path: &str) -> Option<&File> {
        let named = self.named.get_or_init(|| {
            let problems = self.verdict.problems.iter().filter(|it| it.line.is_some());
            let paths: BTreeSet<&str> = problems
                .filter_map(|it| it.path.as_deref())
                .chain(find::mutants(self.verdict).map(|it| it.path.as_str()))
                .collect();
            let Some(change) = &self.verdict.change else { return HashMap::new() };
            let contents = self.read(paths.iter().map(|&path| (&change.candidate, path)));
            paths.into_iter().zip(contents).filter_map(|(path, it)| Some((path, it?))).collect()
        });
        match named.get(path)? {
            Content::Text(file) => Some(file),
            Content::Binary | Content::TooLarge => None,
        }
    }

    /// The base's and the candidate's version of each of these changed files.
    pub fn sides(&self, files: &[&FileReport]) -> Vec<[Option<Content>; 2]> {
        let Some(change) = &self.verdict.change else { return Vec::new() };
        let names = files.iter().flat_map(|file| {
            let old = file.old_path.as_ref().unwrap_or(&file.path);
            [(&change.base_tree, old.as_str()), (&change.candidate, file.path.as_str())]
        });
        let mut contents = self.read(names).into_iter();
        files.iter().map(|_| [contents.next().flatten(), contents.next().flatten()]).collect()
    }

    /// Whether both judged trees are at hand.
    pub fn available(&self) -> bool {
        self.git.zip(self.verdict.change.as_ref()).is_some_and(|(git, change)| {
            [&change.base_tree, &change.candidate].iter().all(|tree| {
                let asked = git.query(&["cat-file", "-e", "--end-of-options", tree.as_str()]);
                matches!(asked, Ok(Some(_)))
            })
        })
    }

    /// A verdict is still worth showing when its source cannot be read, so a failure is no error.
    fn read<'n>(&self, names: impl Iterator<Item = (&'n Tree, &'n str)>) -> Vec<Option<Content>> {
        let names = names.map(|(tree, path)| format!("{tree}:{path}"));
        let contents = self.git.and_then(|git| git.read_all(names).ok()).unwrap_or_default();
        contents.into_iter().map(|bytes| bytes.map(Content::of)).collect()
    }

    /// A mutant within its lines.
    pub fn edit(&self, mutant: &Mutant) -> Edit {
        let around = self.file(&mutant.path).and_then(|file| file.around(mutant));
        let (before, after) = around.unwrap_or_default();
        let code = before.trim_start();
        let indent = format!("\n{}", &before[..before.len() - code.len()]);
        let dedent = |text: &str| text.replace("\r\n", "\n").replace(&indent, "\n");
        Edit {
            before: code.to_owned(),
            original: dedent(&mutant.original),
            replacement: dedent(&mutant.replacement),
            after,
        }
        .narrowed()
    }
}

/// A mutant with the rest of its lines, less their indentation.
pub struct Edit {
    pub before: String,
    pub original: String,
    pub replacement: String,
    pub after: String,
}

impl Edit {
    /// Without the whole lines that both sides share, so that no limit cuts off the difference.
    fn narrowed(self) -> Self {
        let Self { mut before, original, replacement, mut after } = self;
        let (mut old, mut new) = (original.as_str(), replacement.as_str());
        while let Some(((a, old_rest), (b, new_rest))) =
            old.split_once('\n').zip(new.split_once('\n'))
            && a == b
        {
            (old, new) = (old_rest, new_rest);
            before.clear();
        }
        while let Some(((old_rest, a), (new_rest, b))) =
            old.rsplit_once('\n').zip(new.rsplit_once('\n'))
            && a == b
        {
            (old, new) = (old_rest, new_rest);
            after.clear();
        }
        Self { before, original: old.to_owned(), replacement: new.to_owned(), after }
    }

    /// The lines before and after, marked `-` and `+`, with at most `limit` of each.
    pub fn diff(&self, limit: usize) -> Vec<String> {
        let side = |sign: char, middle: &str| {
            let text = format!("{}{middle}{}", self.before, self.after);
            let lines = super::words::head(&text, limit);
            lines.into_iter().map(move |line| format!("{sign} {line}").trim_end().to_owned())
        };
        side('-', &self.original).chain(side('+', &self.replacement)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutant_of_many_lines_shows_the_one_that_differs() {
        let sum = |sign| format!("(a\n+ b\n+ c\n+ d\n+ e\n+ f\n{sign} g\n)");
        let (before, after) = ("x = ".to_owned(), ";".to_owned());
        let edit = Edit { before, original: sum('*'), replacement: sum('/'), after };
        assert_eq!(edit.narrowed().diff(4), ["- * g", "+ / g"]);
    }
}
