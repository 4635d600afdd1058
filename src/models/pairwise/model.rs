//! [`Pairwise`], the public one-vs-one model.

use ndarray::Array2;

use super::voting::PairwiseVote;
use crate::classifier::{
    Cast, CertifiedPrediction, Certify, Classifier, Evasion, FitReport, Model, ModelKind, Outcome,
    Scoring, TwoClass, by_batches, cast_method, classifier_methods, model_accessors, narrow_score,
};
use crate::data::{ClassIndex, Label, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::{Attacker, Edits};

/// The maximum number of classes, which gives 32,640 pairs.
pub(super) const MAX_CLASSES: usize = 256;

/// A one-vs-one classifier for any number of classes, with one two-class model for each pair of
/// classes.
///
/// `M` is [`RobustLinear`](crate::RobustLinear), [`RobustAdditive`](crate::RobustAdditive) or
/// [`RobustTrees`](crate::RobustTrees). Train the model with the `fit_pairwise` method of `M`'s
/// builder. The model predicts the class that wins all its pairwise comparisons. If no class does,
/// it predicts the class with the most votes, one for each comparison won, and the row's certified
/// radius is 0. A tie goes to the last class.
///
/// A class's [score](Self::scores) is its smallest margin over any other class, so the score is
/// positive only if the class wins all its comparisons. Computing scores evaluates every pair's
/// model. A prediction among `K` classes evaluates fewer than `2K` of those models, if one class
/// wins all its comparisons.
///
/// An attack targets the comparison in which the row's class has the smallest certified radius. It
/// makes the class lose a comparison whenever any allowed perturbation can. The class may still get
/// the most votes, so the error on attacked rows can be lower than the robust error.
///
/// An evasion (a minimal adversarial example) always changes the prediction. Each comparison is
/// attacked separately, and the evasion is the smallest of those attacks that changes the vote.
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
/// The [certified radius](Self::certified_radius) is the smallest radius of the predicted class in
/// any of its pairwise comparisons. Within that radius, the class keeps winning all its
/// comparisons. If the two-class certificates are exact, a larger attack can make the class lose a
/// comparison. That need not change the prediction, because the class may still get the most votes.
///
/// # Errors
/// Every method that takes rows or labels rejects the same input as the two-class model.
#[derive(Clone, Debug)]
pub struct Pairwise<M: TwoClass> {
    /// The pairs' models in the order of `all_pairs`. All have the same columns and threat model.
    pub(super) models: Vec<M>,
    pub(super) classes: Vec<M::Label>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label, M: TwoClass<Float = F, Label = L>> Pairwise<M> {
    cast_method!(Pairwise<M::As<G>>);

    /// The model of each pair: the first class against each later one, then the second, and so on.
    /// Each has its own labels and report.
    ///
    /// Pairs of tree ensembles give little weight to rows that an earlier pair failed on, so do not
    /// use them as two-class models of their own.
    pub fn pairs(&self) -> &[M] {
        &self.models
    }

    /// Whether the model of every pair is constant, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.models.iter().all(M::has_constant_prediction)
    }

    /// Returns a copy with `change` applied to each pair's model. The report is kept, so `change`
    /// must preserve a model's scores and attacker.
    pub(crate) fn with_pairs(&self, change: impl Fn(&M) -> M) -> Self {
        let (classes, report) = (self.classes.clone(), self.report.clone());
        Self { models: self.models.iter().map(change).collect(), classes, report }
    }

    fn vote<'a>(&'a self, rows: &'a dyn Rows) -> PairwiseVote<'a> {
        PairwiseVote { models: &self.models, n_classes: self.classes.len(), rows }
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
        self.vote(rows).predictions()
    }

    fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>> {
        self.vote(rows).certified_predictions()
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.vote(rows).outcomes(classes, eps)
    }

    fn is_exact(&self) -> bool {
        self.models.iter().all(M::is_exact)
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.vote(rows).attacks(classes, eps)
    }

    fn evasion(&self, row: &dyn Rows, prediction: CertifiedPrediction) -> Result<Option<Evasion>> {
        self.vote(row).evasion(self, prediction.class)
    }
}
