//! The best use of a budget of 1, as a smoothed linear programme.
//!
//! The attacker makes a *share* of each move, and an item's shares add up to at most 1. The value
//! has kinks where moves tie, as they do at the best heights, so each share is charged
//! `softness·share²/2`. The *multiplier* is Lagrange's, for the budget. Given that, the items are
//! independent.

/// The budget is met this closely.
const SPENDING_TOLERANCE: f64 = 1e-9;
const MAX_ITERATIONS: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub from: usize,
    pub to: usize,
    pub gain: f64,
    /// As a positive share of the budget.
    pub cost: f64,
}

/// Sums over the moves that are made at one multiplier.
#[derive(Default)]
pub(super) struct Purchase {
    /// The gains less the smoothing's charge, with the budget's surplus priced at the multiplier.
    pub value: f64,
    spent: f64,
    /// How fast that falls as the multiplier rises, times the softness.
    elasticity: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Prices {
    pub multiplier: f64,
    pub softness: f64,
}

impl Prices {
    /// Calls `make` with each of an `item`'s moves that gets a share, and that share. Returns
    /// whether the item is used up.
    #[inline]
    pub fn choose(self, item: &[Move], mut make: impl FnMut(&Move, f64)) -> bool {
        let wish = |option: &Move| (option.gain - self.multiplier * option.cost) / self.softness;
        // Michelot's projection onto the simplex: lower all wishes alike until they add up to 1.
        let mut cut = 0.0;
        loop {
            let above = item.iter().map(wish).filter(|&wish| wish > cut);
            let (count, total) =
                above.fold((0.0, 0.0), |(count, total), wish| (count + 1.0, total + wish));
            match (total - 1.0) / count {
                higher if higher > cut && count > 0.0 => cut = higher,
                _ => break,
            }
            if count == 1.0 {
                break;
            }
        }
        item.iter()
            .filter(|option| wish(option) > cut)
            .for_each(|option| make(option, wish(option) - cut));
        cut > 0.0
    }
}

impl Purchase {
    #[inline]
    pub fn add(&mut self, item: &[Move], prices: Prices) {
        let (mut count, mut costs) = (0.0, 0.0);
        let is_used_up = prices.choose(item, |&Move { gain, cost, .. }, share| {
            self.value += share * (gain - prices.multiplier * cost - 0.5 * prices.softness * share);
            self.spent += share * cost;
            self.elasticity += cost * cost;
            (count, costs) = (count + 1.0, costs + cost);
        });
        if is_used_up && count > 0.0 {
            self.elasticity -= costs * costs / count;
        }
    }
}

/// The prices at which the budget is just spent, or the multiplier is 0, and the value there. `buy`
/// adds every item to a purchase.
///
/// Spending is piecewise linear in the multiplier, so Newton's method from a near `guess` takes an
/// iteration or two.
pub(super) fn clear(guess: Prices, buy: impl Fn(&mut Purchase, Prices)) -> (Prices, f64) {
    let (mut prices, mut value) = (guess, 0.0);
    let (mut too_low, mut too_high) = (None, None);
    for _ in 0..MAX_ITERATIONS {
        let Prices { multiplier, softness } = prices;
        let mut purchase = Purchase { value: multiplier, ..Purchase::default() };
        buy(&mut purchase, prices);
        value = purchase.value;
        let excess = purchase.spent - 1.0;
        if excess.abs() <= SPENDING_TOLERANCE || (excess < 0.0 && multiplier == 0.0) {
            break;
        }
        *(if excess > 0.0 { &mut too_low } else { &mut too_high }) = Some(multiplier);
        let newton = multiplier + softness * excess / purchase.elasticity.max(0.0);
        prices.multiplier = match (too_low, too_high) {
            (Some(low), Some(high)) if low < newton && newton < high => newton,
            (Some(low), Some(high)) => f64::midpoint(low, high),
            (Some(_), None) => newton.min(2.0 * multiplier + 1.0),
            (None, _) => newton.max(0.0),
        };
    }
    (prices, value)
}
