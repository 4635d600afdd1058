//! Scores with known error bounds, and exact comparisons between them.

use ndarray::{Array1, Array2};

use crate::data::{BLOCK, Row, Rows, Score};
use crate::error::{Error, Result};
use crate::numeric::exact;
use crate::numeric::float::Float;
use crate::numeric::vector::sum_pairs;

pub(super) struct Head<F> {
    /// A row for each class.
    pub weights: Array2<F>,
    pub intercepts: Array1<F>,
    /// The columns in which some class has a weight.
    pub columns_in_use: Vec<usize>,
    /// The same weights with a row for each column, as products with rows need them.
    by_column: Array2<f64>,
    /// The size of each class's largest weight.
    pub largest: Vec<f64>,
}

/// One row's scores.
pub(super) struct Scores<'a, F> {
    head: &'a Head<F>,
    pub index: usize,
    pub row: Row<'a>,
    products: &'a [f64],
    /// Times a class's largest weight, this bounds the rounding error of its product.
    error_per_weight: f64,
}

impl<F: Float> Head<F> {
    pub fn new(weights: Array2<F>, intercepts: Array1<F>) -> Self {
        let (n_classes, n_columns) = weights.dim();
        let by_column = Array2::from_shape_fn((n_columns, n_classes), |(column, class)| {
            weights[(class, column)].widen()
        });
        let largest = weights
            .outer_iter()
            .map(|own| own.fold(0.0, |largest, weight| weight.widen().abs().max(largest)));
        let is_in_use = |&column: &usize| by_column.row(column).iter().any(|&weight| weight != 0.0);
        let columns_in_use = (0..n_columns).filter(is_in_use).collect();
        Self { columns_in_use, largest: largest.collect(), weights, intercepts, by_column }
    }

    pub fn n_classes(&self) -> usize {
        self.intercepts.len()
    }

    /// Calls `judge` with each row's scores.
    pub fn map_scores<T: Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(&Scores<'_, F>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        rows.try_map_chunks(rows.n_rows(), |chunk| {
            let mut results = Vec::with_capacity(chunk.len());
            let mut buffer = Vec::new();
            for start in chunk.clone().step_by(BLOCK) {
                let block = start..chunk.end.min(start + BLOCK);
                let products = rows.products(block.clone(), self.by_column.view());
                for (index, products) in block.zip(products.outer_iter()) {
                    let row = rows.row(index, &mut buffer);
                    let size = sum_pairs(row.values, row.values, |value, _| value.abs());
                    if !size.is_finite() {
                        row.check_finite(index)?;
                    }
                    // In any order of summation, a term is rounded at most once for each term.
                    let error_per_weight =
                        (size * (row.values.len() + 2) as f64 * f64::EPSILON).next_up();
                    let products = products.to_slice().unwrap_or_default();
                    results.push(judge(&Scores {
                        head: self,
                        index,
                        row,
                        products,
                        error_per_weight,
                    })?);
                }
            }
            Ok(results)
        })
    }
}

impl<F: Float> Scores<'_, F> {
    /// The class with the largest exact score, or the last of several.
    pub fn winner(&self) -> Result<usize> {
        let classes = 0..self.head.n_classes();
        let by_value = |&a: &usize, &b: &usize| self.quick(a).value.total_cmp(&self.quick(b).value);
        let mut winner = classes.clone().max_by(by_value).unwrap_or(0);
        for rival in classes {
            if rival != winner && self.least_gap(winner, rival) == 0.0 {
                let gap = self.gap(winner, rival)?.value;
                if gap < 0.0 || (gap == 0.0 && rival > winner) {
                    winner = rival;
                }
            }
        }
        Ok(winner)
    }

    /// Each class's score, with an error that is small beside the largest.
    pub fn all(&self) -> impl Iterator<Item = Result<f64>> {
        let classes = 0..self.head.n_classes();
        let largest =
            classes.clone().map(|class| self.quick(class).value.abs()).fold(0.0, f64::max);
        classes.map(move |class| match self.quick(class) {
            Score { value, error } if (Score { value: largest, error }).is_accurate() => Ok(value),
            _ => self.rounded(exact::dot(self.terms(class, 1.0))).map(|score| score.value),
        })
    }

    /// The score of `class` less that of `rival`, with an exact sign.
    pub fn gap(&self, class: usize, rival: usize) -> Result<Score> {
        let quick = self.quick_gap(class, rival);
        if quick.is_accurate() {
            return Ok(quick);
        }
        self.rounded(exact::dot(self.terms(class, 1.0).chain(self.terms(rival, -1.0))))
    }

    /// A positive lower bound on that gap, or 0. It takes no arithmetic on the row.
    #[inline]
    pub fn least_gap(&self, class: usize, rival: usize) -> f64 {
        let Score { value, error } = self.quick_gap(class, rival);
        (value - error).next_down().max(0.0)
    }

    #[inline]
    pub fn quick_gap(&self, class: usize, rival: usize) -> Score {
        let (own, other) = (self.quick(class), self.quick(rival));
        let value = own.value - other.value;
        Score { value, error: own.error + other.error + f64::EPSILON * value.abs() }
    }

    #[inline]
    fn quick(&self, class: usize) -> Score {
        let product = Score {
            value: self.products[class],
            error: self.error_per_weight * self.head.largest[class],
        };
        product.plus(self.head.intercepts[class].widen())
    }

    fn terms(&self, class: usize, sign: f64) -> impl Iterator<Item = (f64, f64)> {
        let weights = self.head.weights.row(class);
        let products =
            self.row.entries().map(move |(column, value)| (weights[column].widen(), sign * value));
        products
            .filter(|&(weight, value)| weight != 0.0 && value != 0.0)
            .chain([(self.head.intercepts[class].widen(), sign)])
    }

    fn rounded(&self, exact: f64) -> Result<Score> {
        Score::rounded(exact).ok_or(Error::Overflow { what: "the score", row: Some(self.index) })
    }
}
