//! [`MulticlassTrees`], the public multiclass tree ensemble: its accessors and predictions.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::ensemble::{MulticlassEnsemble, top_class};
use crate::classifier::{narrow_score, table_of_zeros};
use crate::data::{
    ClassIndex, Features, Label, Row, Rows, check_labels, decode_labels, table_with_columns,
};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
#[cfg(doc)]
use crate::models::trees::RobustTrees;
use crate::models::trees::rule::Rule;
use crate::models::trees::verifier::Verifier;
use crate::numeric::float::Float;
use crate::threat::{Attacker, Threat};

/// The maximum number of classes in an imported model.
pub(crate) const MAX_CLASSES: usize = 1 << 12;

/// A multiclass XGBoost or LightGBM model, with the threat model under which it is audited.
///
/// Each class has a raw score, which is a sum of trees, and the model predicts the class with the
/// highest score. Import one with `Importer::xgboost_multiclass` or
/// `Importer::lightgbm_multiclass`, which need the `serde` feature. `F` is the float type of the
/// rows, and `L` is the label type.
///
/// [`audit`](Self::audit) asks whether an attack can make a row's prediction wrong, and
/// [`audit_targeted`](Self::audit_targeted) whether it can make the row pass as a chosen class.
/// Missing values, categorical columns and the threat model's constraints work as they do for
/// [`RobustTrees`].
///
/// # Certificates
/// Verdicts hold for the original library. They allow for its rounding errors, and for its rule
/// that a tie goes to the class with the lower index. Results are exact for every row whose search
/// finishes within the [search budget](Self::with_search_budget), unless they depend on those
/// rounding errors. For the other rows, a verdict is undecided and a radius is a lower bound.
///
/// # Errors
/// Every method that takes rows returns an error if the number of columns differs from the model's
/// ([`Error::Shape`]) or a value is infinite ([`Error::NotFinite`]). Methods that certify also
/// reject a row that violates the threat model's constraints ([`Error::OutOfRange`],
/// [`Error::NotWhole`], [`Error::TwoLevels`]) or has a NaN in a one-hot group. Methods that take
/// labels reject an unknown label ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct MulticlassTrees<F, L> {
    pub(super) ensemble: Arc<MulticlassEnsemble>,
    /// The maximum work that one call may spend on one row, counted in visits to tree nodes.
    pub(super) search_budget: usize,
    classes: Vec<L>,
    column_names: Option<Arc<[String]>>,
    float: PhantomData<F>,
}

impl<F: Float, L: Label> MulticlassTrees<F, L> {
    #[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only importers build one"))]
    pub(crate) fn new(
        ensemble: MulticlassEnsemble,
        classes: Vec<L>,
        column_names: Option<Vec<String>>,
    ) -> Result<Self> {
        check::size(
            "labels, one for each class of the model",
            ensemble.n_classes(),
            classes.len(),
        )?;
        check_labels(&classes, MAX_CLASSES)?;
        Ok(Self {
            ensemble: Arc::new(ensemble),
            search_budget: Verifier::DEFAULT_BUDGET,
            classes,
            column_names: column_names.map(Arc::from),
            float: PhantomData,
        })
    }

    /// The labels of the library's classes 0, 1, and so on.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The number of input columns, including any that the model does not use.
    pub fn n_columns(&self) -> usize {
        self.attacker().n_columns
    }

