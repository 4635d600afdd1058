//! Baseline: adversarial pruning followed by nearest-neighbour classification, and the lower bound
//! on the robust error that pruning gives.
//!
//! Two rows *conflict* if they have different labels and their attack balls (the points within ε of
//! each) intersect. Pruning drops a minimum vertex cover of the bipartite graph of conflicts. By
//! Kőnig's theorem, the cover has the size of a maximum matching, which gives the lower bound.

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array1, AsArray};

use super::matching::{VertexSet, minimum_vertex_cover};
use super::points::{DensePoints, difference};
use crate::classifier::{CertifiedPrediction, ErrorCounts};
use crate::data::{
    ClassIndex, ClassOptions, Features, Label, LabelledRows, NEGATIVE, POSITIVE, Rows, TrainingSet,
    decode_labels, label_pair, table_with_columns,
};
use crate::error::{Result, check};
use crate::norm::Norm;
use crate::numeric::float::Float;
use crate::numeric::order::nth_smallest;
use crate::numeric::parallel;
use crate::threat::{Attacker, Threat};

/// The limit on the number of rows, which bounds the size of the conflict graph.
const MAX_ROWS: u64 = 10_000;
/// The limit on `rows² × columns`.
const MAX_WORK: u64 = 40_000_000_000;

/// A lower bound on the robust error of *any* classifier on these rows.
///
/// Two rows with different labels whose attack balls intersect cannot both be robust. The bound is
/// the size of a maximum matching of such pairs, divided by the number of rows. If it is close to a
/// linear model's robust error, no model can do much better at this ε. If it is far below, a more
/// flexible model might do better. In high dimensions few balls intersect, so the bound is weak.
///
/// The bound weights all rows equally, and lets the attacker use the whole ball. So compare it only
/// with `robust_error` on the same rows, under the plain ball of the same norm. It does not bound a
/// weighted error, such as the one reported by a fit with balanced class weights. Nor does it bound
/// the error under a threat model with scales, constraints, ranges or per-class multiples of ε.
///
/// ```
/// use robust_linear::{Lp, baselines::robust_error_floor, ndarray::array};
///
/// let (x, y) = (array![[0.0], [1.0], [1.5], [9.0]], [0, 0, 1, 1]);
/// assert_eq!(robust_error_floor(&x, &y, Lp::TWO, 0.3)?, 0.25);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Errors
/// The same errors as [`RobustLinear::fit`](crate::RobustLinear::fit). The cost is quadratic, so
/// the result is [`Error::TooLarge`](crate::Error::TooLarge) if there are more than 10,000 rows,
/// `rows² × columns` exceeds 4·10¹⁰, or `rows × columns` exceeds 5·10⁷.
pub fn robust_error_floor<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    norm: impl Norm,
    eps: F,
) -> Result<f64> {
    let y = y.into();
    Ok(PrunedNeighbours::fit(x, y, norm, eps)?.dropped().len() as f64 / y.len() as f64)
}

/// A nearest-neighbour classifier with adversarial pruning, as analysed by Bhattacharjee and
/// Chaudhuri (2020).
///
/// Training drops the fewest rows such that no two attack balls with different labels intersect.
/// Prediction uses the nearest remaining row, with distances measured in the attack's norm.
///
/// # Errors
/// The methods return an error for a wrong shape, a value that is not finite, an unknown label, or
/// an `eps` that is negative or not finite.
#[derive(Clone, Debug)]
pub struct PrunedNeighbours<F, L> {
    neighbours: NeighbourClassifier,
    dropped: Vec<usize>,
    classes: [L; 2],
    float: PhantomData<F>,
}

