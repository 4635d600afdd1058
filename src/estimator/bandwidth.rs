//! Rules for the bandwidth `h`, over which the smoothing `Q` falls.

use std::fmt;
use std::sync::Arc;

use crate::data::Targets;
use crate::error::{Result, check};
use crate::numeric::order::median;

/// The most that one margin counts for in the spread, in typical distances from the median.
const CAP: f64 = 6.0;
/// Margins within this share of the median differ from it by rounding error alone.
const EQUAL_MARGINS: f64 = 1e-5;
/// The automatic bandwidth falls with this power of the sample size, as a kernel density
/// estimate's does.
pub(super) const RATE: f64 = 0.2;
/// How often the automatic bandwidth may be halved because it smooths a good start away.
const MAX_HALVINGS: i32 = 8;

/// How the bandwidth `h` is chosen. It has the units of ε.
///
/// A wide smoothing is easy to optimise and resists overfitting; a narrow one is closer to the true
/// error count. With weights, `n` is the effective sample size, `(Σw)² / Σw²`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Bandwidth {
    /// `h = c·s·(k/n)^(1/5)·d/(d + 4)`, where `s` is the spread of the best start's margins. For
    /// an ℓ∞ attack, `c` is 0.8 and `k` counts that start's terms; otherwise they are 0.6 and `d`.
    /// A smoothing that is steeper at 0 than the Gaussian widens `h` in proportion. It is halved
    /// while a start or a convex fit makes clearly fewer errors. With fewer than `4d + 200` rows,
    /// held-out ones may choose a wider `h`. The default.
    #[default]
    Auto,
    /// This multiple of the [`Auto`](Self::Auto) formula, with no halving and no such choice.
    Scaled(f64),
    /// Dohmatob's `√(d·ln n / n)`. It has no units, so it suits only margins of about unit spread.
    Paper,
    /// This value.
    Fixed(f64),
    /// A function of `n` and `d`. [`Bandwidth::custom`] makes one.
    Custom(Arc<dyn Fn(f64, usize) -> f64 + Send + Sync>),
}

impl Bandwidth {
    /// Your own rule, from the sample size `n` and the number of columns `d`.
    ///
    /// ```
    /// // Equation (20) for a margin with bounded density, and the exponent 1.1.
    /// let rule = robust_linear::Bandwidth::custom(|n, d| (d as f64 * n.ln() / n).powf(0.55));
    /// ```
    pub fn custom(rule: impl Fn(f64, usize) -> f64 + Send + Sync + 'static) -> Self {
        Self::Custom(Arc::new(rule))
    }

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

/// A checked [`Bandwidth`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BandwidthRule {
    Auto,
    /// A multiple of the automatic formula.
    Relative(f64),
    /// A value, in the units of ε.
    Absolute(f64),
}

impl BandwidthRule {
    /// The bandwidth for margins that are measured in this `unit`.
    pub fn apply(self, automatic: f64, unit: f64) -> f64 {
        match self {
            Self::Auto => automatic,
            Self::Relative(factor) => factor * automatic,
            Self::Absolute(h) => h / unit,
        }
    }
}

/// The automatic bandwidth, but for a factor that each fit has of its own, from a start with these
/// `margins` and so many weights for each row.
pub(crate) fn rule_of_thumb(margins: &[f64], targets: &Targets, optimism: f64) -> f64 {
    robust_spread(margins, targets) * optimism.min(1.0).powf(RATE)
}

/// `bandwidth`, half of it, a quarter, and so on.
pub(crate) fn halvings(bandwidth: f64) -> impl Iterator<Item = f64> {
    (0..=MAX_HALVINGS).map(move |count| bandwidth / 2_f64.powi(count))
}

/// A standard deviation that outliers cannot inflate: distances from the median are capped at a
/// few times the typical one. If all margins are equal, it is their size.
pub(crate) fn robust_spread(margins: &[f64], targets: &Targets) -> f64 {
    let centre = median(&mut margins.to_vec()).unwrap_or(0.0);
    let mut distances: Vec<f64> = margins
        .iter()
        .map(|margin| (margin - centre).abs())
        .filter(|&distance| distance > EQUAL_MARGINS * centre.abs())
        .collect();
    let Some(typical) = median(&mut distances) else {
        return if centre == 0.0 { 1.0 } else { centre.abs() };
    };
    let capped = |row: usize| ((margins[row] - centre) / typical).clamp(-CAP, CAP);
    let mean = targets.mean(capped);
    let deviation = targets.mean(|row| (capped(row) - mean).powi(2)).sqrt();
    // The only margins that differ may be those of held-out rows, which have no weight.
    if deviation < EQUAL_MARGINS { typical } else { typical * deviation }
}
