//! Converting a trained model between `f32` and `f64`.

use crate::error::{Error, Result};
use crate::numeric::float::Float;

/// A model that can be converted to either float type. Not part of the public API.
#[doc(hidden)]
pub trait Cast {
    type To<G: Float>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>>;
}

/// Rounds a model parameter to the nearest `G`. Returns an error if it overflows.
pub(crate) fn cast_number<F: Float, G: Float>(number: F) -> Result<G> {
    let nearest = G::nearest(number.widen());
    if nearest.is_finite() {
        Ok(nearest)
    } else {
        Err(Error::Overflow { what: "the model", row: None })
    }
}

pub(crate) fn cast_numbers<'a, F: Float, G: Float>(
    numbers: impl IntoIterator<Item = &'a F>,
) -> Result<Vec<G>> {
    numbers.into_iter().map(|&number| cast_number(number)).collect()
}

/// Defines the public `cast` method. Use it inside an `impl` block of a type that implements
/// [`Cast`].
macro_rules! cast_method {
    ($result:ty) => {
        /// Converts the model to the float type `G`, as in `model.cast::<f32>()`.
        ///
        /// The parameters are rounded to `G`, so the prediction may change for a row within
        /// rounding error of the decision boundary. Certificates are computed for the rounded
        /// model, so they remain sound. The result keeps the threat model, but not the fit report.
        ///
        /// # Errors
        /// [`Error::Overflow`](crate::Error::Overflow) if a parameter overflows `G`.
        pub fn cast<G: $crate::Float>(&self) -> $crate::Result<$result> {
            $crate::classifier::Cast::cast_to::<G>(self)
        }
    };
}
pub(crate) use cast_method;
