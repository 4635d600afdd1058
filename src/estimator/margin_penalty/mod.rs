//! The threat model as a linear fit sees it: the margin that an attack takes from a row, as a
//! function of the weights in standard coordinates.
//!
//! | File | Job |
//! | --- | --- |
//! | `penalty` | That margin for each class, which for a plain ball is `ε‖w‖*` |
//! | `gauge` | The dual norms that it is made of, with their derivatives |
//! | `ranges` | What ranges give back to each row under ℓ∞ |

mod gauge;
mod penalty;
mod ranges;

pub(crate) use gauge::{Expansion, Gauge, GaugeNorm};
pub(crate) use penalty::{GaugeDerivatives, MarginPenalty, SPHERE};
pub(crate) use ranges::{BySign, RangeCorrection};
