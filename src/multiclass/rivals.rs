//! How far an attack moves the gap between two classes.
//!
//! That *distance* is the dual norm of the difference of their weights. Each is worked out when it
//! is first needed, and kept. Until then the triangle inequality bounds it, which rules most rivals
//! out.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::ArrayView1;

use super::scores::Head;
use crate::data::Row;
use crate::error::{Error, Result};
use crate::numeric::directed::difference;
use crate::numeric::float::{Float, widen_all};
use crate::threat::{Attacker, BestResponse, Preparation, Weights};

/// Responses to sparse rows are kept until they cover this many weights in all.
const MAX_KEPT_WEIGHTS: usize = 1 << 25;

/// For each class and each rival, a value that is worked out when it is first needed.
type ByPair<T> = Vec<OnceLock<Vec<OnceLock<T>>>>;

pub(super) struct Rivals<F> {
    pub head: Head<F>,
    pub attacker: Attacker,
    /// For each class, at least what an attack of size 1 can do to its score, either way.
    lengths: Vec<f64>,
    distances: ByPair<f64>,
    kept: ByPair<Box<Preparation>>,
    n_kept_weights: AtomicUsize,
}

/// The weights of the gap between two classes, each rounded away from zero. The later class is the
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
        let n_classes = head.n_classes();
        attacker.check_n_classes(n_classes)?;
        let length = |class: usize| {
            let prepared =
                Preparation::of_both_classes(&attacker, &widen_all(head.weights.row(class)))?;
            Ok(prepared.iter().map(Preparation::dual).fold(0.0, f64::max))
        };
        Ok(Self {
            lengths: (0..n_classes).map(length).collect::<Result<_>>()?,
            distances: vec![OnceLock::new(); n_classes],
            kept: vec![OnceLock::new(); n_classes],
            n_kept_weights: AtomicUsize::new(0),
            head,
            attacker,
        })
    }

    /// Calls `job` with the attack on the gap by which `class` leads `rival`. Preparing that costs
    /// as much as a dense `row` does, so it is kept only for sparse ones.
    pub fn respond<T>(
        &self,
        class: usize,
        rival: usize,
        row: Row<'_>,
        job: impl FnOnce(BestResponse<'_, Gap<'_, F>>) -> T,
    ) -> Result<T> {
        let respond =
            |prepared: &Preparation| job(prepared.response(&self.attacker, self.gap(class, rival)));
        if row.columns.is_none() {
            return Ok(respond(&self.prepare(class, rival)?));
        }
        let slot = &self.slots(&self.kept, class)[rival];
        if let Some(prepared) = slot.get() {
            return Ok(respond(prepared));
        }
        let prepared = self.prepare(class, rival)?;
        if self.n_kept_weights.load(Relaxed) >= MAX_KEPT_WEIGHTS {
            return Ok(respond(&prepared));
        }
        self.n_kept_weights.fetch_add(self.head.columns_in_use.len(), Relaxed);
        Ok(respond(slot.get_or_init(|| Box::new(prepared))))
    }

    fn gap(&self, class: usize, rival: usize) -> Gap<'_, F> {
        let [earlier, later] =
            [class.min(rival), class.max(rival)].map(|class| self.head.weights.row(class));
        Gap { earlier, later, columns: &self.head.columns_in_use }
    }

    fn prepare(&self, class: usize, rival: usize) -> Result<Preparation> {
        let gap = self.gap(class, rival);
        let may_overflow =
            (self.head.largest[class] + self.head.largest[rival]).next_up().is_infinite();
        if may_overflow && gap.columns.iter().any(|&column| gap.of(column).is_infinite()) {
            return Err(Error::Overflow {
                what: "the difference of two classes' weights",
                row: None,
            });
        }
        Preparation::new(&self.attacker, gap, usize::from(class > rival))
    }

    /// At least the true distance, and within rounding error of it.
    pub fn distance(&self, class: usize, rival: usize) -> Result<f64> {
        let slot = &self.slots(&self.distances, class)[rival];
        if let Some(&known) = slot.get() {
            return Ok(known);
        }
        let distance = self.prepare(class, rival)?.dual().min(self.triangle_bound(class, rival));
        Ok(*slot.get_or_init(|| distance))
    }

    /// Each rival of `class`, with a bound that its [`distance`](Self::distance) never exceeds.
    pub fn bounds(&self, class: usize) -> impl Iterator<Item = (usize, f64)> {
        let slots = self
            .slots(&self.distances, class)
            .iter()
            .enumerate()
            .filter(move |&(rival, _)| rival != class);
        slots.map(move |(rival, slot)| {
            (rival, slot.get().copied().unwrap_or_else(|| self.triangle_bound(class, rival)))
        })
    }

    fn slots<'a, T: Clone>(&self, by_pair: &'a ByPair<T>, class: usize) -> &'a [OnceLock<T>] {
        by_pair[class].get_or_init(|| vec![OnceLock::new(); self.head.n_classes()])
    }

    #[inline]
    fn triangle_bound(&self, class: usize, rival: usize) -> f64 {
        let sum = self.lengths[class] + self.lengths[rival];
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
/// lower `bounds` do not rule out.
pub(super) fn least(
    bounds: &[Ranked],
    mut value: impl FnMut(usize) -> Result<f64>,
) -> Result<Ranked> {
    let likeliest =
        bounds.iter().min_by(|a, b| a.value.total_cmp(&b.value)).map_or(0, |bound| bound.rival);
    let mut least = Ranked { value: value(likeliest)?, rival: likeliest };
    for &bound in bounds {
        if bound.rival != likeliest && bound < least {
            let found = Ranked { value: value(bound.rival)?, rival: bound.rival };
            least = if found < least { found } else { least };
        }
    }
    Ok(least)
}
