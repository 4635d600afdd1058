//! Class scores, their bounds under attack and feature contributions, for an argmax of linear
//! scores (pieces). Calibration and explanations use them.
//!
//! Each class's score is reported as a *margin*: its difference from the score of a reference
//! class. Any term common to all classes then cancels. With more than two classes, the reference is
//! the row's predicted class. With two it is the negative class, as in a two-class linear model.

use ndarray::Array2;

use super::distances::{LinearScoresCertifier, RankedCompetitor};
use super::pieces::LinearScores;
use super::scores::RowScores;
use crate::classifier::{Attribution, Background, ColumnSum, Interval, Scoring};
use crate::data::{NEGATIVE, Rows};
use crate::error::Result;
use crate::numeric::directed::product;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::AttackSet;

impl<F: Float> Scoring for LinearScoresCertifier<F> {
    fn has_relative_scores(&self) -> bool {
        self.linear_scores.n_classes() > 2
    }

    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::from_means(rows)
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        self.map_other_classes(rows, |scores, reference, other_piece| {
            Ok(scores.margin(other_piece, reference)?.value)
        })
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        self.attacker.check_rows(rows)?;
        self.map_other_classes(rows, |scores, reference, other_piece| {
            let low = self.attacked_margin_lower_bound(
                scores,
                other_piece,
                self.linear_scores.piece_classes[reference],
                size,
            )?;
            let high = -self.attacked_margin_lower_bound(
                scores,
                reference,
                self.linear_scores.piece_classes[other_piece],
                size,
            )?;
            Ok(Interval { low, high })
        })
    }

    /// On each row, explains the margin between the best pieces of the two classes.
    fn attribute(
        &self,
        class: usize,
        other_class: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let LinearScores { weights, intercepts, .. } = &self.linear_scores;
        let mut pairs = self.linear_scores.map_row_scores(rows, |scores| {
            Ok(([scores.best_piece_of(class)?, scores.best_piece_of(other_class)?], scores.index))
        })?;
        // Rows with the same pair of best pieces share a linear function, so explain them together.
        sort_by_key(&mut pairs, |([own, other], _)| (own * intercepts.len() + other) as f64);
        let mut attributions = vec![Attribution::default(); rows.n_rows()];
        for group in pairs.chunk_by(|a, b| a.0 == b.0) {
            let [own, other] = group[0].0;
            let term = &|column: usize, value: f64| {
                (weights[(own, column)].widen() - weights[(other, column)].widen()) * value
            };
            let at_zero = intercepts[own].widen() - intercepts[other].widen();
            let margin = ColumnSum {
                at_zero,
                term,
                mean_term: &|column, summary| term(column, summary.mean),
            };
            let group_rows: Vec<usize> = group.iter().map(|&(_, row)| row).collect();
            for (&row, attribution) in group_rows
                .iter()
                .zip(background.shapley_values(margin, &*rows.select_rows(&group_rows)))
            {
                attributions[row] = attribution;
            }
        }
        Ok(attributions)
    }
}

impl<F: Float> LinearScoresCertifier<F> {
    /// Returns an `(n_rows, n_classes)` table. For each row and class it holds `job(scores, best
    /// piece of the reference class, best piece of that class)`, or zero for the reference class
    /// itself.
    fn map_other_classes<T: Copy + Default + Send>(
        &self,
        rows: &dyn Rows,
        job: impl Fn(&RowScores<'_, F>, usize, usize) -> Result<T> + Sync,
    ) -> Result<Array2<T>> {
        let n_classes = self.linear_scores.n_classes();
        let row_results: Vec<Vec<T>> = self.linear_scores.map_row_scores(rows, |scores| {
            let reference =
                if n_classes == 2 { scores.best_piece_of(NEGATIVE) } else { scores.best_piece() }?;
            let class_result = |class| match class == self.linear_scores.piece_classes[reference] {
                true => Ok(T::default()),
                false => job(scores, reference, scores.best_piece_of(class)?),
            };
            (0..n_classes).map(class_result).collect()
        })?;
        Ok(Array2::from_shape_fn((row_results.len(), n_classes), |(row, class)| {
            row_results[row][class]
        }))
    }

    /// Returns a lower bound on the margin of one class over `other_class`, after an attack of at
    /// most `size`. `best` is the first class's highest-scoring piece.
    ///
    /// The bound is `minⱼ maxᵢ (lowest scoreᵢ − scoreⱼ under attack)`, where `j` ranges over the
    /// pieces of `other_class`, and `i` over the few highest-scoring pieces of `best`'s class.
    fn attacked_margin_lower_bound(
        &self,
        scores: &RowScores<'_, F>,
        best: usize,
        other_class: usize,
        size: f64,
    ) -> Result<f64> {
        let best_pieces = scores.top_pieces_of_same_class(best);
        let attacked_margin = |piece: usize, other_piece: usize, reduction: f64| -> Result<f64> {
            Ok(Interval::around(scores.margin(piece, other_piece)?.value, reduction, 0.0).low)
        };
        // A bound that ignores ranges and integer constraints is cheap, and rules out most pieces
        // of the other class.
        let mut bounds = Vec::new();
        for other_piece in self.linear_scores.pieces_of(other_class) {
            let mut value = f64::NEG_INFINITY;
            for &piece in &best_pieces {
                let reduction = product(size, self.weight_distance(piece, other_piece)?).up();
                value = value.max(attacked_margin(piece, other_piece, reduction)?);
            }
            bounds.push(RankedCompetitor { value, competitor: other_piece });
        }
        sort_by_key(&mut bounds, |bound| bound.value);
        let has_ranges_or_integers = matches!(self.attacker.set, AttackSet::RowDependent(_));
        if !has_ranges_or_integers {
            return Ok(bounds[0].value);
        }

        // Tighten each bound with the ranges and integer constraints, while it can still lower the
        // minimum.
        let mut minimum = f64::INFINITY;
        for RankedCompetitor { mut value, competitor: other_piece } in bounds {
            for &piece in &best_pieces {
                // An attack can only lower a piece's margin, so a piece whose clean margin is at
                // most `value` cannot raise `value`.
                if value < minimum && scores.margin(piece, other_piece)?.value > value {
                    let reduction =
                        self.with_best_response(piece, other_piece, scores.row, |response| {
                            response.max_margin_reduction(scores.row, size)
                        })?;
                    value = value.max(attacked_margin(piece, other_piece, reduction)?);
                }
            }
            minimum = minimum.min(value);
        }
        Ok(minimum)
    }
}
