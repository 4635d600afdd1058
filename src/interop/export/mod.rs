//! Writes models in LightGBM's, XGBoost's and ONNX's formats.
//!
//! An additive model or a tree ensemble is exported in four steps, whatever the format:
//!
//! 1. The model is listed as a sum of rules.
//! 2. Each rule is rewritten to test the file's *input columns* instead of the model's *encoded
//!    columns*. The two differ for a pipeline, which imputes and one-hot encodes its input.
//! 3. The rules are merged into a small number of trees, because a runtime's time grows with the
//!    number of trees.
//! 4. The trees are ordered so that the runtime's sum has little rounding error, and a score of
//!    exactly 0 is kept positive.
//!
//! | File | Job |
//! | --- | --- |
//! | `methods` | The public methods `to_lightgbm` and `to_xgboost` |
//! | `inputs` | The input columns, and how they are encoded |
//! | `rule_sum` | Step 1 |
//! | `folding` | Step 2 |
//! | `tree`, `single_column`, `packing` | The exported trees, and step 3 |
//! | `ensemble` | Runs the steps, and does step 4 |
//! | `lightgbm`, `xgboost`, `onnx` | The three formats |

mod ensemble;
mod folding;
mod inputs;
mod lightgbm;
mod methods;
#[cfg(feature = "onnx")]
mod onnx;
mod packing;
mod rule_sum;
mod single_column;
mod tree;
mod xgboost;

pub(crate) use inputs::{EncodedColumn, ExportInputs, InputColumn};
pub(crate) use methods::{TreeFormat, export_trees};
#[cfg(feature = "onnx")]
pub(crate) use onnx::export_onnx;
