//! The estimator's options.

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;

use ndarray::{ArrayView1, AsArray};

use super::bandwidth::Bandwidth;
use super::outcome::into_model;
use super::progress::{Callback, Progress};
use super::trainer::Trainer;
use crate::data::{Features, Label, Labelled, Weighting};
use crate::error::{Result, check};
use crate::model::RobustLinear;
use crate::norm::Norm;
use crate::numeric::float::{Float, widen_all};
use crate::smoothing::{Gaussian, Smoothing};
use crate::threat::{Attacker, Threat};

/// Where descents begin.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    /// The best few of many candidates. `None` leaves their number to the crate.
    Search(Option<usize>),
    /// The mean of `y·x`.
    Mean,
    /// These weights and this intercept.
    Warm(Vec<f64>, f64),
}

/// The options that depend on neither the float type nor the label type.
#[derive(Clone)]
pub(super) struct Settings {
    pub threat: Threat,
    pub smoothing: Arc<dyn Smoothing>,
    pub intercept: bool,
    pub bandwidth: Bandwidth,
    pub origin: Origin,
    pub seed: u64,
    pub tolerance: Option<f64>,
    pub max_iterations: usize,
    pub progress: Option<Callback>,
}

/// The estimator's options. Setters cannot fail; [`fit`](Self::fit) checks everything.
///
/// ```
/// use robust_linear::{Bandwidth, Lp, RobustLinear, Sigmoid, ndarray::array};
///
/// let x = array![[1.0_f32, 0.3], [2.0, -0.2], [-1.0, 0.1], [-2.0, -0.4]];
/// let model = RobustLinear::builder()
///     .norm(Lp::INFINITY)
///     .smoothing(Sigmoid)
///     .bandwidth(Bandwidth::Fixed(0.25))
///     .fit(&x, &[1, 1, 0, 0], 0.5)?;
/// assert_eq!(model.weights()[1], 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Builder<F, L> {
    pub(super) settings: Settings,
    weighting: Weighting<L>,
    float: PhantomData<F>,
}

impl<F, L> Default for Builder<F, L> {
    fn default() -> Self {
        let settings = Settings {
            threat: Threat::default(),
            smoothing: Arc::new(Gaussian),
            intercept: true,
            bandwidth: Bandwidth::Auto,
            origin: Origin::Search(None),
            seed: 0,
            tolerance: None,
            max_iterations: 200,
            progress: None,
        };
        Self { settings, weighting: Weighting::default(), float: PhantomData }
    }
}

impl<F: Float, L: Label> Builder<F, L> {
    /// Dohmatob's estimator as printed: the Gaussian step, no intercept, [`Bandwidth::Paper`], and
    /// one descent from the mean of `y·x`, to a tolerance of 5·10⁻⁸. Later setters can change any
    /// of these.
    pub fn paper(mut self) -> Self {
        self.settings.origin = Origin::Mean;
        self.smoothing(Gaussian).intercept(false).bandwidth(Bandwidth::Paper).tolerance(5e-8)
    }

    /// The norm that measures an attack. The rest of the threat model stays. The default is ℓ2.
    pub fn norm(mut self, norm: impl Norm) -> Self {
        self.settings.threat.norm = Arc::new(norm);
        self
    }

    /// The whole threat model, norm included. The default is the plain ℓ2 ball.
    pub fn threat(mut self, threat: Threat) -> Self {
        self.settings.threat = threat;
        self
    }

    /// The step `Q` that smooths the error count. The default is [`Gaussian`].
    pub fn smoothing(mut self, smoothing: impl Smoothing) -> Self {
        self.settings.smoothing = Arc::new(smoothing);
        self
    }

