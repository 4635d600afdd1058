//! The parts of Dohmatob's estimator that do not depend on the kind of model: the options that all
//! fits share, progress, the bandwidth, the race of several starts, and cross-validation.

pub(crate) mod bandwidth;
pub(crate) mod cross_validation;
mod options;
mod progress;
pub(crate) mod race;
mod subsamples;

pub use bandwidth::Bandwidth;
pub use progress::{Progress, Stage};

pub(crate) use options::{FitOptions, shared_setters};
pub(crate) use progress::{Callback, Monitor};
pub(crate) use subsamples::subsample_sizes;
