//! What a function could return in place of its own value, guessed from how its type is spelled.

use tree_sitter::Node;

use super::arid::{diverges, does_nothing, is_arid};
use crate::lang::outline::{Form, Kind, words};
use crate::lang::tree::{Builder, Place, children};

#[derive(Default)]
pub struct Returns<'a> {
    /// Defaults of its type.
    values: Vec<String>,
    /// For a type with none: the variants that it returns, which can stand in for each other.
    variants: Vec<&'a str>,
    /// For a type with none: its parameters, which can be left out of the value that it builds.
    parameters: Vec<&'a str>,
    never: bool,
}

impl<'a> Returns<'a> {
    pub fn of(builder: &Builder<'a>, function: Node, body: Node) -> Self {
        let values = defaults(function.child_by_field_name("return_type"), builder.text);
        if !values.is_empty() {
            return Self { values, ..Self::default() };
        }
        let parameters =
            function.child_by_field_name("parameters").map(children).unwrap_or_default();
        Self {
            values,
            variants: tails(body)
                .into_iter()
                .filter(|tail| tail.kind() == "scoped_identifier")
                .map(|tail| builder.of(tail))
                .collect(),
            parameters: parameters
                .into_iter()
                .filter_map(|it| words(builder.field(it, "pattern")).last())
                .collect(),
            never: builder.field(function, "return_type") == "!",
        }
    }

    pub fn bodies(&self, builder: &Builder, body: Node) -> Vec<String> {
        match &self.values[..] {
            _ if self.never || does_nothing(builder, body) => Vec::new(),
            // With no value to give, the least that a test can show is that it gets here.
            [] => vec!["{ panic!() }".to_owned()],
            values => {
                let other = values
                    .iter()
                    .filter(|value| !is_spelled(value, builder.of(body).trim_matches(['{', '}'])));
                other.map(|value| format!("{{ {value} }}").replace("  ", "")).collect()
            }
        }
    }

    pub fn add_tail_spots(&self, builder: &mut Builder, body: Node, place: &Place) {
        // For a body that is one value, the body's own defaults are the same mutants.
        if self.values.is_empty() || tails(body) != children(body) {
            self.add_spots(builder, body, place);
        }
    }

    /// Add spots for each value that `node` can end in.
    pub fn add_spots(&self, builder: &mut Builder, node: Node, place: &Place) {
        for tail in tails(node) {
            let kind = tail.kind();
            let is_loop = matches!(kind, "loop_expression" | "while_expression" | "for_expression");
            let is_value = kind.ends_with("_expression")
                || kind.ends_with("identifier")
                || kind == "macro_invocation";
            if !is_value || is_loop || is_arid(builder, tail) || diverges(builder, tail) {
                continue;
            }
            let place = place.unit(tail.byte_range());
            let useful = self
                .values
                .iter()
                .filter(|it| !matches!(it.as_str(), "" | "()" | "1" | "1.0"))
                .filter(|it| !is_spelled(it, builder.of(tail)))
                .cloned();
            let other = self
                .variants
                .iter()
                .find(|&&variant| variant != builder.of(tail))
                .map(|&variant| variant.to_owned());
            let others: Vec<String> = useful.chain(other).collect();
            builder.spot(Kind::Value(others), tail.byte_range(), &place);
            self.add_part_spots(builder, tail, &place.slot(tail.byte_range(), Form::Expression));
        }
    }

    /// For a value that is built from parameters: a default in the place of each.
    fn add_part_spots(&self, builder: &mut Builder, value: Node, place: &Place) {
        let constructs = words(builder.field(value, "function"))
            .last()
            .is_some_and(|name| name.starts_with(char::is_uppercase));
        let list = match value.kind() {
            "struct_expression" => value.child_by_field_name("body"),
            "call_expression" if constructs => value.child_by_field_name("arguments"),
            _ => None,
        };
        for part in list.map(children).unwrap_or_default() {
            let given = if part.kind() == "field_initializer" {
                part.child_by_field_name("value").unwrap_or(part)
            } else {
                part
            };
            let replacement = match given.kind() {
                _ if !words(builder.of(given)).any(|word| self.parameters.contains(&word)) => {
                    continue;
                }
                "base_field_initializer" => continue,
                "struct_expression" => return self.add_part_spots(builder, given, place),
                "shorthand_field_initializer" => {
                    format!("{}: Default::default()", builder.of(given))
                }
                _ => "Default::default()".to_owned(),
            };
            builder.spot(
                Kind::Value(vec![replacement]),
                given.byte_range(),
                &Place { unit: given.byte_range(), ..place.clone() },
            );
        }
    }
}

