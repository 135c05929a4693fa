//! Rust that is left alone: logging, assertions, messages and hints.

use tree_sitter::Node;

use super::syntax::Member;
use crate::lang::outline::words;
use crate::lang::tree::{Builder, children};

/// The name of the function, method or macro that `node` calls.
pub fn called<'a>(builder: &Builder<'a>, node: Node) -> &'a str {
    let path = match node.kind() {
        "call_expression" => builder.field(node, "function"),
        "macro_invocation" => builder.field(node, "macro"),
        _ => "",
    };
    words(path).last().unwrap_or("")
}

pub fn diverges(builder: &Builder, node: Node) -> bool {
    matches!(node.kind(), "return_expression" | "break_expression" | "continue_expression")
        || matches!(called(builder, node), "exit" | "abort" | "panic" | "bail" | "resume_unwind")
}

pub fn is_arid(builder: &Builder, node: Node) -> bool {
    match node.kind() {
        "expression_statement" => node.named_child(0).is_some_and(|inner| is_arid(builder, inner)),
        "macro_invocation" => {
            let name = called(builder, node);
            let logs = matches!(
                name,
                "trace"
                    | "debug"
                    | "info"
                    | "warn"
                    | "error"
                    | "log"
                    | "event"
                    | "span"
                    | "dbg"
                    | "eprint"
                    | "eprintln"
            );
            let gives_up =
                matches!(name, "unreachable" | "unimplemented" | "todo" | "compile_error");
            logs && !has_effect(builder, node)
                || gives_up
                || name.trim_start_matches("debug_").starts_with("assert")
        }
        "if_expression" if node.child_by_field_name("alternative").is_none() => {
            node.child_by_field_name("consequence").is_some_and(|body| does_nothing(builder, body))
        }
        _ => false,
    }
}

/// Whether a macro's input plainly changes something. An author chooses what is called a log.
pub fn has_effect(builder: &Builder, call: Node) -> bool {
    const CHANGING: [&str; 6] = ["pop", "push", "insert", "remove", "drain", "clear"];
    let tokens = builder.outline.tokens_in(&call.byte_range()).iter();
    let tokens: Vec<&str> = tokens.map(|token| &builder.text[token.span.clone()]).collect();
    tokens.windows(3).any(|it| {
        it[0] == "." && CHANGING.contains(&it[1]) && it[2] == "("
            || ["+=", "-=", "mut"].contains(&it[1])
    })
}

/// Whether a block at most logs. One that asserts has an effect that a test can see.
pub fn does_nothing(builder: &Builder, block: Node) -> bool {
    children(block).into_iter().all(|statement| {
        is_arid(builder, statement) && !builder.of(statement).starts_with("assert")
    })
}

/// Whether a call's arguments are a message, or a hint that no test can see.
pub fn has_arid_arguments(name: &str) -> bool {
    let explains = matches!(
        name,
        "expect"
            | "context"
            | "with_context"
            | "wrap_err"
            | "wrap_err_with"
            | "custom"
            | "help"
            | "about"
    );
    explains || matches!(name, "with_capacity" | "reserve" | "reserve_exact" | "sleep")
}

/// Whether a declaration only words an error, a dump, a help text or a version.
pub fn is_message(member: &Member) -> bool {
    let last_word = member.name.rsplit('_').next().unwrap_or("");
    match (member.node.kind(), member.implements.as_deref()) {
        (_, Some("Display" | "Error")) => member.name.contains("Err"),
        (_, Some(other)) => other == "Debug",
        ("const_item" | "static_item", _) => {
            matches!(last_word, "HELP" | "USAGE" | "ABOUT" | "MESSAGE" | "MSG")
                || member.name == "VERSION"
        }
        ("function_item", _) => matches!(member.name.as_str(), "size_hint" | "expecting"),
        _ => false,
    }
}
