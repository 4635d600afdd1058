//! The worst row within reach, by branch and bound.
//!
//! A *box* gives each column a span of values, and stands for its point nearest to the row. The sum
//! of each tree's worst leaf in a box bounds the harm that any of its points does. The search cuts
//! the box at a split that it leaves open, and goes on in the more promising half until every tree
//! is decided. It then tries the other halves, for as long as its budget of work lasts.

use super::forest::{FixedTree, Forest};
use super::tree::{Split, Tree};
use crate::additive::worst_edits;
use crate::data::{ClassIndex, Row, Rows};
use crate::error::Result;
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{Attacker, Edit};

/// After so many visits to nodes, no other half is tried.
const MAX_WORK: usize = 1 << 15;

/// The least and the greatest value that a column may take. Both are NaN for a missing one.
type Span = [f64; 2];

impl Forest {
    pub fn attacks<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Vec<Edit<f64>>>> {
        self.attacker().check_rows(rows)?;
        let layout = Layout::new(self);
        rows.try_map_costly_rows(self.work_per_row(), |index, row| {
            row.check_not_infinite(index)?;
            Ok(layout.worst_edits::<F>(row, classes[index].into(), eps))
        })
    }
}

/// What the attacks on all rows share.
struct Layout<'a> {
    forest: &'a Forest,
    /// Those that the trees test, with the rest of their one-hot groups, in rising order.
    columns: Vec<usize>,
    /// Their splits name places among those columns.
    trees: Vec<FixedTree>,
    /// The trees that test each of those columns.
    readers: Vec<Vec<usize>>,
}

impl<'a> Layout<'a> {
    /// Without joint trees there is nothing to search.
    fn new(forest: &'a Forest) -> Self {
        let mut layout =
            Self { forest, columns: Vec::new(), trees: Vec::new(), readers: Vec::new() };
        if forest.joint.is_empty() {
            return layout;
        }
        let levels = forest.attacker().groups.iter().flat_map(|group| &group.columns);
        layout.columns = forest.columns.iter().chain(levels).copied().collect();
        layout.columns.sort_unstable();
        layout.columns.dedup();
        layout.readers = vec![Vec::new(); layout.columns.len()];
        for (place, tree) in forest.trees.iter().enumerate() {
            let renumber = |split: &Split| split.with_column(layout.place_of(split.column()));
            let splits: Vec<Split> = tree.splits.iter().map(renumber).collect();
            splits.iter().for_each(|split| layout.readers[split.column()].push(place));
            let tree = Tree { splits, leaves: tree.leaves.clone() };
            layout.trees.push(FixedTree::new(tree, forest.units()));
        }
        layout.readers.iter_mut().for_each(Vec::dedup);
        layout
    }

    /// The worst change that is found within `eps` to a `row` of `class`, by increasing column.
    fn worst_edits<F: Float>(&self, row: Row<'_>, class: usize, eps: f64) -> Vec<Edit<f64>> {
        let of_steps = worst_edits::<F>(&self.forest.steps, class, row, eps);
        if self.trees.is_empty() {
            return of_steps;
        }
        let attacker = self.forest.attacker();
        let size = attacker.allowed_size(class, eps);
        let levels = attacker.levels(row);
        let values: Vec<f64> = self.columns.iter().map(|&column| row.value(column)).collect();
        let span = |(&column, &value): (&usize, &f64)| match attacker.column(column).group() {
            _ if value.is_nan() => [value; 2],
            Some(group) if !may_switch(attacker, group, &levels, size) => [value; 2],
            _ => attacker.reach::<F>(column, value, size),
        };
        let spans = self.columns.iter().zip(&values).map(span).collect();
        let round_down = |value: f64| F::at_most(value).widen();
        Search::new(self, class, size, values, spans, round_down).improve_on(of_steps)
    }

    fn place_of(&self, column: usize) -> usize {
        self.columns.partition_point(|&other| other < column)
    }
}

