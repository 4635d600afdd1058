//! Categorical columns with thousands of levels, which are encoded as sparse rows.

use robust_linear::pipeline::{Column, NamedThreat, Pipeline, Schema, SparseRows};
use robust_linear::{Calibrated, Lp, RobustLinear, RobustTrees};

use crate::support::assert_refused;

const NAMES: [&str; 3] = ["amount", "merchant", "kind"];

/// A payment is fraud if its amount is at least 90, or its merchant is `m7`, which has a fifth of the
/// rows. Some amounts are missing.
fn payments(n_rows: usize, n_merchants: usize) -> impl Iterator<Item = [String; 3]> + Clone {
    (0..n_rows).map(move |row| {
        let (amount, merchant) = (row % 101, if row % 5 == 0 { 7 } else { row % n_merchants });
        let kind = if amount >= 90 || merchant == 7 { "fraud" } else { "fine" };
        [
            if amount == 50 { "?".into() } else { amount.to_string() },
            format!("m{merchant}"),
            kind.into(),
        ]
    })
}

#[test]
fn a_row_stores_its_cells_and_not_its_levels() {
    let records = payments(6000, 2003);
    let schema = Schema::learn(NAMES, records.clone(), "kind").unwrap();
    let x = schema.encode_sparse(NAMES, records.clone()).unwrap().x;
    let names = schema.feature_names();
    assert_eq!((x.n_rows(), x.n_columns()), (6000, 2005));
    for (row, [amount, merchant, _]) in records.enumerate() {
        let stored = Vec::from_iter(x.row(row).map(|(column, value)| (&*names[column], value)));
        let level = format!("merchant = {merchant:?}");
        match amount.parse() {
            Ok(amount) => assert_eq!(stored, [("amount", amount), (&level, 1.0)]),
            Err(_) => assert_eq!(stored[1..], [("amount is missing", 1.0), (&level, 1.0)]),
        }
    }
}

#[test]
fn a_pipeline_learns_a_planted_level_among_thousands() {
    let records = payments(6000, 2003);
    let schema = Schema::learn(NAMES, records.clone(), "kind").unwrap();
    let data = schema.encode_sparse(NAMES, records).unwrap();
    let threat = NamedThreat::new(&schema, &data.x, Lp::INFINITY, 0.25)
        .unwrap()
        .freeze(["merchant"])
        .unwrap();
    let model = RobustTrees::builder().threat(threat.into()).fit(&data.x, &data.y, 0.25).unwrap();
    assert!(model.robust_error(&data.x, &data.y, 0.25).unwrap() < 0.011);
    let calibrated = Calibrated::fit(model, &data.x, &data.y).unwrap();
    let pipeline = Pipeline::new(schema, calibrated, 0.25, &data.x).unwrap();
    for (merchant, label, reason) in [("m7", "fraud", "merchant"), ("m1999", "fine", "merchant")] {
        let decision = pipeline.decide([("amount", "20"), ("merchant", merchant)]).unwrap();
        assert_eq!(decision.label.as_str(), label);
        assert!(decision.reasons.iter().any(|found| found.column == reason));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let levels =
        |count: usize| Column::categories("merchant", (0..count).map(|level| format!("m{level}")));
    let schema = Schema::new([levels(20_000)], "kind").unwrap();
    assert_refused(schema.encode(["merchant"], vec![["m1"]; 30_000]), "encode_sparse");
    let model = RobustLinear::from_weights(&[1.0, 1.0], 0.0, [0, 1]).unwrap();
    assert_refused(model.predict(&SparseRows::new(2, [[(2, 1.0)]])), "sparse row 0");
    assert_refused(model.predict(&SparseRows::new(2, [[(1, 1.0), (1, 2.0)]])), "sparse row 0");
}

#[test]
fn trees_learn_rare_levels_together_with_an_interaction() {
    // The label is the exclusive or of two flags, which no additive model can learn, except that it
    // is always 1 for one level in ten. Each of the 1,000 levels has 20 rows.
    let (n_rows, n_levels) = (20_000, 1000);
    let flags = |row: usize| [row / n_levels % 2, row / n_levels / 2 % 2];
    let entries = |row| {
        let [first, second] = flags(row);
        [(0, first as f64), (1, second as f64), (2 + row % n_levels, 1.0)]
    };
    let x = SparseRows::new(2 + n_levels, (0..n_rows).map(entries));
    let y = Vec::from_iter((0..n_rows).map(|row| row % 10 == 0 || flags(row)[0] != flags(row)[1]));
    let model = RobustTrees::fit(&x, &y, 0.1).unwrap();
    // Without the levels, the least error is 5%.
    let error = model.robust_error(&x, &y, 0.1).unwrap();
    assert!(error < 0.005, "{error}");
}
