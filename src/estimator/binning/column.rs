//! One binned column of the design matrix, and its part of the matrix-vector products.
//!
//! The model's score is a sum of *steps*, each a coefficient times a step function of one column.
//! Each value is stored as a one-byte *bin*, which encodes the row's class and the steps that the
//! value *passes* (lies at or above) after the attack. Multiplying by the step coefficients is then
//! a table lookup, and the transposed product is a histogram. For a dense column with few steps, a
//! vectorised comparison for each step is faster.

use std::borrow::Cow;
use std::ops::Range;

use crate::data::{NEGATIVE, POSITIVE};
use crate::numeric::simd::{self, BINS, Histogram};
use crate::numeric::vector::cumulative_sum;

/// The maximum number of rising steps that a column's one-byte bins can encode, and also of falling
/// steps, not counting the step at [`MISSING`].
pub(super) const MAX_STEPS: usize = 62;
/// The value that stands for a missing one. A step with this threshold tests whether a value is
/// present: only missing values fail to pass it.
pub(super) const MISSING: f64 = f64::NEG_INFINITY;
// A column has up to `MAX_STEPS + 1` rising steps and as many falling ones, counting those at
// `MISSING`. `k` steps need `k + 1` bins for each of the two classes.
const _: () = assert!(2 * (2 * (MAX_STEPS + 1) + 1) <= BINS, "both classes' bins share a byte");
/// The fixed overhead of processing a column, as an equivalent number of values.
pub(super) const COLUMN_OVERHEAD: usize = 64;
/// The largest number of steps for which comparisons are faster than a lookup table or a histogram,
/// even with only 256-bit SIMD.
const FEW_STEPS: usize = 3;
/// A sparse column is made dense if at least one in this many rows stores a value. A stored value
/// takes five bytes, and a dense bin takes one.
const MAX_DENSE_GROWTH: usize = 8;

/// A basis function of one column: 0 below `threshold`, and from there on +1 if rising or −1 if
/// falling.
#[derive(Clone, Copy)]
pub(crate) struct BinnedStep {
    pub threshold: f64,
    pub is_rising: bool,
    /// For each class, the first of its bins that passes the step. All its later bins pass too.
    pub first_bins: [u8; 2],
}

impl BinnedStep {
    pub fn sign(self) -> f64 {
        if self.is_rising { 1.0 } else { -1.0 }
    }
}

/// The steps of one column, and the bin of each of its stored values.
pub(crate) struct BinnedColumn<'a> {
    /// The column's index in the original table.
    pub index: usize,
    /// The rising steps, followed by the falling steps.
    pub steps: Vec<BinnedStep>,
    /// Negative rows use the first `bins_per_class` bins, and positive rows use the next
    /// `bins_per_class`.
    pub bins_per_class: usize,
    pub bins: Cow<'a, [u8]>,
    /// `None` for a dense column.
    pub sparsity: Option<Sparsity<'a>>,
}

/// The layout of a sparse column, whose unstored values are 0.
pub(crate) struct Sparsity<'a> {
    /// The rows that have a stored value, in increasing order.
    pub rows: Cow<'a, [u32]>,
    /// For each class, the bin of the value 0, counted from the class's first bin.
    pub zero_bins: [usize; 2],
}

/// How to compute a column's contribution to the scores, for given step coefficients.
pub(super) enum ColumnScoring<'a> {
    /// Compare each row's bin with each step.
    Comparisons { coefficients: &'a [f64] },
    /// Look up each bin's score in [`ScoreTables`], where this column's table begins at `start`.
    Table { start: usize },
}

/// The bin-to-score lookup tables of all columns in one matrix-vector product, concatenated.
#[derive(Default)]
pub(super) struct ScoreTables {
    scores: Vec<f64>,
    /// For each class, the total score of the sparse columns for a row of zeros. A sparse column's
    /// table holds each bin's score minus the score of the value 0, so unstored values need no
    /// lookup.
    pub zero_row_scores: [f64; 2],
}

impl ScoreTables {
    /// Appends padding so that every table has [`BINS`] readable entries, which lets lookups skip
    /// bounds checks.
    pub fn pad(&mut self) {
        self.scores.extend([0.0; BINS]);
    }
}

/// The vector that the transposed matrix is multiplied by.
pub(super) struct RowFactors<'a> {
    /// One factor for each row. The first `n_negative` rows are the negative ones.
    pub all: &'a [f64],
    pub n_negative: usize,
    /// The sum of the factors of each class.
    pub class_totals: [f64; 2],
}

