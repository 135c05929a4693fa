//! Settings for trust tiers.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {}

pub(super) fn guards(_policy: &super::Policy, _path: &str) -> bool {
    false
}
