//! The saved form of a pairwise model. The threat model is written once.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::model::{MAX_CLASSES, Pairwise};
use super::pairs::all_pairs;
use crate::classifier::TwoClass;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, Version, malformed, saving_methods,
};
use crate::data::{Label, check_labels};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::threat::Attacker;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct PairwiseFile<L, Body> {
    format: String,
    version: u64,
    model: String,
    float: String,
    classes: Vec<SavedLabel<L>>,
    columns: usize,
    pairs: Vec<Body>,
    threat: SavedThreat,
    #[serde(default = "ReportField::absent", skip_serializing_if = "ReportField::is_absent")]
    report: ReportField,
}

/// A file has this field from version 5 on, even if it is empty.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct ReportField {
    report: Option<SavedReport>,
    #[serde(skip)]
    is_absent: bool,
}

impl ReportField {
    fn absent() -> Self {
        Self { report: None, is_absent: true }
    }

    fn is_absent(&self) -> bool {
        self.is_absent
    }
}

impl<L: Serialize, Body: Serialize> Serialize for PairwiseFile<L, Body> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// A format that stores no names of fields cannot show whether the last is there, so the version
/// has to say.
struct FileVisitor<L, Body>(PhantomData<(L, Body)>);

impl<'de, L: Deserialize<'de>, Body: Deserialize<'de>> Visitor<'de> for FileVisitor<L, Body> {
    type Value = PairwiseFile<L, Body>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a pairwise model")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        PairwiseFile::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (format, version, model, float, classes, columns, pairs, threat) =
            Deserialize::deserialize(SeqAccessDeserializer::new(&mut fields))?;
        let report = if version >= Version::V5 as u64 { fields.next_element()? } else { None };
        let report = report.unwrap_or_else(ReportField::absent);
        Ok(PairwiseFile { format, version, model, float, classes, columns, pairs, threat, report })
    }
}

impl<'de, L: Deserialize<'de>, Body: Deserialize<'de>> Deserialize<'de> for PairwiseFile<L, Body> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = &[
            "format", "version", "model", "float", "classes", "columns", "pairs", "threat",
            "report",
        ];
        deserializer.deserialize_struct("PairwiseFile", fields, FileVisitor(PhantomData))
    }
}

/// The first version that holds these.
fn version_of(threat: &SavedThreat, report: Option<&SavedReport>) -> Version {
    if report.is_some() { Version::V5 } else { threat.version() }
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
    Pairwise<M>, [M: SavedPair<Float = F, Label = L>], M::PAIRS,
    fitted: "RobustLinear::builder().fit_pairwise", loaded: "Pairwise::<RobustLinear<f64, String>>"
);

impl<F: Float, L: Label, M: SavedPair<Float = F, Label = L>> Pairwise<M> {
    fn save(&self) -> Result<PairwiseFile<&L, M::Body>> {
        let threat = SavedThreat::new(self.threat())?;
        let report = self.report().map(SavedReport::new);
        let Header { format, version, model, float } =
            Header::new::<F>(M::PAIRS, version_of(&threat, report.as_ref()));
        Ok(PairwiseFile {
            format,
            version,
            model,
            float,
            classes: self.classes.iter().map(SavedLabel).collect(),
            columns: self.n_columns(),
            pairs: self.models.iter().map(M::body).collect(),
            threat,
            report: ReportField { report, is_absent: version < Version::V5 as u64 },
        })
    }

    fn load(file: PairwiseFile<L, M::Body>) -> Result<Self> {
        let PairwiseFile { format, version, model, float, columns, .. } = file;
        let report = file.report.report;
        Header { format, version, model, float }
            .check::<F>(M::PAIRS, version_of(&file.threat, report.as_ref()))?;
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
        let mut model = Self { models, classes, report: None };
        model.report = report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}
