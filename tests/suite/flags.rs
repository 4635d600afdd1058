//! Flags, one-hot groups and missing numbers, against the attacker that the rules state.

use robust_linear::pipeline::{
    Decision, NamedThreat, NoteKind, Pipeline, Schema, SchemaBuilder, Spelling, Word,
};
use robust_linear::{Calibrated, Lp, Result, RobustLinear};

use crate::support::assert_refused;

type Rules = fn(NamedThreat<'_>) -> Result<NamedThreat<'_>>;

/// A table whose records are separated by spaces, and whose last column is `ok`.
struct Case {
    text: String,
    builder: SchemaBuilder,
    attack: (Lp, f64),
}

impl Case {
    fn new(header: &str, records: &str, norm: Lp, eps: f64) -> Self {
        let text = format!("{header}{}", format!(" {records}").repeat(20));
        Self { text, builder: Schema::builder(), attack: (norm, eps) }
    }

    fn records(&self) -> (Vec<&str>, Vec<Vec<&str>>) {
        let mut lines = self.text.split(' ').map(|line| Vec::from_iter(line.split(',')));
        (lines.next().unwrap(), lines.collect())
    }

    fn schema(&self) -> Result<Schema> {
        let (names, records) = self.records();
        self.builder.learn(names, records, "ok")
    }

    /// The saved and loaded pipeline of a hyperplane, whose score is `weights·x − 0.5`.
    fn pipeline(&self, weights: &[f64], rules: Rules) -> Result<Pipeline<Word>> {
        let ((names, records), schema, (norm, eps)) = (self.records(), self.schema()?, self.attack);
        let rows = schema.encode(names, records)?;
        let threat = rules(NamedThreat::new(&schema, &rows.x, norm, eps)?)?;
        let model = RobustLinear::from_weights(weights, -0.5, ["n", "y"].map(Word::from))?;
        let calibrated = Calibrated::fit(model.with_threat(threat)?, &rows.x, &rows.y)?;
        Pipeline::from_json(&Pipeline::new(schema, calibrated, eps, &rows.x)?.to_json()?)
    }

    fn decide(&self, weights: &[f64], rules: Rules, cells: &str) -> Decision<Word> {
        let record = self.records().0.into_iter().zip(cells.split(','));
        self.pipeline(weights, rules).unwrap().decide(record).unwrap()
    }

    fn radius(&self, weights: &[f64], rules: Rules, cells: &str) -> f64 {
        (self.decide(weights, rules, cells).certificate.unwrap().radius * 1e9).round() / 1e9
    }
}

fn evasion(decision: Decision<Word>) -> String {
    let changes = decision.certificate.unwrap().evasion.unwrap_or_default();
    Vec::from_iter(changes.iter().map(ToString::to_string)).join(", ").replace('"', "")
}

const PERMISSIONS: [&str; 3] = ["sms", "billing", "maps"];
const ONLY_ADDS: Rules =
    |own| own.only_rise(PERMISSIONS)?.whole(PERMISSIONS)?.range(PERMISSIONS, 0.0, 1.0);

/// Adding both other permissions clears the first.
#[test]
fn flags_that_never_meet_stay_flags_unless_they_are_one_hot_and_have_no_rules() {
    let weights = [2.0, -1.0, -1.0];
    let complete = "1,0,0,y 0,1,0,n 0,0,1,n";
    for records in [complete, &format!("{complete} 0,0,0,n")] {
        let mut case = Case::new("sms,billing,maps,ok", records, Lp::ONE, 3.0);
        assert_eq!(case.radius(&weights, ONLY_ADDS, "1,0,0"), 2.0);
        assert_eq!(case.pipeline(&weights, ONLY_ADDS).unwrap().schema().groups().len(), 3);
        assert_eq!(case.radius(&weights, |own| own.freeze(["sms"]), "1,0,0"), 2.0);

        let schema = case.schema().unwrap();
        assert_eq!(schema.groups().len(), if records == complete { 1 } else { 3 });
        let x = ndarray::Array2::zeros((1, 3));
        let of_rules =
            ONLY_ADDS(NamedThreat::new(&schema, &x, Lp::ONE, 3.0).unwrap()).unwrap().warnings();
        assert!([schema.warnings(), &of_rules].concat().concat().contains("`one_hot`"));

        case.builder = case.builder.one_hot(PERMISSIONS);
        assert_eq!(case.radius(&weights, ONLY_ADDS, "1,0,0"), f64::INFINITY);
        case.builder = Schema::builder().one_hot(["sms", "maps"]);
        assert_refused(case.schema(), "must be neighbours");
    }
}

#[test]
fn a_0_or_1_is_flipped_as_a_no_or_yes_is() {
    let standardised: Rules = |own| Ok(own.standardise());
    let digits = Case::new("owns,ok", "0,n 1,y 1,y", Lp::INFINITY, 0.2);
    let words = Case::new("owns,ok", "no,n yes,y yes,y", Lp::INFINITY, 0.2);
    assert_eq!(
        [digits.radius(&[1.0], standardised, "0"), words.radius(&[0.0, 1.0], standardised, "no")],
        [0.2; 2]
    );
    assert_eq!(evasion(digits.decide(&[1.0], standardised, "0")), "owns: 0 → 1");

    // Rules that show it to be a number, or perhaps a count, are followed.
    assert_eq!(digits.radius(&[1.0], |own| own.scale(["owns"], 2.0), "0"), 0.25);
    assert_eq!(digits.radius(&[0.2], |own| own.range(["owns"], 0.0, 9.0), "0"), 2.5);
    assert_eq!(digits.radius(&[0.2], |own| own.whole(["owns"]), "0"), 0.6);
}

#[test]
fn thousands_of_columns_of_zeros_are_numbers_and_are_all_described() {
    let names = Vec::from_iter((0..3000).map(|column| format!("c{column}")));
    let zeros = "0,".repeat(3000);
    let case = Case::new(&(names.join(",") + ",ok"), &format!("{zeros}y {zeros}n"), Lp::TWO, 1.0);
    let schema = case.schema().unwrap();
    let x = ndarray::Array2::zeros((1, 3000));
    let words = NamedThreat::new(&schema, &x, Lp::TWO, 1.0).unwrap().describe(1.0);
    assert_eq!((schema.groups().len(), words.matches("\n  move c").count()), (3000, 3000));
}

#[test]
fn contradictory_rules_are_refused_in_either_order() {
    let case = Case::new("a,b,ok", "1,5,n 3,7,y", Lp::INFINITY, 1.0);
    let contradictions: [Rules; 4] = [
        |own| own.movable(["a"])?.scale(["b"], 50.0),
        |own| own.only_rise(["b"])?.movable(["a"]),
        |own| own.freeze(["b"])?.only_fall(["b"]),
        |own| own.only_rise(["b"])?.only_fall(["b"]),
    ];
    for rules in contradictions {
        assert_refused(case.pipeline(&[1.0, 0.0], rules), "the column \"b\"");
    }
}

/// No claims means `y`, and a missing count does not.
#[test]
fn a_certificate_ends_at_a_missing_marker() {
    let (weights, whole): (_, Rules) =
        ([-0.1, -9.0, 1.5], |own| own.movable(["claims"])?.whole(["claims"]));
    let with_marker = |records| Case {
        builder: Schema::builder().spelling(Spelling::default().missing(["-1"])),
        ..Case::new("claims,one,ok", records, Lp::INFINITY, 1.0)
    };
    let near = with_marker("0,1,y 20,1,n -1.00,1,n");
    assert_refused(near.pipeline(&weights, whole), "within the attacker's reach of -1");
    let in_range: Rules =
        |own| own.movable(["claims"])?.whole(["claims"])?.range(["claims"], 0.0, 99.0);
    assert_eq!(near.radius(&weights, in_range, "0,1"), 10.0);

    let far = with_marker("3,1,y 20,1,n -1,1,n");
    assert_eq!(far.radius(&weights, whole, "3,1"), 4.0);
    let Decision { certificate, notes, .. } = far.decide(&weights, whole, "0,1");
    let certificate = certificate.unwrap();
    assert_eq!((certificate.radius, certificate.probability_range), (1.0, [0.0, 1.0]));
    assert_eq!(notes[0].kind, NoteKind::NearMarker { marker: -1.0 });
}

#[test]
fn a_blank_number_that_can_move_gets_a_note_no_reverse_radius_and_no_filling_in() {
    for (records, weights, kind) in [
        ("9,2,y 1,3,n 2,2,n ,2,n", &[0.1, 0.0, 0.01][..], NoteKind::MaybeBlanked),
        ("9,2,y 1,3,n 2,2,n", &[0.1, 0.01], NoteKind::UnseenMissing),
    ] {
        let case = Case::new("amount,age,ok", records, Lp::INFINITY, 1.0);
        let decision = case.decide(weights, |own| Ok(own), "null,2");
        assert_eq!(Vec::from_iter(decision.notes.iter().map(|note| note.kind)), [kind]);
        assert_eq!(decision.certificate.as_ref().unwrap().reverse_radius, 0.0);
        let changes = evasion(decision);
        assert!(changes.starts_with("age: 2 → 30") && !changes.contains("amount"), "{changes}");

        let frozen = case.decide(weights, |own| own.freeze(["amount"]), "null,2");
        assert!(frozen.certificate.unwrap().reverse_radius > 20.0);
    }
}

/// All zeros, which is an unknown category, would score highest.
#[test]
fn an_evasion_takes_a_one_way_answer_only_to_the_other() {
    let case = Case::new("secure,size,ok", "no,2,n yes,3,y", Lp::INFINITY, 1.0);
    let changes =
        |yes: f64| evasion(case.decide(&[-3.0, yes, 1.0], |own| own.only_rise(["secure"]), "no,2"));
    assert_eq!(changes(-1.0), "secure: no → yes");
    assert!(changes(-9.0).starts_with("size: 2 → 3.5"), "{}", changes(-9.0));
}
