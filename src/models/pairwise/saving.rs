//! The saved form of a one-vs-one model. The threat model is written once, not for each pair.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::model::{MAX_CLASSES, Pairwise};
use super::pairs::all_pairs;
use crate::classifier::TwoClass;
use crate::classifier::saving::{SavedLabel, SavedReport, malformed, model_file, saving_methods};
use crate::data::{Label, check_labels};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// Files of earlier format versions have no `report` field.
const FIRST_VERSION_WITH_REPORT: u64 = 5;

// The macro adds a header. `...` is its syntax for a field that every saved model has.
// `remote = "Self"` makes serde derive inherent `serialize` and `deserialize` functions, which the
// trait implementations below call.
model_file! {
    #[serde(remote = "Self")]
    struct PairwiseFile<L, Body> {
        ...classes: Vec<SavedLabel<L>>,
        pairs: Vec<Body>,
        ...threat,
        report: Option<SavedReport>,
    }
}

impl<L: Serialize, Body: Serialize> Serialize for PairwiseFile<L, Body> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// Deserialises a `PairwiseFile`. A format without field names cannot show whether the final
/// `report` field is present, so the visitor decides that from the file's version.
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
        let has_report = version >= FIRST_VERSION_WITH_REPORT;
        let report = if has_report { fields.next_element()?.flatten() } else { None };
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

/// A two-class model that can be saved inside a one-vs-one model's file. This trait is not part of
/// the public API.
#[doc(hidden)]
pub trait SavedPair: TwoClass {
    /// The data that the file stores for each pair.
    type Body: Serialize + DeserializeOwned;

    fn body(&self) -> Self::Body;

    fn from_body(body: Self::Body, classes: [Self::Label; 2], attacker: Attacker) -> Result<Self>;
}

saving_methods!(Pairwise<M>, M::PAIRWISE_KIND, M: SavedPair<Float = F, Label = L>);

impl<F: Float, L: Label, M: SavedPair<Float = F, Label = L>> Pairwise<M> {
    fn to_saved(&self) -> Result<PairwiseFile<&L, M::Body>> {
        let classes = self.classes.iter().map(SavedLabel).collect();
        PairwiseFile::new(
            self,
            classes,
            self.models.iter().map(M::body).collect(),
            SavedReport::from_model(self),
        )
    }

    fn from_saved(file: PairwiseFile<L, M::Body>) -> Result<Self> {
        let (classes, attacker, pairs, report) = file.open::<F>(M::PAIRWISE_KIND)?;
        let classes: Vec<L> = classes.into_iter().map(|saved| saved.0).collect();
        check_labels(&classes, MAX_CLASSES).map_err(malformed)?;
        check::size("pairs", all_pairs(classes.len()).count(), pairs.len()).map_err(malformed)?;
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
        let models =
            pairs.into_iter().zip(all_pairs(classes.len())).map(load).collect::<Result<_>>()?;
        SavedReport::attach(report, Self { models, classes, report: None })
    }
}
