//! From raw text messages to a filter that withstands a spammer who adds or drops a few words.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use robust_linear::baselines::ConvexTraining;
use robust_linear::{Csr, Lp, RobustLinear, Threat};

/// The filter is trained for this many edits.
const EDITS: f64 = 3.0;
/// At most this share of new ham is flagged, with this confidence.
const FALSE_POSITIVE_RATE: f64 = 0.01;
const CONFIDENCE: f64 = 0.95;
/// A word needs a column only if at least this many training messages have it.
const LEAST_MESSAGES: usize = 2;

type Filter = RobustLinear<f64, &'static str>;

struct Message {
    label: &'static str,
    text: &'static str,
}

/// Each message's words as a sparse row of ones.
struct Bags {
    offsets: Vec<usize>,
    columns: Vec<usize>,
    ones: Vec<f64>,
    n_words: usize,
    labels: Vec<&'static str>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let lines = include_str!("data/sms.tsv").lines().filter_map(|line| line.split_once('\t'));
    let mut messages: Vec<Message> = lines.map(|(label, text)| Message { label, text }).collect();
    // A repeated message would be tested on after it was trained on.
    let mut seen = BTreeSet::new();
    messages.retain(|message| seen.insert(words(message.text)));
    let (train, rest) = messages.split_at(messages.len() / 2);
    let (held_out, test) = rest.split_at(rest.len() / 2);
    let vocabulary = vocabulary(train);
    let [train_bags, held_out, test_bags] =
        [train, held_out, test].map(|part| Bags::new(part, &vocabulary));

    // Each word is there or not, and each change is one edit. Only spam is edited.
    let spammer = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
    let (x, y) = (train_bags.rows(), &train_bags.labels);
    let builder =
        RobustLinear::builder().positive_class("spam").threat(spammer).class_budget("ham", 0.0);
    let robust = builder.balanced(true).fit(&x, y, EDITS)?;
    let plain = ConvexTraining::logistic().positive_class("spam").balanced(true).fit(&x, y, 0.0)?;
    let plain = plain.with_threat(robust.threat().clone())?;

    let at_the_same_rate = |filter: Filter| {
        let (x, y) = (held_out.rows(), &held_out.labels);
        filter.with_false_positive_bound(&x, y, FALSE_POSITIVE_RATE, CONFIDENCE)
    };
    let filters =
        [("plain logistic", at_the_same_rate(plain)?), ("robust", at_the_same_rate(robust)?)];
    println!(
        "{} training messages, {} words, {} test messages\n",
        train.len(),
        vocabulary.len(),
        test.len()
    );
    print_detection(&filters, &test_bags)?;
    print_evasions(&filters, test, &vocabulary)?;
    let [_, (_, robust)] = &filters;
    print_decisions(robust, test, &vocabulary)
}

/// In lower case, and with `#` for each digit, so that all phone numbers are one word.
fn words(text: &str) -> BTreeSet<String> {
    let words =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words
        .map(|word| word.to_lowercase().replace(|letter: char| letter.is_ascii_digit(), "#"))
        .collect()
}

/// In alphabetical order, which is that of the columns.
fn vocabulary(messages: &[Message]) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for word in messages.iter().flat_map(|message| words(message.text)) {
        *counts.entry(word).or_default() += 1;
    }
    counts.into_iter().filter(|&(_, count)| count >= LEAST_MESSAGES).map(|(word, _)| word).collect()
}

impl Bags {
    fn new(messages: &[Message], vocabulary: &[String]) -> Self {
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for message in messages {
            columns.extend(
                words(message.text).iter().filter_map(|word| vocabulary.binary_search(word).ok()),
            );
            offsets.push(columns.len());
        }
        let labels = messages.iter().map(|message| message.label).collect();
        Self { offsets, ones: vec![1.0; columns.len()], columns, n_words: vocabulary.len(), labels }
    }

    fn rows(&self) -> Csr<'_, f64> {
        Csr::new(self.n_words, &self.offsets, &self.columns, &self.ones)
    }
}

fn print_detection(filters: &[(&str, Filter)], test: &Bags) -> robust_linear::Result<()> {
    const BUDGETS: [f64; 6] = [0.0, 1.0, 2.0, 3.0, 5.0, 10.0];
    println!("{:14}  {:11}  spam that is still caught after any k edits", "", "");
    println!(
        "{:14}  ham flagged{}",
        "",
        BUDGETS.map(|edits| format!("{:>8}", format!("k = {edits}"))).concat()
    );
    for (name, filter) in filters {
        let at = |edits| filter.evaluate(&test.rows(), &test.labels, edits);
        print!("{name:14}  {:10.1}%", 100.0 * at(0.0)?.negative().clean_error());
        for edits in BUDGETS {
            print!("{:7.1}%", 100.0 * (1.0 - at(edits)?.positive().robust_error()));
        }
        println!();
    }
    Ok(())
}

fn print_evasions(
    filters: &[(&str, Filter)],
    test: &[Message],
    vocabulary: &[String],
) -> Result<(), Box<dyn Error>> {
    let place =
        test.iter().position(|message| message.label == "spam").ok_or("there is no spam")?;
    let bag = Bags::new(&test[place..=place], vocabulary);
    println!("\nThe fewest edits that get this message through:\n{:?}", test[place].text);
    for (name, filter) in filters {
        let edits = filter.cheapest_evasion(&bag.rows())?.remove(0).unwrap_or_default();
        let signed = edits.iter().map(|edit| {
            format!("{}{}", if edit.to > edit.from { '+' } else { '−' }, vocabulary[edit.column])
        });
        println!("{name:14}  {:2}: {}", edits.len(), signed.collect::<Vec<_>>().join(" "));
    }
    Ok(())
}

/// What a server can say of a message, of which it does not know whether it was edited.
fn print_decisions(
    filter: &Filter,
    test: &[Message],
    vocabulary: &[String],
) -> Result<(), Box<dyn Error>> {
    let hindsight = filter.with_threat(filter.threat().reversed())?;
    let no_words = Bags::new(&[Message { label: "ham", text: "" }], vocabulary);
    let first = |label| test.iter().position(|message| message.label == label);
    for place in ["spam", "ham"].into_iter().filter_map(first) {
        let bag = Bags::new(&test[place..=place], vocabulary);
        let why = filter.explain(&bag.rows(), &no_words.rows())?.remove(0);
        let in_favour = why.contributions.iter().filter(|&&(_, share)| share > 0.0);
        let reasons: Vec<_> = in_favour.take(3).map(|&(word, _)| &vocabulary[word]).collect();
        println!("\n{:?}", test[place].text);
        if why.label == "spam" {
            println!("is flagged, above all for the words {reasons:?}.");
        } else {
            let edits = hindsight.certified_radius(&bag.rows())?[0];
            println!(
                "passes, and is at least {edits} edits from any message that would be flagged."
            );
        }
    }
    Ok(())
}
