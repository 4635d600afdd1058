//! Convex adversarial training.

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::AsArray;

use crate::data::{Features, Label, Labelled, Sample, Standardiser, Weighting};
use crate::error::{Result, check};
use crate::estimator::{Outcome, into_model};
use crate::model::RobustLinear;
use crate::norm::Norm;
use crate::numeric::float::{Float, widen_all};
use crate::risk::{Loss, Objective, Reach, Scale};
use crate::solver::{Problem, Stopping, minimise, unobserved};
use crate::threat::{Attacker, Threat};

/// Corners are rounded over these margins in turn, each solution starting the next.
const ROUNDINGS: [f64; 7] = [0.3, 3e-2, 3e-3, 3e-4, 3e-5, 3e-6, 3e-7];
/// A rounding that leaves no trace in the objective.
const SHARP: f64 = 1e-100;

/// Exact adversarial training with a convex loss: it minimises
/// `mean loss(y·(w·x + b) − ε‖w‖*) + ridge·‖w‖₂² / 2`.
///
/// No convex loss is consistent for the robust error, and one wild row can sway it. The report's
/// objective is the formula above, which is solved to about 10⁻⁶.
#[derive(Clone, Debug)]
#[must_use]
pub struct ConvexTraining<F, L> {
    options: Options,
    weighting: Weighting<L>,
    float: PhantomData<F>,
}

#[derive(Clone, Debug)]
struct Options {
    hinge: bool,
    ridge: Option<f64>,
    threat: Threat,
    intercept: bool,
}

impl<F: Float, L: Label> ConvexTraining<F, L> {
    /// The loss `max(0, 1 − t)`.
    pub fn hinge() -> Self {
        Self::new(true)
    }

    /// The loss `ln(1 + e⁻ᵗ)`. With `eps = 0` this is plain logistic regression.
    pub fn logistic() -> Self {
        Self::new(false)
    }

    fn new(hinge: bool) -> Self {
        let options = Options { hinge, ridge: None, threat: Threat::default(), intercept: true };
        Self { options, weighting: Weighting::default(), float: PhantomData }
    }

    /// The penalty's factor, finite and at least 0. The default is `s² / n`, where `s` is the
    /// spread of the median column, so that the data's unit does not matter.
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.options.ridge = Some(ridge);
        self
    }

    /// The norm that measures an attack. The rest of the threat model stays. The default is ℓ2.
    pub fn norm(mut self, norm: impl Norm) -> Self {
        self.options.threat.norm = Arc::new(norm);
        self
    }

    /// The whole threat model, norm included. The default is the plain ℓ2 ball.
    pub fn threat(mut self, threat: Threat) -> Self {
        self.options.threat = threat;
        self
    }

    /// Whether to fit an intercept, which pays no penalty. The default is `true`.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.options.intercept = intercept;
        self
    }

    /// A weight for each row, finite and at least 0. Only their ratios matter. The default is equal
    /// weights.
    pub fn sample_weights<'w>(mut self, weights: impl AsArray<'w, F>) -> Self {
        self.weighting.rows = Some(widen_all(weights.into()));
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`Builder::fit`](crate::Builder::fit).
    pub fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<RobustLinear<F, L>>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        check::non_negative("the ridge", self.options.ridge.unwrap_or(0.0))?;
        let data = Labelled::new(x, y.into(), &self.weighting)?;
        let attacker = Attacker::for_rows::<F>(&self.options.threat, &*data.rows)?;
        let sample =
            Sample { rows: data.rows.clone(), targets: data.targets.clone(), standardiser: None };
        into_model(
            self.options.solve(sample, &attacker, eps),
            &data,
            &self.options.threat,
            eps,
            false,
        )
    }
}

impl Options {
    fn solve(&self, mut sample: Sample<'_>, attacker: &Attacker, eps: f64) -> Outcome {
        // The penalty treats all columns alike, so they share one scale.
        let mut standardiser = Standardiser::new(&*sample.rows, &sample.targets, self.intercept);
        let spread = crate::numeric::vector::median(&mut standardiser.scale).unwrap_or(1.0);
        standardiser.scale.fill(spread);
        let (reach, standardiser) =
            (Reach::new(attacker, &standardiser, eps), Arc::new(standardiser));
        sample.standardiser = Some(standardiser.clone());
        let ridge = self.ridge.map_or(sample.targets.size.recip(), |ridge| {
            (ridge / spread / spread).min(SHARP.recip())
        });
        let objective = |rounding: f64| Objective {
            sample: &sample,
            reach: &reach,
            loss: if self.hinge { Loss::Hinge(rounding) } else { Loss::Logistic },
            scale: Scale::Ridge(ridge),
            intercept: self.intercept,
            rounding,
            precise: true,
        };
        let descend = |rounding: f64, start: Vec<f64>| {
            let stopping = Stopping { tolerance: 1e-3 * rounding, max_iterations: 200 };
            minimise(
                &objective(rounding),
                objective(rounding).evaluate(start),
                stopping,
                unobserved,
            )
        };

        let mut descent = descend(ROUNDINGS[0], vec![0.0; sample.n_columns() + 1]);
        for &rounding in &ROUNDINGS[1..] {
            let so_far = descent.iterations;
            descent = descend(rounding, descent.point.position);
            descent.iterations += so_far;
        }
        // Where the true minimum is at the tip w = 0, rounding leaves weights that are merely tiny.
        let mut tip = descent.point.position.clone();
        tip[..sample.n_columns()].fill(0.0);
        let (found, tip) =
            (objective(SHARP).evaluate(descent.point.position), objective(SHARP).evaluate(tip));
        descent.point = if found.value < tip.value * (1.0 - 1e-7) { found } else { tip };
        Outcome::new(descent, &standardiser, 1.0, None)
    }
}
