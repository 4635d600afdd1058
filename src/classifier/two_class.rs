//! The shell that the linear, additive and tree models share: two labels around one score.

use super::cast::Cast;
use super::kind::ModelKind;
use super::model::Model;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// A model with one score, which predicts the positive class where that is at least 0.
/// `two_class_model!` implements it. It is no part of the public API.
#[doc(hidden)]
pub trait TwoClass: Model {
    /// The kind of a one-vs-one model that is made of these.
    const PAIRWISE_KIND: ModelKind;

    /// The same model with class indices for labels, which unlike a user's can pass between
    /// threads.
    type Indexed: Send;

    type As<G: Float>: TwoClass<Float = G, Label = Self::Label>;

    fn labelled(model: Self::Indexed, classes: [Self::Label; 2]) -> Self;

    /// The same classifier in the float type `G`, for which the `attacker` was made.
    fn cast_with_attacker<G: Float>(&self, attacker: Attacker) -> Result<Self::As<G>>;
}

impl<M: TwoClass> Cast for M {
    type To<G: Float> = M::As<G>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>> {
        self.cast_with_attacker(self.attacker().with_threat::<G>(&self.attacker().threat)?)
    }
}

/// Makes a [`Classifier`](crate::Classifier) of a struct with the fields `classes: [L; 2]`,
/// `report` and the listed ones.
///
/// The struct implements `Certify`, `Scoring` and `Threshold`, and has three methods:
/// `is_constant`, `raw_scores` for each row's score in `f64`, and `rebuilt` for
/// [`TwoClass::cast_with_attacker`].
macro_rules! two_class_model {
    ($model:ident { $($field:ident),* }, $kind:ident, $pairwise_kind:ident) => {
        impl<F: $crate::Float, L: $crate::Label> $model<F, L> {
            /// The negative label and the positive label.
            pub fn classes(&self) -> &[L; 2] {
                &self.classes
            }

            /// Each row's score, which is high for the positive class. Its sign is exact. For
            /// probabilities, see [`Calibrated`](crate::Calibrated).
            ///
            /// # Errors
            /// [As usual](Self#errors), and if a score does not fit `F`.
            #[doc(alias = "decision_function")]
            pub fn scores(
                &self,
                x: &(impl $crate::Features<F> + ?Sized),
            ) -> $crate::Result<ndarray::Array1<F>> {
                let rows = $crate::data::table_with_columns(x, self.n_columns())?;
                $crate::classifier::narrow_scores(self.raw_scores(&*rows)?)
            }

            $crate::classifier::threshold_methods!();
            $crate::classifier::cast_method!($model<G, L>);
        }

        $crate::classifier::classifier_methods!(two_class $model<F, L>);

        impl<F: $crate::Float, L: $crate::Label> $crate::Classifier<F, L> for $model<F, L> {}

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::Model for $model<F, L> {
            type Float = F;
            type Label = L;

            $crate::classifier::model_accessors!();

            fn model_kind(&self) -> $crate::ModelKind {
                $crate::ModelKind::$kind
            }

            fn score_table(&self, rows: &dyn Rows) -> $crate::Result<ndarray::Array2<F>> {
                $crate::classifier::opposite_scores(self.raw_scores(rows)?)
            }

            fn with_attacker(&self, attacker: Attacker) -> $crate::Result<Self> {
                self.rebuilt(attacker)
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::TwoClass for $model<F, L> {
            const PAIRWISE_KIND: $crate::ModelKind = $crate::ModelKind::$pairwise_kind;
            type Indexed = $model<F, $crate::data::ClassIndex>;
            type As<G: $crate::Float> = $model<G, L>;

            fn labelled(model: Self::Indexed, classes: [L; 2]) -> Self {
                Self { classes, report: model.report, $($field: model.$field),* }
            }

            fn cast_with_attacker<G: $crate::Float>(&self, attacker: Attacker) -> $crate::Result<Self::As<G>> {
                self.rebuilt(attacker)
            }
        }
    };
}
pub(crate) use two_class_model;
