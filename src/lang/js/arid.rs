//! Code that no test should have to pin: logging, prose, metadata and other platforms' branches.

use std::sync::LazyLock;

use regex::Regex;

use super::regex;

/// Calls whose arguments are prose, or names that a bundler must be able to read.
const CALLS: [&str; 13] = [
    "require",
    "Symbol",
    "describe",
    "description",
    "summary",
    "usage",
    "addHelpText",
    "deprecate",
    "emitWarning",
    "createDebug",
    "debug",
    "sleep",
    "delay",
];
/// Properties and constants that hold prose or metadata.
const NAMES: [&str; 8] =
    ["description", "describe", "help", "usage", "epilog", "timeout", "version", "displayname"];
/// JSX attributes that set looks or help tools.
const ATTRIBUTES: [&str; 6] = ["className", "class", "style", "sx", "key", "data-testid"];

/// Whether a call to `callee`, as a statement, only logs or asserts. `console.log` is a program's output.
pub fn logs(callee: &str) -> bool {
    static LOGS: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?x) ^console\.(debug|info|warn|error|trace|assert|time\w*)$
            | (^|[.\#_])(log|logger|LOG|LOGGER|[a-z]+Logger)\??\.(debug|info|warn|warning|error|fatal|log|trace|verbose)$
            | ^(debug|assert|invariant|warning|assert\.\w+|Error\.captureStackTrace)$",
        )
    });
    LOGS.is_match(callee)
}

/// Whether the arguments of a call to `callee` are left alone.
pub fn is_call(callee: &str) -> bool {
    let name = callee.rsplit('.').next().unwrap_or(callee);
    CALLS.contains(&name) || callee.starts_with("require.") || callee.starts_with("import.meta.")
}

/// Whether `callee` makes an error, so that the text that it is given is a message.
pub fn is_error(callee: &str) -> bool {
    ["Error", "Exception", "Warning"].iter().any(|end| callee.ends_with(end))
}

/// Whether a constant given to this name is left alone.
pub fn is_name(name: &str) -> bool {
    let name = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    NAMES.contains(&name.trim_matches('_'))
}

pub fn is_attribute(name: &str) -> bool {
    ATTRIBUTES.contains(&name)
}

/// Whether a condition depends on nothing but where and how the program was started.
pub fn names_a_platform(condition: &str) -> bool {
    static PLATFORM: LazyLock<Regex> = LazyLock::new(|| {
        let fact = r#"(?: (?:process\.(?:platform|arch|browser|versions?(?:\.\w+)?) | os\.(?:platform|type|arch)\(\)
                | typeof\ (?:window|document|self|global|globalThis|process|navigator|Deno|Bun|Buffer|module|exports|define)
            ) (?:\s*[!=]==?\s*["'][\w]*["'])?
            | require\.main\s*[!=]==?\s*module | import\.meta\.(?:main|hot) | module\.hot | isWindows
            | import\.meta\.url\s*===?[^&|]+ | process\.argv\[1\]\s*===?\s*fileURLToPath[^&|]+ )"#;
        regex(&format!(r"(?x) ^[!(\s]* {fact} [)\s]* (?: (?:&&|\|\|) [!(\s]* {fact} [)\s]* )*$"))
    });
    PLATFORM.is_match(condition)
}
