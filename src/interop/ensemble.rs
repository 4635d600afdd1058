//! From a library's nodes to a model.

use std::collections::BTreeMap;

use crate::classifier::Cast;
use crate::data::{Label, check_n_columns};
use crate::error::{Error, Result, check};
use crate::models::trees::{Forest, RobustTrees, Setup, Split, Tree};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::vector::largest_magnitude;
use crate::threat::Attacker;

/// In all trees together.
const MAX_NODES: u64 = 1 << 24;

pub(super) enum Node {
    Leaf(f64),
    /// With the low child and the high one, in the library's numbering.
    Split(Split, [i64; 2]),
}

pub(super) struct Ensemble {
    pub n_columns: usize,
    pub column_names: Option<Vec<String>>,
    pub categories: BTreeMap<usize, Vec<String>>,
    pub intercept: f64,
    trees: Vec<Tree>,
    n_nodes: usize,
}

impl Ensemble {
    pub fn new(n_columns: usize, intercept: f64) -> Result<Self> {
        check::count("the number of columns", n_columns)?;
        check_n_columns(0, n_columns)?;
        let (column_names, categories, trees) = Default::default();
        Ok(Self { n_columns, column_names, categories, intercept, trees, n_nodes: 0 })
    }

    /// Adds a tree of `n_nodes`, of which the first is the root. Only those that it leads to are
    /// `read`, as a library may leave others behind when it prunes.
    pub fn add_tree(
        &mut self,
        n_nodes: usize,
        mut read: impl FnMut(usize) -> Result<Node>,
    ) -> Result<()> {
        self.n_nodes =
            self.n_nodes.saturating_add(check::count("a tree's number of nodes", n_nodes)?);
        check::limit("nodes in the trees so far", &[self.n_nodes], MAX_NODES)?;
        let (mut splits, mut leaves) = (Vec::<Split>::new(), Vec::new());
        let (mut is_read, mut parents_of_leaves) = (vec![false; n_nodes], Vec::new());
        // Each node, with its parent's place and the side of that on which it hangs.
        let mut pending = vec![(0_i64, None::<(usize, usize)>)];
        while let Some((node, parent)) = pending.pop() {
            let is_read = usize::try_from(node).ok().and_then(|node| is_read.get_mut(node));
            let is_new = is_read.is_some_and(|is_read| !std::mem::replace(is_read, true));
            check::that(
                is_new,
                "a child",
                "a node of its tree that has no other parent",
                node as f64,
            )?;
            match read(node as usize)? {
                Node::Leaf(value) => {
                    leaves.push(value);
                    parents_of_leaves.extend(parent);
                }
                Node::Split(split, children) => {
                    let place = splits.len();
                    splits.push(split);
                    if let Some((parent, side)) = parent {
                        splits[parent].children[side] = place as u32;
                    }
                    pending.extend([1, 0].map(|side| (children[side], Some((place, side)))));
                }
            }
        }
        for (node, (parent, side)) in (splits.len() as u32..).zip(parents_of_leaves) {
            splits[parent].children[side] = node;
        }
        self.trees.push(Tree::new(splits, leaves)?);
        Ok(())
    }

    /// The library adds the trees in their order, in the float type `Sum`.
    pub fn into_model<Sum: Float, F: Float, L: Label>(
        self,
        classes: [L; 2],
    ) -> Result<RobustTrees<F, L>> {
        let score_error = self.score_error::<Sum>()?;
        let Self { n_columns, column_names, categories, intercept, trees, .. } = self;
        let attacker = Attacker::new::<f64>(&Lp::INFINITY.into(), n_columns)?;
        let forest = Forest::new(trees, intercept, attacker, Setup { categories, score_error })?;
        let model = RobustTrees::<f64, L>::new(forest, classes)?.cast_to::<F>()?;
        column_names.map_or(Ok(model.clone()), |names| model.with_column_names(names))
    }

    /// Each addition errs by half a unit in the last place of a partial sum, with the intercept
    /// added first or last. A few more roundings cover a tree's weight, the logarithm of a prior,
    /// and a probability that is compared with 1/2.
    fn score_error<Sum: Float>(&self) -> Result<f64> {
        const FURTHER_ROUNDINGS: f64 = 4.0;
        let (base, unit) = (self.intercept.abs(), Sum::epsilon().widen() / 2.0);
        let (mut partial, mut total) = (base, 2.0 * FURTHER_ROUNDINGS * (1.0 + base));
        for tree in &self.trees {
            let largest = largest_magnitude(&tree.leaves);
            partial += largest;
            total += partial + FURTHER_ROUNDINGS * (base + largest);
        }
        // Earlier errors enlarge the partial sums.
        let error = unit * total * libm::exp(2.0 * unit * self.trees.len() as f64);
        match Sum::nearest(partial + error).is_finite() {
            true => Ok(error),
            false => {
                Err(Error::Overflow { what: "the sum of the trees' largest leaves", row: None })
            }
        }
    }
}

/// The least `f64` that rounds to an `f32` of at least this `value`.
pub(super) fn least_rounding_to(value: f32) -> f64 {
    let halfway = f64::from(value.next_down()).midpoint(value.into());
    if halfway as f32 >= value { halfway } else { halfway.next_up() }
}
