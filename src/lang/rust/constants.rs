//! Switching the mutants of a `const`, which otherwise need a build each.
//!
//! A constant that is read only at run time becomes a function, and each use of it a call. The
//! function has a short name of its own, so that every edit fits in place and no text moves.

use std::collections::BTreeMap;

use anyhow::Result;
use tree_sitter::Node;

use super::workspace::{Package, owner};
use super::{PICK, macros, syntax};
use crate::lang::outline::{Span, words};
use crate::lang::runner::{BuildError, Workshop};
use crate::lang::tree::{children, parse};
use crate::path::{extension, is_within};
use crate::sandbox::{Content, Overlay};

/// The length of a call such as `_0a()`.
const CALL: usize = 5;

/// A constant that holds forks.
pub struct Constant {
    name: String,
    public: bool,
    path: String,
    forks: Vec<Span>,
    /// The name of its function, if it became one.
    function: Option<String>,
}

impl Constant {
    /// Errors that have the engine take its forks out, if it is still a constant.
    pub fn refusals(&self) -> Vec<BuildError> {
        if self.function.is_some() { Vec::new() } else { self.errors("it is read at compile time") }
    }

    /// The same, if a compiler's `message` about the code `blamed` comes of its being a function.
    pub fn blame(&self, message: &str, blamed: &str) -> Vec<BuildError> {
        let called =
            words(blamed).last().is_some_and(|word| Some(word) == self.function.as_deref());
        let missed = message.contains(&format!("`{}`", self.name));
        if called && !blamed.contains(' ') || missed { self.errors(message) } else { Vec::new() }
    }

    fn errors(&self, message: &str) -> Vec<BuildError> {
        let error = |fork: &Span| BuildError {
            places: vec![(self.path.clone(), fork.clone())],
            message: format!("{}: {message}", self.name),
        };
        self.forks.iter().map(error).collect()
    }
}

/// Whether a `const` could be a function. A table would be built anew for each use.
pub fn may_switch(item: Node, text: &str) -> bool {
    let holder = item.parent().and_then(|list| list.parent());
    let of_a_trait = holder
        .is_some_and(|it| it.kind() == "trait_item" || it.child_by_field_name("trait").is_some());
    let value = item.child_by_field_name("value").map_or("[", |value| &text[value.byte_range()]);
    let name = item.child_by_field_name("name").map_or(0, |name| name.byte_range().len());
    item.kind() == "const_item" && !of_a_trait && name >= CALL && !value.contains(['[', '&', '{'])
}

/// Turn the constants with forks into functions, in every file of `overlay` or of the candidate.
pub fn switch(
    workshop: &Workshop,
    members: &[Package],
    overlay: &mut Overlay,
    instrumented: &[String],
) -> Result<Vec<Constant>> {
    let mut constants = Vec::new();
    for path in instrumented {
        if let (Some(Content::Text(text)), Some(_)) = (overlay.get(path), owner(members, path)) {
            constants.extend(with_forks(path, text));
        }
    }
    let mut texts = texts(workshop, overlay, &constants)?;
    let names = (0..0xa0).map(|number| format!("_{number:02x}"));
    for (constant, function) in constants.iter_mut().zip(names) {
        let package = owner(members, &constant.path).filter(|_| !constant.public);
        let can_use = |path: &str| package.is_none_or(|package| is_within(path, &package.folder));
        let users =
            texts.iter().filter(|(path, text)| can_use(path) && text.contains(&constant.name));
        let rewritten: Option<Vec<(String, String)>> = users
            .map(|(path, text)| Some((path.clone(), rewrite(constant, &function, path, text)?)))
            .collect();
        for (path, text) in rewritten.into_iter().flatten() {
            overlay.insert(path.clone(), Content::Text(text.clone()));
            texts.insert(path, text);
            constant.function = Some(function.clone());
        }
    }
    Ok(constants)
}

