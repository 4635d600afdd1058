//! Trains a linear model by L-BFGS, in the two cases where multi-start Newton optimisation does
//! badly:
//!
//! - The attacker has a budget of edits, such as adding `k` words. The margin penalty (the
//!   worst-case reduction of the margin) then has kinks that differ from row to row.
//! - The table is very wide. A pass over it is expensive, and minimising the training error mostly
//!   fits noise.
//!
//! | File | Job |
//! | --- | --- |
//! | `trainer` | Robust logistic regression, then fine-tuning on the smoothed 0-1 loss |
//! | `objective` | The mean loss of the margins under attack, and its gradient |
//! | `attacker` | A common interface to the two attackers, which smooth the margin penalty |
//! | `edits/` | The attacker with a budget of edits |
//! | `ball` | The ℓ2 attacker |

mod ball;

mod attacker;
mod edits;
mod objective;
#[cfg(test)]
mod tests;
mod trainer;

pub(super) use attacker::SmoothedAttacker;
pub(super) use trainer::fit;
