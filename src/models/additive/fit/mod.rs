//! Training an additive model.
//!
//! Each function is a sum of rising and falling steps, of heights that are at least 0. The best
//! attack on a single step is the full move, whatever its height. So if each step is attacked on
//! its own, a row's margin is linear in the heights, and a lower bound on the true worst margin.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and the checks of the input |
//! | `trainer` | The fit from top to bottom, and its two stages |
//! | `binning` | Reads the table column by column, with the next five |
//! | `masses`, `candidates` | A sample of a column's values, and the steps that it may use |
//! | `column`, `design` | Which steps each attacked row passes, in one byte for each value |
//! | `sample` | The design with the rows' weights |
//! | `edits/` | Against edits, which cannot move all columns at once, what the attacker takes from each row |
//! | `loss`, `penalty`, `objective`, `hessian` | What margins and heights cost, and their sum as a problem for the solver |
//! | `solution` | From heights to a model |

mod binning;
mod builder;
mod candidates;
mod column;
mod design;
mod edits;
mod hessian;
mod loss;
mod masses;
mod objective;
mod penalty;
mod sample;
mod solution;
#[cfg(test)]
mod tests;
mod trainer;

pub use builder::AdditiveBuilder;

pub(crate) use builder::{check_task, fit, fit_pairs, train};

// A fit of rules starts from this one, and grows its rules on the same kind of design.
pub(crate) use binning::{Order, moved_design};
pub(crate) use design::Design;
pub(crate) use loss::Surrogate;
pub(crate) use penalty::{factors_for_rivals, plain_lasso};
pub(crate) use sample::row_weight;
pub(crate) use solution::{Solution, Stump};
pub(crate) use trainer::{Settings, solve};
