//! Whether one row accounts for its rule.

use super::files::{File, Miss};
use super::manifest::{Row, Status};
use super::pointer::{Pointer, own_name};
use super::rule::Rule;
use super::search::has_word;
use super::{Account, Phase, Reading, adr, excuse, extension, is_prose};
use crate::evidence::{Outcome, Test};

const CITE: &str =
    "Cite what does the work: `file:PATH#SYMBOL`, `test:PATH::NAME` or `adr:NUMBER`.";
const RUN: &str = "Cite a test that runs and passes, as `test:FILE::NAME`.";
const DECIDE: &str =
    "Cite the ADR, with the status accepted, in which the team chose to depart from this rule.";

/// Why a row does not account for its rule.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: String,
    pub hint: &'static str,
    /// Whether the gate could not find out, as when no test ran.
    pub undecided: bool,
}

impl Fault {
    pub fn new(cause: impl Into<String>, hint: &'static str) -> Self {
        Self { cause: cause.into(), hint, undecided: false }
    }
}

/// What a sound row rests on.
#[derive(Default)]
pub struct Grounds<'a> {
    /// The kinds of evidence, as a rule's `requires` names them.
    pub kinds: Vec<&'static str>,
    /// Whether any of it is more than prose.
    pub has_code: bool,
    texts: Vec<&'a str>,
}

/// Everything that the rows of one phase are judged by.
pub struct Judge<'a> {
    pub facts: &'a Reading,
    pub account: &'a Account,
    pub phase: &'a Phase,
    pub tests: &'a [Test],
}

