//! How a `Pipeline`, which encodes raw text records and classifies them, treats attacks on binary
//! (0/1) columns, one-hot groups and missing values. A `NamedThreat` gives the constraints on the
//! attacker by column name.
//!
//! The pipelines wrap a linear model with fixed weights, so their radii can be worked out on paper.

use robust_linear::pipeline::{
    Decision, NamedThreat, NoteKind, Pipeline, Schema, SchemaBuilder, Spelling, Word,
};
use robust_linear::{Calibrated, Lp, Result, RobustLinear};

use crate::support::assert_refused;

/// A function that adds constraints to a threat model.
type Constraints = fn(NamedThreat<'_>) -> Result<NamedThreat<'_>>;

/// A small CSV table, with the settings to build a pipeline from it.
struct Case {
    /// The header and the records, separated by spaces. The last column, `ok`, is the label.
    text: String,
    builder: SchemaBuilder,
    /// The attack's norm and ε.
    attack: (Lp, f64),
}

impl Case {
    /// Makes a table of 20 copies of the space-separated `records`.
    fn new(header: &str, records: &str, norm: Lp, eps: f64) -> Self {
        let text = format!("{header}{}", format!(" {records}").repeat(20));
        Self { text, builder: Schema::builder(), attack: (norm, eps) }
    }

    /// The column names, and the cells of each record.
    fn records(&self) -> (Vec<&str>, Vec<Vec<&str>>) {
        let mut lines = self.text.split(' ').map(|line| Vec::from_iter(line.split(',')));
        (lines.next().unwrap(), lines.collect())
    }

    fn schema(&self) -> Result<Schema> {
        let (names, records) = self.records();
        self.builder.learn(names, records, "ok")
    }

    /// Builds a pipeline around the linear model with score `weights·x − 0.5`, then saves and
    /// reloads it. `weights` has one entry per encoded column. The labels are `Word`s: text that is
    /// compared without regard to letter case.
    fn pipeline(&self, weights: &[f64], constraints: Constraints) -> Result<Pipeline<Word>> {
        let ((names, records), schema, (norm, eps)) = (self.records(), self.schema()?, self.attack);
        let rows = schema.encode(names, records)?;
        let threat = constraints(NamedThreat::new(&schema, &rows.x, norm, eps)?)?;
        let model = RobustLinear::from_weights(weights, -0.5, ["n", "y"].map(Word::from))?;
        let calibrated = Calibrated::fit(model.with_threat(threat)?, &rows.x, &rows.y)?;
        Pipeline::from_json(&Pipeline::new(schema, calibrated, eps, &rows.x)?.to_json()?)
    }

    /// The pipeline's decision on one record, given as comma-separated `cells`.
    fn decide(&self, weights: &[f64], constraints: Constraints, cells: &str) -> Decision<Word> {
        let record = self.records().0.into_iter().zip(cells.split(','));
        self.pipeline(weights, constraints).unwrap().decide(record).unwrap()
    }

    /// The certified radius of one record, rounded to nine decimal places.
    fn radius(&self, weights: &[f64], constraints: Constraints, cells: &str) -> f64 {
        (self.decide(weights, constraints, cells).certificate.unwrap().radius * 1e9).round() / 1e9
    }
}

/// The decision's evasion, which is a set of changes that alters the predicted label, as text such
/// as `owns: 0 → 1`.
fn evasion_text(decision: Decision<Word>) -> String {
    let changes = decision.certificate.unwrap().evasion.unwrap_or_default();
    Vec::from_iter(changes.iter().map(ToString::to_string)).join(", ").replace('"', "")
}

/// Three binary columns, for the permissions that an app requests.
const PERMISSIONS: [&str; 3] = ["sms", "billing", "maps"];
/// The attacker can add permissions but cannot remove them.
const ONLY_ADDS: Constraints =
    |threat| threat.only_rise(PERMISSIONS)?.whole(PERMISSIONS)?.range(PERMISSIONS, 0.0, 1.0);

/// No training record has two permissions, so the columns look like a one-hot group. If they are
/// separate columns, adding both other permissions to `1,0,0` flips its label, so the radius is 2.
/// If they are declared a group, any switch of level would lower `sms` to 0, which the constraints
/// forbid, so no attack exists.
#[test]
fn constrained_binary_columns_stay_separate_unless_declared_one_hot() {
    let weights = [2.0, -1.0, -1.0];
    let exactly_one = "1,0,0,y 0,1,0,n 0,0,1,n";
    for records in [exactly_one, &format!("{exactly_one} 0,0,0,n")] {
        let mut case = Case::new("sms,billing,maps,ok", records, Lp::ONE, 3.0);
        assert_eq!(case.radius(&weights, ONLY_ADDS, "1,0,0"), 2.0);
        assert_eq!(case.pipeline(&weights, ONLY_ADDS).unwrap().schema().groups().len(), 3);
        assert_eq!(case.radius(&weights, |threat| threat.freeze(["sms"]), "1,0,0"), 2.0);

        let schema = case.schema().unwrap();
        // `groups` counts a one-hot group once, and every other column separately. Before any
        // constraints apply, a group is detected only if every record has exactly one 1.
        assert_eq!(schema.groups().len(), if records == exactly_one { 1 } else { 3 });
        let x = ndarray::Array2::zeros((1, 3));
        let threat_warnings =
            ONLY_ADDS(NamedThreat::new(&schema, &x, Lp::ONE, 3.0).unwrap()).unwrap().warnings();
        assert!([schema.warnings(), &threat_warnings].concat().concat().contains("`one_hot`"));

        case.builder = case.builder.one_hot(PERMISSIONS);
        assert_eq!(case.radius(&weights, ONLY_ADDS, "1,0,0"), f64::INFINITY);
        case.builder = Schema::builder().one_hot(["sms", "maps"]);
        assert_refused(case.schema(), "must be neighbours");
    }
}

/// By default a flip costs ε, here 0.2, whether the column is written 0/1 or no/yes. Standardising
/// the numeric columns does not affect that cost.
#[test]
fn a_0_1_column_is_attacked_like_a_no_yes_column() {
    let standardised: Constraints = |threat| Ok(threat.standardise());
    let digits = Case::new("owns,ok", "0,n 1,y 1,y", Lp::INFINITY, 0.2);
    let words = Case::new("owns,ok", "no,n yes,y yes,y", Lp::INFINITY, 0.2);
    assert_eq!(
        [digits.radius(&[1.0], standardised, "0"), words.radius(&[0.0, 1.0], standardised, "no")],
        [0.2; 2]
    );
    assert_eq!(evasion_text(digits.decide(&[1.0], standardised, "0")), "owns: 0 → 1");

    // The score must rise by 0.5. A scale or a wider range makes the column continuous, so the
    // radius is 0.5 / (weight × scale).
    assert_eq!(digits.radius(&[1.0], |threat| threat.scale(["owns"], 2.0), "0"), 0.25);
    assert_eq!(digits.radius(&[0.2], |threat| threat.range(["owns"], 0.0, 9.0), "0"), 2.5);
    // An integer (`whole`) column may be a count. It needs three unit changes, each costing ε.
    assert_eq!(digits.radius(&[0.2], |threat| threat.whole(["owns"]), "0"), 0.6);
}

#[test]
fn thousands_of_all_zero_columns_stay_numeric_and_are_all_described() {
    let names = Vec::from_iter((0..3000).map(|column| format!("c{column}")));
    let zeros = "0,".repeat(3000);
    let case = Case::new(&(names.join(",") + ",ok"), &format!("{zeros}y {zeros}n"), Lp::TWO, 1.0);
    let schema = case.schema().unwrap();
    let x = ndarray::Array2::zeros((1, 3000));
    let description = NamedThreat::new(&schema, &x, Lp::TWO, 1.0).unwrap().describe(1.0);
    assert_eq!(schema.groups().len(), 3000);
    let item = format!("\n  move any of 3000 columns by up to 1: {}\n", names.join(", "));
    assert!(description.contains(&item));
}

#[test]
fn contradictory_constraints_are_refused_in_either_order() {
    let case = Case::new("a,b,ok", "1,5,n 3,7,y", Lp::INFINITY, 1.0);
    // `movable` freezes every column except those named.
    let contradictions: [Constraints; 4] = [
        |threat| threat.movable(["a"])?.scale(["b"], 50.0),
        |threat| threat.only_rise(["b"])?.movable(["a"]),
        |threat| threat.freeze(["b"])?.only_fall(["b"]),
        |threat| threat.only_rise(["b"])?.only_fall(["b"]),
    ];
    for constraints in contradictions {
        assert_refused(case.pipeline(&[1.0, 0.0], constraints), "the column \"b\"");
    }
}

/// A claim count of −1 is a marker that means missing. The encoded columns are the count, its
/// missing indicator and a constant. Counts up to 10 predict `y` and a missing count predicts `n`,
/// so an attacker who can reach −1 changes the label.
#[test]
fn a_certified_radius_stops_at_a_missing_value_marker() {
    let (weights, integer_claims): (_, Constraints) =
        ([-0.1, -9.0, 1.5], |threat| threat.movable(["claims"])?.whole(["claims"]));
    let with_marker = |records| Case {
        builder: Schema::builder().spelling(Spelling::default().missing(["-1"])),
        ..Case::new("claims,one,ok", records, Lp::INFINITY, 1.0)
    };
    // A training count of 0 is within ε of the marker, which is refused unless a range excludes −1.
    let near_marker = with_marker("0,1,y 20,1,n -1.00,1,n");
    assert_refused(
        near_marker.pipeline(&weights, integer_claims),
        "within the attacker's reach of -1",
    );
    let in_range: Constraints =
        |threat| threat.movable(["claims"])?.whole(["claims"])?.range(["claims"], 0.0, 99.0);
    assert_eq!(near_marker.radius(&weights, in_range, "0,1"), 10.0);

    // No training count is within ε of the marker. A radius is then capped at the distance to −1.
    let far_from_marker = with_marker("3,1,y 20,1,n -1,1,n");
    assert_eq!(far_from_marker.radius(&weights, integer_claims, "3,1"), 4.0);
    let Decision { certificate, notes, .. } =
        far_from_marker.decide(&weights, integer_claims, "0,1");
    let certificate = certificate.unwrap();
    assert_eq!((certificate.radius, certificate.probability_range), (1.0, [0.0, 1.0]));
    assert_eq!(notes[0].kind, NoteKind::NearMarker { marker: -1.0 });
}

/// No attack smaller than the reverse radius could have produced a record from one with another
/// predicted label. An attacker might have removed the missing `amount`, so the reverse radius is 0
/// unless that column is frozen. In the first case `amount` is also missing in a training record,
/// so the encoding has an extra column that indicates missing values.
#[test]
fn a_missing_attackable_number_gets_a_note_and_zero_reverse_radius_and_is_not_edited() {
    for (records, weights, kind) in [
        ("9,2,y 1,3,n 2,2,n ,2,n", &[0.1, 0.0, 0.01][..], NoteKind::MaybeBlanked),
        ("9,2,y 1,3,n 2,2,n", &[0.1, 0.01], NoteKind::UnseenMissing),
    ] {
        let case = Case::new("amount,age,ok", records, Lp::INFINITY, 1.0);
        let decision = case.decide(weights, |threat| Ok(threat), "null,2");
        assert_eq!(Vec::from_iter(decision.notes.iter().map(|note| note.kind)), [kind]);
        assert_eq!(decision.certificate.as_ref().unwrap().reverse_radius, 0.0);
        let changes = evasion_text(decision);
        assert!(changes.starts_with("age: 2 → 30") && !changes.contains("amount"), "{changes}");

        let frozen = case.decide(weights, |threat| threat.freeze(["amount"]), "null,2");
        assert!(frozen.certificate.unwrap().reverse_radius > 20.0);
    }
}

/// The encoded columns are `secure = no`, `secure = yes` and `size`. An unknown level of `secure`
/// is encoded as two zeros and would score highest, but the evasion must not use it.
#[test]
fn an_evasion_changes_an_increase_only_no_to_yes_and_never_to_unknown() {
    let case = Case::new("secure,size,ok", "no,2,n yes,3,y", Lp::INFINITY, 1.0);
    let changes = |yes_weight: f64| {
        evasion_text(case.decide(
            &[-3.0, yes_weight, 1.0],
            |threat| threat.only_rise(["secure"]),
            "no,2",
        ))
    };
    assert_eq!(changes(-1.0), "secure: no → yes");
    assert!(changes(-9.0).starts_with("size: 2 → 3.5"), "{}", changes(-9.0));
}
