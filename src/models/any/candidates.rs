//! The candidates of automatic model selection: which kinds of model suit a task, in what order
//! they are tried, and how each is trained.

use super::model::AnyModel;
use crate::classifier::ModelKind::{self, *};
use crate::classifier::TwoClass;
use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::{Fit, PendingFit, Task, Train, ValidationSplit};
use crate::models::additive;
use crate::models::linear::{self, RobustLinear};
use crate::models::multiclass::RobustMulticlass;
use crate::models::pairwise::{self, PairwiseBuilder, TrainPairs};
use crate::models::piecewise;
use crate::models::trees::{self, RobustTrees};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;

/// A kind of model, and optionally its *base*: the simpler kind that it extends. A kind with a base
/// is tried only if the base has the lowest validation error so far.
pub(super) type KindWithBase = (ModelKind, Option<ModelKind>);

/// The kinds of model that are candidates for one task.
pub(super) struct CandidateKinds<'a, L> {
    task: &'a Task<'a>,
    labels: &'a [L],
    has_missing_values: bool,
    /// Whether every column is 0/1, and the attacker has one total budget to share between the
    /// columns, unlike under ℓ∞.
    attacks_binary_columns: bool,
}

impl<'a, L: Label> CandidateKinds<'a, L> {
    pub fn new(task: &'a Task<'a>, labels: &'a [L]) -> Result<Self> {
        check::supported(
            labels.len() == 2 || task.monotone.is_unconstrained(),
            "a monotone constraint with more than two classes",
        )?;
        Ok(Self {
            task,
            labels,
            has_missing_values: task.rows.check_finite().is_err(),
            attacks_binary_columns: task.attacker.additive_cost_exponent(task.eps).is_some()
                && task.rows.is_binary(),
        })
    }

    /// Returns the candidates in the order in which they are tried.
    ///
    /// The linear and additive models are quick to train, and come first. Next is the complex kind
    /// that suits the norm: a tree ensemble under ℓ∞, and otherwise a piecewise-linear model. The
    /// other complex kind seldom wins under that norm, so it is tried only if its base is the best
    /// so far. With more than two classes, the one-vs-one linear model comes last.
    pub fn in_order(&self) -> Vec<KindWithBase> {
        let (linear, additive, trees) = match self.has_many_classes() {
            false => (Linear, Additive, Trees),
            true => (Multiclass, PairwiseAdditive, PairwiseTrees),
        };
        let mut kinds = vec![(linear, None), (additive, None)];
        kinds.extend(match as_lp(&*self.task.attacker.norm) {
            // Only trees support missing values, so they are tried unconditionally.
            _ if self.has_missing_values => [(trees, None), (Piecewise, None)],
            Some(Lp::INFINITY) => [(trees, None), (Piecewise, Some(linear))],
            _ => [(Piecewise, None), (trees, Some(additive))],
        });
        kinds.extend(self.has_many_classes().then_some((PairwiseLinear, Some(linear))));
        kinds
    }

    pub fn simplest(&self) -> ModelKind {
        if self.has_many_classes() { Multiclass } else { Linear }
    }

    /// Returns the reason to skip `kind` regardless of the other candidates' results, if there is
    /// one.
    pub fn reason_to_skip(&self, kind: ModelKind) -> Option<&'static str> {
        match kind {
            Trees | PairwiseTrees => self.attacks_binary_columns.then_some(
                "on 0/1 columns, its training would assume edits to every column at once",
            ),
            _ if self.has_missing_values => Some("it does not support missing values"),
            Piecewise if !self.task.monotone.is_unconstrained() => {
                Some("it does not support monotone constraints")
            }
            Additive | PairwiseAdditive if self.attacks_binary_columns => {
                Some("on 0/1 columns it is linear, and a linear model was tried")
            }
            _ => None,
        }
    }

    /// Returns a cheap lower bound on the robust training error of `kind`, or 0 if there is none.
    /// Only the one-vs-one additive model, which is expensive and often poor under ℓ2, has a bound.
    /// It comes from training a few pairs: a row that fails in one pair fails in the whole model.
    pub fn error_lower_bound<F: Float>(&self, kind: ModelKind) -> f64 {
        let &Self { task, labels, .. } = self;
        if kind != PairwiseAdditive || self.check_supported(kind).is_err() {
            return 0.0;
        }
        let n_classes = labels.len();
        let fit_pair = |pair: &Task<'_>| additive::fit::train_candidate_pair::<F>(pair, n_classes);
        pairwise::training_error_lower_bound(task, &fit_pair).unwrap_or(0.0)
    }

    /// Trains `kind` on each of the `splits`. The result holds those models, and a closure that
    /// trains on all rows.
    pub fn fit_on_splits<F: Float>(
        &self,
        kind: ModelKind,
        splits: &[ValidationSplit],
    ) -> Result<PendingFit<'a, AnyModel<F, L>>> {
        let &Self { task, labels, .. } = self;
        self.check_supported(kind)?;
        // The models of the splits use class indices as their labels.
        let index_labels = &task.targets.class_indices();
        match kind {
            Linear => task.fit_on_splits(
                splits,
                linear::fit::train_with_defaults::<F>,
                self.deferred_fit(RobustLinear::builder()),
            ),
            Additive => {
                Ok(additive::fit::fit_on_splits(task, splits, label_pair(labels))?
                    .map(AnyModel::from))
            }
            Multiclass => task.fit_on_splits(
                splits,
                |split_task| RobustMulticlass::<F, _>::builder().train(split_task, index_labels),
                self.deferred_fit(RobustMulticlass::builder()),
            ),
            PairwiseLinear => task.fit_on_splits(
                splits,
                |split_task| RobustLinear::<F, _>::builder().train_pairs(split_task, index_labels),
                self.deferred_fit(PairwiseBuilder::new(RobustLinear::builder())),
            ),
            PairwiseAdditive => {
                Ok(additive::fit::fit_pairs_on_splits(task, splits, labels)?.map(AnyModel::from))
            }
            Trees => Ok(trees::fit::fit_on_splits(task, splits)?
                .map(|model| RobustTrees::labelled(model, label_pair(labels)).into())),
            PairwiseTrees => {
                Ok(trees::fit::fit_pairs_on_splits(task, splits, labels)?.map(AnyModel::from))
            }
            Piecewise => Ok(piecewise::fit::fit_on_splits(task, splits)?
                .map(|model| model.with_labels(labels.to_vec()).into())),
        }
    }

    /// Returns a closure that trains `builder` on all rows. It is called only if this kind is
    /// selected.
    fn deferred_fit<F: Float, B: Fit<F, L, Model: Into<AnyModel<F, L>>>>(
        &self,
        builder: B,
    ) -> impl FnOnce() -> Result<AnyModel<F, L>> + use<'a, F, L, B> {
        let &Self { task, labels, .. } = self;
        move || builder.train(task, labels).map(Into::into)
    }

    fn check_supported(&self, kind: ModelKind) -> Result<()> {
        if matches!(kind, Additive | Trees | PairwiseAdditive | PairwiseTrees) {
            additive::fit::check_task(self.task)?;
        }
        match kind {
            Linear | Multiclass | Piecewise => Ok(()),
            _ => pairwise::check_size(self.labels.len(), self.task.rows.n_columns()),
        }
    }

    fn has_many_classes(&self) -> bool {
        self.labels.len() > 2
    }
}
