//! The training objectives of the linear model, with their derivatives.
//!
//! Each objective is the weighted mean of a loss of the margin under attack,
//! `t = y(θ·z + β) − penalty(θ)`. Here `y = ±1` is the label and `z` is the standardised row. The
//! *margin penalty* is the worst-case reduction of the margin, which is `ε‖w‖*` for a plain ball. A
//! parameter vector holds the weights `θ` followed by the intercept `β`.
//!
//! The files, from the solver down to the data:
//!
//! | File | Job |
//! | --- | --- |
//! | `descent` | Chooses the solver: Newton's method, or L-BFGS for a non-smooth user-defined norm |
//! | `fpr_constraint` | The smoothed false-negative rate at a fixed false-positive rate |
//! | `problem` | Implements the traits through which optimisers use a [`NewtonObjective`] |
//! | `quadratic` | Assembles the quadratic model of a Newton step |
//! | `lagrangian` | The gradient, including the multiplier of the norm constraint |
//! | `working_set` | Chooses the weights that may change in the next step |
//! | `hessian`, `sampled_hessian` | Hessian-vector products, and their subsampled data term |
//! | `objective` | Defines [`NewtonObjective`] |
//! | `fused_pass` | Computes margins, losses and derivatives in one pass over the rows |
//!
//! `smoothed_risk` exposes the objective of Dohmatob (2024) to users. Training does not use it.

mod descent;
mod fpr_constraint;
mod fused_pass;
mod hessian;
mod lagrangian;
mod objective;
mod problem;
mod quadratic;
mod sampled_hessian;
mod smoothed_risk;
#[cfg(test)]
mod tests;
mod working_set;

pub use smoothed_risk::SmoothedRisk;

pub(crate) use fused_pass::MeanLossDerivatives;
pub(crate) use objective::{NewtonAccuracy, NewtonObjective, Regularisation};
