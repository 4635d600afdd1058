//! Linear, piecewise-linear, additive and tree classifiers that stay correct when an attacker may
//! perturb each input by up to ε. Each prediction has a *certified radius*: it is proved that no
//! smaller perturbation changes the prediction.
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
//! A score `f(x) = w·x + b` is robust on a row of class `y = ±1` exactly when `y·f(x) > ε‖w‖*`,
//! where `‖w‖*` is the dual of the attack's norm. No convex loss is consistent for that condition:
//! even with unlimited data, its minimiser need not minimise the robust error. So the crate
//! minimises a smoothed 0-1 loss of the margin `y·f(x) − ε‖w‖*`, following Dohmatob (2024).
//!
//! # Using it
//!
//! | To | See |
//! | --- | --- |
//! | Train a linear model | [`RobustLinear::fit`], and [`Builder`] for options |
//! | Select the kind of model on a validation set | [`AnyModel::choose`], and [`Chooser`] for options |
//! | Give any builder shared options, cross-validate it, or train it at several radii | [`Fit`], [`FitOptions`], [`AnyBuilder`] |
//! | Train on raw records with named columns, and predict on them | `pipeline`, with the `serde` feature |
//! | Train an additive model (a step function for each column), which is far more robust under ℓ∞ | [`RobustAdditive`] |
//! | Train a tree ensemble, which adds interactions between columns and accepts missing values | [`RobustTrees`] |
//! | Train a piecewise-linear model (several linear scores for each class), which is far more robust under ℓ2 | [`RobustPiecewise`] |
//! | Classify into more than two classes | [`RobustMulticlass`], [`Pairwise`] |
//! | Describe the attacker | [`norm`], [`Threat`] |
//! | Certify, attack and evaluate | [`RobustLinear`], [`Evaluation`], [`Edit`], and [`Classifier`] for generic code |
//! | Detect a rare class at a false-positive rate, or set monotonic constraints | [`Builder::positive_class`], [`Builder::false_positive_rate`], [`RocCurve`], [`Builder::increasing`] |
//! | Get calibrated probabilities, feature contributions and thresholds | [`Calibrated`], [`RobustLinear::explain`], [`Explainer`], [`Threat::reversed`], [`RobustLinear::with_false_positive_bound`] |
//! | Load or hold a model of any kind | [`AnyModel`], [`ModelKind`] |
//! | Audit XGBoost, LightGBM or scikit-learn's trees | [`RobustTrees::audit`], after `from_xgboost`, `from_lightgbm` or [`RobustTrees::from_trees`] |
//! | Audit a multiclass XGBoost or LightGBM model, against untargeted or targeted attacks | [`MulticlassTrees`] |
//! | Serve a model with LightGBM, XGBoost or ONNX Runtime | `to_lightgbm` and `to_xgboost`, with the `serde` feature, and `to_onnx`, with the `onnx` feature |
//! | Certify a model that was trained elsewhere | [`RobustLinear::from_weights`], [`RobustAdditive::from_steps`], [`RobustTrees::from_rules`], [`RobustMulticlass::from_weights`], [`RobustPiecewise::from_prototypes`] |
//! | Pass one row, a list of rows or sparse rows | [`Features`], [`Csr`] |
//!
//! # The papers
//!
//! | Method | See |
//! | --- | --- |
//! | The consistent estimator of Dohmatob (2024) | [`estimator`], and [`Builder::paper`] for the paper's exact settings |
//! | That paper's smoothing functions, dual norms and objective | [`smoothing`], [`norm`], [`SmoothedRisk`] |
//! | The surrogate of Bao, Scott and Sugiyama | [`baselines::fixed_bandwidth`] |
//! | The adversarial perceptrons of Bhattacharjee, Jha and Chaudhuri (2021) | [`baselines::Perceptron`], [`baselines::KernelPerceptron`] |
//! | Convex adversarial training, and the hard-margin classifier | [`baselines::ConvexTraining`], [`baselines::hard_margin`] |
//! | The data distributions of these papers' experiments | [`synthetic`] |
//!
//! # Threads
//!
//! Large jobs run on the current rayon pool, so `pool.install(|| …)` sets their threads. Small jobs
//! stay on the calling thread, and so does everything if the system refuses to start the global
//! pool. If your own call of `build_global` has failed earlier, rayon reports that only by a panic.
//! The crate catches it, but its message is printed once, and with `panic = "abort"` the program
//! ends.
//!
//! # Cargo features
//!
//! No feature is on by default.
//!
//! - `serde` saves and loads models, reads and writes LightGBM's and XGBoost's files, and enables
//!   `pipeline`.
//! - `onnx` writes models as ONNX files. It includes `serde`.
//! - `sprs` accepts the sparse matrices of the `sprs` crate as input.
//! - `lapack` or `openblas-system` factorises matrices with LAPACK.

#![forbid(unsafe_code)]

// The layers, from the top down. Each module uses only those below it.

// Methods to compare with, and the papers' distributions.
pub mod baselines;
pub mod synthetic;

// Prediction on raw records: schemas, encodings, and threat models that name their columns.
#[cfg(feature = "serde")]
pub mod pipeline;

// Other libraries' formats: LightGBM, XGBoost, scikit-learn and ONNX.
mod interop;

// A folder for each kind of model, with its training, certificates and saved form. `any` holds the
// enum of all kinds, and `linear_scores` is what multiclass and piecewise-linear models share.
mod models;

// What training shares: `Fit`, options, validation splits, binning and regularisation.
pub mod estimator;

// What trained models share: `Classifier`, metrics, explanations, calibration and saving.
mod classifier;

// Threat models: what an attacker may do to each column, and the worst attack that this allows.
mod threat;

// `Norm` and `Smoothing`, the two traits that users may implement.
pub mod norm;
pub mod smoothing;

// General-purpose optimisers, which have no access to the data.
mod solver;

// Validation and storage of the tables, labels and weights that users pass.
mod data;

// Vector kernels, exact and directed rounding, linear algebra and threads.
mod numeric;

mod error;
mod forward;

pub use ndarray;

pub use classifier::{
    Calibrated, Classifier, ErrorCounts, Evaluation, Explainer, Explanation, FitReport, ModelKind,
    RobustCurve, RocCurve,
};
pub use data::{Csr, Features, Label, row_groups};
pub use error::{Error, Result};
#[doc(inline)]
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
pub use models::trees::{
    Audit, Condition, Finding, MulticlassTrees, RobustTrees, Rule, TreesBuilder,
};
#[doc(inline)]
pub use norm::{DualSphere, Lp, Mahalanobis, Norm};
pub use numeric::float::Float;
#[doc(inline)]
pub use smoothing::{Gaussian, Sigmoid, Smoothing};
pub use solver::StopReason;
pub use threat::{Columns, Edit, Threat};

/// Runs the code in the README and the manual as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide/concepts.md")]
#[doc = include_str!("../docs/guide/models.md")]
#[doc = include_str!("../docs/guide/research.md")]
#[doc = include_str!("../docs/reference/decisions.md")]
#[cfg_attr(feature = "onnx", doc = include_str!("../docs/guide/embeddings.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/guide/filters.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/reference/audits.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/reference/export.md"))]
#[cfg_attr(feature = "serde", doc = include_str!("../docs/reference/pipelines.md"))]
struct Manual;
