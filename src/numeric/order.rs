//! Sorting, grouping and selection. An `f64` key sorts in the order of [`f64::total_cmp`].
//!
//! The standard library compiles a separate sort for each comparison closure, which adds seconds to
//! the build. So does each type of `BTreeMap`, above all if it is built by `collect`. These
//! functions instead share compiled sorts of indices, and then permute the items.

use std::cmp::Ordering;

/// An item's key, mapped to an integer that sorts in the same order, and the item's index.
#[derive(Clone, Copy)]
struct IndexedKey {
    key: i64,
    index: usize,
}

/// A stable sort by ascending `key`.
pub(crate) fn sort_by_key<T>(items: &mut [T], key: impl Fn(&T) -> f64) {
    if items.len() > 1 {
        let mut keys = indexed_keys(items, key);
        sort(&mut keys);
        apply_permutation(items, keys);
    }
}

#[inline(never)]
pub(crate) fn sort_values(values: &mut [f64]) {
    values.sort_unstable_by(f64::total_cmp);
}

/// The indices `0..count` in the order that `compare` gives them. The sort is stable.
#[inline(never)]
pub(crate) fn sorted_indices(
    count: usize,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..count);
    indices.sort_by(|&a, &b| compare(a, b));
    indices
}

/// The distinct `items`, in increasing order.
pub(crate) fn sorted_distinct<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let items = Vec::from_iter(items);
    let order = sorted_indices(items.len(), &|a, b| items[a].cmp(&items[b]));
    let mut distinct = Vec::from_iter(order.into_iter().map(|index| items[index]));
    distinct.dedup();
    distinct
}

/// Groups the values of `(column, value)` pairs by increasing column. Each group keeps its order.
pub(crate) fn group_by_column<T>(mut pairs: Vec<(usize, T)>) -> Vec<(usize, Vec<T>)> {
    sort_by_key(&mut pairs, |&(column, _)| column as f64);
    let mut groups: Vec<(usize, Vec<T>)> = Vec::new();
    for (column, value) in pairs {
        match groups.last_mut() {
            Some((last, values)) if *last == column => values.push(value),
            _ => groups.push((column, vec![value])),
        }
    }
    groups
}

/// Keeps the `count` items with the smallest keys, in no particular order, in linear time.
pub(crate) fn keep_smallest<T>(items: &mut Vec<T>, count: usize, key: impl Fn(&T) -> f64) {
    if items.len() > count {
        let mut keys = indexed_keys(items, key);
        partition(&mut keys, count);
        apply_permutation(items, keys);
        items.truncate(count);
    }
}

/// The value at index `rank` in ascending order, or `None` if there are too few values. Reorders
/// `values`.
pub(crate) fn nth_smallest(values: &mut [f64], rank: usize) -> Option<f64> {
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The median, or `None` if there are no values. For an even count, it is the larger of the two
/// middle values. Reorders `values`.
pub(crate) fn median(values: &mut [f64]) -> Option<f64> {
    nth_smallest(values, values.len() / 2)
}

fn indexed_keys<T>(items: &[T], key: impl Fn(&T) -> f64) -> Vec<IndexedKey> {
    let mut keys = vec![IndexedKey { key: 0, index: 0 }; items.len()];
    for index in 0..items.len() {
        // As in `f64::total_cmp`: if the float is negative, flip all bits except the sign.
        let bits = key(&items[index]).to_bits() as i64;
        keys[index] = IndexedKey { key: bits ^ ((bits >> 63) & i64::MAX), index };
    }
    keys
}

#[inline(never)]
fn sort(keys: &mut [IndexedKey]) {
    keys.sort_by_key(|entry| entry.key);
}

#[inline(never)]
fn partition(keys: &mut [IndexedKey], rank: usize) {
    keys.select_nth_unstable_by_key(rank, |entry| entry.key);
}

/// Permutes `items` in place so that item `keys[i].index` moves to index `i`, one cycle of the
/// permutation at a time.
fn apply_permutation<T>(items: &mut [T], mut keys: Vec<IndexedKey>) {
    for start in 0..items.len() {
        let mut target = start;
        loop {
            // Pointing an entry at itself marks it as done, so its cycle is not followed again.
            let source = std::mem::replace(&mut keys[target].index, target);
            if source == start {
                break;
            }
            items.swap(target, source);
            target = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_match_the_standard_librarys() {
        let values = [3.0, -0.0, f64::INFINITY, -2.5, 0.0, 5e-324, f64::NEG_INFINITY, -1e-300, 3.0];
        for length in 0..200 {
            let items: Vec<(f64, usize)> =
                (0..length).map(|index| (values[index * index % 31 % 9], index)).collect();
            let mut expected = items.clone();
            expected.sort_by(|a, b| a.0.total_cmp(&b.0));

            let mut sorted = items.clone();
            sort_by_key(&mut sorted, |item| item.0);
            assert_eq!(sorted, expected);

            let mut smallest: Vec<f64> = items.iter().map(|item| item.0).collect();
            assert_eq!(median(&mut smallest.clone()), expected.get(length / 2).map(|item| item.0));
            keep_smallest(&mut smallest, 7, |&value| value);
            sort_values(&mut smallest);
            assert!(smallest.into_iter().eq(expected.iter().take(7).map(|item| item.0)));
        }
    }
}
