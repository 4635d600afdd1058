//! Baseline methods to compare with: convex adversarial training, adversarial perceptrons, the
//! hard-margin SVM and pruned nearest neighbours.
//!
//! They are the methods discussed by Dohmatob (2024) and by Bhattacharjee, Jha and Chaudhuri
//! (2021). Each takes the same inputs as [`RobustLinear::fit`](crate::RobustLinear::fit), and
//! returns the same errors for invalid inputs. The linear methods return a
//! [`RobustLinear`](crate::RobustLinear), so they are all certified in the same way.
//!
//! ```
//! use robust_linear::baselines::{ConvexTraining, Perceptron};
//! use robust_linear::{RobustLinear, synthetic::GaussianPair};
//!
//! let truth = GaussianPair::isotropic(&[1.5, 0.5])?;
//! let (x, y) = truth.sample::<f64>(1000, 0)?;
//! for model in [
//!     RobustLinear::fit(&x, &y, 0.3)?,
//!     ConvexTraining::hinge().fit(&x, &y, 0.3)?,
//!     Perceptron::new().averaged(true).fit(&x, &y, 0.3)?.model,
//! ] {
//!     assert!(truth.robust_risk(&model, 0.3)? < 0.12);
//! }
//! # Ok::<(), robust_linear::Error>(())
//! ```
//!
//! # Size limits
//!
//! Past these limits, a call returns [`Error::TooLarge`](crate::Error::TooLarge).
//!
//! | Method | Limit |
//! | --- | --- |
//! | [`hard_margin`] | 2,000 for the lesser of rows and columns, and 5·10⁷ for that times the columns |
//! | [`separation`] | The same, and 10¹⁰ for rows² × columns |
//! | [`KernelPerceptron`] | 2·10⁹ for rows² × columns, and for updates² × columns, which is checked before each epoch |
//! | [`PrunedNeighbours`], [`robust_error_floor`] | 10,000 rows, and 4·10¹⁰ for rows² × columns |
//! | All of those but [`hard_margin`] | 5·10⁷ values, because they hold the rows densely |

mod convex;
mod kernel;
mod kernel_perceptron;
mod margin;
mod matching;
mod neighbours;
mod perceptron;
mod points;

pub use convex::ConvexTraining;
pub use kernel::{Kernel, Linear, Polynomial, Rbf};
pub use kernel_perceptron::{KernelModel, KernelPerceptron};
pub use margin::{Separation, hard_margin, separation};
pub use neighbours::{PrunedNeighbours, robust_error_floor};
pub use perceptron::{OnlinePerceptron, Perceptron, PerceptronFit};

use crate::{Bandwidth, Builder, Float, Label, Sigmoid};

/// Returns a builder for the surrogate loss of Bao, Scott and Sugiyama (2020): the sigmoid with
/// bandwidth `h = 1`, unit-norm weights and no intercept.
///
/// The bandwidth does not shrink as the number of rows grows, so the estimator is not statistically
/// consistent. To try another `h`, call [`bandwidth`](Builder::bandwidth) on the result with
/// [`Bandwidth::Fixed`].
#[doc(alias("Bao", "surrogate"))]
pub fn fixed_bandwidth<F: Float, L: Label>() -> Builder<F, L> {
    Builder::default().paper().smoothing(Sigmoid).bandwidth(Bandwidth::Fixed(1.0))
}
