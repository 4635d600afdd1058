//! [`AnyModel`], the public enum of all models, which forwards each method to the model inside.

use ndarray::Array2;

use crate::classifier::{
    Calibrated, Cast, Classifier, FitReport, Model, ModelKind, Scoring, Wrapper, cast_method,
    classifier_methods,
};
use crate::data::{Label, Rows};
use crate::error::Result;
use crate::models::additive::RobustAdditive;
use crate::models::linear::RobustLinear;
use crate::models::multiclass::RobustMulticlass;
use crate::models::pairwise::Pairwise;
use crate::models::piecewise::RobustPiecewise;
use crate::models::trees::RobustTrees;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// A model whose kind is known only at run time. Every model converts into it with `into`.
///
/// It predicts, certifies, attacks and explains as the model inside does. With the `serde` feature,
/// `from_json` loads any saved model. To get the probabilities of a saved calibrated model, load it
/// as a `Calibrated<AnyModel<F, L>>`.
///
/// ```
/// use robust_linear::{AnyModel, RobustAdditive, RobustLinear, ndarray::array};
///
/// let (x, y) = (array![[0.0], [1.0], [4.0], [5.0]], ["ham", "ham", "spam", "spam"]);
/// let models: [AnyModel<f64, &str>; 2] =
///     [RobustLinear::fit(&x, &y, 0.5)?.into(), RobustAdditive::fit(&x, &y, 0.5)?.into()];
/// for model in &models {
///     assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
///     if let AnyModel::Linear(linear) = model {
///         assert!(linear.weights()[0] > 0.0);
///     }
/// }
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Certificates
/// Certified radii and attacks are as tight as those of the model inside. See the "Certificates"
/// section of [`RobustLinear`](RobustLinear#certificates),
/// [`RobustAdditive`](RobustAdditive#certificates), [`RobustTrees`](RobustTrees#certificates),
/// [`RobustMulticlass`](RobustMulticlass#certificates),
/// [`RobustPiecewise`](RobustPiecewise#certificates), [`Pairwise`](Pairwise#certificates) or
/// [`Calibrated`](Calibrated#certificates).
/// [`has_exact_certificates`](Self::has_exact_certificates) says whether the radii are exact or
/// only lower bounds.
///
/// # Errors
/// Every method that takes rows or labels rejects the same input as the model inside.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyModel<F: Float, L: Label> {
    /// A linear model, for two classes.
    Linear(RobustLinear<F, L>),
    /// An additive model with a step function for each column, for two classes.
    Additive(RobustAdditive<F, L>),
    /// A multiclass linear model, for any number of classes.
    Multiclass(RobustMulticlass<F, L>),
    /// A one-vs-one model with a linear model for each pair of classes.
    PairwiseLinear(Pairwise<RobustLinear<F, L>>),
    /// A one-vs-one model with an additive model for each pair of classes.
    PairwiseAdditive(Pairwise<RobustAdditive<F, L>>),
    /// A model of any other kind, with calibrated probabilities.
    Calibrated(Box<Calibrated<Self>>),
    /// A piecewise-linear model, with several linear scores for each class.
    Piecewise(RobustPiecewise<F, L>),
    /// A tree ensemble, for two classes.
    Trees(RobustTrees<F, L>),
    /// A one-vs-one model with a tree ensemble for each pair of classes.
    PairwiseTrees(Pairwise<RobustTrees<F, L>>),
}

/// Evaluates `$body` with the `$model` that `$any` holds.
macro_rules! with_inner {
    ($any:expr, $model:ident => $body:expr) => {
        match $any {
            AnyModel::Linear($model) => $body,
            AnyModel::Additive($model) => $body,
            AnyModel::Multiclass($model) => $body,
            AnyModel::PairwiseLinear($model) => $body,
            AnyModel::PairwiseAdditive($model) => $body,
            AnyModel::Piecewise($model) => $body,
            AnyModel::Trees($model) => $body,
            AnyModel::PairwiseTrees($model) => $body,
            AnyModel::Calibrated(boxed) => {
                let $model = &**boxed;
                $body
            }
        }
    };
}
#[cfg(feature = "serde")]
pub(super) use with_inner;

macro_rules! conversions {
    ($($variant:ident($model:ty)),*) => {$(
        impl<F: Float, L: Label> From<$model> for AnyModel<F, L> {
            fn from(model: $model) -> Self {
                Self::$variant(model)
            }
        }
    )*};
}
conversions!(
    Linear(RobustLinear<F, L>),
    Additive(RobustAdditive<F, L>),
    Multiclass(RobustMulticlass<F, L>),
    PairwiseLinear(Pairwise<RobustLinear<F, L>>),
    PairwiseAdditive(Pairwise<RobustAdditive<F, L>>),
    Piecewise(RobustPiecewise<F, L>),
    Trees(RobustTrees<F, L>),
    PairwiseTrees(Pairwise<RobustTrees<F, L>>)
);

impl<F: Float, L: Label, M: Into<Self>> From<Calibrated<M>> for AnyModel<F, L> {
    fn from(calibrated: Calibrated<M>) -> Self {
        Self::Calibrated(Box::new(calibrated.map(M::into)))
    }
}

impl<F: Float, L: Label> AnyModel<F, L> {
    /// Whether the model inside is constant, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.has_constant_prediction()
    }

    cast_method!(AnyModel<G, L>);
}

classifier_methods!([] AnyModel<F, L>);

impl<F: Float, L: Label> Classifier<F, L> for AnyModel<F, L> {}

impl<F: Float, L: Label> Model for AnyModel<F, L> {
    type Float = F;
    type Label = L;

    fn model_kind(&self) -> ModelKind {
        with_inner!(self, model => model.model_kind())
    }

    fn labels(&self) -> &[L] {
        with_inner!(self, model => model.labels())
    }

    fn fit_report(&self) -> Option<&FitReport> {
        with_inner!(self, model => model.fit_report())
    }

    fn with_report(self, report: Option<FitReport>) -> Self {
        with_inner!(&self, model => model.clone().with_report(report).into())
    }

    fn score_table(&self, rows: &dyn Rows) -> Result<Array2<F>> {
        with_inner!(self, model => model.score_table(rows))
    }

    fn has_constant_prediction(&self) -> bool {
        with_inner!(self, model => model.has_constant_prediction())
    }

    fn with_attacker(&self, attacker: Attacker) -> Result<Self> {
        with_inner!(self, model => model.with_attacker(attacker).map(Self::from))
    }
}

impl<F: Float, L: Label> Wrapper for AnyModel<F, L> {
    fn inner(&self) -> &dyn Scoring {
        with_inner!(self, model => model)
    }
}

impl<F: Float, L: Label> Cast for AnyModel<F, L> {
    type To<G: Float> = AnyModel<G, L>;

    fn cast_to<G: Float>(&self) -> Result<AnyModel<G, L>> {
        with_inner!(self, model => model.cast_to::<G>().map(AnyModel::from))
    }
}
