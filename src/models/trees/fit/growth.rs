//! Growing one rule, a test at a time, on a sample of the rows and a random share of the columns.
//! Another sample then takes away the tests that only fitted the first one's noise.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, index};

use super::binned_rule::{BinnedRule, Penalty, Test};
use crate::data::{Drawn, NEGATIVE, POSITIVE};
use crate::estimator::binning::Design;
use crate::numeric::simd::Histogram;
use crate::numeric::vector::accumulate;

/// The loss's curvature is taken to be this many times its slope. That is about so for a row that
/// is right, and keeps the steps short for one that is far from it.
pub(super) const CURVATURE: f64 = 3.0;
/// Each test is the best of this share of the columns, or of so many if that is fewer.
const COLUMN_SHARE: f64 = 0.6;
const MAX_COLUMNS: usize = 48;

pub(super) struct Grower<'a> {
    pub design: &'a Design<'a>,
    pub penalty: Penalty,
    pub max_depth: usize,
    /// The places of columns that have proved useful, as often as they have.
    pub favourites: &'a [usize],
}

/// The sampled rows for which a rule holds so far.
struct Covered {
    rows: Vec<u32>,
    pulls: Vec<f64>,
    /// Those of the rows in the column that was read last.
    bins: Vec<u8>,
    histogram: Histogram,
}

