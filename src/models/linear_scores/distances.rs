//! The certifier for an argmax of linear scores (pieces), and its cache of distances between them.
//!
//! The *distance* from a piece `p` to a competitor `c` (a piece of another class) is the dual norm
//! `‖w_p − w_c‖*`. It is the most that an attack of size 1 can reduce the margin `f_p − f_c`. Each
//! distance is computed on first use and cached. Until then the triangle inequality gives an upper
//! bound, which is enough to rule out most competitors.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::ArrayView1;

use super::pieces::LinearScores;
use crate::data::Row;
use crate::error::{Error, Result};
use crate::numeric::directed::difference;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::dot;
use crate::threat::{Attacker, BestResponse, BestResponseCache, Weights};

/// Entries are added to `response_caches` until they cover this many weights in total.
const MAX_CACHED_WEIGHTS: usize = 1 << 25;

/// A lazily filled table, indexed by `[piece][competitor]`.
type PairCache<T> = Vec<OnceLock<Vec<OnceLock<T>>>>;

/// Linear scores together with an attacker. It predicts, certifies, attacks and explains.
pub(crate) struct LinearScoresCertifier<F> {
    pub linear_scores: LinearScores<F>,
    pub attacker: Attacker,
    /// For each piece, an upper bound on how far an attack of size 1 can raise or lower its score.
    dual_norms: Vec<f64>,
    /// The semi-axis of the unit attack set along each column, if that set is an axis-aligned
    /// ellipsoid when ranges are ignored.
    semi_axes: Option<Vec<f64>>,
    distances: PairCache<f64>,
    /// For each pair, the part of the attacker's best response (the worst attack on the pair's
    /// margin) that does not depend on the row. It is filled only for sparse rows.
    response_caches: PairCache<Box<BestResponseCache>>,
    n_cached_weights: AtomicUsize,
}

/// `later − earlier`: the difference of two pieces' weights, each rounded away from zero. `later`
/// is the piece with the higher index.
///
/// The pair is treated as a two-class linear model whose positive class is the later piece. Pieces
/// are ordered by class, so if the whole model has two classes, the pair's classes are the model's,
/// and the per-class attack budgets apply.
#[derive(Clone, Copy)]
pub(super) struct WeightDifference<'a, F> {
    earlier: ArrayView1<'a, F>,
    later: ArrayView1<'a, F>,
    columns: &'a [usize],
}

impl<F: Float> Weights for WeightDifference<'_, F> {
    #[inline]
    fn weight(self, column: usize) -> f64 {
        difference(self.later[column].widen(), self.earlier[column].widen()).away_from_zero()
    }

    fn nonzero_columns(self) -> impl Iterator<Item = usize> + Clone {
        self.columns
            .iter()
            .copied()
            .filter(move |&column| self.later[column] != self.earlier[column])
    }
}

impl<F: Float> LinearScoresCertifier<F> {
    pub fn new(linear_scores: LinearScores<F>, attacker: Attacker) -> Result<Self> {
        let n_pieces = linear_scores.n_pieces();
        attacker.check_n_classes(linear_scores.n_classes())?;
        let dual_norm = |piece: usize| {
            let cache = BestResponseCache::for_both_classes(
                &attacker,
                &widen_all(linear_scores.weights.row(piece)),
            )?;
            Ok(cache.iter().map(BestResponseCache::dual).fold(0.0, f64::max))
        };
        Ok(Self {
            dual_norms: (0..n_pieces).map(dual_norm).collect::<Result<_>>()?,
            semi_axes: attacker.semi_axes(),
            distances: vec![OnceLock::new(); n_pieces],
            response_caches: vec![OnceLock::new(); n_pieces],
            n_cached_weights: AtomicUsize::new(0),
            linear_scores,
            attacker,
        })
    }

    /// Calls `job` with the attacker's best response to the margin of `piece` over `competitor`.
    ///
    /// Building a [`BestResponseCache`] costs about as much as processing one dense row, so it is
    /// kept for later rows only if `row` is sparse.
    pub(super) fn with_best_response<T>(
        &self,
        piece: usize,
        competitor: usize,
        row: Row<'_>,
        job: impl FnOnce(BestResponse<'_, WeightDifference<'_, F>>) -> T,
    ) -> Result<T> {
        let respond = |cache: &BestResponseCache| {
            job(cache.response(&self.attacker, self.weight_difference(piece, competitor)))
        };
        let is_dense = row.columns.is_none();
        if is_dense {
            return Ok(respond(&self.new_response_cache(piece, competitor)?));
        }
        let slot = &self.cache_row(&self.response_caches, piece)[competitor];
        if let Some(cache) = slot.get() {
            return Ok(respond(cache));
        }
        let cache = self.new_response_cache(piece, competitor)?;
        if self.n_cached_weights.load(Relaxed) >= MAX_CACHED_WEIGHTS {
            return Ok(respond(&cache));
        }
        self.n_cached_weights.fetch_add(self.linear_scores.columns_in_use.len(), Relaxed);
        Ok(respond(slot.get_or_init(|| Box::new(cache))))
    }

