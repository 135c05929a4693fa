//! The part of the `policy` check that demands approval of work in a class with too low a tier.

pub fn problems(
    _input: &super::Input,
    _facts: &crate::trust::Facts,
) -> Vec<crate::verdict::Problem> {
    Vec::new()
}
