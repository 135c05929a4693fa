//! Not built yet.

pub const LANGUAGE: Option<&dyn super::Language> = None;

/// This language, if a command in the policy is to judge `path`.
pub fn claiming(
    _policy: &crate::policy::Policy,
    _path: &str,
) -> Option<&'static dyn super::Language> {
    None
}