    fn weight_difference(&self, piece: usize, competitor: usize) -> WeightDifference<'_, F> {
        let [earlier, later] = [piece.min(competitor), piece.max(competitor)]
            .map(|piece| self.linear_scores.weights.row(piece));
        WeightDifference { earlier, later, columns: &self.linear_scores.columns_in_use }
    }

    fn new_response_cache(&self, piece: usize, competitor: usize) -> Result<BestResponseCache> {
        let difference = self.weight_difference(piece, competitor);
        let may_overflow = (self.linear_scores.max_abs_weights[piece]
            + self.linear_scores.max_abs_weights[competitor])
            .next_up()
            .is_infinite();
        if may_overflow
            && difference.columns.iter().any(|&column| difference.weight(column).is_infinite())
        {
            return Err(Error::Overflow {
                what: "the difference of two scores' weights",
                row: None,
            });
        }
        BestResponseCache::new(&self.attacker, difference, usize::from(piece > competitor))
    }

    /// Returns the dual norm of the difference of the two pieces' weights. The result is at least
    /// the true value, and within rounding error of it.
    pub fn weight_distance(&self, piece: usize, competitor: usize) -> Result<f64> {
        let slot = &self.cache_row(&self.distances, piece)[competitor];
        if let Some(&known) = slot.get() {
            return Ok(known);
        }
        let distance = match self.euclidean_distance(piece, competitor) {
            Some(distance) => distance,
            None => self.new_response_cache(piece, competitor)?.dual(),
        };
        Ok(*slot.get_or_init(|| distance.min(self.triangle_bound(piece, competitor))))
    }

    /// A fast path of [`Self::weight_distance`] for ℓ2 attacks. It takes a plain sum of squares and
    /// adds one bound on its rounding error, because a thousand pieces have too many pairs for
    /// directed rounding of every term.
    ///
    /// Returns `None` if the attack set is not an ellipsoid, or if the sum is close to underflow or
    /// has overflowed.
    fn euclidean_distance(&self, piece: usize, competitor: usize) -> Option<f64> {
        let semi_axes = self.semi_axes.as_ref()?;
        let [own, other] =
            [piece, competitor].map(|piece| self.linear_scores.weights.row(piece).to_slice());
        let terms = own?.iter().zip(other?).zip(semi_axes);
        let scaled_difference =
            Vec::from_iter(terms.map(|((own, other), axis)| (own.widen() - other.widen()) * axis));
        let square = dot(&scaled_difference, &scaled_difference);
        let rounding = self.attacker.norm.rounding_bound(self.linear_scores.columns_in_use.len());
        // Multiplying by `EPSILON²` tests that the sum is far enough above the subnormal range for
        // terms that underflowed to be negligible.
        (square * f64::EPSILON.powi(2))
            .is_normal()
            .then(|| (square.sqrt() * (1.0 + rounding)).next_up())
    }

    /// Yields each competitor of `piece`, with an upper bound on its distance from `piece`.
    pub fn distance_bounds(&self, piece: usize) -> impl Iterator<Item = (usize, f64)> {
        let slots = self.cache_row(&self.distances, piece);
        self.linear_scores.competitors_of(self.linear_scores.piece_classes[piece]).map(
            move |competitor| {
                let known = slots[competitor].get().copied();
                (competitor, known.unwrap_or_else(|| self.triangle_bound(piece, competitor)))
            },
        )
    }

    /// Returns the entries of `cache` for `piece`, one for each competitor. They are allocated on
    /// first use.
    fn cache_row<'a, T: Clone>(&self, cache: &'a PairCache<T>, piece: usize) -> &'a [OnceLock<T>] {
        cache[piece].get_or_init(|| vec![OnceLock::new(); self.linear_scores.n_pieces()])
    }

    #[inline]
    fn triangle_bound(&self, piece: usize, competitor: usize) -> f64 {
        let sum = self.dual_norms[piece] + self.dual_norms[competitor];
        if sum == 0.0 { 0.0 } else { sum.next_up() }
    }
}

/// A competing piece, with the value (a radius or a margin) by which competitors are ordered.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct RankedCompetitor {
    pub value: f64,
    pub competitor: usize,
}

/// Returns the competitor with the smallest value. Ties go to the lowest index.
///
/// `bounds` holds a lower bound on each competitor's value. `value(competitor, minimum_so_far)`
/// computes the value itself, and is called only for competitors that their bound does not rule
/// out. If the value exceeds `minimum_so_far`, the closure may return any number that also does.
pub(super) fn pruned_minimum(
    bounds: &[RankedCompetitor],
    mut value: impl FnMut(usize, f64) -> Result<f64>,
) -> Result<RankedCompetitor> {
    let first = bounds
        .iter()
        .min_by(|a, b| a.value.total_cmp(&b.value))
        .map_or(0, |bound| bound.competitor);
    let mut minimum = RankedCompetitor { value: value(first, f64::INFINITY)?, competitor: first };
    for &bound in bounds {
        if bound.competitor != first && bound < minimum {
            let found = RankedCompetitor {
                value: value(bound.competitor, minimum.value)?,
                competitor: bound.competitor,
            };
            minimum = if found < minimum { found } else { minimum };
        }
    }
    Ok(minimum)
}
