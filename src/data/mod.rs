//! The caller's rows, labels and weights, checked and reduced to a form that is not generic.
//!
//! Rows of any layout and float type become a [`Rows`] trait object, and labels become class
//! indices.
//!
//! | File | Job |
//! | --- | --- |
//! | `features` | The tables that users may pass |
//! | `row`, `rows`, `dense`, `sparse` | One interface to them, with the passes over rows |
//! | `products` | Their products with a matrix, in `f64` |
//! | `watched` | The same rows, reporting the work done on them |
//! | `classes`, `label_order`, `encoding`, `class_options`, `targets` | Labels as indices, and each row's weight |
//! | `positive_class` | When the greater label may be taken for the positive class |
//! | `groups` | Rows that must stay on one side of a validation split |
//! | `labelled` | Rows with their classes, for a fit or for a test |
//! | `standardiser`, `sampling`, `sample` | Standard coordinates, and weighted subsamples in them |

mod class_options;
mod classes;
mod dense;
mod encoding;
mod features;
mod groups;
mod label_order;
mod labelled;
mod positive_class;
mod products;
mod row;
mod rows;
mod sample;
mod sampling;
mod sparse;
mod standardiser;
mod targets;
mod watched;

pub use classes::Label;
pub use features::{Csr, Features};
pub use groups::row_groups;

pub(crate) use class_options::ClassOptions;
pub(crate) use classes::{
    ClassIndex, NEGATIVE, POSITIVE, check_label_pair, check_two_classes, class_of, class_sign,
    decode, label_pair, must_swap, rows_of,
};
pub(crate) use features::{check_n_columns, table_with_columns};
pub(crate) use groups::group_rows;
pub(crate) use label_order::{check_labels, encode_classes};
pub(crate) use labelled::{LabelledRows, TrainingSet};
pub(crate) use positive_class::{is_positive_class_evident, unnamed_positive_class};
pub(crate) use row::Row;
pub(crate) use rows::{BLOCK, Column, Gather, Precision, Rows, Score, Table};
pub(crate) use sample::{RowBuffers, Sample};
pub(crate) use sampling::{Drawn, draw_rows};
pub(crate) use sparse::{edited_row, filled_rows};
pub(crate) use standardiser::Standardiser;
pub(crate) use targets::Targets;
pub(crate) use watched::watched;
