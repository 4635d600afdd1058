//! [`Calibrated`]: a wrapper that adds class probabilities, and bounds on them under attack, to any
//! model.

use ndarray::{Array2, AsArray};

use super::link::{Link, softmax_against};
use super::outliers::fit_link_handling_outliers;
use crate::classifier::{
    Cast, Classifier, FitReport, Interval, Model, ModelKind, Scoring, Wrapper, by_batches,
    classifier_methods, labelled_rows, table_of_zeros,
};
use crate::data::{Features, Label, Rows, table_with_columns};
use crate::error::{Error, Result, check};
use crate::forward::forward;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// The relative amount by which probability bounds are widened. It far exceeds the rounding error
/// of a softmax.
const SOFTMAX_SLACK: f64 = 1e-9;

/// A model of any kind, with class probabilities that were fitted on a calibration set.
///
/// Scores are not probabilities, and robust training distorts them further. After calibration,
/// about 70% of the rows that get a probability of 0.7 for a class belong to that class, provided
/// that new rows resemble the calibration set.
///
/// A `Calibrated` is a [`Classifier`] with the same predictions and certificates as the wrapped
/// [`model`](Self::model), so the most probable class need not be the predicted class.
///
/// ```
/// use robust_linear::{Calibrated, RobustLinear, ndarray::array, synthetic::GaussianPair};
///
/// let truth = GaussianPair::isotropic(&[1.0, 0.0])?;
/// let ((x, y), (x_held_out, y_held_out)) = (truth.sample::<f64>(2000, 0)?, truth.sample(2000, 1)?);
/// let calibrated = Calibrated::fit(RobustLinear::fit(&x, &y, 0.2)?, &x_held_out, &y_held_out)?;
///
/// let new = array![[1.0, 0.0]];
/// let positive = calibrated.probabilities(&new)?[(0, 1)];
/// assert!((positive - 0.88).abs() < 0.03);
/// let [low, high] = calibrated.probability_range(&new, 0.2)?;
/// assert!(0.75 < low[(0, 1)] && high[(0, 1)] < 0.95);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Certificates
/// Radii, robust errors and attacks are those of the wrapped model, whose page says how tight they
/// are. [`kind`](Self::kind) also returns the kind of the wrapped model.
///
/// # Errors
/// Every method that takes rows or labels rejects the same inputs as the wrapped model.
#[derive(Clone, Debug)]
pub struct Calibrated<M> {
    pub(super) model: M,
    pub(super) link: Link,
}

impl<M> Calibrated<M> {
    /// Calibrates `model` on rows that it was not trained on.
    ///
    /// The class proportions should match those of future rows, even if training used balanced
    /// classes. A few hundred rows give a fair fit, and a few thousand a good one.
    ///
    /// A row with a placeholder value such as −9999 gets an overconfident probability.
    ///
    /// # Errors
    /// If the rows have fewer than two classes, or the input is [invalid](Classifier#errors).
    pub fn fit<'y, F: Float, L: Label + 'y>(
        model: M,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
    ) -> Result<Self>
    where
        M: Classifier<F, L>,
    {
        let data = labelled_rows(&model, x, y.into())?.non_empty()?;
        if data.classes.iter().all(|&class| class == data.classes[0]) {
            return Err(Error::Classes { found: 1 });
        }
        // If only the differences between a row's scores are meaningful, adding a constant to them
        // must not change the probabilities. The map from scores to logits must then be linear.
        let may_bend = !model.has_relative_scores();
        let compute_batch = |rows: &dyn Rows| model.class_scores(rows);
        let scores =
            by_batches(&*data.rows, model.labels().len(), &compute_batch, |_, score| Ok(score))?;
        let link = fit_link_handling_outliers(scores, &data.classes, may_bend);
        Ok(Self { model, link })
    }

    /// The wrapped model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The class probabilities, with shape `(n_rows, n_classes)` and in the order of the model's
    /// `classes`. With two classes, column 1 is the probability of the positive class.
    ///
    /// # Errors
    /// The same as for the model's `predict`.
    #[doc(alias("predict_proba"))]
    pub fn probabilities<F: Float, L: Label>(
        &self,
        x: &(impl Features<F> + ?Sized),
    ) -> Result<Array2<F>>
    where
        M: Classifier<F, L>,
    {
        let rows = table_with_columns(x, self.model.n_columns())?;
        let compute_batch = |rows: &dyn Rows| {
            self.model.class_scores(rows).map(|scores| self.softmax_against(&scores, &scores))
        };
        by_batches(&*rows, self.link.offsets.len(), &compute_batch, |_, probability| {
            Ok(F::nearest(probability))
        })
    }