impl<'a> Judge<'a> {
    pub fn row(&self, row: &Row, rule: &Rule) -> Result<Grounds<'a>, Fault> {
        let pointers = row.pointers.as_deref().map_err(|cause| Fault::new(cause, CITE))?;
        match &row.status {
            Status::Applied => self.applied(row, rule, pointers),
            Status::Deviated => self.deviated(row, pointers),
            Status::NotApplicable => {
                // A reason in angle brackets renders as nothing, and one in emphasis hides its brackets.
                let fault =
                    excuse::fault(&row.evidence.raw).or_else(|| excuse::fault(&row.evidence.text));
                let echoes = row.evidence.text.eq_ignore_ascii_case(&row.slug);
                let Some(fault) = fault.or(echoes.then_some("only repeats the rule's name")) else {
                    return Ok(Grounds::default());
                };
                let hint =
                    "Say what this project lacks that the rule is about, such as `no cache`.";
                Err(Fault::new(format!("the reason for n/a {fault}"), hint))
            }
            Status::Other(status) => {
                let cause = match status.as_str() {
                    "" => "the row has no status".to_owned(),
                    _ if status.starts_with("proposed") => format!("`{status}` is not ratified"),
                    _ => format!("`{status}` is not a status"),
                };
                Err(Fault::new(
                    cause,
                    "Give it the status applied, deviated or n/a, with its evidence.",
                ))
            }
        }
    }

    fn applied(&self, row: &Row, rule: &Rule, pointers: &[Pointer]) -> Result<Grounds<'a>, Fault> {
        let text = &row.evidence.raw;
        let inside = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if inside.is_some_and(|inside| inside.contains(' ') && !inside.contains(']')) {
            return Err(Fault::new("the evidence is a bracketed placeholder", CITE));
        }
        let grounds = self.grounds(pointers.iter())?;
        if grounds.texts.is_empty() {
            return Err(Fault::new(
                "applied, but the evidence cites nothing that can be checked",
                CITE,
            ));
        }
        match &rule.signature {
            Some(signature) if !grounds.texts.iter().any(|text| signature.is_match(text)) => {
                Err(Fault::new(
                    format!("no cited file matches the rule's signature `{signature}`"),
                    CITE,
                ))
            }
            _ => Ok(grounds),
        }
    }

    fn deviated(&self, row: &Row, pointers: &[Pointer]) -> Result<Grounds<'a>, Fault> {
        let mut first_fault = None;
        for pointer in pointers {
            let Pointer::Adr(number) = pointer else { continue };
            match self.adr(*number, Some(&row.slug)) {
                // Other records may be mentioned as history, but files and tests must hold.
                Ok(_) => {
                    return self.grounds(
                        pointers.iter().filter(|it| *it == pointer || !it.path().is_empty()),
                    );
                }
                Err(cause) => drop(first_fault.get_or_insert(format!("{pointer} {cause}"))),
            }
        }
        Err(Fault::new(
            first_fault.unwrap_or_else(|| "deviated, but no ADR is cited".to_owned()),
            DECIDE,
        ))
    }

    /// Every pointer must hold.
    fn grounds<'p>(
        &self,
        pointers: impl Iterator<Item = &'p Pointer> + Clone,
    ) -> Result<Grounds<'a>, Fault> {
        let typed =
            pointers.clone().any(|it| matches!(it, Pointer::File { .. } | Pointer::Test { .. }));
        let mut grounds = Grounds::default();
        for pointer in pointers {
            let added = self.add(pointer, typed, &mut grounds);
            added.map_err(|fault| Fault {
                cause: format!("`{pointer}` {}", fault.cause),
                ..fault
            })?;
        }
        Ok(grounds)
    }

    fn add(&self, pointer: &Pointer, typed: bool, grounds: &mut Grounds<'a>) -> Result<(), Fault> {
        if let Some(name) = pointer.name_in_report() {
            let name = name.rsplit("::").next().unwrap_or(name);
            let tests = self.passed(None, Some(name), !self.facts.test_files.is_empty())?;
            grounds.texts.extend(tests.iter().map(|test| test.text.as_str()));
            grounds.kinds.push("junit");
            grounds.has_code = true;
            return Ok(());
        }
        if let Pointer::Adr(number) = pointer {
            let file = self.adr(*number, None).map_err(|cause| Fault::new(cause, CITE))?;
            grounds.texts.push(file.substance());
            grounds.kinds.push("adr");
            return Ok(());
        }
        let entry = match (self.account.resolve(&self.facts.files, self.phase, pointer), pointer) {
            (Ok(entry), _) => entry,
            // Beside typed pointers a path is prose, and so is `Node.js` anywhere.
            (Err(_), Pointer::Bare(word)) if typed || !word.contains('/') => return Ok(()),
            (Err(miss), _) => return Err(Fault::new(miss.to_string(), CITE)),
        };
        let path = entry.path.as_str();
        let refuse = |cause: &str| Err(Fault::new(cause, CITE));
        let settings = &self.account.settings;
        if path == self.phase.path {
            return refuse("is the manifest itself");
        } else if settings.is_among_rules(path) || self.account.rules.blobs.contains(&entry.blob) {
            return refuse("is a rule, which cannot be its own evidence");
        } else if path == settings.exceptions {
            return refuse("is the list of exceptions");
        }
        let file = self.facts.files.get(path).ok_or(Fault::new(Miss::Absent.to_string(), CITE))?;
        if file.substance().trim().is_empty() {
            return refuse("is empty, or holds only conformance rows");
        }
        let (line, symbol) = match pointer {
            Pointer::File { line, symbol, .. } => (*line, symbol.as_deref()),
            _ => (None, None),
        };
        if settings.is_manifest(path) && symbol.is_none() {
            return refuse("is another manifest, and names no passage of it");
        }
        if let Pointer::Test { name, .. } = pointer {
            if is_prose(path) || extension(path) == "xml" {
                return Err(Fault::new("is a document, not a test", RUN));
            }
            let defined =
                name.as_deref().is_none_or(|name| has_word(file.code(), own_name(name), "_"));
            self.passed(Some(path), name.as_deref(), defined)?;
            grounds.kinds.push("junit");
        } else if let Some(cause) = fault_in(file, line, symbol) {
            return refuse(&cause);
        }
        grounds.kinds.extend(file.report().map(|report| report.kind));
        grounds.has_code |= !is_prose(path);
        grounds.texts.push(file.substance());
        Ok(())
    }

    /// The tests of that file and name, if the gate saw them pass. `may_exist` is false when
    /// the source alone shows that there is no such test.
    fn passed(
        &self,
        path: Option<&str>,
        name: Option<&str>,
        may_exist: bool,
    ) -> Result<Vec<&'a Test>, Fault> {
        let is_cited = |test: &&Test| {
            path.is_none_or(|path| test.path == path)
                && name.is_none_or(|name| is_named(test, name))
        };
        let mut tests: Vec<&Test> = self.tests.iter().filter(is_cited).collect();
        if name.is_none() && tests.iter().any(|test| test.outcome == Outcome::Passed) {
            tests.retain(|test| test.outcome != Outcome::Skipped);
        }
        if let Some(test) = tests.iter().find(|test| test.outcome != Outcome::Passed) {
            let what = if test.outcome == Outcome::Skipped { "was skipped" } else { "failed" };
            Err(Fault::new(format!("did not pass: {} {what}", test.id), RUN))
        } else if self.tests.is_empty() && may_exist {
            Err(Fault {
                undecided: true,
                ..Fault::new("was not seen to pass, because no test ran", RUN)
            })
        } else if tests.is_empty() {
            Err(Fault::new("names no test that the gate saw run", RUN))
        } else {
            Ok(tests)
        }
    }

    fn adr(&self, number: u32, slug: Option<&str>) -> Result<&'a File, String> {
        let files = &self.facts.files;
        let file = match adr::find(files, &self.account.settings, number)[..] {
            _ if number == 0 => return Err("is the template".to_owned()),
            [one] => files.get(&one.path),
            [] => None,
            [one, other, ..] => {
                return Err(format!(
                    "is ambiguous: {} and {} share the number",
                    one.path, other.path
                ));
            }
        };
        let file = file.ok_or("is in no folder of ADRs")?;
        adr::fault(file.substance(), slug).map_or(Ok(file), Err)
    }
}

