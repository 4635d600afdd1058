//! The parts that both reports have.

use robust_linear::pipeline::Schema;

use super::report::Report;
use crate::labelled::Attacker;

const NOT_COVERED: &str = "\
The figures hold for the attacker above and for no other. They do not cover:
  A larger change, or any change to a column that this attacker cannot touch.
  Someone who empties a number, or fills in one that was missing.
  Changes to the data from which these columns are made, if they move the columns further.
  Poisoned training rows, or wrong labels among the test rows.
  New rows that differ from the test rows, as they do when time passes. The bounds also need test rows that are independent, and that played no part in choosing the model or ε.
A certificate says that a prediction cannot be changed. It does not say that the prediction is right, or that the row has not been changed already.";

impl Report {
    pub fn schema(&mut self, schema: &Schema) {
        self.text(&schema.to_string());
        schema.warnings().iter().for_each(|warning| self.warn(warning));
    }

    pub fn attacker(&mut self, attacker: &Attacker) {
        self.section("The attacker");
        self.text(&attacker.description);
        attacker.warnings.iter().for_each(|warning| self.warn(warning));
        self.print("The flags under \"Attacker\" in --help change that, and so does --categories.");
    }

    pub fn limits(&mut self) {
        self.quiet_section("What is not covered");
        self.text(NOT_COVERED);
    }
}
