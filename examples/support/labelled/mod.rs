//! What `fit_csv` and `audit_csv` share: a labelled file, and an attacker of its columns.

mod attacker;
pub mod describe;
mod flags;
pub mod header;
pub mod labels;
pub mod one_hot;
mod ranking;

pub use attacker::{Attacker, Rules};
#[allow(unused_imports, reason = "no example uses them all")]
pub use flags::{AttackerOptions, TableOptions, by_label, class, column, columns, share};
pub use ranking::Ranking;
