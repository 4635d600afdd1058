//! The least attack that works, by probes of several sizes.

use super::probe::{Attack, Goal, Prober};

/// Sizes within this factor are not worth telling apart, once a probe has failed to finish.
const RESOLUTION: f64 = 1.01;

/// What matters most, should the work run out.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::models::trees) enum Priority {
    Proof,
    Attack,
}

/// A size below which no attack has this `harm`, and the least that was found to have it. The two
/// agree if the probes finish. None has it below the size that is `safe`.
///
/// The size grows until an attack works, and is then bisected. Near the end each probe asks for any
/// attack that is smaller than the best, so that one proof is enough.
pub(in crate::models::trees) fn least_attack(
    prober: &mut Prober<'_>,
    mut safe: f64,
    harm: i64,
    priority: Priority,
) -> (f64, Option<Attack>) {
    let mut best: Option<Attack> = None;
    // The sizes that are still worth a probe.
    let (mut low, mut high) = (safe, f64::INFINITY);
    // What is known to be safe is often the answer, but for rounding.
    let mut growth = 1.0 + 4.0 * f64::from(f32::EPSILON);
    while low < high && (prober.work > 0 || (priority == Priority::Attack && best.is_none())) {
        let is_attained = best.as_ref().is_some_and(|attack| attack.size == high);
        let limit = match (low, high) {
            (0.0, f64::INFINITY) => 1.0,
            (_, f64::INFINITY) => low * growth,
            _ if is_attained && high <= 2.0 * low => high.next_down(),
            _ if high <= RESOLUTION * low => break,
            (0.0, _) => 0.0,
            _ => (low.sqrt() * high.sqrt()).min(high.next_down()),
        };
        growth = (growth * growth).max(1.5);
        let goal = Goal { harms: harm..=harm, limit, strict_limit: None, work: prober.work / 2 };
        match prober.probe(goal) {
            (Some(attack), _) => (high, best) = (attack.size, Some(attack)),
            (None, true) => (safe, low) = (limit.next_up(), limit.next_up()),
            (None, false) if priority == Priority::Attack => low = limit.next_up(),
            (None, false) => high = limit.min(f64::MAX),
        }
    }
    (safe, best)
}
