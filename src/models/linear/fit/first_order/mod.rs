//! Fits by L-BFGS, for the problems on which the search and its Newton updates do badly.
//!
//! One is an attacker with a few edits, whose margin penalty has kinks that differ from row to row.
//! The other is a very wide table, where a pass is dear and the least training error is mostly
//! noise.
//!
//! | File | Job |
//! | --- | --- |
//! | `trainer` | The two stages |
//! | `objective` | The mean loss of the margins that the attacker leaves |
//! | `opponent` | Which attacker each class faces |
//! | `edits/`, `ball` | The two attackers, smoothed |

mod ball;

mod edits;
mod objective;
mod opponent;
#[cfg(test)]
mod tests;
mod trainer;

pub(super) use opponent::Opponent;
pub(super) use trainer::fit;
