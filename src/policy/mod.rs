//! Who may do what, as Cedar decides it, and what a caller may see.

mod access;
mod file;
mod question;

pub use access::{Access, Decision};
pub use file::PolicyFile;
pub use question::{Principal, Question, Role};
