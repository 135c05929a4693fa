//! Python projects as they really are.
