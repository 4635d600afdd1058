//! One part of the search: the moves that are left in it, their tolls, and the bound.
//!
//! The leaves of a choice of moves have paid some tolls, and its moves have collected at least as
//! much. So the trees' best leaves after tolls and the sites' best takings add up to a bound. A
//! budget adds one more multiplier, the *rate* at which a move's price is taken from its takings.

use std::ops::Range;

use super::problem::{Problem, Variable, greatest};

#[derive(Clone)]
pub(super) struct Node<'a> {
    problem: &'a Problem<'a>,
    /// Once every site is settled and the rate is 0, this is the harm itself.
    pub bound: i64,
    /// The harm of each leaf, less its tolls.
    pub leaves: Vec<i64>,
    /// What each leaf of a stretch pays.
    pub tolls: Vec<i64>,
    /// For each move, its own harm and the tolls that it collects. `None` if it is ruled out.
    pub takings: Vec<Option<i64>>,
    pub domains: Vec<Domain>,
    /// What the cheapest moves that are left leave of the budget.
    pub room: i64,
    /// In harm for each unit of price.
    rate: f64,
}

/// What is left of one site's moves, which are counted from its first.
#[derive(Clone, Default)]
pub(super) struct Domain {
    /// From the first that is left to the last.
    pub span: Range<usize>,
    pub least_price: i64,
    /// The site's part of the bound.
    pub best_takings: i64,
    /// The best move and the next best, at the last update.
    pub favourites: [usize; 2],
    /// The sum of each tree's highest toll, which tells how much the trees disagree here.
    pub tension: i64,
    /// Whether it has one move, and tolls that enforce it.
    pub is_settled: bool,
}

impl<'a> Node<'a> {
    /// Every move is left, and there are no tolls.
    pub fn root(problem: &'a Problem<'a>) -> Self {
        let worst = |leaves: &Range<usize>| greatest(&problem.leaves[leaves.clone()]);
        let mut node = Self {
            problem,
            bound: problem.fixed_harm + problem.trees.iter().map(worst).sum::<i64>(),
            leaves: problem.leaves.clone(),
            tolls: vec![0; problem.stretches.len()],
            takings: problem.moves.iter().map(|own| Some(own.harm)).collect(),
            domains: vec![Domain::default(); problem.variables.len()],
            room: problem.budget,
            rate: 0.0,
        };
        node.set_rate(0.0);
        node
    }

    pub fn rate(&self) -> f64 {
        self.rate
    }

    pub fn set_rate(&mut self, rate: f64) {
        let Problem { prohibitive, budget, .. } = *self.problem;
        self.bound -= self.allowance();
        self.rate = if budget > 0 { rate.min(prohibitive as f64 / budget as f64) } else { 0.0 };
        self.bound += self.allowance();
        (0..self.domains.len()).for_each(|site| self.recount(site));
    }

    #[inline]
    pub fn charge(&self, price: i64) -> i64 {
        (self.rate * price as f64) as i64
    }

    /// No affordable choice is charged more than this, above its cheapest moves.
    fn allowance(&self) -> i64 {
        self.charge(self.room) + i64::from(self.rate > 0.0)
    }

    /// Whether the sites' favourites together cost more than the budget.
    pub fn overspends(&self) -> bool {
        let price =
            |(site, own): (usize, &Domain)| self.problem.moves_of(site)[own.favourites[0]].price;
        self.domains.iter().enumerate().map(price).fold(0, i64::saturating_add)
            > self.problem.budget
    }

    /// Brings a site's domain, the room and the bound in line with its takings.
    pub fn recount(&mut self, site: usize) {
        let takings = &self.takings[self.problem.variables[site].moves.clone()];
        let moves = takings.iter().zip(self.problem.moves_of(site)).enumerate();
        let left = moves.filter_map(|(place, (&takings, own))| Some((place, takings?, own.price)));
        let (mut start, mut end, mut least_price) = (usize::MAX, 0, i64::MAX);
        for (place, _, price) in left.clone() {
            (start, end, least_price) = (start.min(place), place + 1, least_price.min(price));
        }
        let net = left.map(|(_, takings, price)| takings - self.charge(price - least_price));
        let best_takings = net.fold(i64::MIN, i64::max);

        self.bound -= self.allowance() + self.domains[site].best_takings;
        self.room -= least_price - self.domains[site].least_price;
        self.bound += self.allowance() + best_takings;
        let domain = &mut self.domains[site];
        (domain.span, domain.least_price, domain.best_takings) =
            (start..end, least_price, best_takings);
    }

    /// Two nodes that part the favourites of the site with the most tension, with the better one
    /// last. `None` if every site is settled.
    pub fn branch(self) -> Option<[Self; 2]> {
        let open = self.domains.iter().enumerate().filter(|(_, domain)| !domain.is_settled);
        let (site, &Domain { favourites, .. }) = open.max_by_key(|(_, domain)| domain.tension)?;
        let Variable { moves, .. } = &self.problem.variables[site];
        let cut = (favourites[0] + favourites[1]).div_ceil(2);
        let mut halves = [self.clone(), self];
        for (half, kept) in halves.iter_mut().rev().zip(favourites) {
            let (below, above) = half.takings[moves.clone()].split_at_mut(cut);
            if kept < cut { above } else { below }.fill(None);
            half.recount(site);
        }
        Some(halves)
    }

    /// The first move that is left at each site.
    pub fn choice(&self) -> Vec<usize> {
        self.domains.iter().map(|domain| domain.span.start).collect()
    }
}
