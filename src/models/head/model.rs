//! What the public types around a head do alike.

/// Makes a model of a struct with the fields `rivals: Arc<Rivals<F>>`, `classes: Vec<L>` and
/// `report`.
macro_rules! head_model {
    ($model:ident, $kind:ident) => {
        impl<F: $crate::Float, L: $crate::Label> $model<F, L> {
            /// `classes` has a distinct label for each of the `head`'s.
            pub(crate) fn of_head(
                head: $crate::models::head::Head<F>,
                classes: Vec<L>,
                attacker: $crate::threat::Attacker,
            ) -> $crate::Result<Self> {
                let rivals = $crate::models::head::Rivals::new(head, attacker)?.into();
                Ok(Self { rivals, classes, report: None })
            }

            $crate::classifier::cast_method!($model<G, L>);

            /// The weights, with a row for each linear score, in the order of the [`classes`](Self::classes).
            #[doc(alias("coef", "coefficients"))]
            pub fn weights(&self) -> ndarray::ArrayView2<'_, F> {
                self.rivals.head.weights.view()
            }

            /// The intercept of each linear score.
            pub fn intercepts(&self) -> ndarray::ArrayView1<'_, F> {
                self.rivals.head.intercepts.view()
            }

            /// Whether all scores have the same weights, so that every row gets the same label.
            pub fn is_constant(&self) -> bool {
                self.rivals.head.is_flat()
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
                self.rivals.head.scores(rows)
            }

            fn with_attacker(&self, attacker: $crate::threat::Attacker) -> $crate::Result<Self> {
                Self::of_head(self.rivals.head.clone(), self.classes.clone(), attacker)
            }
        }

        impl<F: std::fmt::Debug, L: std::fmt::Debug> std::fmt::Debug for $model<F, L> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter
                    .debug_struct(stringify!($model))
                    .field("weights", &self.rivals.head.weights)
                    .field("intercepts", &self.rivals.head.intercepts)
                    .field("owners", &self.rivals.head.owners)
                    .field("classes", &self.classes)
                    .field("threat", &self.rivals.attacker.threat)
                    .field("report", &self.report)
                    .finish_non_exhaustive()
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::Wrapper for $model<F, L> {
            fn inner(&self) -> &dyn $crate::classifier::Scoring {
                &*self.rivals
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::classifier::Cast for $model<F, L> {
            type To<G: $crate::Float> = $model<G, L>;

            fn cast_to<G: $crate::Float>(&self) -> $crate::Result<Self::To<G>> {
                let attacker = self.rivals.attacker.with_threat::<G>(self.threat())?;
                $model::of_head(self.rivals.head.cast()?, self.classes.clone(), attacker)
            }
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::estimator::Trainable for $model<F, L> {
            fn constant(&self, class: usize) -> $crate::Result<Self> {
                let head = $crate::models::head::Head::constant(class, self.classes.len(), self.n_columns())?;
                Self::of_head(head, self.classes.clone(), self.rivals.attacker.clone())
            }
        }
    };
}
pub(crate) use head_model;
