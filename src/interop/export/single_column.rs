//! Merges all the rules that test only one column into a balanced tree for that column.

use std::collections::BTreeMap;
use std::ops::Range;

use super::folding::{AcceptedValues, InputCondition};
use super::tree::{Comparison, ExportTree};
use crate::numeric::exact::{self, Accumulator};
use crate::numeric::order::sort_by_key;

/// A rule with a single condition: that condition, and the rule's value.
pub(super) type SingleColumnRule = (InputCondition, f64);

/// The sum of `rules`, which all test the input `column`.
#[inline]
pub(super) fn column_tree(column: usize, rules: &[SingleColumnRule]) -> ExportTree {
    let accepting_missing = rules.iter().filter(|(condition, _)| condition.missing);
    let if_missing = exact::dot(accepting_missing.map(|&(_, value)| (value, 1.0)));
    // The changes of the sum at each threshold, or the terms of the sum for each level.
    let (mut jumps, mut terms_by_level) = (Vec::new(), Vec::new());
    for (condition, value) in rules {
        match &condition.values {
            AcceptedValues::Intervals(ends) => {
                jumps.extend(ends.iter().copied().zip([*value, -value].into_iter().cycle()))
            }
            AcceptedValues::Levels(is_accepted) => {
                terms_by_level.resize(is_accepted.len(), Vec::new());
                for (terms, &accepted) in terms_by_level.iter_mut().zip(is_accepted) {
                    terms.extend(accepted.then_some((*value, 1.0)));
                }
            }
        }
    }
    if terms_by_level.is_empty() {
        return numeric_tree(column, jumps, if_missing);
    }
    let values = terms_by_level.into_iter().map(|terms| exact::dot(terms.into_iter()));
    categorical_tree(column, values, if_missing)
}

/// The step function that starts at 0 and has these `jumps`, each a threshold and a change.
#[inline]
fn numeric_tree(column: usize, mut jumps: Vec<(f64, f64)>, if_missing: f64) -> ExportTree {
    jumps.push((f64::NEG_INFINITY, 0.0));
    sort_by_key(&mut jumps, |&(threshold, _)| threshold);
    // The start and the value of each interval.
    let (mut intervals, mut sum) = (Vec::new(), Accumulator::new());
    for same_threshold in jumps.chunk_by(|a, b| a.0 == b.0) {
        same_threshold.iter().for_each(|&(_, jump)| sum.add_product(jump, 1.0));
        intervals.push((same_threshold[0].0, sum.value()));
    }
    intervals.dedup_by_key(|&mut (_, value)| value);
    // A missing value shares the leaf of an interval with the same value. Failing that, it gets the
    // first leaf, which no number reaches because the next interval starts at −∞.
    let missing_leaf = intervals.iter().position(|&(_, value)| value == if_missing);
    if missing_leaf.is_none() {
        intervals.insert(0, (f64::NEG_INFINITY, if_missing));
    }
    let values = Vec::from_iter(intervals.iter().map(|&(_, value)| value));
    balanced_tree(&values, |upper| {
        let missing_passes = missing_leaf.is_some_and(|leaf| leaf >= upper.start);
        Comparison::at_least(column, intervals[upper.start].0, missing_passes)
    })
}

/// The function that has these `values` on the levels 0, 1, and so on.
fn categorical_tree(
    column: usize,
    values: impl Iterator<Item = f64>,
    if_missing: f64,
) -> ExportTree {
    let mut codes_by_value = BTreeMap::<u64, Vec<u32>>::new();
    for (code, value) in (0..).zip(values).filter(|&(_, value)| value != if_missing) {
        codes_by_value.entry(value.to_bits()).or_default().push(code);
    }
    // The first leaf is reached by failing every comparison, as a missing value does.
    let (mut leaf_values, mut leaf_codes) = (vec![if_missing], vec![Vec::new()]);
    for (bits, codes) in codes_by_value {
        leaf_values.push(f64::from_bits(bits));
        leaf_codes.push(codes);
    }
    balanced_tree(&leaf_values, |upper| Comparison::one_of(column, leaf_codes[upper].concat()))
}

/// A balanced tree with these leaf `values`. Each split divides a range of leaves into a lower and
/// an upper half, and `comparison(upper)` is passed by the rows that belong in the upper half.
fn balanced_tree(values: &[f64], comparison: impl Fn(Range<usize>) -> Comparison) -> ExportTree {
    let mut tree = ExportTree::constant(0.0);
    let mut pending = vec![(0, 0..values.len())];
    while let Some((node, leaves)) = pending.pop() {
        if leaves.len() == 1 {
            tree.add_to_leaf(node, values[leaves.start]);
            continue;
        }
        let middle = leaves.start.midpoint(leaves.end);
        let [lower, upper] = tree.split_leaf(node, comparison(middle..leaves.end));
        pending.extend([(upper, middle..leaves.end), (lower, leaves.start..middle)]);
    }
    tree
}
