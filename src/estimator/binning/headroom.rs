//! Headroom: placing thresholds so that the robust error does not jump just above ε.
//!
//! The best threshold for exactly ε often lies barely out of reach of a value that many rows share,
//! such as 0 in a column of counts. A slightly larger attack then moves all those rows across it at
//! once. So thresholds are chosen as if each frequent value could move further than the others.
//! That costs little at ε, because only the thresholds next to such a value move.
//!
//! Training every value at the larger radius would also remove the jump, but costs about a point of
//! error on images.

use super::value_sample::WeightedValue;

/// A value is frequent if it has at least this fraction of its class's weight, and more than the
/// weight of `MIN_FREQUENT_ROWS` rows.
const FREQUENT_FRACTION: f64 = 0.03;
const MIN_FREQUENT_ROWS: f64 = 7.5;
/// Headroom may lower a column's [`separated_weight`] by `MAX_RELATIVE_COST` times what the attack
/// itself takes, plus `NEGLIGIBLE_COST` times what is left. If it costs more, the column gets none.
/// That happens on a grid whose spacing is just over 2ε, such as integers with ε = 0.49: the attack
/// takes nothing, and headroom would forbid every threshold between neighbouring values.
const MAX_RELATIVE_COST: f64 = 0.6;
const NEGLIGIBLE_COST: f64 = 0.02;

/// Returns the values of the two classes after an attack on one step, for choosing its threshold.
///
/// `distinct` has the [merged values](merge_equal_values) of the class that belongs below the
/// threshold, and of the class that belongs above it. The attacker adds `shifts` to them. If there
/// are `larger_shifts`, frequent values move by those instead, unless that is too costly.
/// `row_weight` is the weight of one row.
pub(super) fn attacked_values(
    distinct: [&[WeightedValue]; 2],
    shifts: [f64; 2],
    larger_shifts: Option<[f64; 2]>,
    row_weight: f64,
) -> [Vec<WeightedValue>; 2] {
    let attack = |frequent_shifts: [f64; 2]| {
        [0, 1].map(|side| shifted(distinct[side], shifts[side], frequent_shifts[side], row_weight))
    };
    let exact = attack(shifts);
    let Some(padded) = larger_shifts.filter(|&larger| larger != shifts).map(attack) else {
        return exact;
    };
    let clean = separated_weight(distinct);
    let [at_eps, with_headroom] =
        [&exact, &padded].map(|[lower, upper]| separated_weight([lower, upper]));
    let max_cost = MAX_RELATIVE_COST * (clean - at_eps) + NEGLIGIBLE_COST * at_eps;
    if at_eps - with_headroom <= max_cost { padded } else { exact }
}

/// Replaces each run of equal values by one value with their total weight.
pub(super) fn merge_equal_values(sorted: &[WeightedValue]) -> Vec<WeightedValue> {
    let merge = |equal: &[WeightedValue]| WeightedValue {
        value: equal[0].value,
        weight: equal.iter().map(|point| point.weight).sum(),
    };
    sorted.chunk_by(|a, b| a.value == b.value).map(merge).collect()
}

/// Adds `frequent_shift` to the frequent `values`, and `shift` to the others. A frequent value
/// carries along the values that it overtakes, so the result is still sorted.
fn shifted(
    values: &[WeightedValue],
    shift: f64,
    frequent_shift: f64,
    row_weight: f64,
) -> Vec<WeightedValue> {
    let total_weight: f64 = values.iter().map(|point| point.weight).sum();
    let frequent_weight = (FREQUENT_FRACTION * total_weight).max(MIN_FREQUENT_ROWS * row_weight);
    let shift_point = |&WeightedValue { value, weight }: &WeightedValue| WeightedValue {
        value: value + if weight >= frequent_weight { frequent_shift } else { shift },
        weight,
    };
    let mut points: Vec<WeightedValue> = values.iter().map(shift_point).collect();
    if frequent_shift > shift {
        (1..points.len()).for_each(|i| points[i].value = points[i].value.max(points[i - 1].value));
    } else if frequent_shift < shift {
        (1..points.len())
            .rev()
            .for_each(|i| points[i - 1].value = points[i - 1].value.min(points[i].value));
    }
    points
}

/// The total weight of the pairs of a `lower` and an `upper` value that are in the right order. It
/// is proportional to the area under the column's ROC curve.
fn separated_weight([lower, upper]: [&[WeightedValue]; 2]) -> f64 {
    let (mut lower, mut weight_below, mut total) = (lower.iter().peekable(), 0.0, 0.0);
    for point in upper {
        while let Some(below) = lower.next_if(|below| below.value < point.value) {
            weight_below += below.weight;
        }
        total += weight_below * point.weight;
    }
    total
}
