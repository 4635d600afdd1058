//! How well a two-class model ranks the positive rows, with and without attack.

use ndarray::{Array1, Array2};
use robust_linear::{Classifier, Result, RocCurve};

use super::describe::rounded;
use crate::tabular::Word;

const USUAL_RATES: [f64; 3] = [0.001, 0.01, 0.05];

pub struct Ranking {
    /// The negative one and the positive one.
    pub labels: [Word; 2],
    pub curves: [(&'static str, RocCurve); 2],
    pub n_negative: usize,
    /// Whether there is an attack, and it makes no difference.
    is_unmoved: bool,
}

impl Ranking {
    pub fn new(
        model: &impl Classifier<f64, Word>,
        x: &Array2<f64>,
        y: &Array1<Word>,
        eps: f64,
    ) -> Result<Self> {
        let curves = [
            ("no attack", model.roc_curve(x, y, 0.0)?),
            ("under attack", model.roc_curve(x, y, eps)?),
        ];
        let labels = [0, 1].map(|class| model.classes()[class].clone());
        let n_negative = y.iter().filter(|&label| *label == labels[0]).count();
        Ok(Self { is_unmoved: eps > 0.0 && curves[0].1 == curves[1].1, labels, curves, n_negative })
    }

    /// The area, and the recall at a `wanted` rate and at the usual ones that allow a false
    /// positive. The `flag` names the label to catch.
    pub fn table(&self, wanted: Option<f64>, flag: &str) -> String {
        let usual = USUAL_RATES.into_iter().filter(|rate| rate * self.n_negative as f64 >= 1.0);
        let mut rates: Vec<f64> = usual.chain(wanted).collect();
        rates.sort_by(f64::total_cmp);
        rates.dedup();

        let [negative, positive] = &self.labels;
        let mut text = format!(
            "The share of {positive:?} that is surely caught, by a threshold that flags so much of {negative:?}:\n\n{:12}  ROC area",
            ""
        );
        text.extend(rates.iter().map(|rate| format!("  {:>7}%", rounded(100.0 * rate))));
        for (name, curve) in &self.curves {
            text += &format!("\n{name:12}  {:8.4}", curve.area());
            let recalls = rates.iter().flat_map(|&rate| curve.recall_at(rate));
            text.extend(recalls.map(|recall| format!("  {:7.2}%", 100.0 * recall)));
        }
        if self.is_unmoved {
            text += &format!(
                "\nNo attack on {positive:?} changes these. To count attacks on {negative:?}, name that with {flag}."
            );
        }
        text
    }
}
