//! The parts of Dohmatob's estimator that do not depend on the kind of model.
//!
//! | File | Job |
//! | --- | --- |
//! | `options`, `progress` | What every builder offers |
//! | `bandwidth` | The rules for `h` |
//! | `blend` | How much to keep of a finish on the smoothed count |
//! | `samples` | The growing samples on which a search runs |
//! | `race` | One round: descend from several starts, and drop those that lose |
//! | `search` | All the rounds, with the halving or narrowing of the bandwidth |
//! | `cross_validation` | Choosing among options by held-out rows |

pub(crate) mod bandwidth;
pub(crate) mod blend;
pub(crate) mod cross_validation;
mod options;
mod progress;
pub(crate) mod race;
mod samples;
pub(crate) mod search;

pub use bandwidth::Bandwidth;
pub use progress::{Progress, Stage};

pub(crate) use options::{FitOptions, shared_setters};
pub(crate) use progress::{Callback, Monitor};
pub(crate) use samples::{Samples, subsample_sizes};
