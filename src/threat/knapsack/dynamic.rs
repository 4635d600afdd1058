//! ℓ1 attacks on jumps that are all multiples of one increment.
//!
//! A long jump may gain more for each increment than a short one, so no greedy order is best.
//! Dynamic programming keeps the *frontier*: the attacks that gain more than any smaller one.

use crate::numeric::directed::{product, quotient};
use crate::threat::item::{Item, Jump, Move, Offer};

/// Attacks of up to this many increments are always found.
const FEW_EDITS: f64 = 1024.0;
/// Longer ones are sought only if that takes at most so many steps.
const MAX_WORK: f64 = (1 << 22) as f64;
const FIRST_TRY: f64 = 8.0;
/// From this many increments on, their count may be rounded by less than its inverse.
const COUNTLESS: f64 = (1_u64 << 40) as f64;

/// Whether attacks of any length are sought, if each item has so many moves, and at most so many
/// increments in one.
pub(crate) fn always_finishes(items: impl Iterator<Item = (usize, f64)>) -> bool {
    let (mut all_moves, mut combinations, mut increments) = (0.0, 1.0, 0.0);
    for (n_moves, longest) in items {
        all_moves += n_moves as f64;
        combinations *= n_moves as f64 + 1.0;
        increments += longest;
    }
    increments <= FEW_EDITS || all_moves * f64::min(combinations, increments + 1.0) <= MAX_WORK
}

fn is_small(items: &[Item], increment: f64) -> bool {
    always_finishes(items.iter().map(|item| {
        let options = options(&item.offer);
        let longest = options.iter().map(|option| option.size).fold(0.0, f64::max);
        (options.len() - 1, (longest / increment).round())
    }))
}

/// The least size of an attack that gains `margin`. If the search is given up, the error is a size
/// that it is not below.
pub(super) fn least_size(items: &[Item], increment: f64, margin: f64) -> Result<f64, f64> {
    let size_of = |count: f64| {
        product(if count < COUNTLESS { count } else { count - count / COUNTLESS }, increment).down()
    };
    let slack = 1.0 + (items.len() + 32) as f64 * f64::EPSILON;
    let is_enough = |gain: f64| gain * slack >= margin;
    if !is_enough(items.iter().map(|item| item.offer.within(f64::INFINITY).gain).sum()) {
        return Ok(f64::INFINITY);
    }
    let short = std::iter::successors(Some(FIRST_TRY), |most| Some(2.0 * most));
    let any = std::iter::once(f64::INFINITY).filter(|_| is_small(items, increment));
    for most in short.take_while(|&most| most <= FEW_EDITS).chain(any) {
        let frontier = frontier(items, increment, most, &is_enough, |_| {});
        if let Some(best) = frontier.last().filter(|best| is_enough(best.gain)) {
            return Ok(size_of(best.increments));
        }
    }
    Err(size_of(FEW_EDITS + 1.0))
}

/// The size of each item's move in the most gainful attack of at most `size`, unless the search is
/// given up.
pub(super) fn best_moves(items: &[Item], increment: f64, size: f64) -> Option<Vec<f64>> {
    let most = quotient(size, increment).up().floor();
    if most > FEW_EDITS && !is_small(items, increment) {
        return None;
    }
    let mut choices: Vec<Vec<Choice>> = Vec::new();
    let record =
        |attacks: &[Attack]| choices.push(attacks.iter().map(|attack| attack.choice).collect());
    let mut place = frontier(items, increment, most, &|_| false, record).len() - 1;
    let mut sizes = vec![0.0; items.len()];
    for ((size, item), choices) in sizes.iter_mut().zip(items).zip(&choices).rev() {
        let Choice { earlier, option } = choices[place];
        *size = options(&item.offer)[option as usize].size;
        place = earlier as usize;
    }
    Some(sizes)
}

/// An attack on the first few items.
#[derive(Clone, Copy, Default)]
struct Attack {
    increments: f64,
    gain: f64,
    choice: Choice,
}

/// A place in the frontier of the items before the last, and one among that item's options.
#[derive(Clone, Copy, Default)]
struct Choice {
    earlier: u32,
    option: u32,
}

/// The frontier up to `most` increments, which ends early at a gain that `is_enough`. `visit` sees
/// it after each item.
fn frontier(
    items: &[Item],
    increment: f64,
    most: f64,
    is_enough: &dyn Fn(f64) -> bool,
    mut visit: impl FnMut(&[Attack]),
) -> Vec<Attack> {
    let mut frontier = vec![Attack::default()];
    for item in items {
        let mut next = Vec::new();
        for (option, Move { size, gain }) in (0..).zip(options(&item.offer)) {
            let increments = (size / increment).round();
            let extended = (0..).zip(&frontier).map(|(earlier, attack)| Attack {
                increments: attack.increments + increments,
                gain: attack.gain + gain,
                choice: Choice { earlier, option },
            });
            next = merge(&next, extended.take_while(|attack| attack.increments <= most), is_enough);
        }
        frontier = next;
        visit(&frontier);
    }
    frontier
}

/// The frontier of two others.
fn merge(
    first: &[Attack],
    second: impl Iterator<Item = Attack>,
    is_enough: &dyn Fn(f64) -> bool,
) -> Vec<Attack> {
    let (mut first, mut second) = (first.iter().copied().peekable(), second.peekable());
    let mut merged: Vec<Attack> = Vec::with_capacity(first.len() + 1);
    while let Some(attack) = match (first.peek(), second.peek()) {
        (Some(a), Some(b)) if (b.increments, -b.gain) < (a.increments, -a.gain) => second.next(),
        _ => first.next().or_else(|| second.next()),
    } {
        match merged.last() {
            Some(last) if is_enough(last.gain) => break,
            Some(last) if last.gain >= attack.gain => {}
            _ => merged.push(attack),
        }
    }
    merged
}

/// No move at all, and then the others. Beside jumps, the only offers are switches, which have one
/// increment.
fn options(offer: &Offer) -> Vec<Move> {
    let mut options = vec![Move::default()];
    match offer {
        Offer::Jumps(jumps) => options.extend(jumps.iter().map(Jump::as_move)),
        switch => options.push(switch.increments(1.0)),
    }
    options
}
