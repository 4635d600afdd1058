//! ℓp attacks, for p < ∞, on any mix of offers.
//!
//! With `sizeᵖ` as a move's cost, this is a multiple-choice knapsack, which is NP-hard. Put a
//! *price* on margin, and each item can pick its most profitable move alone. The price at which
//! they just gain enough solves the problem in which a move may be taken in part, and that bounds
//! the true one.

use super::{Knapsack, separately};
use crate::norm::Lp;
use crate::numeric::directed::product;
use crate::numeric::order::{sort_by_key, sort_values};
use crate::numeric::vector::power;
use crate::threat::item::{Item, Jump, Move, Offer, total_gain};

/// Costs are in units of about the largest move that matters, so one this high is never worth
/// paying.
const MAX_COST: f64 = 1e100;
/// The search for a price ends once a new one adds less than this share to the profit's terms.
const PRICE_TOLERANCE: f64 = 1e-13;
const MAX_PRICES: usize = 200;

/// A size below that of any attack that gains `margin`.
///
/// An attack below some size cannot use a whole move of that size, not even in part. So the bound
/// from the smaller moves holds up to there, and a search over the moves' sizes finds the best such
/// bound.
pub(super) fn least_size(knapsack: Knapsack, items: &[Item], margin: f64) -> f64 {
    let mut best = fractional_size(knapsack, items, margin);
    let sizes_of = |item: &Item| match &item.offer {
        Offer::Fractional { .. } => Vec::new(),
        Offer::Bounded { increment, .. } => vec![*increment],
        Offer::Jumps(jumps) => jumps.iter().map(|jump| jump.size).collect(),
    };
    let mut cuts: Vec<f64> = items.iter().flat_map(sizes_of).filter(|&size| size > best).collect();
    sort_values(&mut cuts);
    let mut next = cuts.first().copied();
    while let Some(cut) = next {
        let size = fractional_size(knapsack, &smaller_than(items, cut), margin);
        best = best.max(size.min(cut));
        cuts.retain(|&other| best < other && other < size.max(cut).next_up() && other != cut);
        next = cuts.get(cuts.len() / 2).copied();
    }
    best
}

/// A gain that no attack of at most `size` exceeds, unless the figures are too extreme to work with.
///
/// At any price, an attack's gain is worth at most its cost plus the most profit that each item
/// offers. That is the bound of [`least_size`], solved for the gain.
pub(super) fn greatest_gain(knapsack: Knapsack, items: &[Item], size: f64) -> Option<f64> {
    let (items, p) = (&*smaller_than(items, size.next_up()), knapsack.lp.p());
    let alone = items.iter().map(|item| item.offer.within(size).gain);
    let (gain_unit, all_at_once) = (alone.clone().fold(0.0, f64::max), total_gain(alone));
    if !gain_unit.is_normal() || !size.is_normal() {
        return None;
    }
    let slack = 1.0 + (items.len() as f64 + 64.0 + 4.0 * p) * f64::EPSILON;
    let budget = match whole_increment(knapsack, items) {
        Some(increment) => {
            let increments = power(size / increment, p);
            ((increments * slack).floor() / increments).min(1.0)
        }
        None => 1.0,
    };
    let market = Market { items, p, unit: size, gain_unit, longest: size };
    let price = market.bracket(|basket| basket.cost > budget).price;
    let basket = market.at_price(price * slack);
    let profit = price * basket.gain * slack.powi(3) - basket.cost / slack;
    let bound = (budget * slack.powi(2) + profit) / price * gain_unit * slack.powi(2);
    Some(if price.is_normal() && bound.is_normal() { bound.min(all_at_once) } else { all_at_once })
}

/// The size of which every move is a multiple, if there is one and `p` is whole.
fn whole_increment(knapsack: Knapsack, items: &[Item]) -> Option<f64> {
    let are_whole = !items.iter().any(|item| item.offer.is_fractional());
    knapsack.common_increment.filter(|_| are_whole && knapsack.lp.p().fract() == 0.0)
}