/// `levels` are the row's, by increasing group.
fn may_switch(attacker: &Attacker, group: usize, levels: &[(usize, usize)], size: f64) -> bool {
    let own = levels.binary_search_by_key(&group, |&(group, _)| group).ok();
    attacker.groups[group].cost <= size
        && own.is_none_or(|own| attacker.column(levels[own].1).may_leave())
}

/// What one tree can do within a box.
#[derive(Clone, Copy, Default)]
struct Outlook {
    worst: i128,
    /// How much less its mildest leaf harms.
    spread: i128,
    /// Its first split that has the box on both sides.
    open_split: Option<Split>,
}

/// How to take back one change to the box.
enum Undo {
    Span(usize, Span),
    Outlook(usize, Outlook),
}

/// A half that is yet to be tried.
struct Postponed {
    trail_length: usize,
    /// The place in the order of the tree that was cut.
    turn: usize,
    split: Split,
    is_high: bool,
}

struct Search<'a> {
    layout: &'a Layout<'a>,
    class: usize,
    size: f64,
    round_down: fn(f64) -> f64,
    values: Vec<f64>,
    spans: Vec<Span>,
    outlooks: Vec<Outlook>,
    /// The sum of the trees' worst leaves.
    bound: i128,
    trail: Vec<Undo>,
    work: usize,
    pending_nodes: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(
        layout: &'a Layout<'a>,
        class: usize,
        size: f64,
        values: Vec<f64>,
        spans: Vec<Span>,
        round_down: fn(f64) -> f64,
    ) -> Self {
        let (outlooks, trail, pending_nodes) = Default::default();
        let mut search = Self {
            layout,
            class,
            size,
            round_down,
            values,
            spans,
            outlooks,
            bound: 0,
            trail,
            work: 0,
            pending_nodes,
        };
        search.outlooks = (0..layout.trees.len()).map(|tree| search.outlook(tree)).collect();
        search.bound = search.outlooks.iter().map(|outlook| outlook.worst).sum();
        search
    }

    /// The most harmful of the `known` attack, no attack, and those that the search finds.
    fn improve_on(mut self, known: Vec<Edit<f64>>) -> Vec<Edit<f64>> {
        let [idle, of_known] = [&[], &known[..]].map(|edits| self.harm_of(edits));
        let (mut best, mut to_beat) =
            if of_known > idle { (known, of_known) } else { (Vec::new(), idle) };
        let mut order: Vec<usize> = (0..self.outlooks.len()).collect();
        sort_by_key(&mut order, |&tree| -self.outlooks[tree].spread as f64);

        let (mut postponed, mut turn, mut is_feasible) = (Vec::new(), 0, true);
        loop {
            while is_feasible && self.bound > to_beat {
                let Some(&tree) = order.get(turn) else {
                    (best, to_beat) = (self.edits(), self.bound);
                    break;
                };
                let Outlook { spread: 1.., open_split: Some(split), .. } = self.outlooks[tree]
                else {
                    turn += 1;
                    continue;
                };
                let (trail_length, is_high) = (self.trail.len(), self.better_half(split));
                postponed.push(Postponed { trail_length, turn, split, is_high: !is_high });
                is_feasible = self.cut(split, is_high);
            }
            let Some(half) = postponed.pop().filter(|_| self.work < MAX_WORK) else { return best };
            self.rewind(half.trail_length);
            (turn, is_feasible) = (half.turn, self.cut(half.split, half.is_high));
        }
    }

    /// Whether the high half has the greater bound. A tie goes to the one that needs no move.
    fn better_half(&mut self, split: Split) -> bool {
        let stay = split.is_high(self.nearest(split.column()));
        let [staying, moving] = [stay, !stay].map(|is_high| {
            let trail_length = self.trail.len();
            let bound = self.cut(split, is_high).then_some(self.bound);
            self.rewind(trail_length);
            bound
        });
        stay != (moving > staying)
    }

    /// Keeps one side of an open `split`, and says whether the attacker can get there.
    fn cut(&mut self, split: Split, is_high: bool) -> bool {
        let (layout, place) = (self.layout, split.column());
        let attacker = layout.forest.attacker();
        let rules = attacker.column(layout.columns[place]);
        let ([low, high], before) = (self.spans[place], self.nearest(place));
        let end = rules.beyond(split.threshold, is_high);
        self.narrow(place, if is_high { [end, high] } else { [low, (self.round_down)(end)] });

        // A level that is on turns the others off.
        for &column in rules
            .group()
            .filter(|_| is_high)
            .map_or(&[][..], |group| &attacker.groups[group].columns)
        {
            let other = layout.place_of(column);
            if other != place && self.spans[other][1] > 0.0 {
                self.narrow(other, [0.0; 2]);
            }
        }
        layout.forest.steps.knapsack.lp == Lp::INFINITY || self.nearest(place) == before || {
            self.work += self.spans.len();
            attacker.affords(&self.edits(), self.size)
        }
    }

    fn narrow(&mut self, place: usize, span: Span) {
        self.trail.push(Undo::Span(place, std::mem::replace(&mut self.spans[place], span)));
        for &tree in &self.layout.readers[place] {
            if self.outlooks[tree].spread > 0 {
                let outlook = self.outlook(tree);
                let before = self.set_outlook(tree, outlook);
                self.trail.push(Undo::Outlook(tree, before));
            }
        }
    }

    fn rewind(&mut self, trail_length: usize) {
        while self.trail.len() > trail_length {
            match self.trail.pop() {
                Some(Undo::Span(place, span)) => self.spans[place] = span,
                Some(Undo::Outlook(tree, outlook)) => drop(self.set_outlook(tree, outlook)),
                None => {}
            }
        }
    }

    fn set_outlook(&mut self, tree: usize, outlook: Outlook) -> Outlook {
        self.bound += outlook.worst - self.outlooks[tree].worst;
        std::mem::replace(&mut self.outlooks[tree], outlook)
    }

    fn outlook(&mut self, tree: usize) -> Outlook {
        let own @ FixedTree { tree: Tree { splits, .. }, .. } = &self.layout.trees[tree];
        let (mut mildest, mut worst, mut open_split) = (i128::MAX, i128::MIN, None);
        self.pending_nodes.push(0);
        while let Some(mut node) = self.pending_nodes.pop() {
            while let Some(split) = splits.get(node) {
                let [least, greatest] = self.spans[split.column()].map(|end| split.is_high(end));
                if least != greatest {
                    open_split.get_or_insert(*split);
                    self.pending_nodes.push(split.child(greatest));
                }
                node = split.child(least);
                self.work += 1;
            }
            let harm = own.harm(self.class, node - splits.len());
            (mildest, worst) = (mildest.min(harm), worst.max(harm));
        }
        Outlook { worst, spread: worst - mildest, open_split }
    }

    fn nearest(&self, place: usize) -> f64 {
        let [low, high] = self.spans[place];
        self.values[place].max(low).min(high)
    }

    /// Those that lead to the box's nearest point.
    fn edits(&self) -> Vec<Edit<f64>> {
        let edit = |(place, &column): (usize, &usize)| Edit {
            column,
            from: self.values[place],
            to: self.nearest(place),
        };
        let edits = self.layout.columns.iter().enumerate().map(edit);
        edits.filter(|edit| edit.from != edit.to && !edit.from.is_nan()).collect()
    }

    fn harm_of(&self, edits: &[Edit<f64>]) -> i128 {
        let mut values = self.values.clone();
        edits.iter().for_each(|edit| values[self.layout.place_of(edit.column)] = edit.to);
        let harm = |own: &FixedTree| own.harm(self.class, own.tree.leaf(|place| values[place]));
        self.layout.trees.iter().map(harm).sum()
    }
}
