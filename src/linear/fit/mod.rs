//! Fitting a linear model: a search for the global minimum of the smoothed robust error.
//!
//! [`Trainer::fit`](trainer::Trainer::fit) is the fit from top to bottom. It runs these in turn:
//!
//! | File | Job |
//! | --- | --- |
//! | `starts`, with `directions`, `ranking` and `intercept` | Find a few good, distinct starts on a pilot sample |
//! | `estimator::search` | Race the starts on growing samples |
//! | `finish` | Descend on all rows from the best finalist |
//! | `safeguard`, with `convex` | Start again from a convex fit on all rows, if that does better |
//! | `rare_columns` | Give rare, decisive columns the weights that their rows call for |
//! | `first_order/` | Replace or follow all that, for an attacker with a few edits or a very wide table |
//! | `solution` | Round the result, certify it, and write the report |
//!
//! All of them work with a `context`. `builder`, `settings`, `selection` and `pairs` are the public
//! options and entry points.

mod builder;
mod context;
mod convex;
mod directions;
mod finish;
mod first_order;
mod intercept;

mod pairs;
mod ranking;
mod rare_columns;
mod safeguard;
mod selection;
mod settings;
mod solution;
mod starts;
mod trainer;

pub use builder::Builder;
pub use selection::CrossValidation;

pub(crate) use solution::{Fallback, Solution};
