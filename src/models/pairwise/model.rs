//! The public pairwise model.

use ndarray::Array2;

use super::tournament::Tournament;
use crate::classifier::{
    Cast, Certify, Classifier, Evasion, FitReport, Model, ModelKind, Outcome, Scoring, TwoClass,
    Verdict, by_batches, cast_method, classifier_methods, model_accessors, narrow_score,
};
use crate::data::{ClassIndex, Label, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::{Attacker, Edits};

/// These make 32,640 pairs.
pub(super) const MAX_CLASSES: usize = 256;

/// A classifier for any number of classes, with one two-class model for each pair of them.
///
/// `M` is [`RobustLinear`](crate::RobustLinear), [`RobustAdditive`](crate::RobustAdditive) or
/// [`RobustTrees`](crate::RobustTrees), whose builder trains it with `fit_pairwise`. It predicts
/// the class that wins all its contests. If none does, it predicts the class that wins most, or the
/// last of several, and the row's radius is 0.
///
/// A class's [score](Self::scores) is its least lead in any contest, so it is positive only if the
/// class wins them all. Scores take every contest, unlike a prediction.
///
/// An attack aims at the weakest contest of a row's class. If any allowed change makes that class
/// lose a contest, this one does, but the class may still win most. So errors on attacked rows can
/// fall short of the robust error. An evasion does change the prediction. It is the cheapest of
/// those that attack a single contest.
///
/// ```
/// use robust_linear::{RobustAdditive, ndarray::array};
///
/// let x = array![[0.0], [1.0], [4.0], [5.0], [8.0], [9.0]];
/// let y = ["low", "low", "medium", "medium", "high", "high"];
/// let model = RobustAdditive::builder().fit_pairwise(&x, &y, 0.5)?;
///
/// assert_eq!(model.predict(&array![[4.5]])?[0], "medium");
/// assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
/// assert_eq!(model.pairs()[0].classes(), &["high", "low"]);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Certificates
/// The [radius](Self::certified_radius) is the least of the predicted class's contests, and as exact
/// as those are for the claim that this class keeps winning them all. A larger attack need not change
/// the prediction. With `K` classes, predicting a row that has a clear winner takes under `2K` contests.
///
/// # Errors
/// Every method that takes rows or labels refuses those that a two-class model would.
#[derive(Clone, Debug)]
pub struct Pairwise<M: TwoClass> {
    /// In the order of `all_pairs`, all with the same columns and threat model.
    pub(super) models: Vec<M>,
    pub(super) classes: Vec<M::Label>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label, M: TwoClass<Float = F, Label = L>> Pairwise<M> {
    cast_method!(Pairwise<M::As<G>>);

    /// The model of each pair: the first class against each later one, then the second, and so on.
    /// Each has its own labels and report.
    pub fn pairs(&self) -> &[M] {
        &self.models
    }

    /// Whether the model of every pair is constant, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.models.iter().all(M::is_flat)
    }

    /// The same with each pair's model changed in a way that keeps its scores and its attacker.
    pub(crate) fn with_pairs(&self, change: impl Fn(&M) -> M) -> Self {
        let (classes, report) = (self.classes.clone(), self.report.clone());
        Self { models: self.models.iter().map(change).collect(), classes, report }
    }

    fn tournament<'a>(&'a self, rows: &'a dyn Rows) -> Tournament<'a> {
        Tournament { models: &self.models, n_classes: self.classes.len(), rows }
    }
}

classifier_methods!([M: TwoClass<Float = F, Label = L>] Pairwise<M>);

impl<M: TwoClass> Classifier<M::Float, M::Label> for Pairwise<M> {}

impl<M: TwoClass> Model for Pairwise<M> {
    type Float = M::Float;
    type Label = M::Label;

    model_accessors!();

    fn model_kind(&self) -> ModelKind {
        M::PAIRWISE_KIND
    }

    fn score_table(&self, rows: &dyn Rows) -> Result<Array2<M::Float>> {
        by_batches(rows, self.classes.len(), &|rows| self.class_scores(rows), narrow_score)
    }

    fn with_attacker(&self, attacker: Attacker) -> Result<Self> {
        attacker.check_n_classes(self.classes.len())?;
        let models = self.models.iter().map(|model| model.with_attacker(attacker.clone()));
        Ok(Self {
            models: models.collect::<Result<_>>()?,
            classes: self.classes.clone(),
            report: None,
        })
    }
}

impl<M: TwoClass> Cast for Pairwise<M> {
    type To<G: Float> = Pairwise<M::As<G>>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>> {
        let attacker = self.attacker().with_threat::<G>(self.threat())?;
        let models = self.models.iter().map(|model| model.cast_with_attacker(attacker.clone()));
        Ok(Pairwise {
            models: models.collect::<Result<_>>()?,
            classes: self.classes.clone(),
            report: None,
        })
    }
}

impl<M: TwoClass> Certify for Pairwise<M> {
    fn attacker(&self) -> &Attacker {
        self.models[0].attacker()
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.tournament(rows).predictions()
    }

    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.tournament(rows).verdicts()
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.tournament(rows).outcomes(classes, eps)
    }

    fn is_exact(&self) -> bool {
        self.models.iter().all(M::is_exact)
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.tournament(rows).attacks(classes, eps)
    }

    fn evasion(&self, row: &dyn Rows, verdict: Verdict) -> Result<Option<Evasion>> {
        self.tournament(row).evasion(self, verdict.class)
    }
}
