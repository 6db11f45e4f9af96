//! The Model Context Protocol entry points.
