//! The certified radii of some test rows, and the curve over ε that they give.

use robust_linear::pipeline::{Pipeline, Word};

use crate::labelled::Part;
use crate::plot::{Panel, Series};
use crate::tabular::Result;

/// A longer label would run out of the legend.
const LEGEND_LETTERS: usize = 14;

pub struct Sample<'a> {
    pub(super) pipeline: &'a Pipeline<Word>,
    pub(super) part: Part,
    /// The places in `part` of each class's rows.
    pub(super) classes: Vec<Vec<usize>>,
    /// Each class's share of all the test rows.
    shares: Vec<f64>,
    /// `None` for a row that is wrong already.
    pub(super) radii: Vec<Option<f64>>,
}

impl<'a> Sample<'a> {
    /// Takes evenly spaced rows of the `test`, and at most so many of each class.
    pub fn new(pipeline: &'a Pipeline<Word>, test: &Part, most: usize) -> Result<Self> {
        let (model, mut rows) = (pipeline.model(), Vec::new());
        let (mut classes, mut shares) = (Vec::new(), Vec::new());
        for label in model.classes() {
            let own = Vec::from_iter((0..test.y.len()).filter(|&row| test.y[row] == *label));
            let start = rows.len();
            rows.extend(own.iter().step_by(own.len().div_ceil(most).max(1)));
            classes.push(Vec::from_iter(start..rows.len()));
            shares.push(own.len() as f64 / test.y.len() as f64);
        }
        let part = test.select(&rows);
        let (predictions, radii) = (model.predict(&part.x)?, pipeline.certified_radius(&part.x)?);
        let if_right = |row| (predictions[row] == part.y[row]).then_some(radii[row]);
        Ok(Self { radii: (0..rows.len()).map(if_right).collect(), pipeline, part, classes, shares })
    }

    /// The robust error of all rows, and of each of two classes, up to three times the model's ε.
    pub fn curve(&self) -> Panel {
        let eps = self.pipeline.eps();
        let mut radii = Vec::from_iter(self.radii.iter().flatten().filter(|own| own.is_finite()));
        radii.sort_by(|a, b| a.total_cmp(b));
        let end =
            if eps > 0.0 { 3.0 * eps } else { radii.get(radii.len() / 2).map_or(1.0, |own| **own) };
        let error = |class: usize, size: f64| {
            let rows = &self.classes[class];
            let fails = |&&row: &&usize| self.radii[row].is_none_or(|radius| radius <= size);
            rows.iter().filter(fails).count() as f64 / rows.len().max(1) as f64
        };
        let line = |name: String, height: &dyn Fn(f64) -> f64| {
            let sizes = (0..=255).map(|step| end * f64::from(step) / 255.0);
            Series {
                name,
                points: sizes.map(|size| (size, height(size), 0.0)).collect(),
                reference: None,
            }
        };
        let overall = |size| {
            self.shares.iter().enumerate().map(|(class, share)| share * error(class, size)).sum()
        };
        let mut series = vec![line("all rows".into(), &overall)];
        if let labels @ [_, _] = self.pipeline.model().classes() {
            for (class, label) in
                labels.iter().enumerate().filter(|&(class, _)| self.shares[class] > 0.0)
            {
                let name = format!("{label:?}").chars().take(LEGEND_LETTERS).collect();
                series.push(line(name, &|size| error(class, size)));
            }
        }
        let top = series.iter().map(|own| own.points[255].1).fold(0.0, f64::max);
        let points = vec![(eps, 0.0, 0.0), (eps, top, 0.0)];
        series.push(Series { name: "the stated ε".into(), points, reference: None });
        Panel {
            title: format!("Robust error for {}", self.pipeline.schema().label()),
            labels: ["attack radius ε", "robust error"],
            logarithmic: [false; 2],
            series,
        }
    }
}
