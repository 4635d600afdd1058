//! Matches the labels of a CSV file to the classes 0, 1, … of the audited model. The model's file
//! does not record the labels, so a guess is checked against the model's predictions.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::Word;

use crate::labelled::{find_class, labels};
use crate::options::AuditArgs;
use crate::tabular::{Result, Sheet};

/// Exchanging two labels is clearly better if it gains this many standard errors.
const STANDARD_ERRORS: f64 = 3.0;

/// Returns the label of each of the model's `n_classes` classes, read from the column `index`.
pub fn class_labels(
    sheet: &Sheet,
    index: usize,
    n_classes: usize,
    options: &AuditArgs,
) -> Result<Vec<Word>> {
    let spelling = &options.table.spelling(&options.dialect);
    let classes = labels::read_classes(sheet, index, &options.table, spelling, n_classes > 2)?;
    let mut found = Vec::from_iter(classes.into_keys());
    let as_class = |label: &Word| {
        spelling
            .number(label.as_str())
            .filter(|class| class.fract() == 0.0 && (0.0..n_classes as f64).contains(class))
    };
    // With more than two classes, a test set may well lack a rare one.
    let names = match options.classes.len() {
        0 if n_classes > 2 && found.iter().all(|label| as_class(label).is_some()) => {
            (0..n_classes).map(|class| class.to_string()).collect()
        }
        count if count == 0 || count == n_classes => options.classes.clone(),
        count => {
            return Err(format!(
                "--classes has {count} labels, but the model has {n_classes} classes"
            )
            .into());
        }
    };
    if !names.is_empty() {
        let as_in_file = |name: &String| match find_class(&found, "--classes", name) {
            Ok(class) => found[class].clone(),
            Err(_) => options.table.label_of(name, spelling),
        };
        return Ok(names.iter().map(as_in_file).collect());
    }
    if found.len() != n_classes {
        let (name, count) = (&sheet.names[index], found.len());
        return Err(format!(
            "{name} has {count} distinct labels, but the model has {n_classes} classes; see --label, or list the labels of the model's classes in order with --classes"
        )
        .into());
    }
    if let Some(positive) = &options.positive {
        let class = find_class(&found, "--positive", positive)?;
        found.swap(class, 1);
    }
    // scikit-learn's `LabelEncoder` sorts text by code point, so capitals come first.
    if n_classes > 2 && found.iter().any(|label| spelling.number(label.as_str()).is_none()) {
        found.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    }
    Ok(found)
}

/// Returns another order of `labels` if it agrees clearly better with the model's predictions.
/// `outcomes` yields each row's true and predicted label.
pub fn better_order<'a>(
    labels: &[Word],
    outcomes: impl Iterator<Item = (&'a Word, &'a Word)>,
) -> Option<Vec<Word>> {
    let n_classes = labels.len();
    let class_of = |label| labels.iter().position(|other| other == label);
    // `counts[label][class]` counts the rows with that label which the model puts in that class.
    let mut counts = vec![vec![0.0_f64; n_classes]; n_classes];
    for (label, predicted) in outcomes {
        counts[class_of(label)?][class_of(predicted)?] += 1.0;
    }
    let mut order = labels.to_vec();
    // Each exchange raises the number of correct rows, so the loop ends.
    loop {
        let pairs = (0..n_classes).flat_map(|first| (0..first).map(move |second| (first, second)));
        let clear_gains = pairs.filter_map(|(a, b)| {
            let (now, exchanged) = (counts[a][a] + counts[b][b], counts[a][b] + counts[b][a]);
            (exchanged - now > STANDARD_ERRORS * (exchanged + now).sqrt()).then_some((
                exchanged - now,
                a,
                b,
            ))
        });
        let Some((_, a, b)) = clear_gains.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        counts.swap(a, b);
        order.swap(a, b);
    }
    (order != labels).then_some(order)
}
