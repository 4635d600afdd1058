//! The skeleton of every fit, and the parts of Dohmatob's estimator that suit any kind of model.
//!
//! A builder turns its input into a [`Task`]. A trainer finds a [`Minimiser`] for it, by
//! [two stages](two_stage) or by a [search](rounds). [`Task::conclude`] then certifies the model
//! that was made of that. On the way, [`keep_best`] chooses among positions by their errors.
//!
//! | File | Job |
//! | --- | --- |
//! | `options`, `monotone`, `progress` | What every builder offers |
//! | `task` | A checked problem, free of the caller's types |
//! | `candidate` | The count of errors, and the loop that keeps a proposal if it makes fewer |
//! | `bandwidth` | The rules for `h` |
//! | `two_stage` | A convex fit, a descent on the smoothed count, and a blend of the two |
//! | `samples`, `race`, `rounds` | The search: its growing samples, one round of its race, and all rounds |
//! | `conclusion` | Certify the model, fall back on a constant, and report |
//! | `misses`, `rate` | For a false-positive rate, what counts as an error, and the threshold |
//! | `held_out` | A fit's own choice among candidates from simple to rich |
//! | `cross_validation`, `folds` | A user's choice among options, and the folds of both |
//! | `binning/` | Binned rows, with the loss and penalties of additive models and trees |
//! | `margin_penalty/` | What an attack takes from the margin of a linear score |
//! | `collinearity/` | Nearly dependent columns, which need more than a diagonal preconditioner |
//! | `coordinates` | The columns that a multiclass or piecewise fit uses, with their centres and scales |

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
pub(crate) use fit::Train;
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
