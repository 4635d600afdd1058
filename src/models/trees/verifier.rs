//! Certificates and attacks for a tree ensemble.
//!
//! The fast *per-tree bound* attacks every tree independently. If that bound is exact for the
//! model, most methods here use it alone. Otherwise they run branch and bound on each row, up to a
//! limit on the work, the *search budget*. Branch and bound maximises the *adversarial score*: the
//! model's score in fixed point, signed so that higher is worse for the row's class.

use std::sync::{Arc, OnceLock};

use super::branch_and_bound::{
    AttackQuery, QuantisedForest, RowSearch, SearchPriority, TreeAttack, extend_to_f32_values,
    minimal_attack,
};
use super::finding::Finding;
use super::forest::Forest;
use crate::classifier::{CertifiedPrediction, Evasion, Interval, Outcome};
use crate::data::{ClassIndex, POSITIVE, Row, Rows};
use crate::error::Result;
use crate::models::additive::{AdditiveCertifier, FixedPointPrediction, worst_case_edits};
use crate::numeric::directed::product;
use crate::numeric::float::Float;
use crate::threat::Edits;

/// A rough estimate of the time to search one row, in multiply-adds, for dividing rows among
/// threads.
pub(super) const SEARCH_WORK: usize = 1 << 16;
/// A search for the worst-case attack gets the search budget divided by this number. If that search
/// neither finishes nor misclassifies the row, `attacks` spends the rest of the budget on finding
/// any misclassifying attack.
const WORST_CASE_BUDGET_DIVISOR: usize = 16;

/// An ensemble, with the settings and cached data for verifying it.
#[derive(Clone, Debug)]
pub(super) struct Verifier {
    pub forest: Arc<Forest>,
    /// The form of the ensemble that branch and bound uses, built on first use.
    quantised: Arc<OnceLock<QuantisedForest>>,
    /// The maximum work that one call may spend on one row, counted in visits to tree nodes.
    pub search_budget: usize,
}

impl Verifier {
    pub const DEFAULT_BUDGET: usize = 1 << 25;

    pub fn new(forest: Forest, search_budget: usize) -> Self {
        Self { forest: Arc::new(forest), quantised: Arc::default(), search_budget }
    }

    /// Verifies each row at `eps`, given its true class. Returns the finding, which includes any
    /// attack, and the outcome that an evaluation counts.
    pub fn findings<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<(Finding<F>, Outcome)>> {
        self.map_rows(rows, |index, row, prediction| {
            let mut finding = self.verify_row::<F>(row, classes[index], prediction, eps);
            // `score_error` is positive only for an imported model. The library that trained it may
            // round the attacked row to `f32`, so prefer edits that survive that rounding.
            if let Finding::Broken(edits) = &mut finding
                && self.forest.metadata.score_error > 0.0
            {
                let class = classes[index].into();
                let max_size = self.forest.attacker().allowed_size(class, eps);
                let search = self.row_search::<F>(row, class);
                extend_to_f32_values(&self.forest, edits, max_size, |edits| {
                    search.adversarial_score(edits) >= search.quantised.certain_tie_score()
                });
            }
            let outcome = finding.outcome(classes[index] == prediction.class());
            (finding.narrow(), outcome)
        })
    }

