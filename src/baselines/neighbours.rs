//! Pruning followed by nearest neighbours, and the floor that pruning proves.

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array1, AsArray};

use super::matching::{VertexSet, least_vertex_cover};
use super::points::{Points, difference};
use crate::classifier::{ErrorCounts, Verdict};
use crate::data::{
    ClassIndex, ClassOptions, Features, Label, LabelledRows, NEGATIVE, POSITIVE, Rows, TrainingSet,
    decode, label_pair, table_with_columns,
};
use crate::error::{Result, check};
use crate::norm::Norm;
use crate::numeric::float::Float;
use crate::numeric::order::nth_least;
use crate::numeric::parallel;
use crate::threat::{Attacker, Threat};

/// The most rows, which bounds the conflict graph, and the most `rows² × columns`.
const MAX_ROWS: u64 = 10_000;
const MAX_WORK: u64 = 40_000_000_000;

/// A floor under the robust error of *any* classifier on these rows.
///
/// Two rows of opposite labels whose attack balls meet cannot both be robust. The floor is the size
/// of a maximum matching of such pairs, over the number of rows. If it is near a linear model's
/// robust error, blame the data and ε; if it is far below, a richer model might do better. In many
/// dimensions few balls meet, and the floor says little.
///
/// It counts every row once, and lets the attacker use the whole ball. So compare it only with
/// `robust_error` on the same rows, under the plain ball of the same norm. It is no floor under a
/// weighted error, such as a balanced fit's report, nor under a threat model with scales,
/// restrictions, ranges or class budgets.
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
/// As [`RobustLinear::fit`](crate::RobustLinear::fit). The job is quadratic: more than 10,000 rows,
/// `rows² × columns` past 4·10¹⁰ or `rows × columns` past 5·10⁷ is
/// [`Error::TooLarge`](crate::Error::TooLarge).
pub fn robust_error_floor<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    norm: impl Norm,
    eps: F,
) -> Result<f64> {
    let y = y.into();
    Ok(PrunedNeighbours::fit(x, y, norm, eps)?.dropped().len() as f64 / y.len() as f64)
}

/// The method of Bhattacharjee and Chaudhuri: drop the fewest rows that leave no two attack balls
/// of opposite labels meeting, then classify by the nearest of the rest, in the attack's norm.
///
/// # Errors
/// Its methods refuse a wrong shape, a value that is not finite, an unknown label and a bad `eps`.
#[derive(Clone, Debug)]
pub struct PrunedNeighbours<F, L> {
    voters: Voters,
    dropped: Vec<usize>,
    classes: [L; 2],
    float: PhantomData<F>,
}

impl<F: Float, L: Label> PrunedNeighbours<F, L> {
    /// Prunes for an attacker with radius `eps`. The result asks the one nearest row.
    ///
    /// # Errors
    /// As [`robust_error_floor`].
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
        let points = Points::new(&data, MAX_WORK)?;
        let norm = Attacker::new::<F>(&Threat::new(norm), points.n_columns)?.norm;

        let is_dropped = least_cover(&points, &*norm, eps);
        let dropped = (0..is_dropped.len()).filter(|&row| is_dropped[row]).collect();
        let mut kept = Points::empty(points.n_columns);
        for ((row, class), is_dropped) in
            points.rows.into_iter().zip(points.classes).zip(is_dropped)
        {
            if !is_dropped {
                kept.push(row, class);
            }
        }
        let voters = Voters { points: kept, norm, majority: 1 };
        Ok(Self { voters, dropped, classes: label_pair(&data.labels), float: PhantomData })
    }

    /// The same classifier, taking the majority of the `k` nearest rows.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `k` is odd and at most the number of
    /// rows kept.
    pub fn with_neighbours(mut self, k: usize) -> Result<Self> {
        let valid = k % 2 == 1 && k <= self.voters.points.rows.len();
        check::that(
            valid,
            "the number of neighbours",
            "odd and at most the number of rows kept",
            k as f64,
        )?;
        self.voters.majority = k.div_ceil(2);
        Ok(self)
    }

    /// The training rows that were dropped, in increasing order.
    pub fn dropped(&self) -> &[usize] {
        &self.dropped
    }

    /// Each row's label. A tie goes to the positive class.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        let rows = table_with_columns(x, self.voters.points.n_columns)?;
        let classes: Vec<ClassIndex> =
            self.voters.verdicts(&*rows)?.iter().map(|verdict| verdict.class).collect();
        Ok(decode(&classes, &self.classes))
    }

    /// The share of rows that the triangle inequality cannot certify at `eps`.
    ///
    /// # Errors
    /// [As usual](Self#errors).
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
        let data = LabelledRows::new(x, y.into(), self.voters.points.n_columns, &self.classes)?
            .non_empty()?;
        Ok(ErrorCounts::of(self.voters.verdicts(&*data.rows)?, &data.classes, eps).robust_error())
    }
}

#[derive(Clone, Debug)]
struct Voters {
    points: Points,
    norm: Arc<dyn Norm>,
    /// The votes that win.
    majority: usize,
}

impl Voters {
    /// The class that gathers a majority nearer to a row wins. A move of ε changes each of the two
    /// distances by ε at most, so half their gap is a safe radius.
    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        let slack = 1.0 + 4.0 * self.norm.rounding_bound(self.points.n_columns);
        self.points.compare_each(rows, |_, point| {
            let negative = self.distance_to_majority(point, NEGATIVE);
            let positive = self.distance_to_majority(point, POSITIVE);
            let gap = negative.max(positive) / slack - negative.min(positive);
            Ok(Verdict::of_two_classes(
                ClassIndex::from(positive <= negative),
                (0.5 * gap).max(0.0),
            ))
        })
    }

    fn distance_to_majority(&self, point: &[f64], class: usize) -> f64 {
        let own = self.points.iter().filter(|&(_, own)| usize::from(own) == class);
        let mut distances: Vec<f64> =
            own.map(|(row, _)| distance(&*self.norm, row, point)).collect();
        nth_least(&mut distances, self.majority - 1).unwrap_or(f64::INFINITY)
    }
}

/// A distance that overflows counts as the greatest finite one, which keeps certificates safe.
fn distance(norm: &dyn Norm, a: &[f64], b: &[f64]) -> f64 {
    let change = difference(a, b);
    if change.iter().all(|value| value.is_finite()) {
        norm.norm(&change).min(f64::MAX)
    } else {
        f64::MAX
    }
}

/// Whether each row is in a least set that touches every pair of opposite rows whose balls meet.
fn least_cover(points: &Points, norm: &dyn Norm, eps: f64) -> Vec<bool> {
    let (positives, negatives): (Vec<usize>, Vec<usize>) =
        (0..points.rows.len()).partition(|&row| usize::from(points.classes[row]) == POSITIVE);
    let work = positives.len() * negatives.len() * points.n_columns;
    let conflicts = parallel::map(&positives, work, |&positive| {
        VertexSet::from_fn(negatives.len(), |place| {
            0.5 * distance(norm, &points.rows[positive], &points.rows[negatives[place]]) <= eps
        })
    });
    let cover = least_vertex_cover(&conflicts, negatives.len());
    let mut is_dropped = vec![false; points.rows.len()];
    for (row, is_covered) in
        positives.into_iter().zip(cover.left).chain(negatives.into_iter().zip(cover.right))
    {
        is_dropped[row] = is_covered;
    }
    is_dropped
}
