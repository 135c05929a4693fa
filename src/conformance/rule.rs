//! Rule files: Markdown under a header of `key: value` lines.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};

use super::{extension, file_name};
use crate::git::{Blob, Entry, Git, Tree};
use crate::planning::text::{Unreadable, decode};
use crate::policy::conformance::Conformance;

const MAX_SIGNATURE: usize = 512;

#[derive(Clone, Debug)]
pub struct Rule {
    pub title: Option<String>,
    /// Whether its impact is CRITICAL or HIGH.
    pub demanded: bool,
    pub phases: Vec<String>,
    /// What one of the files that an `applied` row cites must match.
    pub signature: Option<Regex>,
    /// The kind of evidence that it expects, such as `junit`.
    pub requires: Option<String>,
}

impl Rule {
    /// The header is not read as YAML, because titles and signatures are written unquoted.
    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        let text = decode(bytes)?;
        let header = Header::of(&text)?;
        let (line, impact) =
            header.value("impact").ok_or_else(|| Unreadable::new("its header gives no impact"))?;
        let demanded = match &*unquoted(uncommented(impact)).to_ascii_uppercase() {
            "CRITICAL" | "HIGH" => true,
            "MEDIUM" | "LOW" => false,
            _ => {
                let cause = format!("the impact `{impact}` is not CRITICAL, HIGH, MEDIUM or LOW");
                return Err(Unreadable::at(line, cause));
            }
        };
        let signature = header.value("signature").map(|(line, text)| {
            compile(unquoted(text))
                .map_err(|cause| Unreadable::at(line, format!("the signature {cause}")))
        });
        Ok(Self {
            title: header.value("title").map(|(_, title)| unquoted(title).to_owned()),
            demanded,
            phases: header.list("phases"),
            signature: signature.transpose()?,
            requires: header.list("requires").into_iter().next(),
        })
    }

    pub fn is_demanded_in(&self, phase: &str) -> bool {
        self.demanded && self.phases.iter().any(|name| name.eq_ignore_ascii_case(phase))
    }
}

/// This engine takes linear time, so no pattern can hang the gate.
fn compile(pattern: &str) -> Result<Regex, String> {
    if pattern.chars().count() > MAX_SIGNATURE {
        return Err(format!("is longer than {MAX_SIGNATURE} characters"));
    }
    RegexBuilder::new(pattern).case_insensitive(true).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("is not a valid regular expression: {cause}")
    })
}

/// The lines between the dashes, with their numbers.
struct Header<'a>(Vec<(usize, &'a str)>);

impl<'a> Header<'a> {
    fn of(text: &'a str) -> Result<Self, Unreadable> {
        let lines = (1..).zip(text.lines().map(str::trim_end));
        let mut lines = lines.skip_while(|(_, line)| line.is_empty());
        if lines.next().is_none_or(|(_, line)| line != "---") {
            return Err(Unreadable::new("it does not open with a header between `---` lines"));
        }
        let mut header = Vec::new();
        for (number, line) in lines {
            if line == "---" {
                return Ok(Self(header));
            }
            header.push((number, line));
        }
        Err(Unreadable::new("its header is never closed with `---`"))
    }

    /// The place of a key's first line, and the rest of that line.
    fn find(&self, key: &str) -> Option<(usize, &'a str)> {
        self.0.iter().enumerate().find_map(|(place, (_, line))| {
            let (name, value) = line.split_once(':')?;
            name.trim_end().eq_ignore_ascii_case(key).then_some((place, value.trim()))
        })
    }

    fn value(&self, key: &str) -> Option<(usize, &'a str)> {
        let (place, value) = self.find(key).filter(|(_, value)| !unquoted(value).is_empty())?;
        Some((self.0[place].0, value))
    }

    /// A list in brackets, bare, or as the dashed or indented lines below its key.
    fn list(&self, key: &str) -> Vec<String> {
        let Some((place, first)) = self.find(key) else { return Vec::new() };
        let below = self.0[place + 1..].iter().map(|(_, line)| *line);
        let lines =
            below.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', '#']));
        let items = [first].into_iter().chain(lines).map(uncommented).flat_map(|it| it.split(','));
        items
            .map(|item| unquoted(item.trim_matches([' ', '\t', '[', ']', '-'])).to_lowercase())
            .filter(|item| !item.is_empty())
            .collect()
    }
}