/// What keeps a file from bearing out a line and a symbol.
fn fault_in(file: &File, line: Option<usize>, symbol: Option<&str>) -> Option<String> {
    if line.is_some_and(|line| line == 0 || file.text.lines().nth(line - 1).is_none()) {
        return Some("names a line that the file does not have".to_owned());
    }
    if let Some(report) = file.report() {
        return report.fault(symbol);
    }
    let symbol = symbol?;
    // A phrase may well be a comment. A name in one is what a rename leaves behind.
    let text = if symbol.contains(' ') { file.substance() } else { file.code() };
    if has_word(text, symbol, "_") {
        None
    } else if has_word(file.substance(), symbol, "_") {
        Some("names a symbol that stands only in a comment".to_owned())
    } else {
        Some("names a symbol that is not in the file".to_owned())
    }
}

/// Whether `name` is the test's, that of a group around it, or either without parameters.
fn is_named(test: &Test, name: &str) -> bool {
    let id = test.id.strip_prefix(&test.path).unwrap_or(&test.id);
    let [id, name] = [id, name].map(|text| text.replace(" > ", "::"));
    id.match_indices(&name).any(|(at, _)| {
        let (before, after) = (&id[..at], &id[at + name.len()..]);
        (before.is_empty() || before.ends_with("::"))
            && (after.is_empty() || after.starts_with("::") || after.starts_with(['[', '/']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::Edit;

    #[test]
    fn a_name_matches_whole_parts_of_a_tests_id() {
        let named = |id: &str, name| {
            let test = Test {
                id: format!("t::{id}"),
                path: "t".to_owned(),
                line: None,
                text: String::new(),
                edit: Edit::Unchanged,
                outcome: Outcome::Passed,
                reaches_change: false,
                on_base: None,
                kill: None,
            };
            is_named(&test, name)
        };
        for name in ["test_pay", "Cart", "Cart::test_pay", "test_pay[1]"] {
            assert!(named("Cart::test_pay[1]", name), "{name}");
        }
        for name in ["pay", "test_pa", "Car", "test_pay[2]", "t"] {
            assert!(!named("Cart::test_pay[1]", name), "{name}");
        }
        assert!(named("cart > pays once", "pays once") && named("TestPay/twice", "TestPay"));
        assert!(!named("cart > pays once only", "pays once"));
    }
}
