//! Our own model, on the same columns and against the same attacker.

use ndarray::{Array2, ArrayView1};
use robust_linear::RobustTrees;

use crate::cases::Cases;
use crate::labelled::Attacker;
use crate::options::Options;
use crate::tabular::{Result, Word, check_cells};

pub struct Rival {
    pub model: RobustTrees<f64, Word>,
    pub levels: Levels,
    /// Its rules span the model's columns.
    pub attacker: Attacker,
}

/// For each column of categories, its codes in the training file. Each becomes a 0/1 column, and so
/// does NaN.
pub struct Levels(Vec<Option<Vec<f64>>>);

impl Rival {
    pub fn train(
        training: &Cases,
        attacker: &Attacker,
        positive: &Word,
        options: &Options,
    ) -> Result<Self> {
        let (mut attacker, mut levels, mut width) = (attacker.clone(), Vec::new(), 0);
        for (rules, values) in attacker.rules.iter_mut().zip(training.x.columns()) {
            let codes = (!rules.is_number).then(|| distinct(values));
            rules.span = width..width + codes.as_ref().map_or(1, Vec::len);
            width = rules.span.end;
            levels.push(codes);
        }
        let levels = Levels(levels);
        let mut builder = RobustTrees::builder()
            .threat(attacker.threat())
            .positive_class(positive.clone())
            .balanced(options.balanced);
        for (label, &budget) in &attacker.budgets {
            builder = builder.class_budget(label.clone(), budget);
        }
        if let Some(rate) = options.false_positive_rate {
            builder = builder.false_positive_rate(rate);
        }
        let model = builder.fit(&levels.spread(&training.x)?, &training.y, attacker.eps);
        let model =
            options.limit_search(model.map_err(|error| training.describe(error, &attacker))?);
        Ok(Self { model, levels, attacker })
    }
}

impl Levels {
    pub fn spread(&self, x: &Array2<f64>) -> Result<Array2<f64>> {
        let width = self.0.iter().map(|codes| codes.as_ref().map_or(1, Vec::len)).sum();
        check_cells((x.nrows(), width))?;
        let mut values = Vec::new();
        for (&value, codes) in x.iter().zip(self.0.iter().cycle()) {
            match codes {
                Some(codes) => values
                    .extend(codes.iter().map(|code| f64::from(code.total_cmp(&value).is_eq()))),
                None => values.push(value),
            }
        }
        Ok(Array2::from_shape_vec((x.nrows(), width), values)?)
    }
}

fn distinct(values: ArrayView1<'_, f64>) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values.dedup_by_key(|value| value.to_bits());
    values
}
