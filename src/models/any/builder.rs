//! [`AnyBuilder`], a type-erased builder for any kind of model.

use std::sync::Arc;

use super::model::AnyModel;
use crate::classifier::ModelKind;
use crate::data::Label;
use crate::error::Result;
use crate::estimator::{BuilderAdapter, Fit, FitOptions, Task, Train};
use crate::forward::forward;
use crate::models::additive::RobustAdditive;
use crate::models::linear::RobustLinear;
use crate::models::multiclass::RobustMulticlass;
use crate::models::pairwise::PairwiseBuilder;
use crate::models::piecewise::RobustPiecewise;
use crate::models::trees::RobustTrees;
use crate::numeric::float::Float;

/// A builder whose kind is known only at run time. It is a [`Fit`] that returns an [`AnyModel`].
///
/// ```
/// use robust_linear::baselines::ConvexTraining;
/// use robust_linear::{AnyBuilder, Fit, FitOptions, Lp, ModelKind, RobustTrees, ndarray::array};
///
/// let (x, y) = (array![[0.0], [1.0], [4.0], [5.0]], ["ham", "ham", "spam", "spam"]);
/// let options = FitOptions::new(Lp::INFINITY);
/// for builder in [
///     AnyBuilder::of_kind(ModelKind::Additive),
///     AnyBuilder::new(RobustTrees::builder().max_depth(3)),
///     AnyBuilder::new(ConvexTraining::hinge()),
/// ] {
///     let model = builder.options(&options).fit(&x, &y, 0.5)?;
///     assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
/// }
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AnyBuilder<'a, F: Float, L: Label>(
    Arc<dyn Train<F, L, AnyModel<F, L>> + Send + Sync + 'a>,
);

impl<'a, F: Float, L: Label + Send + Sync + 'a> AnyBuilder<'a, F, L> {
    /// Wraps any `builder`, with its options.
    #[doc(alias("dyn Fit", "boxed"))]
    pub fn new(builder: impl Fit<F, L, Model: Into<AnyModel<F, L>>> + Send + Sync + 'a) -> Self {
        Self(Arc::new(BuilderAdapter { options: builder.shared_options(), builder }))
    }

    /// Returns the builder for this `kind` of model, with its default options. The default norm
    /// differs between kinds, so to compare kinds, give their builders the same
    /// [`options`](Fit::options).
    pub fn of_kind(kind: ModelKind) -> Self {
        match kind {
            ModelKind::Linear => Self::new(RobustLinear::builder()),
            ModelKind::Additive => Self::new(RobustAdditive::builder()),
            ModelKind::Trees => Self::new(RobustTrees::builder()),
            ModelKind::Multiclass => Self::new(RobustMulticlass::builder()),
            ModelKind::Piecewise => Self::new(RobustPiecewise::builder()),
            ModelKind::PairwiseLinear => Self::new(PairwiseBuilder::new(RobustLinear::builder())),
            ModelKind::PairwiseAdditive => {
                Self::new(PairwiseBuilder::new(RobustAdditive::builder()))
            }
            ModelKind::PairwiseTrees => Self::new(PairwiseBuilder::new(RobustTrees::builder())),
        }
    }
}

impl<F: Float, L: Label> Fit<F, L> for AnyBuilder<'_, F, L> {
    type Model = AnyModel<F, L>;
}

impl<F: Float, L: Label> Train<F, L, AnyModel<F, L>> for AnyBuilder<'_, F, L> {
    forward! { |any| any.0;
        fn shared_options() -> FitOptions<F, L>;
        fn max_classes() -> usize;
        fn train(task: &Task<'_>, labels: &[L]) -> Result<AnyModel<F, L>>;
        fn train_each(tasks: &[Task<'_>], labels: &[L]) -> Result<Vec<AnyModel<F, L>>>;
    }
}
