//! Numerical optimisers. They know nothing about rows or models.
//!
//! [`minimise`] is a trust-region Newton method for a [`Problem`] whose parameters are
//! unconstrained or lie on the unit sphere of a norm. On a smooth sphere it is the Riemannian
//! trust-region method of Absil, Baker and Gallivan (2007). Where the sphere or the objective has
//! kinks, it is an active-set method: each step stays on one smooth [`Face`] and stops at that
//! face's [`Bounds`]. So parameters can become exactly zero (under ℓ1), or tie exactly for the
//! largest magnitude (under ℓ∞). The problem chooses the next face from its gradient.
//!
//! The other solvers are:
//!
//! - [`lbfgs()`], which needs only the gradient of a [`SmoothProblem`].
//! - [`separate_from_origin`], Wolfe's minimum-norm-point algorithm, which computes maximum margins
//!   and Bayes risks.
//! - [`solve_game`], which finds the optimal mixed strategies of a small zero-sum game.

mod face;
mod game;
mod lbfgs;
mod nearest;
mod preconditioner;
mod problem;
mod stopping;
mod subproblem;
#[cfg(test)]
mod taylor;
#[cfg(test)]
mod tests;
mod trust_region;

pub use stopping::StopReason;

pub(crate) use face::{Bounds, Face};
pub(crate) use game::{Equilibrium, solve_game};
pub(crate) use lbfgs::{SmoothProblem, lbfgs};
pub(crate) use nearest::separate_from_origin;
pub(crate) use preconditioner::{BlockPreconditioner, DenseBlock, FreeInverse};
pub(crate) use problem::{Point, Problem};
pub(crate) use stopping::{Observer, Stopping};
pub(crate) use subproblem::QuadraticModel;
#[cfg(test)]
pub(crate) use taylor::taylor_slopes;
pub(crate) use trust_region::{SolverResult, minimise};
