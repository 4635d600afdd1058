//! A node of a branch-and-bound search that maximises the smallest of several objectives.
//!
//! Each objective has its own [`SearchNode`], with its own dual solution and bound. All of them
//! have the same variables and the same remaining candidates. With a single objective, a joint node
//! behaves exactly like its one part.

use super::node::SearchNode;

/// A subproblem of the search, with one part for each objective. There is at least one part.
#[derive(Clone)]
pub(super) struct JointNode<'a> {
    pub parts: Vec<SearchNode<'a>>,
}

impl JointNode<'_> {
    /// An upper bound on the smallest objective, for every feasible assignment in this node.
    pub fn bound(&self) -> i64 {
        self.parts.iter().fold(i64::MAX, |bound, part| bound.min(part.bound))
    }

    pub fn n_variables(&self) -> usize {
        self.parts[0].domains.len()
    }

    /// The candidate of each variable, once all variables are fixed.
    pub fn assignment(&self) -> Vec<usize> {
        self.parts[0].assignment()
    }

    /// Eliminates from every part the candidates that the part `source` has eliminated. Calls
    /// `on_change` with the index of each part that loses a candidate.
    pub fn share_eliminations(&mut self, source: usize, mut on_change: impl FnMut(usize)) {
        for index in 0..self.parts.len() {
            if let Ok([part, source]) = self.parts.get_disjoint_mut([index, source])
                && part.copy_eliminations(source)
            {
                on_change(index);
            }
        }
    }

    /// Branches on the variable where the trees disagree most. The part with the lowest bound is
    /// the nearest to pruning the node, so its two best candidates are the ones that are separated.
    ///
    /// Every part must have been swept since it last lost a candidate. Returns the two children, or
    /// `None` if every variable is fixed. The child with the best candidate comes last, so that a
    /// stack pops it first.
    ///
    /// Branching on the most tested variable instead leaves a few more radii inexact.
    pub fn branch(self) -> Option<[Self; 2]> {
        let lowest = self.parts.iter().min_by_key(|part| part.bound)?;
        let disagreement = |&variable: &usize| {
            let of_parts = self.parts.iter().map(|part| part.domains[variable].disagreement);
            of_parts.fold(0, i64::saturating_add)
        };
        let unfixed = (0..self.n_variables()).filter(|&index| !lowest.domains[index].is_fixed);
        let variable = unfixed.max_by_key(disagreement)?;
        let best_two = lowest.domains[variable].best_two;
        // Candidates from this index on go to one child, and earlier ones to the other.
        let split_point = (best_two[0] + best_two[1]).div_ceil(2);
        let mut children = [self.clone(), self];
        for (child, kept) in children.iter_mut().rev().zip(best_two) {
            for part in &mut child.parts {
                part.keep_side(variable, split_point, kept < split_point);
            }
        }
        Some(children)
    }
}
