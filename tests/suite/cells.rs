//! ℓ∞ certificates and attacks of small random additive models, checked by brute force in exact
//! rational arithmetic.
//!
//! The thresholds of an additive model divide the input space into boxes, called cells, in which
//! the score is constant. The reference tries the nearest point of every cell.

use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Csr, Float};

use crate::support::cells::{AdditiveCase, adjacent_float, cartesian_product, widen};
use crate::support::exact::{Exact, exact};
use crate::support::{csr_parts, n_rounding_cases, rng};

/// Checks on one random case that an attack exists within 8 floats above the certified radius, or
/// that none exists if the radius is infinite. Dense and sparse rows must give the same radius.
fn check_radius_is_tight<F: Float>(seed: u64) {
    let cells = AdditiveCase::<F>::random(&mut rng(seed), f64::INFINITY, 0);
    let row = cells.row();
    let (offsets, indices, values) = csr_parts(&row);
    let radii = cells.model.certified_radius(&row).unwrap();
    let sparse = Csr::new(row.len(), &offsets, &indices, &values);
    assert_eq!(cells.model.certified_radius(&sparse).unwrap(), radii, "case {seed}");

    let budget = exact(cells.spec.budgets[usize::from(cells.is_positive())]);
    if radii[0].is_finite() {
        let just_over = (0..8).fold(widen(radii[0]), |radius, _| adjacent_float::<F>(radius, true));
        // Among subnormal floats, each division can lose a whole unit in the last place.
        let attack_size = exact(just_over.max(1e-320)) * &budget;
        assert!(cells.can_reach_boundary(&attack_size), "case {seed}: the radius is too small");
    } else {
        assert!(
            !cells.can_reach_boundary(&(exact(f64::MAX) * &budget)),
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
/// margin. Some of the case's numbers are up to `max_exponent` powers of ten away from 1.
fn check_attack_is_worst<F: Float>(seed: u64, max_exponent: i32) {
    let mut rng = rng(seed);
    let cells = AdditiveCase::<F>::random(&mut rng, f64::INFINITY, max_exponent);
    let label: bool = rng.random();
    let budget = cells.spec.budgets[usize::from(label)];
    let options = cells.candidate_values();
    // Choose an ε that only just reaches some cell, or only just misses it.
    let (target, _) = *options[0].choose(&mut rng).unwrap();
    let needed = widen(
        F::from((target - cells.x[0]).abs() / cells.spec.scales[0] / budget.max(0.1)).unwrap(),
    );
    let radii =
        [needed, adjacent_float::<F>(needed, true), adjacent_float::<F>(needed, false).abs(), 0.5];
    let eps = *radii.choose(&mut rng).unwrap();
    let attack_size = exact(eps) * &exact(budget);

    let margin = |point: &[f64]| cells.score(point) * &exact(if label { 1.0 } else { -1.0 });
    let points = cartesian_product(&options)
        .into_iter()
        .map(|choice| choice.into_iter().map(|(point, _)| point).collect::<Vec<_>>());
    let worst = points
        .filter(|point| cells.is_within(point, &attack_size))
        .map(|point| margin(&point))
        .min_by(Exact::compare);

    let attacked =
        cells.model.attack(&cells.row(), &[usize::from(label)], F::from(eps).unwrap()).unwrap();
    let point: Vec<f64> = attacked.into_iter().map(widen).collect();
    let is_option = |(value, options): (&f64, &Vec<(f64, f64)>)| {
        options.iter().any(|(point, _)| point == value)
    };
    assert!(
        cells.is_within(&point, &attack_size) && point.iter().zip(&options).all(is_option),
        "case {seed}: not allowed"
    );
    assert!(margin(&point).compare(&worst.unwrap()).is_eq(), "case {seed}: not the worst");
}

#[test]
fn attacks_reach_the_minimum_margin_found_by_brute_force() {
    for seed in 0..n_rounding_cases() {
        check_attack_is_worst::<f32>(seed, 36);
        check_attack_is_worst::<f64>(seed, 315);
    }
}
