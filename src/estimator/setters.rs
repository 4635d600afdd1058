//! A macro that defines the setters shared by the builders and [`FitOptions`](super::FitOptions).

/// Defines setters inside an `impl<F: Float, L: Label>`.
///
/// `shared_setters!(in [field])` defines the setters that every builder has, and
/// `shared_setters!(name in [field])` defines an optional group. `field` is the field that holds
/// the `FitOptions`; the brackets are empty for `FitOptions` itself. This is a macro because users
/// would have to import a trait.
macro_rules! shared_setters {
    (in [$($path:ident)?]) => {
        /// Sets the norm that measures the size of an attack, and keeps the rest of the threat
        /// model. The default is ℓ∞ for additive models and tree ensembles, and ℓ2 for other
        /// builders.
        pub fn norm(mut self, norm: impl $crate::Norm) -> Self {
            self$(.$path)?.options.threat.norm = std::sync::Arc::new(norm);
            self
        }

        /// Sets the whole threat model, including its norm. A builder's default is a ball in its
        /// default [`norm`](Self::norm), with no further constraints.
        pub fn threat(mut self, threat: $crate::Threat) -> Self {
            self$(.$path)?.options.threat = threat;
            self
        }

        /// Sets which of two classes is the positive one: the class to detect, which gets high
        /// scores. With more than two classes, fitting returns an
        /// [`Error::Unsupported`](crate::Error::Unsupported).
        ///
        /// The default is the label that sorts last. Some features depend on which class is
        /// positive: a target false-positive rate, monotone constraints, ROC curves, and different
        /// budgets for the negative and the positive class. They accept the default only if that
        /// label is `true`, is the larger of two numbers, or has at most half as many rows as the
        /// other label. Otherwise they return an [`Error::Ambiguous`](crate::Error::Ambiguous).
        #[doc(alias = "pos_label")]
        pub fn positive_class(mut self, label: L) -> Self {
            self$(.$path)?.class_options.positive = Some(label);
            self
        }

        /// Sets the attack radius for rows with this label to `budget·ε`, overriding the class's
        /// budget in the [`threat`](Self::threat) model. Use 0 for a class that is never attacked.
        /// With more than two classes, all budgets must be equal.
        pub fn class_budget(mut self, label: L, budget: f64) -> Self {
            self$(.$path)?.class_options.budgets.push((label, budget));
            self
        }

        /// Sets a weight for each row. Weights must be finite and non-negative, and only their
        /// ratios matter. The default is equal weights.
        #[doc(alias("sample_weight"))]
        pub fn sample_weights<'w>(mut self, weights: impl ndarray::AsArray<'w, F>) -> Self {
            self$(.$path)?.class_options.row_weights = Some($crate::numeric::float::widen_all(weights.into()));
            self
        }

        /// Sets a group number for each row, such as a customer ID. Rows of the same group stay on
        /// the same side of every validation split and fold, as [duplicate rows](crate::row_groups)
        /// always do.
        pub fn groups(mut self, groups: impl IntoIterator<Item = usize>) -> Self {
            self$(.$path)?.class_options.groups = Some(groups.into_iter().collect());
            self
        }

        /// Multiplies the sample weights of the rows with this label by `weight`. The default is 1.
        pub fn class_weight(mut self, label: L, weight: f64) -> Self {
            self$(.$path)?.class_options.weights.push((label, weight));
            self
        }

        /// Whether to give each class the same total weight, before any
        /// [`class_weight`](Self::class_weight). The default is `false`.
        pub fn balanced(mut self, balanced: bool) -> Self {
            self$(.$path)?.class_options.balanced = Some(balanced);
            self
        }

        /// Sets the seed for subsampling and other random choices. The same seed gives
        /// bit-identical results on any number of threads. The default is 0.
        #[doc(alias("random_state"))]
        pub fn seed(mut self, seed: u64) -> Self {
            self$(.$path)?.options.chosen_seed = Some(seed);
            self
        }

        /// Sets a callback that reports progress and can stop training.
        ///
        /// The callback is called as rounds or iterations of training complete, and every few
        /// milliseconds of work in between. A fit makes one call at a time, from any of its
        /// threads. If the callback returns `ControlFlow::Break`, the fit returns its best model so
        /// far, with [`StopReason::Interrupted`](crate::StopReason::Interrupted).
        #[doc(alias("callback", "verbose"))]
        pub fn progress(
            mut self,
            callback: impl Fn(&$crate::Progress) -> std::ops::ControlFlow<()> + Send + Sync + 'static,
        ) -> Self {
            self$(.$path)?.options.progress = Some($crate::estimator::Callback(std::sync::Arc::new(callback)));
            self
        }
    };
    (false_positive_rate in [$($path:ident)?]) => {
        /// Trains to maximise the certified recall of the [positive class](Self::positive_class) at
        /// this false-positive rate, instead of minimising the robust error.
        ///
        /// The threshold is set on validation splits, so that the false-positive rate on new data
        /// is about `rate`. False positives are counted on negative rows with no attack. Class
        /// weights have no effect.
        ///
        /// `rate` must be between 0 and 1. Fitting returns an
        /// [`Error::Unsupported`](crate::Error::Unsupported) with more than two classes, one-vs-one
        /// models, cross-validation or no intercept, or if only the negative class is attacked.
        pub fn false_positive_rate(mut self, rate: f64) -> Self {
            self$(.$path)?.class_options.false_positive_rate = Some(rate);
            self
        }
    };
    (monotone in [$($path:ident)?]) => {
        /// Constrains the score, and so the probability of the [positive
        /// class](Self::positive_class), to be non-decreasing in each of these columns. The
        /// constraint holds exactly, for any input.
        ///
        /// A later constraint on a column replaces an earlier one. One-vs-one fits do not support
        /// monotone constraints.
        #[doc(alias("monotone_constraints"))]
        pub fn increasing(mut self, columns: impl Into<$crate::Columns>) -> Self {
            self$(.$path)?.options.monotone.push((columns.into(), 1));
            self
        }

        /// Constrains the score to be non-increasing in each of these columns. See
        /// [`increasing`](Self::increasing).
        pub fn decreasing(mut self, columns: impl Into<$crate::Columns>) -> Self {
            self$(.$path)?.options.monotone.push((columns.into(), -1));
            self
        }
    };
    (intercept in [$($path:ident)?]) => {
        /// Whether to fit an intercept, which is never regularised and is not part of the weights'
        /// norm. Without an intercept, the fit never falls back to predicting the majority class.
        /// The default is `true`.
        #[doc(alias("fit_intercept"))]
        pub fn intercept(mut self, intercept: bool) -> Self {
            self$(.$path)?.options.has_intercept = intercept;
            self
        }
    };
}
pub(crate) use shared_setters;
