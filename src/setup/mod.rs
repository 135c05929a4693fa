//! What `init` writes and `doctor` looks at.

pub mod agents;
pub mod ci;
pub mod doctor;
pub mod drill;
pub mod git_hook;
pub mod plan;
pub mod rules;
pub mod trust;

/// A file that `init` writes, if it is not there yet.
pub struct Starter {
    /// From the top of the working tree.
    pub path: String,
    pub content: String,
}

/// What one option of `init` adds to a repository.
#[derive(Default)]
pub struct Addition {
    pub files: Vec<Starter>,
    /// Text appended to a file, which is created if need be.
    pub appended: Vec<Starter>,
    /// What the user should do next.
    pub notes: Vec<String>,
}
