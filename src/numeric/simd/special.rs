//! SIMD kernels that evaluate a loss function and its first two derivatives at many margins `t`,
//! and the `exp` that they need.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::dispatch;

pub(crate) const SQRT_2PI: f64 = 2.506_628_274_631_000_7;

/// Output slices for a function's values, first derivatives and second derivatives, in that order.
pub(crate) type LossBuffers<'a> = [&'a mut [f64]; 3];

/// Defines a function that applies `$formula`, which works on one SIMD vector, to a whole slice.
macro_rules! elementwise {
    ($(#[$doc:meta])* fn $name:ident($($parameter:ident),*) = $formula:ident) => {
        $(#[$doc])*
        pub(crate) fn $name(t: &[f64], $($parameter: f64,)* mut buffers: LossBuffers<'_>) {
            let length = buffers.iter().fold(t.len(), |length, out| length.min(out.len()));
            dispatch!(simd => {
                let mut start = 0;
                while start < length {
                    let results = $formula(simd, load(simd, &t[start..length]) $(, $parameter)*);
                    start += store(simd, results, &mut buffers, start, length);
                }
            });
        }
    };
}

/// Loads the start of `values` into a vector, padding with zeros if there are too few.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64]) -> S::f64s {
    match values.get(..S::f64s::N) {
        Some(values) => S::f64s::from_slice(simd, values),
        None => S::f64s::from_fn(simd, |lane| values.get(lane).copied().unwrap_or(0.0)),
    }
}

/// Writes the three `results` to their buffers at index `start`, stopping at `end`. Returns the
/// number of lanes in a vector.
#[inline(always)]
fn store<S: Simd>(
    _: S,
    results: [S::f64s; 3],
    buffers: &mut LossBuffers<'_>,
    start: usize,
    end: usize,
) -> usize {
    for (result, out) in results.into_iter().zip(buffers) {
        match out[..end].get_mut(start..start + S::f64s::N) {
            Some(out) => result.store_slice(out),
            None => out[start..end].copy_from_slice(&result.as_slice()[..end - start]),
        }
    }
    S::f64s::N
}

elementwise! {
    /// The Gaussian survival function, `Q(t) = 1 − Φ(t)`.
    fn gaussian() = gaussian_lanes
}
elementwise! {
    /// `1 / (1 + eᵗ)`
    fn sigmoid() = sigmoid_lanes
}
elementwise! {
    /// `ln(1 + e⁻ᵗ)`
    fn logistic_loss() = logistic_lanes
}
elementwise! {
    /// The hinge loss `max(0, 1 − t)`, smoothed to a hyperbola that exceeds it by at most
    /// `smoothing / 2`.
    fn smoothed_hinge(smoothing) = hinge_lanes
}

/// Replaces each `x ≤ 0` by `eˣ`.
pub(crate) fn exponentiate(values: &mut [f64]) {
    dispatch!(simd => exponentiate_lanes(simd, values));
}

#[inline(always)]
fn exponentiate_lanes<S: Simd>(simd: S, values: &mut [f64]) {
    let mut vectors = values.chunks_exact_mut(S::f64s::N);
    for values in &mut vectors {
        exp(simd, load(simd, values)).store_slice(values);
    }
    let rest = vectors.into_remainder();
    rest.copy_from_slice(&exp(simd, load(simd, rest)).as_slice()[..rest.len()]);
}

/// The coefficients, highest power first, of a polynomial approximation to a scaled Mills ratio
/// (the Gaussian survival function `Q` divided by the density). With it, `Q` and its derivatives
/// share one `exp`. A vectorised `erfc` would cost five times as much.
///
/// The function approximated is `g(t) = (t + 5)·Q(t)·exp(t²/2)`, which stays between 0.4 and 2.5.
/// Only `t` from 0 to 39 is needed, because `Q` underflows beyond that. The polynomial's variable
/// is `z = (t − 5)/(t + 5)`, which maps this range onto `[−1, 17/22]`, and it interpolates `g` at
/// the 20 Chebyshev nodes of that interval. With mpmath at 50 digits,
/// `chebyfit(g, [-1, 17/22], 20)` gives the coefficients, and an error of 7·10⁻¹⁶.
const MILLS_RATIO: [f64; 20] = [
    -1.317184693038586e-8,
    -4.868643968711721e-8,
    6.100501202727516e-8,
    4.1864825573240814e-7,
    -3.617233546363933e-7,
    -2.7650052750077355e-6,
    3.998011209426297e-6,
    1.6682346868327044e-5,
    -4.976956498793654e-5,
    -5.937694704824562e-5,
    0.0005449006565543404,
    -0.0007978690251832338,
    -0.0029933769900937937,
    0.020795066745481636,
    -0.06911863868987718,
    0.16502036617409105,
    -0.31353315667186776,
    0.49530561596988265,
    -0.665382502890051,
    0.7691930497500633,
];

/// The Taylor coefficients of `eʳ`: `1/k!` from `k = 13` down to 0. For `|r| ≤ ln 2 / 2`, the first
/// omitted term is below 5·10⁻¹⁸.
const EXP_SERIES: [f64; 14] = {
    let (mut terms, mut k) = ([1.0; 14], 1);
    while k < 14 {
        terms[13 - k] = terms[14 - k] / k as f64;
        k += 1;
    }
    terms
};

/// The Taylor coefficients of `atanh(s) / s` in `s²`: `1/(2k + 1)` from `k = 15` down to 0. For
/// `s ≤ 1/3`, the first omitted term is below 2·10⁻¹⁷.
const ATANH_SERIES: [f64; 16] = {
    let (mut terms, mut k) = ([0.0; 16], 0);
    while k < 16 {
        terms[15 - k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// Evaluates a polynomial at `x`, given an even number of `coefficients`, highest power first.
/// Horner's rule runs separately on the odd and even powers, because two short dependency chains
/// are faster than one long chain.
#[inline(always)]
fn polynomial<S: Simd>(simd: S, x: S::f64s, coefficients: &[f64]) -> S::f64s {
    let (square, mut odd, mut even) = (x * x, S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 0.0));
    for &[higher, lower] in coefficients.as_chunks().0 {
        odd = odd.mul_add(square, higher);
        even = even.mul_add(square, lower);
    }
    odd.mul_add(x, even)
}

/// `eˣ` for `x ≤ 0`, or 0 where the result would be subnormal. It uses the range reduction
/// `x = k·ln 2 + r` with an integer `k`, so that `eˣ = 2ᵏ·eʳ`.
///
/// A SIMD library's `exp` is not used, because it emulates fused multiply-adds on old processors,
/// and that code takes minutes to compile in a debug build.
#[inline(always)]
fn exp<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    // Floats as large as this constant are integers, so adding it rounds `x / ln 2` to `k`. It also
    // leaves `k + 1023` in the low bits, which is the exponent field of `2ᵏ`.
    const ROUNDING_OFFSET: f64 = 1.5 * (1_u64 << 52) as f64 + 1023.0;
    // ln 2 in two parts. The first has so few significant bits that multiplying it by `k` is exact.
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    let shifted = x.mul_add(LOG2_E, ROUNDING_OFFSET);
    let k = shifted - ROUNDING_OFFSET;
    let r = k.mul_add(-LN_2_LOW, k.mul_add(-LN_2_HIGH, x));
    let power_of_two: S::f64s = (shifted.bitcast::<S::u64s>() << 52).bitcast();
    let value = polynomial(simd, r, &EXP_SERIES) * power_of_two;
    x.simd_lt(-708.0).select(S::f64s::splat(simd, 0.0), value)
}

#[inline(always)]
fn gaussian_lanes<S: Simd>(simd: S, t: S::f64s) -> [S::f64s; 3] {
    let (zero, one) = (S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 1.0));
    // `MILLS_RATIO` explains the constants 39 and 5. `tail` is `Q(|t|)`.
    let magnitude = t.abs().min(39.0);
    let exponential = exp(simd, magnitude * magnitude * -0.5);
    let inverse = one / (magnitude + 5.0);
    let z = (magnitude - 5.0) * inverse;
    let tail = polynomial(simd, z, &MILLS_RATIO) * inverse * exponential;
    let density = exponential * SQRT_2PI.recip();
    [t.simd_lt(zero).select(one - tail, tail), -density, magnitude.copysign(t) * density]
}

/// Returns `[e^−|t|, 1 / (1 + eᵗ), 1 / (1 + e⁻ᵗ)]`, computed without overflow.
#[inline(always)]
fn logistic_parts<S: Simd>(simd: S, t: S::f64s) -> [S::f64s; 3] {
    let exp_neg_abs = exp(simd, -t.abs());
    let large = S::f64s::splat(simd, 1.0) / (exp_neg_abs + 1.0);
    let (small, negative) = (exp_neg_abs * large, t.simd_lt(0.0));
    [exp_neg_abs, negative.select(large, small), negative.select(small, large)]
}

#[inline(always)]
fn sigmoid_lanes<S: Simd>(simd: S, t: S::f64s) -> [S::f64s; 3] {
    let [_, falling, rising] = logistic_parts(simd, t);
    [falling, -falling * rising, falling * rising * (rising - falling)]
}

#[inline(always)]
fn logistic_lanes<S: Simd>(simd: S, t: S::f64s) -> [S::f64s; 3] {
    let [exp_neg_abs, falling, rising] = logistic_parts(simd, t);
    // ln(1 + e⁻ᵗ) = ln(1 + e^−|t|) + max(−t, 0), and ln(1 + e^−|t|) = 2·atanh(s).
    let s = exp_neg_abs / (exp_neg_abs + 2.0);
    [polynomial(simd, s * s, &ATANH_SERIES) * s * 2.0 + (-t).max(0.0), -falling, falling * rising]
}

#[inline(always)]
fn hinge_lanes<S: Simd>(simd: S, t: S::f64s, smoothing: f64) -> [S::f64s; 3] {
    let one = S::f64s::splat(simd, 1.0);
    let shortfall = -t + 1.0;
    let root = shortfall.mul_add(shortfall, smoothing * smoothing).sqrt();
    // (shortfall + root) / 2, rearranged to avoid cancellation.
    let value = shortfall.max(0.0) + one / (root + shortfall.abs()) * (0.5 * smoothing * smoothing);
    let inverse = one / root;
    [value, -value * inverse, inverse * inverse * inverse * (0.5 * smoothing * smoothing)]
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::numeric::simd::with_each_instruction_set;

    /// Asserts that `kernel` matches the scalar `formulas` for its value and two derivatives, on
    /// `[−end, end]`.
    #[track_caller]
    fn assert_matches_formulas(
        kernel: fn(&[f64], LossBuffers<'_>),
        end: f64,
        formulas: fn(f64) -> [f64; 3],
    ) {
        let t: Vec<f64> = (-2000..=2000).map(|k| end * f64::from(k) / 2000.3).collect();
        with_each_instruction_set(|| {
            let mut results = [(); 3].map(|()| vec![f64::NAN; t.len()]);
            kernel(&t, results.each_mut().map(|result| &mut result[..]));
            for (index, &t) in t.iter().enumerate() {
                let found = results.each_ref().map(|result| result[index]);
                assert_relative_eq!(found[..], formulas(t), max_relative = 1e-12, epsilon = 0.0);
            }
        });
    }

    #[test]
    fn each_loss_matches_its_formulas() {
        assert_matches_formulas(gaussian, 30.0, |t| {
            let density = (-0.5 * t * t).exp() / SQRT_2PI;
            [0.5 * libm::erfc(t / 2_f64.sqrt()), -density, t * density]
        });
        assert_matches_formulas(sigmoid, 600.0, |t| {
            let density = 0.25 / (0.5 * t).cosh().powi(2);
            [(1.0 + t.exp()).recip(), -density, density * (0.5 * t).tanh()]
        });
        assert_matches_formulas(logistic_loss, 600.0, |t| {
            [(-t).exp().ln_1p(), -(1.0 + t.exp()).recip(), 0.25 / (0.5 * t).cosh().powi(2)]
        });
        assert_matches_formulas(
            |t, buffers| smoothed_hinge(t, 0.5, buffers),
            5.0,
            |t| {
                let root = (1.0 - t).hypot(0.5);
                [0.5 * (1.0 - t + root), -0.5 * (1.0 + (1.0 - t) / root), 0.125 / root.powi(3)]
            },
        );
    }

    #[test]
    fn exponentials_match_the_standard_librarys_at_every_length() {
        with_each_instruction_set(|| {
            for length in 0..20 {
                let mut values: Vec<f64> = (0..length).map(|k| -36.7 * f64::from(k)).collect();
                let expected: Vec<f64> = values.iter().map(|value| value.exp()).collect();
                exponentiate(&mut values);
                assert_relative_eq!(values[..], expected, max_relative = 1e-14, epsilon = 0.0);
            }
        });
    }
}
