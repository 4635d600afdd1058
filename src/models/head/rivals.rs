//! How far an attack moves the gap between two pieces.
//!
//! That *distance* is the dual norm of the difference of their weights. Each is worked out when it
//! is first needed, and kept. Until then the triangle inequality bounds it, which rules most rivals
//! out.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::ArrayView1;

use super::pieces::Head;
use crate::data::Row;
use crate::error::{Error, Result};
use crate::numeric::directed::difference;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::dot;
use crate::threat::{Attacker, BestResponse, Preparation, Weights};

/// Responses to sparse rows are kept until they cover this many weights in all.
const MAX_KEPT_WEIGHTS: usize = 1 << 25;

/// For each piece and each rival, a value that is worked out when it is first needed.
type ByPair<T> = Vec<OnceLock<Vec<OnceLock<T>>>>;

pub(crate) struct Rivals<F> {
    pub head: Head<F>,
    pub attacker: Attacker,
    /// For each piece, at least what an attack of size 1 can do to its score, either way.
    lengths: Vec<f64>,
    half_axes: Option<Vec<f64>>,
    distances: ByPair<f64>,
    kept: ByPair<Box<Preparation>>,
    n_kept_weights: AtomicUsize,
}

/// The weights of the gap between two pieces, each rounded away from zero. The later piece is the
/// positive one, so that with two classes each has its own budget.
#[derive(Clone, Copy)]
pub(super) struct Gap<'a, F> {
    earlier: ArrayView1<'a, F>,
    later: ArrayView1<'a, F>,
    columns: &'a [usize],
}

impl<F: Float> Weights for Gap<'_, F> {
    #[inline]
    fn of(self, column: usize) -> f64 {
        difference(self.later[column].widen(), self.earlier[column].widen()).away_from_zero()
    }

    fn in_use(self) -> impl Iterator<Item = usize> + Clone {
        self.columns
            .iter()
            .copied()
            .filter(move |&column| self.later[column] != self.earlier[column])
    }
}

impl<F: Float> Rivals<F> {
    pub fn new(head: Head<F>, attacker: Attacker) -> Result<Self> {
        let n_pieces = head.n_pieces();
        attacker.check_n_classes(head.n_classes())?;
        let length = |piece: usize| {
            let prepared =
                Preparation::of_both_classes(&attacker, &widen_all(head.weights.row(piece)))?;
            Ok(prepared.iter().map(Preparation::dual).fold(0.0, f64::max))
        };
        Ok(Self {
            lengths: (0..n_pieces).map(length).collect::<Result<_>>()?,
            half_axes: attacker.half_axes(),
            distances: vec![OnceLock::new(); n_pieces],
            kept: vec![OnceLock::new(); n_pieces],
            n_kept_weights: AtomicUsize::new(0),
            head,
            attacker,
        })
    }

    /// Calls `job` with the attack on the gap by which `piece` leads `rival`. Preparing that costs
    /// as much as a dense `row` does, so it is kept only for sparse ones.
    pub(super) fn respond<T>(
        &self,
        piece: usize,
        rival: usize,
        row: Row<'_>,
        job: impl FnOnce(BestResponse<'_, Gap<'_, F>>) -> T,
    ) -> Result<T> {
        let respond =
            |prepared: &Preparation| job(prepared.response(&self.attacker, self.gap(piece, rival)));
        if row.columns.is_none() {
            return Ok(respond(&self.prepare(piece, rival)?));
        }
        let slot = &self.slots(&self.kept, piece)[rival];
        if let Some(prepared) = slot.get() {
            return Ok(respond(prepared));
        }
        let prepared = self.prepare(piece, rival)?;
        if self.n_kept_weights.load(Relaxed) >= MAX_KEPT_WEIGHTS {
            return Ok(respond(&prepared));
        }
        self.n_kept_weights.fetch_add(self.head.columns_in_use.len(), Relaxed);
        Ok(respond(slot.get_or_init(|| Box::new(prepared))))
    }

