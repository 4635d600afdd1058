//! The setters that builders and [`FitOptions`](super::FitOptions) share.

/// Defines the setters that every builder has, or a named one that only some have, in an
/// `impl<F: Float, L: Label>`. The brackets name the field that holds the `FitOptions`, and are empty
/// for that type itself. A trait would have to be imported.
macro_rules! shared_setters {
    (in [$($path:ident)?]) => {
        /// The norm that measures an attack. The rest of the threat model stays. A builder's
        /// default is ℓ2, or ℓ∞ for an additive model and for trees.
        pub fn norm(mut self, norm: impl $crate::Norm) -> Self {
            self$(.$path)?.options.threat.norm = std::sync::Arc::new(norm);
            self
        }

        /// The whole threat model, norm included. A builder's default is the plain ball of its
        /// default [`norm`](Self::norm).
        pub fn threat(mut self, threat: $crate::Threat) -> Self {
            self$(.$path)?.options.threat = threat;
            self
        }

        /// Which of two classes is the positive one: the one to catch, which high scores stand for.
        /// With more classes, this is an [`Error::Unsupported`](crate::Error::Unsupported).
        ///
        /// The default is the greater label. A false-positive rate, a monotone constraint, an ROC
        /// curve and budgets that are given by position rely on that default only if it is evident:
        /// if the greater label is `true`, the greater number, or has at most half as many rows as
        /// the other. Otherwise they return an [`Error::Ambiguous`](crate::Error::Ambiguous).
        #[doc(alias = "pos_label")]
        pub fn positive_class(mut self, label: L) -> Self {
            self$(.$path)?.class_options.positive = Some(label);
            self
        }

        /// Rows with this label may move by `budget·ε`, whatever the [`threat`](Self::threat) says
        /// of their class. Give 0 to a class that does not attack. More than two classes must all
        /// have the same budget.
        pub fn class_budget(mut self, label: L, budget: f64) -> Self {
            self$(.$path)?.class_options.budgets.push((label, budget));
            self
        }

        /// A weight for each row, finite and at least 0. Only their ratios matter. The default is
        /// equal weights.
        #[doc(alias("sample_weight"))]
        pub fn sample_weights<'w>(mut self, weights: impl ndarray::AsArray<'w, F>) -> Self {
            self$(.$path)?.class_options.row_weights = Some($crate::numeric::float::widen_all(weights.into()));
            self
        }

        /// A group number for each row, such as its customer's. Rows of one group stay on one side
        /// of every validation split and fold, as [copies of a row](crate::row_groups) always do.
        pub fn groups(mut self, groups: impl IntoIterator<Item = usize>) -> Self {
            self$(.$path)?.class_options.groups = Some(groups.into_iter().collect());
            self
        }

        /// Multiplies the weights of the rows with this label. The default is 1.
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

        /// The seed of the fit's samples and random choices. One seed gives the same bits on any
        /// number of threads. The default is 0.
        #[doc(alias("random_state"))]
        pub fn seed(mut self, seed: u64) -> Self {
            self$(.$path)?.options.chosen_seed = Some(seed);
            self
        }

        /// Calls `callback` after each round of a search, before each iteration of a descent on all
        /// rows, and every few milliseconds of work in between. One fit makes one call at a time,
        /// from any of its threads. If it breaks, the fit returns its best model so far, with
        /// [`StopReason::Interrupted`](crate::StopReason::Interrupted).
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
        /// Trains for the most certified recall of the [positive class](Self::positive_class) with
        /// at most this share of the negative rows flagged, in place of the least error.
        ///
        /// Held-out rows set the threshold, so that new negative rows are flagged at about this
        /// `rate`. They count as they are, with no attack. Class weights play no part.
        ///
        /// The rate is between 0 and 1. It is an [`Error::Unsupported`](crate::Error::Unsupported)
        /// with more than two classes, pairs, cross-validation or no intercept, or if only the
        /// negative class attacks.
        pub fn false_positive_rate(mut self, rate: f64) -> Self {
            self$(.$path)?.class_options.false_positive_rate = Some(rate);
            self
        }
    };
    (monotone in [$($path:ident)?]) => {
        /// The score, and so the chance of the [positive class](Self::positive_class), never falls
        /// as one of these columns rises. That holds exactly, on any row.
        ///
        /// A later constraint on a column replaces an earlier one. A pairwise fit refuses them.
        #[doc(alias("monotone_constraints"))]
        pub fn increasing(mut self, columns: impl Into<$crate::Columns>) -> Self {
            self$(.$path)?.options.monotone.push((columns.into(), 1));
            self
        }

        /// The score never rises as one of these columns does. See
        /// [`increasing`](Self::increasing).
        pub fn decreasing(mut self, columns: impl Into<$crate::Columns>) -> Self {
            self$(.$path)?.options.monotone.push((columns.into(), -1));
            self
        }
    };
    (intercept in [$($path:ident)?]) => {
        /// Whether to fit an intercept, which no penalty or norm counts. Without one, the fit never
        /// falls back on the larger class. The default is `true`.
        #[doc(alias("fit_intercept"))]
        pub fn intercept(mut self, intercept: bool) -> Self {
            self$(.$path)?.options.has_intercept = intercept;
            self
        }
    };
}
pub(crate) use shared_setters;