/// The items with only their whole moves below `size`.
fn smaller_than(items: &[Item], size: f64) -> Vec<Item> {
    let restricted = |item: &Item| {
        let offer = match item.offer {
            Offer::Jumps(ref jumps) => {
                Offer::Jumps(jumps.iter().copied().filter(|jump| jump.size < size).collect())
            }
            Offer::Bounded { increment, .. } if increment >= size => Offer::Jumps(Vec::new()),
            ref offer => offer.clone(),
        };
        Item { site: item.site, offer }
    };
    items.iter().map(restricted).collect()
}

/// The bound if any move may be taken in part.
///
/// At any price, such an attack costs at least the price of `margin` less the most profit that each
/// item offers. The search only picks the price, so its rounding errors cannot make the bound
/// false.
fn fractional_size(knapsack: Knapsack, items: &[Item], margin: f64) -> f64 {
    let (p, count) = (knapsack.lp.p(), items.len() as f64);
    let [unit, enough] = separately::least_size(items, margin, p.recip());
    if !unit.is_normal() {
        return if unit.is_infinite() { unit } else { 0.0 };
    }
    let market =
        Market { items, p, unit, gain_unit: margin, longest: 2.0 * enough * count.powf(p.recip()) };
    let price = market.bracket(|basket| basket.gain >= 1.0).price;

    // A slightly higher price makes up for any move that rounding would pass over.
    let slack = 1.0 + (count + 64.0 + 4.0 * p) * f64::EPSILON;
    let basket = market.at_price(price * slack);
    let cost = price / slack - (price * basket.gain * slack.powi(3) - basket.cost / slack);
    if !cost.is_normal() || cost < 0.0 {
        return 0.0;
    }
    let size = (power(cost / slack, p.recip()) / slack * unit).next_down();
    whole_increment(knapsack, items)
        .map_or(size, |increment| size.max(next_whole_cost(size, increment, p)))
}

/// If all moves are multiples of `increment` and `p` is whole, every cost is a multiple of
/// `incrementᵖ`.
fn next_whole_cost(size: f64, increment: f64, p: f64) -> f64 {
    let slack = 1.0 + (64.0 + 4.0 * p) * f64::EPSILON;
    let cost = (power(size / increment, p) / slack).ceil().min(MAX_COST);
    let root = cost.powf(p.recip());
    product(if cost <= 1.0 { cost } else { root / slack }, increment).down()
}

/// The size of each item's move in a gainful attack of at most `size`: those of the last price
/// that it can afford, and then whatever the rest of the budget buys.
pub(super) fn best_moves(lp: Lp, items: &[Item], size: f64) -> Vec<f64> {
    let items = &*smaller_than(items, size.next_up());
    let alone: Vec<Move> = items.iter().map(|item| item.offer.within(size)).collect();
    let Some(strongest) = (0..alone.len()).max_by(|&a, &b| alone[a].gain.total_cmp(&alone[b].gain))
    else {
        return Vec::new();
    };
    let market =
        Market { items, p: lp.p(), unit: size, gain_unit: alone[strongest].gain, longest: size };
    let Bracket { below, above, .. } = market.bracket(|basket| basket.cost > 1.0);

    // One large move can beat many small ones that have a better price.
    let mut single = vec![Move::default(); alone.len()];
    single[strongest] = alone[strongest];
    let [greedy, single] = [below.moves, single].map(|moves| market.top_up(moves, &above.moves));
    let best = if single.gain > greedy.gain { single } else { greedy };
    best.moves.iter().map(|taken| taken.size).collect()
}

struct Market<'a> {
    items: &'a [Item],
    p: f64,
    /// Measuring sizes and gains in these keeps the figures that matter from overflow and
    /// underflow.
    unit: f64,
    gain_unit: f64,
    /// No fractional item or run of increments is followed further than this.
    longest: f64,
}

/// A move for each item.
struct Basket {
    moves: Vec<Move>,
    cost: f64,
    gain: f64,
}

/// The best baskets just either side of a price.
struct Bracket {
    price: f64,
    below: Basket,
    above: Basket,
}

