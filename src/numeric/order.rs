//! Sorting and selection by one number for each item.
//!
//! The standard library compiles a sort anew for each comparison, which costs seconds in all. Here
//! callers share one sort of the keys. Floats are in the order of [`f64::total_cmp`].

/// A key as an integer of the same order, and the place of its item.
#[derive(Clone, Copy)]
struct Keyed {
    key: i64,
    place: usize,
}

/// Sorts by rising `key`. Items with equal keys keep their order.
pub(crate) fn sort_by_key<T>(items: &mut [T], key: impl Fn(&T) -> f64) {
    if items.len() > 1 {
        let mut keys = keyed(items, key);
        sort(&mut keys);
        arrange(items, keys);
    }
}

#[inline(never)]
pub(crate) fn sort_values(values: &mut [f64]) {
    values.sort_unstable_by(f64::total_cmp);
}

/// Keeps the `count` items with the least keys, in no particular order, in linear time.
pub(crate) fn keep_least<T>(items: &mut Vec<T>, count: usize, key: impl Fn(&T) -> f64) {
    if items.len() > count {
        let mut keys = keyed(items, key);
        partition(&mut keys, count);
        arrange(items, keys);
        items.truncate(count);
    }
}

/// The value that has `rank` others before it in rising order, if there are so many. Reorders them.
pub(crate) fn nth_least(values: &mut [f64], rank: usize) -> Option<f64> {
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The upper median, if there are values. Reorders them.
pub(crate) fn median(values: &mut [f64]) -> Option<f64> {
    nth_least(values, values.len() / 2)
}

fn keyed<T>(items: &[T], key: impl Fn(&T) -> f64) -> Vec<Keyed> {
    let mut keys = vec![Keyed { key: 0, place: 0 }; items.len()];
    for place in 0..items.len() {
        // Flipping all but the sign of a negative float gives it its order as an integer.
        let bits = key(&items[place]).to_bits() as i64;
        keys[place] = Keyed { key: bits ^ ((bits >> 63) & i64::MAX), place };
    }
    keys
}

#[inline(never)]
fn sort(keys: &mut [Keyed]) {
    keys.sort_by_key(|keyed| keyed.key);
}

#[inline(never)]
fn partition(keys: &mut [Keyed], rank: usize) {
    keys.select_nth_unstable_by_key(rank, |keyed| keyed.key);
}

/// Moves each item to where its key is, one cycle of the permutation at a time.
fn arrange<T>(items: &mut [T], mut keys: Vec<Keyed>) {
    for start in 0..items.len() {
        let mut target = start;
        loop {
            let source = std::mem::replace(&mut keys[target].place, target);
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
                (0..length).map(|place| (values[place * place % 31 % 9], place)).collect();
            let mut expected = items.clone();
            expected.sort_by(|a, b| a.0.total_cmp(&b.0));

            let mut sorted = items.clone();
            sort_by_key(&mut sorted, |item| item.0);
            assert_eq!(sorted, expected);

            let mut least: Vec<f64> = items.iter().map(|item| item.0).collect();
            assert_eq!(median(&mut least.clone()), expected.get(length / 2).map(|item| item.0));
            keep_least(&mut least, 7, |&value| value);
            sort_values(&mut least);
            assert!(least.into_iter().eq(expected.iter().take(7).map(|item| item.0)));
        }
    }
}
