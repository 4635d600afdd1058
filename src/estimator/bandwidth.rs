//! Rules for choosing the bandwidth `h` of the smoothed 0-1 loss.
//!
//! Training replaces the 0-1 loss by `Q(margin / h)`, where `Q` falls smoothly from 1 to 0. The
//! bandwidth `h` is the width of that transition. The automatic rule is modelled on Silverman's
//! rule of thumb for kernel density estimation, with an outlier-resistant standard deviation of the
//! margins.

use std::fmt;
use std::sync::Arc;

use crate::data::Targets;
use crate::error::{Result, check};
use crate::numeric::order::median;

/// [`clipped_std`] clips each margin at this many median absolute deviations from the median.
const MAX_DEVIATIONS: f64 = 6.0;
/// Margins within this relative distance of the median count as equal to it, up to rounding error.
const EQUAL_MARGIN_TOLERANCE: f64 = 1e-5;
/// The automatic bandwidth is proportional to `n^(−SAMPLE_SIZE_EXPONENT)` for `n` rows, as in
/// kernel density estimation.
pub(super) const SAMPLE_SIZE_EXPONENT: f64 = 0.2;
/// The maximum number of times that the automatic bandwidth is halved when it proves too wide.
const MAX_HALVINGS: i32 = 8;

/// How to choose the bandwidth `h`: the range of margins over which the smoothed 0-1 loss falls
/// from 1 to 0. The bandwidth has the same units as the attack radius ε.
///
/// A large bandwidth is easy to optimise and resists overfitting; a small one is closer to the true
/// 0-1 loss. Below, `d` is the number of columns and `n` the number of rows. With sample weights
/// `w`, `n` is the effective sample size, `(Σw)² / Σw²`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Bandwidth {
    /// Chooses `h` from the data. This is the default.
    ///
    /// A linear fit uses `h = c·s·(k/n)^(1/5)·d/(d + 4)`. The fit compares several initial models
    /// (*starting points*), and `s` is the standard deviation of the best model's margins, with
    /// outliers clipped. For an ℓ∞ attack, `c` is 0.8 and `k` is one more than that model's number
    /// of non-zero weights; otherwise `c` is 0.6 and `k` is `d`. For another smoothing function,
    /// `h` is multiplied by its slope at 0 over the Gaussian one's.
    ///
    /// `h` is then halved for as long as a starting point or a convex fit makes clearly fewer
    /// errors than the result. With fewer than `4d + 200` rows, a larger `h` may be chosen on a
    /// validation set.
    ///
    /// Other fits that minimise the smoothed 0-1 loss use the same power 1/5, with their own
    /// constants.
    #[default]
    Auto,
    /// This multiple of the [`Auto`](Self::Auto) formula, with no halving and no validation.
    Scaled(f64),
    /// `h = √(d·ln n / n)`, as in Dohmatob (2024). This formula ignores the scale of the data, so
    /// it suits only margins whose standard deviation is about 1.
    Paper,
    /// Exactly this value of `h`.
    Fixed(f64),
    /// A function of `n` and `d`, created by [`Bandwidth::custom`].
    Custom(Arc<dyn Fn(f64, usize) -> f64 + Send + Sync>),
}

impl Bandwidth {
    /// Creates a rule that computes `h` from the sample size `n` and the number of columns `d`.
    ///
    /// ```
    /// // Equation (20) of Dohmatob (2024), for margins with a bounded density and exponent 1.1.
    /// let rule = robust_linear::Bandwidth::custom(|n, d| (d as f64 * n.ln() / n).powf(0.55));
    /// ```
    pub fn custom(rule: impl Fn(f64, usize) -> f64 + Send + Sync + 'static) -> Self {
        Self::Custom(Arc::new(rule))
    }

    /// Validates the rule, and evaluates it if it depends only on the numbers of rows `n` and
    /// columns `d`.
    pub(crate) fn resolve(&self, n: f64, d: usize) -> Result<BandwidthRule> {
        let absolute = |h: f64| check::positive("the bandwidth", h).map(BandwidthRule::Absolute);
        match self {
            Self::Auto => Ok(BandwidthRule::Auto),
            Self::Scaled(factor) => {
                check::positive("the bandwidth's factor", *factor).map(BandwidthRule::Relative)
            }
            Self::Paper => absolute((d as f64 * n.ln() / n).sqrt()),
            Self::Fixed(h) => absolute(*h),
            Self::Custom(rule) => absolute(rule(n, d)),
        }
    }
}

impl fmt::Debug for Bandwidth {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => formatter.write_str("Auto"),
            Self::Scaled(factor) => formatter.debug_tuple("Scaled").field(factor).finish(),
            Self::Paper => formatter.write_str("Paper"),
            Self::Fixed(h) => formatter.debug_tuple("Fixed").field(h).finish(),
            Self::Custom(_) => formatter.write_str("Custom(..)"),
        }
    }
}

/// A [`Bandwidth`] that has been validated for one training set.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BandwidthRule {
    Auto,
    /// A multiple of the automatic formula.
    Relative(f64),
    /// A fixed value, in the units of ε.
    Absolute(f64),
}

impl BandwidthRule {
    /// Returns the bandwidth, given the value of the `automatic` formula. Both are measured in
    /// multiples of `margin_unit`, a length in the units of ε by which the fit divides its margins.
    pub fn apply(self, automatic: f64, margin_unit: f64) -> f64 {
        match self {
            Self::Auto => automatic,
            Self::Relative(factor) => factor * automatic,
            Self::Absolute(h) => h / margin_unit,
        }
    }
}

/// Returns `s·min(parameters_per_row, 1)^(1/5)`, where `s` is the [`clipped_std`] of the
/// `margins` at a starting point. Each model multiplies this by its own constant to get its
/// automatic bandwidth.
pub(crate) fn rule_of_thumb(margins: &[f64], targets: &Targets, parameters_per_row: f64) -> f64 {
    clipped_std(margins, targets) * parameters_per_row.min(1.0).powf(SAMPLE_SIZE_EXPONENT)
}

/// Yields `bandwidth`, `bandwidth / 2`, `bandwidth / 4` and so on, for [`MAX_HALVINGS`] halvings.
pub(crate) fn halvings(bandwidth: f64) -> impl Iterator<Item = f64> {
    (0..=MAX_HALVINGS).map(move |count| bandwidth / 2_f64.powi(count))
}

/// Returns the weighted standard deviation of the `margins`, after clipping outliers at a few
/// median absolute deviations from the median. If all margins are equal, returns their absolute
/// value, or 1 if they are 0.
pub(crate) fn clipped_std(margins: &[f64], targets: &Targets) -> f64 {
    let centre = median(&mut margins.to_vec()).unwrap_or(0.0);
    let mut distances: Vec<f64> = margins
        .iter()
        .map(|margin| (margin - centre).abs())
        .filter(|&distance| distance > EQUAL_MARGIN_TOLERANCE * centre.abs())
        .collect();
    let Some(median_deviation) = median(&mut distances) else {
        return if centre == 0.0 { 1.0 } else { centre.abs() };
    };
    let clipped = |row: usize| {
        ((margins[row] - centre) / median_deviation).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    };
    let mean = targets.mean(clipped);
    let relative_std = targets.mean(|row| (clipped(row) - mean).powi(2)).sqrt();
    // The median is unweighted, but `relative_std` is weighted. So it is 0 if the only margins that
    // differ belong to rows with zero weight, such as validation rows.
    if relative_std < EQUAL_MARGIN_TOLERANCE {
        median_deviation
    } else {
        median_deviation * relative_std
    }
}