    /// Like [`Self::findings`], but returns only the outcomes.
    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        if self.forest.is_per_tree_bound_exact() {
            return self.forest.outcomes::<F>(rows, classes, eps);
        }
        self.map_rows(rows, |index, row, prediction| match classes[index] {
            class if class != prediction.class() => Outcome::Misclassified,
            class => self.verify_row::<F>(row, class, prediction, eps).outcome(true),
        })
    }

    /// Each row's predicted class and certified radius. Branch and bound improves on the radius of
    /// the per-tree bound. Radii are rounded down to `F`.
    pub fn certified_predictions<F: Float>(
        &self,
        rows: &dyn Rows,
    ) -> Result<Vec<CertifiedPrediction>> {
        let forest = &self.forest;
        if forest.is_per_tree_bound_exact() || self.search_budget == 0 {
            return forest.certified_predictions::<F>(rows);
        }
        self.map_rows(rows, |_, row, prediction| {
            let (class, mut radius) = (prediction.class().into(), forest.radius(row, prediction));
            if radius.is_finite() && prediction.margin > 0 {
                let mut search = self.row_search::<F>(row, class);
                let (certified_size, required_score) = (
                    forest.attacker().allowed_size(class, radius),
                    search.quantised.possible_tie_score(),
                );
                let (size, _) = minimal_attack(
                    &mut search,
                    certified_size,
                    required_score,
                    SearchPriority::Proof,
                );
                radius = radius.max(forest.attacker().eps_for_size(class, size));
            }
            CertifiedPrediction::binary(prediction.class(), F::at_most(radius).widen())
        })
    }

    /// The edits of the worst attack within `eps` that was found for each row, given its true
    /// class.
    pub fn attacks<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Edits>> {
        self.map_rows(rows, |index, row, _| {
            let class = classes[index].into();
            if self.forest.is_per_tree_bound_exact() {
                return worst_case_edits::<F>(&self.forest.additive, class, row, eps);
            }
            let mut search = self.row_search::<F>(row, class);
            let max_size = self.forest.attacker().allowed_size(class, eps);
            let query = |scores, max_work| AttackQuery {
                scores,
                max_size,
                strict_max_size: Some(max_size),
                max_work,
            };
            // The flip score is the lowest adversarial score that is certain to misclassify the
            // row.
            let (clean_score, flip_score) =
                (search.adversarial_score(&[]), search.quantised.certain_flip_score(class));
            let (mut worst, is_finished) = search.find_attack(query(
                clean_score + 1..=i64::MAX,
                self.search_budget / WORST_CASE_BUDGET_DIVISOR,
            ));
            if !is_finished
                && worst.as_ref().map_or(clean_score, |attack| attack.adversarial_score)
                    < flip_score
            {
                worst = search
                    .find_attack(query(flip_score..=flip_score, search.remaining_work))
                    .0
                    .or(worst);
            }
            worst.map_or_else(Vec::new, |attack| attack.edits)
        })
    }

    /// For each row, a lower bound on the score after any attack of at most `size`. The bound is
    /// computed from rounded leaf values, and the interval contains its exact value. It applies to
    /// the exact sum of the trees, not to an imported model's rounded sum in its own library.
    pub fn attacked_score_lower_bounds<F: Float>(
        &self,
        rows: &dyn Rows,
        size: f64,
    ) -> Result<Vec<Interval>> {
        self.map_rows(rows, |_, row, _| {
            let mut search = self.row_search::<F>(row, POSITIVE);
            search.quantised.positive_score_interval(
                search.max_adversarial_score(size, self.search_budget / WORST_CASE_BUDGET_DIVISOR),
            )
        })
    }

    /// The smallest attack found that changes the prediction. `row` is a table with a single row,
    /// and `certified` is that row's predicted class and certified radius.
    pub fn evasion<F: Float>(
        &self,
        row: &dyn Rows,
        certified: CertifiedPrediction,
    ) -> Option<Evasion> {
        let (class, attacker, mut buffer) =
            (certified.class.into(), self.forest.attacker(), Vec::new());
        // A class's budget is the factor by which ε is multiplied for its rows.
        if certified.radius.is_infinite() || attacker.budget(class) == 0.0 {
            return None;
        }
        let mut search = self.row_search::<F>(row.row(0, &mut buffer), class);
        let (certified_size, required_score) = (
            attacker.allowed_size(class, certified.radius),
            search.quantised.certain_flip_score(class),
        );
        let TreeAttack { edits, size, .. } =
            minimal_attack(&mut search, certified_size, required_score, SearchPriority::Attack).1?;
        Some(Evasion { eps: attacker.eps_for_size(class, size), edits })
    }

    /// Searches for an attack within `eps` that makes the score 0 or favour the wrong class, for a
    /// row whose true class is `class`. If the search is inconclusive, the per-tree bound may still
    /// prove the row robust.
    fn verify_row<F: Float>(
        &self,
        row: Row<'_>,
        class: ClassIndex,
        prediction: FixedPointPrediction,
        eps: f64,
    ) -> Finding<f64> {
        let (is_correct, class, attacker) =
            (class == prediction.class(), class.into(), self.forest.attacker());
        if !is_correct && prediction.margin > 0 {
            return Finding::Broken(Vec::new());
        }
        let mut search = self.row_search::<F>(row, class);
        // Because of rounding, the true margin reaches 0 somewhere between these adversarial
        // scores.
        let (possible_tie, certain_tie) =
            (search.quantised.possible_tie_score(), search.quantised.certain_tie_score());
        // The size limit is rounded up for a proof, and down for an attack, so that both are valid.
        match search.find_attack(AttackQuery {
            scores: possible_tie..=certain_tie,
            max_size: product(eps, attacker.budget(class)).up(),
            strict_max_size: Some(attacker.allowed_size(class, eps)),
            max_work: search.remaining_work,
        }) {
            (Some(attack), _) if attack.adversarial_score >= certain_tie => {
                Finding::Broken(attack.edits)
            }
            // The search finished without finding an attack.
            (None, true) => Finding::Robust,
            _ if is_correct
                && self.forest.has_radius_at_least(
                    row,
                    prediction,
                    AdditiveCertifier::required_radius::<F>(eps),
                ) =>
            {
                Finding::Robust
            }
            _ => Finding::Undecided,
        }
    }

    fn row_search<'a, F: Float>(&'a self, row: Row<'a>, class: usize) -> RowSearch<'a> {
        let quantised = self.quantised.get_or_init(|| QuantisedForest::new(&self.forest));
        let objectives = vec![quantised.two_class_objective(class)];
        RowSearch::new::<F>(&self.forest, quantised, row, objectives, self.search_budget)
    }

    /// Validates the rows against the threat model, and returns `map(index, row, prediction)` for
    /// each.
    fn map_rows<T: Send>(
        &self,
        rows: &dyn Rows,
        map: impl Fn(usize, Row<'_>, FixedPointPrediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.forest.attacker().check_rows(rows)?;
        self.forest.map_costly_predictions(rows, SEARCH_WORK, map)
    }
}
