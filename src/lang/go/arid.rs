//! Go code that tests have no reason to pin: logging, prose, sizing hints and housekeeping.

use tree_sitter::Node;

use super::tokens::{discards, holds, is_number, is_string, listed, statements};
use crate::lang::tree::{Builder, children};

/// Fields that hold help text or tuning.
const KEYS: [&str; 12] = [
    "Short",
    "Long",
    "Usage",
    "UsageText",
    "Use",
    "Example",
    "Description",
    "Help",
    "Summary",
    "Deprecated",
    "Msg",
    "Message",
];
const LEVELS: [&str; 9] =
    ["print", "debug", "info", "warn", "error", "trace", "log", "msg", "send"];
/// Without one of these calls a program leaks, races or is slower, which no assertion shows.
const HOUSEKEEPING: [&str; 13] = [
    "Close",
    "Lock",
    "Unlock",
    "RLock",
    "RUnlock",
    "Stop",
    "Grow",
    "Helper",
    "Gosched",
    "Sync",
    "KeepAlive",
    "Sleep",
    "cancel",
];

/// What a call's name has before and after its last dot.
fn callee<'a>(builder: &Builder<'a>, call: Node) -> (&'a str, &'a str) {
    let name = builder.field(call, "function");
    name.rsplit_once('.').map_or(("", name), |(owner, name)| (owner, name.trim_start()))
}

fn call_of<'t>(builder: &Builder, statement: Node<'t>) -> Option<Node<'t>> {
    if discards(statement, builder.text) {
        return listed(statement, "right").pop();
    }
    let calls = matches!(statement.kind(), "expression_statement" | "defer_statement");
    statement.named_child(0).filter(|call| calls && call.kind() == "call_expression")
}

fn is_logger(owner: &str) -> bool {
    owner.to_lowercase().split(['.', '(', ')']).map(str::trim).any(|word| {
        matches!(word, "log" | "slog" | "klog" | "glog" | "logrus" | "zap")
            || word.ends_with("logger")
    })
}

/// A statement that only logs, or an `if` around such statements.
pub fn is_logging(builder: &Builder, statement: Node) -> bool {
    if statement.kind() == "if_statement" {
        let field = |name| statement.child_by_field_name(name);
        let body = field("consequence").map(statements).unwrap_or_default();
        return field("initializer").or(field("alternative")).is_none()
            && !body.is_empty()
            && body.into_iter().all(|inner| is_logging(builder, inner));
    }
    call_of(builder, statement).is_some_and(|call| {
        let (owner, name) = callee(builder, call);
        let name = name.to_lowercase();
        let target = listed(call, "arguments").first().map_or("", |it| builder.of(*it));
        let is_last_word =
            || statement.next_named_sibling().is_some_and(|next| is_panic(builder, next));
        owner == "fmt" && name.starts_with("fprint") && (target == "os.Stderr" || is_last_word())
            || is_logger(owner) && LEVELS.iter().any(|level| name.starts_with(level))
            || matches!(name.as_str(), "logf" | "debugf" | "tracef")
    })
}

pub fn is_housekeeping(builder: &Builder, statement: Node) -> bool {
    call_of(builder, statement).is_some_and(|call| {
        let (owner, name) = callee(builder, call);
        HOUSEKEEPING.contains(&name) || name == "Put" && owner.to_lowercase().ends_with("pool")
    })
}

/// An assignment to `_`, or of an empty slice, which works as `nil` does.
pub fn changes_nothing(builder: &Builder, assignment: Node) -> bool {
    let value = builder.field(assignment, "right");
    builder.field(assignment, "left").split(',').all(|target| target.trim() == "_")
        && !value.ends_with(')')
        || value.starts_with("make([]")
            && value.split(',').nth(1).is_some_and(|it| it.trim_matches([' ', ')']) == "0")
}

/// Whether a variable of this lower-case name is declared with a version, help or a message.
pub fn is_prose(name: &str, values: &[Node]) -> bool {
    let is_text = |&value: &Node| {
        is_string(value)
            || name.ends_with("msg")
                && value.kind() == "call_expression"
                && listed(value, "arguments").first().is_some_and(|it| is_string(*it))
    };
    ["version", "usage", "help", "msg"].iter().any(|it| name.ends_with(it))
        && values.iter().all(is_text)
}

/// Whether a function of this name reports a failure.
fn complains(name: &str) -> bool {
    let name = name.to_lowercase();
    ["panic", "fatal", "fail", "error", "warn", "abort"].iter().any(|word| name.contains(word))
        || name.ends_with("err")
        || name.ends_with("errf")
}

