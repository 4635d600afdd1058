//! The report sections that `fit_csv` and `audit_csv` have in common: the columns, the threat model
//! and the limitations.

use robust_linear::pipeline::Schema;
use serde_json::json;

use super::report::Report;
use crate::labelled::Attacker;

const LIMITATIONS: &str = "\
The results hold only for the threat model above. They do not cover:
  A change larger than ε, or any change to a column that the attacker is assumed unable to change.
  An attacker who blanks a numeric value, or fills in a missing one.
  Changes to the raw data behind these columns, if they move the columns further than allowed.
  Poisoned training data, or wrong labels in the test set.
  Distribution shift, such as drift over time. The confidence bounds also assume that the test rows are independent, and were not used to choose the model or ε.
A certificate proves that an attack cannot change a prediction. It does not prove that the prediction is correct, or that the row has not been manipulated already.";

impl Report {
    /// Adds the columns' types, and any warnings about them.
    pub fn schema(&mut self, schema: &Schema) {
        self.text(&schema.to_string());
        schema.warnings().iter().for_each(|warning| self.warn(warning));
    }

    /// Adds the section that says what the attacker can do to each column.
    pub fn attacker(&mut self, attacker: &Attacker) {
        self.section("Threat model");
        self.text(&attacker.description);
        attacker.warnings.iter().for_each(|warning| self.warn(warning));
        self.print("To change the threat model, see \"Attacker\" and --categories in --help.");
        let movable =
            attacker.columns.iter().filter(|(_, spec)| !spec.frozen).map(|(name, _)| name);
        self.record(json!({ "attacker": {
            "eps": attacker.eps,
            "norm": attacker.norm.p().to_string(),
            "movable_columns": Vec::from_iter(movable),
            "description": attacker.description,
        } }));
    }

    /// Adds the test set and the attacker to the summary.
    pub fn summarise_setup(&mut self, test_set: &str, attacker: &Attacker) {
        self.summarise("Test set", test_set);
        attacker.summary.iter().for_each(|(label, text)| self.summarise(label, text));
    }

    pub fn limitations(&mut self) {
        self.html_only_section("Limitations");
        self.text(LIMITATIONS);
    }
}
