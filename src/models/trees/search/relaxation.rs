//! Setting the tolls of one site at a time.
//!
//! An update makes a site's trees agree on the worth of its moves. That is block coordinate descent
//! on the dual of the linear programme, by Globerson and Jaakkola's star update. Tolls that are
//! prohibitive for all moves but one turn the same steps into a local search.

use std::cmp::Reverse;
use std::ops::Range;

use super::node::{Domain, Node};
use super::problem::{PricedMove, Problem, greatest};

/// A look at a stretch takes about as long as so many at leaves or moves.
const STRETCH_WORK: usize = 8;

/// Room for the update of one site. Its lists have an entry for each move in the `span`.
pub(super) struct Relaxation<'a> {
    problem: &'a Problem<'a>,
    pub work: usize,
    site: usize,
    span: Range<usize>,
    /// For each link in turn, the best leaf that each move allows, but for the site's own toll.
    outlooks: Vec<i64>,
    /// The sum of those and of the move's own harm.
    totals: Vec<i64>,
    /// What each link is to collect on top of its outlook. `None` rules the move out.
    shares: Vec<Option<i64>>,
    /// For each stretch, its best leaf but for the site's own toll.
    best_leaves: Vec<i64>,
    /// The links' part of the bound.
    held: i64,
}

impl<'a> Relaxation<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let (span, outlooks, totals, shares, best_leaves) = Default::default();
        Self { problem, work: 0, site: 0, span, outlooks, totals, shares, best_leaves, held: 0 }
    }

    /// Updates each site, and rules out the moves that cannot reach the harm that is `needed`.
    /// Returns whether any choice still can.
    pub fn sweep(&mut self, node: &mut Node<'_>, needed: i64) -> bool {
        self.work += node.takings.len();
        let mut sites = 0..node.domains.len();
        node.room >= 0
            && sites.all(|site| node.domains[site].is_settled || self.update(node, site, needed))
            && node.bound >= needed
    }

    fn update(&mut self, node: &mut Node<'_>, site: usize, needed: i64) -> bool {
        let Domain { span, least_price, .. } = node.domains[site].clone();
        let (variable, moves) = (&self.problem.variables[site], self.problem.moves_of(site));
        let elsewhere = self.survey(node, site, span.clone());
        let mut ranking = [(i64::MIN, 0); 2];
        for (place, &total) in span.zip(&self.totals) {
            let extra = moves[place].price - least_price;
            let worth = total - node.charge(extra);
            let is_left = node.takings[variable.moves.start + place].is_some()
                && extra <= node.room
                && elsewhere + worth >= needed;
            self.shares.push(is_left.then_some(worth));
            if is_left && worth > ranking[0].0 {
                ranking = [(worth, place), ranking[0]];
            } else if is_left && worth > ranking[1].0 {
                ranking[1] = (worth, place);
            }
        }
        let (best, n_links) = (ranking[0].0, variable.links.len().max(1) as i64);
        if best == i64::MIN {
            return false;
        }
        self.shares.iter_mut().flatten().for_each(|worth| *worth = (best - *worth) / n_links);
        self.set_tolls(node);
        node.domains[site].favourites = ranking.map(|(_, place)| place);
        true
    }

    /// Settles a site on the affordable move of the greatest `merit`, which is told the bound after
    /// it. The smaller move wins a tie. The node then bounds no other choice.
    pub fn settle(
        &mut self,
        node: &mut Node<'_>,
        site: usize,
        merit: impl Fn(&PricedMove, i64) -> i64,
    ) {
        let moves = self.problem.moves_of(site);
        let Domain { span, least_price, is_settled, .. } = node.domains[site].clone();
        let elsewhere = self.survey(node, site, 0..moves.len());
        let rank = |&place: &usize| {
            let own = &moves[place];
            (merit(own, elsewhere + self.totals[place]), Reverse(own.change.size.to_bits()))
        };
        let is_affordable = |&place: &usize| moves[place].price - least_price <= node.room;
        let best = (0..moves.len()).filter(is_affordable).max_by_key(rank);
        if !(is_settled && best == Some(span.start)) {
            self.shares.extend((0..moves.len()).map(|place| (Some(place) == best).then_some(0)));
            self.set_tolls(node);
        }
    }

    /// Finds what each move in a `span` is worth to a site's trees. Returns the rest of the bound.
    fn survey(&mut self, node: &Node<'_>, site: usize, span: Range<usize>) -> i64 {
        let (problem, links) = (self.problem, self.problem.links_of(site));
        (self.site, self.span, self.held) = (site, span.clone(), 0);
        self.reset_totals();
        self.shares.clear();
        self.best_leaves.clear();
        self.outlooks.clear();
        self.outlooks.resize(links.len() * span.len(), -2 * problem.prohibitive);
        for (link, outlooks) in links.iter().zip(self.outlooks.chunks_exact_mut(span.len())) {
            let mut held = i64::MIN;
            for (stretch, toll) in
                problem.stretches[link.clone()].iter().zip(&node.tolls[link.clone()])
            {
                let best = greatest(&node.leaves[stretch.leaves.clone()]);
                held = held.max(best);
                self.best_leaves.push(best + toll);
                self.work += STRETCH_WORK + stretch.leaves.len();
                for run in problem.runs_of(stretch) {
                    let own = &mut outlooks[within(run, &span)];
                    own.iter_mut().for_each(|outlook| *outlook = (best + toll).max(*outlook));
                    self.work += own.len();
                }
            }
            self.held += held;
            self.totals.iter_mut().zip(outlooks).for_each(|(total, outlook)| *total += *outlook);
        }
        node.bound - self.held - node.domains[site].best_takings
    }

    /// From the last survey and the shares. A stretch pays the least that any of its moves collects.
    fn set_tolls(&mut self, node: &mut Node<'_>) {
        self.reset_totals();
        let (problem @ &Problem { prohibitive, .. }, site, span) =
            (self.problem, self.site, &self.span);
        let (mut best_leaves, mut tension) = (self.best_leaves.iter(), 0);
        node.bound -= self.held;
        for (link, collected) in
            problem.links_of(site).iter().zip(self.outlooks.chunks_exact_mut(span.len()))
        {
            let mut least = i64::MAX;
            for (own, share) in collected.iter_mut().zip(&self.shares) {
                *own = share.map_or(i64::MAX / 2, |share| *own + share);
                least = least.min(*own);
            }
            for (own, total) in collected.iter_mut().zip(&mut self.totals) {
                *own = (*own - least).min(prohibitive);
                *total += *own;
            }
            let (mut held, mut highest) = (i64::MIN, 0);
            let stretches = problem.stretches[link.clone()].iter().zip(&mut best_leaves);
            for ((stretch, best), toll) in stretches.zip(&mut node.tolls[link.clone()]) {
                let of_moves =
                    problem.runs_of(stretch).iter().flat_map(|run| &collected[within(run, span)]);
                let new = of_moves.fold(prohibitive, |least, &own| least.min(own));
                let refund = std::mem::replace(toll, new) - new;
                if refund != 0 {
                    node.leaves[stretch.leaves.clone()].iter_mut().for_each(|leaf| *leaf += refund);
                }
                held = held.max(best - new);
                highest = if new < prohibitive { highest.max(new) } else { highest };
            }
            node.bound += held;
            tension += highest;
        }

        let takings = &mut node.takings[problem.variables[site].moves.clone()][span.clone()];
        for ((own, share), &total) in takings.iter_mut().zip(&self.shares).zip(&self.totals) {
            *own = share.map(|_| total);
        }
        node.recount(site);
        let domain = &mut node.domains[site];
        (domain.is_settled, domain.tension) = (domain.span.len() == 1, tension);
    }

    fn reset_totals(&mut self) {
        self.totals.clear();
        self.totals
            .extend(self.problem.moves_of(self.site)[self.span.clone()].iter().map(|own| own.harm));
    }
}

/// The part of a `run` that lies in a `span`, counted from the start of that.
#[inline]
fn within(run: &Range<usize>, span: &Range<usize>) -> Range<usize> {
    let place = |end: usize| end.max(span.start).min(span.end) - span.start;
    place(run.start)..place(run.end)
}
