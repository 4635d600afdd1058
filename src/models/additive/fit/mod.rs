//! Training an additive model.
//!
//! Each function is a sum of rising and falling steps, of heights that are at least 0. The best
//! attack on a single step is the full move, whatever its height. So if each step is attacked on
//! its own, a row's margin is linear in the heights, and a lower bound on the true worst margin.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and the checks of the input |
//! | `trainer` | The fit from top to bottom, and its two stages |
//! | `sample` | The [binned rows](crate::estimator::binning) with their weights |
//! | `edits/` | Against edits, which cannot move all columns at once, what the attacker takes from each row |
//! | `loss`, `penalty`, `objective`, `hessian` | What margins and heights cost, and their sum as a problem for the solver |
//! | `solution` | From heights to a model |

mod builder;
mod edits;
mod hessian;
mod loss;
mod objective;
mod penalty;
mod sample;
mod solution;
#[cfg(test)]
mod tests;
mod trainer;

pub use builder::AdditiveBuilder;

pub(crate) use builder::{check_task, train};

// A fit of trees starts from an additive fit.
pub(crate) use solution::{Solution, Stump};
pub(crate) use trainer::{Settings, solve};
