//! The two-class linear model, `f(x) = w·x + b`.
//!
//! | File | Job |
//! | --- | --- |
//! | `model` | The public type, [`RobustLinear`] |
//! | `scores` | Scores with exact signs and bounds on their rounding error |
//! | `certificate` | Certified radii and worst-case attacks |
//! | `scoring` | Support for calibration, feature contributions and decision thresholds |
//! | `saving` | The file format |
//! | `risk/` | The training objectives and their derivatives |
//! | `fit/` | The builder and the training algorithms |

mod certificate;
pub(crate) mod fit;
mod model;
pub(crate) mod risk;
#[cfg(feature = "serde")]
mod saving;
mod scores;
mod scoring;

pub use fit::Builder;
pub use model::RobustLinear;
pub use risk::SmoothedRisk;
