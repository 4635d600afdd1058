//! Binned rows, on which additive models and trees are trained.
//!
//! As in LightGBM, each value becomes a one-byte bin. Here the bin says which thresholds the value
//! passes once the attacker has moved it.
//!
//! | File | Job |
//! | --- | --- |
//! | `binner` | Reads the table column by column, with the next four |
//! | `masses`, `cut_points` | A sample of a column's values, and the thresholds that it may use |
//! | `column`, `design` | Which thresholds each attacked row passes |
//! | `loss` | The loss and the penalties that both kinds of model use |

mod binner;
mod column;
mod cut_points;
mod design;
mod loss;
mod masses;

pub(crate) use binner::{Order, bin_rows};
pub(crate) use column::MAX_STEPS;
pub(crate) use design::Design;
pub(crate) use loss::{Surrogate, plain_lasso, row_weight};
