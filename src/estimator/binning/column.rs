//! One column of the design.
//!
//! Each value is one byte, a *bin*, which tells its row's class and the steps that it passes as
//! attacked. A product is then a look-up in a table, and a transposed one is a histogram. A dense
//! column with few steps is quicker with a vectorised comparison for each step.

use std::borrow::Cow;
use std::ops::Range;

use crate::data::{NEGATIVE, POSITIVE};
use crate::numeric::simd::{self, BINS, Histogram};
use crate::numeric::vector::accumulate;

/// The most rising steps of a column, and the most falling ones, besides one at [`PRESENT`].
pub(crate) const MAX_STEPS: usize = 32;
/// The threshold that every value passes but a missing one.
pub(super) const PRESENT: f64 = f64::NEG_INFINITY;
const _: () = assert!(2 * (2 * (MAX_STEPS + 1) + 1) <= BINS, "both classes' bins share a byte");
/// What a visit to a column costs besides its values, counted in values.
pub(super) const VISIT_WORK: usize = 64;
/// The most steps for which comparisons beat a table or a histogram, even with 256-bit vectors.
const FEW_STEPS: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub threshold: f64,
    pub is_rising: bool,
    /// For each class, the first of its bins that passes the step.
    pub first_bins: [u8; 2],
}

impl Step {
    pub fn sign(self) -> f64 {
        if self.is_rising { 1.0 } else { -1.0 }
    }
}

pub(crate) struct BinnedColumn<'a> {
    pub index: usize,
    /// The rising ones, and then the falling ones.
    pub steps: Vec<Step>,
    /// The negative class has the first this many bins, and the positive class the next.
    pub bins_per_class: usize,
    pub bins: Cow<'a, [u8]>,
    pub sparsity: Option<Sparsity<'a>>,
}

/// Which rows a sparse column stores, and where the others are.
pub(crate) struct Sparsity<'a> {
    pub rows: Cow<'a, [u32]>,
    /// The place of 0 among each class's bins.
    pub zero_places: [usize; 2],
}

/// How a column with given heights scores its rows.
pub(super) enum Scoring<'a> {
    Comparisons {
        heights: &'a [f64],
    },
    /// Each bin's score is in a shared list of tables, from `start` on.
    Table {
        start: usize,
    },
}

/// What the columns of one product share.
#[derive(Default)]
pub(super) struct Tables {
    scores: Vec<f64>,
    /// For each class, what a row scores in the sparse columns if it stores nothing. Their tables
    /// hold differences from that.
    pub unstored: [f64; 2],
}

impl Tables {
    /// With a full table's length after each start, a look-up needs no check of its bounds.
    pub fn pad(&mut self) {
        self.scores.extend([0.0; BINS]);
    }
}

/// The rows' factors in a transposed product.
pub(super) struct Factors<'a> {
    pub all: &'a [f64],
    pub n_negative: usize,
    pub class_totals: [f64; 2],
}

