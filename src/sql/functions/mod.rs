//! The functions that a statement may call.
