//! The pipeline that every request takes.
//!
//! | Step | Needs | Gives |
//! |---|---|---|
//! | Admit the tool | a [`Caller`] | [`Admitted`] |
//! | 1 to 3: parse, bind, authorise | [`Admitted`] | `Authorised` |
//! | 4: prove the rules | `Authorised` | [`Compliant`] |
//! | 5: execute | [`Compliant`] | [`Answer`] |
//! | 6: record | an [`Answer`] or a [`Refusal`] | [`Reply`] |
//!
//! Only its own step can make each of these, so code that skips a step does not compile. A
//! [`Checker`] takes steps 1 to 4 alone; a [`Gateway`] takes all six.

mod authorise;
mod checker;
mod documents;
mod evidence;
mod live;
mod meter;
mod offline;
mod prove;
mod refusal;
mod reply;
mod roster;
mod service;
mod shape;
mod sources;
mod table;
mod task;
mod version;
mod visit;

pub use authorise::Admitted;
pub use checker::{Caller, Checker, Trace};
pub use live::LoadError;
pub use meter::Meter;
pub use offline::{Analysis, Judgement, Ruling, Subject};
pub use prove::Compliant;
pub use refusal::{Excerpt, Refusal, Status};
pub use reply::{Answer, Reply};
pub use service::{Call, Gateway};
pub use shape::Shape;
pub use sources::Settings;
pub use table::Table;
pub use task::{DEFAULT_ROWS, MAX_ROWS, Task};
pub use version::Version;
pub use visit::Visit;