fn uncommented(value: &str) -> &str {
    value.split('#').next().unwrap_or_default().trim()
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// The rules of a tree.
#[derive(Debug, Default)]
pub struct Rules {
    /// By slug: the file's name without `.md`, in lower case.
    pub by_slug: BTreeMap<String, Rule>,
    /// The paths that cannot be read, and why.
    pub unreadable: Vec<(String, Unreadable)>,
    /// The content of each, by which a copy is known too.
    pub blobs: HashSet<Blob>,
}

impl Rules {
    pub fn load(git: &Git, tree: &Tree, settings: &Conformance) -> Result<Self> {
        let mut entries = git.list(tree, &[&settings.rules])?;
        entries
            .retain(|entry| settings.is_among_rules(&entry.path) && slug_of(&entry.path).is_some());
        let contents = git.read_all(entries.iter().map(|entry| &entry.blob))?;
        let parse = |(entry, content): (&Entry, Option<Vec<u8>>)| match content {
            Some(content) if entry.is_file() => Rule::parse(&content),
            _ => Err(Unreadable::new("it is a link, whose target could change without approval")),
        };
        let parsed: Vec<_> = entries.par_iter().zip(contents).map(parse).collect();
        let mut rules = Self::default();
        for (Entry { path, blob, .. }, rule) in entries.into_iter().zip(parsed) {
            let slug = slug_of(&path).unwrap_or_default();
            rules.blobs.insert(blob);
            match rule {
                Ok(_) if rules.by_slug.contains_key(&slug) => {
                    rules
                        .unreadable
                        .push((path, Unreadable::new("another rule has the same name")));
                }
                Ok(rule) => drop(rules.by_slug.insert(slug, rule)),
                Err(why) => rules.unreadable.push((path, why)),
            }
        }
        Ok(rules)
    }

    pub fn demanded_in<'a>(&'a self, phase: &str) -> impl Iterator<Item = (&'a String, &'a Rule)> {
        self.by_slug.iter().filter(move |(_, rule)| rule.is_demanded_in(phase))
    }

    /// How a phase falls short of its floor, as a cause and its fix.
    pub fn shortfall(&self, phase: &str, floor: usize, folder: &str) -> Option<(String, String)> {
        let cause = match self.demanded_in(phase).count() {
            0 => format!("the phase {phase} maps no CRITICAL or HIGH rule, so it checks nothing"),
            count if count >= floor => return None,
            count => format!(
                "the phase {phase} is under its floor of {floor} CRITICAL or HIGH rules: it maps {count}"
            ),
        };
        let fix = format!(
            "Restore `phases: [{phase}]` to its rules in {folder}, or have a person change the phase in landgate.toml."
        );
        Some((cause, fix))
    }
}

/// The name of the rule in a file. The folder's own notes and templates have none.
pub fn slug_of(path: &str) -> Option<String> {
    let slug = file_name(path).rsplit_once('.')?.0.to_lowercase();
    let aside = matches!(&*slug, "readme" | "index") || slug.starts_with(['_', '.']);
    (extension(path) == "md" && !aside).then_some(slug)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: &str = "---\ntitle: Calls: bounded\nimpact: HIGH\nphases: [floor, govern]\nsignature: time(out)?|#deadline\n---\nimpact: LOW\n";

    #[test]
    fn a_mapping_is_kept_however_it_is_typed() {
        for (old, new) in [
            ("\n", "\r\n"),
            ("---\ntitle", "\u{feff}\n--- \ntitle"),
            ("impact: HIGH", "Impact : \"critical\" # was HIGH"),
            ("[floor, govern]", "[\"floor\", 'Govern'] # architect"),
            ("[floor, govern]", "floor, govern"),
            ("[floor, govern]", "\n  - floor\n\n- govern"),
            ("[floor, govern]", "[floor,\n  govern]\nphases: []"),
        ] {
            let rule = Rule::parse(RULE.replace(old, new).as_bytes()).unwrap();
            assert!(rule.demanded && rule.phases == ["floor", "govern"], "{new}: {rule:?}");
            assert!(rule.signature.unwrap().is_match("#DEADLINE"));
        }
        let mild = Rule::parse(RULE.replace("HIGH", "MEDIUM").as_bytes()).unwrap();
        assert!(!mild.is_demanded_in("floor"));
    }

    #[test]
    fn a_rule_that_cannot_be_read_is_never_taken_for_a_mild_one() {
        for (old, new, cause) in [
            ("HIGH", "HIHG", "line 3: the impact `HIHG`"),
            ("impact: HIGH\n", "", "gives no impact"),
            ("---\ntitle", "title", "does not open"),
            ("---\nimpact: LOW", "", "never closed"),
            ("(out)", "(out", "line 5: the signature is not a valid"),
            ("(out)", "(?=out)", "look-around"),
            ("out", &"a".repeat(600), "longer than 512"),
        ] {
            let error = Rule::parse(RULE.replace(old, new).as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_signature_that_would_backtrack_for_ever_gives_an_answer() {
        assert!(!compile("^(a+)+(a|aa)*$").unwrap().is_match(&("a".repeat(10_000) + "!")));
    }
}
