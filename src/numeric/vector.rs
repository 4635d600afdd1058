//! Vector arithmetic on `f64` slices. Functions of two slices stop at the end of the shorter slice.

/// `Σ term(a[i], b[i])`, summed in eight independent lanes so that the compiler can vectorise it.
#[inline(always)]
pub(crate) fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let length = a.len().min(b.len());
    let ((a_lanes, a_rest), (b_lanes, b_rest)) =
        (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        for lane in 0..8 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    lanes.iter().sum::<f64>() + rest
}

#[inline(never)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    inlined::dot(a, b)
}

pub(crate) fn sum(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value)
}

/// `target += factor * source`
#[inline(never)]
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    inlined::add_scaled(target, factor, source);
}

pub(crate) fn scale(values: &mut [f64], factor: f64) {
    for value in values {
        *value *= factor;
    }
}

/// Combines two slices element by element.
#[inline]
pub(crate) fn zip(a: &[f64], b: &[f64], combine: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    // A copy and a loop compile to far less code than `collect`.
    let mut combined = a[..a.len().min(b.len())].to_vec();
    for (a, &b) in combined.iter_mut().zip(b) {
        *a = combine(*a, b);
    }
    combined
}

/// The values at the given `indices`.
pub(crate) fn select(values: &[f64], indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| values[index]).collect()
}

pub(crate) fn largest_magnitude(values: &[f64]) -> f64 {
    values
        .iter()
        .fold(0.0, |largest, value| if value.abs() > largest { value.abs() } else { largest })
}

/// The sign of `value`: −1, 0 or 1. Unlike `signum`, it maps zero to 0.
pub(crate) fn sign(value: f64) -> f64 {
    if value == 0.0 { 0.0 } else { value.signum() }
}

/// `base^exponent`, with fast paths for the exponents that the ℓ1 and ℓ2 norms need.
#[inline]
pub(crate) fn power(base: f64, exponent: f64) -> f64 {
    match exponent {
        0.0 => 1.0,
        1.0 => base,
        2.0 => base * base,
        _ => base.powf(exponent),
    }
}

/// The ℓp norm. Dividing by the largest entry first prevents overflow and underflow in the powers.
pub(crate) fn lp_norm(values: &[f64], p: f64) -> f64 {
    if p == 1.0 {
        return sum_pairs(values, values, |value, _| value.abs());
    }
    match largest_magnitude(values) {
        _ if values.iter().any(|value| value.is_nan()) => f64::NAN,
        largest if p.is_infinite() || largest == 0.0 || largest.is_infinite() => largest,
        largest if p == 2.0 => {
            largest * sum_pairs(values, values, |value, _| (value / largest).powi(2)).sqrt()
        }
        largest => {
            largest
                * sum_pairs(values, values, |value, _| (value.abs() / largest).powf(p))
                    .powf(p.recip())
        }
    }
}

/// Always-inlined versions of `dot` and `add_scaled`, for use inside
/// [`vectorised`](super::simd::vectorised). Other callers use the versions above, which are
/// compiled only once.
pub(crate) mod inlined {
    #[inline(always)]
    pub fn dot(a: &[f64], b: &[f64]) -> f64 {
        super::sum_pairs(a, b, |a, b| a * b)
    }

    #[inline(always)]
    pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
        for (target, source) in target.iter_mut().zip(source) {
            *target += factor * source;
        }
    }
}

/// Replaces each value with the sum of all values up to and including it.
#[inline]
pub(crate) fn cumulative_sum<'a>(values: impl Iterator<Item = &'a mut f64>) {
    values.fold(0.0, |sum, value| {
        *value += sum;
        *value
    });
}
