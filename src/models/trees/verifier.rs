//! Certificates and attacks, from the search where the plain bound leaves them open.

use std::sync::{Arc, OnceLock};

use super::finding::Finding;
use super::forest::Forest;
use super::search::{Attack, Goal, Layout, Priority, Prober, least_attack};
use crate::classifier::{Evasion, Interval, Outcome, Verdict};
use crate::data::{ClassIndex, POSITIVE, Row, Rows};
use crate::error::Result;
use crate::models::additive::{Certifier, Prediction, worst_edits};
use crate::numeric::directed::product;
use crate::numeric::float::Float;
use crate::threat::Edits;

/// A guess at the time of one row's search, in multiply-adds.
const SEARCH_WORK: usize = 1 << 16;
/// The search for the worst attack gets one in so many parts of the budget. The rest is for any
/// that works, if that one does not.
const WORST_SHARE: usize = 16;

/// A forest with what its search needs, which is made at the first search.
#[derive(Clone, Debug)]
pub(super) struct Verifier {
    pub forest: Arc<Forest>,
    layout: Arc<OnceLock<Layout>>,
    /// The work that a call may spend on one row.
    pub budget: usize,
}

impl Verifier {
    pub const DEFAULT_BUDGET: usize = 1 << 25;

    pub fn new(forest: Forest, budget: usize) -> Self {
        Self { forest: Arc::new(forest), layout: Arc::default(), budget }
    }

    pub fn findings<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<(Finding<F>, Outcome)>> {
        self.map_rows(rows, |index, row, prediction| {
            let mut finding = self.decide::<F>(row, classes[index], prediction, eps);
            // Another library may be handed the attacked row as `f32`.
            if let Finding::Broken(edits) = &mut finding
                && self.forest.setup.score_error > 0.0
            {
                let class = classes[index].into();
                let limit = self.forest.attacker().allowed_size(class, eps);
                let rounded = self.prober::<F>(row, class).on_f32_values(edits, limit);
                rounded.inspect(|rounded| edits.clone_from(rounded));
            }
            let outcome = finding.outcome(classes[index] == prediction.class());
            (finding.narrow(), outcome)
        })
    }

    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        if self.forest.is_bound_exact() {
            return self.forest.outcomes::<F>(rows, classes, eps);
        }
        self.map_rows(rows, |index, row, prediction| match classes[index] {
            class if class != prediction.class() => Outcome::Misclassified,
            class => self.decide::<F>(row, class, prediction, eps).outcome(true),
        })
    }

    /// Radii are rounded down to `F`.
    pub fn verdicts<F: Float>(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        let forest = &self.forest;
        if forest.is_bound_exact() || self.budget == 0 {
            return forest.verdicts::<F>(rows);
        }
        self.map_rows(rows, |_, row, prediction| {
            let (class, mut radius) = (prediction.class().into(), forest.radius(row, prediction));
            if radius.is_finite() && prediction.margin > 0 {
                let mut prober = self.prober::<F>(row, class);
                let (safe, harm) =
                    (forest.attacker().allowed_size(class, radius), prober.layout.harm_of_doubt());
                let (size, _) = least_attack(&mut prober, safe, harm, Priority::Proof);
                radius = radius.max(forest.attacker().radius_of(class, size));
            }
            Verdict::of_two_classes(prediction.class(), F::at_most(radius).widen())
        })
    }

    pub fn attacks<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Edits>> {
        self.map_rows(rows, |index, row, _| {
            let class = classes[index].into();
            if self.forest.is_bound_exact() {
                return worst_edits::<F>(&self.forest.steps, class, row, eps);
            }
            let mut prober = self.prober::<F>(row, class);
            let limit = self.forest.attacker().allowed_size(class, eps);
            let goal = |harms, work| Goal { harms, limit, strict_limit: Some(limit), work };
            let (own, flip) =
                (prober.layout.harm(&self.forest, row, class), prober.layout.harm_of_flip(class));
            let (mut worst, is_finished) =
                prober.probe(goal(own + 1..=i64::MAX, self.budget / WORST_SHARE));
            if !is_finished && worst.as_ref().map_or(own, |attack| attack.harm) < flip {
                worst = prober.probe(goal(flip..=flip, prober.work)).0.or(worst);
            }
            worst.map_or_else(Vec::new, |attack| attack.edits)
        })
    }

    /// They bound the trees' exact sum, and leave out another library's rounding.
    pub fn least_scores<F: Float>(&self, rows: &dyn Rows, size: f64) -> Result<Vec<Interval>> {
        self.map_rows(rows, |_, row, _| {
            let mut prober = self.prober::<F>(row, POSITIVE);
            prober.layout.positive_score(prober.greatest_harm(size, self.budget / WORST_SHARE))
        })
    }

    /// For a table of one `row`, which has this `verdict`.
    pub fn evasion<F: Float>(&self, row: &dyn Rows, verdict: Verdict) -> Option<Evasion> {
        let (class, attacker, mut buffer) =
            (verdict.class.into(), self.forest.attacker(), Vec::new());
        if verdict.radius.is_infinite() || attacker.budget(class) == 0.0 {
            return None;
        }
        let mut prober = self.prober::<F>(row.row(0, &mut buffer), class);
        let (safe, harm) =
            (attacker.allowed_size(class, verdict.radius), prober.layout.harm_of_flip(class));
        let Attack { edits, size, .. } =
            least_attack(&mut prober, safe, harm, Priority::Attack).1?;
        Some(Evasion { eps: attacker.radius_of(class, size), edits })
    }

    fn decide<F: Float>(
        &self,
        row: Row<'_>,
        class: ClassIndex,
        prediction: Prediction,
        eps: f64,
    ) -> Finding<f64> {
        let (is_right, class, attacker) =
            (class == prediction.class(), class.into(), self.forest.attacker());
        if !is_right && prediction.margin > 0 {
            return Finding::Broken(Vec::new());
        }
        let mut prober = self.prober::<F>(row, class);
        let (doubt, tie) = (prober.layout.harm_of_doubt(), prober.layout.harm_of_tie());
        match prober.probe(Goal {
            harms: doubt..=tie,
            limit: product(eps, attacker.budget(class)).up(),
            strict_limit: Some(attacker.allowed_size(class, eps)),
            work: prober.work,
        }) {
            (Some(attack), _) if attack.harm >= tie => Finding::Broken(attack.edits),
            (None, true) => Finding::Robust,
            _ if is_right
                && self.forest.withstands(row, prediction, Certifier::horizon::<F>(eps)) =>
            {
                Finding::Robust
            }
            _ => Finding::Undecided,
        }
    }

    fn prober<'a, F: Float>(&'a self, row: Row<'a>, class: usize) -> Prober<'a> {
        let layout = self.layout.get_or_init(|| Layout::new(&self.forest));
        Prober::new::<F>(&self.forest, layout, row, class, self.budget)
    }

    fn map_rows<T: Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(usize, Row<'_>, Prediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.forest.attacker().check_rows(rows)?;
        rows.try_map_costly_rows(SEARCH_WORK, |index, row| {
            row.check_not_infinite(index).map(|()| judge(index, row, self.forest.predict(row)))
        })
    }
}