    /// Lower and upper bounds, `[low, high]`, on each of the [`probabilities`](Self::probabilities)
    /// under any attack within `eps`.
    ///
    /// A row's true class is unknown, so both bounds use the larger [class
    /// budget](crate::Threat::positive_budget). With two classes the bounds are as tight as the
    /// model's certificates. With more classes they are sound, but may be wider than any single
    /// attack can reach.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, and in the same cases as the model's `certified_radius`.
    pub fn probability_range<F: Float, L: Label>(
        &self,
        x: &(impl Features<F> + ?Sized),
        eps: F,
    ) -> Result<[Array2<F>; 2]>
    where
        M: Classifier<F, L>,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        let rows = table_with_columns(x, self.model.n_columns())?;
        let round_down =
            |low: f64| F::at_most((low * (1.0 - SOFTMAX_SLACK) - f64::MIN_POSITIVE).max(0.0));
        let round_up =
            |high: f64| F::at_least((high * (1.0 + SOFTMAX_SLACK) + f64::MIN_POSITIVE).min(1.0));
        let n_classes = self.link.offsets.len();
        let mut lower = table_of_zeros(&*rows, n_classes)?;
        let mut upper = table_of_zeros(&*rows, n_classes)?;
        rows.try_for_each_batch(n_classes, &mut |batch, batch_range| {
            let ranges = self
                .model
                .class_score_ranges(batch, self.model.attacker().max_allowed_size(eps))?;
            let lows = ranges.mapv(|Interval { low, .. }| low);
            let highs = ranges.mapv(|Interval { high, .. }| high);
            let (min_probabilities, max_probabilities) =
                (self.softmax_against(&lows, &highs), self.softmax_against(&highs, &lows));
            for (cell @ (row, class), &probability) in min_probabilities.indexed_iter() {
                lower[(batch_range.start + row, class)] = round_down(probability);
                upper[(batch_range.start + row, class)] = round_up(max_probabilities[cell]);
            }
            Ok(())
        })?;
        Ok([lower, upper])
    }

    /// The same calibration, with its model cast to the float type `G`.
    ///
    /// # Errors
    /// The same as for the model's `cast`.
    pub fn cast<G: Float>(&self) -> Result<Calibrated<M::To<G>>>
    where
        M: Cast,
    {
        self.cast_to()
    }

    /// Converts the wrapped model, and keeps the calibration.
    pub(crate) fn map<N>(self, convert: impl FnOnce(M) -> N) -> Calibrated<N> {
        Calibrated { model: convert(self.model), link: self.link }
    }

    /// For each row and class `k`, the probability of `k` if its score is taken from `own` and
    /// every other class's from `others`. With equal arguments, these are the ordinary
    /// probabilities.
    fn softmax_against(&self, own: &Array2<f64>, others: &Array2<f64>) -> Array2<f64> {
        let mut probabilities = Array2::zeros(own.dim());
        for (index, mut row) in probabilities.outer_iter_mut().enumerate() {
            let [own, others] = [own, others].map(|scores| self.link.logits(scores.row(index)));
            row.assign(&ndarray::aview1(&softmax_against(&own, &others)));
        }
        probabilities
    }
}

impl<M: Model> Calibrated<M> {
    /// Whether the wrapped model is constant, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.has_constant_prediction()
    }
}

classifier_methods!([M: Model<Float = F, Label = L>] Calibrated<M>);

impl<M: Model> Classifier<M::Float, M::Label> for Calibrated<M> {}

impl<M: Model> Model for Calibrated<M> {
    type Float = M::Float;
    type Label = M::Label;

    forward! { |calibrated| calibrated.model;
        fn model_kind() -> ModelKind;
        fn labels() -> &[M::Label];
        fn fit_report() -> Option<&FitReport>;
        fn score_table(rows: &dyn Rows) -> Result<Array2<M::Float>>;
        fn has_constant_prediction() -> bool;
    }

    fn with_report(self, report: Option<FitReport>) -> Self {
        self.map(|model| model.with_report(report))
    }

    fn with_attacker(&self, attacker: Attacker) -> Result<Self> {
        Ok(Self { model: self.model.with_attacker(attacker)?, link: self.link.clone() })
    }
}

impl<M: Scoring> Wrapper for Calibrated<M> {
    fn inner(&self) -> &dyn Scoring {
        &self.model
    }
}

impl<M: Cast> Cast for Calibrated<M> {
    type To<G: Float> = Calibrated<M::To<G>>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>> {
        Ok(Calibrated { model: self.model.cast_to()?, link: self.link.clone() })
    }
}
