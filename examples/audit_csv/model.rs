//! The audited model, which has either a binary or a multiclass objective.
//!
//! `Word` is the type of class labels that are read as text.

use ndarray::Array1;
use robust_linear::pipeline::{Schema, SparseRows, Word};
use robust_linear::{Audit, Rule};

use crate::booster::{Booster, MulticlassBooster, Precision, multiclass_count};
use crate::labelled::{Attacker, Dataset};
use crate::options::AuditArgs;
use crate::tabular::Result;

pub enum AuditedModel {
    Binary(Booster<Word>),
    Multiclass(MulticlassBooster<Word>),
}

/// Evaluates `$body` with `$booster` bound to either kind of model, whose methods have equal names.
macro_rules! either {
    ($model:expr, $booster:ident => $body:expr) => {
        match $model {
            AuditedModel::Binary($booster) => $body,
            AuditedModel::Multiclass($booster) => $body,
        }
    };
}

impl AuditedModel {
    /// Loads the model with the labels 0, 1, and so on, to learn which columns and classes it has.
    pub fn load_unlabelled(options: &AuditArgs) -> Result<Self> {
        let number = |class: usize| Word::from(class.to_string());
        let (serving, path) = (&options.serving, &options.model);
        Ok(match multiclass_count(path)? {
            None => Self::Binary(serving.load_model(path, [0, 1].map(number), Precision::F64)?),
            Some(count) => Self::Multiclass(serving.load_multiclass(
                path,
                (0..count).map(number),
                Precision::F64,
            )?),
        })
    }

    /// Loads this model again, with these `labels`, the categorical columns of `schema`, and the
    /// threat model of `attacker`. `precision` is the float type in which it gets the `test` rows.
    pub fn reload(
        &self,
        options: &AuditArgs,
        (schema, labels, test): (&Schema, &[Word], &Dataset),
        attacker: &Attacker,
        precision: Precision,
    ) -> Result<Self> {
        let (serving, path) = (&options.serving, &options.model);
        let mut loaded = match self {
            Self::Binary(_) => Self::Binary(serving.load_model(
                path,
                [0, 1].map(|class| labels[class].clone()),
                precision,
            )?),
            Self::Multiclass(_) if !attacker.budgets.is_empty() => {
                return Err("a class budget needs a model with a binary objective".into());
            }
            Self::Multiclass(_) => {
                Self::Multiclass(serving.load_multiclass(path, labels.to_vec(), precision)?)
            }
        };
        either!(&mut loaded, booster => {
            for (index, column) in schema.columns().iter().enumerate() {
                if column.levels().is_some() && booster.model.categories(index).is_none() {
                    // `--categories` names this column. With no level names, its cells are codes.
                    booster.model = booster.model.with_categories(index, [""; 0])?;
                }
            }
            booster.model = booster.model.with_threat(attacker.threat.clone())?;
            if let Some(work) = options.search_budget {
                booster.model = booster.model.with_search_budget(work);
            }
        });
        if let Self::Binary(Booster { model, .. }) = &mut loaded {
            // This crate predicts class 1 at a score of exactly 0, whereas XGBoost and LightGBM
            // predict class 0. If an unattacked test row has that score, lower the intercept by the
            // smallest step to match them.
            if model.scores(&test.x)?.iter().any(|&score| score == 0.0) {
                *model = model.with_intercept(model.intercept().next_down())?;
            }
            for (label, &budget) in &attacker.budgets {
                *model = model.with_class_budget(label.clone(), budget)?;
            }
        }
        Ok(loaded)
    }

    pub fn is_lightgbm(&self) -> bool {
        either!(self, booster => booster.is_lightgbm)
    }

    pub fn n_classes(&self) -> usize {
        either!(self, booster => booster.model.classes().len())
    }

    pub fn n_columns(&self) -> usize {
        either!(self, booster => booster.model.n_columns())
    }

    pub fn column_names(&self) -> Option<&[String]> {
        either!(self, booster => booster.model.column_names())
    }

    pub fn categories(&self, column: usize) -> Option<&[String]> {
        either!(self, booster => booster.model.categories(column))
    }

    /// The paths to the leaves of all trees.
    pub fn rules(&self) -> Vec<Rule<f64>> {
        match self {
            Self::Binary(booster) => booster.model.rules(),
            Self::Multiclass(booster) => booster.model.rules().concat(),
        }
    }

    pub fn predict(&self, x: &SparseRows) -> Result<Array1<Word>> {
        Ok(either!(self, booster => booster.model.predict(x))?)
    }

    /// Verifies each row of `test` at `eps`. With a `target`, which only a multiclass model takes,
    /// an attack counts only if the model then predicts that label.
    pub fn audit(
        &self,
        (test, schema): (&Dataset, &Schema),
        eps: f64,
        target: Option<&Word>,
    ) -> Result<Audit<f64>> {
        test.apply(schema, |x, y| match (self, target) {
            (Self::Multiclass(booster), Some(target)) => {
                booster.model.audit_targeted(x, y, eps, target.clone())
            }
            _ => either!(self, booster => booster.model.audit(x, y, eps)),
        })
    }

    /// The certified radius of each row, against attacks that reach the `target`, if there is one.
    pub fn certified_radius(&self, x: &SparseRows, target: Option<&Word>) -> Result<Array1<f64>> {
        Ok(match (self, target) {
            (Self::Multiclass(booster), Some(target)) => {
                booster.model.certified_radius_targeted(x, target.clone())
            }
            _ => either!(self, booster => booster.model.certified_radius(x)),
        }?)
    }
}
