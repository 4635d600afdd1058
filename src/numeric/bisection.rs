//! Finds the smallest float that satisfies a monotone predicate, such as "an attack of this size
//! succeeds".
//!
//! The method is exponential (galloping) search upwards from a guess, followed by bisection. Both
//! run on the bit patterns of floats, so steps are measured in units in the last place (ulps).

/// The relative tolerance of the result.
const BISECTION_TOLERANCE: f64 = 1e-9;
/// The first step above the guess, in ulps.
const FIRST_STEP: u64 = 1 << 12;
/// The factor by which each step exceeds the previous step.
const STEP_GROWTH: u64 = 16;
/// The largest step, in ulps, which multiplies the value by 2¹⁶. A larger step could jump from a
/// value that is too small directly to a value that makes the predicate overflow.
const MAX_STEP: u64 = 1 << 56;

/// The smallest finite float at or above `guess` for which `predicate` holds, up to the tolerance,
/// or `None` if there is none. `guess` must be finite and non-negative.
///
/// The result is always the last argument for which `predicate` returned `true`, so a caller can
/// keep data from that call.
pub(crate) fn bisect_upwards<E>(
    guess: f64,
    mut predicate: impl FnMut(f64) -> Result<bool, E>,
) -> Result<Option<f64>, E> {
    // Non-negative floats have the same order as their bit patterns.
    let mut low = guess.abs().to_bits();
    let (mut high, mut step) = (low, FIRST_STEP);
    while !predicate(f64::from_bits(high))? {
        if high == f64::MAX.to_bits() {
            return Ok(None);
        }
        low = high;
        high = high.saturating_add(step).min(f64::MAX.to_bits());
        step = (step * STEP_GROWTH).min(MAX_STEP);
    }
    // One ulp is a relative step of at most `EPSILON`, so this converts the tolerance to ulps.
    while high - low > (BISECTION_TOLERANCE / f64::EPSILON) as u64 {
        let middle = low.midpoint(high);
        if predicate(f64::from_bits(middle))? { high = middle } else { low = middle }
    }
    Ok(Some(f64::from_bits(high)))
}
