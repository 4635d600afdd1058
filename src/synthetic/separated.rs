//! A synthetic distribution that a hyperplane separates robustly, with a chosen margin.

use ndarray::{Array1, Array2};
use rand::RngExt;

use crate::error::{Result, check};
use crate::models::linear::RobustLinear;
use crate::norm::{Lp, Norm};
use crate::numeric::float::Float;
use crate::numeric::vector::{add_scaled, dot, scale};
use crate::threat::Threat;

/// Two classes that a hyperplane separates even under attack, with a chosen robust margin. This is
/// the linearly `r`-separated data of Bhattacharjee, Jha and Chaudhuri (2021), where `r` is the
/// attack radius.
///
/// Each class fills a cylinder of height 1 and radius 1 around the axis `(1, …, 1)`. The position
/// along the axis and the distance from the axis are both uniform. So the Euclidean diameter of a
/// class does not grow with the dimension. The hyperplane through the origin that is normal to the
/// axis has a Euclidean distance of at least `gap` from every attacked row.
///
/// ```
/// use robust_linear::{Lp, synthetic::Separated};
///
/// let distribution = Separated::new(10, Lp::INFINITY, 0.2, 0.05)?;
/// let (x, y) = distribution.sample::<f64>(500, 0)?;
/// assert_eq!(distribution.separator::<f64>()?.robust_error(&x, &y, 0.2)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Separated {
    axis: Vec<f64>,
    norm: Lp,
    /// The distance from the hyperplane to each cylinder.
    clearance: f64,
}

impl Separated {
    /// Creates the distribution in `columns` dimensions, for attacks of size `radius` in `norm`.
    /// `gap` is the Euclidean distance that remains between the hyperplane and any attacked row.
    ///
    /// # Errors
    /// If `columns` is 0 or exceeds 2²⁶, or `radius` or `gap` is negative or not finite.
    pub fn new(columns: usize, norm: Lp, radius: f64, gap: f64) -> Result<Self> {
        crate::data::check_n_columns(0, columns)?;
        let axis = vec![(columns as f64).sqrt().recip(); columns];
        let clearance = check::non_negative("the radius", radius)? * norm.dual(&axis)
            + check::non_negative("the gap", gap)?;
        Ok(Self { axis, norm, clearance })
    }

    /// Draws rows and their labels.
    ///
    /// # Errors
    /// If the sample would have more than 2³¹ values, or if a value overflows `F`.
    pub fn sample<F: Float>(&self, rows: usize, seed: u64) -> Result<(Array2<F>, Array1<i8>)> {
        super::sample(rows, self.axis.len(), seed, |rng, label| {
            // Draw a direction perpendicular to the axis, give it a uniform length, and then move
            // along the axis into the class's cylinder.
            let mut row = super::standard_normal(rng, self.axis.len());
            let axial_component = dot(&row, &self.axis);
            add_scaled(&mut row, -axial_component, &self.axis);
            let length = Lp::TWO.norm(&row);
            scale(&mut row, if length > 0.0 { rng.random::<f64>() / length } else { 0.0 });
            add_scaled(&mut row, label * (self.clearance + rng.random::<f64>()), &self.axis);
            row
        })
    }

    /// The classifier whose robust risk is 0.
    ///
    /// # Errors
    /// None at present; it returns a `Result` as the other constructors of models do.
    pub fn separator<F: Float>(&self) -> Result<RobustLinear<F, i8>> {
        RobustLinear::from_f64_weights(&self.axis, 0.0, [-1, 1], Threat::new(self.norm))
    }
}
