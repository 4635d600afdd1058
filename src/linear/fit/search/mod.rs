//! A search for the global minimum of the smoothed count, which has many local ones.
//!
//! [`fit`] runs these in turn. All of them work with a `context`.
//!
//! | File | Job |
//! | --- | --- |
//! | `starts`, with `directions`, `ranking` and `intercept` | Find a few good, distinct starts on a pilot sample |
//! | `estimator::rounds` | Race the starts on growing samples |
//! | `finish` | Descend on all rows from the best finalist |
//! | `safeguard`, with `convex` | Start again from a convex fit on all rows, if that does better |
//! | `rare_columns` | Give rare, decisive columns the weights that their rows call for |

mod context;
mod convex;
mod directions;
mod finish;
mod intercept;
mod ranking;
mod rare_columns;
mod safeguard;
mod starts;
mod trainer;

pub(super) use trainer::fit;
