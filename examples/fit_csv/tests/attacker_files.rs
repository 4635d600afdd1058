//! Tests of `--attacker` and `--write-attacker`.

use super::*;

const TABLE: &str = "id,nb_a,nb_b,nb_c,\"pay \"\"net\"\".*\",job,owns,ok\n\
    7,1,2,3,0.5,cook,yes,x\n8,4,5,6,1.5,clerk,no,y\n9,2,2,2,2.5,cook,no,x\n10,3,1,4,3.5,clerk,yes,y\n";

fn description(folder: &Scratch, flags: &str) -> Result<String> {
    let arguments = folder.arguments(&format!("fit_csv @table.csv --ignore id {flags}"));
    Ok(FitJob::new(&FitArgs::try_parse_from(arguments)?)?.attacker.description)
}

#[test]
fn a_written_file_gives_the_attacker_of_its_flags() {
    for flags in [
        "--eps 0.5",
        "--eps 2 --norm 1.5 --standardise --frozen *_c,job --budget x=0 --switch-cost 2",
        "--eps 1e-3 --norm inf --movable nb_*,owns,5 --only-rise nb_*,owns --whole nb_* --unlimited 5",
        "--eps 3 --scale nb_*=2,pay*=1e-7 --range nb_a=0: --switch-cost job=3 --only-fall id",
    ] {
        let folder = Scratch::new();
        folder.write("table.csv", TABLE);
        let write = || run_in(&folder, &format!("--ignore id {flags} --write-attacker @a.toml"));
        write().unwrap();
        assert_eq!(
            description(&folder, "--attacker @a.toml").unwrap(),
            description(&folder, flags).unwrap()
        );
        assert_refused(write(), &["cannot create"]);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn a_starting_file_needs_no_flags_and_has_a_line_to_edit_for_each_column() {
    let folder = Scratch::new();
    folder.write("table.csv", TABLE);
    run_in(&folder, "--ignore id --write-attacker @a.toml").unwrap();
    let frozen = folder
        .read("a.toml")
        .replace("\n# \"", "\n\"")
        .replace("\" = \"movable\"", "\" = \"frozen\"");
    assert!(frozen.contains("\n\"nb_*\" = "), "{frozen}");
    folder.write("a.toml", &frozen);
    assert!(
        description(&folder, "--attacker @a.toml")
            .unwrap()
            .starts_with("The attacker cannot change any column.")
    );
}

#[test]
fn only_eps_can_be_given_beside_a_file() {
    let folder = Scratch::new();
    folder.write("table.csv", TABLE);
    folder.write("a.toml", "eps = 1\n[columns]\nid = 'frozen'");
    assert!(
        description(&folder, "--attacker @a.toml --eps 4")
            .unwrap()
            .starts_with("With a budget of 4 in the ℓ∞ norm")
    );
    assert_refused(
        description(&folder, "--attacker @a.toml --frozen job"),
        &["cannot be used with"],
    );
    folder.write("a.toml", "eps = 1\n[budget]\nz = 0");
    assert_refused(description(&folder, "--attacker @a.toml"), &["a.toml", "\"z\" is neither"]);
}