    fn gap(&self, piece: usize, rival: usize) -> Gap<'_, F> {
        let [earlier, later] =
            [piece.min(rival), piece.max(rival)].map(|piece| self.head.weights.row(piece));
        Gap { earlier, later, columns: &self.head.columns_in_use }
    }

    fn prepare(&self, piece: usize, rival: usize) -> Result<Preparation> {
        let gap = self.gap(piece, rival);
        let may_overflow =
            (self.head.largest[piece] + self.head.largest[rival]).next_up().is_infinite();
        if may_overflow && gap.columns.iter().any(|&column| gap.of(column).is_infinite()) {
            return Err(Error::Overflow {
                what: "the difference of two scores' weights",
                row: None,
            });
        }
        Preparation::new(&self.attacker, gap, usize::from(piece > rival))
    }

    /// At least the true distance, and within rounding error of it.
    pub fn distance(&self, piece: usize, rival: usize) -> Result<f64> {
        let slot = &self.slots(&self.distances, piece)[rival];
        if let Some(&known) = slot.get() {
            return Ok(known);
        }
        let distance = match self.euclidean_distance(piece, rival) {
            Some(distance) => distance,
            None => self.prepare(piece, rival)?.dual(),
        };
        Ok(*slot.get_or_init(|| distance.min(self.triangle_bound(piece, rival))))
    }

    /// The same under ℓ2, as a plain sum of squares, unless that nears the ends of its range. A
    /// thousand pieces have too many pairs for each term to be rounded with care.
    fn euclidean_distance(&self, piece: usize, rival: usize) -> Option<f64> {
        let half_axes = self.half_axes.as_ref()?;
        let [own, other] = [piece, rival].map(|piece| self.head.weights.row(piece).to_slice());
        let terms = own?.iter().zip(other?).zip(half_axes);
        let rates =
            Vec::from_iter(terms.map(|((own, other), axis)| (own.widen() - other.widen()) * axis));
        let square = dot(&rates, &rates);
        let rounding = self.attacker.norm.rounding_bound(self.head.columns_in_use.len());
        (square * f64::EPSILON.powi(2))
            .is_normal()
            .then(|| (square.sqrt() * (1.0 + rounding)).next_up())
    }

    /// Each piece of another class, with a bound that its [`distance`](Self::distance) from `piece`
    /// never exceeds.
    pub fn bounds(&self, piece: usize) -> impl Iterator<Item = (usize, f64)> {
        let slots = self.slots(&self.distances, piece);
        self.head.rivals_of(self.head.owners[piece]).map(move |rival| {
            let known = slots[rival].get().copied();
            (rival, known.unwrap_or_else(|| self.triangle_bound(piece, rival)))
        })
    }

    fn slots<'a, T: Clone>(&self, by_pair: &'a ByPair<T>, piece: usize) -> &'a [OnceLock<T>] {
        by_pair[piece].get_or_init(|| vec![OnceLock::new(); self.head.n_pieces()])
    }

    #[inline]
    fn triangle_bound(&self, piece: usize, rival: usize) -> f64 {
        let sum = self.lengths[piece] + self.lengths[rival];
        if sum == 0.0 { 0.0 } else { sum.next_up() }
    }
}

/// A rival, and a figure by which rivals are ranked.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Ranked {
    pub value: f64,
    pub rival: usize,
}

/// The rival of the least `value`, or the first of several. It is asked only of those that their
/// lower `bounds` do not rule out. It is also told the least so far, and may stop at any greater
/// one.
pub(super) fn least(
    bounds: &[Ranked],
    mut value: impl FnMut(usize, f64) -> Result<f64>,
) -> Result<Ranked> {
    let likeliest =
        bounds.iter().min_by(|a, b| a.value.total_cmp(&b.value)).map_or(0, |bound| bound.rival);
    let mut least = Ranked { value: value(likeliest, f64::INFINITY)?, rival: likeliest };
    for &bound in bounds {
        if bound.rival != likeliest && bound < least {
            let found = Ranked { value: value(bound.rival, least.value)?, rival: bound.rival };
            least = if found < least { found } else { least };
        }
    }
    Ok(least)
}
