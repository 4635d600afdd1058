//! ℓ∞ certificates and attacks of small random additive models, checked by brute force in exact
//! rational arithmetic.
//!
//! The thresholds of an additive model divide the input space into boxes, called cells, in which
//! the score is constant. The reference tries the nearest point of every cell.

use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Csr, Float};

use crate::support::additive_reference::{AdditiveCase, adjacent_float, cartesian_product, widen};
use crate::support::exact::{Exact, exact};
use crate::support::{csr_parts, n_rounding_cases, rng};

/// Checks on one random case that the certified radius is tight: an attack succeeds once the radius
/// is raised by 8 units in the last place. If the radius is infinite, no attack may succeed. Dense
/// and sparse rows must give the same radius.
fn check_radius_is_tight<F: Float>(seed: u64) {
    let (p, max_exponent) = (f64::INFINITY, 0);
    let case = AdditiveCase::<F>::random(&mut rng(seed), p, max_exponent);
    let row = case.row();
    let (offsets, indices, values) = csr_parts(&row);
    let radii = case.model.certified_radius(&row).unwrap();
    let sparse = Csr::new(row.len(), &offsets, &indices, &values);
    assert_eq!(case.model.certified_radius(&sparse).unwrap(), radii, "case {seed}");

    // The attacker may spend this multiple of ε on a row of the predicted class.
    let class_budget = exact(case.spec.budgets[usize::from(case.is_positive())]);
    if radii[0].is_finite() {
        let just_over = (0..8).fold(widen(radii[0]), |radius, _| adjacent_float::<F>(radius, true));
        // The radius is computed by divisions, each of which can lose a whole unit in the last
        // place among subnormal floats. So test tiny radii at 1e-320 instead.
        let attack_size = exact(just_over.max(1e-320)) * &class_budget;
        assert!(case.can_reach_boundary(&attack_size), "case {seed}: the radius is too small");
    } else {
        assert!(
            !case.can_reach_boundary(&(exact(f64::MAX) * &class_budget)),
            "case {seed}: false certificate"
        );
    }
}

#[test]
fn radii_are_within_a_few_floats_of_brute_force() {
    for seed in 0..n_rounding_cases() {
        check_radius_is_tight::<f32>(seed);
        check_radius_is_tight::<f64>(seed);
    }
}

/// Checks on one random case that `attack` returns an allowed point with the smallest possible
/// margin. The case includes a few extreme numbers, down to about `10^-max_exponent`.
fn check_attack_is_worst<F: Float>(seed: u64, max_exponent: i32) {
    let mut rng = rng(seed);
    let case = AdditiveCase::<F>::random(&mut rng, f64::INFINITY, max_exponent);
    let label: bool = rng.random();
    let class_budget = case.spec.budgets[usize::from(label)];
    // For each column, a `(value, _)` pair for the nearest value in each allowed cell.
    let options = case.candidate_values();
    // Mostly, choose an ε that only just reaches some cell of column 0, or only just misses it. The
    // `max` avoids dividing by a class budget of 0.
    let (target, _) = *options[0].choose(&mut rng).unwrap();
    let eps_to_target = widen(
        F::from((target - case.x[0]).abs() / case.spec.scales[0] / class_budget.max(0.1)).unwrap(),
    );
    let eps_choices = [
        eps_to_target,
        adjacent_float::<F>(eps_to_target, true),
        adjacent_float::<F>(eps_to_target, false).abs(),
        0.5,
    ];
    let eps = *eps_choices.choose(&mut rng).unwrap();
    let attack_size = exact(eps) * &exact(class_budget);

    let margin = |point: &[f64]| case.score(point) * &exact(if label { 1.0 } else { -1.0 });
    let points = cartesian_product(&options)
        .into_iter()
        .map(|choice| choice.into_iter().map(|(value, _)| value).collect::<Vec<_>>());
    let min_margin = points
        .filter(|point| case.is_within(point, &attack_size))
        .map(|point| margin(&point))
        .min_by(Exact::compare);

    let attacked =
        case.model.attack(&case.row(), &[usize::from(label)], F::from(eps).unwrap()).unwrap();
    let point: Vec<f64> = attacked.into_iter().map(widen).collect();
    let is_option = |(value, column_options): (&f64, &Vec<(f64, f64)>)| {
        column_options.iter().any(|(option, _)| option == value)
    };
    assert!(
        case.is_within(&point, &attack_size) && point.iter().zip(&options).all(is_option),
        "case {seed}: not allowed"
    );
    assert!(margin(&point).compare(&min_margin.unwrap()).is_eq(), "case {seed}: not the worst");
}

#[test]
fn attacks_reach_the_minimum_margin_found_by_brute_force() {
    for seed in 0..n_rounding_cases() {
        check_attack_is_worst::<f32>(seed, 36);
        check_attack_is_worst::<f64>(seed, 315);
    }
}
