//! Trees that another library trained.
//!
//! Each reader restates its library's test at a split, in that library's own arithmetic, and
//! `Split::of_test` turns that into thresholds.
//!
//! | File | Job |
//! | --- | --- |
//! | `ensemble` | From nodes in any order to a model that allows for the library's rounding |
//! | `arrays` | Plain arrays, as scikit-learn has them |
//! | `lightgbm`, `lightgbm_levels`, `xgboost` | Their saved files |
//! | `file` | What a file is, if it is not one of those |

mod arrays;
mod ensemble;
#[cfg(feature = "serde")]
mod file;
#[cfg(feature = "serde")]
mod lightgbm;
#[cfg(feature = "serde")]
mod lightgbm_levels;
#[cfg(feature = "serde")]
mod xgboost;

pub use arrays::TreeArrays;
