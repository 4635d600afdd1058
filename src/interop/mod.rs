//! Other libraries' formats: LightGBM, XGBoost, and trees as scikit-learn's arrays.
//!
//! Each reader restates its library's test at a split, in that library's own arithmetic, and
//! `Split::of_test` turns that into thresholds.
//!
//! | File | Job |
//! | --- | --- |
//! | `ensemble` | From nodes in any order to a model that allows for the library's rounding |
//! | `arrays` | Plain arrays, as scikit-learn has them |
//! | `lightgbm`, `lightgbm_levels`, `xgboost`, `xgboost_attributes` | Their saved files |
//! | `importer` | The options for what those files do not record |
//! | `file` | A file's text, and what the file is if it is not one of those |

mod arrays;
mod ensemble;
#[cfg(feature = "serde")]
mod file;
#[cfg(feature = "serde")]
mod importer;
#[cfg(feature = "serde")]
mod lightgbm;
#[cfg(feature = "serde")]
mod lightgbm_levels;
#[cfg(feature = "serde")]
mod xgboost;
#[cfg(feature = "serde")]
mod xgboost_attributes;

pub use arrays::TreeArrays;
#[cfg(feature = "serde")]
pub use importer::{Imported, Importer};
