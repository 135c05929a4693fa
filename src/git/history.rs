//! Questions about history.
