//! The `strength` and `coordination` settings, from `landgate.toml` or `.planning/config.json`.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::files::{Listing, has_planning};
use super::text::{Unreadable, json};
use crate::change::Change;
use crate::git::Git;
use crate::policy::planning::{Coordination, Strength};
use crate::policy::{self, Policy};
use crate::prose::excerpt;
use crate::verdict::{CheckName, Expectation, Level, Problem, Reason};

pub const CONFIG: &str = ".planning/config.json";
pub const HINT: &str =
    "Correct the file, and keep each of `strength` and `coordination` in one file only.";

/// Keys that other programs read from the same blocks.
const FOREIGN_KEYS: [&str; 3] = ["merge_gate_request", "depth_store", "shared_state_paths"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Settings {
    pub strength: Strength,
    pub coordination: Coordination,
}

/// What `.planning/config.json` says to landgate. The rest of the file belongs to other programs.
#[derive(Clone, Debug, Default)]
pub struct Config {
    strength: Option<Strength>,
    coordination: Option<Coordination>,
    /// Keys that nothing is known to read, such as `strength.securty_categories`.
    unknown_keys: Vec<String>,
}

impl Config {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        let file = match json(bytes)? {
            None => Map::new(),
            Some(Value::Object(file)) => file,
            Some(_) => return Err(Unreadable::at(1, "it is not a JSON object")),
        };
        let mut unknown_keys = Vec::new();
        Ok(Self {
            strength: block(&file, "strength", &mut unknown_keys)?,
            coordination: block(&file, "coordination", &mut unknown_keys)?,
            unknown_keys,
        })
    }
}

fn block<T: Default + Serialize + DeserializeOwned>(
    file: &Map<String, Value>,
    name: &str,
    unknown_keys: &mut Vec<String>,
) -> Result<Option<T>, Unreadable> {
    let given = match file.get(name) {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::Object(given)) => given,
        Some(_) => return Err(Unreadable::new(format!("`{name}` is not a JSON object"))),
    };
    let known = serde_json::to_value(T::default()).unwrap_or_default();
    let mut read = Map::new();
    let mut block = None;
    // Key by key, so that an error can name the one at fault.
    for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        if known.get(key).is_some() {
            read.insert(key.clone(), value.clone());
            let parsed = serde_json::from_value(Value::Object(read.clone()));
            block = parsed.map_err(|error| Unreadable::new(format!("`{name}.{key}`: {error}")))?;
        } else if !FOREIGN_KEYS.contains(&key.as_str()) {
            unknown_keys.push(format!("{name}.{key}"));
        }
    }
    Ok(block)
}

impl Settings {
    pub fn of(policy: &Policy, config: &Config) -> Result<Self, Unreadable> {
        Ok(Self {
            strength: agreed("strength", policy.strength.as_ref(), config.strength.as_ref())?,
            coordination: agreed(
                "coordination",
                policy.coordination.as_ref(),
                config.coordination.as_ref(),
            )?,
        })
    }

    /// A line for each key whose value here is not its value in `other`.
    fn unlike(&self, other: &Self) -> Vec<String> {
        let mut lines = unlike("strength", &self.strength, &other.strength);
        lines.extend(unlike("coordination", &self.coordination, &other.coordination));
        lines
    }
}

fn agreed<T: Clone + Default + PartialEq + Serialize>(
    name: &str,
    in_policy: Option<&T>,
    in_config: Option<&T>,
) -> Result<T, Unreadable> {
    match (in_policy, in_config) {
        (Some(ours), Some(theirs)) if ours != theirs => Err(Unreadable::new(format!(
            "it has {}, but {} has {}",
            unlike(name, theirs, ours).join(", "),
            policy::FILE,
            unlike(name, ours, theirs).join(", "),
        ))),
        _ => Ok(in_policy.or(in_config).cloned().unwrap_or_default()),
    }
}

fn unlike<T: Serialize>(name: &str, this: &T, other: &T) -> Vec<String> {
    let [this, other] = [this, other].map(|it| serde_json::to_value(it).unwrap_or_default());
    let keys = this.as_object().into_iter().flatten();
    keys.filter(|&(key, value)| other[key] != *value)
        .map(|(key, value)| format!("{name}.{key} = {value}"))
        .collect()
}

