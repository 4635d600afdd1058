//! Binned rows, on which additive models and trees are trained.
//!
//! As in LightGBM, each value becomes a one-byte bin. Unlike in LightGBM, the bin records which
//! thresholds the value reaches after an attack. Each threshold's step is declared in advance to
//! raise or to lower the score, so the worst change to the value depends only on the row's class.
//! Robust training then reduces to ordinary training on the bins.
//!
//! | File | Contents |
//! | --- | --- |
//! | `binner` | Bins a table, one column at a time |
//! | `value_sample` | A weighted sample of a column's values |
//! | `cut_points` | The choice of a column's thresholds from that sample |
//! | `headroom` | Keeps thresholds out of reach of frequent values at a radius slightly above ε |
//! | `column`, `design` | One binned column, and the design matrix of all columns, with its matrix-vector products |
//! | `loss` | The losses and regularisation strengths that additive models and trees share |

mod binner;
mod column;
mod cut_points;
mod design;
mod headroom;
mod loss;
mod value_sample;

pub(crate) use binner::{ADDITIVE_STEPS, Binning, RowOrder, bin_rows, rebin_rows};
pub(crate) use column::BinnedColumn;
pub(crate) use design::DesignMatrix;
pub(crate) use loss::{ScaledLoss, base_l1, regularisation_unit};
