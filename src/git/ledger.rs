//! A ref that is only ever appended to.
