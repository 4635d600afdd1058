//! The public entry points for training a one-vs-one model: [`PairwiseBuilder`] and the
//! `fit_pairwise` method.

use super::fit::check_size;
use super::model::{MAX_CLASSES, Pairwise};
use crate::classifier::TwoClass;
use crate::data::Label;
use crate::error::Result;
use crate::estimator::{Fit, FitOptions, Task, Train};
use crate::numeric::float::Float;

/// Wraps a linear, additive or tree builder as a [`Fit`] that trains a one-vs-one model. It does
/// the same as the builder's `fit_pairwise` method, for use in generic code.
///
/// ```
/// use robust_linear::{Fit, PairwiseBuilder, RobustLinear, ndarray::array};
///
/// let (x, y) = (array![[0.0], [1.0], [4.0], [5.0], [8.0], [9.0]], [0, 0, 1, 1, 2, 2]);
/// let one_vs_one = PairwiseBuilder::new(RobustLinear::builder());
/// assert_eq!(one_vs_one.cross_validated_error(&x, &y, 0.25, 2)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PairwiseBuilder<B>(B);

impl<B> PairwiseBuilder<B> {
    /// Trains with this `builder` for each pair of classes.
    pub fn new(builder: B) -> Self {
        Self(builder)
    }
}

/// A builder that can train its model `M` for each pair of classes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot train one model for each pair of classes",
    note = "the builders of `RobustLinear`, `RobustAdditive` and `RobustTrees` can"
)]
pub(crate) trait TrainPairs<F, L, M: TwoClass> {
    /// As [`Train::train`], for a one-vs-one model. It validates the whole table first, so that no
    /// pair's fit fails on an invalid row.
    fn train_pairs(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<M>>;
}

impl<F: Float, L: Label, B> Fit<F, L> for PairwiseBuilder<B>
where
    B: Fit<F, L, Model: TwoClass> + TrainPairs<F, L, B::Model>,
{
    type Model = Pairwise<B::Model>;
}

impl<F: Float, L: Label, B> Train<F, L, Pairwise<B::Model>> for PairwiseBuilder<B>
where
    B: Fit<F, L, Model: TwoClass> + TrainPairs<F, L, B::Model>,
{
    fn shared_options(&self) -> FitOptions<F, L> {
        self.0.shared_options()
    }

    fn max_classes(&self) -> usize {
        MAX_CLASSES
    }

    fn train(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<B::Model>> {
        check_size(labels.len(), task.rows.n_columns())?;
        self.0.train_pairs(task, labels)
    }
}

/// Defines `fit_pairwise` on a builder that implements [`TrainPairs`]. Use it inside an
/// `impl<F: Float, L: Label>` block.
macro_rules! fit_pairwise_method {
    ($model:ident) => {
        /// Trains a one-vs-one model: for each pair of classes, a model with these options on the
        /// rows of those two classes.
        ///
        /// The progress callback receives the number of pairs that are done. If the callback stops
        /// the fit, the remaining pairs get partly trained or constant models.
        ///
        /// # Errors
        /// As [`fit`](Self::fit), except that up to 256 classes are allowed. Labels that look like
        /// continuous values give an [`Error::ContinuousTargets`](crate::Error::ContinuousTargets).
        #[doc(alias("one_vs_one", "OneVsOne", "ovo"))]
        pub fn fit_pairwise<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<$crate::Pairwise<$model<F, L>>>
        where
            L: 'y,
        {
            $crate::Fit::fit(&$crate::PairwiseBuilder::new(self.clone()), x, y, eps)
        }
    };
}
pub(crate) use fit_pairwise_method;
