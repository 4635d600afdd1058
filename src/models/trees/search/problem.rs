//! The choice of one move for each site, and what each choice leaves of each tree.
//!
//! The leaves below a branch lie side by side. So a site cuts the leaves of a tree into a few
//! *stretches*, each of which some set of its moves allows.

use std::ops::Range;

use super::moves::{Move, Rounding, Site};
use super::pruning::{OpenBranch, OpenTree, Pruned};
use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::numeric::order::sort_by_key;

/// Finding a run of moves takes about as long as so many visits.
const RUN_SIZE: usize = 8;

/// A site is known here by its place among the `variables`.
pub(super) struct Problem<'a> {
    pub fixed_harm: i64,
    /// The harm of each leaf.
    pub leaves: Vec<i64>,
    /// The leaves of each tree that depends on several sites.
    pub trees: Vec<Range<usize>>,
    /// Those that more branches test come first.
    pub variables: Vec<Variable<'a>>,
    pub moves: Vec<PricedMove>,
    /// Each is the stretches into which one site cuts one tree.
    links: Vec<Range<usize>>,
    pub stretches: Vec<Stretch>,
    /// Runs of moves, counted from the first of their site.
    runs: Vec<Range<usize>>,
    /// The most that the prices of a choice may add up to.
    pub budget: i64,
    pub prohibitive: i64,
    /// The work of making it, and of a pass over its stretches.
    pub size: usize,
}

pub(super) struct Variable<'a> {
    pub site: Site<'a>,
    pub moves: Range<usize>,
    /// The move that changes nothing, counted from its first.
    pub stay: usize,
    pub links: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct PricedMove {
    pub change: Move,
    pub price: i64,
    /// That of the trees which depend on this site alone.
    pub harm: i64,
}

pub(super) struct Stretch {
    pub leaves: Range<usize>,
    runs: Range<usize>,
}

impl<'a> Problem<'a> {
    /// `None` if it would be larger than `max_size`.
    pub fn new(
        forest: &'a Forest,
        row: Row<'_>,
        pruned: Pruned<'_>,
        round: Rounding,
        max_size: usize,
    ) -> Option<Self> {
        let Pruned { pricing, prohibitive, fixed_harm, leaves, trees, branches, .. } = pruned;
        let joint = trees.iter().filter(|tree| tree.is_joint);
        let mut problem = Self {
            fixed_harm,
            leaves,
            trees: joint.map(|tree| tree.leaves.clone()).collect(),
            variables: Vec::new(),
            moves: Vec::new(),
            links: Vec::new(),
            stretches: Vec::new(),
            runs: Vec::new(),
            budget: pricing.budget(),
            prohibitive,
            size: 0,
        };
        let mut by_site = vec![Vec::new(); forest.columns.len()];
        branches.iter().for_each(|branch| by_site[branch.site].push(branch));
        by_site.retain(|own| !own.is_empty());
        sort_by_key(&mut by_site, |own| -(own.len() as f64));

        let mut nest = Vec::new();
        for own in by_site {
            let site = Site::new(forest, row, forest.columns[own[0].site]);
            let splits = own.iter().filter(|branch| branch.is_high).map(|branch| branch.split);
            let (moves, stay) = site.moves(splits, pricing.limit, round);
            let (first_move, first_link) = (problem.moves.len(), problem.links.len());
            let priced =
                |change: Move| PricedMove { change, price: pricing.price(change.size), harm: 0 };
            problem.moves.extend(moves.into_iter().map(priced));
            for branches in own.chunk_by(|a, b| a.tree == b.tree) {
                problem.link(
                    site,
                    first_move,
                    &trees[branches[0].tree],
                    branches,
                    &mut nest,
                    max_size,
                )?;
            }
            let (moves, links) = (first_move..problem.moves.len(), first_link..problem.links.len());
            problem.variables.push(Variable { site, moves, stay, links });
        }
        // What buys two and a half edits buys only two, and the bound gains from knowing that.
        let unit =
            problem.moves.iter().fold(0, |unit, own| greatest_common_divisor(unit, own.price));
        problem.budget -= problem.budget.checked_rem(unit).unwrap_or(0);
        Some(problem)
    }

    #[inline]
    pub fn moves_of(&self, site: usize) -> &[PricedMove] {
        &self.moves[self.variables[site].moves.clone()]
    }

    #[inline]
    pub fn links_of(&self, site: usize) -> &[Range<usize>] {
        &self.links[self.variables[site].links.clone()]
    }

    /// The moves that allow a `stretch`.
    #[inline]
    pub fn runs_of(&self, stretch: &Stretch) -> &[Range<usize>] {
        &self.runs[stretch.runs.clone()]
    }

    /// Cuts a `tree` at the `branches` that test the latest site. The `nest` is room for those that
    /// hold the current leaf, each as the stretch from there to its end.
    fn link(
        &mut self,
        site: Site<'_>,
        first_move: usize,
        tree: &OpenTree,
        branches: &[&OpenBranch<'_>],
        nest: &mut Vec<Stretch>,
        max_size: usize,
    ) -> Option<()> {
        let first_stretch = self.stretches.len();
        self.runs.push(0..self.moves.len() - first_move);
        nest.push(Stretch {
            leaves: tree.leaves.clone(),
            runs: self.runs.len() - 1..self.runs.len(),
        });
        for branch in branches {
            self.cut(nest, branch.leaves.start);
            let outer = nest.last_mut().filter(|_| self.size <= max_size)?;
            outer.leaves.start = branch.leaves.end;
            let runs = self.narrow(outer.runs.clone(), site, first_move, branch);
            nest.push(Stretch { leaves: branch.leaves.clone(), runs });
        }
        self.cut(nest, tree.leaves.end);

        if tree.is_joint {
            self.links.push(first_stretch..self.stretches.len());
            return Some(());
        }
        for Stretch { leaves, runs } in self.stretches.drain(first_stretch..) {
            for place in self.runs[runs].iter().cloned().flatten() {
                self.moves[first_move + place].harm += self.leaves[leaves.start];
            }
        }
        Some(())
    }

    /// Turns all leaves of the `nest` before `position` into stretches.
    fn cut(&mut self, nest: &mut Vec<Stretch>, position: usize) {
        while let Some(Stretch { leaves, runs }) = nest.last() {
            let before = leaves.start..leaves.end.min(position);
            if !before.is_empty() {
                self.size +=
                    before.len() + self.runs[runs.clone()].iter().map(Range::len).sum::<usize>();
                self.stretches.push(Stretch { leaves: before, runs: runs.clone() });
            }
            if leaves.end > position {
                return;
            }
            nest.pop();
        }
    }

    /// The moves among some `runs` that take a `branch`, as new runs.
    fn narrow(
        &mut self,
        runs: Range<usize>,
        site: Site<'_>,
        first_move: usize,
        branch: &OpenBranch<'_>,
    ) -> Range<usize> {
        let (moves, first_run) = (&self.moves[first_move..], self.runs.len());
        for run in runs {
            let Range { mut start, end } = self.runs[run].clone();
            while start < end {
                let to = moves[start].change.to;
                let change = site.next_change(branch.split, to);
                let length = moves[start..end].partition_point(|own| own.change.to < change).max(1);
                if site.is_high(branch.split, to) == branch.is_high {
                    self.runs.push(start..start + length);
                }
                start += length;
                self.size += RUN_SIZE;
            }
        }
        first_run..self.runs.len()
    }
}

#[inline]
pub(super) fn greatest(values: &[i64]) -> i64 {
    values.iter().fold(i64::MIN, |greatest, &value| greatest.max(value))
}

fn greatest_common_divisor(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
