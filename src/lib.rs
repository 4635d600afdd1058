//! Linear, piecewise, additive and rule-based classifiers that stay right when an attacker may move
//! each input by up to ε, with a proof for each prediction of how far it holds.
//!
//! ```
//! use robust_linear::{RobustLinear, ndarray::array};
//!
//! let x = array![[2.0, 1.0], [3.0, 2.5], [-2.0, -1.0], [-1.5, -3.0]];
//! let y = ["spam", "spam", "ham", "ham"];
//! let model = RobustLinear::fit(&x, &y, 0.5)?;
//!
//! assert_eq!(model.predict(&x)?.to_vec(), y);
//! assert!(model.certified_radius(&x)?.iter().all(|&radius| radius > 0.5));
//! # Ok::<(), robust_linear::Error>(())
//! ```
//!
//! A score `f(x) = w·x + b` is robust on a row exactly when `y·f(x) > ε‖w‖*`, where `‖w‖*` is the
//! dual of the attack's norm. No convex loss is consistent for that condition, so the crate
//! minimises a smoothed count of the rows that fail it, following Dohmatob (2024).
//!
//! | To | See |
//! | --- | --- |
//! | Train | [`RobustLinear::fit`], and [`Builder`] for options, cross-validation and paths over ε |
//! | Let held-out rows choose the kind of model | [`AnyModel::choose`], and [`Chooser`] for options |
//! | Train on records of text, and decide on one | `pipeline`, with the `serde` feature |
//! | Train a step function for each column, which does far better under ℓ∞ | [`RobustAdditive`] |
//! | Train rules whose columns interact, which do better still, and take missing values | [`RobustTrees`] |
//! | Train several hyperplanes for each class, which does far better under ℓ2 | [`RobustPiecewise`] |
//! | Tell more than two classes apart | [`RobustMulticlass`], [`Pairwise`] |
//! | Describe the attacker | [`Lp`], [`Mahalanobis`], [`Threat`] |
//! | Certify, attack and evaluate | [`RobustLinear`], [`Evaluation`], [`Edit`], and [`Classifier`] for generic code |
//! | Catch a rare class, and fix a column's direction | [`Builder::positive_class`], [`Builder::false_positive_rate`], [`RocCurve`], [`Builder::increasing`] |
//! | Defend a decision | [`Calibrated`], [`RobustLinear::explain`], [`Explainer`], [`Threat::reversed`], [`RobustLinear::with_false_positive_bound`] |
//! | Load or hold a model of any kind | [`AnyModel`] |
//! | Audit XGBoost, LightGBM or scikit-learn's trees | [`RobustTrees::audit`], after `from_xgboost`, `from_lightgbm` or [`RobustTrees::from_trees`] |
//! | Audit another model from elsewhere | [`RobustLinear::from_weights`], [`RobustAdditive::from_steps`], [`RobustTrees::from_rules`], [`RobustMulticlass::from_weights`], [`RobustPiecewise::from_prototypes`] |
//! | Pass sparse rows | [`Csr`], [`Features`] |
//! | Extend the method | [`Norm`], [`Smoothing`], [`SmoothedRisk`] |
//! | Compare with other methods | [`baselines`], [`synthetic`] |
//!
//! The Cargo features are `serde` to save and read models and for pipelines, `sprs` to take its
//! matrices, and `lapack` or `openblas-system` to factor matrices with LAPACK. None is on by
//! default.

#![forbid(unsafe_code)]

pub mod baselines;
#[cfg(feature = "serde")]
pub mod pipeline;
pub mod synthetic;

mod classifier;
mod data;
mod error;
mod estimator;
mod interop;
mod models;
mod norm;
mod numeric;
mod smoothing;
mod solver;
mod threat;

pub use ndarray;

pub use classifier::{
    Calibrated, Classifier, ErrorCounts, Evaluation, Explainer, Explanation, FitReport, ModelKind,
    RobustCurve, RocCurve,
};
pub use data::{Csr, Features, Label, row_groups};
pub use error::{Error, Result};
pub use estimator::{Bandwidth, CrossValidation, Fit, FitOptions, Progress, Stage};
pub use interop::TreeArrays;
#[cfg(feature = "serde")]
pub use interop::{Imported, Importer};
pub use models::additive::{AdditiveBuilder, RobustAdditive, StepFunction};
pub use models::any::{AnyBuilder, AnyModel, Choice, Chooser, Trial};
pub use models::linear::{Builder, RobustLinear, SmoothedRisk};
pub use models::multiclass::{MulticlassBuilder, RobustMulticlass};
pub use models::pairwise::{Pairwise, PairwiseBuilder};
pub use models::piecewise::{PiecewiseBuilder, RobustPiecewise};
pub use models::trees::{Audit, Condition, Finding, RobustTrees, Rule, TreesBuilder};
pub use norm::{DualSphere, Lp, Mahalanobis, Norm};
pub use numeric::float::Float;
pub use smoothing::{Gaussian, Sigmoid, Smoothing};
pub use solver::StopReason;
pub use threat::{Columns, Edit, Threat};

/// Runs the code in the README and the manual as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/choosing.md")]
#[doc = include_str!("../docs/data.md")]
#[doc = include_str!("../docs/decisions.md")]
#[doc = include_str!("../docs/edits.md")]
#[doc = include_str!("../docs/rare.md")]
#[doc = include_str!("../docs/threat-models.md")]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/audit.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/format.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/replacing.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/serving.md"))]
struct Manual;
