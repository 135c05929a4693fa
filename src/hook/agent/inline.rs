//! Code handed to an interpreter on the command line. It is not parsed: only the literal arguments
//! of calls that start a process or change a file are picked out. Text within strings stays text.

use super::UNKNOWN;
use super::options::is_among;
use crate::hook::shell::unescape;

const STARTERS: &str = "system popen Popen run call check_call check_output getoutput execvp \
    exec execSync execFile execFileSync spawn spawnSync shell_exec";
const CHANGERS: &str = "remove unlink rmtree rename chmod truncate rm rmSync unlinkSync renameSync chmodSync \
    writeFile writeFileSync appendFileSync write_text write_bytes delete rm_f rm_rf";

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// Each is one shell line, or else a program and its arguments.
    pub commands: Vec<Vec<String>>,
    pub files: Vec<String>,
}

#[derive(PartialEq)]
enum Token {
    Name(String),
    Text(String),
    Backticks(String),
    Mark(char),
}

pub fn is_interpreter(name: &str) -> bool {
    is_among(
        name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
        "python py pypy node nodejs perl ruby php",
    )
}

pub fn effects(code: &str, backticks_run: bool) -> Effects {
    let (tokens, mut effects) = (tokens(code), Effects::default());
    for (at, token) in tokens.iter().enumerate() {
        let arguments = || literals(&tokens[at + 1..]);
        match token {
            Token::Backticks(line) if backticks_run => effects.commands.push(vec![line.clone()]),
            Token::Name(name) if is_among(name, STARTERS) => effects.commands.push(arguments()),
            Token::Name(name) if is_among(name, CHANGERS) => match &tokens[..at] {
                // `Path("file").unlink()`
                [
                    ..,
                    Token::Name(maker),
                    Token::Mark('('),
                    Token::Text(path),
                    Token::Mark(')'),
                    Token::Mark('.'),
                ] if maker == "Path" => {
                    effects.files.push(path.clone());
                }
                _ => effects.files.extend(arguments().into_iter().take(1)),
            },
            Token::Name(name) if name == "open" => {
                if let [path, mode, ..] = &arguments()[..]
                    && mode.contains(['w', 'a', '+'])
                {
                    effects.files.push(path.clone());
                }
            }
            _ => {}
        }
    }
    effects.commands.retain(|words| !words.is_empty());
    effects
}

/// The strings that a call's arguments begin with, lists flattened.
fn literals(tokens: &[Token]) -> Vec<String> {
    let (mut found, mut in_list) = (Vec::new(), false);
    for token in tokens.iter().take(200) {
        match token {
            Token::Text(text) | Token::Backticks(text) => found.push(text.clone()),
            Token::Mark('[') => in_list = true,
            Token::Mark('(' | ',') => {}
            Token::Name(_) if in_list && !found.is_empty() => found.push(UNKNOWN.to_owned()),
            _ => break,
        }
    }
    found
}

fn tokens(code: &str) -> Vec<Token> {
    let (mut rest, mut tokens) = (code, Vec::new());
    while let Some(c) = rest.chars().next() {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let length = if is_name(c) {
            let length = rest.find(|c| !is_name(c)).unwrap_or(rest.len());
            let is_prefix =
                is_among(&rest[..length], "f r b") && rest[length..].starts_with(['"', '\'']);
            tokens.extend((!is_prefix).then(|| Token::Name(rest[..length].to_owned())));
            length
        } else if c == '#' || rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(quote) =
            ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|it| rest.starts_with(it))
        {
            let (inside, mut is_escaped) = (&rest[quote.len()..], false);
            let end = inside.char_indices().find(|&(at, c)| {
                let ends = !is_escaped && inside[at..].starts_with(quote);
                is_escaped = !is_escaped && c == '\\';
                ends
            });
            let Some((end, _)) = end else { break };
            let text = unescape(&inside[..end]);
            tokens.push(if c == '`' { Token::Backticks(text) } else { Token::Text(text) });
            end + 2 * quote.len()
        } else {
            tokens.extend((!c.is_whitespace()).then_some(Token::Mark(c)));
            c.len_utf8()
        };
        rest = &rest[length..];
    }
    tokens
}