impl Market<'_> {
    fn cost(&self, taken: Move) -> f64 {
        power(taken.size / self.unit, self.p).min(MAX_COST)
    }

    fn basket(&self, moves: Vec<Move>) -> Basket {
        let cost = moves.iter().map(|&taken| self.cost(taken)).sum();
        let gain = moves.iter().map(|taken| taken.gain / self.gain_unit).sum();
        Basket { moves, cost, gain }
    }

    /// Finds where the best basket starts to be `is_enough`. Each new price is that at which the
    /// two ends are equally profitable, which either finds a better basket between them or is the
    /// answer.
    fn bracket(&self, is_enough: impl Fn(&Basket) -> bool) -> Bracket {
        let mut below = self.basket(vec![Move::default(); self.items.len()]);
        let mut above =
            self.basket(self.items.iter().map(|item| self.longest_move(&item.offer)).collect());
        let mut price = 0.0;
        for _ in 0..MAX_PRICES {
            price = ((above.cost - below.cost) / (above.gain - below.gain)).max(0.0);
            let middle = self.at_price(price);
            let improvement = price * (middle.gain - below.gain) - (middle.cost - below.cost);
            if !improvement.is_finite() || improvement <= PRICE_TOLERANCE * above.cost {
                break;
            }
            if is_enough(&middle) { above = middle } else { below = middle }
        }
        Bracket { price, below, above }
    }

    fn longest_move(&self, offer: &Offer) -> Move {
        match offer {
            Offer::Fractional { .. } => offer.within(self.longest),
            Offer::Bounded { increment, .. } => offer.within(self.longest.max(*increment)),
            Offer::Jumps(_) => offer.within(f64::INFINITY),
        }
    }

    fn at_price(&self, price: f64) -> Basket {
        let profit = |taken: Move| price * (taken.gain / self.gain_unit) - self.cost(taken);
        let better = |a: Move, b: Move| if profit(b) > profit(a) { b } else { a };
        // Where the cost of a fractional item rises as fast as its price.
        let best_size = |offer: &Offer, rate: f64| {
            let pull = price * (rate * self.unit / self.gain_unit) / self.p;
            (self.unit * power(pull, (self.p - 1.0).recip())).min(self.longest_move(offer).size)
        };
        let best_move = |Item { offer, .. }: &Item| match *offer {
            Offer::Fractional { rate, .. } => offer.within(best_size(offer, rate)),
            Offer::Bounded { rate, increment, .. } => {
                let increments = best_size(offer, rate) / increment;
                better(offer.increments(increments.floor()), offer.increments(increments.ceil()))
            }
            Offer::Jumps(ref jumps) => {
                jumps.iter().map(Jump::as_move).fold(Move::default(), better)
            }
        };
        self.basket(self.items.iter().map(best_move).collect())
    }

    /// Spends what `moves` leave of a cost of 1. Items whose move in `wanted` is longer come
    /// first, and then those that gain most.
    fn top_up(&self, mut moves: Vec<Move>, wanted: &[Move]) -> Basket {
        let extended = |place: usize, from: Move, spare: f64| {
            let size = self.unit * power(self.cost(from) + spare.max(0.0), self.p.recip());
            let longer = self.items[place].offer.within(size * (1.0 + PRICE_TOLERANCE));
            if longer.gain > from.gain { longer } else { from }
        };
        let mut spare = 1.0 - moves.iter().map(|&taken| self.cost(taken)).sum::<f64>();
        let promise = |place: usize| {
            let gain = extended(place, moves[place], spare).gain - moves[place].gain;
            (wanted[place].size > moves[place].size, gain, place)
        };
        let mut order: Vec<_> = (0..moves.len()).map(promise).collect();
        sort_by_key(&mut order, |(_, gain, _)| -gain);
        sort_by_key(&mut order, |(is_wanted, ..)| f64::from(!is_wanted));
        for (_, _, place) in order {
            let longer = extended(place, moves[place], spare);
            spare -= self.cost(longer) - self.cost(moves[place]);
            moves[place] = longer;
        }
        self.basket(moves)
    }
}
