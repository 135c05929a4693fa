//! From words to arguments: braces, variables, substitutions and splitting. File patterns are left
//! as they are, and matched only for a loop or for a program that writes files.

use anyhow::Result;

use super::state::{Flow, State};
use super::{Session, UNKNOWN, is_known};
use crate::hook::shell::{Node, Part, Word};
use crate::policy::enforcement::wildcard;

const MAX_ALTERNATIVES: usize = 256;
/// Patterns are tried on every prefix or suffix of a value, so only on short ones.
const MAX_TRIMMED: usize = 256;

#[derive(Clone, PartialEq)]
enum Piece {
    Kept(String),
    /// The unquoted result of an expansion, which is split at white space.
    Split(String),
    /// The boundary between two items of `"$@"`.
    Gap,
    /// An unquoted `{`, `,` or `}`.
    Brace(char),
}

impl Session {
    /// The arguments that words become.
    pub fn fields(&mut self, words: &[Word], state: &mut State) -> Result<Vec<String>> {
        let mut fields = Vec::new();
        for word in words {
            for pieces in alternatives(self.pieces(word, state)?) {
                let before = fields.len();
                split(pieces, &mut fields);
                self.spend(fields[before..].iter().map(|it| it.len() + 16).sum())?;
            }
        }
        Ok(fields)
    }

    /// A word as one string, as in an assignment.
    pub fn text(&mut self, word: &[Part], state: &mut State) -> Result<String> {
        let text = |piece| match piece {
            Piece::Kept(text) | Piece::Split(text) => text,
            Piece::Gap => " ".to_owned(),
            Piece::Brace(c) => c.to_string(),
        };
        Ok(self.pieces(word, state)?.into_iter().map(text).collect())
    }

    fn pieces(&mut self, word: &[Part], state: &mut State) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for (at, part) in word.iter().enumerate() {
            let (values, quoted) = match part {
                Part::Text { text, quoted: false } => {
                    self.spend(text.len())?;
                    unquoted(text, at == 0, state, &mut pieces);
                    continue;
                }
                Part::Text { text, .. } => (vec![text.clone()], true),
                Part::Variable { name, index, operation, quoted } => {
                    (self.parameter(name, index.as_deref(), operation.as_ref(), state)?, *quoted)
                }
                Part::Output { command, quoted } => {
                    (vec![self.output(command, state)?.trim_end_matches('\n').to_owned()], *quoted)
                }
                Part::Process(command) => {
                    let (text, path) =
                        (self.output(command, state)?, format!("/dev/fd/-{}", self.budget));
                    self.written.insert(path.clone().into(), text);
                    (vec![path], true)
                }
                Part::Opaque(inner) => {
                    (vec![self.text(inner, state).map(|_| UNKNOWN.to_owned())?], true)
                }
            };
            for (at, value) in values.into_iter().enumerate() {
                self.spend(value.len() + 16)?;
                pieces.extend((at > 0).then_some(Piece::Gap));
                pieces.push(if quoted { Piece::Kept(value) } else { Piece::Split(value) });
            }
        }
        Ok(pieces)
    }

    /// What a substitution prints.
    fn output(&mut self, command: &Node, state: &mut State) -> Result<String> {
        let listening = State { output: Some(String::new()), ..state.clone() };
        let mut paths = self.subshell(listening, |session, state| session.run(command, state))?;
        paths.retain(|path| path.flow != Flow::Mishap);
        let Some(first) = paths.first() else { return Ok(UNKNOWN.to_owned()) };
        state.world = first.world.clone();
        let printed =
            first.output.clone().filter(|_| paths.iter().all(|it| it.output == first.output));
        Ok(printed.unwrap_or_else(|| UNKNOWN.to_owned()))
    }

    fn parameter(
        &mut self,
        name: &str,
        index: Option<&str>,
        operation: Option<&(&str, Word)>,
        state: &mut State,
    ) -> Result<Vec<String>> {
        let values = lookup(name, index, state);
        // An agent's shell may keep variables from earlier calls. A script starts afresh.
        let or_unset = |values: Option<Vec<String>>, in_script: bool| {
            values.unwrap_or_else(|| vec![if in_script { "" } else { UNKNOWN }.to_owned()])
        };
        let Some((operator, operand)) = operation else {
            return Ok(or_unset(values, self.in_script));
        };
        let operand = self.text(operand, state)?;
        let is_set = values
            .as_ref()
            .is_some_and(|it| !operator.starts_with(':') || it.iter().any(|it| !it.is_empty()));
        Ok(match (operator.trim_start_matches(':'), is_set) {
            ("=", false) => {
                state.set(name, &operand);
                vec![operand]
            }
            ("-", false) | ("+", true) => vec![operand],
            ("+", false) => vec![String::new()],
            ("-" | "=" | "?", _) => or_unset(values, false),
            (operator, _) => {
                let values = or_unset(values, self.in_script);
                self.spend(values.len() * MAX_TRIMMED * operand.len())?;
                values
                    .iter()
                    .map(|it| edited(it, operator, &operand).unwrap_or_else(|| UNKNOWN.to_owned()))
                    .collect()
            }
        })
    }
}

