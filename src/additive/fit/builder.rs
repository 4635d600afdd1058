//! The public entry to an additive fit, and its options.

use std::marker::PhantomData;

use ndarray::AsArray;

use super::binning::{Binning, Order};
use super::solution::Solution;
use super::trainer::{Settings, Trainer};
use crate::additive::certificate::supported_norm;
use crate::additive::model::RobustAdditive;
use crate::data::{Features, Label, TrainingSet, Weighting};
use crate::error::{Result, check};
use crate::estimator::{FitOptions, Monitor, Stage, shared_setters};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::pairwise::{self, Pairwise};
use crate::threat::Attacker;

impl<F: Float, L: Label> RobustAdditive<F, L> {
    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`AdditiveBuilder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each. The steps are
    /// placed for this `eps`, so the robust error may rise sharply just past it.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit).
    pub fn fit<'y>(x: &(impl Features<F> + ?Sized), y: impl AsArray<'y, L>, eps: F) -> Result<Self>
    where
        L: 'y,
    {
        Self::builder().fit(x, y, eps)
    }

    /// The fit's options, at their defaults.
    pub fn builder() -> AdditiveBuilder<F, L> {
        AdditiveBuilder::default()
    }
}

/// The options of an additive fit. Setters cannot fail; [`fit`](Self::fit) checks everything.
///
/// The norm must be an [`Lp`]. Under any but ℓ∞, the fit prepares for the stronger ℓ∞ attacker with
/// the same ε.
///
/// ```
/// use robust_linear::{Lp, RobustAdditive, Threat, ndarray::array};
///
/// // Spam can add links, but not remove them.
/// let links = array![[0.0_f32], [1.0], [2.0], [7.0]];
/// let spam = [false, false, true, true];
/// let threat = Threat::new(Lp::INFINITY).only_rise(0).negative_budget(0.0);
/// let model = RobustAdditive::builder().threat(threat).fit(&links, &spam, 5.0)?;
/// assert_eq!(model.certified_radius(&links)?[2], f32::INFINITY);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AdditiveBuilder<F, L> {
    options: FitOptions,
    weighting: Weighting<L>,
    settings: Settings,
    float: PhantomData<F>,
}

impl<F, L> Default for AdditiveBuilder<F, L> {
    fn default() -> Self {
        Self {
            options: FitOptions { threat: Lp::INFINITY.into(), ..FitOptions::default() },
            weighting: Weighting::default(),
            settings: Settings { smoothed_finish: None, max_iterations: 200, n_rivals: 1 },
            float: PhantomData,
        }
    }
}

impl<F: Float, L: Label> AdditiveBuilder<F, L> {
    shared_setters!(norm, threat, sample_weights, class_weight, balanced, seed, progress);

    /// Whether to follow the convex fit with a full descent on Dohmatob's smoothed count of errors.
    /// That helps where errors are many and rows plenty, and harms small tables.
    ///
    /// By default a short descent is tried, and the model moves towards its result as far as the
    /// rows that it puts right outnumber those that chance would. The report is then the convex
    /// descent's.
    pub fn smoothed_finish(mut self, finish: bool) -> Self {
        self.settings.smoothed_finish = Some(finish);
        self
    }

    /// The most iterations of each descent. The default is 200.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustAdditive::fit`], and if an option, a weight or the threat model is faulty or does
    /// not suit the table.
    pub fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<RobustAdditive<F, L>>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        let data = TrainingSet::two_class(x, y.into(), &self.weighting)?;
        let attacker = Attacker::for_rows::<F>(&self.options.threat, &*data.rows)?;
        check_supported(&data, &attacker)?;
        fit_checked(&data, &attacker, eps, &self.options, self.settings, &self.options.monitor())
    }

    /// Trains a model with these options for each pair of classes, on that pair's rows.
    ///
    /// The progress callback hears how many pairs are done. If it breaks, the others get constant
    /// models.
    ///
    /// # Errors
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit) and [`fit`](Self::fit), but for
    /// at most 256 classes.
    pub fn fit_pairwise<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Pairwise<RobustAdditive<F, L>>>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        let options = &self.options;
        let (data, attacker) =
            pairwise::training_set(x, y.into(), &self.weighting, &options.threat)?;
        check_supported(&data, &attacker)?;
        let settings = Settings { n_rivals: data.labels.len() - 1, ..self.settings };
        Pairwise::fit(&data, &options.monitor(), |pair, monitor| {
            fit_checked(pair, &attacker, eps, options, settings, monitor)
        })
    }
}

fn check_supported<L>(data: &TrainingSet<'_, L>, attacker: &Attacker) -> Result<()> {
    check::limit("rows", &[data.rows.n_rows()], u32::MAX.into())?;
    supported_norm(attacker).map(drop)
}

fn fit_checked<F: Float, L: Label>(
    data: &TrainingSet<'_, L>,
    attacker: &Attacker,
    eps: f64,
    options: &FitOptions,
    settings: Settings,
    monitor: &Monitor,
) -> Result<RobustAdditive<F, L>> {
    let data = TrainingSet { rows: monitor.begin(Stage::Search, &data.rows), ..data.clone() };
    let order = Order::new(&data.targets);
    let in_a_box = attacker.continuous(Lp::INFINITY, eps);
    let binning = Binning::new::<F>(&order, &data.targets, &in_a_box, eps, options.seed);
    let solution = parallel::within_pool(data.rows.work(), || {
        let sample = binning.into_sample(&*data.rows, monitor);
        let trainer = Trainer { sample: &sample, settings, seed: options.seed, monitor };
        Solution::new(&sample, &order, trainer.fit())
    });
    solution.into_model(&data, attacker, eps)
}
