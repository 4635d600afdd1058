//! Dohmatob's estimator: its options, its search for the global minimum, and model selection.

mod bandwidth;
mod builder;
mod intercept;
mod outcome;
mod progress;
mod race;
mod selection;
mod starts;
mod trainer;

use ndarray::AsArray;

pub use bandwidth::Bandwidth;
pub use builder::Builder;
pub use progress::{Progress, Stage};
pub use selection::CrossValidation;

pub(crate) use outcome::{Outcome, into_model};

use crate::data::{Features, Label};
use crate::error::Result;
use crate::model::RobustLinear;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustLinear<F, L> {
    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`Builder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each. The result
    /// minimises `mean Q((y·(w·x + b) − ε) / h)` over `‖w‖* = 1`, unless a constant classifier does
    /// as well.
    ///
    /// # Errors
    /// - [`Error::Empty`](crate::Error::Empty) or [`Error::Shape`](crate::Error::Shape) if `x` is
    ///   empty or `y` has another length.
    /// - [`Error::NotFinite`](crate::Error::NotFinite) for a NaN or an infinity in `x` or `y`.
    /// - [`Error::Classes`](crate::Error::Classes) unless `y` has exactly two distinct labels.
    /// - [`Error::Parameter`](crate::Error::Parameter) if `eps` is negative or not finite.
    /// - [`Error::Overflow`](crate::Error::Overflow) if values lie so near the ends of the float
    ///   type's range that the model does not fit it.
    pub fn fit<'y>(x: &(impl Features<F> + ?Sized), y: impl AsArray<'y, L>, eps: F) -> Result<Self>
    where
        L: 'y,
    {
        Self::builder().fit(x, y, eps)
    }

    /// The estimator's options, at their defaults.
    pub fn builder() -> Builder<F, L> {
        Builder::default()
    }
}
