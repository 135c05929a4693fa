//! Looking for a name in a file, outside its comments.
//!
//! Evidence can be in any language, so this knows only how comments and strings are marked.

use super::{extension, file_name};

type Pair = (&'static str, &'static str);

pub struct Syntax {
    pub comments: &'static [Pair],
    /// The marks of strings that may run over lines.
    pub long_strings: &'static [&'static str],
    /// The marks of strings that end on their line.
    pub strings: &'static [&'static str],
}

/// A quote with no partner this near is plain text. Looking further would take quadratic time.
const MAX_SHORT_STRING: usize = 500;
const QUOTES: &[&str] = &["\"", "'"];
const SLASHES: &[Pair] = &[("//", "\n"), ("/*", "*/")];

impl Syntax {
    pub fn of(path: &str) -> Self {
        let extension = extension(path);
        let kind = if extension.is_empty() { file_name(path) } else { &extension };
        let (comments, long_strings, strings): (&[Pair], &[&str], &[&str]) = match kind {
            // A lone `'` is a lifetime, so only the character that could open a string matters.
            "rs" => (SLASHES, &["\""], &["'"]),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "go" => {
                (SLASHES, &["`"], QUOTES)
            }
            "java" | "kt" | "scala" | "swift" | "c" | "h" | "cc" | "cpp" | "hpp" | "cs"
            | "dart" | "proto" | "gradle" | "scss" | "jsonc" => (SLASHES, &["\"\"\""], QUOTES),
            "php" | "tf" | "hcl" => (&[("//", "\n"), ("/*", "*/"), (" #", "\n")], &[], QUOTES),
            "py" | "pyi" => (
                &[("#", "\n"), ("\n\"\"\"", "\"\"\""), ("\n'''", "'''")],
                &["\"\"\"", "'''"],
                QUOTES,
            ),
            "rb" | "sh" | "bash" | "yml" | "yaml" | "toml" | "cfg" | "ini" | "conf" | "ex"
            | "exs" | "pl" | "r" | "mk" | "Makefile" | "Dockerfile" | "CODEOWNERS" => {
                (&[(" #", "\n")], &[], QUOTES)
            }
            "sql" | "lua" | "hs" => (&[("--", "\n"), ("/*", "*/")], &[], QUOTES),
            "css" => (&[("/*", "*/")], &[], QUOTES),
            "md" | "markdown" | "html" | "xml" | "vue" | "svelte" => (&[("<!--", "-->")], &[], &[]),
            _ => (&[], &[], &[]),
        };
        Self { comments, long_strings, strings }
    }

    /// `text` with a line end in place of each comment. An opening mark that starts with a space
    /// counts after any white space, and one that starts with a line end first on its line.
    pub fn without_comments(&self, text: &str) -> String {
        let (mut code, mut kept, mut at) = (String::with_capacity(text.len()), 0, 0);
        while let Some(next) = text[at..].find(['/', '#', '-', '<', '"', '\'', '`', '~']) {
            at += next;
            let (before, rest) = text.split_at(at);
            if let Some(length) = self.comment(before, rest) {
                code.extend([&text[kept..at], "\n"]);
                at += length;
                kept = at;
            } else {
                at += self.string(rest).unwrap_or(1);
            }
        }
        code + &text[kept..]
    }

    fn comment(&self, before: &str, rest: &str) -> Option<usize> {
        self.comments.iter().find_map(|&(open, close)| {
            let inside = rest.strip_prefix(open.trim_start())?;
            let placed = match open.chars().next() {
                Some(' ') => before.chars().next_back().is_none_or(char::is_whitespace),
                Some('\n') => before
                    .trim_end_matches([' ', '\t'])
                    .chars()
                    .next_back()
                    .is_none_or(|c| c == '\n'),
                _ => true,
            };
            placed
                .then(|| rest.len() - inside.split_once(close).map_or(0, |(_, after)| after.len()))
        })
    }

    fn string(&self, rest: &str) -> Option<usize> {
        let long = self.long_strings.iter().find(|&mark| rest.starts_with(mark));
        let mark = long.or_else(|| self.strings.iter().find(|&mark| rest.starts_with(mark)))?;
        // Where `'` is the only short mark, it opens a character or a lifetime.
        let short = if self.strings.len() == 1 { 3 } else { MAX_SHORT_STRING };
        let reach = if long.is_some() { usize::MAX } else { short };
        let mut chars = rest.char_indices().skip(mark.len()).take(reach);
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' => drop(chars.next()),
                '\n' if long.is_none() => return None,
                _ if rest[at..].starts_with(mark) => return Some(at + mark.len()),
                _ => {}
            }
        }
        long.map(|_| rest.len())
    }
}

/// Whether `name` stands in `text` and not just inside a longer word. `joiners` are the characters
/// that continue a word besides letters and digits.
pub fn has_word(text: &str, name: &str, joiners: &str) -> bool {
    let joins = |c: char| c.is_alphanumeric() || joiners.contains(c);
    text.match_indices(name).any(|(at, _)| {
        let has_prefix = name.starts_with(joins) && text[..at].ends_with(joins);
        let has_suffix = name.ends_with(joins) && text[at + name.len()..].starts_with(joins);
        !has_prefix && !has_suffix
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(path: &str, text: &str) -> bool {
        has_word(&Syntax::of(path).without_comments(text), "pay", "_")
    }

    #[test]
    fn a_name_in_a_comment_or_a_longer_word_is_not_found() {
        for (path, text) in [
            ("a.py", "def pay_v2(): repay()# pay"),
            ("a.py", "def f():\n    \"\"\"Was\n    pay.\"\"\"\n"),
            ("a.rs", "fn f<'a>(c: char) { c == '\"' } // it's pay \""),
            ("a.ts", "const s = 'it\\'s'; /* é\n pay */"),
            ("a.yml", "name: it's # pay"),
            ("Makefile", "# pay"),
            ("a.sql", "select 1 -- pay"),
            ("a.md", "<!-- pay"),
        ] {
            assert!(!finds(path, text), "{text}");
        }
    }

    #[test]
    fn a_name_in_code_or_a_string_is_found() {
        for (path, text) in [
            ("a.py", "x = '#'; y = 4 // pay"),
            ("a.py", "SQL = \"\"\"\n# pay\n\"\"\"\n"),
            ("a.rs", "// x\n#[get(\"http://a/*\")] fn pay() {}"),
            ("a.ts", "`\n//${pay}`"),
            ("a.sh", "echo $# pay"),
            ("a.md", "# pay"),
        ] {
            assert!(finds(path, text), "{text}");
        }
    }

    #[test]
    fn stripping_only_ever_removes_text() {
        let pieces = ["//", "/*", "*/", "#", "\"", "\"\"\"", "'", "`", "\\", "\n", " ", "é", "a"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for path in ["a.py", "a.rs", "a.js", "a.yml"] {
                let (code, mut original) = (Syntax::of(path).without_comments(&text), text.chars());
                assert!(code.chars().all(|c| c == '\n' || original.any(|it| it == c)), "{text}");
            }
        }
    }
}
