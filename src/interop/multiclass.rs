//! Imports LightGBM and XGBoost models that have a score for each class, as [`MulticlassTrees`].

use super::ensemble::{ImportedEnsemble, ImportedScore};
use super::file::{ClassifierKind, Library};
use super::importer::Importer;
use super::xgboost::XgBoostModel;
use super::{lightgbm, xgboost};
use crate::data::Label;
use crate::error::Result;
use crate::models::trees::{
    ClassTrees, LibraryArithmetic, Link, MAX_CLASSES, MulticlassEnsemble, MulticlassTrees,
};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::threat::Attacker;

const PLAIN_SOFTMAX: Link = Link::Softmax { slope: 1.0 };

impl Importer {
    /// The `num_class` of a LightGBM or XGBoost model file, which is its number of scores.
    ///
    /// For a multiclass objective, it is the number of classes. Read such a file with
    /// [`lightgbm_multiclass`](Self::lightgbm_multiclass) or
    /// [`xgboost_multiclass`](Self::xgboost_multiclass). For a binary objective, it is 1. Read such
    /// a file with [`lightgbm`](Self::lightgbm) or [`xgboost`](Self::xgboost).
    ///
    /// # Errors
    /// [`Error::Format`](crate::Error::Format) if the file is in neither format, or the model is
    /// not a classifier. [`Error::TooLarge`](crate::Error::TooLarge) if it has more than 4,096
    /// classes.
    pub fn num_class(file: impl AsRef<[u8]>) -> Result<usize> {
        match Library::of(file.as_ref()) {
            Library::LightGbm => lightgbm::n_scores(file.as_ref()),
            Library::XgBoost => xgboost::n_scores(file.as_ref()),
        }
    }

    /// Reads the text that LightGBM's `save_model` writes, for the objective `multiclass` or
    /// `multiclassova`, or a custom objective with several classes. `classes` holds the labels for
    /// 0, 1, and so on.
    ///
    /// # Errors
    /// The same as for [`lightgbm`](Self::lightgbm), except that the model must be a multiclass one
    /// with at most 4,096 classes. Also if `classes` does not hold a distinct label for each class.
    pub fn lightgbm_multiclass<F: Float, L: Label>(
        &self,
        file: impl AsRef<[u8]>,
        classes: impl IntoIterator<Item = L>,
    ) -> Result<MulticlassTrees<F, L>> {
        let (ensemble, link) = lightgbm::read(file.as_ref(), self, ClassifierKind::Multiclass)?;
        let link = link.unwrap_or(PLAIN_SOFTMAX);
        ensemble.into_multiclass::<f64, F, L>(link, true, classes)
    }

    /// Reads the JSON that XGBoost's `save_model` writes, for the objective `multi:softprob` or
    /// `multi:softmax`. `classes` holds the labels for 0, 1, and so on.
    ///
    /// ```
    /// use robust_linear::{Importer, ndarray::array};
    ///
    /// let file = std::fs::read("tests/fixtures/boosters/multiclass/xgboost-plain.json")?;
    /// let n_classes = Importer::num_class(&file)?;
    /// let model = Importer::default().xgboost_multiclass(file, 0..n_classes)?;
    /// assert_eq!(model.scores(&array![[0.1, f64::NAN, 2.0, 0.0]])?.dim(), (1, 4));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// The same as for [`xgboost`](Self::xgboost), except that the model must be a multiclass one
    /// with at most 4,096 classes. Also if its leaves hold vectors, as they do with
    /// `multi_strategy="multi_output_tree"`, or if `classes` does not hold a distinct label for
    /// each class.
    pub fn xgboost_multiclass<F: Float, L: Label>(
        &self,
        file: impl AsRef<[u8]>,
        classes: impl IntoIterator<Item = L>,
    ) -> Result<MulticlassTrees<F, L>> {
        let XgBoostModel { ensemble, has_tree_weights, .. } =
            xgboost::read(file.as_ref(), self, ClassifierKind::Multiclass)?;
        ensemble.into_multiclass::<f32, F, L>(PLAIN_SOFTMAX, !has_tree_weights, classes)
    }
}

impl ImportedEnsemble {
    /// Builds a multiclass model. `Sum` is the float type in which the original library computes.
    /// `link` and `only_adds` are as in [`LibraryArithmetic`].
    fn into_multiclass<Sum: Float, F: Float, L: Label>(
        self,
        link: Link,
        only_adds: bool,
        classes: impl IntoIterator<Item = L>,
    ) -> Result<MulticlassTrees<F, L>> {
        let Self { n_columns, column_names, categories, scores, .. } = self;
        // The limit keeps an endless iterator, such as `0..`, from filling the memory.
        let classes = classes.into_iter().take(MAX_CLASSES + 1).collect();
        let class_trees = |score: ImportedScore| {
            let score_error = score.error::<Sum>()? + score.error::<f64>()?;
            Ok(ClassTrees { intercept: score.intercept, trees: score.trees, score_error })
        };
        let ensemble = MulticlassEnsemble::new(
            scores.into_iter().map(class_trees).collect::<Result<_>>()?,
            LibraryArithmetic { link, unit_roundoff: Sum::epsilon().widen() / 2.0, only_adds },
            Attacker::new::<F>(&Lp::INFINITY.into(), n_columns)?,
            categories,
        )?;
        MulticlassTrees::new(ensemble, classes, column_names)
    }
}
