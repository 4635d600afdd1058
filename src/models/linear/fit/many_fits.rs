//! The methods of the linear [`Builder`] that run many fits: cross-validation of the bandwidth, a
//! path over attack radii, and one-vs-one training.

use ndarray::AsArray;

use super::builder::{Builder, train};
use super::settings::Initialisation;
use crate::data::{Features, Label};
use crate::error::{Result, check};
use crate::estimator::{Fit, Task, bandwidth_selection};
use crate::models::linear::model::RobustLinear;
use crate::models::pairwise::{
    PAIR_LABELS, Pairwise, PairwiseBuilder, TrainPairs, fit_pairwise_method,
};
use crate::numeric::float::Float;

impl<F: Float, L: Label> Builder<F, L> {
    bandwidth_selection! {
        /// Selects the best bandwidth among `candidates` by stratified cross-validation, and refits
        /// on all rows with that bandwidth.
        ///
        /// Each class is shuffled by the seed and split evenly into `folds` parts. No rows are
        /// copied for a fold. To cross-validate a single configuration, see
        /// [`Fit::cross_validated_error`].
        ///
        /// ```
        /// use robust_linear::{Bandwidth, RobustLinear, synthetic::GaussianPair};
        ///
        /// let (x, y) = GaussianPair::isotropic(&[1.0, 0.5])?.sample::<f64>(300, 0)?;
        /// let candidates = [0.5, 1.0, 2.0].map(Bandwidth::Scaled);
        /// let choice = RobustLinear::builder().cross_validate(&x, &y, 0.2, &candidates, 5)?;
        /// assert!(choice.robust_errors[choice.best] < 0.3);
        /// # Ok::<(), robust_linear::Error>(())
        /// ```
        ///
        /// # Errors
        /// The same errors as [`fit`](Self::fit). It is also an error if `candidates` is empty, or
        /// if `folds` is not between 2 and the number of rows in the smallest class. If the
        /// progress callback interrupts before a bandwidth is selected, no more fits start and the
        /// result is [`Error::Interrupted`](crate::Error::Interrupted).
        pub fn cross_validate -> RobustLinear<F, L>, by std::convert::identity
    }

    /// Trains one model for each of `radii`, in the same order. The models' reports show the
    /// trade-off between robustness and clean error.
    ///
    /// Each model is bit-identical to the result of [`fit`](Self::fit) at that radius. The fits run
    /// in parallel, so the progress callback may be called from several threads at once. An
    /// interruption stops only the fit whose callback asked for it.
    ///
    /// ```
    /// use robust_linear::{RobustLinear, synthetic::GaussianPair};
    ///
    /// let (x, y) = GaussianPair::isotropic(&[1.0, 0.5])?.sample::<f64>(300, 0)?;
    /// for model in RobustLinear::builder().path(&x, &y, &[0.0, 0.2, 0.4])? {
    ///     let report = model.report().unwrap();
    ///     println!("ε = {}: clean {:.3}, robust {:.3}", report.eps, report.clean_error, report.robust_error);
    /// }
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// The same errors as [`fit`](Self::fit), for each radius.
    pub fn path<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        radii: &[F],
    ) -> Result<Vec<RobustLinear<F, L>>>
    where
        L: 'y,
    {
        Fit::path(self, x, y, radii)
    }

    fit_pairwise_method!(RobustLinear);

    bandwidth_selection! {
        /// Like [`cross_validate`](Self::cross_validate), but for a one-vs-one model. All pairs of
        /// classes share the selected bandwidth.
        ///
        /// # Errors
        /// The same errors as [`cross_validate`](Self::cross_validate) and
        /// [`fit_pairwise`](Self::fit_pairwise).
        pub fn cross_validate_pairwise -> Pairwise<RobustLinear<F, L>>, by PairwiseBuilder::new
    }
}

impl<F: Float, L: Label> TrainPairs<F, L, RobustLinear<F, L>> for Builder<F, L> {
    fn train_pairs(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<RobustLinear<F, L>>> {
        let settings = &self.settings.trainer;
        let is_warm = matches!(settings.initialisation, Initialisation::Warm { .. });
        check::supported(!is_warm, "a warm start for a pairwise fit")?;
        task.rows.check_finite()?;
        settings.check(task.rows.n_columns())?;
        Pairwise::fit(task, labels, &|pair| train(pair, settings, PAIR_LABELS))
    }
}
