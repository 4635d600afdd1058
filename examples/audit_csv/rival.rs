//! Our own model, on the same columns and against the same attacker.

use robust_linear::pipeline::{Schema, Word};
use robust_linear::{Lp, RobustTrees};

use crate::cases::Cases;
use crate::labelled::{Attacker, Part, groups};
use crate::options::Options;
use crate::tabular::{Fields, Result};

pub struct Rival {
    pub model: RobustTrees<f64, Word>,
    pub schema: Schema,
    /// The audited rows, as that encodes them.
    pub test: Part,
}

impl Rival {
    pub fn train(
        training: &Cases,
        audited: &Cases,
        positive: &Word,
        options: &Options,
    ) -> Result<Self> {
        let schema = audited.spread_schema(training)?;
        let spread = |Part { path, sheet, fields, y, group, .. }: &Part| -> Result<Part> {
            let fields = Fields::of_schema(&schema, fields.places.clone());
            let mut part = Part::new(path, sheet.clone(), fields, &schema, y.clone())?.0;
            part.group = *group;
            Ok(part)
        };
        let (training, test) = (spread(&training.part)?, spread(&audited.part)?);
        let attacker =
            Attacker::new(&schema, (&test, &[]), &audited.labels, Lp::INFINITY, &options.attacker)?;
        let mut builder = RobustTrees::builder()
            .threat(attacker.threat)
            .positive_class(positive.clone())
            .groups(groups::given(&[&training], schema.spelling()))
            .balanced(options.balanced);
        for (label, budget) in attacker.budgets {
            builder = builder.class_budget(label, budget);
        }
        if let Some(rate) = options.false_positive_rate {
            builder = builder.false_positive_rate(rate);
        }
        let model =
            options.limit_search(training.run(&schema, |x, y| builder.fit(x, y, attacker.eps))?);
        Ok(Self { model, schema, test })
    }
}
