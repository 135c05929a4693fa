//! Git's settings, and those among them that would keep the hook from running.

use anyhow::Result;

use super::Ending;
use crate::hook::agent::options::{Options, is_among};
use crate::hook::agent::state::State;
use crate::hook::agent::view::View;
use crate::hook::agent::{Session, UNKNOWN};

/// Where `-c` settings are kept, so that they reach the git commands of an alias as they really do.
const GIVEN: &str = "git -c";

pub fn export(options: &Options, state: &mut State) {
    let mut given: Vec<String> =
        state.shell.variables.get(GIVEN).map(|it| it.to_vec()).unwrap_or_default();
    given.extend(options.values("c").into_iter().map(str::to_owned));
    for (key, variable) in
        options.values("config-env").into_iter().filter_map(|it| it.split_once('='))
    {
        given.push(format!("{key}={}", state.variable(variable).as_deref().unwrap_or(UNKNOWN)));
    }
    state.shell.variables.insert(GIVEN.to_owned(), given.into());
}

/// The settings that the line gives git by options and variables.
pub fn exported(state: &State) -> Vec<(String, String)> {
    let variables = &state.shell.variables;
    let mut given: Vec<String> = Vec::new();
    for (name, values) in variables {
        if let Some(number) = name.strip_prefix("GIT_CONFIG_KEY_") {
            let value = state.variable(&format!("GIT_CONFIG_VALUE_{number}")).unwrap_or_default();
            given.extend(values.first().map(|key| format!("{key}={value}")));
        } else if name == "GIT_CONFIG_PARAMETERS" {
            given.extend(shlex::split(&values.concat()).unwrap_or_default());
        }
    }
    given.extend(variables.get(GIVEN).into_iter().flat_map(|it| it.iter().cloned()));
    let pair = |text: &String| {
        let (key, value) = text.split_once('=').unwrap_or((text, "true"));
        (key.to_owned(), value.to_owned())
    };
    given.iter().map(pair).collect()
}

fn is_switch(key: &str) -> bool {
    let key = key.to_lowercase();
    is_among(&key, "core.hookspath include.path")
        || ["includeif.", "landgate.", "hook."].iter().any(|section| key.starts_with(section))
}

pub fn could_switch_off(args: &[String]) -> bool {
    args.iter().any(|arg| {
        is_switch(arg) || arg.eq_ignore_ascii_case("core") || is_among(arg, "-e --edit edit")
    })
}

impl View {
    /// What in this command's settings or variables would keep git from starting the hook.
    pub(super) fn hook_switch(&self, state: &State) -> Result<Option<String>> {
        if let Some((key, _)) = self.settings.iter().find(|(key, _)| is_switch(key)) {
            return Ok(Some(format!("setting {key}")));
        }
        for (name, values) in &state.shell.variables {
            let value = values.concat();
            let is_off = match name.as_str() {
                "HUSKY" | "LEFTHOOK" => matches!(value.as_str(), "0" | "false"),
                "HUSKY_SKIP_HOOKS" => value == "1",
                "SKIP" | "LEFTHOOK_EXCLUDE" => value.contains("landgate"),
                "GIT_CONFIG_GLOBAL" | "GIT_CONFIG_SYSTEM" => {
                    value != "/dev/null" || self.setting("core.hookspath")?.is_some()
                }
                _ => false,
            };
            if is_off {
                return Ok(Some(format!("setting {name}")));
            }
        }
        Ok(None)
    }
}

impl Session {
    pub(super) fn configure(&mut self, args: &[String], state: &mut State) -> Result<Ending> {
        let options = Options::abbreviated(args, "f file blob type default comment value");
        let (verb, words) = match &options.words()[..] {
            [verb, rest @ ..]
                if !verb.contains('.')
                    && is_among(verb, "set unset edit remove-section rename-section") =>
            {
                (*verb, rest.to_vec())
            }
            words => ("", words.to_vec()),
        };
        let (key, value) = (words.first().copied().unwrap_or_default(), words.get(1).copied());
        let is_shared = options.has("global system");
        let mut views: Vec<View> = self.view(state)?.into_iter().collect();
        if is_shared && views.first().is_none_or(|view| !view.gate().is_gated()) {
            views.extend(self.view(&State::new(self.start.clone()))?);
        }
        let is_elsewhere = options.value("f file").is_some_and(|file| !file.contains("config"));
        for view in views.iter().filter(|_| !is_elsewhere) {
            let removes = value.is_none()
                || verb.contains("section")
                || options.has("unset unset-all remove-section rename-section");
            let affected = if key.eq_ignore_ascii_case("core") { "core.hookspath" } else { key };
            let switches = if removes {
                is_switch(affected) && view.setting(affected)?.is_some()
            } else {
                is_switch(key) && view.setting(key)?.as_deref() != value
            };
            if switches || verb == "edit" || options.has("e edit") {
                view.refuse_if_gated(&format!(
                    "changing git's {} could switch the gate's hook off",
                    if key.is_empty() { "settings" } else { key }
                ))?;
            }
        }
        if let Some(mut view) = views.pop() {
            view.overlay.settings.push((key.to_owned(), value.unwrap_or_default().to_owned()));
            view.store(state);
        }
        Ok(Ending::Likely)
    }
}
