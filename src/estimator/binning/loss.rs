//! The loss and the penalties of a fit on binned rows.

use crate::data::Targets;
use crate::numeric::vector::scale;
use crate::smoothing::{Gaussian, Loss};

/// A class counts as at least this many rows, so that the penalty never drowns it.
const LEAST_CLASS_ROWS: f64 = 20.0;
/// The lasso's factor for few columns.
const LASSO: f64 = 0.75;

/// The loss `height·shape(sharpness·(margin − centre))`, with the ridge that suits it.
#[derive(Clone, Copy)]
pub(crate) struct Surrogate {
    pub shape: Loss<'static>,
    pub height: f64,
    pub sharpness: f64,
    pub centre: f64,
    /// In rows. It shares a rise among neighbouring steps.
    pub ridge: f64,
}

impl Surrogate {
    /// The hinge, with its kink smoothed by a softplus.
    pub const HINGE: Self =
        Self { shape: Loss::Logistic, height: 0.25, sharpness: 4.0, centre: 1.0, ridge: 2.0 };
    /// Dohmatob's smoothed count. Its bandwidth is the hinge's margin, and it is about as steep as
    /// the hinge, so that one lasso suits both.
    pub const COUNT: Self = Self {
        shape: Loss::Count(&Gaussian),
        height: 2.0,
        sharpness: 1.0,
        centre: 0.0,
        ridge: 0.5,
    };

    /// The loss at each margin, and its slope there.
    pub fn at(self, margins: &[f64]) -> [Vec<f64>; 2] {
        let Self { shape, height, sharpness, centre, .. } = self;
        let arguments: Vec<f64> =
            margins.iter().map(|margin| sharpness * (margin - centre)).collect();
        let [mut values, mut first, mut second] = std::array::from_fn(|_| vec![0.0; margins.len()]);
        shape.evaluate(&arguments, [&mut values, &mut first, &mut second]);
        scale(&mut values, height);
        scale(&mut first, height * sharpness);
        [values, first]
    }
}

/// What one row weighs in a penalty. No lasso of a two-class fit is less.
pub(crate) fn row_weight(targets: &Targets) -> f64 {
    targets.effective_size.recip().min(targets.smallest_share() / LEAST_CLASS_ROWS)
}

/// The lasso, in rows, where `spread` is `√(n·p·(1 − p))` and the columns are few.
pub(crate) fn plain_lasso(spread: f64) -> f64 {
    (LASSO * spread.sqrt()).max(1.0)
}
