//! The trees of a multiclass model, and the comparison of two classes on one row.
//!
//! The trees of all classes are stored once, class after class, in a single [`Forest`]. The forest
//! supplies the threat model and the categories, but the sum of all its trees has no meaning.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::link::Link;
use crate::error::Result;
use crate::models::trees::branch_and_bound::QuantisedForest;
use crate::models::trees::forest::{Forest, ForestMetadata};
use crate::models::trees::tree::Tree;
use crate::threat::Attacker;

/// Multiples of `1 / EXACT_RANGE` whose magnitudes total less than `EXACT_RANGE` need at most 24
/// bits, so they add up without rounding even in `f32`.
const EXACT_RANGE: f64 = 4096.0;

/// The score of one class, as an importer has read it.
pub(crate) struct ClassTrees {
    pub intercept: f64,
    pub trees: Vec<Tree>,
    /// An upper bound on the difference between the exact sum of the leaves and either the
    /// library's score or our own sum in `f64`, and on the difference between those two.
    pub score_error: f64,
}

/// How the original library gets from the leaves to a class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LibraryArithmetic {
    pub link: Link,
    /// The unit roundoff of the library's float type.
    pub unit_roundoff: f64,
    /// Whether the library only adds the leaf values. XGBoost's `dart` also multiplies by a weight,
    /// so two classes with the same weighted leaves may still get different scores.
    pub only_adds: bool,
}

/// A tree ensemble with a score for each class, and the threat model under which it is certified.
#[derive(Debug)]
pub(crate) struct MulticlassEnsemble {
    pub(super) forest: Forest,
    /// For each class, its range of trees. The first is a single leaf that holds the intercept.
    pub(super) class_ranges: Vec<Range<usize>>,
    /// For each class, its [`ClassTrees::score_error`].
    score_errors: Vec<f64>,
    arithmetic: LibraryArithmetic,
    /// The form of the trees that branch and bound uses, built on first use.
    quantised: OnceLock<QuantisedForest>,
}

impl MulticlassEnsemble {
    /// `categories` is as in [`ForestMetadata`].
    #[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only importers build one"))]
    pub fn new(
        classes: Vec<ClassTrees>,
        arithmetic: LibraryArithmetic,
        attacker: Attacker,
        categories: BTreeMap<usize, Vec<String>>,
    ) -> Result<Self> {
        let (mut all_trees, mut class_ranges, mut score_errors) = (vec![], vec![], vec![]);
        for ClassTrees { intercept, trees, score_error } in classes {
            let start = all_trees.len();
            all_trees.push(Tree::new(Vec::new(), vec![intercept])?);
            all_trees.extend(trees);
            class_ranges.push(start..all_trees.len());
            score_errors.push(score_error);
        }
        let metadata = ForestMetadata { categories, score_error: 0.0 };
        let forest = Forest::new(all_trees, 0.0, attacker, metadata)?;
        Ok(Self { forest, class_ranges, score_errors, arithmetic, quantised: OnceLock::new() })
    }

    /// The same trees under another threat model, or with other categories.
    pub(super) fn rebuilt(&self, attacker: Attacker, metadata: ForestMetadata) -> Result<Self> {
        attacker.check_n_classes(self.n_classes())?;
        Ok(Self {
            forest: Forest::new(self.forest.trees.clone(), 0.0, attacker, metadata)?,
            class_ranges: self.class_ranges.clone(),
            score_errors: self.score_errors.clone(),
            arithmetic: self.arithmetic,
            quantised: OnceLock::new(),
        })
    }

    pub(super) fn n_classes(&self) -> usize {
        self.class_ranges.len()
    }

    /// The indices in the forest of the trees of `class`.
    pub(super) fn trees_of(&self, class: usize) -> Range<usize> {
        self.class_ranges[class].clone()
    }

    pub(super) fn quantised(&self) -> &QuantisedForest {
        self.quantised.get_or_init(|| QuantisedForest::new(&self.forest))
    }

    /// The raw score of `class` for a row whose values are given by `value_of(column)`.
    pub(super) fn score(&self, class: usize, value_of: impl Fn(usize) -> f64 + Copy) -> f64 {
        self.leaves(class, value_of).sum()
    }

    /// The raw score of every class.
    pub(super) fn scores(&self, value_of: impl Fn(usize) -> f64 + Copy) -> Vec<f64> {
        (0..self.n_classes()).map(|class| self.score(class, value_of)).collect()
    }

    /// The terms of the score of `class`: its intercept, and the leaf that the row reaches in each
    /// of its trees.
    fn leaves(
        &self,
        class: usize,
        value_of: impl Fn(usize) -> f64 + Copy,
    ) -> impl Iterator<Item = f64> + Clone {
        let trees = &self.forest.trees[self.trees_of(class)];
        trees.iter().map(move |tree| tree.leaves[tree.leaf_index(value_of)])
    }

    /// The margin beyond which the library is certain to rank two `classes` in the order of their
    /// scores. It holds if the higher score is at least `floor`, and the lower at most `ceiling`.
    pub(super) fn tolerance(&self, classes: [usize; 2], floor: f64, ceiling: f64) -> f64 {
        let LibraryArithmetic { link, unit_roundoff, .. } = self.arithmetic;
        let error = self.score_errors[classes[0]] + self.score_errors[classes[1]];
        error + link.resolution(floor - error, ceiling + error, unit_roundoff)
    }

    /// Whether the library ranks the first of two `classes` above the second, on a row for which
    /// they have these `scores`. `None` if the answer depends on the library's rounding errors.
    pub(super) fn beats(
        &self,
        classes: [usize; 2],
        [first, second]: [f64; 2],
        value_of: impl Fn(usize) -> f64 + Copy,
    ) -> Option<bool> {
        if (first - second).abs() > self.tolerance(classes, first.max(second), first.min(second)) {
            return Some(first > second);
        }
        // Both libraries give a tie to the class with the lower index.
        (first == second && self.keeps_tie(classes, value_of)).then_some(classes[0] < classes[1])
    }

    /// Whether two `classes` that have equal scores are certain to be tied in the library too. This
    /// holds if they add the same numbers in the same order, or if neither sum is rounded.
    fn keeps_tie(&self, classes: [usize; 2], value_of: impl Fn(usize) -> f64 + Copy) -> bool {
        let [first, second] = classes.map(|class| self.leaves(class, value_of));
        let is_exact = |class: &usize| {
            let leaves = self.leaves(*class, value_of);
            leaves.clone().all(|leaf| (leaf * EXACT_RANGE).fract() == 0.0)
                && leaves.map(f64::abs).sum::<f64>() < EXACT_RANGE
        };
        self.arithmetic.only_adds && (first.eq(second) || classes.iter().all(is_exact))
    }
}

/// The class with the highest of the `scores`. A tie goes to the first class.
pub(super) fn top_class(scores: &[f64]) -> usize {
    (1..scores.len()).fold(0, |top, class| if scores[class] > scores[top] { class } else { top })
}
