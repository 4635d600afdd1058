//! Optimisers that see a function only through its values and derivatives.
//!
//! [`minimise`] is a trust-region Newton method for a [`Problem`] on a sphere or on all of space.
//! On a smooth sphere it is the Riemannian method of Absil, Baker and Gallivan. Where the sphere or
//! the objective has kinks, it is an active-set method: each update keeps to one smooth [`Face`]
//! and stops at that face's [`Bounds`], which makes zeros and ties exact. The problem chooses the
//! next face from its gradient.
//!
//! [`lbfgs()`] needs only the gradient of a [`SmoothProblem`].
//! [`separate_from_origin`] is Wolfe's nearest-point algorithm, for margins and Bayes risks.
//! [`solve_game`] finds the best mixed strategies of a small zero-sum game.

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
pub(crate) use preconditioner::{DenseBlock, FreeInverse, Preconditioner};
pub(crate) use problem::{Point, Problem};
pub(crate) use stopping::{Observer, Stopping};
pub(crate) use subproblem::QuadraticModel;
#[cfg(test)]
pub(crate) use taylor::taylor_slopes;
pub(crate) use trust_region::{Descent, minimise};
