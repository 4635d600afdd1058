//! The part of each tree that one row can reach. Most trees become one leaf.

use std::ops::Range;

use super::layout::{CoarseTree, Layout};
use super::pricing::Pricing;
use crate::data::{Row, class_sign};
use crate::models::trees::forest::Forest;
use crate::models::trees::tree::Split;

pub(super) struct Pruned<'a> {
    pub pricing: Pricing,
    pub prohibitive: i64,
    /// That of the intercept, and of the trees that the attacker cannot change.
    pub fixed_harm: i64,
    /// The sum of that and the other trees' worst leaves.
    pub bound: i64,
    /// The harm of each leaf of those trees, in the order of a depth-first walk.
    pub leaves: Vec<i64>,
    pub trees: Vec<OpenTree>,
    /// In the same order.
    pub branches: Vec<OpenBranch<'a>>,
    /// The number of nodes that were visited.
    pub work: usize,
}

pub(super) struct OpenTree {
    pub leaves: Range<usize>,
    /// Whether it depends on several sites.
    pub is_joint: bool,
}

/// One side of a split of which both are within reach.
pub(super) struct OpenBranch<'a> {
    pub split: &'a Split,
    pub is_high: bool,
    pub site: usize,
    pub tree: usize,
    /// Those below it.
    pub leaves: Range<usize>,
}

/// A row's value in one column.
#[derive(Clone, Copy)]
struct Reach {
    value: f64,
    /// No move leads past these two.
    ends: [f64; 2],
    /// Whether it is a category that can be switched, of which the ends say nothing.
    may_switch: bool,
}

enum Step<'a> {
    /// Take a side of a split, for which its site has to pay at least this `price`.
    Enter {
        split: &'a Split,
        is_high: bool,
        price: i64,
    },
    Leave {
        branch: usize,
        earlier_price: i64,
    },
}

struct Walk<'a> {
    forest: &'a Forest,
    layout: &'a Layout,
    sign: i64,
    reaches: Vec<Reach>,
    /// What the path so far costs at each site, and what that leaves of the budget.
    prices: Vec<i64>,
    room: i64,
    steps: Vec<Step<'a>>,
    pruned: Pruned<'a>,
}

impl<'a> Pruned<'a> {
    pub fn new(
        forest: &'a Forest,
        layout: &'a Layout,
        row: Row<'_>,
        class: usize,
        pricing: Pricing,
    ) -> Self {
        let mut cursor = row.cursor();
        let reach = |&column: &usize| {
            let (value, rules) = (cursor.advance_to(column), forest.attacker().column(column));
            let limit = if rules.group().is_some() { f64::INFINITY } else { pricing.limit };
            // The factor covers the rounding of whole moves.
            let distance = |rising| match rules.unit_move(rising) {
                0.0 => 0.0,
                unit => (limit * unit * (1.0 + 8.0 * f64::EPSILON)).next_up(),
            };
            let ends = [(value - distance(false)).next_down(), (value + distance(true)).next_up()];
            Reach { value, ends, may_switch: forest.is_category(column) && !rules.is_frozen() }
        };
        let sign = -class_sign(class) as i64;
        let mut walk = Walk {
            forest,
            layout,
            sign,
            reaches: forest.columns.iter().map(reach).collect(),
            prices: vec![0; forest.columns.len()],
            room: pricing.budget(),
            steps: Vec::new(),
            pruned: Self {
                pricing,
                prohibitive: layout.prohibitive,
                fixed_harm: sign * layout.intercept,
                bound: 0,
                leaves: Vec::new(),
                trees: Vec::new(),
                branches: Vec::new(),
                work: forest.columns.len() + layout.trees.len(),
            },
        };
        layout.trees.iter().for_each(|tree| walk.add(tree));
        walk.pruned.bound += walk.pruned.fixed_harm;
        walk.pruned
    }
}

impl<'a> Walk<'a> {
    fn add(&mut self, tree: &'a CoarseTree) {
        let (first_leaf, first_branch) = (self.pruned.leaves.len(), self.pruned.branches.len());
        let mut next = Some(0);
        while let Some(node) = next {
            self.descend(tree, node);
            next = self.next_branch();
        }

        let Pruned { fixed_harm, bound, leaves, trees, branches, .. } = &mut self.pruned;
        let worst = leaves[first_leaf..].iter().fold(i64::MIN, |worst, &harm| worst.max(harm));
        if leaves[first_leaf..].iter().all(|&harm| harm == worst) {
            *fixed_harm += worst;
            leaves.truncate(first_leaf);
            branches.truncate(first_branch);
        } else {
            *bound += worst;
            let is_joint =
                branches[first_branch..].windows(2).any(|two| two[0].site != two[1].site);
            trees.push(OpenTree { leaves: first_leaf..leaves.len(), is_joint });
        }
    }

    /// Follows the row to a leaf, or to a split that it can cross.
    #[inline]
    fn descend(&mut self, tree: &'a CoarseTree, mut node: usize) {
        while let Some(split) = tree.splits.get(node) {
            self.pruned.work += 1;
            let Reach { value, ends: [least, greatest], may_switch } = self.reaches[split.column()];
            let is_high = split.is_high(value);
            let is_near = (least < split.threshold) & (split.threshold <= greatest);
            if (is_near | may_switch | !split.has_one_threshold())
                && let Some(price) = self.price_of_crossing(split, value)
            {
                self.steps.push(Step::Enter { split, is_high: !is_high, price });
                return self.steps.push(Step::Enter { split, is_high, price: 0 });
            }
            node = split.child(is_high);
        }
        self.pruned.leaves.push(self.sign * tree.leaves[node - tree.splits.len()]);
    }

    /// `None` if the attacker cannot afford it, beside the path so far.
    fn price_of_crossing(&self, split: &Split, value: f64) -> Option<i64> {
        let (place, pricing) = (split.column(), self.pruned.pricing);
        let size = self.forest.size_of_crossing(self.forest.columns[place], split, value)?;
        let price = (size <= pricing.limit).then(|| pricing.price(size))?;
        (price <= self.room + self.prices[self.layout.sites[place]]).then_some(price)
    }

    /// The node at which the walk goes on.
    #[inline]
    fn next_branch(&mut self) -> Option<usize> {
        loop {
            let (position, branch) = (self.pruned.leaves.len(), self.pruned.branches.len());
            match self.steps.pop()? {
                Step::Enter { split, is_high, price } => {
                    let (site, tree) = (self.layout.sites[split.column()], self.pruned.trees.len());
                    let leaves = position..position;
                    self.pruned.branches.push(OpenBranch { split, is_high, site, tree, leaves });
                    let earlier_price = self.prices[site];
                    self.steps.push(Step::Leave { branch, earlier_price });
                    self.set_price(site, earlier_price.max(price));
                    return Some(split.child(is_high));
                }
                Step::Leave { branch, earlier_price } => {
                    self.pruned.branches[branch].leaves.end = position;
                    self.set_price(self.pruned.branches[branch].site, earlier_price);
                }
            }
        }
    }

    fn set_price(&mut self, site: usize, price: i64) {
        self.room += std::mem::replace(&mut self.prices[site], price) - price;
    }
}
