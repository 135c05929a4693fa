//! Finding the file and the definition of each case in a report, and the files in a build's errors.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::junit::{Record, Status};
use crate::evidence::{Failure, Outcome};
use crate::lang::outline::{Item, ItemRole, Span};
use crate::lang::runner::{BuildError, Case, Observed};
use crate::lang::switch::Reach;
use crate::path::{extension, join, split};
use crate::policy::Policy;
use crate::verdict::Red;

/// The files of a scratch copy that a report can speak of.
pub struct Sources<'a> {
    policy: &'a Policy,
    top: &'a Path,
    root: &'a str,
    /// Paths from the top of the repository, by their names without the extension.
    by_stem: HashMap<&'a str, Vec<&'a str>>,
    tests: Vec<&'a str>,
    read: HashMap<String, (String, Vec<Item>)>,
}

impl<'a> Sources<'a> {
    pub fn new(policy: &'a Policy, top: &'a Path, root: &'a str, paths: &'a [String]) -> Self {
        let mut sources = Self {
            policy,
            top,
            root,
            by_stem: HashMap::new(),
            tests: Vec::new(),
            read: HashMap::new(),
        };
        for path in paths {
            let Some(part) = super::claiming(policy, path).and_then(|language| language.part(path))
            else {
                continue;
            };
            sources.by_stem.entry(stem(split(path).1)).or_default().push(path);
            if part == crate::lang::Part::Test
                || split(path).0.split('/').any(crate::lang::is_test_folder)
            {
                sources.tests.push(path);
            }
        }
        sources
    }

    pub fn any_test(&self) -> Option<&'a str> {
        self.tests
            .iter()
            .copied()
            .max_by_key(|path| super::files::part(path) == Some(crate::lang::Part::Test))
    }

    /// A file's text, and its tests where it has a grammar.
    pub fn read(&mut self, path: &str) -> &(String, Vec<Item>) {
        self.read.entry(path.to_owned()).or_insert_with(|| {
            let text =
                String::from_utf8_lossy(&std::fs::read(self.top.join(path)).unwrap_or_default())
                    .into_owned();
            let outline =
                super::claiming(self.policy, path).and_then(|it| it.outline(path, &text, true));
            let mut items = outline.map(|outline| outline.items).unwrap_or_default();
            items.retain(|item| item.role == ItemRole::Test);
            (text, items)
        })
    }

    /// The tests of a run that ended with `exit_code`.
    pub fn observed(&mut self, records: &[Record], exit_code: i32) -> Vec<Observed> {
        let mut counts: HashMap<String, usize> = HashMap::new();
        let mut observe = |record: &Record| {
            let mut case = self.case(record);
            let count = counts.entry(case.id.clone()).or_default();
            *count += 1;
            if *count > 1 {
                case.id = format!("{} #{count}", case.id);
            }
            let outcome = match record.status {
                Status::Passed => Outcome::Passed,
                Status::Skipped => Outcome::Skipped,
                _ => Outcome::Failed(Failure {
                    kind: kind(record),
                    exit_code,
                    output: record.detail.trim().to_owned(),
                }),
            };
            Observed { case, outcome, took: record.took, reach: Reach::default() }
        };
        records.iter().map(&mut observe).collect()
    }

    fn case(&mut self, record: &Record) -> Case {
        let Record { class, name, file, .. } = record;
        if is_load_error(record)
            && let Some(path) = self.of_class(name)
        {
            return Case { id: path.clone(), path, name: String::new() };
        }
        let path =
            self.of_path(file).or_else(|| self.of_path(class)).or_else(|| self.of_class(class));
        let path = path.or_else(|| self.of_title(name)).unwrap_or_else(|| join(self.root, class));
        // The class is left out where it says no more than the path or the name does.
        let own = class.rsplit_once(stem(split(&path).1)).map_or(class.as_str(), |(_, rest)| rest);
        let is_module = !class.contains(' ') && class.contains(['.', '/', '\\']) || file.is_empty();
        let own = if is_module { own.trim_start_matches(['.', '$']) } else { class };
        let said = own == extension(&path) || name.starts_with(own) || name.ends_with(own);
        let title = if said { name.clone() } else { format!("{own} {name}") };
        let name = item_of(&self.read(&path).1, &title)
            .map_or_else(|| title.clone(), |item| item.name.clone());
        Case { id: format!("{path}::{title}"), path, name }
    }

    /// The file that a runner or a compiler names: in full, from its folder, or from a module's.
    fn of_path(&self, written: &str) -> Option<String> {
        let written = written.trim_start_matches("file://");
        let relative = Path::new(written).strip_prefix(self.top).ok().and_then(Path::to_str);
        let known = self.by_stem.get(stem(split(written).1))?;
        let written = written.trim_start_matches("./");
        let exact = relative.map_or_else(|| join(self.root, written), str::to_owned);
        let ending = format!("/{written}");
        let found = known
            .iter()
            .find(|path| **path == exact)
            .or_else(|| known.iter().find(|path| path.ends_with(&ending)));
        found.map(|&path| path.to_owned())
    }

    /// The file for a name such as `shop.CartTest$Cents` or `tests.test_cart.TestTotal`: the one
    /// whose path ends with the most of it.
    fn of_class(&self, class: &str) -> Option<String> {
        let parts: Vec<&str> =
            class.split(['.', '$', '+', '\\', ':']).filter(|part| !part.is_empty()).collect();
        let candidates = (0..parts.len()).flat_map(|last| {
            let known = self.by_stem.get(parts[last]).into_iter().flatten();
            let outer = &parts[..last];
            known.map(move |&path| {
                let folders = split(path).0.rsplit('/').zip(outer.iter().rev());
                (self.tests.contains(&path), folders.take_while(|(a, b)| a == *b).count(), path)
            })
        });
        // A suite is often titled after the module that it tests.
        candidates.max().filter(|(is_test, ..)| *is_test).map(|(.., path)| path.to_owned())
    }

    /// The test file that holds a title, if only one does.
    fn of_title(&mut self, title: &str) -> Option<String> {
        let title = without_parameters(title);
        let holders: Vec<&str> = self
            .tests
            .clone()
            .into_iter()
            .filter(|path| self.read(path).0.contains(title))
            .take(2)
            .collect();
        if let [only] = holders[..] { Some(only.to_owned()) } else { None }
    }

    /// Each `PATH:LINE` in a command's output, as javac, Maven, Kotlin, C#, Node, Ruby and Python
    /// write it, with the text of that line.
    pub fn errors(&mut self, output: &str) -> Vec<BuildError> {
        static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#"([^\s()\[\]"']+\.\w+)(?::\[?|\(|", line | on line )(\d+)"#).ok()
        });
        let mut errors = Vec::new();
        for line in output
            .lines()
            .filter(|line| !line.to_lowercase().contains("warning") && !line.starts_with("w: "))
        {
            let Some((_, [file, row])) =
                PLACE.as_ref().and_then(|it| it.captures(line)).map(|it| it.extract())
            else {
                continue;
            };
            if let (Some(path), Ok(row)) = (self.of_path(file), row.parse()) {
                let span = first_word(&self.read(&path).0, row);
                errors.push(BuildError {
                    places: vec![(path, span)],
                    message: line.trim().to_owned(),
                });
            }
        }
        errors
    }
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn first_word(text: &str, row: usize) -> Span {
    let start: usize = text.split_inclusive('\n').take(row.saturating_sub(1)).map(str::len).sum();
    let at = text.len() - text[start..].trim_start().len();
    at..text.ceil_char_boundary(at + 1)
}

