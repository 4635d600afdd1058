//! Code shared by `fit_csv` and `audit_csv`: reading a labelled CSV file as a dataset, and building
//! the threat model from an attacker file or the command line.

mod attacker;
mod attacker_flags;
mod dataset;
mod flags;
pub mod groups;
pub mod header;
pub mod labels;
pub mod starting_file;

pub use attacker::Attacker;
pub use attacker_flags::AttackerOptions;
pub use dataset::{Dataset, learn_schema, select_columns};
#[allow(unused_imports, reason = "no example uses them all")]
pub use flags::{
    TableOptions, VariantPolicy, find_class, find_column, find_columns, parse_fraction,
    parse_label_values, parse_positive,
};
