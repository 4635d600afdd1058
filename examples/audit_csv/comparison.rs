//! Implements `audit_csv --train`: trains a robust tree ensemble on the same columns and against
//! the same attacker as the audited model, for comparison.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::{Schema, Word};
use robust_linear::{Lp, RobustTrees};

use crate::audit_file::AuditFile;
use crate::labelled::{Attacker, Dataset, groups};
use crate::options::AuditArgs;
use crate::tabular::{Result, SelectedColumns};

/// The robustly trained model, with the test set encoded for it.
pub struct ComparisonModel {
    pub model: RobustTrees<f64, Word>,
    /// This model's encoding, in which categorical columns are one-hot.
    pub schema: Schema,
    /// The audit's test set, encoded with `schema`.
    pub test: Dataset,
}

impl ComparisonModel {
    /// Trains on the `training` file, with `positive` as the label to detect.
    pub fn train(
        training: &AuditFile,
        test_file: &AuditFile,
        positive: &Word,
        options: &AuditArgs,
    ) -> Result<Self> {
        let schema = test_file.one_hot_schema(training)?;
        let encode = |Dataset { path, sheet, columns, y, group, .. }: &Dataset| -> Result<Dataset> {
            let columns = SelectedColumns::from_schema(&schema, columns.indices.clone());
            let (mut dataset, _notes) =
                Dataset::new(path, sheet.clone(), columns, &schema, y.clone())?;
            dataset.group = *group;
            Ok(dataset)
        };
        let (training, test) = (encode(&training.dataset)?, encode(&test_file.dataset)?);
        // As for the audited model, `--standardise` uses the standard deviations of the test set.
        // The empty list says that no other data set is attacked.
        let attacker = Attacker::new(
            &schema,
            (&test, &[]),
            &test_file.labels,
            Lp::INFINITY,
            &options.attacker,
        )?;
        let mut builder = RobustTrees::builder()
            .threat(attacker.threat)
            .positive_class(positive.clone())
            .groups(groups::from_group_column(&[&training], schema.spelling()))
            .balanced(options.balanced);
        for (label, budget) in attacker.budgets {
            builder = builder.class_budget(label, budget);
        }
        if let Some(rate) = options.false_positive_rate {
            builder = builder.false_positive_rate(rate);
        }
        let model = options
            .apply_search_budget(training.apply(&schema, |x, y| builder.fit(x, y, attacker.eps))?);
        Ok(Self { model, schema, test })
    }
}
