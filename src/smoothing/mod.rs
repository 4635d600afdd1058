//! Smooth approximations of the 0-1 loss.
//!
//! A row with class `y = ±1` can be misclassified under attack if its margin
//! `m = y·(w·x + b) − ε‖w‖*` is at most 0, where ε is the attack radius and `‖w‖*` is the [dual
//! norm](crate::norm). The 0-1 loss of `m` is a step function with no useful gradient, so the
//! [estimator](crate::estimator) replaces it:
//!
//! ```text
//! 1[m ≤ 0]  ≈  Q(m / h)
//! ```
//!
//! The *smoothing function* `Q` decreases from 1 at −∞ to 0 at +∞. As the *bandwidth* `h` goes to
//! 0, `Q(m / h)` tends to the step function. Unlike the hinge or the logistic loss, `Q` is bounded,
//! so a badly misclassified row costs no more than one error. The drawback is that the objective is
//! not convex.
//!
//! | Type | `Q(t)` |
//! | --- | --- |
//! | [`Gaussian`], the default | `1 − Φ(t)`, where `Φ` is the standard normal distribution function |
//! | [`Sigmoid`] | `1 / (1 + eᵗ)` |
//!
//! ```
//! use robust_linear::smoothing::{Gaussian, Sigmoid, Smoothing};
//! use robust_linear::{RobustLinear, ndarray::array};
//!
//! // The loss of a row with a margin of 0.1 tends to 0 as the bandwidth shrinks.
//! assert!(Gaussian.value(0.1 / 1.0) > 0.46 && Gaussian.value(0.1 / 0.02) < 1e-6);
//!
//! let (x, y) = (array![[-2.0], [-1.0], [1.0], [3.0]], [0, 0, 1, 1]);
//! let model = RobustLinear::builder().smoothing(Sigmoid).fit(&x, &y, 0.5)?;
//! assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
//! # Ok::<(), robust_linear::Error>(())
//! ```
//!
//! Implement [`Smoothing`] for any other function. A `Box` or an `Arc` of a smoothing function also
//! implements the trait.

mod checked;
mod gaussian;
mod loss;
mod sigmoid;

pub use gaussian::Gaussian;
pub use sigmoid::Sigmoid;

pub(crate) use checked::CheckedSmoothing;
pub(crate) use loss::Loss;

use crate::error::{Result, check};
use crate::forward::forward;

/// How far rounding errors may take the value of a smoothing function outside the range 0 to 1.
const ROUNDING_TOLERANCE: f64 = 1e-12;

/// A smooth function `Q` that decreases from 1 at −∞ to 0 at +∞, such as a survival function.
///
/// The estimator minimises the mean of `Q(m / h)`, where `m` is a row's margin under attack and `h`
/// is the bandwidth. Implement this trait to train with your own smoothing function.
///
/// The derivative at 0 must be negative, and every method must return finite values for `t` as
/// large as ±10¹⁰⁰. If a method returns NaN or an infinity, the fit returns an
/// [`Error::Contract`](crate::Error::Contract).
///
/// ```
/// use robust_linear::{RobustLinear, Smoothing, ndarray::array};
///
/// #[derive(Debug)]
/// struct Algebraic;
///
/// impl Smoothing for Algebraic {
///     fn value(&self, t: f64) -> f64 { 0.5 - 0.5 * t / t.hypot(1.0) }
///     fn derivative(&self, t: f64) -> f64 { -0.5 / t.hypot(1.0).powi(3) }
///     fn second_derivative(&self, t: f64) -> f64 { 1.5 * t / t.hypot(1.0).powi(5) }
///     fn curvature_bound(&self) -> f64 { 0.43 }
/// }
///
/// let (x, y) = (array![[-2.0], [-1.0], [1.0], [3.0]], [0, 0, 1, 1]);
/// let model = RobustLinear::builder().smoothing(Algebraic).fit(&x, &y, 0.5)?;
/// assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
pub trait Smoothing: std::fmt::Debug + Send + Sync + 'static {
    /// `Q(t)`
    fn value(&self, t: f64) -> f64;

    /// `Q′(t)`
    fn derivative(&self, t: f64) -> f64;

    /// `Q″(t)`
    fn second_derivative(&self, t: f64) -> f64;

    /// An upper bound on `|Q″|`. This is the α of Lemma 3.1 in Dohmatob (2024).
    fn curvature_bound(&self) -> f64;

    /// Writes `Q` at each `t` to `values`, and its first and second derivatives to `first` and
    /// `second`, stopping at the end of the shortest slice.
    ///
    /// Training calls this method. Override it if the three results can share computation.
    fn evaluate(&self, t: &[f64], values: &mut [f64], first: &mut [f64], second: &mut [f64]) {
        for (((&t, value), first), second) in t.iter().zip(values).zip(first).zip(second) {
            (*value, *first, *second) =
                (self.value(t), self.derivative(t), self.second_derivative(t));
        }
    }
}

forward! { pointers to Smoothing:
    fn value(t: f64) -> f64;
    fn derivative(t: f64) -> f64;
    fn second_derivative(t: f64) -> f64;
    fn curvature_bound() -> f64;
    fn evaluate(t: &[f64], values: &mut [f64], first: &mut [f64], second: &mut [f64]);
}

/// `Q′(0)` of `smoothing`, divided by `Q′(0)` of the Gaussian. The automatic bandwidth is scaled by
/// this ratio. Returns an error if checks at a few points show that `smoothing` is invalid.
pub(crate) fn relative_steepness(smoothing: &dyn Smoothing) -> Result<f64> {
    for t in [-8.0, -1.0, 0.0, 1.0, 8.0] {
        let (value, second_derivative) = (smoothing.value(t), smoothing.second_derivative(t));
        let is_in_range = (-ROUNDING_TOLERANCE..=1.0 + ROUNDING_TOLERANCE).contains(&value);
        check::that(is_in_range, "the smoothing's value", "from 0 to 1", value)?;
        check::that(
            second_derivative.is_finite(),
            "the smoothing's second derivative",
            "finite",
            second_derivative,
        )?;
    }
    let derivative = smoothing.derivative(0.0);
    check::that(
        derivative.is_finite() && derivative < 0.0,
        "the smoothing's derivative at 0",
        "finite and negative",
        derivative,
    )?;
    Ok(derivative / Gaussian.derivative(0.0))
}
