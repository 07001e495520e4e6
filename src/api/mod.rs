//! The kinds that people write, a file per kind. `crds/` is generated from them.
//!
//! Doc comments on these types are the text of `kubectl explain`, so they speak to users. Values are kept as they
//! were typed and are parsed where they are used: one odd object must never make a whole list unreadable.

pub mod common;
pub mod time;

pub use common::{ObjectRef, SharedStatus, label_value, parse_duration};

pub const GROUP: &str = "promoter.argoproj.io";
