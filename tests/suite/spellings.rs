//! How a schema interprets text cells: which spellings count as the same level or label, and which
//! count as numbers.

use robust_linear::pipeline::{Pipeline, Schema, SchemaBuilder, Spelling, Word};
use robust_linear::{Error, Result};
use serde_json::Value;

use crate::support::{assert_refused, in_current_version};

/// Learns the schema of a table with one feature column, `a`. `cells` lists its values as
/// `(text, number of rows)`.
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
    assert_eq!(levels_of(&["1", "1.0", "1.00", "01.0"]), ["01.0", "1", "1.00"]);
}

#[test]
fn a_rare_variant_spelling_is_merged_with_a_warning_and_a_common_one_is_rejected() {
    let stray = learn(Schema::builder(), &[("Spam", 3), ("spam", 97), ("ham", 9)]);
    assert!(stray.as_ref().unwrap().warnings()[0].contains("\"Spam\" as \"spam\" (3 of 100 rows)"));
    assert_eq!(levels(stray), ["ham", "spam"]);
    assert_eq!(levels(learn(Schema::builder(), &[("True", 50), ("TRUE", 50), ("no", 9)])).len(), 2);

    let common = [("a", 50), ("A", 50), ("b", 50), ("B", 50)];
    assert_refused(learn(Schema::builder(), &common), "`merge_spellings`");
    assert_eq!(levels(learn(Schema::builder().merge_spellings(true), &common)), ["a", "b"]);
    assert_eq!(
        levels(learn(Schema::builder().merge_spellings(false), &common)),
        ["A", "a", "B", "b"]
    );

    let records = Vec::from_iter((0..200).map(|row| ["2", common[row % 4].0]));
    assert_refused(Schema::learn(["a", "ok"], &records, "ok"), "`merge_spellings`");
    let schema =
        Schema::builder().merge_spellings(false).learn(["a", "ok"], &records, "ok").unwrap();
    let y = schema.encode(["a", "ok"], &records).unwrap().y;
    assert!(y[0] != y[1] && y[0] == y[4] && y[1] == "A".into() && y[0] != "A".into());
}

#[test]
fn amounts_with_units_are_refused_and_codes_are_not() {
    let column = |form: &str| {
        let cells = Vec::from_iter((4..20).map(|number| form.replace('#', &number.to_string())));
        learn(Schema::builder(), &Vec::from_iter(cells.iter().map(|cell| (&**cell, 5))))
    };
    for form in ["$#", "₹#", "# EUR", "# months", "#kg", "EUR #", "Rs. #", "US$#", "#.5 °C", "USD#"]
    {
        assert_refused(column(form), "is not a plain finite number");
    }
    for form in ["V#", "#th", "zone_#", "SKU-#", "store #", "#-99"] {
        assert_eq!(levels(column(form)).len(), 16, "{form}");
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
    let marker = || Spelling::default().missing(["-1"]);
    assert!(encode(marker(), ["1", "1", "-1"]).is_ok());
    assert_refused(encode(marker(), ["0", "1", "-1"]), "missing label");
}

/// The version 8 file matches the levels of `job` loosely, and the version 9 file matches them
/// exactly. A cell that matches the level `cook` adds 4 to the score.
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