/// Whether `code` is the default `value` in other words, as `Ok(Vec::new())` is.
fn is_spelled(value: &str, code: &str) -> bool {
    let code: String = code.split_whitespace().collect();
    let Some((before, after)) = value.split_once("Default::default()") else { return false };
    code.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).is_some_and(|inner| {
        let made = inner.strip_suffix("::new()").or(inner.strip_suffix("::default()"));
        made.is_some_and(|kind| !kind.contains('('))
            || ["vec![]", "Duration::ZERO", "ExitCode::SUCCESS"].contains(&inner)
            || inner
                .strip_prefix("\"\".")
                .is_some_and(|call| ["into()", "to_owned()", "to_string()"].contains(&call))
    })
}

/// The expressions that `node` can end in.
fn tails(node: Node<'_>) -> Vec<Node<'_>> {
    let parts = children(node);
    let branches: Vec<Node> = match node.kind() {
        "block" | "unsafe_block" | "else_clause" => parts.last().copied().into_iter().collect(),
        // With a semicolon it gives no value.
        "expression_statement" if node.child_count() > 1 => Vec::new(),
        "expression_statement" => parts,
        "if_expression" => ["consequence", "alternative"]
            .into_iter()
            .filter_map(|it| node.child_by_field_name(it))
            .collect(),
        "match_expression" => {
            let arms = node.child_by_field_name("body").map(children).unwrap_or_default();
            arms.into_iter().filter_map(|arm| arm.child_by_field_name("value")).collect()
        }
        _ => return vec![node],
    };
    branches.into_iter().flat_map(tails).collect()
}

const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];
const WITH_DEFAULTS: [&str; 14] = [
    "String",
    "Vec",
    "VecDeque",
    "HashMap",
    "HashSet",
    "BTreeMap",
    "BTreeSet",
    "PathBuf",
    "OsString",
    "Duration",
    "Cow",
    "char",
    "BinaryHeap",
    "ExitCode",
];

/// A wrong guess costs a round of compiling, so a type that is not known gives none.
fn defaults(kind: Option<Node>, text: &str) -> Vec<String> {
    let Some(kind) = kind else { return vec![String::new()] };
    let spelled = &text[kind.byte_range()];
    let name =
        spelled.split('<').next().unwrap_or(spelled).rsplit("::").next().unwrap_or(spelled).trim();
    let arguments = kind.child_by_field_name("type_arguments").map(children).unwrap_or_default();
    let inner =
        || arguments.iter().find(|it| it.kind() != "lifetime").map(|it| defaults(Some(*it), text));
    let owned = |values: &[&str]| values.iter().map(|&value| value.to_owned()).collect();
    match (kind.kind(), name) {
        ("unit_type", _) => owned(&["()"]),
        ("reference_type", _) => match kind.child_by_field_name("type") {
            _ if children(kind).iter().any(|it| it.kind() == "mutable_specifier") => Vec::new(),
            Some(target) if &text[target.byte_range()] == "str" => owned(&["\"\""]),
            Some(target)
                if target.kind() == "array_type"
                    && target.child_by_field_name("length").is_none() =>
            {
                owned(&["&[]"])
            }
            _ => Vec::new(),
        },
        ("tuple_type", _) => {
            let parts: Option<Vec<String>> = children(kind)
                .into_iter()
                .map(|part| defaults(Some(part), text).into_iter().next())
                .collect();
            parts.map(|parts| format!("({},)", parts.join(", "))).into_iter().collect()
        }
        (_, "bool") => owned(&["true", "false"]),
        (_, "f32" | "f64") => owned(&["0.0", "1.0"]),
        (_, "Option") => owned(&["None"]),
        (_, "Result") => inner()
            .unwrap_or_else(|| owned(&["()"]))
            .iter()
            .take(2)
            .map(|value| format!("Ok({value})"))
            .collect(),
        (_, name) if INTEGERS.contains(&name) => owned(&["0", "1"]),
        (_, name) if WITH_DEFAULTS.contains(&name) => owned(&["Default::default()"]),
        _ => Vec::new(),
    }
}
