//! [`Explainer`]: explains many predictions against background data that is summarised only once.

use super::attribution::Background;
use super::explanation::{Explanation, explain, summarise};
use super::interface::Classifier;
use crate::data::{Features, Label, table_with_columns};
use crate::error::Result;
use crate::numeric::float::Float;

/// A model with a precomputed summary of its background data, for a server that explains one row at
/// a time.
///
/// [`Classifier::explain`] reads the whole background in every call. An `Explainer` reads it once,
/// and gives the same explanations.
///
/// ```
/// use robust_linear::{Explainer, RobustLinear, ndarray::array};
///
/// let model = RobustLinear::from_weights(&[0.5, -2.0], 0.0, ["refuse", "lend"])?;
/// let explainer = Explainer::new(model, &array![[30.0, 2.0], [50.0, 8.0]])?;
/// let why = explainer.explain(&array![[44.0, 12.0]])?.remove(0);
/// assert_eq!(why.contributions, [(1, 14.0), (0, -2.0)]);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Explainer<M> {
    model: M,
    background: Background,
}

impl<M> Explainer<M> {
    /// Summarises the `background` for `model`.
    ///
    /// # Errors
    /// If `background` has no rows, has a different number of columns than the model, or has a
    /// value that the model rejects.
    pub fn new<F: Float, L: Label>(
        model: M,
        background: &(impl Features<F> + ?Sized),
    ) -> Result<Self>
    where
        M: Classifier<F, L>,
    {
        let rows = table_with_columns(background, model.n_columns())?;
        Ok(Self { background: summarise(&model, &*rows)?, model })
    }

    /// The wrapped model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The feature contributions to each row's prediction.
    ///
    /// # Errors
    /// The same as for [`Classifier::explain`].
    pub fn explain<F: Float, L: Label>(
        &self,
        x: &(impl Features<F> + ?Sized),
    ) -> Result<Vec<Explanation<F, L>>>
    where
        M: Classifier<F, L>,
    {
        let rows = table_with_columns(x, self.model.n_columns())?;
        explain(&self.model, self.model.classes(), &*rows, &self.background)
    }
}
