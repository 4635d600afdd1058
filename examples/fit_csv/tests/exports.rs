//! Tests of `fit_csv --export`.

use super::*;

fn folder_with(table: &str) -> Scratch {
    let folder = Scratch::new();
    folder.write("table.txt", table);
    folder
}

/// Runs `fit_csv` on the file `table.txt` in `folder`, and exports to the file `name`.
fn export(folder: &Scratch, flags: &str, name: &str) -> Result<PathBuf> {
    let export = Some(export::ExportFile::parse(&folder.path(name).to_string_lossy())?);
    let options = FitArgs {
        file: folder.path("table.txt"),
        out: folder.path("out"),
        export,
        ..options(flags)
    };
    FitJob::new(&options)?.run().map(|()| folder.path(name))
}

/// A row is fraud if its amount is missing or over 60 more than `offset`, and its channel is "web".
/// The ages are noise, which keeps the rows distinct.
fn table(offset: u64) -> String {
    let row = |row: u64| {
        let (amount, channel) = (row % 100, ["web", "shop", "?"][row as usize % 3]);
        let is_missing = row.is_multiple_of(7);
        let kind = if (amount > 60 || is_missing) && channel == "web" { "fraud" } else { "fine" };
        let amount = if is_missing { String::new() } else { (offset + amount).to_string() };
        format!("{amount},{channel},{},{kind}\n", row % 97)
    };
    format!("amount,channel,age,kind\n{}", String::from_iter((0..600).map(row)))
}

#[test]
fn the_exported_file_takes_the_original_columns() {
    let scratch = folder_with(&table(0));
    for name in ["new/model.TXT", "model.json"] {
        let file = std::fs::read(export(&scratch, "--model auto --frozen channel", name).unwrap())
            .unwrap();
        let served = match name {
            "model.json" => RobustTrees::from_xgboost(file, ["fine", "fraud"]).unwrap(),
            _ => RobustTrees::from_lightgbm(file, ["fine", "fraud"]).unwrap(),
        };
        assert_eq!(served.column_names().unwrap(), ["amount", "channel", "age"]);
        assert_eq!(served.categories(1).unwrap()[..2], ["shop", "web"]);
        let x = [[90.0, 1.0], [f64::NAN, 1.0], [30.0, 1.0], [90.0, 0.0], [90.0, f64::NAN]];
        let x = Vec::from_iter(x.map(|[amount, channel]| vec![amount, channel, 50.0]));
        assert_eq!(served.predict(&x).unwrap(), array!["fraud", "fraud", "fine", "fine", "fine"]);
    }
}

#[test]
fn an_export_that_cannot_work_is_refused_before_training() {
    let scratch = folder_with(&table(0));
    assert_refused(export(&scratch, "", "model.txt"), &["--model trees", ".onnx"]);
    assert_refused(export(&scratch, "--model trees", "model.bin"), &["must end in .txt"]);
    assert_refused(export(&scratch, "--model trees", "table.txt"), &["would replace"]);
    assert_refused(export(&scratch, "--model trees", "out/model.json"), &["would replace"]);
    let classes = folder_with(&table(0).replace("1,fine", "1,other"));
    assert_refused(
        export(&classes, "--model trees", "model.json"),
        &["more than two classes", ".onnx"],
    );
    assert!(!scratch.path("out").exists() && !classes.path("out").exists());
}

/// `f32` values near 17 billion are 1,024 apart, which is more than the range of the amounts.
#[test]
fn an_export_is_refused_if_rounding_the_input_changes_many_labels() {
    let scratch = folder_with(&table(17_000_000_000));
    let flags = "--model trees --frozen channel";
    for name in ["model.json", "model.onnx"] {
        assert_refused(
            export(&scratch, flags, name),
            &["float32", "LightGBM", "score_csv --model"],
        );
        assert!(!scratch.path(name).exists() && scratch.path("out/pipeline.json").exists());
    }
    assert!(export(&scratch, flags, "model.txt").unwrap().exists());
}
