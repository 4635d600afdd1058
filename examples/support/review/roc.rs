//! The report's ROC analysis of a two-class model: AUC and recall at fixed false-positive rates.
//! Each is given without attack, and as a certified lower bound when the positive rows are
//! attacked.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::Word;
use robust_linear::{Classifier, RocCurve};

use super::report::{Report, percent, rounded};
use crate::labelled::{Attacker, Dataset};
use crate::plot::{Panel, Series};
use crate::tabular::{Result, progress};

/// The false-positive rates at which recall is reported by default.
const STANDARD_RATES: [f64; 3] = [0.001, 0.01, 0.05];

/// The ROC curves of one model on the test set.
pub struct RocAnalysis {
    /// The negative label and the positive label.
    pub(super) labels: [Word; 2],
    /// The curve without attack, and the certified curve when the positive rows are attacked.
    curves: [RocCurve; 2],
    eps: f64,
    /// ε and the name of its norm, for titles.
    eps_with_norm: String,
    n_rows: usize,
    n_negative: usize,
}

impl RocAnalysis {
    pub fn new(
        model: &impl Classifier<f64, Word>,
        test: &Dataset,
        attacker: &Attacker,
    ) -> Result<Self> {
        progress::step("computing the ROC curve under attack");
        let mut analysis = Self::without_attack(model, test, attacker)?;
        analysis.curves[1] = model.roc_curve(&test.x, &test.y, attacker.eps)?;
        Ok(analysis)
    }

    /// The analysis of a model whose scores the attacker cannot change.
    pub fn without_attack(
        model: &impl Classifier<f64, Word>,
        Dataset { x, y, .. }: &Dataset,
        attacker: &Attacker,
    ) -> Result<Self> {
        let (eps, eps_with_norm) = (attacker.eps, attacker.eps_with_norm());
        let curve = model.roc_curve(x, y, 0.0)?;
        let curves = [curve.clone(), curve];
        let labels = [0, 1].map(|class| model.classes()[class].clone());
        let n_negative = y.iter().filter(|&label| *label == labels[0]).count();
        Ok(Self { labels, curves, eps, eps_with_norm, n_rows: y.len(), n_negative })
    }

    /// The false-positive rates to report: `target_rate`, if given, and each standard rate of at
    /// least `1 / n_negative`.
    pub fn rates(&self, target_rate: Option<f64>) -> Vec<f64> {
        let standard =
            STANDARD_RATES.into_iter().filter(|rate| rate * self.n_negative as f64 >= 1.0);
        let mut rates: Vec<f64> = standard.chain(target_rate).collect();
        rates.sort_by(f64::total_cmp);
        rates.dedup();
        rates
    }

    /// The recall without attack and the certified recall, at a false-positive `rate`.
    pub fn recalls_at(&self, rate: f64) -> Result<[f64; 2]> {
        Ok([self.curves[0].recall_at(rate)?, self.curves[1].recall_at(rate)?])
    }

    /// The AUC without attack, and its certified lower bound.
    pub fn areas(&self) -> [f64; 2] {
        self.curves.each_ref().map(RocCurve::area)
    }

    /// Adds the AUC, the recall at several false-positive rates, and the curves to `report`.
    /// `positive_flag` is the name of the command-line flag that selects the positive label.
    pub fn show(
        &self,
        report: &mut Report,
        target_rate: Option<f64>,
        positive_flag: &str,
    ) -> Result<()> {
        let rates = self.rates(target_rate);
        let Self { labels: [negative, positive], eps_with_norm, n_rows, .. } = self;
        report.text(&format!(
            "AUC, and recall of {positive:?} at each false-positive rate (FPR), on all {n_rows} test rows. Each threshold is set on the test rows of {negative:?}, which are not attacked here."
        ));
        report.text(&format!("\"Under attack\" is the certified recall and AUC at {eps_with_norm}: no allowed attack on {positive:?} can lower them."));
        if let Some(rate) = target_rate.filter(|rate| rate * (self.n_negative as f64) < 1.0) {
            report.warn(&format!(
                "{} test rows of {negative:?} are too few to measure a false-positive rate of {}%, so the recall at that rate is probably too high",
                self.n_negative,
                rounded(100.0 * rate)
            ));
        }
        let titles = Vec::from_iter(
            rates.iter().map(|rate| format!("recall at {}% FPR", rounded(100.0 * rate))),
        );
        let heading = ["", "AUC"].into_iter().chain(titles.iter().map(String::as_str));
        let row = |(name, curve): (&str, &RocCurve)| {
            let recalls = rates.iter().flat_map(|&rate| curve.recall_at(rate)).map(percent);
            [name.into(), format!("{:.4}", curve.area())].into_iter().chain(recalls).collect()
        };
        report.table(&Vec::from_iter(heading), self.named_curves().map(row).collect());
        let summary_rate = target_rate.unwrap_or(STANDARD_RATES[1]);
        if rates.contains(&summary_rate) {
            let [recall, certified] = self.recalls_at(summary_rate)?.map(percent);
            report.summarise(
                &format!("Recall at a {}% false-positive rate", rounded(100.0 * summary_rate)),
                &format!("Certified recall of {positive:?} is {certified} ({recall} without attack), on all {n_rows} test rows, with the threshold set on those rows. Use this certified recall to compare models."),
            );
        }
        let [clean, attacked] = self.areas();
        report.summarise("AUC", &format!("At least {attacked:.4} when rows of {positive:?} are attacked ({clean:.4} without attack), on all {n_rows} test rows."));
        if self.eps > 0.0 && self.curves[0] == self.curves[1] {
            report.text(&format!("No allowed attack on {positive:?} changes these figures."));
            report.print(&format!(
                "To measure attacks on {negative:?} instead, pass that label to {positive_flag}."
            ));
        }
        report.chart(&self.panels()?)
    }

    /// Returns two plots of the ROC curves: the full range, and a logarithmic axis for low
    /// false-positive rates.
    pub fn panels(&self) -> Result<[Panel; 2]> {
        let min_rate = (self.n_negative as f64).recip().min(0.01);
        let (mut full_range, mut low_rates) = (Vec::new(), Vec::new());
        for (name, curve) in self.named_curves() {
            let series_at = |rates: &mut dyn Iterator<Item = f64>| -> Result<Series> {
                // A point is `(x, y, error bar)`.
                let points = rates.map(|rate| Ok((rate, curve.recall_at(rate)?, 0.0)));
                let points = points.collect::<Result<_>>()?;
                Ok(Series { name: name.into(), points, reference: None })
            };
            // Rates evenly spaced from 0 to 1, and log-spaced from `min_rate` to 1.
            let unit_grid = (0..=255).map(|step| f64::from(step) / 255.0);
            full_range.push(series_at(&mut unit_grid.clone())?);
            low_rates.push(series_at(&mut unit_grid.rev().map(|power| min_rate.powf(power)))?);
        }
        let panel = |title: String, is_logarithmic, series| Panel {
            title,
            labels: ["false-positive rate", "recall"],
            logarithmic: [is_logarithmic, false],
            series,
        };
        Ok([
            panel(
                format!("ROC curve for {:?}, {}", self.labels[1], self.eps_with_norm),
                false,
                full_range,
            ),
            panel("The same curves on a logarithmic axis".into(), true, low_rates),
        ])
    }

    fn named_curves(&self) -> impl Iterator<Item = (&'static str, &RocCurve)> {
        ["no attack", "under attack"].into_iter().zip(&self.curves)
    }
}
