//! `package.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::script::Script;

const DEPENDENCIES: [&str; 4] =
    ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

#[derive(Clone, Debug, Default)]
pub struct Package(Value);

impl Package {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map(Self)
    }

    /// The package in `folder`. It is empty if there is none, or if it is broken.
    pub fn at(folder: &Path) -> Self {
        let text = std::fs::read_to_string(folder.join("package.json")).unwrap_or_default();
        Self::parse(&text).unwrap_or_default()
    }

    pub fn name(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    pub fn version(&self) -> Option<&str> {
        self.0["version"].as_str()
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    pub fn script_names(&self) -> impl Iterator<Item = &str> {
        keys(&self.0["scripts"])
    }

    pub fn has_jest_settings(&self) -> bool {
        !self.0["jest"].is_null()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        DEPENDENCIES.iter().flat_map(|field| keys(&self.0[field]))
    }

    /// What it uses once it is installed.
    pub fn run_time_dependencies(&self) -> impl Iterator<Item = &str> {
        keys(&self.0["dependencies"]).chain(keys(&self.0["peerDependencies"]))
    }

    /// Where `subpath`, such as `.`, `./utils` or `#db`, may lead under any condition.
    pub fn targets(&self, subpath: &str) -> Vec<String> {
        let table = &self.0[if subpath.starts_with('#') { "imports" } else { "exports" }];
        if table.is_null() {
            let fields = ["main", "module", "source"].map(|field| self.0[field].as_str());
            let entries: Vec<_> = fields.into_iter().flatten().filter(|_| subpath == ".").collect();
            let entries = if entries.is_empty() { vec![subpath] } else { entries };
            return entries.into_iter().map(str::to_owned).collect();
        }
        let mut found = Vec::new();
        let by_path =
            table.as_object().into_iter().flatten().filter(|(key, _)| key.starts_with(['.', '#']));
        let by_path: BTreeMap<&str, &Value> =
            by_path.map(|(key, value)| (key.as_str(), value)).collect();
        if by_path.is_empty() && subpath == "." {
            leaves(table, "", &mut found);
        }
        for (key, value) in by_path {
            let star = match key.split_once('*') {
                Some((head, tail)) => {
                    subpath.strip_prefix(head).and_then(|it| it.strip_suffix(tail))
                }
                None => (key == subpath).then_some(""),
            };
            star.into_iter().for_each(|star| leaves(value, star, &mut found));
        }
        found
    }
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flat_map(|table| table.keys().map(String::as_str))
}

fn leaves(value: &Value, star: &str, found: &mut Vec<String>) {
    match value {
        Value::String(target) => found.push(target.replace('*', star)),
        Value::Array(choices) => choices.iter().for_each(|it| leaves(it, star, found)),
        Value::Object(conditions) => {
            let code = conditions.iter().filter(|(name, _)| !name.starts_with("types"));
            code.for_each(|(_, it)| leaves(it, star, found));
        }
        _ => {}
    }
}

/// `source` with the test script and the runner's settings of `tests`, and unchanged if they agree.
pub fn blend(source: &str, tests: &str) -> Option<String> {
    // A package that only one side has comes and goes with the source.
    if source.is_empty() || tests.is_empty() {
        return Some(source.to_owned());
    }
    let (mut ours, theirs) = (Package::parse(source).ok()?, Package::parse(tests).ok()?);
    let same_script = Script::of(&ours).tests_like(&Script::of(&theirs));
    if same_script && ours.0["jest"] == theirs.0["jest"] {
        return Some(source.to_owned());
    }
    let table = ours.0.as_object_mut()?;
    match theirs.0.get("jest") {
        Some(settings) => table.insert("jest".to_owned(), settings.clone()),
        None => table.shift_remove("jest"),
    };
    if !same_script {
        let mut scripts =
            table.get("scripts").and_then(Value::as_object).cloned().unwrap_or_default();
        scripts.retain(|name, _| !name.contains("test"));
        scripts.extend(theirs.0["scripts"].as_object().cloned().unwrap_or_default());
        table.insert("scripts".to_owned(), scripts.into());
    }
    serde_json::to_string_pretty(&ours.0).ok()
}
