//! The public trait, and the private one that a new kind of model implements to get it.

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, AsArray};

use super::attacks::{self, Evasion, smallest_flip};
use super::curve::RobustCurve;
use super::evaluation::{ErrorCounts, Evaluation};
use super::explanation::{Explanation, explain};
use super::scoring::Scoring;
use super::verdict::{Outcome, Verdict};
use crate::data::{ClassIndex, Features, Label, LabelledRows, Rows, decode, table_with_columns};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::Edit;

/// The private side of [`Classifier`]. It is no part of the public API.
///
/// `rows` has the model's number of columns, but its values are not yet checked.
#[doc(hidden)]
pub trait Certify {
    fn n_columns(&self) -> usize;

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>>;

    /// Each radius is a value of the model's float type.
    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>>;

    /// How rows of these true `classes` fare at `eps`. A model may override this to spare a tall
    /// table the memory of its verdicts.
    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        let verdicts = self.verdicts(rows)?;
        Ok(verdicts
            .iter()
            .zip(classes)
            .map(|(verdict, &class)| verdict.outcome(class, eps))
            .collect())
    }

    /// Whether radii and attacks are exact, but for rounding.
    fn is_exact(&self) -> bool;

    /// The worst change within `eps` to each row of these true `classes`, by increasing column.
    fn attacks(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Vec<Edit<f64>>>>;

    /// The cheapest change to the prediction for a table of one `row`, which has this `verdict`.
    fn evasion(&self, row: &dyn Rows, verdict: Verdict) -> Result<Option<Evasion>> {
        let attack = |eps| Ok(self.attacks(row, &[verdict.class], eps)?.concat());
        smallest_flip(self, row, verdict.class, verdict.radius, attack)
    }
}

/// A classifier that proves, for each prediction, how large an attack it withstands. Sealed.
///
/// `F` is the float type of its rows, and `L` is the label type. Every model has these methods of
/// its own too, so only code that is generic over models needs the trait.
///
/// ```
/// use robust_linear::{Classifier, Result, RobustLinear, ndarray::{Array2, array}};
///
/// fn count_proofs(model: &impl Classifier<f64, bool>, x: &Array2<f64>, eps: f64) -> Result<usize> {
///     Ok(model.certified_radius(x)?.iter().filter(|&&radius| radius > eps).count())
/// }
///
/// let model = RobustLinear::from_weights(&[1.0], 0.0, [false, true])?;
/// assert_eq!(count_proofs(&model, &array![[-2.0], [0.1], [3.0]], 0.5)?, 2);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Errors
/// Every method that takes rows refuses another number of columns than the model's, and a value
/// that is not finite. Those that certify also refuse a row that breaks the threat model's rules.
/// Those that take labels refuse an unknown one, and a table with no rows.
pub trait Classifier<F: Float, L: Label>: Scoring {
    /// The label of each class.
    fn classes(&self) -> &[L];

    /// Each row's label.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        let rows = table_with_columns(x, self.n_columns())?;
        Ok(decode(&self.predict_classes(&*rows)?, self.classes()))
    }

    /// For each row, a radius such that no attack with a smaller ε changes its prediction.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    fn certified_radius(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        let rows = table_with_columns(x, self.n_columns())?;
        Ok(self.verdicts(&*rows)?.iter().map(|verdict| F::nearest(verdict.radius)).collect())
    }

    /// For each row, each column's share of its prediction, beside the mean of `background` rows.
    ///
    /// # Errors
    /// If there are no background rows, if the lists would pass 2²⁶ entries in all, and [as
    /// usual](Self#errors).
    fn explain(
        &self,
        x: &(impl Features<F> + ?Sized),
        background: &(impl Features<F> + ?Sized),
    ) -> Result<Vec<Explanation<F, L>>> {
        let rows = table_with_columns(x, self.n_columns())?;
        explain(self, self.classes(), &*rows, &*table_with_columns(background, self.n_columns())?)
    }

    /// The share of rows that are misclassified.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    fn clean_error<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let data = labelled_rows(self, x, y.into())?.non_empty()?;
        let predictions = self.predict_classes(&*data.rows)?;
        let verdicts = predictions.into_iter().map(|class| Verdict { class, radius: 0.0 });
        Ok(ErrorCounts::of(verdicts, &data.classes, 0.0).clean_error())
    }

    /// The share of rows that are misclassified, or whose certified radius is not above `eps`.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate).
    fn robust_error<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        Ok(self.evaluate(x, y, eps)?.overall().robust_error())
    }

    /// Clean and robust errors at `eps`, overall and for each class. The result prints as a table.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, and [as usual](Self#errors).
    fn evaluate<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Evaluation>
    where
        L: 'y,
    {
        check::non_negative("eps", eps.widen())?;
        let data = labelled_rows(self, x, y.into())?.non_empty()?;
        let outcomes = self.outcomes(&*data.rows, &data.classes, eps.widen())?;
        let names = self.classes().iter().map(|label| format!("{label:?}")).collect();
        Ok(Evaluation::new(&outcomes, &data.classes, eps, names))
    }

    /// The robust error at every ε, from one sort of the certified radii.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    fn robust_curve<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
    ) -> Result<RobustCurve>
    where
        L: 'y,
    {
        let data = labelled_rows(self, x, y.into())?.non_empty()?;
        Ok(RobustCurve::new(&self.verdicts(&*data.rows)?, &data.classes))
    }

    /// Whether its radii and attacks are exact, but for rounding. If not, each radius is a lower
    /// bound, and each attack is valid but perhaps not the worst.
    fn has_exact_certificates(&self) -> bool {
        self.is_exact()
    }

    /// Each dense row after the worst change within `eps` for its true label.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, and [as usual](Self#errors).
    fn attack<'y>(&self, x: &ArrayRef2<F>, y: impl AsArray<'y, L>, eps: F) -> Result<Array2<F>>
    where
        L: 'y,
    {
        let data = labelled_rows(self, x, y.into())?;
        attacks::attacked_rows(self, x, &data, eps.widen())
    }

    /// The same changes as a list for each row, which may be sparse.
    ///
    /// # Errors
    /// As [`attack`](Self::attack), and once the lists pass 2²⁶ edits in all.
    fn attack_edits<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Vec<Vec<Edit<F>>>>
    where
        L: 'y,
    {
        let data = labelled_rows(self, x, y.into())?;
        attacks::attack_edits(self, &data, eps.widen())
    }

    /// For each row, the smallest change that alters its prediction, if one is found.
    ///
    /// # Errors
    /// [As usual](Self#errors), and once the lists pass 2²⁶ edits in all.
    fn cheapest_evasion(
        &self,
        x: &(impl Features<F> + ?Sized),
    ) -> Result<Vec<Option<Vec<Edit<F>>>>> {
        attacks::cheapest_evasions(self, &*table_with_columns(x, self.n_columns())?)
    }
}

/// Rows with their true classes among a `model`'s.
pub(crate) fn labelled_rows<'x, F: Float, L: Label>(
    model: &(impl Classifier<F, L> + ?Sized),
    x: &'x (impl Features<F> + ?Sized),
    y: ArrayView1<'_, L>,
) -> Result<LabelledRows<'x>> {
    LabelledRows::new(x, y, model.n_columns(), model.classes())
}