impl BinnedColumn<'_> {
    /// The cost of one pass over the column, as an equivalent number of values.
    pub fn work(&self) -> usize {
        self.bins.len() + COLUMN_OVERHEAD
    }

    pub fn has_missing_values(&self) -> bool {
        self.steps.first().is_some_and(|step| step.threshold == MISSING)
    }

    /// Clears the byte of `mask` for each of the `rows` that is on the wrong side of `step`. The
    /// right side is at or above it if `is_high`, and otherwise below. All rows belong to `class`.
    #[inline(always)]
    pub fn intersect_mask(
        &self,
        mask: &mut [i8],
        (class, rows): (usize, &Range<usize>),
        step: usize,
        is_high: bool,
    ) {
        let first_high_bin = self.steps[step].first_bins[class];
        let Some(sparsity) = &self.sparsity else {
            return simd::intersect_mask(mask, &self.bins[rows.clone()], first_high_bin, is_high);
        };
        let holds = |bin: u8| (bin >= first_high_bin) == is_high;
        let start = sparsity.rows.partition_point(|&row| (row as usize) < rows.start);
        let stored = sparsity.rows[start..].iter().zip(&self.bins[start..]);
        let stored = stored
            .map(|(&row, &bin)| (row as usize - rows.start, bin))
            .take_while(|&(position, _)| position < rows.len());
        if holds(self.bin_of_zero(sparsity, class)) {
            return stored.for_each(|(position, bin)| mask[position] &= -i8::from(holds(bin)));
        }
        // The zeros fail, so only stored values can remain.
        let mut next = 0;
        for (position, _) in stored.filter(|&(_, bin)| holds(bin)) {
            mask[next..position].fill(0);
            next = position + 1;
        }
        mask[next..].fill(0);
    }

    /// Overwrites `bins` with the bins of the given `rows`, including unstored zeros. `rows` must
    /// be increasing. Rows with an index below `n_negative` are negative.
    pub fn gather_bins(&self, rows: &[u32], n_negative: usize, bins: &mut Vec<u8>) {
        bins.clear();
        let Some(sparsity) = &self.sparsity else {
            let all_bins = &*self.bins;
            return bins.extend(rows.iter().map(|&row| all_bins[row as usize]));
        };
        let first_positive = rows.partition_point(|&row| (row as usize) < n_negative);
        bins.resize(first_positive, self.bin_of_zero(sparsity, NEGATIVE));
        bins.resize(rows.len(), self.bin_of_zero(sparsity, POSITIVE));
        self.for_each_stored(sparsity, rows, |position, bin| bins[position] = bin);
    }

    /// Calls `visit(position, bin)` for each of the increasing `rows` that stores a value in this
    /// sparse column. `position` is the index in `rows`.
    #[inline]
    pub fn for_each_stored(
        &self,
        sparsity: &Sparsity<'_>,
        rows: &[u32],
        mut visit: impl FnMut(usize, u8),
    ) {
        // Each element of the shorter list is looked up in the longer one.
        let is_column_shorter = sparsity.rows.len() < rows.len();
        let (shorter, longer) =
            if is_column_shorter { (&*sparsity.rows, rows) } else { (rows, &*sparsity.rows) };
        for (short_index, row) in shorter.iter().enumerate() {
            match longer.binary_search(row) {
                Ok(long_index) if is_column_shorter => visit(long_index, self.bins[short_index]),
                Ok(long_index) => visit(short_index, self.bins[long_index]),
                Err(_) => {}
            }
        }
    }

    pub fn bin_of_zero(&self, sparsity: &Sparsity<'_>, class: usize) -> u8 {
        (class * self.bins_per_class + sparsity.zero_bins[class]) as u8
    }

    /// Returns a view of the column that has only the steps at these `indices`.
    pub fn with_steps(&self, indices: impl Iterator<Item = usize>) -> BinnedColumn<'_> {
        BinnedColumn {
            steps: indices.map(|index| self.steps[index]).collect(),
            bins: Cow::Borrowed(&self.bins),
            sparsity: self
                .sparsity
                .as_ref()
                .map(|sparsity| Sparsity { rows: Cow::Borrowed(&sparsity.rows), ..*sparsity }),
            ..*self
        }
    }

    /// Stores a bin for every row if the column is sparse but has a value in many rows. A dense
    /// column is then faster, and about as small.
    pub(super) fn densify_if_full(mut self, n_negative: usize, n_rows: usize) -> Self {
        let is_full =
            |sparsity: &mut Sparsity<'_>| MAX_DENSE_GROWTH * sparsity.rows.len() >= n_rows;
        if let Some(sparsity) = self.sparsity.take_if(is_full) {
            let mut bins = vec![self.bin_of_zero(&sparsity, NEGATIVE); n_negative];
            bins.resize(n_rows, self.bin_of_zero(&sparsity, POSITIVE));
            sparsity.rows.iter().zip(&*self.bins).for_each(|(&row, &bin)| bins[row as usize] = bin);
            self.bins = bins.into();
        }
        self
    }

    /// Keeps only the given `rows`. `new_rows` maps each old row to its index in `rows`, or to
    /// `u32::MAX` if it is dropped.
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

    /// Chooses how to score the column, and appends its lookup table to `tables` if it needs one.
    /// Returns `None` if every coefficient is 0.
    pub(super) fn scoring<'h>(
        &self,
        coefficients: &'h [f64],
        tables: &mut ScoreTables,
    ) -> Option<ColumnScoring<'h>> {
        match coefficients.iter().filter(|&&coefficient| coefficient != 0.0).count() {
            0 => None,
            ..=FEW_STEPS if self.sparsity.is_none() => {
                Some(ColumnScoring::Comparisons { coefficients })
            }
            _ => Some(ColumnScoring::Table { start: self.push_table(coefficients, tables) }),
        }
    }

    /// Appends the score of each bin to `tables`, and returns the index at which they start.
    fn push_table(&self, coefficients: &[f64], tables: &mut ScoreTables) -> usize {
        let start = tables.scores.len();
        tables.scores.resize(start + 2 * self.bins_per_class, 0.0);
        let table = &mut tables.scores[start..];
        for (step, coefficient) in self.steps.iter().zip(coefficients) {
            step.first_bins
                .iter()
                .for_each(|&bin| table[usize::from(bin)] += step.sign() * coefficient);
        }
        for (class, scores) in table.chunks_mut(self.bins_per_class).enumerate() {
            cumulative_sum(scores.iter_mut());
            if let Some(sparsity) = &self.sparsity {
                let at_zero = scores[sparsity.zero_bins[class]];
                scores.iter_mut().for_each(|score| *score -= at_zero);
                tables.zero_row_scores[class] += at_zero;
            }
        }
        start
    }

    /// Adds the column's contribution to `scores`, which covers consecutive rows of one `class`
    /// starting at `first_row`.
    pub(super) fn add_scores(
        &self,
        scoring: &ColumnScoring<'_>,
        tables: &ScoreTables,
        class: usize,
        first_row: usize,
        scores: &mut [f64],
    ) {
        match *scoring {
            ColumnScoring::Comparisons { coefficients } => {
                let bins = &self.bins[first_row..];
                for (step, coefficient) in self
                    .steps
                    .iter()
                    .zip(coefficients)
                    .filter(|(_, coefficient)| **coefficient != 0.0)
                {
                    simd::add_from_bin(
                        scores,
                        bins,
                        step.first_bins[class],
                        step.sign() * coefficient,
                    );
                }
            }
            ColumnScoring::Table { start } => {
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

    /// Appends the column's part of the transposed product to `sums`: for each step, its sign times
    /// the sum of the factors of the rows that pass it.
    pub(super) fn push_sums(
        &self,
        factors: &RowFactors<'_>,
        histogram: &mut Histogram,
        sums: &mut Vec<f64>,
    ) {
        // `sum_from(class, bin)` sums the factors of that class's rows in `bin` and all later bins.
        let mut push_each = |sum_from: &dyn Fn(usize, u8) -> f64| {
            let class_sum =
                |step: &BinnedStep, class: usize| sum_from(class, step.first_bins[class]);
            let step_sum = |step: &BinnedStep| {
                step.sign() * (class_sum(step, NEGATIVE) + class_sum(step, POSITIVE))
            };
            sums.extend(self.steps.iter().map(step_sum));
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
            for (class, class_sums) in bin_sums.chunks_mut(self.bins_per_class).enumerate() {
                // Whatever the histogram lacks of the class's total belongs to the unstored zeros.
                if let Some(sparsity) = &self.sparsity {
                    class_sums[sparsity.zero_bins[class]] +=
                        factors.class_totals[class] - class_sums.iter().sum::<f64>();
                }
                cumulative_sum(class_sums.iter_mut().rev());
            }
            push_each(&|_, bin| bin_sums[usize::from(bin)]);
        });
    }
}
