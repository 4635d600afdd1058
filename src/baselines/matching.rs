//! Finds a minimum vertex cover of a dense bipartite graph from a maximum matching (König's
//! theorem). The pruned nearest-neighbour baseline uses it to choose which rows to drop.

const WORD_BITS: usize = u64::BITS as usize;

/// A set of vertices on the right side of the bipartite graph, with one bit for each vertex.
#[derive(Clone)]
pub(super) struct VertexSet(Vec<u64>);

impl VertexSet {
    pub fn from_fn(count: usize, contains: impl Fn(usize) -> bool) -> Self {
        let mut words = vec![0; count.div_ceil(WORD_BITS)];
        for vertex in (0..count).filter(|&vertex| contains(vertex)) {
            words[vertex / WORD_BITS] |= 1 << (vertex % WORD_BITS);
        }
        Self(words)
    }

    fn contains(&self, vertex: usize) -> bool {
        self.0[vertex / WORD_BITS] >> (vertex % WORD_BITS) & 1 == 1
    }

    /// Returns the lowest vertex that is in both `self` and `other`, and removes it from `self`.
    fn take_common(&mut self, other: &Self) -> Option<usize> {
        let index = self.0.iter().zip(&other.0).position(|(word, other)| word & other != 0)?;
        let bit = (self.0[index] & other.0[index]).trailing_zeros() as usize;
        self.0[index] &= !(1 << bit);
        Some(index * WORD_BITS + bit)
    }
}

/// Whether each vertex of either side is in the cover.
pub(super) struct VertexCover {
    pub left: Vec<bool>,
    pub right: Vec<bool>,
}

/// Returns a minimum vertex cover. `neighbours[left]` is the set of right vertices adjacent to a
/// left vertex, and `n_right` is the number of right vertices.
///
/// The matching is found by the Pothen–Fan algorithm. Each phase searches for disjoint augmenting
/// paths and visits every vertex at most once, so with bit sets it costs about
/// `n_left × n_right / 64` operations.
pub(super) fn minimum_vertex_cover(neighbours: &[VertexSet], n_right: usize) -> VertexCover {
    let all_right = VertexSet::from_fn(n_right, |_| true);
    let mut matching =
        BipartiteMatching { partner: vec![None; n_right], unmatched: all_right.clone() };
    let mut unmatched_left: Vec<usize> = (0..neighbours.len()).collect();
    let unvisited = loop {
        let mut unvisited = all_right.clone();
        let n_unmatched_before = unmatched_left.len();
        unmatched_left.retain(|&root| !matching.augment(root, neighbours, &mut unvisited));
        if unmatched_left.len() == n_unmatched_before {
            break unvisited;
        }
    };
    // König's construction: the cover holds the right vertices that the last, unsuccessful phase
    // visited, and the left partners of the right vertices that it did not visit.
    let right: Vec<bool> = (0..n_right).map(|vertex| !unvisited.contains(vertex)).collect();
    let mut left = vec![false; neighbours.len()];
    for (partner, &is_covered) in matching.partner.iter().zip(&right) {
        partner.iter().for_each(|&partner| left[partner] = !is_covered);
    }
    VertexCover { left, right }
}

struct BipartiteMatching {
    /// For each right vertex, the left vertex that it is matched to.
    partner: Vec<Option<usize>>,
    /// The right vertices that have no partner.
    unmatched: VertexSet,
}

impl BipartiteMatching {
    /// Searches depth-first for an augmenting path from the unmatched left vertex `root`. If there
    /// is one, updates the matching along it and returns `true`. The search passes only through
    /// right vertices in `unvisited`, and removes them from that set.
    fn augment(
        &mut self,
        root: usize,
        neighbours: &[VertexSet],
        unvisited: &mut VertexSet,
    ) -> bool {
        // Each left vertex on the current path, with the right vertex that it would be matched to.
        let mut path: Vec<(usize, usize)> = Vec::new();
        let mut current = root;
        loop {
            if let Some(end) = self.unmatched.take_common(&neighbours[current]) {
                for (left, right) in path.into_iter().chain([(current, end)]) {
                    self.partner[right] = Some(left);
                }
                return true;
            }
            let next = unvisited.take_common(&neighbours[current]);
            if let Some((right, partner)) =
                next.and_then(|right| Some((right, self.partner[right]?)))
            {
                path.push((current, right));
                current = partner;
            } else if let Some((previous, _)) = path.pop() {
                current = previous;
            } else {
                return false;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn cover_size_matches_brute_force() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..500 {
            let (n_left, n_right) = (rng.random_range(0..10), rng.random_range(0..80));
            let density = rng.random_range(0.0..3.0) / (n_right + 3) as f64;
            let edges = ndarray::Array2::from_shape_simple_fn((n_left, n_right), || {
                rng.random_bool(density)
            });
            let sets: Vec<_> = edges
                .outer_iter()
                .map(|row| VertexSet::from_fn(n_right, |right| row[right]))
                .collect();
            let VertexCover { left, right } = minimum_vertex_cover(&sets, n_right);
            assert!(edges.indexed_iter().all(|((l, r), &edge)| !edge || left[l] || right[r]));

            // `chosen` is a bit mask of left vertices. The cover also needs the right end of every
            // edge that they miss.
            let size_given_left = |chosen: usize| {
                let is_needed =
                    |&r: &usize| (0..n_left).any(|l| edges[(l, r)] && chosen >> l & 1 == 0);
                chosen.count_ones() as usize + (0..n_right).filter(is_needed).count()
            };
            let minimum = (0..1 << n_left).map(size_given_left).min();
            assert_eq!(Some(left.iter().chain(&right).filter(|&&is_in| is_in).count()), minimum);
        }
    }
}
