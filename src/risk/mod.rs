//! The objectives: one pass over the rows gives a value, a gradient and curvature.
//!
//! Every objective is the mean of a loss of `t = y(θ·z + β) − reach(θ)`, the margin that a row
//! keeps under attack. `z` is the row in standard coordinates, and a *position* is `θ` followed by
//! `β`.

mod gauge;
mod limits;
mod loss;
mod objective;
mod pass;
mod public;
mod quadratic;
mod reach;
mod sketch;
#[cfg(test)]
mod tests;
mod working_set;

pub use public::SmoothedRisk;

pub(crate) use loss::Loss;
pub(crate) use objective::{Objective, Scale};
pub(crate) use pass::Derivatives;
pub(crate) use reach::Reach;