fn lookup(name: &str, index: Option<&str>, state: &State) -> Option<Vec<String>> {
    let (arguments, list) = (state.shell.variables.get("@"), state.shell.variables.get(name));
    let nth = |list: &[String], at: usize| Some(vec![list.get(at).cloned().unwrap_or_default()]);
    match (name, name.parse::<usize>(), index) {
        ("@", ..) => arguments.map(|it| it.to_vec()),
        ("*", ..) => arguments.map(|it| vec![it.join(" ")]),
        ("#", ..) => arguments.map(|it| vec![it.len().to_string()]),
        (_, Ok(number @ 1..), _) => nth(arguments?, number - 1),
        ("PWD", ..) if !state.shell.is_lost => {
            Some(vec![state.shell.folder.to_string_lossy().into_owned()])
        }
        ("?" | "$" | "!" | "-" | "PWD" | "RANDOM" | "SECONDS", ..) => {
            Some(vec![UNKNOWN.to_owned()])
        }
        (.., Some("@" | "*")) => list.map(|it| it.to_vec()),
        (.., Some(index)) => {
            index.parse().ok().map_or(Some(vec![UNKNOWN.to_owned()]), |at| nth(list?, at))
        }
        _ if list.is_some_and(|it| it.is_empty()) => Some(vec![String::new()]),
        _ => state.variable(name).map(|value| vec![value]),
    }
}

/// `${value#pattern}` and its kin, or `None` if that cannot be worked out.
fn edited(value: &str, operator: &str, operand: &str) -> Option<String> {
    if !is_known(value) || operand.contains(['\0', '[']) || value.len() > MAX_TRIMMED {
        return None;
    }
    if operator.starts_with('/') {
        let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
        let times = if operator == "//" { usize::MAX } else { 1 };
        return (!old.is_empty() && !old.contains(['*', '?', '#', '%']))
            .then(|| value.replacen(old, new, times));
    }
    let mut cuts: Vec<usize> =
        value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    let kept = cuts.into_iter().map(|at| value.split_at(at)).find_map(|(start, end)| {
        if operator.starts_with('#') {
            wildcard(operand, start).then_some(end)
        } else {
            wildcard(operand, end).then_some(start)
        }
    });
    Some(kept.unwrap_or(value).to_owned())
}

fn unquoted(mut text: &str, is_first: bool, state: &State, pieces: &mut Vec<Piece>) {
    if let Some(rest) =
        text.strip_prefix('~').filter(|it| is_first && (it.is_empty() || it.starts_with('/')))
    {
        pieces.push(Piece::Kept(state.variable("HOME").unwrap_or_else(|| UNKNOWN.to_owned())));
        text = rest;
    }
    for run in text.split_inclusive(['{', ',', '}']) {
        let plain = run.trim_end_matches(['{', ',', '}']);
        pieces.extend((!plain.is_empty()).then(|| Piece::Kept(plain.to_owned())));
        pieces.extend(run[plain.len()..].chars().map(Piece::Brace));
    }
}

/// The words that `a{b,c}` stands for. A range, or too many, gives one that is unknown.
fn alternatives(pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    let (mut open, mut done) = (vec![pieces], Vec::new());
    while let Some(pieces) = open.pop() {
        let Some(marks) = innermost_list(&pieces) else {
            done.push(pieces);
            continue;
        };
        if (open.len() + done.len() + marks.len()).max(pieces.len()) > MAX_ALTERNATIVES {
            return vec![vec![Piece::Kept(UNKNOWN.to_owned())]];
        }
        let (before, after) = (&pieces[..marks[0]], &pieces[marks[marks.len() - 1] + 1..]);
        let range = [Piece::Kept(UNKNOWN.to_owned())];
        for pair in marks.windows(2).rev() {
            let middle = if marks.len() == 2 { &range } else { &pieces[pair[0] + 1..pair[1]] };
            open.push([before, middle, after].concat());
        }
    }
    done
}

/// Where the opening brace, the commas and the closing brace of a list or a range are.
fn innermost_list(pieces: &[Piece]) -> Option<Vec<usize>> {
    let mut marks = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Brace('{') => marks = vec![at],
            Piece::Brace(',') if !marks.is_empty() => marks.push(at),
            Piece::Brace('}') if !marks.is_empty() => {
                if marks.len() > 1
                    || matches!(&pieces[at - 1], Piece::Kept(text) if text.contains(".."))
                {
                    marks.push(at);
                    return Some(marks);
                }
                marks.clear();
            }
            _ => {}
        }
    }
    None
}

fn split(pieces: Vec<Piece>, fields: &mut Vec<String>) {
    let mut field: Option<String> = None;
    for piece in pieces {
        match piece {
            Piece::Kept(text) => field.get_or_insert_default().push_str(&text),
            Piece::Brace(c) => field.get_or_insert_default().push(c),
            Piece::Gap => fields.extend(field.take()),
            Piece::Split(text) => {
                for c in text.chars() {
                    if matches!(c, ' ' | '\t' | '\n') {
                        fields.extend(field.take());
                    } else {
                        field.get_or_insert_default().push(c);
                    }
                }
            }
        }
    }
    fields.extend(field);
}
