//! The certified radii of a sample of test rows, from which the report plots robust error against
//! ε. A row's certified radius is the ε below which no attack can change its prediction.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::{Pipeline, Schema, Word};

use crate::labelled::{Attacker, Dataset};
use crate::plot::{Panel, Series};
use crate::tabular::{Result, progress};

/// A radius below this fraction of ε is reported as 0. A row that depends on an unlimited column has
/// such a radius.
const NEGLIGIBLE_RADIUS: f64 = 1e-15;
/// Class labels are cut to this many characters, to fit the plot's legend.
const MAX_LEGEND_LENGTH: usize = 14;
/// The number of equal steps into which a curve divides the range of attack sizes.
const CURVE_STEPS: u8 = 255;

/// A sample of the test set, stratified by class, with the certified radius of each row.
pub struct RadiusSample<'a> {
    pub(super) attacker: &'a Attacker,
    pub(super) schema: &'a Schema,
    classes: &'a [Word],
    /// The sampled rows.
    pub(super) dataset: Dataset,
    /// For each class, the indices of its rows in `dataset`.
    pub(super) rows_by_class: Vec<Vec<usize>>,
    /// Each class's fraction of the whole test set, which weights it in the overall error.
    class_fractions: Vec<f64>,
    /// The certified radius of each row, or `None` if it is misclassified without attack.
    pub(super) radii: Vec<Option<f64>>,
}

/// Returns a certified `radius` as it is shown to users.
pub fn reported_radius(radius: f64, eps: f64) -> f64 {
    if radius < NEGLIGIBLE_RADIUS * eps { 0.0 } else { radius }
}

/// For each of the `classes`, the indices of its rows in `dataset`.
fn rows_by_class(dataset: &Dataset, classes: &[Word]) -> Vec<Vec<usize>> {
    let rows_of =
        |label: &Word| (0..dataset.y.len()).filter(|&row| dataset.y[row] == *label).collect();
    classes.iter().map(rows_of).collect()
}

fn fractions(rows_by_class: &[Vec<usize>]) -> Vec<f64> {
    let total: usize = rows_by_class.iter().map(Vec::len).sum();
    rows_by_class.iter().map(|rows| rows.len() as f64 / total as f64).collect()
}

impl<'a> RadiusSample<'a> {
    /// Computes the radii of up to `max_per_class` evenly spaced rows of each class of `test`.
    #[allow(dead_code, reason = "`audit_csv` has the radii of all rows")]
    pub fn new(
        pipeline: &'a Pipeline<Word>,
        attacker: &'a Attacker,
        test: &Dataset,
        max_per_class: usize,
    ) -> Result<Self> {
        progress::step("computing certified radii");
        let (model, all_rows) = (pipeline.model(), rows_by_class(test, pipeline.model().classes()));
        let sampled = all_rows
            .iter()
            .flat_map(|rows| rows.iter().step_by(rows.len().div_ceil(max_per_class).max(1)));
        let dataset = test.select(&Vec::from_iter(sampled.copied()));
        let (predictions, radii) =
            (model.predict(&dataset.x)?, pipeline.certified_radius(&dataset.x)?);
        let radius_if_correct = |row| {
            (predictions[row] == dataset.y[row]).then(|| reported_radius(radii[row], attacker.eps))
        };
        let radii = (0..radii.len()).map(radius_if_correct).collect();
        let sample =
            Self::from_radii(attacker, (pipeline.schema(), model.classes()), dataset, radii);
        Ok(Self { class_fractions: fractions(&all_rows), ..sample })
    }

    /// The sample of all rows of `dataset`, whose `radii` are known.
    pub fn from_radii(
        attacker: &'a Attacker,
        (schema, classes): (&'a Schema, &'a [Word]),
        dataset: Dataset,
        radii: Vec<Option<f64>>,
    ) -> Self {
        let rows_by_class = rows_by_class(&dataset, classes);
        let class_fractions = fractions(&rows_by_class);
        Self { attacker, schema, classes, dataset, rows_by_class, class_fractions, radii }
    }

    /// Plots robust error against attack size, from 0 to three times ε (or to the
    /// median radius if ε is 0). With two classes, each class also gets its own line.
    pub fn robust_error_curve(&self) -> Panel {
        let eps = self.attacker.eps;
        let mut finite_radii =
            Vec::from_iter(self.radii.iter().flatten().filter(|radius| radius.is_finite()));
        finite_radii.sort_by(|a, b| a.total_cmp(b));
        let max_size = if eps > 0.0 {
            3.0 * eps
        } else {
            finite_radii.get(finite_radii.len() / 2).map_or(1.0, |radius| **radius)
        };
        let error = |class: usize, size: f64| {
            let rows = &self.rows_by_class[class];
            let fails = |&&row: &&usize| self.radii[row].is_none_or(|radius| radius <= size);
            rows.iter().filter(fails).count() as f64 / rows.len().max(1) as f64
        };
        let curve = |name: String, error_at: &dyn Fn(f64) -> f64| {
            let sizes =
                (0..=CURVE_STEPS).map(|step| max_size * f64::from(step) / f64::from(CURVE_STEPS));
            // A point is `(x, y, error bar)`.
            Series {
                name,
                points: sizes.map(|size| (size, error_at(size), 0.0)).collect(),
                reference: None,
            }
        };
        let overall = |size| {
            self.class_fractions
                .iter()
                .enumerate()
                .map(|(class, fraction)| fraction * error(class, size))
                .sum()
        };
        let mut series = vec![curve("all rows".into(), &overall)];
        if let labels @ [_, _] = self.classes {
            for (class, label) in
                labels.iter().enumerate().filter(|&(class, _)| self.class_fractions[class] > 0.0)
            {
                let name = format!("{label:?}").chars().take(MAX_LEGEND_LENGTH).collect();
                series.push(curve(name, &|size| error(class, size)));
            }
        }
        // Mark ε with a vertical curve up to the highest error, which is at the end of some curve.
        let top =
            series.iter().map(|curve| curve.points[usize::from(CURVE_STEPS)].1).fold(0.0, f64::max);
        let points = vec![(eps, 0.0, 0.0), (eps, top, 0.0)];
        series.push(Series { name: "reported ε".into(), points, reference: None });
        Panel {
            title: format!(
                "Robust error in predicting {} ({} norm)",
                self.schema.label(),
                self.attacker.norm
            ),
            labels: ["attack size ε", "robust error"],
            logarithmic: [false; 2],
            series,
        }
    }
}
