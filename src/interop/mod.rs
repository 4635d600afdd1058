//! Imports tree ensembles from LightGBM, XGBoost and scikit-learn. The folder `export` goes the
//! other way, to LightGBM, XGBoost and ONNX.
//!
//! An imported model must send every value the same way as the original library does. Each importer
//! therefore writes the library's split test as a predicate, in the library's own arithmetic, and
//! `TreeSplit::from_predicate` converts the predicate to `f64` thresholds.
//!
//! The functions that read and write LightGBM's and XGBoost's files are `#[inline]`. Rust then
//! compiles them only in a program that calls them, which keeps a server's first build short.
//!
//! | File | Job |
//! | --- | --- |
//! | `ensemble` | Builds a model from imported nodes, and bounds the library's rounding error |
//! | `arrays` | Trees as plain arrays, in scikit-learn's layout |
//! | `lightgbm`, `lightgbm_levels` | LightGBM's text format, and its categorical columns |
//! | `xgboost`, `xgboost_attributes` | XGBoost's JSON format, and its prediction settings |
//! | `multiclass` | The calls that import a multiclass model from either format |
//! | `pandas` | How a data frame holds categories |
//! | `importer` | Options for the settings that model files do not record |
//! | `file` | Format detection, parsing helpers and error messages |

mod arrays;
mod ensemble;
#[cfg(feature = "serde")]
pub(crate) mod export;
#[cfg(feature = "serde")]
mod file;
#[cfg(feature = "serde")]
mod importer;
#[cfg(feature = "serde")]
mod lightgbm;
#[cfg(feature = "serde")]
mod lightgbm_levels;
#[cfg(feature = "serde")]
mod multiclass;
#[cfg(feature = "serde")]
pub(crate) mod pandas;
#[cfg(feature = "serde")]
mod xgboost;
#[cfg(feature = "serde")]
mod xgboost_attributes;

pub use arrays::TreeArrays;
#[cfg(feature = "serde")]
pub use importer::{Imported, Importer};
