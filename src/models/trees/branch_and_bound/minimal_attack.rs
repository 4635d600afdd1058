//! The minimal adversarial perturbation of one row of a tree ensemble, found by bisection on the
//! attack size. Each step is one branch-and-bound query: is there a successful attack of at most
//! this size?

use super::row_search::{AttackQuery, RowSearch, TreeAttack};

/// After a query has run out of work, bisection stops once the ends of the interval are within this
/// ratio.
const MIN_BRACKET_RATIO: f64 = 1.01;

/// Which result to favour when a query runs out of work without an answer.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::models::trees) enum SearchPriority {
    /// The certified lower bound: continue with smaller sizes, where a proof is easier.
    Proof,
    /// The attack: continue with larger sizes, where an attack is easier to find.
    Attack,
}

/// Runs [`bisect_attack_size`] for attacks whose adversarial score (the model's score, signed
/// against the row's class) is at least `required_score`.
pub(in crate::models::trees) fn minimal_attack(
    search: &mut RowSearch<'_>,
    safe_size: f64,
    required_score: i64,
    priority: SearchPriority,
) -> (f64, Option<TreeAttack>) {
    bisect_attack_size(safe_size, priority, search.remaining_work, |max_size, remaining_work| {
        let result = search.find_attack(AttackQuery {
            scores: required_score..=required_score,
            max_size,
            strict_max_size: None,
            // Leave work for later queries, in case this one does not finish.
            max_work: *remaining_work / 2,
        });
        *remaining_work = search.remaining_work;
        result
    })
}

/// Brackets the size of the smallest successful attack. `query(max_size, remaining_work)` searches
/// for a successful attack of at most that size, subtracts the work that it used, and also returns
/// whether it finished.
///
/// The caller must already know that no attack smaller than `safe_size` succeeds. `priority` says
/// how to continue after a query runs out of work. Returns:
/// - a certified lower bound, at least `safe_size`: no smaller attack succeeds;
/// - the smallest successful attack that was found, if any.
///
/// If every query finishes, the lower bound equals the size of that attack, or is infinite if no
/// attack succeeds.
///
/// The queried size first grows until an attack is found, and is then bisected on a log scale. Once
/// the remaining sizes span at most a factor of 2, each query asks for any attack strictly smaller
/// than the best so far. A single negative answer then proves that the best attack is minimal.
pub(in crate::models::trees) fn bisect_attack_size(
    mut safe_size: f64,
    priority: SearchPriority,
    mut remaining_work: usize,
    mut query: impl FnMut(f64, &mut usize) -> (Option<TreeAttack>, bool),
) -> (f64, Option<TreeAttack>) {
    let mut best: Option<TreeAttack> = None;
    // The interval of sizes that remain to be searched.
    let (mut low, mut high) = (safe_size, f64::INFINITY);
    // The ratio of the next query to `low` while there is no upper end. `safe_size` is often the
    // answer up to rounding, so the first query is only just above it. After that the ratio is 1.5,
    // and is squared at each step.
    let mut growth = 1.0 + 4.0 * f64::from(f32::EPSILON);
    // A query tries one attack even with no work left, so seeking a first attack need not stop.
    while low < high
        && (remaining_work > 0 || (priority == SearchPriority::Attack && best.is_none()))
    {
        let has_attack_at_high = best.as_ref().is_some_and(|attack| attack.size == high);
        let max_size = match (low, high) {
            (0.0, f64::INFINITY) => 1.0,
            (_, f64::INFINITY) => low * growth,
            _ if has_attack_at_high && high <= 2.0 * low => high.next_down(),
            _ if high <= MIN_BRACKET_RATIO * low => break,
            // A log scale cannot start at 0, so rule out an attack of size 0 first.
            (0.0, _) => 0.0,
            _ => (low.sqrt() * high.sqrt()).min(high.next_down()),
        };
        growth = (growth * growth).max(1.5);
        match query(max_size, &mut remaining_work) {
            (Some(attack), _) => (high, best) = (attack.size, Some(attack)),
            (None, true) => (safe_size, low) = (max_size.next_up(), max_size.next_up()),
            (None, false) if priority == SearchPriority::Attack => low = max_size.next_up(),
            (None, false) => high = max_size.min(f64::MAX),
        }
    }
    (safe_size, best)
}
