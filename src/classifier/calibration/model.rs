//! The public calibrated model.

use ndarray::{Array2, AsArray};

use super::link::{Link, softmax_against};
use super::wild::fit_link_despite_wild_rows;
use crate::classifier::{
    Cast, Classifier, FitReport, Interval, Model, ModelKind, Scoring, Wrapper, by_batches,
    classifier_methods, labelled_rows, table_of_zeros,
};
use crate::data::{Features, Label, Rows, table_with_columns};
use crate::error::{Error, Result, check};
use crate::forward::forward;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// Far above the relative rounding error of a softmax.
const SOFTMAX_SLACK: f64 = 1e-9;

/// A model of any kind, with probabilities that were fitted on held-out rows.
///
/// Scores are no probabilities, and robust training puts them further from any. After calibration,
/// about 70% of the rows that get 0.7 for a class are of that class, as long as new rows are like
/// the held-out ones. It is a [`Classifier`] whose predictions and certificates stay those of the
/// [`model`](Self::model), so the likeliest class need not be the predicted one.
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
/// # Errors
/// Every method that takes rows or labels refuses those that its model would.
#[derive(Clone, Debug)]
pub struct Calibrated<M> {
    pub(super) model: M,
    pub(super) link: Link,
}

impl<M> Calibrated<M> {
    /// Fits probabilities for `model` on rows that it was not trained on.
    ///
    /// The rows should have each class as often as new ones will, even if training was balanced. A
    /// few hundred give a fair fit, and a few thousand a good one.
    ///
    /// # Errors
    /// If the rows are not of at least two classes, and as [`Classifier`] says.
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
        let may_bend = !model.has_relative_scores();
        let of_batch = |rows: &dyn Rows| model.class_scores(rows);
        let scores =
            by_batches(&*data.rows, model.labels().len(), &of_batch, |_, score| Ok(score))?;
        let link = fit_link_despite_wild_rows(scores, &data.classes, may_bend);
        Ok(Self { model, link })
    }

    /// The model, which predicts, certifies and explains as before.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Each row's probability of each class, in the order of the model's `classes`. With two
    /// classes, column 1 is that of the positive one.
    ///
    /// # Errors
    /// As the model's `predict`.
    #[doc(alias("predict_proba"))]
    pub fn probabilities<F: Float, L: Label>(
        &self,
        x: &(impl Features<F> + ?Sized),
    ) -> Result<Array2<F>>
    where
        M: Classifier<F, L>,
    {
        let rows = table_with_columns(x, self.model.n_columns())?;
        let of_batch = |rows: &dyn Rows| {
            self.model.class_scores(rows).map(|scores| self.softmax_against(&scores, &scores))
        };
        by_batches(&*rows, self.link.offsets.len(), &of_batch, |_, chance| Ok(F::nearest(chance)))
    }

    /// The least and the greatest that each of the [`probabilities`](Self::probabilities) can
    /// become under an attack within `eps`.
    ///
    /// A row's class is not known, so the attacker gets the greater class budget in both
    /// directions. With two classes the ends are as exact as the model's
    /// certificates. With more classes they are safe, but lie further apart than one attack can
    /// reach.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, and as the model's `certified_radius`.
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
        let mut least = table_of_zeros(&*rows, n_classes)?;
        let mut greatest = table_of_zeros(&*rows, n_classes)?;
        rows.try_batches(n_classes, &mut |batch, places| {
            let ranges =
                self.model.class_score_ranges(batch, self.model.attacker().largest_size(eps))?;
            let lows = ranges.mapv(|Interval { low, .. }| low);
            let highs = ranges.mapv(|Interval { high, .. }| high);
            let (worst, best) =
                (self.softmax_against(&lows, &highs), self.softmax_against(&highs, &lows));
            for (cell @ (row, class), &chance) in worst.indexed_iter() {
                least[(places.start + row, class)] = round_down(chance);
                greatest[(places.start + row, class)] = round_up(best[cell]);
            }
            Ok(())
        })?;
        Ok([least, greatest])
    }

    /// The same calibration, with its model cast to the float type `G`.
    ///
    /// # Errors
    /// As the model's `cast`.
    pub fn cast<G: Float>(&self) -> Result<Calibrated<M::To<G>>>
    where
        M: Cast,
    {
        self.cast_to()
    }

    /// The same calibration, around another form of its model.
    pub(crate) fn map<N>(self, convert: impl FnOnce(M) -> N) -> Calibrated<N> {
        Calibrated { model: convert(self.model), link: self.link }
    }

    /// Each class's probability if it has its `own` score, and its rivals have the `others`.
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
    /// Whether the model inside is constant, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.is_flat()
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
        fn is_flat() -> bool;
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
