//! The least ℓp attack, for p < ∞, that picks at most one move from each group.
//!
//! With `sizeᵖ` as a move's cost, this is a multiple-choice knapsack, which is NP-hard. Allowing
//! fractions of moves gives a bound on the safe side: take the segments of each group's concave
//! envelope, cheapest first, until they gain enough.

use crate::norm::Lp;
use crate::numeric::vector::power;

/// Costs are in units of the least attack's largest move, so one this high is never worth paying.
const MAX_COST: f64 = 1e100;

/// A change to a row, and the margin that it takes.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub size: f64,
    pub gain: f64,
}

#[derive(Clone, Copy, Default)]
struct Choice {
    cost: f64,
    gain: f64,
}

impl Choice {
    /// The cost of each unit of gain on the way from `self` to `other`.
    fn price_of(self, other: Self) -> f64 {
        (other.cost - self.cost) / (other.gain - self.gain)
    }
}

/// A piece of a group's envelope.
struct Segment {
    price: f64,
    gain: f64,
}

pub(crate) struct Knapsack {
    p: f64,
    unit: f64,
    choices: Vec<Choice>,
    /// Where each group ends in `choices`.
    ends: Vec<usize>,
    segments: Vec<Segment>,
    envelope: Vec<Choice>,
}

impl Knapsack {
    /// `unit` is positive, and about the least size that an attack needs under ℓ∞. Measuring in it
    /// keeps the powers that matter from overflow and underflow.
    pub fn new(lp: Lp, unit: f64) -> Self {
        Self {
            p: lp.p(),
            unit,
            choices: Vec::new(),
            ends: Vec::new(),
            segments: Vec::new(),
            envelope: Vec::new(),
        }
    }

    /// Adds moves that exclude each other, by increasing size and gain.
    pub fn add_group(&mut self, moves: impl Iterator<Item = Move>) {
        self.envelope.clear();
        self.envelope.push(Choice::default());
        for Move { size, gain } in moves {
            let cost = power((size / self.unit).next_down().max(0.0), self.p).min(MAX_COST);
            let choice = Choice { cost, gain };
            self.choices.push(choice);
            while let [.., before, last] = self.envelope[..]
                && before.price_of(last) >= before.price_of(choice)
            {
                self.envelope.pop();
            }
            self.envelope.push(choice);
        }
        self.ends.push(self.choices.len());
        self.segments.extend(self.envelope.windows(2).map(|ends| Segment {
            price: ends[0].price_of(ends[1]),
            gain: ends[1].gain - ends[0].gain,
        }));
    }

    /// A size below that of any attack that gains `margin`.
    ///
    /// At any price `λ ≥ 0`, such an attack costs at least `λ·margin` less the most profit that each
    /// group offers at that price. The greedy search only picks `λ`, so its rounding errors cannot
    /// make the bound false.
    pub fn least_size(mut self, margin: f64) -> f64 {
        let price = self.marginal_price(margin);
        let slack = 1.0 + (self.ends.len() + 64) as f64 * f64::EPSILON;
        let profit_of = |choice: &Choice| price * choice.gain * slack - choice.cost / slack;
        let starts = [0].iter().chain(&self.ends);
        let groups = starts.zip(&self.ends).map(|(&start, &end)| &self.choices[start..end]);
        let profit: f64 = groups.map(|group| group.iter().map(profit_of).fold(0.0, f64::max)).sum();
        let cost = price * margin / slack - profit * slack;
        // No cost under 1 can beat the bound that gave the unit, and none over it has underflowed.
        let size = if cost >= 1.0 { power(cost, self.p.recip()) / slack } else { 0.0 };
        (size * self.unit).next_down().max(0.0)
    }

    /// The price of the last segment that it takes to gain `margin`.
    fn marginal_price(&mut self, margin: f64) -> f64 {
        self.segments.retain(|segment| segment.price.is_finite());
        self.segments.sort_unstable_by(|a, b| a.price.total_cmp(&b.price));
        let mut gained = 0.0;
        let last = self.segments.iter().find(|segment| {
            gained += segment.gain;
            gained >= margin
        });
        last.or(self.segments.last()).map_or(0.0, |segment| segment.price.max(0.0))
    }
}
