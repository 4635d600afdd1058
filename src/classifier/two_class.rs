//! The boilerplate that linear models, additive models and tree ensembles share. Each is a binary
//! classifier with two labels and a single score.

use super::cast::Cast;
use super::kind::ModelKind;
use super::model::Model;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// A binary model with a single score, which predicts the positive class if the score is at
/// least 0. `two_class_model!` implements this trait. Not part of the public API.
#[doc(hidden)]
pub trait TwoClass: Model {
    /// The kind of a one-vs-one model that is made of models of this type.
    const PAIRWISE_KIND: ModelKind;

    /// This model type with class indices as its labels. Unlike the user's labels, indices can
    /// always be sent between threads.
    type Indexed: Model + Send;

    /// This model type with the float type `G`.
    type As<G: Float>: TwoClass<Float = G, Label = Self::Label>;

    /// Replaces the class indices of a `model` by the user's labels.
    fn labelled(model: Self::Indexed, classes: [Self::Label; 2]) -> Self;

    /// Converts the model to the float type `G`. The `attacker` must have been built for `G`.
    fn cast_with_attacker<G: Float>(&self, attacker: Attacker) -> Result<Self::As<G>>;
}

impl<M: TwoClass> Cast for M {
    type To<G: Float> = M::As<G>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>> {
        self.cast_with_attacker(self.attacker().with_threat::<G>(&self.attacker().threat)?)
    }
}

/// Implements [`Classifier`](crate::Classifier) and [`TwoClass`] for a struct whose fields are
/// `classes: [L; 2]`, `report` and the listed fields. `$kind` and `$pairwise_kind` are the
/// [`ModelKind`] variants of the model and of a one-vs-one model made of it.
///
/// The struct must implement `Certify`, `Scoring` and `Threshold`. It also needs the methods
/// `is_constant`, `raw_scores` (each row's score in `f64`) and `copy_with_attacker` (the body of
/// [`TwoClass::cast_with_attacker`]).
macro_rules! two_class_model {
    ($model:ident { $($field:ident),* }, $kind:ident, $pairwise_kind:ident) => {
        impl<F: $crate::Float, L: $crate::Label> $model<F, L> {
            /// The negative label and the positive label.
            pub fn classes(&self) -> &[L; 2] {
                &self.classes
            }

            /// Each row's score, which is high for the positive class. Rounding never changes its
            /// sign. For probabilities, see [`Calibrated`](crate::Calibrated).
            ///
            /// # Errors
            /// If the input is [invalid](Self#errors), or a score overflows `F`.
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
                $crate::classifier::two_class_score_table(self.raw_scores(rows)?)
            }

            fn with_attacker(&self, attacker: Attacker) -> $crate::Result<Self> {
                self.copy_with_attacker(attacker)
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
                self.copy_with_attacker(attacker)
            }
        }
    };
}
pub(crate) use two_class_model;
