//! Training: Dohmatob's consistent estimator, and the [`Fit`] trait that every builder implements.
//!
//! # The estimator
//!
//! With labels `y = ±1`, the score `w·x + b` is robust on a row exactly when `y·(w·x + b) > ε‖w‖*`,
//! where `‖w‖*` is the [dual norm](crate::norm). No convex loss is consistent for that condition:
//! its minimiser can stay short of the best robust error however many rows there are. Dohmatob
//! (2024) minimises a [smoothed](crate::smoothing) count of the failures instead:
//!
//! ```text
//! F(w, b) = (1/n) Σᵢ Q((yᵢ·(w·xᵢ + b) − ε) / h)     subject to ‖w‖* = 1
//! ```
//!
//! If the bandwidth `h` shrinks at a suitable rate as `n` grows, the robust error of the minimiser
//! tends to the least that any linear classifier has.
//!
//! | In the paper | Here |
//! | --- | --- |
//! | The estimator as printed, (13) | [`Builder::paper`](crate::Builder::paper) |
//! | The objective and its derivatives, (11), (14) and (15) | [`SmoothedRisk`](crate::SmoothedRisk) |
//! | The bandwidth of Corollary 4.1 | [`Bandwidth::Paper`] |
//! | The surrogate of Bao, Scott and Sugiyama, whose `h` does not shrink | [`baselines::fixed_bandwidth`](crate::baselines::fixed_bandwidth) |
//!
//! [`RobustLinear::fit`](crate::RobustLinear::fit) minimises the same `F`. It adds the intercept,
//! takes `h` from the spread of the margins, and tries several starts, because `F` has local minima.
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
//! # Any model
//!
//! [`Fit`] trains, cross-validates or sweeps the radius of any builder, and [`FitOptions`] holds the
//! options that they share.

// A builder turns its input into a `Task`. A trainer finds a `Minimiser` for it, by two stages or
// by a search. `Task::conclude` then certifies the model that was made of that.
//
// | File | Job |
// | --- | --- |
// | `fit`, `builder` | The public trait, and the macro that declares a builder |
// | `options`, `setters`, `monotone`, `progress` | What every builder offers |
// | `task` | A checked problem, free of the caller's types |
// | `candidate` | The count of errors, and the loop that keeps a proposal if it makes fewer |
// | `bandwidth` | The rules for `h` |
// | `two_stage` | A convex fit, a descent on the smoothed count, and a blend of the two |
// | `samples`, `race`, `rounds` | The search: its growing samples, one round of its race, and all rounds |
// | `conclusion` | Certify the model, fall back on a constant, and report |
// | `misses`, `rate` | For a false-positive rate, what counts as an error, and the threshold |
// | `held_out` | A fit's own choice among candidates from simple to rich |
// | `cross_validation`, `folds` | A user's choice among options, and the folds of both |
// | `binning/` | Binned rows, with the loss and penalties of additive models and trees |
// | `margin_penalty/` | What an attack takes from the margin of a linear score |
// | `collinearity/` | Nearly dependent columns, which need more than a diagonal preconditioner |
// | `coordinates` | The columns that a multiclass or piecewise fit uses, with their centres and scales |

pub(crate) mod bandwidth;
pub(crate) mod binning;
mod builder;
mod candidate;
pub(crate) mod collinearity;
mod conclusion;
mod coordinates;
mod cross_validation;
mod fit;
mod folds;
mod held_out;
pub(crate) mod margin_penalty;
mod misses;
mod monotone;
mod options;
mod progress;
pub(crate) mod race;
mod rate;
pub(crate) mod rounds;
mod samples;
mod setters;
mod task;
pub(crate) mod two_stage;

pub use bandwidth::Bandwidth;
pub use cross_validation::CrossValidation;
pub use fit::Fit;
pub use options::FitOptions;
pub use progress::{Progress, Stage};

pub(crate) use builder::builder;
pub(crate) use candidate::{Candidate, Minimiser, error_of, is_error, is_less_error, keep_best};
pub(crate) use conclusion::{Fallback, Trainable, Trained};
pub(crate) use coordinates::Coordinates;
pub(crate) use cross_validation::bandwidth_selection;
pub(crate) use fit::{Adapter, Train};
pub(crate) use held_out::{
    Audition, Candidates, Split, Trials, is_clearly_better, is_very_clearly_better,
};
pub(crate) use misses::threshold_and_misses;
pub(crate) use monotone::Monotone;
pub(crate) use options::TaskOptions;
pub(crate) use progress::{Callback, Monitor};
pub(crate) use samples::{Samples, subsample_sizes};
pub(crate) use setters::shared_setters;
pub(crate) use task::Task;
