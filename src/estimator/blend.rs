//! How much to keep of a descent on the smoothed count that began at a convex fit.
//!
//! It puts training rows right both by giving up hopeless ones, which carries over to new rows, and
//! by fitting noise, which does not. So a fit moves only part of the way to its result. A row that
//! is robust at both ends stays so.

/// About the share of the errors that the descent puts right by chance, or of the weights if they
/// are fewer.
pub(crate) const CHANCE_GAIN: f64 = 0.1;

/// The share of the way to go, `gain / (gain + chance)`, from the errors before and after it.
pub(crate) fn share_of_finish(before: f64, after: f64, optimism: f64) -> f64 {
    let gain = before - after;
    if gain > 0.0 { gain / (gain + CHANCE_GAIN * before.min(optimism)) } else { 0.0 }
}
