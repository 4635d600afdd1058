//! The margin penalty of a linear model: the worst-case reduction of a row's margin under the
//! threat model, as a function of the weights on the standardised columns.
//!
//! Below, ε is the attack radius and `‖w‖*` is the dual norm of the weights.
//!
//! | File | Contents |
//! | --- | --- |
//! | `penalty` | The penalty for each class, which is `ε‖w‖*` for an unconstrained norm ball |
//! | `gauge` | The (possibly asymmetric) dual norms in the penalty, with their derivatives |
//! | `ranges` | The per-row correction for columns with a limited range, under an ℓ∞ attack |

mod gauge;
mod penalty;
mod ranges;

pub(crate) use gauge::{Gauge, GaugeExpansion, GaugeNorm};
pub(crate) use penalty::{GaugeDerivatives, MarginPenalty, SPHERE_GAUGE};
pub(crate) use ranges::{BySign, RangeCorrection};