/// pytest reports a file that it cannot import as a case.
pub fn is_load_error(record: &Record) -> bool {
    record.status == Status::Error && record.detail.starts_with("collection failure")
}

fn without_parameters(title: &str) -> &str {
    title
        .split(['(', '[', '{'])
        .next()
        .filter(|start| !start.is_empty())
        .unwrap_or(title)
        .trim_end()
}

/// The longest of `items` whose words end `title`. Runners join the parts of a name in many ways.
fn item_of<'i>(items: &'i [Item], title: &str) -> Option<&'i Item> {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect()
    };
    [title, without_parameters(title)].map(words).iter().find_map(|title| {
        let fitting = items
            .iter()
            .map(|item| (words(&item.name), item))
            .filter(|(own, _)| !own.is_empty() && title.ends_with(own));
        fitting.max_by_key(|(own, _)| own.len()).map(|(_, item)| item)
    })
}

/// Most runners write every kind of fault as a `failure`, so its words have to tell.
fn kind(record: &Record) -> Red {
    const MISSING: [&str; 17] = [
        "is not a function",
        "is not defined",
        "is not a constructor",
        "Cannot find module",
        "NameError",
        "NoMethodError",
        "wrong number of arguments",
        "unknown keyword",
        "ImportError",
        "ModuleNotFoundError",
        "has no attribute",
        "unexpected keyword argument",
        "NoSuchMethod",
        "NoClassDefFound",
        "ClassNotFound",
        "Call to undefined",
        "UndefinedFunctionError",
    ];
    let mut words = record.detail.split(|c: char| !c.is_alphanumeric());
    let raised = words.clone().any(|word| word.ends_with("Error") || word.ends_with("Exception"));
    let asserted = words.any(|word| {
        word.contains("Assertion") || word.starts_with("Expectation") || word == "ComparisonFailure"
    });
    if MISSING.iter().any(|words| record.detail.contains(words)) {
        Red::MissingSymbol
    } else if record.status == Status::Failure && (asserted || !raised) {
        Red::Assertion
    } else {
        Red::Error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_is_traced_to_its_file_as_each_runner_names_it() {
        let policy: Policy =
            toml::from_str("[[runner]]\ncommand = 'x'\nreport = 'r.xml'\nroot = 'app'").unwrap();
        let paths = [
            "app/a/src/test/java/shop/CartTest.java",
            "app/a/src/test/java/other/CartTest.java",
            "app/spec/cart_spec.rb",
            "app/tests/test_cart.py",
            "app/test/cart.js",
            "app/lib/cart.js",
        ]
        .map(str::to_owned);
        let mut sources = Sources::new(&policy, "/none".as_ref(), "app", &paths);
        for (class, name, file, id) in [
            ("shop.CartTest", "adds()", "", "app/a/src/test/java/shop/CartTest.java::adds()"),
            (
                "other.CartTest$Cents",
                "adds",
                "",
                "app/a/src/test/java/other/CartTest.java::Cents adds",
            ),
            (
                "spec.cart_spec",
                "Cart adds",
                "./spec/cart_spec.rb",
                "app/spec/cart_spec.rb::Cart adds",
            ),
            ("./spec/cart_spec.rb", "Cart adds", "", "app/spec/cart_spec.rb::Cart adds"),
            (
                "tests.test_cart.TestSum",
                "test_a[1]",
                "",
                "app/tests/test_cart.py::TestSum test_a[1]",
            ),
            ("cart total", "adds", "/none/app/test/cart.js", "app/test/cart.js::cart total adds"),
            (
                "adds",
                "cart total adds",
                "/none/app/test/cart.js",
                "app/test/cart.js::cart total adds",
            ),
        ] {
            let record = Record {
                class: class.into(),
                name: name.into(),
                file: file.into(),
                ..Record::default()
            };
            assert_eq!(sources.case(&record).id, id);
        }
    }
}
