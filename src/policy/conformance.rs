//! Settings for rule conformance.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Conformance {}

pub(super) fn guards(_policy: &super::Policy, _path: &str) -> bool {
    false
}
