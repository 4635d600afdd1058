//! Input data: checks the caller's features, labels and weights, and converts them to internal
//! types.
//!
//! A table of any layout and float type becomes a [`Rows`] trait object, and labels become class
//! indices. Training code is therefore not generic over the caller's types, and is compiled once.
//!
//! | File | Purpose |
//! | --- | --- |
//! | `features`, `sparse_rows` | The input types accepted as a feature matrix |
//! | `row`, `rows`, `dense`, `sparse` | A common interface to dense and sparse tables, and parallel passes over their rows |
//! | `products` | The product of a table with a weight matrix, in `f64` |
//! | `work_reporting` | A wrapper around a table that reports the work done, for progress callbacks |
//! | `classes`, `label_order`, `encoding` | Encoding labels as class indices |
//! | `class_options`, `targets` | Class options, and each row's class and weight |
//! | `positive_class` | Whether the default choice of positive class is safe |
//! | `name_pattern` | Patterns of column names |
//! | `groups` | Rows that must stay on the same side of a validation split |
//! | `labelled` | Tables paired with class indices, for training or evaluation |
//! | `standardiser`, `sampling`, `sample` | Column standardisation, and weighted subsamples of standardised rows |

mod class_options;
mod classes;
mod dense;
mod encoding;
mod features;
mod groups;
mod label_order;
mod labelled;
#[cfg(feature = "serde")]
mod name_pattern;
mod positive_class;
mod products;
mod row;
mod rows;
mod sample;
mod sampling;
mod sparse;
#[cfg(feature = "serde")]
mod sparse_rows;
mod standardiser;
mod targets;
mod work_reporting;

pub use classes::Label;
pub use features::{Csr, Features};
pub use groups::row_groups;
#[cfg(feature = "serde")]
pub use name_pattern::matches_pattern;
#[cfg(feature = "serde")]
pub use sparse_rows::SparseRows;

pub(crate) use class_options::ClassOptions;
pub(crate) use classes::{
    ClassIndex, NEGATIVE, POSITIVE, check_label_pair, check_two_classes, class_of, class_sign,
    decode_labels, label_pair, needs_class_swap, rows_by_class, rows_of_class,
};
pub(crate) use features::{check_n_columns, table_with_columns};
pub(crate) use groups::group_rows;
pub(crate) use label_order::{check_labels, encode_classes};
pub(crate) use labelled::{LabelledRows, TrainingSet};
pub(crate) use positive_class::{ambiguous_positive_class_error, is_positive_class_evident};
pub(crate) use row::Row;
pub(crate) use rows::{BLOCK, BoundedScore, GatherRequest, Precision, Rows, StoredColumn, Table};
pub(crate) use sample::{RowBuffers, Sample};
pub(crate) use sampling::{SampledRows, draw_rows};
pub(crate) use sparse::{edited_row, impute_medians};
pub(crate) use standardiser::Standardiser;
pub(crate) use targets::Targets;
pub(crate) use work_reporting::with_work_callback;
