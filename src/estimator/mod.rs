//! Training: Dohmatob's consistent estimator, and the [`Fit`] trait that every builder implements.
//!
//! # The estimator
//!
//! With labels `y = ±1` and an attack of radius ε, the score `w·x + b` is robust on a row exactly
//! when `y·(w·x + b) > ε‖w‖*`, where `‖w‖*` is the [dual norm](crate::norm). No convex loss is
//! consistent for that condition: its minimiser can have a higher robust error than the best linear
//! classifier, however many rows there are. Dohmatob (2024) instead minimises a
//! [smoothed](crate::smoothing) 0-1 loss over the `n` rows, in which `Q` falls smoothly from 1 to
//! 0:
//!
//! ```text
//! F(w, b) = (1/n) Σᵢ Q((yᵢ·(w·xᵢ + b) − ε) / h)     subject to ‖w‖* = 1
//! ```
//!
//! If the bandwidth `h` shrinks at a suitable rate as `n` grows, the robust error of the minimiser
//! tends to the lowest that any linear classifier has.
//!
//! | In the paper | Here |
//! | --- | --- |
//! | The estimator as printed, (13) | [`Builder::paper`](crate::Builder::paper) |
//! | The objective and its derivatives, (11), (14) and (15) | [`SmoothedRisk`](crate::SmoothedRisk) |
//! | The bandwidth of Corollary 4.1 | [`Bandwidth::Paper`] |
//! | The surrogate of Bao, Scott and Sugiyama, whose `h` does not shrink | [`baselines::fixed_bandwidth`](crate::baselines::fixed_bandwidth) |
//!
//! [`RobustLinear::fit`](crate::RobustLinear::fit) minimises the same `F`. Unlike the paper, it
//! fits an intercept, chooses `h` from how widely the margins vary, and tries several starting
//! points, because `F` has local minima.
//!
//! ```
//! use robust_linear::estimator::Bandwidth;
//! use robust_linear::{RobustLinear, synthetic::GaussianPair};
//!
//! let truth = GaussianPair::isotropic(&[1.5, 0.5])?;
//! let (x, y) = truth.sample::<f64>(2000, 0)?;
//! for builder in [
//!     RobustLinear::builder(),
//!     RobustLinear::builder().paper(),
//!     RobustLinear::builder().bandwidth(Bandwidth::Fixed(0.2)),
//! ] {
//!     // The best classifier's robust error is 1 − Φ(‖(1.5, 0.5)‖ − 0.3), which is 10.0%.
//!     assert!(truth.robust_risk(&builder.fit(&x, &y, 0.3)?, 0.3)? < 0.11);
//! }
//! # Ok::<(), robust_linear::Error>(())
//! ```
//!
//! # Training any model
//!
//! With any builder, [`Fit`] trains a model, cross-validates it, or trains at several radii.
//! [`FitOptions`] holds the options that all builders share.

// A builder validates its input and turns it into a `Task`. A trainer finds `FittedParameters` for
// the task, by two-stage training or by multi-start optimisation. `Task::finalise` then certifies
// the resulting model on the training rows.
//
// | File | Contents |
// | --- | --- |
// | `fit`, `builder` | The public trait, and the macro that declares a builder |
// | `options`, `setters`, `monotone`, `progress` | The options that builders share |
// | `task` | A validated training problem, independent of the caller's float and label types |
// | `training_error` | The robust training error, and choosing the result that minimises it |
// | `bandwidth` | The rules for choosing `h` |
// | `two_stage` | A convex fit, fine-tuning on the smoothed 0-1 loss, and interpolation |
// | `multi_start`, `successive_elimination`, `samples` | Multi-start optimisation, which eliminates poor starts on growing subsamples |
// | `finalise` | Certifying the model, falling back to a constant, and the fit report |
// | `false_negatives`, `threshold_tuning` | The error measure and the threshold for a target false-positive rate |
// | `validation` | Model selection inside a fit, among candidates from simple to complex |
// | `training_radius` | The ℓ∞ radius at which additive models and trees train, under other norms |
// | `cross_validation` | Cross-validation that the user asks for |
// | `folds` | The assignment of rows to folds, for both kinds of validation |
// | `binning/` | Binned rows, and the loss and regularisation of additive models and trees |
// | `margin_penalty/` | How much an attack reduces the margin of a linear score |
// | `collinearity/` | Nearly dependent columns, which need more than a diagonal preconditioner |
// | `coordinates` | Column standardisation for multiclass and piecewise-linear fits |

pub(crate) mod bandwidth;
pub(crate) mod binning;
mod builder;
pub(crate) mod collinearity;
mod coordinates;
mod cross_validation;
mod false_negatives;
mod finalise;
mod fit;
mod folds;
pub(crate) mod margin_penalty;
mod monotone;
pub(crate) mod multi_start;
mod options;
mod progress;
mod samples;
mod setters;
pub(crate) mod successive_elimination;
mod task;
mod threshold_tuning;
mod training_error;
mod training_radius;
pub(crate) mod two_stage;
mod validation;

pub use bandwidth::Bandwidth;
pub use cross_validation::CrossValidation;
pub use fit::Fit;
pub use options::FitOptions;
pub use progress::{Progress, Stage};

pub(crate) use builder::builder;
pub(crate) use coordinates::Coordinates;
pub(crate) use cross_validation::bandwidth_selection;
pub(crate) use false_negatives::threshold_and_false_negative_rate;
pub(crate) use finalise::{Fallback, Trainable, Trained};
pub(crate) use fit::{BuilderAdapter, Train};
pub(crate) use monotone::Monotone;
pub(crate) use options::TaskOptions;
pub(crate) use progress::{Callback, Monitor};
pub(crate) use samples::{Samples, subsample_sizes};
pub(crate) use setters::shared_setters;
pub(crate) use task::Task;
pub(crate) use training_error::{
    EvaluatedFit, FittedParameters, error_from_margins, is_error, is_lower_error, keep_best,
};
pub(crate) use validation::{
    CandidateErrors, CandidateOrder, PendingFit, ValidationSplit, is_clearly_better,
    is_very_clearly_better,
};
