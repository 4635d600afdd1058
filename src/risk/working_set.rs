//! The choice of the face on which the next step is taken.

use super::gauge::Expansion;
use crate::solver::Bounds;

/// Weights within this share of the largest count as tied with it.
const TIE: f64 = 1e-9;
/// Under ℓ1, a step admits at most this many new columns, or as many as are in use if that is more.
const FEWEST_ADMITTED: usize = 24;

/// The columns that may move.
pub(super) struct WorkingSet {
    pub columns: Vec<usize>,
    /// The sign that each column's weight has, or is about to take.
    pub sides: Vec<f64>,
    pub bounds: Bounds,
}

impl WorkingSet {
    /// The weights in use, and the zero ones that can leave zero downhill. `derivative` takes a
    /// column and a side.
    pub fn orthant(
        theta: &[f64],
        gauges: &[Expansion],
        derivative: impl Fn(usize, f64) -> f64,
    ) -> Self {
        let bends =
            |column: usize| gauges.iter().any(|expansion| expansion.gauge.bends_at_zero(column));
        let (mut chosen, mut waiting) = (Vec::new(), Vec::new());
        for (column, &weight) in theta.iter().enumerate() {
            if weight != 0.0 || !bends(column) {
                chosen.push((column, weight.signum()));
                continue;
            }
            let (up, down) = (-derivative(column, 1.0), derivative(column, -1.0));
            if up.max(down) > 0.0 {
                waiting.push((up.max(down), column, if up > down { 1.0 } else { -1.0 }));
            }
        }
        let admitted = chosen.len().max(FEWEST_ADMITTED);
        if gauges[0].is_flat() && waiting.len() > admitted {
            waiting.select_nth_unstable_by(admitted, |a, b| b.0.total_cmp(&a.0));
            waiting.truncate(admitted);
        }
        chosen.extend(waiting.into_iter().map(|(_, column, side)| (column, side)));
        chosen.sort_by_key(|&(column, _)| column);
        let bounds = Bounds::Orthant {
            signs: chosen
                .iter()
                .map(|&(column, side)| if bends(column) { side } else { 0.0 })
                .collect(),
        };
        let (columns, sides) = chosen.into_iter().unzip();
        Self { columns, sides, bounds }
    }

    /// Every column, with the largest weights tied for as long as they press outwards. `gradient`
    /// leaves out the cube's own term, which presses inwards with `resistance`.
    pub fn cube(cube: &Expansion, gradient: &[f64], resistance: f64) -> Self {
        let (columns, gains): (Vec<usize>, _) =
            ((0..gradient.len()).collect(), cube.gauge.gains[0].to_vec());
        let side = |column: usize| {
            if cube.value > 0.0 { cube.parts[column].signum() } else { -gradient[column].signum() }
        };
        let pressure = |column: usize| -side(column) * gradient[column] / gains[column];
        let tied: Vec<usize> = columns
            .iter()
            .copied()
            .filter(|&column| cube.parts[column].abs() >= cube.value * (1.0 - TIE))
            .collect();

        // If the tied weights are about to grow, those that press least are left behind.
        let surplus =
            tied.iter().map(|&column| pressure(column).max(0.0)).sum::<f64>() - resistance;
        let least = if cube.value > 0.0 { surplus.max(0.0) / tied.len() as f64 } else { 0.0 };
        let leader =
            tied.iter().copied().max_by(|&a, &b| pressure(a).total_cmp(&pressure(b))).unwrap_or(0);
        let mut ties = vec![0.0; columns.len()];
        for column in tied.into_iter().filter(|&column| pressure(column) >= least).chain([leader]) {
            ties[column] = side(column);
        }
        Self {
            sides: columns.iter().map(|&column| side(column)).collect(),
            columns,
            bounds: Bounds::Cube { factors: gains, ties },
        }
    }

    /// The gradient of a gauge on this face.
    pub fn slopes(&self, expansion: &Expansion) -> Vec<f64> {
        if let Bounds::Cube { factors: gains, ties } = &self.bounds {
            let count = crate::numeric::vector::dot(ties, ties);
            return crate::numeric::vector::zip(gains, ties, |gain, tie| gain * tie / count);
        }
        self.map(|column, side| expansion.slope(column, side))
    }

    pub fn map(&self, value: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        self.columns.iter().zip(&self.sides).map(|(&column, &side)| value(column, side)).collect()
    }
}
