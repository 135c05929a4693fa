//! The text of a switch. Go has no conditional expression, so each form finds another way:
//!
//! - `Expression` is a boolean, chosen with `&&` and `||`.
//! - `Statement` is one or more statements, in the branches of an `if`.
//! - `Block` is a body, after a return that is taken early.
//! - `Pattern` is a function that is called on the spot. It holds a value whose type can be read
//!   from its text, or the last clause of a `for`, where no `if` can stand.
//!
//! Every arm starts a line, because the compiler gives no column past 255.

use super::slots::type_of;
use super::tokens::grammar;
use crate::lang::Fork;
use crate::lang::outline::{Form, blanked};
use crate::lang::tree::parse;

pub fn text(fork: &Fork) -> String {
    let Fork { site, original, arms, .. } = fork;
    let on = format!("landgate_on({site})");
    let branches = |lead: &str| {
        let branch =
            |(arm, text): &(u32, String)| format!("if landgate_arm == {arm} {{\n{lead}{text}\n}}");
        let tried = arms.split_last().map(|(_, rest)| rest).unwrap_or_default();
        // The last needs no test, and a function may end with an `if` only when it has an `else`.
        let last = format!("{{\n{lead}{}\n}}", arms.last().map_or(*original, |(_, text)| text));
        tried.iter().map(branch).chain([last]).collect::<Vec<_>>().join(" else ")
    };
    let choice = |lead: &str| format!("if !{on} {{\n{lead}{original}\n}} else {}", branches(lead));
    match fork.form {
        Form::Block if arms.is_empty() => format!("{on}; {original}"),
        Form::Block => {
            // What follows an arm's first line never runs, and might not compile in a block of its own.
            let early = |(arm, text): &(u32, String)| {
                let (first, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
                format!("if landgate_arm == {arm} {{\n{first}{}\n}}\n", blanked(rest))
            };
            format!("if {on} {{\n{}}}\n{original}", arms.iter().map(early).collect::<String>())
        }
        Form::Statement => choice(""),
        Form::Expression => {
            let arms =
                arms.iter().map(|(arm, text)| format!(" ||\nlandgate_arm == {arm} && (\n{text})"));
            // Comparisons, unlike a call, fit a boolean type of any name.
            let arms = arms.collect::<Vec<_>>().concat();
            format!("({on} == true && (false{arms}) ||\nlandgate_site != {site} && (\n{original}))")
        }
        Form::Pattern => match written_type(original) {
            Some(name) => format!("func() {name} {{ {} }}()", choice("return ")),
            None => format!("func() {{ {} }}()", choice("")),
        },
    }
}

fn written_type(original: &str) -> Option<String> {
    // The engine also asks with a mark before the text, to see where that comes to stand.
    let value = original.rsplit('\0').next()?;
    let text = format!("var _ = {value}\n");
    let tree = parse(&grammar(), &text)?;
    let spec = tree.root_node().named_child(0)?.named_child(0)?;
    let node = spec.child_by_field_name("value")?.named_child(0)?;
    type_of(node, &text).filter(|_| node.byte_range().len() == value.len())
}
