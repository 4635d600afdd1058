//! The kinds of model that the choice is among, and how each is trained.

use super::model::AnyModel;
use crate::classifier::{ModelKind, TwoClass};
use crate::data::{Label, NEGATIVE, POSITIVE};
use crate::error::{Result, check};
use crate::estimator::{Audition, Split, Task};
use crate::models::pairwise::{self, PAIR_LABELS};
use crate::models::trees::RobustTrees;
use crate::models::{additive, linear, multiclass, piecewise, trees};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A hyperplane, or with more than two classes a head.
    Linear,
    /// With more than two classes, this kind and trees have a model for each pair.
    Additive,
    Trees,
    Piecewise,
    LinearPairs,
}

/// A kind, and the simpler one that has to have the fewest errors so far for it to be tried.
pub(super) type Entry = (Kind, Option<Kind>);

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
        let mut entries = vec![(Kind::Linear, None), (Kind::Additive, None)];
        entries.extend(match as_lp(&*self.task.attacker.norm) {
            _ if self.has_missing_values => [(Kind::Trees, None), (Kind::Piecewise, None)],
            Some(Lp::INFINITY) => [(Kind::Trees, None), (Kind::Piecewise, Some(Kind::Linear))],
            _ => [(Kind::Piecewise, None), (Kind::Trees, Some(Kind::Additive))],
        });
        entries.extend(self.has_many_classes().then_some((Kind::LinearPairs, Some(Kind::Linear))));
        entries
    }

    pub fn model_kind(&self, kind: Kind) -> ModelKind {
        match (kind, self.has_many_classes()) {
            (Kind::Linear, false) => ModelKind::Linear,
            (Kind::Linear, true) => ModelKind::Multiclass,
            (Kind::Additive, false) => ModelKind::Additive,
            (Kind::Additive, true) => ModelKind::PairwiseAdditive,
            (Kind::Trees, false) => ModelKind::Trees,
            (Kind::Trees, true) => ModelKind::PairwiseTrees,
            (Kind::Piecewise, _) => ModelKind::Piecewise,
            (Kind::LinearPairs, _) => ModelKind::PairwiseLinear,
        }
    }

    /// Why this `kind` need not be tried, whatever the others do.
    pub fn objection(&self, kind: Kind) -> Option<&'static str> {
        match kind {
            Kind::Trees if self.edits_flags => Some("it would face edits of every column at once"),
            Kind::Trees => None,
            _ if self.has_missing_values => Some("it takes no missing values"),
            Kind::Piecewise if !self.task.monotone.is_free() => Some("it has no monotone columns"),
            Kind::Additive if self.edits_flags => Some("on columns of 0 and 1 it is linear"),
            _ => None,
        }
    }

    /// An error that this `kind` will not get below. Pairs of steps are many, and often hopeless
    /// under ℓ2, which a few of them show.
    pub fn error_floor<F: Float>(&self, kind: Kind) -> f64 {
        let &Self { task, labels, .. } = self;
        if kind != Kind::Additive || !self.has_many_classes() || self.check(kind).is_err() {
            return 0.0;
        }
        let steps = additive::fit::Settings { n_rivals: labels.len() - 1, ..Default::default() };
        let fit_pair = |pair: &Task<'_>| additive::fit::train::<F, _>(pair, steps, PAIR_LABELS);
        pairwise::error_floor(task, &fit_pair).unwrap_or(0.0)
    }

    pub fn audition<F: Float>(
        &self,
        kind: Kind,
        splits: &[Split],
    ) -> Result<Audition<'a, AnyModel<F, L>>> {
        let &Self { task, labels, .. } = self;
        self.check(kind)?;
        let pair = [NEGATIVE, POSITIVE].map(|class| labels[class].clone());
        let (indices, steps) = (&task.targets.class_indices(), additive::fit::Settings::default());
        match (kind, self.has_many_classes()) {
            (Kind::Linear, false) => {
                task.audition(splits, linear::fit::train_by_default::<F>, move || {
                    Ok(linear::fit::fit_by_default(task, pair)?.into())
                })
            }
            (Kind::Linear, true) => task.audition(
                splits,
                |fold| multiclass::fit::train_by_default::<F, _>(fold, indices),
                move || Ok(multiclass::fit::train_by_default(task, labels)?.into()),
            ),
            (Kind::LinearPairs, _) => task.audition(
                splits,
                |fold| linear::fit::fit_pairs_by_default::<F, _>(fold, indices),
                move || Ok(linear::fit::fit_pairs_by_default(task, labels)?.into()),
            ),
            (Kind::Additive, false) => task.audition(
                splits,
                |fold| Ok(additive::fit::train::<F, _>(fold, steps, PAIR_LABELS)?.model),
                move || Ok(additive::fit::fit(task, steps, pair)?.into()),
            ),
            (Kind::Additive, true) => task.audition(
                splits,
                |fold| additive::fit::fit_pairs::<F, _>(fold, steps, indices),
                move || Ok(additive::fit::fit_pairs(task, steps, labels)?.into()),
            ),
            (Kind::Trees, false) => Ok(trees::fit::audition(task, splits)?
                .map(move |model| RobustTrees::labelled(model, pair).into())),
            (Kind::Trees, true) => {
                Ok(trees::fit::audition_pairs(task, splits, labels)?.map(AnyModel::from))
            }
            (Kind::Piecewise, _) => Ok(piecewise::fit::audition(task, splits)?
                .map(move |model| model.with_labels(labels.to_vec()).into())),
        }
    }

    fn check(&self, kind: Kind) -> Result<()> {
        if matches!(kind, Kind::Additive | Kind::Trees) {
            additive::fit::check_task(self.task)?;
        }
        match kind {
            Kind::Linear | Kind::Piecewise => Ok(()),
            _ => pairwise::check_size(self.labels.len(), self.task.rows.n_columns()),
        }
    }

    fn has_many_classes(&self) -> bool {
        self.labels.len() > 2
    }
}
