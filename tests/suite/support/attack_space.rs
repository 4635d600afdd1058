//! A random row and threat model that are small enough to list every attack.

use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Norm, Threat};

use crate::support::additive_reference::cartesian_product;
use crate::support::{Rng, lp};

/// Each column holds an integer in `0..N_VALUES`, or NaN.
pub const N_VALUES: i32 = 4;

/// A change to one column or one-hot group: its new values, and the size of the change.
type Change = (Vec<f64>, f64);

/// A row of five integer or categorical columns and a one-hot group, with its threat model.
pub struct AttackSpace {
    pub x: Vec<f64>,
    pub threat: Threat,
    /// The columns that the model under test must treat as categorical.
    pub categorical_columns: Vec<usize>,
    /// Every row that the constraints allow at any ε, with the size of its perturbation.
    pub reachable: Vec<(Vec<f64>, f64)>,
}

/// Appends a random value to the row `x`, and adds random constraints on that column to `threat`.
/// Returns every allowed change to the column, starting with no change. The size of a change is its
/// distance, or 1 if the column is categorical, divided by `scale`.
fn add_column(
    rng: &mut Rng,
    x: &mut Vec<f64>,
    threat: &mut Threat,
    scale: f64,
    is_categorical: bool,
) -> Vec<Change> {
    let value = if rng.random_bool(0.1) { f64::NAN } else { rng.random_range(0..N_VALUES).into() };
    // The values of `constraint` mean: 0, only increases; 1, only decreases; 2, frozen; 3, a range
    // that ends one lower; and any other, nothing beyond being an integer in range.
    let (column, mut high, constraint) = (x.len(), f64::from(N_VALUES - 1), rng.random_range(0..9));
    if constraint == 3 && value < high {
        high -= 1.0;
    }
    let bounded = threat.clone().whole(column).range(column, 0.0, high);
    *threat = match constraint {
        0 => bounded.only_rise(column),
        1 => bounded.only_fall(column),
        2 => bounded.freeze(column),
        _ => bounded,
    };
    let is_allowed = |&to: &f64| match constraint {
        _ if !is_categorical && (to.is_nan() || value.is_nan()) => false,
        0 => to > value,
        1 => to < value,
        2 => false,
        _ => to.to_bits() != value.to_bits(),
    };
    let new_values = (0..=high as i32).map(f64::from).chain([f64::NAN]).filter(is_allowed);
    let changes = new_values
        .map(|to| (vec![to], if is_categorical { 1.0 } else { (to - value).abs() } / scale));
    x.push(value);
    [(vec![value], 0.0)].into_iter().chain(changes).collect()
}

impl AttackSpace {
    pub fn random(rng: &mut Rng) -> Self {
        let norm = lp(*[1.0, 1.0, 2.0, f64::INFINITY, f64::INFINITY].choose(rng).unwrap());
        let (mut threat, mut x, mut scales, mut changes_by_variable) =
            (Threat::new(norm), Vec::new(), Vec::new(), Vec::new());
        let categorical_columns = Vec::from_iter((0..5).filter(|_| rng.random_bool(0.25)));
        for column in 0..5 {
            scales.push(*[1.0, 1.0, 0.5, 2.0].choose(rng).unwrap());
            changes_by_variable.push(add_column(
                rng,
                &mut x,
                &mut threat,
                scales[column],
                categorical_columns.contains(&column),
            ));
        }
        // Add a one-hot group of three levels in two columns. The third level is all zeros.
        let (current_level, cost) = (rng.random_range(0..3), *[0.5, 1.0].choose(rng).unwrap());
        let one_hot_values = |index: usize| vec![f64::from(index == 0), f64::from(index == 1)];
        changes_by_variable.push(Vec::from_iter((0..3).map(|index| {
            (one_hot_values(index), if index == current_level { 0.0 } else { cost })
        })));
        x.extend(one_hot_values(current_level));
        scales.extend([1.0; 2]);

        let reachable_row = |changes: Vec<Change>| {
            let (values, sizes): (Vec<Vec<f64>>, Vec<f64>) = changes.into_iter().unzip();
            (values.concat(), norm.norm(&sizes))
        };
        let reachable =
            cartesian_product(&changes_by_variable).into_iter().map(reachable_row).collect();
        Self {
            x,
            threat: threat.scales(scales).one_hot(5..7, cost),
            categorical_columns,
            reachable,
        }
    }
}
