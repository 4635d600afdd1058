//! Checked rows, labels and weights.

mod dense;
mod features;
mod labels;
mod rows;
mod sample;
mod sparse;
mod standardiser;
mod thinning;

pub use features::{Csr, Features};
pub use labels::Label;

pub(crate) use features::check_n_columns;
pub(crate) use labels::{Labelled, Targets, Weighting, check_classes, class_sign, encode};
pub(crate) use rows::{BLOCK, Row, Rows, Table};
pub(crate) use sample::Sample;
pub(crate) use standardiser::Standardiser;
pub(crate) use thinning::thin;
