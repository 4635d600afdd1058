//! Depth-first branch and bound over the moves of a problem.

use std::ops::RangeInclusive;

use super::node::Node;
use super::problem::Problem;
use super::relaxation::Relaxation;

/// A sweep has stalled if so many like it would not bring the bound below the harm that is needed.
const SWEEPS_AHEAD: i64 = 10;
/// The stalls that are forgiven while the rate is being sought, as each change sets the bound back.
const PATIENCE: usize = 3;
/// The passes that shorten the moves of an attack. One move may be needless only once another is.
const SHORTENINGS: usize = 2;

pub(super) struct Search<'a> {
    problem: &'a Problem<'a>,
    relaxation: Relaxation<'a>,
    /// A choice has to reach this harm to be of interest. It rises as choices are found.
    needed: i64,
    /// The search ends at a choice with this harm.
    enough: i64,
    /// Has the last word on a choice, as prices are rounded down.
    is_allowed: &'a dyn Fn(&[usize]) -> bool,
    /// A move for each site, and their harm.
    pub best: Option<(Vec<usize>, i64)>,
}

impl<'a> Search<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        harms: RangeInclusive<i64>,
        is_allowed: &'a dyn Fn(&[usize]) -> bool,
    ) -> Self {
        let (relaxation, (needed, enough)) = (Relaxation::new(problem), harms.into_inner());
        Self { problem, relaxation, needed, enough, is_allowed, best: None }
    }

    pub fn work(&self) -> usize {
        self.relaxation.work
    }

    /// Unless it finishes, it returns a bound on the harm of the choices that are left. It tries
    /// one choice, however little `work` it may do.
    pub fn run(&mut self, work: usize) -> Option<i64> {
        let mut root = Node::root(self.problem);
        // At first, the whole budget is worth all that the bound has to lose.
        root.set_rate((root.bound - self.needed).max(1) as f64 / self.problem.budget as f64);
        // Most rows are decided here, by one sweep or by the attack that it suggests.
        if !self.relaxation.sweep(&mut root, self.needed) {
            return None;
        }
        self.round(root.clone());

        let mut pending = vec![root];
        while let Some(mut node) = pending.pop().filter(|_| self.needed <= self.enough) {
            if self.work() >= work {
                return pending.iter().chain([&node]).map(|node| node.bound).max();
            }
            if self.tighten(&mut node, work) {
                self.round(node.clone());
                pending.extend(node.branch().into_iter().flatten());
            }
        }
        None
    }

    /// Lowers the bound for as long as it falls quickly. Returns whether it stays high enough.
    ///
    /// The rate is found by bisection: it rises if the favourites overspend, and else falls.
    fn tighten(&mut self, node: &mut Node<'_>, work: usize) -> bool {
        let mut patience = if node.rate() > 0.0 { PATIENCE } else { 0 };
        let (mut least, mut factor, mut overspent) = (i64::MAX, std::f64::consts::SQRT_2, None);
        while self.relaxation.sweep(node, self.needed) {
            let is_stalled =
                least.saturating_sub(node.bound) <= (node.bound - self.needed) / SWEEPS_AHEAD;
            if self.work() >= work || (is_stalled && patience == 0) {
                return true;
            }
            (least, patience) = (least.min(node.bound), patience - usize::from(is_stalled));
            if node.rate() > 0.0 {
                let overspends = node.overspends();
                if overspent.replace(overspends) == Some(!overspends) {
                    factor = factor.sqrt();
                }
                node.set_rate(if overspends { node.rate() * factor } else { node.rate() / factor });
            }
        }
        false
    }

    /// Settles each site on the move that its tolls suggest, and tries to do better at each in turn.
    fn round(&mut self, mut node: Node<'_>) {
        let (sites, rate) = (0..node.domains.len(), node.rate());
        self.relaxation.work += node.leaves.len() + node.tolls.len();
        for site in sites.clone() {
            if !node.domains[site].is_settled {
                self.relaxation
                    .settle(&mut node, site, |own, harm| harm - (rate * own.price as f64) as i64);
            }
        }
        node.set_rate(0.0);
        let rounded = node.clone();
        if node.bound < self.enough {
            sites.for_each(|site| self.relaxation.settle(&mut node, site, |_, harm| harm));
        }
        // The better choice may be refused, and a node with one choice has to offer that.
        self.offer(node);
        self.offer(rounded);
    }

    /// Keeps the choice of a settled `node` if it is good, with its moves cut back to what it needs.
    fn offer(&mut self, mut node: Node<'_>) {
        if node.bound < self.needed || self.needed > self.enough {
            return;
        }
        let kept = node.bound.min(self.enough);
        for _ in 0..SHORTENINGS {
            for (site, variable) in self.problem.variables.iter().enumerate().rev() {
                if node.domains[site].span.start != variable.stay {
                    self.relaxation.settle(&mut node, site, |_, harm| harm.min(kept));
                }
            }
        }
        let choice = node.choice();
        if (self.is_allowed)(&choice) {
            (self.needed, self.best) = (node.bound + 1, Some((choice, node.bound)));
        }
    }
}
