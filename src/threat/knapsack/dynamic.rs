//! Exact solver for ℓ1 attacks on *multiple-choice items*: columns that each offer a list of
//! possible changes (*options*), of which an attack takes at most one. All options' sizes must be
//! multiples of a common unit, the *increment*, as they are for step functions of integer columns.
//!
//! A large option may gain (reduce the margin) more per increment than a small one, so no greedy
//! order is optimal. This is the multiple-choice knapsack problem, solved by dynamic programming
//! with dominance, as in Nemhauser and Ullmann (1969). Items are added one at a time, and only the
//! *Pareto frontier* is kept: the attacks that gain more than every smaller attack.

use crate::numeric::directed::{product, quotient};
use crate::threat::item::{Item, ItemChange, ItemOptions, JumpOption};

/// Attacks of up to this many increments are always solved exactly.
const ALWAYS_SOLVED_INCREMENTS: f64 = 1024.0;
/// Larger attacks are solved only if the dynamic program forms at most this many partial attacks.
const MAX_WORK: f64 = (1 << 22) as f64;
/// The first limit on the number of increments. It doubles until an attack gains enough.
const INITIAL_CAPACITY: f64 = 8.0;
/// A count of increments at or above this limit may have been rounded, by at most
/// `count / EXACT_COUNT_LIMIT`. That amount is subtracted, so that the count stays a lower bound.
const EXACT_COUNT_LIMIT: f64 = (1_u64 << 40) as f64;

/// Whether the dynamic program solves attacks of every size within its work limit. Each item is
/// given as `(number of options, increments in its largest option)`.
pub(crate) fn is_knapsack_tractable(items: impl Iterator<Item = (usize, f64)>) -> bool {
    let (mut total_options, mut combinations, mut increments) = (0.0, 1.0, 0.0);
    for (n_options, largest) in items {
        total_options += n_options as f64;
        combinations *= n_options as f64 + 1.0;
        increments += largest;
    }
    // Each option extends every attack on the frontier. The frontier has at most one attack for
    // each combination of options, and at most one for each number of increments.
    increments <= ALWAYS_SOLVED_INCREMENTS
        || total_options * f64::min(combinations, increments + 1.0) <= MAX_WORK
}

/// [`is_knapsack_tractable`] for `items`. "No change" does not count as an option.
fn is_tractable(items: &[Item], increment: f64) -> bool {
    is_knapsack_tractable(items.iter().map(|item| {
        let options = list_options(&item.options);
        let largest = options.iter().map(|option| option.size).fold(0.0, f64::max);
        (options.len() - 1, (largest / increment).round())
    }))
}

/// The minimum size of an attack whose gain is at least `margin`. If the problem is too large to
/// solve, returns `Err` with a lower bound on that size.
pub(super) fn min_attack_size(items: &[Item], increment: f64, margin: f64) -> Result<f64, f64> {
    let size_of = |count: f64| {
        product(
            if count < EXACT_COUNT_LIMIT { count } else { count - count / EXACT_COUNT_LIMIT },
            increment,
        )
        .down()
    };
    // This factor covers the rounding errors of the gains and of their sum.
    let slack = 1.0 + (items.len() + 32) as f64 * f64::EPSILON;
    let is_enough = |gain: f64| gain * slack >= margin;
    if !is_enough(items.iter().map(|item| item.options.best_within(f64::INFINITY).gain).sum()) {
        return Ok(f64::INFINITY);
    }
    let small_capacities =
        std::iter::successors(Some(INITIAL_CAPACITY), |capacity| Some(2.0 * capacity));
    let unlimited_capacity =
        std::iter::once(f64::INFINITY).filter(|_| is_tractable(items, increment));
    for capacity in small_capacities
        .take_while(|&capacity| capacity <= ALWAYS_SOLVED_INCREMENTS)
        .chain(unlimited_capacity)
    {
        let frontier = frontier(items, increment, capacity, &is_enough, |_| {});
        if let Some(best) = frontier.last().filter(|best| is_enough(best.gain)) {
            return Ok(size_of(best.increments));
        }
    }
    Err(size_of(ALWAYS_SOLVED_INCREMENTS + 1.0))
}

/// The size of the change to each item in the attack with the largest gain within `size`. `None` if
/// the problem is too large to solve.
pub(super) fn best_sizes(items: &[Item], increment: f64, size: f64) -> Option<Vec<f64>> {
    let capacity = quotient(size, increment).up().floor();
    if capacity > ALWAYS_SOLVED_INCREMENTS && !is_tractable(items, increment) {
        return None;
    }
    let mut backpointers: Vec<Vec<Backpointer>> = Vec::new();
    let record = |attacks: &[PartialAttack]| {
        backpointers.push(attacks.iter().map(|attack| attack.backpointer).collect())
    };
    let mut index = frontier(items, increment, capacity, &|_| false, record).len() - 1;
    let mut sizes = vec![0.0; items.len()];
    for ((size, item), backpointers) in sizes.iter_mut().zip(items).zip(&backpointers).rev() {
        let Backpointer { previous, option } = backpointers[index];
        *size = list_options(&item.options)[option as usize].size;
        index = previous as usize;
    }
    Some(sizes)
}

/// A state of the dynamic program: an attack on the items that have been added so far.
#[derive(Clone, Copy, Default)]
struct PartialAttack {
    increments: f64,
    gain: f64,
    backpointer: Backpointer,
}

/// How a partial attack was reached: the index of the attack that it extends in the previous
/// frontier, and the index of the option chosen for the latest item.
#[derive(Clone, Copy, Default)]
struct Backpointer {
    previous: u32,
    option: u32,
}

/// The Pareto frontier of the attacks with at most `capacity` increments, sorted by size. It is cut
/// off after the first attack whose gain `is_enough`. `visit` is called with the frontier after
/// each item.
fn frontier(
    items: &[Item],
    increment: f64,
    capacity: f64,
    is_enough: &dyn Fn(f64) -> bool,
    mut visit: impl FnMut(&[PartialAttack]),
) -> Vec<PartialAttack> {
    let mut frontier = vec![PartialAttack::default()];
    for item in items {
        let mut next = Vec::new();
        for (option, ItemChange { size, gain }) in (0..).zip(list_options(&item.options)) {
            let increments = (size / increment).round();
            let extended = (0..).zip(&frontier).map(|(previous, attack)| PartialAttack {
                increments: attack.increments + increments,
                gain: attack.gain + gain,
                backpointer: Backpointer { previous, option },
            });
            next = merge(
                &next,
                extended.take_while(|attack| attack.increments <= capacity),
                is_enough,
            );
        }
        frontier = next;
        visit(&frontier);
    }
    frontier
}

/// Merges two Pareto frontiers, dropping dominated attacks and all attacks after the first whose
/// gain `is_enough`.
fn merge(
    first: &[PartialAttack],
    second: impl Iterator<Item = PartialAttack>,
    is_enough: &dyn Fn(f64) -> bool,
) -> Vec<PartialAttack> {
    let (mut first, mut second) = (first.iter().copied().peekable(), second.peekable());
    let mut merged: Vec<PartialAttack> = Vec::with_capacity(first.len() + 1);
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

/// An item's options, starting with "no change". In this solver, the only items that are not
/// multiple-choice are one-hot groups. Their single option, a step of 1, switches the level.
fn list_options(options: &ItemOptions) -> Vec<ItemChange> {
    let mut changes = vec![ItemChange::default()];
    match options {
        ItemOptions::MultipleChoice(jumps) => {
            changes.extend(jumps.iter().map(JumpOption::as_change))
        }
        switch => changes.push(switch.increments(1.0)),
    }
    changes
}
