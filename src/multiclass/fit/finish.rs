//! The descent on the smoothed count, and how much of it to keep.

use super::centroids::nearest_centroid;
use super::coordinates::Coordinates;
use super::loss::RowLoss;
use super::objective::Objective;
use super::trainer::{Minimiser, Trainer};
use crate::estimator::bandwidth::{BandwidthRule, RATE, robust_spread};
use crate::estimator::blend::share_of_finish;
use crate::numeric::vector::{dot, zip};
use crate::solver::Descent;

/// The automatic bandwidth, in spreads of the margins, if there are as many weights as rows.
const BANDWIDTH: f64 = 0.4;

impl Trainer<'_> {
    /// By default the result is a [blend](crate::estimator::blend) of the start and the minimiser.
    pub fn finish(
        &self,
        objective: Objective<'_>,
        start: Descent<Vec<f64>>,
        rule: BandwidthRule,
        coordinates: &Coordinates,
    ) -> Minimiser {
        let targets = &objective.sample.targets;
        let error_of = |margins: &[f64]| targets.share(|row| margins[row] <= 0.0);
        let mut margins = objective.margins(&start.point.position);
        let mut convex = Minimiser::new(start, None, error_of(&margins));
        if self.settings.smoothed_finish == Some(false) || self.monitor.is_interrupted() {
            return convex;
        }
        if self.options.has_intercept && convex.error > 0.0 {
            let position = nearest_centroid(objective.sample);
            let own_margins = objective.margins(&position);
            let error = targets.share(|row| own_margins[row].is_nan() || own_margins[row] <= 0.0);
            if error < convex.error {
                (convex, margins) = (Minimiser { position, error, ..convex }, own_margins);
            }
        }

        let optimism = convex.position.len() as f64 / targets.effective_size;
        let automatic =
            || BANDWIDTH * robust_spread(&margins, targets) * optimism.min(1.0).powf(RATE);
        let bandwidth = match rule {
            BandwidthRule::Auto => automatic(),
            BandwidthRule::Relative(factor) => factor * automatic(),
            BandwidthRule::Absolute(h) => h / coordinates.margin_unit,
        };
        let descent = self.descend(
            Objective { loss: RowLoss::Count { bandwidth }, ..objective },
            convex.position.clone(),
        );
        let error = error_of(&objective.margins(&descent.point.position));
        let mut finished =
            Minimiser::new(descent, Some(bandwidth * coordinates.margin_unit), error);
        if self.settings.smoothed_finish == Some(true) {
            return finished;
        }

        if let Some(position) =
            with_rare_weights_of(&convex.position, &finished.position, &coordinates.are_rare)
        {
            let error = error_of(&objective.margins(&position));
            if error < finished.error {
                finished = Minimiser { position, error, ..finished };
            }
        }
        let share = share_of_finish(convex.error, finished.error, optimism);
        let position =
            zip(&convex.position, &finished.position, |from, to| from + share * (to - from));
        Minimiser {
            position,
            error: convex.error + share * (finished.error - convex.error),
            ..finished
        }
    }
}

/// A large weight on a rare column shortens every row's margin, so the count would sooner lose the
/// few rows that need it. This gives such columns their `convex` weights back, on the scale of the
/// others. It is `None` unless there are columns of both kinds.
fn with_rare_weights_of(convex: &[f64], finished: &[f64], are_rare: &[bool]) -> Option<Vec<f64>> {
    let n_classes = convex.len() / (are_rare.len() + 1);
    let common_square = |position: &[f64]| -> f64 {
        let columns = position.chunks(n_classes).zip(are_rare);
        columns.filter(|(_, is_rare)| !**is_rare).map(|(weights, _)| dot(weights, weights)).sum()
    };
    let growth = (common_square(finished) / common_square(convex)).sqrt();
    let is_rare = |place: usize| are_rare.get(place / n_classes) == Some(&true);
    let weight =
        |place: usize| if is_rare(place) { growth * convex[place] } else { finished[place] };
    (growth.is_finite() && are_rare.contains(&true))
        .then(|| (0..convex.len()).map(weight).collect())
}
