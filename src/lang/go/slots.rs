//! The slots that Go's declarations need, and the types that its syntax gives away.

use std::collections::HashMap;

use tree_sitter::Node;

use super::names::Names;
use super::tokens::{holds, is_number, is_string};
use crate::lang::outline::{Form, Kind, Slot, Span, Spot};

/// A slot's text is repeated for each of its mutants. Past this many bytes for all of its spots,
/// compiling the copies takes longer than the builds that they save.
const BUDGET: usize = 200_000;

/// The type of a literal. For a constant it is the default one, which the compiler rejects where
/// another is needed; the engine then gives those mutants builds of their own.
pub fn type_of(value: Node, text: &str) -> Option<String> {
    let field = |name| value.child_by_field_name(name);
    match value.kind() {
        "int_literal" => Some("int".to_owned()),
        "float_literal" => Some("float64".to_owned()),
        "rune_literal" => Some("rune".to_owned()),
        _ if is_string(value) => Some("string".to_owned()),
        "composite_literal" => {
            let written = field("type").filter(|it| it.kind() != "implicit_length_array_type")?;
            Some(text[written.byte_range()].to_owned())
        }
        "unary_expression" => match (field("operator")?.kind(), field("operand")?) {
            ("&", operand) => Some(format!("*{}", type_of(operand, text)?)),
            ("-", operand) if is_number(operand) => type_of(operand, text),
            _ => None,
        },
        _ => None,
    }
}

/// The slot for the declaration at `index`: the fewest statements around it that keep their names
/// to themselves, and so mean the same in a block of their own. Two such runs never overlap in part.
pub fn scope(names: &Names, statements: &[Node], index: usize) -> Option<Slot> {
    let floor = statements.first()?.start_byte();
    let mut run = index..=index;
    loop {
        let span = statements[*run.start()].start_byte()..statements[*run.end()].end_byte();
        let reach = names.reach(&span, floor).filter(|reach| reach.len() <= BUDGET)?;
        if reach == span {
            let movable = statements[run].iter().all(|&statement| can_repeat(statement));
            return movable.then_some(Slot { span, form: Form::Statement });
        }
        let holding =
            |offset| statements.partition_point(|it| it.start_byte() <= offset).saturating_sub(1);
        let grown = holding(reach.start)..=holding(reach.end - 1);
        if grown == run {
            return None;
        }
        run = grown;
    }
}

/// A function can have only one label of a name.
pub fn can_repeat(statement: Node) -> bool {
    !holds(statement, &|node| node.kind() == "labeled_statement")
}

/// Move each spot whose slot is missing or too costly to its fallback, if it has one.
pub fn settle(spots: &mut [Spot], fallbacks: &HashMap<Span, Slot>) {
    let mut costs: HashMap<Slot, usize> = HashMap::new();
    for spot in spots.iter().filter(|spot| !matches!(spot.kind, Kind::Fixed | Kind::Loop)) {
        if let Some(slot) = spot.slot.as_ref().filter(|slot| slot.form != Form::Block) {
            *costs.entry(slot.clone()).or_default() += slot.span.len();
        }
    }
    for spot in spots {
        if spot.slot.as_ref().is_none_or(|slot| costs.get(slot).is_some_and(|&cost| cost > BUDGET))
        {
            spot.slot = fallbacks.get(&spot.span).cloned();
        }
    }
}

/// The zero value of a type, as it is written.
pub fn zero(written: Node, text: &str) -> String {
    let name = &text[written.byte_range()];
    let numeric =
        ["int", "uint", "float", "complex"].contains(&name.trim_end_matches(char::is_numeric));
    match (written.kind(), name) {
        (
            "pointer_type" | "slice_type" | "map_type" | "channel_type" | "function_type"
            | "interface_type",
            _,
        )
        | (_, "error" | "any") => "nil".to_owned(),
        (_, "string") => "\"\"".to_owned(),
        (_, "bool") => "false".to_owned(),
        _ if numeric || matches!(name, "byte" | "rune" | "uintptr" | "time.Duration") => {
            "0".to_owned()
        }
        _ => format!("*new({name})"),
    }
}
