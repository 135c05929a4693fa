//! The forks in parameters' defaults. A loaded function can be given another default, which spares
//! loading its module again.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;
use tree_sitter::Node;

use super::SWITCH;
use super::tokens::grammar;
use crate::lang::tree::{children, parse};

#[derive(Serialize)]
pub struct Fork {
    file: String,
    /// The line of its function's first decorator, or else of the `def`.
    line: usize,
    parameter: String,
    expression: String,
}

/// Those of the instrumented files at `paths`, by their sites.
pub fn find(top: &Path, paths: &[String]) -> HashMap<u32, Fork> {
    let mut forks = HashMap::new();
    for file in paths.iter().map(|path| top.join(path)) {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let Some(tree) = parse(&grammar(), &text) else { continue };
        let mut left = vec![tree.root_node()];
        while let Some(node) = left.pop() {
            forks.extend(fork(node, &text, &file));
            left.extend(children(node));
        }
    }
    forks
}

fn fork(parameter: Node, text: &str, file: &Path) -> Option<(u32, Fork)> {
    let field = |name| Some(&text[parameter.child_by_field_name(name)?.byte_range()]);
    let expression = field("value").filter(|_| parameter.kind().ends_with("default_parameter"))?;
    let site = expression.split_once(&format!("{SWITCH}("))?.1.split(')').next()?.parse().ok()?;
    let function = parameter.parent()?.parent()?;
    let whole = function.parent().filter(|it| it.kind() == "decorated_definition");
    let fork = Fork {
        file: file.to_str()?.to_owned(),
        line: whole.unwrap_or(function).start_position().row + 1,
        parameter: field("name")?.to_owned(),
        expression: expression.to_owned(),
    };
    Some((site, fork))
}
