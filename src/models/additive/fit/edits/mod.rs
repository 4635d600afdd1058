//! Adversarial training of an additive model when the columns share one budget, such as `k` edits
//! or category switches per row.
//!
//! The worst-case reduction of a row's margin is then a multiple-choice knapsack problem. With `k`
//! edits (changes to one column each), it is the sum of the `k` largest single-column reductions.
//!
//! Without a shared budget, the attacked scores are a fixed design matrix times the coefficients of
//! the model's decision stumps. With a shared budget, the reduction is convex in the coefficients
//! but not linear. So the design matrix gives only the clean scores, and this module computes how
//! the attack changes each row's score.
//!
//! | File | Contents |
//! | --- | --- |
//! | `intervals` | The score between adjacent thresholds, as a linear map of the coefficients |
//! | `switches` | The level to which the attacker switches each one-hot group |
//! | `items` | The changes available to each row, with their gains and costs |
//! | `knapsack` | The solver for the smoothed LP relaxation of one knapsack |
//! | `attacker` | Attacks all rows, for the objective and its gradient |
//! | `hessian` | The attack's part of the Hessian |

mod attacker;
mod hessian;
mod intervals;
mod items;
mod knapsack;
mod switches;

pub(super) use attacker::{EditAttacker, edit_norm_exponent};
pub(super) use hessian::EditAttackHessian;
