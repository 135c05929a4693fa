//! Values that a function could return in place of its own, guessed from its type's spelling.

use tree_sitter::Node;

use crate::lang::tree::children;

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
pub fn defaults(kind: Option<Node>, text: &str) -> Vec<String> {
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
