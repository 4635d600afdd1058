//! Finding the least float that passes a test, from a good guess below it.

/// The search ends within this share of the answer.
const BISECTION_TOLERANCE: f64 = 1e-9;
/// Its first stride above the guess, in units in the last place, and the factor for each next one.
const FIRST_STRIDE: u64 = 1 << 12;
const STRIDE_GROWTH: u64 = 16;
/// This stride multiplies by 2¹⁶. A longer one could pass from too little straight to overflow.
const LONGEST_STRIDE: u64 = 1 << 56;

/// The least finite float from `guess` up that `is_enough`, which was the last to pass that test.
/// `guess` is finite and not negative.
pub(crate) fn least_from<E>(
    guess: f64,
    mut is_enough: impl FnMut(f64) -> Result<bool, E>,
) -> Result<Option<f64>, E> {
    // Floats that are not negative have the order of their bits.
    let mut low = guess.abs().to_bits();
    let (mut high, mut stride) = (low, FIRST_STRIDE);
    while !is_enough(f64::from_bits(high))? {
        if high == f64::MAX.to_bits() {
            return Ok(None);
        }
        low = high;
        high = high.saturating_add(stride).min(f64::MAX.to_bits());
        stride = (stride * STRIDE_GROWTH).min(LONGEST_STRIDE);
    }
    while high - low > (BISECTION_TOLERANCE / f64::EPSILON) as u64 {
        let middle = low.midpoint(high);
        if is_enough(f64::from_bits(middle))? { high = middle } else { low = middle }
    }
    Ok(Some(f64::from_bits(high)))
}