impl Grower<'_> {
    pub fn n_columns_tried(&self) -> usize {
        let all = self.design.columns.len();
        ((COLUMN_SHARE * all as f64) as usize).clamp(1, MAX_COLUMNS).min(all)
    }

    /// A rule of this `sign` and no height. It has no tests if none would gain anything.
    pub fn grow(&self, sign: f64, sample: &Drawn, rng: &mut Xoshiro256PlusPlus) -> BinnedRule {
        let mut rule = BinnedRule::new(sign);
        let mut covered = Covered {
            rows: sample.rows.iter().map(|&row| row as u32).collect(),
            pulls: sample.weights.clone(),
            bins: Vec::new(),
            histogram: Histogram::new(),
        };
        let mut gain = 0.0;
        for depth in 1..=self.max_depth {
            let mut best = None;
            for column in self.columns_to_try(rng) {
                if let Some((step, greater)) =
                    self.best_step(column, sign, depth, gain, &mut covered)
                {
                    (best, gain) = (Some(Test { column, step }), greater);
                }
            }
            let Some(test) = best else { break };
            self.narrow(&mut rule, test, &mut covered);
        }
        rule
    }

    /// Drops tests, the most useless first, for as long as that raises the gain on a `sample`.
    pub fn shorten(&self, mut rule: BinnedRule, sample: &Drawn) -> BinnedRule {
        let rows: Vec<u32> = sample.rows.iter().map(|&row| row as u32).collect();
        let (mut flags, all) = (Vec::new(), rule.tests.len());
        // How many tests each row fails, and the sum of their places, which names a sole one.
        let mut failures = vec![[0_i32; 2]; rows.len()];
        let mut count = |place: usize, times: i32, failures: &mut [[i32; 2]]| {
            self.flag_holding(&rule, rule.tests[place], &rows, &mut flags);
            for ([failed, places], &holds) in failures.iter_mut().zip(&flags) {
                let change = times * i32::from(1 - holds);
                (*failed, *places) = (*failed + change, *places + change * place as i32);
            }
        };
        (0..all).for_each(|place| count(place, 1, &mut failures));

        let mut kept = Vec::from_iter(0..all);
        while kept.len() > 1 {
            let (mut covered, mut barred) = ([0.0; 2], vec![[0.0; 2]; all]);
            for ((&row, pull), failure) in sample.rows.iter().zip(&sample.weights).zip(&failures) {
                let class = usize::from(row >= self.design.n_negative);
                match *failure {
                    [0, _] => covered[class] += pull,
                    [1, place] => barred[place as usize][class] += pull,
                    _ => {}
                }
            }
            let gain_without = |place: usize| {
                let pulls = [NEGATIVE, POSITIVE].map(|class| covered[class] + barred[place][class]);
                self.gain(rule.sign, kept.len() - 1, pulls)
            };
            let gains = kept.iter().map(|&place| gain_without(place)).enumerate();
            let best = gains.max_by(|a, b| a.1.total_cmp(&b.1));
            match best.filter(|&(_, gain)| gain > self.gain(rule.sign, kept.len(), covered)) {
                Some((useless, _)) => count(kept.remove(useless), -1, &mut failures),
                None => break,
            }
        }
        rule.tests = kept.into_iter().map(|place| rule.tests[place]).collect();
        rule
    }

    /// That of a Newton update in the height of a rule that covers these pulls of each class. It is
    /// negative if the height would fall.
    #[inline(always)]
    fn gain(&self, sign: f64, n_tests: usize, [negative, positive]: [f64; 2]) -> f64 {
        let [lasso, ridge] = self.penalty.least(n_tests);
        let slope = sign * (positive - negative) - lasso;
        slope * slope.abs() / (CURVATURE * (positive + negative) + ridge)
    }

    /// Among very many columns, a random few would seldom hold a useful one. So half of them are
    /// favourites then.
    fn columns_to_try(&self, rng: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let (count, all) = (self.n_columns_tried(), self.design.columns.len());
        let mut columns = index::sample(rng, all, count).into_vec();
        if count == MAX_COLUMNS {
            for column in &mut columns[..count / 2] {
                *column = *self.favourites.choose(rng).unwrap_or(column);
            }
        }
        columns
    }

    /// The step of a `column` whose test gains most, with that gain, if it is more than `to_beat`.
    fn best_step(
        &self,
        column: usize,
        sign: f64,
        depth: usize,
        mut to_beat: f64,
        covered: &mut Covered,
    ) -> Option<(usize, f64)> {
        let column = &self.design.columns[column];
        column.gather_bins(&covered.rows, self.design.n_negative, &mut covered.bins);
        covered.histogram.add(&covered.bins, &covered.pulls, |&pull| pull);
        let mut best = None;
        covered.histogram.drain(2 * column.bins_per_class, |sums| {
            // Each bin then has the pull of its class's rows in it and above it.
            sums.chunks_mut(column.bins_per_class)
                .for_each(|sums| accumulate(sums.iter_mut().rev()));
            let totals = [sums[0], sums[column.bins_per_class]];
            for (place, step) in column.steps.iter().enumerate() {
                let pulls = [NEGATIVE, POSITIVE].map(|class| {
                    let passing = sums[usize::from(step.first_bins[class])];
                    if step.sign() == sign { passing } else { totals[class] - passing }
                });
                let gain = self.gain(sign, depth, pulls);
                if gain > to_beat {
                    (best, to_beat) = (Some((place, gain)), gain);
                }
            }
        });
        best
    }

    /// Adds a `test`, in place of a weaker one on the same side of its column.
    fn narrow(&self, rule: &mut BinnedRule, test: Test, covered: &mut Covered) {
        let Covered { rows, pulls, bins: flags, .. } = covered;
        self.flag_holding(rule, test, rows, flags);
        let mut kept = 0;
        for (place, &holds) in flags.iter().enumerate() {
            (rows[kept], pulls[kept]) = (rows[place], pulls[place]);
            kept += usize::from(holds);
        }
        rows.truncate(kept);
        pulls.truncate(kept);

        let steps = &self.design.columns[test.column].steps;
        let is_weaker = |old: &&mut Test| {
            old.column == test.column && steps[old.step].is_rising == steps[test.step].is_rising
        };
        match rule.tests.iter_mut().find(is_weaker) {
            Some(weaker) => *weaker = test,
            None => rule.tests.push(test),
        }
    }

    /// Writes 1 for each of some increasing `rows` for which a `test` holds, and else 0.
    fn flag_holding(&self, rule: &BinnedRule, test: Test, rows: &[u32], flags: &mut Vec<u8>) {
        let (column, n_negative) = (&self.design.columns[test.column], self.design.n_negative);
        let wants_passing = rule.wants_passing(self.design, test);
        column.gather_bins(rows, n_negative, flags);
        let (negative, positive) =
            flags.split_at_mut(rows.partition_point(|&row| (row as usize) < n_negative));
        for (bins, first) in
            [negative, positive].into_iter().zip(column.steps[test.step].first_bins)
        {
            bins.iter_mut().for_each(|bin| *bin = u8::from((*bin >= first) == wants_passing));
        }
    }
}
