//! What `fit_csv` and `audit_csv` share: a labelled file, and an attacker of its columns.

mod attacker;
mod flags;
pub mod groups;
pub mod header;
pub mod labels;
mod part;

pub use attacker::Attacker;
#[allow(unused_imports, reason = "no example uses them all")]
pub use flags::{
    AttackerOptions, Spellings, TableOptions, by_label, class, column, columns, positive, share,
};
pub use part::{Part, distinct_fields, learn};