pub fn is_panic(builder: &Builder, statement: Node) -> bool {
    call_of(builder, statement).is_some_and(|call| callee(builder, call) == ("", "panic"))
}

/// An `if` that only panics, which is how Go asserts.
pub fn asserts(builder: &Builder, branch: Node) -> bool {
    let body = branch.child_by_field_name("consequence").map(statements).unwrap_or_default();
    let prepares = |&it: &Node| is_logging(builder, it) || it.kind() == "short_var_declaration";
    body.split_last()
        .is_some_and(|(&last, before)| is_panic(builder, last) && before.iter().all(prepares))
}

/// `if err != nil { return err }`, with any wrapping and logging. Other languages do this unwritten,
/// and so have no mutants for it.
pub fn passes_an_error_on(builder: &Builder, branch: Node) -> bool {
    let Some(error) = builder.field(branch, "condition").strip_suffix(" != nil") else {
        return false;
    };
    let body = branch.child_by_field_name("consequence").map(statements).unwrap_or_default();
    let Some((&last, before)) = body.split_last() else { return false };
    let names_it =
        |node: Node| holds(node, &|it| it.kind() == "identifier" && builder.of(it) == error);
    let gives_up = match (last.kind(), call_of(builder, last)) {
        ("return_statement", _) => {
            let values = children(last).into_iter().flat_map(children);
            values.last().is_none_or(|value| names_it(value) || makes_an_error(builder, value))
        }
        (_, Some(call)) => {
            let name = callee(builder, call).1;
            name == "Exit" || complains(name) && names_it(call)
        }
        ("assignment_statement", _) => {
            builder.field(last, "left") == error && listed(last, "right").into_iter().all(names_it)
        }
        _ => false,
    };
    let reports = |&statement: &Node| {
        is_logging(builder, statement)
            || is_housekeeping(builder, statement)
            || builder.of(statement).starts_with("fmt.") && names_it(statement)
    };
    is_error_name(error) && gives_up && before.iter().all(reports)
}

fn is_error_name(name: &str) -> bool {
    name.chars().all(char::is_alphanumeric)
        && (name.starts_with("err")
            || name.ends_with("err")
            || name.ends_with("Err")
            || name == "e")
}

/// Whether a value is surely an error, and not nil.
pub fn makes_an_error(builder: &Builder, value: Node) -> bool {
    let name = builder.of(value).split(['(', '{']).next().unwrap_or("");
    let last = name.rsplit('.').next().unwrap_or(name);
    name.starts_with("errors.")
        || last.ends_with("Errorf")
        || last.ends_with("Error")
        || last.starts_with("Err")
        || last.strip_prefix("err").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// Whether an argument is prose, a capacity or a delay.
pub fn is_arid_argument(builder: &Builder, call: Node, index: usize, arguments: &[Node]) -> bool {
    let (owner, name) = callee(builder, call);
    let is_text = || holds(arguments[index], &is_string);
    match (owner, name) {
        ("", "make") => index == 2 || index == 1 && arguments[0].kind() != "slice_type",
        ("", "panic")
        | ("time", "Sleep")
        | (
            _,
            "Grow" | "NewReaderSize" | "NewWriterSize" | "Errorf" | "errorf" | "Wrapf" | "Fatal"
            | "Fatalf",
        ) => true,
        ("errors", _) => is_text(),
        ("fmt", _) if builder.of(arguments[0]) == "os.Stderr" => true,
        _ if complains(name) => is_text(),
        // The last argument of a flag is its help.
        _ => {
            let flags = owner.to_lowercase().contains("flag") || owner == "fs";
            flags && index >= 2 && index + 1 == arguments.len() && is_text()
        }
    }
}

/// Whether an argument is a number whose neighbours mean the same or nothing: a size in bits, or
/// a file's mode.
pub fn is_fixed_argument(builder: &Builder, call: Node, argument: Node) -> bool {
    let (owner, text) = (callee(builder, call).0, builder.of(argument));
    is_number(argument)
        && (owner == "strconv" && matches!(text, "32" | "64")
            || text.len() >= 4 && text.starts_with('0') && !text.contains(['x', 'X', '.', 'b']))
}

pub fn is_arid_element(builder: &Builder, element: Node) -> bool {
    let key = builder.field(element, "key");
    let is_prose = || {
        listed(element, "value")
            .into_iter()
            .any(|value| value.kind() != "func_literal" && holds(value, &is_string))
    };
    key.ends_with("Timeout") || KEYS.contains(&key) && is_prose()
}
