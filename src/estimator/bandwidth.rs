//! Rules for the width of the smoothed step.

use std::fmt;
use std::sync::Arc;

use crate::data::Targets;
use crate::error::{Result, check};
use crate::numeric::vector::median;
use crate::risk::Objective;

/// The most that one margin counts for in the spread, in typical distances from the median.
const CAP: f64 = 6.0;

/// How the bandwidth `h` is chosen. It has the units of ε.
///
/// A wide step is easy to optimise and resists overfitting; a narrow one is closer to the true
/// error count. With weights, `n` is the effective sample size, `(Σw)² / Σw²`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Bandwidth {
    /// `h = c·s·(k/n)^(1/5)·d/(d + 4)`, where `s` is the spread of the best start's margins. Under
    /// ℓ∞, `c` is 0.8 and `k` counts that start's terms; otherwise they are 0.6 and `d`. It is
    /// halved while the start makes clearly fewer errors than the fit. The default.
    #[default]
    Auto,
    /// This multiple of the [`Auto`](Self::Auto) formula, with no halving.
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

    pub(super) fn resolve(&self, n: f64, d: usize) -> Result<Choice> {
        let absolute = |h: f64| check::positive("the bandwidth", h).map(Choice::Absolute);
        match self {
            Self::Auto => Ok(Choice::Auto),
            Self::Scaled(factor) => {
                check::positive("the bandwidth's factor", *factor).map(Choice::Relative)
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
pub(super) enum Choice {
    Auto,
    Relative(f64),
    Absolute(f64),
}

/// The default rule's value for `size` rows, in the objective's margin units, from a start of size
/// 1.
pub(super) fn rule_of_thumb(objective: &Objective<'_>, start: &[f64], size: f64) -> f64 {
    let spread = spread(&objective.margins(start), &objective.sample.targets);
    // A sparse fit also chooses its columns, which is freedom that their count does not show.
    let constant = if objective.reach.is_sparse() { 0.8 } else { 0.6 };
    // Margins that sum many columns are nearly Gaussian, where smoothing costs little. With few, it
    // costs more.
    let columns = objective.sample.n_columns() as f64;
    constant * columns / (columns + 4.0)
        * spread
        * (objective.free_weights(start) / size).min(1.0).powf(0.2)
}

/// A standard deviation that wild rows cannot inflate: distances from the median are capped at a
/// few times the typical one. If all margins are equal, it is their size.
fn spread(margins: &[f64], targets: &Targets) -> f64 {
    let centre = median(&mut margins.to_vec()).unwrap_or(0.0);
    // Rows that differ by rounding alone count as equal.
    let mut distances: Vec<f64> = margins
        .iter()
        .map(|margin| (margin - centre).abs())
        .filter(|&distance| distance > 1e-5 * centre.abs())
        .collect();
    let Some(typical) = median(&mut distances) else {
        return if centre == 0.0 { 1.0 } else { centre.abs() };
    };
    let cap = CAP;
    let capped = |row: usize| ((margins[row] - centre) / typical).clamp(-cap, cap);
    let mean = targets.mean(capped);
    typical * targets.mean(|row| (capped(row) - mean).powi(2)).sqrt()
}
