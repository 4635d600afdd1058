//! A smoothed attacker that divides one budget among bounded changes, such as `k` edits of a
//! message. It is used to train a linear model by L-BFGS.
//!
//! The attacker's reduction of the margin differs from row to row, and is not a norm of the
//! weights. It is the value of a fractional knapsack problem: spend the budget on the changes with
//! the highest *efficiency*, which is the reduction of the margin for each unit of budget.
//!
//! That value has kinks where the highest efficiencies tie, and many do tie at the optimal weights.
//! To smooth the kinks, `smoothing·a² / 2` is subtracted from the reduction of each change, where
//! `a` is the fraction of the budget that it uses (Nesterov's smoothing). The optimal allocation is
//! then `a = clamp((efficiency − λ) / smoothing, 0, capacity)`, where `capacity` is the largest
//! fraction that the change can use. The Lagrange multiplier `λ` is found for each row so that the
//! allocations add up to the budget.
//!
//! | File | Job |
//! | --- | --- |
//! | `costs` | The cost and capacity of each change, as fractions of the budget |
//! | `breakpoints` | The solution for the all-zero row, as a function of `λ` |
//! | `penalty` | The solution for any row, from its non-zero entries, and its gradient |

mod breakpoints;
mod costs;
mod penalty;

pub(super) use costs::EditCosts;
pub(super) use penalty::{EditPenalty, PenaltyGradientSums, RowAttack, RowCorrections};