impl<F: Float, L: Label> PrunedNeighbours<F, L> {
    /// Prunes the rows for an attacker with radius `eps`, and returns a 1-nearest-neighbour
    /// classifier.
    ///
    /// # Errors
    /// The same errors as [`robust_error_floor`].
    pub fn fit<'y>(
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        norm: impl Norm,
        eps: F,
    ) -> Result<Self>
    where
        L: 'y,
    {
        let (y, eps) = (y.into(), check::non_negative("eps", eps.widen())?);
        check::limit("rows to prune", &[y.len()], MAX_ROWS)?;
        let data = TrainingSet::two_class(x, y, &ClassOptions::default())?;
        let points = DensePoints::new(&data, MAX_WORK)?;
        // Building an attacker validates the norm for this number of columns.
        let norm = Attacker::new::<F>(&Threat::new(norm), points.n_columns)?.norm;

        let is_dropped = rows_to_prune(&points, &*norm, eps);
        let dropped = (0..is_dropped.len()).filter(|&row| is_dropped[row]).collect();
        let mut kept = DensePoints::empty(points.n_columns);
        for ((row, class), is_dropped) in
            points.rows.into_iter().zip(points.classes).zip(is_dropped)
        {
            if !is_dropped {
                kept.push(row, class);
            }
        }
        let neighbours = NeighbourClassifier { points: kept, norm, majority: 1 };
        Ok(Self { neighbours, dropped, classes: label_pair(&data.labels), float: PhantomData })
    }

    /// Makes the classifier predict by a majority vote of the `k` nearest rows.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `k` is odd and at most the number of
    /// rows kept.
    pub fn with_neighbours(mut self, k: usize) -> Result<Self> {
        let valid = k % 2 == 1 && k <= self.neighbours.points.rows.len();
        check::that(
            valid,
            "the number of neighbours",
            "odd and at most the number of rows kept",
            k as f64,
        )?;
        self.neighbours.majority = k.div_ceil(2);
        Ok(self)
    }

    /// The training rows that were dropped, in increasing order.
    pub fn dropped(&self) -> &[usize] {
        &self.dropped
    }

    /// Each row's predicted label. A tie goes to the positive class.
    ///
    /// # Errors
    /// See [the errors of this type](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        let rows = table_with_columns(x, self.neighbours.points.n_columns)?;
        let classes: Vec<ClassIndex> = self
            .neighbours
            .certified_predictions(&*rows)?
            .iter()
            .map(|prediction| prediction.class)
            .collect();
        Ok(decode_labels(&classes, &self.classes))
    }

    /// The fraction of rows that are misclassified, or that the triangle inequality cannot certify
    /// at `eps`.
    ///
    /// # Errors
    /// See [the errors of this type](Self#errors).
    pub fn robust_error_upper_bound<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        let data = LabelledRows::new(x, y.into(), self.neighbours.points.n_columns, &self.classes)?
            .non_empty()?;
        Ok(ErrorCounts::from_predictions(
            self.neighbours.certified_predictions(&*data.rows)?,
            &data.classes,
            eps,
        )
        .robust_error())
    }
}

/// A `k`-nearest-neighbour classifier on the rows that remain after pruning.
#[derive(Clone, Debug)]
struct NeighbourClassifier {
    points: DensePoints,
    norm: Arc<dyn Norm>,
    /// The number of votes needed to win, `(k + 1) / 2`.
    majority: usize,
}

impl NeighbourClassifier {
    /// Returns each row's predicted class and certified radius.
    ///
    /// The predicted class is the one whose `majority`-th nearest point is closer. A perturbation
    /// of size ε changes each class's distance by at most ε, so half the difference between the two
    /// distances is a certified radius.
    fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>> {
        // The larger distance is divided by this factor, to allow for rounding error in both.
        let rounding_factor = 1.0 + 4.0 * self.norm.rounding_bound(self.points.n_columns);
        self.points.map_queries(rows, |_, point| {
            let negative_distance = self.distance_to_majority(point, NEGATIVE);
            let positive_distance = self.distance_to_majority(point, POSITIVE);
            let gap = negative_distance.max(positive_distance) / rounding_factor
                - negative_distance.min(positive_distance);
            Ok(CertifiedPrediction::binary(
                ClassIndex::from(positive_distance <= negative_distance),
                (0.5 * gap).max(0.0),
            ))
        })
    }

    /// Returns the distance from `point` to the `majority`-th nearest point of `class`, or infinity
    /// if the class has too few points.
    fn distance_to_majority(&self, point: &[f64], class: usize) -> f64 {
        let in_class =
            self.points.iter().filter(|&(_, point_class)| usize::from(point_class) == class);
        let mut distances: Vec<f64> =
            in_class.map(|(row, _)| distance(&*self.norm, row, point)).collect();
        nth_smallest(&mut distances, self.majority - 1).unwrap_or(f64::INFINITY)
    }
}

/// Returns `‖a − b‖`, capped at `f64::MAX` so that an overflow cannot certify an infinite radius.
fn distance(norm: &dyn Norm, a: &[f64], b: &[f64]) -> f64 {
    let change = difference(a, b);
    if change.iter().all(|value| value.is_finite()) {
        norm.norm(&change).min(f64::MAX)
    } else {
        f64::MAX
    }
}

/// Returns, for each row, whether it is in a minimum vertex cover of the conflict graph.
fn rows_to_prune(points: &DensePoints, norm: &dyn Norm, eps: f64) -> Vec<bool> {
    let (positives, negatives): (Vec<usize>, Vec<usize>) =
        (0..points.rows.len()).partition(|&row| usize::from(points.classes[row]) == POSITIVE);
    let work = positives.len() * negatives.len() * points.n_columns;
    let conflicts = parallel::map(&positives, work, |&positive| {
        VertexSet::from_fn(negatives.len(), |index| {
            0.5 * distance(norm, &points.rows[positive], &points.rows[negatives[index]]) <= eps
        })
    });
    let cover = minimum_vertex_cover(&conflicts, negatives.len());
    let mut is_dropped = vec![false; points.rows.len()];
    for (row, is_covered) in
        positives.into_iter().zip(cover.left).chain(negatives.into_iter().zip(cover.right))
    {
        is_dropped[row] = is_covered;
    }
    is_dropped
}
