//! The options that only the smoothed estimator has.

use std::sync::Arc;

use crate::error::{Result, check};
use crate::estimator::Bandwidth;
use crate::numeric::vector::select;
use crate::smoothing::{Gaussian, Smoothing, steepness};

/// The automatic bandwidth of the Gaussian smoothing, in spreads of the margins, if there are as
/// many weights as rows.
const LINEAR_BANDWIDTH: f64 = 0.6;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub smoothing: Arc<dyn Smoothing>,
    pub bandwidth: Bandwidth,
    pub initialisation: Initialisation,
    pub tolerance: Option<f64>,
    pub max_iterations: usize,
}

/// Where descents begin.
#[derive(Clone, Debug)]
pub(super) enum Initialisation {
    /// The best few of many candidates. `None` leaves their number to the crate.
    Search {
        n_starts: Option<usize>,
    },
    /// The mean of `y·x`.
    Mean,
    Warm {
        weights: Vec<f64>,
        intercept: f64,
    },
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            smoothing: Arc::new(Gaussian),
            bandwidth: Bandwidth::Auto,
            initialisation: Initialisation::Search { n_starts: None },
            tolerance: None,
            max_iterations: 200,
        }
    }
}

impl Settings {
    pub fn finds_starts(&self) -> bool {
        matches!(self.initialisation, Initialisation::Search { .. })
    }

    /// What multiplies the [rule of thumb](crate::estimator::bandwidth::rule_of_thumb). It checks
    /// the smoothing.
    pub fn bandwidth_factor(&self) -> Result<f64> {
        Ok(LINEAR_BANDWIDTH * steepness(&*self.smoothing)?)
    }

    /// The same settings for a table that has only these of the checked one's `columns`.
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
            &Initialisation::Search { n_starts: Some(count) } => {
                check::count("the number of starts", count).map(drop)
            }
            Initialisation::Warm { weights, .. } => {
                check::size("weights in the warm start", n_columns, weights.len())
            }
            Initialisation::Search { n_starts: None } | Initialisation::Mean => Ok(()),
        }
    }
}