impl BinnedColumn<'_> {
    pub fn work(&self) -> usize {
        self.bins.len() + VISIT_WORK
    }

    pub fn has_missing_values(&self) -> bool {
        self.steps.first().is_some_and(|step| step.threshold == PRESENT)
    }

    /// The bins of some consecutive `rows` of one `class`, stored or not.
    pub fn bins_of_span(&self, class: usize, rows: Range<usize>) -> Cow<'_, [u8]> {
        let Some(sparsity) = &self.sparsity else { return self.bins[rows].into() };
        let mut bins = vec![self.bin_of_zero(sparsity, class); rows.len()];
        let start = sparsity.rows.partition_point(|&row| (row as usize) < rows.start);
        for (&row, &stored) in sparsity.rows[start..].iter().zip(&self.bins[start..]) {
            let Some(bin) = bins.get_mut(row as usize - rows.start) else { break };
            *bin = stored;
        }
        bins.into()
    }

    /// Replaces `bins` by those of some increasing `rows`, stored or not.
    pub fn gather_bins(&self, rows: &[u32], n_negative: usize, bins: &mut Vec<u8>) {
        bins.clear();
        let Some(sparsity) = &self.sparsity else {
            let stored = &*self.bins;
            return bins.extend(rows.iter().map(|&row| stored[row as usize]));
        };
        let mut entry = 0;
        bins.extend(rows.iter().map(|&row| {
            entry += sparsity.rows[entry..].iter().take_while(|&&stored| stored < row).count();
            match sparsity.rows.get(entry) == Some(&row) {
                true => self.bins[entry],
                false => self.bin_of_zero(sparsity, usize::from(row as usize >= n_negative)),
            }
        }));
    }

    fn bin_of_zero(&self, sparsity: &Sparsity<'_>, class: usize) -> u8 {
        (class * self.bins_per_class + sparsity.zero_places[class]) as u8
    }

    pub fn with_steps(&self, places: impl Iterator<Item = usize>) -> BinnedColumn<'_> {
        BinnedColumn {
            steps: places.map(|place| self.steps[place]).collect(),
            bins: Cow::Borrowed(&self.bins),
            sparsity: self
                .sparsity
                .as_ref()
                .map(|sparsity| Sparsity { rows: Cow::Borrowed(&sparsity.rows), ..*sparsity }),
            ..*self
        }
    }

    /// `new_rows` maps each row to its place in `rows`, or else to `u32::MAX`.
    pub fn keep_rows(&mut self, rows: &[usize], new_rows: &[u32]) {
        let bins = &*self.bins;
        let Some(sparsity) = &mut self.sparsity else {
            self.bins = rows.iter().map(|&row| bins[row]).collect();
            return;
        };
        let entries =
            sparsity.rows.iter().zip(bins).map(|(&row, &bin)| (new_rows[row as usize], bin));
        let (rows, bins): (Vec<u32>, Vec<u8>) = entries.filter(|&(row, _)| row != u32::MAX).unzip();
        sparsity.rows = rows.into();
        self.bins = bins.into();
    }

    /// `None` if every height is 0.
    pub(super) fn scoring<'h>(
        &self,
        heights: &'h [f64],
        tables: &mut Tables,
    ) -> Option<Scoring<'h>> {
        match heights.iter().filter(|&&height| height != 0.0).count() {
            0 => None,
            ..=FEW_STEPS if self.sparsity.is_none() => Some(Scoring::Comparisons { heights }),
            _ => Some(Scoring::Table { start: self.push_table(heights, tables) }),
        }
    }

    fn push_table(&self, heights: &[f64], tables: &mut Tables) -> usize {
        let start = tables.scores.len();
        tables.scores.resize(start + 2 * self.bins_per_class, 0.0);
        let table = &mut tables.scores[start..];
        for (step, height) in self.steps.iter().zip(heights) {
            step.first_bins.iter().for_each(|&bin| table[usize::from(bin)] += step.sign() * height);
        }
        for (class, scores) in table.chunks_mut(self.bins_per_class).enumerate() {
            accumulate(scores.iter_mut());
            if let Some(sparsity) = &self.sparsity {
                let at_zero = scores[sparsity.zero_places[class]];
                scores.iter_mut().for_each(|score| *score -= at_zero);
                tables.unstored[class] += at_zero;
            }
        }
        start
    }

    /// Adds to the `scores` of the rows from `first_row` on, which are all of one `class`.
    pub(super) fn add_scores(
        &self,
        scoring: &Scoring<'_>,
        tables: &Tables,
        class: usize,
        first_row: usize,
        scores: &mut [f64],
    ) {
        match *scoring {
            Scoring::Comparisons { heights } => {
                let bins = &self.bins[first_row..];
                for (step, height) in
                    self.steps.iter().zip(heights).filter(|(_, height)| **height != 0.0)
                {
                    simd::add_from_bin(scores, bins, step.first_bins[class], step.sign() * height);
                }
            }
            Scoring::Table { start } => {
                self.look_up(&tables.scores[start..][..BINS], first_row, scores)
            }
        }
    }

    #[inline(always)]
    fn look_up(&self, table: &[f64], first_row: usize, scores: &mut [f64]) {
        let Some(Sparsity { rows, .. }) = &self.sparsity else {
            for (score, &bin) in scores.iter_mut().zip(&self.bins[first_row..]) {
                *score += table[usize::from(bin)];
            }
            return;
        };
        let start = rows.partition_point(|&row| (row as usize) < first_row);
        for (&row, &bin) in rows[start..].iter().zip(&self.bins[start..]) {
            let Some(score) = scores.get_mut(row as usize - first_row) else { break };
            *score += table[usize::from(bin)];
        }
    }

    /// For each step, appends its sign times the sum of the factors of the rows that pass it.
    pub(super) fn push_sums(
        &self,
        factors: &Factors<'_>,
        histogram: &mut Histogram,
        sums: &mut Vec<f64>,
    ) {
        let mut push_each = |sum_from: &dyn Fn(usize, u8) -> f64| {
            let of_class = |step: &Step, class: usize| sum_from(class, step.first_bins[class]);
            let of_step =
                |step: &Step| step.sign() * (of_class(step, NEGATIVE) + of_class(step, POSITIVE));
            sums.extend(self.steps.iter().map(of_step));
        };
        if self.sparsity.is_none() && self.steps.len() <= FEW_STEPS {
            let rows = [0..factors.n_negative, factors.n_negative..factors.all.len()];
            push_each(&|class, bin| {
                simd::sum_from_bin(
                    &factors.all[rows[class].clone()],
                    &self.bins[rows[class].clone()],
                    bin,
                )
            });
            return;
        }
        match &self.sparsity {
            None => histogram.add(&self.bins, factors.all, |&factor| factor),
            Some(sparsity) => {
                histogram.add(&self.bins, &sparsity.rows, |&row| factors.all[row as usize])
            }
        }
        histogram.drain(2 * self.bins_per_class, |bin_sums| {
            for (class, sums) in bin_sums.chunks_mut(self.bins_per_class).enumerate() {
                if let Some(sparsity) = &self.sparsity {
                    sums[sparsity.zero_places[class]] +=
                        factors.class_totals[class] - sums.iter().sum::<f64>();
                }
                accumulate(sums.iter_mut().rev());
            }
            push_each(&|_, bin| bin_sums[usize::from(bin)]);
        });
    }
}
