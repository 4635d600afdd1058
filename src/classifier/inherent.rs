//! The trait's methods again as a model's own, so that callers need no import.

/// Defines the methods that judge a model on labelled rows, in an `impl<F: Float, L: Label>` of a
/// [`Classifier`](crate::Classifier) whose own docs have a section on errors.
macro_rules! evaluation_methods {
    () => {
        /// The share of rows that are misclassified.
        ///
        /// # Errors
        /// If there are no rows, and [as usual](Self#errors).
        pub fn clean_error<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
        ) -> $crate::Result<f64>
        where
            L: 'y,
        {
            $crate::Classifier::clean_error(self, x, y)
        }

        /// The share of rows that are misclassified, or whose certified radius is not above `eps`.
        ///
        /// # Errors
        /// As [`evaluate`](Self::evaluate).
        pub fn robust_error<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<f64>
        where
            L: 'y,
        {
            $crate::Classifier::robust_error(self, x, y, eps)
        }

        /// Clean and robust errors at `eps`, overall and for each class. The result prints as a
        /// table.
        ///
        /// # Errors
        /// If there are no rows, if `eps` is negative or not finite, and as
        /// [`certified_radius`](Self::certified_radius).
        pub fn evaluate<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<$crate::Evaluation>
        where
            L: 'y,
        {
            $crate::Classifier::evaluate(self, x, y, eps)
        }

        /// The robust error at every ε, from one sort of the certified radii.
        ///
        /// # Errors
        /// If there are no rows, and as [`certified_radius`](Self::certified_radius).
        pub fn robust_curve<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
        ) -> $crate::Result<$crate::RobustCurve>
        where
            L: 'y,
        {
            $crate::Classifier::robust_curve(self, x, y)
        }
    };
}
pub(crate) use evaluation_methods;
