//! One tree. No walk over it recurses, as it may come from a file.

use std::sync::Arc;

use crate::classifier::cast_number;
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::numeric::order::sort_values;

/// The most splits between a root and a leaf. Reasons cost the square of that for each leaf.
const MAX_DEPTH: u64 = 1 << 12;

/// A test that sends a row low if its value is below the threshold, and else high.
///
/// At each later threshold, the side changes again. That is how it tests for a set of categories.
#[derive(Clone, Debug)]
pub(crate) struct Split {
    /// Finite, or −∞ to test only whether the value is missing.
    pub threshold: f64,
    /// Finite and rising. Few splits have any, so the others pay only for a thin pointer.
    later: Option<Arc<Vec<f64>>>,
    column: u32,
    /// The low node and the high one.
    pub children: [u32; 2],
    pub missing_is_high: bool,
}

impl Split {
    /// Its children are yet to be set. The `column` is one of a table's.
    pub fn new(column: usize, threshold: f64, missing_is_high: bool) -> Self {
        Self { threshold, later: None, column: column as u32, children: [0; 2], missing_is_high }
    }

    /// The split that does as `is_high`, which changes its answer only at some of the `candidates`.
    pub fn of_test(column: usize, candidates: Vec<f64>, is_high: impl Fn(f64) -> bool) -> Self {
        let mut thresholds = changes(candidates, &is_high).into_iter();
        let first = thresholds.next().unwrap_or(f64::INFINITY);
        Self::new(column, first, is_high(f64::NAN)).with_later(thresholds.collect())
    }

    pub fn with_later(self, thresholds: Vec<f64>) -> Self {
        Self { later: (!thresholds.is_empty()).then(|| Arc::new(thresholds)), ..self }
    }

    pub fn check_column(column: usize, n_columns: usize) -> Result<()> {
        let requirement = "less than the number of columns";
        check::that(column < n_columns, "a column", requirement, column as f64).map(drop)
    }

    /// The same check for a `column` that may be negative.
    pub fn column_of(column: i64, n_columns: usize) -> Result<usize> {
        check::non_negative("a column", column as f64)?;
        let column = column.try_into().unwrap_or(usize::MAX);
        Self::check_column(column, n_columns).map(|()| column)
    }

    #[inline(always)]
    pub fn column(&self) -> usize {
        self.column as usize
    }

    pub fn with_column(&self, column: usize) -> Self {
        Self { column: column as u32, ..self.clone() }
    }

    #[inline(always)]
    pub fn has_one_threshold(&self) -> bool {
        self.later.is_none()
    }

    pub fn thresholds(&self) -> impl Iterator<Item = f64> {
        [self.threshold].into_iter().chain(self.later().iter().copied())
    }

    /// The least threshold above a `value`, or else ∞.
    #[inline]
    pub fn next_threshold(&self, value: f64) -> f64 {
        let later = self.later().get(self.later().partition_point(|&own| own <= value));
        if self.threshold > value {
            self.threshold
        } else {
            later.copied().unwrap_or(f64::INFINITY)
        }
    }

    #[inline]
    fn later(&self) -> &[f64] {
        self.later.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline(always)]
    pub fn is_high(&self, value: f64) -> bool {
        let is_past_first = (value >= self.threshold) | (value.is_nan() & self.missing_is_high);
        match &self.later {
            None => is_past_first,
            Some(later) => is_past_first ^ (later.partition_point(|&own| own <= value) % 2 == 1),
        }
    }

    #[inline(always)]
    pub fn child(&self, is_high: bool) -> usize {
        self.children[usize::from(is_high)] as usize
    }
}

/// The `candidates` at which a `test` of rising numbers changes its answer, starting from "no".
/// The first is −∞ if it holds from the start.
pub(super) fn changes(mut candidates: Vec<f64>, test: impl Fn(f64) -> bool) -> Vec<f64> {
    candidates.push(f64::NEG_INFINITY);
    sort_values(&mut candidates);
    let mut held = false;
    candidates.retain(|&at| at < f64::INFINITY && std::mem::replace(&mut held, test(at)) != held);
    candidates
}

/// One side of the split at some place in a tree.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub split: usize,
    pub is_high: bool,
}

