//! Training of the two-class linear model.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder`, `settings`, `many_fits` | The public options and entry points |
//! | `strategy` | Chooses `multi_start`, `first_order`, or one after the other |
//! | `multi_start/` | The default: multi-start Newton optimisation of the smoothed 0-1 loss |
//! | `first_order/` | L-BFGS, for a very wide table or an attacker who makes a few edits, such as adding `k` words |
//! | `solution` | Converts the solver's result into a model |

mod builder;
mod first_order;
mod many_fits;
mod multi_start;
mod settings;
mod solution;
mod strategy;

pub use builder::Builder;

pub(crate) use builder::train_with_defaults;
pub(crate) use solution::LinearSolution;
