//! What `fit_csv` and `audit_csv` share: a labelled file, and an attacker of its columns.

mod attacker;
pub mod describe;
mod flags;
pub mod header;
pub mod labels;
pub mod one_hot;

pub use attacker::{Attacker, Rules};
pub use flags::{AttackerOptions, TableOptions, column, columns};