    /// Each column's name, if the model's file has names.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.as_deref()
    }

    /// The names of the codes 0, 1, … of a [categorical](Self::with_categories) column, or `None`
    /// if `column` is not categorical. The list is empty if the names are unknown.
    pub fn categories(&self, column: usize) -> Option<&[String]> {
        self.ensemble.forest.metadata.categories.get(&column).map(Vec::as_slice)
    }

    /// Returns a copy of the model in which `column` is categorical, as
    /// [`RobustTrees::with_categories`] describes. `levels` are the names of the codes 0, 1, …, and
    /// may be empty if the codes have no names.
    ///
    /// # Errors
    /// If `column` is out of range.
    pub fn with_categories(
        &self,
        column: usize,
        levels: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let metadata = self.ensemble.forest.metadata_with_categories(column, levels)?;
        let ensemble = self.ensemble.rebuilt(self.attacker().clone(), metadata)?;
        Ok(Self { ensemble: Arc::new(ensemble), ..self.clone() })
    }

    /// For each class, its trees as [rules](RobustTrees::rules). A class's score is the sum of the
    /// values of its rules that a row matches. Its intercept is a rule with no conditions.
    pub fn rules(&self) -> Vec<Vec<Rule<F>>> {
        let MulticlassEnsemble { forest, class_ranges, .. } = &*self.ensemble;
        class_ranges.iter().map(|range| Rule::from_trees(&forest.trees[range.clone()])).collect()
    }

    /// The threat model that audits and certificates use. It is the ℓ∞ ball until
    /// [`with_threat`](Self::with_threat) sets another.
    pub fn threat(&self) -> &Threat {
        &self.attacker().threat
    }

    /// Returns the same classifier under another threat model or plain norm.
    ///
    /// # Errors
    /// If the norm is not an [`Lp`](crate::Lp) norm, if the threat model is invalid for the model's
    /// columns, or if it gives more than two classes unequal budgets.
    pub fn with_threat(&self, threat: impl Into<Threat>) -> Result<Self> {
        let attacker = self.attacker().with_threat::<F>(&threat.into())?;
        let ensemble = self.ensemble.rebuilt(attacker, self.ensemble.forest.metadata.clone())?;
        Ok(Self { ensemble: Arc::new(ensemble), ..self.clone() })
    }

    /// Returns a copy of the model with a different [search
    /// budget](RobustTrees::with_search_budget): the maximum `work` that a method may spend on
    /// branch and bound for each row, over all classes together. The default is 2²⁵.
    #[must_use]
    pub fn with_search_budget(&self, work: usize) -> Self {
        Self { search_budget: work, ..self.clone() }
    }

    /// The raw scores, with a row for each row of `x` and a column for each class. Up to rounding,
    /// they are those of `predict(x, raw_score=True)` in LightGBM, and of
    /// `predict(x, output_margin=True)` in XGBoost.
    ///
    /// # Errors
    /// If the input is [invalid](Self#errors), or a score overflows `F`.
    #[doc(alias = "decision_function")]
    pub fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array2<F>> {
        let rows = table_with_columns(x, self.n_columns())?;
        let mut table = table_of_zeros(&*rows, self.classes.len())?;
        let scores = map_scored_rows(&self.ensemble, &*rows, 0, |_, _, scores| scores)?;
        for ((row, class), score) in table.indexed_iter_mut() {
            *score = narrow_score(row, scores[row][class])?;
        }
        Ok(table)
    }

    /// The class with the highest raw score, for each row. A tie goes to the earlier class.
    ///
    /// # Errors
    /// If the input is [invalid](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        let rows = table_with_columns(x, self.n_columns())?;
        let classes = map_scored_rows(&self.ensemble, &*rows, 0, |_, _, scores| {
            top_class(&scores) as ClassIndex
        })?;
        Ok(decode_labels(&classes, &self.classes))
    }

    pub(super) fn attacker(&self) -> &Attacker {
        self.ensemble.forest.attacker()
    }
}

/// Returns `map(index, row, scores)` for each row, or an error if a row has an infinite value.
/// `map_work` is a rough estimate of the time that `map` takes, in multiply-adds.
pub(super) fn map_scored_rows<T: Send>(
    ensemble: &MulticlassEnsemble,
    rows: &dyn Rows,
    map_work: usize,
    map: impl Fn(usize, Row<'_>, Vec<f64>) -> T + Sync,
) -> Result<Vec<T>> {
    rows.try_map_costly_rows(ensemble.forest.work_per_row() + map_work, |index, row| {
        row.check_not_infinite(index)?;
        Ok(map(index, row, ensemble.scores(|column| row.value(column))))
    })
}

impl<F: Float, L: Label> fmt::Debug for MulticlassTrees<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("MulticlassTrees")
            .field("n_columns", &self.n_columns())
            .field("column_names", &self.column_names)
            .field("classes", &self.classes)
            .field("threat", self.threat())
            .finish_non_exhaustive()
    }
}
