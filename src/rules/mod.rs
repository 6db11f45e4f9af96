//! Proves that a plan keeps the declared rules.
