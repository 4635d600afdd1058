//! An attacker who shares one budget among limited moves, such as k edits of a message.
//!
//! What it takes differs from row to row, and is no norm of the weights. It is a linear programme:
//! spend the budget on the moves with the best *rate*, the margin taken for each share of the
//! budget. Its value has kinks where the largest rates tie, as they do at the best weights. So a
//! move is charged a small quadratic cost, and then takes `(rate − multiplier) / softness` of the
//! budget, up to its room. The *multiplier* is Lagrange's, for the budget: the one number that
//! makes a row's moves add up.
//!
//! | File | Job |
//! | --- | --- |
//! | `costs` | What each move costs, as a share of the budget |
//! | `breakpoints` | What the row of zeros spends and gains at each multiplier |
//! | `penalty` | The same for any row, from its stored entries, with derivatives |

mod breakpoints;
mod costs;
mod penalty;

pub(super) use costs::Costs;
pub(super) use penalty::{Attack, Corrections, EditPenalty, Tally};
