//! How a schema (the description of a table's columns) interprets text cells: which spellings count
//! as the same label or the same level (value of a categorical column), and which count as numbers.
//!
//! A `Word` is a label or level that compares equal despite differences such as letter case. A
//! `Spelling` holds the options for how numbers and missing values are written.

use robust_linear::pipeline::{Pipeline, Schema, SchemaBuilder, Spelling, Word};
use robust_linear::{Error, Result};
use serde_json::Value;

use crate::support::{assert_refused, in_current_version};

/// Learns the schema of a table with one feature column, `a`, and a constant label column, `ok`.
/// `cells` lists the values of `a` as `(text, number of rows)`.
fn learn(builder: SchemaBuilder, cells: &[(&str, usize)]) -> Result<Schema> {
    let records = cells.iter().flat_map(|&(cell, count)| vec![[cell, "y"]; count]);
    builder.learn(["a", "ok"], records, "ok")
}

/// Returns the levels of the schema's first column, which must be categorical.
fn levels(schema: Result<Schema>) -> Vec<String> {
    schema.unwrap().columns()[0].levels().unwrap().iter().map(Word::to_string).collect()
}

#[test]
fn codes_keep_their_digits() {
    let levels_of = |cells: &[&str]| {
        levels(learn(
            Schema::builder().categories(["a"]),
            &Vec::from_iter(cells.iter().map(|&cell| (cell, 9))),
        ))
    };
    let ids = ["9000000000000000001", "9000000000000000002", "9000000000000000003"];
    assert_eq!(levels_of(&ids), ids);
    assert_refused(learn(Schema::builder(), &ids.map(|id| (id, 9))), "too many digits");
    let codes = ["0042", "042", "250.1", "250.10", "V27"];
    assert_eq!(levels_of(&codes), codes);
    // Only `1.0` is merged with `1`, because pandas writes integers both ways.
    assert_eq!(levels_of(&["1", "1.0", "1.00", "01.0"]), ["01.0", "1", "1.00"]);
}

#[test]
fn a_rare_variant_spelling_is_merged_with_a_warning_and_a_common_one_is_rejected() {
    let rare_variant = learn(Schema::builder(), &[("Spam", 3), ("spam", 97), ("ham", 9)]);
    assert!(
        rare_variant.as_ref().unwrap().warnings()[0]
            .contains("\"Spam\" as \"spam\" (3 of 100 rows)")
    );
    assert_eq!(levels(rare_variant), ["ham", "spam"]);
    assert_eq!(levels(learn(Schema::builder(), &[("True", 50), ("TRUE", 50), ("no", 9)])).len(), 2);

    let frequent = [("a", 50), ("A", 50), ("b", 50), ("B", 50)];
    assert_refused(learn(Schema::builder(), &frequent), "`merge_spellings`");
    assert_eq!(levels(learn(Schema::builder().merge_spellings(true), &frequent)), ["a", "b"]);
    assert_eq!(
        levels(learn(Schema::builder().merge_spellings(false), &frequent)),
        ["A", "a", "B", "b"]
    );

    // The same rules apply to labels.
    let records = Vec::from_iter((0..200).map(|row| ["2", frequent[row % 4].0]));
    assert_refused(Schema::learn(["a", "ok"], &records, "ok"), "`merge_spellings`");
    let schema =
        Schema::builder().merge_spellings(false).learn(["a", "ok"], &records, "ok").unwrap();
    let y = schema.encode(["a", "ok"], &records).unwrap().y;
    assert!(y[0] != y[1] && y[0] == y[4] && y[1] == "A".into() && y[0] != "A".into());
}

#[test]
fn amounts_with_units_are_refused_and_codes_are_not() {
    // Learns a column of 16 distinct cells, made by replacing `#` in the template with 4 to 19.
    let learn_amounts = |template: &str| {
        let cells =
            Vec::from_iter((4..20).map(|number| template.replace('#', &number.to_string())));
        learn(Schema::builder(), &Vec::from_iter(cells.iter().map(|cell| (&**cell, 5))))
    };
    for template in
        ["$#", "₹#", "# EUR", "# months", "#kg", "EUR #", "Rs. #", "US$#", "#.5 °C", "USD#"]
    {
        assert_refused(learn_amounts(template), "is not a plain finite number");
    }
    for template in ["V#", "#th", "zone_#", "SKU-#", "store #", "#-99"] {
        assert_eq!(levels(learn_amounts(template)).len(), 16, "{template}");
    }
}

#[test]
fn a_missing_label_is_an_error_rather_than_a_class() {
    let encode = |spelling: Spelling, labels: [&str; 3]| {
        let records = labels.map(|label| ["2", label]);
        Schema::builder()
            .spelling(spelling)
            .learn(["a", "ok"], records, "ok")?
            .encode(["a", "ok"], records)
    };
    for missing in ["?", "NA", "null", ""] {
        assert!(matches!(
            encode(Spelling::default(), ["x", "y", missing]),
            Err(Error::Cell { row: Some(2), .. })
        ));
    }
    assert!(encode(Spelling::default().not_missing(["NA"]), ["EU", "AS", "NA"]).is_ok());
    // A number that is declared missing is still a class if it is one of only two labels.
    let minus_one_is_missing = || Spelling::default().missing(["-1"]);
    assert!(encode(minus_one_is_missing(), ["1", "1", "-1"]).is_ok());
    assert_refused(encode(minus_one_is_missing(), ["0", "1", "-1"]), "missing label");
}

/// The version 8 file matches the levels of `job` loosely, ignoring letter case and leading zeros.
/// The version 9 file matches them exactly. The test replaces `cook` in the file with the `level`
/// argument. A `cell` that matches this level scores 1, and any other scores −3.
#[test]
fn a_saved_pipeline_keeps_the_level_matching_of_its_format_version() {
    let score = |json: &str, level: &str, cell: &str| {
        let pipeline = Pipeline::<String>::from_json(&json.replace("cook", level)).unwrap();
        let record =
            [("income", "7"), ("age", "40"), ("job", cell), ("zone_a", "1"), ("zone_b", "0")];
        pipeline.decide(record).unwrap().score
    };
    let [old, new] = [
        include_str!("../fixtures/pipeline-v8.json"),
        include_str!("../fixtures/pipeline-v9.json"),
    ];
    assert_eq!([old, new].map(|json| score(json, "042", "042")), [1.0, 1.0]);
    assert_eq!([old, new].map(|json| score(json, "042", "42")), [1.0, -3.0]);
    assert_eq!([old, new].map(|json| score(json, "cook", "Cook")), [1.0, -3.0]);
    let saved = Pipeline::<String>::from_json(new).unwrap().to_json().unwrap();
    assert_eq!(saved.parse::<Value>().unwrap(), in_current_version(new));
}
