//! How far an attack moves the gap between two classes.
//!
//! That *distance* is the dual norm of the difference of their weights. Each is worked out when it is
//! first needed, and kept. Until then the triangle inequality bounds it, which rules most rivals out.

use std::sync::OnceLock;

use super::scores::Head;
use crate::error::{Error, Result};
use crate::numeric::float::{Float, widen_all};
use crate::threat::{Attacker, BestResponse};

pub(super) struct Rivals<F> {
    pub head: Head<F>,
    pub attacker: Attacker,
    /// For each class, at least what an attack of size 1 can do to its score, either way.
    lengths: Vec<f64>,
    /// For each class and each rival.
    distances: Vec<OnceLock<Vec<OnceLock<f64>>>>,
}

impl<F: Float> Rivals<F> {
    pub fn new(head: Head<F>, attacker: Attacker) -> Result<Self> {
        attacker.check_n_classes(head.n_classes())?;
        let length = |class: usize| {
            let responses =
                BestResponse::of_both_classes(&attacker, &widen_all(head.weights.row(class)))?;
            Ok(responses.iter().map(BestResponse::dual).fold(0.0, f64::max))
        };
        let lengths = (0..head.n_classes()).map(length).collect::<Result<_>>()?;
        Ok(Self { distances: vec![OnceLock::new(); head.n_classes()], head, attacker, lengths })
    }

    /// The attack on the gap by which `class` leads `rival`. The later class is the positive one, so
    /// that with two classes each has its own budget.
    pub fn response(&self, class: usize, rival: usize) -> Result<BestResponse<'_>> {
        let [earlier, later] =
            [class.min(rival), class.max(rival)].map(|class| self.head.weights.row(class));
        let weights = later
            .iter()
            .zip(earlier)
            .map(|(later, earlier)| outward_difference(later.widen(), earlier.widen()));
        let weights: Vec<f64> = weights.collect();
        if weights.iter().any(|weight| weight.is_infinite()) {
            return Err(Error::Overflow {
                what: "the difference of two classes' weights",
                row: None,
            });
        }
        BestResponse::new(&self.attacker, &weights, class > rival)
    }

    /// At least the true distance, and within rounding error of it.
    pub fn distance(&self, class: usize, rival: usize) -> Result<f64> {
        let slot = &self.slots(class)[rival];
        if let Some(&known) = slot.get() {
            return Ok(known);
        }
        let distance = self.response(class, rival)?.dual().min(self.triangle_bound(class, rival));
        Ok(*slot.get_or_init(|| distance))
    }

    /// Each rival of `class`, with a bound that its [`distance`](Self::distance) never exceeds.
    pub fn bounds(&self, class: usize) -> impl Iterator<Item = (usize, f64)> {
        let slots = self.slots(class).iter().enumerate().filter(move |&(rival, _)| rival != class);
        slots.map(move |(rival, slot)| {
            (rival, slot.get().copied().unwrap_or_else(|| self.triangle_bound(class, rival)))
        })
    }

    fn slots(&self, class: usize) -> &[OnceLock<f64>] {
        self.distances[class].get_or_init(|| vec![OnceLock::new(); self.head.n_classes()])
    }

    #[inline]
    fn triangle_bound(&self, class: usize, rival: usize) -> f64 {
        let sum = self.lengths[class] + self.lengths[rival];
        if sum == 0.0 { 0.0 } else { sum.next_up() }
    }
}

/// `a − b`, rounded away from zero.
fn outward_difference(a: f64, b: f64) -> f64 {
    // Knuth's two-sum gives the rounding error exactly.
    let difference = a - b;
    let b_part = a - difference;
    let error = (a - (difference + b_part)) + (b_part - b);
    let is_short = error != 0.0 && (error > 0.0) == (difference > 0.0);
    if is_short { difference.abs().next_up().copysign(difference) } else { difference }
}

/// A rival, and a figure by which rivals are ranked.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Ranked {
    pub value: f64,
    pub rival: usize,
}

/// The rival of the least `value`, or the first of several. It is asked only of those that their lower
/// `bounds` do not rule out.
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
