//! How well a two-class model ranks the positive rows, with and without attack.

use robust_linear::pipeline::Word;
use robust_linear::{Classifier, RocCurve};

use super::report::{Report, percent, rounded};
use crate::labelled::Part;
use crate::plot::{Panel, Series};
use crate::tabular::Result;

const USUAL_RATES: [f64; 3] = [0.001, 0.01, 0.05];

pub struct Ranking {
    /// The negative one and the positive one.
    labels: [Word; 2],
    /// Without attack and with it.
    curves: [RocCurve; 2],
    eps: f64,
    n_negative: usize,
}

impl Ranking {
    pub fn new(
        model: &impl Classifier<f64, Word>,
        Part { x, y, .. }: &Part,
        eps: f64,
    ) -> Result<Self> {
        let curves = [model.roc_curve(x, y, 0.0)?, model.roc_curve(x, y, eps)?];
        let labels = [0, 1].map(|class| model.classes()[class].clone());
        let n_negative = y.iter().filter(|&label| *label == labels[0]).count();
        Ok(Self { labels, curves, eps, n_negative })
    }

    /// The area, and the recall at a `wanted` rate and at the usual ones that allow a false
    /// positive. The `flag` names the label to catch.
    pub fn show(
        &self,
        report: &mut Report,
        name: &str,
        wanted: Option<f64>,
        flag: &str,
    ) -> Result<()> {
        let usual = USUAL_RATES.into_iter().filter(|rate| rate * self.n_negative as f64 >= 1.0);
        let mut rates: Vec<f64> = usual.chain(wanted).collect();
        rates.sort_by(f64::total_cmp);
        rates.dedup();

        let [negative, positive] = &self.labels;
        report.text(&format!(
            "The share of {positive:?} that is surely caught, by a threshold that is set to flag so much of these rows of {negative:?}:"
        ));
        let titles = Vec::from_iter(rates.iter().map(|rate| format!("{}%", rounded(100.0 * rate))));
        let heading = ["", "ROC area"].into_iter().chain(titles.iter().map(String::as_str));
        let row = |(name, curve): (&str, &RocCurve)| {
            let recalls = rates.iter().flat_map(|&rate| curve.recall_at(rate)).map(percent);
            [name.into(), format!("{:.4}", curve.area())].into_iter().chain(recalls).collect()
        };
        report.table(&Vec::from_iter(heading), self.named_curves().map(row).collect());
        let rate = wanted.unwrap_or(USUAL_RATES[1]);
        if rates.contains(&rate) {
            let [caught, surely] =
                [self.curves[0].recall_at(rate)?, self.curves[1].recall_at(rate)?].map(percent);
            report.summarise(&format!(
                "{name}, with its threshold set to flag {}% of the test rows of {negative:?}, catches {caught} of {positive:?}, and at least {surely} under attack. Compare models by this.",
                rounded(100.0 * rate)
            ));
        }
        if self.eps > 0.0 && self.curves[0] == self.curves[1] {
            report.text(&format!("No attack on {positive:?} changes these."));
            report.print(&format!("To count attacks on {negative:?}, name that with {flag}."));
        }
        report.chart(&self.panels()?)
    }

    /// The whole curves, and their low rates on a logarithmic axis.
    pub fn panels(&self) -> Result<[Panel; 2]> {
        let least = (self.n_negative as f64).recip().min(0.01);
        let (mut whole, mut low) = (Vec::new(), Vec::new());
        for (name, curve) in self.named_curves() {
            let at = |rates: &mut dyn Iterator<Item = f64>| -> Result<Series> {
                let points = rates.map(|rate| Ok((rate, curve.recall_at(rate)?, 0.0)));
                let points = points.collect::<Result<_>>()?;
                Ok(Series { name: name.into(), points, reference: None })
            };
            let steps = (0..=255).map(|step| f64::from(step) / 255.0);
            whole.push(at(&mut steps.clone())?);
            low.push(at(&mut steps.rev().map(|power| least.powf(power)))?);
        }
        let panel = |title: String, is_logarithmic, series| Panel {
            title,
            labels: ["false-positive rate", "certified recall"],
            logarithmic: [is_logarithmic, false],
            series,
        };
        Ok([
            panel(format!("ROC curve for {:?}, at ε = {}", self.labels[1], self.eps), false, whole),
            panel("At low rates".into(), true, low),
        ])
    }

    fn named_curves(&self) -> impl Iterator<Item = (&'static str, &RocCurve)> {
        ["no attack", "under attack"].into_iter().zip(&self.curves)
    }
}