fn with_forks(path: &str, text: &str) -> Vec<Constant> {
    let Some(tree) = text.contains("const ").then(|| parse(&syntax::grammar(), text)).flatten()
    else {
        return Vec::new();
    };
    let mut found: BTreeMap<usize, Constant> = BTreeMap::new();
    for (offset, _) in text.match_indices(PICK) {
        let inner = tree.root_node().descendant_for_byte_range(offset, offset + 1);
        let item =
            std::iter::successors(inner, Node::parent).find(|it| it.kind().ends_with("_item"));
        let Some(item) = item.filter(|item| item.kind() == "const_item") else { continue };
        let constant = found.entry(item.start_byte()).or_insert_with(|| Constant {
            name: item
                .child_by_field_name("name")
                .map_or("", |it| &text[it.byte_range()])
                .to_owned(),
            public: text[item.byte_range()].starts_with("pub "),
            path: path.to_owned(),
            forks: Vec::new(),
            function: None,
        });
        constant.forks.push(offset..offset + PICK.len());
    }
    found.into_values().collect()
}

/// The text of each file that may use one of `constants`.
fn texts(
    workshop: &Workshop,
    overlay: &Overlay,
    constants: &[Constant],
) -> Result<BTreeMap<String, String>> {
    if constants.is_empty() {
        return Ok(BTreeMap::new());
    }
    let is_code = |path: &str| matches!(extension(path), "rs" | "md");
    let names = constants.iter().map(|constant| constant.name.as_str());
    let mut stored = workshop.git.files_with_words(&workshop.sandbox.candidate, names)?;
    stored.retain(|path| is_code(path));
    let mut texts: BTreeMap<String, String> =
        stored.iter().cloned().zip(workshop.read(&stored)?).collect();
    for (path, content) in overlay.iter().filter(|(path, _)| is_code(path)) {
        texts.insert(path.clone(), workshop.text_of(content)?);
    }
    Ok(texts)
}

/// `text` with `constant` as `function`, or `None` if something there needs it to be a constant.
fn rewrite(constant: &Constant, function: &str, path: &str, text: &str) -> Option<String> {
    let name = constant.name.as_str();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mentions = text.match_indices(name).map(|(start, _)| start..start + name.len());
    let mentions = mentions
        .filter(|it| !text[..it.start].ends_with(is_word) && !text[it.end..].starts_with(is_word));
    // A doctest cannot be rewritten, and sees only what is public. Prose quotes the name.
    let may_be_a_doctest =
        |span: &Span| constant.public && !text[span.end..].starts_with(['`', ']']);
    if extension(path) == "md" {
        return mentions.clone().all(|span| !may_be_a_doctest(&span)).then(|| text.to_owned());
    }
    let tree = parse(&syntax::grammar(), text)?;
    let mut out = text.to_owned();
    let mut put = |span: Span, new: &str| {
        (new.len() <= span.len())
            .then(|| out.replace_range(span.clone(), &format!("{new:0$}", span.len())))
    };
    for span in mentions {
        let node = tree.root_node().descendant_for_byte_range(span.start, span.end)?;
        let around: Vec<Node> = std::iter::successors(node.parent(), Node::parent).collect();
        let parent = around.first()?;
        match node.kind() {
            "line_comment" | "block_comment" => {}
            "doc_comment" if !may_be_a_doctest(&span) => {}
            "string_content"
                if !text[..span.start].ends_with('{') && !text[span.end..].starts_with('$') => {}
            "identifier"
                if parent.kind() == "const_item"
                    && parent.child_by_field_name("name") == Some(node) =>
            {
                let value = parent.child_by_field_name("value")?;
                let is_ours = path == constant.path
                    && value.byte_range().contains(&constant.forks.first()?.start);
                let keyword = text[..span.start].rfind("const").filter(|_| is_ours)?;
                let kind = &text[parent.child_by_field_name("type")?.byte_range()];
                let kind = if kind == "&str" { "&'static str" } else { kind };
                put(keyword..value.start_byte(), &format!("fn {function}()->{kind}{{"))?;
                put(parent.end_byte() - 1..parent.end_byte(), "}")?;
            }
            "identifier" if around.iter().any(|it| it.kind() == "use_declaration") => {
                put(span, function)
                    .filter(|()| around.iter().all(|it| it.kind() != "use_as_clause"))?;
            }
            "identifier" if is_at_run_time(node, &around, text) => {
                put(span, &format!("{function}()"))?;
            }
            _ => return None,
        }
    }
    Some(out)
}

