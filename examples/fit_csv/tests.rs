use super::*;

const CLEAN: &str = "a,b,kind\n1.5,2,x\n-3,4,y\n";

fn read(text: &str, flags: &[&str]) -> Result<Table> {
    let options = Options::parse_from([&["fit_csv", "unused.csv", "--eps", "0"], flags].concat());
    Table::new(&Sheet::parse(text, &options)?, &options)
}

#[test]
fn saved_forms_give_the_clean_table() {
    let clean = read(CLEAN, &[]).unwrap();
    assert_eq!(clean.x, ndarray::array![[1.5, 2.0], [-3.0, 4.0]]);
    for (text, flags) in [
        ("\u{feff}a,b,kind\r\n1.5,2,x\r\n-3,4,y", &[][..]),
        ("\"a\", \"b\" ,kind\n\n 1.5 ,\"2\",X\n,,\n-3,4, y\n\n", &[]),
        ("Report, second draft\n\na;b;kind;\n1.5;2;x;\n-3;4;y;\n", &[]),
        ("Report,,\na,b,kind\n1.5,2,x\n-3,4,y\n", &[]),
        ("Report, second draft, 2024\na,b,kind\n1.5,2,x\n-3,4,y\n", &["--header", "2"]),
        ("a;b;kind\n1,5;2;x\n-3;4;y\n", &["--decimal-comma"]),
        ("kind,a,b\nx,1.5,2\ny,-3,4\n", &[]),
        (",a,b,kind\n0,1.5,2,x\n1,-3,4,y\n", &[]),
        ("kind\tid\ta\tb\nx\tp\t1.5\t2\ny\tq\t-3\t4\n", &["--label", "KIND", "--ignore", "2"]),
    ] {
        let table = read(text, flags).unwrap();
        assert_eq!(
            (&table.names, &table.x, &table.y),
            (&clean.names, &clean.x, &clean.y),
            "{text:?}"
        );
    }
}

#[test]
fn doubtful_files_are_refused_with_the_place_and_the_flag() {
    for (text, words) in [
        ("a,b,kind\r\n\r\n1,2,x\r\n\r\n3,n/a,y\r\n", ["line 5, column 2 (b)", "--ignore"]),
        ("a,b,kind\n1,2,x\n3,,y\n", ["line 3, column 2 (b)", "missing"]),
        ("a;b;kind\n1,5;2;x\n3;4;y\n", ["line 2, column 1 (a)", "--decimal-comma"]),
        ("1.5,2,x\n3,4,y\n", ["line 1", "--header 0"]),
        ("a,b,kind\n1,2,x\n3,4,5,y\n6,7,y\n", ["line 3 has 4 cells", "--delimiter"]),
        ("a,b,kind\n1,2,x\n3,4,y\n5,6,z\n", ["line 4", "third label"]),
        ("a b kind\n1 2 x\n", ["no rows with two", "--delimiter"]),
    ] {
        let message = read(text, &[]).err().unwrap().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn a_run_saves_a_model_and_keeps_names_as_text() {
    let folder = std::env::temp_dir().join(format!("fit_csv-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let file = folder.join("table.csv");
    std::fs::write(&file, "a,b,<script>&\u{1}kind\n1,0,x\n2,1,x\n8,0,y\n9,1,y\n").unwrap();
    run(&Options::parse_from([
        "fit_csv",
        file.to_str().unwrap(),
        "--eps",
        "1",
        "--frozen",
        "b",
        "--out",
        folder.to_str().unwrap(),
    ]))
    .unwrap();
    let [model, curve] =
        ["model.json", "curve.svg"].map(|name| std::fs::read_to_string(folder.join(name)).unwrap());
    std::fs::remove_dir_all(folder).unwrap();
    assert_eq!(RobustLinear::<f64, String>::from_json(&model).unwrap().classes(), &["x", "y"]);
    assert!(curve.contains("&lt;script&gt;&amp; kind"));
}
