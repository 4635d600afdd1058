//! The saved form of a pairwise model. The threat model is written once.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::model::{MAX_CLASSES, Pairwise};
use super::two_class::{TwoClass, all_pairs};
use crate::classifier::saving::{Header, Kind, SavedLabel, SavedThreat, malformed, saving_methods};
use crate::data::{Label, check_labels};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::threat::Attacker;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PairwiseFile<L, Body> {
    format: String,
    version: u64,
    model: String,
    float: String,
    classes: Vec<SavedLabel<L>>,
    columns: usize,
    pairs: Vec<Body>,
    threat: SavedThreat,
}

/// A two-class model as a part of a file. It is no part of the public API.
#[doc(hidden)]
pub trait SavedPair: TwoClass {
    /// The kind of file that holds pairs of these.
    const PAIRS: Kind;
    /// What a file holds of each pair.
    type Body: Serialize + DeserializeOwned;

    fn body(&self) -> Self::Body;

    fn from_body(body: Self::Body, classes: [Self::Label; 2], attacker: Attacker) -> Result<Self>;
}

saving_methods!(
    Pairwise<M>, [M: SavedPair<Float = F, Label = L>], PairwiseFile, M::PAIRS,
    fitted: "RobustLinear::builder().fit_pairwise", loaded: "Pairwise::<RobustLinear<f64, String>>"
);

impl<F: Float, L: Label, M: SavedPair<Float = F, Label = L>> Pairwise<M> {
    fn save(&self) -> Result<PairwiseFile<&L, M::Body>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, model, float } = Header::new::<F>(M::PAIRS, threat.version());
        Ok(PairwiseFile {
            format,
            version,
            model,
            float,
            classes: self.classes.iter().map(SavedLabel).collect(),
            columns: self.n_columns(),
            pairs: self.models.iter().map(M::body).collect(),
            threat,
        })
    }

    fn load(file: PairwiseFile<L, M::Body>) -> Result<Self> {
        let PairwiseFile { format, version, model, float, columns, .. } = file;
        Header { format, version, model, float }.check::<F>(M::PAIRS, file.threat.version())?;
        let classes: Vec<L> = file.classes.into_iter().map(|SavedLabel(label)| label).collect();
        check_labels(&classes, MAX_CLASSES).map_err(malformed)?;
        check::size("pairs", all_pairs(classes.len()).count(), file.pairs.len())
            .map_err(malformed)?;
        let attacker = file.threat.load::<F>(columns)?;
        attacker.check_n_classes(classes.len()).map_err(malformed)?;
        let load = |(body, pair): (M::Body, [usize; 2])| {
            let labels = pair.map(|class| classes[class].clone());
            M::from_body(body, labels.clone(), attacker.clone()).map_err(|error| match error {
                Error::Format { problem } => {
                    malformed(format!("in the pair {labels:?}, {problem}"))
                }
                error => error,
            })
        };
        let models = file
            .pairs
            .into_iter()
            .zip(all_pairs(classes.len()))
            .map(load)
            .collect::<Result<_>>()?;
        Ok(Self { models, classes, report: None })
    }
}
