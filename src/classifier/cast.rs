//! Moving a model to the other float type.

use crate::error::{Error, Result};
use crate::numeric::float::Float;

/// A model that exists in both float types. It is no part of the public API.
#[doc(hidden)]
pub trait Cast {
    type To<G: Float>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>>;
}

/// The nearest `G` to one of a model's numbers.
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

/// Defines `cast`, in an `impl` of a type that is [`Cast`].
macro_rules! cast_method {
    ($result:ty) => {
        /// The same model for rows of the float type `G`, as in `model.cast::<f32>()`.
        ///
        /// Its numbers are rounded to `G`, so a row within rounding error of the boundary may
        /// change sides. Its certificates are those of the rounded model, and as safe as any. It
        /// keeps its threat model, but has no report.
        ///
        /// # Errors
        /// [`Error::Overflow`](crate::Error::Overflow) if a weight does not fit `G`.
        pub fn cast<G: $crate::Float>(&self) -> $crate::Result<$result> {
            $crate::classifier::Cast::cast_to::<G>(self)
        }
    };
}
pub(crate) use cast_method;
