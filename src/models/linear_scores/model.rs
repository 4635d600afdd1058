//! The methods and traits shared by `RobustMulticlass` and `RobustPiecewise`, which both predict by
//! an argmax of linear scores.

/// Implements the model traits and the common methods for `$model`, whose `ModelKind` is `$kind`.
/// The struct must have the fields `certifier: Arc<LinearScoresCertifier<F>>`, `classes: Vec<L>`
/// and `report`.
macro_rules! linear_scores_model {
    ($model:ident, $kind:ident) => {
        impl<F: $crate::Float, L: $crate::Label> $model<F, L> {
            /// `classes` must hold one distinct label for each class of `linear_scores`.
            pub(crate) fn from_linear_scores(
                linear_scores: $crate::models::linear_scores::LinearScores<F>,
                classes: Vec<L>,
                attacker: $crate::threat::Attacker,
            ) -> $crate::Result<Self> {
                use $crate::models::linear_scores::LinearScoresCertifier;
                let certifier = LinearScoresCertifier::new(linear_scores, attacker)?.into();
                Ok(Self { certifier, classes, report: None })
            }

            $crate::classifier::cast_method!($model<G, L>);

            /// The weights, with a row for each linear score, in the order of the
            /// [`classes`](Self::classes).
            #[doc(alias("coef", "coefficients"))]
            pub fn weights(&self) -> ndarray::ArrayView2<'_, F> {
                self.certifier.linear_scores.weights.view()
            }

            /// The intercept of each linear score.
            pub fn intercepts(&self) -> ndarray::ArrayView1<'_, F> {
                self.certifier.linear_scores.intercepts.view()
            }

            /// Whether all scores have the same weights, so that every row gets the same label.
            pub fn is_constant(&self) -> bool {
                self.certifier.linear_scores.has_equal_weights()
            }
        }

        $crate::classifier::classifier_methods!([] $model<F, L>);

        impl<F: $crate::Float, L: $crate::Label> $crate::Classifier<F, L> for $model<F, L> {}

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::Model for $model<F, L> {
            type Float = F;
            type Label = L;

            $crate::classifier::model_accessors!();

            fn model_kind(&self) -> $crate::ModelKind {
                $crate::ModelKind::$kind
            }

            fn score_table(&self, rows: &dyn $crate::data::Rows) -> $crate::Result<ndarray::Array2<F>> {
                self.certifier.linear_scores.score_table(rows)
            }

            fn with_attacker(&self, attacker: $crate::threat::Attacker) -> $crate::Result<Self> {
                let linear_scores = self.certifier.linear_scores.clone();
                Self::from_linear_scores(linear_scores, self.classes.clone(), attacker)
            }
        }

        impl<F: std::fmt::Debug, L: std::fmt::Debug> std::fmt::Debug for $model<F, L> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter
                    .debug_struct(stringify!($model))
                    .field("weights", &self.certifier.linear_scores.weights)
                    .field("intercepts", &self.certifier.linear_scores.intercepts)
                    .field("owners", &self.certifier.linear_scores.piece_classes)
                    .field("classes", &self.classes)
                    .field("threat", &self.certifier.attacker.threat)
                    .field("report", &self.report)
                    .finish_non_exhaustive()
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::Wrapper for $model<F, L> {
            fn inner(&self) -> &dyn $crate::classifier::Scoring {
                &*self.certifier
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::Cast for $model<F, L> {
            type To<G: $crate::Float> = $model<G, L>;

            fn cast_to<G: $crate::Float>(&self) -> $crate::Result<Self::To<G>> {
                let attacker = self.certifier.attacker.with_threat::<G>(self.threat())?;
                let linear_scores = self.certifier.linear_scores.cast()?;
                $model::from_linear_scores(linear_scores, self.classes.clone(), attacker)
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::estimator::Trainable for $model<F, L> {
            fn constant(&self, class: usize) -> $crate::Result<Self> {
                use $crate::models::linear_scores::LinearScores;
                let linear_scores =
                    LinearScores::constant(class, self.classes.len(), self.n_columns())?;
                let attacker = self.certifier.attacker.clone();
                Self::from_linear_scores(linear_scores, self.classes.clone(), attacker)
            }
        }
    };
}
pub(crate) use linear_scores_model;