/// Whether a name is read by an ordinary expression. `around` are the nodes that hold it, inner first.
fn is_at_run_time(name: Node, around: &[Node], text: &str) -> bool {
    let inner = std::iter::once(&name).chain(around);
    for (outer, &inner) in around.iter().zip(inner) {
        let is = |field| outer.child_by_field_name(field) == Some(inner);
        let plain = match outer.kind() {
            "function_item" => {
                let modifiers =
                    children(*outer).into_iter().find(|it| it.kind() == "function_modifiers");
                return is("body")
                    && modifiers.is_none_or(|it| !text[it.byte_range()].contains("const"));
            }
            "macro_invocation" => {
                let called =
                    outer.child_by_field_name("macro").map_or("", |it| &text[it.byte_range()]);
                macros::takes_values(words(called).last().unwrap_or(""))
            }
            "match_pattern" => is("condition"),
            "match_arm" => true,
            "const_block" | "macro_definition" | "field_initializer" if !is("value") => false,
            kind => {
                !kind.ends_with("_item")
                    && !kind.contains("pattern")
                    && !is("pattern")
                    && !is("type")
                    && !is("length")
                    && kind != "type_arguments"
            }
        };
        if !plain {
            return false;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(rest: &str) -> Option<String> {
        let text = format!("pub const LIMIT: u8 = {PICK}1);\n{rest}");
        let constant = with_forks("a.rs", &text).pop().unwrap();
        let out = rewrite(&constant, "_00", "a.rs", &text)?;
        assert_eq!(out.len(), text.len());
        let (definition, rest) = out.split_once('\n').unwrap();
        assert_eq!(definition, format!("pub fn _00()->u8{{     {PICK}1)}}"));
        Some(rest.to_owned())
    }

    #[test]
    fn a_constant_that_is_read_at_run_time_becomes_a_call_in_place() {
        let uses = [
            "fn f(n: u8) -> bool { n < LIMIT }",
            "fn f(n: u8) { match n { n if n == self::LIMIT => {} _ => assert_eq!(n, LIMIT) } }",
            "fn f() -> S { S { most: LIMIT.min(3) } }",
        ];
        for text in uses {
            assert_eq!(rewritten(text), Some(text.replace("LIMIT", "_00()")));
        }
        assert_eq!(rewritten("use a::{b, LIMIT};").unwrap(), "use a::{b, _00  };");
        let prose = "/// See [`LIMIT`].\nfn f() { g(\"LIMIT\", NO_LIMIT) } // LIMIT";
        assert_eq!(rewritten(prose).unwrap(), prose);
    }

    #[test]
    fn a_constant_that_anything_needs_at_compile_time_stays_one() {
        let uses = [
            "const OTHER: u8 = LIMIT + 1;",
            "const fn f() -> u8 { LIMIT }",
            "fn f(n: u8) { match n { LIMIT => {} _ => {} } }",
            "fn f(n: u8) { if let 0..=LIMIT = n {} }",
            "fn f(n: u8) -> bool { matches!(n, LIMIT) }",
            "fn f() { let _ = [0; LIMIT as usize]; }",
            "fn f(_: [u8; LIMIT]) {}",
            "fn f() { println!(\"{LIMIT}\") }",
            "mod m { const LIMIT: u8 = 3; }",
            "use a::LIMIT as MOST;",
            "/// assert_eq!(a::LIMIT, 3);\nfn f() {}",
        ];
        for text in uses {
            assert_eq!(rewritten(text), None, "{text}");
        }
    }
}
