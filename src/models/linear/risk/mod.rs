//! The objectives of linear fits, with their derivatives.
//!
//! Each is the weighted mean of a loss of `t = y(θ·z + β) − penalty(θ)`, the margin that a row
//! keeps under attack. `z` is the row in standard coordinates, the margin penalty is what the
//! attacker takes, and a *position* is the weights `θ` followed by the intercept `β`.
//!
//! From the solver down:
//!
//! | File | Job |
//! | --- | --- |
//! | `descent` | The choice of a solver, and L-BFGS for a user's norm that has corners |
//! | `at_rate` | The smoothed count of misses at a false-positive rate, as a problem for the solver |
//! | `problem` | A [`NewtonObjective`] as a problem for the solver and the race |
//! | `quadratic` | Its quadratic model, from the next four |
//! | `lagrangian` | First derivatives, with the sphere's multiplier |
//! | `working_set` | The face on which the next update is taken |
//! | `hessian`, `sampled_hessian` | Hessian products, and the rows' part of them |
//! | `objective`, `pass` | Margins and values, and the one reading of the rows behind them |
//!
//! `smoothed_risk` offers the paper's objective to users. Training does not go through it.

mod at_rate;
mod descent;
mod hessian;
mod lagrangian;
mod objective;
mod pass;
mod problem;
mod quadratic;
mod sampled_hessian;
mod smoothed_risk;
#[cfg(test)]
mod tests;
mod working_set;

pub use smoothed_risk::SmoothedRisk;

pub(crate) use objective::{NewtonAccuracy, NewtonObjective, Regularisation};
pub(crate) use pass::Derivatives;
