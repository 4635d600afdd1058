//! A search for the global minimum of the smoothed count, which has many local ones.
//!
//! [`fit`] prepares a `context`, and calls the others with it.
//!
//! | File | Job |
//! | --- | --- |
//! | `global` | Runs the next three in turn |
//! | `starts`, with `directions`, `ranking` and `intercept` | Find a few good, distinct starts on a pilot sample |
//! | `estimator::rounds` | Race the starts on growing samples |
//! | `finish` | Descend on all rows from the best finalist |
//! | `safeguard`, with `convex` | Start again from a convex fit if that does better |
//! | `few_rows` | On a small or wide table, let held-out rows choose between wide smoothings and the search |
//! | `rare_columns` | Give rare, decisive columns the weights that their rows call for |
//! | `at_rate` | In place of all those, a fit for a false-positive rate |

mod at_rate;
mod context;
mod convex;
mod directions;
mod few_rows;
mod finish;
mod global;
mod intercept;
mod ranking;
mod rare_columns;
mod safeguard;
mod starts;
mod trainer;

pub(super) use trainer::fit;