/// The settings that judge a change, and what the change does to them.
pub(super) struct Settled {
    pub settings: Result<Settings, Unreadable>,
    /// For the `policy` check.
    pub problems: Vec<Problem>,
}

impl Settled {
    pub fn of(git: &Git, change: &Change, listing: &Listing) -> anyhow::Result<Self> {
        let file = listing.file(CONFIG);
        let [old, new] = file.parse(git, &Config::parse)?;
        let settings = |policy: &Policy, config: &Result<Config, Unreadable>| {
            Settings::of(policy, config.as_ref().map_err(Clone::clone)?)
        };
        // What is wrong with the candidate's `landgate.toml` itself is not for these checks to say.
        let edits_policy = file.exists() && change.paths().any(|path| path == policy::FILE);
        let next = edits_policy.then(|| Policy::load(git, &change.candidate).ok()).flatten();
        let after = settings(next.as_ref().unwrap_or(&change.policy), &new);
        let problem = |content: &[String], message: String, hint: &str| {
            Problem::new(CheckName::Policy, Reason::PolicyChanged, content, message, hint)
                .at(&file.path, None)
        };
        let mut problems = Vec::new();
        let settings = match (settings(&change.policy, &old), after) {
            (Ok(before), Ok(after)) if file.is_changed() && before != after => {
                let (was, is) = (before.unlike(&after), after.unlike(&before));
                let message = format!("{} now sets {}", file.path, excerpt(&is.join(", ")));
                let (level, hint) = if change.policy.adopted || has_planning(&listing.base) {
                    (
                        Level::Block,
                        "Undo the edit. If it is intended, stop and ask a person to approve it.",
                    )
                } else {
                    (Level::Warn, "It takes effect once it has landed.")
                };
                let expectation =
                    Some(Expectation { old: Some(was.join("\n")), new: Some(is.join("\n")) });
                problems.push(Problem {
                    level,
                    expectation,
                    ..problem(&[was, is].concat(), message, hint)
                });
                Ok(before)
            }
            (Ok(before), after) => {
                problems
                    .extend(after.err().map(|it| it.problem(CheckName::Policy, &file.path, HINT)));
                Ok(before)
            }
            // The base has no settings to judge by, so a person answers for the repaired ones.
            (Err(error), Ok(after)) => {
                let message = format!("the change repairs settings that cannot be read ({error})");
                let hint = "Stop and ask a person to approve the new settings.";
                problems.push(problem(&after.unlike(&Settings::default()), message, hint));
                Ok(after)
            }
            (unreadable, Err(_)) => unreadable,
        };
        for key in new.into_iter().flat_map(|config| config.unknown_keys) {
            let message =
                format!("{} has the key `{key}`, which landgate does not read", file.path);
            problems.push(problem(&[key], message, "Check its spelling.").level(Level::Warn));
        }
        Ok(Self { settings, problems })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(toml: &str, json: &str) -> Result<Settings, Unreadable> {
        Settings::of(&Policy::parse(toml.as_bytes()).unwrap(), &Config::parse(json.as_bytes())?)
    }

    #[test]
    fn either_file_gives_the_same_settings() {
        let toml = "[strength]\nsecurity_age_limit_days = 14\nbacklog_path = './docs/b.md'";
        let json = "\u{feff}{\"mode\": 1, \"strength\": {\"security_age_limit_days\": 14,\r\n\
            \"backlog_path\": \"docs\\\\b.md\", \"depth_store\": \"x\", \"receipt_store\": null}}";
        let expected = settings(toml, "").unwrap();
        assert_eq!(expected.strength.backlog_path.as_str(), "docs/b.md");
        assert_eq!(expected.strength.medium_cluster_threshold.get(), 3);
        assert_eq!(settings("", json).unwrap(), expected);
        assert_eq!(settings(toml, json).unwrap(), expected);
    }

    #[test]
    fn a_bad_value_is_named_and_never_replaced_by_its_default() {
        for (key, value) in [
            ("medium_cluster_threshold", "\"3\""),
            ("medium_cluster_threshold", "0"),
            ("security_age_limit_days", "-1"),
            ("findings_store", "\"../outside.json\""),
            ("receipt_store", "\"/outside.json\""),
        ] {
            let error = settings("", &format!("{{\"strength\": {{\"{key}\": {value}}}}}"));
            assert!(error.unwrap_err().cause.contains(key), "{key} {value}");
        }
    }
}