    /// Whether to fit an intercept. Without one, the fit never falls back on a constant classifier.
    /// The default is `true`.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.settings.intercept = intercept;
        self
    }

    /// The rule for the bandwidth. The default is [`Bandwidth::Auto`].
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.settings.bandwidth = bandwidth;
        self
    }

    /// Race up to `count` distinct starts, the best of a few dozen candidates. This replaces a warm
    /// start. The default falls from 10 for up to four columns to 3 for many, and 2 past 10,000.
    pub fn starts(mut self, count: usize) -> Self {
        self.settings.origin = Origin::Search(Some(count));
        self
    }

    /// Descend from this model alone, with no search. A constant model has no direction, so the
    /// search runs after all.
    pub fn warm_start(mut self, model: &RobustLinear<F, L>) -> Self {
        let warm = Origin::Warm(widen_all(model.weights()), model.intercept().widen());
        self.settings.origin = if model.is_constant() { Origin::Search(None) } else { warm };
        self
    }

    /// The seed of the search's samples and random starts. One seed gives the same bits on any
    /// number of threads. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Stop when a Newton step promises to lower the objective by less than this share of it, or of
    /// 0.01 if that is more. The default is 10⁻⁵. With an automatic bandwidth it rises to a
    /// hundredth of the ratio of weights to rows, up to 10⁻³, because finer differences are noise.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = Some(tolerance);
        self
    }

    /// The most iterations of the last descent, which uses all rows. The search before it has small
    /// fixed caps of its own. The default is 200.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    /// A weight for each row, finite and at least 0. Only their ratios matter. The default is equal
    /// weights.
    pub fn sample_weights<'w>(mut self, weights: impl AsArray<'w, F>) -> Self {
        self.weighting.rows = Some(widen_all(weights.into()));
        self
    }

    /// Multiplies the weights of the rows with this label. The default is 1.
    pub fn class_weight(mut self, label: L, weight: f64) -> Self {
        self.weighting.classes.push((label, weight));
        self
    }

    /// Whether to give both classes the same total weight, before any
    /// [`class_weight`](Self::class_weight). The default is `false`.
    pub fn balanced(mut self, balanced: bool) -> Self {
        self.weighting.balanced = balanced;
        self
    }

    /// Calls `callback` after each round of the search and before each iteration of the last
    /// descent. If it breaks, the fit returns its best model so far, with
    /// [`StopReason::Interrupted`](crate::StopReason::Interrupted).
    pub fn progress(
        mut self,
        callback: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        self.settings.progress = Some(Arc::new(callback));
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`], and if an option, a weight or the threat model is faulty or does
    /// not suit the table.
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
        let (data, attacker) = self.check(x, y.into())?;
        // A fit ends by certifying every row, which fails on a value that is not finite. That saves
        // a pass over the table, if any other failure is first traced back to such a value.
        self.fit_checked(&data, &attacker, eps)
            .or_else(|error| data.rows.check_finite().and(Err(error)))
    }

    pub(super) fn fit_checked(
        &self,
        data: &Labelled<'_, L>,
        attacker: &Attacker,
        eps: f64,
    ) -> Result<RobustLinear<F, L>> {
        let outcome =
            Trainer::new(&self.settings, attacker, &data.rows, data.targets.clone())?.fit(eps)?;
        into_model(outcome, data, &self.settings.threat, eps, self.settings.intercept)
    }

    /// Checks everything but that the values of `x` are finite.
    pub(super) fn check<'x>(
        &self,
        x: &'x (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
    ) -> Result<(Labelled<'x, L>, Attacker)> {
        check::non_negative("the tolerance", self.settings.tolerance.unwrap_or(0.0))?;
        let data = Labelled::with_unread_values(x, y, &self.weighting)?;
        match &self.settings.origin {
            Origin::Search(Some(count)) => _ = check::count("the number of starts", *count)?,
            Origin::Warm(weights, _) => {
                check::size("weights in the warm start", data.rows.n_columns(), weights.len())?
            }
            _ => {}
        }
        let attacker = Attacker::for_rows::<F>(&self.settings.threat, &*data.rows)?;
        Ok((data, attacker))
    }
}

impl<F, L: fmt::Debug> fmt::Debug for Builder<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings {
            threat,
            smoothing,
            intercept,
            bandwidth,
            origin,
            seed,
            tolerance,
            max_iterations,
            ..
        } = &self.settings;
        formatter
            .debug_struct("Builder")
            .field("threat", threat)
            .field("smoothing", smoothing)
            .field("intercept", intercept)
            .field("bandwidth", bandwidth)
            .field("origin", origin)
            .field("seed", seed)
            .field("tolerance", tolerance)
            .field("max_iterations", max_iterations)
            .field("weighting", &self.weighting)
            .finish_non_exhaustive()
    }
}
