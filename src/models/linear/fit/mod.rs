//! Fitting a linear model.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder`, `settings`, `many_fits` | The public options and entry points |
//! | `strategy` | Picks between the next two, or runs one after the other |
//! | `search/` | A search for the global minimum of the smoothed count, by Newton's method |
//! | `first_order/` | Two stages by L-BFGS, for an attacker with a few edits or a very wide table |
//! | `solution` | From a minimiser to a model |

mod builder;
mod first_order;
mod many_fits;
mod search;
mod settings;
mod solution;
mod strategy;

pub use builder::Builder;

pub(crate) use builder::train_by_default;
pub(crate) use solution::Solution;
