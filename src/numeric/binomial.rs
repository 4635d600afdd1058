//! The exact (Clopper–Pearson) upper confidence bound on a binomial proportion, such as a
//! false-positive rate.

/// The one-sided Clopper–Pearson upper bound: the smallest success probability `p` for which
/// `P(Binomial(trials, p) ≤ successes) ≤ 1 − confidence`. It is found by bisection.
pub(crate) fn upper_bound(successes: usize, trials: usize, confidence: f64) -> f64 {
    if successes >= trials {
        return 1.0;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..64 {
        let p: f64 = 0.5 * (low + high);
        // `lower_tail` needs decreasing terms, so sum the tail that does not contain the mode. The
        // upper tail of the successes is the lower tail of the failures.
        let is_upper_bound = if (successes as f64) < p * trials as f64 {
            lower_tail(successes, trials, p.ln(), (-p).ln_1p()) <= 1.0 - confidence
        } else {
            lower_tail(trials - successes - 1, trials, (-p).ln_1p(), p.ln()) >= confidence
        };
        if is_upper_bound { high = p } else { low = p }
    }
    high
}

/// The probability of at most `count` successes in `trials` trials. `ln_success` and `ln_failure`
/// are `ln p` and `ln(1 − p)`, and `count` must not be above the mode.
///
/// The terms are summed from `count` downwards until they are negligible, which takes a few times
/// `√trials` terms. The usual incomplete beta function would need as many terms of a continued
/// fraction, but libraries stop sooner, and so are inaccurate for many trials.
fn lower_tail(count: usize, trials: usize, ln_success: f64, ln_failure: f64) -> f64 {
    let (k, n) = (count as f64, trials as f64);
    let ln_factorial = |value: f64| libm::lgamma(value + 1.0);
    let ln_binomial_coefficient = ln_factorial(n) - ln_factorial(n - k) - ln_factorial(k);
    let mut term = (ln_binomial_coefficient + k * ln_success + (n - k) * ln_failure).exp();
    let odds_against = (ln_failure - ln_success).exp();
    let mut sum = term;
    for successes in (1..=count).rev() {
        term *= odds_against * successes as f64 / (trials - successes + 1) as f64;
        sum += term;
        if term <= f64::EPSILON * sum {
            break;
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::upper_bound;

    #[test]
    fn huge_samples_match_the_normal_limit_on_both_sides_of_the_mean() {
        let deviation = 0.5 / 4e7_f64.sqrt();
        for (confidence, quantile) in [(0.95, 1.644_853_627), (0.5, 0.0), (0.05, -1.644_853_627)] {
            let bound = upper_bound(20_000_000, 40_000_000, confidence);
            assert_abs_diff_eq!(bound, 0.5 + quantile * deviation, epsilon = 1e-7);
        }
    }

    #[test]
    fn the_extremes_match_their_closed_forms() {
        for trials in [1, 7, 1000, 1_000_000] {
            let nth_root = |probability: f64| probability.powf(1.0 / trials as f64);
            assert_abs_diff_eq!(
                upper_bound(0, trials, 0.95),
                1.0 - nth_root(0.05),
                epsilon = 1e-12
            );
            assert_abs_diff_eq!(
                upper_bound(trials - 1, trials, 0.95),
                nth_root(0.95),
                epsilon = 1e-12
            );
        }
    }
}
