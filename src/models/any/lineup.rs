//! The kinds of model that the choice is among, and how each is trained.

use super::model::AnyModel;
use crate::classifier::ModelKind::{self, *};
use crate::classifier::TwoClass;
use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::{Audition, Fit, Split, Task, Train};
use crate::models::additive::{self, RobustAdditive};
use crate::models::linear::{self, RobustLinear};
use crate::models::multiclass::RobustMulticlass;
use crate::models::pairwise::{self, PAIR_LABELS, PairwiseBuilder, TrainPairs};
use crate::models::piecewise;
use crate::models::trees::{self, RobustTrees};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;

/// A kind, and the simpler one that has to have the fewest errors so far for it to be tried.
pub(super) type Entry = (ModelKind, Option<ModelKind>);

/// The kinds for one task.
pub(super) struct Lineup<'a, L> {
    task: &'a Task<'a>,
    labels: &'a [L],
    has_missing_values: bool,
    edits_flags: bool,
}

impl<'a, L: Label> Lineup<'a, L> {
    pub fn new(task: &'a Task<'a>, labels: &'a [L]) -> Result<Self> {
        check::supported(
            labels.len() == 2 || task.monotone.is_free(),
            "a monotone constraint with more than two classes",
        )?;
        Ok(Self {
            task,
            labels,
            has_missing_values: task.rows.check_finite().is_err(),
            edits_flags: task.attacker.additive_power(task.eps).is_some() && task.rows.is_binary(),
        })
    }

    /// The simple kinds are quick, and come first. Of the rich ones, rules are made for ℓ∞ and
    /// pieces for round balls. Each beats the other on its ground, unless the other's simple kind
    /// does so already.
    pub fn entries(&self) -> Vec<Entry> {
        let (linear, additive, trees) = match self.has_many_classes() {
            false => (Linear, Additive, Trees),
            true => (Multiclass, PairwiseAdditive, PairwiseTrees),
        };
        let mut entries = vec![(linear, None), (additive, None)];
        entries.extend(match as_lp(&*self.task.attacker.norm) {
            _ if self.has_missing_values => [(trees, None), (Piecewise, None)],
            Some(Lp::INFINITY) => [(trees, None), (Piecewise, Some(linear))],
            _ => [(Piecewise, None), (trees, Some(additive))],
        });
        entries.extend(self.has_many_classes().then_some((PairwiseLinear, Some(linear))));
        entries
    }

    pub fn simplest(&self) -> ModelKind {
        if self.has_many_classes() { Multiclass } else { Linear }
    }

    /// Why this `kind` need not be tried, whatever the others do.
    pub fn objection(&self, kind: ModelKind) -> Option<&'static str> {
        match kind {
            Trees | PairwiseTrees => {
                self.edits_flags.then_some("it would face edits of every column at once")
            }
            _ if self.has_missing_values => Some("it takes no missing values"),
            Piecewise if !self.task.monotone.is_free() => Some("it has no monotone columns"),
            Additive | PairwiseAdditive if self.edits_flags => {
                Some("on columns of 0 and 1 it is linear")
            }
            _ => None,
        }
    }

    /// An error that this `kind` will not get below. Pairs of steps are many, and often hopeless
    /// under ℓ2, which a few of them show.
    pub fn error_floor<F: Float>(&self, kind: ModelKind) -> f64 {
        let &Self { task, labels, .. } = self;
        if kind != PairwiseAdditive || self.check(kind).is_err() {
            return 0.0;
        }
        let steps = additive::fit::Settings { n_rivals: labels.len() - 1, ..Default::default() };
        let fit_pair = |pair: &Task<'_>| additive::fit::train::<F, _>(pair, steps, PAIR_LABELS);
        pairwise::error_floor(task, &fit_pair).unwrap_or(0.0)
    }

    pub fn audition<F: Float>(
        &self,
        kind: ModelKind,
        splits: &[Split],
    ) -> Result<Audition<'a, AnyModel<F, L>>> {
        let &Self { task, labels, .. } = self;
        self.check(kind)?;
        let indices = &task.targets.class_indices();
        match kind {
            Linear => task.audition(
                splits,
                linear::fit::train_by_default::<F>,
                self.fit_with(RobustLinear::builder()),
            ),
            Additive => task.audition(
                splits,
                |fold| {
                    Ok(additive::fit::train::<F, _>(fold, Default::default(), PAIR_LABELS)?.model)
                },
                self.fit_with(RobustAdditive::builder()),
            ),
            Multiclass => task.audition(
                splits,
                |fold| RobustMulticlass::<F, _>::builder().train(fold, indices),
                self.fit_with(RobustMulticlass::builder()),
            ),
            PairwiseLinear => task.audition(
                splits,
                |fold| RobustLinear::<F, _>::builder().train_pairs(fold, indices),
                self.fit_with(PairwiseBuilder::new(RobustLinear::builder())),
            ),
            PairwiseAdditive => task.audition(
                splits,
                |fold| RobustAdditive::<F, _>::builder().train_pairs(fold, indices),
                self.fit_with(PairwiseBuilder::new(RobustAdditive::builder())),
            ),
            Trees => Ok(trees::fit::audition(task, splits)?
                .map(|model| RobustTrees::labelled(model, label_pair(labels)).into())),
            PairwiseTrees => {
                Ok(trees::fit::audition_pairs(task, splits, labels)?.map(AnyModel::from))
            }
            Piecewise => Ok(piecewise::fit::audition(task, splits)?
                .map(|model| model.with_labels(labels.to_vec()).into())),
        }
    }

    /// The `builder`'s fit on all rows, to be run if its kind wins.
    fn fit_with<F: Float, B: Fit<F, L, Model: Into<AnyModel<F, L>>>>(
        &self,
        builder: B,
    ) -> impl FnOnce() -> Result<AnyModel<F, L>> + use<'a, F, L, B> {
        let &Self { task, labels, .. } = self;
        move || builder.train(task, labels).map(Into::into)
    }

    fn check(&self, kind: ModelKind) -> Result<()> {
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