/// Its nodes are the splits and then the leaves, and the first is the root. Every other split has
/// one parent, which comes before it. Several splits may share a leaf.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub splits: Vec<Split>,
    pub leaves: Vec<f64>,
}

impl Tree {
    /// No threshold is NaN.
    pub fn new(mut splits: Vec<Split>, leaves: Vec<f64>) -> Result<Self> {
        check::count("a tree's number of leaves", leaves.len())?;
        for &leaf in &leaves {
            check::that(leaf.is_finite(), "the value of a rule or a leaf", "finite", leaf)?;
        }
        let n_nodes = splits.len() + leaves.len();
        // It is 0 for a split that has no parent so far.
        let mut depths = vec![0; splits.len()];
        for (place, split) in splits.iter_mut().enumerate() {
            let depth = depths[place] + 1;
            check::that(place == 0 || depth > 1, "a split", "the child of another", place as f64)?;
            check::limit("splits on the way to a leaf", &[depth], MAX_DEPTH)?;
            for child in split.children.map(|child| child as usize) {
                let is_free =
                    depths.get_mut(child).is_none_or(|own| std::mem::replace(own, depth) == 0);
                let holds = is_free && (place + 1..n_nodes).contains(&child);
                check::that(
                    holds,
                    "a child",
                    "a leaf, or a later split with no other parent",
                    child as f64,
                )?;
            }
            if split.threshold == f64::INFINITY {
                split.threshold = f64::NEG_INFINITY;
                split.children.reverse();
                split.missing_is_high ^= true;
            }
        }
        Ok(Self { splits, leaves })
    }

    /// The tree that gives `value` to a row that takes the given side of every split, and else 0.
    pub fn chain(tests: Vec<(Split, bool)>, value: f64) -> Result<Self> {
        let zero = tests.len() as u32 + 1;
        let link = |((split, is_high), next): ((Split, bool), u32)| Split {
            children: if is_high { [zero, next] } else { [next, zero] },
            ..split
        };
        Self::new(tests.into_iter().zip(1..).map(link).collect(), vec![value, 0.0])
    }

    pub fn negated(&self) -> Self {
        Self { leaves: self.leaves.iter().map(|leaf| 0.0 - leaf).collect(), ..self.clone() }
    }

    /// Thresholds are rounded up, so that every value of `G` keeps its leaf.
    pub fn cast<G: Float>(&self) -> Result<Self> {
        let round = |threshold| G::at_least(threshold).widen();
        let split = |split: &Split| {
            let thresholds = split.thresholds().map(round).collect();
            let rounded = Split::of_test(split.column(), thresholds, |value| split.is_high(value));
            Split { children: split.children, ..rounded }
        };
        let leaves = self.leaves.iter().map(|&leaf| cast_number(leaf).map(G::widen));
        Self::new(self.splits.iter().map(split).collect(), leaves.collect::<Result<_>>()?)
    }

    /// The place among the leaves of the one for a row that has `value_of` each column.
    #[inline(always)]
    pub fn leaf(&self, value_of: impl Fn(usize) -> f64) -> usize {
        let mut node = 0;
        while let Some(split) = self.splits.get(node) {
            node = split.child(split.is_high(value_of(split.column())));
        }
        node - self.splits.len()
    }

    /// Whether it tests more than one column.
    pub fn is_joint(&self) -> bool {
        self.splits.windows(2).any(|pair| pair[0].column != pair[1].column)
    }

    /// Visits each path to a leaf that is not 0, with that leaf's value.
    pub(super) fn for_each_path(&self, mut visit: impl FnMut(&[Branch], f64)) {
        let (mut path, mut node) = (Vec::new(), 0);
        loop {
            while let Some(split) = self.splits.get(node) {
                path.push(Branch { split: node, is_high: false });
                node = split.child(false);
            }
            match self.leaves[node - self.splits.len()] {
                0.0 => {}
                value => visit(&path, value),
            }
            let Some(turn) = path.iter().rposition(|branch| !branch.is_high) else { return };
            path.truncate(turn + 1);
            path[turn].is_high = true;
            node = self.splits[path[turn].split].child(true);
        }
    }
}
