//! The training options that are specific to the linear model. `Builder` sets and documents them.

use std::sync::Arc;

use crate::error::{Result, check};
use crate::estimator::Bandwidth;
use crate::numeric::vector::select;
use crate::smoothing::{Gaussian, Smoothing, relative_steepness};

/// The constant `c` in the automatic bandwidth, `c·s·(n_weights / n_rows)^(1/5)`, where `s` is a
/// robust estimate of the margins' standard deviation. This value suits the Gaussian smoothing, and
/// is scaled for other smoothing functions by their steepness.
const AUTO_BANDWIDTH_FACTOR: f64 = 0.6;

#[derive(Clone, Debug)]
pub(super) struct LinearSettings {
    pub smoothing: Arc<dyn Smoothing>,
    pub bandwidth: Bandwidth,
    pub initialisation: Initialisation,
    /// `None` selects a default that depends on the data.
    pub tolerance: Option<f64>,
    pub max_iterations: usize,
}

/// How the starting points of the optimisation are chosen.
#[derive(Clone, Debug)]
pub(super) enum Initialisation {
    /// The best `n_starts` of many candidates. `None` selects the default number.
    MultiStart { n_starts: Option<usize> },
    /// A single start: the mean of `y·x` over the rows, with `y = ±1`.
    Mean,
    /// The parameters of an existing model, in the data's original units.
    Warm { weights: Vec<f64>, intercept: f64 },
}

impl Default for LinearSettings {
    fn default() -> Self {
        Self {
            smoothing: Arc::new(Gaussian),
            bandwidth: Bandwidth::Auto,
            initialisation: Initialisation::MultiStart { n_starts: None },
            tolerance: None,
            max_iterations: 200,
        }
    }
}

impl LinearSettings {
    pub fn is_multi_start(&self) -> bool {
        matches!(self.initialisation, Initialisation::MultiStart { .. })
    }

    /// Returns the factor by which the [rule of thumb](crate::estimator::bandwidth::rule_of_thumb)
    /// for the bandwidth is multiplied. Fails if the smoothing function is invalid.
    pub fn bandwidth_factor(&self) -> Result<f64> {
        Ok(AUTO_BANDWIDTH_FACTOR * relative_steepness(&*self.smoothing)?)
    }

    /// Returns the settings for a table reduced to `columns` (`None` for all), by selecting the
    /// matching weights of a warm start. The settings must have passed [`check`](Self::check).
    pub fn for_columns(&self, columns: Option<&[usize]>) -> Self {
        let mut settings = self.clone();
        if let (Initialisation::Warm { weights, .. }, Some(columns)) =
            (&mut settings.initialisation, columns)
        {
            *weights = select(weights, columns);
        }
        settings
    }

    pub fn check(&self, n_columns: usize) -> Result<()> {
        check::non_negative("the tolerance", self.tolerance.unwrap_or(0.0))?;
        match &self.initialisation {
            &Initialisation::MultiStart { n_starts: Some(count) } => {
                check::count("the number of starts", count).map(drop)
            }
            Initialisation::Warm { weights, .. } => {
                check::size("weights in the warm start", n_columns, weights.len())
            }
            Initialisation::MultiStart { n_starts: None } | Initialisation::Mean => Ok(()),
        }
    }
}
