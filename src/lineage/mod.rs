//! Where columns come from, and what a plan reads.
