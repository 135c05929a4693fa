//! Python that is not worth mutating: logging, help and error text, types and metadata.
//!
//! It is known by names, which an author chooses, so nothing that changes state counts as arid.

use tree_sitter::Node;

use crate::lang::outline::words;
use crate::lang::tree::{Builder, children};

/// Calls whose arguments are types, hints or prose.
const CALLS: &str = "TypeVar ParamSpec TypeVarTuple NewType getLogger get_logger lru_cache sleep \
    deprecated basicConfig wraps warn";
const KEYWORDS: &str = "help description epilog usage metavar prog doc stacklevel timeout maxsize \
    slots repr verbose_name flush";
const TYPES: &str = "Literal Union Optional Callable Annotated Tuple List Dict Type";
const LOGGERS: &str = "log logger logging getlogger warnings";
const LOG_METHODS: &str = "debug info warning warn error exception critical log trace";
/// Without their double underscores.
const METADATA: &str = "all author authors author_email build contact copyright credits date \
    description doc docformat email homepage licence license maintainer maintainer_email module \
    name qualname revision slots status summary title tracebackhide uri url version version_info \
    version_tuple";
const MUTATORS: &str = "add append clear delattr discard eval exec extend insert next pop popitem \
    popleft remove setattr setdefault sort update __setattr__ __setitem__";

fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

/// The last part of a dotted name.
pub fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or("")
}

pub fn is_statement(builder: &Builder, statement: Node) -> bool {
    let named_so = match (statement.kind(), statement.named_child(0)) {
        ("assert_statement", _) => true,
        ("expression_statement", Some(inner)) => match inner.kind() {
            "call" => is_log(builder, inner) || is_expression(builder, inner),
            "assignment" | "augmented_assignment" => {
                is_metadata(builder, statement, inner) || is_message(builder, statement, inner)
            }
            _ => false,
        },
        ("if_statement", _) if statement.child_by_field_name("alternative").is_none() => {
            let body = statement.child_by_field_name("consequence").map(children);
            body.into_iter()
                .flatten()
                .all(|inner| inner.kind() != "assert_statement" && is_statement(builder, inner))
        }
        _ => false,
    };
    named_so && !has_effect(builder, statement)
}

pub fn is_expression(builder: &Builder, node: Node) -> bool {
    let named_so = match node.kind() {
        "call" => is_among(last_name(builder.field(node, "function")), CALLS),
        "keyword_argument" => is_among(builder.field(node, "name"), KEYWORDS),
        "subscript" => is_among(last_name(builder.field(node, "value")), TYPES),
        // `int | None` is a type.
        "binary_operator" => {
            builder.field(node, "operator") == "|"
                && children(node).iter().any(|operand| operand.kind() == "none")
        }
        _ => false,
    };
    named_so && !has_effect(builder, node)
}

/// Whether code plainly changes something that is not its own.
pub fn has_effect(builder: &Builder, node: Node) -> bool {
    let own = match node.kind() {
        "named_expression" | "yield" | "global_statement" | "nonlocal_statement" => true,
        "call" => is_among(last_name(builder.field(node, "function")), MUTATORS),
        "assignment" | "augmented_assignment" => node
            .child_by_field_name("left")
            .is_some_and(|target| matches!(target.kind(), "attribute" | "subscript")),
        _ => false,
    };
    own || children(node).into_iter().any(|child| has_effect(builder, child))
}

/// A call to a logger, or one that prints to the standard error.
fn is_log(builder: &Builder, call: Node) -> bool {
    let function = builder.field(call, "function").to_lowercase();
    let (owner, method) = function.rsplit_once('.').unwrap_or(("", &function));
    let to_stderr = || {
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        arguments.iter().any(|it| matches!(builder.of(*it), "file=sys.stderr" | "err=True"))
    };
    owner.split(['.', '_', '(']).any(|word| is_among(word, LOGGERS))
        && is_among(method, LOG_METHODS)
        || owner == "sys.stderr"
        || matches!(method, "print" | "echo" | "secho") && to_stderr()
}

fn is_metadata(builder: &Builder, statement: Node, assignment: Node) -> bool {
    let (name, value) = (builder.field(assignment, "left"), builder.field(assignment, "right"));
    let dunder = name.strip_prefix("__").and_then(|name| name.strip_suffix("__"));
    // A lone number may be a protocol's version, on which behaviour depends.
    let release = is_among(&name.to_lowercase(), "version version_info version_tuple release")
        && statement.parent().is_some_and(|parent| parent.kind() == "module")
        && value.starts_with(['"', '\'', '('])
        && words(value).count() > 1;
    dunder.is_some_and(|name| is_among(name, METADATA)) || release
}

/// Text that the next statement raises.
fn is_message(builder: &Builder, statement: Node, assignment: Node) -> bool {
    let name = builder.field(assignment, "left");
    let raised = statement.next_named_sibling().filter(|next| next.kind() == "raise_statement");
    raised.is_some_and(|raise| builder.of(raise).contains(&format!("({name})")))
}
