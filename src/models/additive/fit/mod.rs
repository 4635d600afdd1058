//! Adversarial training of an additive model.
//!
//! Each column's function is a sum of *steps*: decision stumps that rise or fall at one threshold,
//! with non-negative coefficients. The worst attack on a single step is to move the value as far as
//! allowed, whatever the coefficient. If each step is attacked separately, a row's margin is
//! therefore linear in the coefficients. That margin is a lower bound on the true worst-case
//! margin, because a real attacker must choose one value for all of a column's steps.
//!
//! The closest published method is the robust boosting of stumps by Andriushchenko and Hein (2019).
//! Unlike boosting, this module fixes the candidate thresholds first, and optimises all
//! coefficients jointly with elastic-net regularisation.
//!
//! | File | Contents |
//! | --- | --- |
//! | `builder` | The public options, and input checks |
//! | `strategy`, `discretised` | Under ℓ1 or ℓ2, the choice between a smaller training radius and steps that approximate the linear model |
//! | `trainer` | The two stages: a convex fit, then fine-tuning on the smoothed 0-1 loss |
//! | `training_set` | The [binned rows](crate::estimator::binning) with their weights |
//! | `edits/` | The attacker for threat models in which the columns share one budget |
//! | `loss`, `regulariser` | The two parts of the objective |
//! | `objective`, `hessian` | The objective and its derivatives, as a problem for the solver |
//! | `solution` | Converts the fitted coefficients into a model |

mod builder;
mod discretised;
mod edits;
mod hessian;
mod loss;
mod objective;
mod regulariser;
mod solution;
mod strategy;
#[cfg(test)]
mod tests;
mod trainer;
mod training_set;

pub use builder::AdditiveBuilder;

pub(crate) use builder::{check_task, fit_on_splits, fit_pairs_on_splits, train_candidate_pair};

// A tree ensemble falls back on an additive fit.
pub(crate) use solution::{AdditiveSolution, Stump};
pub(crate) use strategy::AdditiveStrategy;
pub(crate) use trainer::AdditiveSettings;
